"""Parsing of numerals and NA values in cells, and numeric type inference for columns."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..utils.arrays import Floats

DEFAULT_NA_VALUES = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "?", ".", "<NA>", "#N/A")
# A database's NULL, and Excel's #N/A in Turkish, Hungarian and Swedish.
_RARE_NA_VALUES = ("\\N", "#YOK", "#HIÁNYZIK", "#SAKNAS")
_CASEFOLDED_NA_VALUES = {text.casefold() for text in (*DEFAULT_NA_VALUES, *_RARE_NA_VALUES)}
# A spreadsheet's errors in any language: #DIV/0!, #WERT!, #¿NOMBRE?, #NV, #N/D, Err:502.
_SHEET_ERROR = r"#[¡¿]?[^\W\d][\w/.]{1,14}[!?]|#NV|#\w/\w|Err ?:\d{3}"
# Stata's .a to .z, and other uppercase errors. In a text column they may be file suffixes or tags.
_MISSING_NUMBER = r"\.[a-z]|#[A-Z_À-Þ\u0100-\u017f\u0410-\u042f]{3,20}"

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽¢]|USD|EUR|GBP|CHF|JPY"
_NUMERAL = re.compile(
    rf"(?P<before>[(+-]? ?(?P<prefix>{_CURRENCY})? ?[(-]?)"
    r"(?P<digits>\d(?:[\d.,' ]*[\d.,])?|[.,]\d+)(?P<exponent>[eE][+-]?\d+)?"
    rf"(?P<after>[)-]? ?(?P<suffix>%|{_CURRENCY})?[)-]?)"
)
# Valid digit strings by decimal separator. Groups have three digits, or two in the Indian system.
_DIGIT_PATTERNS = {
    decimal: re.compile(
        rf"(\d+|[1-9]\d{{0,2}}([{thousands}' ]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})([{decimal}]\d*)?"
        rf"|[{decimal}]\d+"
    )
    for decimal, thousands in (".,", ",.")
}
# Translation tables, by decimal separator, that delete every character of a bare number.
_DELETE_NUMBER_CHARACTERS = {
    decimal: str.maketrans("", "", f"0123456789eE+- {decimal}") for decimal in ".,"
}
_INFINITY = r"(?i)[+-]?(inf|infinity|∞)"
_NUMBER_WITH_SUFFIX = r"[+-]?\d[\d.,]* ?(?P<unit>[^\s\d.,:/-][^\s\d]{0,9})"
_MEASUREMENT = r"(?P<number>[+-]?\d[\d.,]*) ?(?P<unit>°?[^\W\d_][^\W\d]{0,7}(/[^\W\d]+)?|°)"
_ACCOUNTING_ZERO = rf"(?P<prefix>{_CURRENCY}) *-|- *(?P<suffix>{_CURRENCY})"
_DURATION = r"(-?\d+) days?(?: \+?(\d\d):(\d\d):(\d\d(?:\.\d+)?))?"  # pandas' Timedelta format.
_SECONDS_PER_DAY = 86_400
_MAX_NUMERAL_LENGTH = 400
_MAX_NON_NUMERIC_VALUES = 3
_LOW_CARDINALITY_LIMIT = 50
_ALPHANUMERIC_CODE = r"[A-Z]\d[\d.]*"  # Such as V57 and E849, in a column that also has 250.01.


class Numeral(NamedTuple):
    """A cell's value under each decimal separator; None where it is invalid with that one."""

    point_value: float | None
    comma_value: float | None
    unit: str
    has_thousands_separator: bool  # The cell has more than one "." or ",".

    @property
    def decimal_separator(self) -> str | None:
        """The only decimal separator with which the cell is valid, or None if both are."""
        return "," if self.point_value is None else "." if self.comma_value is None else None

    @property
    def is_ambiguous(self) -> bool:
        """Whether the two separators give different valid values, as in 1,234."""
        return self.decimal_separator is None and self.point_value != self.comma_value

    def get_value(self, decimal_separator: str) -> float | None:
        """Return the value under `decimal_separator`, or None if the cell is invalid with it."""
        return self.point_value if decimal_separator == "." else self.comma_value


def is_missing(cell: str) -> bool:
    """Return whether `cell` denotes a missing value in a numeric column."""
    if cell.startswith((".", "#")) and re.fullmatch(_MISSING_NUMBER, cell):
        return True
    return is_missing_text(cell)


