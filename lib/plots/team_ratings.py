"""Time series of the top teams' Glicko ratings."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ..ratings import updates
from ..ratings.games import Games
from ..ratings.history import to_elo_scale
from ..ratings.systems import RestDays
from . import palette
from .labels import wrap_label

MAX_TEAMS = 5


def draw_ratings(axes: Axes, games: Games, teams: Sequence[str]) -> None:
    """Draw the pregame rating of each of `teams` over `games`, on the Elo scale."""
    pregame_states, _ = updates.compute_pregame_states(
        (updates.RANKING_SYSTEM, RestDays("rest")), games
    )
    ratings = to_elo_scale(pregame_states[updates.RANKING_SYSTEM.name])
    lines = []
    for team, color in zip(teams, palette.choose_colors(teams), strict=True):
        sides, game_indices = np.nonzero(games.team_indices == games.teams.index(team))
        order = np.argsort(games.days[game_indices], kind="stable")
        dates = np.array(
            [date.fromordinal(day) for day in games.days[game_indices][order].tolist()]
        )
        lines += axes.plot(dates, ratings[sides, game_indices][order], color=color, linewidth=1.2)
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.legend(lines, [wrap_label(team, 24) for team in teams], loc="upper left", ncols=MAX_TEAMS)
    axes.margins(y=0.15)
    axes.set(title="The top-rated active teams", ylabel="Glicko rating before each game")
