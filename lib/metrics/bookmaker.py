"""Comparison of a model with a bookmaker, on the out-of-sample games that have odds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..utils.arrays import Floats
from .assessment import LabeledPredictions, Scores, compute_scores
from .intervals import Estimate, SamplingDesign, build_estimate

_MIN_WINNING_BETS = 20  # With fewer, the returns are too skewed for an interval.


@dataclass(frozen=True)
class BookmakerComparison:
    """The metrics of the model and of the bookmaker, and the result of betting by the model."""

    model: Scores
    bookmaker: Scores
    bet_count: int
    mean_return: Estimate | None  # The mean profit on a stake of 1.


def compare_with_bookmaker(
    predictions: LabeledPredictions, decimal_odds: Mapping[str, Floats]
) -> BookmakerComparison | None:
    """Compare `predictions` with `decimal_odds`, keyed by class. Return None if no game has odds.

    The bookmaker's margin is removed by proportional normalization. Each game gets one unit bet on
    the outcome with the highest expected return, if that is positive.
    """
    predictions = predictions.select_scorable()
    assert predictions.p is not None
    odds = np.array([decimal_odds[name][predictions.row_indices] for name in predictions.classes])
    has_odds = ~np.isnan(odds).any(axis=0)
    if not has_odds.any():
        return None
    odds, p, y = odds[:, has_odds], predictions.p[:, has_odds], predictions.y[has_odds]
    implied_probabilities = 1 / odds / (1 / odds).sum(axis=0)
    expected_returns = p * odds - 1
    bet_indices = np.flatnonzero(expected_returns.max(axis=0) > 0)
    bet_classes = expected_returns.argmax(axis=0)[bet_indices]
    is_won = bet_classes == y[bet_indices]
    returns = is_won * odds[bet_classes, bet_indices] - 1
    mean_return = None
    if len(bet_indices):
        average_return = float(returns.sum()) / len(bet_indices)
        sampling = SamplingDesign() if is_won.sum() >= _MIN_WINNING_BETS else None
        mean_return = build_estimate(
            average_return, (returns - average_return) / len(bet_indices), sampling
        )
    model, bookmaker = (
        compute_scores(
            LabeledPredictions(predictions.classes, y, probabilities.argmax(axis=0), probabilities)
        )
        for probabilities in (p, implied_probabilities)
    )
    return BookmakerComparison(model, bookmaker, len(bet_indices), mean_return)
