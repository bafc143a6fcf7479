"""Wrapping, truncation, number formatting and measurement of figure labels."""

import re
from collections.abc import Sequence

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..utils.text import escape_unprintable, shorten_text

# A line may break after a space, "_", "/", "=" or a word's hyphen, or at a camelCase boundary.
_LINE_BREAK_PATTERN = re.compile(r"(?<=[ _/=])(?! )|(?<=[^\W\d]-)|(?<=[a-z])(?=[A-Z][a-z])")
_SI_PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_MIN_ABBREVIATED_VALUE = 10_000  # A year keeps its four digits.
_MAX_WIDTH_FACTOR = 3  # Limits how far a label is widened to make it distinct.


def wrap_label(text: str, width: int, max_lines: int = 1) -> str:
    """Wrap `text` to at most `max_lines` lines of `width` characters, shortening it to fit."""
    escaped_text = escape_unprintable(text)
    max_length = width * max_lines
    while len(lines := _wrap_text(shorten_text(escaped_text, max_length), width)) > max_lines:
        max_length -= 1
    return "\n".join(lines)


def wrap_labels(names: Sequence[str], width: int, max_lines: int = 1) -> list[str]:
    """Apply wrap_label to `names`, increasing `width` for those whose labels would be equal."""
    labels = [wrap_label(name, width, max_lines) for name in names]
    for extended_width in range(width + 2, _MAX_WIDTH_FACTOR * width, 2):
        if len(set(labels)) == len(set(names)):
            break
        labels = [
            wrap_label(name, extended_width, max_lines) if labels.count(label) > 1 else label
            for name, label in zip(names, labels, strict=True)
        ]
    return labels


def _wrap_text(text: str, width: int) -> list[str]:
    lines = [""]
    for word in _LINE_BREAK_PATTERN.split(text):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
        while len(lines[-1].rstrip()) > width:
            lines[-1:] = lines[-1][:width], lines[-1][width:]
    return [line.rstrip() for line in lines]


def format_compact_number(value: float) -> str:
    """Format a large `value` with an SI prefix, such as 250k, so an axis needs no offset text."""
    if _MIN_ABBREVIATED_VALUE <= abs(value) < 1e15:
        factor, prefix = next(entry for entry in _SI_PREFIXES if abs(value) >= entry[0])
        return f"{value / factor:.12g}{prefix}"
    return f"{value + 0.0:.10g}"  # Adding 0.0 normalizes -0.0.


def measure_text_width(text: str, bold: bool = False) -> float:
    """Return the width in inches of the longest line of `text`, in the default font."""
    font = FontProperties(weight="bold" if bold else "normal")
    lines = filter(None, text.split("\n"))
    widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return float(max(widths, default=0)) / 72  # Points per inch.
