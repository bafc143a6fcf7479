"""Assembly of the report's sections into an HTML document."""

import os
from pathlib import Path

import numpy as np

from ..reports.fit_report import format_model_type
from ..utils.text import shorten_text
from .columns import render_columns
from .context import ReportContext
from .markup import (
    Html,
    TableRow,
    render_element,
    render_list,
    render_paragraph,
    render_section,
    render_table,
    shorten_name,
)
from .performance import render_performance
from .summary import render_summary
from .terms import render_terms

# Blocks all scripts and network requests.
_CONTENT_SECURITY_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# Stops a notebook's MathJax from typesetting the text between two dollar signs.
_MATHJAX_IGNORE_CLASSES = "tex2jax_ignore mathjax_ignore"
_MAX_NOTES, _MAX_NOTE_LENGTH, _MAX_COMMAND_LENGTH = 40, 600, 20_000


def render_document(context: ReportContext) -> str:
    """Return the report of `context` as a complete HTML document with no external resources."""
    head = render_element(
        "head",
        render_element("meta", charset="utf-8"),
        render_element(
            "meta", **{"http-equiv": "Content-Security-Policy"}, content=_CONTENT_SECURITY_POLICY
        ),
        render_element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        render_element("title", _format_title(context)),
        _render_style(),
    )
    root = render_element("html", head, render_element("body", _render_article(context)), lang="en")
    return f"<!DOCTYPE html>\n{root}\n"


def extract_fragment(document: str) -> str:
    """Return the style and article elements of `document`, for embedding in a notebook."""
    return "".join(
        document[document.index(f"<{tag}") : document.rindex(f"</{tag}>")] + f"</{tag}>"
        for tag in ("style", "article")
    )


def _render_style() -> Html:
    return render_element(
        "style", Html(Path(__file__).with_name("report.css").read_text(encoding="utf-8"))
    )


def _format_title(context: ReportContext) -> str:
    return f"A model of {shorten_name(context.model.schema.target)}"


def _render_article(context: ReportContext) -> Html:
    with np.errstate(all="ignore"):
        sections = [
            render_summary(context),
            render_performance(context),
            render_terms(context),
            render_columns(context),
        ]
    sections += [_render_notes(context), _render_method(context)]
    heading = render_element("h1", _format_title(context))
    return render_element(
        "article", heading, *sections, css_class=f"dslr {_MATHJAX_IGNORE_CLASSES}"
    )


def _render_notes(context: ReportContext) -> Html:
    notes = context.training.diagnostics if context.training else []
    items = [
        shorten_text(_redact_home_directory(note), _MAX_NOTE_LENGTH) for note in notes[:_MAX_NOTES]
    ]
    if len(notes) > len(items):
        items.append(f"and {len(notes) - len(items):,} more")
    return render_section("Training notes", render_list(items) if items else "")


def _render_method(context: ReportContext) -> Html:
    qualifier = (
        ", with splines and pairwise interactions (--flexible)" if context.effects is None else ""
    )
    description = render_paragraph(
        f"The model is a {format_model_type(context.model)}{qualifier}, fitted by DSLR."
    )
    if context.training is None:
        return render_section("Method", description)
    settings = [TableRow(setting) for setting in context.training.method.items()]
    command = shorten_text(_redact_home_directory(context.training.command), _MAX_COMMAND_LENGTH)
    return render_section(
        "Method",
        description,
        render_element("pre", render_element("code", command)),
        render_table(["Setting", "Value"], settings, css_class="prose"),
    )


def _redact_home_directory(text: str) -> str:
    """Replace the home directory in `text` with "~", since its path contains the user name."""
    home = os.path.expanduser("~").rstrip(os.sep)
    return text.replace(home + os.sep, "~" + os.sep) if home else text
