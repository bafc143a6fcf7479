"""The forest plot: each term's odds ratio and confidence interval.

The figure is laid out as a table. Each column, text or plot, is an Axes with the same y limits.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..inference.coefficients import Coefficient
from ..inference.effects_table import EffectRow, EffectsTable
from ..reports.effect_cells import format_count, format_estimate
from . import style
from .canvas import resize_figure
from .clipped_intervals import Limits, draw_intervals
from .labels import measure_text_width, wrap_label, wrap_labels

MAX_CLASSES, _MAX_CLASSES_WITH_ESTIMATES = 6, 2
_LINE_INCHES, _INDENT_INCHES, _PADDING_INCHES, _TICK_INCHES = 0.21, 0.15, 0.18, 0.36
_MAX_ODDS_RATIO = 1000  # Bounds the axis range, as does its reciprocal.
# Candidate ticks for increasingly wide axis ranges. Each set is in order of priority.
_TICK_SETS = (
    (0.96, 1.04, 0.92, 1.08, 0.98, 1.02, 0.94, 1.06),
    (0.8, 1.2, 1.4, 0.9, 1.1, 0.7, 1.3),
    (0.5, 2, 0.33, 3, 0.67, 1.5),
    (0.1, 10, 0.01, 100, 0.001, 1000, 0.5, 2, 0.2, 5, 0.3, 3, 0.03, 30),
)


class ForestLayout(NamedTuple):
    """The column widths of a forest plot, and whether it has text columns of estimates."""

    label_width: int  # Characters per line of a term label.
    plot_inches: float
    shows_estimates: bool


class _FigureRow(NamedTuple):
    """A row of the effects table or, if `effect` is None, the heading of a group."""

    label: str
    effect: EffectRow | None
    is_level: bool
    y: float  # The row's center, in lines of text from the top.


class _TextColumn(NamedTuple):
    heading: str
    cells: list[str]

    @property
    def width_inches(self) -> float:
        return (
            max(measure_text_width(self.heading, bold=True), *map(measure_text_width, self.cells))
            + _PADDING_INCHES
        )


def draw_forest(
    figure: Figure,
    table: EffectsTable,
    colors: Mapping[str, str],
    layout: ForestLayout,
    margin_inches: float,
) -> None:
    """Draw the forest plot of `table`, with one panel for each class label in `colors`.

    `figure` is resized to fit, plus `margin_inches` of height for its title and caption.
    """
    rows, height = _build_rows(table, layout.label_width)
    columns = _build_columns([row.effect for row in rows], list(colors), layout.shows_estimates)
    widths = [max(map(_measure_label_width, rows))]
    widths += [
        layout.plot_inches if isinstance(column, str) else column.width_inches for column in columns
    ]
    spacing_inches = 0.2 * len(widths)
    table_inches = (height + 2) * _LINE_INCHES  # Includes two lines for the headings.
    resize_figure(figure, sum(widths) + spacing_inches, table_inches + margin_inches)
    label_axes, *column_axes = figure.subplots(1, len(widths), width_ratios=widths)
    effects = [effect for effect in table.rows if not effect.no_interval_reason]
    limits = _compute_limits(
        [coefficient for effect in effects for coefficient in effect.by_class.values()]
    )
    _draw_labels(label_axes, rows, widths[0])
    for axes, column in zip(column_axes, columns, strict=True):
        if isinstance(column, str):
            _draw_panel(axes, rows, column, colors[column], limits)
            _label_panel(axes, column, table.reference_class, layout.plot_inches)
        else:
            _draw_text_column(axes, rows, column)
    for axes in figure.axes:
        axes.set_ylim(height + 0.2, -0.2)


def _build_rows(table: EffectsTable, label_width: int) -> tuple[list[_FigureRow], float]:
    """Return the figure's rows, and their total height in lines of text."""
    entries: list[tuple[str, EffectRow | None, bool]] = []
    names = [group.name.replace("(per ", "(per\N{NO-BREAK SPACE}") for group in table.groups]
    group_labels = wrap_labels(names, label_width, max_lines=2)
    for group, group_label in zip(table.groups, group_labels, strict=True):
        if not group.rows[0].label:
            entries.append((group_label, group.rows[0], False))
            continue
        entries.append((group_label, None, False))
        labels = wrap_labels([effect.label for effect in group.rows], label_width, max_lines=2)
        entries += [(label, effect, True) for label, effect in zip(labels, group.rows, strict=True)]
    rows, top = [], 0.0
    for label, effect, is_level in entries:
        top += 0 if is_level else 0.2  # Spacing between groups.
        height = 1 + 0.7 * label.count("\n")
        rows.append(_FigureRow(label, effect, is_level, top + height / 2))
        top += height
    return rows, top


