"""The decision threshold and the comparison operators of the exported SQL."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import read_weights_document
from statsmodels.api import Logit, add_constant

import lib


def generate_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    return pd.DataFrame({"x": x, "y": np.where(1.5 * x > rng.logistic(size=300), "yes", "no")})


def execute_query(query, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("t", connection, index=False)
        return pd.read_sql(query, connection)


@pytest.mark.parametrize("interface", ["cli", "api"])
@pytest.mark.parametrize("threshold", [0.2, 0.8])
def test_to_sql_classifies_at_the_specified_threshold(dslr, interface, threshold):
    table = generate_table()
    dslr.train(table, "--l2", 0)
    if interface == "cli":
        query = dslr("predict", "weights.json", "--sql", "t", "--threshold", threshold).out
    else:
        query = lib.load("weights.json").to_sql("t", threshold=threshold)
    p = Logit(table["y"] == "yes", add_constant(table["x"])).fit(disp=0).predict()
    assert ((p >= threshold) != (p >= 0.5)).any()
    assert list(execute_query(query, table)["y"] == "yes") == list(p >= threshold)


def test_to_sql_predicts_the_positive_class_at_exactly_the_threshold(dslr):
    table = generate_table()
    dslr.train(table)
    document = read_weights_document()
    document["models"][0] |= {"intercept": 0.0, "weights": {"x": 0.0}}
    Path("weights.json").write_text(json.dumps(document))
    model = lib.load("weights.json")
    result = execute_query(model.to_sql("t"), table)
    assert set(result["P(yes)"]) == {0.5}
    assert set(result["y"]) == set(model.predict(table)) == {"yes"}


@pytest.mark.parametrize("operator", ["<", "<=", ">", ">=", "==", "!="])
def test_to_sql_evaluates_comparisons_at_equal_operands(dslr, operator):
    table = generate_table().round()
    dslr.train(table, "--derive", f"flag=x{operator}1", "--features", "flag", "--independent")
    expected = dslr.predict_probabilities("data.csv")[:, 1]
    assert len(set(expected)) == 2
    result = execute_query(lib.load("weights.json").to_sql("t"), table)
    assert list(result["P(yes)"]) == pytest.approx(expected, abs=1e-6)
