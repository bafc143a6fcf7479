"""The fast path: pandas parses those blocks of a large file where the strict parser agrees."""

import io
import re
from collections.abc import Collection
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...utils.arrays import Bools, Floats
from ..categorical import CategoricalArray
from ..numerals import DEFAULT_NA_VALUES, parse_bare_number
from .layout import CsvLayout, ParsedColumns, ParseSpec
from .rows import RawRows, find_rows
from .strict import normalize_header_cell

_LEADING_INTEGER_FIELD = re.compile(rb"[1-9]\d{0,14}[,;|\t]")
_POWERS_OF_TEN = 10.0 ** np.arange(1, 16)


class ParsedBlock(NamedTuple):
    """The raw rows of a block, and its parsed columns."""

    rows: RawRows
    cells: ParsedColumns


def read_block(layout: CsvLayout, block: bytes, parse_spec: ParseSpec) -> ParsedBlock | None:
    """Parse the columns of `parse_spec` in `block`, or return None for strict parsing."""
    rows = find_rows(layout, block)
    if rows is None:
        return None
    columns = _read_columns(layout, rows, parse_spec)
    return None if _has_skip_candidate(layout, rows, columns) else ParsedBlock(rows, columns)


def _read_columns(layout: CsvLayout, rows: RawRows, parse_spec: ParseSpec) -> ParsedColumns:
    """Parse `rows`, then retry any failed column with all default NA values, then as text."""
    decimal_separator = _select_decimal_separator(layout, parse_spec)
    numeric_indices = {
        index for index, separator in parse_spec.items() if separator == decimal_separator
    }
    text_indices = parse_spec.keys() - numeric_indices

    def parse_columns(
        numeric_indices: Collection[int], text_indices: Collection[int], na_values: Collection[str]
    ) -> ParsedColumns:
        return _parse_with_pandas(
            layout,
            rows.block,
            decimal_separator,
            numeric_indices=numeric_indices,
            text_indices=text_indices,
            na_values=na_values,
        )

    # pandas has a cost per NA value and column, so the first pass uses only `layout.na_values`.
    if 0 in text_indices and _LEADING_INTEGER_FIELD.match(rows[len(rows) - 1]):
        # IDs such as 1, 2, 3 are much faster to parse as numbers and convert back to strings.
        columns = parse_columns(numeric_indices | {0}, text_indices - {0}, layout.na_values)
        ids = _format_integer_ids(layout, rows, columns.pop(0, None))
        if ids:
            columns[0] = ids
    else:
        columns = parse_columns(numeric_indices, text_indices, layout.na_values)
    if failed_indices := numeric_indices - columns.keys():
        columns |= parse_columns(failed_indices, (), DEFAULT_NA_VALUES)
    if remaining_indices := parse_spec.keys() - columns.keys():
        columns |= parse_columns((), remaining_indices, ())
    return columns


def _select_decimal_separator(layout: CsvLayout, parse_spec: ParseSpec) -> str:
    """Return the majority decimal separator of `parse_spec`, since pandas accepts only one."""
    separators = list(parse_spec.values())
    return "," if layout.separator != "," and separators.count(",") > separators.count(".") else "."


def _parse_with_pandas(
    layout: CsvLayout,
    block: bytes,
    decimal_separator: str,
    *,
    numeric_indices: Collection[int],
    text_indices: Collection[int],
    na_values: Collection[str],
) -> ParsedColumns:
    """Parse `block`, omitting any column of `numeric_indices` that has text or an infinity."""
    if not (numeric_indices or text_indices):
        return {}
    padded_na_values = [padding + text for text in na_values for padding in ("", " ")]
    na_argument: Any = (
        dict.fromkeys(numeric_indices, padded_na_values) if text_indices else padded_na_values
    )
    dtypes: Any = dict.fromkeys(text_indices, object)
    frame = pd.read_csv(
        io.BytesIO(block),
        sep=layout.separator,
        decimal=decimal_separator,
        header=None,
        usecols=[*numeric_indices, *text_indices],
        dtype=dtypes or None,
        keep_default_na=False,
        na_values=na_argument,
        skip_blank_lines=False,
        low_memory=False,
    )
    columns: ParsedColumns = {}
    for index in text_indices:
        codes, levels = pd.factorize(frame[index].to_numpy())
        columns[index] = CategoricalArray(codes.astype(np.int32), levels.tolist())
    # Converting all numeric columns at once is faster for a wide table.
    parsed_indices: list[Any] = [
        index for index, dtype in frame.dtypes.items() if dtype.kind in "iuf"
    ]
    for label in set(frame.columns).difference(parsed_indices):
        del frame[label]
    values = frame.to_numpy(np.float64).T
    is_finite = ~np.isinf(values).any(axis=1)
    return columns | dict(compress(zip(parsed_indices, values, strict=True), is_finite))


def _format_integer_ids(
    layout: CsvLayout, rows: RawRows, values: Floats | CategoricalArray | None
) -> CategoricalArray | None:
    """Return `values` as text if each row's first field is exactly their digits, or else None."""
    if not isinstance(values, np.ndarray) or not ((values >= 0) & (values < 1e15)).all():
        return None
    digit_counts = np.searchsorted(_POWERS_OF_TEN, values, "right") + 1
    offsets = np.arange(digit_counts.max() + 1)[:, None]
    first_bytes = np.frombuffer(rows.block, np.uint8).take(rows.starts + offsets, mode="clip")
    is_digit = first_bytes - ord("0") < 10  # Unsigned, so bytes below "0" wrap around.
    prefix_lengths = is_digit.argmin(axis=0)
    next_bytes = first_bytes[digit_counts, np.arange(len(rows))]
    if (prefix_lengths != digit_counts).any() or (next_bytes != ord(layout.separator)).any():
        return None
    codes, unique_ids = pd.factorize(values.astype(np.int64))
    return CategoricalArray(codes.astype(np.int32), list(map(str, unique_ids.tolist())))


def _has_skip_candidate(layout: CsvLayout, rows: RawRows, columns: ParsedColumns) -> bool:
    """Return whether one of `rows` may be empty or a repeated header.

    The parsed `columns` exclude nearly all rows before any bytes are inspected.
    """
    candidates = np.arange(len(rows))
    numeric_first = sorted(columns, key=lambda index: isinstance(columns[index], CategoricalArray))
    for index in numeric_first:
        if not len(candidates):
            return False
        name = layout.header[index] if index < len(layout.header) else ""
        candidates = candidates[_is_blank_or_name(name, columns[index].take(candidates))]
    padding = f'{layout.separator} \t"'.encode()
    longest_name = max(layout.header, key=len).encode()
    lines = (rows[row_index] for row_index in candidates.tolist())
    return any(not line.strip(padding) or longest_name in line for line in lines)


def _is_blank_or_name(name: str, column: Floats | CategoricalArray) -> Bools:
    """Return the mask of the cells of `column` that may be blank or equal to its header `name`."""
    if isinstance(column, CategoricalArray):
        return column.is_in(
            {cell for cell in column.count_levels() if normalize_header_cell(cell) in ("", name)}
        )
    name_value = parse_bare_number(name) or 0
    matches: Bools = np.isnan(column) | (column == name_value)
    return matches
