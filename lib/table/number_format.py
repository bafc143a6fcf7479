"""The number format of a column (separators and unit): its inference, and parsing with it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .numerals import Numeral, is_currency, parse_measurement, parse_numeral

_OTHER_SEPARATOR = {".": ",", ",": "."}
_DECIMAL_POINT_CURRENCY = re.compile(r"(US|CA?|AU?|NZ|HK)?\$|[£¥₹₩]|USD|GBP|JPY")
_MIN_GROUPED_CELLS = 8
_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}


class DecimalConvention(NamedTuple):
    """The default and the user-specified decimal separator of a file."""

    default_separator: str = "."  # Implied by the field separator.
    user_separator: str | None = None  # The value of --decimal.


class CellParseError(Exception):
    """A cell is not a valid number. The message is a predicate, such as NOT_A_NUMBER."""


NOT_A_NUMBER = "is not a number"


@dataclass(frozen=True)
class NumberFormat:
    """The number format of one column, inferred from that column alone and saved with a model."""

    decimal: str | None = None  # The decimal separator; None if no cell determined it.
    has_thousands_separator: bool = False  # The other one of "." and "," separates thousands.
    unit: str = ""
    max_magnitude: float = math.inf  # The largest absolute value in the training data.
    sentinels: tuple[float, ...] = ()  # Values such as -9999, which training treated as missing.

    def is_decimal_separator(self, separator: str, convention: DecimalConvention) -> bool:
        """Return whether `separator` is decimal even in an ambiguous cell: 1.234 or 1,234."""
        if convention.user_separator:
            return separator == convention.user_separator
        return separator == self.decimal or (
            separator == convention.default_separator and not self.has_thousands_separator
        )

    def parse_cell(self, cell: str, convention: DecimalConvention) -> float:
        """Return the value of `cell`, independently of other cells, or raise CellParseError."""
        numeral = parse_measurement(cell)
        if numeral is None or (numeral.unit != self.unit and parse_numeral(cell) is None):
            if self.max_magnitude == 1 and cell.casefold() in _BOOLEAN_VALUES:
                return _BOOLEAN_VALUES[cell.casefold()]
            raise CellParseError(NOT_A_NUMBER)
        separator = (
            convention.user_separator
            or numeral.decimal_separator
            or self._resolve_decimal_separator(cell, numeral, convention)
        )
        value = numeral.get_value(separator)
        if value is None:
            raise CellParseError(_format_separator_conflict(separator))
        if not math.isfinite(value):
            raise CellParseError(
                "is infinite or too large to compute with; give a finite number or leave it empty"
            )
        if value and numeral.unit != self.unit and not self._is_compatible_unit(numeral.unit):
            actual, expected = (
                f"'{unit}'" if unit else "no unit" for unit in (numeral.unit, self.unit)
            )
            raise CellParseError(
                f"has {actual} where the column's numbers have {expected}; "
                "write them all in one unit"
            )
        return value

    def _is_compatible_unit(self, unit: str) -> bool:
        """Return whether `unit` and the column's unit differ only by an omitted currency.

        5 and $5 are the same amount, whereas 5% may be 5 or 0.05, and €5 is not $5.
        """
        return "" in (unit, self.unit) and is_currency(unit or self.unit)

    @property
    def requires_unit(self) -> bool:
        """Whether each cell must include the unit, as with % and kg."""
        return bool(self.unit) and not is_currency(self.unit)

    def _resolve_decimal_separator(
        self, cell: str, numeral: Numeral, convention: DecimalConvention
    ) -> str:
        """Return the decimal separator for a `cell` that is valid with both, or raise."""
        if not numeral.is_ambiguous:
            return "."
        separator = "," if "," in cell else "."
        if self.has_thousands_separator and self.decimal:
            return self.decimal
        if self.is_decimal_separator(separator, convention):
            return separator
        if abs(numeral.get_value(_OTHER_SEPARATOR[separator]) or 0) > 10 * self.max_magnitude:
            return separator
        raise CellParseError(
            f"may have a thousands separator or a decimal separator; pass --decimal "
            f"{_OTHER_SEPARATOR[separator]} for the first, or --decimal {separator} for the second"
        )


def _format_separator_conflict(expected: str) -> str:
    actual = _OTHER_SEPARATOR[expected]
    return (
        f"has the decimal separator '{actual}' where '{expected}' is expected; "
        "use only one (--decimal)"
    )


def find_separator_conflicts(values: Mapping[str, float]) -> dict[str, str]:
    """Return an error for each cell of `values` that was parsed with the minority separator.

    Such cells are rejected, never reparsed with the majority's decimal separator.
    """
    numerals = {cell: parse_measurement(cell) for cell in values}
    separator = infer_decimal_separator(numerals.values())
    return {
        cell: _format_separator_conflict(separator)
        for cell, numeral in numerals.items()
        if separator and numeral and numeral.get_value(separator) != values[cell]
    }


def infer_decimal_separator(numerals: Iterable[Numeral | None]) -> str | None:
    """Return the most frequent decimal separator among the `numerals` that determine one."""
    counts = Counter(
        numeral.decimal_separator for numeral in numerals if numeral and numeral.decimal_separator
    )
    return counts.most_common(1)[0][0] if counts else None


def infer_number_format(cells: Collection[str], convention: DecimalConvention) -> NumberFormat:
    """Infer a column's format from its distinct `cells` and the file's `convention`."""
    numerals = {cell: numeral for cell in cells if (numeral := parse_numeral(cell))}
    if 2 * len(numerals) < len(cells):  # An alphabetic unit counts only if most cells have one.
        numerals = {cell: numeral for cell in cells if (numeral := parse_measurement(cell))}
    unit_counts = Counter(numeral.unit for numeral in numerals.values() if numeral.unit)
    unit = unit_counts.most_common(1)[0][0] if unit_counts else ""
    ambiguous_cells = [cell for cell, numeral in numerals.items() if numeral.is_ambiguous]
    separator = convention.user_separator or infer_decimal_separator(numerals.values())
    if separator is None and ambiguous_cells:
        has_integers = any(
            numeral.point_value and not numeral.is_ambiguous for numeral in numerals.values()
        )
        separator = _guess_decimal_separator(
            ambiguous_cells, has_integers, unit, convention.default_separator
        )
    has_thousands_separator = separator is not None and (
        any(_OTHER_SEPARATOR[separator] in cell for cell in ambiguous_cells)
        or any(numeral.has_thousands_separator for numeral in numerals.values())
    )
    return NumberFormat(separator, has_thousands_separator, unit)


def _guess_decimal_separator(
    ambiguous_cells: list[str], has_integers: bool, unit: str, default_separator: str
) -> str | None:
    """Guess the decimal separator of a column in which every separator precedes three digits."""
    if _DECIMAL_POINT_CURRENCY.fullmatch(unit):
        return "."
    if any(default_separator in cell for cell in ambiguous_cells):
        return default_separator
    # In a column with bare integers, fractions would have no trailing zeros and vary in length.
    has_trailing_zero = any(re.search(r"0\D*$", cell) for cell in ambiguous_cells)
    is_thousands_separator = is_currency(unit) or (
        has_integers and (has_trailing_zero or len(ambiguous_cells) >= _MIN_GROUPED_CELLS)
    )
    return default_separator if is_thousands_separator else None
