"""Descriptive statistics and standardization, computed with only sums and sorting.

Arrays have shape (n,), and NaN is a missing value. `mean`, `std` and `percentile` expect none.
A statistic is NaN if there are too few values to define it.
"""

import math
from typing import NamedTuple

import numpy as np

from .utils.arrays import Floats

# A sum of squares outside this range is near the limits of a float64, 1e-308 to 1e308.
MIN_SAFE_SUM_OF_SQUARES, MAX_SAFE_SUM_OF_SQUARES = 1e-200, 1e200
MIN_CORRELATION_ROWS = 3  # Any two points are collinear, so |r| would be 1.


def drop_missing(values: Floats) -> Floats:
    """Return `values` without its missing (NaN) elements."""
    observed_values: Floats = values[~np.isnan(values)]
    return observed_values


def mean(values: Floats) -> float:
    """Return the arithmetic mean of `values`: Σx / n."""
    n = len(values)
    if n == 0:
        return math.nan
    estimate = (values / n).sum()  # Dividing first keeps the sum from overflowing.
    return float(estimate + (values - estimate).sum() / n)  # Correct the rounding error.


def std(values: Floats, ddof: int = 1) -> float:
    """Return the standard deviation of `values`: √(Σ(x − mean)² / (n − `ddof`)).

    Subtracting the mean first avoids the catastrophic cancellation of Σx² − n·mean².
    """
    if len(values) <= ddof:
        return math.nan
    deviations = values - mean(values)
    sum_of_squares = deviations @ deviations
    scale_factor = 1.0
    if not MIN_SAFE_SUM_OF_SQUARES < sum_of_squares < MAX_SAFE_SUM_OF_SQUARES:
        # Rescale before squaring, to avoid overflow and underflow.
        scale_factor = float(np.abs(deviations).sum()) or 1.0
        sum_of_squares = ((deviations / scale_factor) ** 2).sum()
    return scale_factor * math.sqrt(sum_of_squares / (len(values) - ddof))


def percentile(sorted_values: Floats, percent: float) -> float:
    """Interpolate `sorted_values` linearly at the index (n − 1)·`percent`/100.

    0 gives the minimum, 50 the median and 100 the maximum.
    """
    if len(sorted_values) == 0:
        return math.nan
    rank = (len(sorted_values) - 1) * percent / 100
    lower = float(sorted_values[math.floor(rank)])
    upper = float(sorted_values[math.ceil(rank)])
    return lower + (upper - lower) * (rank % 1)


def sort_observed(column: Floats) -> Floats:
    """Return the non-missing values of `column` in ascending order."""
    missing_count = int(np.isnan(column).sum())
    return np.sort(column)[: len(column) - missing_count]  # NaN sorts last.


def summarize_column(column: Floats, ddof: int = 1) -> dict[str, float]:
    """Return the eight statistics that describe.py prints for `column`."""
    sorted_values = sort_observed(column)
    return {
        "count": len(sorted_values),
        "mean": mean(sorted_values),
        "std": std(sorted_values, ddof),
        "min": percentile(sorted_values, 0),
        "25%": percentile(sorted_values, 25),
        "50%": percentile(sorted_values, 50),
        "75%": percentile(sorted_values, 75),
        "max": percentile(sorted_values, 100),
    }


def correlation(first: Floats, second: Floats) -> float:
    """Return Pearson's r: the mean product of the z-scores of `first` and `second`.

    Rows in which either value is missing are excluded.
    """
    is_complete = ~np.isnan(first) & ~np.isnan(second)
    first, second = first[is_complete], second[is_complete]
    if len(first) < MIN_CORRELATION_ROWS:
        return math.nan
    first_z_scores = standardize(first, compute_scale(first))
    second_z_scores = standardize(second, compute_scale(second))
    return mean(first_z_scores * second_z_scores)


class Scale(NamedTuple):
    """The standardization parameters of one column."""

    center: float  # The mean.
    deviation: float  # The standard deviation.


def fill_missing(column: Floats, fill_value: float) -> Floats:
    """Return `column` with each missing value replaced by `fill_value`."""
    is_missing = np.isnan(column)
    return np.where(is_missing, fill_value, column) if is_missing.any() else column


def compute_scale(column: Floats) -> Scale:
    """Return the mean of `column`, and its standard deviation after mean imputation.

    A constant column gets a standard deviation of 1, to avoid dividing by 0.
    """
    center = mean(drop_missing(column))
    return Scale(center, std(fill_missing(column, center), ddof=0) or 1.0)


def standardize(values: Floats, scale: Scale) -> Floats:
    """Return the z-scores of `values`: (x − `scale.center`) / `scale.deviation`."""
    return (values - scale.center) / scale.deviation
