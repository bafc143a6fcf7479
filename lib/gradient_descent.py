"""Batch, mini-batch and stochastic gradient descent: θ ← θ − α·∇J(θ).

Each `descend_*` function is a generator that yields after every iteration or epoch.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .utils.arrays import Floats, Ints

GRADIENT_TOLERANCE = 1e-9  # Converged once no partial derivative exceeds this in magnitude.
LOSS_TOLERANCE = 1e-14  # A smaller difference between two losses is rounding error.
MAX_ITERATIONS = 20_000  # An upper bound: Hogwarts converges in under 100.
# Enough for a learning rate of 0.1 to classify Hogwarts as the optimum does.
FIXED_RATE_ITERATIONS = 5_000
# SGD needs about this many rows, and mini-batch descent this many updates, to approach the optimum.
MIN_ROWS_PROCESSED, MIN_UPDATES = 16_000, 3_000
MAX_SIGMOID_SLOPE = 0.25  # The derivative h·(1 − h) is largest at h = ½.
DEFAULT_RATE = 1.0  # α with no curvature estimate. Backtracking halves it if it is too large.


class DescentConfig(NamedTuple):
    """The variant of gradient descent. The default is batch descent with an adaptive rate."""

    learning_rate: float | None = None
    step_count: int = MAX_ITERATIONS  # Iterations or, with `batch_size`, epochs.
    batch_size: int | None = None  # The rows per update: 1 for SGD, and None for all of them.
    seed: int = 0  # The random seed for shuffling the rows.


class Iterate(NamedTuple):
    """The weights at one iteration, with their loss and gradient."""

    theta: Floats
    loss: Floats  # J(θ), for each row of θ
    gradient: Floats  # ∇J(θ)


ObjectiveFunction = Callable[[Floats], Iterate]


def descend_batch(objective: ObjectiveFunction, current: Iterate) -> Iterator[Iterate]:
    """Minimize `objective` from `current` by batch gradient descent, with an adaptive rate α."""
    rate = DEFAULT_RATE
    while (np.abs(current.gradient) > GRADIENT_TOLERANCE).any():
        candidate = backtrack_step(objective, current, -rate * current.gradient)
        if candidate is None:
            return
        rate = compute_next_rate(current, candidate)
        current = candidate
        yield current


def compute_next_rate(current: Iterate, candidate: Iterate) -> float:
    """Return the Barzilai-Borwein rate α = (s·g) / (g·g), the inverse of the local curvature.

    s is the change in θ from `current` to `candidate`, and g is the change in the gradient.
    Steps are therefore long where the curvature is low, and short where it is high.
    """
    s = candidate.theta - current.theta
    g = candidate.gradient - current.gradient
    curvature = (s * g).sum()
    if not curvature > 0:  # The loss is convex, so only rounding error can cause this.
        return DEFAULT_RATE
    return float(curvature / (g * g).sum())


def backtrack_step(objective: ObjectiveFunction, current: Iterate, step: Floats) -> Iterate | None:
    """Halve `step` until the loss exceeds `current.loss` by at most LOSS_TOLERANCE.

    Return the accepted iterate, or None if `step` is non-finite or no longer changes theta.
    """
    while np.isfinite(step).all() and (current.theta + step != current.theta).any():
        candidate = objective(current.theta + step)
        if candidate.loss.sum() <= current.loss.sum() + LOSS_TOLERANCE:
            return candidate
        step = step / 2
    return None


def descend_fixed_rate(
    objective: ObjectiveFunction, current: Iterate, rate: float
) -> Iterator[Iterate]:
    """Run batch gradient descent from `current` at the constant `rate` of --learning-rate."""
    while np.isfinite(current.loss).all():
        current = objective(current.theta - rate * current.gradient)
        yield current


def descend_stochastic(
    estimate_gradient: Callable[[Floats, Ints], Floats],
    theta: Floats,
    m: int,
    config: DescentConfig,
    stable_rate: float,
) -> Iterator[Floats]:
    """Run mini-batch gradient descent over `m` shuffled rows. A batch size of 1 is SGD.

    Unless `config` fixes α, it decays linearly from `stable_rate` to 0, so that the noise vanishes.
    """
    batch_size, epochs = config.batch_size or m, config.step_count
    rng = np.random.default_rng(config.seed)
    for epoch in range(epochs):
        shuffled_indices = rng.permutation(m)
        for start in range(0, m, batch_size):
            row_indices = shuffled_indices[start : start + batch_size]
            progress = (epoch + start / m) / epochs
            rate = config.learning_rate or stable_rate * (1 - progress)
            theta = theta - rate * estimate_gradient(theta, row_indices)
        yield theta


def compute_default_epochs(m: int, batch_size: int) -> int:
    """Return enough passes over `m` rows for a small dataset to converge: 1 for a large one."""
    updates_per_epoch = math.ceil(m / batch_size)
    return max(math.ceil(MIN_ROWS_PROCESSED / m), math.ceil(MIN_UPDATES / updates_per_epoch))


def compute_stable_rate(squared_norm: float, batch_size: int, penalty_curvature: float) -> float:
    """Return α = 1 / curvature, for rows whose mean ‖x‖² is `squared_norm`.

    Each standardized feature adds 1 to `squared_norm`. A larger `batch_size` allows a longer step.
    """
    loss_curvature = MAX_SIGMOID_SLOPE * squared_norm / math.sqrt(batch_size)
    return 1 / (loss_curvature + penalty_curvature)
