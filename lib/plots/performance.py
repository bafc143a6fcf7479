"""Reliability diagram, cost curve, ROC curve and precision-recall curve."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..metrics.assessment import Assessment
from ..metrics.classification import CalibrationBin, Ranking
from ..metrics.decision import CostCurve
from ..reports.scores import format_calibration_target
from ..utils.arrays import Floats, Ints
from . import style
from .labels import wrap_label

_LegendLocation = Literal["lower left", "lower right"]

_MAX_CURVE_POINTS = 1000
_UNIT_LIMITS = (-0.02, 1.02)
_MIN_BIN_SPACING = 0.035  # As a fraction of the x range.


def draw_reliability(axes: Axes, assessment: Assessment, title: str) -> None:
    """Draw the observed frequency against the mean prediction of each bin of `assessment`.

    Bins that would overlap on a linear x axis are spaced evenly instead.
    """
    bins = assessment.calibration_bins
    predicted, observed = np.array([(bin_.predicted, bin_.observed) for bin_ in bins]).T
    lows, highs = np.array([bin_.interval for bin_ in bins]).T
    top = max(predicted.max(), highs.max())
    top = 1 if top > 0.6 else 1.15 * top
    if (np.diff(predicted) < _MIN_BIN_SPACING * top).sum() > 1:
        x, bottom = _configure_bin_axis(axes, predicted), min(predicted.min(), lows.min())
    else:
        x, bottom = predicted, 0
        axes.plot([0, top], [0, top], linestyle="--", color=style.GRID_COLOR)
        axes.set_xlim(_UNIT_LIMITS[0] * top, _UNIT_LIMITS[1] * top)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.vlines(x, lows, highs, color=style.MUTED_COLOR, linewidth=1.2)
    axes.plot(x, observed, "o", color=style.TEXT_COLOR, markersize=5)
    margin = 0.04 * (top - bottom)
    axes.set_ylim(bottom - margin, top + margin)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _annotate_row_counts(axes, bins, x)
    axes.set(
        xlabel=f"Mean {wrap_label(format_calibration_target(assessment), 30)} in the bin",
        ylabel="Observed frequency",
    )
    style.set_title(axes, f"{title}\n(dashed: perfect; 95% CIs, with row counts)")


def _configure_bin_axis(axes: Axes, predicted: Floats) -> Floats:
    """Space the bins evenly, draw perfect calibration as a curve, and return the bins' x."""
    x = np.arange(len(predicted), dtype=np.float64)
    for decimals in range(4):  # The minimum precision that makes the labels distinct.
        labels = [f"{probability:.{decimals}%}" for probability in predicted]
        if len(set(labels)) == len(labels):
            break
    axes.plot(x, predicted, linestyle="--", color=style.GRID_COLOR)
    axes.set_xticks(x, labels, rotation=90)
    axes.set_xlim(-0.6, len(x) - 0.4)
    return x


