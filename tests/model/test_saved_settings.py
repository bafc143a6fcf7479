"""Prediction uses the settings saved in the weights file, compared with direct computations."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv

from lib.model.weights_file import load_model


@pytest.mark.parametrize(("cost", "expected"), [("9:1", 0.1), ("1:3", 0.75)])
def test_cost_sets_the_threshold_at_which_expected_costs_are_equal(dslr, cost, expected):
    dslr.train(generate_table(), "--cost", cost, "--positive", "k1")
    assert read_weights_document()["threshold"] == pytest.approx(expected)


def test_load_restores_the_drift_baseline(dslr):
    rng = np.random.default_rng(0)
    x = rng.normal(500, 3, 300).round(3)
    dslr.train(pd.DataFrame({"x": x, "y": x + rng.logistic(0, 3, 300) > 500}))
    baseline = load_model("weights.json").schema.drift_baselines["x"]
    expected = x.mean(), np.log(x).mean(), np.log(np.abs(x - x.mean())).mean()
    assert (
        baseline.center,
        baseline.mean_log_magnitude,
        baseline.mean_log_deviation,
    ) == pytest.approx(expected)


def test_one_vs_all_prediction_imputes_the_saved_fill_value(dslr):
    dslr.train(generate_table(classes=3), "--features", "a,b", "--multiclass", "one-vs-all")
    document = read_weights_document()
    document["features"][0]["fill"] = 1.5
    Path("weights.json").write_text(json.dumps(document))
    imputed, explicit = dslr.predict_probabilities(write_csv("a,b / ,500 / 1.5,500"))
    assert imputed == pytest.approx(explicit)


def test_unknown_level_check_fails_if_any_class_depends_on_the_feature(dslr):
    """`arm` separates class 0 from class 1, and has no effect on class 2."""
    table = pd.DataFrame({"arm": ["p"] * 6 + ["q"] * 6, "y": [0, 0, 0, 1, 2, 2, 0, 1, 1, 1, 2, 2]})
    table = pd.concat([table] * 20)
    dslr.train(table, "--multiclass", "one-vs-all", "--independent")
    assert "none of its training levels" in dslr.run_failing(
        "predict", write_csv(table.assign(arm="new"))
    )
