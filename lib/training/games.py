"""Training with --teams: conversion of a results table to games and rating features."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..options.training import Options
from ..ratings import results
from ..ratings.game_context import compute_market_log_odds, read_neutral, read_odds
from ..ratings.games import Games, validate_side_order
from ..ratings.history import RatingHistory, ResultsLayout, fit_history
from ..ratings.side_columns import compute_side_differences, match_side_columns
from ..ratings.sides import SelfMatchFilter, encode_sides
from ..stats import drop_missing
from ..table.categorical import CategoricalArray
from ..table.table import Table
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.text import quote_text
from .dataset import SampleMetadata


class RatedTable(NamedTuple):
    """A table with rating features, its metadata, and the fitted rating history."""

    table: Table
    metadata: SampleMetadata
    history: RatingHistory


class _BookmakerOdds(NamedTuple):
    columns: dict[str, str]  # The column name of each class.
    by_class: dict[str, Floats]  # Indexed by row in the file.
    market_log_odds: Floats  # The log-odds of the first side, in each game.


def read_played_games(
    table: Table, target: str | None, options: Options, diagnostics: Diagnostics
) -> tuple[Table, str]:
    """Return the rows of `table` that have a result, and the name of the target column.

    If `target` is None, it is derived from the scores or the name order that `options` specifies.
    """
    score_columns = [table.require_column(name, "--scores") for name in options.scores]
    if options.winner_first:
        team_columns = [table.require_column(name, "--teams") for name in options.teams]
        return results.add_result_column(
            table, results.derive_alphabetical_winner(table, team_columns)
        )
    first_side_results, _ = results.derive_results_from_scores(table, score_columns)
    validate_side_order(table, first_side_results)
    requires_both_scores = target is None
    if target is None:
        table, target = results.add_result_column(
            table, results.encode_result_classes(first_side_results)
        )
    table = results.select_played_games(table, score_columns, requires_both_scores, diagnostics)
    return table, target


def drop_self_matches(table: Table, options: Options, diagnostics: Diagnostics) -> Table:
    """Return `table` without the games of a team against itself. Raise if there are many."""
    self_matches = SelfMatchFilter(options.teams)
    row_indices = self_matches.select_rows(table)
    self_matches.validate(diagnostics)
    return table if len(row_indices) == len(table) else table.take(row_indices)


def add_rating_features(
    table: Table,
    metadata: SampleMetadata,
    target: str,
    options: Options,
    date_format: str,
    diagnostics: Diagnostics,
) -> RatedTable:
    """Rate the teams in `table`, and add each game's pre-game ratings as feature columns.

    Duplicate games are dropped from `table` and `metadata`. Holdout games update the ratings too,
    as they would in production. `target` and `date_format` are stored in the history's layout.
    """
    games = _read_games(table, metadata, target, options, diagnostics)
    result_by_class = _map_classes_to_results(metadata.labels, games.results)
    odds_columns: dict[str, str] = {}
    if options.odds:
        bookmaker_odds = _read_bookmaker_odds(table, games, result_by_class, options)
        games = replace(games, market_log_odds=bookmaker_odds.market_log_odds)
        metadata = replace(metadata, odds=bookmaker_odds.by_class)
        odds_columns = bookmaker_odds.columns

    row_indices = games.find_distinct_rows(diagnostics)
    if len(row_indices) < len(table):
        table = table.take(row_indices)
        metadata = metadata.take(row_indices)
        games = games.take(row_indices)
    if not (options.winner_first or options.scores):
        validate_side_order(table, games.results)

    layout = _build_layout(table, target, options, date_format, odds_columns, result_by_class)
    _validate_no_result_features(table, layout, options)
    # Where --winner-first swapped the sides, their differences change sign too.
    signs = np.where(games.results == 0, -1, 1) if options.winner_first else 1
    differences = compute_side_differences(table, layout.side_columns)
    table, history = fit_history(table, games, layout)
    table = table.with_columns(
        {name: difference * signs for name, difference in differences.items()}
    )
    return RatedTable(table, replace(metadata, games=games), history)


def _read_bookmaker_odds(
    table: Table, games: Games, result_by_class: Mapping[str, float], options: Options
) -> _BookmakerOdds:
    columns = [table.require_column(name, "--odds") for name in options.odds]
    odds = read_odds(table, columns)
    if options.winner_first:
        odds = np.where(games.results == 0, odds[::-1], odds)
    odds_by_file_row = np.full((len(columns), table.row_count), np.nan)
    odds_by_file_row[:, table.row_indices] = odds
    indices = _map_classes_to_odds_indices(table, result_by_class, len(columns))
    return _BookmakerOdds(
        columns={name: columns[index] for name, index in indices.items()},
        by_class={name: odds_by_file_row[index] for name, index in indices.items()},
        market_log_odds=compute_market_log_odds(odds),
    )


def _build_layout(
    table: Table,
    target: str,
    options: Options,
    date_format: str,
    odds_columns: Mapping[str, str],
    result_by_class: Mapping[str, float],
) -> ResultsLayout:
    assert options.date
    team_columns = [table.require_column(name, "--teams") for name in options.teams]
    score_columns = table.filter_existing(options.scores)
    return ResultsLayout(
        first=team_columns[0],
        second=team_columns[1],
        date=table.require_column(options.date, "--date"),
        date_format=date_format,
        has_margins=bool(score_columns),
        result_columns=score_columns or [target],
        neutral=options.neutral,
        winner_first=options.winner_first,
        rate_by=options.rate_by,
        side_columns=match_side_columns(table, team_columns, options.named_features)
        if options.is_symmetric
        else {},
        odds=odds_columns,
        results=result_by_class,
    )


def _validate_no_result_features(table: Table, layout: ResultsLayout, options: Options) -> None:
    forbidden_columns = {*layout.result_columns, *layout.odds.values()}
    if conflicts := [
        name for name in table.filter_existing(options.named_features) if name in forbidden_columns
    ]:
        raise table.create_error(
            f"{quote_text(conflicts[0])} holds a game's own score or odds; "
            "take it out of --features"
        )


def _read_games(
    table: Table, metadata: SampleMetadata, target: str, options: Options, diagnostics: Diagnostics
) -> Games:
    assert metadata.days is not None
    team_columns = [table.require_column(name, "--teams") for name in options.teams]
    score_columns = [table.require_column(name, "--scores") for name in options.scores]
    margins, is_neutral = None, np.full(len(table), options.winner_first)
    if score_columns:
        first_side_results, margins = results.derive_results_from_scores(table, score_columns)
        if missing_count := int(np.isnan(margins).sum()):
            diagnostics.add("a game without both scores updates no rating", missing_count)
        results.validate_score_order(
            table, team_columns, score_columns, metadata.labels, first_side_results
        )
    elif not options.winner_first:
        first_side_results = results.derive_results_from_labels(
            table, target, metadata.labels, options.positive, team_columns
        )
        results.warn_if_first_side_mostly_loses(
            target, metadata.labels, first_side_results, diagnostics
        )
    if options.neutral:
        is_neutral = read_neutral(table, options.neutral)
    team_names, team_indices = encode_sides(table, team_columns, diagnostics)
    if options.winner_first:  # Alphabetical order is independent of the result.
        is_swapped = ~metadata.labels.is_in([results.FIRST])
        first_side_results = np.where(is_swapped, 0.0, 1.0)
        team_indices = np.where(is_swapped, team_indices[::-1], team_indices)
        if margins is not None:
            margins = np.nan_to_num(np.where(is_swapped, -margins, margins))
    return Games(team_names, team_indices, metadata.days, first_side_results, margins, is_neutral)


def _map_classes_to_results(
    labels: CategoricalArray, first_side_results: Floats
) -> dict[str, float]:
    """Return the first side's result for each class, or {} unless the mapping is one-to-one."""
    result_by_class = {}
    for name in labels.levels:
        distinct_results = np.unique(drop_missing(first_side_results[labels.is_in([name])]))
        if len(distinct_results) != 1:
            return {}
        result_by_class[name] = float(distinct_results[0])
    return result_by_class if len(set(result_by_class.values())) == len(result_by_class) else {}


def _map_classes_to_odds_indices(
    table: Table, result_by_class: Mapping[str, float], column_count: int
) -> dict[str, int]:
    result_order = [1.0, 0.5, 0.0] if column_count == 3 else [1.0, 0.0]
    if sorted(result_by_class.values()) != sorted(result_order):
        raise table.create_error(
            "--odds needs a column for each class, and classes that say who won; give "
            "FIRST,SECOND, or FIRST,DRAW,SECOND where there are draws"
        )
    return {name: result_order.index(result) for name, result in result_by_class.items()}
