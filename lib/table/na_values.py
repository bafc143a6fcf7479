"""The NA values of --na, which apply to all columns or, as COLUMN=TEXT, to one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
lazy import shlex

from ..utils.errors import DslrError
from ..utils.text import find_closest_name, find_name, normalize_text, quote_text
from .numerals import parse_bare_number


@dataclass(frozen=True)
class NaValues:
    """The NA values that apply to one column."""

    texts: Sequence[str]

    @cached_property
    def numbers(self) -> list[float]:
        return [value for value in map(parse_bare_number, self.texts) if value is not None]

    def __contains__(self, cell: str) -> bool:
        """Return whether `cell` is an NA value. Numbers match by value, so 9 also matches 9.0."""
        return cell in self.texts or (
            bool(self.numbers) and parse_bare_number(cell) in self.numbers
        )


def resolve_na_values(
    na_specs: Sequence[str], column_names: Collection[str]
) -> dict[str | None, NaValues]:
    """Return the NA values in `na_specs` by column. The key None covers all other columns."""
    scoped_values = [_parse_na_spec(spec, column_names) for spec in na_specs]
    return {
        column: NaValues([text for scope, text in scoped_values if scope in (None, column)])
        for column in {None, *(scope for scope, _ in scoped_values)}
    }


def validate_na_columns(na_specs: Sequence[str], column_names: Collection[str]) -> None:
    """Raise if a COLUMN=TEXT in `na_specs` misspells one of `column_names`.

    It would otherwise silently match nothing.
    """
    for spec in na_specs:
        prefix, separator, _ = spec.partition("=")
        is_unresolved = separator and prefix and _parse_na_spec(spec, column_names)[0] is None
        if is_unresolved and (closest := find_closest_name(prefix, column_names)):
            raise DslrError(
                f"no column {quote_text(prefix)} (--na); did you mean {quote_text(closest)}?"
            )


def format_na_options(column: str, texts: Sequence[str]) -> str:
    """Return the shell arguments that mark `texts` as missing in `column` alone."""
    return " ".join(f"--na={shlex.quote(f'{column}={text}')}" for text in texts)


def _parse_na_spec(spec: str, column_names: Collection[str]) -> tuple[str | None, str]:
    """Return the column that `spec` names, or None, and its text. Either may contain '='."""
    for index, character in enumerate(spec):
        if character == "=" and (column := find_name(spec[:index], column_names)):
            return column, normalize_text(spec[index + 1 :])
    return None, spec
