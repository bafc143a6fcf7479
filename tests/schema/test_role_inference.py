"""Column roles are inferred from all rows, are reported, and can be overridden by options."""

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv

ROW_INDICES = np.arange(600)


def infer_roles(dslr, table, *options):
    report = dslr.train(table, *options)
    return {
        feature["name"]: feature["role"] for feature in read_weights_document()["features"]
    } | report["left_out"]


def generate_ambiguous_columns(seed):
    rng = np.random.default_rng(seed)
    days = pd.date_range("2020-01-01", periods=600).astype(str)
    columns = {
        "opioid": (rng.integers(200, size=600), "number"),
        "maxbid": (rng.choice(5000, 600), "number"),
        "revenue": (rng.integers(10**8, 10**9, 600), "number"),
        "temp": ([f"{value:04.1f}" for value in rng.uniform(0, 25, 600)], "number"),
        "yearID": (rng.integers(1900, 2020, 600), "number"),
        "lines_of_code": (rng.integers(40, size=600), "number"),
        "weight": ([f"{value:.2f}kg" for value in rng.uniform(1, 3, 600)], "number"),
        "ticked": (np.where(ROW_INDICES < 200, "1", ""), "category"),
        "diagnosis_code": (rng.integers(12, size=600), "category"),
        "branch": (np.where(ROW_INDICES < 5, "07", 10 + ROW_INDICES % 9), "category"),
        "subject": (np.resize(list("ABCDEFGHIJ"), 600), "category"),
        "seen": (np.where(ROW_INDICES < 260, "", days), "date"),
        "customerid": (rng.choice(10**6, 600, replace=False), "identifier"),
        "ticketid": (10**6 + rng.choice(10**6, 600, replace=False), "identifier"),
        "participant": ([f"P{index % 50}" for index in ROW_INDICES], "identifier"),
        "zip": (rng.integers(10_000, 99_999, 600), "high-cardinality codes"),
        "row": (ROW_INDICES + 1, "row index"),
    }
    table = pd.DataFrame({name: values for name, (values, _) in columns.items()})
    return table.assign(y=rng.integers(2, size=600)), {
        name: role for name, (_, role) in columns.items()
    }


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("block_bytes", [1 << 21, 8000])
def test_roles_are_invariant_to_row_order(dslr, monkeypatch, seed, block_bytes):
    monkeypatch.setattr("lib.table.csv.source.BLOCK_BYTES", block_bytes)
    table, expected = generate_ambiguous_columns(seed)
    permutations = [table, table.sample(frac=1, random_state=seed)]
    permutations += [
        table.sort_values(name, ascending=seed < 3) for name in table.columns[seed % 3 :: 3]
    ]
    for permuted_table in permutations:
        assert infer_roles(dslr, permuted_table) == expected


def test_numeric_option_overrides_inferred_role(dslr):
    names = ["customerid", "zip", "row", "diagnosis_code", "ticked"]
    actual = infer_roles(dslr, generate_ambiguous_columns(0)[0], "--numeric", ",".join(names))
    assert {actual[name] for name in names} == {"number"}
    assert "in --numeric" in dslr.run_failing(
        "train", "data.csv", "--target", "y", "--numeric", "zip", "--categorical", "zip"
    )


@pytest.mark.parametrize(
    ("name", "values", "expected_role"),
    [
        ("dose", range(10, 130, 10), "number"),
        ("year", range(2001, 2013), "number"),
        ("dose", range(12), "row index"),
        ("No", range(501, 513), "identifier"),
    ],
)
def test_short_sequence_is_excluded_only_by_start_value_or_name(dslr, name, values, expected_role):
    assert infer_roles(dslr, generate_table(12).assign(**{name: values}))[name] == expected_role


def test_checkbox_column_of_1_or_blank_is_equivalent_to_x_or_blank(dslr):
    table = generate_table()
    is_checked = (table["y"] == "k1") ^ (np.arange(300) % 7 == 0)
    losses = [
        dslr.train(table.assign(box=np.where(is_checked, checked_value, "")))["loss"]
        for checked_value in "1X"
    ]
    assert losses[0] == losses[1] < dslr.train(table)["loss"]
    assert dslr.run_json("describe", write_csv("box,x / 1,1 / ,2 / 1,4"))["box"]["count"] == 2


