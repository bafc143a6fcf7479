"""Parquet input and output."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import IO, Any

import numpy as np
import pandas as pd
lazy import pyarrow
lazy import pyarrow.parquet

from ..options.dialect import Dialect
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.extras import require_package
from .csv.header import DEFAULT_ID
from .frame import DataFrameSource
from .parquet_parts import UNNAMED_INDEX_COLUMNS, build_schema, find_parts
from .sheet import Sheet, SheetWriter
from .table import HEAD_ROWS, ColumnSelection, Table

_CHUNK_CELLS = 1 << 20


class ParquetFile:
    """A Source backed by `path`, which is a Parquet file or a directory of them.

    With `is_joined`, an unnamed RangeIndex is ignored, since the other files would lack the column.
    """

    checksum = None

    def __init__(self, path: str, dialect: Dialect, is_joined: bool = False) -> None:
        require_package("pyarrow", path)
        self.diagnostics = Diagnostics()
        self._path, self._dialect = path, dialect
        with self._translate_read_errors():
            self._parts = find_parts(path)
            if not self._parts:
                raise DslrError(
                    f"{path}: there are no rows; give a file, or a directory of Parquet files, "
                    "with at least one"
                )
            self._schema = build_schema(self._parts, keeps_unnamed_range=not is_joined)

    @cached_property
    def head(self) -> Table:
        arrow_table = next(self._iter_arrow_tables(HEAD_ROWS)).slice(0, HEAD_ROWS)
        return self._to_source(arrow_table, row_offset=0).head

    def read_table(self, selection: ColumnSelection) -> Table:
        (arrow_table,) = self._iter_arrow_tables(batch_size=None)
        return self._to_source(arrow_table, row_offset=0).read_table(selection)

    def iter_chunks(self, selection: ColumnSelection) -> Iterator[Table]:
        row_offset = 0
        for arrow_table in self._iter_arrow_tables(_CHUNK_CELLS // len(self.head.names) + 1):
            yield self._to_source(arrow_table, row_offset).read_table(selection)
            row_offset += len(arrow_table)

    def _iter_arrow_tables(self, batch_size: int | None) -> Iterator[Any]:
        """Yield tables of about `batch_size` rows, joining small parts; if None, a single table."""
        pending, row_count = [], 0
        with self._translate_read_errors():
            for part in self._parts:
                for arrow_table in part.iter_tables(self._schema, batch_size):
                    pending.append(arrow_table)
                    row_count += len(arrow_table)
                    if batch_size and row_count >= batch_size:
                        yield pyarrow.concat_tables(pending)
                        pending, row_count = [], 0
            if pending:
                yield pyarrow.concat_tables(pending)

    def _to_source(self, arrow_table: Any, row_offset: int) -> DataFrameSource:
        """Convert `arrow_table`, numbering its rows from `row_offset` + 1.

        A saved index becomes an ordinary column, and integers with nulls remain integers.
        """

        def map_dtype(arrow_type: Any) -> pd.ArrowDtype | None:
            is_preserved = pyarrow.types.is_integer(arrow_type) or pyarrow.types.is_nested(
                arrow_type
            )
            return pd.ArrowDtype(arrow_type) if is_preserved else None

        with self._translate_read_errors():
            frame = arrow_table.to_pandas(ignore_metadata=True, types_mapper=map_dtype)
        # Parquet restores only the Categoricals of strings.
        for name, is_ordered in self._parts[0].categorical_columns.items():
            if name in frame and not isinstance(frame[name].dtype, pd.CategoricalDtype):
                frame[name] = frame[name].astype(pd.CategoricalDtype(ordered=is_ordered))
        if DEFAULT_ID not in frame:
            frame = frame.rename(columns=dict.fromkeys(UNNAMED_INDEX_COLUMNS, DEFAULT_ID))
        frame.index = pd.RangeIndex(row_offset + 1, row_offset + 1 + len(frame))
        source = DataFrameSource(frame, self._dialect, name=self._path)
        for index, column in enumerate(source.head.columns.values()):
            column.load_typed_values = partial(arrow_table.column, index)
            column.allows_iso_dates = True
        return source

    @contextmanager
    def _translate_read_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pyarrow.ArrowException) as error:
            cause = str(error).partition("\n")[0]
            raise DslrError(
                f"cannot read {self._path}: {cause}; give a Parquet file, or a directory of only "
                "such files with compatible columns"
            ) from error


@contextmanager
def open_parquet_writer(stream: IO[bytes]) -> Iterator[SheetWriter]:
    """Yield a function that appends a sheet to `stream`. The first sheet sets the column types."""
    writer = None

    def write_sheet(sheet: Sheet) -> None:
        nonlocal writer
        table = pyarrow.table({name: _to_arrow_column(sheet, name) for name in sheet.columns})
        writer = writer or pyarrow.parquet.ParquetWriter(stream, table.schema)
        writer.write_table(table)

    try:
        yield write_sheet
    finally:
        if writer:
            writer.close()


def _to_arrow_column(sheet: Sheet, name: str) -> Any:
    """Return column `name` with its input type if it has one. Empty text becomes null."""
    column, typed_column = sheet.columns[name], sheet.typed_columns.get(name)
    if typed_column and (values := typed_column.to_arrow()) is not None:
        return values
    if isinstance(column, np.ndarray):
        return column
    return pyarrow.array([text or None for text in column], pyarrow.string())
