"""The design matrix stores categorical features in sparse form."""

import numpy as np
from conftest import compute_sklearn_probabilities, generate_table, standardize_with_sklearn

from lib.encoders.matrix import DesignMatrix


def test_high_cardinality_category_is_never_converted_to_dense(dslr, monkeypatch):
    rng = np.random.default_rng(0)
    codes = rng.integers(1500, size=6000)
    table = generate_table(6000).assign(postcode=[f"P{code}X" for code in codes])
    table["y"] = np.where(codes % 5 == 0, "k2", table["y"])
    monkeypatch.setattr(DesignMatrix, "to_dense", None)
    assert dslr.train(table)["iterations"] < 80
    expected = compute_sklearn_probabilities(
        standardize_with_sklearn(table.drop(columns="y")), table["y"]
    )
    assert np.abs(dslr.predict_probabilities("data.csv") - expected).max() < 1e-5
