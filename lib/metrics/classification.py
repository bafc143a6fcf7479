"""Classification metrics: accuracy, log loss, Brier score, ROC analysis and calibration bins.

`y` and `predicted` hold class indices, shape (n,); `p` holds probabilities, shape (k, n).
`weights` has shape (n,), or is None for equal weights.
"""

from dataclasses import dataclass

import numpy as np

from ..encoders.numeric import weighted_mean
from ..stats import percentile
from ..utils.arrays import Bools, Floats, Ints, cross_tabulate
from .intervals import (
    Interval,
    SamplingDesign,
    compute_delong_interval,
    compute_proportion_interval,
)

_TINY = np.finfo(float).tiny
_BIN_COUNT = 10
_QUANTILE_BIN_THRESHOLD = 0.8  # The proportion of the rows in one bin that selects quantile bins.


def accuracy(y: Ints, predicted: Ints, weights: Floats | None = None) -> float:
    """Return the weighted proportion of the rows where `predicted` equals `y`."""
    if weights is None:
        return int((y == predicted).sum()) / len(y)
    return weighted_mean((y == predicted) * 1.0, weights)


def compute_confusion_matrix(
    y: Ints, predicted: Ints, class_count: int, weights: Floats | None = None
) -> Floats:
    """Return the matrix whose [i, j] is the weighted count of class i predicted as class j."""
    return cross_tabulate(y, predicted, (class_count, class_count), weights)


