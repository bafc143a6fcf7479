"""--na COLUMN=TEXT applies to one column."""

import sqlite3

import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv

import lib


def generate_table_with_false_in_numeric_column():
    table = generate_table().assign(active=["TRUE", "FALSE", "NA"] * 100, y=["TRUE", "FALSE"] * 150)
    return table.assign(a=table["a"].astype(object).mask(table.index < 5, "FALSE"))


def test_scoped_na_value_leaves_other_columns_and_classes_unchanged(dslr):
    table = generate_table_with_false_in_numeric_column()
    assert "--na=a=FALSE" in dslr.run_failing("train", write_csv(table), "--target", "y")
    report = dslr.train(table, "--na=a=FALSE")
    assert report["classes"] == ["FALSE", "TRUE"]
    assert read_weights_document()["features"][-1]["levels"] == ["FALSE", "TRUE", ""]

    actual = dslr.predict_probabilities("data.csv")
    dslr.train(table.assign(a=table["a"].mask(table.index < 5)))
    assert actual == pytest.approx(dslr.predict_probabilities("data.csv"))


@pytest.mark.filterwarnings("ignore")
def test_python_mapping_and_sql_apply_an_na_value_to_its_column_only():
    table = pd.DataFrame({"a": [1, 2, 9, 4] * 10, "b": [9, 3, 1, 2, 5] * 8, "y": [0, 1] * 20})
    model = lib.fit(table, target="y", na={"a": [9]})
    assert model.report["filled"] == {"a": 10}
    with sqlite3.connect(":memory:") as database:
        table.to_sql("t", database, index=False)
        actual = pd.read_sql(model.to_sql("t"), database)["P(1)"]
    assert actual.to_numpy() == pytest.approx(model.predict_proba(table)[1].to_numpy())


def test_misspelled_column_in_na_option_is_an_error(dslr):
    assert "did you mean 'kind'" in dslr.run_failing(
        "train", write_csv(generate_table()), "--target", "y", "--na", "knd=red"
    )


def test_na_value_with_an_equals_sign_and_no_column_is_literal(dslr):
    report = dslr.train("x,y / 1,a / <=LOD,b / 3,a / 2,b / 5,a", "--na", "<=LOD")
    assert report["filled"] == {"x": 1}
