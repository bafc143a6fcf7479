"""The games of a results file as arrays, with deduplication and a check for target leakage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..table.table import Table
from ..utils.arrays import Bools, Floats, Ints
from ..utils.diagnostics import Diagnostics
from .duplicates import find_duplicate_games

_MIN_DECIDED_GAMES, _LEAKAGE_WIN_RATE = 30, 0.97


@dataclass(frozen=True)
class Games:
    """The teams, day and result of each game, as parallel arrays."""

    teams: Sequence[str]
    team_indices: Ints  # Shape (2, games): the index of each side in `teams`.
    days: Ints
    results: Floats  # For the first side: 1, ½ or 0, or NaN if unknown.
    margins: Floats | None
    is_neutral: Bools
    market_log_odds: Floats | None = None  # A bookmaker's log-odds for the first side.

    @property
    def margins_or_zeros(self) -> Floats:
        return np.zeros(len(self.days)) if self.margins is None else self.margins

    def take(self, row_indices: Ints) -> Games:
        """Return the games at `row_indices`, with the same `teams`."""
        return replace(
            self,
            team_indices=self.team_indices[:, row_indices],
            days=self.days[row_indices],
            results=self.results[row_indices],
            margins=None if self.margins is None else self.margins[row_indices],
            is_neutral=self.is_neutral[row_indices],
            market_log_odds=None
            if self.market_log_odds is None
            else self.market_log_odds[row_indices],
        )

    def find_distinct_rows(self, diagnostics: Diagnostics) -> Ints:
        """Return the indices of the non-duplicate games, and count the others in `diagnostics`."""
        outcomes = self.results - 0.5 if self.margins is None else self.margins
        is_duplicate = find_duplicate_games(self.team_indices, self.days, outcomes)
        if is_duplicate.any():
            diagnostics.add(
                "games that the file lists twice are counted once", int(is_duplicate.sum())
            )
        return np.flatnonzero(~is_duplicate)


def validate_side_order(table: Table, results: Floats) -> None:
    """Raise if one side wins nearly all `results`: the order of the names then leaks the target."""
    win_count, loss_count = int((results == 1).sum()), int((results == 0).sum())
    if win_count + loss_count >= _MIN_DECIDED_GAMES and max(
        win_count, loss_count
    ) >= _LEAKAGE_WIN_RATE * (win_count + loss_count):
        raise table.create_error(
            f"the {'first' if win_count > loss_count else 'second'} side wins "
            f"{max(win_count, loss_count):,} of {win_count + loss_count:,} games, so the order of "
            "the names leaks the result; if the rows list the winner first, pass "
            "--winner-first and no --target"
        )
