"""Inference of a CSV file's separator, header and columns from its first lines."""

import io
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from ...options.dialect import TRUST, Dialect
from ...utils.arrays import Floats
from ...utils.diagnostics import Diagnostics
from ..categorical import CategoricalArray
from ..numerals import DEFAULT_NA_VALUES
from .header import (
    count_title_records,
    deduplicate_names,
    has_row_names,
    looks_like_data,
    validate_single_header,
)
from .sniffing import (
    MAX_RECORDS,
    Record,
    find_numeric_indices,
    find_separator,
    find_used_indices,
    read_first_records,
)
from .source import ByteSource

_EXCEL_SEPARATOR_HINT = re.compile(r'(?i)"?sep=([^\w\n"])"?\W*')
MAX_LINES = 20 * MAX_RECORDS

# By column index: the decimal separator of each column to parse, or None to parse it as text.
ParseSpec = dict[int, str | None]
# By column index: the parsed values.
ParsedColumns = dict[int, Floats | CategoricalArray]


@dataclass(frozen=True)
class CsvLayout:
    """The structure of a CSV file, and the options for parsing its rows."""

    separator: str
    names: list[str]
    unnamed: frozenset[str]  # The names that were generated for blank header cells.
    header: list[str]  # The header cells, before naming and deduplication.
    header_line_count: int  # The number of lines before the first data row.
    field_count: int  # That of a typical row, including any empty trailing fields.
    last_may_be_empty: bool  # The last column is empty in one of the first rows.
    numeric_indices: list[int]  # The columns that are numeric in the first rows.
    na_values: frozenset[str]  # "", and the DEFAULT_NA_VALUES that occur in the first rows.
    ragged: bool
    trusts_quotes: bool


def read_layout(
    source: ByteSource, text: str, dialect: Dialect, diagnostics: Diagnostics
) -> CsvLayout:
    """Infer the layout from `text`, the start of `source`. Options in `dialect` take precedence.

    Parsing is lenient here; the strict parser validates the rows later.
    """
    lines, separator = _read_lines_and_separator(text, dialect)
    header, rows = _split_header(source, read_first_records(lines, separator), dialect, diagnostics)
    raw_names = list(header.cells)
    if has_row_names(raw_names, rows, lines[rows[0].line - 1], separator):
        diagnostics.add(
            "each row starts with an R-style row name that the header lacks: it is used as the id"
        )
        raw_names.insert(0, "")
    named_indices = [index for index, name in enumerate(raw_names) if name]
    last_index = max(named_indices + find_used_indices(rows), default=0)
    raw_names = raw_names[: last_index + 1]
    numeric_indices = find_numeric_indices(rows, len(raw_names))
    if dialect.header is None and looks_like_data(
        replace(header, cells=raw_names), rows, numeric_indices
    ):
        raise source.create_error(
            "this looks like data, so the file has no header; pass --no-header to call the "
            "columns c1, c2…, or --header if these are names",
            header.line,
        )
    if dialect.header is not False:
        validate_single_header(source, rows, numeric_indices)
    names = deduplicate_names(raw_names, diagnostics)
    field_count = _infer_field_count(header, rows, len(names))
    last_cells = [row.cells[len(names) - 1] for row in rows if len(row.cells) == field_count]
    distinct_cells = {cell for row in rows for cell in row.cells}
    return CsvLayout(
        separator=separator,
        names=names,
        unnamed=frozenset(
            name for name, raw_name in zip(names, raw_names, strict=True) if not raw_name
        ),
        header=header.cells,
        header_line_count=header.last_line,
        field_count=field_count,
        last_may_be_empty="" in last_cells,
        numeric_indices=numeric_indices,
        na_values=frozenset(DEFAULT_NA_VALUES).intersection({"", *distinct_cells}),
        ragged=dialect.ragged,
        trusts_quotes=dialect.quotes == TRUST,
    )


def _read_lines_and_separator(text: str, dialect: Dialect) -> tuple[list[str], str]:
    """Return the first lines of `text` and the field separator.

    Skipped lines are blanked, which preserves the line numbers of the others.
    """
    skip_count = dialect.skip or 0
    lines = list(islice(io.StringIO(text), skip_count + MAX_LINES))
    lines[:skip_count] = ["\n"] * min(skip_count, len(lines))
    hint = _EXCEL_SEPARATOR_HINT.fullmatch(lines[0]) if lines else None
    if hint:
        lines[0] = "\n"
        return lines, dialect.sep or hint[1]
    return lines, dialect.sep or find_separator(lines)


def _split_header(
    source: ByteSource, records: list[Record], dialect: Dialect, diagnostics: Diagnostics
) -> tuple[Record, list[Record]]:
    """Return the header and the data rows of `records`. With --no-header, names are generated."""
    if not records:
        raise source.create_error("the file is empty; it needs a header and rows of data")
    if dialect.header is False:
        first_record = records[0]
        names = [f"c{index + 1}" for index in range(len(first_record.cells))]
        return Record(line=0, last_line=first_record.line - 1, cells=names), records
    title_count = count_title_records(source, records, diagnostics) if dialect.skip is None else 0
    header, *rows = records[title_count:]
    if not rows:
        raise source.create_error("there is a header but no data; add rows below it")
    return header, rows


def _infer_field_count(header: Record, rows: list[Record], column_count: int) -> int:
    """Return the most frequent length of the complete `rows`. That of `header` breaks a tie."""
    length_counts = Counter(len(row.cells) for row in rows)
    complete_lengths = [length for length in length_counts if length >= column_count]

    def rank_length(length: int) -> tuple[int, bool]:
        return length_counts[length], length == len(header.cells)

    return max(complete_lengths, key=rank_length, default=column_count)
