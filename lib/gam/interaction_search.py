"""Screening for pairwise interactions, from the residuals of a model that omits them.

Each feature has a few principal modes. A pair's log evidence is the sum of the approximate log
Bayes factors of all products of one mode of each feature, so no pair has to be fitted.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..encoders.cluster_structure import ClusterStructure
from ..encoders.design import Design
from ..encoders.splines import MarginalEncoder, SplineEncoder, TensorProductEncoder
from ..schema.schema import FeatureFrame
from ..solvers.log_evidence import compute_log_evidence
from ..solvers.objective import Objective
from ..utils.arrays import Floats, split_into_slices
from ..utils.diagnostics import Diagnostics
from .components import compute_principal_modes

# Knots or levels per axis, and cells per grid when the other axis is short.
_MAX_AXIS_SIZE, _MAX_GRID_CELLS = 13, 200
_MAX_MODES = 10
_PRIOR_VARIANCES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
_MIN_LOG_EVIDENCE = 2.5


class InteractionCandidate(NamedTuple):
    """An interaction term, with the prior `variance` that maximizes its evidence."""

    pair: TensorProductEncoder
    variance: float


class InteractionSearch:
    """Ranks all pairs of `features` by their evidence of interaction on `inputs`."""

    def __init__(
        self,
        features: Sequence[MarginalEncoder],
        inputs: FeatureFrame,
        cluster_structure: ClusterStructure,
    ) -> None:
        self._features, self._inputs, self._cluster_structure = features, inputs, cluster_structure
        modes = [
            _evaluate_modes(feature.reduce_resolution(inputs, _MAX_AXIS_SIZE), inputs)
            for feature in features
        ]
        self._modes = np.concatenate(modes)  # (modes of all features, n)
        feature_indices = np.repeat(np.arange(len(features)), list(map(len, modes)))
        self._mode_to_feature = np.eye(len(features))[feature_indices]  # (modes, features)
        self._mode_iccs = np.array(
            [cluster_structure.estimate_icc(mode[None]) for mode in self._modes]
        )

    def find_best_candidates(
        self, objective: Objective, theta: Floats, existing_names: Collection[str], max_count: int
    ) -> list[InteractionCandidate]:
        """Return at most `max_count` pairs that are not in `existing_names`, strongest first.

        The evidence comes from the residuals of `objective` at `theta`. Its threshold grows with
        the number of pairs, to correct for multiple comparisons.
        """
        first_indices, second_indices = np.triu_indices(len(self._features), 1)
        # Shape (variances, candidates).
        evidence = self._compute_pair_evidence(objective, theta)[:, first_indices, second_indices]
        best_evidence = evidence.max(axis=0)
        min_evidence = _MIN_LOG_EVIDENCE + math.log(len(best_evidence) + 1) / 2
        candidates: list[InteractionCandidate] = []
        for index in np.argsort(-best_evidence, kind="stable"):
            if best_evidence[index] < min_evidence or len(candidates) == max_count:
                break
            first, second = (
                self._features[first_indices[index]],
                self._features[second_indices[index]],
            )
            pair = TensorProductEncoder(
                self._build_axis(first, other=second), self._build_axis(second, other=first)
            )
            if pair.name not in existing_names:
                candidates.append(
                    InteractionCandidate(pair, _PRIOR_VARIANCES[evidence[:, index].argmax()])
                )
        return candidates

    def _compute_pair_evidence(self, objective: Objective, theta: Floats) -> Floats:
        """Return each pair's log evidence, shape (variances, features, features)."""
        residuals, curvatures = (
            objective.compute_residuals(theta),
            objective.compute_curvatures(theta),
        )
        design_effect_slope = self._cluster_structure.estimate_design_effect_slope(residuals)
        design_effects = 1 + design_effect_slope * np.outer(self._mode_iccs, self._mode_iccs)
        evidence = np.zeros((len(_PRIOR_VARIANCES), len(self._features), len(self._features)))
        for class_residuals, class_curvatures in zip(residuals, curvatures, strict=True):
            gradients, product_curvatures = (
                self._compute_derivatives(class_residuals, class_curvatures) / design_effects
            )
            for total, variance in zip(evidence, _PRIOR_VARIANCES, strict=True):
                mode_evidence = compute_log_evidence(gradients, product_curvatures, variance)
                total += self._mode_to_feature.T @ mode_evidence @ self._mode_to_feature
        return evidence * (objective.loss.free_row_count / len(theta))

    def _compute_derivatives(self, residuals: Floats, curvatures: Floats) -> Floats:
        """Return Σ residual·ab and Σ curvature·(ab)² for modes a, b, shape (2, modes, modes)."""
        centers = self._modes @ curvatures / (curvatures.sum() or 1)
        totals = np.zeros((2, len(self._modes), len(self._modes)))
        gradients, product_curvatures = totals
        for row_slice in split_into_slices(len(residuals)):
            modes = self._modes[:, row_slice] - centers[:, None]
            gradients += (modes * residuals[row_slice]) @ modes.T
            squares = modes**2 * np.sqrt(curvatures[row_slice])
            product_curvatures += squares @ squares.T
        return totals

    def _build_axis(self, feature: MarginalEncoder, other: MarginalEncoder) -> MarginalEncoder:
        """Return `feature` at interaction resolution, with more knots if `other` is short."""
        if isinstance(feature, SplineEncoder) and other.width <= _MAX_AXIS_SIZE:
            return feature.reduce_resolution(self._inputs, _MAX_GRID_CELLS // (other.width - 1))
        return feature.reduce_resolution(self._inputs, _MAX_AXIS_SIZE)


def _evaluate_modes(axis: MarginalEncoder, inputs: FeatureFrame) -> Floats:
    """Return each row's value on the leading principal modes of `axis`, shape (modes, n)."""
    design = Design([axis])
    x = design.build_matrix(inputs, Diagnostics())
    (columns,) = design.spans
    basis = compute_principal_modes(axis, x.compute_column_means()[columns]).basis[:, :_MAX_MODES]
    weights = np.zeros((basis.shape[1], x.width))
    weights[:, columns] = basis.T
    return x.compute_contributions(weights, columns)