def is_missing_text(cell: str) -> bool:
    """Return whether `cell` denotes a missing value in a text column, where fewer strings do."""
    if cell.startswith(("#", "Err")) and re.fullmatch(_SHEET_ERROR, cell):
        return True
    return cell.casefold() in _CASEFOLDED_NA_VALUES


@lru_cache(maxsize=1 << 14)
def parse_numeral(cell: str) -> Numeral | None:
    """Parse a `cell` such as 1234.5, 1.234,5, $1,200, (1 200,00 €) or 8.9%, or return None."""
    if cell.isalpha() and not cell.lower().startswith("inf"):
        return None  # Fast path: an alphabetic cell needs no regex.
    match = _NUMERAL.fullmatch(_normalize_characters(cell))
    if not match:
        return _parse_special_numeral(cell)
    signs = re.sub(r"[^()-]", "", match["before"] + match["after"])
    if signs not in ("", "-", "()") or (match["prefix"] and match["suffix"]):
        return None
    digits, exponent = match["digits"], match["exponent"] or ""
    point_value, comma_value = (
        _parse_digits(digits, separator, exponent, bool(signs)) for separator in ".,"
    )
    if point_value is None and comma_value is None:
        return None
    return Numeral(
        point_value=point_value,
        comma_value=comma_value,
        unit=match["prefix"] or match["suffix"] or "",
        has_thousands_separator=digits.count(".") + digits.count(",") > 1,
    )


def _parse_digits(
    digits: str, decimal_separator: str, exponent: str, is_negative: bool
) -> float | None:
    """Return the value of `digits`, or None if they are invalid with `decimal_separator`."""
    integer_part, _, fraction = digits.partition(decimal_separator)
    if not _DIGIT_PATTERNS[decimal_separator].fullmatch(digits) or decimal_separator in fraction:
        return None
    magnitude = float(f"{re.sub('[^0-9]', '', integer_part)}.{fraction}{exponent}")
    return -magnitude if is_negative else magnitude


def _parse_special_numeral(cell: str) -> Numeral | None:
    """Parse `cell` as infinity, the accounting zero `$ -`, or a duration, converted to days."""
    unit = ""
    if re.fullmatch(_INFINITY, cell):
        value = math.inf
    elif zero := re.fullmatch(_ACCOUNTING_ZERO, _normalize_characters(cell)):
        value, unit = 0.0, zero["prefix"] or zero["suffix"]
    elif duration := re.fullmatch(_DURATION, _normalize_characters(cell)):
        days, hours, minutes, seconds = map(float, duration.groups("0"))
        value = days + (3600 * hours + 60 * minutes + seconds) / _SECONDS_PER_DAY
    else:
        return None
    return Numeral(point_value=value, comma_value=value, unit=unit, has_thousands_separator=False)


def parse_measurement(cell: str) -> Numeral | None:
    """Parse `cell` as `parse_numeral` does, but also accept an alphabetic unit, as in 2.10kg."""
    if numeral := parse_numeral(cell):
        return numeral
    match = re.fullmatch(_MEASUREMENT, _normalize_characters(cell))
    number = parse_numeral(match["number"]) if match else None
    return number._replace(unit=match["unit"]) if match and number else None


def is_currency(unit: str) -> bool:
    """Return whether `unit` is a currency symbol or code."""
    return bool(re.fullmatch(_CURRENCY, unit))


def _normalize_characters(cell: str) -> str:
    """Convert non-ASCII digits, spaces and signs in `cell` to ASCII; return "" if too long."""
    if len(cell) > _MAX_NUMERAL_LENGTH:
        return ""
    if cell.isascii():
        return cell
    return "".join(map(_normalize_character, cell))


def _normalize_character(character: str) -> str:
    if character >= "\uff00" or character.isspace():
        character = unicodedata.normalize("NFKC", character)
    if character.isdecimal():
        return str(int(character))
    return {"−": "-", "–": "-", "’": "'"}.get(character, character)


def parse_bare_number(cell: str) -> float | None:
    """Parse a `cell` such as 12, -1.5 or 0,25, with either decimal separator, or return None."""
    normalized = _normalize_characters(cell).replace(",", ".")
    try:
        return None if normalized.translate(_DELETE_NUMBER_CHARACTERS["."]) else float(normalized)
    except ValueError:
        return None


