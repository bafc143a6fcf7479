"""End-to-end tests on unmodified public datasets."""

import numpy as np
import pandas as pd
import pytest
from conftest import HOUSE, compute_sklearn_probabilities, standardize_with_sklearn

# The dataset, its target column, and scikit-learn's 5-fold cross-validated accuracy.
TABLES = [
    ("everyday/titanic_train", "Survived", 0.79),
    ("everyday/penguins", "species", 0.99),
    ("everyday/bank", "y", 0.90),
    ("everyday/winequality-red", "quality", 0.60),
    ("everyday/adult_train", "target", 0.85),
    ("everyday/telco_churn", "Churn", 0.80),
    ("everyday/breast_cancer", "diagnosis", 0.98),
    ("everyday/fr_azodyn", "Variété", None),
    ("hogwarts/dataset_train", HOUSE, 0.98),
    ("published/SAheart", "chd", None),
    ("published/admissions", "admit", None),
]


def get_dialect_options(name):
    return ["--encoding", "cp1252"] if "azodyn" in name else []


@pytest.mark.parametrize(("name", "target", "accuracy"), TABLES)
def test_every_command_runs_with_default_options_and_a_target(
    dslr, reference, name, target, accuracy
):
    path = reference / f"{name}.csv"
    assert dslr.run_json("describe", path, *get_dialect_options(name))
    for plot in ("histogram", "scatter_plot", "pair_plot"):
        assert (
            f"Saved {plot}.png"
            in dslr(plot, path, "--target", target, *get_dialect_options(name)).out
        )
    report = dslr.run_json("train", path, "--target", target, "--cv", 5, *get_dialect_options(name))
    assert accuracy is None or report["cv"]["accuracy"] == pytest.approx(accuracy, abs=0.01)
    dslr("predict", path, "-o", "out.csv", *get_dialect_options(name))
    assert (
        dslr.run_json("evaluate", "out.csv", path, *get_dialect_options(name))["accuracy"]
        == report["accuracy"]
    )


@pytest.mark.parametrize(("name", "target"), [table[:2] for table in TABLES])
def test_deterministic_optimizers_match_sklearn_probabilities(dslr, reference, name, target):
    path = reference / f"{name}.csv"
    uses_semicolons = any(word in name for word in ("bank", "wine", "azodyn"))
    french_dialect = {"encoding": "cp1252", "decimal": ","} if get_dialect_options(name) else {}
    table = pd.read_csv(
        path,
        sep=";" if uses_semicolons else ",",
        skipinitialspace=True,
        na_values="?",
        **french_dialect,
    )
    expected = None
    for optimizer in ("batch", "lbfgs", "newton"):
        report = dslr.run_json(
            "train",
            path,
            "--target",
            target,
            "--features",
            "all",
            "--optimizer",
            optimizer,
            *get_dialect_options(name),
        )
        if expected is None:
            features = table[report["features"]]
            fill_values = dict.fromkeys(
                features.select_dtypes(exclude="number"), "~missing, which sorts last"
            )
            expected = compute_sklearn_probabilities(
                standardize_with_sklearn(features.fillna(fill_values)),
                table[target],
                multiclass="one-vs-all" if target == HOUSE else "softmax",
            )
        assert (
            np.abs(dslr.predict_probabilities(path, *get_dialect_options(name)) - expected).max()
            < 1e-5
        )


def test_evaluate_matches_adult_labels_with_a_trailing_period(dslr, reference):
    dslr("train", reference / "everyday/adult_train.csv", "--target", "target")
    dslr("predict", reference / "everyday/adult_test.csv")
    assert (
        dslr.run_json("evaluate", "predictions.csv", reference / "everyday/adult_test.csv")[
            "accuracy"
        ]
        >= 0.85
    )


def test_titanic_predictions_use_the_kaggle_submission_format(dslr, reference):
    dslr("train", reference / "everyday/titanic_train.csv", "--target", "Survived")
    predictions = dslr.predict_table(reference / "everyday/titanic_test.csv")
    assert list(predictions) == ["PassengerId", "Survived"]
    assert (len(predictions), predictions.iloc[0].tolist()) == (418, ["892", "0"])


PUBLISHED_COEFFICIENTS = {
    "SAheart.csv --target chd --features tobacco,ldl,famhist,age": {
        "(intercept)": (-4.204275, 0.498348),
        "tobacco": (0.080701, 0.025515),
        "ldl": (0.167584, 0.054190),
        "famhist=Present": (0.924117, 0.223183),
        "age": (0.044042, 0.009743),
    },
    "admissions.csv --target admit --categorical rank": {
        "(intercept)": (-3.989979, 1.139951),
        "gre": (0.002264, 0.001094),
        "gpa": (0.804038, 0.331819),
        "rank=2": (-0.675443, 0.316490),
        "rank=3": (-1.340204, 0.345306),
        "rank=4": (-1.551464, 0.417832),
    },
}


@pytest.mark.parametrize("arguments", PUBLISHED_COEFFICIENTS)
def test_summary_matches_published_coefficients_and_standard_errors(dslr, reference, arguments):
    name, *options = arguments.split()
    output = dslr("train", reference / "published" / name, *options, "--l2", 0, "--summary").out
    rows = {row[0]: row for row in map(str.split, output.splitlines()) if row}
    assert {
        term: (float(rows[term][-4]), float(rows[term][-3]))
        for term in PUBLISHED_COEFFICIENTS[arguments]
    } == PUBLISHED_COEFFICIENTS[arguments]


@pytest.mark.parametrize(
    ("options", "scores", "weight"),
    [
        ("--features edge", (0.22374, 0.63902, 0.6369), 0.747776),
        ("--features edge --half-life 180", (0.22361, 0.63903, 0.6361), 0.800880),
        ("--features edge,rank_1,rank_2", (0.22304, 0.63784, 0.6372), None),
    ],
)
def test_csgo_holdout_metrics_match_reference_values(dslr, reference, options, scores, weight):
    common_options = (
        "--target match_winner --positive 1 --derive edge=log(rank_2/rank_1) --date date "
        "--holdout 2019-09-01 -C 0.3 --summary"
    )
    report = dslr.run_json(
        "train", reference / "matches/csgo_results.csv", *common_options.split(), *options.split()
    )
    holdout = report["holdout"]
    assert holdout["rows"] == 6219
    for actual, expected in ((holdout, scores), (holdout["baseline"], (0.24831, 0.68976, 0.5417))):
        assert (
            round(actual["brier"], 5),
            round(actual["log_loss"], 5),
            round(actual["accuracy"], 4),
        ) == expected
    assert weight is None or round(report["summary"]["classes"]["1"][1]["weight"], 6) == weight
