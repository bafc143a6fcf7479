"""Per-class histograms of numeric features, and stacked bar charts of categorical features."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..analysis.exploration import Exploration
from ..reports.exploration_report import format_homogeneity_conclusion, format_subgroup
from ..utils.arrays import cross_tabulate
from . import marks, palette, style
from .canvas import resize_figure
from .labels import wrap_label
from .scales import AxisScale, CategoricalScale, choose_scale

_MAX_PANELS = 16
_MAX_BINS = 30
_MAX_LEVELS, _MAX_SINGLE_PANEL_LEVELS = 12, 26


def draw_histograms(figure: Figure, exploration: Exploration, title: str | None = None) -> None:
    """Draw one panel for each feature of `exploration`, the most homogeneous first.

    Beyond _MAX_PANELS features, draw only the most and the least homogeneous. `title` defaults to
    the conclusion on homogeneity.
    """
    names = exploration.features_by_homogeneity
    if len(names) > _MAX_PANELS:
        names = names[: _MAX_PANELS // 2] + names[-_MAX_PANELS // 2 :]
    # Level labels need wider panels.
    max_columns = 5 if exploration.numbers.keys() >= set(names) else 4
    row_count = math.ceil(len(names) / max_columns) if len(names) != 4 else 2
    column_count = math.ceil(len(names) / row_count)
    width = max(8.5, 3.4 * column_count + 1.6) if column_count < 4 else 15
    resize_figure(figure, width, height=max(5, 2.5 * row_count + 0.9))
    is_single_panel = len(names) == 1
    for index, name in enumerate(names):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        if name in exploration.numbers:
            scale = choose_scale(exploration.numbers[name])
            _draw_bins(axes, scale, exploration, max_ticks=4 if column_count > 1 else 8)
        else:
            scale = level_scale = _build_level_scale(name, exploration, is_single_panel)
            _draw_levels(axes, level_scale, exploration, is_single_panel)
        is_homogeneous = exploration.is_homogeneous(name)
        label_width = 27 if column_count > 1 else 70
        panel_title = wrap_label(name + scale.label_suffix, label_width, 2)
        style.set_title(axes, panel_title, bold=is_homogeneous)
        statistics = _format_statistics(name, exploration, label_width + 12)
        axes.set_xlabel(statistics, color=style.MUTED_COLOR)
        if is_homogeneous:
            axes.set_facecolor(style.FILL_COLOR)
    title = title or format_homogeneity_conclusion(exploration)
    style.add_headline(figure, title, _format_caption(exploration, names))
    style.add_class_legend(figure, exploration.schema.target, exploration.classes.names)


def _format_statistics(name: str, exploration: Exploration, label_width: int) -> str:
    """Return the association statistics of feature `name`, and any significant subgroup."""
    association = exploration.associations[name]
    distance_symbol, variance_symbol = ("KS", "η²") if name in exploration.numbers else ("TV", "τ")
    statistics = (
        f"{distance_symbol} = {association.distance:.3f}, "
        f"{variance_symbol} = {association.explained_variance:.4f}"
    )
    if name in exploration.subgroups:
        subgroup = wrap_label(f"but {format_subgroup(exploration, name)}", label_width, max_lines=4)
        return f"{statistics}\n{subgroup}"
    return statistics


def _format_caption(exploration: Exploration, names: list[str]) -> str:
    numeric_count = sum(name in exploration.numbers for name in names)
    caption = "Bold and shaded: homogeneous. " * bool(exploration.homogeneous_features)
    if numeric_count:
        caption += (
            "Bars: the proportion of each class's rows in each bin. KS: the largest "
            "Kolmogorov-Smirnov distance between two classes. η²: the variance explained by class. "
        )
    if numeric_count < len(names):
        caption += (
            "Categorical features: each level's class proportions, with its row count. TV: the "
            "largest total variation distance between two classes. τ: Goodman and Kruskal's tau. "
        )
    caption = caption.rstrip()
    if len(names) < len(exploration.associations):
        half_count = len(names) // 2
        caption += f" Showing the {half_count} most and the {half_count} least homogeneous"
        caption += f" of {len(exploration.associations)} features."
    source = style.format_source_path(exploration.source_name)[:-1]  # Without its period.
    return f"{caption}{source}, {exploration.dataset.inputs.row_count:,} rows."


def _draw_bins(axes: Axes, scale: AxisScale, exploration: Exploration, max_ticks: int) -> None:
    edges, proportions = marks.compute_bin_proportions(scale, exploration.classes, _MAX_BINS)
    marks.draw_steps(axes, edges, proportions, palette.choose_colors(exploration.classes.names))
    y_max = proportions.max() * 1.05
    if (dominant_bin := marks.find_dominant_bin(proportions)) is not None:
        y_max = np.delete(proportions, dominant_bin, axis=1).max() * 1.3
        extremes = np.sort(proportions[:, dominant_bin])[[0, -1]]
        percentages = dict.fromkeys(f"{proportion:.0%}" for proportion in extremes)
        marks.mark_clipped_bar(axes, edges, dominant_bin, y_max, f": {' to '.join(percentages)}")
    ticks = scale.compute_ticks(max_ticks)
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, y_max))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda proportion, _: f"{100 * proportion:g}%")


def _build_level_scale(
    name: str, exploration: Exploration, is_single_panel: bool
) -> CategoricalScale:
    max_levels, label_width = (
        (_MAX_SINGLE_PANEL_LEVELS, 40) if is_single_panel else (_MAX_LEVELS, 22)
    )
    level_order = exploration.schema.features[name] or ()
    column = exploration.dataset.inputs.categories[name]
    return CategoricalScale(column, level_order, max_levels, label_width)


def _draw_levels(
    axes: Axes, scale: CategoricalScale, exploration: Exploration, is_single_panel: bool
) -> None:
    """Draw one horizontal bar for each level, stacked by class proportion."""
    names, classes = scale.names, exploration.classes
    counts = cross_tabulate(
        scale.coordinates.astype(np.intp), classes.y, (len(names), classes.class_count)
    )
    totals = counts.sum(axis=1)
    segment_edges = np.pad(np.cumsum(counts, axis=1) / totals[:, None], ((0, 0), (1, 0)))
    corners = ((0, -0.36), (1, -0.36), (1, 0.36), (0, 0.36))
    bars = [
        [(edges[class_index + side], level_index + y_offset) for side, y_offset in corners]
        for level_index, edges in enumerate(segment_edges)
        for class_index in range(classes.class_count)
    ]
    colors = palette.choose_colors(classes.names) * len(names)
    axes.add_collection(PolyCollection(bars, facecolors=colors, linewidths=0))
    labels = [f"{name} ({total:,.0f})" for name, total in zip(names, totals, strict=True)]
    axes.set_yticks(range(len(names)), labels, fontsize=8.5 if is_single_panel else 7)
    axes.tick_params(axis="y", length=0)
    axes.set_xticks([0, 0.5, 1], ["0%", "50%", "100%"])
    padding = max(3 - len(names), 0) / 2
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4 + padding, -0.6 - padding))
