"""Detection of trailing totals rows, which would otherwise be read as observations."""

import math
import re
from collections.abc import Collection, Iterable
from itertools import islice

import numpy as np

from ...utils.arrays import Floats
from ...utils.diagnostics import Diagnostics
from ...utils.text import normalize_text, quote_text
from ..table import Table
from .sniffing import is_footer

_TOTALS_LABEL = r"(?i)(grand |sub)?(totals?|sum|average|mean|totaux|summe|gesamt):?"
_FOOTNOTE = r"(?i)(sources?|notes?): "
_MIN_FOOTNOTE_COLUMNS = 3  # With fewer, a row that has only one value may well be data.
_MAX_TOTALS_ROWS = 4


def drop_totals_rows(
    table: Table,
    rows_from_end: Iterable[list[str]],
    known_labels: Collection[str] | None,
    diagnostics: Diagnostics,
) -> Table:
    """Return `table` without its trailing totals rows and footers, given its `rows_from_end`.

    The criteria are a label such as Total, sums of the rows above, and a blank in an otherwise
    complete column. A row that meets two is dropped; a label or sums alone raise an error.
    `known_labels` are never such a label, and None disables the detection.
    """
    if known_labels is None:
        return table
    for cells in islice(rows_from_end, _MAX_TOTALS_ROWS):
        is_footnote = _is_footnote(table, cells)
        if not (is_footnote or is_footer(cells) or _is_totals_row(table, cells, known_labels)):
            break
        location = table.origin.format_location(len(table) - 1)
        diagnostics.add(
            f"skipped {location}: it is a {'footnote' if is_footnote else 'totals row'}"
        )
        table = table.take(np.arange(len(table) - 1))
    return table


def is_totals_label(cell: str) -> bool:
    """Return whether `cell` is a word that labels a totals row, such as Total."""
    return bool(re.fullmatch(_TOTALS_LABEL, cell))


def _is_footnote(table: Table, cells: list[str]) -> bool:
    """Return whether `cells` are only a text such as `Source: …`, below the data of `table`."""
    if len(table) <= 1 or len(table.names) < _MIN_FOOTNOTE_COLUMNS or not cells:
        return False
    first_cell, *other_cells = cells
    return bool(re.match(_FOOTNOTE, first_cell)) and not any(other_cells)


def _is_totals_row(table: Table, cells: list[str], known_labels: Collection[str]) -> bool:
    """Return whether `cells`, the last row of `table`, is a totals row. Raise if ambiguous."""
    if len(table) < 3:
        return False
    row = {name: normalize_text(cell) for name, cell in zip(table.names, cells, strict=False)}
    non_empty = {name: cell for name, cell in row.items() if cell}
    label = _find_totals_label(table, non_empty, known_labels)
    summed_columns = _find_summed_columns(table)
    if not (label or summed_columns):
        return False
    has_blank = any(
        _is_complete_column(table, name) for name in table.names if name not in non_empty
    )
    if not (label or any(_is_dominant_sum(values, has_blank) for values in summed_columns)):
        return False
    if label and (summed_columns or has_blank):
        return True
    if has_blank and any(_is_dominant_sum(values, has_blank=False) for values in summed_columns):
        return True
    reason = f"it says {quote_text(label)}" if label else "it sums the rows above it"
    problem = f"this may be a totals row ({reason}); delete it or, if it is data, move it up"
    raise table.create_error(problem, len(table) - 1)


def _find_totals_label(
    table: Table, non_empty_cells: dict[str, str], known_labels: Collection[str]
) -> str | None:
    for index, (name, cell) in enumerate(non_empty_cells.items()):
        is_label = is_totals_label(cell) and (index == 0 or "total" in cell.lower())
        # A word that also occurs in other rows or in the model is an ordinary value.
        if (
            is_label
            and cell not in known_labels
            and table.read_verbatim_text(name).count_levels().get(cell) == 1
        ):
            return cell
    return None


def _is_complete_column(table: Table, name: str) -> bool:
    """Return whether column `name` has no blank in the sampled rows above any totals rows."""
    cells = table.read_sampled_cells(name)
    data_cells = cells[: max(len(cells) - _MAX_TOTALS_ROWS, 2)]
    return all(map(str.strip, data_cells))


def _find_summed_columns(table: Table) -> list[Floats]:
    """Return the numeric columns whose last value sums the others, if they are the majority."""
    summed_columns, mismatch_count = [], 0
    for values in map(table.get_plain_numbers, table.columns):
        if values is None or not abs(values[-1]) > 0:
            continue
        if math.isclose(values[-1], np.nansum(values[:-1]), rel_tol=1e-5):
            summed_columns.append(values)
        else:
            mismatch_count += 1
        if mismatch_count > len(summed_columns) + 2:
            break
    return summed_columns if len(summed_columns) > mismatch_count else []


def _is_dominant_sum(values: Floats, has_blank: bool) -> bool:
    """Return whether the sum `values[-1]` has enough small terms not to be a coincidence."""
    total, terms = abs(values[-1]), np.abs(values[:-1])
    min_term_count, term_limit = (3, total) if has_blank else (5, total / 2)
    has_large_term = (terms >= term_limit).any()
    return bool((terms > 0).sum() >= min_term_count and not has_large_term)
