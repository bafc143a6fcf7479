"""Metrics of a set of predictions, compared with those of the null model (the base rates)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..encoders.numeric import weighted_mean
from ..model.predictor import compute_cost_threshold
from ..utils.arrays import Bools, Floats, Ints
from . import classification
from .calibration import CalibrationStatistics, compute_calibration_statistics
from .intervals import Interval, SamplingDesign, compute_proportion_interval
from .rare_class import RareClass, find_rare_class

# The fields of LabeledPredictions that have one entry per row.
ROW_ARRAYS = ("y", "predicted", "p", "weights", "groups", "row_indices")
_MIN_ONE_VS_REST_AUC = 0.55  # Above 0.5, since the best of several classes is tested.


@dataclass(frozen=True)
class LabeledPredictions:
    """True classes `y` and `predicted` classes, shape (n,), and probabilities `p`, shape (k, n)."""

    classes: Sequence[str]
    y: Ints
    predicted: Ints
    p: Floats | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    row_indices: Ints | None = None  # In the input file.
    is_ordered: bool = False  # Whether the classes run from the lowest to the highest.
    unfitted_classes: Sequence[int] = ()  # Absent from the model, so they have no probability.

    @property
    def is_scorable(self) -> Bools:
        """Whether each row's true class has a probability."""
        return ~np.isin(self.y, self.unfitted_classes)

    def select_scorable(self) -> LabeledPredictions:
        """Return the rows whose true class has a probability."""
        if (is_scorable := self.is_scorable).all():
            return self
        arrays = {name: getattr(self, name) for name in ROW_ARRAYS}
        selected = {
            name: array[..., is_scorable] for name, array in arrays.items() if array is not None
        }
        return replace(self, **selected, unfitted_classes=())

    @property
    def confusion(self) -> Floats:
        """The weighted confusion matrix, indexed by [true class, predicted class]."""
        return classification.compute_confusion_matrix(
            self.y, self.predicted, len(self.classes), self.weights
        )


@dataclass(frozen=True)
class Scores:
    """Metrics of one set of predictions. Those that need probabilities are None without them."""

    row_count: int
    accuracy: float
    log_loss: float | None = None
    brier: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    mean_rank_error: float | None = None  # Mean absolute error in class rank, if ordered.


@dataclass(frozen=True)
class DecisionCost:
    """Error costs, their decision threshold, and the mean cost per row of three policies."""

    false_negative: float
    false_positive: float
    threshold: float
    model: float
    treat_all: float
    treat_none: float


@dataclass(frozen=True)
class Assessment:
    """A model's `scores` and the null model's `baseline`, with intervals and calibration."""

    scores: Scores
    baseline: Scores
    accuracy_interval: Interval
    auc_interval: Interval | None
    positive: str | None  # The positive class label of the binary metrics.
    # Of the positive class, or of the predicted class if there is none.
    calibration_bins: list[classification.CalibrationBin]
    ranking: classification.Ranking | None
    rare_class: RareClass | None
    cost: DecisionCost | None
    beats_base_rate: bool
    calibration_statistics: CalibrationStatistics | None
    discriminates: bool  # It ranks or classifies better than chance, even if it is miscalibrated.
    is_cross_validated: bool = False
    excluded_row_count: int = 0  # Rows of unfitted classes, excluded from probability metrics.


def compute_scores(
    predictions: LabeledPredictions, ranking: classification.Ranking | None = None
) -> Scores:
    """Return the metrics of `predictions`. The AUC and the average precision need `ranking`."""
    y, p, weights = predictions.y, predictions.p, predictions.weights
    accuracy = classification.accuracy(y, predictions.predicted, weights)
    mean_rank_error = (
        weighted_mean(np.abs(y - predictions.predicted) * 1.0, weights)
        if predictions.is_ordered
        else None
    )
    if p is None:
        return Scores(len(y), accuracy, mean_rank_error=mean_rank_error)
    return Scores(
        row_count=len(y),
        accuracy=accuracy,
        log_loss=classification.log_loss(y, p, weights),
        brier=classification.brier_score(y, p, weights),
        auc=ranking.compute_auc() if ranking else None,
        average_precision=ranking.compute_average_precision() if ranking else None,
        mean_rank_error=mean_rank_error,
    )


