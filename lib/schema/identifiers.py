"""Detection of identifier and row counter columns, which are not measurements.

A column name is matched by whole words, and counts only if the values are consistent with it. The
values come from all rows or from an evenly spaced sample, so row order does not affect the result.
"""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from ..stats import drop_missing, mean, std
from ..table.numerals import has_repeated_values, parse_bare_number, sample_distinct_cells
from ..table.table import Table
from ..utils.arrays import Floats, sort_unique
from ..utils.text import split_name_words

MAX_ID_LEVELS = 20  # An ID with at most this many values, which repeat, is categorical.
_MIN_PERSON_IDS = 8  # This many numbered patients are individuals, not types of patient.
_MIN_COUNTER_ROWS = 8
_MIN_LONG_SEQUENCE = 200
_MIN_SERIAL_NUMBERS = 50
# The variance-to-mean ratio. Holding out a proportion p of the rows gives a ratio of p.
_MAX_COUNTER_DISPERSION = 0.45
_MIN_NAMED_SERIAL_DIGITS, _MIN_UNNAMED_SERIAL_DIGITS = 5, 7

_PERSON = r"(patient|subject|participant|respondent|person|user|client|cust(omer)?|student)"
_ENTITY = r"(account|case|employee|invoice|member|order|policy|serial)"
_COUNTER_NAME = r"(row ?)?(index|idx|no|num|number|names?|#)|unnamed 0|s[lr]? no"
_ID_NAME = (
    r"key|identifier|ssn|iban|(.* )?(id|uuid|guid)|id (?!.*(count|score)).*"
    rf"|({_PERSON}|{_ENTITY}) ?(id|no|nr|num|number|code)"
    r"|(tele|cell |mobile )?phone( ?(no|number))?"
)
_ID_LIST_NAME = r"(.* )?ids"
_EMAIL_NAME = r"(.* )?e ?mail( address)?"
# Names that are also given to measurements, so the values must be distinct integers as well.
_SERIAL_NUMBER_NAME = r"(.* )?(mobile|cell|tel|fax|msisdn|ref|\w*(id|no|nr)|\w+ ?(num|number))"
EMAIL_ADDRESS = r"(?<![\w.+'-])[\w.+'-]++@[\w-]+(?:\.[\w-]+)+"
_PHONE_NUMBER = r"(\+\d|\(\d+\))([ .()-]*\d){6,}|\d{3}[ .-]\d{3}[ .-]\d{4}"
_PERSON_ID_NAME = rf"id|{_PERSON}( ?(id|no|nr|num|number|code))?"


def has_counter_name(table: Table, name: str) -> bool:
    """Return whether column `name` is named like a row index, or is an unnamed first column."""
    if not table.columns[name].is_named:
        return name == table.names[0]
    return split_name_words(name) != "name" and bool(
        re.fullmatch(_COUNTER_NAME, split_name_words(name))
    )


def has_identifier_name(name: str) -> bool:
    """Return whether `name` matches an identifier pattern, such as `user_id` or `uuid`."""
    return bool(re.fullmatch(_ID_NAME, split_name_words(name)))


def may_be_identifier(table: Table, name: str) -> bool:
    """Return whether column `name` could be an identifier, based on its name alone."""
    if has_counter_name(table, name) or has_identifier_name(name):
        return True
    patterns = f"{_PERSON_ID_NAME}|{_SERIAL_NUMBER_NAME}|{_EMAIL_NAME}"
    return bool(re.fullmatch(patterns, split_name_words(name)))


def is_identifier(table: Table, name: str) -> bool:
    """Return whether column `name` identifies rows, or clusters of rows such as a patient's."""
    if name in table.computed_columns or not may_be_identifier(table, name):
        return False
    cells = table.count_sampled_values(name)
    if not cells or _are_measurements(name, cells):
        return False
    if not table.columns[name].is_named:
        return True
    is_nearly_unique = len(cells) >= 0.9 * cells.total()
    if has_counter_name(table, name):  # `index` and `number` may also be measurements.
        return is_nearly_unique or is_row_counter(table, name) or is_cyclic_counter(table, name)
    if re.fullmatch(_PERSON_ID_NAME, split_name_words(name)) and _are_person_ids(cells):
        return True
    if has_identifier_name(name):
        return len(cells) > MAX_ID_LEVELS or not has_repeated_values(len(cells), cells.total())
    if re.fullmatch(_EMAIL_NAME, split_name_words(name)):
        # Only repeated addresses are needed, for clusters.
        is_repeated = len(cells) > MAX_ID_LEVELS and not is_nearly_unique
        return is_repeated and are_contact_details(cells)
    if split_name_words(name).endswith("id") and _are_unique_fixed_width(cells):
        return True
    is_serial_name = bool(re.fullmatch(_SERIAL_NUMBER_NAME, split_name_words(name)))
    return is_serial_name and are_serial_numbers(table, name, _MIN_NAMED_SERIAL_DIGITS)


def are_contact_details(cells: Collection[str]) -> bool:
    """Return whether most of the distinct `cells` hold an e-mail address or are a phone number."""
    sample = sample_distinct_cells(cells)
    matches = [
        cell
        for cell in sample
        if ("@" in cell and re.search(EMAIL_ADDRESS, cell)) or re.fullmatch(_PHONE_NUMBER, cell)
    ]
    return 2 * len(matches) > len(sample)


def is_id_list(table: Table, name: str) -> bool:
    """Return whether column `name` is named like `agency_ids` and holds lists such as 383;458."""
    if not re.fullmatch(_ID_LIST_NAME, split_name_words(name)):
        return False
    return any(
        re.fullmatch(r"[\[(]?\d+([,;| ]+\d+)+[\])]?", cell)
        for cell in table.count_sampled_values(name)
    )


