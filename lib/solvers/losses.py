"""Loss functions, each with its derivatives, free parameters, probabilities and decision rule.

    z  (k, n)  the scores of n data rows, from the k rows of the weights θ
    y  (k, n)  the targets, as returned by `encode_targets`

The rows of θ form one or more models: one-vs-all has one model per row, and softmax is one model.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import logistic
from ..utils.arrays import Bools, Floats, Ints

_FACTORS_PER_LOGARITHM = 512  # A product of 512 factors of at most 2 cannot overflow.
_SATURATED_SCORE = 1000.0  # A score at which a probability is exactly 0 or 1.


class Loss(ABC):
    """Base class of the losses. Its defaults treat each row of θ as an independent binary model."""

    name: ClassVar[str]
    # Whether subsampling rows by class changes only the intercepts.
    allows_class_subsampling: ClassVar[bool] = True

    @property
    @abstractmethod
    def modeled_classes(self) -> Sequence[int]:
        """The class index of each row of θ."""

    @property
    def positive(self) -> int | None:
        """The index of the positive class of a binary loss, otherwise None."""
        return None

    @property
    def cutpoints(self) -> Sequence[float]:
        """The ascending thresholds between ordered classes. Empty unless the loss is ordinal."""
        return ()

    @property
    def is_ordinal(self) -> bool:
        return bool(self.cutpoints)

    # Free parameters.

    @property
    def model_count(self) -> int:
        return len(self.modeled_classes)

    @property
    def rows_per_model(self) -> int:
        return len(self.modeled_classes) // self.model_count

    @property
    def free_row_count(self) -> int:
        """The number of free parameters among a column's k weights."""
        return len(self.modeled_classes)

    def count_parameters(self, column_count: int) -> int:
        """Return one model's free parameter count. `column_count` includes the intercept."""
        return column_count * self.free_row_count // self.model_count

    def project_weights(self, theta: Floats) -> Floats:
        """Project `theta` (weights or a step) onto the subspace that the model allows."""
        return theta

    def minimize_penalty_shift(self, theta: Floats, l1: Floats, l2: Floats) -> Floats:
        """Return the weights that predict as `theta` does at the minimum `l1` and `l2` penalty."""
        return theta

    def get_contrasts(self, reference: int) -> dict[int, Floats]:
        """Map each reported class to the combination of the rows of θ that gives its log-odds.

        Only softmax uses `reference`, the index of the baseline class.
        """
        return dict(zip(self.modeled_classes, np.eye(len(self.modeled_classes)), strict=True))

    def get_reference_class(self, reference: int) -> int | None:
        """Return the baseline class of `get_contrasts(reference)`, or None for one-vs-rest."""
        return None

    # The loss and its derivatives in z.

    def encode_targets(self, labels: Ints) -> Bools:
        """Return the targets y, shape (k, n), for the class indices `labels`, shape (n,)."""
        return logistic.encode_one_vs_all(labels, len(self.modeled_classes))

    def compute_losses(self, z: Floats, y: Bools) -> Floats:
        """Return the loss of the scores `z` against the targets `y`, shape (models, n)."""
        return logistic.log_loss(z, y)

    def compute_residuals(self, z: Floats, y: Bools) -> Floats:
        """Return the first derivatives of the loss in `z`, p − `y`, shape (k, n)."""
        return logistic.compute_residuals(z, y)

    def compute_curvatures(self, z: Floats, y: Bools) -> Floats:
        """Return the second derivatives in `z`, p·(1 − p), accurate even where p rounds to 1."""
        return logistic.sigmoid(z) * logistic.sigmoid(-z)

    def compute_cross_class_weights(
        self, z: Floats, y: Bools, first_indices: Ints, second_indices: Ints
    ) -> Floats:
        """Return the negated mixed second derivatives of the loss, shape (pairs, n).

        Pair i consists of the rows `first_indices[i]` and `second_indices[i]` of `z`.
        """
        return np.zeros((len(first_indices), z.shape[1]))

    def compute_loss_and_residuals(self, z: Floats, y: Bools) -> tuple[Floats, Floats]:
        """Return each model's summed loss and the residuals, with one exponential per score.

        With t = 1 + e^−|z|, the loss is log t + max(z, 0) − y·z, and p is ½ ± (1/t − ½).
        """
        t = 1 + np.exp(-np.abs(z))
        # One logarithm per block product is faster than one per factor.
        block_starts = np.arange(0, z.shape[1], _FACTORS_PER_LOGARITHM)
        log_t = np.log(np.multiply.reduceat(t, block_starts, axis=1)).sum(axis=1)
        linear_term = (np.maximum(z, 0) - y * z).sum(axis=1)
        p = np.copysign(1 / t - 0.5, z) + 0.5
        return log_t + linear_term, p - y

    def compute_pearson_variances(self, z: Floats, y: Bools) -> Floats:
        """Return the per-row terms, shape (k, n), of the denominator of Pearson's statistic.

        The statistic divides a group's squared sum of residuals by its sum of these terms.
        """
        return self.compute_curvatures(z, y)

    def saturate_scores(self, z: Floats, y: Bools, min_probability: float) -> Floats:
        """Return scores that give probability 0 to outcomes below `min_probability` under `z`.

        The remaining outcomes of each row become equally probable.
        """
        is_unsaturated = logistic.sigmoid(-np.abs(z)) >= min_probability
        return np.where(is_unsaturated, 0.0, _SATURATED_SCORE)

    def build_null_loss(self, class_totals: Floats) -> Loss:
        """Return the loss of the null (intercept-only) model for `class_totals`."""
        return self

    def compute_null_scores(self, class_totals: Floats) -> Floats:
        """Return the null model's scores, shape (k, 1), from the row counts `class_totals`."""
        modeled_totals = class_totals[list(self.modeled_classes), None]
        log_odds: Floats = np.log(modeled_totals / (class_totals.sum() - modeled_totals))
        return log_odds

    # Probabilities and decisions.

    def expand_to_all_classes(self, values: Floats) -> Floats:
        """Return `values` (scores, contributions or weights) with one row for every class."""
        return values

    def compute_raw_probabilities(self, z: Floats) -> Floats:
        """Return the probabilities of the scores `z` before normalization across classes."""
        return logistic.sigmoid(z)

    def compute_probabilities(self, z: Floats) -> Floats:
        """Return the class probabilities of the scores `z`, shape (classes, n)."""
        return logistic.compute_probabilities(self.expand_to_all_classes(z))

    def decide_classes(self, z: Floats, threshold: float = 0.5) -> Ints:
        """Return the predicted class indices for `z`. Only a binary loss uses `threshold`."""
        return logistic.predict(z)


