"""Estimation of each component's penalty by MacKay's evidence maximization (empirical Bayes).

A penalty λ is a Gaussian prior of variance 1/λ on a coefficient. A component with d coefficients β
has the effective degrees of freedom

    γ = d − λ·trace(H⁻¹)

where H is the Hessian of the summed loss plus the penalty. The variance that maximizes the evidence
is ‖β‖²/γ (MacKay, Neural Computation 4, 1992). Fitting β alternates with updating the variances.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..encoders.cluster_structure import ClusterStructure
from ..gradient_descent import GRADIENT_TOLERANCE, Iterate
from ..solvers.fit import Progress, ignore_progress
from ..solvers.lbfgs import iter_lbfgs_steps
from ..solvers.objective import Objective, Penalty
from ..solvers.preconditioner import Preconditioner, average_over_models
from ..utils.arrays import Floats, sample_by_size
from .components import TEXT_COMPONENT, Component

# A component's variance is shrunk toward that of its type, and a coefficient's toward that of its
# component. These are the strengths of the two hyperpriors, in pseudo-coefficients.
_TYPE_PRIOR_STRENGTH, _COMPONENT_PRIOR_STRENGTH = 1.0, 3.0
# A component selected for its strength has an upward bias, larger on fewer rows. To offset
# that, its variance estimate includes (this value / row count) pseudo-coefficients equal to 0.
_SELECTION_CORRECTION_ROWS = 10_000
_MIN_VARIANCE, _MAX_VARIANCE = 1e-7, 100.0
_MAX_DENSE_LEVELS = 250  # A categorical feature with more levels gets a diagonal Hessian.
_MAX_CURVATURE_PRODUCTS, _MIN_CURVATURE_ROWS = 2e8, 8000
_MAX_HESSIAN_BLOCKS = 4
_MAX_STEPS = 60
_MAX_CONSTRAINED_STEPS, _MAX_SWEEPS = 25, 99
_MIN_DATA_TO_PRIOR_RATIO = 8  # Of the curvatures, under the relaxed penalties for the bands.
COARSE_TOLERANCE = 0.3  # A `minimize_objective` tolerance sufficient for the penalty updates.


@dataclass
class PenaltyBlock:
    """A component with its current estimates, which EvidenceMaximizer updates in place."""

    component: Component
    prior_variance: float
    beta: Floats  # (k, coefficients)
    icc: float = 0.0  # Intraclass correlation of its log-odds contribution.
    effective_df: float = 0.0  # γ
    local_variance_scales: Floats = field(init=False)  # Per coefficient, times prior_variance.

    def __post_init__(self) -> None:
        self.local_variance_scales = np.ones(self.beta.shape[1])


class _IndexedBlock(NamedTuple):
    """A penalty block with its index ranges."""

    block: PenaltyBlock
    columns: slice  # Of the design matrix and of θ.
    coefficients: slice  # Of β.

    @property
    def basis(self) -> Floats | None:
        return self.block.component.basis

    @property
    def is_dense(self) -> bool:
        """Whether it gets a dense Hessian. A diagonal one suffices only for levels and tokens."""
        if self.block.component.component_type == TEXT_COMPONENT:
            return False
        return self.basis is not None or self.columns.stop - self.columns.start <= _MAX_DENSE_LEVELS


class EvidenceMaximizer:
    """Fits the components' coefficients β and prior variances. Component 0 is the intercept."""

    def __init__(
        self,
        objective: Objective,
        parts: Sequence[tuple[slice, PenaltyBlock]],
        cluster_structure: ClusterStructure,
    ) -> None:
        """`parts` pairs each penalty block with its encoder's columns in `objective.x`."""
        self.objective = objective
        self.losses: list[Floats] = []  # After each minimization.
        self._cluster_structure = cluster_structure
        self._parts = _index_blocks(parts)
        self._beta = np.hstack([part.block.beta for part in self._parts])
        self._dense_column_count = max(part.columns.stop for part in self._parts if part.is_dense)
        self._update_data_hessian()

    @property
    def theta(self) -> Floats:
        """The weights of the design matrix columns for the current β, shape (k, d)."""
        return self._expand(self._beta)

    def fit_penalties(self, round_count: int, progress: Progress = ignore_progress) -> None:
        """Alternate between fitting β and updating the prior variances, `round_count` times."""
        for round_index in range(round_count):
            progress(f"fitting the penalties: round {round_index + 1} of {round_count}")
            if round_index and round_index % 2 == 0:
                self._update_data_hessian()
            self.minimize_objective(COARSE_TOLERANCE)
            self._update_variances()
            self._set_penalties()

    def minimize_objective(self, tolerance: float) -> bool:
        """Fit β at the current penalties by L-BFGS, and return whether it converged.

        It stops when the squared Newton decrement is below `tolerance`, where the summed loss is
        within about `tolerance` / 2 of its minimum.
        """
        current, has_converged = self._evaluate(self._beta), False
        steps = iter_lbfgs_steps(
            self._evaluate, current, lambda _: self._compute_newton_step, _MAX_STEPS
        )
        for current in islice(steps, _MAX_STEPS):
            decrement = (
                np.vdot(current.gradient, self._compute_newton_step(current.gradient))
                * self.objective.m
            )
            has_converged = bool(decrement < tolerance)
            if has_converged:
                break
        self._beta = current.theta
        self.losses.append(current.loss)
        for part in self._parts:
            part.block.beta = self._beta[:, part.coefficients]
        return has_converged or bool(np.abs(current.gradient).max() < GRADIENT_TOLERANCE)

    def minimize_constrained(self, find_violations: Callable[[Floats], Floats]) -> None:
        """Fit β of a single model subject to linear constraints A·θ ≥ 0, by an active-set method.

        `find_violations` maps θ to the violated rows of A. Each iteration takes the Newton step
        under the active constraints, H⁻¹·(Aᵀμ − gradient), with μ ≥ 0 from `_solve_multipliers`.
        """
        constraints = np.empty((0, self._beta.shape[1]))
        for _ in range(_MAX_CONSTRAINED_STEPS):
            violated = find_violations(self.theta)
            if not (len(constraints) or len(violated)):
                return
            constraints = np.vstack([constraints, _contract(violated, self._parts)])
            current = self._evaluate(self._beta)
            unconstrained = self._beta - self._compute_newton_step(current.gradient)
            directions = self._hessian.solve(constraints)
            multipliers = _solve_multipliers(
                directions @ constraints.T, (constraints @ unconstrained.T).ravel()
            )
            step = unconstrained + multipliers @ directions - self._beta
            constraints = constraints[multipliers > 0]
            # A half step is stable even if H underestimates the curvature by a factor of 2.
            self._beta = self._beta + (step if len(violated) else step / 2)
            decrement = abs(np.vdot(step, self._hessian.multiply(step)))
            if not len(violated) and decrement < COARSE_TOLERANCE / 10:
                break
        self.losses.append(self._evaluate(self._beta).loss)

    def compute_log_bayes_factor(self, block: PenaltyBlock) -> float:
        """Return the log Bayes factor of the model with `block` against the model without it.

        This is the Savage–Dickey ratio of the prior to the posterior density at β = 0 (Dickey,
        1971). With the posterior covariance V, its log is ½·(βᵀV⁻¹β + log det λV).
        """
        coefficients = next(part.coefficients for part in self._parts if part.block is block)
        covariances = self._hessian.inverses[:, coefficients, coefficients]
        beta = self._beta[:, coefficients, None]
        wald_statistic = (beta * np.linalg.solve(covariances, beta)).sum()
        fit_term = wald_statistic / self._compute_design_effect(block)
        _, log_determinants = np.linalg.slogdet(covariances * self._penalty.l2[coefficients])
        complexity_term = (
            -average_over_models(log_determinants).item() * self.objective.loss.free_row_count
        )
        return float(fit_term - complexity_term) / 2

    def compute_posterior_stds(self, encoders: Sequence[tuple[slice, Floats]]) -> list[Floats]:
        """Return the weights' posterior SDs for each (columns, proportions) pair in `encoders`.

        A fitted penalty can shrink a weak effect to 0 with almost no posterior variance. The
        penalties are therefore relaxed first, and the resulting change in θ is included as bias.
        """
        fitted_l2 = self._penalty.l2
        relaxed_l2 = np.minimum(fitted_l2, self._compute_relaxed_penalties())
        hessian = self._data_hessian.add_diagonal(relaxed_l2 + 1e-9)
        biases = self._expand(hessian.solve((fitted_l2 - relaxed_l2) * self._beta))
        posterior_stds = []
        for columns, proportions in encoders:
            bias = biases[:, columns] - (biases[:, columns] @ proportions)[:, None]
            variances = self._compute_weight_variances(hessian, columns, proportions)
            posterior_stds.append(np.sqrt(variances + bias**2))
        return posterior_stds

    def _compute_relaxed_penalties(self) -> Floats:
        """Return penalties under which the data dominate the prior on each block's main modes."""
        (curvatures,) = average_over_models(self._data_hessian.get_diagonal())
        relaxed_l2 = np.empty(len(curvatures))
        for part in self._parts:
            relaxed_l2[part.coefficients] = (
                curvatures[part.coefficients].sum() / _MIN_DATA_TO_PRIOR_RATIO
            )
        return relaxed_l2 + 1 / _MAX_VARIANCE

    def _compute_weight_variances(
        self, hessian: Preconditioner, columns: slice, proportions: Floats
    ) -> Floats:
        """Return the variances of the centered weights of `columns`: diag(B·H⁻¹·Bᵀ), basis B."""
        parts = [part for part in self._parts if part.columns == columns]
        if not parts:
            return np.zeros((1, len(proportions)))
        coefficients = slice(parts[0].coefficients.start, parts[-1].coefficients.stop)
        variance_inflation = max(self._compute_design_effect(part.block) for part in parts)
        if columns.stop > self._dense_column_count:
            return hessian.get_inverse_diagonal()[:, coefficients] * variance_inflation
        bases = [np.eye(len(proportions)) if part.basis is None else part.basis for part in parts]
        basis = np.hstack(bases)
        basis = basis - proportions @ basis
        covariances = hessian.inverses[:, coefficients, coefficients]
        variances: Floats = ((basis @ covariances) * basis).sum(axis=2)
        return np.maximum(variances, 0) * variance_inflation

    def _evaluate(self, beta: Floats) -> Iterate:
        losses, gradient = self.objective.compute_data_terms(self._expand(beta))
        return self._penalty.build_iterate(
            beta, losses, _contract(gradient, self._parts), self.objective.m
        )

    def _expand(self, beta: Floats) -> Floats:
        """Return θ = Σ β·Bᵀ, summed over the components."""
        theta = self.objective.create_zero_weights()
        for part in self._parts:
            block_beta = beta[:, part.coefficients]
            theta[:, part.columns] += (
                block_beta if part.basis is None else block_beta @ part.basis.T
            )
        return theta

    def _compute_newton_step(self, gradient: Floats) -> Floats:
        """Return m·H⁻¹·`gradient`: `gradient` is of the mean loss, and H of the summed loss."""
        return self._hessian.solve(gradient) * self.objective.m

    def _compute_design_effect(self, block: PenaltyBlock) -> float:
        return 1 + self._design_effect_slope * block.icc

    def _set_penalties(self) -> None:
        """Set λ = design effect / variance, which offsets the information lost to clustering."""
        blocks = [part.block for part in self._parts]
        l2 = np.concatenate(
            [
                self._compute_design_effect(block)
                / (block.prior_variance * block.local_variance_scales)
                for block in blocks
            ]
        )
        self._penalty = Penalty(l2=l2, l1=np.zeros(len(l2)), fixed=np.zeros(len(l2), dtype=bool))
        self._hessian = self._data_hessian.add_diagonal(l2 + 1e-9)

    def _update_data_hessian(self) -> None:
        """Recompute the summed loss's Hessian in β, and the residuals' design effect slope."""
        theta = self.theta
        self._design_effect_slope = 0.0
        if self._cluster_structure.mean_peer_count:
            self._design_effect_slope = self._cluster_structure.estimate_design_effect_slope(
                self.objective.compute_residuals(theta)
            )
        sample, curvatures = _sample_curvatures(self.objective, theta)
        dense_parts = [
            part for part in self._parts if part.columns.stop <= self._dense_column_count
        ]
        blocks = []
        for curvature in curvatures:
            gram = sample.x.compute_gram(curvature, self._dense_column_count)
            blocks.append(_contract(_contract(gram, dense_parts).T, dense_parts))  # Bᵀ·gram·B
        diagonals = sample.x.compute_gram_diagonal(curvatures)[:, self._dense_column_count :]
        self._data_hessian = Preconditioner(np.array(blocks), diagonals, self.objective.loss)
        self._set_penalties()

    def _update_variances(self) -> None:
        """Set each prior variance to ‖β‖²/γ, shrunk toward the pooled estimate of its type.

        The estimate from a single component is too noisy to use alone.
        """
        prior_fractions = self._penalty.l2 * self._hessian.get_inverse_diagonal()
        (gammas,) = (
            average_over_models(np.maximum(1 - prior_fractions, 0))
            * self.objective.loss.free_row_count
        )
        squares = (self._beta**2).sum(axis=0)
        feature_parts = self._parts[1:]

        def compute_squared_norm(part: _IndexedBlock) -> float:
            return float(squares[part.coefficients] @ (1 / part.block.local_variance_scales))

        squared_norm_by_type: dict[str, float] = defaultdict(float)
        gamma_by_type: dict[str, float] = defaultdict(lambda: 1e-9)
        for part in feature_parts:
            part.block.effective_df = float(gammas[part.coefficients].sum())
            squared_norm_by_type[part.block.component.component_type] += compute_squared_norm(part)
            gamma_by_type[part.block.component.component_type] += part.block.effective_df

        for part in feature_parts:
            block, component_type = part.block, part.block.component.component_type
            if component_type == TEXT_COMPONENT:
                continue
            type_variance = squared_norm_by_type[component_type] / gamma_by_type[component_type]
            squared_norm = compute_squared_norm(part) + _TYPE_PRIOR_STRENGTH * type_variance
            gamma = (
                block.effective_df
                + _TYPE_PRIOR_STRENGTH
                + self._compute_selection_correction(block)
            )
            block.prior_variance = float(
                np.clip(squared_norm / gamma, _MIN_VARIANCE, _MAX_VARIANCE)
            )
            if block.component.has_local_variances:  # The same update, per coefficient.
                local_squares = (
                    squares[part.coefficients] / block.prior_variance + _COMPONENT_PRIOR_STRENGTH
                )
                block.local_variance_scales = local_squares / (
                    gammas[part.coefficients] + _COMPONENT_PRIOR_STRENGTH
                )

    def _compute_selection_correction(self, block: PenaltyBlock) -> float:
        if not block.component.is_selected:
            return 0.0
        effective_row_count = self.objective.m / self._compute_design_effect(block)
        return _SELECTION_CORRECTION_ROWS / effective_row_count


