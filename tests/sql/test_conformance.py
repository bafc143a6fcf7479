"""The query of --sql returns what the prediction command writes, in every engine."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv
from sql_engines import ENGINES, TABLE_NAME

SPECIAL_LEVEL = "o'dd\" -- level;\\ ${x}"
DERIVED_COLUMNS = [
    "r=n/2+(a>0)-abs(a)**1.5",
    's=log1p(n)*(kind!="red")+tanh(r)+logit(n/10)',
    "t=sqrt(exp(-r))+(a>0)/3",
]
STANDARD_ENGINES = ["sqlite", "duckdb", "postgres"]


@pytest.fixture(
    scope="module",
    params=[*((name, name) for name in ENGINES), *((name, None) for name in STANDARD_ENGINES)],
    ids=lambda case: f"{case[0]}-{case[1] or 'standard'}",
)
def engine(request):
    """The engine's function that runs a query, and the options that select its dialect."""
    name, dialect = request.param
    with ENGINES[name]() as run_query:
        yield run_query, ["--dialect", dialect] if dialect else []


@pytest.fixture
def assert_query_matches_command(dslr, engine):
    """A function that scores {name: values} by weights.json in both ways, and compares."""
    run_query, dialect_options = engine

    def compare(columns, *options):
        new_rows = write_csv(pd.DataFrame(columns, dtype=object), "new.csv")
        expected = dslr.predict_table(new_rows, "--proba", *options)
        query = dslr("predict", "weights.json", "--sql", TABLE_NAME, *dialect_options, *options).out

        actual = run_query(query, columns)

        assert list(actual) == list(expected)
        is_probability = actual.columns.str.startswith("P(")
        actual_text = actual.loc[:, ~is_probability].astype(str).to_numpy().tolist()
        assert actual_text == expected.loc[:, ~is_probability].to_numpy().tolist()
        errors = actual.loc[:, is_probability] - expected.loc[:, is_probability].astype(float)
        assert np.abs(errors.to_numpy(float)).max() < 1e-9

    return compare


def to_columns(table):
    """Return `table` as lists of Python values, with None for a missing one."""
    return table.astype(object).where(table.notna(), None).to_dict("list")


def generate_mixed_table(class_count, seed):
    rng, row_count = np.random.default_rng(seed), 1200
    table = generate_table(1500, class_count).sample(row_count, random_state=seed)
    table = table.reset_index(drop=True)
    product = table["a"].fillna(0) * (table["b"].fillna(500) - 500) / 100
    is_first_class = (product > 0.3) & (rng.random(row_count) < 0.9)
    is_second_class = (table["kind"] == "red") & (table["a"] > 0) & (rng.random(row_count) < 0.8)
    return table.assign(
        y=table["y"].mask(is_first_class, "k0").mask(is_second_class, "k1").replace("k0", "it's"),
        kind=table["kind"].replace("blue", SPECIAL_LEVEL).mask(rng.random(row_count) < 0.05),
        rank=pd.Series(rng.integers(4, size=row_count)).mask(rng.random(row_count) < 0.1),
        n=np.where(rng.random(row_count) < 0.1, -9999, rng.integers(1, 9, row_count)),
        vip=rng.random(row_count) < 0.3,
        id=np.arange(row_count) + 5000,
    ).rename(columns={"c": 'c "x"; DROP'})


def generate_columns(**cells_by_column):
    """Return 40 rows for each cell of the given columns, with a class rate that differs by cell."""
    rng = np.random.default_rng(0)
    cell_count = max(map(len, cells_by_column.values()))
    indices = np.arange(40 * cell_count) % cell_count
    is_positive = rng.random(len(indices)) < rng.uniform(0.1, 0.9, cell_count)[indices]
    return {
        "id": list(range(len(indices))),
        "y": np.where(is_positive, "yes", "no").tolist(),
        **{
            name: [cells[index % len(cells)] for index in indices]
            for name, cells in cells_by_column.items()
        },
    }


@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, ["--missing", "indicator", "--cost", "3:1", "--positive", "it's"]),
        (2, [word for definition in DERIVED_COLUMNS for word in ("--derive", definition)]),
        (2, ["--flexible"]),
        (3, ["--flexible", "--pairs", "1", "--na", "green"]),
        (4, ["--multiclass", "one-vs-all", "--interact", "a,kind"]),
        (3, ["--multiclass", "ordinal", "--order", "y=it's,k1,k2"]),
        (30, []),
    ],
    ids=["cost", "derived", "gam", "softmax-gam", "one-vs-all", "ordinal", "30-classes"],
)
def test_every_model_type(dslr, assert_query_matches_command, class_count, options):
    dslr.train(generate_mixed_table(class_count, seed=0), "--categorical", "rank", *options)
    if "--flexible" in options:
        assert "pair" in [feature["role"] for feature in read_weights_document()["features"]]
    new_rows = generate_mixed_table(class_count, seed=1)[:200]
    new_rows.loc[:4, "a"] = [-9, 9, 0, np.nan, 3]
    new_rows.loc[:4, "kind"] = ["purple", " red ", None, "red", SPECIAL_LEVEL]

    assert_query_matches_command(to_columns(new_rows))


