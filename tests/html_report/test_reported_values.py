"""Tests of the HTML report's numbers and labels against independent computations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from html_parsing import ParsedReport, train_with_report
from sklearn.calibration import calibration_curve

import lib

pytestmark = pytest.mark.filterwarnings("ignore::lib.DslrWarning")


def generate_table(row_count=600):
    """The label depends on the correlated a and b and on arm, but not on noise or kind."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(row_count, 3)), columns=["a", "b", "noise"])
    table["b"] += table["a"]
    table["arm"] = rng.choice(["control", "treated"], row_count)
    table["kind"] = rng.choice(["blue", "green", "red"], row_count)
    log_odds = 0.6 * table["a"] + table["b"] + 1.5 * (table["arm"] == "treated")
    return table.assign(y=(log_odds > rng.logistic(size=row_count)) * 1)


def compute_relative_importance(model, table):
    importances = model.explain(table).drop(columns="(intercept)").abs().mean()
    return (importances / importances.sum()).sort_values(ascending=False)


def test_binary_category_direction_names_the_level_with_the_higher_probability(dslr):
    page, _ = train_with_report(dslr, generate_table())
    assert "Where “arm” is “treated” and not “control”, “y = 1” is more likely." in page.summary


def test_importance_bars_are_relative_to_the_maximum_importance():
    table = generate_table()
    model = lib.fit(table, target="y")
    importances = compute_relative_importance(model, table)
    tags = ParsedReport(model.to_html()).tags
    actual = [attributes["style"] for _, attributes in tags if attributes.get("class") == "bar"]
    assert actual == [f"width:{importance / importances.max():.1%}" for importance in importances]


def test_summary_sums_the_importance_of_only_the_named_terms():
    table = generate_table()
    model = lib.fit(table, target="y")
    importance = compute_relative_importance(model, table)[["a", "b", "arm"]].sum()
    assert importance < 0.99
    assert (
        f"together account for {importance:.0%} of the total importance"
        in ParsedReport(model.to_html()).summary
    )


def test_interaction_importance_is_the_sum_over_its_terms():
    table = generate_table()
    model = lib.fit(table, target="y", interact="a,kind")
    importances = compute_relative_importance(model, table).filter(like="×")
    assert len(importances) == 2
    actual = ParsedReport(model.to_html()).find_table("Term", "Importance")["a × kind"][
        "Importance"
    ]
    assert actual == f"{importances.sum():.1%}"


def test_crude_odds_ratio_matches_a_univariate_fit(dslr):
    table = generate_table()
    page, _ = train_with_report(dslr, table, "--l2", 0, "--effects")
    expected = np.exp(smf.logit("y ~ a", table).fit(disp=0).params["a"])
    actual = page.find_table("Crude odds ratio")["a (per 1)"]["Crude odds ratio"]
    assert actual.split()[0] == f"{expected:.2f}"


def test_summary_states_the_accuracy_of_the_majority_class(dslr):
    page, _ = train_with_report(
        dslr, generate_table(), "--holdout", 0.3, "--predictions", "holdout.csv"
    )
    expected = (pd.read_csv("holdout.csv").iloc[:, -1] == 1).mean()
    assert f"most frequent class would have scored {expected:.1%}." in page.summary


def test_score_table_separates_the_null_model_from_cross_validation(dslr):
    page, report = train_with_report(dslr, generate_table(), "--holdout", 0.3, "--cv", 3)
    row = page.find_table("Score")["ROC AUC"]
    assert (row["Null model"], row["Cross-validated"]) == ("0.500", f"{report['cv']['auc']:.3f}")


def test_column_table_counts_the_omitted_columns(monkeypatch):
    monkeypatch.setattr("lib.html_report.columns._MAX_ROWS", 2)
    model = lib.fit(generate_table(), target="y")
    # The target and the 3 numeric features fill the 2 rows, which leaves arm and kind.
    assert "The table omits 2 more columns." in model.to_html()


def test_notes_section_counts_the_omitted_notes(monkeypatch):
    table = generate_table()
    table.loc[:3, ["a", "b"]] = -98765
    table.loc[10:12, "y"] = np.nan

    def read_notes():
        blocks = ParsedReport(lib.fit(table, target="y").to_html()).blocks
        return blocks[blocks.index("Training notes") + 1 : blocks.index("Method")]

    first_note, *other_notes = read_notes()
    monkeypatch.setattr("lib.html_report.document._MAX_NOTES", 1)
    assert read_notes() == [first_note, f"and {len(other_notes)} more"]


def test_direction_is_omitted_if_the_coefficient_interval_contains_zero(dslr):
    """The interval of the log odds ratio contains 0 but not 1."""
    table = pd.DataFrame({"arm": ["p", "q"] * 200, "y": [0, 0, 1, 1] * 99 + [0, 1, 0, 1]})
    low, high = smf.logit("y ~ arm", table).fit(disp=0).conf_int().iloc[1]
    assert low < 0 < high < 1
    page, _ = train_with_report(dslr, table, "--l2", 0, "--independent")
    assert "The model uses only “arm”" in page.summary
    assert "is more likely" not in page.summary


def test_summary_lists_ordinal_classes_from_lowest_to_highest(dslr):
    table = generate_table().assign(y=lambda t: t["y"] + (t["noise"] > 0))
    page, _ = train_with_report(dslr, table, "--multiclass", "ordinal")
    assert "3 ordered classes, from “0” to “2”" in page.summary


def test_calibration_alt_text_matches_the_calibration_curve(dslr):
    page, _ = train_with_report(
        dslr, generate_table(), "--holdout", 0.3, "--predictions", "holdout.csv"
    )
    holdout = pd.read_csv("holdout.csv")
    observed, predicted = calibration_curve(
        holdout.iloc[:, -1], holdout["P(1)"], n_bins=10, strategy="uniform"
    )
    bins = (
        f"{p:.0%} predicted, {rate:.0%} observed"
        for p, rate in zip(predicted, observed, strict=True)
    )
    assert f"Calibration: {'; '.join(bins)}." in page.all_text
