"""HTML rendering helpers. Every plain string is escaped, so user input cannot inject markup."""

import html
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..utils.text import escape_unprintable, shorten_text

_MAX_NAME_LENGTH = 80
_VOID_ELEMENTS = ("img", "meta")


class Html(str):
    """Markup that is not escaped. Concatenation or formatting yields a plain str, which is."""


def join_html(parts: Iterable[str]) -> Html:
    """Concatenate `parts`, escaping those that are not Html."""
    escaped_parts = (
        part if isinstance(part, Html) else html.escape(escape_unprintable(part)) for part in parts
    )
    return Html("".join(escaped_parts))


def render_element(tag: str, /, *children: str, css_class: str = "", **attributes: str) -> Html:
    """Return a `tag` element that contains `children`. Empty `attributes` are omitted."""
    all_attributes = {"class": css_class, **attributes}
    attribute_text = "".join(
        f' {key}="{join_html([value])}"' for key, value in all_attributes.items() if value
    )
    content_and_end_tag = "" if tag in _VOID_ELEMENTS else f"{join_html(children)}</{tag}>"
    return Html(f"<{tag}{attribute_text}>{content_and_end_tag}")


def render_paragraph(*sentences: str, css_class: str = "") -> Html:
    """Return a paragraph of the non-empty `sentences`, or empty Html if there are none."""
    children = [part for sentence in sentences if sentence for part in (" ", sentence)][1:]
    return render_element("p", *children, css_class=css_class) if children else Html()


def render_list(items: Iterable[str]) -> Html:
    """Return an unordered list of `items`."""
    return render_element("ul", *(render_element("li", item) for item in items))


def render_section(title: str, *parts: str) -> Html:
    """Return a section of `parts` headed by `title`, or empty Html if all `parts` are empty."""
    return render_element("section", render_element("h2", title), *parts) if any(parts) else Html()


def quote_name(text: str) -> str:
    """Shorten and quote `text`, a column name or a value, for use in a sentence."""
    return f"“{shorten_name(text)}”"


def format_outcome(target: str, label: str) -> str:
    """Return “`target` = `label`”, since a label such as 1 or yes is ambiguous by itself."""
    return f"“{shorten_name(target)} = {shorten_name(label)}”"


def shorten_name(text: str) -> str:
    """Shorten `text` to at most _MAX_NAME_LENGTH characters."""
    return shorten_text(text, _MAX_NAME_LENGTH)


def format_percent(proportion: float) -> str:
    """Format `proportion` as a percentage, without rounding it to 0% or 100%."""
    if 0 < proportion < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= proportion < 1 else f"{proportion:.1%}"


def prevent_interval_wrapping(cell: str) -> str:
    """Use no-break spaces in the interval of a `cell` such as "1.4 (1.1 to 1.9)"."""
    return cell.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}")


class TableRow(NamedTuple):
    """The cells of a table row, and its CSS class."""

    cells: Sequence[str]  # The first is the row header.
    css_class: str = ""


def render_table(header: Sequence[str], rows: Iterable[TableRow], css_class: str = "") -> Html:
    """Return a table of `header` and `rows`, in a container that scrolls on a narrow screen."""
    header_row = render_element("tr", *(render_element("th", name, scope="col") for name in header))
    parts = [render_element("thead", header_row), render_element("tbody", *map(_render_row, rows))]
    table = render_element("table", *parts, css_class=css_class)
    return render_element("div", table, css_class="scroll")


def render_plain_table(rows: Sequence[Sequence[str]]) -> Html:
    """Return a table of `rows`, of which the first is the header, as in the terminal reports."""
    return render_table(rows[0], map(TableRow, rows[1:]))


def _render_row(row: TableRow) -> Html:
    row_header, *data_cells = row.cells
    cells = [
        render_element("th", row_header, scope="row"),
        *(render_element("td", cell) for cell in data_cells),
    ]
    return render_element("tr", *cells, css_class=row.css_class)
