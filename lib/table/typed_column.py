"""Input columns with their original types, for copying to Parquet or workbook output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pyarrow

from ..utils.arrays import Ints


@dataclass(frozen=True)
class TypedColumn:
    """The rows at `row_indices` of the Arrow array or the list that `load_values` returns."""

    load_values: Callable[[], Any]
    row_indices: Ints

    def to_list(self) -> list[Any]:
        """Return the rows as Python objects, with None for missing values."""
        values = self.load_values()
        if isinstance(values, list):
            return [values[index] for index in self.row_indices.tolist()]
        return list(values.take(self.row_indices).to_pylist())

    def to_arrow(self) -> Any | None:
        """Return the rows as an Arrow array, or None if the whole column has no single type."""
        values = self.load_values()
        if isinstance(values, list):
            value_types = set(map(type, values)) - {type(None)}
            if len(value_types) != 1 and value_types != {int, float}:
                return None
            values = pyarrow.array(values)
        return values.take(self.row_indices)


def create_row_numbers(row_numbers: Ints) -> TypedColumn:
    """Return `row_numbers` as an integer column."""
    return TypedColumn(row_numbers.tolist, np.arange(len(row_numbers)))
