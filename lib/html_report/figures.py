"""The report's figures: phone-sized SVG in <img> elements, where scripts cannot run."""

import base64
from collections.abc import Iterable
from functools import partial

from ..plots import canvas
from .markup import Html, render_element, render_paragraph

_WIDTH_INCHES = 4.5


def render_figure(drawing: canvas.Drawing, alt_text: str, caption: str = "") -> Html:
    """Return a figure element that embeds `drawing` as a data URL, with any `caption`."""
    encoded_svg = base64.b64encode(canvas.render_svg(drawing)).decode()
    image = render_element("img", src=f"data:image/svg+xml;base64,{encoded_svg}", alt=alt_text)
    return render_element("figure", image, render_element("figcaption", caption) if caption else "")


def create_panel_drawing(panel: canvas.Panel, height_inches: float) -> canvas.Drawing:
    """Return a drawing of `panel` alone, _WIDTH_INCHES wide and `height_inches` high."""
    return partial(canvas.draw_single_panel, panel=panel, width=_WIDTH_INCHES, height=height_inches)


def render_two_columns(parts: Iterable[str]) -> Html:
    """Return the non-empty `parts` in a grid of two columns, or one on a narrow screen."""
    cells = [part for part in parts if part]
    return render_element("div", *cells, css_class="grid") if cells else Html()


def render_legend(colors: dict[str, str]) -> Html:
    """Return a legend of `colors` by class. Swatches are borders, as printing omits backgrounds."""
    entries = (
        render_element("span", label, style=f"border-color:{color}")
        for label, color in colors.items()
    )
    return render_paragraph(*entries, css_class="key")
