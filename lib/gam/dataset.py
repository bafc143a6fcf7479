"""The training data of a GAM, and class-balanced subsampling for its penalty search."""

from dataclasses import dataclass

import numpy as np

from ..encoders.cluster_structure import ClusterStructure
from ..encoders.design import Design
from ..schema.schema import FeatureFrame
from ..solvers.losses import Loss
from ..solvers.objective import Objective, Penalty
from ..utils.arrays import Floats, Ints, group_row_indices, sample_indices
from ..utils.diagnostics import Diagnostics


@dataclass(frozen=True)
class GamDataset:
    """Features, class indices and sample weights, with the loss and the cluster structure."""

    inputs: FeatureFrame
    labels: Ints
    weights: Floats | None
    loss: Loss
    cluster_structure: ClusterStructure

    def build_objective(self, design: Design) -> Objective:
        """Return the unpenalized objective of these rows, encoded by `design`.

        The sample weights are scaled to sum to their effective sample size, (Σw)² / Σw².
        """
        weights = self.weights
        if weights is not None:
            weights = weights * (weights.sum() / (weights @ weights))
        return Objective(
            x=design.build_matrix(self.inputs, Diagnostics()),
            y=self.loss.encode_targets(self.labels),
            loss=self.loss,
            penalty=Penalty.create_uniform(fixed=np.zeros(design.width, dtype=bool), l2=0),
            sample_weights=weights,
        )

    def compute_null_scores(self) -> Floats:
        """Return the scores of the null (intercept-only) model, shape (k, 1)."""
        class_totals = np.bincount(self.labels, self.weights).astype(np.float64)
        return self.loss.compute_null_scores(class_totals + 1e-9)

    def subsample_balanced(self, max_rows: int) -> GamDataset:
        """Return at most `max_rows` rows, undersampling the frequent classes if the loss allows.

        Undersampling by class changes only the intercepts, and keeps the rows of rare classes.
        """
        if len(self.labels) <= max_rows:
            return self
        row_indices = sample_indices(len(self.labels), max_rows)
        if self.loss.allows_class_subsampling:
            row_indices = _sample_balanced_indices(self.labels, max_rows)
        return GamDataset(
            inputs=self.inputs.take(row_indices),
            labels=self.labels[row_indices],
            weights=None if self.weights is None else self.weights[row_indices],
            loss=self.loss,
            cluster_structure=self.cluster_structure.take(row_indices),
        )


def _sample_balanced_indices(labels: Ints, max_rows: int) -> Ints:
    """Return at most `max_rows` sorted indices, with equal class quotas filled rarest first."""
    indices_by_class = sorted(group_row_indices(labels, int(labels.max()) + 1), key=len)
    samples, remaining_count = [], max_rows
    for rank, class_indices in enumerate(indices_by_class):
        quota = remaining_count // (len(indices_by_class) - rank)
        samples.append(class_indices[sample_indices(len(class_indices), quota)])
        remaining_count -= len(samples[-1])
    return np.sort(np.concatenate(samples))
