import csv
import io
import random
import unicodedata

import pytest
from conftest import generate_table, read_csv_table, read_weight_matrix, write_csv

VALID_ROWS = " / ".join(f"{number},{number % 7}.5,{'ab'[number % 2]}" for number in range(1, 400))


@pytest.mark.parametrize("seed", range(150))
def test_random_dialect_round_trips(dslr, seed):
    rng = random.Random(seed)
    row_count = rng.choice([3, 20, 300])
    texts = ["café", "a,b", "x;y", 'say "hi"', "01", "TRUE", "two\nlines", "p|q", ""]
    columns = {
        "número": [round(rng.uniform(-1e4, 1e4), 2) for _ in range(row_count)],
        "integer": [rng.randrange(100) for _ in range(row_count)],
        "text": ["word", *rng.choices(texts, k=row_count - 1)],
    }
    separator, line_terminator = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    decimal, normalization_form = rng.choice(".,"), rng.choice(["NFC", "NFD"])
    convert_case, padding = rng.choice([str.lower, str.upper]), rng.choice(["", " "])
    column_order, trailing_cells = rng.sample(list(columns), 3), [""] * rng.randrange(2)
    stream = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n", quoting=quoting)
    stream.write(rng.choice(["", "\n", f"sep={separator}\n"]))
    writer.writerow(
        [padding + convert_case(name) + padding for name in column_order]
        + trailing_cells * rng.randrange(2)
    )
    for row_index in range(row_count):
        writer.writerow(
            [
                padding + str(columns[name][row_index]).replace(".", decimal) + padding
                for name in column_order
            ]
            + trailing_cells
        )
        stream.write(rng.choices(["", "\n", "  \n", separator * 2 + "\n"], [30, 1, 1, 1])[0])
    content = unicodedata.normalize(
        normalization_form, stream.getvalue().replace("\n", line_terminator)
    )
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])

    table = read_csv_table(
        write_csv(content.encode(encoding)), encoding=encoding.removesuffix("-sig")
    )
    for name in ("número", "integer"):
        assert table.read_numbers(table.find_column(name)).tolist() == pytest.approx(
            columns[name], rel=1e-15
        )
    text = table.read_text(table.find_column("text"))
    assert [text.levels[code] for code in text.codes] == columns["text"]


@pytest.mark.parametrize(
    ("content", "expected_count", "expected_mean"),
    [
        ("x,y / 10,0, / 20,1,", 2, 15),
        ("x,y, / 10,0 / 20,1", 2, 15),
        ("x;y / 1,5;a / 2,5;b", 2, 2),
        ("x,y / 0,a / 1,b / 2,a / 3,", 4, 1.5),
        ("x;y / 1,500;a / 2,500;b", 2, 2),
        ("x,y / −3,a / ５,b", 2, 1),  # noqa: RUF001
        ("x,y / 1,a / NA,a / N/A,a / NaN,a / null,b / ?,b / #DIV/0!,b /  ,b / NA ,b / 3,b", 2, 2),
        (f"x,z,y / {VALID_ROWS} / 400,1,a,, / ,,", 400, 200.5),
        ("x\ty / " + "1\ta / " * 300 + "1,5\tb", 301, 301.5 / 301),
    ],
    ids=range(9),
)
def test_reader_parses_numeric_column(dslr, content, expected_count, expected_mean):
    statistics = dslr.run_json("describe", write_csv(content))["x"]
    assert (statistics["count"], statistics["mean"]) == (
        expected_count,
        pytest.approx(expected_mean),
    )


