"""Proximal gradient and proximal Newton methods, for objectives with an L1 penalty.

A step of size α approximates the smooth part of J near θ by the quadratic ∇J·Δ + ‖Δ‖²/2α. With the
L1 term h·|θ + Δ| added, the minimizer is θ − α·∇J soft-thresholded by α·h.
Parikh and Boyd, Proximal Algorithms, 2014, sections 4.2 and 6.5.2.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from ..gradient_descent import GRADIENT_TOLERANCE, Iterate, backtrack_step, compute_next_rate
from ..utils.arrays import Floats
from .objective import Objective
from .preconditioner import Preconditioner, build_preconditioner, compute_refresh_interval

_MAX_INNER_STEPS = 1000
_MAX_CURVATURE_RATIO = 100  # A larger ratio is dominated by rounding error.
_INNER_TOLERANCE = 0.01  # The inner loop stops at this step norm, relative to its first step.


def soft_threshold(theta: Floats, threshold: Floats) -> Floats:
    """Move each weight of `theta` toward 0 by `threshold`, stopping at exactly 0."""
    thresholded: Floats = theta - np.minimum(np.maximum(theta, -threshold), threshold)
    return thresholded


def descend_proximal_gradient(objective: Objective, current: Iterate) -> Iterator[Iterate]:
    """Yield proximal gradient iterates of `objective` from `current` until convergence.

    θ ← soft_threshold(θ − α·∇J(θ), α·l1/m), with the rate α from `compute_next_rate`.
    """
    rate = 1.0
    while objective.compute_gradient_norm(current) > GRADIENT_TOLERANCE:
        candidate = _backtrack_toward(
            objective, current, _apply_proximal_step(objective, current, rate)
        )
        if candidate is None:
            return
        rate = compute_next_rate(current, candidate)
        current = candidate
        yield current


def descend_proximal_fixed_rate(
    objective: Objective, current: Iterate, rate: float
) -> Iterator[Iterate]:
    """Yield proximal gradient iterates from `current` at `rate`, while the loss is finite."""
    while np.isfinite(current.loss).all():
        current = objective.evaluate(_apply_proximal_step(objective, current, rate))
        yield current


def descend_proximal_newton(objective: Objective, current: Iterate) -> Iterator[Iterate]:
    """Yield proximal Newton iterates of `objective` from `current` until convergence.

    Each step minimizes the L1 term plus a quadratic approximation of the smooth part (Lee, Sun and
    Saunders, SIAM Journal on Optimization 24, 2014).
    """
    l1_threshold = objective.penalty.l1 / objective.m
    hessian = build_preconditioner(objective, current.theta)
    curvature_ratio = 1.0  # Along the last step: observed over predicted by `hessian`.
    for iteration in count(1):
        if objective.compute_gradient_norm(current) <= GRADIENT_TOLERANCE:
            return
        candidate = _backtrack_toward(
            objective,
            current,
            _minimize_quadratic_model(current, hessian, curvature_ratio, l1_threshold),
        )
        if candidate is None:
            return
        if iteration % compute_refresh_interval(objective) == 0:
            hessian = build_preconditioner(objective, candidate.theta)
        step = candidate.theta - current.theta
        observed_curvature = np.vdot(step, candidate.gradient - current.gradient)
        expected_curvature = np.vdot(step, hessian.multiply(step))
        curvature_ratio = (
            float(observed_curvature / expected_curvature)
            if 0 < observed_curvature < _MAX_CURVATURE_RATIO * expected_curvature
            else 1.0
        )
        current = candidate
        yield current


def _apply_proximal_step(objective: Objective, current: Iterate, rate: float) -> Floats:
    l1_threshold = objective.penalty.l1 / objective.m
    return soft_threshold(current.theta - rate * current.gradient, rate * l1_threshold)


def _backtrack_toward(objective: Objective, current: Iterate, theta: Floats) -> Iterate | None:
    """Run a line search from `current` toward the minimum-penalty equivalent of `theta`.

    Gradient steps converge slowly in directions that change only the penalty, so those directions
    are minimized in closed form.
    """
    target = objective.loss.minimize_penalty_shift(
        theta, objective.penalty.l1, objective.penalty.l2
    )
    return backtrack_step(objective.evaluate, current, target - current.theta)


def _minimize_quadratic_model(
    current: Iterate, hessian: Preconditioner, curvature_ratio: float, l1_threshold: Floats
) -> Floats:
    """Return the θ that minimizes the quadratic model at `current` plus the L1 term.

    Accelerated proximal gradient steps on the model need no pass over the rows. The momentum
    restarts whenever it is an ascent direction (O'Donoghue and Candès, 2015).
    """
    bounds = curvature_ratio * hessian.compute_curvature_bounds()
    rates = np.divide(1, bounds, out=np.zeros_like(bounds), where=bounds > 1e-200)
    theta = extrapolated = current.theta
    steps_since_restart, first_step_norm = 0, 0.0
    for _ in range(_MAX_INNER_STEPS):
        previous = theta
        gradient = current.gradient + curvature_ratio * hessian.multiply(
            extrapolated - current.theta
        )
        theta = soft_threshold(extrapolated - rates * gradient, rates * l1_threshold)
        step_norm = float(np.abs(theta - extrapolated).max())
        first_step_norm = first_step_norm or step_norm
        if step_norm <= _INNER_TOLERANCE * first_step_norm:
            break
        is_descending = np.vdot((theta - extrapolated) * bounds, theta - previous) > 0
        steps_since_restart = steps_since_restart + 1 if is_descending else 0
        momentum = steps_since_restart / (steps_since_restart + 3)
        extrapolated = theta + momentum * (theta - previous)
    return theta
