"""Reason codes, kept columns and out-of-sample predictions, in the CLI and the Python API."""

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, write_csv
from scipy import special
from sklearn.metrics import accuracy_score, log_loss

import lib

pytestmark = pytest.mark.filterwarnings("ignore::lib.DslrWarning")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [[], ["--flexible"], ["--missing", "indicator"]])
def test_reasons_are_the_largest_contributions(dslr, classes, options):
    dslr.train(generate_table(classes=classes), *options)
    actual = dslr.predict_table("data.csv", "--reasons", 2)
    for row in (0, 7, 299):
        explanation = dslr.run_json("predict", "data.csv", "--explain", row)
        breakdown = explanation["predicted"]
        if classes == 2 and breakdown["label"] != "k1":
            breakdown = explanation["runner_up"]
        for rank, expected in enumerate(breakdown["contributions"][:2], start=1):
            assert float(actual[f"Points {rank}"][row]) == pytest.approx(
                expected["points"], abs=6e-4
            )
            assert actual[f"Reason {rank}"][row].startswith(expected["feature"].partition("=")[0])


def test_reasons_describe_values_and_escape_formulas(dslr):
    dslr.train("=pay,plan,y / 1,basic,no / 2,basic,no / 9,gold,yes / 8,gold,yes")
    path = write_csv("=pay,plan,note / 12345678,basic,=x / ,gold,7.50", "new.csv")
    actual = dslr.predict_table(path, "--reasons", 9, "--keep", "note,=pay")
    assert list(actual) == [
        "Index",
        "y",
        "Reason 1",
        "Points 1",
        "Reason 2",
        "Points 2",
        "note",
        "'=pay",
    ]
    assert actual["Reason 1"].tolist() == ["'=pay is 12345678", "plan is gold"]
    assert actual["Reason 2"].tolist() == ["plan is basic", "'=pay is missing"]
    assert actual["note"].tolist() == ["'=x", "7.50"]


def test_evaluate_accepts_predictions_with_reasons_and_kept_target(dslr):
    accuracy = dslr.train(generate_table().assign(shop_id=np.arange(300) % 3))["accuracy"]
    dslr("predict", "data.csv", "--proba", "--reasons", 1, "--keep", "shop_id,y,kind")
    assert list(pd.read_csv("predictions.csv"))[-2:] == ["y (input)", "kind"]
    assert dslr.run_json("evaluate", "predictions.csv", "data.csv")["accuracy"] == accuracy
    assert "did you mean 'kind'" in dslr.run_failing("predict", "data.csv", "--keep", "kynd")


def test_binary_explanation_has_one_contribution_column(dslr):
    dslr.train(generate_table())
    header = dslr("predict", "data.csv", "--explain", 3).out.splitlines()[2]
    assert header.split() == ["Feature", "Value", "Contribution:", "k1"]


@pytest.mark.parametrize("options", [["--cv", 4], ["--holdout", 0.3]])
@pytest.mark.parametrize("id_name", ["customer_id", "Index"])
def test_out_of_sample_predictions_match_reported_metrics(dslr, options, id_name):
    table = generate_table(classes=3)
    table.loc[5, "y"] = None
    ids = np.arange(300) + 1000 * (id_name != "Index")
    training_table = table if id_name == "Index" else table.assign(customer_id=ids)
    report = dslr.train(training_table, *options, "--predictions", "out_of_sample.csv")[
        options[0][2:]
    ]
    actual = pd.read_csv("out_of_sample.csv", index_col=id_name)
    truth = table["y"].set_axis(ids)[actual.index]
    assert (len(actual), actual.index.is_monotonic_increasing) == (report["rows"], True)
    assert actual["y (input)"].equals(truth)
    assert log_loss(truth, actual.filter(like="P(")) == pytest.approx(report["log_loss"], abs=1e-3)
    assert accuracy_score(truth, actual["y"]) == pytest.approx(report["accuracy"], abs=1e-3)
    assert "--cv" in dslr.run_failing(
        "train", "data.csv", "--target", "y", "--predictions", "a.csv"
    )


@pytest.mark.parametrize("flexible", [False, True])
def test_explain_contributions_sum_to_the_log_odds(flexible):
    table = generate_table().set_axis(np.arange(300)[::-1])
    model = lib.fit(table, target="y", flexible=flexible)
    contributions = model.explain(table)
    assert list(contributions) == ["a", "b", "c", "kind", "(intercept)"]
    assert contributions.index.equals(table.index)
    assert np.allclose(special.expit(contributions.sum(axis=1)), model.predict_proba(table)["k1"])


@pytest.mark.parametrize("classes", [2, 3])
def test_api_evaluate_and_describe_match_cli_and_pandas(dslr, classes):
    table = generate_table(classes=classes)
    model = lib.fit(table[:200], target="y", output="weights.json")
    dslr("predict", write_csv(table[200:]), "--proba")
    expected, actual = (
        dslr.run_json("evaluate", "predictions.csv", "data.csv"),
        model.evaluate(table[200:]),
    )
    assert (list(actual), actual["confusion"]) == (list(expected), expected["confusion"])
    assert actual["log_loss"] == pytest.approx(expected["log_loss"])
    pd.testing.assert_frame_equal(lib.describe(table), table.describe())
    by_kind = lib.describe(table, by="kind", features="a")
    assert by_kind["a"]["red"]["mean"] == pytest.approx(table["a"][table["kind"] == "red"].mean())
