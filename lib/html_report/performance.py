"""The performance section: scores, calibration, cost and the bookmaker comparison."""

from functools import partial

from ..metrics.assessment import Assessment
from ..plots import performance
from ..reports import scores
from ..reports.validation_report import build_bookmaker_rows, format_bets
from ..utils.text import pluralize
from .context import ReportContext, TrainingContext, ValidationContext
from .figures import create_panel_drawing, render_figure, render_two_columns
from .markup import (
    Html,
    TableRow,
    format_percent,
    join_html,
    prevent_interval_wrapping,
    quote_name,
    render_element,
    render_paragraph,
    render_plain_table,
    render_section,
    render_table,
    shorten_name,
)

_TITLE = "Scores and calibration"
_METRIC_DESCRIPTIONS = {
    "accuracy": "The proportion of rows that are classified correctly.",
    "log_loss": "The mean negative log probability of the actual class. Lower is better.",
    "brier": "The mean squared error of the probabilities. Lower is better.",
    "auc": "How well the rows are ranked, from 0.5 for chance to 1.",
    "average_precision": "The area under the precision-recall curve. Higher is better.",
    "steps": "How many classes a prediction is from the actual class, on average.",
}


def render_performance(context: ReportContext) -> Html:
    """Return the section on `context.validation` or, without it, on the training accuracy."""
    validation = context.validation
    if validation is None:
        return render_section(
            _TITLE, _render_training_accuracy(context.training) if context.training else ""
        )
    assessment = validation.assessment
    has_rare_class_headline = validation.headline and not assessment.cost
    headline = f"{validation.headline}." if has_rare_class_headline else ""
    tables = render_element(
        "div", _render_calibration_statistics(assessment), _render_class_scores(validation)
    )
    return render_section(
        _TITLE,
        render_paragraph(
            f"These are the model's scores {validation.split_description}.",
            "The null model uses only how common each class is.",
            scores.describe_interval_scope(assessment),
            scores.describe_excluded_rows(assessment),
            headline,
        ),
        _render_scores(validation),
        render_two_columns(
            [_render_reliability_diagram(assessment), tables, _render_cost_curve(validation)]
        ),
        _render_bookmaker_comparison(validation),
    )


def _render_training_accuracy(training: TrainingContext) -> Html:
    return render_paragraph(
        f"The accuracy on the training rows is {format_percent(training.accuracy)}, against "
        f"{format_percent(training.base_rate)} for always predicting the most frequent class.",
        "Training accuracy is optimistic, so it does not estimate the accuracy on new rows.",
    )


def _render_scores(validation: ValidationContext) -> Html:
    assessment = validation.assessment
    header, other_scores = ["Score", "Model (95% interval)", "Null model"], [assessment.baseline]
    if validation.cv_scores:
        header.append("Cross-validated")
        other_scores.append(validation.cv_scores)
    rows = []
    score_rows = scores.list_score_rows(assessment, other_scores)
    for key, label, value, interval, other_values in score_rows:
        cell = _format_score(key, value)
        if interval:
            low, high = (_format_score(key, bound) for bound in interval)
            cell = prevent_interval_wrapping(f"{cell} ({low} to {high})")
        name = join_html([label, render_element("small", _METRIC_DESCRIPTIONS[key])])
        rows.append(TableRow([name, cell, *(_format_score(key, other) for other in other_values)]))
    return render_table(header, rows)


def _format_score(key: str, value: float | None) -> str:
    if value is None:
        return ""
    return format_percent(value) if key == "accuracy" else f"{value:.3f}"


def _render_reliability_diagram(assessment: Assessment) -> Html:
    panel = partial(performance.draw_reliability, assessment=assessment, title="Calibration")
    caption = (
        "The rows are grouped into bins by predicted probability. A bin's dot lies on the dashed "
        "line if its observed frequency equals that probability."
    )
    bin_descriptions = (
        f"{bin_.predicted:.0%} predicted, {bin_.observed:.0%} observed"
        for bin_ in assessment.calibration_bins
    )
    return render_figure(
        create_panel_drawing(panel, 3.7), f"Calibration: {'; '.join(bin_descriptions)}.", caption
    )


def _render_cost_curve(validation: ValidationContext) -> Html:
    if validation.cost_curve is None:
        return Html()
    panel = partial(performance.draw_costs, curve=validation.cost_curve)
    caption = "The dot is the saved threshold, which follows from the two costs alone."
    return render_figure(
        create_panel_drawing(panel, 3.7), "The mean cost per row at each threshold.", caption
    )


def _render_class_scores(validation: ValidationContext) -> Html:
    rows = []
    for score in validation.class_scores:
        precision = (
            "never predicted" if score.precision is None else format_percent(score.precision)
        )
        label, recall = shorten_name(score.label), format_percent(score.recall)
        rows.append(TableRow([label, f"{score.row_count:,}", recall, precision]))
    definitions = (
        "Recall is the proportion of a class's rows that were classified correctly. Precision is "
        "the proportion of its predictions that were correct."
    )
    table = render_table(["Class", "Rows", "Recall", "Precision"], rows)
    return render_element("div", table, render_paragraph(definitions, css_class="remark"))


def _render_calibration_statistics(assessment: Assessment) -> Html:
    if not (calibration := assessment.calibration_statistics):
        return Html()
    positive, reason = quote_name(assessment.positive or ""), calibration.no_interval_reason
    footnote = render_paragraph(
        f"A slope under 1 means that the probabilities of {positive} are too extreme. A low value "
        "of the other two means that they are too high.",
        f"No intervals: {reason}." if reason else "",
        css_class="remark",
    )
    table = render_plain_table(scores.build_calibration_rows(calibration))
    return render_element("div", table, footnote)


def _render_bookmaker_comparison(validation: ValidationContext) -> Html:
    if not (comparison := validation.bookmaker):
        return Html()
    games = pluralize(comparison.model.row_count, "game")
    heading = render_element("h3", f"Comparison with the bookmaker, on the {games} with odds")
    table = render_plain_table(build_bookmaker_rows(comparison))
    return join_html([heading, table, render_paragraph(format_bets(comparison))])
