"""The training overview of logreg_train.py, as text and JSON."""

import math
import textwrap
from collections.abc import Mapping
from datetime import date
from typing import Any

from ..analysis.nonlinearity import find_possible_category_codes
from ..model.predictor import Predictor
from ..options.training import Options
from ..pipeline import TrainingRun
from ..schema.schema import UnusedColumn
from ..training.fit_result import FitResult
from ..training.problem import Problem
from ..utils.diagnostics import format_column_counts
from ..utils.text import escape_unprintable, format_column_list, format_list, format_reasons
from .formatting import add_title, format_grid, format_records, join_paragraphs
from .serializers import serialize_rare_class
lazy from . import validation_report

_MAX_NAMES = 40
_OPTIMIZER_COLUMNS = {
    "Optimizer": "{optimizer}",
    "Iterations": "{iterations:,}",
    "Unit": "{unit}",
    "Loss": "{loss:.6f}",
    "Accuracy": "{accuracy:.2%}",
}
_HEADINGS_BY_ROLE = {
    "number": "Numeric",
    "gap": "Numeric",
    "tail": "Numeric",
    "curve": "Splines",
    "category": "Categorical",
    "pair": "Interactions",
    "product": "Interactions",
    "words": "Text",
}


def format_text(
    run: TrainingRun,
    nonlinear_features: list[str],
    output_path: str | None = None,
    max_width: int | None = None,
) -> str:
    """Return the overview of `run`, followed by any optimizer and validation tables.

    `output_path` is the saved weights file. Overview lines wrap at `max_width` terminal columns.
    """
    overview = build_overview(run, nonlinear_features) | {"Saved": output_path or ""}
    report = "\n".join(
        _format_overview_line(label, text, max_width) for label, text in overview.items() if text
    )
    if run.optimizers:
        table = format_grid(format_records(_OPTIMIZER_COLUMNS, _serialize_optimizers(run)))
        report = join_paragraphs(
            [report, add_title("Optimizers, on the training rows (the first is saved)", table)]
        )
    if not (run.tuning or run.out_of_sample_assessment):
        return report
    return join_paragraphs([report, validation_report.format_text(run)])


def build_overview(run: TrainingRun, nonlinear_features: list[str]) -> dict[str, str]:
    """Map each overview label to its text for `run`, or to "" if it does not apply."""
    fit_result = run.fit_result
    model, problem, fit = fit_result.model, fit_result.problem, fit_result.fit
    rare_class = run.rare_class
    labels_by_heading: dict[str, list[str]] = {
        heading: [] for heading in _HEADINGS_BY_ROLE.values()
    }
    for encoder in model.design.encoders:
        labels_by_heading[_HEADINGS_BY_ROLE[encoder.role]].append(encoder.label)
    dropped_note = (
        f"; dropped {problem.dropped_row_count:,} with missing values"
        if problem.dropped_row_count
        else ""
    )
    classes = format_list(
        f"{name} ({count:,})" for name, count in count_classes(fit_result).items()
    )
    class_note = f"positive: {model.positive}" if model.positive else model.loss.name
    cost_hint = "" if problem.options.cost else "; see --cost"
    return {
        "Rows": problem.metadata.description + dropped_note,
        "Classes": f"{classes}; {class_note}",
        "Win class": _describe_win_class(model),
        **{heading: format_list(names, _MAX_NAMES) for heading, names in labels_by_heading.items()},
        "Excluded": format_reasons(model.schema.excluded),
        "Suggested": _suggest_unused_columns(model.schema.unused, problem.options),
        "Monotonic": _format_monotonic_constraints(problem.options),
        "Imputed": format_column_counts(problem.imputed_counts),
        "Penalty": _format_penalty(fit_result),
        "Row weights": _format_row_weights(fit_result),
        "Draw rate": _describe_draw_rate_change(problem),
        "Optimizer": f"{fit.method}: {fit.outcome}",
        "Loss": f"{fit_result.fit.final_loss:.6f}"
        + " (mean over the classes)" * (len(fit.losses) > 1),
        "Threshold": _format_threshold(fit_result),
        "Rare class": f"{rare_class}{cost_hint}" if rare_class else "",
        "Accuracy": f"{run.accuracy:.2%} on the training rows (null model {run.base_rate:.2%})",
        "Nonlinear": _format_nonlinear_features(fit_result, nonlinear_features),
    }


def build_document(run: TrainingRun, nonlinear_features: list[str]) -> dict[str, Any]:
    """Return the JSON document of `run`, with `nonlinear_features` under the key "curved"."""
    fit_result = run.fit_result
    model = fit_result.model
    rare_class = run.rare_class
    document = {
        **model.training.to_document(),
        "C": None if fit_result.options.flexible else fit_result.hyperparameters.c,
        "target": model.schema.target,
        "classes": model.classes,
        "class_rows": count_classes(fit_result),
        "positive": model.positive,
        "multiclass": None if model.positive else model.loss.name,
        "threshold": model.threshold,
        "features": [*model.schema.features, *model.schema.tokenizers],
        "left_out": model.schema.excluded,
        "filled": dict(fit_result.problem.imputed_counts),
        "dropped_rows": fit_result.problem.dropped_row_count,
        "curved": nonlinear_features,
        "loss": fit_result.fit.final_loss,
        "accuracy": run.accuracy,
        "base_rate": run.base_rate,
        "rare_class": serialize_rare_class(rare_class) if rare_class else None,
    }
    if run.optimizers:
        document["optimizers"] = _serialize_optimizers(run)
    if not (run.tuning or run.out_of_sample_assessment):
        return document
    return document | validation_report.build_document(run)


