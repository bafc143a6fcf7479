"""Univariate feature-class association, against SciPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lib.schema.correlations import compute_correlation_matrix
from lib.table.categorical import CategoricalArray
from lib.training.association import CategoricalAssociation, ClassPartition, NumericAssociation


@pytest.mark.parametrize("seed", range(10))
def test_numeric_association_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=150)
    values = (rng.normal(size=150) + y / 2).round(seed % 3)
    values[rng.random(150) < 0.1] = np.nan
    groups = [values[(y == label) & ~np.isnan(values)] for label in range(3)]
    association = NumericAssociation(values, ClassPartition(CategoricalArray(y, "abc")))
    assert association.distance == pytest.approx(
        max(stats.ks_2samp(groups[i - 1], groups[i]).statistic for i in range(3))
    )
    between_class_variation = 2 * stats.f_oneway(*groups).statistic
    assert association.explained_variance == pytest.approx(
        between_class_variation / (between_class_variation + sum(map(len, groups)) - 3)
    )


def test_correlation_matrix_uses_pairwise_complete_rows():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5000, 4)) @ rng.normal(size=(4, 4))
    values[rng.random(values.shape) < 0.3] = np.nan
    values[:3000, 1] = np.nan
    assert np.allclose(
        compute_correlation_matrix(list((values + 1e6).T)), pd.DataFrame(values).corr(), atol=1e-9
    )


def test_binary_category_association_equals_that_of_its_indicator():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    codes, partition = (
        (rng.random(300) < 0.3 + y / 4).astype(int),
        ClassPartition(CategoricalArray(y, "ab")),
    )
    categorical, numeric = (
        CategoricalAssociation(CategoricalArray(codes, "uv"), partition),
        NumericAssociation(codes * 1.0, partition),
    )
    assert (categorical.distance, categorical.explained_variance) == pytest.approx(
        (numeric.distance, numeric.explained_variance)
    )


def test_mostly_missing_noise_is_rarely_significant():
    rng = np.random.default_rng(0)
    partition = ClassPartition(CategoricalArray(np.repeat(range(4), [327, 529, 443, 301]), "abcd"))
    noise = np.where(rng.random((300, 1600)) < 0.8, np.nan, rng.normal(size=(300, 1600)))
    assert sum(not NumericAssociation(values, partition).is_homogeneous for values in noise) <= 6


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("signal_rate", "is_selected"), [(0, False), (0.8, True)])
def test_high_cardinality_category_is_selected_only_if_informative(
    dslr, seed, signal_rate, is_selected
):
    """With 300 levels on 900 rows, sampling noise alone gives large distances between 4 classes."""
    rng = np.random.default_rng(seed)
    product_ids = np.arange(900) % 300
    y = np.where(rng.random(900) < signal_rate, product_ids % 4, rng.integers(4, size=900))
    table = pd.DataFrame({"x": y + rng.normal(size=900), "y": y})
    table["product"] = [f"p{product_id}" for product_id in product_ids]
    report = dslr.train(table, "--features", "selected", "--categorical", "product")
    assert ("product" in report["features"]) == is_selected
