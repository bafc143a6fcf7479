"""Conversion of the API's `data` argument to a Source, and of diagnostics to warnings."""

import contextlib
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..options.dialect import Dialect
from ..table import sources
from ..table.frame import DataFrameSource
from ..table.table import Source
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrWarning
from ..utils.text import escape_unprintable
from .keywords import Path, format_path

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__))


class PolarsFrame(Protocol):
    """The part of polars.DataFrame that is used, so that polars need not be imported."""

    def get_columns(self) -> Sequence[Any]: ...


Data = pd.DataFrame | PolarsFrame | Path | Sequence[Path]


def to_pandas(data: object) -> pd.DataFrame | None:
    """Return a pandas or polars `data` as a pandas frame, or else None. pyarrow is not needed."""
    if isinstance(data, pd.DataFrame):
        return data
    if not hasattr(data, "get_columns"):
        return None
    return pd.DataFrame(
        {column.name: _convert_polars_column(column) for column in data.get_columns()}, copy=False
    )


def _convert_polars_column(column: Any) -> Any:
    dtype = column.dtype
    if type(dtype).__name__ == "Enum":
        return pd.Categorical(column.to_list(), dtype.categories.to_list(), ordered=True)
    if time_zone := getattr(dtype, "time_zone", None):  # numpy holds the instants in UTC.
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(time_zone)
    if str(dtype) in ("Int128", "UInt128"):  # numpy has no such type.
        return np.array(column.to_list(), dtype=object)
    if dtype.is_integer() and column.null_count():  # numpy would convert these to floats.
        return pd.array(column.to_list(), dtype=str(dtype))
    return list(map(str, column.to_list())) if dtype.is_nested() else column.to_numpy()


def get_paths(data: object) -> list[str]:
    """Return the path or paths in `data` as strings, or [] if it is a frame."""
    if isinstance(data, pd.DataFrame) or hasattr(data, "get_columns"):
        return []
    return (
        list(map(format_path, data))
        if isinstance(data, list | tuple) and data
        else [format_path(data)]
    )


def open_source(data: Data, dialect: Dialect, is_single_pass: bool = False) -> Source:
    """Open `data` with `dialect`. `is_single_pass` allows a pipe to be streamed."""
    frame = to_pandas(data)
    if frame is not None:
        return DataFrameSource(frame, dialect)
    first_path, *other_paths = get_paths(data)
    if other_paths:
        return sources.open_files([first_path, *other_paths], dialect)
    return sources.open_file(first_path, dialect, is_single_pass)


def get_index(data: Data) -> pd.Index[Any] | None:
    """Return the index of `data` if it is a pandas frame, or else None."""
    return data.index if isinstance(data, pd.DataFrame) else None


@contextmanager
def emit_diagnostics_as_warnings() -> Iterator[Diagnostics]:
    """Yield a Diagnostics, and emit each of its messages as a DslrWarning on normal exit."""
    diagnostics = Diagnostics()
    with np.errstate(all="ignore"):  # Results are checked for overflow.
        yield diagnostics
    for message in diagnostics:
        warnings.warn(
            escape_unprintable(message), DslrWarning, stacklevel=_find_caller_stack_level()
        )


def _find_caller_stack_level() -> int:
    """Return the stacklevel of the user's call. The first two frames are the context manager's."""
    level, frame = 3, sys._getframe(3)
    while frame.f_back and frame.f_code.co_filename.startswith(
        (_PACKAGE_DIRECTORY, contextlib.__file__)
    ):
        level, frame = level + 1, frame.f_back
    return level
