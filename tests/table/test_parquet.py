"""Parquet directories, pandas metadata and output types."""

import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, generate_table, write_csv


def test_directory_of_parts_is_read_in_natural_order(dslr, monkeypatch):
    table = generate_table()
    table.loc[:24, "kind"] = None
    expected_report = dslr.train(table)
    expected = dslr.predict_table("data.csv", "--proba")
    Path("parts/_temporary").mkdir(parents=True)
    for name in ("_SUCCESS", ".part.0.parquet.crc", "_temporary/part.0.parquet"):
        Path("parts", name).write_text("x")
    Path("parts/part.13.parquet").touch()
    pq.write_table(pa.table({name: [] for name in table}), "parts/part.12.parquet")
    for index in range(12):
        part = table[25 * index : 25 * index + 25].astype({"kind": object})
        if index == 0:
            part["kind"] = None  # Its type is null in this part.
        part.to_parquet(f"parts/part.{index}.parquet", index=False)
    assert dslr.run_json("train", "parts", "--target", "y") == expected_report
    monkeypatch.setattr("lib.table.parquet._CHUNK_CELLS", 200)
    assert dslr.predict_table("parts", "--proba").equals(expected)


def test_hive_partitions_become_columns(dslr):
    table = generate_table().assign(id=np.arange(300), year=2020 + np.arange(300) % 3)
    table["kind"] = table["kind"].replace({"red": "red/pink", "blue": None})
    dslr.train(table)
    options = ["--proba", "--keep", "kind,year"]
    expected = dslr.predict_table("data.csv", *options)
    pq.write_to_dataset(pa.table(table), "run=1/parts", partition_cols=["kind", "year"])
    actual = dslr.predict_table("run=1/parts/", *options)
    assert actual.set_index("id").loc[expected["id"]].reset_index().equals(expected)
    # A new process checks that the command does not disable pyarrow for a directory.
    command = [sys.executable, ROOT / "describe.py", "run=1/parts", "--all"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "run" not in output


def test_directory_without_valid_parts_gives_a_one_line_error(dslr):
    Path("parts").mkdir()
    assert "parts: there are no rows" in dslr.run_failing("describe", "parts")
    write_csv(generate_table(), "parts/a.csv")
    assert "cannot read parts" in dslr.run_failing("describe", "parts")


@pytest.mark.parametrize(("index_name", "id_name"), [("id", "id"), (None, "Index")])
def test_range_index_is_kept_as_the_id(dslr, monkeypatch, index_name, id_name):
    table = generate_table().set_axis(pd.RangeIndex(1000, 1600, 2, name=index_name))
    table.to_parquet("data.parquet")
    dslr("train", "data.parquet", "--target", "y")
    monkeypatch.setattr("lib.table.parquet._CHUNK_CELLS", 200)
    assert dslr.predict_table("data.parquet")[id_name].astype(int).tolist() == list(table.index)


def test_range_index_continues_across_parts(dslr):
    table = generate_table()
    dslr.train(table)
    Path("parts").mkdir()
    table[:100].to_parquet("parts/0.parquet")
    table[200:].to_parquet("parts/1.parquet")
    ids = dslr.predict_table("parts")["Index"].astype(int).tolist()
    assert ids == [*range(100), *range(200, 300)]


def test_integer_categorical_is_a_category(dslr):
    table = generate_table().assign(grade=np.arange(300) % 4)
    table.astype({"grade": "category"}).to_parquet("data.parquet")
    expected = dslr.train(table, "--categorical", "grade")
    assert dslr.run_json("train", "data.parquet", "--target", "y") == expected


def test_output_keeps_the_types_and_nulls_of_id_and_kept_columns(dslr, monkeypatch):
    kept = {
        "count": pa.array([None, None, 3], pa.int16()),
        "ratio": pa.array([None, 0.1, 2], pa.float32()),
        "price": pa.array([None, Decimal("1.10"), Decimal("2.00")]),
        "day": pa.array([None, date(2024, 1, 31), date(1800, 1, 1)]),
        "seen": pa.array([None, 0, 1], pa.timestamp("ms", "Asia/Tokyo")),
        "note": pa.array([None, "", " 12"]),
        "tags": pa.array([None, ["a"], []]),
        "level": pa.array([None, "x", "y"]).dictionary_encode(),
    }
    ids = pa.array([2**63 + 1, 2, 3], pa.uint64())
    dslr.train(generate_table())
    source = pa.table({"id": ids, **generate_table(3).to_dict("list"), **kept})
    pq.write_table(source, "data.parquet")
    monkeypatch.setattr("lib.table.parquet._CHUNK_CELLS", 1)
    for name in ("out.parquet", "out.xlsx"):
        dslr("predict", "data.parquet", "--id", "id", "--keep", ",".join(kept), "-o", name)
    output = pq.read_table("out.parquet")
    for name in ("id", *kept):
        assert output[name].type == source[name].type
        assert output[name].to_pylist() == source[name].to_pylist()
    _, first, second, third = openpyxl.load_workbook("out.xlsx").active.values
    assert (first[0], *set(first[2:])) == (str(2**63 + 1), None)
    assert (second[3], second[4], second[5].date()) == (0.1, 1.1, date(2024, 1, 31))
    assert (second[6].hour, third[5]) == (9, "1800-01-01")


def test_out_of_sample_predictions_keep_the_id_type(dslr):
    generate_table().assign(id=np.arange(300, dtype=np.int32) + 5).to_parquet("data.parquet")
    dslr("train", "data.parquet", "--target", "y", "--cv", 3, "--predictions", "out.parquet")
    ids = pd.read_parquet("out.parquet")["id"]
    assert (ids.dtype, ids.tolist()) == (np.int32, list(range(5, 305)))


def test_output_from_csv_has_integer_row_numbers_and_null_blanks(dslr):
    dslr.train(generate_table())
    write_csv(generate_table(3).assign(note=["007", "", "x"]))
    dslr("predict", "data.csv", "--keep", "note", "-o", "out.parquet")
    output = pq.read_table("out.parquet").to_pydict()
    assert (output["Index"], output["note"]) == ([0, 1, 2], ["007", None, "x"])


def test_output_cannot_replace_a_part_of_the_input(dslr):
    dslr.train(generate_table())
    Path("parts").mkdir()
    generate_table().to_parquet("parts/0.parquet")
    message = dslr.run_failing("predict", "parts", "-o", "parts/0.parquet")
    assert "inside an input directory" in message
