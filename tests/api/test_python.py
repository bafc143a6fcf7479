"""The Python API returns the same results as the CLI."""

import io
import json
import multiprocessing
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import (
    DATASETS,
    FIXTURES,
    ROOT,
    TEST,
    TRAIN,
    generate_table,
    read_weights_document,
    write_csv,
)

import lib
from lib import DslrError, DslrWarning
from lib.options.dialect import Dialect
from lib.table.frame import DataFrameSource
from lib.table.table import ColumnSelection

pytestmark = pytest.mark.filterwarnings("ignore::lib.DslrWarning")


@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({}, ""),
        ({"flexible": True, "cv": 3}, "--flexible --cv 3"),
        (
            {"l2": 0, "missing": "drop", "reference": {"kind": "red"}},
            "--l2 0 --missing drop --reference kind=red",
        ),
        (
            {"C": [0.1, 1], "holdout": 0.2, "derive": {"z": "a*b"}, "drop": ["c"], "seed": 3},
            "-C 0.1,1 --holdout 0.2 --derive z=a*b --drop c --seed 3",
        ),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_api_results_match_the_cli(dslr, capsys, keywords, options, classes):
    table = generate_table(classes=classes).set_axis([f"r{row}" for row in range(300)])
    report, original_table = dslr.train(table, "--summary", *options.split()), table.copy()
    p, labels = dslr.predict_probabilities("data.csv"), dslr.predict_table("data.csv")["y"].tolist()
    for data in (table, Path("data.csv")):
        model = lib.fit(data, target="y", **keywords)
        model.save("api.json")
        assert read_weights_document("api.json") == read_weights_document()
        assert model.report["loss"] == report["loss"]
    for variant in (model, lib.load("weights.json"), pickle.loads(pickle.dumps(model))):
        actual = variant.predict_proba(table)
        assert (list(actual), list(actual.index)) == (report["classes"], list(table.index))
        assert actual.to_numpy() == pytest.approx(p)
        assert variant.predict(table).to_dict() == dict(zip(table.index, labels, strict=True))
        assert variant.predict("data.csv").tolist() == labels
        assert variant.summary().index.equals(model.summary().index)
    if "terms" not in report["summary"]:
        rows = [row for terms in report["summary"]["classes"].values() for row in terms]
        assert model.summary().query("~reference")["odds_ratio"].tolist() == [
            row["odds_ratio"] for row in rows
        ]
    assert capsys.readouterr() == ("", "")
    pd.testing.assert_frame_equal(table, original_table)


def test_fit_supports_pandas_column_dtypes(dslr):
    index = np.arange(300)
    table = generate_table().assign(
        grade=pd.Categorical(index % 3 * 10),
        kids=pd.array(np.where(index % 9, index % 4, None), "Int64"),
        member=pd.array(np.where(index % 7, index % 2 == 0, None), "boolean"),
        flag=index % 5 == 0,
        day=pd.date_range("2024-01-01", periods=300, tz="Europe/Paris"),
        kind=lambda table: table["kind"].astype("string").mask(index < 9),
        y=lambda table: table["y"] == "k1",
    )
    model = lib.fit(table, target="y", date="day", holdout=pd.Timestamp("2024-09-01"))
    dslr.train(table, "--categorical", "grade", "--date", "day", "--holdout", "2024-09-01")
    assert model.predict_proba(table).to_numpy() == pytest.approx(
        dslr.predict_probabilities("data.csv")
    )
    single_row_probabilities = pd.concat(
        model.predict_proba(table[row : row + 1]) for row in range(60)
    )
    assert single_row_probabilities.to_numpy() == pytest.approx(
        dslr.predict_probabilities("data.csv")[:60]
    )
    assert (model.classes, model.predict(table).dtype) == ([False, True], bool)
    assert model.predict_proba(table[:0]).shape == (0, 2)


@pytest.mark.parametrize("labels", [[2, 10], ["2", "10"], [0.5, 1.0]])
def test_predict_preserves_the_label_type(labels):
    table = generate_table()
    model = lib.fit(
        table.assign(y=table["y"].map(dict(zip(["k0", "k1"], labels, strict=True)))), target="y"
    )
    assert model.classes == list(model.predict_proba(table)) == labels
    assert set(model.predict(table, threshold=1e-9)) == {labels[1]}


