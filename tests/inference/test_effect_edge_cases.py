"""Marginal effects and pseudo-R² under one-vs-all, imputation and weights, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from conftest import generate_table
from scipy import stats

OPTIONS = ("--l2", 0, "--summary", "--features", "a,b")


def test_one_vs_all_marginal_errors_use_the_covariance_of_each_class(dslr):
    table = generate_table(400, classes=3).dropna()
    report = dslr.train(table, *OPTIONS, "--effects", "--multiclass", "one-vs-all")
    for label in ("k0", "k1", "k2"):
        fit = sm.Logit(table["y"] == label, sm.add_constant(table[["a", "b"]])).fit(disp=0)
        actual = [row["marginal_std_error"] for row in report["summary"]["classes"][label][1:]]
        assert actual == pytest.approx(fit.get_margeff().margeff_se, rel=1e-4)


def test_marginal_effect_averages_over_the_rows_with_an_observed_value(dslr):
    table = generate_table(400).dropna()
    table["a"] = table["a"].mask(np.arange(len(table)) % 4 == 0)
    report = dslr.train(table, *OPTIONS, "--effects", "--missing", "mean")
    x = sm.add_constant(table[["a", "b"]].fillna({"a": table["a"].mean()}))
    fit = sm.Logit(table["y"] == "k1", x).fit(disp=0)
    p = fit.predict()[table["a"].notna()]
    actual = report["summary"]["classes"]["k1"][1]["marginal_effect"]
    assert actual == pytest.approx(fit.params["a"] * np.mean(p * (1 - p)), rel=1e-4)


def test_mcfadden_r2_uses_the_weighted_null_model(dslr):
    table = generate_table(400).dropna()
    y = (table["y"] == "k1").astype(float)
    table["w"] = np.where(y, 4.0, 1.0)
    (actual,) = dslr.train(table, *OPTIONS, "--weight", "w")["summary"]["fit"]
    x = sm.add_constant(table[["a", "b"]])
    fit = sm.GLM(y, x, sm.families.Binomial(), freq_weights=table["w"]).fit()
    assert actual["mcfadden_r2"] == pytest.approx(1 - fit.deviance / fit.null_deviance, rel=1e-5)


def test_clustered_marginal_interval_uses_the_t_distribution(dslr):
    table = generate_table(600).dropna()
    table["g"] = np.arange(len(table)) % 30
    row = dslr.train(table, *OPTIONS, "--effects", "--group", "g")["summary"]["classes"]["k1"][1]
    expected = stats.t.interval(0.95, 29, row["marginal_effect"], row["marginal_std_error"])
    assert (row["marginal_low"], row["marginal_high"]) == pytest.approx(expected, rel=1e-5)


def test_one_vs_all_mcfadden_r2_uses_the_null_model_of_each_class(dslr):
    table = generate_table(400, classes=3).dropna()
    fits = dslr.train(table, *OPTIONS, "--multiclass", "one-vs-all")["summary"]["fit"]
    x = sm.add_constant(table[["a", "b"]])
    expected = [sm.Logit(table["y"] == k, x).fit(disp=0).prsquared for k in ("k0", "k1", "k2")]
    assert [fit["mcfadden_r2"] for fit in fits] == pytest.approx(expected, rel=1e-5)
