"""Tests of the plotted data, extracted from each figure's lines, patches and pixels."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from conftest import TRAIN, generate_table, write_csv
from figure_inspection import get_legend_colors, get_points, get_tick_labels
from matplotlib.colors import to_hex, to_rgb
from matplotlib.image import imread
from sklearn import metrics

from lib.plots import palette


def test_scatter_plot_draws_each_complete_row(dslr, figures):
    table = generate_table(classes=3)
    dslr("scatter_plot", write_csv(table), "--target", "y", "-x", "a", "-y", "b")
    expected = table[["a", "b", "y"]].dropna()
    assert sorted(get_points(figures[0]).to_numpy().tolist()) == sorted(
        expected.to_numpy().tolist()
    )


def test_pair_plot_draws_each_row(dslr, figures):
    table = generate_table().dropna().sort_values("a")
    dslr("pair_plot", write_csv(table), "--target", "y", "--features", "a,b")
    axes = figures[0].axes[0]
    x_name, y_name = (label.get_text() for label in axes.get_xticklabels(minor=True))
    drawn_points, table = get_points(figures[0]).sort_values("a"), table.sort_values(x_name)
    assert drawn_points["y"].tolist() == table["y"].tolist()
    assert [
        np.corrcoef(drawn_points[axis], table[name])[0, 1]
        for axis, name in (("a", x_name), ("b", y_name))
    ] == pytest.approx([1, 1])


def test_scatter_plot_jitters_and_shuffles_duplicates_and_ticks_observed_values(dslr, figures):
    table = pd.DataFrame(
        {"a": [1, 3, 3, 3] * 200, "b": [0, 0, 0, 0, 8] * 160, "y": np.arange(800) >= 600}
    )
    dslr("scatter_plot", write_csv(table), "--target", "y", "-x", "a", "-y", "b")
    drawn_points, axes = get_points(figures[0]), figures[0].axes[0]
    assert not drawn_points.duplicated(["a", "b"]).any()
    assert (drawn_points["a"] > 2).sum() == 600
    assert (drawn_points["y"][-200:] == "True").mean() == pytest.approx(0.25, abs=0.08)
    assert (get_tick_labels(axes.xaxis), get_tick_labels(axes.yaxis)) == (["1", "3"], ["0", "8"])


def test_boundary_shades_each_region_with_the_predicted_class_color(dslr, figures):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    centers = np.array([[0, 0], [10, 0], [5, 10]])
    table = pd.DataFrame(centers[y] + rng.normal(size=(300, 2)), columns=["a", "b"]).assign(
        y=[f"k{c}" for c in y]
    )
    table = table.assign(noise=rng.normal(size=300)).assign(
        correlated=lambda t: t["noise"] * 2 + t["a"] / 99
    )
    stdout = dslr(
        "scatter_plot", write_csv(table), "--target", "y", "--boundary", "-o", "a.png"
    ).out
    assert stdout.startswith("a and b separate the classes best")
    assert "100.0% accurate on all rows, imputed ones too (null model 33.3%)" in stdout
    axes, colors, image = figures[0].axes[0], get_legend_colors(figures[0]), imread("a.png")
    for name, point in (("k0", (2, 3.5)), ("k1", (8, 3.5)), ("k2", (0, 11))):
        pixel_x, pixel_y = axes.transData.transform(point).astype(int)
        patch = image[
            len(image) - pixel_y - 9 : len(image) - pixel_y + 9, pixel_x - 9 : pixel_x + 9, :3
        ]
        assert np.median(patch, axis=(0, 1)) == pytest.approx(
            0.84 + 0.16 * np.array(to_rgb(colors[name])), abs=0.02
        )


def test_histogram_bin_heights_are_class_proportions(dslr, figures):
    table = generate_table()
    dslr("histogram", write_csv(table), "--target", "y", "--feature", "b")
    axes = figures[0].axes[0]
    (steps,) = axes.collections
    for path, color in zip(steps.get_paths(), steps.get_edgecolors(), strict=True):
        name = next(
            name
            for name, hex_color in get_legend_colors(figures[0]).items()
            if hex_color == to_hex(color)
        )
        values = table.loc[table["y"] == name, "b"].dropna()
        assert path.vertices[1:-1:2, 1] == pytest.approx(
            np.histogram(values, path.vertices[::2, 0])[0] / len(values)
        )
    assert get_tick_labels(axes.yaxis)[0] == "0%"


def test_histogram_draws_categorical_feature_as_class_proportions_with_row_counts(dslr, figures):
    table = generate_table()
    assert "kind" in dslr("histogram", write_csv(table), "--target", "y").out
    assert "kind" in [axes.get_title() for axes in figures[0].axes]
    dslr("histogram", "data.csv", "--target", "y", "--feature", "kind")
    axes, counts = figures[1].axes[0], pd.crosstab(table["kind"], table["y"])
    widths = [np.ptp(path.vertices[:, 0]) for path in axes.collections[0].get_paths()]
    assert widths == pytest.approx(counts.div(counts.sum(axis=1), axis=0).to_numpy().ravel())
    assert (
        list(map(to_hex, axes.collections[0].get_facecolors()))
        == list(get_legend_colors(figures[1]).values()) * 3
    )
    assert get_tick_labels(axes.yaxis) == [
        f"{level} ({row_count})" for level, row_count in counts.sum(axis=1).items()
    ]


def test_truncated_plots_include_the_strongest_and_weakest_features(dslr, figures):
    y = np.arange(1000) % 2
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(1000, 30)) + np.outer(y, [0] * 5 + [0.5] * 24 + [1.5])
    ).add_prefix("x")
    for plot in ("histogram", "pair_plot"):
        dslr(plot, write_csv(table.assign(y=y)), "--target", "y")
    titles = {axes.get_title() for axes in figures[0].axes}
    labels = {label.get_text() for label in figures[1].axes[0].get_xticklabels(minor=True)}
    for feature_names in (titles, labels):
        assert "x29" in feature_names
        assert len(feature_names & {f"x{index}" for index in range(5)}) >= 3


def test_feature_selection_keeps_a_suppressor_variable(dslr):
    signal, shared_noise, noise, label_noise = np.random.default_rng(0).normal(size=(4, 2000))
    table = pd.DataFrame(
        {
            "noisy_signal": signal + shared_noise,
            "suppressor": shared_noise,
            "noise": noise,
            "scaled_copy": 3 * (signal + shared_noise),  # Loses the tie alphabetically.
            "y": signal + label_noise > 0,
        }
    )
    stdout = dslr("pair_plot", write_csv(table), "--target", "y").out
    assert '--features "noisy_signal,suppressor"' in stdout
    assert dslr.train(table, "--features", "selected")["features"] == ["noisy_signal", "suppressor"]


@pytest.mark.parametrize(
    ("name", "target", "expected_feature"),
    [("titanic_train", "Survived", "Age"), ("bank", "y", "loan")],
)
def test_feature_selection_keeps_informative_features_of_reference_datasets(
    dslr, reference, name, target, expected_feature
):
    assert (
        expected_feature
        in dslr.run_json(
            "train",
            reference / f"everyday/{name}.csv",
            "--target",
            target,
            "--features",
            "selected",
        )["features"]
    )


def test_palette_is_sequential_for_ordered_classes_and_distinct_for_many_classes():
    def compute_lightness(classes):
        return [
            np.dot(to_rgb(color), [0.3, 0.59, 0.11]) for color in palette.choose_colors(classes)
        ]

    assert np.diff(compute_lightness(list("345678"))).min() > 0.05
    high, low, medium = compute_lightness(["High", "Low", "Medium"])
    assert low < medium < high
    rgb_colors = np.array(
        [to_rgb(color) for color in palette.choose_colors([f"k{index}" for index in range(30)])]
    )
    assert (
        np.sort(np.linalg.norm(rgb_colors[:, None] - rgb_colors, axis=2), axis=1)[:, 1].min() > 0.2
    )


def test_training_figure_uses_color_only_for_classes(dslr, figures):
    dslr("train", TRAIN, "--holdout", 0.2, "-C", "0.1,1", "--plot", "a.png")
    loss_axes, _, *other_axes = figures[0].axes
    assert "batch gradient descent" in loss_axes.get_title()
    assert [to_hex(line.get_color()) for line in loss_axes.lines] == list(
        get_legend_colors(figures[0]).values()
    )
    assert all(
        len(set(to_rgb(line.get_color()))) == 1 for axes in other_axes for line in axes.lines
    )
    assert "null model" in figures[0].texts[0].get_text()


def test_plotted_coefficients_and_tuning_curve_match_the_report(dslr, figures):
    table = generate_table(1000).drop(columns="kind")
    report = dslr.train(table, "-C", "0.001,0.1,10", "--summary", "--plot", "a.png")
    bars, tuning = figures[0].axes
    bar_widths = dict(
        zip(get_tick_labels(bars.yaxis), (bar.get_width() for bar in bars.patches), strict=True)
    )
    rows = report["summary"]["classes"]["k1"][1:]
    assert bar_widths == pytest.approx({row["term"]: row["weight"] for row in rows})
    brier = {point["C"]: point["brier"] for point in report["tuning"]["grid"]}
    assert list(tuning.lines[0].get_ydata()) == list(brier.values())
    chosen_c = report["tuning"]["chosen"]["C"]
    assert tuning.lines[1].get_xydata().tolist() == [[list(brier).index(chosen_c), brier[chosen_c]]]


def test_categorical_shape_function_aligns_effects_with_levels(dslr, figures):
    kind = np.repeat(["low", "middle", "high"], 200)
    y = np.random.default_rng(0).random(600) < np.repeat([0.1, 0.5, 0.9], 200)
    dslr.train(pd.DataFrame({"kind": kind, "y": y}), "--flexible", "--plot", "a.png")
    axes = figures[0].axes[0]
    assert get_tick_labels(axes.yaxis) == ["low (200)", "middle (200)", "high (200)"]
    assert list(axes.lines[-2].get_xdata()) == pytest.approx([-2.2, 0, 2.2], abs=0.5)


def test_evaluation_figure_matches_sklearn_and_the_calibration_bins(dslr, figures):
    table = generate_table()
    dslr.train(table)
    dslr("predict", "data.csv", "--proba")
    report = dslr.run_json("evaluate", "predictions.csv", "data.csv", "--plot", "a.png")
    panels = {axes.get_title().split()[0]: axes for axes in figures[0].axes if axes.get_title()}
    y, p = table["y"] == "k1", dslr.predict_probabilities("data.csv")[:, 1]
    assert metrics.auc(*panels["ROC"].lines[1].get_data()) == pytest.approx(
        metrics.roc_auc_score(y, p)
    )
    recall, precision = panels["Precision-recall:"].lines[1].get_data()
    assert np.diff(recall, prepend=0) @ precision == pytest.approx(
        metrics.average_precision_score(y, p)
    )
    reliability, bins = panels["Reliability"], report["calibration"]
    assert reliability.lines[1].get_xydata().tolist() == [
        [bin_["predicted"], bin_["observed"]] for bin_ in bins
    ]
    assert [int(text.get_text()) for text in reliability.texts] == [bin_["rows"] for bin_ in bins]


def test_plot_overrides_dark_style_and_warns_of_missing_font(dslr):
    matplotlib.rcParams.update({"figure.facecolor": "black", "savefig.facecolor": "black"})
    assert (
        "no font"
        in dslr(
            "histogram",
            write_csv(generate_table().rename(columns={"a": "\U00013000\U0010fffd"})),
            "--target",
            "y",
        ).err
    )
    assert imread("histogram.png")[0, 0].tolist() == [1, 1, 1, 1]


def test_plot_defaults_to_training_file_in_working_directory_and_names_it(dslr, figures):
    write_csv(pd.read_csv(TRAIN).rename(columns={"Astronomy": "Alchemy"}), "dataset_train.csv")
    stdout = dslr("scatter_plot").out
    assert ("Alchemy" in stdout, "Read dataset_train.csv" in stdout) == (True, True)
    assert "dataset_train.csv" in figures[0].texts[-1].get_text()
