"""Tests that the report states an effect's direction only if it holds across the whole model."""

import numpy as np
import pandas as pd
import pytest
from html_parsing import train_with_report


def add_labels(table, log_odds):
    noise = np.random.default_rng(1).logistic(size=len(table))
    return table.assign(y=(log_odds + noise > 0).astype(int))


def generate_doses():
    rng = np.random.default_rng(0)
    age_group = np.where(rng.random(4000) < 0.2, "child", "adult")
    return pd.DataFrame({"dose": rng.uniform(0, 10, 4000).round(2), "who": age_group})


@pytest.mark.parametrize("options", [["--flexible"], ["--derive", 'd2=dose*(who=="child")']])
def test_summary_states_no_direction_if_a_subgroup_reverses_it(dslr, options):
    table = generate_doses()
    slopes = np.where(table["who"] == "child", -0.5, 0.6)
    summary = train_with_report(dslr, add_labels(table, slopes * (table["dose"] - 5)), *options)[
        0
    ].summary
    assert "effect of “dose” depends on the other columns" in summary
    assert "A higher" not in summary
    assert "is more likely" not in summary


def test_summary_states_the_direction_of_a_same_sign_interaction(dslr):
    table = generate_doses()
    slopes = np.where(table["who"] == "child", 1.2, 0.4)
    page, _ = train_with_report(dslr, add_labels(table, slopes * (table["dose"] - 5)), "--flexible")
    assert "A higher “dose” makes “y = 1” more likely" in page.summary


@pytest.mark.parametrize(
    ("peak", "expected"),
    [(40, "A higher “age” makes “y = 1” less likely."), (68, "“age” both rises and falls")],
)
def test_direction_accounts_for_a_derived_square(dslr, peak, expected):
    table = pd.DataFrame({"age": np.random.default_rng(0).integers(50, 86, 4000)})
    table = add_labels(table, 2 - (table["age"] - peak) ** 2 / 250)
    summary = train_with_report(dslr, table, "--derive", "age2=age**2")[0].summary
    assert expected in summary
    assert "higher “age2”" not in summary


@pytest.mark.parametrize("is_categorical", [False, True])
@pytest.mark.parametrize(("confounding", "is_reversed"), [(2.0, True), (0.0, False)])
def test_sign_reversal_on_adjustment_is_reported(dslr, is_categorical, confounding, is_reversed):
    rng = np.random.default_rng(0)
    spend = rng.normal(size=3000)
    wine = confounding * spend + rng.normal(size=3000) > 0
    table = pd.DataFrame({"spend": spend, "wine": wine if is_categorical else wine * 1})
    summary = train_with_report(dslr, add_labels(table, 2 * spend - 1.2 * wine))[0].summary
    assert ("For “wine”, the sign reverses on adjustment" in summary) == is_reversed
    assert ("The sign reverses on adjustment" in summary) == is_reversed


@pytest.mark.parametrize("options", ["--firth", "--l2 0 --optimizer sgd --epochs 1", "--l2 1"])
def test_report_omits_the_name_of_a_single_row_level(dslr, options):
    table = generate_doses()[:600]
    table = add_labels(table, table["dose"] / 3 - 2)
    table.loc[0, "who"] = "rare_owner"
    page, _ = train_with_report(dslr, table, "--interact", "dose,who", *options.split())
    assert "rare_owner" not in page.markup
