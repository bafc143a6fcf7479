"""Covariance of the fitted parameters: model-based, robust (sandwich) or cluster-robust."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..solvers.cutpoints import compute_cutpoint_derivatives, compute_joint_hessian
from ..solvers.hessian import compute_hessians
from ..solvers.linalg import invert_hessians
from ..training.fit_result import FitResult
from ..utils.arrays import Floats, Ints

MODEL_BASED, PROFILE, ROBUST, CLUSTERED = "model-based", "profile", "robust", "clustered"
SANDWICH_TYPES = (ROBUST, CLUSTERED)
_BLOCK_CELLS = 1 << 20


class ClusterBatch(NamedTuple):
    """The rows of several complete clusters, sorted by cluster. A cluster may be a single row."""

    row_indices: Ints
    cluster_starts: Ints  # Each cluster's offset in `row_indices`.

    def sum_by_cluster(self, values: Floats) -> Floats:
        """Sum `values`, shape (rows, ...), within each cluster, giving shape (clusters, ...)."""
        if len(self.cluster_starts) == len(self.row_indices):
            return values
        sums: Floats = np.add.reduceat(values, self.cluster_starts)
        return sums


def select_covariance_type(fit_result: FitResult) -> str:
    """Return CLUSTERED, ROBUST (weighted rows), PROFILE (Firth) or MODEL_BASED for `fit_result`."""
    if fit_result.metadata.cluster_structure.mean_peer_count:
        return CLUSTERED
    if is_weighted(fit_result):
        return ROBUST
    return PROFILE if fit_result.options.firth else MODEL_BASED


def is_weighted(fit_result: FitResult) -> bool:
    """Return whether `fit_result` uses sample weights or time decay."""
    return fit_result.metadata.weights is not None or fit_result.hyperparameters.half_life < np.inf


def get_cluster_ids(fit_result: FitResult) -> Ints:
    """Return each row's zero-based cluster ID, or its index if `fit_result` has no clusters."""
    cluster_ids = fit_result.metadata.cluster_structure.cluster_ids
    return np.arange(len(fit_result.objective.x)) if cluster_ids is None else cluster_ids


def iter_cluster_batches(cluster_ids: Ints, width: int) -> Iterator[ClusterBatch]:
    """Yield batches of about _BLOCK_CELLS / `width` rows that split no cluster of `cluster_ids`."""
    order = np.argsort(cluster_ids, kind="stable")
    offsets = np.append(0, np.cumsum(np.bincount(cluster_ids)))
    target_offsets = np.arange(0, len(cluster_ids), max(_BLOCK_CELLS // width, 1))
    batch_bounds = np.unique(np.searchsorted(offsets, [*target_offsets, len(cluster_ids)]))
    for first, last in pairwise(batch_bounds.tolist()):
        start, stop = offsets[first], offsets[last]
        yield ClusterBatch(
            row_indices=order[start:stop], cluster_starts=offsets[first:last] - start
        )


def compute_information(fit_result: FitResult) -> Floats:
    """Return the Hessian H of each model in `fit_result`, shape (models, parameters, parameters).

    An ordinal model's parameters are its weights followed by its free cutpoints.
    """
    if fit_result.objective.loss.is_ordinal:
        return compute_joint_hessian(fit_result.objective, fit_result.fit.theta)[None]
    return compute_hessians(fit_result.objective, fit_result.fit.theta)


def compute_covariances(fit_result: FitResult, covariance_type: str) -> Floats:
    """Return each model's parameter covariance, shape (models, parameters, parameters).

    It is the sandwich H⁻¹·(Σ s·sᵀ)·H⁻¹ if `covariance_type` is in SANDWICH_TYPES, and otherwise
    H⁻¹, which assumes independent rows of equal weight.
    """
    objective = fit_result.objective
    inverses = invert_hessians(compute_information(fit_result)) / objective.m
    is_free = np.ones(inverses.shape[1], dtype=bool)
    is_free_weight = np.tile(~objective.penalty.fixed, objective.loss.rows_per_model)
    is_free[: len(is_free_weight)] = is_free_weight
    inverses *= np.outer(is_free, is_free)
    if covariance_type not in SANDWICH_TYPES:
        return inverses
    sandwich: Floats = (
        inverses @ _compute_meat(fit_result, inverses.shape, covariance_type) @ inverses
    )
    return sandwich * compute_small_sample_factor(fit_result, covariance_type)


def compute_small_sample_factor(fit_result: FitResult, covariance_type: str) -> float:
    """Return G / (G − 1) for G clusters if `covariance_type` is CLUSTERED, and otherwise 1."""
    cluster_count = int(get_cluster_ids(fit_result).max()) + 1
    return cluster_count / max(cluster_count - 1, 1) if covariance_type == CLUSTERED else 1.0


def _compute_meat(fit_result: FitResult, shape: tuple[int, ...], covariance_type: str) -> Floats:
    """Return the sandwich meat Σ s·sᵀ, where s is one cluster's contribution to the gradient.

    See Liang and Zeger, Biometrika 73, 1986.
    """
    x, theta = fit_result.objective.x, fit_result.fit.theta
    residuals = fit_result.objective.compute_residuals(theta)
    if fit_result.objective.loss.is_ordinal:
        residuals = np.vstack(
            [residuals, compute_cutpoint_derivatives(fit_result.objective, theta).gradients]
        )
    counts = fit_result.metadata.counts
    if covariance_type == ROBUST and counts is not None:  # Frequency weights: independent copies.
        residuals = residuals / np.sqrt(counts)
    meats, k = np.zeros(shape), len(theta)
    for batch in iter_cluster_batches(get_cluster_ids(fit_result), theta.size):
        rows = x.to_dense(batch.row_indices)
        gradient_blocks = [
            batch.sum_by_cluster(rows * residual[:, None])
            for residual in residuals[:k, batch.row_indices]
        ]
        gradient_blocks += [
            batch.sum_by_cluster(residual[:, None]) for residual in residuals[k:, batch.row_indices]
        ]
        # A joint model spans all the blocks. In one-vs-all, each block is a separate model.
        gradients_by_model = [np.hstack(gradient_blocks)] if len(meats) == 1 else gradient_blocks
        for meat, gradients in zip(meats, gradients_by_model, strict=True):
            meat += gradients.T @ gradients
    return meats
