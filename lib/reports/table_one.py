"""Table 1 of a paper: descriptive statistics by group (describe.py --format markdown)."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.description import GroupedColumns, compute_statistics, count_level_rows
from ..stats import drop_missing
from ..table.categorical import CategoricalArray
from ..utils.arrays import Floats, RowIndexer, is_binary
from ..utils.diagnostics import Diagnostics
from ..utils.text import format_list, quote_text
from .formatting import join_paragraphs, to_markdown

_MAX_LEVELS = 30
_FOOTNOTE = "SD is the standard deviation. Percentages exclude missing values."

TableRow = list[str]


def format_table_one(data: GroupedColumns, ddof: int, diagnostics: Diagnostics) -> str:
    """Return a Markdown table of `data`, with an overall column and one column per group.

    Standard deviations divide by n − `ddof`. High-cardinality columns are omitted, and reported in
    `diagnostics`.
    """
    groups: list[tuple[str, RowIndexer]] = [("Overall", slice(None))]
    if data.by is not None:
        groups += [
            (f"{data.by} = {group}", row_indices) for group, row_indices in data.groups.items()
        ]
    first_column = [*data.numbers.values(), *(column.codes for column in data.texts.values())][0]
    table_rows = [
        [
            "Variable",
            *(f"{name} (n = {len(first_column[row_indices]):,})" for name, row_indices in groups),
        ]
    ]
    for name, values in data.numbers.items():
        table_rows += _iter_numeric_rows(
            name, [values[row_indices] for _, row_indices in groups], ddof
        )
    omitted_names = [name for name, column in data.texts.items() if _has_high_cardinality(column)]
    for name, column in data.texts.items():
        if name not in omitted_names:
            table_rows += _iter_categorical_rows(
                name, [column.take(row_indices) for _, row_indices in groups]
            )
    if omitted_names:
        quoted_names = format_list(map(quote_text, omitted_names))
        diagnostics.add(f"omitted {quoted_names}: too many levels for one table row each")
    return join_paragraphs([to_markdown(table_rows), _FOOTNOTE])


def _has_high_cardinality(column: CategoricalArray) -> bool:
    """Detect columns such as names and free text, whose levels could identify individuals."""
    level_counts = count_level_rows(column)
    is_mostly_unique = 2 * len(level_counts) > sum(level_counts.values())
    return len(level_counts) > _MAX_LEVELS or is_mostly_unique


def _iter_numeric_rows(name: str, groups: list[Floats], ddof: int) -> Iterator[TableRow]:
    """Yield the table rows of numeric column `name`. `groups[0]` is the whole column."""
    observed_groups = list(map(drop_missing, groups))
    if is_binary(groups[0]):
        yield [
            f"{name} = 1, n (%)",
            *(_format_frequency(int(values.sum()), len(values)) for values in observed_groups),
        ]
    else:
        group_statistics = [
            compute_statistics({name: values}, ddof)[name] for values in observed_groups
        ]
        decimals = _choose_decimals(float(group_statistics[0]["std"]))
        keys = ("mean", "std", "50%", "25%", "75%")
        formatted_groups = [
            [_format_statistic(float(statistics[key]), decimals) for key in keys]
            for statistics in group_statistics
        ]
        yield [f"{name}, mean (SD)", *("{} ({})".format(*cells[:2]) for cells in formatted_groups)]
        yield [
            f"{name}, median (quartiles)",
            *("{} ({} to {})".format(*cells[2:]) for cells in formatted_groups),
        ]
    yield from _iter_missing_rows(name, [int(np.isnan(values).sum()) for values in groups])


def _iter_categorical_rows(name: str, groups: list[CategoricalArray]) -> Iterator[TableRow]:
    """Yield the table rows of categorical column `name`. `groups[0]` is the whole column."""
    group_counts = [count_level_rows(column) for column in groups]
    for level in group_counts[0]:
        cells = (
            _format_frequency(counts.get(level, 0), sum(counts.values())) for counts in group_counts
        )
        yield [f"{name} = {level}, n (%)", *cells]
    yield from _iter_missing_rows(name, [int(column.is_in([""]).sum()) for column in groups])


def _iter_missing_rows(name: str, missing_counts: list[int]) -> Iterator[TableRow]:
    if any(missing_counts):
        yield [f"{name}, missing", *(f"{count:,}" for count in missing_counts)]


def _format_frequency(count: int, total_count: int) -> str:
    return f"{count:,} ({100 * count / total_count:.1f})" if total_count else "0"


def _choose_decimals(standard_deviation: float) -> int:
    """Return the decimals that show three significant digits of `standard_deviation`."""
    if not 0 < standard_deviation < math.inf:
        return 2
    return int(np.clip(2 - math.floor(math.log10(standard_deviation)), 0, 12))


def _format_statistic(value: float, decimals: int) -> str:
    return "n/a" if math.isnan(value) else f"{value:,.{decimals}f}"
