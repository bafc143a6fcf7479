"""The format-independent columnar Table, and the Source protocol that produces tables."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Protocol

import numpy as np

from ..utils.arrays import Floats, Ints
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.errors import DslrError
from ..utils.text import (
    find_name,
    format_column_list,
    normalize_text,
    quote_text,
    shorten_text,
    suggest_name,
)
from . import numerals
from .categorical import CategoricalArray, find_missing_levels, is_missing_level
from .na_values import NaValues, format_na_options, resolve_na_values
from .number_format import (
    NOT_A_NUMBER,
    CellParseError,
    DecimalConvention,
    NumberFormat,
    find_separator_conflicts,
    infer_number_format,
)
from .typed_column import TypedColumn

HEAD_ROWS = 250
MAX_LEVELS = 20_000
SAMPLE_ROWS = 10_000  # Type inference uses at most this many evenly spaced rows.
_NORMALIZED_ASCII = re.compile("[!-~]*")  # ASCII with no space: normalize_text leaves it unchanged.
_MAX_SUGGESTED_NA_LENGTH = 100
_MIN_SAMPLE_VALUES = 100  # A sample with fewer non-missing cells is inconclusive.


@dataclass
class Column:
    """One column. Its text is loaded lazily, since most columns are numeric or unused."""

    load: Callable[[], CategoricalArray]
    load_sample: Callable[[], Sequence[str]]  # Returns the cells at `Table.sample_indices`.
    plain_numbers: Floats | None = None  # Set if every cell is a bare number or missing.
    decimal_separator: str | None = None  # The one that `plain_numbers` was parsed with, if any.
    exceeds_level_limit: bool = False  # Known to have far more distinct values than MAX_LEVELS.
    is_named: bool = True
    is_categorical: bool = False  # Declared categorical, even if its values are numbers.
    order: Sequence[str] = ()  # The declared order of the levels, if any.
    allows_iso_dates: bool = False  # Typed dates, which are ISO text, may occur beside any format.
    typed_numbers: Floats | None = None  # The cells stored as numbers; NaN for any other cell.
    load_typed_values: Callable[[], Any] | None = None  # For `TypedColumn`, if the file has types.

    @cached_property
    def raw_text(self) -> CategoricalArray:
        return self.load()

    @cached_property
    def normalized_text(self) -> CategoricalArray:
        levels = self.raw_text.levels
        # Fast path: a single match covers all the levels, even a million IDs.
        if _NORMALIZED_ASCII.fullmatch("".join(levels)):
            return self.raw_text
        return self.raw_text.rename_levels(
            {
                level: normalized
                for level in levels
                if (normalized := normalize_text(level)) != level
            }
        )


@dataclass(frozen=True)
class Origin:
    """The name of a table's source, its row locations, and its table-wide parsing options."""

    name: str
    format_location: Callable[[int], str]  # Maps a row index to text such as "line 12".
    na_values: tuple[str, ...] = ()  # The values of --na.
    decimal_convention: DecimalConvention = field(default_factory=DecimalConvention)
    is_in_memory: bool = False  # If true, loading an extra column requires no I/O.
    get_file_name: Callable[[int], str] | None = None  # By row index, for concatenated files.
    # Maps the name of an absent column to advice on where it is, such as in another sheet.
    suggest_other_table: Callable[[str], str | None] = lambda _: None

    def create_error(self, problem: str, row_index: int | None = None) -> DslrError:
        """Return an error for `problem` that names the source and the location of `row_index`."""
        if row_index is None:
            return DslrError(f"{self.name}: {problem}")
        name = self.get_file_name(row_index) if self.get_file_name else self.name
        return DslrError(f"{name}, {self.format_location(row_index)}: {problem}")


