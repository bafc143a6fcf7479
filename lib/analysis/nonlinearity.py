"""Lack-of-fit tests that find evidence of nonlinearity in a linear model's numeric features."""

import numpy as np

from ..encoders.numeric import NumericEncoder
from ..stats import percentile
from ..training.fit_result import FitResult
from ..utils.arrays import Floats, sample_indices
from ..utils.distributions import chi_squared_sf

_MIN_ROWS, _MAX_ROWS, _MAX_CELLS = 2000, 20_000, 400_000
_BIN_PERCENTILES = (5, 12, 24, 36, 48, 60, 72, 84, 95)  # Finer in the tails, where curvature shows.
_ALPHA = 0.01  # Family-wise significance level, with Bonferroni correction.
_MIN_GAIN = 0.003  # The estimated loss reduction, as a proportion of the loss.
_MAX_CODES = 30


def find_nonlinear_features(fit_result: FitResult) -> list[str]:
    """Return the numeric features of `fit_result` with significant lack of fit, the worst first."""
    theta = fit_result.fit.theta
    numeric_terms = fit_result.model.design.select_encoders(NumericEncoder)
    if not numeric_terms or not fit_result.fit.converged:
        return []
    max_rows = min(_MAX_ROWS, _MAX_CELLS // len(numeric_terms), _MAX_CELLS // (10 * len(theta)))
    row_indices = sample_indices(len(fit_result.objective.x), max(max_rows, _MIN_ROWS))
    sample = fit_result.objective.select_rows(row_indices)
    cluster_structure = fit_result.metadata.cluster_structure.take(row_indices)
    z, residuals = sample.x.compute_scores(theta), sample.compute_residuals(theta)
    # The variance of a weighted residual scales with the squared weight.
    variances = sample.apply_weights(
        sample.apply_weights(sample.loss.compute_pearson_variances(z, sample.y))
    )
    loss = float(sample.loss.compute_losses(z, sample.y).sum()) or 1
    design_effect_slope = cluster_structure.estimate_design_effect_slope(residuals)
    gains = {}
    for encoder, span in numeric_terms:
        statistic, bin_count = _compute_lack_of_fit(
            sample.x.dense[:, span.start], residuals, variances
        )
        statistic /= 1 + design_effect_slope * cluster_structure.estimate_feature_icc(
            sample.x, span
        )
        # The intercept and slope use two degrees of freedom.
        degrees_of_freedom = (bin_count - 2) * sample.loss.free_row_count
        gain = (statistic - degrees_of_freedom) / 2 / loss
        adjusted_p_value = chi_squared_sf(statistic, degrees_of_freedom) * len(numeric_terms)
        if gain > _MIN_GAIN and adjusted_p_value < _ALPHA:
            gains[encoder.name] = gain
    return sorted(gains, key=gains.__getitem__, reverse=True)


def find_possible_category_codes(fit_result: FitResult, nonlinear_features: list[str]) -> list[str]:
    """Return the `nonlinear_features` with at most _MAX_CODES distinct values, all integers."""
    names = []
    for encoder, span in fit_result.model.design.select_encoders(NumericEncoder):
        if encoder.name in nonlinear_features:
            column = fit_result.objective.x.dense[:, span.start]
            distinct_values = np.unique(column[sample_indices(len(column), _MIN_ROWS)])
            raw_values = distinct_values * encoder.scale + encoder.center
            is_fractional = np.abs(raw_values - raw_values.round()) > 1e-6
            # One fractional value may be the imputed mean.
            if len(raw_values) <= _MAX_CODES and is_fractional.sum() <= 1:
                names.append(encoder.name)
    return names


def _compute_lack_of_fit(values: Floats, residuals: Floats, variances: Floats) -> tuple[float, int]:
    """Return Σ (observed − expected)² / variance over bins of `values`, and the bin count.

    It is Hosmer and Lemeshow's statistic (1980), with the bins defined on one feature.
    `residuals` and `variances` have shape (k, n).
    """
    sorted_values = np.sort(values)
    bin_edges = np.unique([percentile(sorted_values, percent) for percent in _BIN_PERCENTILES])
    bin_indices = np.searchsorted(bin_edges, values)
    statistic = 0.0
    for class_residuals, class_variances in zip(residuals, variances, strict=True):
        residual_sums = np.bincount(bin_indices, class_residuals)
        # The 0.5 bounds the term of a bin whose variance is near 0.
        variance_sums = np.bincount(bin_indices, class_variances) + 0.5
        statistic += float((residual_sums**2 / variance_sums).sum())
    return statistic, int(np.count_nonzero(np.bincount(bin_indices)))
