"""The pairwise-complete Pearson correlation matrix, vectorized for wide tables."""

from collections.abc import Sequence

import numpy as np

from ..stats import drop_missing, mean
from ..utils.arrays import Floats, split_into_slices

_SAMPLE_ROWS = 2048


def compute_correlation_matrix(columns: Sequence[Floats]) -> Floats:
    """Return the r of `stats.correlation` for every pair of `columns`; NaN where it is undefined.

    Over the n rows that have both a and b, r = Sab / √(Saa·Sbb), where Sab = Σab − Σa·Σb/n. Each
    accumulator holds one such sum for every pair: sums[a, b] is Σa over the rows that have b.
    """
    if not columns:
        return np.empty((0, 0))
    # Centering on the mean of a sample is enough to avoid catastrophic cancellation.
    samples = list(map(_sample_observed_values, columns))
    centers = np.array([[mean(values)] for values in samples])
    scales = np.array([[np.abs(values).max() or 1] for values in samples])
    n, sums, squares, products = np.zeros((4, len(columns), len(columns)))
    for row_slice in split_into_slices(len(columns[0])):
        block = np.array([column[row_slice] for column in columns])
        block = (block - centers) / scales
        is_missing = np.isnan(block)
        block[is_missing] = 0
        observed_mask = 1.0 - is_missing
        n += observed_mask @ observed_mask.T
        sums += block @ observed_mask.T
        squares += (block * block) @ observed_mask.T
        products += block @ block.T
    with np.errstate(divide="ignore", invalid="ignore"):
        centered_products = products - sums * sums.T / n
        centered_squares = squares - sums**2 / n
        is_constant = centered_squares <= 1e-12 * squares
        centered_squares[(n < 3) | is_constant] = np.nan
        r: Floats = centered_products / np.sqrt(centered_squares * centered_squares.T)
    return np.clip(r, -1, 1)


def _sample_observed_values(column: Floats) -> Floats:
    for values in (column[:_SAMPLE_ROWS], column):
        if len(observed_values := drop_missing(values)):
            return observed_values
    return np.zeros(1)
