"""The two teams of each game, with variant spellings of a team name merged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..table.categorical import CategoricalArray, normalize_spelling
from ..table.table import Table
from ..utils.arrays import Ints
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import fold_name, pluralize, quote_text

_MAX_SELF_MATCH_PROPORTION = 0.01  # Two teams that share a name account for no more games.


class Sides(NamedTuple):
    """The team names, and the index of each game's two sides among them."""

    teams: list[str]
    team_indices: Ints  # Shape (2, games).


def normalize_team_name(name: str) -> str:
    """Return a key for `name` that equates `3` with `3.0`, and `Tseng C.H.` with `tseng C. H.`"""
    return normalize_spelling(name).replace(". ", ".")


def read_sides(table: Table, columns: Sequence[str]) -> list[CategoricalArray]:
    """Return the team names in each of `columns`. Raise if a name is blank."""
    sides = [table.read_verbatim_text(name) for name in columns]
    for name, text in zip(columns, sides, strict=True):
        if (is_blank := text.is_in([""])).any():
            message = f"no team in column {quote_text(name)}; name it, or delete the row"
            raise table.create_error(message, is_blank.argmax())
    return sides


class SelfMatchFilter:
    """Skips games of a team against itself, chunk by chunk, and rejects a file with many."""

    def __init__(self, team_columns: Sequence[str]) -> None:
        self._team_columns = team_columns
        self._game_count = self._self_match_count = 0
        self._error: DslrError | None = None  # Names the first such row.

    def select_rows(self, table: Table) -> Ints:
        """Return the indices of the rows of `table` whose two teams differ."""
        columns = [table.require_column(name, "--teams") for name in self._team_columns]
        sides = read_sides(table, columns)
        keys = CategoricalArray.from_cells(
            [normalize_team_name(team) for side in sides for team in side.levels]
        ).codes
        first_keys, second_keys = np.split(keys, [len(sides[0].levels)])
        is_self_match = first_keys[sides[0].codes] == second_keys[sides[1].codes]
        self._game_count += len(table)
        self._self_match_count += int(is_self_match.sum())
        if is_self_match.any() and self._error is None:
            row_index = is_self_match.argmax()
            team = quote_text(sides[0].levels[sides[0].codes[row_index]])
            self._error = table.create_error(f"{team} plays against itself", row_index)
        return np.flatnonzero(~is_self_match)

    def validate(self, diagnostics: Diagnostics) -> None:
        """Raise if the skipped games are not rare; otherwise count them in `diagnostics`."""
        if self._self_match_count > _MAX_SELF_MATCH_PROPORTION * self._game_count:
            frequency = f"{self._self_match_count:,} of {pluralize(self._game_count, 'game')}"
            raise DslrError(f"{self._error} ({frequency}); correct the team names")
        if self._self_match_count:
            diagnostics.add("skipped games of a team against itself", self._self_match_count)


def encode_sides(table: Table, columns: Sequence[str], diagnostics: Diagnostics) -> Sides:
    """Encode the teams in the two `columns`, and report merged spellings in `diagnostics`."""
    sides = read_sides(table, columns)
    raw_names = sorted({team for side in sides for team in side.count_levels()}, reverse=True)
    spellings = {normalize_team_name(team): team for team in raw_names}
    for team in raw_names:
        if fold_name(team) != fold_name(canonical_name := spellings[normalize_team_name(team)]):
            diagnostics.add(
                f"{quote_text(canonical_name)} and {quote_text(team)} are treated as one team"
            )
    teams = [spellings[key] for key in sorted(spellings)]
    team_indices = np.array([find_team_indices(side, teams) for side in sides])
    return Sides(teams, team_indices)


def find_team_indices(text: CategoricalArray, teams: Sequence[str]) -> Ints:
    """Return the index in `teams` of each name in `text`, or len(teams) for an unknown team."""
    index_by_key = {normalize_team_name(team): index for index, team in enumerate(teams)}
    index_by_name = {fold_name(team): index for index, team in enumerate(teams)}
    team_indices = [
        index_by_name.get(
            fold_name(level), index_by_key.get(normalize_team_name(level), len(teams))
        )
        for level in text.levels
    ]
    return np.array(team_indices).take(text.codes)
