"""Intervals and significance of scores under clustering and cross-validation."""

import numpy as np
import pandas as pd
import pytest
from conftest import generate_table
from scipy import stats

from lib.metrics.assessment import LabeledPredictions, assess_predictions
from lib.metrics.calibration import compute_calibration_statistics
from lib.metrics.comparison import compare_models
from lib.metrics.intervals import SamplingDesign, compute_proportion_interval


def test_model_comparison_matches_a_paired_t_interval_on_cluster_means():
    rng = np.random.default_rng(0)
    first, second = rng.uniform(0.1, 0.9, (2, 100)).repeat(3, axis=1)
    y, clusters = rng.integers(2, size=100).repeat(3), np.arange(100).repeat(3)
    p, second_p = np.array([1 - first, first]), np.array([1 - second, second])
    actual = compare_models(
        LabeledPredictions("ab", y, p.argmax(axis=0), p, groups=clusters), second_p, 1
    )
    losses = [-np.log(probabilities[y, np.arange(300)])[::3] for probabilities in (p, second_p)]
    expected = stats.ttest_rel(*losses).confidence_interval()
    assert actual.log_loss.difference.interval == pytest.approx(tuple(expected), rel=1e-4)


@pytest.mark.parametrize(("is_clustered", "expected"), [(False, True), (True, False)])
def test_beats_base_rate_uses_the_clustered_standard_error(is_clustered, expected):
    """The mean gain is 0.005, with a standard error of 0.002 by row and 0.01 by cluster."""
    y = np.repeat([1, 0], [55 * 25, 45 * 25])
    p = np.tile([[0.45], [0.55]], len(y))
    clusters = np.arange(len(y)) // 25 if is_clustered else None
    predictions = LabeledPredictions("ab", y, p.argmax(axis=0), p, groups=clusters)
    gains = np.log(p[y, 0] / 0.5)[:: 25 if is_clustered else 1]
    assert (gains.mean() > stats.sem(gains)) == expected
    assert assess_predictions(predictions, np.full((2, 1), 0.5), 1).beats_base_rate == expected


def test_proportion_interval_divides_the_sample_size_by_the_variance_inflation():
    actual = compute_proportion_interval(
        np.arange(300) < 210, SamplingDesign(variance_inflation=1.5)
    )
    assert actual == pytest.approx(tuple(stats.binomtest(140, 200).proportion_ci(method="wilson")))


def test_observed_over_expected_interval_matches_the_delta_method():
    rng = np.random.default_rng(0)
    p = rng.random(300)
    y = rng.random(300) < p
    gradient = np.array([1 / y.mean(), -1 / p.mean()])
    standard_error = np.sqrt(gradient @ np.cov(y, p) @ gradient / 300)
    expected = np.exp(stats.t.interval(0.95, 299, np.log(y.mean() / p.mean()), standard_error))
    actual = compute_calibration_statistics(p, y, SamplingDesign()).observed_over_expected.interval
    assert actual == pytest.approx(expected, rel=1e-5)


def test_cross_validated_auc_interval_is_centered_on_the_mean_of_the_folds(dslr):
    result = dslr.train(generate_table(300), "--cv", 5, "--predictions", "folds.csv")["cv"]
    predictions = pd.read_csv("folds.csv")
    p, is_positive = predictions["P(k1)"], predictions.iloc[:, -1] == "k1"
    pair_count = is_positive.sum() * (~is_positive).sum()
    pooled_auc = stats.mannwhitneyu(p[is_positive], p[~is_positive]).statistic / pair_count
    assert abs(pooled_auc - result["auc"]) > 1e-4
    assert np.mean(result["auc_interval"]) == pytest.approx(result["auc"], abs=1e-6)


def test_variance_inflation_widens_intervals_when_a_class_is_unfitted():
    rng = np.random.default_rng(0)
    y = np.append(rng.integers(2, size=400), 2)
    p = np.append(rng.dirichlet([1, 1], size=401).T, np.zeros((1, 401)), axis=0)
    predictions = LabeledPredictions("abc", y, p.argmax(axis=0), p, unfitted_classes=[2])
    base_rates = np.array([[0.5], [0.5], [0.0]])

    widths = [
        np.ptp(
            assess_predictions(
                predictions, base_rates, None, variance_inflation=k
            ).accuracy_interval
        )
        for k in (1, 4)
    ]

    assert widths[1] / widths[0] == pytest.approx(2, rel=0.05)
