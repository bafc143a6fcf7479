"""Date columns: detection, format inference at training, and parsing with a saved format."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, datetime

import numpy as np

from ..stats import drop_missing
from ..utils.arrays import Floats, Ints
from ..utils.errors import DslrError
from ..utils.text import quote_text, split_name_words
from .categorical import CategoricalArray
from .table import Table

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(?i)\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|(19|20)\d\d[-/][01]\d|(0[1-9]|1[012])[./](19|20)\d\d"
    rf"|\d\d?[ -]?{_MONTH}[ -]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|{_MONTH}(-\d\d|[ -]\d{{4}})"
)
_TIME = r"(,?(?<! ) +|T|(?<=[A-Za-z]\d{4}):)\d\d?:\d\d.*"
_WEEKDAY_OR_ORDINAL = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(st|nd|rd|th)\b( of)?"
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_DATE_NAME = r"(.* )?(?<!to )(?<!since )(date|birthday|birthdate|dob)( .*)?"
_MIN_SHORT_DATES = 12
MAX_YEARS_AHEAD = 10  # A two-digit year further in the future belongs to the previous century.
_BIRTH_DATE_NAME = r"(.* )?(dob|birth|birthday|birthdate|born)( .*)?"
_MAX_PARSE_FAILURES = 20  # After this many, a candidate format is abandoned.
_COMPACT_YEARS = range(1900, 2201)  # Valid years of a date without separators.

_SEPARATORS = "/-."
_FIELD_ORDERS = ("Ymd", "dmY", "dmy", "mdY", "mdy", "ymd")
# For each separator, one format per field order. Parsing accepts any of the three separators.
_NUMERIC_FORMATS = {
    separator: [separator.join(f"%{field}" for field in order) for order in _FIELD_ORDERS]
    for separator in _SEPARATORS
}
_SEPARATOR_TRANSLATIONS = {
    date_format: str.maketrans(_SEPARATORS, separator * len(_SEPARATORS))
    for separator, date_formats in _NUMERIC_FORMATS.items()
    for date_format in date_formats
}
_MONTH_NAME_FORMATS = (
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%d%b%Y", "%d%b%y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_PARTIAL_FORMATS = ("%b-%y", "%b-%Y", "%b %Y", "%B %Y", "%Y-%m", "%Y")
_COMPACT_FORMATS = ("%Y%m%d", "%d%m%Y", "%m%d%Y")
# A cell in one of these formats has one interpretation, whatever the saved format is.
_UNAMBIGUOUS_FORMATS = ("%Y-%m-%d", "%Y%m%d", *_MONTH_NAME_FORMATS)


class DateFormatError(Exception):
    """No single format fits a column. `candidates` lists the formats that fit, if several do."""

    def __init__(self, cell: str, problem: str, candidates: Sequence[str] = ()) -> None:
        self.cell, self.problem, self.candidates = cell, problem, candidates


def are_dates(name: str, cells: Collection[str]) -> bool:
    """Return whether most of the distinct `cells` of column `name` are dates.

    A few cells such as 1-2-11, with no four-digit year, may be codes and are not sufficient.
    """
    dates = [cell for cell in cells if re.fullmatch(_DATE, _normalize_date(cell))]
    return 2 * len(dates) > len(cells) and (
        len(dates) >= _MIN_SHORT_DATES
        or any(re.search(r"\d{4}|[a-zA-Z]{3}|:", cell) for cell in dates)
        or bool(re.fullmatch(_DATE_NAME, split_name_words(name)))
    )


def are_numeric_dates(name: str, values: Floats) -> bool:
    """Return whether `name` denotes a date and `values` are serial days, 20240131 or 31012024."""
    if not re.fullmatch(_DATE_NAME, split_name_words(name)):
        return False
    values = drop_missing(values)
    if not len(values):
        return False
    minimum, maximum = values.min(), values.max()
    are_serial_days = minimum > 5_000 and maximum < 80_000
    are_year_first = minimum > 19_000_101 and maximum < 22_000_101
    are_year_last = minimum > 1_010_000 and maximum < 31_130_000
    are_year_last = are_year_last and np.isin(values % 10_000, _COMPACT_YEARS).all()
    return bool(are_serial_days or are_year_first or are_year_last)


def read_days(table: Table, name: str, date_format: str | None) -> tuple[Ints, str]:
    """Parse column `name` at training, with `date_format` or else the one format that fits.

    Return each row's day as in `date.toordinal`, and the format.
    """
    text = _read_date_cells(table, name, date_format)
    try:
        date_format, days = _select_format(
            list(text.count_levels()), date_format, table.columns[name].allows_iso_dates
        )
    except DateFormatError as error:
        raise _create_cell_error(table, name, text, error.cell, error.problem) from None
    return _map_days(text, days), date_format


def infer_years_ahead(name: str) -> int:
    """Return how far in the future a two-digit year of column `name` may lie."""
    return 0 if re.fullmatch(_BIRTH_DATE_NAME, split_name_words(name)) else MAX_YEARS_AHEAD


def read_days_with_saved_format(
    table: Table, name: str, saved_format: str, years_ahead: int = MAX_YEARS_AHEAD
) -> Ints:
    """Parse column `name` at prediction. Each cell is parsed independently of all the others.

    A cell must match `saved_format`, or a format that cannot be confused with another.
    """
    text = _read_date_cells(table, name, saved_format)
    last_day = date(date.today().year + years_ahead, 12, 31).toordinal()
    days = {}
    for cell in text.count_levels():
        results = (
            _parse_day(cell, candidate) for candidate in (saved_format, *_UNAMBIGUOUS_FORMATS)
        )
        days[cell] = next(filter(None, results), 0) or _parse_iso_day(cell) or 0
        if not days[cell]:
            problem = (
                f"does not match the model's date format {saved_format}; correct it, or pass "
                "this file's format as --date-format"
            )
            raise _create_cell_error(table, name, text, cell, problem)
        if days[cell] > last_day and not re.search(r"\d{4}", cell):
            parsed = date.fromordinal(days[cell])
            days[cell] = parsed.replace(year=parsed.year - 100).toordinal()
    return _map_days(text, days)


def find_date_formats(cells: Collection[str], allows_iso_dates: bool) -> Sequence[str]:
    """Return the formats that fit all `cells`: none, one, or two if the order is ambiguous."""
    try:
        return [_select_format(sorted(set(map(_normalize_date, cells))), None, allows_iso_dates)[0]]
    except DateFormatError as error:
        return error.candidates


def _read_date_cells(table: Table, name: str, date_format: str | None) -> CategoricalArray:
    text = table.read_verbatim_text(name)
    if re.search("%[HIXcaA]|%d(st|nd|rd|th)", date_format or ""):  # It parses those parts itself.
        return text
    return text.rename_levels(
        {cell: normalized for cell in text.levels if (normalized := _normalize_date(cell)) != cell}
    )


def _normalize_date(cell: str) -> str:
    """Remove the time of day, a leading weekday and an ordinal suffix from `cell`."""
    if ":" in cell:
        cell = re.sub(_TIME, "", cell)
    has_letters = cell.lower() != cell.upper()
    return re.sub(_WEEKDAY_OR_ORDINAL, "", cell) if has_letters else cell


def _create_cell_error(
    table: Table, name: str, text: CategoricalArray, cell: str, problem: str
) -> DslrError:
    row_index = text.is_in([cell]).argmax()
    return table.create_error(
        f"{quote_text(cell)} in column {quote_text(name)} {problem}", row_index
    )


def _map_days(text: CategoricalArray, days: dict[str, int]) -> Ints:
    return np.array([days.get(cell, 0) for cell in text.levels], dtype=np.intp).take(text.codes)


def _list_candidate_formats(cells: list[str]) -> list[str]:
    character_counts = Counter("".join(cells[:1000]))
    separator = max(_SEPARATORS, key=character_counts.__getitem__)
    return [
        *_NUMERIC_FORMATS[separator],
        *_MONTH_NAME_FORMATS,
        *_PARTIAL_FORMATS,
        *_COMPACT_FORMATS,
    ]


def _select_format(
    cells: list[str], user_format: str | None, allows_iso_dates: bool = False
) -> tuple[str, dict[str, int]]:
    """Return the one format that fits all `cells` and each cell's day, or raise DateFormatError."""
    candidates = [user_format] if user_format else _list_candidate_formats(cells)
    parsed = {candidate: _parse_cells(cells, candidate) for candidate in candidates}
    complete = {candidate: days for candidate, days in parsed.items() if len(days) == len(cells)}
    if (
        allows_iso_dates
        and not complete
        and (result := _select_format_beside_iso_days(cells, user_format))
    ):
        return result
    if not complete:
        closest, days = max(parsed.items(), key=lambda item: len(item[1]))
        expected = f"of the form {closest}" if days or user_format else "in a known form"
        raise DateFormatError(
            next(cell for cell in cells if cell not in days),
            f"is not a date {expected}; correct it, or pass the column's format as --date-format",
        )

    (date_format, days), *alternatives = complete.items()
    for other_format, other_days in alternatives:
        # Days of the month parsed as years would scatter the dates over decades.
        if other_format.startswith("%y") and _compute_span(other_days) >= _compute_span(days):
            continue
        for cell in (cell for cell in cells if days[cell] != other_days[cell]):
            advice = f"pass --date-format {date_format} or --date-format {other_format}"
            problem = f"can be read in two orders; {advice}"
            raise DateFormatError(cell, problem, [date_format, other_format])
    return date_format, days


