"""Output formats of describe.py: aligned tables, CSV and JSON."""

from collections.abc import Callable

from ..analysis.description import Description, StatisticsTable
from ..table.csv import writer
from ..utils.text import shorten_text
from .formatting import (
    add_title,
    format_csv_cell,
    format_grid,
    format_number,
    join_paragraphs,
    to_json,
)


def format_table(description: Description, max_width: int | None) -> str:
    """Return each group's numeric and categorical statistics, wrapped at `max_width` columns."""

    def format_statistics(statistics: StatisticsTable, format_value: Callable[[float], str]) -> str:
        rows = [
            [
                label,
                *(
                    shorten_text(cell, 40) if isinstance(cell, str) else format_value(cell)
                    for cell in row
                ),
            ]
            for label, row in _transpose_statistics(statistics).items()
        ]
        return format_grid([["", *statistics], *rows], max_width=max_width) if statistics else ""

    tables = {
        group: join_paragraphs(
            [format_statistics(numeric, format_number), format_statistics(categorical, str)]
        )
        for group, (numeric, categorical) in description.groups.items()
    }
    if description.by is None:
        return tables[""]
    return join_paragraphs(
        add_title(f"{description.by} = {group}", text) for group, text in tables.items()
    )


def format_csv(description: Description) -> str:
    """Return `description` as CSV, with a row per group and statistic and a column per feature."""
    is_grouped, groups = description.by is not None, merge_statistics(description)
    features = next(iter(groups.values()))
    rows = [writer.escape_cells([description.by or ""] * is_grouped + ["Statistic", *features])]
    for group, statistics in groups.items():
        for label, row in _transpose_statistics(statistics).items():
            rows.append([format_csv_cell(cell) for cell in [group] * is_grouped + [label, *row]])
    return writer.format_rows(rows)


def format_json(description: Description) -> str:
    """Return `description` as JSON keyed by feature, nested under each group if it has groups."""
    groups = merge_statistics(description)
    return to_json(groups if description.by else groups[""])


def merge_statistics(description: Description) -> dict[str, StatisticsTable]:
    """Return one table per group of `description`, with its numeric and categorical features."""
    return {
        group: numeric | categorical for group, (numeric, categorical) in description.groups.items()
    }


def _transpose_statistics(statistics: StatisticsTable) -> dict[str, list[float | str]]:
    """Map each statistic's label to its value for each feature, or "" where it does not apply."""
    keys = dict.fromkeys(key for column in statistics.values() for key in column)
    labels = {key: "IQR" if key == "iqr" else key.capitalize() for key in keys}
    return {labels[key]: [column.get(key, "") for column in statistics.values()] for key in keys}