def are_serial_numbers(
    table: Table, name: str, min_digits: int = _MIN_UNNAMED_SERIAL_DIGITS
) -> bool:
    """Return whether column `name` holds distinct positive integers like serial numbers.

    Nine in ten must be at least a thirtieth of the maximum. Amounts, which are skewed, seldom are.
    """
    if not table.is_numeric(name):
        return False
    values = _read_integers(table, name)
    if (
        len(values) < _MIN_SERIAL_NUMBERS
        or values.min() < 0
        or values.max() < 10 ** (min_digits - 1)
    ):
        return False
    is_unskewed = (30 * values >= values.max()).sum() >= 0.9 * len(values)
    return bool(is_unskewed) and len(sort_unique(values)) >= 0.98 * len(values)


def is_cyclic_counter(table: Table, name: str) -> bool:
    """Return whether column `name` counts from 0 or 1 several times, as in concatenated files.

    Each value then has nearly the same frequency. A measurement's frequencies would have at least
    the variance of a Poisson distribution, which equals their mean.
    """
    values = _read_integers(table, name) if table.is_numeric(name) else np.empty(0)
    if not len(values) or values.min() not in (0, 1):
        return False
    if not 2 * MAX_ID_LEVELS <= values.max() <= len(values) / 1.5:
        return False
    frequencies = np.bincount((values - values.min()).astype(np.intp)).astype(np.float64)
    return std(frequencies) ** 2 < _MAX_COUNTER_DISPERSION * mean(frequencies)


def _read_integers(table: Table, name: str) -> Floats:
    """Return the non-missing values of column `name`, or none if any is fractional."""
    column = table.parse_numbers(name)[0]
    if (column[:64] % 1 > 0).any():  # Rejects most measurements without a full pass.
        return np.empty(0)
    values = drop_missing(column)
    return values if (values == np.floor(values)).all() else np.empty(0)


def _are_measurements(name: str, cells: Collection[str]) -> bool:
    """Return whether `cells` are numbers with fractions, or the years of a column like `yearID`."""
    values = [parse_bare_number(cell) for cell in sample_distinct_cells(cells)]
    numbers = [value for value in values if value is not None]
    if len(numbers) < len(values):
        return False
    is_in_year_range = all(1000 <= number <= 2200 for number in numbers)
    if is_in_year_range and "year" in split_name_words(name).split():
        return True
    return not all(number.is_integer() for number in numbers)


def _are_person_ids(cells: Collection[str]) -> bool:
    """Return whether `cells` are IDs such as P0 to P99, unlike a `subject` of Art and Music."""
    has_digits = all(re.search(r"\d", cell) for cell in sample_distinct_cells(cells))
    return len(cells) >= _MIN_PERSON_IDS and has_digits


def _are_unique_fixed_width(cells: Counter[str]) -> bool:
    """Return whether `cells` are unique and of equal length, as `ticketid` is and `opioid` not."""
    is_unique = len(cells) == cells.total() > MAX_ID_LEVELS
    return is_unique and len(set(map(len, cells))) == 1


def is_low_cardinality_identifier(table: Table, name: str) -> bool:
    """Return whether column `name` is an ID with few enough values to be categorical."""
    if not has_identifier_name(name):
        return False
    cells = table.count_sampled_values(name)
    return len(cells) <= MAX_ID_LEVELS and not _are_measurements(name, cells)


def is_row_counter(table: Table, name: str) -> bool:
    """Return whether column `name` holds integers that repeat less than a measurement's would.

    Such a sequence is a row counter if it stays within the range of row numbers, spans hundreds of
    rows, or has a counter's name. Twelve doses from 10 to 120 meet none of these conditions.
    """
    if name in table.computed_columns or not table.is_numeric(name):
        return False
    sequence = _extract_integer_sequence(table.parse_numbers(name)[0])
    if sequence is None:
        return False
    n, first, last = len(sequence), sequence[0], sequence[-1]
    max_row_number = min(
        table.row_count, 3 * n
    )  # Some rows may be in the holdout, or lack a label.
    if (first >= 0 and last <= max_row_number) or has_counter_name(table, name):
        return True
    step = np.gcd.reduce(np.diff(sequence).astype(np.int64))
    possible_value_count = (last - first) / step + 1
    # The birthday problem: over 7 expected collisions, n draws are all distinct with p < 0.001.
    expected_collisions = n**2 / (2 * possible_value_count)
    return bool(
        n >= _MIN_LONG_SEQUENCE and possible_value_count <= 20 * n and expected_collisions > 7
    )


def _extract_integer_sequence(column: Floats) -> Floats | None:
    """Return the sorted distinct values of `column` if they are integers and 98% are unique."""
    if (column[:64] % 1 > 0).any():  # Rejects most measurements without a full pass.
        return None
    values = drop_missing(column)
    if len(values) < max(_MIN_COUNTER_ROWS, 0.98 * len(column)):
        return None
    if not 0.9 * len(values) <= np.ptp(values) + 1 < 2**53 or (values % 1).any():
        return None
    sequence = sort_unique(values)
    return sequence if len(sequence) >= 0.98 * len(values) else None


def find_identifier(table: Table, excluding: Collection[str] = ()) -> str | None:
    """Return the first identifier not in `excluding` that is at least 90% unique or is unnamed."""
    for name in table.columns:
        if name not in excluding and is_identifier(table, name):
            cells = table.count_sampled_values(name)
            if len(cells) >= 0.9 * cells.total() or not table.columns[name].is_named:
                return name
    return None
