"""Tabular output as CSV, Excel or Parquet, according to the suffix of the output path."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from ..utils.arrays import Floats, split_into_slices
from ..utils.diagnostics import Diagnostics
from ..utils.extras import require_package
from ..utils.files import open_atomic, validate_suffix
from .csv import writer
from .typed_column import TypedColumn
lazy from .parquet import open_parquet_writer
lazy from .workbook.writer import open_workbook_writer

_PACKAGE_BY_SUFFIX = {".xlsx": "XlsxWriter", ".parquet": "pyarrow"}


@dataclass(frozen=True)
class Sheet:
    """A batch of output rows, stored by column. Each column holds strings or floats."""

    columns: Mapping[str, Sequence[str] | Floats]
    # The original values of those columns of strings that have a type, for formats with types.
    typed_columns: Mapping[str, TypedColumn | None] = field(default_factory=dict)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)  # For the writer's warnings.

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


SheetWriter = Callable[[Sheet], None]


def validate_sheet_path(path: str) -> None:
    """Raise if the suffix of `path` is unsupported or its optional dependency is not installed."""
    if package := _get_required_package(path):
        require_package(package, path)
    else:
        validate_suffix(path, ".csv")


@contextmanager
def open_sheet_writer(path: str) -> Iterator[SheetWriter]:
    """Yield a function that appends rows to `path`, which is replaced atomically on success."""
    package = _get_required_package(path)
    with open_atomic(path) as stream:
        if package == "XlsxWriter":
            with open_workbook_writer(stream, path) as write_sheet:
                yield write_sheet
        elif package == "pyarrow":
            with open_parquet_writer(stream) as write_sheet:
                yield write_sheet
        else:
            yield CsvWriter(lambda text: stream.write(text.encode(errors="replace")))


@dataclass
class CsvWriter:
    """A SheetWriter that passes CSV text to `write_text`, with a header before the first sheet."""

    write_text: Callable[[str], object]
    has_header: bool = False

    def __call__(self, sheet: Sheet) -> None:
        if not self.has_header:
            self.write_text(writer.format_rows([writer.escape_cells(list(sheet.columns))]))
            self.has_header = True
        for row_slice in split_into_slices(len(sheet)):
            columns = [column[row_slice] for column in sheet.columns.values()]
            self.write_text(writer.format_columns(_format_csv_columns(columns)))


def _format_csv_columns(columns: Sequence[Sequence[str] | Floats]) -> list[Sequence[str]]:
    """Return `columns` as CSV fields. Adjacent numeric columns are formatted as one, for speed."""
    formatted_columns: list[Sequence[str]] = []
    for is_numeric, group in groupby(columns, lambda column: isinstance(column, np.ndarray)):
        adjacent_columns: list[Any] = list(group)
        if is_numeric:
            template = ",".join(["%.10g"] * len(adjacent_columns))
            rows = zip(*(column.tolist() for column in adjacent_columns), strict=True)
            formatted_columns.append([template % row for row in rows])
        else:
            formatted_columns += map(writer.escape_cells, adjacent_columns)
    return formatted_columns


def _get_required_package(path: str) -> str | None:
    return next(
        (name for suffix, name in _PACKAGE_BY_SUFFIX.items() if path.lower().endswith(suffix)), None
    )
