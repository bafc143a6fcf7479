"""Block-wise CSV parsing: with pandas where possible, and otherwise with the strict parser."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ...options.dialect import Dialect
from ...utils.arrays import Ints
from ...utils.diagnostics import Diagnostics
from ...utils.threads import map_parallel
from ..categorical import CategoricalArray
from ..numerals import parse_plain_numbers
from ..table import HEAD_ROWS
from .layout import ParsedColumns, ParseSpec, read_layout
from .source import ByteSource
from .strict import Records, create_unclosed_quote_error, read_records
lazy from .fast import ParsedBlock, read_block
lazy from .rows import RawRows

_MAX_SMALL_FILE_BLOCKS = 2


@dataclass
class Block:
    """Consecutive rows of a file: their parsed columns, and lazy access to their raw cells."""

    row_count: int
    cells: ParsedColumns  # The columns of the parse spec.
    read_all_records: Callable[[], Records]
    # Parses only the rows at the specified indices. Set for blocks that took the fast path.
    read_selected_records: Callable[[Ints], Records] | None = None
    byte_count: int = 0

    @cached_property
    def records(self) -> Records:
        return self.read_all_records()

    def get_column(self, column_index: int) -> Sequence[str]:
        """Return the raw cells of the column at `column_index`."""
        return [row[column_index] for row in self.records.rows]

    def get_rows(self, row_indices: Ints) -> list[list[str]]:
        """Return the raw cells of the rows at `row_indices`."""
        if self.read_selected_records:
            return self.read_selected_records(row_indices).rows
        return [self.records.rows[index] for index in row_indices.tolist()]

    def iter_rows_from_end(self) -> Iterator[list[str]]:
        """Yield the raw cells of each row, starting with the last."""
        for row_index in reversed(range(self.row_count)):
            yield from self.get_rows(np.array([row_index]))

    def get_categorical(self, column_index: int) -> CategoricalArray:
        """Return the column at `column_index` as dictionary-encoded text."""
        cells = self.cells.get(column_index)
        return (
            cells
            if isinstance(cells, CategoricalArray)
            else CategoricalArray.from_cells(self.get_column(column_index))
        )


def report_skipped_rows(records: Records, diagnostics: Diagnostics) -> None:
    """Add a message to `diagnostics` for each kind of row that `records` skipped or truncated."""
    if records.repeated_header_count:
        diagnostics.add("skipped the header where it is repeated", records.repeated_header_count)
    if records.footer_count:
        diagnostics.add("skipped a line that only counts the rows above it")
    if records.trimmed_row_count:
        diagnostics.add(
            "--ragged: ignored cells past the last named column", records.trimmed_row_count
        )


class _ParseTask(NamedTuple):
    content: bytes
    parse_spec: ParseSpec


class BlockReader:
    """Reads the layout and the blocks of `source`. A small file avoids the slow pandas import."""

    def __init__(self, source: ByteSource, dialect: Dialect, diagnostics: Diagnostics) -> None:
        self.source, self.na_values = source, dialect.na
        raw_blocks = source.iter_blocks()
        prefetched = list(islice(raw_blocks, _MAX_SMALL_FILE_BLOCKS + 1))
        is_small = len(prefetched) <= _MAX_SMALL_FILE_BLOCKS
        first_block = b"".join(prefetched) if is_small else prefetched[0]
        self.small_file_content = first_block if is_small else None
        self.layout = read_layout(source, source.decode(first_block), dialect, diagnostics)
        self._first_pass_blocks: Iterator[bytes] | None = chain(prefetched, raw_blocks)
        self._first_line = self.layout.header_line_count + 1
        max_rows = None if is_small else HEAD_ROWS
        records = read_records(
            source, self.layout, self._strip_header(first_block), self._first_line, max_rows
        )
        if records.remainder and (is_small or not records.rows):
            raise create_unclosed_quote_error(source, records.next_line)
        if not records.rows:
            raise source.create_error("there is a header but no data; add rows below it")
        self._first_records = records
        head = Records(records.rows[:HEAD_ROWS], records.line_numbers[:HEAD_ROWS])
        self.head = Block(row_count=len(head.rows), cells={}, read_all_records=lambda: head)

    def iter_blocks(
        self, get_parse_spec: Callable[[], ParseSpec], diagnostics: Diagnostics
    ) -> Iterator[Block]:
        """Yield the non-empty blocks.

        `get_parse_spec` is called for each block, so the caller can drop columns during a pass.
        """
        if self.small_file_content:
            yield self._build_strict_block(self._first_records, get_parse_spec(), diagnostics)
            return

        def run_task(task: _ParseTask) -> tuple[_ParseTask, ParsedBlock | None]:
            return task, read_block(self.layout, task.content, task.parse_spec)

        tasks = (_ParseTask(content, get_parse_spec()) for content in self._iter_data_blocks())
        line_number = self._first_line
        remainder = b""  # A row whose quote was still open at the end of the previous block.
        for task, parsed in map_parallel(run_task, tasks, shared=True):
            content = remainder + task.content
            read_all_records = partial(read_records, self.source, self.layout, content, line_number)
            if parsed and not remainder:
                block = Block(
                    row_count=len(parsed.rows),
                    cells=self._convert_numeric_columns(parsed.cells, task.parse_spec),
                    read_all_records=read_all_records,
                    read_selected_records=partial(self._read_selected_records, parsed.rows),
                )
                line_number += parsed.rows.line_count
            else:
                block = self._build_strict_block(read_all_records(), task.parse_spec, diagnostics)
                line_number, remainder = block.records.next_line, block.records.remainder
            block.byte_count = len(task.content)
            if block.row_count:
                yield block
        if remainder:
            raise create_unclosed_quote_error(self.source, line_number)

    def _iter_data_blocks(self) -> Iterator[bytes]:
        """Yield the raw blocks without the header. The first pass reuses the prefetched ones."""
        raw_blocks = self._first_pass_blocks or self.source.iter_blocks()
        self._first_pass_blocks = None
        yield self._strip_header(next(raw_blocks))
        yield from raw_blocks

    def _read_selected_records(self, raw_rows: RawRows, row_indices: Ints) -> Records:
        return read_records(self.source, self.layout, raw_rows.join_rows(row_indices), first_line=0)

    def _strip_header(self, first_block: bytes) -> bytes:
        lines = first_block.split(b"\n", self.layout.header_line_count)
        return lines[-1] if len(lines) > self.layout.header_line_count else b""

    def _build_strict_block(
        self, records: Records, parse_spec: ParseSpec, diagnostics: Diagnostics
    ) -> Block:
        report_skipped_rows(records, diagnostics)
        block = Block(len(records.rows), {}, lambda: records)
        for index, separator in parse_spec.items():
            cells = block.get_column(index)
            numbers = parse_plain_numbers(cells, separator, self.na_values) if separator else None
            block.cells[index] = CategoricalArray.from_cells(cells) if numbers is None else numbers
        return block

    def _convert_numeric_columns(
        self, columns: ParsedColumns, parse_spec: ParseSpec
    ) -> ParsedColumns:
        """Convert in place the numeric columns of `parse_spec` that pandas returned as text.

        Those have an NA value or a decimal separator that was not passed to pandas.
        """
        for index, separator in parse_spec.items():
            if separator and isinstance(text := columns[index], CategoricalArray):
                numbers = parse_plain_numbers(text.levels, separator, self.na_values)
                columns[index] = text if numbers is None else numbers.take(text.codes)
        return columns
