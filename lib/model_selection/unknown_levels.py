"""Performance on unknown levels, for a model that one categorical feature dominates.

A column that identifies people or shops may have any name. If the model mostly memorizes its
levels, a random split overestimates the performance on new levels.
"""

from dataclasses import dataclass, replace

from ..encoders.categorical import CategoricalEncoder
from ..metrics.assessment import Assessment
from ..schema.schema import Schema
from ..solvers.fit import Progress
from ..training.dataset import Dataset
from ..training.fit_result import FitResult
from ..utils.arrays import Floats, sample_indices
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from .cross_validation import cross_validate

_MIN_LEVELS = 15
_MIN_VARIANCE_PROPORTION = 0.4  # Of the variance of the scores.
_FOLD_COUNT = 5


@dataclass(frozen=True)
class UnknownLevelScores:
    """A model's estimated performance on levels of `feature` that it was not trained on."""

    feature: str
    assessment: Assessment  # From cross-validation grouped by the levels of `feature`.


def score_on_unknown_levels(
    fit_result: FitResult, dataset: Dataset, schema: Schema, progress: Progress
) -> UnknownLevelScores | None:
    """Cross-validate `dataset` under `schema`, grouped by the dominant feature of `fit_result`.

    Return None if no categorical feature dominates, if a fold fails, or if the rows have dates: a
    time-series split already tests new levels at their natural rate.
    """
    feature = _find_dominant_feature(fit_result) if dataset.metadata.days is None else None
    if feature is None:
        return None
    grouped_metadata = replace(dataset.metadata, groups=dataset.inputs.categories[feature].codes)
    hyperparameters = fit_result.hyperparameters
    options = replace(fit_result.options, cv=_FOLD_COUNT)
    if len(options.grid) > 1:  # Reuse the tuned penalty: nested tuning would be too slow.
        options = replace(options, tune=False, C=(), l2=(hyperparameters.l2,))
    try:
        cross_validation = cross_validate(
            Dataset(dataset.inputs, grouped_metadata), schema, options, Diagnostics(), progress
        )
    except DslrError:  # A grouped fold may lack a class. The main scores remain valid.
        return None
    return UnknownLevelScores(feature, cross_validation.assessment)


def _find_dominant_feature(fit_result: FitResult) -> str | None:
    x = fit_result.objective.x.take(sample_indices(len(fit_result.objective.x), 20_000))
    theta = fit_result.model.theta
    sums_of_squares = {
        encoder.name: _compute_sum_of_squares(x.compute_contributions(theta, span))
        for encoder, span in fit_result.model.design.select_encoders(CategoricalEncoder)
        if len(encoder.levels) >= _MIN_LEVELS
    }
    strongest = max(sums_of_squares, key=sums_of_squares.__getitem__, default=None)
    if strongest and sums_of_squares[
        strongest
    ] > _MIN_VARIANCE_PROPORTION * _compute_sum_of_squares(x.compute_scores(theta)):
        return strongest
    return None


def _compute_sum_of_squares(scores: Floats) -> float:
    """Return the sum of squares of `scores`, shape (k, n), about each class's mean."""
    centered = scores - scores.sum(axis=1, keepdims=True) / scores.shape[1]
    return float((centered**2).sum())
