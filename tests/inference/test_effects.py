"""Interactions, crude odds ratios, marginal effects and journal tables."""

import numpy as np
import pandas as pd
import pytest
from conftest import write_csv
from statsmodels.formula.api import logit, mnlogit

SUMMARY_OPTIONS = ("--l2", 0, "--summary")


def generate_patients(row_count=900, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"age": rng.normal(50, 12, row_count), "dose": rng.normal(3, 1, row_count)}
    )
    table["smokes"] = (rng.random(row_count) < table["age"] / 150) * 1
    table["site"], table["arm"] = (
        rng.choice(list("abc"), row_count),
        rng.choice(list("uv"), row_count),
    )
    z = (table["age"] - 50) / 15 + table["smokes"] * (table["site"] == "b") - table["dose"] / 4
    return table.assign(y=(z + rng.logistic(size=row_count) > 0) * 1)


def get_coefficient_table(report, section="classes", label="1"):
    return pd.DataFrame(report["summary"][section][label]).set_index("term")


def convert_term_name(name):
    return name.replace("[T.", "=").replace("]", "").replace("Intercept", "(intercept)")


@pytest.mark.parametrize("pair", ["age,dose", "age,site", "site,age", "arm,site", "smokes,arm"])
def test_interaction_fit_matches_statsmodels(dslr, pair):
    table = generate_patients()
    report = dslr.train(table, *SUMMARY_OPTIONS, "--interact", pair)
    main_effects_formula = "y ~ age + dose + smokes + site + arm"
    expected = logit(f"{main_effects_formula} + {pair.replace(',', ':')}", table).fit(disp=0)
    rows_by_term = {
        frozenset(term.split(" × ")): row for term, row in get_coefficient_table(report).iterrows()
    }
    assert len(rows_by_term) == len(expected.params)
    for name, value in expected.params.items():
        row = rows_by_term[frozenset(convert_term_name(name).split(":"))]
        actual = row["coefficient"], row["std_error"]
        assert actual == pytest.approx((value, expected.bse[name]), rel=1e-3, abs=1e-6)
    likelihood_ratio = 2 * (expected.llf - logit(main_effects_formula, table).fit(disp=0).llf)
    *main_effect_tests, interaction_test = report["summary"]["fit"][0]["tests"]
    assert interaction_test["statistic"] == pytest.approx(likelihood_ratio, abs=1e-5)
    assert {test["feature"] for test in main_effect_tests} == {"site", "arm"} - set(pair.split(","))
    assert dslr.predict_probabilities("data.csv")[:, 1] == pytest.approx(
        expected.predict(), abs=1e-5
    )


@pytest.mark.parametrize("covariance_options", [{}, {"cov_type": "cluster"}])
def test_conditional_effects_match_statsmodels(dslr, covariance_options):
    table = generate_patients().assign(g=np.arange(900) // 3)
    options = ["--group", "g"] if covariance_options else []
    report = dslr.train(
        table, *SUMMARY_OPTIONS, "--features", "age,site", "--interact", "age,site", *options
    )
    cluster_options = {"cov_kwds": {"groups": table["g"]}} if covariance_options else {}
    expected = logit("y ~ site + site:age", table).fit(
        disp=0, **covariance_options, **cluster_options
    )
    actual = get_coefficient_table(report, "within")
    assert list(actual.index) == [f"age where site={site}" for site in "abc"]
    assert list(actual["coefficient"]) == pytest.approx(list(expected.params[3:]), rel=1e-4)
    assert list(actual["std_error"]) == pytest.approx(list(expected.bse[3:]), rel=5e-3)


def test_penalized_interaction_is_invariant_to_a_feature_shift(dslr):
    probabilities = []
    for shift in (0, 2000):
        dslr.train(
            generate_patients().eval(f"age = age + {shift}"), "--interact", "age,site", "--l2", 20
        )
        probabilities.append(dslr.predict_probabilities("data.csv"))
    assert probabilities[0] == pytest.approx(probabilities[1], abs=1e-6)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--interact", "age,nope"], "no feature 'nope'"),
        (["--interact", "age"], "two columns"),
        (["--interact", "age,dose", "--flexible"], "leave out --interact"),
    ],
)
def test_train_rejects_invalid_interactions(dslr, options, expected_message):
    assert expected_message in dslr.run_failing(
        "train", write_csv(generate_patients(50)), "--target", "y", *options
    )


