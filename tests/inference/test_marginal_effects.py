"""Average marginal effects equal differences of the whole model's predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from conftest import write_csv

import lib

pytestmark = pytest.mark.filterwarnings("ignore::lib.DslrWarning")


def generate_cohort(row_count=2000):
    rng = np.random.default_rng(0)
    age, site = rng.integers(50, 85, row_count), rng.choice(["n", "s", "w"], row_count)
    log_odds = 0.2 * age - 0.002 * age**2 - 4 + (site == "s") * (age - 65) / 10
    labels = (log_odds + rng.logistic(size=row_count) > 0).astype(int)
    return pd.DataFrame({"age": age, "site": site, "y": labels})


def compute_mean_difference(model, before, after):
    return (model.predict_proba(after)[1] - model.predict_proba(before)[1]).mean()


def test_marginal_effect_and_standard_error_include_a_derived_square():
    table = generate_cohort()
    summary = lib.fit(table, target="y", derive="age2=age**2", l2=0, effects=True).summary()
    reference_fit = smf.logit("y ~ age + I(age**2) + site", table).fit(disp=0)

    def compute_effect(parameters):
        p = reference_fit.model.predict(parameters)
        return np.mean(p * (1 - p) * (parameters[-2] + 2 * parameters[-1] * table["age"]))

    parameters = reference_fit.params.to_numpy()
    steps = 1e-8 * np.eye(len(parameters))
    gradient = (
        np.array([compute_effect(parameters + s) - compute_effect(parameters - s) for s in steps])
        / 2e-8
    )
    expected_error = np.sqrt(gradient @ reference_fit.cov_params() @ gradient)
    assert summary.loc["age", "marginal_effect"] == pytest.approx(compute_effect(parameters), 1e-5)
    assert summary.loc["age", "marginal_std_error"] == pytest.approx(expected_error, 1e-4)
    assert summary.loc["age", "marginal_effect"] < 0 < summary.loc["age", "coefficient"]
    assert np.isnan(summary.loc["age2", "marginal_effect"])


def test_level_effect_includes_a_derived_text_comparison():
    table = generate_cohort()
    model = lib.fit(table, target="y", derive='south_age=age*(site=="s")', l2=0, effects=True)
    expected = compute_mean_difference(model, table.assign(site="n"), table.assign(site="s"))
    assert model.summary().loc["site=s", "marginal_effect"] == pytest.approx(expected)


def test_effect_through_a_derived_step_is_a_finite_difference():
    table = generate_cohort()
    model = lib.fit(table, target="y", derive="senior=age>=65", l2=0, effects=True)
    younger, older = table.assign(age=table["age"] - 2.5), table.assign(age=table["age"] + 2.5)
    expected = compute_mean_difference(model, younger, older) / 5
    assert model.summary().loc["age", "marginal_effect"] == pytest.approx(expected)


def test_derived_column_with_unshared_inputs_has_a_marginal_effect():
    table = generate_cohort()
    derived = lib.fit(table, target="y", derive="root=sqrt(age)", drop="age", effects=True)
    precomputed = lib.fit(
        table.assign(root=table["age"] ** 0.5), target="y", drop="age", effects=True
    )
    expected = precomputed.summary().loc["root", "marginal_effect"]
    assert derived.summary().loc["root", "marginal_effect"] == pytest.approx(expected)


def test_marginal_effects_use_the_row_weights():
    table = generate_cohort().assign(w=lambda rows: np.where(rows["age"] > 75, 9, 1))
    weighted, counted = (
        lib.fit(table, target="y", l2=0, effects=True, **{option: "w"}).summary()
        for option in ("weight", "count")
    )
    expanded = table.loc[table.index.repeat(table["w"])]
    expected = smf.logit("y ~ site + age", expanded).fit(disp=0).get_margeff().margeff[-1]
    for summary in (weighted, counted):
        assert summary.loc["age", "marginal_effect"] == pytest.approx(expected, 1e-5)


def test_journal_table_scales_the_effect_to_its_reporting_unit(dslr):
    table = generate_cohort().drop(columns="site")
    arguments = ["--target", "y", "--l2", 0, "--effects", "--format", "markdown"]
    line = next(
        line
        for line in dslr("train", write_csv(table), *arguments).out.splitlines()
        if "per 10" in line
    )
    reference_fit = smf.logit("y ~ age", table).fit(disp=0).get_margeff()
    effect, low, high = 1000 * np.append(reference_fit.margeff, reference_fit.conf_int())
    assert f"{effect:+.1f} ({low:+.1f} to {high:+.1f})" in line


def test_summary_warns_when_a_derived_column_cannot_be_held_fixed():
    with_input = lib.fit(generate_cohort(), target="y", derive="age2=age**2")
    without_input = lib.fit(generate_cohort(), target="y", derive="age2=age**2", drop="age")
    assert "age2 cannot be held fixed" in repr(with_input)
    assert "held fixed" not in repr(without_input)
