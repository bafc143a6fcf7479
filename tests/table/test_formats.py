"""Excel, Parquet, zipped CSV and multi-file inputs give the same results as one CSV file."""

import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv


def generate_customers():
    days = pd.date_range("2024-01-01", periods=300)
    return generate_table().assign(id=np.arange(300) + 1000, day=days, vip=np.arange(300) % 3 == 0)


def write_table(table, name):
    if name.endswith(".xlsx"):
        table.to_excel(name, index=False)
    elif name.endswith(".parquet"):
        table.to_parquet(name)
    else:
        table.to_csv(name, index=False)
    return name


@pytest.mark.parametrize("name", ["data.xlsx", "data.parquet", "data.zip"])
def test_every_command_reads_the_format(dslr, name):
    options = ["--target", "y", "--date", "day", "--holdout", "30d"]
    results = []
    for path in (write_csv(generate_customers()), write_table(generate_customers(), name)):
        report = dslr.run_json("train", path, *options)
        predictions = dslr.predict_table(path, "--proba")
        dslr("predict", path, "--proba")
        results.append(
            [
                (report["holdout"], report["left_out"], predictions.to_dict()),
                dslr.run_json("describe", path),
                dslr.run_json("evaluate", "predictions.csv", path),
                dslr("scatter_plot", path, "--target", "y").out.partition("Read")[0],
            ]
        )
    assert results[0] == results[1]


def test_sheet_reader_skips_title_margin_and_totals_row(dslr):
    table = generate_table()[["kind", "a", "b", "y"]]
    expected = dslr.train(table)
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as workbook:
        pd.DataFrame({"About": ["Sales, by customer"]}).to_excel(workbook, sheet_name="Notes")
        table.to_excel(workbook, sheet_name="Data", startrow=3, startcol=1, index=False)
        sheet = workbook.sheets["Data"]
        sheet["B1"] = "Customers in 2024"
        sheet.append([None, "Total", table["a"].sum(), table["b"].sum()])
    assert dslr.run_json("train", "book.xlsx", "--target", "y", "--sheet", "data") == expected
    assert "did you mean 'Data'" in dslr.run_failing("describe", "book.xlsx", "--sheet", "Date")
    assert "--sheet names another: Data" in dslr("describe", "book.xlsx", "--all").err


def test_sheet_parse_error_reports_the_row_number(dslr):
    table = generate_table().astype({"a": object})
    table.loc[[4, 9], "a"] = "#DIV/0!", "oops"
    assert "line 11: 'oops'" in dslr.run_failing("describe", write_table(table, "data.xlsx"))


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])
def test_predict_writes_the_format_and_preserves_string_cells(dslr, monkeypatch, name):
    monkeypatch.setattr("lib.model.prediction._MAX_SCORES", 128)
    table = generate_table().assign(id=["=1+1", "007", "#N/A", "1.10", "12", *range(100, 395)])
    dslr.train(table.replace({"k1": "=k1"}), "--id", "id")
    expected = dslr.predict_probabilities("data.csv")
    dslr("predict", "data.csv", "--proba", "-o", name)
    if name.endswith("xlsx"):
        cells = list(openpyxl.load_workbook(name).active.iter_rows())
        assert "f" not in {cell.data_type for row in cells for cell in row}
        actual = pd.DataFrame([[cell.value for cell in row] for row in cells[1:]])
    else:
        actual = pd.read_parquet(name)
    assert actual.iloc[:5, 0].astype(str).tolist() == ["=1+1", "007", "#N/A", "1.10", "12"]
    assert set(actual.iloc[:, 1]) == {"=k1", "k0"}
    assert actual.iloc[:, 2:].to_numpy(float) == pytest.approx(expected, abs=1e-9)
    assert dslr.run_json("evaluate", name, "data.csv")["rows"] == 300


def test_exceeding_the_sheet_row_limit_writes_no_file(dslr, monkeypatch):
    monkeypatch.setattr("lib.table.workbook.writer._MAX_ROWS", 100)
    dslr.train(generate_table())
    assert ".parquet" in dslr.run_failing("predict", "data.csv", "-o", "out.xlsx")
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "weights.json"]


def test_parquet_reader_streams_and_reports_the_invalid_row(dslr, monkeypatch):
    table = generate_table(2000)
    dslr.train(table)
    expected = dslr.predict_table("data.csv", "--proba")
    monkeypatch.setattr("lib.table.parquet._CHUNK_CELLS", 1000)
    monkeypatch.setattr("pyarrow.parquet.ParquetFile.read", None)
    assert dslr.predict_table(write_table(table, "data.parquet"), "--proba").equals(expected)
    table.loc[1500, "a"] = np.inf
    assert "data.parquet, row 1501" in dslr.run_failing(
        "predict", write_table(table, "data.parquet")
    )


@pytest.mark.parametrize(
    ("name", "reader", "writer"),
    [("a.xlsx", "python-calamine", "XlsxWriter"), ("a.parquet", "pyarrow", "pyarrow")],
)
def test_missing_optional_dependency_error_names_the_package(
    dslr, monkeypatch, name, reader, writer
):
    dslr.train(generate_table())
    for module in ("python_calamine", "xlsxwriter", "pyarrow"):
        monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install {reader}" in dslr.run_failing("describe", name)
    assert f"pip install {writer}" in dslr.run_failing("predict", "data.csv", "-o", name)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.zip"])
def test_missing_or_corrupt_file_gives_a_one_line_error(dslr, name):
    assert f"cannot read {name}" in dslr.run_failing("describe", name)
    assert f"cannot read {name}" in dslr.run_failing("describe", write_csv(b"x,y\n1,2\n", name))


def test_zip_archive_must_contain_exactly_one_table(dslr):
    with zipfile.ZipFile("data.zip", "w") as archive:
        for member in ("README.md", "__MACOSX/._a.csv", "a.csv"):
            archive.writestr(member, "x\n1\n3\n")
    assert dslr.run_json("describe", "data.zip")["x"]["mean"] == 2
    with zipfile.ZipFile("data.zip", "a") as archive:
        archive.writestr("b.csv", "x\n1\n")
    assert "a.csv, b.csv" in dslr.run_failing("describe", "data.zip")


@pytest.mark.parametrize("second_path", ["b.csv", "b.xlsx", "b.parquet"])
def test_multiple_files_are_concatenated_by_column_name(dslr, second_path):
    table = generate_customers().drop(columns="vip")
    table.loc[200:, "c"] = np.nan
    options = ["--target", "y", "--cv", 3]
    expected = dslr.run_json("train", write_csv(table), *options)
    models = read_weights_document()["models"]
    table[:200].to_csv("a.csv", sep=";", decimal=",", index=False)
    write_table(table[200:].drop(columns="c").iloc[:, ::-1].rename(columns=str.upper), second_path)
    assert dslr.run_json("train", "a.csv", second_path, *options) == expected
    assert read_weights_document()["models"] == models
    assert "blank there: c" in dslr("train", "a.csv", second_path, *options).err


def test_error_with_multiple_files_names_the_invalid_file(dslr):
    first_path, table = (
        write_csv(generate_table(), "a.csv"),
        generate_table(seed=1).astype({"a": object}),
    )
    assert "b.csv: no column 'y'" in dslr.run_failing(
        "train", first_path, write_csv(table.drop(columns="y"), "b.csv"), "--target", "y"
    )
    table.loc[5, "a"] = "oops"
    assert "b.csv, line 7" in dslr.run_failing(
        "train", first_path, write_csv(table, "b.csv"), "--target", "y"
    )
    assert "twice" in dslr.run_failing("train", first_path, "./a.csv", "--target", "y")