def _annotate_row_counts(axes: Axes, bins: Sequence[CalibrationBin], x: Floats) -> None:
    """Label each error bar at the end with more free space. Sum the counts that would overlap."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    starts = [0]
    for index in range(1, len(bins)):
        if x[index] - x[starts[-1]] > _MIN_BIN_SPACING * (right - left):
            starts.append(index)
    for start, end in zip(starts, [*starts[1:], len(bins)], strict=True):
        group = bins[start:end]
        label = f"{sum(bin_.row_count for bin_ in group):,}"
        if len(group) > 1:
            label += f" in {len(group)} bins"
        low = min(bin_.interval[0] for bin_ in group)
        high = max(bin_.interval[1] for bin_ in group)
        is_above = top - high > low - bottom
        is_beside = max(top - high, low - bottom) < 0.12 * (top - bottom)  # Fits at neither end.
        axes.annotate(
            label,
            (x[start], high if is_above else low),
            (6, 0) if is_beside else (0, 3 if is_above else -3),
            textcoords="offset points",
            ha="center",
            va="bottom" if is_above != is_beside else "top",
            rotation=90,
            fontsize=7.5,
            color=style.MUTED_COLOR,
            in_layout=False,
        )


def draw_costs(axes: Axes, curve: CostCurve) -> None:
    """Draw the mean cost by threshold of `curve`, with the treat-all and treat-none baselines."""
    cost = curve.selected_cost
    axes.plot(curve.thresholds, curve.costs, color=style.TEXT_COLOR)
    label = f"Threshold {cost.threshold:.3g}: {cost.model:.3g}"
    axes.plot(cost.threshold, cost.model, "o", color=style.TEXT_COLOR, markersize=7, label=label)
    axes.vlines(cost.threshold, 0, cost.model, color=style.TEXT_COLOR, linewidth=0.8)
    baselines = ("Treat all", cost.treat_all, "--"), ("Treat none", cost.treat_none, ":")
    for name, value, line_style in baselines:
        axes.axhline(
            value, color=style.MUTED_COLOR, ls=line_style, lw=1, label=f"{name}: {value:.3g}"
        )
    axes.legend(loc="upper center", ncols=2, fontsize=8, columnspacing=1)
    max_cost = max(cost.treat_all, cost.treat_none, curve.costs.max())
    axes.set(
        xlabel=f"Decision threshold on P({wrap_label(curve.positive, 24)})",
        ylabel="Mean cost per row",
        xlim=curve.thresholds[[0, -1]],
        ylim=(0, 1.3 * max_cost),  # The top margin holds the legend.
    )
    costs = f"false negative = {cost.false_negative:g}, false positive = {cost.false_positive:g}"
    style.set_title(axes, f"Cost by threshold\n({costs})")


def draw_roc(axes: Axes, assessment: Assessment) -> None:
    """Draw the ROC curve of `assessment`, with its AUC and confidence interval in the title."""
    assert assessment.ranking and assessment.auc_interval
    ranking, (low, high) = assessment.ranking, assessment.auc_interval
    indices = _subsample_curve(ranking)
    axes.plot([0, 1], [0, 1], linestyle="--", color=style.GRID_COLOR)
    axes.plot(
        [0, *ranking.false_positive_rate[indices]],
        [0, *ranking.recall[indices]],
        color=style.TEXT_COLOR,
    )
    _mark_threshold(axes, assessment, ranking.false_positive_rate, ranking.recall, "lower right")
    auc = ranking.compute_auc()
    axes.set(
        title=f"ROC curve: AUC {auc:.3f} ({low:.3f} to {high:.3f})\n(dashed: chance)",
        xlabel="False positive rate",
        ylabel="Recall",
        xlim=_UNIT_LIMITS,
        ylim=_UNIT_LIMITS,
    )


def draw_precision_recall(axes: Axes, assessment: Assessment) -> None:
    """Draw the precision-recall curve of `assessment`, with the prevalence as its baseline."""
    assert assessment.ranking and assessment.positive
    ranking = assessment.ranking
    indices = _subsample_curve(ranking)
    axes.axhline(ranking.precision[-1], linestyle="--", color=style.GRID_COLOR)
    axes.step(ranking.recall[indices], ranking.precision[indices], color=style.TEXT_COLOR)
    _mark_threshold(axes, assessment, ranking.recall, ranking.precision, "lower left")
    average_precision = ranking.compute_average_precision()
    axes.set(
        title=f"Precision-recall: average {average_precision:.3f}\n(dashed: prevalence)",
        xlabel=f"Recall of {wrap_label(assessment.positive, 40)}",
        ylabel="Precision",
        xlim=_UNIT_LIMITS,
        ylim=_UNIT_LIMITS,
    )


def _subsample_curve(ranking: Ranking) -> Ints:
    """Return at most _MAX_CURVE_POINTS indices, evenly spaced in the ROC curve's L1 arc length."""
    arc_lengths: Floats = ranking.recall + ranking.false_positive_rate
    grid = np.linspace(0, arc_lengths[-1], _MAX_CURVE_POINTS)
    return np.unique(np.searchsorted(arc_lengths, grid))


def _mark_threshold(
    axes: Axes, assessment: Assessment, x: Floats, y: Floats, legend_location: _LegendLocation
) -> None:
    """Mark the operating point of --cost on the curve `x`, `y`, unless no row reaches it."""
    ranking, cost = assessment.ranking, assessment.cost
    if ranking and cost and (point_count := int((ranking.thresholds >= cost.threshold).sum())):
        index, label = point_count - 1, f"Threshold {cost.threshold:.3g}"
        axes.plot(x[index], y[index], "o", color=style.TEXT_COLOR, markersize=7, label=label)
        axes.legend(fontsize=8, frameon=True, loc=legend_location)
