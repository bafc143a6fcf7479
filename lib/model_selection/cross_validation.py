"""K-fold cross-validation, with nested hyperparameter search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from ..metrics.assessment import (
    ROW_ARRAYS,
    Assessment,
    LabeledPredictions,
    Scores,
    assess_predictions,
)
from ..metrics.intervals import Interval
from ..options.training import Options
from ..schema.schema import Schema
from ..solvers.fit import Progress, ignore_progress
from ..stats import mean, std
from ..training.dataset import Dataset
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from . import scoring
from .fitting import fit_model
from .splits import iter_folds

# Training sets overlap, so the fold scores are correlated. If a model fits only noise,
# that nearly doubles the variance of their mean (Bengio and Grandvalet, JMLR 5, 2004).
_FOLD_OVERLAP_INFLATION = 1.5


@dataclass(frozen=True)
class CrossValidation:
    """The scores of each fold, their aggregates, and the pooled out-of-fold predictions."""

    fold_scores: list[Scores]
    score_stds: Scores  # The standard deviation over the folds.
    assessment: Assessment  # Scores are means over the folds; the rest is from pooled rows.
    predictions: LabeledPredictions


def cross_validate(
    dataset: Dataset, schema: Schema, options: Options, diagnostics: Diagnostics, progress: Progress
) -> CrossValidation:
    """Score `dataset` in `options.cv` folds, each by a model of `schema` fitted without it.

    Tuning is nested in each fold, so no row is scored with hyperparameters that it helped select.
    Warnings go to `diagnostics`, and the fold number to `progress`.
    """
    options = options.adapt_for_trial_fits(dataset.inputs.row_count)
    assert options.cv
    # A --validation date chosen for the whole dataset would be later than the early folds.
    window = None if isinstance(options.validation, date) else options.validation
    results, positive, excluded_row_count = [], None, 0
    for fold_number, split in enumerate(
        iter_folds(dataset.metadata, options.cv, options.seed), start=1
    ):
        progress(f"cross-validation: fold {fold_number} of {options.cv}")
        train_set, test_set = map(dataset.take, split)
        try:
            fit_result, _ = fit_model(
                train_set, schema, options, window, ignore_progress, release_inputs=True
            )
            result = scoring.score_out_of_sample(fit_result, test_set, Diagnostics())
        except DslrError as error:
            error.args = (f"in fold {fold_number} of --cv {options.cv}: {error}",)
            raise
        positive = fit_result.model.loss.positive
        # The saved model has every class, so rows of a class that this fold lacks are not scored.
        consequence = f"are excluded from the scores of fold {fold_number}"
        scoring.report_unfitted_classes(result.predictions, consequence, diagnostics)
        excluded_row_count += int((~result.predictions.is_scorable).sum())
        if result.predictions.is_scorable.any():
            results.append(replace(result, predictions=result.predictions.select_scorable()))
    if not results:
        raise dataset.metadata.origin.create_error(
            "no fold has a row of a class in its training set; add rows, or leave --cv out"
        )
    pooled = _pool_results(results, positive, options)
    assessment = replace(
        pooled.assessment, is_cross_validated=True, excluded_row_count=excluded_row_count
    )
    return replace(pooled, assessment=assessment)


def _pool_results(
    results: Sequence[scoring.OutOfSampleResult], positive: int | None, options: Options
) -> CrossValidation:
    predictions = _concatenate_predictions([result.predictions for result in results])
    base_rates = np.hstack(
        [np.tile(result.base_rates, len(result.predictions.y)) for result in results]
    )
    assessment = assess_predictions(
        predictions,
        base_rates,
        positive,
        options.cost,
        has_explicit_positive=options.has_explicit_positive,
        variance_inflation=_FOLD_OVERLAP_INFLATION,
    )
    # Every fold uses the pooled positive class, even if that is not its own minority class.
    positive = (
        None if assessment.positive is None else predictions.classes.index(assessment.positive)
    )
    fold_assessments = [
        assess_predictions(
            result.predictions,
            result.base_rates,
            positive,
            has_explicit_positive=True,
            with_calibration_statistics=False,
        )
        for result in results
    ]
    scores = [fold.scores for fold in fold_assessments]
    baselines = [fold.baseline for fold in fold_assessments]
    means = _aggregate_scores(scores, mean)
    assessment = replace(
        assessment,
        scores=means,
        baseline=_aggregate_scores(baselines, mean),
        auc_interval=_recenter_interval(assessment.auc_interval, assessment.scores.auc, means.auc),
    )
    return CrossValidation(
        fold_scores=scores,
        score_stds=_aggregate_scores(scores, std),
        assessment=assessment,
        predictions=predictions,
    )


def _recenter_interval(
    interval: Interval | None, pooled_auc: float | None, mean_fold_auc: float | None
) -> Interval | None:
    """Shift `interval` to `mean_fold_auc`: ranking rows across models lowers `pooled_auc`."""
    if interval is None or pooled_auc is None or mean_fold_auc is None:
        return interval
    shift = mean_fold_auc - pooled_auc
    return max(interval[0] + shift, 0.0), min(interval[1] + shift, 1.0)


def _concatenate_predictions(fold_predictions: Sequence[LabeledPredictions]) -> LabeledPredictions:
    arrays: dict[str, Any] = {}
    for key in ROW_ARRAYS:
        if getattr(fold_predictions[0], key) is not None:
            arrays[key] = np.concatenate([getattr(fold, key) for fold in fold_predictions], axis=-1)
    return replace(fold_predictions[0], **arrays, unfitted_classes=())


def _aggregate_scores(scores: list[Scores], statistic: Callable[[Floats], float]) -> Scores:
    def aggregate_metric(name: str) -> float | None:
        values = [getattr(fold, name) for fold in scores]
        return None if None in values else statistic(np.array(values))

    return Scores(
        row_count=sum(fold.row_count for fold in scores),
        accuracy=statistic(np.array([fold.accuracy for fold in scores])),
        log_loss=aggregate_metric("log_loss"),
        brier=aggregate_metric("brier"),
        auc=aggregate_metric("auc"),
        average_precision=aggregate_metric("average_precision"),
        mean_rank_error=aggregate_metric("mean_rank_error"),
    )
