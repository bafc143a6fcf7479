"""Proportional odds, against statsmodels and Randall's wine ratings."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from conftest import read_weights_document, write_csv
from scipy.optimize import minimize
from statsmodels.api import Logit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import lib

ORDINAL = ("--multiclass", "ordinal")


def generate_ratings(row_count=400, seed=0, nonlinearity=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"a": rng.normal(5, 2, row_count), "kind": rng.choice(["p", "q"], row_count)}
    )
    z = 0.8 * (table["a"] - 5) + (table["kind"] == "q") + nonlinearity * np.abs(table["a"] - 5)
    return table.assign(y=np.digitize(z + rng.logistic(size=row_count), [-1.5, 0.3, 2.5]) + 1)


def encode_features(table):
    return table[["a"]].assign(q=(table["kind"] == "q") * 1.0)


def fit_ordered_model(table):
    model = OrderedModel(table["y"], encode_features(table), distr="logit")
    return model.fit(method="newton", start_params=model.fit(method="bfgs", disp=0).params, disp=0)


def get_coefficient_table(report):
    return pd.DataFrame(report["summary"]["classes"]["higher"]).set_index("term")


@pytest.mark.parametrize("optimizer", ["lbfgs", "newton", "batch"])
def test_ordinal_fit_matches_statsmodels(dslr, optimizer):
    table = generate_ratings(seed=2, nonlinearity=0.5)
    report = dslr.train(table, *ORDINAL, "--l2", 0, "--summary", "--optimizer", optimizer)
    actual, expected = get_coefficient_table(report), fit_ordered_model(table)
    cutpoints = expected.model.transform_threshold_params(expected.params.to_numpy())[1:-1]
    assert list(actual["coefficient"]) == pytest.approx(
        [*expected.params[:2], *cutpoints], abs=1e-4
    )
    assert list(actual["std_error"][:3]) == pytest.approx(list(expected.bse[:3]), rel=1e-3)
    assert dslr.predict_probabilities("data.csv") == pytest.approx(expected.predict(), abs=1e-5)
    (fit,) = report["summary"]["fit"]
    assert (fit["aic"], fit["mcfadden_r2"]) == pytest.approx((expected.aic, expected.prsquared))
    reduced_fit = OrderedModel(table["y"], table[["a"]], distr="logit").fit(method="bfgs", disp=0)
    assert fit["tests"][0]["statistic"] == pytest.approx(
        2 * (expected.llf - reduced_fit.llf), abs=1e-3
    )
    brant_test = report["summary"]["proportional_odds"]
    assert brant_test["degrees"] == 4
    assert brant_test["statistic"] == pytest.approx(compute_brant_statistic(table), rel=1e-5)


def test_clustered_standard_errors_include_the_cutpoints(dslr):
    table = generate_ratings(600).assign(g=np.arange(600) // 3)
    report = dslr.train(table, *ORDINAL, "--l2", 0, "--summary", "--group", "g")
    fit = fit_ordered_model(table)
    cluster_scores = (
        pd.DataFrame(fit.model.score_obs(fit.params.to_numpy())).groupby(table["g"]).sum()
    )
    bread = np.asarray(fit.cov_params())
    variances = np.diag(bread @ (cluster_scores.T @ cluster_scores).to_numpy() @ bread) * 200 / 199
    assert list(get_coefficient_table(report)["std_error"][:3]) == pytest.approx(
        variances[:3] ** 0.5, rel=1e-3
    )
    expected = compute_brant_statistic(table, clusters=table["g"])
    assert report["summary"]["proportional_odds"]["statistic"] == pytest.approx(expected, rel=1e-5)


def test_penalized_fit_matches_scipy_minimize(dslr):
    table = generate_ratings(80).drop(columns="kind")
    dslr.train(table, *ORDINAL, "--l2", 7)
    x = (table[["a"]] - table["a"].mean()) / table["a"].std(ddof=0)
    model = OrderedModel(table["y"], x, distr="logit")
    optimum = minimize(lambda v: 3.5 * v[0] ** 2 - model.loglike(v), model.start_params, tol=1e-9).x
    assert dslr.predict_probabilities("data.csv") == pytest.approx(model.predict(optimum), abs=1e-5)


def test_frequency_weights_match_the_expanded_table(dslr):
    table = generate_ratings().round()
    options = [*ORDINAL, "--l2", 0, "--summary", "--independent"]
    expanded = get_coefficient_table(dslr.train(table, *options))
    counted = get_coefficient_table(
        dslr.train(table.value_counts().reset_index(), *options, "--count", "count")
    )
    for key in ("coefficient", "std_error"):
        assert list(counted[key]) == pytest.approx(list(expanded[key]), abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [[], ["--flexible"], ["--l1", 2], ["--tune"], ["--optimizer", "sgd"], ["--interact", "a,kind"]],
)
def test_ordinal_model_supports_validation_explanation_and_sql(dslr, options):
    table = generate_ratings()
    report = dslr.train(table, *ORDINAL, "--holdout", 0.3, "--summary", "--plot", "a.png", *options)
    assert report["holdout"]["steps"] < 0.8 * report["holdout"]["baseline"]["steps"]
    p = dslr.predict_probabilities("data.csv")
    assert p == pytest.approx(fit_ordered_model(table).predict(), abs=0.2)
    with sqlite3.connect(":memory:") as database:
        table.to_sql("t", database, index=False)
        sql_predictions = pd.read_sql(dslr("predict", "weights.json", "--sql", "t").out, database)
    assert sql_predictions.filter(like="P(").to_numpy() == pytest.approx(p, abs=1e-9)
    assert list(sql_predictions["y"].astype(int)) == list(p.argmax(axis=1) + 1)
    model = lib.load("weights.json")
    odds = np.exp(model.explain(table).sum(axis=1) - read_weights_document()["cuts"][0])
    assert list(1 / (1 + odds)) == pytest.approx(p[:, 0])
    assert model.evaluate(table)["steps"] == pytest.approx(
        np.abs(p.argmax(axis=1) + 1 - table["y"]).mean()
    )
    assert "Contribution: higher" in dslr("predict", "data.csv", "--explain", 0).out
    assert dslr.predict_table("data.csv", "--reasons", 1)["Reason 1"].str.contains(" is ").all()


def test_flexible_ordinal_model_fits_a_nonlinear_effect(dslr):
    table = generate_ratings(2000, nonlinearity=-1.2)
    linear_loss, spline_loss = (
        dslr.train(table, *ORDINAL, "--cv", 3, *options)["cv"]["log_loss"]
        for options in ([], ["--flexible"])
    )
    assert spline_loss < 0.95 * linear_loss


def test_text_classes_require_a_complete_order(dslr):
    table = generate_ratings()
    expected = fit_ordered_model(table).predict()
    table["y"] = table["y"].map({1: "none", 2: "low", 3: "mid", 4: "high"})
    arguments = ["train", write_csv(table), "--target", "y", *ORDINAL, "--l2", 0]
    assert "no natural order" in dslr.run_failing(*arguments)
    assert "--order omits 'mid'" in dslr.run_failing(*arguments, "--order", "y=none,low,high")
    dslr(*arguments, "--order", "y=none,low,mid,high", "--order", "kind=q,p")
    assert dslr.predict_probabilities("data.csv") == pytest.approx(expected, abs=1e-5)
    assert read_weights_document()["features"][1]["levels"] == ["q", "p"]
    order = ["none", "low", "mid", "high"]
    assert lib.fit(table, target="y", multiclass="ordinal", order={"y": order}).classes == order


@pytest.mark.parametrize("levels", [["Jan", "February", "apr", "Dec"], ["Mon", "Wed", "Friday"]])
def test_month_and_weekday_levels_use_calendar_order(dslr, levels):
    dslr.train(generate_ratings().assign(kind=np.resize(levels[::-1], 400)))
    assert read_weights_document()["features"][1]["levels"] == levels


@pytest.mark.parametrize("a", [np.arange(30) / 7, np.repeat(["p", "q"], 15)])
def test_ordinal_fit_rejects_separable_classes(dslr, a):
    table = pd.DataFrame({"a": a, "y": np.arange(30) // 10})
    assert "separable" in dslr.run_failing(
        "train", write_csv(table), "--target", "y", *ORDINAL, "--l2", 0
    )


def test_wine_ratings_fit_matches_published_values(dslr, reference):
    path = reference / "published/wine_ratings.csv"
    options = ["--features", "temp,contact", *ORDINAL, "--l2", 0, "--summary"]
    report = dslr.run_json("train", path, "--target", "rating", *options)
    expected = [2.503102, 1.527798, -1.344383, 1.250809, 3.466887, 5.006404]
    assert list(get_coefficient_table(report)["coefficient"]) == pytest.approx(expected, abs=2e-6)
    assert list(get_coefficient_table(report)["std_error"][:2]) == pytest.approx(
        [0.528680, 0.476623], abs=2e-6
    )
    assert report["summary"]["fit"][0]["log_likelihood"] == pytest.approx(-86.491923, abs=1e-6)


def compute_brant_statistic(table, clusters=None):
    """Return Brant's statistic from statsmodels' binary fits, cluster-robust given `clusters`."""
    x = encode_features(table).assign(one=1).to_numpy(float)
    fits = [Logit((table["y"] > j).to_numpy(float), x).fit(disp=0) for j in (1, 2, 3)]

    def compute_block(j, k):
        first, second = fits[j], fits[k]
        if clusters is None:
            lower, upper = fits[min(j, k)].predict(), fits[max(j, k)].predict()
            meat = x.T @ (x * (upper - lower * upper)[:, None])
        else:
            a, b = (
                pd.DataFrame(fit.model.score_obs(fit.params)).groupby(clusters).sum().to_numpy()
                for fit in (first, second)
            )
            meat = a.T @ b * len(a) / (len(a) - 1)
        return (first.cov_params() @ meat @ second.cov_params())[:2, :2]

    covariance = np.block([[compute_block(j, k) for k in range(3)] for j in range(3)])
    contrasts = np.kron([[1, -1, 0], [0, 1, -1]], np.eye(2))
    differences = contrasts @ np.concatenate([fit.params[:2] for fit in fits])
    return differences @ np.linalg.solve(contrasts @ covariance @ contrasts.T, differences)


def generate_ordinal_table(seed, slope_change):
    """Return a strong predictor, and a flag with effect ±`slope_change` at the two cutpoints."""
    rng = np.random.default_rng(seed)
    x, flag = rng.normal(size=2000), rng.integers(2, size=2000)
    latent = 3 * x + rng.logistic(size=2000)
    labels = (latent + slope_change * flag > -1.5) * 1 + (latent - slope_change * flag > 1.5)
    weights = rng.lognormal(sigma=0.7, size=2000)
    return pd.DataFrame({"x": x, "flag": flag, "w": weights, "y": labels})


@pytest.mark.parametrize("options", [{"drop": "w"}, {"weight": "w"}])
def test_brant_test_has_its_nominal_size_and_detects_non_proportional_odds(options):
    def count_rejections(slope_change):
        tables = (generate_ordinal_table(seed, slope_change) for seed in range(30))
        fits = (lib.fit(t, target="y", multiclass="ordinal", l2=0, **options) for t in tables)
        return sum(fit.report["summary"]["proportional_odds"]["p"] < 0.05 for fit in fits)

    assert count_rejections(0) <= 4
    assert count_rejections(0.4) >= 20
