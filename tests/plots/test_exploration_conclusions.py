"""Tests that the exploration plots' conclusions match the data and their labels are distinct."""

import numpy as np
import pandas as pd
import pytest
from conftest import TRAIN, write_csv
from figure_inspection import assert_legible, get_figure_text, get_points, get_tick_labels
from scipy import stats

from lib.analysis.similarity import correlation_ratio, cramers_v
from lib.analysis.subgroups import find_significant_subgroup
from lib.plots.labels import format_compact_number, wrap_label, wrap_labels
from lib.plots.scales import AsinhScale, LinearScale, choose_scale
from lib.table.categorical import CategoricalArray
from lib.training.association import ClassPartition


def get_dataset_path(reference, name):
    return reference / f"everyday/{name}.csv"


@pytest.mark.parametrize("is_categorical", [False, True])
def test_feature_with_a_significant_subgroup_is_not_homogeneous(
    dslr, get_drawn_texts, is_categorical
):
    rng = np.random.default_rng(0)
    age = rng.integers(1, 81, 3000)
    y = rng.random(3000) < np.where(age <= 4, 0.7, 0.35)
    column = (
        np.where(age <= 4, "child", np.where(age % 2, "odd", "even")) if is_categorical else age
    )
    table = pd.DataFrame({"age": column, "strong": y + rng.normal(size=3000), "y": y})
    stdout = dslr("histogram", write_csv(table), "--target", "y").out
    assert stdout.startswith("No feature is homogeneous across y; age differs least.")
    in_subgroup = age <= 4 if is_categorical else age <= np.percentile(age, 5)
    evidence = f"({in_subgroup.sum()} rows), y is True for {y[in_subgroup].mean():.0%}, against "
    assert evidence + f"{y[~in_subgroup].mean():.0%} elsewhere" in stdout
    assert evidence in get_figure_text(get_drawn_texts)
    assert_legible(get_drawn_texts)


@pytest.mark.parametrize(("row_count", "class_count"), [(60, 2), (1000, 2), (1000, 6), (20_000, 3)])
def test_subgroup_detection_has_a_low_false_positive_rate(row_count, class_count):
    rng = np.random.default_rng(row_count + class_count)
    class_weights = 0.3 ** np.arange(class_count)
    y = rng.choice(class_count, row_count, p=class_weights / class_weights.sum())
    classes = ClassPartition(CategoricalArray(y, list("abcdef"[:class_count])))
    assert (
        sum(
            bool(find_significant_subgroup(rng.normal(size=row_count), classes)) for _ in range(100)
        )
        <= 4
    )


@pytest.mark.parametrize(("row_count", "expected"), [(19, False), (20, True)])
def test_subgroup_detection_requires_20_rows(row_count, expected):
    y = np.append(np.ones(row_count, int), np.arange(1000) % 4 == 0)
    levels = CategoricalArray(
        np.append(np.zeros(row_count, int), np.ones(1000, int)), ["few", "many"]
    )
    assert (
        bool(find_significant_subgroup(levels, ClassPartition(CategoricalArray(y, ["no", "yes"]))))
        == expected
    )


def test_plot_conclusions_match_expected_on_adult_and_titanic(dslr, reference, figures):
    adult_args = get_dataset_path(reference, "adult_train"), "--target", "target"
    stdout = dslr("histogram", *adult_args).out
    assert "race" not in stdout.splitlines()[0]
    assert "where race is Black (3,124 rows), target is >50K for 12%, against 25%" in stdout
    status_axes = next(axes for axes in figures[0].axes if axes.get_title() == "marital_status")
    assert {"Married-AF-spouse (23)", "Married-civ-spouse (14,976)"} <= set(
        get_tick_labels(status_axes.yaxis)
    )
    assert dslr("scatter_plot", *adult_args).out.startswith("education determines education_num")
    titanic_args = get_dataset_path(reference, "titanic_train"), "--target", "Survived"
    assert dslr("histogram", *titanic_args).out.startswith("No feature is homogeneous")
    dslr("pair_plot", *titanic_args)
    assert {"male", "female"} <= set(get_tick_labels(figures[-1].axes[0].yaxis))


def test_hogwarts_homogeneous_features_do_not_depend_on_the_target_name(dslr, reference):
    table = pd.read_csv(reference / "hogwarts/dataset_train.csv").drop(columns="Best Hand")
    result = dslr(
        "histogram", write_csv(table.rename(columns={"Hogwarts House": "y"})), "--target", "y"
    )
    assert result.out.startswith("Care of Magical Creatures and Arithmancy are homogeneous")


