"""95% confidence intervals of metrics, adjusted for clustering and unequal sample weights."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..encoders.numeric import weighted_mean
from ..utils.arrays import Bools, Floats, Ints
from ..utils.distributions import Z_95, compute_t_critical_value

# Wilson's interval undercovers near 0 and 1. For 0 to 4 events, it must extend to these expected
# counts (Brown, Cai and DasGupta, Statistical Science 16, 2001, section 4.1.1).
_MIN_EXPECTED_COUNTS = (0, 0.051, 0.355, 0.818, 1.56)
_MIN_MISRANKED = 5  # Effective rows. With fewer, the AUC is too skewed for a normal interval.

Interval = tuple[float, float]


class SamplingDesign(NamedTuple):
    """The sample `weights` and cluster IDs (`groups`) of the scored rows, each shape (n,)."""

    weights: Floats | None = None
    groups: Ints | None = None
    # Above 1 in cross-validation, where overlapping training sets correlate the folds' errors.
    variance_inflation: float = 1.0

    def take(self, row_mask: Bools) -> SamplingDesign:
        """Return the design of the rows that `row_mask` selects."""
        weights = None if self.weights is None else self.weights[row_mask]
        groups = None if self.groups is None else self.groups[row_mask]
        return SamplingDesign(weights, groups, self.variance_inflation)

    def normalize_weights(self, row_count: int) -> Floats:
        """Return the weights of the `row_count` rows, scaled to sum to 1."""
        weights = np.ones(row_count) if self.weights is None else self.weights
        normalized_weights: Floats = weights / weights.sum()
        return normalized_weights

    def sum_by_cluster(self, values: Floats) -> Floats:
        """Return the sum of `values` in each cluster, or `values` if there are no clusters."""
        if self.groups is None:
            return values
        sums: Floats = np.bincount(np.unique(self.groups, return_inverse=True)[1], values)
        return sums


def compute_effective_sample_size(weights: Floats) -> float:
    """Return Kish's effective sample size of `weights`, (Σw)² / Σw²."""
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True)
class Estimate:
    """A point estimate with its 95% confidence interval, if it has one."""

    value: float
    interval: Interval | None

    def excludes(self, value: float) -> bool:
        """Return whether there is an interval, and `value` lies outside it."""
        return self.interval is not None and not self.interval[0] <= value <= self.interval[1]


def build_estimate(value: float, influences: Floats, sampling: SamplingDesign | None) -> Estimate:
    """Return `value` with a t interval, or with no interval if `sampling` is None.

    The variance comes from the cluster sums of the rows' influence values `influences`, shape (n,).
    """
    if sampling is None:
        return Estimate(value, None)
    effective_size = compute_effective_sample_size(
        sampling.sum_by_cluster(sampling.normalize_weights(len(influences)))
    )
    sum_of_squares = float((sampling.sum_by_cluster(influences) ** 2).sum())
    variance = sum_of_squares * effective_size / (effective_size - 1)
    half_width = compute_t_critical_value(round(effective_size - 1)) * math.sqrt(
        variance * sampling.variance_inflation
    )
    return Estimate(value, (value - half_width, value + half_width))


def compute_wilson_interval(proportion: float, n: float) -> Interval:
    """Return the modified Wilson interval of a `proportion` s of `n` rows.

    It is (s + z²/2n ± z·√(s(1 − s)/n + z²/4n²)) / (1 + z²/n), widened near 0 and 1.
    """
    z_squared_over_n = Z_95**2 / n
    center = (proportion + z_squared_over_n / 2) / (1 + z_squared_over_n)
    bernoulli_variance = max(proportion * (1 - proportion), 0)
    radicand = z_squared_over_n * bernoulli_variance + z_squared_over_n**2 / 4
    half_width = math.sqrt(radicand) / (1 + z_squared_over_n)
    low = min(center - half_width, _compute_poisson_lower_bound(proportion, n))
    high = max(center + half_width, 1 - _compute_poisson_lower_bound(1 - proportion, n))
    return max(low, 0.0), min(high, 1.0)


def _compute_poisson_lower_bound(proportion: float, n: float) -> float:
    """Return the lower limit required if `proportion`·`n` is at most 4 events, else infinity."""
    event_counts = range(len(_MIN_EXPECTED_COUNTS))
    return float(np.interp(proportion * n, event_counts, _MIN_EXPECTED_COUNTS, right=math.inf)) / n


def compute_proportion_interval(y_true: Bools, sampling: SamplingDesign) -> Interval:
    """Return Wilson's interval of the mean of `y_true`, at the effective size under `sampling`.

    This is the method of Korn and Graubard (Survey Methodology 24, 1998).
    """
    normalized_weights = sampling.normalize_weights(len(y_true))
    proportion = min(float(normalized_weights @ y_true), 1.0)
    effective_size = compute_effective_sample_size(normalized_weights)
    if sampling.groups is not None:
        cluster_count = compute_effective_sample_size(sampling.sum_by_cluster(normalized_weights))
        if cluster_count < 2:
            return 0.0, 1.0
        deviations = sampling.sum_by_cluster(normalized_weights * (y_true - proportion))
        variance = float(deviations @ deviations) * cluster_count / (cluster_count - 1)
        effective_size = (
            min(proportion * (1 - proportion) / variance, effective_size)
            if variance > 1e-20
            else cluster_count
        )
        effective_size *= (Z_95 / compute_t_critical_value(round(cluster_count - 1, 1))) ** 2
    return compute_wilson_interval(proportion, effective_size / sampling.variance_inflation)


def compute_delong_interval(
    is_positive: Bools, placements: Floats, sampling: SamplingDesign
) -> Interval:
    """Return DeLong's interval of the AUC (Biometrics 44, 1988) under `sampling`.

    `placements` holds, per row, the proportion of the other class that it is ranked correctly
    against; the AUC is their mean in either class of `is_positive`. Rows are first summed by
    cluster, as in Obuchowski (1997).
    """
    normalized_weights = sampling.normalize_weights(len(is_positive))
    auc = weighted_mean(placements[is_positive], normalized_weights[is_positive])
    deviations = np.zeros(len(normalized_weights))
    class_sizes = []
    for is_in_class in (is_positive, ~is_positive):
        class_weights = normalized_weights * is_in_class / normalized_weights[is_in_class].sum()
        class_size = compute_effective_sample_size(sampling.sum_by_cluster(class_weights))
        if class_size < 2 - 1e-9:
            return 0.0, 1.0
        bessel_factor = math.sqrt(class_size / (class_size - 1))
        deviations += class_weights * (placements - auc) * bessel_factor
        class_sizes.append(class_size)
    variance = float((sampling.sum_by_cluster(deviations) ** 2).sum()) * sampling.variance_inflation
    min_class_size = min(class_sizes)
    if min_class_size * min(auc, 1 - auc) >= _MIN_MISRANKED:
        degrees_of_freedom = math.inf if sampling.groups is None else round(min_class_size - 1)
        half_width = compute_t_critical_value(degrees_of_freedom) * math.sqrt(variance)
        return max(auc - half_width, 0.0), min(auc + half_width, 1.0)
    # With few misranked rows, the variance is underestimated. For a class of size n it is about
    # ½·AUC(1 − AUC)/n (Hanley and McNeil, Radiology 143, 1982), and Wilson's formula lets it grow
    # as the AUC approaches 0.5.
    effective_size = (
        1 / sum(0.5 / class_size for class_size in class_sizes) / sampling.variance_inflation
    )
    if variance > 1e-20:
        effective_size = min(effective_size, auc * (1 - auc) / variance)
    return compute_wilson_interval(auc, effective_size)
