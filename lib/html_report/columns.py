"""The Columns section: each column's role in the model, and the reason for it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..courses import HOMOGENEOUS
from ..schema import roles
from ..schema.schema import Schema
from ..table.numerals import parse_bare_number
from ..training.date_part_selection import NO_EFFECT
from ..training.loading import ODDS, SCORE
from ..utils.text import find_name, format_list, pluralize
from .context import ReportContext
from .markup import (
    Html,
    TableRow,
    quote_name,
    render_paragraph,
    render_section,
    render_table,
    shorten_name,
)

_MAX_ROWS, _MAX_NAMES = 60, 600
_EXCLUDED_ROLE = "Excluded"
_EXCLUSION_DESCRIPTIONS = {
    roles.CONSTANT: "Every row has the same value.",
    roles.EMPTY: "It has no values.",
    roles.IDENTIFIER: "It is an identifier, which does not generalize to new rows.",
    roles.COUNTER: "It is a row counter.",
    roles.FREE_TEXT: "It is free text, whose values rarely repeat.",
    roles.SPARSE_CODES: "Its codes rarely repeat.",
    roles.MIXED: "It mixes numbers with text.",
    roles.DATE: "It contains dates.",
    roles.UNNAMED_COLUMN: "It has no name.",
    roles.DROPPED: "It was named in --drop.",
    roles.NOT_REQUESTED: "It was not among the requested features.",
    NO_EFFECT: "It shows no evidence of an effect.",
    HOMOGENEOUS: "Its distribution is similar in all classes.",
}
_RESERVED_ROLE_DESCRIPTIONS = {
    "group": "Rows with the same value form a cluster, and stay together in every split.",
    "row weight": "It is each row's sample weight.",
    "count": "It is the number of observations that each row represents.",
    "team": "It names a side, which is rated from its earlier games.",
    SCORE: "It updates the ratings for later games, and is never a feature of its own game.",
    ODDS: "It is the benchmark for the model. Only earlier games' odds update the ratings.",
}


class _ColumnUsage(NamedTuple):
    role: str
    reason: str


def render_columns(context: ReportContext) -> Html:
    """Return the table of column roles. Beyond _MAX_ROWS, columns of equal usage share a row."""
    usages = dict(_iter_column_usages(context))
    groups = [([name], usage) for name, usage in usages.items()]
    if len(groups) > _MAX_ROWS:
        names_by_usage: dict[_ColumnUsage, list[str]] = {}
        for name, usage in usages.items():
            names_by_usage.setdefault(usage, []).append(name)
        groups = [(names, usage) for usage, names in names_by_usage.items()]
    rows, remaining_count = [], _MAX_NAMES
    for names, usage in groups[:_MAX_ROWS]:
        max_names = remaining_count // 2  # Reserves the other half for later rows.
        rows.append(
            TableRow([format_list(names, max(max_names, 1)), *usage], _get_css_class(usage))
        )
        remaining_count -= min(len(names), max_names)
    omitted_count = sum(len(names) for names, _ in groups[_MAX_ROWS:])
    note = f"The table omits {pluralize(omitted_count, 'more column')}." if omitted_count else ""
    return render_section(
        "Columns", render_table(["Column", "Role", "Reason"], rows, "prose"), render_paragraph(note)
    )


def _get_css_class(usage: _ColumnUsage) -> str:
    return "rest" if usage.role == _EXCLUDED_ROLE else ""


def _iter_column_usages(context: ReportContext) -> Iterator[tuple[str, _ColumnUsage]]:
    """Yield each column's name and usage: the target, the features, and then the rest."""
    schema = context.model.schema
    yield schema.target, _ColumnUsage("Target", "It is what the model predicts.")
    for name, levels in schema.features.items():
        yield name, _describe_feature(context, name, levels)
    for name, tokenizer in schema.tokenizers.items():
        tokens = "The items of its lists" if tokenizer.is_list else "Its words and word pairs"
        yield name, _ColumnUsage("Text", f"{tokens} each have a coefficient.")
    for date_feature in schema.date_features:
        usage = _ColumnUsage("Date", "Its parts, such as the month, are features.")
        yield date_feature.column, usage
    for multi_select in schema.multi_selects:
        usage = _ColumnUsage("Multi-select", "Each of its items is a 0/1 feature.")
        yield multi_select.column, usage
    for name, reason in schema.excluded.items():
        yield name, _describe_non_feature(context, name, reason)


