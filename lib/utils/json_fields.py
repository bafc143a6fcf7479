"""Typed access to the fields of a JSON document that may be corrupt."""

import math
from typing import Any

Document = dict[str, Any]


class InvalidFieldError(Exception):
    """A field is missing or invalid. The argument is its key."""


def require_field(condition: object, key: str) -> None:
    """Raise InvalidFieldError for `key` unless `condition` is true."""
    if not condition:
        raise InvalidFieldError(key)


def validate_type[T](value: object, expected_type: type[T], key: str) -> T:
    """Return `value` if its type is exactly `expected_type`, or raise InvalidFieldError for `key`.

    An int is converted where a float is expected. A float must be finite.
    """
    if expected_type is float and type(value) is int and abs(value) < 1e308:
        value = float(value)
    if type(value) is not expected_type or (isinstance(value, float) and not math.isfinite(value)):
        raise InvalidFieldError(key)
    return value


def get_field[T](document: Document, key: str, expected_type: type[T]) -> T:
    """Return `document[key]`, which must be of `expected_type`."""
    return validate_type(document.get(key), expected_type, key)


def get_nullable_field[T](document: Document, key: str, expected_type: type[T]) -> T | None:
    """Return `document[key]`, which must be present, and either null or of `expected_type`."""
    return None if document.get(key, False) is None else get_field(document, key, expected_type)


def get_list_field[T](
    document: Document, key: str, expected_type: type[T], length: int | None = None
) -> list[T]:
    """Return the list `document[key]` of `expected_type` items, checking `length` if it is set."""
    items = [validate_type(item, expected_type, key) for item in get_field(document, key, list)]
    require_field(length is None or len(items) == length, key)
    return items


def get_names_field(document: Document, key: str) -> list[str]:
    """Return `document[key]`, which must be a non-empty list of distinct strings."""
    names = get_list_field(document, key, str)
    require_field(names and len(set(names)) == len(names), key)
    return names
