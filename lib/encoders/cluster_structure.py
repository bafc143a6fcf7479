"""Intraclass correlations (ICC) and design effects of clustered observations.

Summed over clusters of m rows, the products of residuals and a feature have this multiple of the
variance under independence (Moulton, Review of Economics and Statistics 72, 1990):

    design effect = 1 + (m − 1)·ρ(residuals)·ρ(feature)

ρ is the ICC: the correlation between two rows of one cluster. The design effect is 1 for a feature
that varies independently within clusters, and largest for one that is constant within them.
"""

import numpy as np

from ..utils.arrays import Floats, Ints, RowIndexer
from .matrix import DesignMatrix

_PROJECTION_COUNT = 6


class ClusterStructure:
    """The cluster of each row. If `cluster_ids` is None, every design effect is 1."""

    def __init__(self, cluster_ids: Ints | None) -> None:
        self.cluster_ids = (
            None if cluster_ids is None else np.unique(cluster_ids, return_inverse=True)[1]
        )
        self.mean_peer_count = 0.0  # m − 1: other rows in a row's cluster, averaged over rows.
        if self.cluster_ids is not None:
            self._peer_counts = np.bincount(self.cluster_ids)[self.cluster_ids] - 1
            self.mean_peer_count = float(self._peer_counts.sum() / len(self.cluster_ids))

    def take(self, row_indices: RowIndexer) -> ClusterStructure:
        """Return the cluster structure of the rows at `row_indices`."""
        return ClusterStructure(None if self.cluster_ids is None else self.cluster_ids[row_indices])

    def assign_folds(self, row_count: int, fold_count: int) -> Ints:
        """Return a fold index below `fold_count` for each row, constant within a cluster."""
        cluster_ids = np.arange(row_count) if self.cluster_ids is None else self.cluster_ids
        permutation = np.random.default_rng(0).permutation(int(cluster_ids.max()) + 1)
        folds: Ints = permutation[cluster_ids] % fold_count
        return folds

    def estimate_icc(self, values: Floats) -> float:
        """Return the ICC, from 0 to 1, pooled over the k series of `values`, shape (k, n)."""
        if self.cluster_ids is None or not self.mean_peer_count:
            return 0.0
        centered = values - values.sum(axis=1, keepdims=True) / values.shape[1]
        squares = (centered**2).sum(axis=0)
        squared_totals = sum(
            (np.bincount(self.cluster_ids, series) ** 2).sum() for series in centered
        )
        cross_products = squared_totals - squares.sum()
        max_cross_products = squares @ self._peer_counts
        return (
            float(np.clip(cross_products / max_cross_products, 0, 1)) if max_cross_products else 0.0
        )

    def estimate_design_effect_slope(self, residuals: Floats) -> float:
        """Return (m − 1)·ρ(`residuals`). A feature's design effect is 1 + slope·ρ(feature)."""
        return self.mean_peer_count * self.estimate_icc(residuals)

    def estimate_feature_icc(
        self, x: DesignMatrix, columns: slice, basis: Floats | None = None
    ) -> float:
        """Return the ICC of a feature, estimated from random projections of its `columns` of `x`.

        With `basis`, shape (column count, dimension), the projections are drawn from its span.
        """
        if not self.mean_peer_count:
            return 0.0
        dimension = columns.stop - columns.start if basis is None else basis.shape[1]
        projections = np.random.default_rng(0).normal(size=(_PROJECTION_COUNT, dimension))
        weights = np.zeros((_PROJECTION_COUNT, x.width))
        weights[:, columns] = projections if basis is None else projections @ basis.T
        return self.estimate_icc(x.compute_contributions(weights, columns))