def _select_format_beside_iso_days(
    cells: list[str], user_format: str | None
) -> tuple[str, dict[str, int]] | None:
    """Return `_select_format` of the non-ISO `cells`, with the days of the ISO dates added.

    Typed dates are ISO text, whatever the format of a joined CSV file or of text cells is. Return
    None if no cell is an ISO date, or if the others are not full dates.
    """
    iso_days = {cell: day for cell in cells if (day := _parse_iso_day(cell))}
    if not iso_days:
        return None
    other_cells = [cell for cell in cells if cell not in iso_days]
    try:
        date_format, days = _select_format(other_cells, user_format)
    except DateFormatError as error:
        if error.candidates or 2 * len(other_cells) > len(iso_days):
            raise
        return None
    return (date_format, days | iso_days) if "%d" in date_format else None


def _parse_iso_day(cell: str) -> int | None:
    """Return the ordinal day of `cell` if it is an ISO date with an optional time, or else None."""
    cell = _normalize_date(cell)
    return _parse_day(cell, "%Y-%m-%d") if _ISO_DAY.fullmatch(cell) else None


def _compute_span(days: dict[str, int]) -> int:
    return max(days.values()) - min(days.values())


def _parse_cells(cells: list[str], date_format: str) -> dict[str, int]:
    """Return the day of each cell that fits, stopping after _MAX_PARSE_FAILURES others."""
    days: dict[str, int] = {}
    for attempt_count, cell in enumerate(cells):
        if attempt_count - len(days) > _MAX_PARSE_FAILURES:
            break
        if day := _parse_day(cell, date_format):
            days[cell] = day
    return days


