"""Descriptive statistics, compared with pandas and the NIST certified values."""

import io

import numpy as np
import pandas as pd
import pytest
from conftest import HOUSE, TEST, TRAIN, generate_table, write_csv

from lib.analysis.description import compute_statistics
from lib.reports.formatting import format_grid


def summarize_values(values, **options):
    return compute_statistics({"x": values}, **options)["x"]


def compute_pandas_statistics(column):
    statistics = column.describe().to_dict()
    return statistics | {
        "missing": column.isna().sum(),
        "unique": column.nunique(),
        "variance": column.var(),
        "range": statistics["max"] - statistics["min"],
        "iqr": statistics["75%"] - statistics["25%"],
        "skewness": column.skew(),
        "kurtosis": column.kurt(),
    }


@pytest.mark.parametrize("seed", range(40))
def test_statistics_of_random_column_match_pandas(seed):
    rng = np.random.default_rng(seed)
    values = rng.gamma(2, size=seed).round(seed % 4) * 10.0 ** rng.integers(-2, 9)
    values[rng.random(seed) < 0.2] = np.nan
    expected = compute_pandas_statistics(pd.Series(values))
    assert summarize_values(values, extended=True) == pytest.approx(
        expected, rel=1e-10, abs=1e-12, nan_ok=True
    )


def assert_matches_pandas(dslr, path):
    courses = pd.read_csv(path).iloc[:, 6:]
    statistics = dslr.run_json("describe", path)
    assert list(statistics) == list(courses)
    for name in courses:
        assert statistics[name] == pytest.approx(
            courses[name].describe().to_dict(), rel=1e-12, abs=0
        )


@pytest.mark.parametrize("path", [TRAIN, TEST])
def test_describe_matches_pandas_on_bundled_datasets(dslr, path):
    assert_matches_pandas(dslr, path)


@pytest.mark.parametrize("name", ["train", "test"])
def test_describe_matches_pandas_on_official_datasets(dslr, reference, name):
    assert_matches_pandas(dslr, reference / f"hogwarts/dataset_{name}.csv")


def test_describe_matches_nist_certified_values(dslr, reference):
    certified = pd.read_csv(reference / "nist/certified.csv")
    assert len(certified) == 9
    for name, count, mean, std in certified.itertuples(index=False):
        statistics = dslr.run_json("describe", reference / f"nist/{name}.csv")["y"]
        assert [statistics[key] for key in ("count", "mean", "std")] == pytest.approx(
            [count, mean, std], rel=1e-8
        )


def test_std_keeps_precision_with_large_offset(dslr):
    path = write_csv("x / 1000000001 / 1000000002 / 1000000003")
    assert dslr.run_json("describe", path)["x"]["std"] == 1
    assert "0.816497" in dslr("describe", path, "--ddof", 0).out


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.filterwarnings("ignore:overflow")
def test_std_is_correct_at_extreme_magnitudes(scale):
    assert summarize_values(np.array([1, 2, 3]) * scale)["std"] / scale == pytest.approx(1)


def test_describe_ignores_missing_values(dslr):
    out = dslr("describe", write_csv("x,k / 4,a / ,a / 1,a / 10,a / 2,a")).out
    assert " ".join(out.split()) == (
        "x Count 4.000000 Mean 4.250000 Std 4.031129 Min 1.000000 "
        "25% 1.750000 50% 3.000000 75% 5.500000 Max 10.000000"
    )


def test_describe_handles_negative_single_and_constant_values(dslr):
    result = dslr("describe", write_csv("x,one,same / -3,7,0.1 / -1,,0.1 / -2,,0.1"))
    rows = {row[0]: row[1:] for row in map(str.split, result.out.splitlines())}
    assert rows["Max"][0] == "-1.000000"
    assert rows["Std"] == ["1.000000", "NaN", "0.000000"]
    assert result.err == ""
    assert dslr.run_json("describe", "data.csv")["one"]["std"] is None


def test_describe_formats_small_values_in_scientific_notation(dslr):
    assert "2.000000e-09" in dslr("describe", write_csv("x / 1e-9 / 3e-9")).out


def test_grouped_statistics_match_pandas_in_json_and_csv(dslr):
    groups = dslr.run_json("describe", TRAIN, "--by", HOUSE, "--extended")
    for house, rows in pd.read_csv(TRAIN).groupby(HOUSE):
        assert groups[house]["Potions"] == pytest.approx(
            compute_pandas_statistics(rows["Potions"]), rel=1e-10
        )
    out = dslr("describe", TRAIN, "--by", HOUSE, "--format", "csv").out
    table = pd.read_csv(io.StringIO(out), index_col=[0, 1])
    assert table.loc[("Slytherin", "Std"), "Potions"] == pytest.approx(
        groups["Slytherin"]["Potions"]["std"], rel=1e-14
    )


def test_format_grid_wraps_to_max_width_without_truncation():
    names = [f"feature{index}" for index in range(9)]
    text = format_grid([["", *names], ["Count", *"123456789"]], max_width=30)
    assert max(map(len, text.splitlines())) <= 30
    assert [word for word in text.split() if word in names] == names
    assert text.count("Count") == 5


def test_skewness_and_kurtosis_of_constant_column_are_undefined(dslr):
    statistics = dslr.run_json("describe", write_csv("x / 3 / 3 / 3 / 3 / 3"), "--extended")["x"]
    assert (statistics["skewness"], statistics["kurtosis"], statistics["unique"]) == (None, None, 1)


def test_categorical_statistics_match_pandas(dslr):
    table = generate_table()
    table.loc[:9, "kind"] = np.nan
    expected = table["kind"].describe().to_dict() | {"missing": 10}
    assert list(dslr.run_json("describe", write_csv(table))) == ["a", "b", "c"]
    assert dslr.run_json("describe", "data.csv", "--all")["kind"] == expected
    assert dslr.run_json("describe", "data.csv", "--features", "kind") == {"kind": expected}
    numeric_output, full_output = (
        dslr("describe", "data.csv").out,
        dslr("describe", "data.csv", "--all").out,
    )
    assert full_output.startswith(numeric_output)
    assert f"Top {expected['top']}" in " ".join(full_output.split())
    by_class = dslr.run_json("describe", "data.csv", "--all", "--by", "y")
    assert (
        by_class["k1"]["kind"]["freq"] == table.loc[table["y"] == "k1", "kind"].value_counts().max()
    )
