"""Leakage that no single column shows."""

import numpy as np
import pandas as pd
from conftest import write_csv


def test_warning_names_every_column_of_a_joint_leak(dslr):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["revenue", "cost", "noise"])
    table["y"] = table["revenue"] > table["cost"]

    warning = dslr("train", write_csv(table), "--target", "y").err

    assert "makes almost no errors" in warning
    assert [name for name in ("revenue", "cost", "noise") if f"'{name}'" in warning] == [
        "revenue",
        "cost",
    ]
