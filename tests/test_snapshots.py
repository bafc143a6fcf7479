"""Snapshots of every JSON document, CSV output and weights file, over a broad set of runs.

They protect keys, column names and numeric results against refactoring. After an intended change,
rewrite them with `DSLR_UPDATE_SNAPSHOTS=1 pytest tests/test_snapshots.py`, and review the diff.
"""

import csv
import io
import json
import os
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import DATASETS, ROOT, read_weights_document, write_csv

SNAPSHOT_DIRECTORY = ROOT / "tests" / "snapshots"
# Their values are wording, or depend on the rounding of the linear algebra library.
UNSTABLE_KEYS = {"why_no_errors", "why_no_intervals", "iterations"}
MAX_CSV_ROWS = 4
TEAM_FLAGS = "--date date --teams home,away --scores home_goals,away_goals"

TRAINING_RUNS = {
    "hogwarts": "dataset_train.csv",
    "hogwarts_sgd": "dataset_train.csv --optimizer sgd --epochs 1",
    "hogwarts_minibatch": "dataset_train.csv --optimizer minibatch --epochs 5 --seed 3",
    "hogwarts_fixed_rate": "dataset_train.csv --learning-rate 0.5 --iterations 50",
    "binary_validation": "--target y --cv 3 --holdout 0.3 --cost 3:1 --min-accuracy 0 -C 0.1,1",
    "binary_inference": "--target y --l2 0 --missing indicator --effects --interact x,site",
    "clustered": "--target y --l2 0 --missing drop --group key --weight n --derive q=x*x --effects",
    "firth": "--target y --firth --missing mean --count n --features x,site",
    "elastic_net": "--target grade --l1 2 --l2 1 --cv 3",
    "softmax": "--target grade --l2 0 --missing mean --reference grade=1 --features x,site",
    "ordinal": "--target grade --multiclass ordinal --l2 0 --missing mean --cv 3 --effects",
    "one_vs_all": "--target grade --multiclass one-vs-all --optimizer newton --features selected",
    "text_and_dates": "--target y --text note --calendar day --increasing x",
    "dated": "--target y --date day --holdout 100d --half-life 200 --cv 2",
    "flexible": "--target y --flexible --drop note,day",
    "games": f"results.csv {TEAM_FLAGS} --holdout 2025-01-01 --odds home_odds,draw_odds,away_odds",
}


def generate_table():
    rng = np.random.default_rng(0)
    x, site = rng.normal(size=400).round(2), rng.choice(["n", "s", "w"], 400)
    amount = np.where(np.arange(400) % 20, rng.uniform(0, 60, 400).round(1), 10_000)
    notes = [" ".join(rng.choice(list("abcdefgh"), 4)) for _ in x]
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(800, size=400), "D")
    latent = x + 2 * x * (site == "s") + 2 * (amount > 99) + 2 * (days.year == 2022) - 1
    latent += rng.logistic(size=400)
    return pd.DataFrame(
        {
            "x": np.where(np.arange(400) % 33 == 1, np.nan, x),
            "amount": amount,
            "site": site,
            "note": notes,
            "day": days,
            "key": np.arange(400) // 4,
            "n": rng.integers(1, 4, 400),
            "y": np.where(latent > 0, "yes", "no"),
            "grade": np.digitize(latent, [-1, 1]),
        }
    )


def write_inputs(options):
    """Write the run's training file, and return its path and that of the rows to predict."""
    if options.startswith("dataset_train.csv"):
        return DATASETS / "dataset_train.csv", DATASETS / "dataset_test.csv"
    if options.startswith("results.csv"):
        odds = {"home_odds": 2.1, "draw_odds": 3.9, "away_odds": 3.2}
        games = pd.read_csv(DATASETS / "results.csv").assign(**odds)
        return write_csv(games), write_csv(
            pd.read_csv(DATASETS / "fixtures.csv").assign(**odds), "new.csv"
        )
    arguments = options.split()
    unused = [name for name in ("y", "grade", "key", "n") if name not in arguments]
    path = write_csv(generate_table().drop(columns=unused))
    return path, path


def parse_csv(text):
    def parse_cell(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    rows = list(csv.reader(io.StringIO(text)))[: 1 + MAX_CSV_ROWS]
    return [list(map(parse_cell, row)) for row in rows]


def flatten(value, path=""):
    """Yield the path and the value of every leaf, in document order."""
    if isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            yield from flatten(bool(item) if key in UNSTABLE_KEYS else item, f"{path}/{key}")
    else:
        yield path, value


def assert_matches_snapshot(name, outputs):
    path = SNAPSHOT_DIRECTORY / f"{name}.json"
    if os.environ.get("DSLR_UPDATE_SNAPSHOTS"):
        rounded = json.loads(
            json.dumps(outputs), parse_float=lambda text: float(f"{float(text):.7g}")
        )
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in rounded.items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    expected, actual = dict(flatten(read_weights_document(path))), dict(flatten(outputs))
    assert list(actual) == list(expected)
    for key, value in expected.items():
        is_float = isinstance(value, float)
        assert actual[key] == (pytest.approx(value, rel=1e-4, abs=1e-6) if is_float else value), key


@pytest.mark.parametrize("name", TRAINING_RUNS)
def test_training_and_prediction_outputs_match_the_snapshot(dslr, name):
    training_path, prediction_input_path = write_inputs(TRAINING_RUNS[name])
    options = [
        argument for argument in shlex.split(TRAINING_RUNS[name]) if not argument.endswith(".csv")
    ]
    outputs = {
        "summary.csv": parse_csv(dslr("train", training_path, *options, "--format", "csv").out)
    }
    options += ["--predictions", "unseen.csv"] * bool({"--cv", "--holdout"} & set(options))
    options += ["--ratings", "ratings.csv"] * ("--teams" in options)
    outputs["report"] = dslr.run_json("train", training_path, *options, "--summary")
    outputs["weights"] = read_weights_document()
    outputs["explanation"] = dslr.run_json("predict", prediction_input_path, "--explain", 2)
    dslr("predict", prediction_input_path, "--proba", "--reasons", 1, "-o", "predictions.csv")
    for path in map(Path, ["predictions.csv", "unseen.csv", "ratings.csv"]):
        if path.exists():
            outputs[path.name] = parse_csv(path.read_text("utf-8"))
    assert_matches_snapshot(name, outputs)


@pytest.mark.parametrize(
    ("target", "options"), [("y", "--cost 3:1 --group key"), ("grade", "--ordered")]
)
def test_evaluation_document_matches_the_snapshot(dslr, target, options):
    path = write_csv(generate_table())
    for output, features in (("first.csv", "x,site,amount"), ("second.csv", "x")):
        dslr("train", path, "--target", target, "--features", features)
        dslr("predict", path, "--proba", "-o", output)
    arguments = [
        "first.csv",
        path,
        "--against",
        "second.csv",
        "--min-accuracy",
        0,
        *options.split(),
    ]
    assert_matches_snapshot(f"evaluate_{target}", {"report": dslr.run_json("evaluate", *arguments)})


def test_description_outputs_match_the_snapshot(dslr):
    arguments = ["describe", write_csv(generate_table()), "--all", "--extended"]
    outputs = {
        "report": dslr.run_json(*arguments),
        "by_group": dslr.run_json(*arguments, "--by", "y"),
        "by_group.csv": parse_csv(dslr(*arguments, "--by", "y", "--format", "csv").out),
    }
    assert_matches_snapshot("describe", outputs)
