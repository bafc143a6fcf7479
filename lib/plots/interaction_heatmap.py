"""Heatmap of a pairwise interaction term, with opacity that reflects each cell's row count."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import MaxNLocator

from ..encoders.categorical import CategoricalEncoder
from ..encoders.splines import MarginalEncoder, SplineEncoder, TensorProductEncoder
from ..inference.effects_table import MIN_NAMED_LEVEL_ROWS
from ..table.categorical import MISSING_LEVEL
from ..utils.arrays import Floats
from .knots import MAX_TICK_KNOTS, compute_cell_edges, compute_knot_ticks
from .labels import wrap_label, wrap_labels

_CELLS_PER_KNOT = 6
_MIN_OPAQUE_ROWS = 30  # Cells with fewer rows are translucent, and do not set the color limits.


class _AxisGrid(NamedTuple):
    basis: Floats  # Interpolates the encoder's columns at each cell, shape (cells, columns).
    edges: Floats


def draw_heatmap(
    axes: Axes, encoder: TensorProductEncoder, weights: Floats, row_counts: Floats, label: str
) -> None:
    """Draw the interaction term of `encoder`, with `label` on its color bar.

    `weights` and `row_counts` have shape (encoder.width,).
    """
    values, counts = (array.reshape(encoder.first.width, -1) for array in (weights, row_counts))
    x_encoder, y_encoder = encoder.first, encoder.second
    if isinstance(x_encoder, CategoricalEncoder) and isinstance(y_encoder, SplineEncoder):
        # Level labels are more legible on the y axis.
        x_encoder, y_encoder, values, counts = y_encoder, x_encoder, values.T, counts.T
    x = _configure_axis(axes.xaxis, x_encoder, counts.sum(axis=1))
    y = _configure_axis(axes.yaxis, y_encoder, counts.sum(axis=0))
    if sum(len(tick.get_text()) for tick in axes.get_xticklabels()) > 24:
        axes.tick_params("x", labelrotation=90)

    min_count = min(_MIN_OPAQUE_ROWS, counts.max())
    color_limit = float(np.abs(values[counts >= min_count]).max()) or 1
    opacity = np.clip(y.basis @ counts.T @ x.basis.T / min_count, 0, 1)
    mesh = axes.pcolormesh(x.edges, y.edges, y.basis @ values.T @ x.basis.T, rasterized=True)
    mesh.set(cmap="PuOr_r", clim=(-color_limit, color_limit), alpha=opacity)
    colorbar_axes = axes.inset_axes((1.03, 0, 0.04, 1))
    axes.figure.colorbar(
        ScalarMappable(mesh.norm, mesh.cmap), cax=colorbar_axes, ticks=MaxNLocator(4)
    )
    colorbar_axes.set_ylabel(label, fontsize=8)
    axes.set_xlabel(wrap_label(x_encoder.name, 30), fontsize=8)
    axes.set_ylabel(wrap_label(y_encoder.name, 30), fontsize=8)


def _configure_axis(axis: Axis, encoder: MarginalEncoder, row_counts: Floats) -> _AxisGrid:
    """Set the ticks of `axis` and return its grid.

    The last column of `encoder`, for missing values or other levels, gets a detached cell.
    """
    size = encoder.width - 1
    centers = np.arange(size, dtype=np.float64)
    if isinstance(encoder, SplineEncoder):
        ticks, last_label = compute_knot_ticks(encoder), "missing"
        if size > MAX_TICK_KNOTS:
            centers = np.linspace(0, size - 1, (size - 1) * _CELLS_PER_KNOT + 1)
    else:
        labels = wrap_labels([level or MISSING_LEVEL for level in encoder.levels], 18)
        is_named = row_counts[:-1].round() >= MIN_NAMED_LEVEL_ROWS
        ticks = {
            float(index): labels[index] if is_named[index] else "(rare)" for index in range(size)
        }
        last_label = "others"
    distances = np.abs(centers[:, None] - np.arange(size + 1))
    basis, edges = np.maximum(1 - distances, 0), compute_cell_edges(centers, -0.5, size - 0.5)
    if row_counts[-1] > 0:
        width = max(size / 6, 1)
        start = edges[-1] + width / 2  # The spacer cell has a zero basis row, so it is transparent.
        basis = np.vstack([basis, np.zeros(size + 1), np.eye(size + 1)[-1]])
        edges = np.append(edges, [start, start + width])
        ticks[start + width / 2] = last_label
    axis.set_ticks(list(ticks), list(ticks.values()), fontsize=7)
    return _AxisGrid(basis, edges)
