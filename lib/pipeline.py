"""The training pipeline: holdout split, schema inference, cross-validation, tuning, fit, score."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .metrics.rare_class import RareClass, find_rare_class
from .model.predictor import Predictor
from .model_selection.fitting import fit_model
from .model_selection.leakage import Leak, find_joint_leak, find_single_column_leaks
from .options.training import Options
from .schema.schema import Schema
from .solvers.fit import Progress, SolverResult, attach_class_names, ignore_progress
from .table.table import Source
from .training.dataset import Dataset, SampleMetadata
from .training.fit_result import FitResult
from .training.loading import read_dataset, read_labeled_table
from .training.schema_inference import infer_schema
from .utils.arrays import Floats, cross_tabulate, split_into_slices
from .utils.diagnostics import Diagnostics
from .utils.errors import SeparationError
lazy from .metrics.bookmaker import BookmakerComparison, compare_with_bookmaker
lazy from .model_selection import scoring
lazy from .model_selection.cross_validation import cross_validate
lazy from .model_selection.scoring import OutOfSampleResult
lazy from .model_selection.splits import split_holdout
lazy from .model_selection.unknown_levels import score_on_unknown_levels
lazy from .training.monotone import validate_constraints_against_data

if TYPE_CHECKING:  # A run without validation does not import these.
    from .metrics.assessment import Assessment, LabeledPredictions
    from .model_selection.cross_validation import CrossValidation
    from .model_selection.search import SearchResult
    from .model_selection.unknown_levels import UnknownLevelScores

_PREDICTION_CHUNK_ROWS = 1 << 14  # Bounds the memory of the score matrix.


class OptimizerResult(NamedTuple):
    """One optimizer's fit, for the comparison of the optimizers that --optimizer lists."""

    name: str
    fit: SolverResult
    accuracy: float  # On the training rows.


@dataclass(frozen=True)
class TrainingRun:
    """A fitted model, with its tuning and validation results."""

    fit_result: FitResult
    confusion: Floats  # The confusion matrix of the training rows.
    leaks: list[str]  # The evidence of target leakage.
    tuning: SearchResult | None
    cv: CrossValidation | None
    holdout: Assessment | None
    holdout_metadata: SampleMetadata | None
    unknown_level_scores: UnknownLevelScores | None
    out_of_sample_predictions: LabeledPredictions | None  # On the holdout, or else out-of-fold.
    optimizers: list[OptimizerResult]  # Empty unless --optimizer names several.

    @property
    def model(self) -> Predictor:
        return self.fit_result.model

    @property
    def options(self) -> Options:
        return self.fit_result.options

    @property
    def metadata(self) -> SampleMetadata:
        """The metadata of the training rows."""
        return self.fit_result.metadata

    @property
    def rare_class(self) -> RareClass | None:
        """The rare class of the training rows, if there is one."""
        return find_rare_class(self.model.classes, self.confusion)

    @cached_property
    def bookmaker(self) -> BookmakerComparison | None:
        """The out-of-sample predictions compared with the bookmaker's --odds, if both exist."""
        odds, predictions = self.metadata.odds, self.out_of_sample_predictions
        return compare_with_bookmaker(predictions, odds) if odds and predictions else None

    @property
    def accuracy(self) -> float:
        """The accuracy on the training rows."""
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def base_rate(self) -> float:
        """The accuracy of always predicting the majority class."""
        return float(self.confusion.sum(axis=1).max() / self.confusion.sum())

    @property
    def out_of_sample_assessment(self) -> Assessment | None:
        """The holdout assessment, or else the cross-validated one."""
        return self.holdout or (self.cv.assessment if self.cv else None)


class _Holdout(NamedTuple):
    dataset: Dataset
    diagnostics: Diagnostics  # Collected while reading the holdout rows.


class TrainingData(NamedTuple):
    """The inferred schema, the training set and the optional holdout set."""

    schema: Schema
    dataset: Dataset
    holdout: _Holdout | None


