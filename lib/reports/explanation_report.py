"""One prediction's log-odds contributions, as text or JSON (logreg_predict.py --explain)."""

from dataclasses import replace
from itertools import accumulate, pairwise

from ..analysis.explanation import ClassScoreBreakdown, Contribution, Explanation
from ..inference.coefficients import HIGHER
from ..model.predictor import Predictor
from ..solvers.losses import Softmax
from .formatting import format_grid, join_lines, join_paragraphs, to_json


def format_text(explanation: Explanation, model: Predictor) -> str:
    """Return the contribution table of `explanation`, for the predicted class and the runner-up.

    A binary `model` shows only the positive class, whose contributions are the other's negated.
    An ordinal one shows its single score.
    """
    predicted, runner_up = explanation.predicted, explanation.runner_up
    breakdowns = [
        breakdown
        for breakdown in (predicted, runner_up)
        if model.positive in (None, breakdown.label)
    ]
    is_softmax = isinstance(model.loss, Softmax)
    cutpoints = model.loss.cutpoints
    if cutpoints:
        breakdowns = [replace(predicted, label=HIGHER)]
    features = [contribution.feature for contribution in predicted.contributions]
    row_labels = [
        *(
            (contribution.feature, _format_feature_value(contribution))
            for contribution in predicted.contributions
        ),
        ("Intercept", ""),
        ("Score" if is_softmax or cutpoints else "Score (log-odds)", ""),
    ]
    columns = [_format_contributions(breakdown, features) for breakdown in breakdowns]
    rows = [
        [
            "Feature",
            "Value",
            f"Contribution: {breakdowns[0].label}",
            *(breakdown.label for breakdown in breakdowns[1:]),
        ]
    ]
    rows += [[*label, *cells] for label, *cells in zip(row_labels, *columns, strict=True)]
    if cutpoints:
        for label, cutpoint in zip(model.classes, cutpoints, strict=False):
            rows.append(["Log-odds of a class above", label, f"{predicted.score - cutpoint:+.6f}"])
        rows.append(["Probability", predicted.label, f"{predicted.probability:.6f}"])
    else:
        rows += _build_probability_rows(breakdowns, "e^score" if is_softmax else "Odds")
    headline = (
        f"{explanation.id_name} {explanation.id}: {predicted.label} ({predicted.probability:.1%}); "
        f"runner-up {runner_up.label} ({runner_up.probability:.1%})"
    )
    return join_paragraphs([join_lines(headline), format_grid(rows)])


def _build_probability_rows(
    breakdowns: list[ClassScoreBreakdown], odds_label: str
) -> list[list[str]]:
    rows = [[odds_label, "", *(f"{breakdown.odds:.6g}" for breakdown in breakdowns)]]
    if abs(breakdowns[0].raw_probability - breakdowns[0].probability) > 1e-9:
        rows.append(
            [
                "One-vs-all probability",
                "",
                *(f"{breakdown.raw_probability:.6f}" for breakdown in breakdowns),
            ]
        )
    return [
        *rows,
        ["Probability", "", *(f"{breakdown.probability:.6f}" for breakdown in breakdowns)],
    ]


def format_json(explanation: Explanation) -> str:
    """Return `explanation` as JSON, with the predicted class and the runner-up."""
    document = {
        "id_name": explanation.id_name,
        "id": explanation.id,
        "predicted": _serialize_breakdown(explanation.predicted),
        "runner_up": _serialize_breakdown(explanation.runner_up),
    }
    return to_json(document)


def _serialize_breakdown(breakdown: ClassScoreBreakdown) -> dict[str, object]:
    contributions = [
        {
            "feature": contribution.feature,
            "value": contribution.value,
            "filled": contribution.is_imputed,
            "points": contribution.log_odds,
        }
        for contribution in breakdown.contributions
    ]
    return {
        "label": breakdown.label,
        "contributions": contributions,
        "intercept": breakdown.intercept,
        "score": breakdown.score,
        "odds": breakdown.odds,
        "against_rest": breakdown.raw_probability,
        "probability": breakdown.probability,
    }


def _format_feature_value(contribution: Contribution) -> str:
    if isinstance(contribution.value, str):
        return (
            f"{contribution.value} (unknown level: imputed)"
            if contribution.is_imputed
            else contribution.value
        )
    return f"{contribution.value:.7g}" + " (imputed)" * contribution.is_imputed


def _format_contributions(breakdown: ClassScoreBreakdown, features: list[str]) -> list[str]:
    """Format the contributions of `features`, then the intercept and the score.

    Rounding the cumulative sum makes the printed contributions add up to the printed score.
    """
    log_odds_by_feature = {
        contribution.feature: contribution.log_odds for contribution in breakdown.contributions
    }
    contributions = [0, *(log_odds_by_feature[name] for name in features), breakdown.intercept]
    totals = [round(total, 6) for total in accumulate(contributions)]
    increments = [after - before for before, after in pairwise(totals)]
    return [f"{value + 0.0:+.6f}" for value in (*increments, totals[-1])]
