"""Interventions propagate through derived columns, compared with a direct computation."""

import numpy as np
import pytest
from conftest import generate_table, read_csv_table

from lib.model.counterfactuals import Intervention
from lib.model.weights_file import load_model
from lib.utils.diagnostics import Diagnostics


def train_and_read(dslr, *options):
    table = generate_table().dropna()
    report = dslr.train(table, "--summary", *options)
    coefficients = {row["term"]: row["coefficient"] for row in report["summary"]["classes"]["k1"]}
    model = load_model("weights.json")
    return (
        table,
        coefficients,
        model,
        model.schema.read_features(read_csv_table("data.csv"), Diagnostics()),
    )


def test_set_number_propagates_through_a_chain_of_derived_columns(dslr):
    options = ["--derive", "u=tanh(a)", "--derive", "v=u**2", "--features", "a,v"]
    _, coefficients, model, inputs = train_and_read(dslr, *options)
    intervention = Intervention(model, inputs, "a")
    actual = intervention.set_number(1.0).contributions - intervention.set_number(0.0).contributions
    assert actual == pytest.approx(coefficients["a"] + coefficients["v"] * np.tanh(1) ** 2)


def test_set_level_propagates_through_a_text_comparison(dslr):
    options = ["--derive", 'u=tanh(a)*(kind=="red")', "--features", "kind,u"]
    table, coefficients, model, inputs = train_and_read(dslr, *options)
    intervention = Intervention(model, inputs, "kind")
    red, blue = (intervention.set_level(level).contributions[0] for level in ("red", "blue"))
    expected = coefficients["kind=red"] + coefficients["u"] * np.tanh(table["a"].to_numpy())
    assert red - blue == pytest.approx(expected)
