"""The options that select columns and set their types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from . import parsers
from .descriptor import NamesOption, Option

_Levels = Sequence[str] | str
LevelOrdersOption = Option[Mapping[str, _Levels] | _Levels, tuple[tuple[str, str], ...]]


@dataclass(frozen=True)
class ColumnOptions:
    """The column options that training, describe.py and the plots share."""

    features: NamesOption = Option(parsers.parse_names, ())  # Names, or "all" or "selected".
    drop: NamesOption = Option(parsers.parse_names, ())
    categorical: NamesOption = Option(parsers.parse_names, ())
    numeric: NamesOption = Option(parsers.parse_names, ())
    order: LevelOrdersOption = Option(parsers.parse_level_orders, ())

    @property
    def named_features(self) -> tuple[str, ...]:
        """The column names in `features`: empty if it is "all" or "selected"."""
        return () if self.features in (("all",), ("selected",)) else self.features

    @property
    def requests_selection(self) -> bool:
        """Whether `features` requests automatic feature selection."""
        return self.features == ("selected",)
