"""A CSV file as a Source, read as one table or in chunks."""

import zlib
from collections.abc import Callable, Collection, Iterator
from functools import partial

from ...options.dialect import Dialect
from ...utils.diagnostics import Diagnostics
from ..categorical import CategoricalArray
from ..number_format import DecimalConvention, infer_decimal_separator
from ..numerals import parse_numeral, parse_plain_numbers
from ..table import SAMPLE_ROWS, Column, ColumnSelection, Origin, Table
from .accumulator import ColumnAccumulator, RowSample
from .blocks import Block, BlockReader
from .layout import ParsedColumns, ParseSpec
from .source import ByteSource
from .totals import drop_totals_rows


class CsvFile:
    """A Source backed by the CSV file `path`.

    With `single_pass`, the caller makes a single call to `iter_chunks`, so a pipe can be streamed.
    """

    def __init__(self, path: str, dialect: Dialect, single_pass: bool = False) -> None:
        self.diagnostics = Diagnostics()
        self._reader = BlockReader(
            ByteSource(path, dialect, single_pass), dialect, self.diagnostics
        )
        self._layout = self._reader.layout
        self._decimal_convention = DecimalConvention(
            "," if self._layout.separator == ";" else ".", dialect.decimal
        )
        self.head = self._build_chunk(self._reader.head, {})

    @property
    def checksum(self) -> int | None:
        """The CRC-32 of a small file's content with normalized line endings; else None."""
        return (
            zlib.crc32(self._reader.small_file_content) if self._reader.small_file_content else None
        )

    def iter_chunks(self, selection: ColumnSelection) -> Iterator[Table]:
        parse_spec = self._build_parse_spec(selection)
        blocks = self._reader.iter_blocks(lambda: parse_spec, self.diagnostics)
        block = next(blocks, None)
        while block:
            table, next_block = self._build_chunk(block, parse_spec), next(blocks, None)
            if next_block is None:
                table = drop_totals_rows(
                    table, block.iter_rows_from_end(), selection.known_labels, self.diagnostics
                )
            yield table
            block = next_block

    def read_table(self, selection: ColumnSelection) -> Table:
        if self._reader.small_file_content:
            return next(self.iter_chunks(selection))
        parse_spec = self._build_parse_spec(selection)
        optional_indices = set(parse_spec).difference(self._find_column_indices(selection.text))
        accumulator = self._accumulate_columns(parse_spec, optional_indices, self.diagnostics)
        parsed_columns = accumulator.concatenate_columns()

        def load_text(index: int) -> CategoricalArray:
            cells = parsed_columns.get(index)
            if not isinstance(cells, CategoricalArray):
                second_pass = self._accumulate_columns({index: None}, (), Diagnostics())
                cells = second_pass.concatenate_columns()[index]
            assert isinstance(cells, CategoricalArray)
            return cells

        table = self._build_table(
            accumulator.row_count,
            parsed_columns,
            parse_spec,
            load_text,
            accumulator.sample,
            self._find_line_number,
        )
        for index, decimal_separator in parse_spec.items():
            column = table.columns[self._layout.names[index]]
            column.exceeds_level_limit = not decimal_separator and index not in parsed_columns
        return drop_totals_rows(
            table,
            accumulator.last_block.iter_rows_from_end(),
            selection.known_labels,
            self.diagnostics,
        )

    def _find_column_indices(self, names: Collection[str]) -> list[int]:
        requested_names = set(names)
        return [index for index, name in enumerate(self._layout.names) if name in requested_names]

    def _build_parse_spec(self, selection: ColumnSelection) -> ParseSpec:
        parse_spec: ParseSpec = {
            index: self._detect_decimal_separator(index)
            for index in self._find_column_indices(selection.inferred)
        }
        return parse_spec | dict.fromkeys(self._find_column_indices(selection.text))

    def _detect_decimal_separator(self, column_index: int) -> str | None:
        """Return the separator with which the column's first rows are bare numbers, or None."""
        cells, na_values = self._reader.head.get_column(column_index), self._reader.na_values
        default_separator, user_separator = self._decimal_convention
        if parse_plain_numbers(cells, user_separator or default_separator, na_values) is not None:
            return user_separator or default_separator
        other_separator = "," if default_separator == "." else "."
        if user_separator or parse_plain_numbers(cells, other_separator, na_values) is None:
            return None
        numerals = (parse_numeral(cell.strip()) for cell in cells)
        return other_separator if infer_decimal_separator(numerals) else None

    def _build_chunk(self, block: Block, parse_spec: ParseSpec) -> Table:
        sample = RowSample()
        sample.add_block(block, row_offset=0, max_rows=SAMPLE_ROWS)
        return self._build_table(
            block.row_count,
            block.cells,
            parse_spec,
            block.get_categorical,
            sample,
            lambda row_index: block.records.line_numbers[row_index],
        )

    def _build_table(
        self,
        row_count: int,
        parsed_columns: ParsedColumns,
        parse_spec: ParseSpec,
        load_text: Callable[[int], CategoricalArray],
        sample: RowSample,
        get_line_number: Callable[[int], int],
    ) -> Table:
        columns = {}
        for index, name in enumerate(self._layout.names):
            cells = parsed_columns.get(index)
            columns[name] = Column(
                load=partial(load_text, index),
                load_sample=partial(sample.get_column, index),
                plain_numbers=None if isinstance(cells, CategoricalArray) else cells,
                decimal_separator=parse_spec.get(index),
                is_named=name not in self._layout.unnamed,
            )
        origin = Origin(
            self._reader.source.name,
            lambda row_index: f"line {get_line_number(row_index)}",
            self._reader.na_values,
            self._decimal_convention,
        )
        return Table(origin, columns, row_count, sample.row_indices)

    def _accumulate_columns(
        self, parse_spec: ParseSpec, optional_indices: Collection[int], diagnostics: Diagnostics
    ) -> ColumnAccumulator:
        accumulator = ColumnAccumulator(
            parse_spec, optional_indices, self._reader.source.size, len(self._layout.names)
        )
        for block in self._reader.iter_blocks(accumulator.get_parse_spec, diagnostics):
            accumulator.add_block(block)
        return accumulator

    def _find_line_number(self, row_index: int) -> int:
        """Return the line number of `row_index`, which requires another pass over the file."""
        for block in self._reader.iter_blocks(lambda: {0: None}, Diagnostics()):
            if row_index < block.row_count:
                return block.records.line_numbers[row_index]
            row_index -= block.row_count
        raise self._reader.source.create_error("the file changed while it was read; run this again")