def compute_precision_recall_f1(confusion: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each class's precision, recall and F1 from the matrix `confusion`, with 0 for 0/0."""
    correct, predicted, actual = np.diag(confusion), confusion.sum(axis=0), confusion.sum(axis=1)
    precision = correct / np.maximum(predicted, _TINY)
    recall = correct / np.maximum(actual, _TINY)
    f1 = 2 * correct / np.maximum(predicted + actual, _TINY)
    return precision, recall, f1


def select_class_probabilities(y: Ints, p: Floats) -> Floats:
    """Return each row's probability in `p` of its class in `y`, shape (n,)."""
    selected: Floats = p[y, np.arange(len(y))]
    return selected


def compute_sample_log_loss(y: Ints, p: Floats) -> Floats:
    """Return each row's −log P(class `y`), with `p` clipped to the smallest normal float."""
    return -np.log(np.maximum(select_class_probabilities(y, p), _TINY))


def log_loss(y: Ints, p: Floats, weights: Floats | None = None) -> float:
    """Return the weighted mean of −log P(class `y`) under the probabilities `p`."""
    return weighted_mean(compute_sample_log_loss(y, p), weights)


def brier_score(y: Ints, p: Floats, weights: Floats | None = None) -> float:
    """Return the weighted mean of Σ (`p` − one-hot `y`)² over classes, halved if binary."""
    residuals = p - (y == np.arange(len(p))[:, None])
    score = weighted_mean((residuals * residuals).sum(axis=0), weights)
    return score / 2 if len(p) == 2 else score


class Ranking:
    """Cumulative true and false positives at each distinct value of `p`, in descending order.

    `is_positive`, `p` and `weights` have shape (n,).
    """

    def __init__(self, is_positive: Bools, p: Floats, weights: Floats | None = None) -> None:
        order = np.argsort(-p)
        tie_starts = np.flatnonzero(np.diff(p[order], prepend=np.inf))
        sorted_weights = np.ones(len(p)) if weights is None else weights[order]
        self.thresholds: Floats = p[order][tie_starts]
        # The weights of the positive and of the negative rows tied at each threshold.
        self._positives = np.add.reduceat(sorted_weights * is_positive[order], tie_starts)
        self._negatives = np.add.reduceat(sorted_weights * ~is_positive[order], tie_starts)
        self.true_positives = np.cumsum(self._positives)
        self.false_positives = np.cumsum(self._negatives)
        self.has_both_classes = bool(self.true_positives[-1] and self.false_positives[-1])
        self._is_positive = is_positive
        self._threshold_indices = np.empty(len(p), dtype=np.intp)  # One per row.
        self._threshold_indices[order] = np.repeat(
            np.arange(len(tie_starts)), np.diff(tie_starts, append=len(p))
        )

    @property
    def recall(self) -> Floats:
        recall: Floats = self.true_positives / self.true_positives[-1]
        return recall

    @property
    def precision(self) -> Floats:
        precision: Floats = self.true_positives / np.maximum(
            self.true_positives + self.false_positives, _TINY
        )
        return precision

    @property
    def false_positive_rate(self) -> Floats:
        rate: Floats = self.false_positives / self.false_positives[-1]
        return rate

    def compute_auc(self) -> float:
        """Return the probability that a positive row outranks a negative one, a tie counting ½."""
        return weighted_mean(self._compute_negatives_below(), self._positives)

    def compute_auc_interval(self, sampling: SamplingDesign) -> Interval:
        """Return DeLong's 95% interval of the AUC under `sampling`."""
        return compute_delong_interval(self._is_positive, self.compute_placement_values(), sampling)

    def compute_placement_values(self) -> Floats:
        """Return each row's proportion of correctly ranked pairs with the other class."""
        positive_placements = self._compute_negatives_below()[self._threshold_indices]
        negative_placements = self._compute_positives_above()[self._threshold_indices]
        return np.where(self._is_positive, positive_placements, negative_placements)

    def compute_average_precision(self) -> float:
        """Return the mean, over the positive rows, of the precision at that row's threshold."""
        return weighted_mean(self.precision, self._positives)

    def _compute_negatives_below(self) -> Floats:
        """Return the proportion of the negatives below each threshold, a tie counting ½."""
        tied_proportions: Floats = self._negatives / self.false_positives[-1]
        return 1 - self.false_positive_rate + tied_proportions / 2

    def _compute_positives_above(self) -> Floats:
        tied_proportions: Floats = self._positives / self.true_positives[-1]
        return self.recall - tied_proportions / 2


@dataclass(frozen=True)
class CalibrationBin:
    """The mean `predicted` probability and the `observed` event rate from `low` to `high`."""

    low: float
    high: float
    row_count: int
    predicted: float
    observed: float
    interval: Interval  # Of the observed rate.


def compute_calibration_bins(
    p: Floats, y_true: Bools, sampling: SamplingDesign
) -> list[CalibrationBin]:
    """Return the non-empty bins of the reliability diagram of `p` against `y_true`, shape (n,).

    The bins have equal widths, or quantile edges if most rows would fall in one bin.
    """
    edges = np.arange(_BIN_COUNT + 1) / _BIN_COUNT
    bin_indices = np.minimum((p * _BIN_COUNT).astype(np.intp), _BIN_COUNT - 1)
    if np.bincount(bin_indices).max() >= _QUANTILE_BIN_THRESHOLD * len(p):
        sorted_p, bin_count = np.sort(p), min(_BIN_COUNT, max(len(p) // 20, 1))
        if bin_count > 1 and sorted_p[0] < sorted_p[-1]:
            percents = np.linspace(0, 100, bin_count + 1)
            edges = np.unique([percentile(sorted_p, percent) for percent in percents])
            bin_indices = np.searchsorted(edges[1:-1], p, "right")
    weights = sampling.normalize_weights(len(p))
    bins = []
    for bin_index in np.flatnonzero(np.bincount(bin_indices, weights)).tolist():
        is_in_bin = bin_indices == bin_index
        bins.append(
            CalibrationBin(
                low=float(edges[bin_index]),
                high=float(edges[bin_index + 1]),
                row_count=int(is_in_bin.sum()),
                predicted=weighted_mean(p[is_in_bin], weights[is_in_bin]),
                observed=weighted_mean(y_true[is_in_bin] * 1.0, weights[is_in_bin]),
                interval=compute_proportion_interval(y_true[is_in_bin], sampling.take(is_in_bin)),
            )
        )
    return bins