def _solve_multipliers(coupling: Floats, slack: Floats) -> Floats:
    """Return the multipliers μ ≥ 0 with `slack` + `coupling`·μ ≥ 0 and complementary slackness.

    This is coordinate ascent on the dual problem (Hildreth, Naval Research Logistics 4, 1957).
    """
    multipliers, slack = np.zeros(len(slack)), slack.copy()
    for _ in range(_MAX_SWEEPS):
        max_slack_change = 0.0
        for index, coupling_row in enumerate(coupling):
            change = max(-slack[index] / max(coupling_row[index], 1e-300), -multipliers[index])
            multipliers[index] += change
            slack += change * coupling_row
            max_slack_change = max(max_slack_change, abs(change) * coupling_row[index])
        if max_slack_change < 1e-7:
            break
    return multipliers


def _index_blocks(parts: Sequence[tuple[slice, PenaltyBlock]]) -> list[_IndexedBlock]:
    """Sort `parts` by column, and assign each block its slice of β."""
    indexed_blocks, start = [], 0
    for columns, block in sorted(parts, key=lambda part: part[0].start):
        coefficient_count = block.beta.shape[1]
        indexed_blocks.append(
            _IndexedBlock(block, columns, coefficients=slice(start, start + coefficient_count))
        )
        start += coefficient_count
    return indexed_blocks


