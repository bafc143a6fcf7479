"""The options that describe the format of an input file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from . import parsers
from .descriptor import FlagOption, IntegerOption, LabelOption, Option, StringOption

# The values of --quotes: accept every quoted field verbatim; or read \" as a quote, as R writes.
TRUST, BACKSLASH = "trust", "backslash"
_NaValues = str | float | Sequence[str | float]


@dataclass(frozen=True)
class Dialect:
    """The file format options. A field that is None is detected from the file."""

    encoding: Option[str, str] = Option(parsers.parse_encoding, "utf-8")
    sep: StringOption = Option(parsers.parse_separator)
    decimal: StringOption = Option(parsers.create_choice_parser(".", ","))
    na: Option[_NaValues | Mapping[str, _NaValues], tuple[str, ...]] = Option(
        parsers.parse_na_values, ()
    )
    skip: IntegerOption = Option(parsers.create_integer_parser(0))
    header: Option[bool, bool | None] = Option(parsers.parse_flag)
    ragged: FlagOption = Option(parsers.parse_flag, False)
    quotes: StringOption = Option(parsers.create_choice_parser(TRUST, BACKSLASH))
    sheet: LabelOption = Option(parsers.parse_text)
