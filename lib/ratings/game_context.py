"""The venue and the bookmaker odds of a game: the columns of --neutral, --rate-by and --odds."""

from collections.abc import Sequence

import numpy as np

from ..table.categorical import CategoricalArray, normalize_spelling
from ..table.table import Table
from ..utils.arrays import Bools, Floats, Ints
from ..utils.text import quote_text

_TRUE_VALUES, _FALSE_VALUES = ("1.0", "yes", "y", "neutral"), ("0.0", "no", "n", "")


def read_neutral(table: Table, column: str) -> Bools:
    """Return a mask of the games at a neutral venue. Raise if `column` is not Boolean."""
    text = table.read_text(table.require_column(column, "--neutral"))
    if invalid_levels := [
        level
        for level in text.count_levels()
        if normalize_spelling(level) not in (*_TRUE_VALUES, *_FALSE_VALUES)
    ]:
        raise table.create_error(
            f"column {quote_text(column)} holds {quote_text(invalid_levels[0])}; mark neutral "
            "games with true, yes or 1, and the others with false, no, 0 or a blank",
            text.is_in(invalid_levels[:1]).argmax(),
        )
    return text.is_in([level for level in text.levels if normalize_spelling(level) in _TRUE_VALUES])


def read_odds(table: Table, columns: Sequence[str]) -> Floats:
    """Return the decimal odds in `columns`, shape (columns, games).

    All odds of a game are NaN if any of them is missing or under 1.
    """
    odds = np.array([table.read_numbers(name) for name in columns])
    is_usable, is_complete = (odds >= 1).all(axis=0), ~np.isnan(odds).any(axis=0)
    implied_totals = (1 / odds[:, is_usable]).sum(axis=0)
    if 2 * (implied_totals > 0.9).sum() < is_complete.sum():
        raise table.create_error(
            f"{quote_text(columns[0])} and the other --odds are not decimal odds of every result; "
            "give odds such as 1.85, with the draw's if there is one"
        )
    return np.where(is_usable, odds, np.nan)


def compute_market_log_odds(odds: Floats) -> Floats:
    """Return the log-odds of the first side's expected result, with a draw as half a win.

    `odds` has one row of decimal odds each for a win, a draw (optional) and a loss.
    """
    implied_probabilities = 1 / odds
    half_draw_probability = implied_probabilities[1] / 2 if len(odds) == 3 else 0
    log_odds: Floats = np.log(
        (implied_probabilities[0] + half_draw_probability)
        / (implied_probabilities[-1] + half_draw_probability)
    )
    return log_odds


def qualify_teams_by_level(
    levels: CategoricalArray, teams: Sequence[str], team_indices: Ints
) -> list[CategoricalArray]:
    """Return each side's team name qualified by its game's level, such as `Nadal R. on clay`.

    `team_indices` has shape (2, games), and indexes `teams`; len(teams) denotes an unknown team.
    """
    level_names = list(map(normalize_spelling, levels.levels))
    team_names = [*teams, ""]  # The last entry is for an unknown team.
    sides = []
    for side_indices in team_indices.astype(np.intp):
        pairs, codes = np.unique(
            side_indices * len(levels.levels) + levels.codes, return_inverse=True
        )
        index_pairs = (divmod(pair, len(levels.levels)) for pair in pairs.tolist())
        sides.append(
            CategoricalArray(
                codes,
                [f"{team_names[team]} on {level_names[level]}" for team, level in index_pairs],
            )
        )
    return sides
