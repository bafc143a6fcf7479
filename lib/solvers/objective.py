"""The penalized objective that every optimizer minimizes:

    J(θ) = 1/m · (Σ weight·loss + Σ l2·θ²/2 + Σ l1·|θ|),  where m is the sum of the sample weights

Shapes and notation follow logistic.py.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .. import logistic
from ..encoders.matrix import DesignMatrix
from ..gradient_descent import Iterate
from ..utils.arrays import Bools, Floats, Ints, RowIndexer, split_into_slices
from ..utils.threads import MIN_PARALLEL_ROWS, map_parallel
from .losses import Loss

# numpy parallelizes larger matrix products itself, so more threads would oversubscribe the cores.
_MAX_SERIAL_PRODUCT_SIZE = 450_000
_MAX_SCORES = 65_536  # Per block, so that the scores fit in the CPU cache.
_MIN_BLOCK_ROWS, _WIDE_BLOCK_ROWS = 400, 4096
_MIN_FUSED_ROWS = 10_000


@dataclass(frozen=True)
class Penalty:
    """Per-column `l2` and `l1` strengths, shape (d,). `fixed` columns keep their weights."""

    l2: Floats
    l1: Floats
    fixed: Bools

    @classmethod
    def create_uniform(cls, fixed: Bools, l2: float, l1: float = 0.0) -> Penalty:
        """Return a penalty of `l2` and `l1` on every column except the intercept."""
        penalty_mask = np.ones(len(fixed))
        penalty_mask[0] = 0
        return cls(l2 * penalty_mask, l1 * penalty_mask, fixed)

    def gradient(self, theta: Floats, loss_gradient: Floats, m: float) -> Floats:
        """Return `loss_gradient` plus the L2 gradient at `theta`, with 0 for the fixed columns.

        The L1 term is excluded, since it is not differentiable at 0.
        """
        gradient = loss_gradient + logistic.l2_gradient(theta, self.l2, m)
        return np.where(self.fixed, 0, gradient) if self._has_fixed_columns else gradient

    @cached_property
    def _has_fixed_columns(self) -> bool:
        return bool(self.fixed.any())

    def build_iterate(self, theta: Floats, losses: Floats, gradient: Floats, m: float) -> Iterate:
        """Return the iterate at `theta`, adding the penalty to the mean `losses` and `gradient`."""
        row_penalties = logistic.l2_penalty(theta, self.l2, m) + np.abs(theta) @ self.l1 / m
        model_penalties = row_penalties.reshape(len(losses), -1).sum(axis=1)
        return Iterate(theta, losses + model_penalties, self.gradient(theta, gradient, m))


@dataclass(frozen=True)
class Objective:
    """J(θ) for the design matrix `x` and the targets `y`, under `loss` and `penalty`."""

    x: DesignMatrix
    y: Bools
    loss: Loss
    penalty: Penalty
    sample_weights: Floats | None = None

    @cached_property
    def m(self) -> float:
        """The sum of the sample weights, or the row count if there are none."""
        return len(self.x) if self.sample_weights is None else float(self.sample_weights.sum())

    def create_zero_weights(self) -> Floats:
        """Return θ = 0, shape (k, d)."""
        return np.zeros((len(self.y), len(self.penalty.l2)))

    def evaluate(self, theta: Floats) -> Iterate:
        """Return the iterate at `theta`: each model's J, and the gradient without the L1 term."""
        losses, gradient = self.compute_data_terms(theta)
        return self.penalty.build_iterate(theta, losses, gradient, self.m)

    def compute_data_terms(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return each model's mean loss and its gradient at `theta`, accumulated in row blocks."""
        rows_per_block = min(_MAX_SERIAL_PRODUCT_SIZE // self.x.dense.shape[1], _MAX_SCORES) // len(
            theta
        )
        is_parallel = len(self.x) >= MIN_PARALLEL_ROWS
        if rows_per_block < _MIN_BLOCK_ROWS:  # On wide matrices, numpy's threading is faster.
            rows_per_block, is_parallel = _WIDE_BLOCK_ROWS, False
        blocks = split_into_slices(len(self.x), rows_per_block)
        losses, gradient = np.zeros(self.loss.model_count), self.create_zero_weights()
        for block_losses, block_gradient in map_parallel(
            partial(self._evaluate_block, theta), blocks, is_parallel
        ):
            losses += block_losses
            gradient += block_gradient
        return losses, gradient

    def compute_residuals(self, theta: Floats) -> Floats:
        """Return the weighted loss's first derivatives in the scores at `theta`, shape (k, n)."""
        return self.apply_weights(self.loss.compute_residuals(self.x.compute_scores(theta), self.y))

    def compute_curvatures(self, theta: Floats) -> Floats:
        """Return the weighted loss's second derivatives in the scores at `theta`, shape (k, n)."""
        return self.apply_weights(
            self.loss.compute_curvatures(self.x.compute_scores(theta), self.y)
        )

    def apply_weights(
        self, values: Floats | Bools, row_indices: RowIndexer = slice(None)
    ) -> Floats:
        """Return `values` as floats, times the sample weights of `row_indices` if there are any."""
        values = values.astype(np.float64, copy=False)
        return values if self.sample_weights is None else values * self.sample_weights[row_indices]

    def compute_gradient_norm(self, iterate: Iterate) -> float:
        """Return the infinity norm of the minimum-norm subgradient at `iterate`."""
        l1_threshold = self.penalty.l1 / self.m  # L1 keeps a weight at 0 up to this gradient.
        magnitudes = np.abs(iterate.gradient + l1_threshold * np.sign(iterate.theta))
        return float((magnitudes - l1_threshold * (iterate.theta == 0)).max())

    def select_rows(self, row_indices: Ints) -> Objective:
        """Return the objective on the rows `row_indices`, with the same penalty."""
        weights = None if self.sample_weights is None else self.sample_weights[row_indices]
        y = self.y.take(row_indices, axis=1)
        return replace(self, x=self.x.take(row_indices), y=y, sample_weights=weights)

    def fix_columns(self, columns: RowIndexer) -> Objective:
        """Return the objective with the weights of `columns` also fixed."""
        fixed = self.penalty.fixed.copy()
        fixed[columns] = True
        return replace(self, penalty=replace(self.penalty, fixed=fixed))

    def _evaluate_block(self, theta: Floats, row_slice: slice) -> tuple[Floats, Floats]:
        x, y = self.x.take(row_slice), self.y[:, row_slice]
        z = x.compute_scores(theta)
        if self._is_fused:
            losses, residuals = self.loss.compute_loss_and_residuals(z, y)
        else:
            losses = self.apply_weights(self.loss.compute_losses(z, y), row_slice).sum(axis=1)
            residuals = self.apply_weights(self.loss.compute_residuals(z, y), row_slice)
        return losses / self.m, x.gradient(residuals, self.m)

    @cached_property
    def _is_fused(self) -> bool:
        """Whether to compute the loss and the residuals in one pass.

        That pass rounds tiny residuals to 0, which affects only an unpenalized fit.
        """
        is_large = len(self.x) >= _MIN_FUSED_ROWS
        return is_large and self.sample_weights is None and bool(self.penalty.l2.any())
