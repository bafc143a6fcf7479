"""The variant spellings in the training rows, which SQL cannot derive from the levels."""

from collections.abc import Mapping, Sequence

from ..table.categorical import map_unknown_spellings
from ..table.table import Table
from ..utils.text import normalize_text
from .derived import DerivedColumn


def resolve_spellings(cells: Sequence[str], levels: Sequence[str]) -> dict[str, str]:
    """Map each of the raw `cells` to its entry of `levels`, or to "" if it is missing.

    An unknown level is omitted.
    """
    normalized = {cell: normalize_text(cell) for cell in cells}
    level_by_spelling = {"": ""} | {level: level for level in levels}
    level_by_spelling |= map_unknown_spellings(levels, normalized.values())
    return {
        cell: level_by_spelling[text]
        for cell, text in normalized.items()
        if text in level_by_spelling
    }


def find_variant_spellings(
    table: Table, features: Mapping[str, Sequence[str] | None], derived: Sequence[DerivedColumn]
) -> dict[str, list[str]]:
    """Return, by column, the cells of `table` that denote a level or NA but are spelled otherwise.

    It covers the categorical `features`, and the columns that `derived` compares with text.
    """
    inputs = [(name, levels) for name, levels in features.items() if levels is not None]
    inputs += [item for definition in derived for item in definition.spellings.items()]
    variants: dict[str, set[str]] = {}
    for name, levels in inputs:
        if (column := table.find_column(name)) and column in table.columns:
            cells = {cell.strip(" ") for cell in table.read_raw_text(column).count_levels()}
            resolved = resolve_spellings(list(cells.difference(levels, [""])), levels)
            variants.setdefault(name, set()).update(resolved)
    return {name: sorted(cells) for name, cells in variants.items() if cells}
