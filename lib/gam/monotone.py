"""Monotonic constraints (--increasing, --decreasing) on a binary GAM, including its interactions.

Between two knots of a feature's spline, the slope of the score is that of the spline plus that of
each interaction with the feature. An interaction's slope depends on its other feature, so the
constraint uses the minimum slope in the required direction.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..encoders.design import Design
from ..encoders.splines import SplineEncoder, TensorProductEncoder
from ..utils.arrays import Floats, Ints


class _TermAxis(NamedTuple):
    """A term's knots and weight indices along one numeric feature."""

    knots: Floats
    columns: Ints  # Of θ, shape (knots, columns of the other axis), or (knots, 1) for a spline.


class _Constraint(NamedTuple):
    """coefficients·θ[columns] ≥ 0: the minimum signed increment over one segment of a spline."""

    columns: Ints
    coefficients: Floats
    later_columns: Ints  # The spline's columns after the segment.
    sign: int


class MonotonicConstraints:
    """The constraints on `design` for `signs`: by feature, 1 if increasing, −1 if decreasing."""

    def __init__(self, design: Design, signs: Mapping[str, int]) -> None:
        self._width = design.width
        self._constrained_features = [
            (sign, list(_iter_term_axes(design, name))) for name, sign in signs.items()
        ]

    def find_violated_constraints(self, theta: Floats) -> Floats:
        """Return the rows of A in A·θ ≥ 0 that `theta` violates, shape (violations, d)."""
        constraint_rows = []
        for constraint in self._iter_constraints(theta[0]):
            if constraint.coefficients @ theta[0, constraint.columns] < -1e-6:
                constraint_rows.append(
                    np.bincount(constraint.columns, constraint.coefficients, self._width)
                )
        return np.array(constraint_rows, dtype=np.float64).reshape(-1, self._width)

    def repair_weights(self, theta: Floats) -> Floats:
        """Return a copy of `theta` with each spline adjusted to remove any remaining violation."""
        repaired = theta.copy()
        for constraint in self._iter_constraints(theta[0]):
            shortfall = max(-float(constraint.coefficients @ theta[0, constraint.columns]), 0.0)
            repaired[0, constraint.later_columns] += constraint.sign * shortfall
        return repaired

    def _iter_constraints(self, weights: Floats) -> Iterator[_Constraint]:
        for sign, term_axes in self._constrained_features:
            spline = term_axes[0]
            for segment in range(len(spline.knots) - 1):
                low, high = spline.knots[segment : segment + 2]
                min_increments = [
                    _find_min_increment(term_axis, sign * weights, low, high)
                    for term_axis in term_axes
                ]
                columns, coefficients = map(np.concatenate, zip(*min_increments, strict=True))
                yield _Constraint(
                    columns, sign * coefficients, spline.columns[segment + 1 :, 0], sign
                )


def _iter_term_axes(design: Design, name: str) -> Iterator[_TermAxis]:
    """Yield the spline of the feature `name`, then each of its interactions."""
    for term, span in design:
        columns = np.arange(span.start, span.stop)
        if isinstance(term, SplineEncoder) and term.name == name:
            yield _TermAxis(np.array(term.knots), columns[:-1, None])
        elif isinstance(term, TensorProductEncoder):
            column_grid = columns.reshape(term.first.width, term.second.width)
            for axis, axis_columns in ((term.first, column_grid), (term.second, column_grid.T)):
                if isinstance(axis, SplineEncoder) and axis.name == name:
                    yield _TermAxis(np.array(axis.knots), axis_columns[:-1])


def _find_min_increment(
    term_axis: _TermAxis, weights: Floats, low: float, high: float
) -> tuple[Ints, Floats]:
    """Return the two columns of the minimum slope from `low` to `high`, and their coefficients.

    coefficients·`weights`[columns] is the increment over that interval at that slope.
    """
    segments = np.flatnonzero((term_axis.knots[:-1] < high) & (term_axis.knots[1:] > low))
    if not len(segments):
        return np.arange(0), np.zeros(0)
    widths = np.diff(term_axis.knots)[segments]
    slopes = np.diff(weights[term_axis.columns], axis=0)[segments] / widths[:, None]
    segment_index, other_index = np.unravel_index(slopes.argmin(), slopes.shape)
    fraction = (high - low) / widths[segment_index]
    return term_axis.columns[
        segments[segment_index] : segments[segment_index] + 2, other_index
    ], np.array([-fraction, fraction])
