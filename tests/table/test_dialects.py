"""CSV dialects: accepted input, parse errors, and equivalence of the fast and strict readers."""

import gzip
import os
import random
import shlex
import subprocess
import sys
from datetime import date

import numpy as np
import pytest
from conftest import (
    ROOT,
    TEST,
    TRAIN,
    WEIGHTS,
    generate_table,
    read_csv_table,
    read_metadata,
    write_csv,
)

from lib.options.dialect import Dialect
from lib.table.csv import fast
from lib.table.csv.reader import CsvFile
from lib.table.table import ColumnSelection
from lib.utils.errors import DslrError


def record_fast_reader_results(monkeypatch):
    """Patch `read_block`, and return the list to which its result for each block is appended."""
    results, read_block = [], fast.read_block

    def record_block(*args):
        result = read_block(*args)
        results.append(result)
        return result

    monkeypatch.setattr("lib.table.csv.blocks.read_block", record_block)
    return results


@pytest.mark.parametrize(
    ("content", "options", "expected_count", "expected_mean"),
    [
        (',"name,",x / 0,a,1 / 1,b,2 / 2,"c, d",3 / 3,e,4 / 4,f,9', "", 5, 3.8),
        (',"na\nme",x / 0,a,1 / 1,b,2 / 2,"c\nd",3 / 3,e,4 / 4,f,9', "", 5, 3.8),
        ('"x";"y" / "r1";10;"no" / "r2";20;"yes"', "", 2, 15),
        ('"x" "y" / "1" 10 "no" / "2" 20 "yes"', "", 2, 15),
        ("x y / 1 a / 3 b", "", 2, 2),
        ("   x   y /    1   a  /   30   b", "", 2, 15.5),
        ("Sales report /  / x,y / 1,a / 2,b", "", 2, 1.5),
        ("Sales report,, / x,z,y / 1,2,a / 2,3,b", "", 2, 1.5),
        ("Exported,today / x,z,y / 1,5,a / 2,5,b", "", 2, 1.5),
        ("Sales, 2024 / # made by a, b / # more / x;y / 1,5;a / 2,5;b", "", 2, 2),
        ("#,x / 1,5 / 2,7", "", 2, 6),
        ("a,b / x,y / 1,a / 2,b", "--skip 1", 2, 1.5),
        ("x,y / 1,a / x,y / 2,b", "", 2, 1.5),
        ("x,y,z / 1,no,2 / 2,yes", "--ragged", 2, 1.5),
        ("x,y / 1,a / 2,b,extra / 3,a", "--ragged", 3, 2),
        ("x,2019,2021,2022 / 1,5,6,7 / 3,5,6,8", "--header", 2, 2),
        ('x,y / "1" ,"a" / "3" , "b"', "", 2, 2),
        ("x,y / 8.9%,no / 12.1%,yes", "", 2, 10.5),
        ('x,y / "$67,349",a / $0,b', "", 2, 33674.5),
        ("x;y / 1 234,50 €;a / 0,50 €;b", "", 2, 617.5),
        ('x,y / "(1,200.00)",a / 200.00,b', "", 2, -500),
        ('x,y / "1,234,567",a / "1,001",b', "", 2, 617784),
        ('x,y / "52,000",a / 800,b', "", 2, 26400),
        ("x;y / 1.234,5;a / 1.000;b", "", 2, 1117.25),
        ('x,y / "1,234",a / "2,500",b', "--decimal .", 2, 1867),
        ("x,y / 000000000000001234.56,81e3104049863b72 / 0,a", "", 2, 617.28),
        ("x;y / 1;a / #NV;a / #WERT!;a / #VALEUR!;b / Err:502;b / 3;b", "", 2, 2),
        ("x,y / 99.9,a / 1.5,b", "--na 99,9", 1, 1.5),
        ("x,y / --,a / 1.5,b", "--na=--", 1, 1.5),
    ],
    ids=lambda value: str(value)[:28],
)
def test_reader_parses_numeric_column_in_each_dialect(
    dslr, content, options, expected_count, expected_mean
):
    statistics = dslr.run_json("describe", write_csv(content), *options.split())["x"]
    assert (statistics["count"], statistics["mean"]) == (
        expected_count,
        pytest.approx(expected_mean),
    )


