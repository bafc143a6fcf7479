"""Stochastic and mini-batch gradient descent on an Objective."""

from collections.abc import Iterator

import numpy as np

from .. import gradient_descent, logistic
from ..gradient_descent import DescentConfig, Iterate
from ..utils.arrays import Floats, Ints
from .objective import Objective


def iter_epochs(objective: Objective, config: DescentConfig) -> Iterator[Iterate]:
    """Yield the iterate after each epoch of `config`, starting from zero."""
    x, n = objective.x, len(objective.x)
    batch_size = min(config.batch_size or n, n)
    y_by_row = np.ascontiguousarray(objective.y.T)
    weights = None  # Normalized to a mean of 1.
    if objective.sample_weights is not None:
        weights = objective.sample_weights * (n / objective.m)
    initial_rate = _compute_initial_rate(objective, batch_size, weights)

    def gradient(theta: Floats, row_indices: Ints) -> Floats:
        batch, y = x.to_dense(row_indices), y_by_row.take(row_indices, axis=0).T
        residuals = objective.loss.compute_residuals(logistic.compute_scores(theta, batch), y)
        if weights is not None:
            residuals = residuals * weights[row_indices]
        loss_gradient = logistic.gradient(residuals, batch, batch_size)
        return objective.penalty.gradient(theta, loss_gradient, objective.m)

    thetas = gradient_descent.descend_stochastic(
        gradient, objective.create_zero_weights(), n, config, initial_rate
    )
    return map(objective.evaluate, thetas)


def _compute_initial_rate(objective: Objective, batch_size: int, weights: Floats | None) -> float:
    """Return a stable learning rate for batches of `batch_size` rows.

    Each feature adds about 1 to a row's squared norm, and unequal `weights` scale that norm.
    """
    feature_count = (
        objective.x.dense.shape[1] + len(objective.x.spans) + len(objective.x.csr_blocks)
    )
    mean_squared_weight = 1.0 if weights is None else float(weights @ weights) / len(weights)
    penalty_curvature = float(objective.penalty.l2.max()) / objective.m
    return gradient_descent.compute_stable_rate(
        feature_count * mean_squared_weight, batch_size, penalty_curvature
    )