def assess_predictions(
    predictions: LabeledPredictions,
    base_rates: Floats,
    positive: int | None,
    cost: tuple[float, float] | None = None,
    *,
    has_explicit_positive: bool = False,
    variance_inflation: float = 1.0,
    with_calibration_statistics: bool = True,
) -> Assessment:
    """Assess `predictions` against the null model, which predicts `base_rates`.

    `base_rates` has shape (k, 1), or (k, n) if it differs by row. Binary metrics refer to the class
    `positive`, or to a rare class if there is one, unless the user chose `positive`
    (`has_explicit_positive`) or gave a `cost` (false negative, false positive).
    `variance_inflation` multiplies the variances of the intervals, and
    `with_calibration_statistics` enables the calibration statistics.
    """
    if predictions.p is not None and not (is_scorable := predictions.is_scorable).all():
        assess = partial(
            assess_predictions,
            positive=positive,
            cost=cost,
            has_explicit_positive=has_explicit_positive,
            variance_inflation=variance_inflation,
            with_calibration_statistics=with_calibration_statistics,
        )
        labels_only = assess(replace(predictions, p=None), base_rates)
        if not is_scorable.any():
            return replace(labels_only, excluded_row_count=len(predictions.y))
        scorable_base_rates = np.broadcast_to(base_rates, predictions.p.shape)[:, is_scorable]
        scorable_base_rates[list(predictions.unfitted_classes)] = 0
        scorable_base_rates /= scorable_base_rates.sum(axis=0)
        scorable = assess(predictions.select_scorable(), scorable_base_rates)
        return _merge_assessments(labels_only, scorable)

    y, p, confusion = predictions.y, predictions.p, predictions.confusion
    sampling = SamplingDesign(predictions.weights, predictions.groups, variance_inflation)
    rare_class = find_rare_class(predictions.classes, confusion)
    if rare_class and positive is not None and not (has_explicit_positive or cost):
        positive = predictions.classes.index(rare_class.label)
    base_rates = np.broadcast_to(base_rates, (len(base_rates), len(y)))
    null_predictions = replace(
        predictions, predicted=base_rates.argmax(axis=0), p=None if p is None else base_rates
    )
    ranking = null_ranking = auc_interval = calibration_statistics = None
    calibration_bins = []
    if p is not None and positive is not None:
        calibration_bins = classification.compute_calibration_bins(
            p[positive], y == positive, sampling
        )
        candidate_ranking = classification.Ranking(y == positive, p[positive], predictions.weights)
        if candidate_ranking.has_both_classes:
            ranking = candidate_ranking
            auc_interval = ranking.compute_auc_interval(sampling)
            null_ranking = classification.Ranking(
                y == positive, np.zeros(len(y)), predictions.weights
            )
            calibration_statistics = (
                compute_calibration_statistics(p[positive], y == positive, sampling)
                if with_calibration_statistics
                else None
            )
    elif p is not None:
        confidence = classification.select_class_probabilities(predictions.predicted, p)
        calibration_bins = classification.compute_calibration_bins(
            confidence, y == predictions.predicted, sampling
        )
    scores = compute_scores(predictions, ranking)
    baseline = compute_scores(null_predictions, null_ranking)
    beats_null_model = (
        scores.accuracy > baseline.accuracy
        if p is None
        else _has_lower_log_loss(y, p, base_rates, sampling)
    )
    accuracy_interval = compute_proportion_interval(y == predictions.predicted, sampling)
    is_more_accurate = accuracy_interval[0] > baseline.accuracy
    return Assessment(
        scores=scores,
        baseline=baseline,
        accuracy_interval=accuracy_interval,
        auc_interval=auc_interval,
        positive=None if positive is None else predictions.classes[positive],
        calibration_bins=calibration_bins,
        ranking=ranking,
        rare_class=rare_class,
        cost=_compute_decision_cost(confusion, positive, *cost)
        if cost and positive is not None
        else None,
        beats_base_rate=beats_null_model,
        calibration_statistics=calibration_statistics,
        discriminates=beats_null_model
        or is_more_accurate
        or _has_auc_above_chance(predictions, sampling),
    )


