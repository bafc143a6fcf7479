"""JSON serializers of scores and estimates. The keys are a public format, so each is explicit."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..utils.json_fields import Document

if TYPE_CHECKING:
    from ..metrics.assessment import Assessment, DecisionCost, Scores
    from ..metrics.bookmaker import BookmakerComparison
    from ..metrics.calibration import CalibrationStatistics
    from ..metrics.classification import CalibrationBin
    from ..metrics.comparison import Difference, ModelComparison
    from ..metrics.intervals import Estimate
    from ..metrics.rare_class import RareClass


def serialize_scores(scores: Scores) -> Mapping[str, float | None]:
    """Return `scores` by JSON key, with None for a metric that does not apply."""
    return {
        "rows": scores.row_count,
        "accuracy": scores.accuracy,
        "log_loss": scores.log_loss,
        "brier": scores.brier,
        "auc": scores.auc,
        "average_precision": scores.average_precision,
        "steps": scores.mean_rank_error,
    }


def serialize_assessment(assessment: Assessment) -> Document:
    """Return the JSON document of `assessment`: scores, intervals, calibration and cost."""
    return {
        **serialize_scores(assessment.scores),
        "accuracy_interval": assessment.accuracy_interval,
        "auc_interval": assessment.auc_interval,
        "scored_class": assessment.positive,
        "baseline": serialize_scores(assessment.baseline),
        "beats_base_rate": assessment.beats_base_rate,
        "discriminates": assessment.discriminates,
        "excluded_rows": assessment.excluded_row_count,
        "intervals_cover": "rows and refitting" if assessment.is_cross_validated else "rows",
        "calibration": list(map(serialize_calibration_bin, assessment.calibration_bins)),
        "fitness": assessment.calibration_statistics
        and _serialize_calibration_statistics(assessment.calibration_statistics),
        "rare_class": assessment.rare_class and serialize_rare_class(assessment.rare_class),
        "cost": assessment.cost and _serialize_cost(assessment.cost),
    }


def serialize_calibration_bin(calibration_bin: CalibrationBin) -> Document:
    """Return the edges, row count, and predicted and observed rates of `calibration_bin`."""
    return {
        "low": calibration_bin.low,
        "high": calibration_bin.high,
        "rows": calibration_bin.row_count,
        "predicted": calibration_bin.predicted,
        "observed": calibration_bin.observed,
        "interval": calibration_bin.interval,
    }


def serialize_rare_class(rare_class: RareClass) -> Document:
    """Return the JSON document of `rare_class`, whose key "share" is the prevalence."""
    return {
        "label": rare_class.label,
        "share": rare_class.prevalence,
        "recall": rare_class.recall,
        "precision": rare_class.precision,
    }


def serialize_bookmaker_comparison(comparison: BookmakerComparison) -> Document:
    """Return the model's and the bookmaker's scores in `comparison`, and the betting return."""
    return {
        "model": serialize_scores(comparison.model),
        "bookmaker": serialize_scores(comparison.bookmaker),
        "bets": comparison.bet_count,
        "returns": _serialize_estimate(comparison.mean_return),
    }


def serialize_model_comparison(comparison: ModelComparison) -> Document:
    """Return the paired differences in log-loss and ROC AUC of `comparison`."""
    return {
        "log_loss": _serialize_difference(comparison.log_loss),
        "auc": comparison.auc and _serialize_difference(comparison.auc),
        "why_no_intervals": comparison.no_interval_reason,
    }


def _serialize_estimate(estimate: Estimate | None) -> Document | None:
    return {"value": estimate.value, "interval": estimate.interval} if estimate else None


def _serialize_difference(difference: Difference) -> Document:
    return {
        "ours": difference.first,
        "theirs": difference.second,
        "difference": _serialize_estimate(difference.difference),
    }


def _serialize_calibration_statistics(statistics: CalibrationStatistics) -> Document:
    return {
        "slope": _serialize_estimate(statistics.slope),
        "intercept": _serialize_estimate(statistics.intercept),
        "observed_over_expected": _serialize_estimate(statistics.observed_over_expected),
        "why_no_intervals": statistics.no_interval_reason,
    }


def _serialize_cost(cost: DecisionCost) -> Document:
    return {
        "miss": cost.false_negative,
        "false_alarm": cost.false_positive,
        "threshold": cost.threshold,
        "model": cost.model,
        "always": cost.treat_all,
        "never": cost.treat_none,
    }
