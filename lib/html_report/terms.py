"""The Effects section: each term's importance, and its odds ratio or shape function."""

from functools import partial

from ..encoders.text import TextEncoder
from ..plots import coefficients
from ..plots.shape_functions import ShapeFunctionPlotter
from ..reports.coefficient_report import drop_empty_columns
from ..reports.fit_report import build_team_rows
from ..reports.training_report import MAX_DISPLAYED_TEAMS
from .context import ReportContext
from .figures import create_panel_drawing, render_figure, render_legend, render_two_columns
from .markup import (
    Html,
    TableRow,
    join_html,
    prevent_interval_wrapping,
    quote_name,
    render_element,
    render_paragraph,
    render_plain_table,
    render_section,
    render_table,
    shorten_name,
)
from .odds_ratios import render_odds_ratios

_MAX_BARS = 12
_MAX_SHAPE_FUNCTIONS = 8
_MAX_TEXT_COLUMNS, _MAX_TOKENS = 2, 20


def render_terms(context: ReportContext) -> Html:
    """Return the Effects section: shape functions for a GAM, or else tokens and odds ratios."""
    effects = (
        [_render_shape_functions(context)]
        if context.effects is None
        else [_render_top_tokens(context), render_odds_ratios(context)]
    )
    return render_section("Effects", _render_importance(context), *effects, _render_teams(context))


def _render_importance(context: ReportContext) -> Html:
    ranked = list(context.grouped_importance.items())
    if len(ranked) < 2:
        return Html()
    top_terms, other_terms = ranked[:_MAX_BARS], ranked[_MAX_BARS:]
    max_importance, ranges = ranked[0][1] or 1, _format_contribution_ranges(context)
    table = [["Term", "Log-odds contribution", "Importance", ""]]
    for name, importance in top_terms:
        width = importance / max_importance
        bar = render_element("span", css_class="bar", style=f"width:{width:.1%}")
        table.append([shorten_name(name), ranges.get(name, ""), f"{importance:.1%}", bar])
    if other_terms:
        other_importance = sum(dict(other_terms).values())
        table.append([f"{len(other_terms):,} more", "", f"{other_importance:.1%}", ""])
    header, *rows = drop_empty_columns(table[0], table[1:])
    explanation = render_paragraph(
        "A term's importance is its mean absolute contribution to a row's score, as a percentage "
        "of the total.",
        "Its log-odds contribution is given from minimum to maximum." if ranges else "",
        "Correlated columns share an effect, so the importance of each is uncertain.",
        css_class="remark",
    )
    return join_html(
        [
            render_element("h3", "Importance"),
            render_table(header, map(TableRow, rows), "bars"),
            explanation,
        ]
    )


def _format_contribution_ranges(context: ReportContext) -> dict[str, str]:
    """Return each GAM term's range of contributions, the effect size in place of an odds ratio."""
    terms = context.model.training.terms if context.training else None
    return {
        term.name: prevent_interval_wrapping(
            f"{term.min_contribution:+.2f} to {term.max_contribution:+.2f}"
        )
        for term in terms or ()
    }


def _render_shape_functions(context: ReportContext) -> Html:
    model, importance = context.model, context.relative_importance
    plotter = ShapeFunctionPlotter(model, context.term_statistics)
    names = [name for name in importance if name in context.term_statistics][:_MAX_SHAPE_FUNCTIONS]
    if not names:
        return Html()
    figures = []
    for name in names:
        panel = partial(plotter.draw_term, name=name, relative_importance=importance[name])
        drawing = create_panel_drawing(panel, 3.1)
        figures.append(render_figure(drawing, f"The effect of {quote_name(name)}."))
    caption = plotter.caption
    if context.training is None:
        caption = (
            f"{plotter.title} A weights file stores no intervals, nor the row counts needed to "
            "draw an interaction."
        )
    truncation_note = f"These are the {len(names)} most important of {len(importance)} terms."
    classes = model.modeled_classes
    colors = dict(zip(classes, coefficients.get_class_colors(model, classes), strict=True))
    return join_html(
        [
            render_element("h3", "Shape functions"),
            render_paragraph(
                caption, truncation_note if len(names) < len(importance) else "", css_class="remark"
            ),
            render_legend(colors) if len(colors) > 1 else "",
            render_two_columns(figures),
        ]
    )


def _render_top_tokens(context: ReportContext) -> Html:
    model, figures = context.model, []
    encoders = [encoder for encoder, _ in model.design.select_encoders(TextEncoder)]
    for name in [encoder.name for encoder in encoders if encoder.displayable][:_MAX_TEXT_COLUMNS]:
        panel = partial(
            coefficients.draw_top_tokens, model=model, column_name=name, max_tokens=_MAX_TOKENS
        )
        caption = (
            f"The tokens of {quote_name(name)} with the largest positive and negative coefficients."
        )
        figures.append(render_figure(create_panel_drawing(panel, 4.2), caption, caption))
    if not figures:
        return Html()
    return join_html([render_element("h3", "Top tokens"), render_two_columns(figures)])


def _render_teams(context: ReportContext) -> Html:
    history = context.model.schema.history
    if not (history and (teams := history.list_top_teams(MAX_DISPLAYED_TEAMS))):
        return Html()
    rows = build_team_rows([record | {"team": shorten_name(record["team"])} for record in teams])
    return join_html([render_element("h3", "The top-rated active teams"), render_plain_table(rows)])
