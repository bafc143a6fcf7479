"""Small-sample correction of sandwich standard errors, with Satterthwaite degrees of freedom.

The sandwich estimates a variance from the clusters' residuals. That has two defects when few
clusters, or a few heavily weighted rows, determine a term (Bell and McCaffrey, Survey Methodology
28, 2002). Leverage shrinks the residuals, so the estimate is biased downward: a level that occurs
in only one cluster has residuals that sum to exactly 0. The estimate also has a high variance.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..solvers.hessian import compute_hessian_block
from ..solvers.linalg import invert_hessians
from ..training.fit_result import FitResult
from ..utils.arrays import Floats
from ..utils.distributions import compute_t_critical_value, compute_t_p_value
from .covariance import (
    CLUSTERED,
    ClusterBatch,
    compute_small_sample_factor,
    get_cluster_ids,
    iter_cluster_batches,
)

_MIN_COVERAGE = 0.925  # Of an uncorrected 95% interval.
_MIN_DEGREES_OF_FREEDOM = 1.5
_MIN_VARIANCE_RATIO = 0.25  # Expected sandwich estimate / true variance.
_NEGLIGIBLE_LEVERAGE = 0.02


@dataclass(frozen=True)
class SmallSampleCorrection:
    """coefficient / (`std_error_multiplier`·standard error) follows t(`degrees_of_freedom`)."""

    degrees_of_freedom: float = math.inf
    std_error_multiplier: float = 1.0


def get_default_correction(fit_result: FitResult, covariance_type: str) -> SmallSampleCorrection:
    """Return t(G − 1) for G clusters if `covariance_type` is CLUSTERED, otherwise the normal."""
    return SmallSampleCorrection(
        int(get_cluster_ids(fit_result).max()) if covariance_type == CLUSTERED else math.inf
    )


def compute_corrections(
    fit_result: FitResult, covariance_type: str, score_index: int, contrasts: Floats
) -> list[SmallSampleCorrection | None]:
    """Return a correction for each column of `contrasts`, shape (width, terms).

    The contrasts apply to theta[`score_index`]. A term gets the default correction if its coverage
    is at least _MIN_COVERAGE, otherwise a Satterthwaite correction, or None if it is not estimable.
    """
    default = get_default_correction(fit_result, covariance_type)
    variances, expected_estimates, sums_of_squares = _compute_variance_components(
        fit_result, score_index, contrasts
    )
    with np.errstate(all="ignore"):
        variance_ratios = (
            expected_estimates
            / variances
            * compute_small_sample_factor(fit_result, covariance_type)
        )
        # Satterthwaite's effective cluster count, reduced by the fraction that the fit absorbs.
        satterthwaite_dfs = (
            expected_estimates**2 / sums_of_squares * (expected_estimates / variances)
        )
    corrections: list[SmallSampleCorrection | None] = []
    for variance_ratio, degrees_of_freedom in zip(
        variance_ratios.tolist(), satterthwaite_dfs.tolist(), strict=True
    ):
        if not (
            variance_ratio >= _MIN_VARIANCE_RATIO and degrees_of_freedom >= _MIN_DEGREES_OF_FREEDOM
        ):
            corrections.append(None)
            continue
        std_error_ratio = math.sqrt(variance_ratio)
        critical_value = compute_t_critical_value(default.degrees_of_freedom) * std_error_ratio
        coverage = 1 - compute_t_p_value(critical_value, degrees_of_freedom)
        if coverage >= _MIN_COVERAGE:
            corrections.append(default)
        else:
            multiplier = max(1 / std_error_ratio, 1)
            corrections.append(SmallSampleCorrection(round(degrees_of_freedom, 1), multiplier))
    return corrections


def _compute_variance_components(
    fit_result: FitResult, score_index: int, contrasts: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return Σ v, Σ r and Σ r² over the clusters, each of shape (terms,).

    v is a cluster's contribution to a term's variance, and r is its expected contribution to the
    sandwich estimate.
    """
    objective, metadata = fit_result.objective, fit_result.metadata
    x, theta = objective.x, fit_result.fit.theta
    curvature = objective.compute_curvatures(theta)[score_index]
    is_free = ~objective.penalty.fixed
    inverse_hessian = (
        invert_hessians(compute_hessian_block(objective, curvature, x.width)) / objective.m
    )
    inverse_hessian *= np.outer(is_free, is_free)
    sqrt_curvature = np.sqrt(curvature)
    counts = np.ones(len(x)) if metadata.counts is None else metadata.counts
    sqrt_weights = np.sqrt(objective.apply_weights(1 / counts))
    icc = metadata.cluster_structure.estimate_icc(objective.compute_residuals(theta))
    is_independent = not metadata.cluster_structure.mean_peer_count

    totals = np.zeros((3, contrasts.shape[1]))
    for batch in iter_cluster_batches(get_cluster_ids(fit_result), x.width):
        rows = x.to_dense(batch.row_indices) * sqrt_curvature[batch.row_indices, None]
        influence = rows @ (inverse_hessian @ contrasts)  # Of each row's residual on each term.
        weighted_influence = influence * sqrt_weights[batch.row_indices, None]
        independent_variances = batch.sum_by_cluster(weighted_influence**2)
        correlated_variances = batch.sum_by_cluster(weighted_influence) ** 2
        variances = (1 - icc) * independent_variances + icc * correlated_variances
        # Without clusters, a row with frequency weight c represents c independent observations.
        copy_counts = counts[batch.row_indices, None] if is_independent else 1
        leverages = _compute_term_leverages(batch, rows, influence, inverse_hessian)
        estimates = variances * (1 - leverages / copy_counts)
        totals += [
            variances.sum(axis=0),
            estimates.sum(axis=0),
            (estimates**2 / copy_counts).sum(axis=0),
        ]
    return totals[0], totals[1], totals[2]


def _compute_term_leverages(
    batch: ClusterBatch, rows: Floats, influence: Floats, inverse_hessian: Floats
) -> Floats:
    """Return the fraction of each cluster's error variance that the fit absorbs, for each term.

    The shape is (clusters, terms), or (clusters, 1) if every cluster in `batch` is a single row.
    """
    leverages: Floats = batch.sum_by_cluster(((rows @ inverse_hessian) * rows).sum(axis=1))
    if len(leverages) == len(rows):
        return leverages[:, None]
    term_leverages = np.zeros((len(leverages), influence.shape[1]))
    cluster_ends = np.append(batch.cluster_starts[1:], len(rows))
    for cluster in np.flatnonzero(leverages > _NEGLIGIBLE_LEVERAGE).tolist():
        span = slice(batch.cluster_starts[cluster], cluster_ends[cluster])
        projections = rows[span].T @ influence[span]
        absorbed_variances = (projections * (inverse_hessian @ projections)).sum(axis=0)
        term_leverages[cluster] = absorbed_variances / np.maximum(
            (influence[span] ** 2).sum(axis=0), 1e-300
        )
    return term_leverages
