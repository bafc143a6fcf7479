"""Selection of a workbook's sheet, and loading of its cells."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

lazy import python_calamine

from ...utils.errors import DslrError
from ...utils.extras import require_package
from ...utils.text import find_name, format_list, normalize_text, quote_text, suggest_name
from ..csv.sniffing import MAX_RECORDS
from . import archive
from .archive import CellIndex, CellRange

# python-calamine returns an OpenDocument duration of 24 hours or more as this string.
_ODS_DURATION = re.compile(r"(-?)PT(\d+)H(\d+)M([\d.]+)S")


@dataclass(frozen=True)
class Worksheet:
    """The cells of one sheet, from A1. An empty cell or an error value is ""."""

    rows: list[list[Any]]
    merged_ranges: list[CellRange]
    uncached_formulas: dict[CellIndex, str]  # The A1 reference of each.


class Workbook:
    """The workbook `path`, and its sheet `requested_name` or else its first visible sheet."""

    def __init__(self, path: str, requested_name: str | None) -> None:
        require_package("python-calamine", path)
        self._path = path
        with self._open() as workbook:
            names: list[str] = workbook.sheet_names
            visible_names = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if sheet.visible == python_calamine.SheetVisibleEnum.Visible
                and sheet.typ == python_calamine.SheetTypeEnum.WorkSheet
            ]
            default_name = (visible_names or names)[0]
        name = find_name(requested_name, names) if requested_name else default_name
        if name is None:
            assert requested_name
            raise DslrError(
                f"{path}: no sheet {quote_text(requested_name)} (--sheet); "
                f"{suggest_name(requested_name, names)}"
            )
        self.sheet_name = name
        self.other_sheet_names = [other for other in visible_names if other != name]

    def describe_sheets(self) -> str:
        """Return a message that names the selected sheet and the other visible sheets."""
        return (
            f"read the sheet {quote_text(self.sheet_name)}; "
            f"--sheet names another: {format_list(self.other_sheet_names)}"
        )

    def suggest_sheet(self, column_name: str) -> str | None:
        """Return advice that names another sheet with `column_name` in its first rows, if any."""
        for sheet_name in self.other_sheet_names:
            with suppress(DslrError):
                rows = self.load_sheet(sheet_name, MAX_RECORDS).rows
                if find_name(
                    column_name, [normalize_text(str(cell)) for row in rows for cell in row]
                ):
                    return (
                        f"it is not in the sheet {quote_text(self.sheet_name)}; "
                        f"pass --sheet {quote_text(sheet_name)}, which has it"
                    )
        return None

    def load_sheet(self, sheet_name: str, max_rows: int | None = None) -> Worksheet:
        """Return the first `max_rows` rows of `sheet_name`; by default, all."""
        path = self._path
        is_ods = path.lower().endswith(".ods")
        uncached_formulas = {}
        with self._open() as workbook:
            if path.lower().endswith((".xlsx", ".xlsm")):
                sheet_xml = archive.read_sheet_xml(path, sheet_name)
                archive.validate_sheet_extent(path, sheet_xml)
                uncached_formulas = archive.find_uncached_formulas(path, sheet_xml)
                del sheet_xml
            sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=not is_ods)
            rows = sheet.to_python(skip_empty_area=False, nrows=max_rows)
            if not is_ods:
                return Worksheet(rows, sheet.merged_cell_ranges, uncached_formulas)
            rows = [list(map(_parse_ods_duration, row)) for row in rows]
            return Worksheet(rows, archive.read_ods_merged_ranges(path, sheet_name), {})

    @contextmanager
    def _open(self) -> Iterator[python_calamine.CalamineWorkbook]:
        try:
            with python_calamine.load_workbook(self._path) as workbook:
                yield workbook
        except DslrError, MemoryError:
            raise
        except Exception as error:  # A corrupt workbook raises many different exception types.
            cause = str(error).partition("\n")[0]
            raise DslrError(
                f"cannot read {self._path}: {cause}; give the path of an unencrypted workbook in "
                "the format of its suffix"
            ) from error


def _parse_ods_duration(cell: Any) -> Any:
    if not (isinstance(cell, str) and (match := _ODS_DURATION.fullmatch(cell))):
        return cell
    duration = timedelta(hours=int(match[2]), minutes=int(match[3]), seconds=float(match[4]))
    return -duration if match[1] else duration