def _serialize_optimizers(run: TrainingRun) -> list[dict[str, Any]]:
    return [
        {
            "optimizer": result.name,
            "iterations": result.fit.iterations,
            "unit": result.fit.step_name,
            "loss": result.fit.final_loss,
            "accuracy": result.accuracy,
        }
        for result in run.optimizers
    ]


def format_top_teams(teams: list[dict[str, Any]]) -> str:
    """Return a titled table of the ratings of `teams`, or "" if there are none."""
    return add_title("Strongest active teams", format_grid(build_team_rows(teams))) if teams else ""


def build_team_rows(teams: list[dict[str, Any]]) -> list[list[str]]:
    """Return the header and one formatted row for each of `teams`."""
    columns = {
        "Team": "{team}",
        "Glicko rating": "{rating:.0f} ± {deviation:.0f}",
        "Games": "{games:,}",
        "Last played": "{last_played}",
    }
    return format_records(columns, teams)


def format_model_type(model: Predictor) -> str:
    """Return the name of the method of `model`, such as "multinomial logistic regression"."""
    model_types = {
        "ordinal": "proportional-odds",
        "softmax": "multinomial",
        "one-vs-all": "one-vs-all",
    }
    return f"{model_types.get(model.loss.name, 'binary')} logistic regression"


def format_half_life(half_life: float) -> str:
    """Format `half_life`, in days. Infinity means no time decay."""
    return f"half-life {half_life:g} days" if half_life < math.inf else "no decay"


def _suggest_unused_columns(unused: Mapping[str, UnusedColumn], options: Options) -> str:
    """Return the options that would add the `unused` columns, if `options` allows them."""
    if options.is_symmetric:
        return ""
    names_by_option: dict[str, list[str]] = {}
    ambiguous_dates = []
    for name, column in unused.items():
        if column.date_formats:
            alternatives = " or ".join(
                f"--date-format {date_format}" for date_format in column.date_formats
            )
            ambiguous_dates.append(f"--calendar {format_column_list([name])} with {alternatives}")
        else:
            names_by_option.setdefault(column.option, []).append(name)
    arguments = " ".join(
        f"{option} {format_column_list(names)}" for option, names in names_by_option.items()
    )
    if arguments and options.allows_flexible:
        arguments += "; --flexible adds these automatically"
    return "; ".join(filter(None, [arguments, *ambiguous_dates]))


def _describe_win_class(model: Predictor) -> str:
    results = model.schema.history.layout.results if model.schema.history else {}
    for label, result in results.items():
        if result == 1:
            return f"{model.schema.target} = {label} is a win for the first side"
    return ""


def _describe_draw_rate_change(problem: Problem) -> str:
    if not (change := problem.draw_rate_change):
        return ""
    return (
        f"changed from {change.earlier_rate:.2%} to {change.recent_rate:.2%} on "
        f"{date.fromordinal(change.first_day)}, so the games are reweighted to "
        f"{change.expected_rate:.2%}; --half-life inf turns this off"
    )


def _format_monotonic_constraints(options: Options) -> str:
    constraints = {"increasing in": options.increasing, "decreasing in": options.decreasing}
    return "; ".join(
        f"{direction} {format_list(names)}" for direction, names in constraints.items() if names
    )


def _format_nonlinear_features(fit_result: FitResult, nonlinear_features: list[str]) -> str:
    if not nonlinear_features:
        return ""
    suggestions = ["--flexible"] * fit_result.options.allows_flexible
    if code_features := find_possible_category_codes(fit_result, nonlinear_features):
        suggestions.append(
            f"--categorical {format_column_list(code_features)} if their values are category codes"
        )
    if not suggestions:
        return format_list(nonlinear_features)
    return f"{format_list(nonlinear_features)}; try {', or '.join(suggestions)}"


def _format_overview_line(label: str, text: str, max_width: int | None) -> str:
    line = f"{label:<13}{escape_unprintable(text)}"
    if max_width is None:
        return line
    return textwrap.fill(
        line, max(max_width, 40), subsequent_indent=" " * 13, break_on_hyphens=False
    )


def count_classes(fit_result: FitResult) -> dict[str, int]:
    """Return the number of training observations of each class in `fit_result`."""
    metadata = fit_result.metadata
    return metadata.labels.count_levels(metadata.counts)


def _format_penalty(fit_result: FitResult) -> str:
    options, hyperparameters = fit_result.options, fit_result.hyperparameters
    if options.firth or options.flexible:
        return "Firth's" if options.firth else "L2, learned for each term"
    text = f"L2 lambda = {hyperparameters.l2:g} (C = {hyperparameters.c:g})"
    for name, strength in fit_result.problem.level_penalties.items():
        text += f"; {max(strength, hyperparameters.l2):,.5g} learned for {name}"
    for name, strength in fit_result.problem.text_penalties.items():
        text += f"; {strength:,g} learned for {name}"
    if options.l1:
        weights = fit_result.fit.theta[:, ~fit_result.objective.penalty.fixed][:, 1:]
        sparsity = f"{(weights == 0).sum()} of {weights.size} weights are zero"
        text += f", L1 lambda = {options.l1:g} ({sparsity})"
    return text


def _format_threshold(fit_result: FitResult) -> str:
    if not (cost := fit_result.options.cost):
        return ""
    model, (false_negative_cost, false_positive_cost) = fit_result.model, cost
    costs = (
        f"a false negative costs {false_negative_cost:g}, a false positive {false_positive_cost:g}"
    )
    return f"{model.threshold:.4g} for P({model.positive}): {costs}"


def _format_row_weights(fit_result: FitResult) -> str:
    column, half_life = fit_result.options.weight, fit_result.hyperparameters.half_life
    return " times ".join(
        filter(None, [column, format_half_life(half_life) if half_life < math.inf else ""])
    )
