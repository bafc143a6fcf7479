"""Concatenation of a large file's blocks into columns, with a systematic sample of its rows."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...utils.arrays import Floats, Ints, sample_indices
from ..categorical import CategoricalArray
from ..table import MAX_LEVELS
from .blocks import Block
from .layout import ParsedColumns, ParseSpec

_SAMPLE_ROWS, _SAMPLE_CELLS = 2500, 100_000


class RowSample:
    """Evenly spaced rows of a sequence of blocks, as raw cells. The rows are parsed lazily."""

    def __init__(self) -> None:
        self.row_indices: Ints = np.arange(0)
        self._rows: list[list[str]] = []
        self._pending: list[tuple[Block, Ints]] = []

    def add_block(self, block: Block, row_offset: int, max_rows: int) -> None:
        """Sample at most `max_rows` rows of `block`, whose first row has index `row_offset`."""
        block_indices = sample_indices(block.row_count, max_rows)
        self.row_indices = np.append(self.row_indices, row_offset + block_indices)
        self._pending.append((block, block_indices))

    def parse_pending_rows(self) -> None:
        """Parse the sampled rows of the pending blocks, and release those blocks."""
        for block, block_indices in self._pending:
            self._rows += block.get_rows(block_indices)
        self._pending.clear()

    def get_column(self, column_index: int) -> Sequence[str]:
        """Return the sampled cells of the column at `column_index`."""
        return self._columns[column_index]

    @cached_property
    def _columns(self) -> list[tuple[str, ...]]:
        self.parse_pending_rows()
        return list(zip(*self._rows, strict=True))


class ColumnAccumulator:
    """Accumulates the columns of `parse_spec` over the blocks of a file of `file_bytes` bytes.

    A column is discarded if its type changes between blocks, or if it is in `optional_indices`
    and has more than 2 * MAX_LEVELS levels.
    """

    last_block: Block

    def __init__(
        self,
        parse_spec: ParseSpec,
        optional_indices: Collection[int],
        file_bytes: int,
        column_count: int,
    ) -> None:
        self.row_count = 0
        self.sample = RowSample()
        self._parse_spec = parse_spec
        self._optional_indices = optional_indices
        self._file_bytes = file_bytes
        self._sample_size = min(_SAMPLE_CELLS / column_count, _SAMPLE_ROWS)
        self._expected_row_count = 0
        self._buffers: dict[int, _ColumnBuffer] = {}
        self._discarded_indices: set[int] = set()

    def get_parse_spec(self) -> ParseSpec:
        """Return the parse spec without the discarded columns."""
        return {
            index: separator
            for index, separator in self._parse_spec.items()
            if index not in self._discarded_indices
        }

    def add_block(self, block: Block) -> None:
        """Append the parsed columns of `block`, and sample its rows."""
        if not self.row_count:
            block_count = max(self._file_bytes / block.byte_count, 2)
            self._expected_row_count = int(1.1 * block.row_count * block_count)
            for index, cells in block.cells.items():
                self._buffers[index] = _ColumnBuffer(cells, capacity=self._expected_row_count)
        for index, buffer in list(self._buffers.items()):
            has_same_type = buffer.write_cells(block.cells[index], start=self.row_count)
            is_free_text = index in self._optional_indices and len(buffer.levels) > 2 * MAX_LEVELS
            if is_free_text or not has_same_type:
                self._discarded_indices.add(index)
                del self._buffers[index]
        proportion = block.row_count / self._expected_row_count
        self.sample.add_block(
            block, row_offset=self.row_count, max_rows=math.ceil(proportion * self._sample_size)
        )
        self.sample.parse_pending_rows()  # Otherwise the sample would keep every block in memory.
        self.row_count += block.row_count
        self.last_block = block

    def concatenate_columns(self) -> ParsedColumns:
        """Return the accumulated columns by column index."""
        return {index: buffer.to_array(self.row_count) for index, buffer in self._buffers.items()}


class _ColumnBuffer:
    """A growable column, filled in place: concatenating chunks would double the peak memory."""

    def __init__(self, first_cells: Floats | CategoricalArray, capacity: int) -> None:
        self.is_text = isinstance(first_cells, CategoricalArray)
        self.values: NDArray[Any] = np.empty(capacity, np.int32 if self.is_text else np.float64)
        self.levels: dict[str, int] = {}

    def write_cells(self, cells: Floats | CategoricalArray, start: int) -> bool:
        """Write `cells` from row `start`. Return False if their type differs from the buffer's."""
        if isinstance(cells, CategoricalArray) != self.is_text:
            return False
        if isinstance(cells, CategoricalArray):
            codes = [self.levels.setdefault(level, len(self.levels)) for level in cells.levels]
            cells = np.array(codes, dtype=self.values.dtype).take(cells.codes)
        end = start + len(cells)
        if end > len(self.values):
            resized = np.empty(2 * end, self.values.dtype)
            resized[:start] = self.values[:start]
            self.values = resized
        self.values[start:end] = cells
        return True

    def to_array(self, row_count: int) -> Floats | CategoricalArray:
        """Return a view of the first `row_count` rows."""
        return (
            CategoricalArray(self.values[:row_count], list(self.levels))
            if self.is_text
            else self.values[:row_count]
        )
