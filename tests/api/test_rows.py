"""Prediction for one row given as a dict or a Series, and introspection of Model."""

import inspect

import pandas as pd
import pytest
from conftest import generate_table

import lib

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("method", ["predict", "predict_proba", "explain"])
def test_dict_and_series_match_a_frame_of_one_row(method):
    table = generate_table()
    predict = getattr(lib.fit(table, target="y"), method)
    for index in (5, table.isna().any(axis=1).idxmax()):
        expected = predict(table.loc[[index]])
        assert predict(table.loc[index]).equals(expected)
        row = {name: None if pd.isna(value) else value for name, value in table.loc[index].items()}
        assert predict(row).equals(expected.reset_index(drop=True))


def test_float_series_matches_integer_levels():
    table = generate_table().drop(columns="kind").assign(shop=[1, 2, 3] * 100)
    model = lib.fit(table, target="y", categorical="shop")
    features = table.drop(columns="y")
    assert features.loc[4].dtype == float
    assert model.predict_proba(features.loc[4]).equals(model.predict_proba(features.loc[[4]]))


def test_invalid_row_is_rejected():
    table = generate_table()
    model = lib.fit(table, target="y")
    with pytest.raises(lib.DslrError, match="holds a list; pass several rows as a DataFrame"):
        model.predict(table.to_dict("list"))
    with pytest.raises(lib.DslrError, match="the model needs it"):
        model.predict({"kind": "red"})


@pytest.mark.parametrize("cls", [lib.Model, lib.Classifier])
def test_help_documents_every_parameter_of_every_public_method(cls):
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            for parameter in inspect.signature(method).parameters.keys() - {"self"}:
                assert f"`{parameter}`" in method.__doc__, (name, parameter)


@pytest.mark.filterwarnings("ignore::lib.DslrWarning")
def test_list_of_rows_is_an_error_that_suggests_a_frame():
    model = lib.fit(generate_table(), target="y")

    with pytest.raises(lib.DslrError, match="several rows as a DataFrame"):
        model.predict([{"a": 1}, {"a": 2}])
