"""Chronological replay of games. All games of a day use the state at the start of that day."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..utils.arrays import Bools, Floats, Ints, group_row_indices
from .games import Games
from .systems import (
    LAST_DAY,
    Elo,
    Experience,
    GameBatch,
    Glicko,
    MarginElo,
    MarginGlicko,
    MarketRating,
    RatingSystem,
    RecentForm,
    RestDays,
    State,
)

_SLOW_DYNAMICS = {"daily_variance": 0.0001, "daily_decay": 0.0}
_FAST_DYNAMICS = {"daily_variance": 0.001, "daily_decay": 0.001}
RANKING_SYSTEM = Glicko("glicko_slow", initial_variance=0.5, **_SLOW_DYNAMICS)
SYSTEMS = (
    Elo("elo_slow", k_factor=0.02),
    Elo("elo_fast", k_factor=0.08),
    MarginElo("margin_elo", k_factor=0.08),
    RANKING_SYSTEM,
    Glicko("glicko_fast", initial_variance=0.5, **_FAST_DYNAMICS),
    MarginGlicko("margin_glicko_slow", initial_variance=0.25, **_SLOW_DYNAMICS),
    MarginGlicko("margin_glicko_fast", initial_variance=0.25, **_FAST_DYNAMICS),
    RecentForm("form"),
    RestDays("rest"),
    Experience("experience"),
)
MARKET_SYSTEMS = (
    MarketRating("market_slow", initial_variance=0.5, **_SLOW_DYNAMICS),
    MarketRating("market_fast", initial_variance=0.5, **_FAST_DYNAMICS),
)
# For a team on one --rate-by level, such as a surface. RestDays tracks its last game on that level.
LEVEL_SYSTEMS = (
    Glicko("level_glicko", initial_variance=0.5, **_SLOW_DYNAMICS),
    RestDays("level_rest"),
)
LEVEL_MARKET = MarketRating("level_market", initial_variance=0.5, **_SLOW_DYNAMICS)

_HOME_ADVANTAGE_WINDOW = 500  # The effective number of recent games in the estimate.
_HOME_ADVANTAGE_PRIOR_GAMES = 20  # The prior: this many games with no home advantage.
_MAX_MARGIN = 3  # In standard deviations.

Systems = Sequence[RatingSystem]


def build_initial_state(systems: Systems) -> dict[str, float]:
    """Return the value of each state variable of `systems` for a team that has not yet played."""
    return {name: value for system in systems for name, value in system.initial_state.items()}


def select_teams(state: State, team_indices: Ints) -> State:
    """Return the entries of `state` at `team_indices`."""
    return {name: values[team_indices] for name, values in state.items()}


def advance_to_day(systems: Systems, state: State, days: Ints | int) -> State:
    """Return `state` after the decay of `systems` from each team's last game until `days`."""
    inactive_days = days - state[LAST_DAY]
    decayed_state = dict(state)
    for system in systems:
        decayed_state |= system.apply_decay(state, inactive_days)
    return decayed_state


def compute_rating_differences(
    systems: Systems, first: State, second: State, days: Ints
) -> dict[str, Floats]:
    """Return each system's feature by name, from the side states `first` and `second` on `days`."""
    return {
        f"{system.name}_lead": system.compute_difference(first, second, days) for system in systems
    }


def replay_games(systems: Systems, games: Games) -> tuple[dict[str, Floats], State]:
    """Return the features of `systems` for `games`, and each team's state after the last day."""
    pregame_states, state = compute_pregame_states(systems, games)
    first, second = (
        {name: side_values[side] for name, side_values in pregame_states.items()} for side in (0, 1)
    )
    return compute_rating_differences(systems, first, second, games.days), state


