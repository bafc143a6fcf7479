"""Inspection of a workbook's XML, for the properties that python-calamine does not report."""

import posixpath
import re
import zipfile
from collections.abc import Iterable
from xml.etree import ElementTree

from ...utils.errors import DslrError

CellIndex = tuple[int, int]  # The zero-based row and column.
CellRange = tuple[CellIndex, CellIndex]  # The first and last cell.

_MAX_SPARSE_CELLS = 10_000_000  # python-calamine allocates 32 bytes per cell, empty or not.
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_CELL_START = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"'
_NON_EMPTY_CELL = _CELL_START + rb"[^>]*(?<!/)>(?!</)"
_FORMULA = re.compile(rb"<(?:\w+:)?f(?: [^>]*)?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v>([^<]*))?")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_sheet_xml(path: str, sheet_name: str) -> bytes:
    """Return the XML of `sheet_name` in the Office Open XML workbook `path`."""
    with zipfile.ZipFile(path) as archive:
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        sheet = next(sheet for sheet in sheets if sheet.get("name") == sheet_name)
        relationship_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {element.get("Id"): element.attrib["Target"] for element in relationships}
        return archive.read(posixpath.join("/xl", targets[relationship_id]).lstrip("/"))


def validate_sheet_extent(source_name: str, sheet_xml: bytes) -> None:
    """Raise if a stray cell makes the used range of `sheet_xml` huge and almost empty."""
    max_cell_count = max(_MAX_SPARSE_CELLS, len(sheet_xml))
    dimension = _DIMENSION.search(sheet_xml, endpos=4096)
    if not dimension or _count_cells([_parse_reference(*dimension.groups())]) <= max_cell_count:
        return
    # The declared dimension also spans cells that have only a style, which are not allocated.
    references = {
        _parse_reference(letters, digits): (letters + digits).decode()
        for letters, digits in re.findall(_NON_EMPTY_CELL, sheet_xml)
    }
    if (cell_count := _count_cells(references)) <= max_cell_count:
        return
    # The outlier is on the axis with the lower proportion of used indices.
    used_indices = [set(indices) for indices in zip(*references, strict=True)]
    densities = [len(indices) / (max(indices) + 1) for indices in used_indices]
    axis = densities.index(min(densities))
    stray_reference = references[max(references, key=lambda cell: cell[axis])]
    raise DslrError(
        f"{source_name}: cell {stray_reference} extends the sheet to {cell_count:,} cells, almost "
        "all empty; delete that cell, or copy the table to a new sheet"
    )


def find_uncached_formulas(path: str, sheet_xml: bytes) -> dict[CellIndex, str]:
    """Return the A1 reference of each cell of `sheet_xml` whose formula was never evaluated.

    Such a cell has no value, or the placeholder 0 if every formula has it and the workbook `path`
    requests recalculation on load, as XlsxWriter's do.
    """
    if not re.search(rb"f>(?<=[/:]f>)", sheet_xml):  # Fast path: no formula end tag.
        return {}
    formulas = list(_FORMULA.finditer(sheet_xml))
    with zipfile.ZipFile(path) as archive:
        needs_recalculation = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    has_placeholders = needs_recalculation and all(formula[1] == b"0" for formula in formulas)
    references = {}
    for formula in formulas:
        if formula[1] and not has_placeholders:
            continue
        start_tag = sheet_xml[sheet_xml.rfind(b"<", 0, formula.start()) : formula.start()]
        is_empty_string = b't="str"' in start_tag
        if not is_empty_string and (cell := re.match(_CELL_START, start_tag)):
            references[_parse_reference(*cell.groups())] = (cell[1] + cell[2]).decode()
    return references


def read_ods_merged_ranges(path: str, sheet_name: str) -> list[CellRange]:
    """Return the merged ranges of `sheet_name` in the OpenDocument spreadsheet `path`."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned=" not in content:
        return []

    def get_count(element: ElementTree.Element, attribute: str) -> int:
        return max(int(element.get(f"{_ODS_TABLE}number-{attribute}", 1)), 1)  # pandas writes 0.

    tables = ElementTree.fromstring(content).iter(f"{_ODS_TABLE}table")
    table = next(table for table in tables if table.get(f"{_ODS_TABLE}name") == sheet_name)
    ranges, row_index = [], 0
    for row in table.iter(f"{_ODS_TABLE}table-row"):
        column_index = 0
        for cell in row:
            last_cell = (
                row_index + get_count(cell, "rows-spanned") - 1,
                column_index + get_count(cell, "columns-spanned") - 1,
            )
            if last_cell != (row_index, column_index):
                ranges.append(((row_index, column_index), last_cell))
            column_index += get_count(cell, "columns-repeated")
        row_index += get_count(row, "rows-repeated")
    return ranges


def _parse_reference(letters: bytes, digits: bytes) -> CellIndex:
    column_number = 0
    for letter in letters:
        column_number = 26 * column_number + letter - ord("A") + 1
    return int(digits) - 1, column_number - 1


def _count_cells(cells: Iterable[CellIndex]) -> int:
    """Return the number of cells in the smallest range from A1 that contains `cells`."""
    row_indices, column_indices = zip((0, 0), *cells, strict=True)
    return int((max(row_indices) + 1) * (max(column_indices) + 1))
