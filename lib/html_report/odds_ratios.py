"""A linear model's odds ratios, as tables and forest plots."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ..inference.effects_table import MIN_NAMED_LEVEL_ROWS, EffectRow, EffectsTable
from ..plots import coefficients, forest
from ..reports.effect_cells import (
    format_coefficient_p_value,
    format_count,
    format_estimate,
    format_marginal_effect,
    format_odds_ratio,
)
from .context import ReportContext
from .figures import render_figure, render_two_columns
from .markup import (
    Html,
    TableRow,
    join_html,
    prevent_interval_wrapping,
    quote_name,
    render_element,
    render_paragraph,
    render_table,
    shorten_name,
)

# Each column's heading and cell formatter.
_TableColumns = list[tuple[str, Callable[[EffectRow], str]]]

_MAX_TABLE_ROWS, _MAX_TABLE_LEVELS = 120, 20
_MAX_FOREST_ROWS, _MAX_FOREST_LEVELS, _MAX_FOREST_CLASSES = 32, 12, 4
_MAX_CLASSES, _CLASSES_PER_TABLE = 12, 4
_PENALTY_NOTE = "These are penalized odds ratios: regularization shrinks them toward 1."
_FOREST_LAYOUT = forest.ForestLayout(label_width=22, plot_inches=2.5, shows_estimates=False)


def render_odds_ratios(context: ReportContext) -> Html:
    """Return the subsection on `context.effects`, without its rare levels."""
    assert context.effects
    effects = context.effects.drop_rare_levels()
    truncated_effects = effects.truncate_rows(
        context.relative_importance, max_rows=_MAX_TABLE_ROWS, max_levels=_MAX_TABLE_LEVELS
    )
    if not truncated_effects.groups:
        return Html()
    penalty_note = _PENALTY_NOTE if context.model.is_penalized else ""
    return join_html(
        [
            render_element("h3", "Odds ratios"),
            render_paragraph(_explain_odds_ratio(truncated_effects), penalty_note),
            render_two_columns(_render_forest_plots(context, effects)),
            *_render_tables(truncated_effects),
            render_paragraph(*_iter_footnotes(context, truncated_effects), css_class="remark"),
        ]
    )


def _explain_odds_ratio(effects: EffectsTable) -> str:
    event = quote_name(effects.classes[0]) if len(effects.classes) == 1 else "a class"
    reference = quote_name(effects.reference_class) if effects.reference_class else "all the others"
    return (
        f"An odds ratio is the factor by which the odds of {event} against {reference} change, "
        "with the other columns held fixed: per stated unit of a numeric feature, or for a level "
        "relative to its reference level. Above 1 the odds rise, and below 1 they fall."
    )


def _iter_footnotes(context: ReportContext, effects: EffectsTable) -> Iterator[str]:
    if (
        any(row.first_coefficient.event_count is not None for row in effects.rows)
        and len(effects.classes) == 1
    ):
        yield f"Events are the rows of {quote_name(effects.classes[0])}."
    if context.training:
        yield from context.training.caveats
    if omitted_count := effects.omitted_row_count:
        yield (
            f"The table omits {omitted_count:,} of {omitted_count + len(effects.rows):,} terms: "
            f"levels of fewer than {MIN_NAMED_LEVEL_ROWS} rows, and any beyond its size limit."
        )
    if len(effects.classes) > _MAX_CLASSES:
        yield f"It shows the first {_MAX_CLASSES} of {len(effects.classes)} classes."


def _render_forest_plots(context: ReportContext, effects: EffectsTable) -> Iterator[Html]:
    """Yield one forest plot per class. The last one has the caption for all."""
    table = effects.truncate_rows(
        context.relative_importance, max_rows=_MAX_FOREST_ROWS, max_levels=_MAX_FOREST_LEVELS
    )
    classes = list(table.classes[:_MAX_FOREST_CLASSES])
    sentences = []
    if any(row.first_coefficient.is_reference for row in table.rows):
        sentences.append("A hollow square is a reference level.")
    if table.has_intervals:
        sentences.append("Bars are 95% intervals.")
    if any(row.no_interval_reason for row in table.rows):
        sentences.append("A term that is collinear or not estimable is not drawn.")
    if len(table.rows) < len(effects.rows):
        criterion = "most important" if context.relative_importance else "first"
        sentences.append(
            f"Only the {criterion} columns are drawn, with their most frequent levels."
        )
    if len(classes) < len(table.classes):
        sentences.append(f"Only the first {len(classes)} classes are drawn.")
    for label, color in zip(
        classes, coefficients.get_class_colors(context.model, classes), strict=True
    ):
        drawing = partial(
            forest.draw_forest,
            table=table,
            colors={label: color},
            layout=_FOREST_LAYOUT,
            margin_inches=0.6,
        )
        caption = " ".join(sentences) if label == classes[-1] else ""
        yield render_figure(
            drawing, f"The odds ratios of {quote_name(label)}, as in the table.", caption
        )


def _render_tables(effects: EffectsTable) -> Iterator[Html]:
    classes = effects.classes[:_MAX_CLASSES]
    if len(classes) == 1:
        yield _render_effects_table(effects, _build_single_class_columns(effects, classes[0]))
        return
    for start in range(0, len(classes), _CLASSES_PER_TABLE):
        columns = _build_multiclass_columns(classes[start : start + _CLASSES_PER_TABLE])
        yield _render_effects_table(effects, columns)


def _build_single_class_columns(effects: EffectsTable, label: str) -> _TableColumns:
    """Return the columns with the odds ratio first, so that a phone shows it without scrolling."""
    suffix = " (95% interval)" * effects.has_intervals
    return [
        (f"Odds ratio{suffix}", partial(format_estimate, label=label)),
        ("p", lambda row: format_coefficient_p_value(row.first_coefficient)),
        ("Rows", lambda row: format_count(row.first_coefficient.row_count)),
        ("Events", lambda row: format_count(row.first_coefficient.event_count)),
        ("Crude odds ratio", lambda row: format_odds_ratio(row.first_coefficient.crude)),
        (
            "Marginal effect, percentage points",
            lambda row: format_marginal_effect(row.first_coefficient),
        ),
    ]


def _build_multiclass_columns(classes: Sequence[str]) -> _TableColumns:
    ratio_columns: _TableColumns = [
        (shorten_name(label), partial(format_estimate, label=label)) for label in classes
    ]
    return [*ratio_columns, ("Rows", lambda row: format_count(row.first_coefficient.row_count))]


def _render_effects_table(effects: EffectsTable, all_columns: _TableColumns) -> Html:
    """Return a table of `effects` with those of `all_columns` that have a non-empty cell."""
    columns = [
        (heading, format_cell)
        for heading, format_cell in all_columns
        if any(map(format_cell, effects.rows))
    ]
    table_rows = []
    for group in effects.groups:
        if group.rows[0].label:
            table_rows.append(
                TableRow([shorten_name(group.name), *[""] * len(columns)], css_class="group")
            )
        for row in group.rows:
            cells = [prevent_interval_wrapping(format_cell(row)) for _, format_cell in columns]
            css_class = "level" if row.label else "term"
            table_rows.append(TableRow([shorten_name(row.label or group.name), *cells], css_class))
    return render_table(["Term", *(heading for heading, _ in columns)], table_rows)
