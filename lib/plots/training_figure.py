"""The figure of logreg_train.py --plot: fitted terms, loss, tuning and validation."""

import math
from functools import partial
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..inference.covariance import CLUSTERED, MODEL_BASED, PROFILE, ROBUST
from ..metrics.decision import compute_cost_curve
from ..model_selection.search import SearchResult
from ..pipeline import TrainingRun
from ..reports import scores
from ..reports.coefficient_report import INTERACTION_CAVEAT
from ..reports.fit_report import format_half_life
from ..reports.training_report import TrainingReport
from . import coefficients, forest, performance, style, team_ratings
from .canvas import Panel, resize_figure
from .loss import draw_loss, draw_loss_comparison
from .shape_functions import ShapeFunctionPlotter

_MAX_TERMS = 60
_MAX_FOREST_ROWS, _MAX_FOREST_LEVELS = 60, 15
_INTERVAL_DESCRIPTIONS = {
    MODEL_BASED: "95% Wald intervals",
    ROBUST: "robust (sandwich) 95% intervals",
    CLUSTERED: "cluster-robust 95% intervals",
    PROFILE: "95% profile likelihood intervals (Firth)",
}


def draw_training_figure(figure: Figure, training_report: TrainingReport) -> None:
    """Draw the figure that suits the model of `training_report`.

    That is a forest plot for an unpenalized fit with intervals (unless the run requests gradient
    descent or compares optimizers), shape functions for a GAM, and otherwise the coefficients.
    """
    run, options, model = training_report.run, training_report.options, training_report.run.model
    source = style.format_source_path(run.metadata.origin.name)
    if _has_intervals(training_report) and not (
        options.requests_gradient_descent or run.optimizers
    ):
        _draw_forest(figure, training_report, source)
        return
    caption = ""
    if options.flexible:
        caption = _draw_gam(figure, training_report)
    else:
        _draw_linear_model(figure, training_report)
    title, subtitle = _format_titles(run)
    style.add_headline(figure, title, caption + source, subtitle)
    if len(model.theta) > 1:
        style.add_class_legend(figure, model.schema.target, model.classes)


def _has_intervals(training_report: TrainingReport) -> bool:
    return not training_report.options.is_penalized and training_report.effects.has_intervals


def _draw_forest(figure: Figure, training_report: TrainingReport, source: str) -> None:
    fit_result, full_table = training_report.run.fit_result, training_report.effects
    model, observation_count = fit_result.model, fit_result.metadata.observation_count
    table = full_table.truncate_rows(
        training_report.relative_importance,
        max_rows=_MAX_FOREST_ROWS,
        max_levels=_MAX_FOREST_LEVELS,
    )
    classes = list(table.classes[: forest.MAX_CLASSES])
    colors = dict(zip(classes, coefficients.get_class_colors(model, classes), strict=True))
    plot_inches = {1: 3.4, 2: 2.6}.get(len(classes), 2.2)
    layout = forest.ForestLayout(label_width=32, plot_inches=plot_inches, shows_estimates=True)
    forest.draw_forest(figure, table, colors, layout, margin_inches=1.4)

    intervals = _INTERVAL_DESCRIPTIONS[training_report.inference.covariance_type or MODEL_BASED]
    sentences = [f"n = {observation_count:,}. Bars are {intervals}, with an arrow where clipped."]
    if any(row.first_coefficient.is_reference for row in table.rows):
        sentences.append("A hollow square is a reference level.")
    if any(row.no_interval_reason for row in table.rows):
        sentences.append("A term that is collinear or not estimable is not drawn.")
    if training_report.options.interact:
        sentences.append(INTERACTION_CAVEAT)
    if table.omitted_row_count:
        counts = f"{len(table.rows):,} of {len(full_table.rows):,} terms"
        sentences.append(
            f"Showing {counts}: the most important columns, and their most frequent levels."
        )
    if len(classes) < len(table.classes):
        sentences.append(f"Showing the first {len(classes)} of {len(table.classes)} classes.")
    qualifier = "adjusted " * (len(model.schema.features) > 1)
    style.add_headline(
        figure, f"{model.schema.target}: {qualifier}odds ratios", " ".join(sentences) + source
    )


