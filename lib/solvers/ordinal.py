"""The proportional odds model (McCullagh, JRSS B 42, 1980): one score z and ordered cutpoints.

    P(class ≤ j) = σ(cutpoints[j] − z)

A row whose class lies between the cutpoints l and u has the loss

    −log(σ(u − z) − σ(l − z)) = log(1 + e^(z − u)) + log(1 + e^(l − z)) − log(1 − e^(l − u))

The loss stores the cutpoints, so that every optimizer handles one row of weights; cutpoints.py fits
them. The first cutpoint is fixed, since it is not identifiable together with the intercept.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..logistic import sigmoid
from ..utils.arrays import Bools, Floats, Ints
from .losses import Loss

_OUTER_CUTPOINT = 1e30  # Replaces infinity below the lowest class and above the highest.


class CutpointDerivatives(NamedTuple):
    """Derivatives of the weighted losses with respect to every cutpoint but the first."""

    gradients: Floats  # (cutpoints, n)
    mixed_derivatives: Floats  # (cutpoints, n): ∂²loss / ∂cutpoint ∂z
    hessian: Floats  # (cutpoints, cutpoints), summed over the rows.


@dataclass(frozen=True)
class Ordinal(Loss):
    """The proportional odds loss with the ascending cutpoints `thresholds`."""

    name = "ordinal"
    allows_class_subsampling = False
    thresholds: tuple[float, ...]

    @classmethod
    def from_class_totals(cls, class_totals: Floats) -> Ordinal:
        """Return the loss whose probabilities at z = 0 are proportional to `class_totals`."""
        cumulative_totals = np.cumsum(class_totals)[:-1]
        upper_totals = np.cumsum(class_totals[::-1])[::-1][1:]
        return cls(tuple(np.log(cumulative_totals / upper_totals).tolist()))

    @property
    def cutpoints(self) -> tuple[float, ...]:
        return self.thresholds

    @property
    def modeled_classes(self) -> list[int]:
        """The highest class, whose probability increases with the score."""
        return [len(self.thresholds)]

    def count_parameters(self, column_count: int) -> int:
        return column_count + len(self.thresholds) - 1

    def encode_targets(self, labels: Ints) -> Bools:
        """Return the class indices `labels` themselves, shape (1, n)."""
        return labels[None]  # type: ignore[return-value]

    def compute_losses(self, z: Floats, y: Bools) -> Floats:
        lower, upper = self._get_bounds(y)
        width_terms = -np.log(-np.expm1(-np.diff(self._edges)))
        losses: Floats = _softplus(z - upper) + _softplus(lower - z) + width_terms.take(y)
        return losses

    def compute_residuals(self, z: Floats, y: Bools) -> Floats:
        above, below = self._compute_tail_probabilities(z, y)
        return above - below

    def compute_curvatures(self, z: Floats, y: Bools) -> Floats:
        above, below = self._compute_tail_probabilities(z, y)
        return above * (1 - above) + below * (1 - below)

    def compute_loss_and_residuals(self, z: Floats, y: Bools) -> tuple[Floats, Floats]:
        return self.compute_losses(z, y).sum(axis=1), self.compute_residuals(z, y)

    def compute_cutpoint_derivatives(
        self, z: Floats, y: Bools, weights: Floats
    ) -> CutpointDerivatives:
        """Return the cutpoint derivatives at the scores `z`, under the sample `weights`."""
        labels, row_indices = y[0].astype(np.intp), np.arange(z.shape[1])
        class_count = len(self.thresholds) + 1
        (above,), (below,) = self._compute_tail_probabilities(z, y)
        # Negated derivative of the barrier term −log(1 − e^(l − u)) in the class width u − l.
        width_gradients = 1 / np.expm1(np.minimum(np.diff(self._edges), 700))

        def scatter_to_edges(lower_values: Floats, upper_values: Floats) -> Floats:
            edge_values = np.zeros((class_count + 1, len(labels)))
            edge_values[labels, row_indices] = lower_values * weights
            edge_values[labels + 1, row_indices] = upper_values * weights
            return edge_values

        gradients = scatter_to_edges(
            below + width_gradients[labels], -above - width_gradients[labels]
        )
        mixed_derivatives = scatter_to_edges(-below * (1 - below), -above * (1 - above))
        width_jacobian = np.diff(np.eye(class_count + 1), axis=0)  # ∂width / ∂edge
        width_curvatures = (
            np.bincount(labels, weights, class_count) * width_gradients * (1 + width_gradients)
        )
        hessian = width_jacobian.T @ (width_curvatures[:, None] * width_jacobian) - np.diag(
            mixed_derivatives.sum(axis=1)
        )
        free_edges = slice(2, class_count)
        return CutpointDerivatives(
            gradients[free_edges], mixed_derivatives[free_edges], hessian[free_edges, free_edges]
        )

    def saturate_scores(self, z: Floats, y: Bools, min_probability: float) -> Floats:
        lower, upper = self._get_bounds(y)
        finite_bound = np.where(upper < _OUTER_CUTPOINT, upper, lower)
        return np.where(
            self.compute_curvatures(z, y) >= min_probability, finite_bound, _OUTER_CUTPOINT / 2
        )

    def build_null_loss(self, class_totals: Floats) -> Loss:
        return Ordinal.from_class_totals(class_totals)

    def compute_null_scores(self, class_totals: Floats) -> Floats:
        shifts = np.subtract(self.thresholds, Ordinal.from_class_totals(class_totals).thresholds)
        return np.full((1, 1), shifts.sum() / len(shifts))

    def expand_to_all_classes(self, values: Floats) -> Floats:
        """Repeat `values` for every class, since all classes use the same score."""
        return np.repeat(values, len(self.thresholds) + 1, axis=0)

    def compute_raw_probabilities(self, z: Floats) -> Floats:
        return self.compute_probabilities(z[:1])

    def compute_probabilities(self, z: Floats) -> Floats:
        """Return σ(u − z) − σ(l − z) for each class, as a product that avoids cancellation."""
        lower, upper = self._edges[:-1, None], self._edges[1:, None]
        p: Floats = sigmoid(upper - z) * sigmoid(z - lower) * -np.expm1(lower - upper)
        return p

    def decide_classes(self, z: Floats, threshold: float = 0.5) -> Ints:
        """Return the most probable class for each score in `z`. `threshold` is ignored."""
        predicted: Ints = self.compute_probabilities(z).argmax(axis=0)
        return predicted

    @property
    def _edges(self) -> Floats:
        return np.array([-_OUTER_CUTPOINT, *self.thresholds, _OUTER_CUTPOINT])

    def _get_bounds(self, y: Bools) -> tuple[Floats, Floats]:
        return self._edges[:-1].take(y), self._edges[1:].take(y)

    def _compute_tail_probabilities(self, z: Floats, y: Bools) -> tuple[Floats, Floats]:
        """Return each row's probabilities of a class above, and of a class below, its class `y`."""
        lower, upper = self._get_bounds(y)
        return sigmoid(z - upper), sigmoid(lower - z)


def _softplus(values: Floats) -> Floats:
    """Return log(1 + e^`values`), in a form that cannot overflow."""
    result: Floats = np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))
    return result
