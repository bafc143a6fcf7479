import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import (
    compute_sklearn_probabilities,
    generate_table,
    read_metadata,
    read_weight_matrix,
    read_weights_document,
    standardize_with_sklearn,
    write_csv,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lib.model_selection.search import select_best_hyperparameters
from lib.model_selection.splits import iter_folds, split_holdout
from lib.options.training import Hyperparameters


def generate_dated_table(row_count=400):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(row_count) // 2, "D")
    return (
        generate_table(row_count)
        .assign(day=days)
        .sample(frac=1, random_state=0)
        .reset_index(drop=True)
    )


def run_training(dslr, table, options):
    return dslr.run_json("train", write_csv(table), "--target", "y", *options.split())


def test_random_splits_are_stratified_and_seeded(dslr):
    table = generate_table(100).assign(y=["a"] * 80 + ["b"] * 20)
    metadata = read_metadata(table)
    holdout_indices = [
        split_holdout(metadata, 0.25, seed, "--holdout").test_indices.tolist() for seed in (0, 0, 1)
    ]
    assert holdout_indices[0] == holdout_indices[1] != holdout_indices[2]
    assert table["y"][holdout_indices[0]].value_counts().to_dict() == {"a": 20, "b": 5}
    splits = list(iter_folds(metadata, 5, 0))
    assert sorted(row for split in splits for row in split.test_indices) == list(range(100))
    for split in splits:
        assert table["y"][split.test_indices].value_counts().to_dict() == {"a": 16, "b": 4}
        assert sorted([*split.train_indices, *split.test_indices]) == list(range(100))


def test_cross_validation_and_tuning_match_scikit_learn_on_the_same_folds(dslr):
    table = generate_table().drop(columns="kind")
    splits = [(s.train_indices, s.test_indices) for s in iter_folds(read_metadata(table), 5, 0)]
    model = make_pipeline(
        SimpleImputer(), StandardScaler(), LogisticRegression(alpha=10, tol=1e-10)
    )
    scoring = {
        "accuracy": "accuracy",
        "brier": "neg_brier_score",
        "log_loss": "neg_log_loss",
        "auc": "roc_auc",
    }
    expected = cross_validate(
        model, table[["a", "b", "c"]], table["y"] == "k1", cv=splits, scoring=scoring
    )
    cv = run_training(dslr, table, "--cv 5 -C 0.1")["cv"]
    assert cv["rows"] == 300
    for key in scoring:
        assert (cv[key], cv["spread"][key]) == pytest.approx(
            (abs(expected[f"test_{key}"].mean()), expected[f"test_{key}"].std(ddof=1)), rel=1e-5
        )
    grid = run_training(dslr, table, "--tune")["tuning"]["grid"]
    assert {row["C"]: row["brier"] for row in grid}[0.1] == pytest.approx(cv["brier"])


def test_temporal_splits_keep_each_date_in_one_partition(dslr):
    metadata = read_metadata(
        "x,day,y / 1,2024-01-03,a / 2,2024-01-02,b / 3,2024-01-02,a / 4,2024-01-01,b", date="day"
    )
    assert split_holdout(metadata, 0.5, 0, "--holdout").test_indices.tolist() in ([0], [0, 1, 2])
    metadata = read_metadata(generate_dated_table(), date="day")
    splits = list(iter_folds(metadata, 4, 0))
    assert [(len(split.train_indices), len(split.test_indices)) for split in splits] == [
        (80, 80),
        (160, 80),
        (240, 80),
        (320, 80),
    ]
    assert all(
        metadata.days[split.train_indices].max() < metadata.days[split.test_indices].min()
        for split in splits
    )


@pytest.mark.parametrize(("window", "row_count"), [("0.25", 100), ("42d", 84), ("2024-07-01", 36)])
def test_saved_model_reproduces_the_holdout_scores(dslr, window, row_count):
    table = generate_dated_table()
    holdout = run_training(dslr, table, f"--date day --holdout {window}")["holdout"]
    path = write_csv(table.sort_values("day").tail(row_count), "newest.csv")
    dslr("predict", path, "--proba")
    evaluation = dslr.run_json("evaluate", "predictions.csv", path)
    for key in ("rows", "accuracy", "brier", "log_loss"):
        assert holdout[key] == pytest.approx(evaluation[key])


@pytest.mark.parametrize("features", ["all", "selected"])
def test_temporal_holdout_does_not_affect_weights_or_tuning(dslr, features):
    options = f"--date day --holdout 2024-06-01 --tune --cv 2 --features {features}"
    options += ' --derive z=a*(kind=="red")'
    table = generate_dated_table().assign(constant=1.0)
    first, original_weights = run_training(dslr, table, options), Path("weights.json").read_bytes()
    is_holdout = table["day"] >= "2024-06-01"
    table.loc[is_holdout, ["a", "b", "constant"]] = np.random.default_rng(1).normal(
        1e3, 50, (is_holdout.sum(), 3)
    )
    table.loc[is_holdout, "kind"] = [f"new {index} kind" for index in range(is_holdout.sum())]
    table.loc[is_holdout, "y"] = np.resize(["k0", "K1", "other"], is_holdout.sum())
    second = run_training(dslr, table, options)
    assert Path("weights.json").read_bytes() == original_weights
    assert (first["tuning"], first["cv"]) == (second["tuning"], second["cv"])
    assert first["holdout"]["brier"] != second["holdout"]["brier"]


def test_random_holdout_does_not_affect_weights_or_tuning(dslr):
    table = generate_table()
    holdout_indices = split_holdout(read_metadata(table), 0.2, 0, "--holdout").test_indices
    first, original_weights = (
        run_training(dslr, table, "--holdout 0.2 --tune"),
        read_weights_document(),
    )
    table.loc[holdout_indices, ["a", "kind"]] = 1e6, "pink"
    assert run_training(dslr, table, "--holdout 0.2 --tune")["tuning"] == first["tuning"]
    assert read_weights_document() == original_weights


def test_tuning_validates_before_the_holdout_and_refits_on_all_training_rows(dslr):
    table = generate_dated_table()
    report = run_training(
        dslr, table, "--date day --holdout 30d --validation 42d -C 0.01,1 --half-life 20,0"
    )
    tuning, tuned_weights = report["tuning"], read_weight_matrix()
    assert [(row["C"], row["half_life"]) for row in tuning["grid"]] == [
        (0.01, 20),
        (0.01, None),
        (1, 20),
        (1, None),
    ]
    training_table = table.sort_values("day").head(340)
    validation_scores = run_training(
        dslr, training_table, "--date day --holdout 42d -C 1 --half-life 20"
    )["holdout"]
    assert tuning["grid"][2]["brier"] == pytest.approx(validation_scores["brier"])
    run_training(
        dslr,
        training_table,
        f"--date day -C {tuning['chosen']['C']} --half-life "
        f"{tuning['chosen']['half_life'] or 'inf'}",
    )
    assert read_weight_matrix() == pytest.approx(tuned_weights, abs=1e-6)


def test_tuning_breaks_ties_by_smallest_c_then_longest_half_life():
    scores = {0.03: 0.2290, 0.1: 0.2287, 0.3: 0.22854, 1: 0.22851, 3: 0.22846}
    grid = {
        Hyperparameters(1 / c, days): brier
        for c, brier in scores.items()
        for days in (180, math.inf, 365)
    }
    assert (select_best_hyperparameters(grid).c, select_best_hyperparameters(grid).half_life) == (
        0.3,
        math.inf,
    )


def test_half_life_decay_multiplies_the_row_weights(dslr):
    table = generate_dated_table().assign(w=np.arange(400) % 3 + 1.5)
    run_training(dslr, table, "--date day --half-life 50 --weight w")
    w = table["w"] * 2.0 ** -((table["day"].max() - table["day"]).dt.days / 50)
    x = standardize_with_sklearn(table[["a", "b", "c", "kind"]])
    expected = compute_sklearn_probabilities(
        x, table["y"], sample_weight=w * table["w"].sum() / w.sum()
    )
    assert np.abs(dslr.predict_probabilities("data.csv") - expected).max() < 1e-6


@pytest.mark.parametrize(
    "date_format",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y%m%d",
        "%Y-%m-%dT23:30:00+09:00",
        "%m/%d/%Y 9:15 PM",
    ],
)
def test_date_column_parses_common_formats(dslr, date_format):
    table = generate_dated_table(80)
    metadata = read_metadata(table.assign(day=table["day"].dt.strftime(date_format)), date="day")
    assert metadata.days.tolist() == [day.toordinal() for day in table["day"]]


