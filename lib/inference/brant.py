"""Brant's Wald test of proportional odds (Biometrics 46, 1990).

One binary logistic regression of [class > j] is fitted for each cutpoint j. Under proportional
odds all of them estimate the same slopes.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from ..logistic import sigmoid
from ..metrics.intervals import compute_effective_sample_size
from ..solvers.fit import OptimizerConfig
from ..solvers.hessian import compute_hessian_block
from ..solvers.linalg import invert_hessians
from ..solvers.losses import Binary
from ..solvers.objective import Objective
from ..solvers.solve import minimize_objective
from ..solvers.unpenalized import verify_optimum
from ..training.fit_result import FitResult
from ..training.problem import MAX_HESSIAN_COLUMNS
from ..utils.arrays import Floats
from .covariance import (
    SANDWICH_TYPES,
    compute_small_sample_factor,
    get_cluster_ids,
    iter_cluster_batches,
    select_covariance_type,
)
from .fit_statistics import JointTest, compute_hotelling_test
from .small_sample import SmallSampleCorrection

_TEST_NAME = "proportional odds"
_OPTIMIZER = OptimizerConfig("lbfgs", iterations=300)


def compute_brant_test(fit_result: FitResult) -> JointTest:
    """Return Brant's test for the unpenalized ordinal `fit_result`.

    A weighted or clustered fit uses the sandwich covariance. The statistic is None if a binary fit
    has separation, or if there are too many terms.
    """
    objective, labels = fit_result.objective, fit_result.metadata.labels.codes
    cutpoint_count, width = len(fit_result.model.classes) - 1, objective.x.width
    slope_columns = np.flatnonzero(~objective.penalty.fixed)[1:]
    degrees_of_freedom = (cutpoint_count - 1) * len(slope_columns)
    untestable = JointTest(_TEST_NAME, None, degrees_of_freedom, None)
    if not degrees_of_freedom or cutpoint_count * width > MAX_HESSIAN_COLUMNS:
        return untestable

    objectives = [
        replace(objective, loss=Binary(1), y=(labels > cutpoint)[None])
        for cutpoint in range(cutpoint_count)
    ]
    thetas = [theta for theta in map(_fit_binary_model, objectives) if theta is not None]
    if len(thetas) < cutpoint_count:
        return untestable

    covariance = _compute_joint_covariance(fit_result, objectives, thetas)
    cutpoint_contrasts = np.eye(cutpoint_count)[1:] - np.eye(cutpoint_count)[0]
    contrasts = np.kron(cutpoint_contrasts, np.eye(width)[slope_columns])
    differences = contrasts @ np.concatenate(thetas).ravel()
    precision = np.linalg.pinv(contrasts @ covariance @ contrasts.T, hermitian=True)
    statistic = float(differences @ precision @ differences)
    return compute_hotelling_test(
        _TEST_NAME, statistic, degrees_of_freedom, [_get_reference_distribution(fit_result)]
    )


def _fit_binary_model(objective: Objective) -> Floats | None:
    """Return the maximum-likelihood weights, shape (1, width), or None under separation."""
    theta = minimize_objective(objective, _OPTIMIZER).theta
    optimum_check = verify_optimum(objective, theta)
    if optimum_check.is_unbounded is not None:
        return None
    return theta if optimum_check.theta is None else optimum_check.theta


def _compute_joint_covariance(
    fit_result: FitResult, objectives: list[Objective], thetas: list[Floats]
) -> Floats:
    """Return the covariance of all the binary fits' weights: block (j, l) is Hⱼ⁻¹·Mⱼₗ·Hₗ⁻¹."""
    x, model_count, width = fit_result.objective.x, len(thetas), fit_result.objective.x.width
    bread = np.zeros((model_count, width, model_count, width))
    for j, (objective, theta) in enumerate(zip(objectives, thetas, strict=True)):
        hessian = compute_hessian_block(objective, objective.compute_curvatures(theta)[0], width)
        bread[j, :, j] = invert_hessians(hessian) / objective.m

    probabilities = sigmoid(x.compute_scores(np.concatenate(thetas)))
    if select_covariance_type(fit_result) in SANDWICH_TYPES:
        residuals = probabilities - np.concatenate([objective.y for objective in objectives])
        meat = _compute_empirical_meat(fit_result, fit_result.objective.apply_weights(residuals))
    else:
        meat = _compute_model_based_meat(fit_result.objective, probabilities)
    bread_matrix = bread.reshape(model_count * width, -1)
    covariance: Floats = bread_matrix @ meat @ bread_matrix
    return covariance


def _compute_model_based_meat(objective: Objective, probabilities: Floats) -> Floats:
    """Return the blocks Σ xᵀx·πₗ(1 − πⱼ), the covariance of [class > j] and [class > l], j ≤ l."""
    model_count, width = len(probabilities), objective.x.width
    meat = np.zeros((model_count, width, model_count, width))
    for lower, upper in combinations_with_replacement(range(model_count), 2):
        covariances = objective.apply_weights(probabilities[upper] * (1 - probabilities[lower]))
        meat[lower, :, upper] = meat[upper, :, lower] = objective.x.compute_gram(covariances, width)
    return meat.reshape(model_count * width, -1)


def _compute_empirical_meat(fit_result: FitResult, residuals: Floats) -> Floats:
    """Return Σ s·sᵀ, where s concatenates one cluster's score contributions to the binary fits."""
    x, metadata = fit_result.objective.x, fit_result.metadata
    if metadata.counts is not None and not metadata.cluster_structure.mean_peer_count:
        residuals = residuals / np.sqrt(metadata.counts)  # Frequency weights: independent copies.
    parameter_count = len(residuals) * x.width
    meat = np.zeros((parameter_count, parameter_count))
    for batch in iter_cluster_batches(get_cluster_ids(fit_result), parameter_count):
        rows = x.to_dense(batch.row_indices)
        scores = np.hstack(
            [
                batch.sum_by_cluster(rows * residual[:, None])
                for residual in residuals[:, batch.row_indices]
            ]
        )
        meat += scores.T @ scores
    return meat * compute_small_sample_factor(fit_result, select_covariance_type(fit_result))


def _get_reference_distribution(fit_result: FitResult) -> SmallSampleCorrection:
    """Return the degrees of freedom: effective clusters − 1 for a sandwich, otherwise infinite."""
    metadata = fit_result.metadata
    if select_covariance_type(fit_result) not in SANDWICH_TYPES:
        return SmallSampleCorrection()
    if metadata.counts is not None and not metadata.cluster_structure.mean_peer_count:
        return SmallSampleCorrection(metadata.observation_count - 1)
    cluster_weights = np.bincount(get_cluster_ids(fit_result), fit_result.objective.sample_weights)
    return SmallSampleCorrection(
        compute_effective_sample_size(cluster_weights.astype(np.float64)) - 1
    )