@dataclass(frozen=True)
class Table:
    """An immutable view of named columns, optionally restricted to a selection of their rows."""

    origin: Origin
    columns: Mapping[str, Column]
    row_count: int  # The length of the underlying columns; len() counts the selected rows.
    sample_indices: Ints  # The rows that `Column.load_sample` returns.
    selected_indices: Ints | None = None  # Indices into the columns; None selects all rows.
    computed_columns: Mapping[str, Floats] = field(default_factory=dict)
    formats: Mapping[str, NumberFormat] = field(default_factory=dict)  # Inferred if absent.
    # If set, a cell that fails to parse is reported here and becomes NaN, instead of raising.
    parse_error_diagnostics: Diagnostics | None = None

    def __len__(self) -> int:
        return self.row_count if self.selected_indices is None else len(self.selected_indices)

    @cached_property
    def names(self) -> list[str]:
        return [*self.columns, *self.computed_columns]

    @property
    def row_indices(self) -> Ints:
        """The indices of this table's rows in the underlying columns."""
        return np.arange(self.row_count) if self.selected_indices is None else self.selected_indices

    def find_column(self, name: str) -> str | None:
        """Return the table's spelling of the column name `name`, or None if it is absent."""
        return name if name in self.columns else find_name(name, self.names)

    def filter_existing(self, names: Iterable[str | None]) -> list[str]:
        """Return those of `names` that are columns, in the table's spelling."""
        return [resolved for name in names if name and (resolved := self.find_column(name))]

    def require_column(self, name: str, purpose: str) -> str:
        """Return the table's spelling of `name`, or raise an error that states `purpose`."""
        resolved = self.find_column(name)
        if resolved is None:
            advice = self.origin.suggest_other_table(name) or suggest_name(name, self.names)
            raise self.create_error(f"no column {quote_text(name)} ({purpose}); {advice}")
        return resolved

    def take(self, row_indices: Ints) -> Table:
        """Return a view of the rows at `row_indices`, which are relative to this table."""
        computed = {name: values[row_indices] for name, values in self.computed_columns.items()}
        return replace(
            self,
            selected_indices=(
                row_indices if self.selected_indices is None else self.selected_indices[row_indices]
            ),
            computed_columns=computed,
        )

    def iter_chunks(self, max_rows: int) -> Iterator[Table]:
        """Yield consecutive views of at most `max_rows` rows."""
        if 0 < len(self) <= max_rows:
            yield self
            return
        for start in range(0, len(self), max_rows):
            yield self.take(np.arange(start, min(start + max_rows, len(self))))

    def with_columns(self, columns: Mapping[str, Floats]) -> Table:
        """Return a copy with `columns` added to its computed columns."""
        return replace(self, computed_columns={**self.computed_columns, **columns})

    def create_error(self, problem: str, row_index: int | np.intp | None = None) -> DslrError:
        """Return an error for `problem` that names the origin and this table's `row_index`."""
        return self.origin.create_error(
            problem, None if row_index is None else int(self.row_indices[row_index])
        )

    def read_raw_text(self, name: str) -> CategoricalArray:
        """Return column `name` exactly as it is written, with any surrounding whitespace."""
        return self._select_rows(self.columns[name].raw_text)

    def read_cells(self, name: str) -> list[str]:
        """Return the raw cells of column `name`, stripped of surrounding whitespace."""
        return list(map(str.strip, self.read_raw_text(name).to_list()))

    def get_typed_column(self, name: str) -> TypedColumn | None:
        """Return column `name` with its original type, or None if the source has only text."""
        load_values = self.columns[name].load_typed_values
        return TypedColumn(load_values, self.row_indices) if load_values else None

    def get_na_values(self, name: str) -> NaValues:
        """Return the values of --na that apply to column `name`."""
        return self._na_values.get(name) or self._na_values[None]

    def read_verbatim_text(self, name: str) -> CategoricalArray:
        """Return column `name` as normalized text, with only blanks and --na values missing."""
        text = self._select_rows(self.columns[name].normalized_text)
        na_values = self.get_na_values(name)
        if not na_values.texts:
            return text
        return text.rename_levels({level: "" for level in text.levels if level in na_values})

    def read_text(self, name: str, keep: Collection[str] = ()) -> CategoricalArray:
        """Return column `name` as text, with "" for every missing value.

        The default NA values apply unless --na is set for all columns, and never to declared
        levels or those in `keep`.
        """
        text = self.read_verbatim_text(name)
        if self._na_values[None].texts:
            return text
        keep = {*keep, *self.columns[name].order}
        return text.rename_levels(
            {level: "" for level in find_missing_levels(text.count_levels()) if level not in keep}
        )

    def read_text_by_cell(self, name: str, keep: Collection[str] = ()) -> CategoricalArray:
        """Return column `name` as `read_text` does, but classify each cell independently.

        This is for prediction, where a row's result must not depend on the other rows.
        """
        text = self.read_verbatim_text(name)
        if self._na_values[None].texts:
            return text
        keep = {*keep, *self.columns[name].order}
        missing_levels = (level for level in text.levels if is_missing_level(level))
        return text.rename_levels({level: "" for level in missing_levels if level not in keep})

    def read_sampled_cells(self, name: str) -> Sequence[str]:
        """Return the raw cells of column `name` in the sampled rows that this table selects."""
        cells = self.columns[name].load_sample()
        return (
            cells if self.selected_indices is None else list(compress(cells, self._has_sampled_row))
        )

    def count_sampled_values(self, name: str) -> Counter[str]:
        """Return the counts of the non-missing values of column `name` in the sampled rows.

        The whole column is loaded only if the sample has fewer than _MIN_SAMPLE_VALUES of them.
        """
        if name not in self._sample_count_cache:
            counts: Counter[str] = Counter()
            for cell, count in Counter(self.read_sampled_cells(name)).items():
                counts[normalize_text(cell)] += count
            counts = self._drop_missing(name, counts)
            if counts.total() < _MIN_SAMPLE_VALUES and len(self.sample_indices) < self.row_count:
                counts = self._drop_missing(name, self.read_verbatim_text(name).count_levels())
            self._sample_count_cache[name] = counts
        return self._sample_count_cache[name]

    def is_numeric(self, name: str) -> bool:
        """Return whether column `name` is inferred to be numeric, even if some cells are not."""
        if name in self.computed_columns or self.columns[name].plain_numbers is not None:
            return True
        if numerals.is_clearly_text(self.count_sampled_values(name)):
            return False
        return numerals.is_numeric_column(
            self._drop_missing(name, self.read_verbatim_text(name).count_levels())
        )

    def get_number_format(self, name: str) -> NumberFormat:
        """Return the number format of column `name`, from `formats` or else by inference."""
        if name in self.formats:
            return self.formats[name]
        if (values := self.get_plain_numbers(name)) is not None:
            has_fraction = any((np.floor(part) < part).any() for part in (values[:99], values))
            return NumberFormat(
                (self.columns[name].decimal_separator or ".") if has_fraction else None
            )
        text, _ = self._split_typed_numbers(name)
        return infer_number_format(
            self._drop_missing(name, text.count_levels()), self.origin.decimal_convention
        )

    def read_numbers(self, name: str) -> Floats:
        """Return column `name` as floats, with NaN for missing values.

        A parse error is raised, or added to `parse_error_diagnostics` if that is set.
        """
        values, parse_errors = self.parse_numbers(name)
        if parse_errors:
            self._report_parse_errors(name, parse_errors)
        return values

    def parse_numbers(self, name: str) -> tuple[Floats, dict[str, str]]:
        """Return column `name` as floats, and the error of each invalid cell, which is NaN."""
        if name in self.computed_columns:
            return self.computed_columns[name], {}
        values = self.get_plain_numbers(name)
        parse_errors: dict[str, str] = {}
        if values is None or not self._can_use_plain_numbers(name):
            if name not in self._parse_cache:
                self._parse_cache[name] = self._parse_distinct_cells(name)
            values, parse_errors = self._parse_cache[name]
        sentinels = self.get_na_values(name).numbers
        if name in self.formats:
            sentinels = [*sentinels, *self.formats[name].sentinels]
        if sentinels:
            values = np.where(np.isin(values, sentinels), np.nan, values)
        return values, parse_errors

    def get_plain_numbers(self, name: str) -> Floats | None:
        """Return the selected rows of `plain_numbers` of column `name`, or None if it is unset."""
        values = self.columns[name].plain_numbers
        return (
            values
            if values is None or self.selected_indices is None
            else values[self.selected_indices]
        )

    @cached_property
    def _na_values(self) -> dict[str | None, NaValues]:
        return resolve_na_values(self.origin.na_values, self.columns)

    @cached_property
    def _sample_count_cache(self) -> dict[str, Counter[str]]:
        return {}

    @cached_property
    def _parse_cache(self) -> dict[str, tuple[Floats, dict[str, str]]]:
        return {}

    @cached_property
    def _has_sampled_row(self) -> list[bool]:
        is_selected = np.zeros(self.row_count, dtype=bool)
        is_selected[self.row_indices] = True
        return list(is_selected[self.sample_indices].tolist())

    def _select_rows(self, text: CategoricalArray) -> CategoricalArray:
        return text if self.selected_indices is None else text.take(self.selected_indices)

    def _can_use_plain_numbers(self, name: str) -> bool:
        """Return whether `plain_numbers` of column `name` agrees with its format in `formats`."""
        number_format, separator = self.formats.get(name), self.columns[name].decimal_separator
        if number_format is None:
            return True
        has_same_separator = separator is None or number_format.is_decimal_separator(
            separator, self.origin.decimal_convention
        )
        return has_same_separator and not number_format.requires_unit

    def _drop_missing(self, name: str, counts: Mapping[str, int]) -> Counter[str]:
        """Return `counts` without the default NA values and those of column `name`."""
        non_missing = Counter(counts)
        for cell in filter(numerals.is_missing, counts):
            del non_missing[cell]
        na_values = self.get_na_values(name)
        for cell in filter(na_values.__contains__, counts if na_values.texts else ()):
            del non_missing[cell]
        return non_missing

    def _split_typed_numbers(self, name: str) -> tuple[CategoricalArray, Floats | None]:
        """Return the text of column `name` with "" for typed numbers, and those numbers if any."""
        text, numbers = self.read_verbatim_text(name), self.columns[name].typed_numbers
        if numbers is None:
            return text, None
        numbers = numbers[self.row_indices]
        codes = np.where(np.isnan(numbers), text.codes, len(text.levels))
        return CategoricalArray.from_cells([*text.levels, ""]).take(codes), numbers

    def _parse_distinct_cells(self, name: str) -> tuple[Floats, dict[str, str]]:
        """Parse column `name` on the slow path, which gives an error for each invalid cell."""
        number_format = self.get_number_format(name)
        text, typed_numbers = self._split_typed_numbers(name)
        if number_format.requires_unit:  # A typed 0.05 is not 0.05%, so it must fail to parse.
            text, typed_numbers = self.read_verbatim_text(name), None
        convention = self.origin.decimal_convention
        values, parse_errors = {}, {}
        for cell in self._drop_missing(name, text.count_levels()):
            try:
                values[cell] = number_format.parse_cell(cell, convention)
            except CellParseError as error:
                parse_errors[cell] = str(error)
        if not parse_errors and not convention.user_separator:
            parse_errors = find_separator_conflicts(values)
        level_values = [
            np.nan if cell in parse_errors else values.get(cell, np.nan) for cell in text.levels
        ]
        numbers = np.array(level_values, dtype=np.float64).take(text.codes)
        if typed_numbers is not None:
            numbers = np.where(np.isnan(typed_numbers), numbers, typed_numbers)
        return numbers, parse_errors

    def _report_parse_errors(self, name: str, parse_errors: Mapping[str, str]) -> None:
        text = self.read_verbatim_text(name)
        is_invalid = text.is_in(parse_errors)
        if self.parse_error_diagnostics is not None:
            message = (
                f"column {quote_text(name)}: {EXAMPLES_PLACEHOLDER} is not a number, "
                "and counts as missing"
            )
            self.parse_error_diagnostics.add(
                message, int(is_invalid.sum()), map(quote_text, parse_errors)
            )
            return
        row_index = is_invalid.argmax()
        cell = text.levels[text.codes[row_index]]
        problem = f"{quote_text(cell)} in column {quote_text(name)} {parse_errors[cell]}"
        if parse_errors[cell] == NOT_A_NUMBER:
            na_option = format_na_options(name, [shorten_text(cell, _MAX_SUGGESTED_NA_LENGTH)])
            problem += f"; correct it, or mark it as missing with {na_option}"
            if name not in self.formats:  # A feature of a trained model cannot be dropped.
                problem += f", or leave the column out with --drop {format_column_list([name])}"
        if self.row_indices[row_index] == 0 and numerals.parse_numeral(cell) is None:
            problem += "; if this is a row of units or a second header, delete it"
        raise self.create_error(problem, row_index)


@dataclass(frozen=True)
class ColumnSelection:
    """The columns to parse eagerly. Reading any other column may require a second pass."""

    inferred: Collection[str] = ()  # Parsed as numbers if they look numeric, else as text.
    text: Collection[str] = ()
    # Values that are never the label of a totals row. None disables totals-row detection.
    known_labels: Collection[str] | None = ()
    required: Collection[str] = ()  # Each of several concatenated files must have these columns.


class Source(Protocol):
    """A provider of tables, such as a file or a DataFrame."""

    diagnostics: Diagnostics

    @property
    def checksum(self) -> int | None:
        """The CRC-32 of a small CSV file, which identifies the generated datasets; else None."""

    @property
    def head(self) -> Table:
        """A table of at least the first rows."""

    def read_table(self, selection: ColumnSelection) -> Table:
        """Return all rows as one table, with the columns of `selection` parsed."""

    def iter_chunks(self, selection: ColumnSelection) -> Iterator[Table]:
        """Yield all rows in consecutive chunks, with the columns of `selection` parsed."""