@pytest.mark.parametrize(
    ("content", "line_number", "advice"),
    [
        ('name,x / Ann,1 / "Big Joe,2 / Cy,3 / Di,4 / "Ed",5 / Flo,6', 3, "quote"),
        ('site,x / North,1 / ",2 / ",3 / South,4', 3, "encloses"),
        ('item\tx / a\t1 / "Big box\t2 / b\t3 / screen 15"\t4 / c\t5', 3, "encloses"),
        ("id,age,income,y / 1,40,52000, / 2,40,52,000,", 3, "quote any value"),
        ("a,b,c, / 1,20,300, / 2,300, / 3,22,302,", 3, "complete the row"),
        ("y,x,z / no,1,2 / yes,2", 3, "--ragged"),
        ("x,y / 1,a / 2,b,extra / 3,a", 3, "--ragged"),
        ("id,age,income / 1,40,52,000 / 2,35,61,500", 2, "quote any value"),
        ("1.5,2,a / 3.5,4,b / 2.5,1,a", 1, "--no-header"),
        ("team,2019,2021,2022 / a,5,6,7 / b,5,6,8", 1, "--header"),
        ("q1,y / Response,Response / red,no / blue,yes / red,no / blue,yes", 2, "second header"),
        ("x / 1,5 / 2,5", 1, "--sep"),
        ("Monat;Umsatz / 01.2024;987 / 02.2024;1.234", 3, "--decimal"),
        ("Monat;Umsatz / Jan;987 / Feb;1.234", 3, "--decimal"),
        ("x,y / 10%,a / 0.2,b", 3, "one unit"),
        ("x,y / $10,a / €20,b / $5,b", 3, "one unit"),
    ],
    ids=lambda value: str(value)[:28],
)
def test_parse_error_reports_the_line_number_and_advice(dslr, content, line_number, advice):
    message = dslr.run_failing("describe", write_csv(content))
    assert f"line {line_number}:" in message
    assert advice in message


def test_reader_extracts_column_names_from_header_variants(dslr):
    result = dslr("describe", write_csv("a,x,a,y / 1,1,1,no / 2,2,2,yes"))
    assert (result.out.split()[:3], "'a.1'" in result.err) == (["a", "x", "a.1"], True)
    assert read_csv_table(write_csv("sep=, / a;x,b / 1;2,3 / 4;5,7")).names == ["a;x", "b"]
    assert read_csv_table(write_csv("1,2 / 3,4"), header=False).read_numbers("c1").tolist() == [
        1,
        3,
    ]
    assert read_csv_table(
        write_csv("\ufeffa,b\n1,2\n".encode("utf-16le")), encoding="utf-16le"
    ).names == [
        "a",
        "b",
    ]
    assert "2 lines of title" in dslr("describe", write_csv("Sales /  / x,y / 1,a / 2,b")).err


def test_gzip_is_detected_by_file_extension(dslr):
    compressed = gzip.compress(b"x\n1\n2\n")
    assert dslr.run_json("describe", write_csv(compressed, "data.csv.gz"))["x"]["mean"] == 1.5
    assert "cannot read" in dslr.run_failing(
        "describe", write_csv(compressed[:-9], "truncated.csv.gz")
    )


def test_symlink_is_resolved_before_parent_directory_component(dslr):
    os.makedirs("target/inner")
    os.symlink("target/inner", "link")
    write_csv("x / 1", "d.csv"), write_csv("x / 2", "target/d.csv")
    assert dslr.run_json("describe", "link/../d.csv")["x"]["mean"] == 2


