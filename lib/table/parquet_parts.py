"""The part files of a Parquet dataset: one file, or a directory as Spark and Dask write it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
lazy import pyarrow
lazy import pyarrow.dataset
lazy import pyarrow.fs
lazy import pyarrow.parquet

UNNAMED_INDEX_COLUMNS = ("__index_level_0__", "__null_dask_index__")


@dataclass(frozen=True)
class ParquetPart:
    """One file, and the columns that it implies but does not store."""

    path: str
    row_count: int
    schema: Any  # That of the stored and the implied columns.
    partition_values: dict[str, Any]  # From Hive directory names such as region=EU.
    range_indexes: dict[str, range]  # pandas stores a RangeIndex only as metadata.
    categorical_columns: dict[str, bool]  # Whether each pandas Categorical is ordered.

    def iter_tables(self, schema: Any, max_rows: int | None) -> Iterator[Any]:
        """Yield Arrow tables of `schema` with at most `max_rows` rows; if None, a single table."""
        row_offset = 0
        with _open_file(self.path) as file:
            for batch in file.iter_batches(max_rows) if max_rows else [file.read()]:
                columns = [self._read_column(batch, field, row_offset) for field in schema]
                yield pyarrow.Table.from_arrays(columns, schema=schema)
                row_offset += len(batch)

    def _read_column(self, batch: Any, field: Any, row_offset: int) -> Any:
        if field.name in batch.schema.names:
            return batch[field.name]
        if index := self.range_indexes.get(field.name):
            return index.start + index.step * np.arange(row_offset, row_offset + len(batch))
        value = pyarrow.scalar(self.partition_values.get(field.name), field.type)
        return pyarrow.repeat(value, len(batch))


def find_parts(path: str) -> list[ParquetPart]:
    """Return the parts of the file or directory `path` that have rows, in natural order."""
    if not os.path.isdir(path):
        parts = [_inspect_part(path, pyarrow.schema([]), {})]
    else:
        # An explicit file system prevents pyarrow from fetching a path that looks like a URI.
        dataset = _open_dataset(os.path.abspath(path))
        parts = []
        for fragment in dataset.get_fragments():
            keys = pyarrow.dataset.get_partition_keys(fragment.partition_expression)
            parts.append(_inspect_part(fragment.path, map(dataset.schema.field, keys), keys))
    return [part for part in parts if part.row_count]


def _open_dataset(directory: str) -> Any:
    """Return the Arrow dataset in `directory`. A partition key with leading zeros stays text."""
    paths = _list_part_paths(directory)
    # An explicit file system prevents pyarrow from fetching a path that looks like a URI.
    open_dataset = partial(
        pyarrow.dataset.dataset,
        paths,
        filesystem=pyarrow.fs.LocalFileSystem(),
        partition_base_dir=directory,
    )
    dataset = open_dataset(partitioning="hive")
    relative_paths = "/".join(path.removeprefix(directory) for path in paths)
    padded_keys = set(map(unquote, re.findall(r"([^/\\=]+)=0\d+[/\\]", relative_paths)))
    if not padded_keys:
        return dataset
    fields = [
        field.with_type(pyarrow.string()) if field.name in padded_keys else field
        for field in dataset.partitioning.schema
    ]
    return open_dataset(partitioning=pyarrow.dataset.HivePartitioning(pyarrow.schema(fields)))


def build_schema(parts: list[ParquetPart], keeps_unnamed_range: bool) -> Any:
    """Return the union of the columns of `parts`.

    It has an unnamed RangeIndex only if `keeps_unnamed_range` and that is not the default 0, 1, 2…
    """
    schema = pyarrow.unify_schemas([part.schema for part in parts], promote_options="permissive")
    name = UNNAMED_INDEX_COLUMNS[0]
    if not all(name in part.range_indexes for part in parts):
        return schema
    is_default = all(part.range_indexes[name] == range(part.row_count) for part in parts)
    if keeps_unnamed_range and not is_default:
        return schema
    return schema.remove(schema.get_field_index(name))


def _list_part_paths(directory: str) -> list[str]:
    """Return the data files under `directory`, without markers such as _SUCCESS and checksums."""

    def is_data(name: str) -> bool:
        return "=" in name or not name.startswith(("_", "."))

    paths = []
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = filter(is_data, subdirectories)
        paths += [os.path.join(parent, name) for name in names if is_data(name)]
    return sorted(  # part.2 precedes part.10.
        filter(os.path.getsize, paths),
        key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path),
    )


def _open_file(path: str) -> Any:
    # Pass an open file, since pyarrow would fetch a path that looks like a URI.
    return pyarrow.parquet.ParquetFile(pyarrow.OSFile(path), pre_buffer=False)


def _inspect_part(
    path: str, partition_fields: Any, partition_values: dict[str, Any]
) -> ParquetPart:
    with _open_file(path) as file:
        schema, row_count = file.schema_arrow, file.metadata.num_rows
    metadata = schema.pandas_metadata or {}
    range_indexes = {}
    for index in metadata.get("index_columns", ()):
        if isinstance(index, dict):  # A stored index is listed by name.
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == row_count:
                name = UNNAMED_INDEX_COLUMNS[0] if index["name"] is None else str(index["name"])
                range_indexes[name] = values
    index_fields = [pyarrow.field(name, pyarrow.int64()) for name in range_indexes]
    implied_fields = [
        field for field in (*partition_fields, *index_fields) if field.name not in schema.names
    ]
    categorical_columns = {
        column.get("field_name", column["name"]): column["metadata"]["ordered"]
        for column in metadata.get("columns", ())
        if column["pandas_type"] == "categorical"
    }
    schema = pyarrow.schema([field.with_nullable(True) for field in (*schema, *implied_fields)])
    return ParquetPart(
        path, row_count, schema, partition_values, range_indexes, categorical_columns
    )
