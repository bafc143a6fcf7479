"""The matplotlib style, titles, captions and legends that all figures share."""

import math
from collections.abc import Sequence
from pathlib import PurePath

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from ..utils.text import shorten_text
from . import palette
from .labels import wrap_label, wrap_labels

TEXT_COLOR, MUTED_COLOR, GRID_COLOR, FILL_COLOR = "#222222", "#6b6b6b", "#cccccc", "#ebebeb"
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")


def apply_style() -> None:
    """Reset matplotlib's global rcParams to the style of this package."""
    installed_fonts = {font.name for font in fontManager.ttflist}
    matplotlib.rcdefaults()  # Discards the user's matplotlibrc.
    matplotlib.rcParams.update(
        {
            "font.family": [name for name in _FONTS if name in installed_fonts],
            "font.size": 9,
            "text.parse_math": False,  # A name with two dollar signs is not mathtext.
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": MUTED_COLOR,
            "axes.titlesize": 10,
            "axes.axisbelow": True,
            "axes.formatter.limits": (-9, 15),  # Offset text would overlap a label.
            "axes.formatter.useoffset": False,
            "xtick.labelsize": 8,
            "ytick.labelsize": 8,
            "lines.linewidth": 1.3,
            "figure.constrained_layout.h_pad": 0.08,
            "figure.constrained_layout.w_pad": 0.1,
            "legend.frameon": False,
        }
    )


def add_headline(figure: Figure, title: str, caption: str = "", subtitle: str = "") -> None:
    """Add `title` and `subtitle` above `figure` and `caption` below it, wrapped to its width."""
    width_inches = figure.get_figwidth()
    max_width = int(width_inches * 8)  # In characters.
    line_count = math.ceil(len(title) / max_width) or 1
    balanced_width = min(len(title) // line_count + 8, max_width)  # Avoids a one-word last line.
    lines = filter(None, [wrap_label(title, balanced_width, 3), wrap_label(subtitle, max_width, 2)])
    figure.suptitle("\n".join(lines), fontsize=13, fontweight="bold", color=TEXT_COLOR)
    if caption:
        wrapped_caption = wrap_label(caption, int(width_inches * 14), 4)
        figure.supxlabel(wrapped_caption, fontsize=8.5, color=MUTED_COLOR)


def add_class_legend(
    figure: Figure, title: str, classes: Sequence[str], axes: Axes | None = None
) -> Legend:
    """Add a legend of `classes` to the right of `figure`, or in the upper right of `axes`."""
    column_count = math.ceil(len(classes) / 26)
    styles = zip(palette.choose_colors(classes), palette.choose_markers(len(classes)), strict=True)
    legend = (axes or figure).legend(
        [Line2D([], [], ls="", marker=marker, ms=8, color=color) for color, marker in styles],
        ["class"] * len(classes),
        loc="upper right" if axes else "outside right center",
        ncols=column_count,
        title=wrap_label(title, 20, 2),
        fontsize=9 if column_count == 1 else 7,
        handlelength=1,
    )
    labels = (
        wrap_labels(classes, 24, max_lines=2) if column_count == 1 else wrap_labels(classes, 12)
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # legend() would omit a label that starts with an underscore.
    return legend


def set_title(axes: Axes, text: str, bold: bool = False) -> None:
    """Set the title of `axes` at a fixed y, so that matplotlib need not measure the tick labels."""
    axes.set_title(text, y=1, fontweight="bold" if bold else None)


def format_source_path(path: str) -> str:
    """Return a caption sentence with the file name and parent directory of `path`.

    The rest is omitted, since a figure may be published and a full path may be private.
    """
    return f" Data:\N{NO-BREAK SPACE}{shorten_text('/'.join(PurePath(path).parts[-2:]), 60)}."


def compute_dodge_offset(class_index: int, class_count: int, width: float) -> float:
    """Return the offset of `class_index` when `class_count` marks are spaced across `width`."""
    return width * ((class_index + 0.5) / class_count - 0.5)