def _contract(values: Floats, parts: Sequence[_IndexedBlock]) -> Floats:
    """Return `values`·B, which maps one value per column to one per coefficient."""
    contracted = []
    for part in parts:
        block_values = values[:, part.columns]
        contracted.append(block_values if part.basis is None else block_values @ part.basis)
    return np.hstack(contracted)


def _sample_curvatures(objective: Objective, theta: Floats) -> tuple[Objective, Floats]:
    """Return a row sample of `objective` and its curvatures, with inverse-probability weights.

    Rows are sampled in proportion to their curvature. Near separation, a few rows at the decision
    boundary have nearly all of it, and a uniform sample would omit most of them.
    """
    k = len(theta)
    block_count = k if k <= _MAX_HESSIAN_BLOCKS else 1
    products_per_row = block_count * (len(objective.x.spans) + 8) ** 2
    max_rows = max(int(_MAX_CURVATURE_PRODUCTS / products_per_row), _MIN_CURVATURE_ROWS)
    sample, curvatures = objective, objective.compute_curvatures(theta)
    if len(objective.x) > max_rows:
        row_indices, inclusion_probabilities = sample_by_size(curvatures.sum(axis=0), max_rows)
        sample, curvatures = (
            objective.select_rows(row_indices),
            curvatures[:, row_indices] / inclusion_probabilities,
        )
    # Under the softmax constraint, the free rows of θ account for the curvature of all k.
    curvatures *= k / objective.loss.free_row_count
    return sample, curvatures if block_count == k else average_over_models(curvatures)
