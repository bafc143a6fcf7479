"""Detection, by G-test, of a subgroup whose class rate differs from that of the other rows.

A small subgroup hardly affects the distance between two classes' distributions: children were 5%
of the Titanic's passengers, so their higher survival rate barely changes the histogram of ages.
"""

from dataclasses import dataclass

import numpy as np

from ..stats import drop_missing, percentile
from ..table.categorical import MISSING_LEVEL, CategoricalArray
from ..training.association import ClassPartition
from ..utils.arrays import Floats, Ints, cross_tabulate, sort_unique
from ..utils.distributions import chi_squared_sf

MIN_ROWS = 20
MIN_ODDS_RATIO = 1.3
_MIN_PROPORTION = 0.005  # Of all rows. It sets the minimum subgroup size in a large table.
_ALPHA = 0.01  # Family-wise significance level, with Bonferroni correction.
_BIN_PERCENTILES = (5, 10, 20, 35, 50, 65, 80, 90, 95)  # Finer in the tails, where groups differ.


@dataclass(frozen=True)
class SignificantSubgroup:
    """A subgroup, and the proportion of class `label` in it and in its complement."""

    group: str  # A level, or a range of a numeric feature.
    row_count: int
    label: str  # The class whose proportion differs.
    class_proportion: float
    complement_proportion: float


def find_significant_subgroup(
    feature: Floats | CategoricalArray, classes: ClassPartition
) -> SignificantSubgroup | None:
    """Return the level or bin of `feature` whose rate of one of `classes` differs most clearly.

    It has the lowest p-value among the subgroups that are large enough, significant at _ALPHA, and
    have an odds ratio of at least MIN_ODDS_RATIO in either direction. None if there is none.
    """
    groups = feature if isinstance(feature, CategoricalArray) else _bin_values(feature)
    group_counts = cross_tabulate(
        groups.codes, classes.y, (len(groups.levels), classes.class_count)
    )
    complement_counts = group_counts.sum(axis=0) - group_counts
    group_sizes, row_count = group_counts.sum(axis=1), len(classes.y)
    min_size = max(MIN_ROWS, _MIN_PROPORTION * row_count)
    eligible_groups = np.flatnonzero(
        (group_sizes >= min_size) & (row_count - group_sizes >= min_size)
    ).tolist()
    if (
        np.count_nonzero(group_sizes) == 2
    ):  # The two tests are equivalent: report the smaller group.
        eligible_groups = sorted(eligible_groups, key=lambda group: group_sizes[group])[:1]
    # With two classes, the first class's proportion is redundant with the last's.
    class_indices = (
        range(classes.class_count) if classes.class_count > 2 else [classes.class_count - 1]
    )
    candidates = [
        (group, class_index) for group in eligible_groups for class_index in class_indices
    ]
    subgroup, min_p_value = None, _ALPHA / max(len(candidates), 1)
    for group, class_index in candidates:
        group_count, complement_count = (
            group_counts[group, class_index],
            complement_counts[group, class_index],
        )
        table = np.array(
            [
                [group_count, group_sizes[group] - group_count],
                [complement_count, row_count - group_sizes[group] - complement_count],
            ]
        )
        if (
            _has_large_odds_ratio(table)
            and (p_value := _compute_g_test_p_value(table)) < min_p_value
        ):
            proportion, complement_proportion = table[:, 0] / table.sum(axis=1)
            min_p_value = p_value
            subgroup = SignificantSubgroup(
                group=groups.levels[group] or MISSING_LEVEL,
                row_count=int(group_sizes[group]),
                label=classes.names[class_index],
                class_proportion=float(proportion),
                complement_proportion=float(complement_proportion),
            )
    return subgroup


def _has_large_odds_ratio(table: Floats) -> bool:
    """Return whether the odds ratio of the 2 × 2 `table`, or its inverse, is ≥ MIN_ODDS_RATIO.

    0.5 is added to each cell (Haldane, 1956).
    """
    (a, b), (c, d) = table + 0.5
    odds_ratio = (a / b) / (c / d)
    return not 1 / MIN_ODDS_RATIO < odds_ratio < MIN_ODDS_RATIO


def _compute_g_test_p_value(table: Floats) -> float:
    """Return the p-value of the likelihood-ratio test, G = 2·Σ observed·log(observed / expected).

    Pearson's test would find three rows of a very rare class in `table` significant.
    """
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    is_nonzero = table > 0
    observed = table[is_nonzero]
    statistic = 2 * observed @ np.log(observed / expected[is_nonzero])
    return chi_squared_sf(float(statistic), 1)


def _bin_values(values: Floats) -> CategoricalArray:
    """Return `values` as percentile bins, each named by its range, plus a missing-value bin."""
    sorted_values = np.sort(drop_missing(values))
    bin_edges = sort_unique(
        np.array([percentile(sorted_values, percent) for percent in _BIN_PERCENTILES])
    )
    split_indices = np.searchsorted(sorted_values, bin_edges, "right")
    names = [_format_range(bin_values) for bin_values in np.split(sorted_values, split_indices)]
    codes: Ints = np.searchsorted(bin_edges, values)
    codes[np.isnan(values)] = len(names)
    return CategoricalArray(codes, [*names, ""])


def _format_range(sorted_values: Floats) -> str:
    bounds = dict.fromkeys(f"{value:.7g}" for value in (*sorted_values[:1], *sorted_values[-1:]))
    return " to ".join(bounds)
