"""Keyword options of the API. Each is a dataclass field, which editors and help() display."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Concatenate, cast, get_args

from ..analysis.description import DescribeOptions
from ..options import parsers
from ..options.columns import ColumnOptions
from ..options.descriptor import FlagOption, LabelOption, Option, StringOption
from ..options.dialect import Dialect
from ..options.training import Options
from ..utils.errors import DslrError
from ..utils.text import quote_text, suggest_name

Path = str | os.PathLike[str]
type _UntypedKeywordFunction[First, Result] = Callable[Concatenate[First, ...], Result]


def format_path(path: object) -> str:
    """Return `path` as a string. Raise DslrError unless it is a str or an os.PathLike."""
    if not isinstance(path, str | os.PathLike):
        raise DslrError(f"expected a path or, for data, a DataFrame, not a {type(path).__name__}")
    return str(os.fspath(path))


@dataclass(frozen=True)
class ModelKeywords(Dialect, Options):
    """The options that determine a model: the file dialect and the training options."""


@dataclass(frozen=True)
class FitKeywords(ModelKeywords):
    """The options of `fit`: those of the model, and the output paths."""

    output: Option[Path, str | None] = Option(format_path)
    plot: Option[Path, str | None] = Option(
        lambda path: parsers.parse_figure_path(format_path(path))
    )
    report: Option[Path, str | None] = Option(
        lambda path: parsers.parse_report_path(format_path(path))
    )
    predictions: Option[Path, str | None] = Option(format_path)
    ratings: Option[Path, str | None] = Option(format_path)
    summary: FlagOption = Option(parsers.parse_flag, False)  # Ignored: every Model has a summary.


@dataclass(frozen=True)
class ReadKeywords(Dialect):
    """The reading options of the Model methods that take `data`."""

    date_format: StringOption = Option(parsers.parse_text)
    allow_unknown_levels: FlagOption = Option(parsers.parse_flag, False)


@dataclass(frozen=True)
class DescribeKeywords(Dialect, ColumnOptions):
    """The options of `describe`."""

    by: LabelOption = Option(parsers.parse_text)
    target: LabelOption = Option(parsers.parse_text)
    ddof: Option[int, int] = Option(parsers.create_integer_parser(0), 1)
    extended: FlagOption = Option(parsers.parse_flag, False)
    all: FlagOption = Option(parsers.parse_flag, False)

    @property
    def describe_options(self) -> DescribeOptions:
        return DescribeOptions(
            columns=self,
            by=self.by,
            target=self.target,
            ddof=self.ddof,
            extended=self.extended,
            includes_text=self.all,
        )


def get_field_defaults(cls: Any) -> dict[str, Any]:
    """Return the default of each field of the dataclass `cls`, by name."""
    return {field.name: field.default for field in fields(cls)}


def validate_keyword_names(cls: Any, keywords: Mapping[str, Any]) -> None:
    """Raise DslrError if a key of `keywords` is not a field of the dataclass `cls`."""
    valid_names = cls.__dataclass_fields__
    for name in keywords.keys() - valid_names:
        raise DslrError(f"no option {quote_text(name)}; {suggest_name(name, valid_names)}")


def parse_keywords[OptionsType](cls: type[OptionsType], keywords: Mapping[str, Any]) -> OptionsType:
    """Validate `keywords`, and return them as an instance of the dataclass `cls`."""
    validate_keyword_names(cls, keywords)
    return cls(**keywords)


def extract_options[OptionsType](cls: type[OptionsType], combined_options: object) -> OptionsType:
    """Return an instance of the dataclass `cls`, with its fields copied from `combined_options`."""
    return cls(**{name: getattr(combined_options, name) for name in get_field_defaults(cls)})


def declare_keywords[First, **Keywords, Result](
    cls: Callable[Keywords, object],
) -> Callable[
    [_UntypedKeywordFunction[First, Result]], Callable[Concatenate[First, Keywords], Result]
]:
    """Return a decorator that declares `**options` as the typed fields of the dataclass `cls`."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        explicit_parameters = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        options = [
            inspect.Parameter(
                field.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=field.default,
                annotation=get_args(field.type)[0],
            )
            for field in fields(cast(Any, cls))
        ]
        function.__signature__ = signature.replace(parameters=[*explicit_parameters, *options])
        return function

    return decorate