def test_na_values_and_merged_spellings(dslr, assert_query_matches_command):
    columns = generate_columns(plan=["Yearly", "monthly", "Équipe", "N/A", None])
    variants = ["yearly", "Yearly.", "\tmonthly\xa0", "E\u0301quipe", "#DIV/0!"]
    columns["plan"][: len(variants)] = variants
    dslr.train(pd.DataFrame(columns), "--derive", 'is_yearly=plan=="Yearly"')
    assert read_weights_document()["features"][0]["levels"] == ["Yearly", "monthly", "Équipe", ""]
    columns["plan"][5:9] = ["MONTHLY", "null", "", "unknown plan"]

    assert_query_matches_command(columns)


def test_levels_that_a_collation_would_merge(dslr, assert_query_matches_command):
    columns = generate_columns(code=["AA", "Aa", "ñ", "n", "ß", "s", "😀", "😎"])
    dslr.train(pd.DataFrame(columns))
    columns["code"][:2] = ["aa", "ń"]

    assert_query_matches_command(columns)


def test_numeric_levels_are_compared_as_numbers(dslr, assert_query_matches_command):
    columns = generate_columns(
        size=["2", "0.1", "-30"], band=["10000000", "0.00001", "4000000000000000"], grade="01x"
    )
    dslr.train(pd.DataFrame(columns), "--categorical", "size,band,grade")
    columns["size"] = list(map(Decimal, columns["size"]))
    columns["band"] = list(map(float, columns["band"]))
    columns["grade"][:6] = ["1.0", "01", "1-2", "1e", "e1", "abc"]

    assert_query_matches_command(columns)


def test_nan_booleans_and_numbers_stored_as_text(dslr, assert_query_matches_command):
    columns = generate_columns(
        x=[0.1, 2.5, math.nan, None],
        flag=[0, 1, 1],
        member=[True, False, None],
        price=[Decimal("1.10"), Decimal("7.25")],
        amount=["3.5", "?", "N/A", "12", "none given"],
    )
    dslr.train(pd.DataFrame(columns), "--na", "amount=none given")
    assert set(read_weights_document()["numbers"]) == {"x", "flag", "price", "amount"}
    columns["flag"] = list(map(bool, columns["flag"]))

    assert_query_matches_command(columns)


def test_formatted_numbers_stored_as_text(dslr, assert_query_matches_command):
    columns = generate_columns(
        income=["$84,835.00 ", "$950.25", "($1,200.00)", None],
        rate=["8.9%", "12%", "-0.5%"],
        mass=["1.234,5 kg", "0,25 kg", "17 kg"],
    )
    dslr.train(pd.DataFrame(columns))
    assert set(read_weights_document()["numbers"]) == {"income", "rate", "mass"}

    assert_query_matches_command(columns)


def test_formatted_numbers_stored_as_numbers(dslr, assert_query_matches_command):
    columns = generate_columns(income=["$84,835.00", "$950.25"], mass=["1.234,5", "0,25", "17"])
    dslr.train(pd.DataFrame(columns))

    assert_query_matches_command(generate_columns(income=[84835.0, None], mass=[1234.5, 0.25]))


def test_absent_column_is_an_error(dslr, engine):
    run_query, dialect_options = engine
    dslr.train(generate_table())
    query = dslr("predict", "weights.json", "--sql", TABLE_NAME, *dialect_options).out

    with pytest.raises(Exception, match=r"(?i)column"):
        run_query(query, to_columns(generate_table(20).drop(columns="b")))


@pytest.mark.parametrize("options", [["--id", "a", "--keep", "y,kind"], ["--id", "y"]])
def test_extreme_scores_and_copied_columns(dslr, assert_query_matches_command, options):
    dslr.train(generate_table(classes=3))

    assert_query_matches_command(to_columns(generate_table(3).assign(a=[1e6, -1e6, 0])), *options)


def test_reference_spellings(dslr, assert_query_matches_command, reference):
    path = reference / "faults/sql_levels.csv"
    dslr("train", path, "--target", "y")

    table = pd.read_csv(path, keep_default_na=False).reset_index(names="row")

    assert_query_matches_command(to_columns(table), "--id", "row")


def test_rows_are_numbered_without_an_id_column(dslr, engine):
    run_query, dialect_options = engine
    table = generate_table(20)
    dslr.train(table)
    query = dslr("predict", "weights.json", "--sql", TABLE_NAME, *dialect_options).out

    assert sorted(run_query(query, to_columns(table))["Index"]) == list(range(20))
