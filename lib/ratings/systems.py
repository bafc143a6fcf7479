"""Rating systems: Elo, Glicko and variants. Each keeps per-team state, updated after each day.

Ratings of results are in log-odds, and ratings of margins in standard deviations. Most systems run
at two adaptation rates, which the model weights, so that one configuration suits every sport.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..logistic import sigmoid
from ..utils.arrays import Floats, Ints

State = dict[str, Floats]  # Maps each state variable to an array with one value per team.
GAMES, LAST_DAY = "games", "last_day"

_MARKET_NOISE_VARIANCE = 0.02  # On the log-odds scale.
_SIDE_SIGNS = np.array([[1.0], [-1.0]])  # The derivative of the difference in each rating.
_FORM_GAMES = 10
_MAX_REST_DAYS = 14
_EXPERIENCE_DAILY_DECAY = 0.003


@dataclass(frozen=True)
class GameBatch:
    """Games that can update the ratings simultaneously. Team indices are local to the batch."""

    team_count: int
    first_indices: Ints
    second_indices: Ints
    results: Floats  # For the first side: 1, ½ or 0.
    margins: Floats  # Standardized, after subtracting the mean home margin.
    home_advantage: Floats  # The advantage of the first side, in log-odds.
    market_log_odds: Floats  # The bookmaker's log-odds for the first side, or NaN.

    @cached_property
    def game_counts(self) -> Floats:
        """The number of games of each team."""
        return self.sum_both_sides(np.ones(len(self.results)))

    def subtract_sides(self, values: Floats) -> Floats:
        """Return the first side's minus the second side's entry of `values`, for each game."""
        difference: Floats = values[self.first_indices] - values[self.second_indices]
        return difference

    @cached_property
    def sides(self) -> Ints:
        """The teams of each game, shape (2, games)."""
        return np.array([self.first_indices, self.second_indices])

    def sum_by_team(self, values: Floats) -> Floats:
        """Return each team's total of `values`, which has a row for each side or one for both."""
        if values.ndim == 1:
            return self.sum_both_sides(values)
        return self._sum_by_index(self.sides.ravel(), values.ravel())

    def sum_signed_by_team(self, values: Floats) -> Floats:
        """Return each team's total of `values`, negated where it is the second side."""
        return self._sum_by_index(self.first_indices, values) - self._sum_by_index(
            self.second_indices, values
        )

    def sum_both_sides(self, values: Floats) -> Floats:
        """Return each team's total of `values` over its games on either side."""
        return self._sum_by_index(self.first_indices, values) + self._sum_by_index(
            self.second_indices, values
        )

    def compute_damping(self, step_size: float) -> Floats:
        """Return per-team factors that limit simultaneous updates to the size of sequential ones.

        If each update removes the proportion s = `step_size` of an error, n updates remove 1 − (1 −
        s)ⁿ of it, and not n·s.
        """
        game_counts = np.maximum(self.game_counts, 1)
        total_step = 1 - (1 - step_size) ** game_counts
        return total_step / (step_size * game_counts)

    def _sum_by_index(self, team_indices: Ints, values: Floats) -> Floats:
        return np.asarray(np.bincount(team_indices, values, self.team_count), np.float64)


@dataclass(frozen=True)
class RatingSystem(ABC):
    """A rule that updates per-team state, and computes one feature for each game from it."""

    name: str

    @property
    def initial_state(self) -> dict[str, float]:
        """The state of a team that has not yet played."""
        return {self.name: 0.0}

    def apply_decay(self, state: State, inactive_days: Floats) -> State:
        """Return the entries of `state` that change over `inactive_days` without a game."""
        return {}

    def compute_difference(self, first: State, second: State, days: Ints) -> Floats:
        """Return the feature of each game on `days`, from the side states `first` and `second`."""
        return first[self.name] - second[self.name]

    @abstractmethod
    def update_ratings(self, state: State, batch: GameBatch) -> State:
        """Return this system's entries of `state` after the games in `batch`."""


@dataclass(frozen=True)
class Elo(RatingSystem):
    """r += k·(result − σ(difference)), which is one step of gradient descent on the log loss.

    Elo, The Rating of Chessplayers, 1978.
    """

    k_factor: float

    def update_ratings(self, state: State, batch: GameBatch) -> State:
        rating = state[self.name]
        residuals = batch.results - sigmoid(batch.subtract_sides(rating) + batch.home_advantage)
        step_size = self.k_factor / 4  # The sigmoid's slope is at most a quarter.
        return {
            self.name: rating
            + batch.sum_signed_by_team(self.k_factor * residuals) * batch.compute_damping(step_size)
        }


@dataclass(frozen=True)
class MarginElo(RatingSystem):
    """r += k·(margin − difference): the Elo update for the squared error of the margin."""

    k_factor: float

    def update_ratings(self, state: State, batch: GameBatch) -> State:
        rating = state[self.name]
        residuals = batch.margins - batch.subtract_sides(rating)
        return {
            self.name: rating
            + batch.sum_signed_by_team(self.k_factor * residuals)
            * batch.compute_damping(self.k_factor)
        }