def _describe_feature(
    context: ReportContext, name: str, levels: Sequence[str] | None
) -> _ColumnUsage:
    schema = context.model.schema
    numeric_role = "Spline" if context.effects is None else "Numeric"
    role = numeric_role if levels is None else "Categorical"
    expressions = {feature.name: feature.expression for feature in schema.derived}
    if name in expressions:
        return _ColumnUsage(role, f"It is computed as {expressions[name]}.")
    if name in schema.date_parts:
        return _ColumnUsage(role, "It is a part of a date.")
    if any(name in multi_select.names for multi_select in schema.multi_selects):
        return _ColumnUsage(role, "It is 1 if the item was selected.")
    if levels is not None:
        return _ColumnUsage(role, _explain_categorical_role(context, name, levels))
    if schema.history and not find_name(name, schema.formats):
        return _ColumnUsage(role, "It is computed for the two sides from pregame data.")
    return _ColumnUsage(role, "It contains numbers.")


def _explain_categorical_role(context: ReportContext, name: str, levels: Sequence[str]) -> str:
    level_count = pluralize(len(levels), "level")
    if context.training and find_name(name, context.training.options.columns.categorical):
        return f"It was named in --categorical, and has {level_count}."
    if all(parse_bare_number(level) is not None for level in levels if level):
        return f"Its {level_count} are codes or indicators, not quantities."
    return f"It contains text, with {level_count} that repeat."


def _describe_non_feature(context: ReportContext, name: str, reason: str) -> _ColumnUsage:
    """Return the usage of the column `name`, which `schema.excluded` lists with `reason`."""
    schema = context.model.schema
    if reason in _RESERVED_ROLE_DESCRIPTIONS:
        return _ColumnUsage(reason.capitalize(), _RESERVED_ROLE_DESCRIPTIONS[reason])
    if reason == roles.DATE and _is_time_index(context, name):
        return _ColumnUsage(
            "Date", "It orders the rows, so that the model is scored only on later ones."
        )
    if dependents := _format_dependents(schema, name):
        return _ColumnUsage("Input", f"It is not a feature itself, but an input to {dependents}.")
    fallback = f"{reason[:1].upper()}{shorten_name(reason[1:])}."  # Such as "Repeats Astronomy."
    description = _EXCLUSION_DESCRIPTIONS.get(reason, fallback)
    if reason == roles.NOT_REQUESTED and schema.history:
        description = (
            "It may be known only after the game, so it is used only if --features names it."
        )
    if unused_column := schema.unused.get(name):
        description += f" The option {unused_column.option} would use it."
    return _ColumnUsage(_EXCLUDED_ROLE, description)


def _is_time_index(context: ReportContext, name: str) -> bool:
    if history := context.model.schema.history:
        return name == history.layout.date
    return bool(context.training and find_name(context.training.options.date or "", [name]))


def _format_dependents(schema: Schema, name: str) -> str:
    """Return a phrase for the features that are computed from the column `name`, or else ""."""
    if history := schema.history:
        side_columns = history.layout.side_columns
        if name in (*history.columns, *side_columns, *side_columns.values()):
            return "the comparison of the two sides"
    dependents = [
        feature.name
        for feature in schema.derived
        if find_name(name, [operand.name for operand in feature.inputs])
    ]
    return format_list(map(quote_name, dependents), 3)
