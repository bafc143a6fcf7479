"""Conversion of a sheet's typed cells to the text and the numbers of a Column."""

from collections.abc import Collection, Sequence
from datetime import date, datetime, time, timedelta
from itertools import compress
from typing import Any

import numpy as np

from ...utils.arrays import Floats, Ints
from ..categorical import CategoricalArray
from ..numerals import parse_plain_numbers
from ..table import Column

_DAY = timedelta(days=1)
_NUMERIC_TYPES = {float, int, timedelta, time}


def format_cell(cell: Any) -> str:
    """Return the text of `cell`. A duration has pandas' format, which parses as days."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta):
        return f"{cell.days} days {(datetime.min + cell % _DAY).time()}"
    return str(cell).removesuffix(" 00:00:00")


def create_column(cells: Sequence[Any], sample_indices: Ints) -> Column:
    """Return a column of `cells`, whose text is formatted on first use."""
    return Column(
        load=lambda: CategoricalArray.from_cells(list(map(format_cell, cells))),
        load_sample=lambda: [format_cell(cells[index]) for index in sample_indices.tolist()],
        allows_iso_dates=True,
        load_typed_values=lambda: _to_typed_values(cells),
    )


def set_numbers(
    column: Column, cells: Sequence[Any], decimal_separator: str, na_values: Collection[str]
) -> None:
    """Set the typed numbers of `column` from `cells`, and its plain numbers if all are numeric.

    Text cells are parsed with `decimal_separator` and `na_values`.
    """
    cell_types = set(map(type, cells))
    if cell_types <= {float, int}:
        column.typed_numbers = column.plain_numbers = np.array(cells, np.float64)
        return
    numbers: Floats = np.full(len(cells), np.nan)
    if cell_types & _NUMERIC_TYPES:
        numbers = np.array([cell if type(cell) is float else _to_number(cell) for cell in cells])
        column.typed_numbers = numbers
    is_time_of_day = time in cell_types and timedelta not in cell_types
    if is_time_of_day or not cell_types <= {*_NUMERIC_TYPES, str}:
        return
    text_indices = np.flatnonzero(np.isnan(numbers))
    texts = [cells[index] for index in text_indices.tolist()]
    parsed_numbers = parse_plain_numbers(texts, decimal_separator, na_values)
    if parsed_numbers is not None:
        column.plain_numbers = numbers.copy()
        column.plain_numbers[text_indices] = parsed_numbers
        numerals = compress(texts, np.isfinite(parsed_numbers))
        if any(decimal_separator in numeral for numeral in numerals):
            column.decimal_separator = decimal_separator


def _to_number(cell: Any) -> float:
    """Return a numeric `cell` as a float, with durations and times in days; otherwise NaN."""
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        return cell / _DAY
    return float(cell) if type(cell) is int else np.nan


def _to_typed_values(cells: Sequence[Any]) -> list[Any]:
    """Return `cells` with None for blanks and int for whole numbers.

    python-calamine returns midnight as a date, so dates beside datetimes are converted back.
    """
    has_datetimes = datetime in set(map(type, cells))

    def convert_cell(cell: Any) -> Any:
        if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
            return int(cell)
        if has_datetimes and type(cell) is date:
            return datetime.combine(cell, time())
        return None if cell == "" else cell

    return list(map(convert_cell, cells))
