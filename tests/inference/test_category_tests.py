"""Joint tests of categorical features, and covariance types, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import generate_table

from lib.inference.fit_statistics import _compute_wald_statistics


def build_design_matrix(table, columns):
    return sm.add_constant(pd.get_dummies(table[columns], drop_first=True, dtype=float))


def test_one_vs_all_reports_a_likelihood_ratio_test_per_class(dslr):
    table = generate_table(600, classes=3).dropna()
    options = ["--features", "a,kind", "--multiclass", "one-vs-all", "--l2", 0, "--summary"]
    for model in dslr.train(table, *options)["summary"]["fit"]:
        full_fit, reduced_fit = (
            sm.Logit(table["y"] == model["label"], build_design_matrix(table, columns)).fit(
                disp=False
            )
            for columns in (["a", "kind"], ["a"])
        )
        assert model["tests"][0]["statistic"] == pytest.approx(
            2 * (full_fit.llf - reduced_fit.llf), rel=1e-5
        )
        assert model["mcfadden_r2"] == pytest.approx(full_fit.prsquared, rel=1e-4)


def test_softmax_wald_test_contrasts_each_class_with_the_first(dslr):
    table = generate_table(600, classes=3).dropna().assign(w=1.5)
    options = ["--features", "a,kind", "--weight", "w", "--l2", 0, "--summary"]
    (joint_test,) = dslr.train(table, *options)["summary"]["fit"][0]["tests"]
    x = build_design_matrix(table, ["a", "kind"]).to_numpy()
    reference_fit = sm.MNLogit(pd.factorize(table["y"], sort=True)[0], x).fit(
        disp=False, cov_type="HC0"
    )
    level_indices = [2, 3, 6, 7]
    b, covariance = (
        reference_fit.params.ravel("F")[level_indices],
        reference_fit.cov_params()[np.ix_(level_indices, level_indices)],
    )
    assert joint_test["degrees"] == 4
    assert joint_test["statistic"] == pytest.approx(b @ np.linalg.solve(covariance, b), rel=1e-4)


def test_half_life_selects_robust_standard_errors(dslr):
    table = generate_table(600).dropna()
    ages = np.arange(len(table))[::-1]
    table["day"] = pd.Timestamp("2024-12-31") - pd.to_timedelta(ages, "D")
    options = ["--features", "a", "--date", "day", "--half-life", 200, "--l2", 0, "--summary"]
    summary = dslr.train(table, *options)["summary"]
    x, weights = build_design_matrix(table, ["a"]), 0.5 ** (ages / 200)
    reference_model = sm.GLM(table["y"] == "k1", x, sm.families.Binomial(), var_weights=weights)
    assert summary["errors"] == "robust"
    actual = [row["std_error"] for row in summary["classes"]["k1"]]
    assert actual == pytest.approx(reference_model.fit(cov_type="HC0").bse.tolist(), rel=1e-5)


def test_wald_statistic_is_invariant_to_a_common_shift_of_all_classes():
    rng = np.random.default_rng(0)
    theta, covariance_factor = rng.normal(size=(3, 4)), rng.normal(size=(12, 12))
    covariance, columns = (covariance_factor @ covariance_factor.T)[None], np.array([2, 3])
    assert _compute_wald_statistics(theta + 5, covariance, columns) == pytest.approx(
        _compute_wald_statistics(theta, covariance, columns)
    )
