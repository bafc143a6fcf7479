"""Extraction and selection of date features: year, month, weekday and hour."""

import numpy as np
import pandas as pd
import pytest
from conftest import read_csv_table, write_csv

from lib.schema.date_features import fit_date_features


def generate_orders(effect, row_count=2000):
    rng = np.random.default_rng(0)
    timestamps = pd.Timestamp("2021-01-01") + pd.to_timedelta(
        rng.integers(3 * 8760, size=row_count), "h"
    )
    log_odds = {
        "year": timestamps.year - 2022,
        "month": 2.0 * (timestamps.month == 12),
        "weekday": 1.5 * (timestamps.day_of_week > 4),
        "hour": 1.5 * (timestamps.hour < 6),
    }[effect]
    return pd.DataFrame(
        {
            "when": timestamps,
            "x": rng.normal(size=row_count),
            "y": log_odds + rng.logistic(size=row_count) > 0,
        }
    )


@pytest.mark.parametrize("part", ["year", "month", "weekday", "hour"])
@pytest.mark.parametrize(
    "options", [["--calendar", "when"], ["--flexible"], ["--features", "x,when"]]
)
def test_only_significant_date_parts_become_features(dslr, part, options):
    report = dslr.train(generate_orders(part), *options)
    assert f"when ({part})" in report["features"]
    assert {"when (weekday)", "when (hour)"} & set(report["features"]) <= {f"when ({part})"}
    assert (
        dslr.predict_table("data.csv")["y"] == generate_orders(part)["y"].astype(str)
    ).mean() == report["accuracy"]


@pytest.mark.parametrize(
    "date_format", ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p"]
)
def test_date_parts_match_pandas(dslr, date_format):
    timestamps = generate_orders("year")["when"]
    table = read_csv_table(
        write_csv(
            pd.DataFrame(
                {"when": timestamps.dt.strftime(date_format).mask(timestamps.index == 3), "x": 1}
            )
        )
    )
    years, parts = fit_date_features(table, "when").read_parts(table)
    for name, directive in (("month", "%b"), ("weekday", "%a"), ("hour", "%H")):
        expected = [cell.removeprefix("0") for cell in timestamps.dt.strftime(directive)]
        assert parts[f"when ({name})"].to_list() == [*expected[:3], "", *expected[4:]]
    assert np.nanmax(np.abs(years - timestamps.dt.year - timestamps.dt.day_of_year / 365)) < 0.01


def test_report_suggests_calendar_option_for_an_unused_date(dslr):
    assert (
        "--calendar when" in dslr("train", write_csv(generate_orders("hour")), "--target", "y").out
    )
    assert dslr.train(generate_orders("hour").drop(columns="x"))["features"] == ["when (hour)"]
    assert "year, month" in dslr.run_failing("predict", "weights.json", "--sql", "orders")


def test_split_date_column_is_never_a_feature(dslr):
    assert dslr.train(generate_orders("year"), "--flexible", "--date", "when")["features"] == ["x"]
    assert "is the date" in dslr.run_failing(
        "train", "data.csv", "--target", "y", "--date", "when", "--calendar", "when"
    )


def test_date_present_in_only_one_class_is_reported_as_leakage(dslr):
    table = generate_orders("year")
    table["when"] = table["when"].where(table["y"])
    assert (
        "missing values of 'when (year)' identify class"
        in dslr("train", write_csv(table), "--target", "y", "--flexible").err
    )


def test_flexible_model_exceeds_minimum_auc_on_reference_marketing_data(dslr, reference):
    path = reference / "everyday/marketing.csv"
    assert (
        dslr.run_json("train", path, "--target", "Response", "--flexible", "--cv", 5)["cv"]["auc"]
        > 0.9
    )
