"""The design effect of clustered observations."""

import numpy as np
import pytest

from lib.encoders.cluster_structure import ClusterStructure


def test_design_effect_equals_clustered_to_independent_variance_ratio():
    rng = np.random.default_rng(0)
    cluster_ids = np.arange(40_000) // 8
    residuals, feature = rng.normal(size=(2, 5000))[:, cluster_ids] + rng.normal(size=(2, 40_000))
    clusters = ClusterStructure(cluster_ids)
    design_effect = 1 + clusters.estimate_design_effect_slope(
        residuals[None]
    ) * clusters.estimate_icc(feature[None])
    variance_ratio = (np.bincount(cluster_ids, residuals * feature) ** 2).sum() / (
        (residuals * feature) ** 2
    ).sum()
    assert (
        design_effect
        == pytest.approx(variance_ratio, rel=0.1)
        == pytest.approx(1 + 7 * 0.25, rel=0.1)
    )
