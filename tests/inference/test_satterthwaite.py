"""The small-sample correction of a clustered intercept, against its closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats


def test_interval_and_p_use_satterthwaite_df_of_perfectly_correlated_clusters(dslr):
    """The intercept depends only on the 6 clusters of the reference level, and y is constant in
    each cluster. So a cluster of n rows adds a variance proportional to n², with leverage n / N.
    """
    reference_sizes = np.array([30, 20, 10, 8, 6, 6])
    sizes = np.append(reference_sizes, np.full(60, 5))
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    table = pd.DataFrame({"g": cluster, "arm": np.where(cluster < 6, "a", "b"), "y": cluster % 2})
    options = ["--group", "g", "--reference", "arm=a", "--l2", 0, "--summary"]
    intercept = dslr.train(table, *options)["summary"]["classes"]["1"][0]

    variances = reference_sizes**2
    residual_variances = variances * (1 - reference_sizes / reference_sizes.sum())
    ratio = residual_variances.sum() / variances.sum()
    df = round(residual_variances.sum() ** 2 / (residual_variances**2).sum() * ratio, 1)
    scale = intercept["std_error"] / np.sqrt(ratio * len(sizes) / (len(sizes) - 1))
    expected = stats.t.interval(0.95, df, intercept["coefficient"], scale)
    assert (intercept["low"], intercept["high"]) == pytest.approx(expected, rel=1e-3)
    expected_p = 2 * stats.t.sf(abs(intercept["coefficient"]) / scale, df)
    assert intercept["p"] == pytest.approx(expected_p, rel=1e-3)


def test_category_test_uses_the_df_of_the_level_with_few_clusters(dslr):
    """With two levels, the joint F test equals the t test of the one coefficient."""
    rng = np.random.default_rng(0)
    cluster = np.arange(600) // 10
    y = rng.integers(2, size=600)
    table = pd.DataFrame({"g": cluster, "arm": np.where(cluster < 4, "b", "a"), "y": y})
    summary = dslr.train(table, "--group", "g", "--l2", 0, "--summary")["summary"]
    assert summary["widened"] == ["arm=b"]
    assert summary["fit"][0]["tests"][0]["p"] == pytest.approx(summary["classes"]["1"][1]["p"])
