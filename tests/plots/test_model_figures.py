"""Tests of the training and evaluation figures: forest plots, GAM terms, errors, cost and loss."""

import numpy as np
import pandas as pd
import pytest
from conftest import TEST, TRAIN, TRUTH, generate_table
from figure_inspection import assert_legible, get_figure_text, get_legend_colors, get_tick_labels
from matplotlib.colors import to_hex
from statsmodels.formula.api import logit

from lib.encoders.splines import SplineEncoder
from lib.plots.knots import compute_knot_ticks


def generate_call_table(row_count=1500, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "seconds": rng.gamma(1.2, 220, row_count).round(),
            "job": rng.choice(["clerk", "retired", "student"], row_count),
            "loan": rng.integers(0, 2, row_count),
        }
    )
    log_odds = table["seconds"] / 200 - 2 + (table["job"] == "retired") - 0.5 * table["loan"]
    return table.assign(y=(log_odds + rng.logistic(size=row_count) > 0).astype(int))


def find_panel(figure, title_prefix):
    return next(axes for axes in figure.axes if axes.get_title().startswith(title_prefix))


def get_marker_points(axes, marker):
    return [
        point for line in axes.lines if line.get_marker() == marker for point in line.get_xydata()
    ]


def test_forest_plot_is_the_only_panel_and_matches_statsmodels(dslr, figures, get_drawn_texts):
    table = generate_call_table()
    dslr.train(table, "--l2", 0, "--independent", "--plot", "a.png")
    fit = logit("y ~ seconds + job + loan", table).fit(disp=0)
    order = ["seconds", "job[T.retired]", "job[T.student]", "loan"]
    expected = np.exp(fit.conf_int().loc[order].mul([100, 1, 1, 1], axis=0)).to_numpy()
    name_column, count_column, event_column, axes, ratio_column = figures[0].axes
    bars = np.array([segment[:, 0] for segment in axes.collections[1].get_segments()])
    assert np.delete(bars, 1, axis=0) == pytest.approx(expected, rel=1e-4)
    assert (axes.get_xscale(), bars[1].tolist()) == ("log", [1, 1])

    def get_cell_texts(column):
        return [text.get_text().replace("\N{NO-BREAK SPACE}", " ") for text in column.texts]

    assert get_cell_texts(name_column) == [
        "seconds (per 100)",
        "job",
        "clerk",
        "retired",
        "student",
        "loan",
    ]
    retired, loans = table[table["job"] == "retired"], table[table["loan"] == 1]
    assert get_cell_texts(count_column)[3::2] == [str(len(retired)), str(len(loans))]
    assert get_cell_texts(event_column)[3::2] == [str(retired["y"].sum()), str(loans["y"].sum())]
    estimate = np.exp(100 * fit.params["seconds"])
    assert get_cell_texts(ratio_column)[:3] == [
        "{:.2f} ({:.2f} to {:.2f})".format(estimate, *expected[0]),
        "",
        "1 (reference)",
    ]
    assert "Loss" not in get_figure_text(get_drawn_texts)
    assert_legible(get_drawn_texts)


def test_forest_plot_marks_clipped_intervals_and_omits_collinear_terms(
    dslr, figures, get_drawn_texts
):
    table = generate_call_table(300)
    table = table.assign(separator=(table["y"] == 1) & (np.arange(300) % 2 == 0)).astype(
        {"separator": int}
    )
    dslr.train(table, "--firth", "--independent", "--plot", "a.png")
    axes = find_panel(figures[0], "1 against 0")
    assert [point[0] for point in get_marker_points(axes, ">")] == [axes.get_xlim()[1]]
    assert ">1,000" in get_figure_text(get_drawn_texts)
    dslr.train(
        generate_call_table().eval("twice = 2 * seconds"),
        "--l2",
        0,
        "--independent",
        "--plot",
        "a.png",
    )
    assert [text.get_text() for text in figures[1].axes[-1].texts].count("collinear") == 2
    assert len(get_marker_points(find_panel(figures[1], "1 against 0"), "s")) == 4


@pytest.mark.parametrize(("level_count", "class_count"), [(3, 3), (3, 9), (70, 2)])
def test_large_forest_plot_is_legible_and_states_its_truncation(
    dslr, get_drawn_texts, level_count, class_count
):
    rng = np.random.default_rng(0)
    names = [
        f"A very long name for WAREHOUSE number {index} of the northern region"
        for index in range(level_count)
    ]
    table = pd.DataFrame(
        {
            "location": rng.choice(names, 5000),
            "x": rng.normal(size=5000),
            "y": rng.integers(0, class_count, 5000),
        }
    )
    dslr.train(table, "--l2", 0, "--plot", "a.png")
    assert ("Showing 16 of 71 terms" in get_figure_text(get_drawn_texts)) == (level_count == 70)
    assert ("first 6 of 8 classes" in get_figure_text(get_drawn_texts)) == (class_count == 9)
    assert_legible(get_drawn_texts)


def test_unpenalized_gradient_descent_has_a_loss_panel(dslr, get_drawn_texts):
    dslr.train(generate_call_table(), "--l2", 0, "--optimizer", "batch", "--plot", "a.png")
    assert "Loss: batch gradient descent" in get_figure_text(get_drawn_texts)


def test_divergence_figure_shows_the_first_iterations_in_class_colors(dslr, figures):
    assert "diverged" in dslr.run_failing(
        "train", TRAIN, "--learning-rate", 2000, "--plot", "a.png"
    )
    lines = figures[0].axes[0].lines
    assert [to_hex(line.get_color()) for line in lines] == list(
        get_legend_colors(figures[0]).values()
    )
    assert {len(line.get_xdata()) for line in lines} == {31}
    assert "the first 30 of 5,000" in figures[0].axes[0].get_xlabel()


