"""Features extracted from a date column: fractional year, month, weekday and hour."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np

from ..table.categorical import MONTHS, WEEKDAYS, CategoricalArray
from ..table.dates import infer_years_ahead, read_days, read_days_with_saved_format
from ..table.table import Table
from ..utils.arrays import Floats, Ints

YEAR = "year"  # Fractional, so that it is a continuous time trend.
LEVELS = {
    "month": tuple(name[:3].title() for name in MONTHS),
    "weekday": tuple(name[:3].title() for name in WEEKDAYS),
    "hour": tuple(map(str, range(24))),
}
_TIME_OF_DAY = re.compile(r"(?i)(?<!\d)(\d\d?):\d\d(?::[\d.]+)?(?: ?([ap])\.?m)?")
_EPOCH = date(1970, 1, 1).toordinal()
_DAYS_PER_YEAR = 365.2425


@dataclass(frozen=True)
class DateFeatures:
    """The parsing settings of one date column, and the features extracted from it."""

    column: str
    date_format: str  # The format of the training dates.
    years_ahead: int  # How far in the future a two-digit year may lie.

    def format_name(self, part: str) -> str:
        """Return the feature name of `part`, such as "signup (month)"."""
        return f"{self.column} ({part})"

    @property
    def names(self) -> list[str]:
        return list(map(self.format_name, (YEAR, *LEVELS)))

    def read_parts(self, table: Table) -> tuple[Floats, dict[str, CategoricalArray]]:
        """Return the fractional years in `table`, and the categorical parts by feature name.

        All parts of a blank date are missing.
        """
        column = table.require_column(self.column, "the model needs it")
        dated_indices = _find_dated_rows(table, column)
        days = read_days_with_saved_format(
            table.take(dated_indices), column, self.date_format, self.years_ahead
        )
        years = np.full(len(table), np.nan)
        years[dated_indices] = 1970 + (days - _EPOCH) / _DAYS_PER_YEAR
        months = (days - _EPOCH).astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
        text = table.read_verbatim_text(column).take(dated_indices)
        hours = np.array([_parse_hour(cell) for cell in text.levels], dtype=np.intp).take(
            text.codes
        )
        parts = {}
        for part, part_codes in (("month", months), ("weekday", (days - 1) % 7), ("hour", hours)):
            codes = np.full(len(table), len(LEVELS[part]))
            codes[dated_indices] = part_codes
            parts[self.format_name(part)] = CategoricalArray(codes, [*LEVELS[part], ""])
        return years, parts

    def find_varying_parts(self, table: Table) -> dict[str, list[str] | None]:
        """Map each part that varies in `table` to its levels, or to None if it is numeric."""
        years, parts = self.read_parts(table)
        span = np.fmax.reduce(years) - np.fmin.reduce(years)
        varying_parts: dict[str, list[str] | None] = (
            {self.format_name(YEAR): None} if span > 0 else {}
        )
        for part, min_span in (("month", 1.0), ("weekday", 14 / _DAYS_PER_YEAR), ("hour", 0.0)):
            levels = list(parts[self.format_name(part)].count_levels())
            # Over a span without a repeated cycle, the part is redundant with the time trend.
            if span >= min_span and len(set(levels) - {""}) > 1:
                varying_parts[self.format_name(part)] = levels
        return varying_parts


def fit_date_features(table: Table, column: str, date_format: str | None = None) -> DateFeatures:
    """Return the parsing settings of `column`, inferring `date_format` if it is None."""
    dated_rows = table.take(_find_dated_rows(table, column))
    return DateFeatures(
        column, read_days(dated_rows, column, date_format)[1], infer_years_ahead(column)
    )


def _find_dated_rows(table: Table, column: str) -> Ints:
    return np.flatnonzero(~table.read_text_by_cell(column).is_in([""]))


def _parse_hour(cell: str) -> int:
    """Return the hour in `cell`, from 0 to 23, or 24 if it has no time of day."""
    time_match = _TIME_OF_DAY.search(cell)
    if not time_match:
        return 24
    hour, meridiem = int(time_match[1]), (time_match[2] or "").lower()
    return hour % 12 + 12 * (meridiem == "p") if meridiem else min(hour, 24)
