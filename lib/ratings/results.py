"""The result of each game, derived from the score columns or from the target labels."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..schema.labels import resolve_positive_class
from ..table.categorical import CategoricalArray, normalize_spelling
from ..table.table import Column, Table
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.distributions import Z_95
from ..utils.text import fold_name, format_list, quote_text, split_name_words
from .sides import normalize_team_name

# Label pairs whose first label denotes a win for the first side. Some only name the two sides.
_SIDE_LABEL_PAIRS = (("1.0", "2.0"), ("h", "a"), ("home", "away"))
_WIN_LABEL_PAIRS = (
    ("1.0", "0.0"),
    ("yes", "no"),
    ("w", "l"),
    ("win", "loss"),
    ("won", "lost"),
    *_SIDE_LABEL_PAIRS[1:],
)
_DRAW_LABELS = {"d", "draw", "x", "tie"}
_NO_CONTEST_LABELS = {"nc", "no contest"}
_SECOND_SIDE_PATTERN = "away|visit|los"
_REVERSED_SCORE_RATIO = 9  # Home wins that the scores contradict, per one that they confirm.
FIRST = "first"
_RESULT_CLASSES = ("away", "draw", "home")


def select_played_games(
    table: Table, score_columns: Sequence[str], requires_both: bool, diagnostics: Diagnostics
) -> Table:
    """Return the rows of `table` that have scores. The others are fixtures, whatever their label.

    A row needs a value in both `score_columns` if `requires_both`, and otherwise in at least one.
    """
    is_missing = np.array([np.isnan(table.read_numbers(name)) for name in score_columns])
    is_fixture = is_missing.any(axis=0) if requires_both else is_missing.all(axis=0)
    if is_missing.any(axis=0).all():
        raise table.create_error(
            f"no row has both {format_list(map(quote_text, score_columns))}; check --scores"
        )
    if not is_fixture.any():
        return table
    diagnostics.add("games without scores are fixtures, and are skipped", int(is_fixture.sum()))
    return table.take(np.flatnonzero(~is_fixture))


def derive_results_from_scores(table: Table, score_columns: Sequence[str]) -> tuple[Floats, Floats]:
    """Return the first side's results (1, ½ or 0) and margins; NaN where a score is missing."""
    margins = table.read_numbers(score_columns[0]) - table.read_numbers(score_columns[1])
    return (np.sign(margins) + 1) / 2, np.clip(margins, -1e100, 1e100)


def encode_result_classes(results: Floats) -> CategoricalArray:
    """Encode the `results` 0, ½ and 1 as away, draw and home, and NaN as a missing label."""
    codes = np.nan_to_num(2 * results, nan=len(_RESULT_CLASSES))
    return CategoricalArray(codes.astype(np.intp), [*_RESULT_CLASSES, ""])


def derive_alphabetical_winner(table: Table, team_columns: Sequence[str]) -> CategoricalArray:
    """Return whether each winner is first or second when the two names are sorted.

    The first of `team_columns` holds the winner.
    """
    winners, losers = (
        map(normalize_team_name, table.read_verbatim_text(name).to_list()) for name in team_columns
    )
    is_swapped = [winner > loser for winner, loser in zip(winners, losers, strict=True)]
    return CategoricalArray(np.array(is_swapped, dtype=np.intp), [FIRST, "second"])


def add_result_column(table: Table, results: CategoricalArray) -> tuple[Table, str]:
    """Return `table` with `results` added as a column, and the name of that column."""
    name = "result (worked out)" if table.find_column("result") else "result"
    # A column also spans the rows that were skipped.
    codes = np.zeros(table.row_count, dtype=np.intp)
    codes[table.row_indices] = results.codes
    all_results = CategoricalArray(codes, results.levels)
    column = Column(
        load=lambda: all_results, load_sample=all_results.take(table.sample_indices).to_list
    )
    return replace(table, columns={**table.columns, name: column}), name


def validate_score_order(
    table: Table,
    team_columns: Sequence[str],
    score_columns: Sequence[str],
    labels: CategoricalArray,
    results: Floats,
) -> None:
    """Raise if `score_columns` appear to be in the opposite order to `team_columns`.

    The evidence is the column names, or `labels` of a home win that `results` contradict.
    """
    team_words, score_words = (
        [set(split_name_words(name).split()) for name in columns]
        for columns in (team_columns, score_columns)
    )
    first_team_words, second_team_words = (
        team_words[0] - team_words[1],
        team_words[1] - team_words[0],
    )
    first_score_words, second_score_words = (
        score_words[0] - score_words[1],
        score_words[1] - score_words[0],
    )
    is_reversed_by_name = bool(
        first_team_words & second_score_words and second_team_words & first_score_words
    )
    is_reversed_by_label = False
    if not _is_second_side(team_columns[0]):
        is_home_win = labels.is_in(
            [label for label in labels.levels if fold_name(label) in ("h", "home")]
        )
        contradicted_count = (results[is_home_win] == 0).sum()
        confirmed_count = (results[is_home_win] == 1).sum()
        is_reversed_by_label = bool(contradicted_count > _REVERSED_SCORE_RATIO * confirmed_count)
    if is_reversed_by_name or is_reversed_by_label:
        raise table.create_error(
            f"{quote_text(score_columns[0])} seems to be the score of "
            f"{quote_text(team_columns[1])}; give --scores in the order of --teams"
        )


