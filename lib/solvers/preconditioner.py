"""A block-diagonal approximation of the Hessian, used to precondition the optimizers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..encoders.matrix import MAX_GRAM_COLUMNS, DesignMatrix
from ..utils.arrays import Floats, sample_indices
from .hessian import compute_hessian_block
from .linalg import invert_hessians
from .losses import Loss
from .objective import Objective

_MAX_CELLS = 1_000_000  # Above this, one block per class costs more time than it saves.
_SAMPLE_ROWS_PER_COLUMN = 4000
_MIN_REFRESH_INTERVAL = 10
_ROWS_PER_BLOCK_COLUMN, _MIN_BLOCK_SIZE_LIMIT = 8, 200


@dataclass(frozen=True)
class Preconditioner:
    """An approximate Hessian H per row of θ: dense in the first columns, diagonal in the rest.

    c is the number of rows of θ, or 1 if they all use their average curvature.
    """

    blocks: Floats  # (c, block_size, block_size)
    diagonals: Floats  # (c, columns − block_size)
    loss: Loss

    @property
    def block_size(self) -> int:
        return len(self.blocks[0])

    @cached_property
    def inverses(self) -> Floats:
        return invert_hessians(self.blocks)

    def solve(self, gradient: Floats) -> Floats:
        """Return H⁻¹·`gradient`, projected onto the steps that the loss allows."""
        return self.loss.project_weights(self._apply(self.inverses, 1 / self.diagonals, gradient))

    def multiply(self, step: Floats) -> Floats:
        """Return H·`step`, the approximate change in the gradient.

        The component of `step` that changes no probability is removed first.
        """
        gradient_change = self._apply(self.blocks, self.diagonals, step)
        if self.loss.free_row_count == len(step):
            return gradient_change
        pooled = self._pooled
        null_gradient_change = gradient_change - self.loss.project_weights(gradient_change)
        null_step = self._apply(pooled.inverses, 1 / pooled.diagonals, null_gradient_change)
        return self._apply(self.blocks, self.diagonals, step - null_step)

    def get_diagonal(self) -> Floats:
        """Return the diagonal of H, shape (c, columns)."""
        return np.hstack([np.diagonal(self.blocks, axis1=1, axis2=2), self.diagonals])

    def get_inverse_diagonal(self) -> Floats:
        """Return the diagonal of H⁻¹, shape (c, columns)."""
        return np.hstack([np.diagonal(self.inverses, axis1=1, axis2=2), 1 / self.diagonals])

    def compute_curvature_bounds(self) -> Floats:
        """Return the row sums of |H|, shape (c, columns): a diagonal upper bound on H."""
        return np.hstack([np.abs(self.blocks).sum(axis=2), self.diagonals])

    def add_diagonal(self, diagonal: Floats) -> Preconditioner:
        """Return a copy with a penalty's curvature `diagonal`, shape (columns,), added."""
        blocks = self.blocks + np.diag(diagonal[: self.block_size])
        return Preconditioner(blocks, self.diagonals + diagonal[self.block_size :], self.loss)

    @cached_property
    def _pooled(self) -> Preconditioner:
        return Preconditioner(
            average_over_models(self.blocks), average_over_models(self.diagonals), self.loss
        )

    def _apply(self, blocks: Floats, diagonals: Floats, vectors: Floats) -> Floats:
        block_vectors = vectors[:, : self.block_size].reshape(len(blocks), -1, self.block_size)
        block_product = (block_vectors @ blocks).reshape(len(vectors), -1)
        diagonal_product = vectors[:, self.block_size :] * diagonals
        return np.hstack([block_product, diagonal_product])


def average_over_models(values: Floats) -> Floats:
    """Return the mean of `values` over the first axis, which is kept with length 1."""
    average: Floats = values.sum(axis=0, keepdims=True) / len(values)
    return average


def build_preconditioner(objective: Objective, theta: Floats) -> Preconditioner:
    """Approximate `objective`'s Hessian at `theta`, sampling rows if x is large and dense."""
    x, block_size = objective.x, _choose_block_size(objective.x)
    sample, sample_size = objective, _SAMPLE_ROWS_PER_COLUMN * x.width
    if len(x) > 2 * sample_size and x.is_dense:  # A sample could omit rare levels.
        sample = objective.select_rows(sample_indices(len(x), sample_size))
    curvatures = sample.apply_weights(
        np.maximum(sample.loss.compute_curvatures(sample.x.compute_scores(theta), sample.y), 1e-12)
    )
    if not theta.any() or len(theta) * block_size**2 > _MAX_CELLS:
        curvatures = average_over_models(curvatures)
    blocks = np.array(
        [compute_hessian_block(sample, curvature, block_size) for curvature in curvatures]
    )
    diagonals = np.ones((len(curvatures), 0))
    if block_size < x.width:
        full_diagonals = (x.compute_gram_diagonal(curvatures) + objective.penalty.l2) / objective.m
        diagonals = np.maximum(full_diagonals[:, block_size:], 1e-300)
    return Preconditioner(blocks, diagonals, objective.loss)


def _choose_block_size(x: DesignMatrix) -> int:
    """Return the number of leading columns of `x` that get a dense block.

    With few rows an iteration is cheap, so a large inverse costs more than the iterations it saves.
    """
    max_block_size = max(len(x) // _ROWS_PER_BLOCK_COLUMN, _MIN_BLOCK_SIZE_LIMIT)
    return x.count_gram_columns(min(max_block_size, MAX_GRAM_COLUMNS))


def compute_refresh_interval(objective: Objective) -> int:
    """Return the iteration count between rebuilds, which grows with their cost for `objective`."""
    dense_column_count = objective.x.dense.shape[1]
    return max(
        _MIN_REFRESH_INTERVAL, dense_column_count // 10, _choose_block_size(objective.x) // 30
    )
