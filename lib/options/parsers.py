"""Parsers of option values.

Each accepts a command-line string or a Python value, and raises ArgumentTypeError with the message
for the user if it is invalid.
"""

import csv
import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from ..utils.errors import DslrError
from ..utils.text import normalize_text

type ValueParser[T] = Callable[[Any], T]
Window = float | date | timedelta  # A proportion of the rows, a start date, or a trailing duration.


def parse_option[T](option: str, parser: ValueParser[T], value: object) -> T:
    """Return `parser(value)`. If `value` is invalid, raise a DslrError that names `option`."""
    try:
        return parser(value)
    except ArgumentTypeError as error:
        raise DslrError(f"argument {format_flag(option)}: {error}") from None


def format_flag(option: str) -> str:
    """Return the command-line flag of the keyword `option`, such as --half-life for half_life."""
    return "-C" if option == "C" else f"--{option.replace('_', '-')}"


def _create_value_error(expected: str, value: object) -> ArgumentTypeError:
    return ArgumentTypeError(f"expected {expected}, not '{value}'")


def _create_float_parser(expected: str, is_valid: Callable[[float], bool]) -> ValueParser[float]:
    def parse_float(value: Any) -> float:
        with suppress(TypeError, ValueError, OverflowError):
            if not isinstance(value, bool) and is_valid(float(value)):
                return float(value)
        raise _create_value_error(expected, value)

    return parse_float


def create_integer_parser(minimum: int) -> ValueParser[int]:
    """Return a parser of integers that are at least `minimum`."""

    def parse_integer(value: object) -> int:
        if re.fullmatch("[0-9]{1,18}", str(value)) and int(str(value)) >= minimum:
            return int(str(value))
        raise _create_value_error(f"an integer of {minimum} or more", value)

    return parse_integer


def _split_items(value: Any, separator: str = "") -> list[Any]:
    """Return `value` as a list. A string is split at `separator`, if that is set."""
    if isinstance(value, str):
        return value.split(separator) if separator else [value]
    if isinstance(value, Mapping):
        return list(value.items())
    return list(value) if isinstance(value, Iterable) else [value]


def create_list_parser(item_parser: ValueParser[float]) -> ValueParser[tuple[float, ...]]:
    """Return a parser of a sequence or comma-separated string, which applies `item_parser`."""
    return lambda value: tuple(map(item_parser, _split_items(value, ",")))


def create_choice_parser(*choices: str) -> ValueParser[str]:
    """Return a parser that accepts exactly one of `choices`."""

    def parse_choice(value: object) -> str:
        if value not in choices:
            raise _create_value_error(f"one of {', '.join(choices)}", value)
        return str(value)

    return parse_choice


def create_choice_list_parser(*choices: str) -> ValueParser[str]:
    """Return a parser of one or several of `choices`, which joins the distinct ones by commas."""

    def parse_choices(value: object) -> str:
        names = [
            create_choice_parser(*choices)(str(item).strip())
            for item in _split_items(value, ",") or [value]
        ]
        return ",".join(dict.fromkeys(names))

    return parse_choices


parse_positive = _create_float_parser("a number above 0", lambda value: 1e-100 < value < 1e100)
parse_non_negative = _create_float_parser("a number of 0 or more", lambda value: 0 <= value < 1e100)
parse_inverse_penalty = _create_float_parser("a number above 0", lambda value: value > 1e-100)
parse_proportion = _create_float_parser(
    "a number from 0 to 1, such as 0.98", lambda value: 0 <= value <= 1
)
parse_probability = _create_float_parser("a number between 0 and 1", lambda value: 0 < value < 1)
_parse_days = _create_float_parser(
    "a number of days, or inf for no decay", lambda value: value >= 0
)


def parse_flag(value: object) -> bool:
    """Parse a boolean."""
    if value not in (True, False):
        raise _create_value_error("True or False", value)
    return bool(value)


def parse_text(value: object) -> str:
    """Return `value` as normalized text. Surrogates, from invalid UTF-8, are rejected."""
    if re.search("[\ud800-\udfff]", str(value)):
        raise _create_value_error("UTF-8 text", value)
    return normalize_text(str(value))


def _parse_texts(value: object) -> tuple[str, ...]:
    return tuple(map(parse_text, _split_items(value)))


def parse_half_life(value: object) -> float:
    """Parse a number of days, such as 90 or "90d". 0 and "none" give infinity: no decay."""
    text = str(value).strip()
    if text.lower() == "none":
        return math.inf
    return _parse_days(text.removesuffix("d")) or math.inf


