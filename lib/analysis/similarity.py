"""Measures of association between two numeric or categorical features, of magnitude 0 to 1.

Two numeric features use Pearson's r, a categorical and a numeric one the correlation ratio η, and
two categorical ones Cramér's V. For a binary feature, η and V correspond to |r| of its indicator.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..schema.correlations import compute_correlation_matrix
from ..schema.schema import FeatureFrame
from ..stats import correlation, mean
from ..table.categorical import CategoricalArray
from ..utils.arrays import Floats, cross_tabulate, sample_indices

MAX_LEVELS = 50  # More tick labels do not fit on an axis.
_MAX_ROWS, _MAX_CELLS = 5000, 50_000_000  # For ranking the pairs with a categorical feature.
_MIN_ROWS = 500


@dataclass(frozen=True)
class FeaturePair:
    """Two features and the `value` of their association `measure`: "r", "η" or "V"."""

    x: str
    y: str
    value: float
    measure: str = "r"
    # The categorical feature that determines the other one if `value` is 1.
    determining_feature: str | None = None


def find_most_similar_pairs(
    inputs: FeatureFrame, x: str | None, y: str | None, max_pairs: int
) -> list[FeaturePair]:
    """Return up to `max_pairs` feature pairs of `inputs`, the most strongly associated first.

    `x` and `y`, if given, fix the first and the second feature of each pair.
    """
    candidates = [
        *_iter_numeric_pairs(inputs, x, y, max_pairs),
        *_iter_categorical_pairs(inputs, x, y),
    ]
    remeasured = [
        measure_similarity(inputs, pair.x, pair.y) for pair in _rank_pairs(candidates)[:max_pairs]
    ]
    return _rank_pairs(remeasured)


def _rank_pairs(pairs: Sequence[FeaturePair]) -> list[FeaturePair]:
    defined = [pair for pair in pairs if not math.isnan(pair.value)]
    return sorted(defined, key=lambda pair: -round(abs(pair.value), 12))


def measure_similarity(inputs: FeatureFrame, x: str, y: str) -> FeaturePair:
    """Return the association of `x` and `y` in `inputs`, by the measure that suits their types."""
    numbers = [inputs.numbers[name] for name in (x, y) if name in inputs.numbers]
    categories = [inputs.categories[name] for name in (x, y) if name in inputs.categories]
    if not categories:
        return FeaturePair(x, y, correlation(numbers[0], numbers[1]))
    categorical_names = [name for name in (x, y) if name in inputs.categories]
    determining_feature = max(
        categorical_names, key=lambda name: len(inputs.categories[name].levels)
    )
    if numbers:
        return FeaturePair(
            x, y, correlation_ratio(categories[0], numbers[0]), "η", determining_feature
        )
    return FeaturePair(x, y, cramers_v(categories[0], categories[1]), "V", determining_feature)


def correlation_ratio(category: CategoricalArray, values: Floats) -> float:
    """Return η of `values` by `category`, where η² = 1 − within-level variance / total variance.

    Each variance uses its own degrees of freedom (Kelley, PNAS 21, 1935). Otherwise many levels in
    few rows would inflate η. The result is NaN if η is undefined.
    """
    is_observed = ~np.isnan(values)
    codes, values = category.codes[is_observed], values[is_observed]
    level_sizes = np.bincount(codes)
    level_count = np.count_nonzero(level_sizes)
    if not 1 < level_count < len(values) or not np.ptp(values):
        return math.nan
    centered = (values - mean(values)) / np.ptp(values)
    level_means = np.bincount(codes, centered) / np.maximum(level_sizes, 1)
    residuals = centered - level_means[codes]
    within_variance = (residuals**2).sum() / (len(values) - level_count)
    total_variance = (centered**2).sum() / (len(values) - 1)
    return math.sqrt(max(1 - within_variance / total_variance, 0))


def cramers_v(first: CategoricalArray, second: CategoricalArray) -> float:
    """Return Cramér's V of `first` and `second`, corrected for bias, or NaN if it is undefined.

    V² is χ² over its maximum, with the expectation under independence subtracted from both. It is
    1 only if the feature with more levels determines the other.
    """
    table = cross_tabulate(first.codes, second.codes, (len(first.levels), len(second.levels)))
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    n, min_df, max_df = table.sum(), min(table.shape) - 1, max(table.shape) - 1
    if min_df < 1 or max_df >= n - 1:
        return math.nan
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    chi_squared = ((table - expected) ** 2 / expected).sum()
    null_expectation = min_df * max_df * n / (n - 1)
    return math.sqrt(max(chi_squared - null_expectation, 0) / (n * min_df - null_expectation))


def select_lowest_cost_pairs(
    names: Sequence[str], costs: Floats, x: str | None, y: str | None, max_pairs: int
) -> list[tuple[str, str]]:
    """Return the `max_pairs` pairs of `names` of lowest cost, restricted to `x` and `y` if given.

    `costs` is a square matrix indexed like `names`. A cost of NaN excludes the pair.
    """
    if any(name and name not in names for name in (x, y)):
        return []
    x_indices, y_indices = np.nonzero(~np.isnan(costs))
    is_candidate = x_indices != y_indices if x or y else x_indices < y_indices
    for indices, name in ((x_indices, x), (y_indices, y)):
        if name:
            is_candidate &= indices == names.index(name)
    x_indices, y_indices = x_indices[is_candidate], y_indices[is_candidate]
    order = np.argsort(costs[x_indices, y_indices], kind="stable")[:max_pairs]
    return [(names[x_indices[index]], names[y_indices[index]]) for index in order]


def _iter_numeric_pairs(
    inputs: FeatureFrame, x: str | None, y: str | None, max_pairs: int
) -> Iterator[FeaturePair]:
    names = sorted(inputs.numbers)
    r = compute_correlation_matrix([inputs.numbers[name] for name in names])
    for x_name, y_name in select_lowest_cost_pairs(names, -np.abs(r), x, y, max_pairs):
        yield FeaturePair(x_name, y_name, float(r[names.index(x_name), names.index(y_name)]))


def _iter_categorical_pairs(
    inputs: FeatureFrame, x: str | None, y: str | None
) -> Iterator[FeaturePair]:
    """Yield the pairs that have a categorical feature, measured on a sample of `inputs`.

    By default the categorical feature is `y`, since labels are more legible on that axis.
    """
    categories = sorted(
        name
        for name, column in inputs.categories.items()
        if name in (x, y) or len(column.count_levels()) <= MAX_LEVELS
    )
    names = [*sorted(inputs.numbers), *categories]
    if x or y:
        pairs = [
            (x_name, y_name) for x_name in ([x] if x else names) for y_name in ([y] if y else names)
        ]
    else:
        pairs = list(combinations(names, 2)) if categories else []
    pairs = [
        (x_name, y_name)
        for x_name, y_name in pairs
        if x_name != y_name and (x_name in inputs.categories or y_name in inputs.categories)
    ]
    max_rows = max(_MAX_CELLS // max(len(pairs), 1), _MIN_ROWS)
    sample = inputs.take(sample_indices(inputs.row_count, min(max_rows, _MAX_ROWS)))
    for x_name, y_name in pairs:
        yield measure_similarity(sample, x_name, y_name)