@dataclass(frozen=True)
class OneVsAll(Loss):
    """One independent binary log loss for each of `classes` classes."""

    name = "one-vs-all"
    classes: int

    @property
    def modeled_classes(self) -> range:
        return range(self.classes)


@dataclass(frozen=True)
class Binary(Loss):
    """The log loss of one model for two classes, whose log-odds are each other's negation."""

    name = "binary"
    label: int  # The positive class.

    @property
    def modeled_classes(self) -> list[int]:
        return [self.label]

    @property
    def positive(self) -> int:
        return self.label

    def get_reference_class(self, reference: int) -> int:
        return 1 - self.label

    def encode_targets(self, labels: Ints) -> Bools:
        y: Bools = labels[None] == self.label
        return y

    def expand_to_all_classes(self, values: Floats) -> Floats:
        return np.concatenate([-values, values] if self.label else [values, -values])

    def decide_classes(self, z: Floats, threshold: float = 0.5) -> Ints:
        is_positive = z[0] >= math.log(threshold / (1 - threshold))
        classes: Ints = np.where(is_positive, self.label, 1 - self.label)
        return classes


@dataclass(frozen=True)
class Softmax(Loss):
    """Multinomial cross-entropy: p = e^z / Σe^z, and the loss is −log p of the true class.

    Adding a constant to all k scores leaves p unchanged, so each column's weights are constrained
    to sum to 0, and k − 1 of them are free.
    """

    name = "softmax"
    classes: int

    @property
    def modeled_classes(self) -> range:
        return range(self.classes)

    @property
    def model_count(self) -> int:
        return 1

    @property
    def free_row_count(self) -> int:
        return self.classes - 1

    def project_weights(self, theta: Floats) -> Floats:
        centered: Floats = theta - theta.sum(axis=0) / self.classes
        return centered

    def minimize_penalty_shift(self, theta: Floats, l1: Floats, l2: Floats) -> Floats:
        """Subtract from each column of `theta` the c that minimizes Σ l1·|θ − c| + l2·(θ − c)²/2.

        With j of the k weights above c, the derivative is 0 at c = mean + (2j − k)/k · l1/l2. So
        the optimal c is one of those k + 1 values, or one of the k weights, where the derivative is
        discontinuous. It is the median of all 2k + 1 (Li and Osher, Communications in Math.
        Sciences 7, 2009).
        """
        k = self.classes
        means = np.where(l2 > 0, theta.sum(axis=0) / k, 0)
        mean_signs = np.linspace(-1, 1, k + 1)  # (2j − k)/k
        stationary_points = means + np.outer(mean_signs, l1 / (l2 + 1e-200))
        candidates = np.sort(np.vstack([theta, stationary_points]), axis=0)
        shifted: Floats = theta - candidates[k]
        return shifted

    def get_contrasts(self, reference: int) -> dict[int, Floats]:
        identity = np.eye(self.classes)
        return {
            index: identity[index] - identity[reference]
            for index in self.modeled_classes
            if index != reference
        }

    def get_reference_class(self, reference: int) -> int:
        return reference

    def compute_losses(self, z: Floats, y: Bools) -> Floats:
        """Return log Σe^z minus the score of the true class, shape (1, n)."""
        z = z - z.max(axis=0)  # Prevents overflow in exp.
        log_total = np.log(np.exp(z).sum(axis=0))
        losses: Floats = log_total - (z * y).sum(axis=0)
        return losses[None]

    def compute_residuals(self, z: Floats, y: Bools) -> Floats:
        return self.compute_probabilities(z) - y

    def compute_curvatures(self, z: Floats, y: Bools) -> Floats:
        p = self.compute_probabilities(z)
        # Where p rounds to 1, 1 − p cancels, but the sum of the other probabilities is accurate.
        non_dominant_sum = (p * (p <= 0.5)).sum(axis=0)
        complement: Floats = np.where(p > 0.5, non_dominant_sum, 1 - p)
        return p * complement

    def compute_cross_class_weights(
        self, z: Floats, y: Bools, first_indices: Ints, second_indices: Ints
    ) -> Floats:
        p = self.compute_probabilities(z)
        products: Floats = p[first_indices] * p[second_indices]
        return products

    def compute_loss_and_residuals(self, z: Floats, y: Bools) -> tuple[Floats, Floats]:
        z = z - z.max(axis=0)
        exponentials = np.exp(z)
        normalizers = exponentials.sum(axis=0)
        loss = np.log(normalizers).sum() - (z * y).sum()
        return np.array([loss]), exponentials / normalizers - y

    def compute_pearson_variances(self, z: Floats, y: Bools) -> Floats:
        return self.compute_probabilities(z)

    def saturate_scores(self, z: Floats, y: Bools, min_probability: float) -> Floats:
        return np.where(self.compute_probabilities(z) >= min_probability, 0.0, -_SATURATED_SCORE)

    def compute_null_scores(self, class_totals: Floats) -> Floats:
        return self.project_weights(np.log(class_totals)[:, None])

    def compute_raw_probabilities(self, z: Floats) -> Floats:
        return self.compute_probabilities(z)

    def compute_probabilities(self, z: Floats) -> Floats:
        exponentials = np.exp(z - z.max(axis=0))
        p: Floats = exponentials / exponentials.sum(axis=0)
        return p
