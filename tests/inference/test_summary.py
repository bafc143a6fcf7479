"""--summary, against statsmodels and the published tables."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import generate_table, read_weight_matrix, write_csv
from scipy import optimize, stats

INFERENCE_KEYS = ("coefficient", "std_error", "z", "p", "low", "high")


def compute_summary(dslr, table, *options):
    return dslr.train(table, "--summary", *options)["summary"]


def generate_complete_table(row_count=300, classes=2, seed=0):
    table = generate_table(row_count, classes, seed).dropna().reset_index(drop=True)
    return table.assign(c=table["c"] * 100 + 300)


def build_design_matrix(table):
    x = pd.get_dummies(table[["a", "b", "c", "kind"]], prefix_sep="=", drop_first=True, dtype=float)
    return pd.concat([pd.Series(1.0, x.index, name="(intercept)"), x], axis=1)


def index_by_term(rows):
    return pd.DataFrame(rows).set_index("term")


def assert_coefficients_match(rows, reference_fit):
    expected = [
        reference_fit.params,
        reference_fit.bse,
        reference_fit.tvalues,
        reference_fit.pvalues,
        *reference_fit.conf_int().T.iloc,
    ]
    actual = index_by_term(rows)
    assert list(actual.index) == list(reference_fit.params.index)
    assert actual[list(INFERENCE_KEYS)].to_numpy() == pytest.approx(
        np.transpose(expected), rel=1e-4
    )
    odds_ratios = actual[["odds_ratio", "odds_low", "odds_high"]].to_numpy()
    assert odds_ratios == pytest.approx(np.exp(actual[["coefficient", "low", "high"]].to_numpy()))


@pytest.mark.parametrize("seed", range(8))
def test_binary_summary_matches_statsmodels(dslr, seed):
    table = generate_complete_table(seed=seed)
    x, y = build_design_matrix(table), table["y"] == "k1"
    summary, reference_fit = compute_summary(dslr, table, "--l2", 0), sm.Logit(y, x).fit(disp=False)
    assert_coefficients_match(summary["classes"]["k1"], reference_fit)
    (fit,) = summary["fit"]
    statistics = fit["deviance"], fit["aic"], fit["mcfadden_r2"]
    assert statistics == pytest.approx(
        (-2 * reference_fit.llf, reference_fit.aic, reference_fit.prsquared)
    )
    likelihood_ratio = 2 * (reference_fit.llf - sm.Logit(y, x.iloc[:, :4]).fit(disp=False).llf)
    expected_test = {
        "statistic": likelihood_ratio,
        "degrees": 2,
        "p": stats.chi2.sf(likelihood_ratio, 2),
    }
    assert fit["tests"][0].pop("feature") == "kind"
    assert fit["tests"] == [pytest.approx(expected_test, rel=1e-5)]
    level_counts = index_by_term(summary["references"]["k1"] + summary["classes"]["k1"][4:])[
        ["rows", "events"]
    ]
    assert (
        level_counts.to_numpy().tolist()
        == y.groupby(table["kind"]).agg(["size", "sum"]).to_numpy().tolist()
    )


def test_one_vs_all_summary_contrasts_each_class_with_the_rest(dslr):
    table = generate_complete_table(classes=3)
    summary = compute_summary(dslr, table, "--l2", 0, "--multiclass", "one-vs-all")
    assert len(summary["classes"]) == 3
    for label, rows in summary["classes"].items():
        assert_coefficients_match(
            rows, sm.Logit(table["y"] == label, build_design_matrix(table)).fit(disp=False)
        )
    out = dslr("train", "data.csv", "--target", "y", "--summary", "--multiclass", "one-vs-all").out
    assert "Penalized odds ratio against the rest" in out


@pytest.mark.parametrize("seed", range(4))
def test_softmax_summary_contrasts_each_class_with_the_reference_class(dslr, seed):
    table = generate_complete_table(500, 3, seed)
    summary = compute_summary(dslr, table, "--l2", 0, "--reference", "y=k1")
    codes, x = table["y"].map({"k1": 0, "k0": 1, "k2": 2}), build_design_matrix(table)
    reference_fit = sm.MNLogit(codes, x).fit(disp=False)
    assert (summary["against"], list(summary["classes"])) == ("k1", ["k0", "k2"])
    for column, rows in enumerate(summary["classes"].values()):
        expected = np.column_stack([reference_fit.params[column], reference_fit.bse[column]])
        assert index_by_term(rows)[list(INFERENCE_KEYS[:2])].to_numpy() == pytest.approx(
            expected, rel=1e-4
        )
    likelihood_ratio = 2 * (
        reference_fit.llf - sm.MNLogit(codes, x.iloc[:, :4]).fit(disp=False).llf
    )
    (fit,) = summary["fit"]
    assert (fit["aic"], fit["tests"][0]["statistic"], fit["tests"][0]["degrees"]) == pytest.approx(
        (reference_fit.aic, likelihood_ratio, 4)
    )


def test_reference_levels_change_coefficients_but_not_predictions(dslr):
    table = generate_complete_table()
    before = index_by_term(compute_summary(dslr, table, "--l2", 0)["classes"]["k1"])["coefficient"]
    p = dslr.predict_probabilities("data.csv")
    summary = compute_summary(
        dslr, table, "--l2", 0, "--reference", "kind=RED", "--reference", "y=k1"
    )
    after = index_by_term(summary["classes"]["k0"])["coefficient"]
    assert after["kind=blue"] == pytest.approx(before["kind=red"])
    assert summary["references"]["k0"][0]["term"] == "kind=red"
    assert dslr.predict_probabilities("data.csv") == pytest.approx(p, abs=1e-7)
    for option, expected_message in (
        ("kind=rad", "did you mean 'red'"),
        ("a=1", "no categorical column 'a'"),
    ):
        assert expected_message in dslr.run_failing(
            "train", "data.csv", "--target", "y", "--reference", option
        )


def test_summary_lists_terms_in_file_column_order(dslr):
    rows = compute_summary(dslr, generate_complete_table(), "--features", "kind,c,a")["classes"][
        "k1"
    ]
    assert [row["term"] for row in rows] == ["(intercept)", "a", "c", "kind=green", "kind=red"]


@pytest.mark.parametrize("seed", range(4))
def test_sample_weights_select_robust_standard_errors(dslr, seed):
    table = generate_complete_table(seed=seed)
    table["w"] = np.random.default_rng(seed).uniform(0.2, 3, len(table))
    glm = sm.GLM(
        table["y"] == "k1",
        build_design_matrix(table),
        sm.families.Binomial(),
        var_weights=table["w"],
    )
    summary, reference_fit = (
        compute_summary(dslr, table, "--l2", 0, "--weight", "w"),
        glm.fit(cov_type="HC0"),
    )
    assert_coefficients_match(summary["classes"]["k1"], reference_fit)
    wald_statistic = reference_fit.wald_test(np.eye(6)[4:], scalar=True).statistic
    assert (summary["test"], summary["fit"][0]["tests"][0]["statistic"]) == (
        "Wald",
        pytest.approx(wald_statistic, rel=1e-4),
    )
    assert (
        "--count"
        in dslr("train", write_csv(table.assign(w=2)), "--target", "y", "--weight", "w").err
    )


@pytest.mark.parametrize(("column", "options"), [("patient_id", []), ("ward", ["--group", "ward"])])
@pytest.mark.parametrize("block_cells", [1 << 20, 40])
def test_cluster_column_selects_clustered_standard_errors(
    dslr, monkeypatch, column, options, block_cells
):
    monkeypatch.setattr("lib.inference.covariance._BLOCK_CELLS", block_cells)
    table = generate_complete_table()
    cluster_ids = np.random.default_rng(0).integers(40, size=len(table))
    summary = compute_summary(dslr, table.assign(**{column: cluster_ids}), "--l2", 0, *options)
    covariance_options = {
        "cov_type": "cluster",
        "cov_kwds": {"groups": cluster_ids, "use_correction": False},
    }
    reference_fit = sm.Logit(table["y"] == "k1", build_design_matrix(table)).fit(
        disp=False, **covariance_options
    )
    assert summary["errors"] == "clustered"
    assert index_by_term(summary["classes"]["k1"])["std_error"].tolist() == pytest.approx(
        reference_fit.bse * (40 / 39) ** 0.5, rel=1e-5
    )


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--l2 0 --missing mean",
        "--firth --missing drop",
        "--cv 3 --holdout 0.2 --tune",
        "--l2 0 --missing indicator --weight w",
    ],
)
def test_frequency_weights_match_the_expanded_table(dslr, options):
    table = generate_table(150).assign(n=np.arange(150) % 4, w=np.arange(150) % 3 + 0.5)
    expanded = dslr.train(
        table.loc[table.index.repeat(table["n"])],
        "--drop",
        "n",
        "--independent",
        "--summary",
        *options.split(),
    )
    expected = read_weight_matrix()
    counted = dslr.train(table, "--count", "n", "--summary", *options.split())
    assert read_weight_matrix() == pytest.approx(expected, abs=1e-6)
    assert counted["class_rows"] == expanded["class_rows"]
    pd.testing.assert_frame_equal(
        *(index_by_term(report["summary"]["classes"]["k1"]) for report in (counted, expanded)),
        rtol=1e-4,
    )
    for key in ("cv", "holdout") if "--cv" in options else ():
        assert counted[key]["brier"] == pytest.approx(expanded[key]["brier"])


def test_frequency_weights_accept_large_integers_and_reject_fractions(dslr):
    content = "x,y,n / 0,0,9e9 / 0,1,1e9 / 1,0,2e9 / 1,1,8e9"
    dslr.train(content, "--count", "n")
    assert dslr.predict_probabilities("data.csv")[1:3, 1] == pytest.approx([0.1, 0.8])
    assert "limit" in dslr.run_failing(
        "train", "data.csv", "--target", "y", "--count", "n", "--cv", 2
    )
    assert "line 3" in dslr.run_failing(
        "train", write_csv(content.replace("1e9", "1.5")), "--target", "y", "--count", "n"
    )


def test_missing_drop_and_indicator_match_statsmodels(dslr):
    table = generate_table().assign(c=lambda table: table["c"] * 100 + 300)
    report = dslr.train(table, "--l2", 0, "--missing", "drop", "--summary")
    complete_rows = table.dropna()
    assert (report["rows"], report["dropped_rows"]) == (
        len(complete_rows),
        300 - len(complete_rows),
    )
    assert_coefficients_match(
        report["summary"]["classes"]["k1"],
        sm.Logit(complete_rows["y"] == "k1", build_design_matrix(complete_rows)).fit(disp=False),
    )
    table.loc[:59, "a"] = np.nan
    x = pd.DataFrame(
        {
            "(intercept)": 1,
            "a": table["a"].fillna(table["a"].mean()),
            "a=(missing)": table["a"].isna() * 1.0,
        }
    )
    reference_fit = sm.Logit(table["y"] == "k1", x).fit(disp=False)
    assert_coefficients_match(
        compute_summary(dslr, table, "--l2", 0, "--missing", "indicator", "--features", "a")[
            "classes"
        ]["k1"],
        reference_fit,
    )
    assert dslr.predict_probabilities("data.csv")[:, 1] == pytest.approx(reference_fit.predict())


@pytest.mark.parametrize(
    ("options", "expected_reason"),
    [
        ("", "penalty"),
        ("--l1 1", "penalty"),
        ("--l2 0", "--missing drop"),
        ("--l2 0 --optimizer minibatch", "did not converge"),
    ],
)
def test_summary_omits_invalid_standard_errors_with_a_reason(dslr, options, expected_reason):
    summary = compute_summary(dslr, generate_table(), *options.split())
    assert expected_reason in summary["why_no_errors"]
    assert not any("std_error" in row for row in summary["classes"]["k1"])


def test_summary_lists_collinear_terms_and_keeps_other_standard_errors(dslr):
    table = generate_complete_table()
    baseline_errors = index_by_term(compute_summary(dslr, table, "--l2", 0)["classes"]["k1"])[
        "std_error"
    ]
    summary = compute_summary(dslr, table, "--l2", 0, "--derive", "twice=2*a")
    assert summary["collinear"] == ["a", "twice"]
    standard_errors = index_by_term(summary["classes"]["k1"])["std_error"].dropna()
    assert standard_errors.to_dict() == pytest.approx(baseline_errors.drop("a").to_dict(), rel=1e-5)


def test_separation_error_names_the_level_and_firth_gives_finite_estimates(dslr):
    table = generate_complete_table()
    table.loc[table["kind"] == "red", "y"] = "k0"
    message = dslr.run_failing("train", write_csv(table), "--target", "y", "--l2", 0)
    assert "class 'k1' has no row with kind='red'" in message
    assert "--firth" in message
    assert "--firth" in compute_summary(dslr, table)["why_no_errors"]
    red_coefficient = index_by_term(compute_summary(dslr, table, "--firth")["classes"]["k1"]).loc[
        "kind=red"
    ]
    assert (
        -30 < red_coefficient["low"] < red_coefficient["coefficient"] < red_coefficient["high"] < 0
    )
    three_class_table = generate_complete_table(classes=3)
    three_class_table.loc[three_class_table["kind"] == "blue", "y"] = three_class_table[
        "y"
    ].replace("k2", "k0")
    assert "'k2' has no row with kind='blue'" in dslr.run_failing(
        "train", write_csv(three_class_table), "--target", "y", "--l2", 0
    )


@pytest.mark.parametrize("seed", range(3))
def test_firth_fit_matches_scipy_minimize(dslr, seed):
    table = generate_complete_table(40, seed=seed)
    x, y = (
        build_design_matrix(table)[["(intercept)", "a", "kind=green", "kind=red"]].to_numpy(),
        (table["y"] == "k1").to_numpy(),
    )

    def compute_penalized_loss(b):
        z = x @ b
        information = x.T * (0.25 / np.cosh(z / 2) ** 2) @ x
        return (np.logaddexp(0, z) - y * z).sum() - np.linalg.slogdet(information)[1] / 2

    def compute_profile_deviance(**constraints):
        free_indices = [j for j in range(4) if f"b{j}" not in constraints]

        def build_coefficients(values):
            return (
                np.array([constraints.get(f"b{j}", 0.0) for j in range(4)])
                + np.eye(4)[:, free_indices] @ values
            )

        return 2 * (
            optimize.minimize(
                lambda v: compute_penalized_loss(build_coefficients(v)), optimum.x[free_indices]
            ).fun
            - optimum.fun
        )

    optimum = optimize.minimize(compute_penalized_loss, np.zeros(4))
    summary = compute_summary(dslr, table, "--firth", "--features", "a,kind")
    for j, row in enumerate(summary["classes"]["k1"]):
        assert row["coefficient"] == pytest.approx(optimum.x[j], abs=1e-3)
        assert [
            compute_profile_deviance(**{f"b{j}": row[bound]}) for bound in ("low", "high")
        ] == pytest.approx([3.841459] * 2, abs=1e-3)
        assert row["p"] == pytest.approx(
            stats.chi2.sf(compute_profile_deviance(**{f"b{j}": 0}), 1), rel=1e-2
        )
    assert summary["fit"][0]["tests"][0]["statistic"] == pytest.approx(
        compute_profile_deviance(b2=0, b3=0), abs=1e-3
    )


def test_csv_and_markdown_output_contains_only_the_coefficient_table(dslr):
    table = generate_complete_table().replace({"red": "=a|b"})
    expected = index_by_term(compute_summary(dslr, table, "--l2", 0)["classes"]["k1"])
    options = ["train", "data.csv", "--target", "y", "--l2", 0, "--summary", "--format"]
    actual = pd.read_csv(io.StringIO(dslr(*options, "csv").out), index_col="term")
    assert actual.loc[expected.index, "odds_high"].tolist() == pytest.approx(
        expected["odds_high"].tolist(), rel=1e-12
    )
    assert actual["reference"].sum() == 1
    lines = dslr(*options, "markdown").out.splitlines()
    assert len(lines) == 2 + len(actual)
    assert {line.replace("\\|", "").count("|") for line in lines} == {11}


def test_p_value_does_not_underflow_to_zero(dslr):
    content = "x,y,n / 0,0,9e5 / 0,1,1e5 / 1,0,2e5 / 1,1,8e5"
    assert compute_summary(dslr, content, "--count", "n", "--l2", 0)["classes"]["1"][1]["p"] > 0
    assert (
        "<1e-300"
        in dslr("train", "data.csv", "--target", "y", "--count", "n", "--l2", 0, "--summary").out
    )


PUBLISHED_ESTIMATES = {
    "endometrial.csv --target HG --firth": {
        ("1", "(intercept)"): {"coefficient": 3.774560},
        ("1", "NV"): {"coefficient": 2.929273, "low": 0.609724, "high": 7.854632},
        ("1", "PI"): {"coefficient": -0.034752},
        ("1", "EH"): {"coefficient": -2.604164, "low": -4.365183, "high": -1.232721},
    },
    "berkeley.csv --target Admit --positive Admitted --count Freq --l2 0": {
        ("Admitted", "Gender=Male"): {
            "coefficient": -0.099870,
            "std_error": 0.080846,
            "odds_low": 0.772343,
            "odds_high": 1.060336,
        },
    },
    "respiratory.csv --target outcome --features center,treat,sex,age,baseline --l2 0": {
        ("1", "center"): {"coefficient": 0.649490, "std_error": 0.354825},
        ("1", "treat=P"): {"coefficient": -1.265356, "std_error": 0.348251},
    },
    "election.csv --target vote --reference vote=Conservative --l2 0": {
        ("Labour", "Blair"): {"coefficient": 0.956066, "std_error": 0.071750},
        ("Labour", "Hague"): {"coefficient": -0.885083, "std_error": 0.069433},
        ("Liberal Democrat", "Blair"): {"coefficient": 0.392123, "std_error": 0.071464},
    },
    "pima_gaps.csv --target type --missing drop --l2 0": {
        ("Yes", "glu"): {"coefficient": 0.032117, "std_error": 0.006787},
        ("Yes", "ped"): {"coefficient": 1.820410, "std_error": 0.665514},
    },
}


@pytest.mark.parametrize("arguments", PUBLISHED_ESTIMATES)
def test_summary_matches_published_values(dslr, reference, arguments):
    name, *options = arguments.split()
    summary = dslr.run_json("train", reference / "published" / name, *options, "--summary")[
        "summary"
    ]
    for (label, term), expected in PUBLISHED_ESTIMATES[arguments].items():
        assert (
            index_by_term(summary["classes"][label])
            .loc[term, list(expected)]
            .astype(float)
            .round(6)
            .to_dict()
            == expected
        )
    fit = summary["fit"][0]
    if name == "berkeley.csv":
        statistics = (
            fit["deviance"],
            fit["aic"],
            fit["tests"][1]["statistic"],
            fit["tests"][1]["degrees"],
        )
        assert np.round(statistics, 3).tolist() == [5187.488, 5201.488, 763.403, 5]
    assert name != "election.csv" or round(fit["log_likelihood"], 3) == -1238.130


def test_separation_by_missing_values_suggests_missing_drop(dslr):
    table = generate_table().dropna()
    table.loc[table.index[table["y"] == "k1"][:2], "kind"] = ""
    assert "--missing drop" in dslr.run_failing(
        "train", write_csv(table), "--target", "y", "--l2", 0
    )
