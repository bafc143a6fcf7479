"""Checks for collinearity and separation, which leave an unpenalized fit no unique optimum."""

from dataclasses import dataclass

import numpy as np

from ..gradient_descent import backtrack_step
from ..utils.arrays import Bools, Floats
from .hessian import compute_hessian_block, compute_hessians_at_scores
from .linalg import find_null_directions
from .newton import compute_newton_step
from .objective import Objective

_MIN_NULL_LOADING = 1e-4  # For a column to count as part of a null direction.
# A row whose fitted probability is this close to 0 or 1 is saturated: it constrains no weight.
_SATURATION_TOLERANCE = 1e-7
# In log-odds: the minimum score change for taking the first Newton step, and each later one.
_FIRST_STEP_TOLERANCE, _STEP_TOLERANCE = 1e-2, 1e-6
_MAX_STEPS = 200


def fix_collinear_columns(objective: Objective) -> tuple[Objective, Bools]:
    """Return `objective` with its redundant columns fixed, and a mask of all collinear columns.

    Each null direction of Σ xᵀx is one linear dependence. Gaussian elimination assigns each a
    distinct column, the last with a substantial loading, whose weight then stays at 0.
    """
    x = objective.x
    null_directions = find_null_directions(
        compute_hessian_block(objective, objective.apply_weights(np.ones(len(x))), x.width)
    )
    is_collinear = np.asarray((np.abs(null_directions) > _MIN_NULL_LOADING).any(axis=0))
    redundant_columns = []
    while len(null_directions):
        loadings = np.abs(null_directions).max(axis=0)
        candidates = np.flatnonzero(loadings > 0.1 * loadings.max())
        column_index = int(candidates[-1])
        pivot = int(np.abs(null_directions[:, column_index]).argmax())
        multipliers = null_directions[:, column_index] / null_directions[pivot, column_index]
        null_directions = np.delete(
            null_directions - np.outer(multipliers, null_directions[pivot]), pivot, axis=0
        )
        redundant_columns.append(column_index)
    return objective.fix_columns(np.array(redundant_columns, dtype=np.intp)), is_collinear


@dataclass(frozen=True)
class OptimumCheck:
    """The result of `verify_optimum`. Both fields are None if the optimum is confirmed as it is."""

    theta: Floats | None = None  # The refined weights, if Newton's method took a step.
    is_unbounded: Bools | None = None  # (k, d): under separation, the weights that diverge.


def verify_optimum(objective: Objective, theta: Floats) -> OptimumCheck:
    """Check `theta` for separation under `objective`, and refine it if it is not yet optimal.

    The gradient also vanishes as weights diverge to infinity, which they do if the unsaturated rows
    leave a direction undetermined (Albert and Anderson, Biometrika 71, 1984). Otherwise Newton's
    method continues until its step changes no score, which only an extreme outlier delays.
    """
    current = objective.evaluate(theta)
    has_weight = objective.apply_weights(np.ones(len(objective.x))) > 0
    for iteration in range(_MAX_STEPS):
        is_unbounded = _find_unbounded_weights(objective, current.theta)
        if is_unbounded.any():
            return OptimumCheck(is_unbounded=is_unbounded)
        step = compute_newton_step(objective, current)
        score_change = np.abs(objective.x.compute_scores(step))[:, has_weight].max()
        if score_change < (_STEP_TOLERANCE if iteration else _FIRST_STEP_TOLERANCE):
            break
        candidate = backtrack_step(objective.evaluate, current, step)
        if candidate is None:
            break
        current = candidate
    return OptimumCheck() if current.theta is theta else OptimumCheck(theta=current.theta)


def _find_unbounded_weights(objective: Objective, theta: Floats) -> Bools:
    """Return a mask, shape (k, d), of the weights that the unsaturated rows do not determine."""
    loss, y = objective.loss, objective.y
    z = objective.x.compute_scores(theta)
    if loss.compute_curvatures(z, y).min() >= _SATURATION_TOLERANCE:  # No row is saturated.
        return np.zeros(theta.shape, dtype=bool)
    hessians = compute_hessians_at_scores(
        objective, loss.saturate_scores(z, y, _SATURATION_TOLERANCE)
    )
    loadings = (np.abs(find_null_directions(hessian)) for hessian in hessians)
    return np.array(
        [(model_loadings > _MIN_NULL_LOADING).any(axis=0) for model_loadings in loadings]
    ).reshape(theta.shape)