def test_prediction_is_independent_of_other_rows(dslr):
    dslr.train("income,y / 30000,a / 52000,b / 800,a / 90000,b")
    single_row_error = dslr.run_failing("predict", write_csv('id,income,picks / 1,"52,000",3'))
    assert (
        dslr.run_failing("predict", write_csv('id,income,picks / 1,"52,000",3 / 2,800,"1,3"'))
        == single_row_error
    )
    expected = dslr.predict_probabilities(write_csv("income / 52000"))
    assert dslr.predict_probabilities(
        write_csv('income,z / "52,000",1'), "--decimal", "."
    ) == pytest.approx(expected)
    dslr.train('income,y / "30,000",a / "52,000",b / 800,a / "90,000",b')
    assert dslr.predict_probabilities(write_csv('income,z / "52,000",1')) == pytest.approx(expected)


def test_training_range_disambiguates_decimal_comma_and_thousands_separator(dslr):
    dslr.train("x,y / 1.5,a / 7.25,b / 2,a / 9,b")
    assert dslr.predict_probabilities(write_csv("x\tz / 7,996\t1")) == pytest.approx(
        dslr.predict_probabilities(write_csv("x / 7.996"))
    )


def test_prediction_checks_the_saved_unit(dslr):
    dslr.train("rate,price,y / 8.9%,$5,no / 12.1%,$7,yes")
    assert "line 2" in dslr.run_failing("predict", write_csv("rate,price / 0.089,$5"))
    assert "'$' in training" in dslr("predict", write_csv("rate,price / 8.9%,5")).err


def test_known_level_is_not_treated_as_totals_row(dslr):
    dslr.train(
        "quality,x,y / Good,1,a / Average,2,a / Poor,3,b / Good,2,a / Poor,5,b / Average,1,b"
    )
    assert len(dslr.predict_table(write_csv("quality,x / Good,1 / Poor,3 / Average,2"))) == 3


def test_na_values_and_spelling_variants_are_resolved_per_column(dslr):
    table = generate_table().assign(
        ion=np.resize(["Na", "K", "NA", "Na", "Cl"], 300), flag=np.resize(["TRUE", "FALSE"], 300)
    )
    dslr.train(table.replace({"NA": ""}))
    expected = dslr.predict_probabilities("data.csv")
    dslr.train(table)
    assert dslr.predict_probabilities(
        write_csv(table.replace({"TRUE": 1, "FALSE": 0}))
    ) == pytest.approx(expected)
    years = table.assign(year=np.resize(["Year 2", "year 2", "Year 1"], 300))
    assert "'Year 2' and 'year 2'" in dslr("train", write_csv(years), "--target", "y").err


def test_out_of_range_and_sentinel_values_emit_warnings(dslr):
    table = generate_table()
    dslr.train(table)
    assert "far outside" not in dslr("predict", "data.csv").err
    for factor in (100, 0.001):
        assert (
            "column 'b': values such as"
            in dslr("predict", write_csv(table.assign(b=table["b"] * factor))).err
        )
    table.loc[:29, "b"] = 99999999
    for arguments in (["describe"], ["train", "--target", "y"]):
        assert "--na=b=99999999" in dslr(*arguments, write_csv(table)).err


def test_imputed_cells_and_excluded_columns_are_reported(dslr):
    table = generate_table()
    assert dslr.train(table)["filled"] == table[["a", "b", "c"]].isna().sum().to_dict()
    assert f"a ({table['a'].isna().sum()})" in dslr("predict", "data.csv").err
    assert all(
        f"'{name}'" in dslr("describe", TRAIN).err for name in ("Index", "Birthday", "Best Hand")
    )


def test_two_digit_years_are_parsed_unless_the_format_is_ambiguous(dslr):
    path = write_csv("x,day,y / 1,23-01-01,a / 2,23-07-15,b / 3,24-11-30,a")
    assert "--date-format %y-%m-%d" in dslr.run_failing(
        "train", path, "--target", "y", "--date", "day"
    )
    for cells, expected_years in (
        (("1/28/60", "12/28/79"), [1960, 1979]),
        (("31-01-24", "02-02-24"), [2024, 2024]),
    ):
        days = read_metadata("x,day,y / 1,{},a / 2,{},b".format(*cells), date="day").days
        assert [date.fromordinal(day).year for day in days] == expected_years


