"""Tests of the report's summary section, on datasets generated from known log-odds."""

import numpy as np
import pandas as pd
import pytest
from html_parsing import train_with_report

UNCONDITIONAL_WARNING = "The effects are associations"


def generate_dataset(log_odds, row_count=2000, seed=0):
    """Return numeric a and b, categorical kind, and y, which is "yes" with `log_odds(table)`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(row_count, 2)).round(3), columns=["a", "b"])
    table["kind"] = rng.choice(["blue", "green", "red"], row_count)
    is_positive = np.asarray(log_odds(table)) > rng.logistic(size=row_count)
    return table.assign(y=np.where(is_positive, "yes", "no"))


def get_report_warnings(dslr, table, *options):
    summary = train_with_report(dslr, table, *options)[0].summary
    return summary.split("Limitations. ")[1].split(UNCONDITIONAL_WARNING)[0]


@pytest.mark.parametrize("options", ["", "--l2 0", "--flexible"])
@pytest.mark.parametrize(
    ("positive", "comparative", "top_level"), [("yes", "less", "red"), ("no", "more", "blue")]
)
def test_summary_names_the_top_features_and_their_directions(
    dslr, options, positive, comparative, top_level
):
    table = generate_dataset(lambda t: -2 * t.b + t.kind.map({"blue": -1, "green": 0, "red": 1}))
    page, _ = train_with_report(dslr, table, "--positive", positive, "--cv", 3, *options.split())
    assert "relies most on “b” and “kind”, which" in page.summary
    assert f"A higher “b” makes “y = {positive}” {comparative} likely" in page.summary
    assert f"“y = {positive}” is most likely with “{top_level}”" in page.summary
    assert (
        page.summary.index("predicts")
        < page.summary.index("Performance.")
        < page.summary.index("Limitations.")
    )


@pytest.mark.parametrize("seed", range(4))
def test_correctly_specified_model_has_no_warnings(dslr, seed):
    assert (
        get_report_warnings(dslr, generate_dataset(lambda t: 2 * t.a, seed=seed), "--cv", 3) == ""
    )


def test_summary_reports_no_predictive_power_for_noise(dslr):
    summary = train_with_report(dslr, generate_dataset(lambda t: 0 * t.a, 400), "--cv", 5)[
        0
    ].summary
    assert "no better than knowing how common each class is" in summary
    assert "No column has been shown to be predictive" in summary
    assert "relies" not in summary


def test_summary_omits_the_direction_of_a_nonsignificant_coefficient(dslr):
    page, report = train_with_report(
        dslr, generate_dataset(lambda t: 0 * t.a, 100), "--l2", 0, "--features", "a", "--summary"
    )
    assert report["summary"]["classes"]["yes"][1]["p"] > 0.05
    assert "likely" not in page.summary


def test_summary_omits_the_direction_of_an_interacted_feature(dslr):
    table = generate_dataset(lambda t: t.a * np.where(t.kind == "red", 4, -1))
    assert "A higher “a”" in train_with_report(dslr, table)[0].summary
    assert "A higher “a”" not in train_with_report(dslr, table, "--interact", "a,kind")[0].summary


def test_nonlinearity_is_a_warning_for_a_linear_model_and_a_trend_for_a_gam(dslr):
    table = generate_dataset(lambda t: 2 * t.a**2 - 2 + t.b)
    assert "There is evidence of nonlinearity in “a”," in get_report_warnings(dslr, table)
    summary = train_with_report(dslr, table, "--flexible")[0].summary
    assert "The effect of “a” both rises and falls" in summary
    assert "evidence of nonlinearity" not in summary


@pytest.mark.parametrize("seed", range(3))
def test_saturating_spline_is_reported_as_increasing(dslr, seed):
    table = generate_dataset(lambda t: 2 * np.tanh(4 * t.a), seed=seed)
    assert (
        "A higher “a” makes “y = yes” more likely"
        in train_with_report(dslr, table, "--flexible")[0].summary
    )


def test_summary_warns_of_target_leakage(dslr):
    table = generate_dataset(lambda t: t.a).assign(
        refund=lambda t: t.y.map({"yes": "paid", "no": "not"})
    )
    summary = train_with_report(dslr, table, "--cv", 3)[0].summary
    assert "Target leakage may have inflated these scores" in summary
    assert "Limitations. Possible target leakage: 'refund' alone" in summary


def test_summary_warns_of_class_imbalance_and_too_few_scored_rows(dslr):
    table = generate_dataset(lambda t: 2 * t.a - 4, 600)
    report_warnings = get_report_warnings(dslr, table, "--holdout", 0.3)
    assert "Fewer than 20 rows of “yes” were scored" in report_warnings
    assert "are “yes”, so accuracy is misleading" in report_warnings
    assert "Fewer than" not in get_report_warnings(dslr, table, "--cv", 3)


def test_summary_states_cost_before_accuracy(dslr):
    page, report = train_with_report(
        dslr, generate_dataset(lambda t: t.a), "--cv", 3, "--cost", "9:1"
    )
    cost_phrase = (
        f"threshold of 0.1, the mean cost per row was {report['cv']['cost']['model']:.3g},"
    )
    assert page.summary.index(cost_phrase) < page.summary.index("its accuracy was")
    assert any("Mean cost per row" in texts for texts in page.figure_texts)


def test_summary_warns_of_miscalibration(dslr):
    table = generate_dataset(lambda t: 2 * t.a)
    assert "underconfident: its calibration slope" in get_report_warnings(
        dslr, table, "--cv", 3, "--l2", 500
    )
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 60))).add_prefix("n")
    assert "overconfident: its calibration slope" in get_report_warnings(
        dslr, table.head(300).join(noise), "--cv", 3
    )
    multiclass_table = table.head(300).join(noise).assign(y=lambda t: t.y.where(t.b < 0.5, "third"))
    assert "overconfident: its probabilities imply" in get_report_warnings(
        dslr, multiclass_table, "--cv", 3, "--l2", 0.01
    )
    drifted_table = generate_dataset(lambda t: 2 * t.a - 1.5 * (t.index >= 1500))
    drifted_table["day"] = pd.date_range("2020-01-01", periods=2000).astype(str)
    assert "“yes” are too high" in get_report_warnings(
        dslr, drifted_table, "--date", "day", "--holdout", 0.25
    )


@pytest.mark.parametrize(("missing_proportion", "expects_warning"), [(0.04, False), (0.3, True)])
def test_summary_warns_only_of_a_high_missing_proportion(dslr, missing_proportion, expects_warning):
    table = generate_dataset(lambda t: t.a)
    table.loc[: missing_proportion * 2000 - 1, "b"] = np.nan
    assert ("imputed in “b” (30%)" in get_report_warnings(dslr, table)) == expects_warning
    assert (
        "excluded 30% of the rows" in get_report_warnings(dslr, table, "--missing", "drop")
    ) == expects_warning


def test_collinear_features_have_a_warning_and_no_direction(dslr):
    summary = train_with_report(
        dslr, generate_dataset(lambda t: t.a).assign(c=lambda t: -t.a), "--l2", 0
    )[0].summary
    assert "The separate effects of “a” and “c” cannot be estimated" in summary
    assert "A higher “a”" not in summary


def test_summary_warns_if_accuracy_depends_on_known_category_levels(dslr):
    shop_ids = np.arange(2000) % 40
    table = generate_dataset(lambda t: 3 * (shop_ids % 2) - 1.5).assign(
        shop=[f"s{shop_id}" for shop_id in shop_ids]
    )
    assert "depends on levels of “shop” that occur in the training data" in get_report_warnings(
        dslr, table, "--cv", 3
    )
