"""Training loss curves: of one fit, of a failed fit, and by optimizer."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..solvers.fit import SolverResult
from . import palette, style
from .canvas import resize_figure

_OSCILLATION_STEPS = 30  # Steps drawn after an oscillating loss first increases.
_LINE_STYLES = ("-", "--", ":o", "-.", ":")  # Color is reserved for the classes.


def draw_failure(figure: Figure, fit: SolverResult, target: str, classes: Sequence[str]) -> None:
    """Draw the loss of a `fit` that did not converge, with a legend if it has a curve per class."""
    resize_figure(figure, 9, 5.5)
    is_by_class = len(fit.losses) == len(classes)
    colors = palette.choose_colors(classes) if is_by_class else [style.TEXT_COLOR] * len(fit.losses)
    draw_loss(figure.add_subplot(), fit, colors)
    style.add_headline(figure, "Training failed: the loss did not converge")
    if is_by_class:
        style.add_class_legend(figure, target, classes)


def draw_loss(axes: Axes, fit: SolverResult, colors: Sequence[str]) -> None:
    """Draw each curve of `fit.losses` in its entry of `colors`, on a log scale if one diverges."""
    step_count = _count_steps_to_draw(fit)
    truncated_curves = (curve[: step_count + 1] for curve in fit.losses)
    curves = [curve[curve < 1e100] for curve in truncated_curves]
    for curve, color in zip(curves, colors, strict=True):
        axes.plot(curve, color=color, marker="." if len(curve) < 50 else "")
    x_label = fit.step_name.capitalize() + ", after a warm start" * (not fit.starts_at_zero)
    x_label += f" (the first {step_count:,} of {fit.iterations:,})" * (step_count < fit.iterations)
    axes.set(title=f"Loss: {fit.method}", xlabel=x_label, ylabel="Log-loss plus penalty")
    low, high = min(curve.min() for curve in curves), max(curve.max() for curve in curves)
    if high > 10 * curves[0][0] and low > 0:
        axes.set(yscale="log", ylabel="Log-loss plus penalty (log scale)")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    else:
        axes.set_ylim(0, high * 1.05)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def draw_loss_comparison(axes: Axes, fits: Mapping[str, SolverResult]) -> None:
    """Draw one curve for each of `fits`, by optimizer name: the mean loss over its models."""
    for (name, fit), line_style in zip(fits.items(), cycle(_LINE_STYLES), strict=False):
        # A model that has converged keeps its final loss while the others continue.
        curves = [
            np.pad(curve, (0, fit.iterations + 1 - len(curve)), "edge") for curve in fit.losses
        ]
        mean_curve = np.sum(curves, axis=0) / len(curves)
        axes.plot(mean_curve, line_style, color=style.TEXT_COLOR, markersize=4, label=name)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(
        title="Loss by optimizer", ylabel="Log-loss plus penalty", xlim=(0, None), ylim=(0, None)
    )
    axes.set_xlabel("Iteration, or epoch of sgd and minibatch (log scale)")
    axes.legend()


def _count_steps_to_draw(fit: SolverResult) -> int:
    """Truncate an oscillating loss, since thousands of oscillations render as a solid area."""
    step_limits = []
    for curve in fit.losses:
        increase_indices = np.flatnonzero(curve[1:] > 1.01 * curve[:-1])
        if len(increase_indices) > 2 * _OSCILLATION_STEPS:
            step_limits.append(int(increase_indices[0]) + _OSCILLATION_STEPS)
    return min([*step_limits, fit.iterations])