@pytest.mark.parametrize(
    ("content", "line_number", "cause"),
    [
        ("a,b,c / 1,2,3 / 4,5,6,7", 3, "4 fields"),
        ("a,b,c / 1,2,3,4 / 4,5,6 / 4,5,6", 2, "4 fields"),
        ("a,b,c / 1,2,3 / 4,5 / 7,8,9", 3, "2 fields"),
        (f"x,z,y / {VALID_ROWS} /  / 1,2,a,9", 402, "4 fields"),
        (f"x,z,y / {VALID_ROWS} / 1,2", 401, "2 fields"),
        (f'x,z,y / {VALID_ROWS} / 1,2,"a', 401, "quote"),
        (f"x,z,y / {VALID_ROWS} / oops,2,a / 1,2,a", 401, "'oops' in column 'x'"),
        ('x,y / 1,"a\nb" /  / 2,c / abc,d / 4,e', 6, "'abc' in column 'x'"),
        ("x,y / 1,a / inf,b / 3,a", 3, "infinite"),
        ("x,y / 1,a / 1e999,b / 3,a", 3, "too large"),
        ("x,z,y / cm,kg, / 1,2,a / 2,3,b", 2, "units"),
        ("id,x / a,1 / b,2 / c,4 / Total,9", 5, "totals"),
        ("id,x / 1,1 / 2,2 / 3,4 / ,7", 5, "totals"),
        ("x,y / 1.5,a / 2.5,b / 4,a / 9,Total", 5, "totals"),
        ('x,y / "1,234",a / "2,500",b', 2, "--decimal"),
        ("x;y / 1.234;a / 2.500;b", 2, "--decimal"),
        ("x;y / 1,5;a / 2.5;b / 3,5;a", 3, "decimal separator"),
        ("x,y / 10 kg,a / 20 kg,b / 31 lb,a", 4, "'31 lb' in column 'x'"),
        ("1.5,2,a / 3.5,4,b / 2.5,1,a", 1, "no header"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_parse_error_reports_the_cause_and_line_number(dslr, content, line_number, cause):
    message = dslr.run_failing("describe", write_csv(content))
    assert f"line {line_number}:" in message
    assert cause in message


def test_reader_rejects_extra_field_at_pandas_buffer_boundary(dslr):
    rows = ["1,2,3"] * 270_000
    rows[262_144] = "1,2,3,4"
    assert "line 262146:" in dslr.run_failing("describe", write_csv("\n".join(["a,b,c", *rows])))


def test_years_can_be_column_names(dslr):
    assert list(dslr.run_json("describe", write_csv("town,2019,2020 / a,1,5 / b,2,7"))) == [
        "2019",
        "2020",
    ]


def test_non_numeric_cell_in_dropped_column_is_ignored(dslr):
    assert list(
        dslr.run_json("describe", write_csv("x,z / 1,2 / 2,oops / 4,3"), "--drop", "z")
    ) == ["x"]


def test_sep_decimal_and_na_options_override_detection(dslr):
    path = write_csv("x:y / 1,234:a / -999,0:b / unknown:b / n/A:b")
    statistics = dslr.run_json(
        "describe", path, "--sep", ":", "--decimal", ",", "--na", "-999", "--na", "unknown"
    )
    assert (statistics["x"]["count"], statistics["x"]["mean"]) == (1, 1.234)


def test_non_utf8_file_requires_encoding_option(dslr):
    path = write_csv("é;y\n1;a\n2;b\n".encode("cp1252"))
    assert "--encoding cp1252" in dslr.run_failing("describe", path)
    assert list(dslr.run_json("describe", path, "--encoding", "cp1252")) == ["é"]


def test_path_is_not_interpreted_as_url(dslr, tmp_path):
    url = f"file://{tmp_path / write_csv('x / 1 / 2')}"
    assert "No such file" in dslr.run_failing("describe", url)


@pytest.mark.parametrize(
    ("content", "options", "expected_classes", "is_row_skipped"),
    [
        ("x,y / 1,NA / 2,EU / 3,None", [], ["EU", "NA", "None"], False),
        ("x,y / NA,yes / 2,NA / 3,no / 4,yes", [], ["no", "yes"], True),
        (f"x,z,y / {VALID_ROWS} / NA,1,a / 1,1,NA", [], ["a", "b"], True),
        ("x,y / 1,0 / 2,NA / 3,1 / 4,0", [], ["0", "1"], True),
        ("x,y / 1,a / 2,? / 3,b", [], ["a", "b"], True),
        ("x,y / 1,a / 2,NA / 3,b", ["--na", "NA"], ["a", "b"], True),
        ("x,y / NA,a / 2,NA / 3,a", ["--na", ""], ["NA", "a"], False),
    ],
    ids=range(7),
)
def test_na_in_target_is_a_class_or_missing_depending_on_context(
    dslr, content, options, expected_classes, is_row_skipped
):
    arguments = ["train", write_csv(content), "--target", "y", *options]
    assert dslr.run_json(*arguments)["classes"] == expected_classes
    assert ("skipped 1 row with no label" in dslr(*arguments).err) == is_row_skipped


def test_training_and_prediction_files_may_differ_in_dialect_and_layout(dslr):
    table = generate_table()
    dslr("train", write_csv(table), "--target", "y")
    expected, expected_weights = dslr.predict_table("data.csv", "--proba"), read_weight_matrix()
    reformatted = table.iloc[:, ::-1].assign(extra="x").rename(columns=str.upper)
    reformatted.to_csv(
        "other.csv",
        sep=";",
        decimal=",",
        index=False,
        na_rep="NA",
        encoding="utf-8-sig",
        lineterminator="\r\n",
    )
    assert dslr.predict_table("other.csv", "--proba").equals(expected)
    dslr("train", "other.csv", "--target", "y", "--features", "a,b,c,kind")
    assert read_weight_matrix() == pytest.approx(expected_weights)


@pytest.mark.parametrize("seed", range(120))
def test_corrupt_file_never_causes_a_traceback(dslr, seed):
    rng = random.Random(seed)
    table = generate_table(rng.choice([4, 30, 300])).reset_index()
    dslr("train", write_csv(generate_table()), "--target", "y")
    dslr("predict", write_csv(table), "--proba")
    content = bytearray(table.to_csv(index=False).encode())
    replacements = [
        b"",
        b",",
        b'"',
        b"\n",
        b"\r",
        b";",
        b"\0",
        b"\xff",
        b" ",
        b"\t",
        b"e308",
        b"NA",
        b"\x1b",
        b"\xc2\xa0",
    ]
    for _ in range(rng.randint(1, 4)):
        offset = rng.choice(
            [
                rng.randrange(len(content)),
                rng.randrange(25),
                len(content) - rng.randrange(25),
            ]
        )
        content[offset : offset + rng.choice([0, 1, 9])] = rng.choice(replacements)
    path = write_csv(bytes(content), "corrupt.csv")
    for arguments in (
        ["describe", path],
        ["predict", path, "-o", "-"],
        ["evaluate", "predictions.csv", path],
        ["train", path, "--target", "y"],
    ):
        result = dslr.run(*arguments)
        assert result.code == 0 or (result.code, result.err.count("\n")) == (2, 1)
        assert "\x1b" not in result.err


def test_last_value_coincidentally_equal_to_the_sum_is_not_a_totals_row(dslr):
    values = [1, -1, 2, -2, 3, -3] * 5 + [2, 2]
    assert (
        dslr.run_json("describe", write_csv("x,y / " + " / ".join(f"{x},a" for x in values)))["x"][
            "count"
        ]
        == 32
    )


def test_low_cardinality_column_with_text_is_not_dropped_silently(dslr):
    def write_mixed_column(text_cell):
        return write_csv("x,z / " + " / ".join(f"{x},1" for x in [1, 2, 3] * 9 + [text_cell] * 3))

    assert "line 29: 'unknown'" in dslr.run_failing("describe", write_mixed_column("unknown"))
    assert "'x' (numbers mixed with text)" in dslr("describe", write_mixed_column("4+")).err
