"""Standard errors and joint tests with clustered or unequally weighted rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import generate_table
from scipy import stats


def test_clustered_intervals_and_tests_use_t_and_f_distributions(dslr):
    table = generate_table(600).dropna()
    table["ward"] = np.arange(len(table)) % 30
    options = ["--features", "a,kind", "--group", "ward", "--l2", 0, "--summary"]
    summary = dslr.train(table, *options)["summary"]
    x = sm.add_constant(pd.get_dummies(table[["a", "kind"]], drop_first=True, dtype=float))
    cluster_options = {"groups": table["ward"], "use_correction": False}
    reference_fit = sm.Logit(table["y"] == "k1", x).fit(
        disp=False, cov_type="cluster", cov_kwds=cluster_options
    )
    standard_errors = reference_fit.bse * (30 / 29) ** 0.5
    actual = pd.DataFrame(summary["classes"]["k1"])
    assert actual["high"].tolist() == pytest.approx(
        list(reference_fit.params + stats.t.ppf(0.975, 29) * standard_errors)
    )
    joint_test = summary["fit"][0]["tests"][0]
    assert joint_test["p"] == pytest.approx(stats.f.sf(joint_test["statistic"] * 28 / 58, 2, 28))


def test_level_in_a_single_cluster_is_not_estimable(dslr):
    clinic_ids = np.arange(800) // 20
    levels = np.select([clinic_ids == 0, clinic_ids < 20], ["solo", "a"], "b")
    y = np.random.default_rng(0).integers(2, size=800)
    table = pd.DataFrame({"clinic": clinic_ids, "kind": levels, "y": y})
    options = ["--group", "clinic", "--l2", 0, "--summary"]
    summary = dslr.train(table, *options)["summary"]
    assert ["p" in row for row in summary["classes"]["1"]] == [True, True, False]
    assert (summary["withheld"], summary["fit"][0]["tests"][0]["p"]) == (["kind=solo"], None)
    assert (
        "not estimable (too few clusters)"
        in dslr("train", "data.csv", "--target", "y", *options).out
    )


def test_weighted_fit_statistics_are_invariant_to_the_weight_scale(dslr):
    rng = np.random.default_rng(0)
    table = generate_table(1000).dropna()
    table = table.assign(w=rng.uniform(0.2, 3, len(table)), noise=rng.normal(size=len(table)))

    def compute_summary(scale, *extra_options):
        options = ["--weight", "w", "--l2", 0, "--summary", *extra_options]
        return dslr.train(table.assign(w=table["w"] * scale), *options)["summary"]

    unscaled, scaled = compute_summary(1), compute_summary(1000)
    for key in ("deviance", "aic", "log_likelihood", "mcfadden_r2"):
        assert scaled["fit"][0][key] == pytest.approx(unscaled["fit"][0][key])
    without_noise = compute_summary(1000, "--drop", "noise")["fit"][0]
    assert scaled["fit"][0]["aic"] == pytest.approx(without_noise["aic"], abs=3)
