"""The argument X of Classifier: a frame, an array or a sparse matrix."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..encoders.csr_block import CsrBlock
from ..options.dialect import Dialect
from ..table.arrays import ArraySource, create_numeric_column
from ..table.frame import DataFrameSource
from ..table.table import Column, Source
from ..utils.arrays import Floats, split_into_slices
from ..utils.text import normalize_text
from .arrays import convert_features, convert_sparse_features, create_non_finite_error
from .data import to_pandas

_NO_COLUMNS: Mapping[str, Column] = {}
_MAX_CHUNK_CELLS = 1 << 21


def name_array_columns(column_count: int) -> list[str]:
    """Return the names of an array's `column_count` columns: x0, x1 and so on."""
    return [f"x{index}" for index in range(column_count)]


@dataclass(frozen=True)
class Features:
    """`X`, held as a `frame`, as an array's `columns`, or as a sparse `block` without `names`."""

    names: list[str]
    row_count: int
    frame: pd.DataFrame | None = None
    columns: Sequence[Floats] = ()
    block: CsrBlock | None = None

    @classmethod
    def from_input(cls, X: Any) -> Features:
        """Validate and convert `X`."""
        frame = to_pandas(X)
        if frame is not None:
            return cls(
                [normalize_text(str(label)) for label in frame.columns], len(frame), frame=frame
            )
        if hasattr(X, "tocsr"):
            return cls([], X.shape[0], block=convert_sparse_features(X))
        columns = list(convert_features(X))
        return cls(name_array_columns(len(columns)), len(columns[0]), columns=columns)

    @property
    def column_count(self) -> int:
        return self.block.span.stop if self.block else len(self.names)

    @property
    def has_string_names(self) -> bool:
        return self.frame is not None and all(isinstance(name, str) for name in self.frame.columns)

    def rename_columns(self, names: list[str]) -> Features:
        """Return the features with their columns called `names`."""
        frame = None if self.frame is None else self.frame.set_axis(names, axis=1)
        return replace(self, names=names, frame=frame)

    def to_source(
        self, dialect: Dialect, extra_columns: Mapping[str, Column] = _NO_COLUMNS
    ) -> Source:
        """Return a source of the `frame` or the `columns`, followed by `extra_columns`."""
        if self.frame is not None:
            return DataFrameSource(self.frame, dialect, added=extra_columns)
        columns = dict(zip(self.names, map(create_numeric_column, self.columns), strict=True))
        return ArraySource({**columns, **extra_columns}, self.row_count, dialect.na)

    def iter_dense_chunks(self) -> Iterator[Features]:
        """Yield the rows of a sparse `block` as arrays of bounded size, or else yield self."""
        if self.block is None:
            yield self
            return
        for rows in split_into_slices(self.row_count, _MAX_CHUNK_CELLS // self.column_count + 1):
            chunk = self.block.take(rows)
            columns = np.zeros((self.column_count, len(chunk.row_starts) - 1))
            chunk.write_into(columns.T)
            yield Features(self.names, columns.shape[1], columns=list(columns))

    def compute_linear_scores(self, theta: Floats) -> Floats:
        """Return θᵀx, shape (k, n), for `theta` of shape (k, 1 + d), without imputation."""
        intercepts, slopes = theta[:, :1], theta[:, 1:]
        if self.block:
            return intercepts + self.block.compute_scores(slopes)
        x = np.array(self.columns) if self.frame is None else convert_features(self.frame)
        if not (is_finite := np.isfinite(x)).all():
            raise create_non_finite_error(*np.argwhere(~is_finite.T)[0].tolist())
        scores: Floats = intercepts + slopes @ x
        return scores
