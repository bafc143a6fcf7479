"""A pandas DataFrame as a Source. Cells are interpreted as they would be in its CSV export."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..options.dialect import Dialect
from ..utils.arrays import Floats, Ints, sample_indices
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import normalize_text, quote_text
from .categorical import CategoricalArray
from .number_format import DecimalConvention
from .table import HEAD_ROWS, SAMPLE_ROWS, Column, ColumnSelection, Origin, Table

_CHUNK_ROWS = 1 << 16


class DataFrameSource:
    """A Source backed by a DataFrame."""

    checksum = None

    def __init__(
        self,
        frame: pd.DataFrame,
        dialect: Dialect,
        name: str = "the DataFrame",
        added: Mapping[str, Column] | None = None,
    ) -> None:
        """Wrap `frame`. `added` holds extra columns by name, such as labels passed separately."""
        self.diagnostics = Diagnostics()
        self._frame = frame
        self._labels: dict[str, Any] = {}  # The frame's column label by normalized column name.
        for label in frame.columns.tolist():
            column = normalize_text(str(label))
            if column in self._labels:
                raise DslrError(f"{name} has two columns named {quote_text(column)}; rename one")
            self._labels[column] = label
        self._extra_columns = added or {}
        index = frame.index
        self._origin = Origin(
            name=name,
            format_location=lambda row_index: f"row {index[row_index]}",
            na_values=dialect.na,
            decimal_convention=DecimalConvention(user_separator=dialect.decimal),
            is_in_memory=True,
        )

    @cached_property
    def head(self) -> Table:
        """A table of all the rows, since columns are loaded lazily."""
        row_indices = sample_indices(len(self._frame), SAMPLE_ROWS)
        columns = {
            name: Column(
                partial(self._load_text, name), partial(self._load_cells, name, row_indices)
            )
            for name in self._labels
        }
        return Table(
            self._origin, {**columns, **self._extra_columns}, len(self._frame), row_indices
        )

    def read_table(self, selection: ColumnSelection) -> Table:
        columns = dict(self.head.columns)
        for name in self._labels.keys() & selection.text:
            columns[name] = replace(
                columns[name], order=_get_declared_order(self._get_series(name))
            )
        for name in self._labels.keys() & selection.inferred:
            series = self._get_series(name)
            numbers = _to_plain_numbers(series)
            columns[name] = replace(
                columns[name],
                plain_numbers=numbers,
                typed_numbers=numbers,
                exceeds_level_limit=series.dtype.type in (list, dict),  # Arrow's lists and structs.
                is_categorical=isinstance(series.dtype, pd.CategoricalDtype),
                order=_get_declared_order(series),
            )
        return replace(self.head, columns=columns)

    def iter_chunks(self, selection: ColumnSelection) -> Iterator[Table]:
        if len(self._frame) == 1 and (table := self._read_single_row()):
            yield table
            return
        yield from self.read_table(selection).iter_chunks(_CHUNK_ROWS)

    def has_string_dtype(self, name: str) -> bool:
        """Return whether the first non-missing value of column `name` is a string."""
        return name in self._labels and isinstance(self._get_series(name).dropna().iloc[0], str)

    def _read_single_row(self) -> Table | None:
        """Read a one-row frame without pandas' slow column access, for online prediction.

        Return None if a value may be a narrow float, which requires `_widen_floats`.
        """
        values = self._frame.to_numpy(object)[0].tolist()
        if any(map(_is_exact_float32, values)) and any(map(_is_narrow_float, self._frame.dtypes)):
            return None
        columns = dict(zip(self._labels, map(_create_scalar_column, values), strict=True))
        return replace(self.head, columns=columns)

    def _get_series(self, name: str) -> pd.Series[Any]:
        series: pd.Series[Any] = self._frame[self._labels[name]]
        return pd.Series(_widen_floats(series)) if _is_narrow_float(series.dtype) else series

    def _load_cells(self, name: str, row_indices: Ints) -> list[str]:
        return list(map(_format_cell, self._get_series(name).iloc[row_indices].tolist()))

    def _load_text(self, name: str) -> CategoricalArray:
        series = self._get_series(name)
        if len(series) > HEAD_ROWS:
            try:
                codes, values = pd.factorize(series)
                # A missing value has code -1, which selects the final "".
                cells = [*map(_format_cell, values.tolist()), ""]
                return CategoricalArray.from_cells(cells).take(codes)
            except TypeError, NotImplementedError:  # Unhashable values, such as lists.
                pass
        return CategoricalArray.from_cells(list(map(_format_cell, series.tolist())))


def _create_scalar_column(value: Any) -> Column:
    cells = [_format_cell(value)]
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    numbers = np.array([float(value)]) if is_number and not abs(value) > 1e308 else None
    return Column(partial(CategoricalArray.from_cells, cells), lambda: cells, numbers)


def _to_plain_numbers(series: pd.Series[Any]) -> Floats | None:
    """Return `series` as float64, with durations in days; None if non-numeric or infinite."""
    if series.dtype.kind == "m":
        series = series.dt.total_seconds() / pd.Timedelta(days=1).total_seconds()
    if series.dtype.kind not in "iuf":
        return None
    if isinstance(series.dtype, np.dtype):
        values: Floats = np.asarray(series.values, np.float64)
    else:
        values = series.to_numpy(np.float64, na_value=np.nan)
    return None if np.isinf(values).any() else values


def _get_declared_order(series: pd.Series[Any]) -> list[str]:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return [normalize_text(_format_cell(level)) for level in dtype.categories.tolist()]
    return []


def _is_exact_float32(value: object) -> bool:
    """Return whether `value` is representable as float32, as any widened narrow float is."""
    return isinstance(value, float | np.floating) and np.float32(value) == np.float64(value)


def _is_narrow_float(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8)


def _widen_floats(series: pd.Series[Any]) -> Floats:
    """Convert the narrow floats in `series` to float64 via their shortest round-trip decimal.

    A cast would turn the float32 0.1 into 0.10000000149. This returns 0.1, as in a CSV export.
    """
    narrow = series.to_numpy(f"f{series.dtype.itemsize}", na_value=np.nan)  # type: ignore[union-attr]
    wide = narrow.astype(np.float64)
    shortest = wide.copy()
    with np.errstate(all="ignore"):
        integer_digits = np.floor(np.log10(np.abs(wide))) + 1
        for significant_digits in range(9, np.finfo(narrow.dtype).precision - 1, -1):
            decimals = significant_digits - integer_digits
            # Positive powers of ten are exact, and negative ones are not.
            multiplier, divisor = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
            rounded = np.round(wide * multiplier / divisor) * divisor / multiplier
            np.copyto(shortest, rounded, where=rounded.astype(narrow.dtype) == narrow)
    return shortest


def _format_cell(value: object) -> str:
    is_missing = value is None or value is pd.NA or value is pd.NaT or str(value) == "nan"
    return "" if is_missing else str(value)
