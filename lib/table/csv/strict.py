"""The strict CSV parser: the reference implementation, which the fast path must agree with."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...utils.text import normalize_text, pluralize
from ..numerals import is_missing, parse_numeral
from .layout import CsvLayout
from .sniffing import is_footer, lift_field_size_limit
from .source import ByteSource


@dataclass
class Records:
    """The parsed rows of a block, and the counts of the lines that were skipped or truncated."""

    rows: list[list[str]] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)  # The first line of each row.
    next_line: int = 0
    remainder: bytes = b""  # An incomplete last row, whose quote the next block may close.
    repeated_header_count: int = 0  # Repeats of the header, which are skipped.
    footer_count: int = 0  # Lines such as (300 rows), which are skipped too.
    trimmed_row_count: int = 0  # Rows that --ragged truncated.


@lift_field_size_limit()
def read_records(
    source: ByteSource,
    layout: CsvLayout,
    block: bytes,
    first_line: int,
    max_rows: int | None = None,
) -> Records:
    """Parse at most `max_rows` rows of `block`, which starts at line `first_line` of `source`.

    Empty rows, repeated headers and footers are skipped. A malformed row raises an error.
    """
    text, separator = _strip_padding(source.decode(block), layout.separator), layout.separator
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    records, column_count, next_line = Records(), len(layout.names), first_line
    lines: list[str] = []
    try:
        for fields in reader:
            start_line, next_line = next_line, first_line + reader.line_num
            if is_empty_row(fields):
                continue
            if next_line - start_line > 1:
                lines = lines or text.split("\n")
                if contains_complete_rows(
                    layout, lines[start_line - first_line : next_line - first_line]
                ):
                    raise source.create_error(
                        f"a quote opens here and encloses the rows down to line {next_line - 1}; "
                        'delete it, or write it twice ("") in a quoted cell; if those lines are '
                        "one cell, pass --quotes trust",
                        start_line,
                    )
            if is_header_row(layout, fields):
                records.repeated_header_count += 1
                continue
            if len(fields) != column_count or layout.field_count != column_count:
                if is_footer(fields):
                    records.footer_count += 1
                    continue
                records.trimmed_row_count += _resize_row(source, layout, fields, start_line)
            records.rows.append(fields)
            records.line_numbers.append(start_line)
            if len(records.rows) == max_rows:
                break
    except csv.Error as error:
        if "unexpected end" not in str(error):
            raise create_unclosed_quote_error(source, next_line) from error
        records.remainder = text.split("\n", next_line - first_line)[-1].encode()
    records.next_line = next_line
    return records


def _strip_padding(text: str, separator: str) -> str:
    """Remove the spaces after each closing quote in `text`, which the csv module would reject."""
    if '" ' not in text or separator == " ":
        return text
    return re.sub(rf'(?<!")" +(?=[{re.escape(separator)}\n])', '"', text)


def create_unclosed_quote_error(source: ByteSource, line_number: int) -> Exception:
    """Return the error for an unclosed quote in the row at `line_number` of `source`."""
    return source.create_error(
        "a quote is not closed where its cell ends; close it, or quote the cell and write "
        'any quote in it twice (""); if quotes are written \\", pass --quotes backslash',
        line_number,
    )


def normalize_header_cell(cell: str) -> str:
    """Normalize `cell` for comparison with the header. A concatenated file may repeat the BOM."""
    return normalize_text(cell).lstrip("\ufeff").strip('"')


def is_empty_row(fields: list[str]) -> bool:
    """Return whether all `fields` are blank."""
    if fields and fields[0].strip(" \t"):  # Fast path: most rows need no join.
        return False
    return not "".join(fields).strip(" \t")


def is_header_row(layout: CsvLayout, fields: list[str]) -> bool:
    """Return whether `fields` repeat the header of `layout`."""
    header = layout.header
    return (
        len(fields) == len(header) > 1
        and fields[1].strip() == header[1]
        and list(map(normalize_header_cell, fields)) == header
    )


def contains_complete_rows(layout: CsvLayout, lines: list[str]) -> bool:
    """Return whether most `lines` of one multiline record are valid rows under `layout`.

    That indicates a stray quote rather than a multiline cell.
    """
    if layout.trusts_quotes:
        return False
    separator = re.escape(layout.separator)

    def split_line(line: str) -> Iterator[str]:
        unquoted = re.sub(rf'(?<![^{separator}])"[^"]*"(?![^{separator}])', "", line)
        return (normalize_text(cell).strip('"') for cell in unquoted.split(layout.separator))

    rows = [list(split_line(line)) for line in lines if line.strip()]
    complete_rows = [
        row
        for row in rows
        if len(row) == layout.field_count > 1
        and all(
            is_missing(row[index]) or parse_numeral(row[index]) for index in layout.numeric_indices
        )
    ]
    return len(complete_rows) > max(1, len(rows) / 2)


def _resize_row(source: ByteSource, layout: CsvLayout, fields: list[str], line_number: int) -> bool:
    """Pad or truncate `fields` in place to one per column; return whether data was dropped.

    Raise if the row has too many or too few fields, unless `layout.ragged` is set.
    """
    column_count, field_count = len(layout.names), len(fields)
    has_extra_data = any(map(str.strip, fields[column_count:]))
    # Trailing separators are accepted, unless they could mask an extra or an omitted cell.
    is_too_long = has_extra_data or (field_count > layout.field_count and layout.last_may_be_empty)
    is_too_short = field_count < column_count or (
        field_count < layout.field_count and not fields[-1].strip()
    )
    if layout.separator == " ":
        is_too_long = has_extra_data
        is_too_short = field_count < column_count or not fields[column_count - 1]
    if (is_too_long or is_too_short) and not layout.ragged:
        advice = (
            f"quote any value that contains {layout.separator!r}, name every column, "
            "or pass --ragged to ignore the cells past the last name"
            if is_too_long
            else "complete the row, or pass --ragged to read absent last cells as empty"
        )
        is_header_mismatch = has_extra_data or field_count < column_count
        expected = (
            f"the header has {column_count}"
            if is_header_mismatch
            else f"most have {layout.field_count}"
        )
        raise source.create_error(
            f"this row has {pluralize(field_count, 'field')} but {expected}; {advice}", line_number
        )
    fields[column_count:] = [""] * (column_count - field_count)
    return has_extra_data