def _draw_linear_model(figure: Figure, training_report: TrainingReport) -> None:
    run = training_report.run
    model, fit = run.model, run.fit_result.fit
    panels: list[Panel] = []
    if run.optimizers:
        fits = {result.name: result.fit for result in run.optimizers}
        panels.append(partial(draw_loss_comparison, fits=fits))
    elif training_report.options.optimizer_name in ("batch", "minibatch", "sgd"):
        is_by_class = len(fit.losses) > 1
        colors = (
            coefficients.get_class_colors(model, model.modeled_classes)
            if is_by_class
            else [style.TEXT_COLOR]
        )
        panels.append(partial(draw_loss, fit=fit, colors=colors))
    panels.append(partial(coefficients.draw_coefficients, model=model))
    if run.tuning:
        panels.append(partial(_draw_tuning, tuning=run.tuning))
    panels += _build_validation_panels(run)

    games = run.metadata.games
    top_teams = [record["team"] for record in training_report.top_teams[: team_ratings.MAX_TEAMS]]
    column_count = 2 if len(panels) == 4 else min(len(panels), 3)
    heights = [4.6] * math.ceil(len(panels) / column_count)
    if games and top_teams:
        heights.append(3.6)  # A full-width row for the ratings.
    resize_figure(figure, {1: 9, 2: 13, 3: 16}[column_count], sum(heights) + 1.2)
    grid = figure.add_gridspec(len(heights), column_count, height_ratios=heights)
    for index, panel in enumerate(panels):
        panel(figure.add_subplot(grid[index]))
    if games and top_teams:
        team_ratings.draw_ratings(figure.add_subplot(grid[-1, :]), games, top_teams)


def _draw_gam(figure: Figure, training_report: TrainingReport) -> str:
    """Draw the shape functions and the validation panels, and return the caption."""
    run = training_report.run
    plotter = ShapeFunctionPlotter(run.model, run.fit_result.term_statistics)
    importance = training_report.relative_importance
    panels: list[Panel] = [
        partial(plotter.draw_term, name=name, relative_importance=importance[name])
        for name in list(importance)[:_MAX_TERMS]
    ]
    truncation_note = f" Showing the {len(panels)} most important of {len(importance)} terms."
    caption = plotter.caption + truncation_note * (len(panels) < len(importance))
    panels += _build_validation_panels(run)
    column_count = min(math.ceil(math.sqrt(len(panels))), 5)
    row_count = math.ceil(len(panels) / column_count)
    resize_figure(figure, max(4.2 * column_count, 9), 3 * row_count + 1.6)
    for index, panel in enumerate(panels, start=1):
        panel(figure.add_subplot(row_count, column_count, index))
    return caption


def _build_validation_panels(run: TrainingRun) -> list[Panel]:
    if not (assessment := run.out_of_sample_assessment):
        return []
    title = "Holdout calibration" if run.holdout else "Cross-validated calibration"
    panels: list[Panel] = [
        partial(performance.draw_reliability, assessment=assessment, title=title)
    ]
    if curve := compute_cost_curve(assessment):
        panels.append(partial(performance.draw_costs, curve=curve))
    return panels


def _format_titles(run: TrainingRun) -> tuple[str, str]:
    """Return the title and subtitle. A cost or a rare class takes precedence over the accuracy."""
    model, assessment = run.model, run.out_of_sample_assessment
    accuracy, null_accuracy, rare_class = run.accuracy, run.base_rate, run.rare_class
    split = "on the training rows"
    headline = (
        f"Prevalence of '{rare_class.label}': {rare_class.prevalence:.1%}" if rare_class else ""
    )
    if assessment:
        accuracy, null_accuracy = assessment.scores.accuracy, assessment.baseline.accuracy
        split = "on the holdout" if run.holdout else "in cross-validation"
        headline = scores.format_headline(assessment)
    score = (
        f"{model.schema.target}: {accuracy:.1%} accurate {split} (null model {null_accuracy:.1%})"
    )
    return (headline, score) if headline else (score, "")


def _draw_tuning(axes: Axes, tuning: SearchResult) -> None:
    """Draw the Brier score against C for each half-life. x is C's rank, since C may be infinite."""
    c_values = sorted({candidate.c for candidate in tuning.brier_scores})
    half_lives = sorted({candidate.half_life for candidate in tuning.brier_scores}, reverse=True)
    for index, (half_life, marker) in enumerate(zip(half_lives, cycle("o^sDv"), strict=False)):
        curve = sorted(
            (candidate.c, brier)
            for candidate, brier in tuning.brier_scores.items()
            if candidate.half_life == half_life
        )
        gray = str(0.1 + 0.65 * index / len(half_lives))
        label = format_half_life(half_life)
        axes.plot([brier for _, brier in curve], f"-{marker}", ms=4, c=gray, label=label)
    best = tuning.best
    x, y = c_values.index(best.c), tuning.brier_scores[best]
    axes.plot(x, y, "o", ms=12, fillstyle="none", c=style.TEXT_COLOR)
    labels = [f"{c:g}" for c in c_values]
    axes.set_xticks(range(len(c_values)), labels, rotation=90 if len(c_values) > 12 else 0)
    axes.set(title="Tuning (circled: chosen)", xlabel="C", ylabel="Validation Brier score")
    if len(half_lives) > 1:
        axes.legend()
