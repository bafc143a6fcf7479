"""Shape functions of an additive model (GAM): splines, level effects and interaction heatmaps."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..encoders.categorical import CategoricalEncoder
from ..encoders.splines import SplineEncoder, TensorProductEncoder
from ..gam.fitting import TermStatistics
from ..inference.effects_table import MIN_NAMED_LEVEL_ROWS
from ..model.predictor import Predictor
from ..table.categorical import MISSING_LEVEL
from ..utils.arrays import Floats
from ..utils.distributions import Z_95
from ..utils.text import shorten_text
from . import style
from .clipped_intervals import draw_intervals, mark_clipped_band
from .coefficients import describe_scored_class, draw_top_tokens, get_class_colors
from .interaction_heatmap import draw_heatmap
from .knots import MAX_TICK_KNOTS, compute_cell_edges, compute_knot_ticks
from .labels import format_compact_number, wrap_label, wrap_labels

_MAX_LEVELS = 14
_LONG_TAIL_RATIO = 5  # The range of the knots, divided by the interdecile range.
_HISTOGRAM_HEIGHT = 0.14  # As a fraction of a spline's panel.


@dataclass(frozen=True)
class ShapeFunctionPlotter:
    """Draws the terms of `model` on a common scale, with intervals from `term_statistics`."""

    model: Predictor
    term_statistics: Mapping[str, TermStatistics]

    @property
    def title(self) -> str:
        """The sentence that states what the panels show."""
        quantity = "score of each class"
        if len(self.model.theta) == 1:
            quantity = f"log-odds of {shorten_text(describe_scored_class(self.model), 60)}"
        return (
            f"Each term's contribution to the {quantity}, with its relative importance in "
            "parentheses."
        )

    @property
    def caption(self) -> str:
        """The title, followed by an explanation of the intervals, histograms and heatmaps."""
        caption = (
            f"{self.title} Bands and bars are 95% intervals, with an arrow where clipped. "
            "Gray histograms show the data distribution."
        )
        if self.model.design.select_encoders(TensorProductEncoder):
            caption += (
                " A heatmap shows a pairwise interaction, spaced by quantile, and fades where "
                "there are few rows."
            )
        return caption

    def draw_term(self, axes: Axes, name: str, relative_importance: float) -> None:
        """Draw the shape function of the term `name`, with `relative_importance` in its title."""
        encoder = next(encoder for encoder in self.model.design.encoders if encoder.name == name)
        if isinstance(encoder, SplineEncoder):
            self._draw_spline(axes, encoder)
        elif isinstance(encoder, CategoricalEncoder):
            self._draw_levels(axes, encoder)
        elif isinstance(encoder, TensorProductEncoder):
            self._draw_interaction(axes, encoder)
        else:
            draw_top_tokens(axes, self.model, name, max_tokens=12)
        percent = f"{relative_importance:.0%}" if relative_importance >= 0.005 else "under 1%"
        style.set_title(axes, f"{wrap_label(name, 30, 2)} ({percent})")

    @cached_property
    def _contributions(self) -> dict[str, Floats]:
        """Each term's weights, centered on the mean row, shape (classes, encoder.width)."""
        theta = self.model.theta
        return {
            encoder.name: theta[:, span] - (theta[:, span] @ encoder.get_mean_row())[:, None]
            for encoder, span in self.model.design
        }

    @property
    def _colors(self) -> list[str]:
        return get_class_colors(self.model, self.model.modeled_classes)

    @property
    def _unit(self) -> str:
        return "Log-odds" if len(self.model.theta) == 1 else "Score"

    def _compute_limits(self, name: str) -> tuple[float, float]:
        """Return symmetric limits, similar across terms so that effect sizes are comparable.

        Only the terms in the top third by magnitude get a wider scale.
        """
        magnitudes = {
            term: float(np.abs(values).max()) for term, values in self._contributions.items()
        }
        upper_tercile = sorted(magnitudes.values())[len(magnitudes) * 2 // 3]
        limit = max(upper_tercile, magnitudes[name], 0.25)
        max_bound = float(np.abs(self._compute_intervals(name)).max())
        limit = float(np.clip(1.03 * max_bound, 1.15 * limit, 1.5 * limit))
        return -limit, limit

    def _compute_intervals(self, name: str) -> tuple[Floats, Floats]:
        margins = Z_95 * self.term_statistics[name].posterior_stds
        return self._contributions[name] - margins, self._contributions[name] + margins

    def _compute_row_counts(self, name: str) -> Floats:
        row_counts: Floats = self.term_statistics[name].proportions * self.model.training.row_count
        return row_counts

    def _draw_spline(self, axes: Axes, spline: SplineEncoder) -> None:
        """Draw `spline`, with its last column, for missing values, as a point to the right."""
        name, proportions = spline.name, self.term_statistics[spline.name].proportions
        knots, ticks = _configure_knot_axis(axes, spline, proportions[:-1])
        limits, span = self._compute_limits(name), np.ptp(knots) or 1
        positions = np.append(knots, [knots[-1] + 0.26 * span] if proportions[-1] else [])
        curves = zip(
            self._contributions[name], *self._compute_intervals(name), self._colors, strict=True
        )
        for class_index, (values, lows, highs, color) in enumerate(curves):
            low, high = np.clip(lows, *limits), np.clip(highs, *limits)
            axes.fill_between(knots, low[:-1], high[:-1], color=color, alpha=0.15, linewidth=0)
            axes.plot(knots, values[:-1], color=color, marker="." if len(knots) <= 12 else "")
            x = positions.copy()
            if proportions[-1]:
                x[-1] += style.compute_dodge_offset(class_index, len(self._colors), 0.12 * span)
                axes.vlines(x[-1], low[-1], high[-1], color, linewidth=1.1)
                axes.plot(x[-1], values[-1], "o", color=color, markersize=4)
            mark_clipped_band(axes, x, lows[: len(x)], highs[: len(x)], limits, color)
        if proportions[-1]:
            ticks[positions[-1]] = "missing"
            axes.axvline(
                knots[-1] + 0.1 * span, color=style.MUTED_COLOR, linewidth=0.8, linestyle=":"
            )
            axes.set_xlim(right=positions[-1] + 0.12 * span)
        _draw_marginal_histogram(axes, knots, proportions[:-1])
        axes.axhline(0, color=style.GRID_COLOR, linewidth=0.8, zorder=0)
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.set_ylim(limits[0] * (1 + 2.5 * _HISTOGRAM_HEIGHT), limits[1])
        axes.set_ylabel(self._unit, fontsize=8)

    def _draw_levels(self, axes: Axes, encoder: CategoricalEncoder) -> None:
        """Draw the non-rare levels with the largest |contribution| * sqrt(row count)."""
        name, limits = encoder.name, self._compute_limits(encoder.name)
        values, row_counts = self._contributions[name], self._compute_row_counts(name)[:-1].round()
        priorities = np.abs(values[:, :-1]).max(axis=0) * np.sqrt(row_counts)
        top_indices = np.argsort(-priorities)
        top_indices = top_indices[row_counts[top_indices] >= MIN_NAMED_LEVEL_ROWS][:_MAX_LEVELS]
        indices = top_indices[np.argsort(values[0, top_indices])]
        lows, highs = self._compute_intervals(name)
        for class_index, color in enumerate(self._colors):
            offset = style.compute_dodge_offset(class_index, len(self._colors), width=0.6)
            y = np.arange(len(indices), dtype=np.float64) + offset
            draw_intervals(
                axes, y, lows[class_index, indices], highs[class_index, indices], limits, color
            )
            axes.plot(values[class_index, indices], y, "o", color=color, markersize=3.5)
        levels = wrap_labels([encoder.levels[index] or MISSING_LEVEL for index in indices], 22)
        labels = [
            f"{level} ({count:,.0f})"
            for level, count in zip(levels, row_counts[indices], strict=True)
        ]
        axes.set_yticks(range(len(indices)), labels, fontsize=7)
        axes.axvline(0, color=style.GRID_COLOR, linewidth=0.8, zorder=0)
        axes.set(xlim=limits, ylim=(-0.8, max(len(indices), 1) - 0.2))
        level_count = len(row_counts)
        suffix = f"; {len(indices)} of {level_count:,} levels" * (len(indices) < level_count)
        axes.set_xlabel(self._unit + suffix, fontsize=8)

    def _draw_interaction(self, axes: Axes, encoder: TensorProductEncoder) -> None:
        """Draw the heatmap for the class with the largest mean absolute contribution."""
        values = self._contributions[encoder.name]
        row_counts = self._compute_row_counts(encoder.name)
        class_index = int((np.abs(values) @ row_counts).argmax())
        class_label = wrap_label(self.model.modeled_classes[class_index], 20)
        suffix = f" of {class_label}" * (len(values) > 1)
        draw_heatmap(axes, encoder, values[class_index], row_counts, self._unit + suffix)


def _configure_knot_axis(
    axes: Axes, spline: SplineEncoder, proportions: Floats
) -> tuple[Floats, dict[float, str]]:
    """Return the x coordinates of the knots, and the tick labels by coordinate.

    The axis is in raw units, unless the knots are few or long-tailed: then they are evenly spaced.
    """
    knots = np.array(spline.knots)
    cdf = np.cumsum(proportions) / (proportions.sum() or 1)
    deciles = knots[np.minimum(np.searchsorted(cdf, [0.1, 0.9]), len(knots) - 1)]
    if len(knots) > MAX_TICK_KNOTS and np.ptp(knots) <= _LONG_TAIL_RATIO * np.ptp(deciles):
        candidates = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(knots[0], knots[-1])
        ticks = [float(tick) for tick in candidates if knots[0] <= tick <= knots[-1]]
        return knots, {tick: format_compact_number(tick) for tick in ticks}
    if len(knots) > MAX_TICK_KNOTS:
        axes.set_xlabel("spaced by quantile", color=style.MUTED_COLOR, fontsize=8)
    return np.arange(len(knots), dtype=np.float64), compute_knot_ticks(spline)


def _draw_marginal_histogram(axes: Axes, x: Floats, proportions: Floats) -> None:
    """Draw the density of the training rows at the knots `x`, along the bottom of `axes`."""
    widths = np.gradient(x) if len(x) > 1 else 1
    densities = proportions / np.maximum(widths, np.ptp(x) / 40 or 1)
    axes.stairs(
        _HISTOGRAM_HEIGHT * densities / (densities.max() or 1),
        compute_cell_edges(x, x[0], x[-1]),
        fill=True,
        color=style.GRID_COLOR,
        zorder=0,
        transform=axes.get_xaxis_transform(),  # Heights are in axes coordinates, from 0 to 1.
    )