def parse_window(value: object) -> Window:
    """Parse a proportion (0.2), a start date (2019-09-01) or a duration (42d)."""
    if isinstance(value, date) or (isinstance(value, timedelta) and value.days > 0):
        return value
    text = str(value)
    with suppress(ValueError, ArgumentTypeError):
        if re.fullmatch("[1-9][0-9]{0,5}d", text):
            return timedelta(days=int(text[:-1]))
        return date.fromisoformat(text) if text.count("-") == 2 else parse_probability(value)
    raise _create_value_error(
        "a proportion (0.2), a start date (2019-09-01) or a duration (42d)", value
    )


def parse_names(value: object) -> tuple[str, ...]:
    """Parse a sequence of names, or a CSV record such as A,B or "A,1",B."""
    if not isinstance(value, str):
        return _parse_texts(value)
    rows = csv.reader(value.splitlines(True), skipinitialspace=True)
    if names := _parse_texts(name for row in rows for name in row if name.strip()):
        return names
    raise _create_value_error("column names, such as A,B", value)


def parse_two_names(value: object) -> tuple[str, ...]:
    """Parse two distinct names, or an empty sequence."""
    if len(set(names := parse_names(value))) == len(names) in (0, 2):
        return names
    raise _create_value_error("two columns, such as home,away", value)


def parse_name_pairs(value: object) -> tuple[tuple[str, str], ...]:
    """Parse one pair of names, such as A,B, or a sequence of pairs."""
    items = _split_items(value)
    if len(items) == 2 and all(isinstance(item, str) and "," not in item for item in items):
        items = [items]
    return tuple((first, second) for first, second in filter(None, map(parse_two_names, items)))


def parse_level_orders(value: object) -> tuple[tuple[str, str], ...]:
    """Parse COLUMN=low,mid,high items, or a mapping from each column to its ordered levels."""
    if isinstance(value, Mapping):
        quoted_levels = {
            name: (level.replace('"', '""') for level in parse_names(levels))
            for name, levels in value.items()
        }
        value = {
            name: ",".join(map('"{}"'.format, levels)) for name, levels in quoted_levels.items()
        }
    return create_assignment_parser("COLUMN=low,mid,high")(value)


def create_assignment_parser(expected_syntax: str) -> ValueParser[tuple[tuple[str, str], ...]]:
    """Return a parser of NAME=VALUE strings, pairs or a mapping. Errors show `expected_syntax`."""

    def parse_assignment(item: Any) -> tuple[str, str]:
        parts = _parse_texts(item.split("=", 1) if isinstance(item, str) else item)
        if len(parts) != 2 or not all(parts) or parts[1].startswith("="):
            raise _create_value_error(expected_syntax, item)
        return parts[0].strip("`"), parts[1]

    return lambda value: tuple(map(parse_assignment, _split_items(value)))


def parse_cost(value: object) -> tuple[float, float]:
    """Parse the costs of a false negative and a false positive, such as "10:1" or (10, 1)."""
    with suppress(ValueError, ArgumentTypeError):
        false_negative_cost, false_positive_cost = map(parse_positive, _split_items(value, ":"))
        if 1e-12 < false_negative_cost / false_positive_cost < 1e12:
            return false_negative_cost, false_positive_cost
    raise _create_value_error(
        "FN:FP, the costs of a false negative and a false positive, both above 0, such as 10:1",
        value,
    )


def parse_encoding(value: Any) -> str:
    """Parse the name of a text encoding that Python supports."""
    try:
        "a".encode(value)
    except LookupError, TypeError, ValueError:
        raise _create_value_error("an encoding such as utf-8, cp1252 or utf-16", value) from None
    return str(value)


def parse_separator(value: object) -> str:
    """Parse a field separator: one ASCII punctuation character, "tab" or "space"."""
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(value), str(value))
    if not re.fullmatch(r"[\t -~]", character) or character.isalnum() or character in '".':
        raise _create_value_error("one character such as ';', or tab or space", value)
    return character


def parse_report_path(value: str) -> str:
    """Require an HTML suffix, so that --report used as a flag cannot overwrite a dataset."""
    if not value.lower().endswith((".html", ".htm")):
        raise _create_value_error("a file ending in .html", value)
    return value


def parse_figure_path(value: str) -> str:
    """Require the suffix of a supported figure format."""
    if not value.lower().endswith((".png", ".svg", ".pdf")):
        raise _create_value_error("a file ending in .png, .svg or .pdf", value)
    return value


def parse_na_values(value: object) -> tuple[str, ...]:
    """Parse missing-value markers, or a mapping of them by column, into [COLUMN=]TEXT items."""
    if not isinstance(value, Mapping):
        return _parse_texts(value)
    return tuple(
        f"{parse_text(name)}={na_value}" for name in value for na_value in _parse_texts(value[name])
    )
