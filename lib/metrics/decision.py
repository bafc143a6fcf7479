"""Decision analysis of a binary model: cost, precision, gains and net benefit by threshold."""

from dataclasses import dataclass

import numpy as np

from ..utils.arrays import Floats
from .assessment import Assessment, DecisionCost
from .classification import Ranking

_BENEFIT_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)
_THRESHOLDS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_MAX_THRESHOLDS = 7
_CURVE_POINT_COUNT = 200
_CURVE_RANGE_FACTOR = 6  # Multiplies the threshold's distance from 0, and from 1.


@dataclass(frozen=True)
class CostCurve:
    """The mean cost per row as a function of the decision threshold."""

    thresholds: Floats
    costs: Floats  # Mean cost per row of predicting positive at or above each threshold.
    selected_cost: DecisionCost
    positive: str


def compute_cost_curve(assessment: Assessment) -> CostCurve | None:
    """Return the cost curve around the threshold of `assessment`.

    Return None if `assessment` has no binary probabilities or no --cost.
    """
    ranking, cost = assessment.ranking, assessment.cost
    if not (ranking and cost and assessment.positive):
        return None
    min_threshold = max(1 - _CURVE_RANGE_FACTOR * (1 - cost.threshold), 0)
    max_threshold = min(_CURVE_RANGE_FACTOR * cost.threshold, 1)
    thresholds = np.sort(
        np.append(np.linspace(min_threshold, max_threshold, _CURVE_POINT_COUNT), cost.threshold)
    )
    cutoff_indices = np.searchsorted(-ranking.thresholds, -thresholds, "right")
    true_positives, false_positives = (
        np.append(0, counts)[cutoff_indices]
        for counts in (ranking.true_positives, ranking.false_positives)
    )
    false_negatives = ranking.true_positives[-1] - true_positives
    total_weight = ranking.true_positives[-1] + ranking.false_positives[-1]
    costs = (
        cost.false_negative * false_negatives + cost.false_positive * false_positives
    ) / total_weight
    return CostCurve(thresholds, costs, cost, assessment.positive)


def compute_gains(ranking: Ranking) -> list[dict[str, float]]:
    """Return the cumulative gain and the lift of each decile of `ranking`, top decile first.

    The events of tied rows are distributed evenly among them.
    """
    flagged = np.append(0, ranking.true_positives + ranking.false_positives)
    depths = np.arange(1, 11) / 10
    gains = np.interp(depths, flagged / flagged[-1], np.append(0, ranking.recall))
    base_rate = float(ranking.true_positives[-1] / flagged[-1])
    lifts = np.diff(gains, prepend=0) * 10
    return [
        {
            "top": depth,
            "gain": gain,
            "cumulative_lift": gain / depth,
            "rate": lift * base_rate,
            "lift": lift,
        }
        for depth, gain, lift in zip(depths.tolist(), gains.tolist(), lifts.tolist(), strict=True)
    ]


def compute_net_benefits(ranking: Ranking) -> list[dict[str, float]]:
    """Return the net benefit of `ranking`, and of treating all rows, at fixed thresholds t.

    Net benefit = (true positives − false positives · t / (1 − t)) / n (Vickers and Elkin, 2006).
    """
    total_weight = ranking.true_positives[-1] + ranking.false_positives[-1]
    true_positives, false_positives = (
        np.append(0, ranking.true_positives),
        np.append(0, ranking.false_positives),
    )
    net_benefits = []
    for threshold in _BENEFIT_THRESHOLDS:
        benefits = (true_positives - false_positives * threshold / (1 - threshold)) / total_weight
        cutoff_index = int((ranking.thresholds >= threshold).sum())
        model, treat_all = float(benefits[cutoff_index]), float(benefits[-1])
        net_benefits.append({"threshold": threshold, "model": model, "always": treat_all})
    return net_benefits


def compute_threshold_table(assessment: Assessment) -> list[dict[str, float]]:
    """Return the flagged count, precision and recall of `assessment` at a few round thresholds.

    The table includes the cost threshold, if there is one.
    """
    ranking = assessment.ranking
    if ranking is None:
        return []
    thresholds_by_index: dict[int, float] = {}
    for threshold in _THRESHOLDS:
        index = int(np.searchsorted(-ranking.thresholds, -threshold, "right")) - 1
        if index >= 0 and len(thresholds_by_index) < _MAX_THRESHOLDS:
            thresholds_by_index.setdefault(index, threshold)
    cost = assessment.cost
    if cost and (cutoff_index := int((ranking.thresholds >= cost.threshold).sum())):
        thresholds_by_index[cutoff_index - 1] = cost.threshold
    return [
        {
            "threshold": thresholds_by_index[index],
            "flagged": int(ranking.true_positives[index] + ranking.false_positives[index]),
            "precision": float(ranking.precision[index]),
            "recall": float(ranking.recall[index]),
        }
        for index in sorted(thresholds_by_index)
    ]
