"""--order: the order of a column's levels, such as low, mid, high."""

from collections.abc import Sequence
from dataclasses import replace

from ..options import parsers
from ..table.categorical import has_natural_order, map_rare_spellings, match_known_level
from ..table.table import Table
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.text import format_list, quote_text


def apply_level_orders(
    table: Table, orders: Sequence[tuple[str, str]], diagnostics: Diagnostics
) -> Table:
    """Return `table` with each column in `orders` made categorical, with its levels in that order.

    `orders` holds pairs of a column name and a comma-separated list of all its levels.
    """
    columns = dict(table.columns)
    for requested_name, level_list in orders:
        name = table.require_column(requested_name, "--order")
        level_counts = table.read_text(name).count_levels()
        rare_spellings = map_rare_spellings(level_counts)
        observed_levels = [level for level in level_counts if level and level not in rare_spellings]
        levels = [
            match_known_level(level, observed_levels)
            for level in parsers.parse_option("order", parsers.parse_names, level_list)
        ]
        if len(set(levels)) < len(levels):
            raise table.create_error(
                f"--order names a level of {quote_text(name)} twice; give each once"
            )
        if omitted_levels := [
            quote_text(level) for level in observed_levels if level not in levels
        ]:
            raise table.create_error(
                f"--order omits {format_list(omitted_levels, 5)} in column {quote_text(name)}; "
                "list every level"
            )
        if absent_levels := [quote_text(level) for level in levels if level not in level_counts]:
            diagnostics.add(
                f"--order lists {EXAMPLES_PLACEHOLDER}, which no row of column "
                f"{quote_text(name)} has; check the spelling",
                examples=absent_levels,
                redaction="a level",
            )
        columns[name] = replace(columns[name], order=levels, is_categorical=True)
    return replace(table, columns=columns) if orders else table


def require_class_order(table: Table, target: str, classes: Sequence[str]) -> None:
    """Raise if more than two `classes` have neither a declared nor a natural order.

    Alphabetical order is not a usable default: it puts high before low.
    """
    if len(classes) > 2 and not (table.columns[target].order or has_natural_order(classes)):
        example = quote_text(f"{target}={','.join(classes[:3])},...")
        raise table.create_error(
            f"the classes of {quote_text(target)} have no natural order; list them from the "
            f"lowest to the highest, in the form --order {example}"
        )
