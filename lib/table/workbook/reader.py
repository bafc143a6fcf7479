"""A sheet of a workbook as a Source. Titles, the header and totals are detected as in CSV."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ...options.dialect import Dialect
from ...utils.arrays import sample_indices
from ...utils.diagnostics import Diagnostics
from ...utils.errors import DslrError
from ...utils.text import quote_text
from ..csv.blocks import report_skipped_rows
from ..csv.layout import MAX_LINES, CsvLayout, read_layout
from ..csv.sniffing import is_footer
from ..csv.source import ByteSource
from ..csv.strict import Records, is_empty_row, is_header_row
from ..csv.totals import drop_totals_rows, is_totals_label
from ..number_format import DecimalConvention
from ..table import HEAD_ROWS, SAMPLE_ROWS, ColumnSelection, Origin, Table
from .archive import CellRange
from .cells import create_column, format_cell, set_numbers
from .worksheet import Workbook


class WorkbookFile:
    """A Source backed by one sheet of the workbook `path`. Its rows are called lines, as in CSV."""

    checksum = None

    def __init__(self, path: str, dialect: Dialect) -> None:
        self.diagnostics = Diagnostics()
        self._path, self._dialect = path, dialect
        workbook = Workbook(path, dialect.sheet)
        sheet = workbook.load_sheet(workbook.sheet_name)
        has_alternatives = bool(workbook.other_sheet_names) and not dialect.sheet
        if has_alternatives:
            self.diagnostics.add(f"{path}: {workbook.describe_sheets()}")
        self._origin = Origin(
            path,
            lambda row_index: f"line {self._row_indices[row_index] + 1}",
            dialect.na,
            DecimalConvention(user_separator=dialect.decimal),
            suggest_other_table=workbook.suggest_sheet,
        )
        self._uncached_formulas = sheet.uncached_formulas
        try:
            self._fill_merged_ranges(sheet.rows, sheet.merged_ranges)
            self._layout, column_indices = self._read_layout(sheet.rows, self.diagnostics)
            self._row_indices = self._find_data_rows(sheet.rows, column_indices)
        except DslrError as error:
            if has_alternatives:
                raise DslrError(f"{error} ({workbook.describe_sheets()})") from error
            raise
        self._column_indices = dict(zip(self._layout.names, column_indices, strict=False))
        sheet_columns = list(zip(*map(sheet.rows.__getitem__, self._row_indices), strict=True))
        self._cells = {name: sheet_columns[index] for name, index in self._column_indices.items()}
        for index in column_indices[len(self._cells) :]:
            if cell_count := len(self._row_indices) - sheet_columns[index].count(""):
                self.diagnostics.add("ignored cells past the last named column", cell_count)

    @cached_property
    def head(self) -> Table:
        return self._build_table(min(HEAD_ROWS, len(self._row_indices)))

    def read_table(self, selection: ColumnSelection) -> Table:
        table = self._build_table(len(self._row_indices))
        for name in self._cells.keys() & set(selection.inferred).difference(selection.text):
            separator = self._dialect.decimal or "."
            set_numbers(table.columns[name], self._cells[name], separator, self._dialect.na)
        rows_from_end = (
            [format_cell(cells[row_index]) for cells in self._cells.values()]
            for row_index in reversed(range(len(table)))
        )
        table = drop_totals_rows(table, rows_from_end, selection.known_labels, self.diagnostics)
        self._validate_formulas({*selection.inferred, *selection.text}, len(table))
        return table

    def iter_chunks(self, selection: ColumnSelection) -> Iterator[Table]:
        yield self.read_table(selection)

    def _build_table(self, row_count: int) -> Table:
        sampled_indices = sample_indices(row_count, SAMPLE_ROWS)
        columns = {
            name: create_column(cells[:row_count], sampled_indices)
            for name, cells in self._cells.items()
        }
        for name in self._layout.unnamed:
            columns[name].is_named = False
        return Table(self._origin, columns, row_count, sampled_indices)

    def _fill_merged_ranges(self, rows: list[list[Any]], ranges: Sequence[CellRange]) -> None:
        """Copy the value of each of `ranges` to its empty cells in `rows`.

        A title, a footnote or a totals label is not copied across columns, so that it is detected.
        """
        wide_ranges = []
        for (top, left), (bottom, right) in ranges:
            if top < len(rows) and left < len(rows[top]):
                for row_index in range(top + 1, min(bottom + 1, len(rows))):
                    if rows[row_index][left] != "":  # pandas' .ods ranges overrun the next value.
                        break
                    rows[row_index][left] = rows[top][left]
                if right > left:
                    wide_ranges.append((top, bottom, left, min(right + 1, len(rows[top]))))
        if not wide_ranges:
            return
        header_index = self._read_layout(rows, Diagnostics())[0].header_line_count - 1
        for top, bottom, left, stop in wide_ranges:
            for row in rows[max(top, header_index) : bottom + 1]:
                is_only_value = row.count("") >= len(row) - 1
                if not (is_only_value or is_totals_label(format_cell(row[left]).strip())):
                    row[left:stop] = [row[left] if cell == "" else cell for cell in row[left:stop]]

    def _read_layout(
        self, rows: list[list[Any]], diagnostics: Diagnostics
    ) -> tuple[CsvLayout, list[int]]:
        """Return the layout of `rows`, and the indices of the columns that are not empty."""
        column_indices = [
            index
            for index in range(len(rows[0]) if rows else 0)
            if any(row[index] != "" for row in rows)
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [" ".join(format_cell(row[index]).splitlines()) for index in column_indices]
            for row in rows[: (self._dialect.skip or 0) + MAX_LINES]
        )
        dialect = replace(self._dialect, sep=",")
        source = ByteSource(self._path, dialect, single_pass=True)
        return read_layout(source, text.getvalue(), dialect, diagnostics), column_indices

    def _find_data_rows(self, rows: list[list[Any]], column_indices: list[int]) -> list[int]:
        """Return the indices of the `rows` below the header, except blanks, headers and footers."""
        layout, skipped = self._layout, Records()
        named_indices = column_indices[: len(layout.names)]
        header = rows[layout.header_line_count - 1] if layout.header_line_count else []
        has_numeric_header = float in map(type, header)
        row_indices = []
        for row_index, row in enumerate(rows[layout.header_line_count :], layout.header_line_count):
            # Fast path: a row with a number is data, and needs no formatting.
            if has_numeric_header or float not in map(type, row[: named_indices[-1] + 1]):
                fields = [format_cell(row[index]) for index in column_indices]
                if is_empty_row(fields[: len(named_indices)]):
                    continue
                if is_header_row(layout, fields):
                    skipped.repeated_header_count += 1
                    continue
                if is_footer(fields):
                    skipped.footer_count += 1
                    continue
            row_indices.append(row_index)
        if not row_indices:
            raise self._origin.create_error("there is a header but no data; add rows below it")
        report_skipped_rows(skipped, self.diagnostics)
        return row_indices

    def _validate_formulas(self, column_names: Collection[str], row_count: int) -> None:
        """Raise if `column_names` have an unevaluated formula in the first `row_count` rows."""
        if not (self._uncached_formulas and row_count):
            return
        names = {self._column_indices[name]: name for name in column_names if name in self._cells}
        data_row_indices = set(self._row_indices[:row_count])
        for (row_index, column_index), reference in self._uncached_formulas.items():
            if row_index in data_row_indices and column_index in names:
                raise self._origin.create_error(
                    f"the formula in cell {reference} (column {quote_text(names[column_index])}) "
                    "has no stored result; recalculate and save the workbook in Excel or "
                    "LibreOffice, or train without the column (--drop)"
                )