def test_api_raises_dslr_error_and_emits_dslr_warning(dslr):
    table = generate_table()
    for data, keywords, cause in (
        (table, {"cv": 1}, "--cv"),
        (table, {"flexibel": True}, "did you mean 'flexible'"),
        (table, {"l1": 1, "optimizer": "sgd"}, "cannot take --l1"),
        (table, {"derive": 5}, "--derive"),
        (table[:0], {}, "no rows"),
        (table.to_numpy(), {}, "ndarray"),
        ("absent.csv", {}, "No such file"),
        (table.assign(a=np.where(table.index == 7, np.inf, table["a"])), {}, "row 7"),
    ):
        with pytest.raises(DslrError, match=cause):
            lib.fit(data, target="y", **keywords)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", DeprecationWarning)  # Old matplotlib warns on import.
        model = lib.fit(table, target="y", plot="a.png", output="a.json")
    assert sorted(path.name for path in Path().iterdir()) == ["a.json", "a.png"]
    with pytest.warns(DslrWarning, match="'pink' never seen") as caught:
        model.predict(table.dropna().head(20).assign(kind="pink"))
    assert caught[0].filename == __file__
    with pytest.raises(DslrError, match="no column 'a'"):
        model.predict(table.drop(columns="a"))


def test_model_repr_is_the_training_report():
    assert "Cross-validation" in repr(lib.fit(generate_table(), target="y", cv=3))


@pytest.mark.parametrize(
    "result_options", [{"scores": "home_goals,away_goals"}, {"winner_first": True}]
)
def test_fit_derives_the_target_from_a_dataframe_of_games(result_options):
    path, options = (
        DATASETS / "results.csv",
        {"date": "date", "teams": "home,away", **result_options},
    )
    from_frame = lib.fit(pd.read_csv(path).drop(columns="result"), **options)
    assert from_frame.classes == lib.fit(path, **options).classes
    assert from_frame.ratings().equals(lib.fit(path, **options).ratings())


def test_predict_accepts_dataframes_for_rating_and_version_1_models():
    results, fixtures = (
        pd.read_csv(DATASETS / f"{name}.csv", parse_dates=["date"])
        for name in ("results", "fixtures")
    )
    model = lib.fit(
        results,
        target="result",
        date="date",
        teams=("home", "away"),
        scores="home_goals,away_goals",
    )
    assert model.predict_proba(fixtures).equals(model.predict_proba(DATASETS / "fixtures.csv"))
    expected = pd.read_csv(FIXTURES / "v1_binary_expected.csv").filter(like="P(").to_numpy()
    assert lib.load(FIXTURES / "v1_binary.json").predict_proba(
        pd.read_csv(FIXTURES / "v1_rows.csv")
    ).to_numpy() == pytest.approx(expected)


def fit_and_predict(table):
    return lib.fit(table, target="y").predict_proba(table).to_numpy()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fit_uses_threads_in_a_forked_process():
    table = generate_table(70_000)
    expected = fit_and_predict(table)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_and_predict, [table]).get(timeout=120) == pytest.approx(
            expected
        )


def test_predict_proba_supports_dask_partitions():
    import dask.dataframe as dd

    model, students = lib.fit(TRAIN), pd.read_csv(TEST)
    partitions = dd.from_pandas(students, npartitions=3)
    probabilities = partitions.map_partitions(
        model.predict_proba, meta=model.predict_proba(students.head(0))
    )
    pd.testing.assert_frame_equal(
        probabilities.compute(scheduler="processes", num_workers=2), model.predict_proba(students)
    )


def test_predict_streams_chunks_and_replaces_output_atomically(dslr, monkeypatch):
    table = generate_table(20_000)
    dslr.train(table)
    expected = dslr("predict", "data.csv", "--proba", "-o", "-")
    chunk_sizes, original_predict = [], lib.model.predictor.Predictor.predict
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", 50_000)
    monkeypatch.setattr(
        "lib.model.predictor.Predictor.predict",
        lambda self, frame, *args: (
            chunk_sizes.append(frame.row_count) or original_predict(self, frame, *args)
        ),
    )
    assert dslr("predict", "data.csv", "--proba", "-o", "-") == expected
    assert max(chunk_sizes) < 2000
    write_csv("old", "predictions.csv")
    assert "line 20001" in dslr.run_failing(
        "predict", write_csv(table.astype({"a": object}).assign(a=[*table["a"][:-1], "invalid"]))
    )
    assert Path("predictions.csv").read_text() == "old\n"


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float16"])
def test_low_precision_floats_match_their_csv_values(dslr, dtype):
    dose = np.resize([0.1, 0.2, -99.9, 0.1, 0.05], 300)
    frame = pd.DataFrame({"dose": pd.Series(dose).astype(dtype), "y": dose > 0.1})
    options = {"target": "y", "na": "-99.9", "derive": {"hi": "dose>0.1"}}
    expected = lib.fit(write_csv(frame.assign(dose=dose)), **options).predict_proba("data.csv")
    model = lib.fit(frame, **options)
    assert model.predict_proba(frame).equals(expected)
    assert np.allclose(model.predict_proba(frame[:1]), expected[:1])


def test_float32_is_read_as_its_shortest_decimal_representation():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=5000) * 10.0 ** rng.integers(-9, 12, 5000)).astype(np.float32)
    table = DataFrameSource(pd.DataFrame({"x": values}), Dialect()).read_table(
        ColumnSelection(["x"])
    )
    assert table.read_numbers("x").tolist() == [float(str(value)) for value in values]


