"""Drawing primitives of the exploratory plots: step histograms and jittered scatter points."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from ..stats import drop_missing
from ..training.association import ClassPartition
from ..utils.arrays import Floats, Ints, cross_tabulate
from . import palette, style
from .scales import AxisScale

_DOMINANT_BIN_RATIO = 5  # Relative to the second highest bin.
_MIN_NONEMPTY_BINS = 8  # With fewer, no bin counts as dominant.
_MIN_JITTER_PROPORTION = 0.05  # A value in this proportion of the rows is overplotted.
_MAX_LAYERS = 96


def compute_bin_proportions(
    scale: AxisScale, classes: ClassPartition, max_bins: int
) -> tuple[Floats, Floats]:
    """Return the edges of at most `max_bins` bins along `scale`, and the proportions in them.

    The proportions have shape (classes, bins), and are relative to each class's non-missing rows.
    """
    coordinates = drop_missing(scale.coordinates)
    low, high = scale.extent
    bin_count = min(max_bins, max(math.isqrt(len(coordinates)), 5))
    if 1 <= high - low < 1000 and (coordinates == np.floor(coordinates)).all():
        # Every bin must span the same number of integers, or the bars would alternate in height.
        bin_width = math.ceil((high - low + 1) / bin_count)
        bin_count = math.ceil((high - low + 1) / bin_width)
        low, high = low - 0.5, low - 0.5 + bin_count * bin_width
    positions = (coordinates - low) / (high - low) * bin_count
    bin_indices = np.minimum(positions, bin_count - 1).astype(np.intp)
    counts = cross_tabulate(
        classes.y[~np.isnan(scale.coordinates)], bin_indices, (classes.class_count, bin_count)
    )
    proportions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return np.linspace(low, high, bin_count + 1, dtype=np.float64), proportions


def find_dominant_bin(proportions: Floats) -> int | None:
    """Return the index of a bin over _DOMINANT_BIN_RATIO times as high as any other, or None.

    `proportions` has shape (classes, bins). Such a bin is typical of a zero-inflated feature.
    """
    heights = proportions.max(axis=0)
    if np.count_nonzero(heights) < _MIN_NONEMPTY_BINS:
        return None
    second, first = np.argsort(heights)[-2:]
    return int(first) if heights[first] > _DOMINANT_BIN_RATIO * heights[second] else None


def mark_clipped_bar(axes: Axes, edges: Floats, bin_index: int, y: float, suffix: str) -> None:
    """Label the bar at `bin_index` as clipped at `y`, and append `suffix` to the label."""
    if bin_index < len(edges) / 2:
        text, x, alignment = f" ← clipped{suffix}", edges[bin_index + 1], "left"
    else:
        text, x, alignment = f"clipped{suffix} → ", edges[bin_index], "right"
    axes.text(x, y, text, ha=alignment, va="top", size=7, color=style.MUTED_COLOR, in_layout=False)


def draw_steps(
    axes: Axes, edges: Floats, heights: Floats, colors: Sequence[str], baseline: float = 0
) -> None:
    """Draw filled step histograms above `baseline`. `heights` has shape (classes, bins)."""
    x = np.repeat(edges, 2)
    outlines = [np.column_stack([x, baseline + np.pad(np.repeat(row, 2), 1)]) for row in heights]
    fills = [to_rgba(color, min(0.25, 1 / len(colors))) for color in colors]
    axes.add_collection(
        PolyCollection(outlines, closed=False, facecolors=fills, edgecolors=colors, linewidths=1)
    )


def sample_shuffled_rows(row_indices: Ints, max_rows: int) -> tuple[Ints, str]:
    """Return at most `max_rows` of `row_indices` in seeded random order, and a caption sentence.

    The sentence states the sample size, and is empty if every row is included.
    """
    row_count = len(row_indices)
    sample = np.random.default_rng(0).choice(row_indices, min(max_rows, row_count), replace=False)
    note = f" Points are a seeded sample of {max_rows:,} of {row_count:,} rows; statistics use all."
    return sample, note if row_count > max_rows else ""


def jitter_coordinates(scale: AxisScale, row_indices: Ints, seed: int) -> tuple[Floats, bool]:
    """Return the coordinates of `row_indices` on `scale`, and whether any were jittered.

    Uniform noise is added only to discrete or frequently repeated values.
    """
    coordinates, discrete_values = scale.coordinates[row_indices], scale.discrete_coordinates
    low, high = scale.extent
    amplitudes = np.full(len(coordinates), (high - low) / 80)
    if discrete_values is not None:
        spacings = np.diff(discrete_values, prepend=low - (high - low), append=high + (high - low))
        value_indices = np.searchsorted(discrete_values[:-1], coordinates)
        neighbor_distances = np.minimum(spacings[:-1], spacings[1:])[value_indices]
        amplitudes = np.minimum(0.3 * neighbor_distances, (high - low) / 5)
    else:
        unique_values, counts = np.unique(coordinates, return_counts=True)
        min_count = max(_MIN_JITTER_PROPORTION * len(coordinates), 5)
        amplitudes *= np.isin(coordinates, unique_values[counts >= min_count])
    noise = np.random.default_rng(seed).uniform(-1, 1, len(coordinates))
    return coordinates + amplitudes * noise, bool(amplitudes.any())


def draw_points(
    axes: Axes, x: Floats, y: Floats, labels: Ints, classes: Sequence[str], marker_size: float
) -> None:
    """Draw the points `x` and `y`, of shape (panels, n), colored by the class indices `labels`.

    The classes are interleaved in layers, so that no class occludes another.
    """
    colors, markers = palette.choose_colors(classes), palette.choose_markers(len(classes))
    properties = {
        "markersize": marker_size,
        "markeredgewidth": 0,
        "alpha": 0.75,
        "rasterized": len(x) > 1,
    }
    rng = np.random.default_rng(0)
    for layer in np.array_split(np.arange(len(labels)), max(_MAX_LAYERS // len(classes), 3)):
        for class_index in rng.permutation(len(classes)):
            if len(indices := layer[labels[layer] == class_index]):
                marker = markers[class_index]
                (line,) = axes.plot(x[:, indices].ravel(), y[:, indices].ravel(), marker)
                line.set(color=colors[class_index], in_layout=False, **properties)
