"""Date formats: inferred once at training, and applied to each cell at prediction."""

import numpy as np
import pandas as pd
import pytest
from conftest import read_csv_table, read_weights_document, write_csv

from lib.table.dates import read_days


def generate_seasonal_table(date_format):
    rng = np.random.default_rng(0)
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(900, size=900), "D")
    log_odds = np.where(dates.month == 6, 3, -2)
    labels = (log_odds + rng.logistic(size=900) > 0).astype(int)
    return pd.DataFrame({"signed": dates.strftime(date_format), "x": rng.random(900), "y": labels})


@pytest.mark.parametrize(
    "cells",
    [
        ["March 5th, 2014", "March 21st, 2014"],
        ["5th of March 2014", "21st March 2014"],
        ["Wednesday, March 5, 2014", "Friday, March 21, 2014"],
        ["03052014", "3212014"],
        ["05032014", "21032014"],
        ["20140305", "20140321"],
        ["03-05-14 10:00", "3/21/2014 10:00"],
        ["2014/03/05", "2014-03-21"],
    ],
)
def test_read_days_parses_each_supported_format(dslr, cells):
    table = read_csv_table(write_csv(pd.DataFrame({"date": cells, "y": ["a", "b"]})))
    days, _ = read_days(table, "date", None)
    assert days.tolist() == [pd.Timestamp(2014, 3, day).toordinal() for day in (5, 21)]


@pytest.mark.parametrize("date_format", ["%B %dth, %Y", "%m%d%Y", "%d%m%Y"])
def test_date_column_gets_the_date_role_and_a_usable_suggestion(dslr, date_format):
    table = generate_seasonal_table(date_format).rename(columns={"signed": "date"})
    assert dslr.train(table)["left_out"] == {"date": "date"}
    assert "--calendar date" in dslr("train", "data.csv", "--target", "y").out
    assert "date (month)" in dslr.train(table, "--flexible")["features"]


def test_prediction_rejects_a_date_in_the_opposite_order(dslr):
    dslr.train(generate_seasonal_table("%d/%m/%Y"), "--calendar", "signed")
    assert read_weights_document()["calendars"][0]["form"] == "%d/%m/%Y"
    path = write_csv("signed,x / 03/06/2023,0 / 06/13/2023,0", "new.csv")
    assert "line 3: '06/13/2023'" in dslr.run_failing("predict", path)
    march, june = dslr.predict_probabilities(path, "--date-format", "%m/%d/%Y")[:, 1]
    assert march < 0.3 < 0.7 < june


def test_prediction_accepts_unambiguous_dates_in_other_formats(dslr):
    dslr.train(generate_seasonal_table("%d/%m/%Y"), "--calendar", "signed")
    path = write_csv(
        "signed,x / 03/06/2023,0 / 2023-06-03,0 / 3 June 2023,0 / 3.6.2023,0", "new.csv"
    )
    probabilities = dslr.predict_probabilities(path)[:, 1]
    assert len(set(probabilities)) == 1
    assert probabilities[0] > 0.7


@pytest.mark.parametrize("options", [[], ["--flexible"]])
def test_report_suggests_date_formats_when_the_date_order_is_ambiguous(dslr, options):
    table = generate_seasonal_table("0%w/%m/%Y").query("signed > '01'")
    report = dslr("train", write_csv(table), "--target", "y", *options).out
    assert "--calendar signed with --date-format %d/%m/%Y or --date-format %m/%d/%Y" in report
    assert "adds these" not in report


@pytest.mark.parametrize(("name", "century_offset"), [("dob", -100), ("expires", 0)])
def test_two_digit_birth_year_is_never_in_the_future(dslr, name, century_offset):
    year = pd.Timestamp.today().year + 5
    cells = [f"{13 + index % 15}/05/{(year - index % 3) % 100:02}" for index in range(90)]
    table = pd.DataFrame({name: cells, "y": np.arange(90) % 3 == 0})
    dslr.train(table, "--calendar", name, "--date-format", "%d/%m/%y")
    assert int(read_weights_document()["features"][0]["range"][1]) == year + century_offset
