"""A term's importance is its weighted mean absolute contribution to the log-odds."""

import numpy as np
import pytest
from conftest import generate_table

import lib


@pytest.mark.filterwarnings("ignore::lib.DslrWarning")
def test_importance_averages_the_contributions_with_the_row_weights():
    table = generate_table(400).dropna()
    table["w"] = np.where(table["a"].abs() > 1, 5.0, 1.0)
    model = lib.fit(table, target="y", weight="w", flexible=True, pairs=0)
    actual, contributions = model.summary()["importance"], model.explain(table)
    expected = np.average(contributions[actual.index].abs(), axis=0, weights=table["w"])
    assert list(actual) == pytest.approx(expected, rel=1e-4)


@pytest.mark.filterwarnings("ignore::lib.DslrWarning")
def test_multiclass_importance_is_the_mean_over_the_classes():
    table = generate_table(400, classes=3).dropna()[["a", "y"]]
    model = lib.fit(table, target="y", flexible=True)
    log_p = np.log(model.predict_proba(table).to_numpy())
    scores = log_p - log_p.mean(axis=1, keepdims=True)
    expected = np.abs(scores - scores.mean(axis=0)).mean()
    assert model.summary().loc["a", "importance"] == pytest.approx(expected, rel=1e-3)