def test_crude_odds_ratios_and_marginal_effects_match_statsmodels(dslr):
    table = generate_patients()
    coefficients = get_coefficient_table(
        dslr.train(table, "--l2", 0, "--effects", "--features", "age,smokes,arm")
    )
    marginal_effects = logit("y ~ age + smokes + arm", table).fit(disp=0).get_margeff(dummy=True)
    for name, row in marginal_effects.summary_frame().iterrows():
        actual = coefficients.loc[convert_term_name(name)]
        keys = ["marginal_effect", "marginal_std_error", "marginal_low", "marginal_high"]
        assert list(actual[keys]) == pytest.approx(list(row.iloc[[0, 1, 4, 5]]), abs=1e-5)
        crude_fit = logit(f"y ~ {name.split('[')[0]}", table).fit(disp=0)
        expected = np.exp([crude_fit.params[name], *crude_fit.conf_int().loc[name]])
        keys = ["crude_odds_ratio", "crude_low", "crude_high"]
        assert list(actual[keys]) == pytest.approx(expected, rel=1e-4)


def test_marginal_effect_includes_interaction_terms(dslr):
    table = generate_patients()
    options = ["--features", "smokes,site", "--interact", "smokes,site", "--independent"]
    actual = get_coefficient_table(dslr.train(table, "--l2", 0, "--effects", *options))
    fit = logit("y ~ smokes * site", table).fit(disp=0)
    probability_differences = fit.predict(table.assign(smokes=1)) - fit.predict(
        table.assign(smokes=0)
    )
    assert actual["marginal_effect"]["smokes"] == pytest.approx(
        probability_differences.mean(), abs=1e-6
    )


def test_softmax_marginal_effects_match_statsmodels(dslr):
    table = generate_patients().eval("y = y + smokes")
    report = dslr.train(table, "--l2", 0, "--effects", "--features", "age,dose")
    marginal_effects = mnlogit("y ~ age + dose", table).fit(disp=0).get_margeff()
    for label in (1, 2):
        actual = get_coefficient_table(report, label=str(label))[1:]
        assert list(actual["marginal_effect"]) == pytest.approx(
            marginal_effects.margeff[:, label], abs=1e-6
        )
        standard_errors = list(actual["marginal_std_error"])
        assert standard_errors == pytest.approx(marginal_effects.margeff_se[:, label], rel=1e-3)


def test_journal_table_reports_scaled_odds_ratios_and_row_counts(dslr):
    table = generate_patients().assign(pay=np.random.default_rng(1).normal(4e4, 9e3, 900))
    table.loc[:4, "dose"] = np.nan
    options = ["--l2", 0, "--effects", "--missing", "drop", "--format", "markdown"]
    out = dslr("train", write_csv(table), "--target", "y", *options).out
    fit = logit("y ~ age + dose + smokes + site + arm + pay", table).fit(disp=0)
    ratios = np.exp(10 * np.array([fit.params["age"], *fit.conf_int().loc["age"]]))
    (line,) = (line for line in out.splitlines() if line.startswith("| age (per 10) | 895 |"))
    assert "{:.2f} ({:.2f} to {:.2f})".format(*ratios) in line
    assert "| pay (per 10,000) |" in out
    assert "n = 895" in out
    assert "5 rows dropped" in out


def test_table_one_summarizes_each_group(dslr):
    table = generate_patients().assign(who=[f"Person {index} of many" for index in range(900)])
    table.loc[:2, "age"] = np.nan
    options = ["--by", "arm", "--all", "--format", "markdown", "--order", "site=c,b,a"]
    out = dslr("describe", write_csv(table), *options).out
    cells = {line.split(" | ")[0][2:]: line.split(" | ")[1:] for line in out.splitlines()}
    arm_rows = table[table["arm"] == "u"]
    assert cells["Variable"][1] == f"arm = u (n = {len(arm_rows)})"
    assert (
        cells["age, mean (SD)"][1] == f"{arm_rows['age'].mean():.1f} ({arm_rows['age'].std():.1f})"
    )
    assert cells["age, missing"][0] == "3"
    is_site_b = arm_rows["site"] == "b"
    assert cells["site = b, n (%)"][1] == f"{is_site_b.sum()} ({100 * is_site_b.mean():.1f})"
    assert [name[7] for name in cells if name.startswith("site")] == list("cba")
    assert "Person" not in out


def test_nhefs_effects_match_published_values(dslr, reference):
    arguments = ["train", reference / "published/nhefs.csv", "--target", "death", "--l2", 0]
    arguments += ["--effects", "--features", "qsmk,sex,age", "--independent"]
    actual = get_coefficient_table(dslr.run_json(*arguments)).loc["qsmk"]
    keys = ["crude_odds_ratio", "crude_low", "odds_ratio", "marginal_effect", "marginal_std_error"]
    expected = [1.426806, 1.092794, 0.926200, -0.008873, 0.018396]
    assert list(actual[keys]) == pytest.approx(expected, abs=2e-6)
    conditional_effects = get_coefficient_table(
        dslr.run_json(*arguments, "--interact", "qsmk,sex"), "within"
    )
    assert list(conditional_effects["odds_ratio"]) == pytest.approx([0.932617, 0.916598], abs=2e-6)
