"""The text and JSON reports of logreg_evaluate.py."""

from typing import Any

import numpy as np

from ..analysis.evaluation import Evaluation, Misclassification
from ..metrics.assessment import compute_class_scores
from ..metrics.comparison import ModelComparison
from ..metrics.decision import compute_gains, compute_net_benefits, compute_threshold_table
from .formatting import add_title, format_grid, format_records, join_paragraphs
from .scores import append_no_interval_reason, format_assessment, format_headline, format_interval
from .serializers import serialize_assessment, serialize_model_comparison

_RATE_COLUMNS = {"Precision": "{precision:.4f}", "Recall": "{recall:.4f}"}
_CLASS_COLUMNS = {"Class": "{name}", **_RATE_COLUMNS, "F1": "{f1:.4f}", "Rows": "{rows:,}"}
_THRESHOLD_COLUMNS = {
    "Threshold": "{threshold:.4g}",
    "Predicted positive": "{flagged:,}",
    **_RATE_COLUMNS,
}
_GAIN_COLUMNS = {
    "Top": "{top:.0%}",
    "Cumulative gain": "{gain:.1%}",
    "Cumulative lift": "{cumulative_lift:.2f}",
    "Decile rate": "{rate:.1%}",
    "Decile lift": "{lift:.2f}",
}
_NET_BENEFIT_COLUMNS = {
    "Threshold": "{threshold:g}",
    "Model": "{model:.4f}",
    "Treat all": "{always:.4f}",
}
_MISCLASSIFICATION_COLUMNS = {
    "Id": "{id}",
    "Actual": "{actual}",
    "Predicted": "{predicted}",
    "Probability": "{probability:.4f}",
}


def _serialize_class_scores(evaluation: Evaluation) -> dict[str, dict[str, float]]:
    return {
        scores.label: {
            "precision": scores.precision or 0.0,
            "recall": scores.recall,
            "f1": scores.f1,
            "rows": scores.row_count,
        }
        for scores in compute_class_scores(evaluation.predictions)
    }


def _serialize_misclassification(misclassification: Misclassification) -> dict[str, Any]:
    return {
        "id": misclassification.id,
        "actual": misclassification.actual,
        "predicted": misclassification.predicted,
        "probability": misclassification.probability,
    }


def format_text(
    evaluation: Evaluation, max_width: int | None, comparison: ModelComparison | None = None
) -> str:
    """Return the text report of `evaluation`, preceded by `comparison` if there is one.

    The confusion matrix wraps at `max_width` terminal columns.
    """
    classes, confusion = evaluation.classes, evaluation.confusion
    confusion_rows = [
        [name, *map(str, row)] for name, row in zip(classes, confusion.tolist(), strict=True)
    ]
    class_records = [
        {"name": name, **row} for name, row in _serialize_class_scores(evaluation).items()
    ]
    correct_summary = f"{np.trace(confusion)}/{confusion.sum()} correct"
    scores = format_assessment(evaluation.assessment)
    sections = [
        _format_comparison(comparison) if comparison else "",
        scores if format_headline(evaluation.assessment) else add_title(correct_summary, scores),
        format_grid([["Actual \\ predicted", *classes], *confusion_rows], max_width=max_width),
        format_grid(format_records(_CLASS_COLUMNS, class_records)),
    ]
    if threshold_records := compute_threshold_table(evaluation.assessment):
        title = f"Predicting {evaluation.assessment.positive} at or above each threshold"
        sections.append(
            add_title(title, format_grid(format_records(_THRESHOLD_COLUMNS, threshold_records)))
        )
    if ranking := evaluation.assessment.ranking:
        sections.append(
            add_title(
                "Gains and lift, by decile of predicted probability",
                format_grid(format_records(_GAIN_COLUMNS, compute_gains(ranking))),
            )
        )
        table = format_grid(format_records(_NET_BENEFIT_COLUMNS, compute_net_benefits(ranking)))
        sections.append(add_title("Net benefit per row (treat none = 0)", table))
    if evaluation.misclassifications:
        table = format_grid(
            format_records(
                _MISCLASSIFICATION_COLUMNS,
                map(_serialize_misclassification, evaluation.misclassifications),
            ),
            left_aligned=(0, 1, 2),
        )
        # Most rows of a rare class get a low probability, so that does not indicate a label error.
        advice = "" if evaluation.assessment.rare_class else " (check their labels)"
        sections.append(add_title(f"Most confident misclassifications{advice}", table))
    return join_paragraphs(sections)


def _format_comparison(comparison: ModelComparison) -> str:
    rows = [["", "This model", "Other model", "Difference", "95% interval", ""]]
    metrics = (("Log-loss", comparison.log_loss, -1), ("ROC AUC", comparison.auc, 1))
    for name, metric, improvement_sign in metrics:
        if metric:
            difference, verdict = metric.difference, ""
            if difference.interval:
                is_significant = difference.interval[0] > 0 or difference.interval[1] < 0
                better_model = (
                    "this model" if difference.value * improvement_sign > 0 else "the other"
                )
                verdict = f"{better_model} is better" if is_significant else "not significant"
            cells = f"{metric.first:.5f}", f"{metric.second:.5f}", f"{difference.value:+.5f}"
            rows.append([name, *cells, format_interval(difference, 5), verdict])
    return append_no_interval_reason(
        format_grid(rows, left_aligned=(0, 5)), comparison.no_interval_reason
    )


def build_document(
    evaluation: Evaluation, comparison: ModelComparison | None = None
) -> dict[str, Any]:
    """Return the JSON document of `evaluation`, with `comparison` under the key "against"."""
    ranking = evaluation.assessment.ranking
    return serialize_assessment(evaluation.assessment) | {
        "correct": int(np.trace(evaluation.confusion)),
        "classes": evaluation.classes,
        "confusion": evaluation.confusion.tolist(),
        "per_class": _serialize_class_scores(evaluation),
        "thresholds": compute_threshold_table(evaluation.assessment),
        "gains": compute_gains(ranking) if ranking else [],
        "net_benefit": compute_net_benefits(ranking) if ranking else [],
        "against": serialize_model_comparison(comparison) if comparison else None,
        "mistakes": list(map(_serialize_misclassification, evaluation.misclassifications)),
    }