def test_formula_in_label_is_escaped(dslr):
    labels = ["a;=1+1;", "\uff1d1+1"]
    dslr.train(generate_table().replace({"k0": labels[0], "k1": labels[1]}))
    dslr("predict", "data.csv", "--proba")
    assert set(dslr.predict_table("data.csv")["y"]) == {"a;'=1+1;", "'\uff1d1+1"}
    assert dslr.run_json("evaluate", "predictions.csv", "data.csv")["classes"] == labels


def read_contents_or_error(path):
    """Return the numbers, cells and last row location of the file at `path`, or its error."""
    try:
        table = read_csv_table(path)
        numeric_names = [name for name in table.names if table.is_numeric(name)]
        numbers = {
            name: [repr(value + 0.0) for value in table.read_numbers(name).tolist()]
            for name in numeric_names
        }
        return (
            numbers,
            {name: table.read_verbatim_text(name).to_list() for name in table.names},
            str(table.create_error("", len(table) - 1)),
        )
    except DslrError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(250))
def test_fast_reader_matches_strict_reader(dslr, monkeypatch, seed):
    rng = random.Random(seed)
    separator, line_terminator = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    trailing_cells, decimal_separator = (
        [""] * (seed % 5 == 0),
        "," if separator == ";" and seed % 2 else ".",
    )
    text_cells = [
        "a",
        "b c",
        " d",
        "é",
        "01",
        "True",
        "NA",
        "",
        f'"e{separator}f"',
        '"g ""h"""',
        '"i\nj"',
    ]
    rows = [
        [
            str(index),
            repr(rng.gauss(0, 10.0 ** rng.randint(-9, 9))).replace(".", decimal_separator),
            rng.choice(text_cells),
            str(rng.randrange(9)),
            *trailing_cells,
        ]
        for index in range(900)
    ]
    edge_case_cells = [
        "",
        " ",
        "NA",
        "#NV",
        "inf",
        "True",
        "1e999",
        " 5 ",
        '"5"',
        "1_0",
        "0x1",
        "+5",
        "1e3",
        "5.",
        "-0",
        "00000000000000000012",
        "81e3104049863b72",
        "9" * 25,
        '"',
        '"x"y',
        '15"',
        "\r",
        "\t",
        separator,
        "\ufeff",
        "\x1a",
        "#",
        "\\",
    ]
    for _ in range(rng.randrange(3)):
        rows[rng.randrange(300, 900)][rng.randrange(4)] = rng.choice(edge_case_cells)
    header = ["n", "x", "word", "k", *trailing_cells]
    for _ in range(rng.randrange(3)):
        rows.insert(
            rng.randrange(300, 900),
            rng.choice(
                [
                    [],
                    [""] * len(header),
                    [" "] * len(header),
                    header,
                    header,
                    rows[1][:-1],
                    [*rows[1], "1"],
                ]
            ),
        )
    path = write_csv(
        "".join(separator.join(row) + line_terminator for row in (header, *rows)).encode()
    )
    expected = read_contents_or_error(path)
    fast_results = record_fast_reader_results(monkeypatch)
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", rng.randrange(10_000, 12_000))
    assert read_contents_or_error(path) == expected
    is_rejected = isinstance(expected, str)  # An error cancels the parsing of later blocks.
    assert is_rejected or any(fast_results)


def test_small_files_never_import_pandas(tmp_path):
    for arguments in (
        ["describe.py", TRAIN],
        ["logreg_train.py", TRAIN],
        ["logreg_predict.py", TEST, WEIGHTS],
    ):
        command = [sys.executable, "-X", "importtime", ROOT / arguments[0], *arguments[1:]]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert "numpy" in result.stderr
        assert "pandas" not in result.stderr