def run_training(
    data: TrainingData,
    options: Options,
    diagnostics: Diagnostics,
    progress: Progress = ignore_progress,
) -> TrainingRun:
    """Fit and validate a model of `data`. If `options` lists optimizers, the first one fits it."""
    schema, dataset, holdout = data
    options, *other_variants = options.split_by_optimizer()
    leaks = find_single_column_leaks(dataset, schema.target)
    cv = tuning = unknown_level_scores = None
    with attach_class_names(schema.classes), _attribute_separation_to(leaks, schema):
        if options.cv:
            cv = cross_validate(dataset.expand_counts(), schema, options, diagnostics, progress)
        is_last_use = not (cv or holdout or other_variants)
        fit_result, tuning = fit_model(
            dataset, schema, options, options.validation, progress, release_inputs=is_last_use
        )
        other_fits = [
            fit_model(dataset, schema, other, other.validation, progress, release_inputs=False)[0]
            for other in other_variants
        ]
    confusion = _compute_confusion_matrix(fit_result)
    leaks = leaks or find_joint_leak(fit_result, confusion)
    diagnostics.extend(leak.format_warning(schema) for leak in leaks)
    fit_result.add_warnings(diagnostics)
    if fit_result.problem.monotonic_constraints:
        validate_constraints_against_data(fit_result, diagnostics)
    if cv or holdout:
        unknown_level_scores = score_on_unknown_levels(
            fit_result, dataset.expand_counts(), schema, progress
        )
    holdout_result = _score_holdout(fit_result, holdout, diagnostics) if holdout else None
    validation_result = holdout_result or cv
    return TrainingRun(
        fit_result=fit_result,
        confusion=confusion,
        leaks=[leak.evidence for leak in leaks],
        tuning=tuning,
        cv=cv,
        holdout=holdout_result.assessment if holdout_result else None,
        holdout_metadata=holdout.dataset.metadata if holdout else None,
        unknown_level_scores=unknown_level_scores,
        out_of_sample_predictions=validation_result.predictions if validation_result else None,
        optimizers=list(map(_summarize_optimizer, [fit_result, *other_fits] if other_fits else [])),
    )


@contextmanager
def _attribute_separation_to(leaks: list[Leak], schema: Schema) -> Iterator[None]:
    """Append the leakage warning to a separation error, since a failed run prints no notes."""
    try:
        yield
    except SeparationError as error:
        if leaks:
            error.args = (f"{error}. Also, {leaks[0].format_warning(schema)}",)
        raise


def _summarize_optimizer(fit_result: FitResult) -> OptimizerResult:
    confusion = _compute_confusion_matrix(fit_result)
    accuracy = float(np.trace(confusion) / confusion.sum())
    return OptimizerResult(fit_result.options.optimizer_name, fit_result.fit, accuracy)


def read_training_data(source: Source, options: Options, diagnostics: Diagnostics) -> TrainingData:
    """Read `source`, split off the holdout, and infer the schema from the training rows.

    The table is not returned, so that only the columns that the model uses stay in memory.
    """
    options = options.split_by_optimizer()[0]
    table, holdout_table = read_labeled_table(source, options, diagnostics), None
    if options.holdout is not None:
        split = split_holdout(table.metadata, options.holdout, options.seed, "--holdout")
        table, holdout_table = table.take(split.train_indices), table.take(split.test_indices)
    schema = infer_schema(table, options, diagnostics)
    holdout = None
    if holdout_table:
        holdout_diagnostics = Diagnostics()
        holdout = _Holdout(
            read_dataset(holdout_table, schema, holdout_diagnostics, is_out_of_sample=True),
            holdout_diagnostics,
        )
    return TrainingData(schema, read_dataset(table, schema, diagnostics), holdout)


def _score_holdout(
    fit_result: FitResult, holdout: _Holdout, diagnostics: Diagnostics
) -> OutOfSampleResult:
    result = scoring.score_out_of_sample(fit_result, holdout.dataset, holdout.diagnostics)
    consequence = "count as errors, and are excluded from the probability metrics"
    scoring.report_unfitted_classes(result.predictions, consequence, holdout.diagnostics)
    diagnostics.merge(holdout.diagnostics, "holdout: ")
    return result


def _compute_confusion_matrix(fit_result: FitResult) -> Floats:
    x, metadata, model = fit_result.objective.x, fit_result.metadata, fit_result.model
    predicted = np.empty(len(x), dtype=np.int8)
    for row_slice in split_into_slices(len(x), _PREDICTION_CHUNK_ROWS):
        predicted[row_slice] = model.decide_classes(x.take(row_slice).compute_scores(model.theta))
    shape = len(model.classes), len(model.classes)
    return cross_tabulate(metadata.labels.codes, predicted, shape, metadata.sample_weights)