def test_fit_preserves_ordered_categorical_levels():
    frame = generate_table()
    arm = pd.Categorical(
        np.resize(["low", "placebo", "high"], 300), ["placebo", "low", "high"], True
    )
    y = pd.Categorical(frame["y"], ["k1", "k0"], ordered=True)
    frame = frame.assign(arm=arm, y=y, band=pd.cut(np.arange(300) % 20, [-1, 5, 10, 20]))
    model = lib.fit(frame, target="y", features=["arm", "band"], l2=0)
    assert model.report["positive"] == "k0"
    levels = ["arm=placebo", "arm=low", "arm=high", "band=(-1, 5]", "band=(5, 10]", "band=(10, 20]"]
    assert model.summary().index.tolist()[1:] == levels
    assert model.summary()["reference"]["arm=placebo"]


def test_fit_converts_timedelta_and_excludes_arrow_list_columns(dslr):
    arrow = pytest.importorskip("pyarrow")
    frame = generate_table().assign(
        wait=pd.to_timedelta(np.arange(300) * 7 % 50, "h"),
        tags=pd.Series(
            [[row % 3] for row in range(300)], dtype=pd.ArrowDtype(arrow.list_(arrow.int8()))
        ),
    )
    model = lib.fit(frame, target="y")
    assert (model.report["features"][-1], list(model.report["left_out"])) == ("wait", ["tags"])
    assert np.allclose(model.predict_proba(write_csv(frame)), model.predict_proba(frame))
    assert np.allclose(model.predict_proba(frame[1:2]), model.predict_proba(frame)[1:2])


def test_string_labels_are_preserved_with_an_integer_column_name():
    frame = pd.DataFrame({0: [1, 2, 3, 5], 2: ["0", "1", "0", "1"]})
    assert lib.fit(frame, target=2).classes == ["0", "1"]


def test_report_is_json_serializable():
    report = lib.fit(generate_table(), target="y", l2=0, cv=3).report
    assert report["C"] is None
    assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_fit_preserves_matplotlib_backend_and_csv_field_size_limit(tmp_path):
    program = f"""
import csv, warnings, lib
warnings.simplefilter("ignore")
limit = csv.field_size_limit()
lib.fit({str(TRAIN)!r}, plot={str(tmp_path / "fit.png")!r})
import matplotlib
assert (matplotlib.get_backend(), csv.field_size_limit()) == ("svg", limit)
"""
    environment = os.environ | {"MPLBACKEND": "svg"}
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=environment, check=True)


def test_multiclass_prediction_is_independent_of_chunk_size(dslr, monkeypatch):
    dslr.train(generate_table(classes=5))
    expected = dslr.predict_table("data.csv", "--proba")
    monkeypatch.setattr("lib.model.prediction._MAX_SCORES", 35)
    assert dslr.predict_table("data.csv", "--proba").equals(expected)


def test_chunked_dataframe_prediction_preserves_row_order(monkeypatch):
    frame = generate_table()
    model = lib.fit(frame, target="y")
    expected = model.predict_proba(frame), model.predict(frame)
    monkeypatch.setattr("lib.table.frame._CHUNK_ROWS", 64)
    assert np.allclose(model.predict_proba(frame), expected[0])
    assert model.predict(frame).equals(expected[1])
    assert np.allclose(model.predict_proba(frame[70:71]), expected[0][70:71])


def test_fit_rejects_output_path_equal_to_input(dslr):
    path = write_csv(generate_table(), "data.txt")
    with pytest.raises(DslrError, match="also uses that file"):
        lib.fit(path, target="y", output=path)
    assert Path(path).read_text().startswith("a,b,c")


@pytest.mark.parametrize(("min_accuracy", "expects_warning"), [(0.1, False), (0.999, True)])
def test_min_accuracy_warns_only_on_failure(min_accuracy, expects_warning):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lib.fit(generate_table(), target="y", cv=3, min_accuracy=min_accuracy)
    verdicts = [str(entry.message)[:4] for entry in caught if "target" in str(entry.message)]
    assert verdicts == ["FAIL"] * expects_warning


@pytest.mark.parametrize("options", [{"l2": 0, "missing": "mean", "cv": 3}, {"flexible": True}])
def test_pickle_references_only_the_model_class(options):
    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            class_names.append(f"{module}.{name}")
            return super().find_class(module, name)

    class_names = []
    model = lib.fit(generate_table(), target="y", **options)
    restored = RecordingUnpickler(io.BytesIO(pickle.dumps(model))).load()
    assert class_names == ["lib.api.model.Model"]
    assert (restored.report, restored.to_html()) == (model.report, model.to_html())
    assert restored.summary().equals(model.summary())