def test_association_measures_match_their_definitions():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 5, 400)
    other_codes = np.where(rng.random(400) < 0.5, codes % 3, rng.integers(0, 3, 400))
    values = codes**2 + 4 * rng.normal(size=400)
    f_statistic = stats.f_oneway(*(values[codes == level] for level in range(5))).statistic
    epsilon_squared = 4 * (f_statistic - 1) / (4 * f_statistic + 395)
    category = CategoricalArray(codes, list("abcde"))
    assert correlation_ratio(category, values) ** 2 == pytest.approx(epsilon_squared)
    uncorrected_v = stats.contingency.association(pd.crosstab(codes, other_codes).to_numpy())
    assert (
        uncorrected_v - 0.02
        < cramers_v(category, CategoricalArray(other_codes, list("xyz")))
        < uncorrected_v
    )
    assert cramers_v(category, CategoricalArray(codes % 3, list("xyz"))) == pytest.approx(1)
    high_cardinality = CategoricalArray(np.arange(400) % 200, [str(level) for level in range(200)])
    assert (
        correlation_ratio(high_cardinality, rng.normal(size=400)) < 0.35
    )  # Unadjusted, it is 0.7.


def test_scatter_plot_conclusion_matches_the_association_strength(dslr, figures):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 600))
    table = pd.DataFrame({"a": a, "b": b + 0.2 * a, "y": np.arange(600) % 2})
    r = table["a"].corr(table["b"])
    stdout = dslr("scatter_plot", write_csv(table), "--target", "y").out
    assert stdout.startswith(
        f"No two features are very similar; the closest are a and b: r = {r:.3f}"
    )
    years = {"school": 12, "college": 16, "none": 0}
    table["study"] = rng.choice(list(years), 600)
    table["years"] = table["study"].map(years)
    stdout = dslr("scatter_plot", write_csv(table), "--target", "y").out
    assert stdout.startswith("study determines years: η = 1.000")
    assert get_tick_labels(figures[-1].axes[0].yaxis) == ["none", "school", "college"]
    drawn_points = get_points(figures[-1])
    assert drawn_points["b"].round().value_counts()[2] == (table["study"] == "college").sum()
    assert (drawn_points["a"][drawn_points["b"] > 1.5] > 14).all()


def test_scatter_plot_accepts_a_categorical_feature(dslr):
    assert "η =" in dslr("scatter_plot", TRAIN, "-x", "Best Hand").out.splitlines()[0]


def test_histogram_of_skewed_feature_has_many_bins_and_no_axis_multiplier(
    dslr, figures, get_drawn_texts
):
    rng = np.random.default_rng(0)
    income = (1e5 * rng.lognormal(0, 1.5, 4000)).round()
    gain = np.where(rng.random(4000) < 0.9, 0, rng.uniform(1, 9e6, 4000))
    table = pd.DataFrame({"income": income, "gain": gain, "y": np.arange(4000) % 2})
    dslr("histogram", write_csv(table), "--target", "y")
    assert "income (log scale)" in get_figure_text(get_drawn_texts)
    assert "← clipped: 9" in get_figure_text(get_drawn_texts)
    assert "1e" not in get_figure_text(get_drawn_texts)
    for axes in figures[0].axes:
        heights = axes.collections[0].get_paths()[0].vertices[1:-1:2, 1]
        assert (heights > axes.get_ylim()[1] / 10).sum() >= 8
    assert_legible(get_drawn_texts)


@pytest.mark.parametrize("seed", range(20))
def test_scale_tick_coordinates_match_their_labels(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(rng.uniform(-8, 15), seed % 4 * 0.7 + 0.05, 500)
    values *= rng.choice([1, -1], 500, p=[1 - seed % 3 / 10, seed % 3 / 10])
    scale = choose_scale(values)
    assert isinstance(scale, LinearScale if seed % 4 == 0 else (LinearScale, AsinhScale))
    assert len(scale.compute_ticks(4)) >= 1
    for coordinate, label in scale.compute_ticks(4).items():
        value = float(label[:-1] + {"k": "e3", "M": "e6", "G": "e9"}.get(label[-1], label[-1]))
        assert ((scale.coordinates < coordinate) == (values < value)).all()


def test_labels_wrap_at_word_boundaries_and_stay_distinct():
    assert wrap_label("NumWebVisitsMonth", 12, 2) == "NumWebVisits\nMonth"
    assert wrap_label("hours_per_week_worked", 14, 2) == "hours_per_\nweek_worked"
    assert wrap_label("x" * 30, 10, 2) == "xxxxxxxxxx\n…xxxxxxxxx"
    labels = wrap_labels(["Married-AF-spouse", "Married-civ-spouse", "Married-spouse-absent"], 14)
    assert len(set(labels)) == 3
    assert len(labels[2]) == 14
    assert list(map(format_compact_number, (1950, 25_000, -1.5e6, 0.001))) == [
        "1950",
        "25k",
        "-1.5M",
        "0.001",
    ]
