"""The design matrix x: dense columns first, followed by sparsely stored columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import logistic
from ..utils.arrays import Floats, Ints, RowIndexer, split_into_slices
from .csr_block import CsrBlock

MAX_GRAM_COLUMNS = 1000
_MAX_COLUMNS_PER_ENTRY = 10  # Up to this ratio, a dense Gram product is faster than a sparse one.
_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True)
class DesignMatrix:
    """Row i consists of dense[i] and, for each entry e, values[e, i] in column codes[e, i].

    A categorical feature has one entry per row, a spline two, and a tensor product up to four.
    """

    dense: Floats  # (n, d). Column 0 is the intercept's column of ones.
    codes: Ints  # (entries, n)
    values: Floats | None  # None if all are 1.
    spans: Sequence[slice]  # The column range of each entry, the widest last.
    csr_blocks: Sequence[CsrBlock] = ()  # Text columns, which follow all the others.

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        spans = [*self.spans[-1:], *(block.span for block in self.csr_blocks)]
        return int(spans[-1].stop) if spans else self.dense.shape[1]

    @property
    def is_dense(self) -> bool:
        return not (self.spans or self.csr_blocks)

    def count_gram_columns(self, max_columns: int = MAX_GRAM_COLUMNS) -> int:
        """Return how many leading columns a Gram matrix should cover.

        These are all dense columns, and each of `spans` that ends within `max_columns`.
        """
        stops = [span.stop for span in self.spans if span.stop <= max_columns]
        return int(max([self.dense.shape[1], *stops]))

    def take(self, row_indices: RowIndexer) -> DesignMatrix:
        """Return the matrix of the rows at `row_indices`."""
        values = None if self.values is None else self.values[:, row_indices]
        dense = (
            self.dense[row_indices]
            if isinstance(row_indices, slice)
            else self.dense.T.take(row_indices, axis=1).T
        )
        return DesignMatrix(
            dense,
            self.codes[:, row_indices],
            values,
            self.spans,
            [block.take(row_indices) for block in self.csr_blocks],
        )

    def compute_scores(self, theta: Floats) -> Floats:
        """Return θᵀx, shape (k, n), for `theta` of shape (k, width)."""
        z = logistic.compute_scores(theta[:, : self.dense.shape[1]], self.dense)
        for entry in range(len(self.spans)):
            z += self._compute_entry_scores(theta, entry)
        for block in self.csr_blocks:
            z += block.compute_scores(theta)
        return z

    def compute_contributions(self, theta: Floats, span: slice) -> Floats:
        """Return the part of θᵀx from one encoder's columns `span`, shape (k, n)."""
        z = logistic.compute_scores(theta[:, : self.dense.shape[1]][:, span], self.dense[:, span])
        for entry in (entry for entry, entry_span in enumerate(self.spans) if entry_span == span):
            z += self._compute_entry_scores(theta, entry)
        for block in (block for block in self.csr_blocks if block.span == span):
            z += block.compute_scores(theta)
        return z

    def gradient(self, residuals: Floats, m: float) -> Floats:
        """Return 1/m · Σ residuals·x, shape (k, width), for `residuals` of shape (k, n)."""
        dense_gradient = logistic.gradient(residuals, self.dense, m)
        if self.is_dense:
            return dense_gradient
        totals = np.zeros((len(residuals), self.width))
        for entry, span in enumerate(self.spans):
            codes = self.codes[entry].astype(np.intp)
            for total, products in zip(
                totals, self._multiply_by_values(residuals, entry), strict=True
            ):
                total[span] += np.bincount(codes, products, span.stop)[span]
        for block in self.csr_blocks:
            totals[:, block.span] = block.multiply_transposed(residuals)
        totals /= m
        totals[:, : dense_gradient.shape[1]] = dense_gradient
        return totals

    def compute_column_means(self) -> Floats:
        """Return the mean of each column, shape (width,)."""
        return self.gradient(np.ones((1, len(self))), len(self)).ravel()

    def compute_gram_diagonal(self, weights: Floats) -> Floats:
        """Return Σ weights·x², shape (k, width), for `weights` of shape (k, n).

        Only the sparse columns are valid: the dense columns are not squared.
        """
        values = None if self.values is None else self.values**2
        squared = replace(
            self, values=values, csr_blocks=[block.square_values() for block in self.csr_blocks]
        )
        return squared.gradient(weights, 1)

    def compute_gram(self, weights: Floats, column_count: int) -> Floats:
        """Return Σ weights·xᵀx over the first `column_count` columns. `weights` must be ≥ 0."""
        entry_count = sum(span.stop <= column_count for span in self.spans)
        has_text = any(block.span.start < column_count for block in self.csr_blocks)
        if has_text or (
            self.values is not None and self.width <= _MAX_COLUMNS_PER_ENTRY * entry_count
        ):
            return self._compute_dense_gram(weights, column_count)
        dense_count = self.dense.shape[1]
        dense_gram = np.zeros((dense_count, dense_count))
        # The products that involve sparse columns. Adding its transpose completes them.
        half_gram = np.zeros((column_count, column_count))
        for row_slice in split_into_slices(
            len(self), max(_BLOCK_CELLS // (dense_count + entry_count), 2048)
        ):
            chunk = self.take(row_slice)
            scaled = chunk.dense.T * np.sqrt(weights[row_slice])
            dense_gram += scaled @ scaled.T
            if entry_count:
                chunk._add_entry_products(weights[row_slice], entry_count, half_gram)
        gram: Floats = half_gram + half_gram.T
        gram[:dense_count, :dense_count] = dense_gram
        return gram

    def to_dense(self, row_indices: RowIndexer) -> Floats:
        """Return the rows at `row_indices` as a dense array of all `width` columns."""
        if self.is_dense:
            return self.dense[row_indices]
        dense = self.dense[row_indices]
        x = np.zeros((len(dense), self.width))
        x[:, : dense.shape[1]] = dense
        values = 1 if self.values is None else self.values[:, row_indices]
        x[np.arange(len(dense)), self.codes[:, row_indices]] = values
        for block in self.csr_blocks:
            block.take(row_indices).write_into(x)
        return x

    def _compute_entry_scores(self, theta: Floats, entry: int) -> Floats:
        return self._multiply_by_values(theta.take(self.codes[entry], axis=1), entry)

    def _multiply_by_values(self, factors: Floats, entries: int | slice) -> Floats:
        return factors if self.values is None else factors * self.values[entries]

    def _compute_dense_gram(self, weights: Floats, column_count: int) -> Floats:
        gram = np.zeros((column_count, column_count))
        for row_slice in split_into_slices(len(self), 1024):
            scaled = self.to_dense(row_slice)[:, :column_count].T * np.sqrt(weights[row_slice])
            gram += scaled @ scaled.T
        return gram

    def _add_entry_products(self, weights: Floats, entry_count: int, half_gram: Floats) -> None:
        """Add to `half_gram` the products of each of the first `entry_count` entries.

        These are its products with the dense columns and later entries, and half its square.
        Two entries' codes index the cell of their product, so np.bincount computes the sums.
        """
        codes = self.codes[:entry_count].astype(np.intp)
        for entry, span in enumerate(self.spans[:entry_count]):
            height, width = span.stop - span.start, len(half_gram) - span.start
            local_codes = codes[entry] - span.start
            weighted = self._multiply_by_values(weights, entry)
            for column, dense_column in enumerate(self.dense.T):
                half_gram[span, column] += np.bincount(local_codes, weighted * dense_column, height)
            cell_indices = (local_codes * width - span.start) + codes[entry:]
            products = self._multiply_by_values(
                np.tile(weighted, (len(cell_indices), 1)), slice(entry, entry_count)
            )
            products[0] /= 2
            totals = np.bincount(cell_indices.ravel(), products.ravel(), height * width)
            half_gram[span, span.start :] += totals.reshape(height, width)