@pytest.mark.parametrize(
    "edge_case_id", ["7", "007", "1e2", "100.", "+5", "-5", " 5", '"5"', "", "NA", "9" * 17]
)
def test_large_file_ids_are_read_verbatim(dslr, monkeypatch, edge_case_id):
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", 5000)
    ids = [edge_case_id if index == 2500 else str(index) for index in range(4000)]
    file = CsvFile(write_csv("id,x / " + " / ".join(f"{name},1.5" for name in ids)), Dialect())
    assert file.read_table(ColumnSelection(["x"], ["id"])).read_cells("id") == [
        name.strip(' "') for name in ids
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,1,2,3", "4 fields"), ('"a,1,2, / b,3,4, / c",5,6,', "encloses the rows")],
)
def test_parse_error_in_later_block_reports_the_line_number(dslr, monkeypatch, rows, cause):
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", 5000)
    valid_rows = " / ".join(["a,1.5,2,"] * 2000)
    error = dslr.run_failing(
        "describe", write_csv(f"word,x,z, / {valid_rows} / {rows} / {valid_rows}")
    )
    assert ("line 2002" in error, cause in error) == (True, True)


def test_sparse_missing_values_do_not_cause_fallback_to_strict_reader(dslr, monkeypatch):
    fast_results = record_fast_reader_results(monkeypatch)
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", 5000)
    read_csv_table(
        write_csv("a,b,y / " + " / ".join(f"{index % 200 or ''},1.5,cat" for index in range(4000)))
    )
    assert fast_results
    assert all(fast_results)


def test_date_parser_accepts_multiple_spaces_before_the_time(dslr):
    rows = (f"2024-01-{day:02}      10:30,{day % 5},{day % 2}" for day in range(1, 21))
    assert dslr.train(" / ".join(["day,x,y", *rows]), "--date", "day")["rows"] == 20


@pytest.mark.parametrize("block_bytes", [1 << 21, 3000])
@pytest.mark.parametrize(
    "footer",
    [
        "Totals,{sum},",
        "Total,{sum},k0",
        ",{sum},",
        "Mean,0.1, / Total,9,",
        "(300 rows)",
        "(300 rows),,",
    ],
)
def test_unambiguous_totals_row_or_footer_is_skipped(dslr, monkeypatch, block_bytes, footer):
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", block_bytes)
    table = generate_table().fillna(0).assign(id=range(1000, 1300))[["id", "b", "y"]]
    dslr.train(table)
    expected = dslr.predict_table("data.csv", "--proba")
    path = write_csv(table.to_csv(index=False) + footer.format(sum=table["b"].sum()))
    assert "skipped" in dslr("train", path, "--target", "y").err
    assert dslr.predict_table(path, "--proba").equals(expected)


def test_alphabetic_unit_is_saved_and_required(dslr):
    dslr.train("ram,mass,y / 8GB,2.10kg,a / 16GB,1.5 kg,b / 8GB,3kg,a / 8GB,0.9kg,b")
    explanation = dslr.run_json("predict", write_csv("ram,mass / 32GB,1.25kg"), "--explain", 0)
    assert {row["value"] for row in explanation["predicted"]["contributions"]} == {32, 1.25}
    for cell in ("900g", "0.9"):
        assert "line 2" in dslr.run_failing("predict", write_csv(f"ram,mass / 8GB,{cell}"))


def test_non_numeric_cells_are_reported_together_with_valid_na_options(dslr):
    table = generate_table().astype(object)
    table.loc[[5, 9], "a"] = "about 2", "<0.2"
    table.loc[7, "c"] = "ERROR"
    for command in (["describe"], ["train", "--target", "y"]):
        message = dslr.run_failing(*command, write_csv(table))
        assert all(part in message for part in ("line 7", "column 'a'", "'ERROR' in column 'c'"))
        dslr(*command, "data.csv", *shlex.split(message.partition("missing with")[2]))