@pytest.mark.parametrize("other_levels", [["AA"], ["AA", "bb"]])
def test_rare_spelling_variant_with_different_class_rate_is_not_merged(dslr, other_levels):
    gene = ["Aa"] * 20 + list(np.resize(other_levels, 980))
    y = [1] * 20 + [int(index % 9 == 0) for index in range(980)]
    stderr = dslr("train", write_csv(pd.DataFrame({"gene": gene, "y": y})), "--target", "y").err
    assert "Aa" in read_weights_document()["features"][0]["levels"]
    assert "are not merged" in stderr


def test_training_rejects_a_single_outlier_that_dominates_the_scale(dslr):
    table = generate_table()
    table.loc[40, "a"] = 99999999999
    message = dslr.run_failing("train", write_csv(table), "--target", "y")
    assert all(part in message for part in ("line 42", "--na=a=99999999999", "--numeric"))
    assert (
        dslr.train(table, "--numeric", "a")["loss"] > dslr.train(table, "--na=99999999999")["loss"]
    )
    assert "far from" in dslr("describe", "data.csv").err
    assert "far from" in dslr("histogram", "data.csv", "--target", "y").err


@pytest.mark.parametrize("sentinels", [[-9999, -8888], [-2147483648], [-7777, 7777]])
def test_repeated_sentinels_are_missing_in_training_and_prediction(dslr, sentinels):
    table = generate_table()
    dslr.train(table.assign(a=table["a"].mask(table.index < 30)))
    expected = dslr.predict_probabilities("data.csv")
    table.loc[:29, "a"] = np.resize(sentinels, 30)
    assert f"--na=a={sentinels[0]}" in dslr("train", write_csv(table), "--target", "y").err
    assert dslr.predict_probabilities("data.csv") == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_heavy_tails_and_doses_are_not_sentinels(dslr, seed):
    rng = np.random.default_rng(seed)
    table = generate_table().assign(
        income=rng.lognormal(10, 1.5, 300).round(), dose=rng.choice([0, 1, 10, 100], 300)
    )
    assert dslr("train", write_csv(table), "--target", "y").err == ""


def generate_area_table(effect):
    rng = np.random.default_rng(0)
    x, area = rng.normal(size=3000), rng.integers(300, size=3000)
    latent_score = x + effect * rng.normal(size=300)[area] + rng.logistic(size=3000)
    return pd.DataFrame(
        {"x": x.round(3), "area": [f"A{code}" for code in area], "y": latent_score > 0}
    )


def test_high_cardinality_feature_gets_a_separately_fitted_penalty(dslr):
    def compute_cv_loss(table, *options):
        return dslr.train(table, "--cv", 5, *options)["cv"]["log_loss"]

    noise_table, signal_table = generate_area_table(effect=0), generate_area_table(effect=2)
    assert (
        compute_cv_loss(noise_table)
        < 1.005 * compute_cv_loss(noise_table, "--drop", "area")
        < 0.99 * compute_cv_loss(noise_table, "--l2", 1)
    )
    assert compute_cv_loss(signal_table) < 1.005 * compute_cv_loss(signal_table, "--l2", 1)
    assert "learned for area" in dslr("train", write_csv(noise_table), "--target", "y").out


def test_report_suggests_categorical_for_integer_codes_without_a_trend(dslr):
    rng = np.random.default_rng(0)
    ward = rng.integers(12, size=2000)
    table = pd.DataFrame({"ward": ward, "y": 3 * (ward % 3 == 1) + rng.logistic(size=2000) > 1})
    assert "--categorical ward" in dslr("train", write_csv(table), "--target", "y").out


def test_missingness_that_identifies_a_class_is_reported_as_leakage(dslr):
    table = generate_table()
    table["paid"] = np.where(table["y"] == "k0", np.nan, np.random.default_rng(0).random(300))
    assert (
        "missing values of 'paid' identify class 'k0'"
        in dslr("train", write_csv(table), "--target", "y").err
    )


def test_numeric_na_value_matches_any_notation(dslr):
    content = "x,k,y / 1,1,0.0 / 2,9.0,1.0 / 3,1,9.0 / 4,2, / 2,2,0.0 / 5,1,1.0 / 1,2,9.0"
    assert dslr.train(content, "--na", 9, "--categorical", "k")["classes"] == ["0.0", "1.0"]
    assert read_weights_document()["features"][1]["levels"] == ["1", "2", ""]


def test_missing_drop_fails_if_it_would_remove_a_class(dslr):
    path = write_csv("x,u,y / 1,1,cured / 2,3,same / 3,,died / 4,2,cured / 2,2,same / 5,,died")
    assert "class 'died'" in dslr.run_failing("train", path, "--target", "y", "--missing", "drop")


