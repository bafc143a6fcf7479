"""Leakage warnings, comparison with the null model, and classes absent from the training data."""

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, write_csv
from sklearn.metrics import log_loss


def generate_leaky_table(error_count):
    """Return a balanced table, and its labels with `error_count` of them inverted."""
    labels = np.arange(300) % 2
    table = generate_table().assign(y=labels)
    return table, labels ^ (np.arange(300) < error_count)


LEAK_BUILDERS = {
    "number": lambda leak: 10 * leak + np.random.default_rng(0).random(300),
    "level": lambda leak: np.where(leak, np.resize(["B1", "B2", "B3"], 300), ""),
    "missing value": lambda leak: np.where(leak, np.arange(300) / 7, np.nan),
    "word": lambda leak: [f"cut w{i} on the {'fatal' * label} arm" for i, label in enumerate(leak)],
}


@pytest.mark.parametrize("leak_type", LEAK_BUILDERS)
@pytest.mark.parametrize(("error_count", "is_reported"), [(0, True), (6, True), (30, False)])
def test_leakage_warning_names_a_nearly_perfect_predictor(
    dslr, leak_type, error_count, is_reported
):
    table, leak = generate_leaky_table(error_count)
    path = write_csv(table.assign(outcome=LEAK_BUILDERS[leak_type](leak)))
    warning = dslr("train", path, "--target", "y", "--flexible").err
    assert ("leakage" in warning, "--drop outcome" in warning) == (is_reported, is_reported)
    if is_reported:
        assert ("in 98% of the rows" if error_count else "without error") in warning
        assert ("'fatal'" in warning) == (leak_type == "word")


def test_leakage_warning_names_the_class_identified_by_missing_values(dslr):
    table = generate_table(classes=4)
    path = write_csv(table.assign(easting=np.where(table["y"] == "k1", np.nan, table.index / 7)))
    warning = dslr("train", path, "--target", "y").err
    assert "the missing values of 'easting' identify class 'k1' without error" in warning
    assert "alone predicts" not in warning


def test_separation_error_includes_the_leakage_warning(dslr):
    table, leak = generate_leaky_table(0)
    path = write_csv(table.assign(outcome=LEAK_BUILDERS["number"](leak)))
    message = dslr.run_failing("train", path, "--target", "y", "--l2", 0)
    assert all(part in message for part in ("separation", "leakage", "--drop outcome"))


def generate_loans(intercept):
    rng = np.random.default_rng(0)
    debt = rng.normal(size=2000)
    is_bad = 1.3 * debt + intercept + rng.logistic(size=2000) > 0
    return pd.DataFrame({"debt": debt, "y": np.where(is_bad, "bad", "good")})


def test_shifted_prevalence_is_reported_as_miscalibration(dslr):
    dslr.train(generate_loans(-1.3))
    shifted = write_csv(generate_loans(1.3), "shifted.csv")
    dslr("predict", shifted, "--proba")
    report = dslr("evaluate", "predictions.csv", shifted).out
    assert "discriminates, but it is miscalibrated: its calibration intercept is -2." in report
    assert "no better" not in report
    document = dslr.run_json("evaluate", "predictions.csv", shifted)
    assert (document["discriminates"], document["beats_base_rate"]) == (True, False)


@pytest.mark.parametrize("intercept", [-1.3, 0.5], ids=["minority", "majority"])
@pytest.mark.parametrize("cost", ["5:1", "1:5"])
def test_evaluate_requires_an_explicit_positive_class_for_costs(dslr, intercept, cost):
    dslr.train(generate_loans(intercept), "--positive", "bad", "--cost", cost)
    dslr("predict", "data.csv", "--proba")
    assert "--positive bad" in dslr.run_failing(
        "evaluate", "predictions.csv", "data.csv", "--cost", cost
    )


def test_cost_requires_a_positive_class_if_the_default_is_the_majority(dslr):
    path = write_csv(generate_loans(-1.3))
    assert "--positive bad" in dslr.run_failing("train", path, "--target", "y", "--cost", "5:1")


@pytest.mark.parametrize("options", [[], ["--flexible"]])
def test_contradicted_constraint_requires_an_explicit_positive_class(dslr, options):
    arguments = ["train", write_csv(generate_loans(-1.3)), "--target", "y", "--increasing", "debt"]
    assert "--positive bad" in dslr.run_failing(*arguments, *options)
    assert dslr(*arguments, *options, "--positive", "bad").err == ""
    assert "suppresses a real effect" in dslr(*arguments, *options, "--positive", "good").err


def test_cross_validation_excludes_and_counts_a_singleton_class(dslr):
    table = generate_table()
    expected = dslr.train(table, "--cv", 5)["cv"]["log_loss"]
    table.loc[7, "y"] = "typo"
    scores = dslr.train(table, "--cv", 5)["cv"]
    assert (scores["rows"], scores["excluded_rows"]) == (299, 1)
    assert scores["log_loss"] == pytest.approx(expected, abs=0.03)
    assert (
        "Excluded from all scores: 1 row"
        in dslr("train", "data.csv", "--target", "y", "--cv", 5).out
    )


def test_evaluation_counts_an_unfitted_class_as_errors_but_not_in_the_log_loss(dslr):
    table = generate_table()
    dslr.train(table)
    dslr("predict", "data.csv", "--proba")
    table.loc[:29, "y"] = "new"
    scores = dslr.run_json("evaluate", "predictions.csv", write_csv(table))
    predictions = pd.read_csv("predictions.csv")
    assert (scores["rows"], scores["excluded_rows"]) == (300, 30)
    assert scores["accuracy"] == pytest.approx((predictions["y"] == table["y"]).mean())
    assert scores["log_loss"] == pytest.approx(log_loss(table["y"][30:], predictions["P(k1)"][30:]))
    base_rates = np.full(270, (table["y"][30:] == "k1").mean())
    assert scores["baseline"]["log_loss"] == pytest.approx(log_loss(table["y"][30:], base_rates))


@pytest.mark.parametrize(
    "options",
    ["--holdout 0.3", "--holdout 0.3 --id key", "--cv 3 --count n", "--cv 3 --id patient"],
)
@pytest.mark.parametrize("truth_arguments", [[], ["data.csv"]])
def test_evaluate_reproduces_training_scores_from_validation_predictions(
    dslr, options, truth_arguments
):
    table = generate_table().assign(key=[f"r{i}" for i in range(300)], n=np.arange(300) % 3)
    if "patient" in options:
        table["patient"] = np.arange(300) // 3
    report = dslr.train(table, *options.split(), "--predictions", "validation.csv")
    expected = report.get("holdout") or report["cv"]
    actual = dslr.run_json("evaluate", "validation.csv", *truth_arguments)
    assert actual["rows"] == expected["rows"]
    assert actual["log_loss"] == pytest.approx(expected["log_loss"], abs=1e-3)
    assert actual["intervals_cover"] == "rows"
    assert expected["intervals_cover"] == ("rows and refitting" if "cv" in report else "rows")


def test_evaluate_without_a_truth_file_requires_a_label_column(dslr):
    dslr.train(generate_table())
    dslr("predict", "data.csv")
    assert "second argument" in dslr.run_failing("evaluate", "predictions.csv")
