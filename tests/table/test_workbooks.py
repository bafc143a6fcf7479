"""Workbook input and output: formats, merged ranges, typed cells, and the limits of a sheet."""

import resource
import subprocess
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from conftest import ROOT, generate_table, read_weights_document, write_csv
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow


def write_workbook(table, name="data.xlsx"):
    rows = [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
    if name.endswith(".ods"):
        table.to_excel(name, index=False, engine="odf")
    elif name.endswith(".xls"):
        workbook = xlwt.Workbook()
        sheet = workbook.add_sheet("Data")
        for row_index, row in enumerate(rows):
            for column_index, value in enumerate(row):
                sheet.write(row_index, column_index, value)
        workbook.save(name)
    else:
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(name)
    return name


def edit_workbook(cells, merged_ranges=(), name="data.xlsx"):
    workbook = openpyxl.load_workbook(name)
    for reference, value in cells.items():
        workbook.active[reference] = value
    for merged_range in merged_ranges:
        workbook.active.merge_cells(merged_range)
    workbook.save(name)
    return name


def train_workbook(dslr, name="data.xlsx"):
    return dslr.run_json("train", name, "--target", "y")


@pytest.mark.parametrize("name", ["a.xlsx", "a.xlsm", "a.xls", "a.ods", "A.XLSX"])
def test_every_workbook_format_matches_csv(dslr, name):
    table = generate_table()
    assert train_workbook(dslr, write_workbook(table, name)) == dslr.train(table)


@pytest.mark.parametrize("name", ["data.xlsx", "data.ods"])
def test_merged_cells_of_a_multiindex_are_filled(dslr, name):
    table = generate_table().sort_values("kind").assign(id=np.arange(300))
    table.set_index(["kind", "id"]).to_excel(name)
    assert train_workbook(dslr, name) == dslr.train(table[["kind", "id", "a", "b", "c", "y"]])


def test_merged_range_is_filled_across_columns_except_title_and_totals(dslr):
    table = generate_table().dropna()[["kind", "a", "b", "c", "y"]].reset_index(drop=True)
    table.loc[0, "b"] = table.loc[0, "a"]
    table.to_excel("data.xlsx", index=False, startrow=1)
    last = len(table) + 3
    cells = {"A1": "Customers", f"A{last}": "Total", f"C{last}": table["b"].sum()}
    edit_workbook(cells, ["A1:E1", "B3:C3", f"A{last}:B{last}"])
    assert train_workbook(dslr) == dslr.train(table)


def test_blank_rows_repeated_header_and_footer_are_skipped(dslr):
    table = generate_table()
    extra_rows = pd.DataFrame([[None] * 5, list(table)], columns=table.columns)
    footer = pd.DataFrame({"a": ["(300 rows)"]})
    write_workbook(pd.concat([table[:100], extra_rows, table[100:], footer]))
    assert train_workbook(dslr) == dslr.train(table)


@pytest.mark.parametrize("first_sheet", [{"Variable": ["a", "b"], "Unit": ["kg", "m"]}, {}])
def test_error_names_the_sheet_with_the_target(dslr, first_sheet):
    with pd.ExcelWriter("data.xlsx") as workbook:
        pd.DataFrame(first_sheet).to_excel(workbook, sheet_name="Notes", index=False)
        generate_table().to_excel(workbook, sheet_name="Data", index=False)
    message = dslr.run_failing("train", "data.xlsx", "--target", "y")
    assert "--sheet" in message
    assert "Data" in message


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_uncached_formula_is_an_error_only_in_a_used_column(dslr, engine):
    table = generate_table().assign(ratio=[f"=A{row}*B{row}" for row in range(2, 302)])
    table.to_excel("data.xlsx", index=False, engine=engine)
    message = dslr.run_failing("train", "data.xlsx", "--target", "y")
    assert "formula in cell F2 (column 'ratio') has no stored result" in message
    dslr("train", "data.xlsx", "--target", "y", "--drop", "ratio")


def test_cached_formula_gives_its_result(dslr):
    with pd.ExcelWriter("data.xlsx", engine="xlsxwriter") as workbook:
        pd.DataFrame({"x": [1, 2, 3]}).to_excel(workbook, sheet_name="Data", index=False)
        workbook.sheets["Data"].write_formula("A5", "=A2-1", value=0)
        workbook.sheets["Data"].write_formula("A6", "=A4*3", value=9)
    assert dslr.run_json("describe", "data.xlsx")["x"]["mean"] == 3


@pytest.mark.parametrize("reference", ["XFD1", "XFD1000", "Z1048576"])
def test_far_stray_cell_is_refused_by_reference(dslr, reference):
    write_workbook(generate_table(1000))
    assert f"cell {reference} " in dslr.run_failing("describe", edit_workbook({reference: "x"}))


def test_near_stray_cell_and_far_styled_cell_are_ignored(dslr):
    table = generate_table(1000)
    workbook = openpyxl.load_workbook(write_workbook(table))
    workbook.active["XFD1000"].number_format = "0.00"
    workbook.active["Z900"] = "checked"
    workbook.save("data.xlsx")
    assert train_workbook(dslr) == dslr.train(table)
    assert "past the last named column (1 row)" in dslr("describe", "data.xlsx").err


def test_duration_is_a_number_of_days(dslr):
    hours = np.arange(300) % 70
    table = generate_table().assign(wait=[timedelta(hours=int(hour)) for hour in hours])
    assert train_workbook(dslr, write_workbook(table)) == dslr.train(table.assign(wait=hours / 24))


def test_ods_duration_is_a_number_of_days(dslr):
    table = Table(name="Data")
    cells = [TableCell(valuetype="string", stringvalue="wait")]
    cells += [TableCell(valuetype="time", timevalue=f"PT{hours}H00M00S") for hours in (12, 36, 60)]
    for cell in cells:
        row = TableRow()
        row.addElement(cell)
        table.addElement(row)
    document = OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(table)
    document.save("data.ods")
    assert dslr.run_json("describe", "data.ods")["wait"]["mean"] == 1.5


def test_typed_number_ignores_the_decimal_comma_of_model_and_joined_file(dslr):
    table = generate_table().assign(b=np.arange(300) * 10.25 + 1.125)
    swap_separators = str.maketrans(",.", ".,")
    german = table.assign(b=[f"{value:,.3f}".translate(swap_separators) for value in table["b"]])
    dslr.train(german)
    models = read_weights_document()["models"]
    expected = dslr.predict_table("data.csv", "--proba")
    mixed = table.assign(b=table["b"].astype(object).where(table.index % 2 == 0, german["b"]))
    for content in (table, mixed):
        assert dslr.predict_table(write_workbook(content), "--proba").equals(expected)
    write_workbook(table[:50])
    dslr("train", "data.xlsx", write_csv(german[50:]), "--target", "y")
    assert read_weights_document()["models"] == models


def test_typed_number_is_refused_for_a_percent_column(dslr):
    table = generate_table().assign(rate=np.arange(300) % 40 + 1)
    dslr.train(table.assign(rate=table["rate"].astype(str) + "%"))
    write_workbook(table.assign(rate=table["rate"] / 100))
    assert "no unit" in dslr.run_failing("predict", "data.xlsx")


@pytest.mark.parametrize("date_options", [[], ["--date-format", "%d/%m/%Y"]])
def test_typed_dates_join_a_day_first_csv(dslr, date_options):
    table = generate_table().assign(day=pd.date_range("2024-01-01", periods=300))
    options = ["--target", "y", "--date", "day", "--holdout", "30d"]
    expected = dslr.run_json("train", write_csv(table), *options)
    table[:200].to_csv("a.csv", index=False, date_format="%d/%m/%Y")
    write_workbook(table[200:])
    assert dslr.run_json("train", "a.csv", "data.xlsx", *options, *date_options) == expected


def test_output_is_valid_for_any_text_and_notes_truncation(dslr):
    notes = ["a\uffffb", "\x01", "<r>x</r>", "http://example.com", "{=1}", "_x0041_"]
    notes += ["x" * 40_000, "😀" * 20_000]
    dslr.train(generate_table())
    write_csv(generate_table(len(notes)).assign(note=notes))
    result = dslr("predict", "data.csv", "--keep", "note,a,b,c,kind", "-o", "out.xlsx")
    assert "truncated text to 32,767 characters" in result.err
    assert "(2 rows)" in result.err
    cells = openpyxl.load_workbook("out.xlsx").active["C"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    actual = dslr.predict_table("out.xlsx", "--keep", "note")["note"].tolist()
    assert actual[1:] == [*notes[1:-2], "x" * 32_767, "😀" * 16_383]


def test_output_keeps_the_types_of_kept_cells(dslr):
    kept = {
        "code": ["12", "007", None],
        "day": [datetime(2024, 1, 31), datetime(2024, 2, 1, 12), None],
        "vip": [True, False, None],
        "mixed": [1.5, "x", date(2024, 1, 1)],
    }
    dslr.train(generate_table())
    write_workbook(generate_table(3).assign(id=[7, 8, 9], **kept))
    for name in ("out.xlsx", "out.parquet"):
        dslr("predict", "data.xlsx", "--keep", ",".join(kept), "-o", name)
    columns = {
        name: cells
        for name, *cells in zip(*openpyxl.load_workbook("out.xlsx").active.values, strict=True)
    }
    assert [columns[name] for name in ("code", "day", "vip")] == list(kept.values())[:3]
    output = pd.read_parquet("out.parquet")
    assert [output[name].dtype.kind for name in ("id", "day")] == ["i", "M"]
    assert output["mixed"].tolist() == ["1.5", "x", "2024-01-01"]


def test_too_many_rows_are_refused_before_serialization(dslr, monkeypatch):
    dslr.train(generate_table())
    monkeypatch.setattr("lib.model.prediction._MAX_SCORES", 128)
    monkeypatch.setattr("lib.table.workbook.writer._MAX_ROWS", 300)
    monkeypatch.setattr("xlsxwriter.Workbook", None)
    assert "holds 300 rows" in dslr.run_failing("predict", "data.csv", "-o", "out.xlsx")


@pytest.mark.parametrize(("row_count", "max_bytes"), [(3000, 20_000), (3, 2000)])
def test_write_failure_is_one_line_and_keeps_the_old_file(dslr, row_count, max_bytes):
    dslr.train(generate_table())
    write_csv(generate_table(row_count))
    Path("out.xlsx").write_text("old")
    result = subprocess.run(
        [sys.executable, "-B", ROOT / "logreg_predict.py", "data.csv", "-o", "out.xlsx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    assert "cannot write out.xlsx" in result.stderr
    assert Path("out.xlsx").read_text() == "old"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("second_sheet", "pass --sheet 'Data'"),
        ("uncached_formula", "has no stored result"),
        ("stray_cell", "cell XFD"),
    ],
)
def test_reference_workbook_error_names_the_cause(dslr, reference, name, expected):
    path = reference / "faults" / f"{name}.xlsx"
    assert expected in dslr.run_failing("train", path, "--target", "y")


@pytest.mark.parametrize("name", ["strict", "merged_cells"])
def test_reference_workbook_is_read_without_missing_cells(dslr, reference, name):
    result = dslr("train", reference / "faults" / f"{name}.xlsx", "--target", "y")
    assert "missing" not in result.out + result.err
    assert "300 rows" in result.out
