"""The pair plot: a lower-triangular scatter plot matrix, with the dropped features marked.

All panels are unit squares in a single Axes, since one Axes per panel would dominate the run time.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from .. import hogwarts
from ..analysis.exploration import Exploration
from ..reports.exploration_report import format_selection_conclusion
from ..training.association import ClassPartition
from ..utils.arrays import Floats
from ..utils.text import format_list, format_reasons
from . import histogram, marks, palette, style
from .canvas import resize_figure
from .labels import wrap_label
from .scales import AxisScale, CategoricalScale, choose_scale

_MAX_FEATURES = 13
_MIN_WEAK_FEATURES = 4  # Panels reserved for dropped features, or else the weakest kept ones.
_MAX_POINTS = 2000
_MAX_BINS = 20
_MAX_LEVELS = 5
_FRAME_MARGIN, _DATA_MARGIN = 0.03, 0.09  # From the edge of a panel's unit square.


def draw_pair_plot(figure: Figure, exploration: Exploration) -> None:
    """Draw the scatter plot matrix of `exploration`, or bar charts if no feature is numeric."""
    if not exploration.numbers:
        histogram.draw_histograms(figure, exploration, format_selection_conclusion(exploration))
        return
    names = _select_features(exploration)
    drop_reasons, classes = exploration.dropped_features, exploration.classes
    size, scales = len(names), [_build_scale(exploration, name) for name in names]
    extra_inches = size / 2
    resize_figure(figure, width=min(14, 8 + extra_inches), height=min(11, 5.5 + extra_inches))
    axes = figure.add_subplot()
    _draw_frames(axes, [name in drop_reasons for name in names])

    row_indices, sample_note = marks.sample_shuffled_rows(np.arange(len(classes.y)), _MAX_POINTS)
    jitter_results = (
        marks.jitter_coordinates(scale, row_indices, seed) for seed, scale in enumerate(scales)
    )
    coordinates, is_jittered = zip(*jitter_results, strict=True)
    extents = [
        _compute_extent(scale, values) for scale, values in zip(scales, coordinates, strict=True)
    ]
    positions = np.array(
        [
            _map_to_panel(values, *extent)
            for values, extent in zip(coordinates, extents, strict=True)
        ]
    )
    panel_rows, panel_columns = np.tril_indices(size, -1)
    panel_bottoms = size - 1 - panel_rows  # The first row of panels is at the top.
    x = panel_columns[:, None] + positions[panel_columns]
    y = panel_bottoms[:, None] + positions[panel_rows]
    marker_size = np.clip(60 / size / len(row_indices) ** 0.2, 1.3, 3.5)
    marks.draw_points(axes, x, y, classes.y[row_indices], classes.names, marker_size)

    for i, name in enumerate(names):
        _draw_diagonal(axes, scales[i], extents[i], classes, corner=(i, size - 1 - i))
        if name in drop_reasons:
            note = wrap_label(f"dropped: {drop_reasons[name]}", 50 if i < size - 3 else 18, 3)
            axes.text(i + 1.03, size - 0.5 - i, note, va="center", size=8.5, weight="bold")
    ticks = [_select_ticks(scale, *extent) for scale, extent in zip(scales, extents, strict=True)]
    _label_axes(axes, names, ticks, figure.get_figwidth())

    log_scaled = [name for name, scale in zip(names, scales, strict=True) if scale.label_suffix]
    has_dropped = any(name in drop_reasons for name in names)
    caption = "Gray panels involve a dropped feature. " * has_dropped
    caption += "The diagonal shows each class's distribution."
    caption += f" On a log scale: {format_list(log_scaled, 6)}." * bool(log_scaled)
    caption += " Repeated values are jittered." * any(is_jittered)
    caption += sample_note + _describe_omitted_features(exploration, names)
    caption += style.format_source_path(exploration.source_name)
    style.add_headline(figure, format_selection_conclusion(exploration), caption)
    legend_axes = axes if size > 5 and classes.class_count <= 10 else None
    style.add_class_legend(figure, exploration.schema.target, classes.names, legend_axes)


def _list_candidate_features(exploration: Exploration) -> list[str]:
    """Return the features in file order: for the Hogwarts dataset, only the courses."""
    is_hogwarts = hogwarts.is_target(exploration.schema.target)
    return list(exploration.numbers if is_hogwarts else exploration.schema.features)


def _select_features(exploration: Exploration) -> list[str]:
    """Return the weakest dropped features, then the strongest kept ones.

    Dropped features come first, where the empty upper triangle is wide enough for their reasons.
    """
    candidates = _list_candidate_features(exploration)
    ranked = exploration.sort_by_association(candidates)
    kept = [name for name in ranked if name not in exploration.dropped_features]
    dropped = [name for name in ranked if name in exploration.dropped_features]
    dropped = dropped[::-1][: max(_MIN_WEAK_FEATURES, _MAX_FEATURES - len(kept))]
    max_kept = _MAX_FEATURES - len(dropped)
    if len(kept) > max_kept:
        weak_count = max(_MIN_WEAK_FEATURES - len(dropped), 0)
        kept = kept[: max_kept - weak_count] + kept[len(kept) - weak_count :]
    return [name for subset in (dropped, kept) for name in candidates if name in subset]


def _describe_omitted_features(exploration: Exploration, drawn_names: list[str]) -> str:
    features = exploration.schema.features
    if len(drawn_names) < len(_list_candidate_features(exploration)):
        counts = f"{len(drawn_names)} of {len(features)} features"
        return f" Showing the strongest and the weakest: {counts}; the printed table has all."
    omitted = [name for name in features if name not in drawn_names]
    statuses = {
        name: "dropped" if name in exploration.dropped_features else "kept" for name in omitted
    }
    return f" Not drawn: {format_reasons(statuses)}." if omitted else ""


def _build_scale(exploration: Exploration, name: str) -> AxisScale:
    if (level_order := exploration.schema.features[name]) is None:
        return choose_scale(exploration.numbers[name])
    return CategoricalScale(
        exploration.dataset.inputs.categories[name], level_order, _MAX_LEVELS, label_width=18
    )


def _compute_extent(scale: AxisScale, jittered_coordinates: Floats) -> tuple[float, float]:
    """Return `scale.extent`, widened to contain `jittered_coordinates`."""
    coordinates = np.append(jittered_coordinates, scale.extent)
    return float(np.fmin.reduce(coordinates)), float(np.fmax.reduce(coordinates))


def _draw_diagonal(
    axes: Axes,
    scale: AxisScale,
    extent: tuple[float, float],
    classes: ClassPartition,
    corner: tuple[int, int],
) -> None:
    """Draw per-class histograms in the panel whose lower left corner is `corner`."""
    (left, bottom), max_height = corner, 1 - 2 * _DATA_MARGIN
    baseline = bottom + _FRAME_MARGIN
    edges, proportions = marks.compute_bin_proportions(scale, classes, _MAX_BINS)
    x = left + np.clip(_map_to_panel(edges, *extent), _FRAME_MARGIN, 1 - _FRAME_MARGIN)
    max_proportion = proportions.max()
    if (dominant_bin := marks.find_dominant_bin(proportions)) is not None:
        max_proportion = np.delete(proportions, dominant_bin, axis=1).max() * 1.5
        marks.mark_clipped_bar(axes, x, dominant_bin, baseline + max_height, "")
    heights = np.minimum(proportions / max_proportion, 1) * max_height
    marks.draw_steps(axes, x, heights, palette.choose_colors(classes.names), baseline)


def _map_to_panel(values: Floats, low: float, high: float) -> Floats:
    """Map `values` linearly from [low, high] to the data area of a unit square."""
    normalized_values = (values - low) / (high - low)
    return _DATA_MARGIN + normalized_values * (1 - 2 * _DATA_MARGIN)


def _draw_frames(axes: Axes, is_dropped: list[bool]) -> None:
    size = len(is_dropped)
    low, high = _FRAME_MARGIN, 1 - _FRAME_MARGIN
    square = np.array([[low, low], [high, low], [high, high], [low, high]])
    panels = [(row, column) for row in range(size) for column in range(row + 1)]
    frames = [square + np.array([column, size - 1 - row]) for row, column in panels]
    fills = [
        style.FILL_COLOR if is_dropped[row] or is_dropped[column] else "white"
        for row, column in panels
    ]
    axes.add_collection(
        PolyCollection(frames, facecolors=fills, edgecolors=style.GRID_COLOR, lw=0.6)
    )
    axes.set(xlim=(0, size), ylim=(0, size))
    axes.spines[:].set_visible(False)


def _select_ticks(scale: AxisScale, low: float, high: float) -> dict[float, str]:
    """Return a few well-separated tick labels, keyed by position in a unit square."""

    def compute_panel_ticks(max_ticks: int) -> dict[float, str]:
        ticks = scale.compute_ticks(max_ticks)
        positions = _map_to_panel(np.array(list(ticks)), low, high)
        return dict(zip(positions, ticks.values(), strict=True))

    if scale.discrete_coordinates is not None and len(scale.discrete_coordinates) <= _MAX_LEVELS:
        return compute_panel_ticks(3)
    for max_ticks in (3, 5, 10):
        ticks = compute_panel_ticks(max_ticks)
        interior = [position for position in ticks if abs(position - 0.5) <= 0.35]
        if len(interior) > 1 and interior[-1] - interior[0] >= 0.3:
            break
    return {position: ticks[position] for position in (*interior[:1], *interior[-1:])}


def _label_axes(
    axes: Axes, names: Sequence[str], ticks: Sequence[dict[float, str]], width_inches: float
) -> None:
    """Set `ticks` as major ticks, and the feature `names` as minor ticks with more padding."""
    size = len(names)
    x_ticks = {i + position: text for i in range(size) for position, text in ticks[i].items()}
    # The top row contains only a histogram, so it has no y ticks.
    y_ticks = {
        bottom + position: text
        for bottom, panel_ticks in enumerate(reversed(ticks[1:]))
        for position, text in panel_ticks.items()
    }
    axes.set_xticks(list(x_ticks), list(x_ticks.values()), rotation=90)
    axes.set_yticks(list(y_ticks), list(y_ticks.values()))
    axes.tick_params(labelsize=6.5, length=2, pad=1.5, colors=style.MUTED_COLOR)

    centers, label_width = np.arange(size) + 0.5, int(14 * width_inches / size)
    axes.xaxis.remove_overlapping_locs = axes.yaxis.remove_overlapping_locs = False
    labels = [wrap_label(name, 24, 2) for name in names]
    axes.set_yticks(centers[::-1], labels, minor=True)
    words = (word for name in names for word in name.split())
    if all(len(word) + sum(map(str.isupper, word[1:])) / 2 <= label_width for word in words):
        axes.set_xticks(centers, [wrap_label(name, label_width, 3) for name in names], minor=True)
    else:
        rotation_options = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(centers, labels, minor=True, **rotation_options)
    padding = 8 + 4.2 * max(map(len, x_ticks.values()), default=0)
    font_size = 7.5 if size > 8 else 9
    axes.tick_params(
        which="minor", length=0, labelsize=font_size, pad=padding, labelcolor=style.TEXT_COLOR
    )
