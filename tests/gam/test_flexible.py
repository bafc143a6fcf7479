"""--flexible, on generated tables with known log-odds, and on the reference suite."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table, read_weights_document, write_csv
from matplotlib.figure import Figure
from scipy import special
from scipy.interpolate import RegularGridInterpolator


def generate_nonlinear_data(row_count, seed=0):
    """Return a table and its true probabilities.

    The log-odds have a sine of a, a step in b for red rows only, and a shift where c is missing.
    """
    rng = np.random.default_rng(seed)
    a, b, c, noise = rng.uniform(-3, 3, (4, row_count))
    kind, is_missing = rng.choice(["blue", "red"], row_count), rng.random(row_count) < 0.2
    z = 1.5 * np.sin(2 * a) + 3 * (b > 1) * (kind == "red") + 1.5 * is_missing - 1
    table = pd.DataFrame(
        {"a": a, "b": b, "c": np.where(is_missing, np.nan, c), "noise": noise, "kind": kind}
    )
    return table.assign(
        y=np.where(z + rng.logistic(size=row_count) > 0, "yes", "no")
    ), special.expit(z)


def compute_log_loss(dslr, path, target="y"):
    dslr("predict", path, "--proba")
    return dslr.run_json("evaluate", "predictions.csv", path, "--target", target)["log_loss"]


def get_term_names(report):
    return [term["term"] for term in report["summary"]["terms"]]


def test_gam_recovers_spline_missing_indicator_and_interaction(dslr):
    report = dslr.train(generate_nonlinear_data(6000)[0], "--flexible", "--summary")
    assert (get_term_names(report)[0], get_term_names(report)[-1], report["converged"]) == (
        "a",
        "noise",
        True,
    )
    assert [name for name in get_term_names(report) if "×" in name] == ["b × kind"]
    new_data, p = generate_nonlinear_data(4000, seed=1)
    assert np.abs(dslr.predict_probabilities(write_csv(new_data))[:, 1] - p).mean() < 0.04
    assert (
        len(
            get_term_names(
                dslr.train(
                    generate_nonlinear_data(6000)[0], "--flexible", "--pairs", 0, "--summary"
                )
            )
        )
        == 5
    )


def test_pairs_option_limits_the_interaction_count(dslr):
    x = np.random.default_rng(0).normal(size=(3000, 5))
    table = pd.DataFrame(x[:, :4], columns=list("abcd")).assign(
        y=2 * x[:, 0] * x[:, 1] + x[:, 2] * x[:, 3] + x[:, 4] > 0
    )
    for options, expected_pairs in (([], ["a × b", "c × d"]), (["--pairs", 1], ["a × b"])):
        assert [
            name
            for name in get_term_names(dslr.train(table, "--flexible", "--summary", *options))
            if "×" in name
        ] == expected_pairs


def test_scores_and_explanation_match_manual_computation_from_weights_file(dslr):
    table = generate_nonlinear_data(3000)[0]
    report = dslr.train(table, "--flexible", "--summary")
    features, (model,) = (
        {f["name"]: f for f in read_weights_document()["features"]},
        read_weights_document()["models"],
    )
    weights, contributions = model["weights"], {}
    for name in ("a", "b", "c", "noise"):
        spline_values = np.interp(table[name], features[name]["knots"], weights[name])
        contributions[name] = np.where(
            table[name].isna(), weights[f"{name}=(missing)"], spline_values
        )
    contributions["kind"] = np.array([weights[f"kind={level}"] for level in table["kind"]])
    numeric_axis, categorical_axis = features["b × kind"]["axes"]
    surface = RegularGridInterpolator(
        (numeric_axis["knots"], [0, 1]), np.array(weights["b × kind"])[:-1, :-1]
    )
    contributions["b × kind"] = surface(
        (table["b"], table["kind"].map(categorical_axis["levels"].index))
    )
    z = model["intercept"] + sum(contributions.values())
    assert dslr.predict_probabilities("data.csv")[:, 1] == pytest.approx(special.expit(z))
    centered = {name: values - values.mean() for name, values in contributions.items()}
    assert {t["term"]: t["importance"] for t in report["summary"]["terms"]} == pytest.approx(
        {name: np.abs(values).mean() for name, values in centered.items()}
    )
    breakdown = next(
        breakdown
        for breakdown in list(dslr.run_json("predict", "data.csv", "--explain", 7).values())[2:]
        if breakdown["label"] == "yes"
    )
    assert {row["feature"]: row["points"] for row in breakdown["contributions"]} == pytest.approx(
        {name: values[7] for name, values in centered.items()}
    )
    assert breakdown["score"] == pytest.approx(z[7])


def test_splines_are_constant_outside_the_training_range(dslr):
    table = generate_nonlinear_data(2000)[0]
    dslr.train(table, "--flexible")
    p = dslr.predict_probabilities(
        write_csv(
            table.loc[[0] * 3].assign(a=[table["a"].max(), 4, 1e9], b=[table["b"].min(), -4, -1e9])
        )
    )
    assert p[0].tolist() == p[1].tolist() == p[2].tolist()


def test_mostly_zero_column_gets_knots_at_nonzero_values(dslr):
    table = generate_nonlinear_data(2000)[0]
    dslr.train(table.assign(noise=table["noise"].abs() * (np.arange(2000) % 20 == 0)), "--flexible")
    assert len(read_weights_document()["features"][3]["knots"]) > 20


@pytest.mark.parametrize(
    ("row_count", "strength", "classes"),
    [(500, 0, 2), (3000, 0, 3), (1000, 0.6, 2), (5000, 1, 2), (3000, 0.6, 3)],
)
def test_gam_loss_is_within_one_percent_of_linear_on_linear_data_and_noise(
    dslr, row_count, strength, classes
):
    rng = np.random.default_rng(row_count)
    x = rng.normal(size=(row_count + 10_000, 8))
    y = (strength * x @ rng.normal(size=(8, classes)) + rng.gumbel(size=(len(x), classes))).argmax(
        axis=1
    )
    table, losses = pd.DataFrame(x.round(4)).add_prefix("x").assign(y=y), []
    for options in ([], ["--flexible"]):
        dslr.train(table[:row_count], *options)
        losses.append(compute_log_loss(dslr, write_csv(table[row_count:], "new.csv")))
    assert losses[1] < 1.01 * losses[0]


def test_gam_respects_sample_weights_and_half_life(dslr):
    table = generate_nonlinear_data(3000)[0].assign(
        day=pd.date_range("2020-01-01", periods=3000), w=(np.arange(3000) >= 1500) * 1000
    )
    new_data = write_csv(generate_nonlinear_data(2000, seed=1)[0], "new.csv")
    dslr.train(table[1500:], "--flexible", "--drop", "w")
    expected_loss = compute_log_loss(dslr, new_data)
    table.loc[:1499, "y"] = table["y"][:1500].map({"yes": "no", "no": "yes"})
    for options in (
        ["--weight", "w", "--drop", "day"],
        ["--drop", "w", "--date", "day", "--half-life", 300],
    ):
        dslr.train(table, "--flexible", *options)
        assert compute_log_loss(dslr, new_data) == pytest.approx(expected_loss, rel=0.06)


def test_holdout_rows_do_not_affect_the_fit(dslr):
    table = generate_nonlinear_data(1500)[0].assign(day=pd.date_range("2020-01-01", periods=1500))
    options = ["--flexible", "--date", "day", "--holdout", "300d", "--cv", 2, "--derive", "d=a*a"]
    first_report, original_weights = dslr.train(table, *options), Path("weights.json").read_bytes()
    table.loc[1200:, ["a", "kind", "y"]] = 50.0, "pink", "no"
    assert dslr.train(table, *options)["cv"] == first_report["cv"]
    assert Path("weights.json").read_bytes() == original_weights


def test_penalty_search_on_a_subsample_matches_the_full_fit(dslr, monkeypatch):
    table = generate_nonlinear_data(12_000)[0]
    table = table[(table["y"] == "no") | (np.arange(12_000) % 8 == 0)]
    full_loss = dslr.train(table, "--flexible")["loss"]
    monkeypatch.setattr("lib.gam.fitting._MAX_PENALTY_SEARCH_CELLS", 2000)
    assert dslr.train(table, "--flexible")["loss"] == pytest.approx(full_loss, rel=0.01)
    assert dslr.predict_probabilities("data.csv")[:, 1].mean() == pytest.approx(
        (table["y"] == "yes").mean(), abs=1e-3
    )


def test_rare_levels_of_a_high_cardinality_category_are_shrunk(dslr):
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(600, size=6000), rng.normal(0, 0.7, 600)
    table = pd.DataFrame(
        {
            "location": [f"p{code}x" for code in codes],
            "y": effects[codes] + rng.logistic(size=6000) > 0,
        }
    )
    dslr.train(table, "--flexible")
    level_weights = [
        read_weights_document()["models"][0]["weights"][f"location=p{code}x"] for code in range(600)
    ]
    assert np.polyfit(level_weights, effects, 1)[0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    "options",
    [
        "--l2 1",
        "--l1 1",
        "--tune",
        "--firth",
        "--optimizer sgd",
        "--missing zero",
        "--reference kind=red",
    ],
)
def test_incompatible_options_are_rejected(dslr, options):
    assert "--flexible" in dslr.run_failing(
        "train", write_csv(generate_table()), "--target", "y", "--flexible", *options.split()
    )
    assert "--flexible" in dslr.run_failing("train", "data.csv", "--target", "y", "--pairs", 3)


@pytest.mark.parametrize(
    "content",
    [
        "x,y / 1,a / 2,b",
        "x,k,e,y / 1,3,,a / 2,3,,b / 5,3,,c",
        "x,k,e,y / 1e-200,u,1,a / 1e200,u,,b / 0,u,1,a",
    ],
)
def test_tiny_and_degenerate_tables_give_valid_probabilities(dslr, content):
    dslr.train(content, "--flexible", "--features", content.partition(",y")[0], "--plot", "a.png")
    assert dslr.predict_probabilities("data.csv").sum(axis=1) == pytest.approx(1)


def test_plot_shows_saved_splines_with_confidence_bands(dslr, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda self, *a, **k: figures.append(self))
    dslr.train(generate_nonlinear_data(3000)[0], "--flexible", "--plot", "a.png")
    panels = {axes.get_title().rpartition(" (")[0]: axes for axes in figures[0].axes}
    weights = read_weights_document()["models"][0]["weights"]
    knots, values = panels["a"].lines[0].get_data()
    assert (knots.tolist(), values.tolist()) == (
        read_weights_document()["features"][0]["knots"],
        weights["a"],
    )
    band = pd.DataFrame(panels["a"].collections[0].get_paths()[0].vertices).groupby(0)[1]
    truth = 1.5 * np.sin(2 * knots)
    assert ((band.min() < truth) & (truth < band.max())).mean() > 0.85
    assert (band.max() - band.min()).median() < 1
    blue, red = panels["b × kind"].collections[0].get_array().reshape(2, -1)
    assert red[-1] - red[0] - (blue[-1] - blue[0]) == pytest.approx(3, abs=0.8)
    assert [label.get_text().split()[0] for label in panels["kind"].get_yticklabels()] == [
        "blue",
        "red",
    ]


def test_log_loss_on_reference_suite_meets_baselines(dslr, reference):
    scores = pd.read_csv(reference / "suite/scores.csv", index_col="name")
    for column, options in (
        ("default", []),
        ("selected", ["--features", "selected"]),
        ("flexible", ["--flexible"]),
    ):
        for name, target in scores["target"].items():
            dslr("train", reference / f"suite/{name}_train.csv", "--target", target, *options)
            predictions = dslr.predict_table(reference / f"suite/{name}_test.csv", "--proba")
            truth = pd.read_csv(reference / f"suite/{name}_test.csv")[target]
            p = [float(predictions[f"P({label})"][row]) for row, label in enumerate(truth)]
            # The probabilities are clipped at 1e-15, as those of the baselines are.
            scores.loc[name, column] = -np.log(np.maximum(p, 1e-15)).mean()
    mean = np.exp(np.log(scores.drop(columns="target")).mean())
    # juice's StoreID is categorical here, and was numeric for scikit-learn.
    assert (scores["default"] / scores["sklearn_linear"]).drop("juice").max() < 1.002
    assert mean["selected"] < 1.005 * mean["default"]
    assert mean["flexible"] < mean["ebm"]
    assert (scores["flexible"] / scores["default"]).max() < 1.03


def test_interaction_wider_than_the_dense_level_limit_is_fitted(dslr, monkeypatch):
    monkeypatch.setattr("lib.gam.evidence._MAX_DENSE_LEVELS", 30)
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=2000), rng.integers(3, size=2000)
    y = 2 * x * (kind - 1) + rng.logistic(size=2000) > 0
    table = pd.DataFrame({"x": x, "kind": np.array(list("abc"))[kind], "y": y})
    assert dslr.train(table, "--flexible")["terms"][0]["term"] == "x × kind"


def test_effect_of_few_rows_without_events_is_bounded(dslr):
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000)
    y = x - 3.3 + rng.logistic(size=5000) > 0
    count = np.zeros(5000, dtype=int)
    count[np.flatnonzero(~y)[:59]] = rng.choice([1, 1, 1, 2, 2, 3], 59)
    dslr.train(pd.DataFrame({"x": x, "count": count, "y": y}), "--flexible")
    p_at_zero, p_at_two = dslr.predict_probabilities(write_csv("x,count / 0,0 / 0,2"))[:, 1]
    assert 1 < p_at_zero / p_at_two < 8
