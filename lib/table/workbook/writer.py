"""Excel output."""

import io
import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any

import numpy as np
lazy import xlsxwriter  # type: ignore[import-untyped]

from ...utils.diagnostics import Diagnostics
from ...utils.errors import DslrError
from ...utils.text import quote_text
from ..sheet import Sheet, SheetWriter

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_MAX_TEXT_LENGTH = 32_767  # In UTF-16 code units.
_MAX_DIGITS = 15
_MIN_YEAR = 1900
# Numbers that Excel displays unchanged: not 007, 1.10 or a long ID.
_PLAIN_NUMBER = re.compile(r"0|-?(?=.{1,15}$)(0(?=\.)|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_NUMBER_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",  # It precedes its base class, date.
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


@contextmanager
def open_workbook_writer(stream: IO[bytes], path: str) -> Iterator[SheetWriter]:
    """Yield a function that appends rows to a workbook, which is saved to `stream` on exit.

    The rows are buffered, so that too many fail before the slow serialization. `path` is used
    only in messages.
    """
    sheets: list[Sheet] = []

    def append_sheet(sheet: Sheet) -> None:
        sheets.append(sheet)
        if 1 + sum(map(len, sheets)) > _MAX_ROWS or len(sheet.columns) > _MAX_COLUMNS:
            raise DslrError(
                f"cannot write {path}: a sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} "
                "columns; use .csv or .parquet"
            )

    yield append_sheet
    stream.write(_serialize_workbook(sheets))


def _serialize_workbook(sheets: Sequence[Sheet]) -> bytes:
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as directory:
        options = {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        workbook = xlsxwriter.Workbook(content, options | {"remove_timezone": True})
        worksheet = workbook.add_worksheet("Predictions")
        worksheet.freeze_panes(1, 0)
        formats = {
            cls: workbook.add_format({"num_format": code}) for cls, code in _NUMBER_FORMATS.items()
        }
        try:
            for row_index, row in enumerate(_iter_rows(sheets)):
                _write_row(worksheet, row_index, row, formats)
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError of a temporary file.
        finally:
            # XlsxWriter leaves these open after an error, and Windows cannot remove an open file.
            for file in (worksheet.fh, worksheet.row_data_fh):
                with suppress(OSError):
                    file.close()
    return content.getvalue()


def _write_row(worksheet: Any, row_index: int, row: Sequence[Any], formats: dict[Any, Any]) -> None:
    """Write `row` with the method of each type, so that text never becomes a formula or a URL."""
    for column_index, value in enumerate(row):
        if isinstance(value, float):
            worksheet.write_number(row_index, column_index, value)
        elif isinstance(value, str):
            worksheet.write_string(row_index, column_index, value)
        elif isinstance(value, bool):
            worksheet.write_boolean(row_index, column_index, value)
        elif value is not None:
            cell_format = next(formats[cls] for cls in formats if isinstance(value, cls))
            worksheet.write_datetime(row_index, column_index, value, cell_format)


def _iter_rows(sheets: Sequence[Sheet]) -> Iterator[Sequence[Any]]:
    for index, sheet in enumerate(sheets):
        if index == 0:
            yield [_convert_text(name, name, sheet.diagnostics) for name in sheet.columns]
        yield from zip(*(_convert_column(sheet, name) for name in sheet.columns), strict=True)


def _convert_column(sheet: Sheet, name: str) -> list[Any]:
    """Return the cell values of column `name`. Untyped text that is a plain number becomes one."""
    column = sheet.columns[name]
    if isinstance(column, np.ndarray):
        return [value if math.isfinite(value) else None for value in column.tolist()]
    values: Iterator[Any]
    if typed_column := sheet.typed_columns.get(name):
        values = map(_convert_typed_value, typed_column.to_list(), column, strict=True)
    else:
        values = (float(text) if _PLAIN_NUMBER.fullmatch(text) else text for text in column)
    return [
        _convert_text(value, name, sheet.diagnostics) if isinstance(value, str) else value
        for value in values
    ]


def _convert_typed_value(value: Any, text: str) -> Any:
    """Return `value` as a type that Excel stores without loss, or else its `text`."""
    if value is None or isinstance(value, bool | str | time | timedelta):
        return value
    if isinstance(value, date) and value.year >= _MIN_YEAR:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return float(text)  # The text of a float32 is its shortest decimal.
    if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= _MAX_DIGITS:
        return float(value)
    return text


def _convert_text(text: str, column_name: str, diagnostics: Diagnostics) -> str | None:
    """Return `text` without lone surrogates and within the cell limit, or None if it is empty."""
    if text.isascii() and len(text) <= _MAX_TEXT_LENGTH:
        return text or None
    encoded = text.encode("utf-16-le", errors="replace")
    if len(encoded) > 2 * _MAX_TEXT_LENGTH:
        diagnostics.add(
            f"column {quote_text(column_name)}: truncated text to {_MAX_TEXT_LENGTH:,} characters, "
            "the limit of a workbook cell; .csv and .parquet keep all of it",
            row_count=1,
        )
    return encoded[: 2 * _MAX_TEXT_LENGTH].decode("utf-16-le", errors="ignore")