def _build_columns(
    effects: Sequence[EffectRow | None], classes: Sequence[str], shows_estimates: bool
) -> list[_TextColumn | str]:
    """Return the columns to the right of the labels. A class label denotes that class's panel."""
    if not shows_estimates:
        return list(classes)
    row_counts = [
        format_count(effect.first_coefficient.row_count) if effect else "" for effect in effects
    ]
    columns: list[_TextColumn | str] = [_TextColumn("Rows", row_counts)]
    if len(classes) > _MAX_CLASSES_WITH_ESTIMATES:
        return [*columns, *classes]
    for label in classes:
        event_counts = [
            format_count(effect.by_class[label].event_count) if effect else "" for effect in effects
        ]
        if any(event_counts):
            columns.append(_TextColumn("Events", event_counts))
        estimates = [format_estimate(effect, label) if effect else "" for effect in effects]
        columns += [label, _TextColumn("Odds ratio (95% CI)", estimates)]
    return columns


def _measure_label_width(row: _FigureRow) -> float:
    return measure_text_width(row.label, bold=not row.is_level) + _INDENT_INCHES * row.is_level


def _draw_labels(axes: Axes, rows: Sequence[_FigureRow], width_inches: float) -> None:
    axes.set_axis_off()
    for row in rows:
        x, weight = (_INDENT_INCHES / width_inches, "normal") if row.is_level else (0, "bold")
        axes.text(x, row.y, row.label, va="center", weight=weight, in_layout=False)


def _draw_text_column(axes: Axes, rows: Sequence[_FigureRow], column: _TextColumn) -> None:
    axes.set_axis_off()
    axes.set_title(column.heading, loc="right", y=1, fontsize=9, fontweight="bold")
    for row, cell in zip(rows, column.cells, strict=True):
        axes.text(1, row.y, cell, ha="right", va="center", in_layout=False)


def _draw_panel(
    axes: Axes, rows: Sequence[_FigureRow], class_label: str, color: str, limits: Limits
) -> None:
    estimates = [
        (row.y, row.effect.by_class[class_label])
        for row in rows
        if row.effect and not row.effect.no_interval_reason
    ]
    y = np.array([row_y for row_y, _ in estimates])
    ratios = np.array([coefficient.odds_ratio for _, coefficient in estimates])
    is_reference = np.array([coefficient.is_reference for _, coefficient in estimates], dtype=bool)
    intervals = [_get_interval(coefficient) for _, coefficient in estimates]
    lows, highs = np.reshape(intervals, (-1, 2)).T
    axes.hlines(y, *limits, color=style.FILL_COLOR, linewidth=0.6, zorder=0)  # Row guide lines.
    axes.axvline(1, color=style.MUTED_COLOR, linewidth=0.8, zorder=0)
    draw_intervals(axes, y, lows, highs, limits, color)
    is_drawn = (limits[0] <= ratios) & (ratios <= limits[1]) & ~is_reference
    for mask, face_color in ((is_drawn, color), (is_reference, "white")):
        axes.plot(ratios[mask], y[mask], "s", color=color, mfc=face_color, markersize=4.5)
    axes.set(xscale="log", xlim=limits)


def _label_panel(
    axes: Axes, class_label: str, reference_class: str | None, width_inches: float
) -> None:
    max_width = int(width_inches * 11)  # In characters.
    comparison = f"against {reference_class or 'the rest'}"
    parts = [wrap_label(text, max_width, 2) for text in (class_label, comparison)]
    heading = " ".join(parts) if sum(map(len, parts)) < max_width else "\n".join(parts)
    axes.set_title(heading, y=1, fontsize=9, fontweight="bold")
    ticks = _select_ticks(axes.get_xlim(), max_ticks=width_inches / _TICK_INCHES)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(yticks=[], xlabel="Odds ratio (log scale)")
    axes.spines["left"].set_visible(False)


def _get_interval(coefficient: Coefficient) -> tuple[float, float]:
    """Return the odds ratio's interval, which has zero width if there is no inference."""
    if inference := coefficient.inference:
        return inference.odds_low, inference.odds_high
    return coefficient.odds_ratio, coefficient.odds_ratio


def _compute_limits(coefficients: Sequence[Coefficient]) -> Limits:
    """Return x limits that contain every interval, except those wide enough to dwarf the rest."""
    bounds = [1.0]
    for coefficient in coefficients:
        low, high = _get_interval(coefficient)
        if high < _MAX_ODDS_RATIO * low:
            bounds += [low, high]
        elif 1 / _MAX_ODDS_RATIO < coefficient.odds_ratio < _MAX_ODDS_RATIO:
            bounds += [coefficient.odds_ratio / 2, coefficient.odds_ratio * 2]
    low, high = max(min(bounds), 1 / _MAX_ODDS_RATIO), min(max(bounds), _MAX_ODDS_RATIO)
    margin = math.exp(0.06 * math.log(high / low) + 0.02)
    return low / margin, high * margin


def _select_ticks(limits: Limits, max_ticks: float) -> list[float]:
    """Return non-overlapping ticks from the finest of _TICK_SETS that nearly spans `limits`."""
    low, high = limits
    for tick_set in _TICK_SETS:
        if min(tick_set) ** 1.3 < low and high < max(tick_set) ** 1.3:
            break
    min_spacing = math.log(high / low) / max_ticks
    ticks = [1.0]
    for tick in tick_set:
        is_separated = all(abs(math.log(tick / other)) > min_spacing for other in ticks)
        if low <= tick <= high and is_separated:
            ticks.append(tick)
    return sorted(ticks)
