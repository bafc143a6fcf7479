"""Opening files as a Source. The file suffix determines the format."""

import os
from collections.abc import Sequence

from ..options.dialect import Dialect
from ..utils.errors import DslrError
from ..utils.files import is_same_file
from .csv.reader import CsvFile
from .table import Source
lazy from .joined import ConcatenatedSource
lazy from .parquet import ParquetFile
lazy from .workbook.reader import WorkbookFile


def open_files(paths: Sequence[str], dialect: Dialect) -> Source:
    """Open `paths` with `dialect` as one source, concatenating their rows by column name."""
    for index, path in enumerate(paths):
        if any(is_same_file(path, earlier_path) for earlier_path in paths[:index]):
            raise DslrError(f"{path} is given twice, so its rows would count twice; name it once")
    if len(paths) == 1:
        return open_file(paths[0], dialect)
    return ConcatenatedSource([open_file(path, dialect, is_joined=True) for path in paths])


def open_file(
    path: str, dialect: Dialect, single_pass: bool = False, is_joined: bool = False
) -> Source:
    """Open the Parquet file or directory, the workbook or the CSV file `path` with `dialect`.

    With `single_pass`, the caller makes a single call to `iter_chunks`, so a pipe can be streamed.
    `is_joined` means that the file is one of several.
    """
    if path.lower().endswith(".parquet") or os.path.isdir(path):
        return ParquetFile(path, dialect, is_joined)
    if path.lower().endswith((".xlsx", ".xlsm", ".xls", ".ods")):
        return WorkbookFile(path, dialect)
    return CsvFile(path, dialect, single_pass)