def generate_fraud_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    y = np.where(2 * x + rng.logistic(size=1000) > 3, "fraud", "legit")
    return pd.DataFrame({"x": x.round(3), "y": y})


def test_cost_option_requires_positive_option_for_the_minority_class(dslr):
    options = ["train", write_csv(generate_fraud_table()), "--target", "y", "--cost", "10:1"]
    assert "--positive" in dslr.run_failing(*options)
    assert "0.09091 for P(fraud)" in dslr(*options, "--positive", "fraud").out
    dslr("predict", "data.csv", "--proba")
    assert "--positive" in dslr.run_failing(
        "evaluate", "predictions.csv", "data.csv", "--cost", "10:1"
    )


def test_metrics_default_to_the_minority_class(dslr):
    from sklearn.metrics import average_precision_score

    table = generate_fraud_table()
    explicit = dslr.train(table, "--cv", 3, "--positive", "fraud")["cv"]
    default = dslr.train(table, "--cv", 3)["cv"]
    assert default["average_precision"] == pytest.approx(explicit["average_precision"])
    dslr("predict", "data.csv", "--proba")
    expected = average_precision_score(
        table["y"] == "fraud", dslr.predict_probabilities("data.csv")[:, 0]
    )
    actual = dslr.run_json("evaluate", "predictions.csv", "data.csv")
    assert (actual["scored_class"], actual["average_precision"]) == (
        "fraud",
        pytest.approx(expected),
    )


def test_derived_columns_are_appended_to_requested_features(dslr):
    derive_options = ["--derive", "step=a*b", "--derive", "z=step/2"]
    assert dslr.train(generate_table(), "--features", "a,b", *derive_options)["features"] == [
        "a",
        "b",
        "z",
    ]


def test_category_codes_allow_comparison_but_not_arithmetic(dslr):
    options = [
        "train",
        write_csv(generate_table().assign(k=ROW_INDICES[:300] % 3)),
        "--target",
        "y",
    ]
    assert "only codes" in dslr.run_failing(*options, "--categorical", "k", "--derive", "z=a*k")
    assert "z" in dslr(*options, "--categorical", "k", "--derive", "z=a*(k==2)").out


@pytest.mark.parametrize("options", [[], ["--flexible"]])
def test_prediction_warns_about_a_changed_unit(dslr, options):
    rng = np.random.default_rng(0)
    table = generate_table(600).assign(minutes=rng.exponential(90, 600).round(1))
    dslr.train(table[:300], *options)
    assert "unit" not in dslr("predict", write_csv(table[300:])).err
    in_hours = table[300:].assign(minutes=table["minutes"] / 60)
    assert "times smaller" in dslr("predict", write_csv(in_hours)).err
    assert "nearer to" in dslr("predict", write_csv(table.assign(b=500 + table["a"]))).err
    assert "times smaller" not in dslr("predict", write_csv(in_hours[:20])).err


def test_reference_regression_cases_give_expected_results(dslr, reference):
    def train_reference(name, *options):
        return dslr.run_json("train", reference / f"faults/{name}.csv", "--target", "y", *options)

    assert (
        len(train_reference("measures")["features"]),
        train_reference("measures")["accuracy"] > 0.75,
    ) == (5, True)
    assert "ticked" in train_reference("ticks")["features"]
    assert train_reference("outlier", "--na=99999999999")["loss"] == pytest.approx(0.42, abs=0.02)
    assert train_reference("postcodes", "--cv", 5)["cv"]["log_loss"] < 1.005 * 0.596
    assert train_reference("wide_pair", "--flexible")["terms"][0]["kind"] == "pair"
    visits = train_reference("visits", "--flexible", "--cv", 5)
    assert visits["cv"]["log_loss"] < 1.02 * 0.653
    assert ({term["kind"] for term in visits["terms"]}, train_reference("visits")["curved"]) == (
        {"curve"},
        [],
    )
    assert train_reference("subjects", "--cv", 5)["cv"]["accuracy"] == pytest.approx(0.52, abs=0.02)
    assert train_reference("referrer", "--holdout", 0.2)["holdout"]["rows"] == 200
    clinics = train_reference("clinics", "--group", "clinic", "--l2", 0, "--summary")["summary"]
    assert (len(clinics["withheld"]), clinics["fit"][0]["tests"][0]["p"]) == (3, None)
