"""Heuristics that distinguish the header of a CSV file from title lines and from data."""

from collections import Counter
from itertools import pairwise

from ...utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ...utils.text import find_name, pluralize, quote_text
from ..numerals import is_missing, parse_numeral
from .sniffing import Record, find_mode, find_numeric_indices, find_used_indices
from .source import ByteSource

DEFAULT_ID = "Index"


def count_title_records(source: ByteSource, records: list[Record], diagnostics: Diagnostics) -> int:
    """Return how many leading `records` are titles or comments. Raise if no header follows."""
    body = records[len(records) // 2 :]
    used_column_count = len(find_used_indices(body))
    numeric_indices = find_numeric_indices(
        body, column_count=find_mode(Counter(len(row.cells) for row in body))
    )
    title_count = 0
    for record, next_record in pairwise(records):
        if not _is_title(record, next_record, used_column_count, numeric_indices):
            break
        title_count += 1
    if title_count == 0:
        return 0
    header, rows = records[title_count], records[title_count + 1 :]
    is_narrow_data = (
        numeric_indices
        and used_column_count < 3
        and not _has_text_in_numeric_column(header, numeric_indices)
    )
    if not rows or is_narrow_data or looks_like_data(header, rows, numeric_indices):
        title = " ".join(filter(None, records[0].cells))
        raise source.create_error(
            f"{quote_text(title)} names too few of the columns below it; pass --skip N for N "
            "lines of title above the header, or --sep (--sep ';' for one column of decimal "
            "commas)",
            records[0].line,
        )
    diagnostics.add(f"skipped {pluralize(header.line - 1, 'line')} of title above the header")
    return title_count


def _is_title(
    record: Record, next_record: Record, used_column_count: int, numeric_indices: list[int]
) -> bool:
    """Return whether `record` is a title or comment above data of `used_column_count` columns."""
    is_comment = record.cells[0].startswith("#")
    if is_comment and (
        next_record.cells[0].startswith("#") or len(record.cells) < used_column_count
    ):
        return True
    if _has_text_in_numeric_column(next_record, numeric_indices) and (
        is_comment or record.non_empty_count < next_record.non_empty_count
    ):
        return True
    is_one_cell = record.non_empty_count == 1 and record.cells[0] != ""
    return 2 * record.non_empty_count < used_column_count or (is_one_cell and used_column_count > 1)


def _has_text_in_numeric_column(record: Record, numeric_indices: list[int]) -> bool:
    return any(
        not is_missing(cell) and not parse_numeral(cell)
        for cell in record.get_cells(numeric_indices)
    )


def has_row_names(
    header: list[str], rows: list[Record], first_data_line: str, separator: str
) -> bool:
    """Return whether `rows` start with R-style row names, for which `header` has no cell.

    `first_data_line` must start with a quote unless `separator` is whitespace, since an extra
    field is otherwise more likely due to a stray separator.
    """
    return (
        (first_data_line.startswith('"') or separator in "\t ")
        and all(header)
        and all(len(row.cells) == len(header) + 1 for row in rows)
        and any(row.cells[-1] for row in rows)
        and len({row.cells[0] for row in rows}) == len(rows)
    )


def looks_like_data(header: Record, rows: list[Record], numeric_indices: list[int]) -> bool:
    """Return whether the candidate `header` resembles the data `rows` below it."""
    names = [name for name in header.get_cells(numeric_indices) if not is_missing(name)]
    if names:
        return all(map(parse_numeral, names)) and not _is_integer_series(names)
    # Without numeric cells, the record is data if each of its values recurs in the same column.
    other_rows = [row for row in rows if row.cells != header.cells]
    return all(
        any(row.get_cells([index]) == [name] for row in other_rows)
        for index, name in enumerate(header.cells)
    )


def _is_integer_series(names: list[str]) -> bool:
    """Return whether `names` are evenly spaced integers: years, wavelengths or pandas' 0, 1, 2."""
    if not all(map(str.isdecimal, names)):
        return False
    series = list(map(int, names))
    steps = {current - previous for previous, current in pairwise(series)}
    if len(steps) != 1 or 0 in steps:
        return False
    are_years, are_indices = series[0] >= 1900, series[:3] == [0, 1, 2]
    return len(series) >= 5 or are_years or are_indices


def validate_single_header(
    source: ByteSource, rows: list[Record], numeric_indices: list[int]
) -> None:
    """Raise if the first of `rows` looks like a second header or a row of units.

    Such a row has text that occurs in no other row, above numeric or low-cardinality columns.
    """
    first_row, *other_rows = rows
    header_like_cells = []
    for index, cell in enumerate(first_row.cells):
        if is_missing(cell):
            continue
        counts = Counter(value for row in other_rows for value in row.get_cells([index]) if value)
        if parse_numeral(cell) or cell in counts:
            return
        if index in numeric_indices or 2 * len(counts) <= counts.total():
            header_like_cells.append(cell)
    has_duplicates = len(set(header_like_cells)) < len(header_like_cells)
    is_anomalous = len(header_like_cells) > 1 and len(other_rows) >= 50
    if len(other_rows) >= 2 and (has_duplicates or is_anomalous):
        raise source.create_error(
            "this looks like a second header or a row of units "
            f"({quote_text(header_like_cells[0])}); "
            "delete it or, if it is data, move it further down",
            first_row.line,
        )


def deduplicate_names(header: list[str], diagnostics: Diagnostics) -> list[str]:
    """Return unique names for `header`: blanks get generated names, and a second `a` is `a.1`."""
    reserved_names = set(header)
    names: dict[str, None] = {}
    for index, raw_name in enumerate(header):
        is_id = index == 0 and not raw_name and find_name(DEFAULT_ID, header) is None
        stem = raw_name or (DEFAULT_ID if is_id else f"column {index + 1}")
        name, suffix = stem, 0
        while name in names or (name != raw_name and name in reserved_names):
            suffix += 1
            name = f"{stem}.{suffix}"
        if raw_name and suffix:
            diagnostics.add(
                f"a duplicate column name is numbered: {EXAMPLES_PLACEHOLDER}",
                examples=[quote_text(name)],
            )
        names[name] = None
    return list(names)
