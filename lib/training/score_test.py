"""The score test of the association between one feature and an outcome."""

import math

import numpy as np

from ..encoders.numeric import weighted_mean
from ..utils.arrays import Floats
from .dataset import SampleMetadata


def compute_score_statistic(values: Floats, residuals: Floats, metadata: SampleMetadata) -> float:
    """Return the z statistic of the covariance of `values` and `residuals`, both of shape (n,).

    Rows where `values` is NaN are ignored. The variance is robust to the row weights and clusters
    in `metadata`.
    """
    weights = np.where(np.isnan(values), 0.0, 1.0)
    if metadata.sample_weights is not None:
        weights *= metadata.sample_weights
    if not weights.any():
        return 0.0
    values = np.nan_to_num(values)
    centered_values = values - weighted_mean(values, weights)
    scores = weights * centered_values * (residuals - weighted_mean(residuals, weights))
    if (cluster_ids := metadata.cluster_structure.cluster_ids) is not None:
        variance = (np.bincount(cluster_ids, scores) ** 2).sum()
    else:  # A row with count c represents c independent observations.
        variance = (scores**2 / (1 if metadata.counts is None else metadata.counts)).sum()
    return float(scores.sum()) / math.sqrt(variance) if variance else 0.0