def _parse_day(cell: str, date_format: str) -> int | None:
    """Return the ordinal day of `cell`, or None if it does not match `date_format`."""
    try:
        return _parse_date(cell, date_format).toordinal()
    except ValueError, re.error:
        return None


def _parse_date(cell: str, date_format: str) -> datetime:
    if date_format == "%Y-%m-%d" and _ISO_DAY.fullmatch(cell):  # Ten times as fast as strptime.
        return datetime.fromisoformat(cell)
    if date_format in _COMPACT_FORMATS:
        return _parse_compact_date(cell, date_format)
    cell = cell.translate(_SEPARATOR_TRANSLATIONS.get(date_format, {}))
    if date_format.endswith("%y") and re.search(r"\D\d{4}$", cell):  # 17 may occur beside 2018.
        date_format = date_format.removesuffix("%y") + "%Y"
    parsed = datetime.strptime(cell, date_format)
    if "%y" in date_format and parsed.year > date.today().year + MAX_YEARS_AHEAD:
        return parsed.replace(year=parsed.year - 100)
    return parsed


def _parse_compact_date(cell: str, date_format: str) -> datetime:
    is_year_last = date_format.endswith("%Y")
    if is_year_last and len(cell) == 7:  # A spreadsheet drops the leading zero.
        cell = f"0{cell}"
    if len(cell) != 8:  # strptime would parse 43831 as March 4383.
        raise ValueError(cell)
    parsed = datetime.strptime(cell, date_format)
    if is_year_last and parsed.year not in _COMPACT_YEARS:  # 20120112 is not in the year 112.
        raise ValueError(cell)
    return parsed
