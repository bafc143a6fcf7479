"""Role inference: whether each column is numeric, categorical, or excluded for a stated reason.

The heuristics follow four rules. A name alone never decides without the values. The values come
from all rows, or from an evenly spaced sample. An ambiguous column is kept. An option can override
any inferred role.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..options.columns import ColumnOptions
from ..stats import drop_missing
from ..table.categorical import group_spellings
from ..table.dates import are_dates, are_numeric_dates
from ..table.numerals import (
    has_repeated_values,
    is_missing,
    parse_bare_number,
    parse_numeral,
    sample_distinct_cells,
)
from ..table.table import MAX_LEVELS, Table
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.text import format_column_list, quote_text, split_name_words
from .identifiers import (
    are_contact_details,
    are_serial_numbers,
    is_cyclic_counter,
    is_id_list,
    is_identifier,
    is_low_cardinality_identifier,
    is_row_counter,
)

NUMBER, CATEGORY = "number", "category"
CONSTANT, IDENTIFIER, COUNTER, FREE_TEXT = "constant", "identifier", "row index", "free text"
MIXED, DROPPED, NOT_REQUESTED = "numbers mixed with text", "--drop", "not in --features"
EMPTY, DATE, SPARSE_CODES = "empty", "date", "high-cardinality codes"
UNNAMED_COLUMN = "no name"

_PERSON_NAME = r"(first|middle|last|given|family|full|fore|sur|nick) ?name"
_POSTAL_CODE_NAME = r"(.* )?(zip|(zip|post|postal) ?code)"
_CODE_NAME = r"(.* )?(?<!of )code"
# 0000 alone is a placeholder, not a zero-padded code.
_ZERO_PADDED = re.compile(r"\n *0+[1-9]|\n *00+\.\d*[1-9]")
_MONTH_AND_YEAR = re.compile(r" *\d\d\.(19|20)\d\d *")
_MAX_NAME_LEVELS = 50


@dataclass(frozen=True)
class Roles:
    """The role of each feature column, and the reason for excluding each other column."""

    features: dict[str, str]  # NUMBER or CATEGORY.
    excluded: dict[str, str]  # The reason that each column is excluded.

    def drop_columns(self, names: Collection[str]) -> Roles:
        """Return these roles without the columns `names`."""
        return Roles(
            features={name: role for name, role in self.features.items() if name not in names},
            excluded={name: reason for name, reason in self.excluded.items() if name not in names},
        )


def assign_roles(
    table: Table,
    options: ColumnOptions,
    reserved: Mapping[str, str],
    counts: Floats | None = None,
) -> Roles:
    """Return the role of each column of `table`, inferring those that `options` does not set.

    `reserved` maps each column that cannot be a feature, such as the target, to its role. `counts`
    holds the frequency weights of the rows, if there are any.
    """
    forced_roles = _resolve_forced_roles(table, options)
    dropped_columns = {table.require_column(name, "in --drop") for name in options.drop}
    requested_features = dict.fromkeys(
        table.require_column(name, "in --features") for name in options.named_features
    )
    for name in reserved.keys() & {*requested_features, *forced_roles}:
        raise table.create_error(
            f"{quote_text(name)} is the {reserved[name]}, so it cannot be a feature too"
        )
    roles = {}
    for name in table.names:
        if name in reserved:
            roles[name] = reserved[name]
        elif name in dropped_columns:
            roles[name] = DROPPED
        elif requested_features and name not in requested_features:
            roles[name] = NOT_REQUESTED
        elif name in forced_roles:
            roles[name] = forced_roles[name]
        elif requested_features:
            roles[name] = CATEGORY if _is_categorical(table, name) else NUMBER
        else:
            roles[name] = _infer_role(table, name, counts)
    if not {NUMBER, CATEGORY}.intersection(roles.values()):
        # With no other feature, a sequence such as doses 1 to 20 is a measurement.
        counter_columns = [name for name, role in roles.items() if role == COUNTER]
        roles |= dict.fromkeys(counter_columns[-1:], NUMBER)
    features = {
        name: roles[name]
        for name in requested_features or roles
        if roles[name] in (NUMBER, CATEGORY)
    }
    return Roles(features, {name: reason for name, reason in roles.items() if name not in features})


def warn_about_possible_identifiers(
    table: Table, names: Iterable[str], diagnostics: Diagnostics
) -> None:
    """Add a note for each numeric feature in `names` whose values alone suggest an identifier."""
    for name in names:
        if are_serial_numbers(table, name):
            evidence = "holds long integers that are all distinct"
        elif is_cyclic_counter(table, name):
            evidence = "repeats the same sequence of integers"
        else:
            continue
        column = format_column_list([name])
        diagnostics.add(
            f"column {quote_text(name)} {evidence}, as an identifier does, and is used as a "
            f"number; to leave it out pass --drop {column}, or to confirm it pass "
            f"--numeric {column}"
        )


def _resolve_forced_roles(table: Table, options: ColumnOptions) -> dict[str, str]:
    forced_roles = {table.require_column(name, "in --numeric"): NUMBER for name in options.numeric}
    for name in (table.require_column(name, "in --categorical") for name in options.categorical):
        if name in table.computed_columns or forced_roles.get(name) == NUMBER:
            reason = "derived" if name in table.computed_columns else "in --numeric"
            raise table.create_error(
                f"{quote_text(name)} is {reason}, so it is a number; take it out of --categorical"
            )
        forced_roles[name] = CATEGORY
    return forced_roles


def can_defer_parsing(head: Table, name: str) -> bool:
    """Return whether column `name` of `head` appears to hold dates or personal names.

    This only determines which columns are parsed eagerly.
    """
    if head.origin.is_in_memory:
        return False
    first_cells = head.read_sampled_cells(name)[:3]
    if any(parse_bare_number(cell) is not None for cell in first_cells):
        return False
    return _infer_role_from_sample(head, name) is not None


def _infer_role(table: Table, name: str, counts: Floats | None) -> str:
    if name in table.computed_columns:
        return _infer_numeric_role(table.read_numbers(name))
    if is_identifier(table, name) or is_id_list(table, name):
        return IDENTIFIER
    if not table.columns[name].is_named:
        return UNNAMED_COLUMN
    if role := _infer_role_from_sample(table, name):
        return role
    if table.columns[name].exceeds_level_limit:
        return FREE_TEXT
    if _is_categorical(table, name):
        return _infer_categorical_role(table, name, counts)
    values, parse_errors = table.parse_numbers(name)
    if parse_errors:
        return NUMBER  # Its parse errors are reported after all roles are assigned.
    if are_numeric_dates(name, values):
        return DATE
    if counts is None and is_row_counter(table, name):
        return COUNTER
    return _infer_numeric_role(values)


def _infer_role_from_sample(table: Table, name: str) -> str | None:
    """Return DATE, FREE_TEXT for personal names, or None, from a sample of column `name`."""
    if table.columns[name].plain_numbers is not None and not _may_be_months(table, name):
        return None
    cells = table.count_sampled_values(name)
    if are_dates(name, sample_distinct_cells(cells)):
        return DATE
    is_person_name = (
        re.fullmatch(_PERSON_NAME, split_name_words(name)) and len(cells) > _MAX_NAME_LEVELS
    )
    return FREE_TEXT if is_person_name else None


def _may_be_months(table: Table, name: str) -> bool:
    """Return whether column `name` holds months such as 01.2024, which also parse as numbers."""
    if table.columns[name].decimal_separator != ".":
        return False
    cells = table.read_sampled_cells(name)
    return all(_MONTH_AND_YEAR.fullmatch(cell) or is_missing(cell.strip()) for cell in cells)


def _is_categorical(table: Table, name: str) -> bool:
    if name in table.computed_columns:
        return False
    if table.columns[name].is_categorical or not table.is_numeric(name):
        return True
    return _are_codes(table, name) or is_presence_indicator(table, name)


def _are_codes(table: Table, name: str) -> bool:
    """Return whether column `name` holds numeric codes: postal codes, shop IDs, or 008.45."""
    is_postal_code = re.fullmatch(_POSTAL_CODE_NAME, split_name_words(name))
    if is_postal_code or is_low_cardinality_identifier(table, name):
        return True
    if not (re.fullmatch(_CODE_NAME, split_name_words(name)) or _has_padded_codes(table, name)):
        return False
    cells = table.count_sampled_values(name)
    return 2 * len(cells) <= cells.total()


def _has_padded_codes(table: Table, name: str) -> bool:
    """Return whether column `name` holds zero-padded codes.

    Zero-padded measurements, such as the temperatures 07.3 and 07.4, are dense in their range.
    """
    column = table.columns[name]
    has_raw_text = column.plain_numbers is None or column.decimal_separator is not None
    if not (has_raw_text and _ZERO_PADDED.search("\n" + "\n".join(table.read_sampled_cells(name)))):
        return False
    cells = table.count_sampled_values(name)
    decimals = max((len(cell.partition(".")[2]) for cell in cells), default=0)
    values = [value for value in map(parse_bare_number, cells) if value is not None]
    if not decimals or not values:
        return not any("," in cell for cell in cells)
    possible_value_count = (max(values) - min(values)) * 10 ** min(decimals, 9)
    return bool(20 * len(values) < possible_value_count)


def is_presence_indicator(table: Table, name: str) -> bool:
    """Return whether column `name` holds one repeated number and blanks, which form two levels."""
    if not table.is_numeric(name):
        return False
    column, parse_errors = table.parse_numbers(name)
    if parse_errors or _has_variation(column[:100]):
        return False
    return 1 < len(drop_missing(column)) < len(column) and not _has_variation(column)


def _has_variation(column: Floats) -> bool:
    values = drop_missing(column)
    return bool((values != values[:1]).any())


def _infer_numeric_role(column: Floats) -> str:
    if _has_variation(column[:100]) or _has_variation(
        column
    ):  # The prefix usually avoids a full pass.
        return NUMBER
    missing_count = int(np.isnan(column).sum())
    if missing_count == len(column):
        return EMPTY
    return NUMBER if 0 < missing_count < len(column) - 1 else CONSTANT


def _infer_categorical_role(table: Table, name: str, counts: Floats | None) -> str:
    level_counts = table.read_text(name).count_levels(counts)
    has_missing_values = bool(level_counts.pop("", 0))
    if not level_counts:
        return EMPTY
    if len(level_counts) + has_missing_values == 1:
        return CONSTANT
    cell_count = sum(level_counts.values())
    # Merging variant spellings is slow, so it is skipped unless halving the levels would matter.
    level_count = len(level_counts)
    if has_repeated_values(level_count // 2, cell_count):
        level_count = len(group_spellings(level_counts))
    if level_count <= MAX_LEVELS and has_repeated_values(level_count, cell_count):
        # Categorical levels are saved in the weights file, which must not hold contact details.
        return IDENTIFIER if are_contact_details(level_counts) else CATEGORY
    if table.is_numeric(name):
        return SPARSE_CODES
    return MIXED if has_many_numerals(table.count_sampled_values(name)) else FREE_TEXT


def has_many_numerals(cells: Collection[str]) -> bool:
    """Return whether over a third of the distinct `cells` parse as numerals."""
    sample = sample_distinct_cells(cells)
    numerals = [cell for cell in sample if parse_numeral(cell)]
    return 3 * len(numerals) > len(sample)
