"""Row-wise concatenation of several files, with columns aligned by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter

import numpy as np

from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.text import find_name, format_list, pluralize
from .categorical import CategoricalArray
from .table import Column, ColumnSelection, Source, Table


class ConcatenatedSource:
    """A Source that concatenates `files`. A column that a file lacks is missing in its rows."""

    checksum = None

    def __init__(self, files: Sequence[Source]) -> None:
        self.diagnostics = Diagnostics()
        self._files = files

    @cached_property
    def head(self) -> Table:
        return _concatenate_tables([file.head for file in self._files])

    def read_table(self, selection: ColumnSelection) -> Table:
        tables = []
        for file in self._files:
            head = file.head
            for name in selection.required:
                head.require_column(name, "every file needs it")
            file_selection = replace(
                selection,
                inferred=head.filter_existing(selection.inferred),
                text=head.filter_existing(selection.text),
            )
            tables.append(file.read_table(file_selection))
            self.diagnostics.extend(
                _prepend_file_name(head.origin.name, message) for message in file.diagnostics
            )
        requested_names = dict.fromkeys([*selection.inferred, *selection.text])
        partial_columns = [
            name for name in requested_names if not all(table.find_column(name) for table in tables)
        ]
        if partial_columns:
            self.diagnostics.add(
                "some files lack these columns, which are blank there: "
                f"{format_list(partial_columns)}"
            )
        return _concatenate_tables(tables)

    def iter_chunks(self, selection: ColumnSelection) -> Iterator[Table]:
        yield self.read_table(selection)


def _prepend_file_name(file_name: str, message: str) -> str:
    return message if message.startswith(file_name) else f"{file_name}: {message}"


def _concatenate_tables(tables: Sequence[Table]) -> Table:
    names: list[str] = []
    for table in tables:
        names += [name for name in table.names if not find_name(name, names)]
    row_offsets = np.cumsum([0, *map(len, tables)])

    def find_table_index(row_index: int) -> int:
        return int(np.searchsorted(row_offsets, row_index, "right")) - 1

    def format_location(row_index: int) -> str:
        table_index = find_table_index(row_index)
        return tables[table_index].origin.format_location(row_index - row_offsets[table_index])

    first_origin = tables[0].origin
    origin = replace(
        first_origin,
        name=f"{first_origin.name} and {pluralize(len(tables) - 1, 'more file')}",
        format_location=format_location,
        get_file_name=lambda row_index: tables[find_table_index(row_index)].origin.name,
    )
    # Totals rows are dropped only from the end, so the remaining sample indices stay valid.
    sample_indices = [
        offset + table.sample_indices[table.sample_indices < len(table)]
        for offset, table in zip(row_offsets, tables, strict=False)
    ]
    columns = {name: _concatenate_column(tables, name) for name in names}
    return Table(origin, columns, int(row_offsets[-1]), np.concatenate(sample_indices))


def _concatenate_column(tables: Sequence[Table], name: str) -> Column:
    parts = [table.columns[resolved] for table in tables if (resolved := table.find_column(name))]
    is_plain = all(part.plain_numbers is not None for part in parts)
    has_typed_numbers = not is_plain and any(part.typed_numbers is not None for part in parts)
    return Column(
        load=partial(_concatenate_text, tables, name),
        load_sample=partial(_concatenate_samples, tables, name),
        plain_numbers=_concatenate_numbers(tables, name, attrgetter("plain_numbers"))
        if is_plain
        else None,
        typed_numbers=_concatenate_numbers(tables, name, attrgetter("typed_numbers"))
        if has_typed_numbers
        else None,
        decimal_separator=next(
            (part.decimal_separator for part in parts if part.decimal_separator), None
        ),
        exceeds_level_limit=any(part.exceeds_level_limit for part in parts),
        is_named=any(part.is_named for part in parts),
        is_categorical=any(part.is_categorical for part in parts),
        order=parts[0].order,
        allows_iso_dates=any(part.allows_iso_dates for part in parts),
    )


def _concatenate_numbers(
    tables: Sequence[Table], name: str, get_numbers: Callable[[Column], Floats | None]
) -> Floats:
    parts = []
    for table in tables:
        resolved = table.find_column(name)
        values = get_numbers(table.columns[resolved]) if resolved else None
        parts.append(np.full(len(table), np.nan) if values is None else values[table.row_indices])
    return np.concatenate(parts)


def _concatenate_text(tables: Sequence[Table], name: str) -> CategoricalArray:
    codes, levels = [], list[str]()
    for table in tables:
        resolved = table.find_column(name)
        all_missing = CategoricalArray(np.zeros(len(table), dtype=np.int32), [""])
        text = table.columns[resolved].raw_text.take(table.row_indices) if resolved else all_missing
        codes.append(text.codes + len(levels))
        levels += text.levels
    return CategoricalArray.from_cells(levels).take(np.concatenate(codes))


def _concatenate_samples(tables: Sequence[Table], name: str) -> list[str]:
    cells: list[str] = []
    for table in tables:
        if resolved := table.find_column(name):
            cells += table.read_sampled_cells(resolved)
        else:
            cells += [""] * np.count_nonzero(table.sample_indices < len(table))
    return cells
