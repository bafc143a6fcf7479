"""Newton's method with a backtracking line search."""

from collections.abc import Iterator

import numpy as np

from ..gradient_descent import GRADIENT_TOLERANCE, Iterate, backtrack_step
from ..utils.arrays import Floats
from . import linalg
from .hessian import compute_hessians
from .objective import Objective


def compute_newton_step(objective: Objective, current: Iterate) -> Floats:
    """Return −H⁻¹·∇J(θ) of `objective` at `current`, with 0 for the fixed weights."""
    step = -linalg.solve_systems(compute_hessians(objective, current.theta), current.gradient)
    return np.where(objective.penalty.fixed, 0, step)


def descend_newton(objective: Objective, current: Iterate) -> Iterator[Iterate]:
    """Yield Newton iterates of `objective` from `current` until convergence or a failed step."""
    while objective.compute_gradient_norm(current) > GRADIENT_TOLERANCE:
        candidate = backtrack_step(
            objective.evaluate, current, compute_newton_step(objective, current)
        )
        if candidate is None:
            return
        current = candidate
        yield current