def test_ambiguous_and_invalid_dates_are_rejected(dslr):
    content = "x,day,y / 1,01/02/2024,a / 2,03/02/2024,b"
    assert "--date-format %d/%m/%Y" in dslr.run_failing(
        "train", write_csv(content), "--target", "y", "--date", "day"
    )
    assert np.diff(read_metadata(content, date="day", date_format="%m/%d/%Y").days).tolist() == [60]
    for cell in ("2024-02-30", "", "13/03/2024"):
        path = write_csv(f"x,day,y / 1,2024-01-01,a / 2,2024-01-02,b / 3,{cell},a")
        assert "line 4" in dslr.run_failing("train", path, "--target", "y", "--date", "day")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--date day --holdout 2030-01-01", "nothing to score"),
        ("--date day --holdout 999d", "nothing to fit"),
        ("--cv 401", "fewer folds"),
        ("--holdout 42d", "needs --date"),
        ("--half-life 9", "need --date"),
    ],
)
def test_train_rejects_infeasible_splits(dslr, options, expected_message):
    assert expected_message in dslr.run_failing(
        "train", write_csv(generate_dated_table()), "--target", "y", *options.split()
    )


def test_cross_validation_warns_about_a_class_absent_from_a_training_fold(dslr):
    table = generate_table()
    table.loc[0, "y"] = "rare"
    assert (
        "no training row has class 'rare'"
        in dslr("train", write_csv(table), "--target", "y", "--cv", 3).err
    )


