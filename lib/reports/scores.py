"""Text tables of scores against the null model, shared by the training and evaluation reports."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..metrics.assessment import Assessment, DecisionCost, Scores
from ..metrics.calibration import CalibrationStatistics
from ..metrics.classification import CalibrationBin
from ..metrics.decision import compute_gains
from ..metrics.intervals import Estimate, Interval
from ..utils.text import pluralize
from .formatting import add_title, format_grid, format_records, join_lines, join_paragraphs
from .serializers import serialize_calibration_bin, serialize_scores

METRIC_LABELS = {
    "accuracy": "Accuracy",
    "log_loss": "Log-loss",
    "brier": "Brier",
    "auc": "ROC AUC",
    "average_precision": "Average precision",
    "steps": "Mean absolute rank error",
}


def format_calibration_target(assessment: Assessment) -> str:
    """Return the label of the probability whose calibration `assessment` measures."""
    return f"P({assessment.positive or 'predicted class'})"


def format_headline(assessment: Assessment) -> str:
    """Return a sentence on the cost or the rare class of `assessment`, or "" if it has neither."""
    cost, rare_class, ranking = assessment.cost, assessment.rare_class, assessment.ranking
    if cost:
        return (
            f"Mean cost per row: {cost.model:.3g} "
            f"(treat all: {cost.treat_all:.3g}, treat none: {cost.treat_none:.3g})"
        )
    if rare_class and ranking and assessment.positive == rare_class.label:
        top_decile_gain = compute_gains(ranking)[0]["gain"]
        return (
            f"Prevalence of '{rare_class.label}': {rare_class.prevalence:.1%}. "
            f"The top decile captures {top_decile_gain:.0%} of them"
        )
    return str(rare_class or "")


def format_assessment(assessment: Assessment, score_stds: Scores | None = None) -> str:
    """Return the score, cost and calibration tables of `assessment`.

    `score_stds` holds each score's standard deviation across the cross-validation folds.
    """
    headline = join_lines(format_headline(assessment))
    scores = "\n".join(filter(None, [headline, format_score_table(assessment, score_stds)]))
    cost = _format_cost_table(assessment.cost) if assessment.cost else ""
    statistics = (
        _format_calibration_statistics(assessment.calibration_statistics)
        if assessment.calibration_statistics
        else ""
    )
    scope = describe_interval_scope(assessment) if assessment.calibration_bins else ""
    return join_paragraphs([scores, cost, _format_calibration_bins(assessment), statistics, scope])


def describe_interval_scope(assessment: Assessment) -> str:
    """Return a sentence on the sources of variation that the intervals of `assessment` cover."""
    if assessment.is_cross_validated:
        return "Intervals account for sampling variability, and for the refitting in each fold."
    return "Intervals account for sampling variability only, with the predictions fixed."


def describe_null_model_comparison(assessment: Assessment) -> str:
    """Return a verdict if the log-loss of `assessment` does not beat the null model's, else ""."""
    if assessment.beats_base_rate:
        return ""
    if not assessment.discriminates:
        return "The model is no better than the null model."
    calibration = assessment.calibration_statistics
    if deviations := _describe_miscalibration(calibration) if calibration else []:
        return f"The model discriminates, but it is miscalibrated: {', and '.join(deviations)}."
    if (assessment.scores.log_loss or 0) > (assessment.baseline.log_loss or 0):
        return "The model discriminates, but its probabilities are miscalibrated."
    return "The model discriminates, but its gain in log-loss is within one standard error."


def _describe_miscalibration(calibration: CalibrationStatistics) -> list[str]:
    statistics = ("intercept", calibration.intercept, 0), ("slope", calibration.slope, 1)
    return [
        f"its calibration {name} is {estimate.value:.2f}, not {ideal}"
        for name, estimate, ideal in statistics
        if estimate and estimate.excludes(ideal)
    ]


def describe_excluded_rows(assessment: Assessment) -> str:
    """Return a sentence that counts the rows of `assessment` with an untrained class, or ""."""
    if not assessment.excluded_row_count:
        return ""
    scope = "all scores" if assessment.is_cross_validated else "the scores of probabilities"
    row_count = pluralize(assessment.excluded_row_count, "row")
    return f"Excluded from {scope}: {row_count} of a class absent from the training data."


def format_interval(estimate: Estimate, digits: int = 3) -> str:
    """Format the interval of `estimate` with `digits` decimals, or return "not estimable"."""
    if estimate.interval is None:
        return "not estimable"
    return " to ".join(f"{bound:.{digits}f}" for bound in estimate.interval)


def append_no_interval_reason(table: str, reason: str | None) -> str:
    """Return `table`, followed by a line with `reason` if there is one."""
    return table + (f"\nNo intervals: {reason}." if reason else "")


