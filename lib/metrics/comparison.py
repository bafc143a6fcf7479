"""Paired comparison of two models on the same rows, which cancels their common sampling error."""

from dataclasses import dataclass

import numpy as np

from ..utils.arrays import Bools, Floats
from . import classification
from .assessment import LabeledPredictions
from .calibration import get_no_interval_reason
from .intervals import Estimate, SamplingDesign, build_estimate, compute_effective_sample_size

_MIN_EFFECTIVE_SAMPLE_SIZE = 40


@dataclass(frozen=True)
class Difference:
    """A metric of two models, and the estimate of `first` − `second`."""

    first: float
    second: float
    difference: Estimate


@dataclass(frozen=True)
class ModelComparison:
    """The differences between two models in log loss and, for two classes, in AUC."""

    log_loss: Difference
    auc: Difference | None
    no_interval_reason: str | None


def compare_models(
    predictions: LabeledPredictions, second_p: Floats, positive: int | None
) -> ModelComparison:
    """Compare `predictions` with a second model's probabilities `second_p`, shape (k, n).

    The AUC is compared only if there is a `positive` class and both classes occur.
    """
    assert predictions.p is not None
    sampling = SamplingDesign(predictions.weights, predictions.groups)
    normalized_weights, no_interval_reason = sampling.normalize_weights(len(predictions.y)), None
    if positive is not None:
        no_interval_reason = get_no_interval_reason(predictions.y == positive, sampling)
    elif (
        compute_effective_sample_size(sampling.sum_by_cluster(normalized_weights))
        < _MIN_EFFECTIVE_SAMPLE_SIZE
    ):
        no_interval_reason = (
            f"there are fewer than {_MIN_EFFECTIVE_SAMPLE_SIZE} independent rows or groups"
        )
    interval_sampling = None if no_interval_reason else sampling
    first_losses, second_losses = (
        classification.compute_sample_log_loss(predictions.y, p) for p in (predictions.p, second_p)
    )
    loss_differences = first_losses - second_losses
    mean_difference = float(loss_differences @ normalized_weights)
    log_loss = Difference(
        first=float(first_losses @ normalized_weights),
        second=float(second_losses @ normalized_weights),
        difference=build_estimate(
            mean_difference,
            normalized_weights * (loss_differences - mean_difference),
            interval_sampling,
        ),
    )
    auc = None
    if positive is not None and np.ptp(predictions.y):
        auc = _compare_aucs(
            predictions.y == positive,
            predictions.p[positive],
            second_p[positive],
            normalized_weights,
            interval_sampling,
        )
    return ModelComparison(log_loss, auc, no_interval_reason)


def _compare_aucs(
    y_true: Bools,
    first_p: Floats,
    second_p: Floats,
    normalized_weights: Floats,
    sampling: SamplingDesign | None,
) -> Difference:
    """Return the difference in AUC by DeLong's paired method (Biometrics 44, 1988)."""
    first, second = (
        classification.Ranking(y_true, p, normalized_weights) for p in (first_p, second_p)
    )
    auc_difference = first.compute_auc() - second.compute_auc()
    within_class_weights = normalized_weights / np.where(
        y_true, normalized_weights @ y_true, normalized_weights @ ~y_true
    )
    influences = within_class_weights * (
        first.compute_placement_values() - second.compute_placement_values() - auc_difference
    )
    return Difference(
        first.compute_auc(),
        second.compute_auc(),
        build_estimate(auc_difference, influences, sampling),
    )
