"""Scatter plot of two features, optionally with the model's decision regions."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.exploration import DecisionBoundary, Exploration
from ..analysis.similarity import MAX_LEVELS, FeaturePair
from ..reports.exploration_report import format_boundary_accuracy
from ..stats import mean
from ..utils.arrays import Floats
from . import marks, palette, style
from .canvas import resize_figure
from .labels import wrap_label
from .scales import AxisScale, CategoricalScale, LinearScale, choose_scale

_MAX_POINTS = 5000
_REGION_GRID_SIZE = 200
_MEASURE_NAMES = {"r": "Pearson's r", "η": "The correlation ratio η", "V": "Cramér's V"}


def draw_scatter_plot(
    figure: Figure,
    exploration: Exploration,
    pair: FeaturePair,
    title: str,
    boundary: DecisionBoundary | None,
) -> None:
    """Draw `pair.y` against `pair.x` by class, and shade the decision regions of any `boundary`."""
    classes = exploration.classes
    # A linear decision boundary is straight only on linear axes.
    x_scale = _build_scale(exploration, pair.x, other_name=pair.y, force_linear=bool(boundary))
    y_scale = _build_scale(exploration, pair.y, other_name=pair.x, force_linear=bool(boundary))
    resize_figure(figure, 9.5, max(6.5, 0.16 * len(y_scale.compute_ticks(8)) + 2))
    axes = figure.add_subplot()
    complete_indices = np.flatnonzero(
        ~np.isnan(x_scale.coordinates) & ~np.isnan(y_scale.coordinates)
    )
    row_indices, sample_note = marks.sample_shuffled_rows(complete_indices, _MAX_POINTS)
    x, is_x_jittered = marks.jitter_coordinates(x_scale, row_indices, 0)
    y, is_y_jittered = marks.jitter_coordinates(y_scale, row_indices, 1)
    marker_size = 4 if len(row_indices) > 500 else 6
    marks.draw_points(axes, x[None], y[None], classes.y[row_indices], classes.names, marker_size)
    axes.set_xlabel(wrap_label(pair.x, 70, 2) + x_scale.label_suffix)
    axes.set_ylabel(wrap_label(pair.y, 60, 2) + y_scale.label_suffix)
    for axis, scale in ((axes.xaxis, x_scale), (axes.yaxis, y_scale)):
        ticks = scale.compute_ticks(8)
        is_rotated = axis is axes.xaxis and sum(map(len, ticks.values())) > 70
        axis.set_ticks(list(ticks), list(ticks.values()), rotation=90 if is_rotated else 0)
    measure_name = _MEASURE_NAMES[pair.measure]
    caption = f"{measure_name} over the {len(complete_indices):,} rows that have both.{sample_note}"
    caption += " Repeated values are jittered." * (is_x_jittered or is_y_jittered)
    if boundary:
        _draw_decision_regions(axes, boundary.compute_scores, classes.names)
        caption += " Shading: the class that the model predicts."
    subtitle = format_boundary_accuracy(boundary) if boundary else ""
    style.add_headline(
        figure, title, caption + style.format_source_path(exploration.source_name), subtitle
    )
    style.add_class_legend(figure, exploration.schema.target, classes.names)


def _build_scale(
    exploration: Exploration, name: str, other_name: str, force_linear: bool
) -> AxisScale:
    """Return the scale of feature `name`. Levels are sorted by a numeric `other_name`'s mean."""
    if name in exploration.numbers:
        values = exploration.numbers[name]
        return LinearScale(values) if force_linear else choose_scale(values)
    column = exploration.dataset.inputs.categories[name]
    level_order = exploration.schema.features[name] or ()
    if other_name in exploration.numbers:
        other_values = exploration.numbers[other_name]
        sums = column.sum_by_level(np.nan_to_num(other_values))
        counts = column.sum_by_level(~np.isnan(other_values) * 1.0)
        level_order = [column.levels[index] for index in np.argsort(sums / np.maximum(counts, 1))]
    return CategoricalScale(column, level_order, MAX_LEVELS, label_width=26)


def _draw_decision_regions(
    axes: Axes, compute_scores: Callable[[Floats, Floats], Floats], classes: Sequence[str]
) -> None:
    """Shade `axes` by the highest-scoring class. A boundary is the zero contour of its margin."""
    x_limits, y_limits = axes.get_xlim(), axes.get_ylim()
    x, y = np.meshgrid(
        np.linspace(*x_limits, _REGION_GRID_SIZE), np.linspace(*y_limits, _REGION_GRID_SIZE)
    )
    z = compute_scores(x.ravel(), y.ravel())
    second_best, best = np.partition(z, -2, axis=0)[-2:]
    for scores, name, color in zip(z, classes, palette.choose_colors(classes), strict=True):
        margin = (scores - np.where(scores == best, second_best, best)).reshape(x.shape)
        if margin.max() > 0:
            levels = [0, margin.max() * 2]
            axes.contourf(
                x, y, margin, levels, colors=color, alpha=0.16, antialiased=True, zorder=0
            )
        if margin.max() > 0 > margin.min():
            axes.contour(x, y, margin, [0], colors=style.MUTED_COLOR, linewidths=0.7, zorder=1)
        # Label each large region, since the tints of ordered classes are hard to distinguish.
        if (margin > 0).sum() > margin.size / 50:
            centroid = mean(x[margin > 0]), mean(y[margin > 0])
            box = {"facecolor": "white", "edgecolor": color, "alpha": 0.85, "boxstyle": "round"}
            axes.text(*centroid, wrap_label(name, 20), ha="center", va="center", bbox=box)
    axes.set(xlim=x_limits, ylim=y_limits)