def test_null_model_uses_the_training_class_proportions(dslr):
    days = pd.date_range("2024-01-01", periods=100)
    table = pd.DataFrame({"day": days, "x": np.arange(100) % 7, "y": [0, 0, 0, 1] * 20 + [1] * 20})
    baseline = dslr.train(table, "--date", "day", "--holdout", "20d")["holdout"]["baseline"]
    assert (baseline["accuracy"], baseline["log_loss"]) == (0, pytest.approx(np.log(4)))


def test_cross_validation_interval_is_inflated_for_overlapping_training_sets(dslr):
    from scipy import stats

    cv = dslr.train(generate_table(), "--cv", 5)["cv"]
    independent_interval = stats.binomtest(round(300 * cv["accuracy"]), 300).proportion_ci(
        method="wilson"
    )
    ratio = np.ptp(cv["accuracy_interval"]) / np.ptp(independent_interval)
    assert ratio == pytest.approx(1.5**0.5, rel=0.01)


def test_null_model_uses_the_row_weights(dslr):
    table = generate_table()
    table["w"] = np.where(table["y"] == "k1", 9.5, 0.5)
    expected = table["w"][table["y"] == "k1"].sum() / table["w"].sum()
    baseline = dslr.train(table, "--weight", "w", "--holdout", 0.5)["holdout"]["baseline"]
    assert baseline["accuracy"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("correct_count", "expected"), [(52, False), (60, True)])
def test_gain_within_its_standard_error_does_not_beat_the_null_model(dslr, correct_count, expected):
    truth = pd.DataFrame({"id": range(100), "y": ["a", "b"] * 50})
    p = np.where((truth["y"] == "b") == (truth["id"] < correct_count), 0.51, 0.49)
    predictions = truth.assign(y=np.where(p > 0.5, "b", "a"), **{"P(a)": 1 - p, "P(b)": p})
    assert (
        dslr.run_json("evaluate", write_csv(predictions, "p.csv"), write_csv(truth))[
            "beats_base_rate"
        ]
        == expected
    )
