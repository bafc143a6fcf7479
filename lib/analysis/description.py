"""The descriptive statistics of describe.py, for a whole table or for each group of its rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..options.columns import ColumnOptions
from ..schema.identifiers import is_identifier
from ..schema.level_orders import apply_level_orders
from ..schema.outliers import find_extreme_values, report_extreme_values
from ..schema.roles import (
    CATEGORY,
    CONSTANT,
    COUNTER,
    DROPPED,
    MIXED,
    NOT_REQUESTED,
    NUMBER,
    assign_roles,
    has_many_numerals,
    is_presence_indicator,
)
from ..stats import sort_observed, std, summarize_column
from ..table.categorical import MISSING_LEVEL, CategoricalArray, normalize_levels
from ..table.non_numeric_cells import validate_numeric_cells
from ..table.numerals import is_clearly_text, parse_bare_number
from ..table.table import ColumnSelection, Source, Table
from ..utils.arrays import Floats, Ints, RowIndexer, group_row_indices
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import format_reasons, quote_text
from ..utils.threads import MIN_PARALLEL_ROWS, map_parallel

StatisticsTable = dict[str, dict[str, float | str]]  # By feature, then by statistic.
_TEXT = "text"
_UNREQUESTED_ROLES = (DROPPED, NOT_REQUESTED, "target", "--by column")


@dataclass(frozen=True)
class DescribeOptions:
    """The options of describe.py. `includes_text` is --all, and `ddof` applies to the variance."""

    columns: ColumnOptions
    by: str | None = None
    target: str | None = None
    ddof: int = 1
    extended: bool = False
    includes_text: bool = False


@dataclass(frozen=True)
class Description:
    """The statistics of the numeric and of the text columns, for each level of the column `by`.

    Without `by`, `groups` has the single key "".
    """

    by: str | None
    groups: dict[str, tuple[StatisticsTable, StatisticsTable]]


class GroupedColumns(NamedTuple):
    """The columns to describe, and the row indices of each group."""

    by: str | None
    numbers: dict[str, Floats]
    texts: dict[str, CategoricalArray]
    groups: dict[str, RowIndexer]


def describe_columns(columns: GroupedColumns, options: DescribeOptions) -> Description:
    """Return the statistics of each of `columns`, within each of their groups."""
    groups = {}
    for group, row_indices in columns.groups.items():
        numbers = {name: values[row_indices] for name, values in columns.numbers.items()}
        text_statistics = {
            name: _summarize_text(text.take(row_indices)) for name, text in columns.texts.items()
        }
        groups[group] = compute_statistics(numbers, options.ddof, options.extended), text_statistics
    return Description(columns.by, groups)


def read_grouped_columns(
    source: Source, options: DescribeOptions, diagnostics: Diagnostics
) -> GroupedColumns:
    """Read the columns of `source` that `options` selects, and group the rows by `options.by`."""
    head, column_options = source.head, options.columns
    if column_options.requests_selection:
        raise DslrError("--features selected is for training and plots; name the columns instead")
    by = head.require_column(options.by, "--by") if options.by else None
    reserved = {by: "--by column"} if by else {}
    if options.target:
        reserved[head.require_column(options.target, "--target")] = "target"
    skipped = {*head.filter_existing(column_options.drop), *reserved}
    requested_names = head.filter_existing(column_options.named_features) or [
        name for name in head.names if name not in skipped
    ]
    if not (column_options.named_features or options.includes_text):
        requested_names = [
            name for name in requested_names if _should_preload(head, name, column_options)
        ]
    table = source.read_table(
        ColumnSelection(requested_names, head.filter_existing([by, *dict(column_options.order)]))
    )
    table = apply_level_orders(table, column_options.order, diagnostics)
    diagnostics.extend(source.diagnostics)
    numbers, texts = _read_columns(table, options, reserved, diagnostics)
    groups: dict[str, RowIndexer] = {"": slice(None)}
    if by:
        labels = normalize_levels(
            by, table.read_text(by), diagnostics, declared=table.columns[by].order
        )
        names = (level or MISSING_LEVEL for level in labels.levels)
        groups = dict(zip(names, group_row_indices(labels.codes, len(labels.levels)), strict=True))
    return GroupedColumns(by, numbers, texts, groups)


def _should_preload(head: Table, name: str, column_options: ColumnOptions) -> bool:
    """Return whether the rows of `head` suggest that column `name` will be described.

    This affects only which columns are preloaded.
    """
    if head.origin.is_in_memory or name in head.filter_existing(column_options.numeric):
        return True
    if is_identifier(head, name):
        return False
    starts_with_numbers = any(map(parse_bare_number, head.read_sampled_cells(name)[:3]))
    return starts_with_numbers or not _is_text_column(head, name)


def _is_text_column(table: Table, name: str) -> bool:
    if table.columns[name].plain_numbers is not None:
        return False
    cells = table.count_sampled_values(name)
    return is_clearly_text(cells) and not has_many_numerals(cells)


def _read_columns(
    table: Table, options: DescribeOptions, reserved: Mapping[str, str], diagnostics: Diagnostics
) -> tuple[dict[str, Floats], dict[str, CategoricalArray]]:
    """Return the numeric and the text columns to describe, and report the excluded ones."""
    column_options = options.columns
    forced_categorical = table.filter_existing(column_options.categorical)
    if not (column_options.named_features or options.includes_text):
        # Text columns are not described, so avoid reading them only to assign a role.
        assigned = {
            *reserved,
            *forced_categorical,
            *table.filter_existing([*column_options.drop, *column_options.numeric]),
        }
        unassigned = [
            name for name in table.names if not (name in assigned or is_identifier(table, name))
        ]
        reserved = {
            **reserved,
            **{name: _TEXT for name in unassigned if _is_text_column(table, name)},
        }
    roles = assign_roles(table, column_options, reserved)
    validate_numeric_cells(table, [name for name, role in roles.features.items() if role == NUMBER])
    numbers, texts, excluded = {}, {}, {}
    for name in roles.features if column_options.named_features else table.names:
        role = roles.features.get(name) or roles.excluded[name]
        if role in _UNREQUESTED_ROLES:
            continue
        # A constant or a counter is excluded from a model, but still has statistics.
        is_describable = role in (NUMBER, CONSTANT, COUNTER)
        if name not in forced_categorical and (column_options.named_features or role == CATEGORY):
            is_describable = bool(column_options.named_features) or is_presence_indicator(
                table, name
            )
        if role == NUMBER or (is_describable and table.is_numeric(name)):
            numbers[name] = table.read_numbers(name)
            if name not in table.filter_existing(column_options.numeric) and (
                extreme_values := find_extreme_values(numbers[name])
            ):
                report_extreme_values(name, extreme_values, diagnostics)
        elif role == CATEGORY and (column_options.named_features or options.includes_text):
            texts[name] = normalize_levels(
                name, table.read_text(name), diagnostics, declared=table.columns[name].order
            )
        elif column_options.named_features or (
            options.includes_text and not table.is_numeric(name)
        ):
            texts[name] = table.read_text(name)
        else:
            excluded[name] = _classify_categorical_column(table, name) if role == CATEGORY else role
    if not numbers and not texts:
        raise table.create_error(
            "there is no numeric feature to describe; --all describes text, "
            "or check --sep and --features"
        )
    if excluded:
        hint = "; --all describes text" if _TEXT in excluded.values() else ""
        diagnostics.add(f"left out {format_reasons(excluded, quote_text)}{hint}")
    return numbers, texts


def _classify_categorical_column(table: Table, name: str) -> str:
    if table.is_numeric(name):
        return "codes"
    return MIXED if has_many_numerals(table.count_sampled_values(name)) else _TEXT


def compute_statistics(
    columns: Mapping[str, Floats], ddof: int = 1, extended: bool = False
) -> StatisticsTable:
    """Return the statistics of each of the numeric `columns`, by its name."""
    summarize = partial(_summarize_extended if extended else summarize_column, ddof=ddof)
    is_parallel = any(len(column) >= MIN_PARALLEL_ROWS for column in columns.values())
    summaries = map_parallel(summarize, columns.values(), is_parallel)
    return {name: {**summary} for name, summary in zip(columns, summaries, strict=True)}


def _summarize_extended(column: Floats, ddof: int) -> dict[str, float]:
    sorted_values = sort_observed(column)
    basic = summarize_column(sorted_values, ddof)
    z = (sorted_values - basic["mean"]) / (std(sorted_values) or math.nan)  # NaN if constant.
    return {
        **basic,
        "missing": len(column) - len(sorted_values),
        "unique": len(_find_run_starts(sorted_values)),
        "variance": basic["std"] * basic["std"],
        "range": basic["max"] - basic["min"],
        "iqr": basic["75%"] - basic["25%"],
        "skewness": skewness(z),
        "kurtosis": kurtosis(z),
    }


def _find_run_starts(sorted_values: Floats | Ints) -> Ints:
    """Return the start index of each run of equal values in `sorted_values`."""
    is_run_start = np.ones(len(sorted_values), dtype=bool)
    is_run_start[1:] = sorted_values[1:] != sorted_values[:-1]
    return np.flatnonzero(is_run_start)


def skewness(z: Floats) -> float:
    """Return the sample skewness, n / ((n − 1)(n − 2)) · Σz³, or NaN if n < 3.

    `z` is (x − mean) / sample standard deviation.
    """
    n = len(z)
    if n < 3:
        return math.nan
    sum_of_cubes = float((z * z * z).sum())
    return n * sum_of_cubes / ((n - 1) * (n - 2))


def kurtosis(z: Floats) -> float:
    """Return the sample excess kurtosis of the z-scores `z`, or NaN if n < 4.

    It is n(n + 1) / ((n − 1)(n − 2)(n − 3)) · Σz⁴ − 3(n − 1)² / ((n − 2)(n − 3)), and 0 for a
    normal distribution.
    """
    n = len(z)
    if n < 4:
        return math.nan
    squares = z * z
    sum_of_fourth_powers = float(squares @ squares)
    observed = n * (n + 1) / (n - 1) * sum_of_fourth_powers
    expected_if_normal = 3 * (n - 1) ** 2
    return (observed - expected_if_normal) / ((n - 2) * (n - 3))


def count_level_rows(column: CategoricalArray) -> dict[str, int]:
    """Return the row count of each non-missing level in `column`, by run-length encoding."""
    sorted_codes = np.sort(column.codes[~column.is_in([""])])
    run_starts = _find_run_starts(sorted_codes)
    run_lengths = np.diff(run_starts, append=len(sorted_codes))
    levels = (column.levels[code] for code in sorted_codes[run_starts].tolist())
    return dict(zip(levels, run_lengths.tolist(), strict=True))


def _summarize_text(column: CategoricalArray) -> dict[str, float | str]:
    """Return the statistics of a text `column`. Of tied levels, the first is reported as "top"."""
    level_counts = count_level_rows(column)
    observed_count = sum(level_counts.values())
    top, *_ = [*sorted(level_counts, key=lambda level: -level_counts[level]), ""]
    return {
        "count": observed_count,
        "missing": len(column.codes) - observed_count,
        "unique": len(level_counts),
        "top": top,
        "freq": level_counts.get(top, 0),
    }
