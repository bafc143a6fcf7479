"""Seeded property tests of three invariants of training and prediction.

1. A row's prediction depends neither on the other rows nor on the chunk size.
2. The saved model does not depend on which reports are requested.
3. Crossing a size threshold changes only the running time.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import TRAIN, read_weights_document, write_csv

MODEL_OPTIONS = [
    "",
    "--text note --calendar signed",
    "--flexible",
    "--count n",
    "--count n --text note",
    "--weight n --interact x,region",
    '--derive z=x*(region=="EU") --missing indicator',
]
# Each switches between two computations of one result. The values suit a table of 600 rows.
REDUCED_THRESHOLDS = {
    "lib.table.csv.source.BLOCK_BYTES": 5000,
    "lib.solvers.objective._MIN_FUSED_ROWS": 50,
    "lib.solvers.objective.MIN_PARALLEL_ROWS": 50,
    "lib.solvers.objective._MAX_SCORES": 450,
    "lib.solvers.solve._MIN_WARM_START_ROWS": 400,
    "lib.training.assignment.LARGE_ROW_COUNT": 50,
    "lib.training.problem._MAX_SAMPLE_ROWS": 50,
    "lib.model.prediction._MAX_SCORES": 30,
}


def generate_customers(seed, row_count=600, customer_count=120):
    """Return clustered rows with every column role, and with ambiguous cells."""
    rng = np.random.default_rng(seed)
    customers = rng.permutation(np.arange(row_count) % customer_count)
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(900, size=row_count), "D")
    x = rng.normal(size=row_count).round(2)
    notes = [
        " ".join(rng.choice(["late", "bill", "ok", ":)", f"w{i}"], 4)) for i in range(row_count)
    ]
    log_odds = x + 2 * rng.normal(size=customer_count)[customers] + 2 * (dates.month <= 4)
    return pd.DataFrame(
        {
            "customer_id": customers,
            "x": np.where(rng.random(row_count) < 0.05, np.nan, x),
            "price": [f"${value:,.0f}" for value in rng.uniform(100, 3000, row_count)],
            "region": rng.choice(["EU", "NA", "APAC", ""], row_count),
            "shop": [f"s{customer // 2}" for customer in customers],
            "signed": dates.strftime("%d/%m/%Y"),
            "note": np.where(
                rng.random(row_count) < 0.1, rng.choice(["NA", "EU"], row_count), notes
            ),
            "n": rng.integers(1, 4, row_count),
            "y": (log_odds + rng.logistic(size=row_count) > 0).astype(int),
        }
    )


def reduce_thresholds(monkeypatch):
    for name, value in REDUCED_THRESHOLDS.items():
        monkeypatch.setattr(name, value)


@pytest.mark.parametrize(("seed", "options"), list(enumerate(MODEL_OPTIONS)))
def test_prediction_is_independent_of_other_rows_and_of_the_chunk_size(
    dslr, monkeypatch, seed, options
):
    dslr.train(generate_customers(seed), *options.split())
    test_table = generate_customers(seed + 100, row_count=200)
    expected = dslr.predict_probabilities(write_csv(test_table))

    rng = np.random.default_rng(seed)
    subsets = [rng.choice(200, size, replace=False) for size in (1, 1, 1, 2, 7, 200)]
    is_ambiguous_date = test_table["signed"].str[:2].astype(int) <= 12
    for mask in (is_ambiguous_date, test_table["note"] == "NA", test_table["region"] == "NA"):
        subsets.append(np.flatnonzero(mask))
    for subset in subsets:
        actual = dslr.predict_probabilities(write_csv(test_table.iloc[subset]))
        assert actual == pytest.approx(expected[subset], rel=1e-8)

    reduce_thresholds(monkeypatch)
    assert dslr.predict_probabilities(write_csv(test_table)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("seed", "options"), list(enumerate(MODEL_OPTIONS)))
def test_saved_model_is_independent_of_the_requested_reports(dslr, seed, options):
    arguments = ["train", write_csv(generate_customers(seed)), "--target", "y", *options.split()]
    dslr(*arguments)
    expected = Path("weights.json").read_bytes()
    reports = [
        "--cv 3 --predictions out_of_sample.csv --min-accuracy 0 --quiet",
        "--summary --format json",
    ]
    if "--flexible" not in options:
        reports.append("--effects --report report.html")
    for report in reports:
        dslr(*arguments, *report.split())
        assert Path("weights.json").read_bytes() == expected, report


def test_saved_hogwarts_model_is_independent_of_the_requested_reports(dslr):
    dslr("train", TRAIN)
    expected = read_weights_document()
    dslr("train", TRAIN, "--cv", 3, "--effects")
    assert read_weights_document() == expected


@pytest.mark.parametrize(("seed", "options"), list(enumerate(MODEL_OPTIONS)))
def test_model_is_independent_of_the_size_thresholds(dslr, monkeypatch, seed, options):
    path = write_csv(generate_customers(seed))

    def train_and_predict():
        diagnostics = dslr("train", path, "--target", "y", *options.split()).err
        return diagnostics, read_weights_document()["left_out"], dslr.predict_probabilities(path)

    *expected, expected_probabilities = train_and_predict()
    reduce_thresholds(monkeypatch)
    *actual, actual_probabilities = train_and_predict()
    assert actual == expected
    assert actual_probabilities == pytest.approx(expected_probabilities, abs=1e-3)


@pytest.mark.parametrize("row_count", [10_000, 50_000, 100_000])
def test_one_more_row_changes_neither_the_clusters_nor_the_learned_penalty(dslr, row_count):
    rng = np.random.default_rng(0)
    patients = np.arange(row_count + 1) % 300
    labels = 2 * rng.normal(size=300)[patients] + rng.logistic(size=len(patients)) > 0
    table = pd.DataFrame(
        {"patient_id": patients, "ward": [f"w{p // 2}" for p in patients], "y": labels}
    )
    penalties = []
    for subset in (table[:-1], table):
        assert "(300 clusters)" in dslr("train", write_csv(subset), "--target", "y").err
        penalties.append(read_weights_document()["training"]["learned_l2"]["ward"])
    assert penalties[1] == pytest.approx(penalties[0], rel=0.01)
