"""The dialects that no test runs: their queries parse, and follow the engines' documented rules."""

import re

import pytest
import sqlglot
from conftest import generate_table

import lib

pytestmark = pytest.mark.filterwarnings("ignore::lib.DslrWarning")


@pytest.fixture(scope="module")
def model():
    table = generate_table().replace({"red": "ré'd\\", "k0": "a/b", "k1": "a.b"})
    return lib.fit(table, target="y", derive="d=tanh(a)+log(b)")


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "tsql"])
def test_query_parses_with_its_text_intact(model, dialect):
    query = model.to_sql("sales.rows", dialect=dialect)

    tree = sqlglot.parse_one(query, read=dialect)

    literals = tree.find_all(sqlglot.exp.Literal, sqlglot.exp.National)
    assert "ré'd\\" in {literal.name for literal in literals}
    assert "TANH" not in query


def test_bigquery_output_names_are_valid_and_distinct(model):
    query = model.to_sql("rows", dialect="bigquery")

    assert sqlglot.parse_one(query, "bigquery").named_selects == ["Index", "y", "P_a_b", "P_a_b_"]
    assert set(re.findall(r" AS ([A-Z]\w+)\)", query)) == {"STRING", "FLOAT64"}


def test_tsql_compares_unicode_exactly_and_casts_no_float_through_text(model):
    query = model.to_sql("rows", dialect="tsql")

    assert "N'ré''d\\'" in query
    assert "COLLATE Latin1_General_BIN2" in query
    assert "CAST(src.[a] AS FLOAT)" in query
    assert "OVER (ORDER BY (SELECT NULL))" in query
    assert "LN(" not in query


def test_snowflake_orders_its_row_numbers(model):
    assert "ROW_NUMBER() OVER (ORDER BY 0 + 0)" in model.to_sql("rows", dialect="snowflake")


def test_unknown_dialect_is_an_error_that_lists_the_choices(model):
    with pytest.raises(lib.DslrError, match="postgres"):
        model.to_sql("rows", dialect="oracle")


def test_only_a_dialect_needs_the_extra(dslr, monkeypatch):
    dslr.train(generate_table())
    monkeypatch.setattr("lib.utils.extras.find_spec", lambda _: None)
    arguments = ["predict", "weights.json", "--sql", "rows"]

    assert dslr(*arguments).out.startswith("SELECT")
    assert "pip install sqlglot" in dslr.run_failing(*arguments, "--dialect", "mysql")
    assert "add --sql" in dslr.run_failing("predict", "data.csv", "--dialect", "mysql")
