"""Derived columns (--derive), computed identically in training and in prediction."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..table.categorical import (
    map_unknown_spellings,
    match_known_level,
    normalize_levels,
    normalize_spelling,
)
from ..table.table import Table
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.text import find_name, fold_name, normalize_text, quote_text, suggest_name
from .expressions import (
    ColumnName,
    Node,
    TextMatch,
    UndefinedError,
    evaluate_expression,
    list_numeric_operands,
    list_operands,
    parse_expression,
)


@dataclass(frozen=True)
class DerivedColumn:
    """A column `name` that is computed from other columns by `expression`."""

    name: str
    expression: str
    # For each column compared with text: the spellings of that text in the training rows.
    spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def tree(self) -> Node:
        return parse_expression(self.expression)

    @property
    def inputs(self) -> list[ColumnName | TextMatch]:
        return list_operands(self.tree)

    def add_to_table(self, table: Table) -> Table:
        """Return `table` with this column added. Raise at the first row where it is undefined."""
        try:
            values = evaluate_expression(
                self.tree, len(table), lambda operand: self.read_operand(table, operand)
            )
        except UndefinedError as error:
            operands = " and ".join(f"{operand:g}" for operand in error.operands)
            raise table.create_error(
                f"{self.name}={self.expression} is undefined here, at an operation on "
                f"{operands}; correct the row, mark its value as missing (--na), or change the "
                "expression",
                error.row,
            ) from error
        return table.with_columns({self.name: values})

    def resolve_column(self, table: Table, operand: ColumnName | TextMatch) -> str:
        """Return the name of the column of `table` that `operand` refers to."""
        return table.require_column(operand.name, f"to derive {quote_text(self.name)}")

    def read_operand(self, table: Table, operand: ColumnName | TextMatch) -> Floats:
        """Return the values of `operand` in `table`: 0 or 1 for a TextMatch, and NaN if missing."""
        name = self.resolve_column(table, operand)
        if isinstance(operand, ColumnName):
            return table.read_numbers(name)
        known_levels, text = self.spellings.get(operand.name, ()), table.read_verbatim_text(name)
        text = text.rename_levels(map_unknown_spellings(known_levels, text.levels))
        return np.where(
            text.is_in([""]), np.nan, text.is_in([match_known_level(operand.text, known_levels)])
        )


def fit_derived_columns(
    table: Table,
    definitions: Sequence[DerivedColumn],
    target: str,
    categorical_columns: Collection[str],
) -> tuple[Table, list[DerivedColumn]]:
    """Return `table` with `definitions` added, and the definitions with their fitted spellings.

    No expression may read `target`, or do arithmetic on one of `categorical_columns`.
    """
    fitted_columns = []
    for definition in definitions:
        if find_name(definition.name, table.names):
            raise table.create_error(
                f"there is already a column {quote_text(definition.name)}; "
                "--derive needs a new name"
            )
        _validate_numeric_operands(table, definition, categorical_columns)
        spellings: dict[str, list[str]] = {}
        for operand in definition.inputs:
            name = definition.resolve_column(table, operand)
            if name == target:
                raise table.create_error(
                    f"{quote_text(definition.name)} is derived from the target, which is target "
                    "leakage; use other columns"
                )
            if isinstance(operand, TextMatch):
                combined_spellings = spellings.get(operand.name, []) + _list_spellings(
                    table, name, operand.text
                )
                spellings[operand.name] = list(dict.fromkeys(combined_spellings))
        fitted_columns.append(replace(definition, spellings=spellings))
        table = fitted_columns[-1].add_to_table(table)
    return table, fitted_columns


def _validate_numeric_operands(
    table: Table, definition: DerivedColumn, categorical_columns: Collection[str]
) -> None:
    for operand in list_numeric_operands(definition.tree):
        if (name := definition.resolve_column(table, operand)) in categorical_columns:
            raise table.create_error(
                f"{quote_text(definition.name)} computes with {quote_text(name)}, whose numbers "
                f"are only codes (--categorical); compare it with one of them, as in ({name}==1)"
            )


def find_final_columns(derived: Sequence[DerivedColumn]) -> list[str]:
    """Return the names of the `derived` columns that are not an operand of another."""
    operand_names = {
        fold_name(operand.name) for definition in derived for operand in definition.inputs
    }
    return [
        definition.name for definition in derived if fold_name(definition.name) not in operand_names
    ]


def _list_spellings(table: Table, name: str, text: str) -> list[str]:
    """Return the levels of column `name` that spell `text`, and "NA" if it is a level."""
    if name in table.computed_columns:
        raise table.create_error(f"{quote_text(name)} is a number; compare it without quotes")
    key = normalize_spelling(normalize_text(text))
    raw_levels = [level for level in table.read_verbatim_text(name).levels if level]
    if key not in map(normalize_spelling, raw_levels):
        raise table.create_error(
            f"column {quote_text(name)} never holds {quote_text(text)}; "
            f"{suggest_name(text, raw_levels)}"
        )
    levels = normalize_levels(name, table.read_verbatim_text(name), Diagnostics()).levels
    matching_levels = [level for level in levels if normalize_spelling(level) == key]
    matching_levels = matching_levels or [normalize_text(text)]
    return matching_levels + (["NA"] if "NA" in table.read_text(name).count_levels() else [])


def select_required_columns(
    features: Collection[str], derived: Sequence[DerivedColumn]
) -> list[DerivedColumn]:
    """Return the `derived` columns that `features` depend on, in the order of computation.

    Only these are saved, so that prediction requires no unused column.
    """
    required_names, required_columns = set(map(fold_name, features)), []
    for definition in reversed(derived):
        if fold_name(definition.name) in required_names:
            required_columns.append(definition)
            required_names.update(fold_name(operand.name) for operand in definition.inputs)
    return required_columns[::-1]


def find_dependents(name: str, derived: Sequence[DerivedColumn]) -> list[DerivedColumn]:
    """Return the derived columns that depend on `name`, in the order of computation."""
    affected_names, dependents = {fold_name(name)}, []
    for definition in derived:
        if any(fold_name(operand.name) in affected_names for operand in definition.inputs):
            dependents.append(definition)
            affected_names.add(fold_name(definition.name))
    return dependents
