"""Out-of-sample prediction and scoring of labeled rows."""

from dataclasses import dataclass

import numpy as np

from ..metrics.assessment import Assessment, LabeledPredictions, assess_predictions
from ..model.predictor import Predictor
from ..options.training import Options
from ..training.dataset import Dataset, SampleMetadata
from ..training.fit_result import FitResult
from ..utils.arrays import Floats, sort_unique
from ..utils.diagnostics import Diagnostics
from ..utils.text import format_list, quote_text


@dataclass(frozen=True)
class OutOfSampleResult:
    """A model's predictions for test rows, with the base rates of its null model."""

    predictions: LabeledPredictions
    base_rates: Floats  # The class proportions of the training rows, shape (k, 1).
    training_options: Options
    positive: int | None

    @property
    def assessment(self) -> Assessment:
        cost = self.training_options.cost
        has_explicit_positive = self.training_options.has_explicit_positive
        return assess_predictions(
            self.predictions,
            self.base_rates,
            self.positive,
            cost,
            has_explicit_positive=has_explicit_positive,
        )


def score_out_of_sample(
    fit_result: FitResult, dataset: Dataset, diagnostics: Diagnostics
) -> OutOfSampleResult:
    """Predict the test rows `dataset` with `fit_result`. Warnings go to `diagnostics`."""
    return OutOfSampleResult(
        predictions=predict_dataset(fit_result.model, dataset, diagnostics),
        base_rates=compute_base_rates(fit_result.metadata, dataset.metadata),
        training_options=fit_result.options,
        positive=fit_result.model.loss.positive,
    )


def predict_dataset(
    model: Predictor, dataset: Dataset, diagnostics: Diagnostics
) -> LabeledPredictions:
    """Return the predictions of `model` for `dataset`, with probabilities of shape (k, n).

    They cover all k classes of `dataset`, so that every fold is scored on the same scale. A class
    that `model` lacks has probability 0.
    """
    metadata = dataset.metadata
    classes, weights = metadata.labels.levels, metadata.sample_weights
    if weights is not None and not weights.any():
        raise metadata.origin.create_error("every row to score has weight 0; delete such rows")
    z = model.design.build_matrix(dataset.inputs, diagnostics).compute_scores(model.theta)
    class_indices = np.array([classes.index(name) for name in model.classes])
    p = np.zeros((len(classes), len(metadata)))
    p[class_indices] = model.loss.compute_probabilities(z)
    predicted = class_indices[model.decide_classes(z)]
    return LabeledPredictions(
        classes=classes,
        y=metadata.labels.codes,
        predicted=predicted,
        p=p,
        weights=weights,
        groups=metadata.groups,
        row_indices=metadata.row_indices,
        # A class that is absent from the training rows has no known rank.
        is_ordered=model.loss.is_ordinal and len(class_indices) == len(classes),
        unfitted_classes=[k for k, name in enumerate(classes) if name not in model.classes],
    )


def compute_base_rates(train: SampleMetadata, test: SampleMetadata) -> Floats:
    """Return the weighted proportion in `train` of each class of `test`, shape (k, 1)."""
    totals = train.labels.sum_by_level(train.sample_weights)
    proportions = dict(zip(train.labels.levels, totals / totals.sum(), strict=True))
    return np.array([[proportions.get(name, 0.0)] for name in test.labels.levels])


def report_unfitted_classes(
    predictions: LabeledPredictions, consequence: str, diagnostics: Diagnostics
) -> None:
    """Add to `diagnostics` the count of `predictions` whose true class the model lacks.

    `consequence` completes the message, and states how those rows are treated.
    """
    unscorable_labels = predictions.y[~predictions.is_scorable]
    if len(unscorable_labels):
        names = format_list(
            (quote_text(predictions.classes[label]) for label in sort_unique(unscorable_labels)), 5
        )
        diagnostics.add(
            f"no training row has class {names}, so its rows {consequence}", len(unscorable_labels)
        )
