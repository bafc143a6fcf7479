"""Axis ticks and cell edges for the knots of a spline."""

import numpy as np

from ..encoders.splines import SplineEncoder
from ..utils.arrays import Floats
from .labels import format_compact_number

MAX_TICK_KNOTS = 6


def compute_cell_edges(centers: Floats, first_edge: float, last_edge: float) -> Floats:
    """Return `first_edge`, the midpoints between consecutive `centers`, and `last_edge`."""
    midpoints = (centers[1:] + centers[:-1]) / 2
    return np.concatenate([[first_edge], midpoints, [last_edge]])


def compute_knot_ticks(spline: SplineEncoder) -> dict[float, str]:
    """Return tick labels by knot index, for an axis with the knots of `spline` evenly spaced."""
    knot_count = len(spline.knots)
    tick_count = knot_count if knot_count <= MAX_TICK_KNOTS else 4
    indices = np.unique(np.linspace(0, knot_count - 1, tick_count).round().astype(int)).tolist()
    values = [spline.knots[index] for index in indices]
    for digits in range(3, 12):  # The minimum precision that makes the labels distinct.
        labels = [format_compact_number(_round_significant(value, digits)) for value in values]
        if len(set(labels)) == len(labels):
            break
    return dict(zip(map(float, indices), labels, strict=True))


def _round_significant(value: float, digits: int) -> float:
    """Round to `digits` significant digits, plus one if `value` has 4 digits and may be a year."""
    return float(f"{value:.{digits + (1000 <= abs(value) < 10_000)}g}")
