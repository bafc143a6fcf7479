"""Validation of numeric columns that contain non-numeric values, such as `<0.2` or `ERROR`."""

from collections.abc import Iterable

import numpy as np

from ..utils.text import format_column_list, format_list, quote_text
from .na_values import format_na_options
from .number_format import NOT_A_NUMBER
from .table import Table

_MAX_SUGGESTED_NA_VALUES = 30


def validate_numeric_cells(table: Table, names: Iterable[str]) -> None:
    """Raise one error for all the non-numeric values in columns `names`, if there are several.

    Otherwise the user would need one run for each value.
    """
    invalid_cells: dict[str, list[str]] = {}
    for name in (name for name in names if table.columns[name].plain_numbers is None):
        parse_errors = table.parse_numbers(name)[1]
        if cells := sorted(cell for cell, error in parse_errors.items() if error == NOT_A_NUMBER):
            invalid_cells[name] = cells
    if sum(map(len, invalid_cells.values())) < 2:
        return  # Table.read_numbers reports a single value in more detail.
    is_invalid_row = np.any(
        [table.read_verbatim_text(name).is_in(cells) for name, cells in invalid_cells.items()],
        axis=0,
    )
    details = "; ".join(
        f"{format_list(map(quote_text, cells), 6)} in column {quote_text(name)}"
        for name, cells in invalid_cells.items()
    )
    raise table.create_error(
        f"non-numeric values in numeric columns: {details}; {_format_advice(invalid_cells)}",
        is_invalid_row.argmax(),
    )


def _format_advice(invalid_cells: dict[str, list[str]]) -> str:
    drop_option = f"--drop {format_column_list(invalid_cells)}"
    if sum(map(len, invalid_cells.values())) > _MAX_SUGGESTED_NA_VALUES:
        return f"correct them, or leave the columns out with {drop_option}"
    na_options = " ".join(format_na_options(name, cells) for name, cells in invalid_cells.items())
    return (
        f"correct them, or delete a row of units; leave the columns out with {drop_option}; "
        f"or mark the values as missing with {na_options}"
    )
