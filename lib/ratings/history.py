"""--teams: rating features from earlier games, and the saved ratings for future games."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ..stats import percentile
from ..table.categorical import CategoricalArray
from ..table.dates import read_days_with_saved_format
from ..table.table import Table
from ..utils.arrays import Bools, Floats, Ints
from ..utils.diagnostics import Diagnostics
from ..utils.json_fields import (
    Document,
    get_field,
    get_list_field,
    get_nullable_field,
    require_field,
)
from ..utils.text import find_closest_name, quote_text
from . import updates
from .game_context import qualify_teams_by_level, read_neutral
from .games import Games
from .ratings_table import RatingsTable
from .side_columns import compute_side_differences
from .sides import SelfMatchFilter, find_team_indices, read_sides
from .systems import GAMES, LAST_DAY

HOME_SIDE = "home_side"  # The feature that is 1, or 0 in a neutral game.
_MIN_ACTIVE_DAYS, _INTERVALS_UNTIL_INACTIVE, _MIN_ACTIVE_GAMES = 120, 4, 5
_ELO_SCALE = 400 / np.log(10)
_MAX_SUGGESTIONS = 20


@dataclass(frozen=True)
class ResultsLayout:
    """The columns and the conventions of a results file."""

    first: str
    second: str
    date: str
    date_format: str
    has_margins: bool
    result_columns: Sequence[str]  # The score columns, or else the target column.
    neutral: str | None
    winner_first: bool
    rate_by: str | None
    side_columns: Mapping[str, str]  # Maps a first-side column to its second-side counterpart.
    odds: Mapping[str, str]  # The decimal odds column of each class.
    results: Mapping[str, float]  # The first side's result for each class: 1, ½ or 0.

    @property
    def systems(self) -> updates.Systems:
        return (*updates.SYSTEMS, *(updates.MARKET_SYSTEMS if self.odds else ()))

    @property
    def level_systems(self) -> updates.Systems:
        return (*updates.LEVEL_SYSTEMS, *([updates.LEVEL_MARKET] if self.odds else []))

    def to_document(self) -> Document:
        """Return this layout as fields of the weights file."""
        return {
            "first": self.first,
            "second": self.second,
            "date": self.date,
            "date_format": self.date_format,
            "with_margins": self.has_margins,
            "result_columns": self.result_columns,
            "neutral": self.neutral,
            "winner_first": self.winner_first,
            "rate_by": self.rate_by,
            "side_columns": self.side_columns,
            "odds": self.odds,
            "results": self.results,
        }

    @classmethod
    def from_document(cls, document: Document) -> ResultsLayout:
        """Validate the layout fields of `document`, and return the layout."""
        odds, results = get_field(document, "odds", dict), get_field(document, "results", dict)
        side_columns = get_field(document, "side_columns", dict)
        return cls(
            first=get_field(document, "first", str),
            second=get_field(document, "second", str),
            date=get_field(document, "date", str),
            date_format=get_field(document, "date_format", str),
            has_margins=get_field(document, "with_margins", bool),
            result_columns=get_list_field(document, "result_columns", str),
            neutral=get_nullable_field(document, "neutral", str),
            winner_first=get_field(document, "winner_first", bool),
            rate_by=get_nullable_field(document, "rate_by", str),
            side_columns={name: get_field(side_columns, name, str) for name in side_columns},
            odds={name: get_field(odds, name, str) for name in odds},
            results={name: get_field(results, name, float) for name in results},
        )


@dataclass(frozen=True)
class RatingHistory:
    """The ratings of all teams after `last_day`, from which future games get their features."""

    layout: ResultsLayout
    last_day: int
    active_days: int
    table: RatingsTable
    level_ratings: RatingsTable | None

    @property
    def columns(self) -> list[str]:
        """The input columns that the rating features require."""
        layout = self.layout
        return [
            layout.first,
            layout.second,
            layout.date,
            *filter(None, [layout.neutral, layout.rate_by]),
        ]

    def add_features(self, table: Table, diagnostics: Diagnostics) -> Table:
        """Return `table`, whose games must be after `last_day`, with the rating features added.

        Each game uses only the saved state, so no row affects another.
        """
        first, second, *_ = [
            table.require_column(name, "the ratings need it") for name in self.columns
        ]
        if len(valid_indices := SelfMatchFilter([first, second]).select_rows(table)) < len(table):
            row_index = np.setdiff1d(np.arange(len(table)), valid_indices)[0]
            raise table.create_error(
                "a team plays against itself; correct the team names", row_index
            )
        days = self._read_days(table)
        if (is_past := days <= self.last_day).any():
            raise table.create_error(
                f"this game is on {date.fromordinal(days[is_past][0])}, and the ratings already "
                f"include the results up to {date.fromordinal(self.last_day)}; give only later "
                "games, or score past ones with logreg_train.py --holdout",
                is_past.argmax(),
            )
        team_indices = np.array(
            [self._encode_teams(side, diagnostics) for side in read_sides(table, [first, second])]
        )
        rating_differences = self.table.compute_rating_differences(
            team_indices[0], team_indices[1], days
        )
        if self.level_ratings and self.layout.rate_by:
            has_level_na = any(team.endswith(" on na") for team in self.level_ratings.teams)
            column = table.require_column(self.layout.rate_by, "--rate-by")
            levels = table.read_text_by_cell(column, keep=["NA"] * has_level_na)
            sides = qualify_teams_by_level(levels, self.table.teams, team_indices)
            first_indices, second_indices = (
                text.encode_with_levels(self.level_ratings.teams) for text in sides
            )
            rating_differences |= self.level_ratings.compute_rating_differences(
                first_indices, second_indices, days
            )
        is_neutral = read_neutral(table, self.layout.neutral) if self.layout.neutral else None
        table = table.with_columns(compute_side_differences(table, self.layout.side_columns))
        return _add_feature_columns(table, self.layout, rating_differences, is_neutral)

    def select_fixtures(self, table: Table, diagnostics: Diagnostics) -> Table:
        """Return the games of `table` after `last_day`, or all if it has no result column."""
        columns = table.filter_existing(self.layout.result_columns)
        if not columns:
            return table
        is_past, last_date = (
            self._read_days(table) <= self.last_day,
            date.fromordinal(self.last_day),
        )
        is_unplayed = np.all([table.read_text(name).is_in([""]) for name in columns], axis=0)
        if played_count := int((is_past & ~is_unplayed).sum()):
            diagnostics.add(f"skipped the games that were played up to {last_date}", played_count)
        if overdue_count := int((is_past & is_unplayed).sum()):
            diagnostics.add(
                f"skipped fixtures dated up to {last_date}, the last day with a result",
                overdue_count,
            )
        return table.take(np.flatnonzero(~is_past))

    def with_date_format(self, date_format: str) -> RatingHistory:
        """Return a copy that parses dates with `date_format`."""
        return replace(self, layout=replace(self.layout, date_format=date_format))

    def rank_teams(self) -> list[Document]:
        """Return a record for each team, by descending slow Glicko rating, on the Elo scale."""
        state = updates.advance_to_day(self.table.systems, self.table.state, self.last_day)
        rating = state[updates.RANKING_SYSTEM.name]
        variance = state[updates.RANKING_SYSTEM.variance_name]
        elo_ratings = to_elo_scale(rating)
        game_counts, last_days = state[GAMES], state[LAST_DAY]
        is_recent = last_days > self.last_day - self.active_days
        is_active = is_recent & (game_counts >= min(_MIN_ACTIVE_GAMES, game_counts.max()))
        return [
            {
                "team": self.table.teams[team],
                "rating": float(elo_ratings[team]),
                "deviation": float(_ELO_SCALE * variance[team] ** 0.5),
                "games": int(game_counts[team]),
                "last_played": str(date.fromordinal(max(int(last_days[team]), 1))),
                "active": bool(is_active[team]),
            }
            for team in np.argsort(-rating, kind="stable").tolist()
        ]

    def list_top_teams(self, max_count: int) -> list[Document]:
        """Return the records of the `max_count` active teams with the highest ratings."""
        return [team for team in self.rank_teams() if team["active"]][:max_count]

    def to_document(self) -> Document:
        """Return the layout and the ratings as fields of the weights file."""
        return self.layout.to_document() | {
            "last_day": self.last_day,
            "active_days": self.active_days,
            "teams": self.table.to_document(),
            "teams_by_level": self.level_ratings.to_document() if self.level_ratings else None,
        }

    @classmethod
    def from_document(cls, document: Document) -> RatingHistory:
        """Validate `document`, as written by `to_document`, and return the history."""
        layout, last_day = (
            ResultsLayout.from_document(document),
            get_field(document, "last_day", int),
        )
        require_field(0 < last_day <= date.max.toordinal(), "last_day")
        level_ratings = None
        if layout.rate_by:
            level_ratings = RatingsTable.from_document(
                layout.level_systems, get_field(document, "teams_by_level", dict)
            )
        table = RatingsTable.from_document(layout.systems, get_field(document, "teams", dict))
        return cls(layout, last_day, get_field(document, "active_days", int), table, level_ratings)

    def _read_days(self, table: Table) -> Ints:
        column = table.require_column(self.layout.date, "the ratings need it")
        return read_days_with_saved_format(table, column, self.layout.date_format)

    def _encode_teams(self, text: CategoricalArray, diagnostics: Diagnostics) -> Ints:
        """Return the team index of each row of `text`, and report the unknown teams."""
        teams = self.table.teams
        team_indices = find_team_indices(text, teams)
        unknown_teams = text.take(np.flatnonzero(team_indices == len(teams)))
        for index, team in enumerate(unknown_teams.count_levels()):
            if index == _MAX_SUGGESTIONS:
                diagnostics.add("more teams are new, and start at the initial rating")
                break
            closest_name = find_closest_name(team, teams)
            hint = f"; did you mean {quote_text(closest_name)}?" if closest_name else ""
            diagnostics.add(
                f"the team {quote_text(team)} is new, and starts at the initial rating{hint}"
            )
        return team_indices


def to_elo_scale(log_odds: Floats) -> Floats:
    """Convert `log_odds` to the Elo scale: 1500, plus 400 for each factor of 10 in the odds."""
    elo_ratings: Floats = 1500 + _ELO_SCALE * log_odds
    return elo_ratings


def fit_history(table: Table, games: Games, layout: ResultsLayout) -> tuple[Table, RatingHistory]:
    """Replay `games`, and return `table` with the rating features added, and the final ratings.

    The features of a game depend only on earlier days.
    """
    rating_differences, state = updates.replay_games(layout.systems, games)
    level_ratings = None
    if layout.rate_by:
        levels = table.read_text(table.require_column(layout.rate_by, "--rate-by"))
        sides = qualify_teams_by_level(levels, games.teams, games.team_indices)
        teams = sorted({team for text in sides for team in text.levels})
        team_indices = np.array([text.encode_with_levels(teams) for text in sides])
        level_differences, level_state = updates.replay_games(
            layout.level_systems, replace(games, teams=teams, team_indices=team_indices)
        )
        rating_differences, level_ratings = (
            rating_differences | level_differences,
            RatingsTable(layout.level_systems, teams, level_state),
        )
    if conflicting_names := table.filter_existing(
        [*rating_differences, layout.neutral and HOME_SIDE]
    ):
        raise table.create_error(
            f"--teams adds a column {quote_text(conflicting_names[0])}; rename the existing column"
        )
    history = RatingHistory(
        layout=layout,
        last_day=int(games.days.max()),
        active_days=_compute_active_days(games),
        table=RatingsTable(layout.systems, games.teams, state),
        level_ratings=level_ratings,
    )
    is_neutral = games.is_neutral if layout.neutral else None
    return _add_feature_columns(table, layout, rating_differences, is_neutral), history


def _add_feature_columns(
    table: Table,
    layout: ResultsLayout,
    rating_differences: Mapping[str, Floats],
    is_neutral: Bools | None,
) -> Table:
    features = {
        name: values
        for name, values in rating_differences.items()
        if layout.has_margins or "margin" not in name
    }
    if is_neutral is not None:
        features[HOME_SIDE] = np.where(is_neutral, 0.0, 1.0)
    return table.with_columns(features)


def _compute_active_days(games: Games) -> int:
    """Return the number of days without a game after which a team is inactive.

    It is a multiple of the median interval between a team's games, which varies widely by sport.
    """
    teams, days = games.team_indices.ravel(), np.tile(games.days, 2)
    order = np.lexsort((days, teams))
    intervals = np.diff(days[order])[np.diff(teams[order]) == 0]
    median_interval = percentile(np.sort(intervals).astype(np.float64), 50) if len(intervals) else 0
    return max(_MIN_ACTIVE_DAYS, int(_INTERVALS_UNTIL_INACTIVE * median_interval))
