"""The predict command, and loading of current, legacy and corrupted weights files."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import (
    FIXTURES,
    HOUSE,
    ROOT,
    TEST,
    TRAIN,
    WEIGHTS,
    generate_table,
    read_weights_document,
    write_csv,
)

import lib
from lib.model.weights_file import _ENCODERS


def write_weights_file(intercepts, weights):
    """Write a weights file with `intercepts` and `weights`, for standardized features."""
    classes = list(intercepts) if len(intercepts) > 1 else ["no", *intercepts]
    document = read_weights_document(WEIGHTS) | {
        "target": "y",
        "classes": classes,
        "positive": classes[1] if len(classes) == 2 else None,
        "features": [
            {"role": "number", "name": name, "fill": 0, "centre": 0, "scale": 1} for name in weights
        ],
        "models": [
            {"class": name, "intercept": value, "weights": weights}
            for name, value in intercepts.items()
        ],
    }
    return write_csv(json.dumps(document), "weights.json")


def test_houses_csv_matches_the_assignment_format(dslr):
    dslr("predict", TEST, WEIGHTS)
    content = Path("houses.csv").read_bytes()
    header, *rows, end = content.decode().split("\n")
    assert (header, end) == (f"Index,{HOUSE}", "")
    assert [row.split(",")[0] for row in rows] == list(map(str, range(400)))
    assert {row.split(",")[1] for row in rows} == {
        "Gryffindor",
        "Hufflepuff",
        "Ravenclaw",
        "Slytherin",
    }
    assert dslr("predict", WEIGHTS, "-o", "-", TEST).out.encode() == content


def test_prediction_is_independent_of_other_rows(dslr):
    all_predictions = dslr.predict_table(TEST, WEIGHTS, "--proba")
    assert all_predictions.iloc[:, 2:].astype(float).sum(axis=1).tolist() == pytest.approx(
        [1] * 400, abs=1e-9
    )
    table = pd.read_csv(TEST)
    for row in table.index[table["Herbology"].isna()][:3]:
        single_prediction = dslr.predict_table(
            write_csv(table.iloc[[row], ::-1]), WEIGHTS, "--proba"
        )
        assert single_prediction.iloc[0].equals(all_predictions.iloc[row])


def test_missing_column_error_names_the_column(dslr):
    assert "no column 'Flying'" in dslr.run_failing(
        "predict", write_csv(pd.read_csv(TEST).drop(columns="Flying")), WEIGHTS
    )


def test_predict_handles_extreme_scores(dslr):
    path = write_csv("x / 0")
    write_weights_file({"a": 40, "b": 50, "c": 45}, {"x": 9})
    assert dslr.predict_table(path)["y"].tolist() == ["b"]
    write_weights_file({"a": -1000, "b": -1001, "c": -1002}, {"x": 9})
    assert dslr.predict_probabilities(path)[0] == pytest.approx(
        [0.665241, 0.244728, 0.090031], abs=1e-6
    )
    assert "line 3" in dslr.run_failing("predict", write_csv("x / 1 / 1e308"))


def test_threshold_sets_the_predicted_class_of_binary_models_only(dslr):
    write_weights_file({"yes": 0}, {"x": 1})
    path = write_csv("x / -1 / 0.5 / 2")
    for threshold, expected in ((0.5, "no yes yes"), (0.7, "no no yes"), (0.2, "yes yes yes")):
        assert dslr.predict_table(path, "--threshold", threshold)["y"].tolist() == expected.split()
    assert "two classes" in dslr.run_failing("predict", TEST, WEIGHTS, "--threshold", 0.7)


@pytest.mark.parametrize("levels", [("01", "02"), ("1.0", "2.0"), ("TRUE", "FALSE")])
def test_predict_preserves_id_and_label_text_with_missing_values(dslr, levels):
    first, second = levels
    rows = " / ".join(f"00{row},{levels[row % 2]},{levels[row % 2]}" for row in range(8))
    dslr("train", write_csv(f"id,k,y / {rows}"), "--target", "y", "--categorical", "k")
    predictions = dslr.predict_table(write_csv(f"id,k / 007,{first} / 1.50,{second} / 9,"))
    assert predictions.iloc[:2].to_numpy().tolist() == [["007", first], ["1.50", second]]


def test_escaped_formulas_still_match_in_evaluate(dslr):
    labels = ["=1+1", "-1", "+", "<=50K", "@sum", "a,b"]
    table = pd.DataFrame(
        {"id": ["=A1", "-5", *range(22)], "k": list("abcdef") * 4, "y": labels * 4}
    )
    dslr("train", write_csv(table), "--target", "y")
    dslr("predict", "data.csv", "--proba")
    written = pd.read_csv("predictions.csv", dtype=str)
    assert written["y"][:6].tolist() == ["'=1+1", "-1", "+", "<=50K", "'@sum", "a,b"]
    assert written["id"][:2].tolist() == ["'=A1", "-5"]
    assert dslr.run_json("evaluate", "predictions.csv", write_csv(table[::-1]))["accuracy"] == 1


def test_predict_applies_saved_na_values(dslr):
    dslr(
        "train",
        write_csv(generate_table().fillna(-999)),
        "--target",
        "y",
        "--na",
        "-999",
        "--features",
        "a,kind",
    )
    with_sentinel, with_empty_cell = dslr.predict_probabilities(
        write_csv("a,kind / -999,red / ,red")
    )
    assert with_sentinel.tolist() == with_empty_cell.tolist()


def test_explain_matches_hand_computed_score(dslr):
    write_weights_file(
        {"yes": 0.2785},
        dict(zip("abcdef", [0.0523, 0.0518, 0.0504, 0.0424, 0.0424, 0.0761], strict=True)),
    )
    breakdown = dslr.run_json("predict", write_csv("a,b,c,d,e,f / 1,1,1,1,1,0.5"), "--explain", 0)[
        "predicted"
    ]
    assert (round(breakdown["score"], 3), round(breakdown["probability"], 2)) == (0.556, 0.64)
    assert (breakdown["probability"], breakdown["odds"]) == pytest.approx(
        (0.6355, np.exp(0.55585)), abs=1e-4
    )
    assert [row["feature"] for row in breakdown["contributions"]] == list("abcdef")
    assert not Path("predictions.csv").exists()


@pytest.mark.parametrize("row", range(4))
def test_printed_contributions_sum_to_score_and_match_prediction(dslr, row):
    table = generate_table(classes=3)
    table.loc[row, "b"] = np.nan
    dslr("train", write_csv(table), "--target", "y")
    out = dslr("predict", "data.csv", "--explain", row).out
    assert "(imputed)" in out
    cells = [line.split() for line in out.splitlines()[3:]]
    for column in (-2, -1):
        *contributions, score = (round(1e6 * float(line[column])) for line in cells[:6])
        assert sum(contributions) == score
    top_two = np.sort(dslr.predict_probabilities("data.csv")[row])[:0:-1]
    assert list(map(float, cells[-1][1:])) == pytest.approx(top_two, abs=1e-6)
    assert "0 rows with Index 'x'" in dslr.run_failing("predict", "data.csv", "--explain", "x")


FIXTURE_NAMES = sorted(
    path.name.removesuffix("_expected.csv") for path in FIXTURES.glob("*_expected.csv")
)


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_weights_fixture_gives_expected_predictions(dslr, name):
    actual = dslr.predict_table(
        FIXTURES / f"{name[:2]}_rows.csv", FIXTURES / f"{name}.json", "--proba"
    )
    expected = pd.read_csv(FIXTURES / f"{name}_expected.csv", dtype=str)
    actual = actual.iloc[:, : expected.shape[1]]  # Later releases may append columns.
    assert list(actual) == list(expected)
    assert actual.iloc[:, :2].equals(expected.iloc[:, :2])
    assert np.allclose(
        actual.filter(like="P(").astype(float),
        expected.filter(like="P(").astype(float),
        rtol=1e-8,
        atol=0,
    )


def test_fixtures_cover_every_weights_file_field(dslr):
    """Each field of the current format version is non-empty in at least one of its fixtures."""
    dslr("train", TRAIN)
    documents = [read_weights_document(FIXTURES / f"{name}.json") for name in FIXTURE_NAMES]
    documents = [
        document
        for document in documents
        if document["version"] == read_weights_document()["version"]
    ]
    features = [item for document in documents for item in document["features"]]
    assert {item["role"] for item in features} == set(_ENCODERS)
    assert {document["multiclass"] for document in documents} == {
        None,
        "softmax",
        "ordinal",
        "one-vs-all",
    }
    assert {document["threshold"] for document in documents} > {0.5}
    assert set(read_weights_document()) == set(documents[0])
    sections = [
        documents,
        features,
        [document["history"] for document in documents if document["history"]],
        [number_format for document in documents for number_format in document["numbers"].values()],
        [definition for document in documents for definition in document["derived"]],
    ]
    for items in sections:
        fields = {key for item in items for key in item}
        assert {key for item in items for key in item if item[key]} == fields


@pytest.mark.parametrize("name", FIXTURE_NAMES)
def test_weights_fixture_survives_save_round_trip(dslr, name):
    lib.load(FIXTURES / f"{name}.json").save("resaved.json")
    rows = FIXTURES / f"{name[:2]}_rows.csv"
    assert dslr.predict_table(rows, "resaved.json", "--proba").equals(
        dslr.predict_table(rows, FIXTURES / f"{name}.json", "--proba")
    )


def test_committed_weights_match_training_output(dslr):
    committed = ROOT / "weights.json"
    if (
        not read_weights_document(committed)["training"].get("generated_data")
        or read_weights_document(committed)["training"]["optimizer"] != "batch"
    ):
        pytest.skip("weights.json was retrained with other data or another optimizer")
    dslr("train", TRAIN)
    assert read_weights_document()["left_out"] == read_weights_document(committed)["left_out"]
    assert dslr.predict_probabilities(TEST) == pytest.approx(
        dslr.predict_probabilities(TEST, committed), abs=1e-7
    )


def test_version_1_hogwarts_weights_match_current_training(dslr):
    dslr("train", TRAIN)
    assert dslr.predict_probabilities(TEST) == pytest.approx(
        dslr.predict_probabilities(TEST, WEIGHTS), abs=1e-6
    )


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda text: text[:500], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: '{"weights": [1, 2]}', "not a DSLR weights file"),
        (lambda text: text.replace('"version": 1', '"version": 5'), "newer"),
        (lambda text: text.replace('"scale": ', '"scale": -'), "'scale'"),
        (lambda text: text.replace('"intercept": ', '"intercept": NaN, "was": '), "'intercept'"),
        (lambda text: "[" * 200_000, "deeply nested"),
        (lambda text: text + " " * (65 << 20), "too large"),
    ],
)
def test_predict_rejects_invalid_weights_file(dslr, corrupt, cause):
    assert cause in dslr.run_failing(
        "predict", TEST, write_csv(corrupt(WEIGHTS.read_text()), "bad.json")
    )


@pytest.mark.parametrize("seed", range(400))
def test_corrupted_weights_file_never_causes_a_traceback(dslr, seed):
    rng = random.Random(seed)
    name = FIXTURE_NAMES[seed % len(FIXTURE_NAMES)]
    document = node = read_weights_document(FIXTURES / f"{name}.json")
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85):
            break
        node = node[key]
    node[key] = rng.choice(
        [
            None,
            True,
            -1,
            0,
            1e308,
            10**400,
            "",
            "\ud800",
            "open(1)",
            "kind",
            [],
            [[]],
            {},
            copy.deepcopy(node[key]) * 2 if isinstance(node[key], list) else 2,
        ]
    )
    path = write_csv(json.dumps(document), "corrupted.json")
    for options in (["--proba"], ["--explain", "m1" if name < "v2" else "g3"]):
        result = dslr.run("predict", FIXTURES / f"{name[:2]}_rows.csv", path, *options)
        assert result.code == 0 or (result.code, result.err.count("\n")) == (2, 1)
