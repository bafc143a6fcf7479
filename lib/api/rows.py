"""Conversion of a single row, given as a dict or a Series, to a DataFrame."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..utils.errors import DslrError
from ..utils.text import quote_text
from .data import Data

if TYPE_CHECKING:
    type Row = Mapping[Any, Any] | pd.Series[Any]
else:  # pd.Series is not subscriptable at run time, when `inspect` evaluates annotations.
    Row = Mapping | pd.Series


def convert_row_to_frame(data: Data | Row) -> Data:
    """Return a dict or a Series as a frame of one row, and any other `data` unchanged.

    The row's index label is the name of a Series, or else 0.
    """
    if isinstance(data, list | tuple) and any(isinstance(item, Mapping) for item in data):
        raise DslrError("a dict is one row; pass several rows as a DataFrame")
    if not isinstance(data, Mapping | pd.Series):
        return data
    for name, value in data.items():
        if pd.api.types.is_list_like(value):
            raise DslrError(
                f"a row has one value per column, but {quote_text(str(name))} holds a "
                f"{type(value).__name__}; pass several rows as a DataFrame"
            )
    if isinstance(data, pd.Series):
        return data.to_frame().T.infer_objects()
    return pd.DataFrame([dict(data)])
