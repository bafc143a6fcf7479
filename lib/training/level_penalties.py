"""Empirical Bayes L2 penalties for high-cardinality categorical features, such as postcodes.

A penalty λ is a normal prior on the level effects with variance v = 1/λ. If a level's
log-likelihood has gradient U and curvature I at 0, the log Bayes factor of v against 0 is

    ½·[U²v / (1 + vI) − log(1 + vI)]

The v with the highest sum over the levels is selected (Fay and Herriot, JASA 74, 1979), and is then
validated on held-out rows.
"""

import math
from dataclasses import replace

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.cluster_structure import ClusterStructure
from ..encoders.design import Design
from ..solvers.fit import OptimizerConfig
from ..solvers.log_evidence import compute_log_evidence
from ..solvers.objective import Objective
from ..solvers.solve import minimize_objective
from ..utils.arrays import Floats

_HIGH_CARDINALITY_THRESHOLD = 50
_PENALTIES = np.array([1, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000])  # 1 is the default.
_INITIAL_PENALTY = 10.0
_EXPONENTS = (1, 0.5, 0)
_APPROXIMATE_OPTIMIZER = OptimizerConfig("lbfgs", iterations=10)


def fit_level_penalties(
    objective: Objective, design: Design, cluster_structure: ClusterStructure
) -> dict[str, float]:
    """Return the L2 penalty of each high-cardinality feature of `design` that needs more than 1.

    They are estimated on `objective`, with the design effects of `cluster_structure`.
    """
    spans = {
        encoder.name: span
        for encoder, span in design.select_encoders(CategoricalEncoder)
        if len(encoder.levels) > _HIGH_CARDINALITY_THRESHOLD
    }
    if not spans:
        return {}
    estimated = _estimate_penalties(objective, design, spans, cluster_structure)
    validated = _select_penalties_on_holdout(objective, design, estimated, cluster_structure)
    return {name: penalty for name, penalty in validated.items() if penalty > 1}


def _estimate_penalties(
    objective: Objective,
    design: Design,
    spans: dict[str, slice],
    cluster_structure: ClusterStructure,
) -> dict[str, float]:
    initial_objective = _apply_penalties(objective, design, dict.fromkeys(spans, _INITIAL_PENALTY))
    theta = minimize_objective(initial_objective, _APPROXIMATE_OPTIMIZER).theta
    residuals = objective.compute_residuals(theta)
    curvatures = objective.x.compute_gram_diagonal(objective.compute_curvatures(theta))
    gradients_at_zero = objective.x.gradient(residuals, 1) - curvatures * theta
    design_effect_slope = cluster_structure.estimate_design_effect_slope(residuals)
    penalties = {}
    for name, span in spans.items():
        design_effect = 1 + design_effect_slope * cluster_structure.estimate_feature_icc(
            objective.x, span
        )
        level_gradients = gradients_at_zero[:, span] / design_effect
        level_curvatures = curvatures[:, span] / design_effect
        penalties[name] = _maximize_evidence(level_gradients, level_curvatures) * design_effect
    return penalties


def _select_penalties_on_holdout(
    objective: Objective,
    design: Design,
    penalties: dict[str, float],
    cluster_structure: ClusterStructure,
) -> dict[str, float]:
    """Return `penalties`, their square roots or 1, whichever has the lowest holdout loss.

    The result is 1 unless the gain exceeds its standard error. The quadratic approximation alone
    underestimates the evidence of levels whose few rows all have one class, such as product IDs.
    """
    is_test = cluster_structure.assign_folds(len(objective.x), 4) == 0
    train = objective.select_rows(np.flatnonzero(~is_test))
    test = objective.select_rows(np.flatnonzero(is_test))
    if max(penalties.values()) == 1 or not (train.m and test.m):
        return dict.fromkeys(penalties, 1.0)
    candidates = [
        {name: round(penalty**exponent, 1) for name, penalty in penalties.items()}
        for exponent in _EXPONENTS
    ]
    losses, theta = [], None
    for candidate in candidates:
        theta = minimize_objective(
            _apply_penalties(train, design, candidate), _APPROXIMATE_OPTIMIZER, theta
        ).theta
        losses.append(
            test.apply_weights(test.loss.compute_losses(test.x.compute_scores(theta), test.y)).sum(
                0
            )
        )
    best_index = int(np.argmin([row_losses.sum() for row_losses in losses]))
    gains = losses[-1] - losses[best_index]
    is_significant = gains.sum() > math.sqrt(gains @ gains)  # By more than its standard error.
    return candidates[best_index if is_significant else -1]


def _maximize_evidence(gradients: Floats, curvatures: Floats) -> float:
    evidence = [
        compute_log_evidence(gradients, curvatures, 1 / penalty).sum() for penalty in _PENALTIES
    ]
    return float(_PENALTIES[np.argmax(evidence)])


def _apply_penalties(
    objective: Objective, design: Design, penalties: dict[str, float]
) -> Objective:
    """Return `objective` with each feature's L2 penalty at least its value in `penalties`."""
    l2 = objective.penalty.l2.copy()
    for encoder, span in design:
        l2[span] = np.maximum(l2[span], penalties.get(encoder.name, 0))
    return replace(objective, penalty=replace(objective.penalty, l2=l2))
