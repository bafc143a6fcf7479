"""Detection of games that a file lists twice: a season appended again, or one row for each side.

Two teams can meet twice in a day with the same score, so games count as duplicates only in a long
run of days on which every game occurs exactly twice.
"""

import numpy as np

from ..utils.arrays import Bools, Floats, Ints

_MIN_RUN_ROWS = 40


def find_duplicate_games(team_indices: Ints, days: Ints, outcomes: Floats) -> Bools:
    """Return a mask of the later row of each duplicate pair.

    `team_indices` has shape (2, games). `outcomes` is positive if the first side won, negative if
    it lost, and 0 for a draw.
    """
    is_swapped = team_indices[0] > team_indices[1]
    canonical_outcomes = np.nan_to_num(np.where(is_swapped, -outcomes, outcomes)) + 0.0
    keys = np.array([canonical_outcomes, team_indices.max(axis=0), team_indices.min(axis=0), days])
    order = np.lexsort(keys)
    is_new_game = np.append(True, np.diff(keys[:, order]).any(axis=0))
    game_ids = np.cumsum(is_new_game) - 1
    _, day_indices = np.unique(days[order], return_inverse=True)
    has_unpaired_game = np.bincount(day_indices, np.bincount(game_ids)[game_ids] != 2) > 0
    run_ids, is_duplicated_day = (
        np.cumsum(has_unpaired_game)[day_indices],
        ~has_unpaired_game[day_indices],
    )
    is_in_long_run = is_duplicated_day & (
        np.bincount(run_ids, is_duplicated_day)[run_ids] >= _MIN_RUN_ROWS
    )
    is_duplicate = np.empty(len(days), dtype=bool)
    is_duplicate[order] = is_in_long_run & ~is_new_game
    return is_duplicate