def _merge_assessments(labels_only: Assessment, scorable: Assessment) -> Assessment:
    """Combine the accuracy of all the rows with the probability scores of the scorable rows."""

    def merge_scores(label_scores: Scores, probability_scores: Scores) -> Scores:
        return replace(
            probability_scores, row_count=label_scores.row_count, accuracy=label_scores.accuracy
        )

    return replace(
        scorable,
        scores=merge_scores(labels_only.scores, scorable.scores),
        baseline=merge_scores(labels_only.baseline, scorable.baseline),
        accuracy_interval=labels_only.accuracy_interval,
        excluded_row_count=labels_only.scores.row_count - scorable.scores.row_count,
    )


def _has_auc_above_chance(predictions: LabeledPredictions, sampling: SamplingDesign) -> bool:
    """Return whether the 95% interval of some class's one-vs-rest AUC lies above chance."""
    if predictions.p is None:
        return False
    min_auc = 0.5 if len(predictions.classes) == 2 else _MIN_ONE_VS_REST_AUC
    rankings = (
        classification.Ranking(predictions.y == k, p, predictions.weights)
        for k, p in enumerate(predictions.p)
    )
    return any(
        ranking.has_both_classes and ranking.compute_auc_interval(sampling)[0] > min_auc
        for ranking in rankings
    )


def _compute_decision_cost(
    confusion: Floats, positive: int, false_negative_cost: float, false_positive_cost: float
) -> DecisionCost:
    proportions = confusion / confusion.sum()
    positives = proportions[positive]
    negatives = np.delete(proportions, positive, axis=0).sum(axis=0)
    false_negatives, false_positives = positives.sum() - positives[positive], negatives[positive]
    return DecisionCost(
        false_negative=false_negative_cost,
        false_positive=false_positive_cost,
        threshold=compute_cost_threshold((false_negative_cost, false_positive_cost)),
        model=float(false_negative_cost * false_negatives + false_positive_cost * false_positives),
        treat_all=float(false_positive_cost * negatives.sum()),
        treat_none=float(false_negative_cost * positives.sum()),
    )


def _has_lower_log_loss(y: Ints, p: Floats, base_rates: Floats, sampling: SamplingDesign) -> bool:
    """Return whether `p` has a lower log loss than `base_rates` by more than one standard error."""
    null_losses = classification.compute_sample_log_loss(y, base_rates)
    loss_reductions = null_losses - classification.compute_sample_log_loss(y, p)
    normalized_weights = sampling.normalize_weights(len(y))
    mean_reduction = loss_reductions @ normalized_weights
    deviations = sampling.sum_by_cluster((loss_reductions - mean_reduction) * normalized_weights)
    return bool(mean_reduction > np.sqrt(deviations @ deviations))


class ClassScore(NamedTuple):
    """The precision, recall and F1 of one class."""

    label: str
    row_count: int
    precision: float | None  # None if the class was never predicted.
    recall: float
    f1: float


def compute_class_scores(predictions: LabeledPredictions) -> list[ClassScore]:
    """Return the precision, recall and F1 of each class, under the weights of `predictions`."""
    confusion = predictions.confusion
    precisions, recalls, f1_scores = classification.compute_precision_recall_f1(confusion)
    row_counts = np.bincount(predictions.y, minlength=len(predictions.classes))
    return [
        ClassScore(
            label=label,
            row_count=int(row_counts[index]),
            precision=float(precisions[index]) if confusion[:, index].any() else None,
            recall=float(recalls[index]),
            f1=float(f1_scores[index]),
        )
        for index, label in enumerate(predictions.classes)
    ]
