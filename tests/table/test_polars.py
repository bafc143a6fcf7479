"""polars columns are read as the equivalent pandas columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import generate_table

import lib

pytestmark = pytest.mark.filterwarnings("ignore:imputed missing values")


def test_polars_time_zone_matches_pandas():
    seen = pd.date_range("2024-01-01 01:00", periods=300, tz="Asia/Tokyo")
    table = generate_table().assign(seen=seen, y=np.where(seen.day_of_week == 0, "k0", "k1"))
    table.loc[::17, "y"] = "k0"
    model = lib.fit(table, target="y", calendar="seen")
    assert np.allclose(model.predict_proba(pl.from_pandas(table)), model.predict_proba(table))


@pytest.mark.parametrize("dtype", [pl.UInt64, pl.Int128])
@pytest.mark.parametrize("first_value", [None, 0])
def test_polars_wide_integers_match_pandas(dtype, first_value):
    values = [first_value, *(index % 9 * 2**60 for index in range(299))]
    table = generate_table().assign(size=pd.array(values, "UInt64"))
    frame = pl.from_pandas(table).with_columns(pl.Series("size", values, dtype))
    expected = lib.fit(table, target="y").predict_proba(table)
    assert np.allclose(lib.fit(frame, target="y").predict_proba(frame), expected)
