"""A block of design matrix columns in compressed sparse row (CSR) format, for text features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..utils.arrays import Floats, Ints, RowIndexer, expand_row_indices, take_ragged_rows


@dataclass(frozen=True)
class CsrBlock:
    """Row i has values[j] in column codes[j], for row_starts[i] ≤ j < row_starts[i + 1].

    `span` is the block's columns in the design matrix. `codes` are relative to its start.
    """

    row_starts: Ints
    codes: Ints
    values: Floats
    span: slice

    def take(self, row_indices: RowIndexer) -> CsrBlock:
        """Return the block of the rows at `row_indices`."""
        row_starts, entry_indices = take_ragged_rows(self.row_starts, row_indices)
        return CsrBlock(
            row_starts, self.codes[entry_indices], self.values[entry_indices], self.span
        )

    def compute_scores(self, theta: Floats) -> Floats:
        """Return the block's part of θᵀx, shape (k, n). `theta` has all design matrix columns."""
        scores = np.zeros((len(theta), len(self._row_lengths)))
        has_entries = self._row_lengths > 0
        for class_scores, weights in zip(scores, theta[:, self.span], strict=True):
            products = weights.take(self.codes) * self.values
            class_scores[has_entries] = np.add.reduceat(products, self.row_starts[:-1][has_entries])
        return scores

    def multiply_transposed(self, residuals: Floats) -> Floats:
        """Return Σ residuals·x, shape (k, block width), for `residuals` of shape (k, n)."""
        width = self.span.stop - self.span.start
        products = (np.repeat(series, self._row_lengths) * self.values for series in residuals)
        return np.array([np.bincount(self.codes, series, width) for series in products])

    def square_values(self) -> CsrBlock:
        """Return the block with each value squared."""
        return replace(self, values=self.values**2)

    def write_into(self, x: Floats) -> None:
        """Write the stored values into the `span` columns of the dense matrix `x`."""
        x[expand_row_indices(self.row_starts), self.span.start + self.codes] = self.values

    @cached_property
    def _row_lengths(self) -> Ints:
        return np.diff(self.row_starts)