def test_spline_plot_separates_missing_value_and_marks_clipped_band(dslr, figures, get_drawn_texts):
    rng = np.random.default_rng(0)
    age = np.append(rng.uniform(20, 60, 795), [75, 80, 85, 88, 90])
    table = pd.DataFrame({"age": age, "y": (age - 40) / 60 + rng.logistic(size=800) > 0})
    table.loc[:80, "age"] = np.nan
    dslr.train(table, "--flexible", "--plot", "a.png")
    axes = figures[0].axes[0]
    assert (get_tick_labels(axes.xaxis)[-1], axes.get_ylabel()) == ("missing", "Log-odds")
    (divider,) = (line for line in axes.lines if line.get_linestyle() == ":")
    assert 90 < divider.get_xdata()[0] < axes.get_xticks()[-1]
    y_max = axes.get_ylim()[1]
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == y_max
    assert {point[1] for point in get_marker_points(axes, "^")} == {y_max}
    assert_legible(get_drawn_texts)


def test_heatmap_fades_a_sparse_cell_and_excludes_it_from_the_color_scale(dslr, figures):
    rng = np.random.default_rng(0)
    cell_probabilities = {"ap": 0.9, "aq": 0.1, "bp": 0.1, "bq": 0.9, "cp": 0.5, "cq": 1.0}
    rows = [
        (name[0], name[1], rng.random() < probability)
        for name, probability in cell_probabilities.items()
        for _ in range(5 if name == "cq" else 400)
    ]
    table = pd.DataFrame(rows, columns=["first", "second", "y"])
    dslr.train(table, "--flexible", "--independent", "--plot", "a.png")
    axes = find_panel(figures[0], "first × second")
    (mesh,) = axes.collections
    assert mesh.get_alpha().ravel() == pytest.approx([1, 1, 1, 1, 1, 5 / 30])
    assert mesh.get_clim()[1] == pytest.approx(np.abs(mesh.get_array().ravel()[:5]).max())
    assert axes.child_axes[0].get_ylabel() == "Log-odds"


def test_knot_tick_labels_are_distinct():
    assert list(compute_knot_ticks(SplineEncoder("x", [2019, 2021, 1.25e6])).values()) == [
        "2019",
        "2021",
        "1.25M",
    ]
    assert list(compute_knot_ticks(SplineEncoder("x", [0.99011, 0.99012])).values()) == [
        "0.99011",
        "0.99012",
    ]


def test_evaluation_figure_shades_rare_errors_lightly_and_spaces_confident_bins_evenly(
    dslr, figures, get_drawn_texts
):
    dslr("train", TRAIN)
    dslr("predict", TEST, "--proba")
    report = dslr.run_json("evaluate", "houses.csv", TRUTH, "--plot", "a.png")
    matrix = np.array(report["confusion"])
    correct_colors, error_colors = (
        mesh.to_rgba(mesh.get_array().reshape(4, 4)) for mesh in figures[0].axes[0].collections
    )
    is_error = (matrix > 0) & ~np.eye(4, dtype=bool)
    assert ((error_colors[..., 3] > 0) == is_error).all()
    assert error_colors[is_error][:, :3].min() > 0.8
    assert correct_colors[np.eye(4, dtype=bool)][:, :3].max() < 0.65
    axes, bins = find_panel(figures[0], "Reliability"), report["calibration"]
    assert axes.lines[1].get_xydata().tolist() == [
        [index, bin_["observed"]] for index, bin_ in enumerate(bins)
    ]
    assert list(axes.lines[0].get_ydata()) == [bin_["predicted"] for bin_ in bins]
    assert axes.get_ylim()[0] > 0.5
    assert_legible(get_drawn_texts)


@pytest.mark.parametrize(("fn_cost", "fp_cost"), [(10, 1), (1, 1), (1, 30)])
def test_cost_curve_matches_the_mean_cost_at_each_threshold(
    dslr, figures, get_drawn_texts, fn_cost, fp_cost
):
    table, cost = generate_table(600), f"{fn_cost}:{fp_cost}"
    dslr.train(table)
    dslr("predict", "data.csv", "--proba")
    dslr("evaluate", "predictions.csv", "data.csv", "--cost", cost, "--plot", "a.png")
    y, p = (table["y"] == "k1").to_numpy(), dslr.predict_probabilities("data.csv")[:, 1]

    def compute_cost(threshold):
        return np.mean(fn_cost * (y & (p < threshold)) + fp_cost * (~y & (p >= threshold)))

    curve, threshold_marker, treat_all, treat_none = find_panel(figures[0], "Cost").lines
    threshold = fp_cost / (fn_cost + fp_cost)
    assert list(curve.get_ydata()) == pytest.approx(list(map(compute_cost, curve.get_xdata())))
    assert threshold_marker.get_xydata()[0] == pytest.approx([threshold, compute_cost(threshold)])
    assert [treat_all.get_ydata()[0], treat_none.get_ydata()[0]] == pytest.approx(
        [compute_cost(0), compute_cost(2)]
    )
    is_flagged = p >= threshold
    assert get_marker_points(find_panel(figures[0], "ROC"), "o")[0] == pytest.approx(
        [is_flagged[~y].mean(), is_flagged[y].mean()]
    )
    assert_legible(get_drawn_texts)
    dslr.train(table, "--cv", 3, "--cost", cost, "--plot", "b.png")
    assert f"Threshold {threshold:.3g}" in get_figure_text(get_drawn_texts)
    assert_legible(get_drawn_texts)
