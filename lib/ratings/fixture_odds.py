"""Prediction output for fixtures: the game, its fair odds, and the edge over bookmaker odds."""

from collections.abc import Sequence

import numpy as np

from ..table.table import Table
from ..utils.arrays import Floats
from .history import ResultsLayout


def build_odds_columns(
    table: Table, layout: ResultsLayout, classes: Sequence[str], probabilities: Floats
) -> dict[str, Sequence[str] | Floats]:
    """Return the date, team, fair odds and edge columns for `probabilities`, (classes, games).

    The edge is the expected profit of a unit stake under the model: probability × decimal odds − 1.
    """
    game_columns = table.filter_existing([layout.date, layout.first, layout.second])
    columns: dict[str, Sequence[str] | Floats] = {
        name: table.read_cells(name) for name in game_columns
    }
    for name, class_probabilities in zip(classes, probabilities, strict=True):
        columns[f"Odds({name})"] = (1 / np.maximum(class_probabilities, 1e-9)).round(3)
    for name, class_probabilities in zip(classes, probabilities, strict=True):
        for odds_column in table.filter_existing([layout.odds.get(name)]):
            columns[f"Edge({name})"] = (
                class_probabilities * table.read_numbers(odds_column) - 1
            ).round(4)
    return columns
