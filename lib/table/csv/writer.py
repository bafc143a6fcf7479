"""CSV formatting, with escaping that prevents formula injection in spreadsheets."""

import re
from collections.abc import Iterable, Sequence

from ..numerals import parse_bare_number

_FORMULA_PREFIXES = "=+-@\uff1d\uff0b\uff0d\uff20"  # ASCII and full-width forms.
# A spreadsheet that splits on semicolons or tabs ignores the quotes, so each segment is a cell.
_SEGMENT = re.compile("[^;\t\r\n]+")


def _is_formula(text: str) -> bool:
    """Return whether a spreadsheet would evaluate `text`. Numbers and bare signs are safe."""
    stripped = text.lstrip('" ')
    if not stripped.strip("+-"):
        return False
    return stripped[0] in _FORMULA_PREFIXES and parse_bare_number(stripped) is None


def _escape_formula(match: re.Match[str]) -> str:
    return f"'{match[0]}" if _is_formula(match[0]) else match[0]


def _unescape_formula(match: re.Match[str]) -> str:
    first, rest = match[0][0], match[0][1:]
    return rest if first == "'" and _is_formula(rest) else match[0]


def escape_cell(text: str) -> str:
    """Return `text` as a CSV field: formulas get a leading apostrophe, and delimiters quotes."""
    text = _SEGMENT.sub(_escape_formula, text)
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text


def escape_cells(texts: Sequence[str]) -> Sequence[str]:
    """Apply `escape_cell` to each of `texts`."""
    joined = "\0".join(texts)  # Scanning one string is much faster than scanning each cell.
    needs_quotes = any(character in joined for character in '",;\t\r\n')
    if not needs_quotes and not _has_formula_prefix(f"\0{joined}"):
        return texts
    escaped = {text: escape_cell(text) for text in set(texts)}
    return list(map(escaped.__getitem__, texts))


def _has_formula_prefix(joined: str) -> bool:
    """Return whether a NUL-prefixed cell of `joined` starts with a space or a formula prefix."""
    return any(f"\0{prefix}" in joined for prefix in f" {_FORMULA_PREFIXES}" if prefix in joined)


def unescape_cell(text: str) -> str:
    """Remove from `text` the apostrophes that `escape_cell` inserts before formulas."""
    return _SEGMENT.sub(_unescape_formula, text) if "'" in text else text


def format_columns(columns: Sequence[Sequence[str]]) -> str:
    """Return the CSV text of `columns`, whose cells are already escaped."""
    # A single list of all cells and separators, filled by slice assignment, is fast to join.
    row_template = ["", ","] * len(columns)
    row_template[-1] = "\n"
    parts = row_template * len(columns[0])
    for index, column in enumerate(columns):
        parts[2 * index :: 2 * len(columns)] = column
    return "".join(parts)


def format_rows(records: Iterable[Iterable[str]]) -> str:
    """Return the CSV text of `records`, whose cells are already escaped."""
    return format_columns(list(zip(*records, strict=True)))