def build_calibration_rows(calibration: CalibrationStatistics) -> list[list[str]]:
    """Return the header and one formatted row for each statistic of `calibration`."""
    statistics = (
        ("Calibration slope", calibration.slope, "1"),
        ("Calibration intercept", calibration.intercept, "0"),
        ("Observed / expected", calibration.observed_over_expected, "1"),
    )
    rows = [["", "Model", "95% interval", "Ideal"]]
    rows += [
        [name, f"{estimate.value:.3f}", format_interval(estimate), ideal]
        for name, estimate, ideal in statistics
        if estimate
    ]
    return rows


def _format_calibration_statistics(calibration: CalibrationStatistics) -> str:
    return append_no_interval_reason(
        format_grid(build_calibration_rows(calibration)), calibration.no_interval_reason
    )


class ScoreRow(NamedTuple):
    """One metric's value and interval, with its values in the comparison columns."""

    key: str  # The JSON key.
    label: str
    value: float
    interval: Interval | None
    other_values: list[float | None]


def list_score_rows(assessment: Assessment, other_scores: Sequence[Scores]) -> list[ScoreRow]:
    """Return a row for each score of `assessment`, with that score from all `other_scores`."""
    values = serialize_scores(assessment.scores)
    intervals = {"accuracy": assessment.accuracy_interval, "auc": assessment.auc_interval}
    other_documents = list(map(serialize_scores, other_scores))
    return [
        ScoreRow(
            key, label, value, intervals.get(key), [document[key] for document in other_documents]
        )
        for key, label in METRIC_LABELS.items()
        if (value := values[key]) is not None
    ]


def format_score_table(assessment: Assessment, score_stds: Scores | None = None) -> str:
    """Return the scores of `assessment` beside the null model's, with `score_stds` if provided."""
    rows = [["", "Model", *(["Fold SD"] if score_stds else []), "Null model", ""]]
    for row in list_score_rows(assessment, [*filter(None, [score_stds]), assessment.baseline]):
        note = f"of {assessment.positive}" if row.key == "average_precision" else ""
        if row.interval and (row.key == "accuracy" or not score_stds):
            note = "95% interval {:.4f} to {:.4f}".format(*row.interval)
        digits = 4 if row.key == "accuracy" else 5
        cells = (f"{value:.{digits}f}" for value in (row.value, *row.other_values))
        rows.append([row.label, *cells, note])
    footnotes = describe_excluded_rows(assessment), describe_null_model_comparison(assessment)
    return "\n".join(filter(None, [format_grid(rows), *footnotes]))


def _format_cost_table(cost: DecisionCost) -> str:
    rows = [["Model", cost.model], ["Treat all", cost.treat_all], ["Treat none", cost.treat_none]]
    title = (
        f"Mean cost per row (false negative = {cost.false_negative:g}, "
        f"false positive = {cost.false_positive:g})"
    )
    return add_title(title, format_grid([[str(name), f"{value:.4f}"] for name, value in rows]))


def _format_calibration_bins(assessment: Assessment) -> str:
    bins = assessment.calibration_bins
    if not bins:
        return ""
    digits = _choose_edge_digits(bins)
    rate_digits = max(digits, 3)
    columns = {
        "Probability bin": f"{{low:.{digits}f}} to {{high:.{digits}f}}",
        "Rows": "{rows:,}",
        "Predicted": f"{{predicted:.{rate_digits}f}}",
        "Observed": f"{{observed:.{rate_digits}f}}",
    }
    table = format_grid(format_records(columns, map(serialize_calibration_bin, bins)))
    return add_title(f"Calibration of {format_calibration_target(assessment)}", table)


def _choose_edge_digits(bins: list[CalibrationBin]) -> int:
    """Return the decimals that resolve the narrowest of `bins`, plus 1 unless edges are tenths."""
    min_width = min(calibration_bin.high - calibration_bin.low for calibration_bin in bins)
    required_digits = math.ceil(-math.log10(min_width * 1.001 + 1e-9))
    has_tenth_edges = all(
        round(edge, 1) == edge
        for calibration_bin in bins
        for edge in (calibration_bin.low, calibration_bin.high)
    )
    return min(max(required_digits, 1), 6) + (not has_tenth_edges)


def format_verdict(metric_name: str, assessment: Assessment, min_accuracy: float) -> str:
    """Return the PASS or FAIL line that compares the accuracy of `assessment` with `min_accuracy`.

    `metric_name` labels the accuracy, such as "holdout accuracy".
    """
    accuracy = assessment.scores.accuracy
    has_passed = accuracy >= min_accuracy
    # Enough decimals that a failing accuracy does not round up to `min_accuracy`.
    digits = 2
    while not has_passed and digits < 9 and round(100 * accuracy, digits) >= 100 * min_accuracy:
        digits += 1
    score, target_text = (
        f"{metric_name} {accuracy:.{digits}%}",
        f"the {100 * min_accuracy:g}% target",
    )
    line = (
        f"PASS: {score} meets {target_text}"
        if has_passed
        else f"FAIL: {score} is below {target_text}"
    )
    if assessment.rare_class:
        line += f" (null model {assessment.baseline.accuracy:.2%})"
    return line
