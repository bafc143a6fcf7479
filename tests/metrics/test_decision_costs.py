"""Decision costs and betting returns, against direct computations."""

import numpy as np
import pytest

from lib.metrics.assessment import LabeledPredictions, assess_predictions
from lib.metrics.bookmaker import compare_with_bookmaker
from lib.metrics.decision import compute_cost_curve


def test_cost_curve_and_constant_policies_match_the_costs_of_each_row():
    rng = np.random.default_rng(0)
    p = rng.beta(2, 4, 300)
    y = (rng.random(300) < p) * 1
    predictions = LabeledPredictions("ab", y, (p >= 0.2) * 1, np.array([1 - p, p]))
    assessment = assess_predictions(predictions, np.full((2, 1), 0.5), 1, cost=(4, 1))

    def compute_cost(threshold):
        return np.where(y, 4 * (p < threshold), p >= threshold).mean()

    cost, curve = assessment.cost, compute_cost_curve(assessment)
    expected = [compute_cost(threshold) for threshold in (0, 0.2, 1)]
    assert [cost.treat_all, cost.model, cost.treat_none] == pytest.approx(expected)
    assert curve.costs == pytest.approx([compute_cost(threshold) for threshold in curve.thresholds])


def test_bookmaker_comparison_bets_on_the_largest_positive_expected_return():
    """Game 0 is a winning bet on the less probable class, 1 a losing bet, and 2 has no bet."""
    p = np.array([[0.6, 0.7, 0.5], [0.4, 0.3, 0.5]])
    odds = {"a": np.array([1.2, 1.8, 1.9]), "b": np.array([4.0, 2.0, 1.9])}
    predictions = LabeledPredictions(
        "ab", np.array([1, 1, 0]), p.argmax(axis=0), p, row_indices=np.arange(3)
    )
    result = compare_with_bookmaker(predictions, odds)
    assert (result.bet_count, result.mean_return.value) == (2, pytest.approx((3 - 1) / 2))
