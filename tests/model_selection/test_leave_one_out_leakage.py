"""Leakage detection scores a category by leave-one-out accuracy."""

import numpy as np
import pandas as pd
from conftest import write_csv


def test_category_of_mostly_singleton_levels_is_not_reported_as_leakage(dslr):
    """Resubstitution accuracy is 99%, but only because 196 levels have one row each."""
    y = np.random.default_rng(0).integers(2, size=200)
    y[:4] = [0, 1, 0, 1]
    table = pd.DataFrame({"code": ["shared"] * 4 + [f"c{index}" for index in range(196)], "y": y})
    result = dslr("train", write_csv(table), "--target", "y", "--categorical", "code")
    assert "leakage" not in result.out + result.err
    result = dslr(
        "train", write_csv(table.assign(code=y)), "--target", "y", "--categorical", "code"
    )
    assert "leakage" in result.out + result.err
