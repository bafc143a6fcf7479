"""Firth's penalized likelihood for two classes, which has a finite optimum even under separation.

    J(θ) = 1/m · (Σ loss − ½·log det H),  where H = Σ p(1 − p)·xᵀx is the Fisher information

Firth, Biometrika 80, 1993. The profile likelihood intervals are those of Heinze and Schemper,
Statistics in Medicine 21, 2002.
"""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..gradient_descent import GRADIENT_TOLERANCE, Iterate
from ..utils.arrays import Floats, split_into_slices
from .fit import SolverResult
from .hessian import compute_hessians
from .lbfgs import Precondition, iter_lbfgs_steps
from .linalg import invert_hessians
from .objective import Objective

MAX_TERMS = 200
_MAX_STEPS = 500
_HESSIAN_REFRESH_INTERVAL = 10
_MAX_ROOT_ITERATIONS = 60
_ROOT_TOLERANCE = 1e-4  # In z. The last Newton step leaves an error of about its square.
_STATISTIC_TOLERANCE = 1e-8  # Of the likelihood-ratio statistic.


@dataclass(frozen=True)
class FirthObjective(Objective):
    """A binary objective with Firth's penalty, −½·log det H."""

    @classmethod
    def from_objective(cls, objective: Objective) -> FirthObjective:
        """Return `objective` with Firth's penalty added."""
        return cls(
            objective.x, objective.y, objective.loss, objective.penalty, objective.sample_weights
        )

    def compute_data_terms(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return the mean loss and its gradient at `theta`, including Firth's penalty.

        The penalty adds h·(p − ½) to each row's residual, where h is the row's leverage.
        """
        losses, gradient = super().compute_data_terms(theta)
        (hessian,) = compute_hessians(self, theta)
        sign, log_determinant = np.linalg.slogdet(hessian)
        if sign <= 0:
            return losses + math.inf, gradient
        inverse = invert_hessians(hessian) * ~self.penalty.fixed / self.m
        blocks = (self.x.to_dense(rows) for rows in split_into_slices(len(self.x)))
        # x·H⁻¹·xᵀ for each row.
        quadratic_forms = np.concatenate([((x @ inverse) * x).sum(axis=1) for x in blocks])
        leverages = self.compute_curvatures(theta) * quadratic_forms
        p = self.loss.compute_raw_probabilities(self.x.compute_scores(theta))
        penalty_gradient = self.x.gradient(leverages * (p - 0.5), self.m)
        return losses - log_determinant / (2 * self.m), gradient + penalty_gradient

    def fit(self) -> SolverResult:
        """Minimize the objective by preconditioned L-BFGS, starting from zero."""
        iterates = [self.evaluate(self.create_zero_weights())]
        steps = iter_lbfgs_steps(
            self.evaluate, iterates[0], self._build_inverse_hessian, _HESSIAN_REFRESH_INTERVAL
        )
        for iterate in islice(steps, _MAX_STEPS):
            iterates.append(iterate)
            if self.compute_gradient_norm(iterate) <= GRADIENT_TOLERANCE:
                break
        return SolverResult(
            theta=iterates[-1].theta,
            losses=[np.concatenate([iterate.loss for iterate in iterates])],
            converged=self.compute_gradient_norm(iterates[-1]) < 1e-6,
            method="preconditioned L-BFGS on Firth's likelihood",
            outcome=f"converged after {len(iterates) - 1} iterations",
        )

    def minimize_constrained(self, theta: Floats, constraints: Floats) -> Iterate:
        """Return the minimum from `theta` that leaves `constraints`·θ unchanged.

        `constraints` has shape (constraints, d): one linear combination of the weights per row.
        """
        latest_preconditioner: list[Precondition] = []

        def refresh_preconditioner(theta: Floats) -> Precondition:
            latest_preconditioner[:] = [self._build_inverse_hessian(theta, constraints)]
            return latest_preconditioner[0]

        current = self.evaluate(theta)
        for iterate in islice(
            iter_lbfgs_steps(
                self.evaluate, current, refresh_preconditioner, _HESSIAN_REFRESH_INTERVAL
            ),
            _MAX_STEPS,
        ):
            current = iterate
            if (
                self.m * np.vdot(current.gradient, latest_preconditioner[0](current.gradient))
                < _STATISTIC_TOLERANCE
            ):
                break
        return current

    def _build_inverse_hessian(
        self, theta: Floats, constraints: Floats | None = None
    ) -> Precondition:
        """Return a function that multiplies a gradient by H⁻¹ at `theta`.

        With C = `constraints`, it uses H⁻¹ − H⁻¹Cᵀ(C·H⁻¹·Cᵀ)⁻¹C·H⁻¹, whose steps leave C·θ
        unchanged.
        """
        inverse = invert_hessians(compute_hessians(self, theta)[0])
        if constraints is not None:
            projected_inverse = constraints @ inverse
            inverse -= projected_inverse.T @ np.linalg.solve(
                projected_inverse @ constraints.T, projected_inverse
            )
        return lambda gradient: gradient @ inverse


class ProfileLikelihood:
    """The profile penalized likelihood of one coefficient, `contrast`·θ, around `optimum`."""

    def __init__(
        self, objective: FirthObjective, optimum: Iterate, contrast: Floats, covariance: Floats
    ) -> None:
        self._objective, self._optimum, self._contrast = objective, optimum, contrast
        variance = float(contrast @ covariance @ contrast)
        self._standard_error = math.sqrt(variance)
        # First-order change in the optimal θ per unit increase in the coefficient.
        self._profile_direction = covariance @ contrast / variance

    def compute_statistic(self, value: float) -> float:
        """Return the likelihood-ratio statistic (1 degree of freedom) of coefficient = `value`."""
        return self._compute_likelihood_ratio(self._minimize_at(value, initial=self._optimum))

    def find_confidence_limit(self, z: float) -> float:
        """Return the coefficient at which the statistic is `z`², on the side given by `z`'s sign.

        The square root of the statistic is nearly linear, so Newton's method needs few iterations.
        """
        center = float(self._optimum.theta[0] @ self._contrast)
        distance, iterate = abs(z) * self._standard_error, self._optimum
        lower_bound, upper_bound = 0.0, math.inf
        for _ in range(_MAX_ROOT_ITERATIONS):
            iterate = self._minimize_at(center + math.copysign(distance, z), initial=iterate)
            root_statistic = math.sqrt(max(self._compute_likelihood_ratio(iterate), 1e-30))
            slope = (
                self._objective.m
                * abs(float(iterate.gradient[0] @ self._profile_direction))
                / root_statistic
            )
            if root_statistic < abs(z):
                lower_bound = distance
            else:
                upper_bound = distance
            distance += (abs(z) - root_statistic) / (slope or math.inf)
            if abs(root_statistic - abs(z)) < _ROOT_TOLERANCE:
                break
            # If the Newton step leaves the bracket, bisect, or double while it has no upper bound.
            if not lower_bound < distance < min(upper_bound, 4 * lower_bound or upper_bound):
                distance = (
                    (lower_bound + upper_bound) / 2 if upper_bound < math.inf else 2 * lower_bound
                )
                iterate = self._optimum
        return center + math.copysign(distance, z)

    def _minimize_at(self, value: float, initial: Iterate) -> Iterate:
        start = (
            initial.theta + (value - initial.theta[0] @ self._contrast) * self._profile_direction
        )
        return self._objective.minimize_constrained(start, constraints=self._contrast[None])

    def _compute_likelihood_ratio(self, iterate: Iterate) -> float:
        return 2 * self._objective.m * float(iterate.loss[0] - self._optimum.loss[0])
