"""Repeated outliers keep their effect, and do not dominate the scaling of the other values."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import read_weights_document, write_csv


def generate_payments():
    """Return payments where P(y=1) decreases with `amount`, except for 40 outliers with y=1."""
    rng = np.random.default_rng(0)
    amounts = rng.uniform(0, 60, 2000).round(2)
    labels = (-amounts / 15 - 1 + rng.logistic(size=2000) > 0).astype(int)
    amounts[:40], labels[:40] = np.resize([10_000, 25_000], 40), 1
    return pd.DataFrame({"amount": amounts, "age": rng.integers(18, 80, 2000), "y": labels})


@pytest.mark.parametrize("options", ["", "--flexible", "--interact amount,age", "--cv 3"])
def test_informative_extreme_values_keep_their_effect(dslr, options):
    dslr.train(generate_payments(), *options.split())
    rows = write_csv("amount,age / 10000,40 / 9999,40 / 30000,40 / 2,40 / 58,40", "new.csv")
    *extreme, small, large = dslr.predict_probabilities(rows)[:, 1]
    assert min(extreme) > 0.9
    assert small > 0.15 > 0.03 > large


def test_numeric_option_restores_one_linear_term(dslr):
    assert "--numeric amount" in dslr("train", write_csv(generate_payments()), "--target", "y").err
    assert [item["role"] for item in read_weights_document()["features"]] == [
        "number",
        "tail",
        "number",
    ]
    dslr.train(generate_payments(), "--numeric", "amount")
    assert [item["role"] for item in read_weights_document()["features"]] == ["number", "number"]


@pytest.mark.parametrize("sentinel", [999, -9999, 99, -1])
def test_sentinel_does_not_bias_the_slope_of_the_other_rows(dslr, sentinel):
    rng = np.random.default_rng(1)
    age = rng.integers(18, 66, 3000)
    labels = ((age - 50) / 20 + rng.logistic(size=3000) > 0).astype(int)
    age[:300], labels[:300] = sentinel, np.arange(300) % 10 == 0
    table = pd.DataFrame({"age": age, "y": labels})
    expected, actual = (
        dslr.train(rows, "--l2", 0, "--summary", "--missing", "mean")["summary"]["classes"]["1"][1]
        for rows in (table[300:], table)
    )
    for key in ("coefficient", "std_error"):
        assert actual[key] == pytest.approx(expected[key], rel=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_monotonic_constraint_covers_the_tail_term(dslr, sign):
    table = generate_payments().assign(amount=lambda rows: sign * rows["amount"])
    dslr.train(table, "--decreasing" if sign > 0 else "--increasing", "amount", "--positive", 1)
    rows = pd.DataFrame({"amount": sign * np.array([0, 30, 59, 5000, 10_000]), "age": 40})
    assert (np.diff(dslr.predict_probabilities(write_csv(rows))[:, 1]) <= 1e-12).all()


def test_sql_matches_prediction_with_a_tail_term(dslr):
    dslr.train(generate_payments(), "--interact", "amount,age")
    rows = pd.DataFrame({"amount": [5, 61, 4000, 10_000, 1e6, None], "age": 30})
    with sqlite3.connect(":memory:") as database:
        rows.to_sql("payments", database, index=False)
        actual = pd.read_sql(dslr("predict", "weights.json", "--sql", "payments").out, database)
    assert actual["P(1)"].to_numpy() == pytest.approx(
        dslr.predict_probabilities(write_csv(rows))[:, 1]
    )


@pytest.mark.parametrize("command", [["train", "--target", "y"], ["describe"]])
def test_large_values_in_many_rows_get_no_na_advice(dslr, command):
    populations = np.resize([5e6, 9e6, 6e7, 8e7, 3.3e8, 1.37e9, 1.4e9], 280)
    path = write_csv(pd.DataFrame({"population": populations, "y": np.arange(280) % 2}))
    assert "--na" not in dslr(command[0], path, *command[1:]).err


@pytest.mark.parametrize(
    "options", ["--increasing age", "--flexible", "--derive log_age=log(age) --drop age"]
)
def test_informative_sentinel_is_a_missing_value_with_a_separate_effect(dslr, options):
    rng = np.random.default_rng(1)
    age = rng.integers(18, 66, 3000)
    labels = ((age - 40) / 15 + rng.logistic(size=3000) > 0).astype(int)
    age[:300], labels[:300] = 999, np.arange(300) % 10 == 0
    dslr.train(pd.DataFrame({"age": age, "y": labels}), *options.split(), "--report", "report.html")
    young, old, sentinel = dslr.predict_probabilities(write_csv("age / 20 / 64 / 999"))[:, 1]
    assert young < 0.3 < 0.7 < old
    assert sentinel == pytest.approx(0.1, abs=0.03)
    assert "rises and falls" not in Path("report.html").read_text("utf-8")