def compute_pregame_states(systems: Systems, games: Games) -> tuple[dict[str, Floats], State]:
    """Return both sides' state before each of `games`, shape (2, games), and the final state."""
    # A canonical order makes the result independent of the row order, including rounding errors.
    order = np.lexsort(
        (games.margins_or_zeros, games.results, *games.team_indices[::-1], games.days)
    )
    games = games.take(order)
    home_advantages, margins = _estimate_home_advantage(games)
    market_log_odds = (
        np.full(len(order), np.nan) if games.market_log_odds is None else games.market_log_odds
    )
    state = {
        name: np.full(len(games.teams), value)
        for name, value in build_initial_state(systems).items()
    }
    pregame_states = {name: np.empty(games.team_indices.shape) for name in state}
    for row_indices in _partition_into_rounds(games):
        active_teams, sides = np.unique(games.team_indices[:, row_indices], return_inverse=True)
        sides = sides.reshape(2, -1)
        current_days = np.empty(len(active_teams), dtype=np.intp)
        current_days[sides] = games.days[row_indices]
        start_state = advance_to_day(systems, select_teams(state, active_teams), current_days)
        for name, values in start_state.items():
            pregame_states[name][:, row_indices] = values[sides]
        has_result = ~np.isnan(games.results[row_indices])
        result_indices = row_indices[has_result]
        batch = GameBatch(
            team_count=len(active_teams),
            first_indices=sides[0, has_result],
            second_indices=sides[1, has_result],
            results=games.results[result_indices],
            margins=margins[result_indices],
            home_advantage=home_advantages[result_indices],
            market_log_odds=market_log_odds[result_indices],
        )
        end_state = dict(start_state)
        for system in systems:
            end_state |= system.update_ratings(start_state, batch)
        for name, values in end_state.items():
            state[name][active_teams] = values
        state[LAST_DAY][active_teams] = current_days
    inverse_order = np.argsort(order)
    return {
        name: side_values[:, inverse_order] for name, side_values in pregame_states.items()
    }, state


def _partition_into_rounds(games: Games) -> list[Ints]:
    """Return the row indices of each round: a batch of `games` that is updated in one step.

    Games that share no team are independent, whatever their days, and batching them is faster. Each
    game joins the round after the latest one in which either of its teams has played.
    """
    first_indices, second_indices = games.team_indices.tolist()
    next_rounds, rounds = [0] * len(games.teams), np.empty(len(first_indices), dtype=np.intp)
    for row_indices in _iter_linked_games(games):
        active_teams = [
            team
            for row_index in row_indices
            for team in (first_indices[row_index], second_indices[row_index])
        ]
        round_index = max([next_rounds[team] for team in active_teams])
        for team in active_teams:
            next_rounds[team] = round_index + 1
        for row_index in row_indices:
            rounds[row_index] = round_index
    return group_row_indices(rounds, max(next_rounds))


def _iter_linked_games(games: Games) -> Iterator[list[int]]:
    """Yield the indices of `games` by day: singly, but together for teams that play twice that day.

    A team's games of one day must share a round, so that they all use the same start-of-day state.
    """
    team_days = games.days * len(games.teams) + games.team_indices
    _, team_day_indices, game_counts = np.unique(team_days, return_inverse=True, return_counts=True)
    is_linked = (game_counts[team_day_indices] > 1).any(axis=0).tolist()
    starts = np.flatnonzero(np.diff(games.days, prepend=0)).tolist()
    for start, end in pairwise([*starts, len(is_linked)]):
        yield from ([row_index] for row_index in range(start, end) if not is_linked[row_index])
        if linked_indices := [row_index for row_index in range(start, end) if is_linked[row_index]]:
            yield linked_indices


def _estimate_home_advantage(games: Games) -> tuple[Floats, Floats]:
    """Return each game's home advantage in log-odds, and its standardized, home-adjusted margin.

    Both use exponentially decayed sums over `games` up to the end of that day. The home advantage
    of a neutral game is 0.
    """
    _, day_indices = np.unique(games.days, return_inverse=True)
    has_result = ~np.isnan(games.results)
    is_home_game = has_result & ~games.is_neutral
    margins = np.nan_to_num(games.margins_or_zeros)

    def compute_decayed_sum(values: Floats, mask: Bools) -> Floats:
        decay_factors = (1 - 1 / _HOME_ADVANTAGE_WINDOW) ** np.bincount(day_indices, mask)
        daily_sums = np.bincount(day_indices, np.where(mask, values, 0))
        totals, total = [], 0.0
        for decay_factor, daily_sum in zip(
            decay_factors.tolist(), daily_sums.tolist(), strict=True
        ):
            total = total * decay_factor + daily_sum
            totals.append(total)
        return np.array(totals).take(day_indices)

    ones = np.ones(len(day_indices))
    home_game_count = compute_decayed_sum(ones, is_home_game) + _HOME_ADVANTAGE_PRIOR_GAMES
    expected_result = (
        0.5
        + is_home_game * compute_decayed_sum(games.results - 0.5, is_home_game) / home_game_count
    )
    mean_home_margin = is_home_game * compute_decayed_sum(margins, is_home_game) / home_game_count
    rms_margin = np.sqrt(
        compute_decayed_sum(margins**2, has_result)
        / np.maximum(compute_decayed_sum(ones, has_result), 1)
    )
    standardized_margins = (margins - mean_home_margin) / np.where(rms_margin > 0, rms_margin, 1)
    return np.log(expected_result / (1 - expected_result)), np.clip(
        standardized_margins, -_MAX_MARGIN, _MAX_MARGIN
    )
