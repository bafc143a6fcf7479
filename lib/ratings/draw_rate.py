"""A lasting change in the frequency of draws, as after a change of a sport's rules.

No rating tracks it, and the Brier score of a rare class is too small for tuning to detect. The
change is found by binary segmentation (Scott and Knott, Biometrics 30, 1974), and corrected by
importance weighting for label shift (Saerens et al., Neural Computation 14, 2002).
"""

import math
from dataclasses import dataclass

import numpy as np

from ..utils.arrays import Bools, Floats, Ints

# Twice the log-likelihood ratio. Without a change, its maximum over all days exceeds this in about
# one file of 1,000.
_MIN_DEVIANCE = 20.0
_MIN_SEGMENT_GAMES = 200
_PSEUDOCOUNT = 0.5  # Keeps the rate of a segment with no draws above 0.


@dataclass(frozen=True)
class DrawRateChange:
    """A change point in the draw rate, with the rates before and after it."""

    first_day: int  # The start of the most recent period with a constant rate.
    earlier_rate: float
    recent_rate: float
    # The split maximizes the difference, so this lies one standard error nearer the earlier rate.
    expected_rate: float

    def compute_weights(self, days: Ints, is_draw: Bools) -> Floats:
        """Return weights for the games on `days` that give both periods `expected_rate` draws."""
        earlier_weights, recent_weights = (
            np.array([(1 - self.expected_rate) / (1 - rate), self.expected_rate / rate])
            for rate in (self.earlier_rate, self.recent_rate)
        )
        earlier_weights /= (
            earlier_weights.max()
        )  # A few early draws must not outweigh the recent ones.
        labels = is_draw.astype(np.intp)
        return np.where(
            days < self.first_day, earlier_weights.take(labels), recent_weights.take(labels)
        )


def find_draw_rate_change(days: Ints, is_draw: Bools) -> DrawRateChange | None:
    """Return the most recent significant change in the proportion of `is_draw`, if there is one."""
    distinct_days, day_indices = np.unique(days, return_inverse=True)
    game_counts, draw_counts = (
        np.bincount(day_indices).astype(np.float64),
        np.bincount(day_indices, is_draw),
    )
    start = 0
    while offset := _find_change_point(game_counts[start:], draw_counts[start:]):
        start += offset
    if not start:
        return None
    earlier_rate, recent_rate = (
        float(
            (draw_counts[period].sum() + _PSEUDOCOUNT)
            / (game_counts[period].sum() + 2 * _PSEUDOCOUNT)
        )
        for period in (slice(start), slice(start, None))
    )
    standard_error = math.sqrt(recent_rate * (1 - recent_rate) / game_counts[start:].sum())
    expected_rate = recent_rate + math.copysign(standard_error, earlier_rate - recent_rate)
    return DrawRateChange(int(distinct_days[start]), earlier_rate, recent_rate, expected_rate)


def _find_change_point(game_counts: Floats, draw_counts: Floats) -> int:
    """Return the index of the first day after the most likely change; 0 if not significant."""
    games_before, draws_before = np.cumsum(game_counts), np.cumsum(draw_counts)
    games_after, draws_after = games_before[-1] - games_before, draws_before[-1] - draws_before
    log_likelihood_before = _compute_log_likelihood(games_before, draws_before)
    deviances = 2 * (
        log_likelihood_before
        + _compute_log_likelihood(games_after, draws_after)
        - log_likelihood_before[-1]
    )
    deviances[np.minimum(games_before, games_after) < _MIN_SEGMENT_GAMES] = 0
    return int(deviances.argmax()) + 1 if deviances.max() >= _MIN_DEVIANCE else 0


def _compute_log_likelihood(game_counts: Floats, draw_counts: Floats) -> Floats:
    """Return the maximized binomial log-likelihood, Σ count·log(count / games)."""
    counts = np.array([draw_counts, game_counts - draw_counts])
    log_rates = np.log(np.maximum(counts, 1) / np.maximum(game_counts, 1))
    log_likelihood: Floats = (counts * log_rates).sum(axis=0)
    return log_likelihood