@dataclass(frozen=True)
class GaussianRating(RatingSystem):
    """A rating r with a variance v, updated by one Newton step, whose size is proportional to v.

        1/v += Σ curvature        r += v·Σ gradient

    Inactive days increase the variance, and decay the rating toward 0.
    """

    initial_variance: float
    daily_variance: float
    daily_decay: float

    @property
    def variance_name(self) -> str:
        return f"{self.name}_variance"

    @property
    def initial_state(self) -> dict[str, float]:
        return {self.name: 0.0, self.variance_name: self.initial_variance}

    def apply_decay(self, state: State, inactive_days: Floats) -> State:
        inflated_variance = state[self.variance_name] + self.daily_variance * inactive_days
        return {
            self.name: state[self.name] * np.exp(-self.daily_decay * inactive_days),
            self.variance_name: np.minimum(inflated_variance, self.initial_variance),
        }

    def update_ratings(self, state: State, batch: GameBatch) -> State:
        rating, variance = state[self.name], state[self.variance_name]
        side_variances = variance[batch.sides]
        game_gradients, curvatures = self.compute_derivatives(
            batch.subtract_sides(rating), side_variances, batch
        )
        variance = 1 / (1 / variance + batch.sum_by_team(curvatures))
        gradient = batch.sum_by_team(game_gradients * _SIDE_SIGNS)
        return {self.name: rating + variance * gradient, self.variance_name: variance}

    @abstractmethod
    def compute_derivatives(
        self, difference: Floats, variances: Floats, batch: GameBatch
    ) -> tuple[Floats, Floats]:
        """Return the gradient and the curvature of each game's log-likelihood in `difference`.

        `variances` has shape (2, games). Each result has that shape, or (games,) if it is the same
        for both sides.
        """


class Glicko(GaussianRating):
    """The Glicko rating of results. Glickman, Applied Statistics 48, 1999."""

    def compute_difference(self, first: State, second: State, days: Ints) -> Floats:
        variance = first[self.variance_name] + second[self.variance_name]
        return super().compute_difference(first, second, days) * _compute_attenuation(variance)

    def compute_derivatives(
        self, difference: Floats, variances: Floats, batch: GameBatch
    ) -> tuple[Floats, Floats]:
        g = _compute_attenuation(
            variances[::-1]
        )  # Each side's update uses its opponent's variance alone.
        expected = sigmoid(g * difference + batch.home_advantage)
        return g * (batch.results - expected), g**2 * expected * (1 - expected)


def _compute_attenuation(variance: Floats) -> Floats:
    """Return Glicko's g, the factor that shrinks a rating difference as its `variance` grows."""
    scaled_variance = 3 * variance / math.pi**2
    return 1 / np.sqrt(1 + scaled_variance)


class MarginGlicko(GaussianRating):
    """A Kalman filter on margins, modeled as normal about the difference with variance 1."""

    def compute_derivatives(
        self, difference: Floats, variances: Floats, batch: GameBatch
    ) -> tuple[Floats, Floats]:
        precision = 1 / (1 + variances[0] + variances[1])
        return (batch.margins - difference) * precision, precision


class MarketRating(GaussianRating):
    """A rating of earlier games' bookmaker log-odds, modeled as the difference plus noise."""

    def compute_derivatives(
        self, difference: Floats, variances: Floats, batch: GameBatch
    ) -> tuple[Floats, Floats]:
        residuals = batch.market_log_odds - batch.home_advantage - difference
        # The opponent's uncertainty adds to the observation noise; the mean variance estimates it.
        precision = ~np.isnan(residuals) / (
            _MARKET_NOISE_VARIANCE + (variances[0] + variances[1]) / 2
        )
        return np.nan_to_num(residuals) * precision, precision


class RecentForm(RatingSystem):
    """An exponential moving average of about the last ten results, minus ½."""

    def update_ratings(self, state: State, batch: GameBatch) -> State:
        form = state[self.name]
        change = (
            batch.sum_signed_by_team(batch.results - 0.5) - batch.game_counts * form
        ) / _FORM_GAMES
        return {self.name: form + change * batch.compute_damping(1 / _FORM_GAMES)}


class RestDays(RatingSystem):
    """The days since a team's last game, capped at two weeks. It also counts the games."""

    @property
    def initial_state(self) -> dict[str, float]:
        return {GAMES: 0.0, LAST_DAY: 0.0}

    def compute_difference(self, first: State, second: State, days: Ints) -> Floats:
        rest_days = [np.minimum(days - side[LAST_DAY], _MAX_REST_DAYS) for side in (first, second)]
        difference: Floats = rest_days[0] - rest_days[1]
        return difference

    def update_ratings(self, state: State, batch: GameBatch) -> State:
        return {GAMES: state[GAMES] + batch.game_counts}


class Experience(RatingSystem):
    """An exponentially decaying count of games, compared on a logarithmic scale."""

    def apply_decay(self, state: State, inactive_days: Floats) -> State:
        return {self.name: state[self.name] * np.exp(-_EXPERIENCE_DAILY_DECAY * inactive_days)}

    def compute_difference(self, first: State, second: State, days: Ints) -> Floats:
        return np.log1p(first[self.name]) - np.log1p(second[self.name])

    def update_ratings(self, state: State, batch: GameBatch) -> State:
        return {self.name: state[self.name] + batch.game_counts}
