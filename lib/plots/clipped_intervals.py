"""Intervals clipped to the axis limits, with an arrow at each clipped end."""

import numpy as np
from matplotlib.axes import Axes

from ..utils.arrays import Floats

Limits = tuple[float, float]
_MAX_ARROWS = 14


def draw_intervals(
    axes: Axes, y: Floats, lows: Floats, highs: Floats, limits: Limits, color: str
) -> None:
    """Draw a horizontal interval from `lows` to `highs` at each `y`, clipped to `limits`."""
    axes.hlines(y, np.clip(lows, *limits), np.clip(highs, *limits), color, linewidth=1.1)
    for is_clipped, end, marker in ((lows < limits[0], 0, "<"), (highs > limits[1], 1, ">")):
        _draw_arrows(axes, np.full(is_clipped.sum(), limits[end]), y[is_clipped], marker, color)


def mark_clipped_band(
    axes: Axes, x: Floats, lows: Floats, highs: Floats, limits: Limits, color: str
) -> None:
    """Draw arrows at the `x` where a vertical interval from `lows` to `highs` exceeds `limits`."""
    for is_clipped, end, marker in ((lows < limits[0], 0, "v"), (highs > limits[1], 1, "^")):
        clipped_x = x[is_clipped]
        normalized_x = (clipped_x - x[0]) / (np.ptp(x) or 1)  # From 0 to 1.
        bin_indices = np.floor(normalized_x * _MAX_ARROWS)
        clipped_x = clipped_x[np.diff(bin_indices, prepend=-1) > 0]  # At most one arrow per bin.
        _draw_arrows(axes, clipped_x, np.full(len(clipped_x), limits[end]), marker, color)


def _draw_arrows(axes: Axes, x: Floats, y: Floats, marker: str, color: str) -> None:
    if len(x):
        axes.plot(x, y, marker, color=color, markersize=4, clip_on=False, in_layout=False)
