"""Lenient parsing of a file's first lines, to detect its separator and numeric columns."""

import csv
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ...utils.text import normalize_text
from ..numerals import is_missing, parse_numeral
from .source import MAX_LINE_BYTES

MAX_RECORDS = 80
_MIN_RECORDS, _MAX_CELLS = 20, 20_000
_SEPARATORS = "\t;|,"  # The comma loses ties, since it also occurs in names and numbers.
_FOOTER = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? (selected|in set).*")
_FIELD_SIZE_LIMIT_LOCK = threading.RLock()


@dataclass(frozen=True)
class Record:
    """The normalized cells of one CSV record, and its first and last line numbers."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def non_empty_count(self) -> int:
        """The number of non-empty cells."""
        return sum(map(bool, self.cells))

    def get_cells(self, indices: list[int]) -> list[str]:
        """Return the cells at `indices`, skipping any index that is out of range."""
        return [self.cells[index] for index in indices if index < len(self.cells)]


@contextmanager
def lift_field_size_limit() -> Iterator[None]:
    """Set the process-wide `csv.field_size_limit` to MAX_LINE_BYTES, and restore it on exit."""
    with _FIELD_SIZE_LIMIT_LOCK:
        previous_limit = csv.field_size_limit(MAX_LINE_BYTES)
        try:
            yield
        finally:
            csv.field_size_limit(previous_limit)


def is_footer(fields: list[str]) -> bool:
    """Return whether `fields` is a database client's row-count footer, such as `(300 rows)`."""
    first, *rest = fields
    return bool(_FOOTER.fullmatch(first.strip())) and not any(map(str.strip, rest))


def read_first_records(lines: list[str], separator: str) -> list[Record]:
    """Parse at most MAX_RECORDS records of `lines`, skipping empty records and footers."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: list[Record] = []
    line_number = 1
    with lift_field_size_limit(), suppress(csv.Error):
        for fields in reader:
            cells = list(map(normalize_text, fields))
            if any(cells) and not is_footer(cells):
                records.append(Record(line_number, reader.line_num, cells))
            line_number = reader.line_num + 1
            record_limit = min(MAX_RECORDS, _MAX_CELLS // (len(fields) or 1))
            if len(records) >= max(record_limit, _MIN_RECORDS):
                break
    return records


def find_separator(lines: list[str]) -> str:
    """Return the separator that splits the most `lines` into a consistent number of fields."""
    lines = [line for line in lines if not line.startswith("# ")][:MAX_RECORDS]
    scores = {separator: _score_separator(lines, separator) for separator in _SEPARATORS}
    best_separator = max(scores, key=scores.__getitem__)
    if any(scores[best_separator]):
        return best_separator
    return " " if _is_space_separated(lines) else ","


def _score_separator(lines: list[str], separator: str) -> tuple[int, int]:
    """Return how many records are within one field of the modal length, and how many equal it."""
    if not any(separator in line for line in lines):
        return 0, 0
    records = read_first_records(lines, separator)
    length_counts = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    if not length_counts or 3 * length_counts.total() < len(records):
        return 0, 0
    modal_length = find_mode(length_counts)
    off_by_one_count = length_counts[modal_length - 1] + length_counts[modal_length + 1]
    return length_counts[modal_length] + off_by_one_count, length_counts[modal_length]


def _is_space_separated(lines: list[str]) -> bool:
    """Return whether splitting `lines` on spaces gives equal-length rows with a numeric column.

    The rows may have one more field than the header, for a row name.
    """
    records = read_first_records(lines, " ")
    if len(records) < 2:
        return False
    header, *rows = records
    field_count = rows[0].non_empty_count
    is_rectangular = all(row.non_empty_count == field_count for row in rows)
    return (
        is_rectangular
        and field_count - header.non_empty_count in (0, 1)
        and header.non_empty_count > 1
        and bool(find_numeric_indices(rows, field_count))
    )


def find_mode(counts: Counter[int]) -> int:
    """Return the most frequent value in `counts`."""
    ((value, _),) = counts.most_common(1)
    return value


def find_used_indices(rows: list[Record]) -> list[int]:
    """Return the indices of the columns that are non-empty in more than half of `rows`."""
    counts = Counter(index for row in rows for index, cell in enumerate(row.cells) if cell)
    return [index for index, count in counts.items() if 2 * count > len(rows)]


def find_numeric_indices(rows: list[Record], column_count: int) -> list[int]:
    """Return the indices below `column_count` of the columns that are mostly numeric.

    Only the last 9 of `rows` are inspected, to exclude any title lines.
    """

    def is_numeric(index: int) -> bool:
        cells = [
            cell for row in rows[-9:] for cell in row.get_cells([index]) if not is_missing(cell)
        ]
        numeric_cells = [cell for cell in cells if parse_numeral(cell)]
        return 2 * len(numeric_cells) > len(cells)

    return list(filter(is_numeric, range(column_count)))