@pytest.mark.parametrize(
    ("cell", "option", "expected"),
    [
        ('"a,1\nb,2\nc"', "trust", "a,1\nb,2\nc"),
        ('"say \\"hi\\", ok"', "backslash", 'say "hi", ok'),
    ],
)
def test_quote_error_suggests_a_valid_quotes_option(dslr, cell, option, expected):
    path = write_csv(f"note,x / u,1 / v,2 / {cell},3 / w,4")
    assert f"--quotes {option}" in dslr.run_failing("describe", path)
    assert read_csv_table(path, quotes=option).read_cells("note")[2] == expected


@pytest.mark.parametrize(
    ("content", "encoding", "suggested_encoding"),
    [
        (b"x,y\n1,\x81\n2,b\n", "cp1252", "latin1"),
        ("x,y\n1,a\n2,b\n".encode("utf-16"), "utf-8", "utf-16"),
    ],
)
def test_decoding_error_suggests_a_valid_encoding(dslr, content, encoding, suggested_encoding):
    message = dslr.run_failing("describe", write_csv(content), "--encoding", encoding)
    assert (f"--encoding {suggested_encoding}" in message, "--encoding cp1252" in message) == (
        True,
        False,
    )
    assert (
        dslr.run_json("describe", "data.csv", "--encoding", suggested_encoding)["x"]["count"] == 2
    )


@pytest.mark.parametrize("na_value", ["\\N", ".a", "#YOK", "#HIÁNYZIK"])
def test_third_party_na_values_are_read_as_missing(dslr, na_value):
    table = generate_table().assign(y=np.arange(300) % 2).astype(object)
    table.loc[:29, "a"] = table.loc[290:, "y"] = ""
    assert dslr.train(table.replace("", na_value)) == dslr.train(table)


def test_file_extension_is_not_an_na_value(dslr):
    assert read_csv_table(write_csv("kind,x / .c,1 / .py,2")).read_text("kind").to_list() == [
        ".c",
        ".py",
    ]


def test_accounting_format_dash_is_parsed_as_zero(dslr):
    assert (
        dslr.run_json("describe", write_csv("x,y / $4.00,a /  $-   ,b / $2.00,c"))["x"]["mean"] == 2
    )


@pytest.mark.parametrize(
    ("cells", "expected_date"),
    [
        ("04feb2020 15mar2020", date(2020, 2, 4)),
        ("04FEB2020:00:00:00 15MAR2020:10:30:00", date(2020, 2, 4)),
        ("Jan-20 Feb-21", date(2020, 1, 1)),
        ("18/08/17 18/08/2018", date(2017, 8, 18)),
    ],
)
def test_third_party_date_formats_are_parsed(dslr, cells, expected_date):
    content = "seen,x,y / {},1,a / {},2,b".format(*cells.split())
    assert read_metadata(content, date="seen").days[0] == expected_date.toordinal()
    assert dslr.train(content)["left_out"] == {"seen": "date"}


@pytest.mark.parametrize("block_bytes", range(2000, 2008))
def test_crlf_split_across_blocks_counts_as_one_line_terminator(dslr, monkeypatch, block_bytes):
    """In UTF-16, a block can end after the CR, on the first byte of the LF."""
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", block_bytes)
    path = write_csv("\r\n".join(["x,y", *["1,a"] * 3000, "oops,b"]).encode("utf-16"))
    assert "line 3002" in dslr.run_failing("describe", path, "--encoding", "utf-16")


def test_large_file_sample_cells_match_sample_indices(dslr, monkeypatch):
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", 5000)
    table = read_csv_table(
        write_csv("row,x / " + " / ".join(f"r{index},1" for index in range(9000)))
    )
    assert list(table.read_sampled_cells("row")) == [f"r{index}" for index in table.sample_indices]
    assert table.sample_indices.max() > 8500
