"""Formatting of numbers, aligned tables, JSON, CSV and Markdown, with escaping of user text."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ..table.csv import writer
from ..utils.text import escape_unprintable

Record = Mapping[str, object]
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")


def format_number(value: float) -> str:
    """Format `value` with six decimals, or in exponent form if |value| is outside [1e-4, 1e15)."""
    if math.isnan(value):
        return "NaN"
    return f"{value + 0.0:.6f}" if value == 0 or 1e-4 <= abs(value) < 1e15 else f"{value:.6e}"


def _measure_width(text: str) -> int:
    """Return the terminal width of `text`: 2 per wide character and 0 per combining character."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if not unicodedata.combining(character)
    )


def format_grid(
    rows: Sequence[Sequence[str]],
    left_aligned: Collection[int] = (0,),
    max_width: int | None = None,
) -> str:
    """Align `rows` in columns, right-aligned except for the indices in `left_aligned`.

    Columns beyond `max_width` continue in another block, which repeats the first column.
    """
    columns = []
    for index, cells in enumerate(zip(*rows, strict=True)):
        escaped_cells = [escape_unprintable(cell) for cell in cells]
        column_width = max(map(_measure_width, escaped_cells))
        paddings = [" " * (column_width - _measure_width(cell)) for cell in escaped_cells]
        pairs = zip(escaped_cells, paddings, strict=True)
        columns.append(
            [cell + padding if index in left_aligned else padding + cell for cell, padding in pairs]
        )
    blocks: list[list[list[str]]] = [[]]
    for column in columns[1:]:
        candidate_block = (columns[0], *blocks[-1], column)
        if (
            max_width
            and blocks[-1]
            and sum(_measure_width(part[0]) + 2 for part in candidate_block) - 2 > max_width
        ):
            blocks.append([])
        blocks[-1].append(column)
    return join_paragraphs(
        "\n".join("  ".join(row).rstrip() for row in zip(columns[0], *block, strict=True))
        for block in blocks
    )


def format_records(columns: Mapping[str, str], records: Iterable[Record]) -> list[list[str]]:
    """Return a header and a row per record. `columns` maps each heading to a format template."""
    return [
        list(columns),
        *([template.format_map(record) for template in columns.values()] for record in records),
    ]


def join_lines(*texts: str) -> str:
    """Join the non-empty `texts` with newlines, escaping unprintable characters."""
    return "\n".join(escape_unprintable(text) for text in texts if text)


def add_title(title: str, body: str) -> str:
    """Return `body` below the escaped `title`."""
    return f"{escape_unprintable(title)}\n{body}"


def join_paragraphs(parts: Iterable[str]) -> str:
    """Join the non-empty `parts` with blank lines."""
    return "\n\n".join(part for part in parts if part)


def to_json(document: object) -> str:
    """Serialize `document` as indented JSON, at full precision."""
    return json.dumps(to_json_compatible(document), indent=2)


def to_json_compatible(value: object) -> Any:
    """Convert `value` recursively: tuples become lists, and NaN and infinity become None."""
    if isinstance(value, Mapping):
        return {key: to_json_compatible(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_compatible(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def collect_keys(records: Sequence[Record]) -> list[str]:
    """Return the union of the keys of `records`, ordered as in the record with the most keys."""
    return list({key: None for record in sorted(records, key=len, reverse=True) for key in record})


def format_csv_cell(value: object) -> str:
    """Format `value` as a CSV cell: None and NaN are empty, and strings are escaped."""
    is_undefined = value is None or value != value
    return (
        "" if is_undefined else writer.escape_cell(value) if isinstance(value, str) else repr(value)
    )


def to_csv(records: Sequence[Record]) -> str:
    """Serialize `records` as CSV at full precision, with an empty cell for an absent key."""

    keys = collect_keys(records)
    return writer.format_rows(
        [keys, *([format_csv_cell(record.get(key, "")) for key in keys] for record in records)]
    )


def escape_markdown(text: str) -> str:
    """Escape the Markdown syntax and unprintable characters in `text`."""
    return _MARKUP.sub(r"\\\g<0>", escape_unprintable(text))


def to_markdown(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` as a Markdown table whose header is the first row.

    Cells are escaped, so user text cannot inject a link, an HTML tag or a cell delimiter.
    """
    header, *body = (list(map(escape_markdown, row)) for row in rows)
    alignments = [
        "---" if name.startswith(("Class", "Term", "Type", "Variable")) else "---:"
        for name in header
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, alignments, *body))
