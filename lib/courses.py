"""Feature selection: drop the courses that are homogeneous across the houses, or redundant.

marks   (m,)  one course's marks, NaN where a mark is missing
groups        that course's non-missing marks, in one array per house
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from .stats import correlation, drop_missing, mean, std
from .utils.arrays import Floats, Ints, group_row_indices, sample_indices

HOMOGENEOUS = "homogeneous across classes"  # The reason that reports and weights.json record.
REDUNDANT_CORRELATION = 0.95  # At this |r|, one course explains 90% of the other's variance.
MIN_KS_DISTANCE = 0.1  # A smaller distance is negligible, even if it is statistically significant.
_SIGNIFICANCE_LEVEL = 0.01  # The test wrongly rejects homogeneity in 1 dataset of 100.
_MAX_GRID_SIZE = 8192  # Bounds the running time of the Kolmogorov-Smirnov distances.
# Two normal distributions at a KS distance D explain slightly under 2D² of the variance.
_VARIANCE_PER_SQUARED_DISTANCE = 2
# D barely detects a difference in dispersion alone, so that ratio has its own limit, 1 + 2.5D.
_DISPERSION_RATIO_PER_DISTANCE = 2.5
_TIE_DECIMALS = 12  # Effect sizes that differ only by rounding error are tied.


def find_courses_to_drop(marks: Mapping[str, Floats], houses: Ints, k: int) -> dict[str, str]:
    """Return the homogeneous and the redundant courses of `marks`, each with its reason."""
    indices_by_house = group_row_indices(houses, k)
    dropped = {}
    effect_sizes = {}
    for course in marks:
        groups = split_by_house(marks[course], indices_by_house)
        if is_homogeneous(groups):
            dropped[course] = HOMOGENEOUS
        else:
            effect_sizes[course] = compute_eta_squared(groups)
    redundant = find_redundant_courses(
        effect_sizes, lambda first, second: correlation(marks[first], marks[second])
    )
    for course, kept_course in redundant.items():
        dropped[course] = f"collinear with {kept_course}"
    return dropped


def find_redundant_courses(
    effect_sizes: Mapping[str, float], correlate: Callable[[str, str], float]
) -> dict[str, str]:
    """Map each redundant course to the highly correlated course that is kept instead.

    The course with the larger value in `effect_sizes` is kept. Ties are broken alphabetically.
    """
    ranked_courses = sorted(
        effect_sizes, key=lambda course: (-round(effect_sizes[course], _TIE_DECIMALS), course)
    )
    kept: list[str] = []
    redundant = {}
    for course in ranked_courses:
        correlated = [
            other for other in kept if abs(correlate(course, other)) >= REDUNDANT_CORRELATION
        ]
        if correlated:
            redundant[course] = correlated[0]
        else:
            kept.append(course)
    return redundant


def split_by_house(marks: Floats, indices_by_house: list[Ints]) -> list[Floats]:
    """Return the non-missing `marks` of each house. A house that has none is omitted."""
    groups = [drop_missing(marks[row_indices]) for row_indices in indices_by_house]
    return [group for group in groups if len(group)]


def is_homogeneous(groups: list[Floats]) -> bool:
    """Return whether `groups` have similar means, dispersions and distribution functions."""
    sizes = np.array([len(group) for group in groups], dtype=float)
    critical_values = compute_ks_critical_values(sizes)
    max_distance = critical_values.max(initial=MIN_KS_DISTANCE)
    if compute_eta_squared(groups) > _VARIANCE_PER_SQUARED_DISTANCE * max_distance**2:
        return False
    if compute_dispersion_ratio(groups) > 1 + _DISPERSION_RATIO_PER_DISTANCE * max_distance:
        return False
    return bool((compute_ks_distances(groups) <= critical_values).all())


def compute_eta_squared(groups: list[Floats]) -> float:
    """Return the proportion of the variance that the house explains.

    η² = Σ n·(group mean − overall mean)² / (m·variance), where n is the size of a group.
    """
    means = np.array([mean(group) for group in groups])
    if len(set(means)) < 2:
        return 0.0
    sizes = np.array([len(group) for group in groups])
    proportions = sizes / sizes.sum()
    overall_std = std(np.concatenate(groups), ddof=0)
    standardized_means = (means - proportions @ means) / overall_std
    return float(proportions @ standardized_means**2)


def compute_dispersion_ratio(groups: list[Floats]) -> float:
    """Return the largest mean absolute deviation among `groups`, divided by the smallest."""
    dispersions = []
    for group in groups:
        if len(group) > 1:
            dispersions.append(mean(np.abs(group - mean(group))))
    if not any(dispersions):
        return 1.0
    return max(dispersions) / min(dispersions) if min(dispersions) else math.inf


def compute_ks_distances(groups: list[Floats]) -> Floats:
    """Return the Kolmogorov-Smirnov (KS) distance of each pair of `groups`, as a matrix.

    It is the largest difference between their empirical cumulative distribution functions (CDFs):
    0 for identical distributions, and 1 if they do not overlap.
    """
    distances = np.zeros((len(groups), len(groups)))
    if not groups:
        return distances
    sorted_groups = [np.sort(group) for group in groups]
    sample_size = _MAX_GRID_SIZE // len(groups)  # A larger group is subsampled.
    samples = [group[sample_indices(len(group), sample_size)] for group in sorted_groups]
    grid = np.concatenate(samples)
    cdfs = np.array(
        [np.searchsorted(group, grid, "right") / len(group) for group in sorted_groups],
        dtype=np.float32,
    )
    for house, cdf in enumerate(cdfs):
        distances[house, :house] = np.abs(cdfs[:house] - cdf).max(axis=1)
    return distances + distances.T


def compute_ks_critical_values(sizes: Floats, cuts: int = 1) -> Floats:
    """Return the critical KS distance of each pair of groups, given their `sizes`.

    For identical distributions, P(distance > D) ≈ 2·e^(−2D² / (1/n₁ + 1/n₂)) (Smirnov, 1939). The
    significance level is divided by the number of pairs (Bonferroni correction). For a categorical
    feature, `cuts` is the number of levels minus 1, and each cut doubles that probability.
    """
    pair_count = max(math.comb(len(sizes), 2), 1)
    exponent = cuts * math.log(2) + math.log(pair_count / _SIGNIFICANCE_LEVEL)
    inverse_size_sums = np.add.outer(1 / sizes, 1 / sizes)
    critical_values: Floats = np.sqrt(exponent / 2 * inverse_size_sums)
    np.fill_diagonal(critical_values, 0)
    return np.maximum(critical_values, MIN_KS_DISTANCE)
