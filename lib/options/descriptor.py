"""The descriptor that declares an option: its input type, parsed type, parser and default."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

from . import parsers


class Option[Input, Parsed]:
    """A dataclass field that parses and validates its value on assignment. None means the default.

    Type checkers use `Input` for the constructor's argument, and `Parsed` for the attribute.
    """

    def __init__(self, parser: parsers.ValueParser[Any], default: Any = None) -> None:
        self._parser, self._default = parser, default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, options: None, owner: type) -> Any: ...

    @overload
    def __get__(self, options: object, owner: type) -> Parsed: ...

    def __get__(self, options: object, owner: type) -> Any:
        return self._default if options is None else options.__dict__[self._name]

    def __set__(self, options: object, value: Input | None) -> None:
        is_default = value is None or value is self._default
        parsed_value = (
            self._default if is_default else parsers.parse_option(self._name, self._parser, value)
        )
        options.__dict__[self._name] = parsed_value


FlagOption = Option[bool, bool]
StringOption = Option[str, str | None]
LabelOption = Option[str | int | float | bool, str | None]  # A class label or a column name.
IntegerOption = Option[int, int | None]
NamesOption = Option[str | Sequence[str | int], tuple[str, ...]]
NumbersOption = Option[float | Sequence[float] | str, tuple[float, ...]]
PairsOption = Option[Mapping[str, str] | Sequence[str] | str, tuple[tuple[str, str], ...]]