def derive_results_from_labels(
    table: Table,
    target: str,
    labels: CategoricalArray,
    positive: str | None,
    team_columns: Sequence[str],
) -> Floats:
    """Return the first side's results (1, ½, 0 or NaN) from the `labels` of column `target`.

    Apart from draws and no-contests there must be two classes, of which `positive` denotes a win
    for the first side. Raise if the labels are ambiguous.
    """
    undecided_results = _map_undecided_labels(labels.levels) if len(labels.levels) > 2 else {}
    classes = [label for label in labels.levels if label not in undecided_results]

    def create_target_error(advice: str) -> Exception:
        description = f"{quote_text(target)} ({format_list(map(quote_text, labels.levels), 4)})"
        return table.create_error(
            f"{description} does not indicate when the first side won: {advice}"
        )

    if len(classes) != 2 or _are_team_names(table, team_columns[0], classes):
        raise create_target_error(
            "it is not two classes that denote the two sides; add --scores A,B"
        )
    win_index = resolve_positive_class(classes, positive) or 0
    win_label, loss_label = classes[win_index], classes[1 - win_index]
    is_confirmed = bool(positive)
    # Three classes have no positive one, so the label text determines which is the win.
    if undecided_results and (normalize_spelling(loss_label), normalize_spelling(win_label)) in (
        *_WIN_LABEL_PAIRS,
        *_SIDE_LABEL_PAIRS,
    ):
        win_label, loss_label, is_confirmed = loss_label, win_label, True
    is_second_side_target = _is_second_side(target) and not _is_second_side(team_columns[0])
    if not _is_first_side_win(win_label, loss_label, is_second_side_target, is_confirmed):
        if undecided_results:
            raise create_target_error(
                "write its labels as home, draw and away, or add --scores A,B"
            )
        raise create_target_error(
            "name the label that means so with --positive, or add --scores A,B"
        )
    result_by_label = undecided_results | {win_label: 1.0, loss_label: 0.0}
    return np.array([result_by_label[label] for label in labels.levels]).take(labels.codes)


def warn_if_first_side_mostly_loses(
    target: str, labels: CategoricalArray, results: Floats, diagnostics: Diagnostics
) -> None:
    """Add a note if `results`, which come from `labels` alone, suggest that those are inverted."""
    win_count, loss_count = int((results == 1).sum()), int((results == 0).sum())
    # With equal win probabilities, the difference has the standard deviation √(wins + losses).
    if loss_count - win_count <= Z_95 * math.sqrt(win_count + loss_count):
        return
    win_label, loss_label = (labels.levels[labels.codes[(results == r).argmax()]] for r in (1, 0))
    is_binary = len(labels.levels) == 2
    remedy = f"pass --positive {shlex.quote(loss_label)}" if is_binary else "swap the two --teams"
    diagnostics.add(
        f"{target}={quote_text(win_label)} is taken as a win for the first side, which then loses "
        f"{loss_count / (win_count + loss_count):.0%} of the decided games; if it means a win for "
        f"the second side, the ratings are inverted, so {remedy}"
    )


def _map_undecided_labels(labels: Sequence[str]) -> dict[str, float]:
    """Map each of `labels` that denotes a draw to ½, and each no-contest to NaN."""
    draws = {label: 0.5 for label in labels if fold_name(label) in _DRAW_LABELS}
    return draws | {label: np.nan for label in labels if fold_name(label) in _NO_CONTEST_LABELS}


def _are_team_names(table: Table, first_team_column: str, classes: Sequence[str]) -> bool:
    """Return whether `classes` are team names. 1 and 2 denote sides even if they name teams."""
    has_team_name = table.read_verbatim_text(first_team_column).is_in(classes).any()
    return bool(has_team_name) and not classes[0].isdecimal()


def _is_first_side_win(
    win_label: str, loss_label: str, is_second_side_target: bool, is_confirmed: bool
) -> bool:
    """Return whether `win_label` denotes a win for the first side.

    `is_second_side_target` is true for a target named like `away_win`. `is_confirmed` is true if
    --positive or the label text determined `win_label`.
    """
    pair = normalize_spelling(win_label), normalize_spelling(loss_label)
    if pair in _WIN_LABEL_PAIRS:
        return not is_second_side_target
    return is_confirmed and pair[::-1] not in _SIDE_LABEL_PAIRS


def _is_second_side(name: str) -> bool:
    return bool(re.search(_SECOND_SIDE_PATTERN, fold_name(name)))
