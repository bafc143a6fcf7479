"""Class colors and markers. In a figure that uses them, all other elements are gray."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb

from .. import hogwarts
from ..table.numerals import parse_bare_number

_QUALITATIVE_COLORS = (
    *("#0173b2", "#e08a00", "#029e73", "#c22f2f", "#8a5cc7"),
    *("#56c4e9", "#f08fcb", "#7a4b22", "#b5c400", "#17306b"),
)
_ORDINAL_LABELS = (
    *("very low", "very poor", "none", "low", "poor", "bad", "small", "mild"),
    *("fair", "medium", "moderate", "average"),
    *("good", "high", "large", "severe", "very good", "very high", "excellent"),
)
_MARKERS = "os^Dv"


def _rank_classes(classes: Sequence[str]) -> list[int] | None:
    """Return each class's rank, or None unless all labels are numbers or _ORDINAL_LABELS."""
    labels = [name.casefold().replace("_", " ") for name in classes]
    if all(parse_bare_number(name) is not None for name in classes):
        return list(range(len(classes)))
    if all(label in _ORDINAL_LABELS for label in labels):
        label_indices = list(map(_ORDINAL_LABELS.index, labels))
        return [int(rank) for rank in np.argsort(np.argsort(label_indices))]
    return None


def choose_colors(classes: Sequence[str]) -> list[str]:
    """Return a hex color for each of `classes`.

    Hogwarts houses get their house colors, three or more ordered classes a sequential colormap,
    and other classes a qualitative palette.
    """
    house_colors = [hogwarts.HOUSE_COLORS.get(name.capitalize(), "") for name in classes]
    if all(house_colors):
        return house_colors
    if len(classes) > 2 and (ranks := _rank_classes(classes)):
        # More than seven classes are distinguishable only with turbo's wider range of hues.
        colormap = colormaps["viridis" if len(classes) <= 7 else "turbo"]
        positions = np.linspace(0, 0.97, len(classes))
        return [to_hex(colormap(positions[rank])) for rank in ranks]
    return _generate_distinct_colors(len(classes))


def choose_markers(class_count: int) -> list[str]:
    """Return `class_count` markers: circles, or a cycle of shapes if color alone is ambiguous."""
    markers = _MARKERS if class_count > len(_QUALITATIVE_COLORS) else _MARKERS[0]
    return [markers[index % len(markers)] for index in range(class_count)]


def _generate_distinct_colors(color_count: int) -> list[str]:
    """Extend _QUALITATIVE_COLORS by farthest-point sampling, avoiding grays and pale colors."""
    colors = [to_rgb(color) for color in _QUALITATIVE_COLORS[:color_count]]
    candidates = np.array(list(product(np.linspace(0, 1, 8), repeat=3)))
    grays = [(shade,) * 3 for shade in (0, 0.3, 0.6, 0.8, 1)]
    excluded_colors = [*grays, (1, 1, 0.6), (0.6, 1, 1), (0.7, 1, 0.7)]
    while len(colors) < color_count:
        offsets = candidates[:, None] - np.array(colors + excluded_colors)
        distances = offsets**2 @ [3, 4, 2]  # Perceptual weights of red, green and blue.
        farthest_index = distances.min(axis=1).argmax()
        colors.append(tuple(candidates[farthest_index]))
    return [to_hex(color) for color in colors]
