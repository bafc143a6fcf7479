"""Preconditioned L-BFGS, which approximates the Newton step from recent gradient differences.

Nocedal and Wright, Numerical Optimization, 2006, algorithms 7.4 and 7.5.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from ..gradient_descent import GRADIENT_TOLERANCE, Iterate, ObjectiveFunction, backtrack_step
from ..utils.arrays import Floats
from . import preconditioner
from .objective import Objective

_HISTORY_SIZE = 10

Precondition = Callable[[Floats], Floats]  # Maps a gradient to approximately H⁻¹·gradient.


class CorrectionPair(NamedTuple):
    """The changes in θ and in the gradient over one iteration."""

    theta_change: Floats  # s
    gradient_change: Floats  # y
    curvature: float  # sᵀy, which is positive where the loss is strictly convex.


def descend_lbfgs(objective: Objective, current: Iterate) -> Iterator[Iterate]:
    """Yield L-BFGS iterates of `objective` from `current` until the gradient norm converges."""

    def build_precondition(theta: Floats) -> Precondition:
        return preconditioner.build_preconditioner(objective, theta).solve

    if objective.compute_gradient_norm(current) <= GRADIENT_TOLERANCE:
        return
    for iterate in iter_lbfgs_steps(
        objective.evaluate,
        current,
        build_precondition,
        preconditioner.compute_refresh_interval(objective),
    ):
        yield iterate
        if not objective.compute_gradient_norm(iterate) > GRADIENT_TOLERANCE:
            return


def iter_lbfgs_steps(
    objective: ObjectiveFunction,
    current: Iterate,
    build_precondition: Callable[[Floats], Precondition],
    refresh_interval: int,
) -> Iterator[Iterate]:
    """Yield L-BFGS iterates of `objective` from `current` until the line search fails.

    `build_precondition` maps θ to the initial approximation of H⁻¹. It is called every
    `refresh_interval` iterations.
    """
    history: deque[CorrectionPair] = deque(maxlen=_HISTORY_SIZE)
    for iteration in count():
        if iteration % refresh_interval == 0:
            precondition = build_precondition(current.theta)
        candidate = backtrack_step(
            objective, current, -compute_direction(current.gradient, history, precondition)
        )
        if candidate is None:
            return
        theta_change, gradient_change = (
            candidate.theta - current.theta,
            candidate.gradient - current.gradient,
        )
        pair = CorrectionPair(
            theta_change, gradient_change, curvature=float(np.vdot(theta_change, gradient_change))
        )
        if pair.curvature > 0:
            history.append(pair)
        current = candidate
        yield current


def compute_direction(
    gradient: Floats, history: Sequence[CorrectionPair], precondition: Precondition
) -> Floats:
    """Return an approximation of H⁻¹·`gradient` by the two-loop recursion.

    `history` is ordered oldest first, and `precondition` applies the initial approximation of H⁻¹.
    """
    # First loop, newest to oldest: remove each pair's component from the gradient.
    alphas = []
    for pair in reversed(history):
        alphas.append(np.vdot(pair.theta_change, gradient) / pair.curvature)
        gradient = gradient - alphas[-1] * pair.gradient_change
    # Apply the initial H⁻¹, scaled to match the curvature of the newest pair.
    direction = precondition(gradient)
    if history:
        newest = history[-1]
        direction = (
            direction
            * newest.curvature
            / np.vdot(newest.gradient_change, precondition(newest.gradient_change))
        )
    # Second loop, oldest to newest: add each pair's correction.
    for pair in history:
        beta = np.vdot(pair.gradient_change, direction) / pair.curvature
        direction = direction + (alphas.pop() - beta) * pair.theta_change
    return direction
