"""End-to-end tests of the plot commands and the --plot option."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import HOUSE, MATCHES, TEST, TRAIN, TRUTH, generate_table, write_csv
from figure_inspection import assert_legible, get_figure_text

from lib.plots.marks import compute_bin_proportions
from lib.plots.scales import choose_scale
from lib.table.categorical import CategoricalArray
from lib.training.association import ClassPartition

PLOT_COMMANDS = ["histogram", "scatter_plot", "pair_plot"]


@pytest.mark.parametrize("plot", PLOT_COMMANDS)
def test_default_figure_states_its_conclusion_legibly(dslr, get_drawn_texts, plot):
    write_csv(TRAIN.read_bytes(), "dataset_train.csv")
    stdout = dslr(plot).out
    assert stdout.endswith(f"Saved {plot}.png\n")
    assert Path(f"{plot}.png").read_bytes().startswith(b"\x89PNG")
    assert stdout.splitlines()[0].rstrip(".") in get_figure_text(get_drawn_texts)
    assert get_figure_text(get_drawn_texts).count("Gryffindor") == 1
    assert_legible(get_drawn_texts)


def test_hogwarts_conclusions_are_invariant_to_column_names_and_order(dslr, reference):
    table = pd.read_csv(reference / "hogwarts/dataset_train.csv").sample(
        frac=1, axis=1, random_state=3
    )
    path = write_csv(
        table.rename(
            columns={
                "Arithmancy": "P",
                "Care of Magical Creatures": "Q",
                "Astronomy": "R",
                "Defense Against the Dark Arts": "S",
            }
        )
    )
    stdout = dslr("histogram", path).out
    assert stdout.startswith("Q and P are homogeneous")
    assert [line.split()[:3] for line in stdout.splitlines()[3:5]] == [
        ["Q", "0.082", "0.0030"],
        ["P", "0.090", "0.0007"],
    ]
    assert "Variance explained favors P; the distance favors Q" in stdout
    conclusion, _, _, runner_up, *_ = dslr("scatter_plot", path).out.splitlines()
    assert conclusion.startswith("R and S")
    assert (conclusion[-6:], runner_up[-6:]) == ("-1.000", "-0.896")
    assert dslr("pair_plot", path).out.startswith("Keep 10 of the 13")


def test_pair_plot_and_training_select_the_same_features(dslr):
    features_option = next(
        line for line in dslr("pair_plot", TRAIN).out.splitlines() if line.startswith("--features")
    )
    features = dslr.run_json("train", TRAIN)["features"]
    assert len(features) == 10
    assert dslr.run_json("train", TRAIN, *shlex.split(features_option))["features"] == features
    path = write_csv(pd.read_csv(TRAIN).rename(columns={HOUSE: "y"}))
    assert len(dslr.run_json("train", path, "--target", "y")["features"]) == 14


@pytest.mark.parametrize("row_count", [200, 4000])
def test_equal_means_with_unequal_variances_are_not_homogeneous(dslr, row_count):
    y = np.arange(row_count) % 2
    noise = np.random.default_rng(0).normal(size=(2, row_count))
    path = write_csv(pd.DataFrame({"scaled": noise[0] * (1 + y), "identical": noise[1], "y": y}))
    assert dslr("histogram", path, "--target", "y").out.startswith("identical is homogeneous")
    path = write_csv(pd.DataFrame({"scaled": noise[0] * (1 + y), "shift": noise[1] + y, "y": y}))
    assert dslr("histogram", path, "--target", "y").out.startswith("No feature is homogeneous")


def test_bins_are_bounded_in_number_and_cover_all_rows_despite_an_outlier():
    values = np.array([1, 1.000001, 1.000002, 1.000003, 5000])
    edges, heights = compute_bin_proportions(
        choose_scale(values), ClassPartition(CategoricalArray(np.array([0, 1, 0, 1, 0]), "ab")), 30
    )
    assert len(edges) <= 31
    assert heights.sum(axis=1) == pytest.approx([1, 1])


@pytest.mark.parametrize("plot", PLOT_COMMANDS)
def test_special_characters_in_names_are_drawn_literally(dslr, get_drawn_texts, plot):
    table = (
        generate_table()
        .rename(columns={"a": "cost $ per $", "b": r"$\bad{$"})
        .replace({"k0": "_hidden", "k1": "\x1b[2J"})
        .drop(columns=["c", "kind"])
    )
    assert "\x1b" not in dslr(plot, write_csv(table), "--target", "y").out
    assert all(
        text in get_figure_text(get_drawn_texts)
        for text in ("cost $ per $", r"$\bad{$", "_hidden", r"\x1b[2J")
    )


@pytest.mark.parametrize("plot", PLOT_COMMANDS)
def test_plots_of_large_tables_state_sampling_and_truncation(dslr, get_drawn_texts, plot):
    table = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 20)))
        .add_prefix("x")
        .assign(y=np.arange(6000) % 30)
    )
    dslr(plot, write_csv(table), "--target", "y")
    assert ("seeded sample" in get_figure_text(get_drawn_texts)) == (plot != "histogram")
    assert ("of 20 features" in get_figure_text(get_drawn_texts)) == (plot != "scatter_plot")
    assert_legible(get_drawn_texts)


def test_plots_apply_feature_and_output_format_options(dslr, get_drawn_texts):
    assert dslr("histogram", TRAIN, "--feature", "flying", "-o", "a.svg").out.startswith(
        "Flying is not homogeneous"
    )
    assert b"<svg" in Path("a.svg").read_bytes()
    r = pd.read_csv(TRAIN)[["Charms", "Potions"]].corr().iloc[0, 1]
    stdout = dslr(
        "scatter_plot", TRAIN, "-x", "Charms", "-y", "Potions", "--boundary", "-o", "a.pdf"
    ).out
    assert stdout.startswith(f"Charms and Potions: r = {r:.3f}")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    assert dslr("scatter_plot", TRAIN, "-y", "Astronomy").out.startswith(
        "Defense Against the Dark Arts and Astronomy"
    )
    assert "not a numeric feature" in dslr.run_failing(
        "scatter_plot", TRAIN, "-x", "Best Hand", "--boundary"
    )
    assert "is empty" in dslr.run_failing("pair_plot", TEST)


def test_training_and_evaluation_figures_have_expected_panels_and_are_legible(
    dslr, get_drawn_texts
):
    dslr(
        "train",
        MATCHES,
        "--target",
        "winner",
        "--date",
        "date",
        "--holdout",
        "180d",
        "--tune",
        "--plot",
        "a.png",
    )
    assert all(
        title in get_figure_text(get_drawn_texts)
        for title in ("Standardized coefficients", "Tuning", "Holdout calibration")
    )
    assert "Loss" not in get_figure_text(get_drawn_texts)  # Only gradient descent has that panel.
    assert_legible(get_drawn_texts)
    dslr("train", TRAIN, "--features", "all", "--plot", "b.png")
    assert_legible(get_drawn_texts)
    dslr("predict", TEST, "--proba")
    dslr("evaluate", "houses.csv", TRUTH, "--plot", "c.png")
    assert all(
        title in get_figure_text(get_drawn_texts)
        for title in ("396 of 400", "Confusion matrix", "Reliability")
    )
    assert_legible(get_drawn_texts)
