"""NumPy arrays as a Source, without type inference."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from .categorical import CategoricalArray
from .table import Column, ColumnSelection, Origin, Table


class ArraySource:
    """A Source backed by in-memory `columns` of `row_count` rows each."""

    checksum = None

    def __init__(
        self, columns: Mapping[str, Column], row_count: int, na_values: tuple[str, ...]
    ) -> None:
        self.diagnostics = Diagnostics()
        origin = Origin("X", lambda row_index: f"row {row_index}", na_values, is_in_memory=True)
        self.head = Table(origin, columns, row_count, sample_indices=np.arange(0))

    def read_table(self, selection: ColumnSelection) -> Table:
        return self.head

    def iter_chunks(self, selection: ColumnSelection) -> Iterator[Table]:
        yield self.head


def create_numeric_column(values: Floats) -> Column:
    """Return a column of `values`. An infinity forces text parsing, whose error names the row."""
    is_plain = np.isfinite(values.sum()) or not np.isinf(values).any()
    return Column(
        partial(_to_categorical, values), list, plain_numbers=values if is_plain else None
    )


def create_label_column(labels: CategoricalArray) -> Column:
    """Return a column of `labels` that preserves the spelling and order of their levels."""
    return Column(lambda: labels, list, order=labels.levels)


def _to_categorical(values: Floats) -> CategoricalArray:
    unique_values, codes = np.unique(values, return_inverse=True)
    cells = [
        "" if np.isnan(value) else repr(value).removesuffix(".0")
        for value in unique_values.tolist()
    ]
    return CategoricalArray.from_cells(cells).take(codes)