def parse_plain_numbers(
    cells: Sequence[str], decimal_separator: str, na_values: Collection[str]
) -> Floats | None:
    """Parse `cells` on the fast path, with NaN for `na_values` and the default NA values.

    Return None unless every other cell is a finite bare number with `decimal_separator`.
    """
    missing_cells = {*DEFAULT_NA_VALUES, *na_values}.intersection(cells)
    joined = " ".join(
        [cell for cell in cells if cell not in missing_cells] if missing_cells else cells
    )
    if joined.translate(_DELETE_NUMBER_CHARACTERS[decimal_separator]) or "  " in joined:
        stripped_cells = {cell: cell.strip() for cell in set(cells)}
        missing_cells |= {
            cell
            for cell, stripped in stripped_cells.items()
            if is_missing(stripped) or stripped in na_values
        }
        joined = "".join(cell for cell in cells if cell not in missing_cells)
        if joined.translate(_DELETE_NUMBER_CHARACTERS[decimal_separator]):
            return None
    if missing_cells or decimal_separator == ",":
        cells = ["nan" if cell in missing_cells else cell.replace(",", ".") for cell in cells]
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
    return None if np.isinf(values).any() else values


def has_repeated_values(distinct_count: int, cell_count: float) -> bool:
    """Return whether `distinct_count` values in `cell_count` cells repeat enough to be levels."""
    return 2 * distinct_count <= cell_count or distinct_count < min(cell_count, 6)


def sample_distinct_cells(cells: Collection[str], max_count: int = 300) -> list[str]:
    """Return at most `max_count` of the distinct `cells`, independently of their order."""
    return sorted(cells)[:: len(cells) // max_count + 1]


def is_clearly_text(cells: Collection[str]) -> bool:
    """Return whether a sample's distinct `cells` suffice to classify the column as text."""
    sample = sample_distinct_cells(cells)
    non_numeric = [cell for cell in sample if parse_measurement(cell) is None]
    is_mostly_text = len(non_numeric) > max(_LOW_CARDINALITY_LIMIT, len(sample) / 2)
    return (is_mostly_text or len(non_numeric) == len(sample)) and not _have_unit_suffixes(
        non_numeric
    )


def is_numeric_column(counts: Mapping[str, int]) -> bool:
    """Return whether a column is numeric, given the `counts` of its non-missing cells.

    A numeric column may contain a few cells that fail to parse.
    """
    non_numeric = {cell: count for cell, count in counts.items() if parse_numeral(cell) is None}
    if not non_numeric:
        return True
    if len(non_numeric) == len(counts) and _have_same_unit(non_numeric):
        return True  # 4GB, 8GB, 16GB
    numeral_count = len(counts) - len(non_numeric)
    cell_count = sum(counts.values())
    if len(counts) <= _LOW_CARDINALITY_LIMIT and has_repeated_values(len(counts), cell_count):
        if numeral_count <= 10 and _are_category_levels(non_numeric, cell_count):
            return False
    elif _have_unit_suffixes(non_numeric):
        return True
    if len(non_numeric) > _MAX_NON_NUMERIC_VALUES and all(
        re.fullmatch(_ALPHANUMERIC_CODE, cell) for cell in non_numeric
    ):
        return False
    are_rare = 10 * sum(non_numeric.values()) <= cell_count
    return are_rare or len(non_numeric) <= min(numeral_count, _MAX_NON_NUMERIC_VALUES)


def _are_category_levels(non_numeric_counts: Mapping[str, int], cell_count: int) -> bool:
    """Return whether non-numeric values are too frequent to be typos, like 3+ in 0, 1, 2, 3+."""
    are_common = 5 * sum(non_numeric_counts.values()) >= cell_count
    have_digits = all(re.search(r"\d", cell) for cell in non_numeric_counts)
    has_frequent_value = max(non_numeric_counts.values()) > max(1, cell_count / 50)
    return (are_common or have_digits) and has_frequent_value


def _have_same_unit(cells: Iterable[str]) -> bool:
    units = set()
    for cell in cells:
        numeral = parse_measurement(cell)
        units.add(numeral.unit if numeral else "")
        if "" in units or len(units) > 1:
            return False
    return True


def _have_unit_suffixes(cells: Iterable[str]) -> bool:
    """Return whether all `cells` are numbers with a suffix, in at most two distinct units."""
    units = set()
    for cell in cells:
        match = re.fullmatch(_NUMBER_WITH_SUFFIX, _normalize_characters(cell))
        if not match:
            return False
        units.add(match["unit"])
    return len(units) <= 2
