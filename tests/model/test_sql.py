"""The limits of --sql. tests/sql has the conformance tests."""

import sqlite3

import numpy as np
import pandas as pd
from conftest import generate_table

import lib


def execute_in_sqlite(query, table):
    with sqlite3.connect(":memory:") as connection:
        table.to_sql('my "rows"', connection, index=False)
        return pd.read_sql(query, connection)


def test_wide_model_stays_within_sqlite_expression_depth_limit(dslr):
    table = pd.DataFrame(np.random.default_rng(0).random((20, 1200))).add_prefix("x")
    dslr.train(table.assign(y=[0, 1] * 10))
    actual = execute_in_sqlite(dslr("predict", "weights.json", "--sql", 'my "rows"').out, table)
    assert np.allclose(actual.filter(like="P("), dslr.predict_probabilities("data.csv"))


def test_sql_export_rejects_teams_model_and_dataset_argument(dslr):
    options = ["--teams", "home,away", "--date", "day", "--positive", "a"]
    dslr.train("day,home,away,y / 2024-01-01,p,q,a / 2024-01-02,q,p,b / 2024-01-03,p,q,a", *options)
    assert "--teams model" in dslr.run_failing("predict", "weights.json", "--sql", "games")
    assert "only the weights" in dslr.run_failing("predict", "data.csv", "--sql", "games")


def test_python_returns_the_query_of_the_command(dslr):
    dslr.train(generate_table())

    query = dslr("predict", "weights.json", "--sql", "rows", "--dialect", "mysql").out

    assert query == lib.load("weights.json").to_sql("rows", dialect="mysql") + "\n"
