"""Column roles are inferred once, from both column names and values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_metadata, read_weights_document, write_csv

from lib.model_selection.splits import iter_folds, split_holdout

ROW_INDICES = np.arange(300)
SHUFFLED_INDICES = np.random.default_rng(0).permutation(300)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *(
            (name, ROW_INDICES + 1)
            for name in ("rownames", "RowNumber", "X", "Obs", "Sl. No", "anything")
        ),
        ("sparse", np.sort(np.random.default_rng(0).choice(900, 300, replace=False))),
        ("shuffled", SHUFFLED_INDICES),
        ("tens", 5000 - 10 * ROW_INDICES),
        ("id", np.minimum(ROW_INDICES, 295)),
        ("id", ROW_INDICES % 150 + 1),
        ("phone", 3_800_000 + SHUFFLED_INDICES * 997),
        ("CLIENTNUM", 700_000 + SHUFFLED_INDICES * 997),
        ("reference", 700_000_000 + SHUFFLED_INDICES * 99_701),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("options", [[], ["--holdout", 0.3]])
def test_row_counter_or_identifier_is_excluded_unless_requested(dslr, name, values, options):
    table = generate_table().sort_values("y").assign(**{name: values})
    assert name in dslr.train(table, *options)["left_out"]
    assert dslr.train(table, "--features", f"a,{name}")["features"] == ["a", name]


@pytest.mark.parametrize(
    ("name", "values", "expected_role"),
    [
        ("StoreID", ROW_INDICES % 7, "category"),
        ("diagnosis", np.resize(["008.45", "038.11", "250.01"], 300), "category"),
        ("clause", np.resize(["1-1-11", "1-2-11"], 300), "category"),
        ("state", [f"s{code}x" for code in SHUFFLED_INDICES % 51], "category"),
        ("zip", 10_000 + SHUFFLED_INDICES % 60 * 13, "category"),
        ("sales_to_date", 1500 + SHUFFLED_INDICES**2 // 2, "number"),
        ("day", ROW_INDICES % 30, "number"),
        ("index", ROW_INDICES % 11 / 4, "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_features_resembling_ids_or_dates_keep_their_roles(dslr, name, values, expected_role):
    dslr.train(generate_table().assign(**{name: values}))
    assert {feature["name"]: feature["role"] for feature in read_weights_document()["features"]}[
        name
    ] == expected_role


def test_sequential_column_is_kept_if_it_is_the_only_feature(dslr):
    assert dslr.train(pd.DataFrame({"dose": range(1, 21), "y": [0, 0, 1, 0, 1] * 4}))[
        "features"
    ] == ["dose"]


@pytest.mark.parametrize(
    "content",
    [",x,y / 0,1,no / 1,2,yes / 0,3,no / 1,4,yes", "index,y / 5,no / 0.5,yes / 5,no / 2,yes"],
)
def test_evaluate_on_training_table_matches_training_accuracy(dslr, content):
    accuracy = dslr.train(content)["accuracy"]
    dslr("predict", "data.csv")
    assert dslr.run_json("evaluate", "predictions.csv", "data.csv")["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("column", "options"),
    [("patient_id", {}), ("ward", {"group": "ward"}), ("case", {"id": "case"})],
)
def test_train_and_test_splits_share_no_cluster(dslr, column, options):
    cluster_ids = SHUFFLED_INDICES // 4
    metadata = read_metadata(
        generate_table().assign(visit_id=np.minimum(ROW_INDICES, 298), **{column: cluster_ids}),
        cv=5,
        **options,
    )
    for split in (*iter_folds(metadata, 5, 0), split_holdout(metadata, 0.2, 0, "")):
        assert not set(cluster_ids[split.train_indices]) & set(cluster_ids[split.test_indices])
        assert len(split.test_indices) == pytest.approx(60, abs=8)


def test_clustered_cross_validation_prevents_inflated_accuracy(dslr):
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.normal(size=(60, 40))).add_prefix("x").assign(y=np.arange(60) % 2)
    table = patients.loc[patients.index.repeat(5)].rename_axis("patient_id").reset_index()
    assert dslr.train(table, "--cv", 5)["cv"]["accuracy"] < 0.7
    assert dslr.train(table.drop(columns="patient_id"), "--cv", 5)["cv"]["accuracy"] < 0.7
    assert dslr.train(table, "--cv", 5, "--independent")["cv"]["accuracy"] > 0.9


def test_editing_holdout_cells_leaves_weights_file_unchanged(dslr):
    table = (
        generate_table()
        .assign(size=ROW_INDICES % 4, day=pd.date_range("2024-01-01", periods=300))
        .astype({"size": object, "b": object})
    )
    options = ["train", "data.csv", "--target", "y", "--date", "day", "--holdout", "90d"]
    write_csv(table), dslr(*options)
    expected = Path("weights.json").read_bytes()
    table.loc[210:, ["size", "b", "kind"]] = "4+", "1,5", "NA"
    write_csv(table)
    assert "'4+' is not a number" in dslr(*options).err
    assert Path("weights.json").read_bytes() == expected


def test_folds_use_the_roles_and_brier_scale_of_the_full_dataset(dslr):
    table = generate_table().assign(
        day=pd.date_range("2024-01-01", periods=300),
        late=np.where(ROW_INDICES < 200, 0, ROW_INDICES % 7),
    )
    table.loc[290:, "y"] = "k2"
    table["y"] = np.where(ROW_INDICES < 290, np.where(SHUFFLED_INDICES % 2, "k0", "k1"), "k2")
    brier_scores = [
        fold["brier"] for fold in dslr.train(table, "--date", "day", "--cv", 5)["cv"]["folds"]
    ]
    assert min(brier_scores) > 0.45


def test_near_perfect_accuracy_warning_names_the_leaking_columns(dslr):
    home, away = np.random.default_rng(0).integers(16, size=(2, 2000))
    table = generate_table(2000).assign(home=home, away=away, y=home > away)[home != away]
    stderr = dslr("train", write_csv(table), "--target", "y").err
    assert all(phrase in stderr for phrase in ("'home'", "'away'", "leak"))
    assert "'a'" not in stderr


def test_report_flags_nonlinearity_and_a_model_no_better_than_null(dslr):
    rng = np.random.default_rng(0)
    quadratic, linear, noise = rng.normal(size=(3, 2000))
    table = pd.DataFrame(
        {"quadratic": quadratic, "linear": linear, "y": quadratic**2 + linear + noise > 1}
    )
    assert dslr.train(table)["curved"] == ["quadratic"]
    out = dslr("train", "data.csv", "--target", "y", "--cv", 3).out
    assert ("--flexible" in out, "no better" in out) == (True, False)
    out = dslr("train", write_csv(table.assign(y=noise > 0)), "--target", "y", "--cv", 3).out
    assert ("--flexible" in out, "no better than the null model" in out) == (False, True)


def test_frequency_weights_apply_to_fit_and_metrics(dslr):
    report = dslr.train("dose,y,n / 0,0,900 / 0,1,100 / 1,0,200 / 1,1,800", "--weight", "n")
    assert dslr.predict_probabilities("data.csv")[1:3, 1].round(2).tolist() == [0.1, 0.8]
    assert report["accuracy"] == pytest.approx(0.85)


@pytest.mark.parametrize("optimizer", ["lbfgs", "newton", "batch"])
def test_outlier_is_not_treated_as_separation(dslr, optimizer):
    dslr.train("x,y / 1,a / 2,b / 3,a / 4,b", "--l2", 0)
    expected = dslr.predict_probabilities("data.csv")
    dslr.train("x,y / 1,a / 2,b / 3,a / 4,b / 999999999,b", "--l2", 0, "--optimizer", optimizer)
    assert dslr.predict_probabilities("data.csv")[:4] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("optimizer", ["lbfgs", "newton", "batch"])
def test_collinear_columns_converge_quickly_and_are_reported(dslr, optimizer):
    table = generate_table().dropna()
    assert (
        dslr.train(
            table.assign(inch=(table["b"] / 2.54).round(6)), "--l2", 0, "--optimizer", optimizer
        )["iterations"]
        < 300
    )
    assert "b, inch" in dslr("train", "data.csv", "--target", "y", "--l2", 0).err


def test_tuning_preserves_the_coefficient_with_a_rare_class(dslr):
    rng = np.random.default_rng(1)
    x = rng.normal(size=100_000)
    table = pd.DataFrame({"x": x.round(4), "y": 1.5 * x - 7.9 + rng.logistic(size=100_000) > 0})
    coefficients = dslr.train(table, "--tune", "--summary")["summary"]["classes"]["True"]
    assert coefficients[1]["coefficient"] == pytest.approx(1.5, abs=0.25)


def test_reference_regression_cases_give_expected_results(dslr, reference):
    def train_reference(name, options):
        return dslr.run_json("train", reference / f"{name}.csv", *options.split())

    assert round(train_reference("faults/sodium", "--target y")["accuracy"], 2) == 0.76
    report = train_reference("faults/late_level", "--target y --date day --cv 5")
    assert report["accuracy"] == pytest.approx(report["cv"]["accuracy"], abs=0.02)
    coefficients = train_reference(
        "suite/credit_train", "--target Status --positive bad --summary"
    )["summary"]["classes"]["bad"]
    assert next(row for row in coefficients if row["term"] == "Job=(missing)")["odds_ratio"] < 3
    for name, optimizer in (("inches", "lbfgs"), ("inches", "batch"), ("celsius", "newton")):
        assert (
            len(
                train_reference(
                    f"faults/{name}", f"--target y --l2 0 --optimizer {optimizer} --summary"
                )["summary"]["collinear"]
            )
            == 2
        )
    decay_options = "--target map_winner --features rank_1,rank_2,starting_ct,_map "
    decay_options += "--date date --half-life 90 --holdout 42d"
    assert (
        train_reference("matches/csgo_results", f"{decay_options} --optimizer sgd")["loss"]
        < 1.01 * train_reference("matches/csgo_results", decay_options)["loss"]
    )
    assert (
        "makes almost no errors"
        in dslr("train", reference / "matches/csgo_results.csv", "--target", "match_winner").err
    )


def test_duplicate_rows_cause_no_false_leakage_warning(dslr):
    table = pd.concat([generate_table().dropna()] * 5)
    assert "leak" not in dslr("train", write_csv(table), "--target", "y").err
