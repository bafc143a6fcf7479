"""The view model of the HTML report. It contains only aggregates, and no training rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from ..analysis.directions import Direction, find_directions
from ..encoders.numeric import MissingIndicator
from ..encoders.products import ProductEncoder
from ..encoders.splines import SplineEncoder, TensorProductEncoder
from ..gam.fitting import TermStatistics
from ..inference.effects_table import EffectsTable, build_saved_effects_table
from ..inference.fit_statistics import JointTest
from ..inference.summary import InferenceSummary
from ..metrics.assessment import Assessment, ClassScore, Scores, compute_class_scores
from ..metrics.bookmaker import BookmakerComparison
from ..metrics.decision import CostCurve, compute_cost_curve
from ..model.predictor import Predictor
from ..options.training import Options
from ..pipeline import TrainingRun
from ..reports import fit_report, scores
from ..reports.coefficient_report import CoefficientReport
from ..reports.training_report import TrainingReport
from ..utils.text import pluralize

_MAX_DIRECTION_TERMS = 10
# The labels of fit_report.build_overview that the Method section shows.
_METHOD_LABELS = (
    "Win class",
    "Penalty",
    "Monotonic",
    "Row weights",
    "Draw rate",
    "Optimizer",
    "Threshold",
)


@dataclass(frozen=True)
class ValidationContext:
    """Out-of-sample results: from the holdout if there is one, or else from cross-validation."""

    split_description: str  # Such as "in 5-fold cross-validation".
    assessment: Assessment  # Without its ranking, which has an entry for each row.
    headline: str
    cost_curve: CostCurve | None
    class_scores: Sequence[ClassScore]
    cv_scores: Scores | None  # Only if there is also a holdout.
    unknown_level_scores: tuple[str, Assessment] | None  # With the categorical feature's name.
    bookmaker: BookmakerComparison | None


@dataclass(frozen=True)
class TrainingContext:
    """The results of a training run that a weights file does not store."""

    options: Options
    source: str
    row_summary: str  # Such as "1,600 rows".
    class_counts: Mapping[str, int]
    accuracy: float
    base_rate: float
    imputed_counts: Counter[str]
    dropped_row_count: int
    nonlinear_features: Sequence[str]
    leaks: Sequence[str]
    is_separable: bool
    collinear: Sequence[str]
    proportional_odds: JointTest | None
    caveats: Sequence[str]  # Footnotes of the odds ratio table.
    method: Mapping[str, str]
    diagnostics: Sequence[str]
    command: str


@dataclass(frozen=True)
class ReportContext:
    """All the data that the report shows. A saved model has no `training` or `validation`."""

    model: Predictor
    relative_importance: Mapping[str, float]  # By term, in descending order. Empty if unknown.
    effects: EffectsTable | None  # None for a GAM, which has `term_statistics` instead.
    term_statistics: Mapping[str, TermStatistics]
    training: TrainingContext | None = None
    validation: ValidationContext | None = None
    directions: Mapping[str, Sequence[Direction]] = field(default_factory=dict)  # By term.

    @property
    def grouped_importance(self) -> dict[str, float]:
        """The relative importance summed over each interaction, whose terms name rare levels."""
        encoders = self.model.design.encoders
        group_names = {encoder.name: encoder.group_name for encoder in encoders}
        sums: dict[str, float] = defaultdict(float)
        for name, importance in self.relative_importance.items():
            sums[group_names[name]] += importance
        return dict(sorted(sums.items(), key=lambda item: -item[1]))


def build_report_context(training_report: TrainingReport) -> ReportContext:
    """Return the context of the run in `training_report`."""
    run, is_flexible = training_report.run, training_report.options.flexible
    return ReportContext(
        model=run.model,
        relative_importance=training_report.relative_importance,
        effects=None if is_flexible else training_report.effects,
        term_statistics=run.fit_result.term_statistics,
        training=_build_training_context(training_report),
        validation=_build_validation_context(run),
        directions=find_directions(run.fit_result, _select_main_terms(training_report)),
    )


def _select_main_terms(training_report: TrainingReport) -> list[str]:
    """Return the most important terms that can have a direction."""
    encoders = training_report.run.model.design.encoders
    excluded_names = {
        encoder.name
        for encoder in encoders
        if isinstance(encoder, MissingIndicator | ProductEncoder)
    }
    names = [name for name in training_report.relative_importance if name not in excluded_names]
    return names[:_MAX_DIRECTION_TERMS]


def _build_training_context(training_report: TrainingReport) -> TrainingContext:
    run, fit_result = training_report.run, training_report.run.fit_result
    problem = fit_result.problem
    summary = None if training_report.options.flexible else training_report.inference
    overview = fit_report.build_overview(run, training_report.nonlinear_features)
    return TrainingContext(
        options=training_report.options,
        source=PurePath(problem.metadata.origin.name).name,
        row_summary=problem.metadata.description,
        class_counts=fit_report.count_classes(fit_result),
        accuracy=run.accuracy,
        base_rate=run.base_rate,
        imputed_counts=problem.imputed_counts,
        dropped_row_count=problem.dropped_row_count,
        nonlinear_features=training_report.nonlinear_features,
        leaks=run.leaks,
        is_separable=bool(fit_result.separation_warning),
        collinear=fit_result.collinear_features,
        proportional_odds=summary.proportional_odds if summary else None,
        caveats=CoefficientReport(_clear_term_lists(summary)).list_caveats() if summary else [],
        method={label: overview[label] for label in _METHOD_LABELS if overview[label]},
        diagnostics=training_report.diagnostics,
        command=training_report.command,
    )


def _clear_term_lists(summary: InferenceSummary) -> InferenceSummary:
    """Keep term names, which may reveal rare levels, out of the caveats. The table marks them."""
    return replace(summary, corrected_terms=[], non_estimable_terms=[], collinear=[])


def _build_validation_context(run: TrainingRun) -> ValidationContext | None:
    if not (run.out_of_sample_assessment and run.out_of_sample_predictions):
        return None
    unknown_levels = run.unknown_level_scores
    return ValidationContext(
        split_description=_describe_split(run),
        assessment=replace(run.out_of_sample_assessment, ranking=None),
        headline=scores.format_headline(run.out_of_sample_assessment),
        cost_curve=compute_cost_curve(run.out_of_sample_assessment),
        class_scores=[
            score
            for score in compute_class_scores(run.out_of_sample_predictions)
            if score.row_count
        ],
        cv_scores=run.cv.assessment.scores if run.cv and run.holdout else None,
        unknown_level_scores=(
            (unknown_levels.feature, replace(unknown_levels.assessment, ranking=None))
            if unknown_levels
            else None
        ),
        bookmaker=run.bookmaker,
    )


def _describe_split(run: TrainingRun) -> str:
    if run.holdout_metadata:
        return f"on {run.holdout_metadata.description} that it was not trained on"
    assert run.cv
    fold_count = len(run.cv.fold_scores)
    row_summary = pluralize(run.cv.assessment.scores.row_count, "row")
    if run.metadata.days is None:
        return f"in {fold_count}-fold cross-validation, on {row_summary} that each fit had not seen"
    return (
        f"in {fold_count} time-series folds, on {row_summary} later than each fit's training rows"
    )


def build_saved_model_context(model: Predictor) -> ReportContext:
    """Return the context of a `model` from a weights file: no scores, intervals or diagnostics."""
    is_flexible = model.training.terms is not None or model.design.select_encoders(SplineEncoder)
    if not is_flexible:
        return ReportContext(
            model,
            relative_importance={},
            effects=build_saved_effects_table(model),
            term_statistics={},
        )
    return ReportContext(
        model,
        relative_importance=_get_saved_importance(model),
        effects=None,
        term_statistics=_build_saved_term_statistics(model),
    )


def _get_saved_importance(model: Predictor) -> dict[str, float]:
    names = {encoder.name for encoder in model.design.encoders}
    terms = model.training.terms or ()
    return {term.name: term.relative_importance for term in terms if term.name in names}


def _build_saved_term_statistics(model: Predictor) -> dict[str, TermStatistics]:
    """Return statistics with zero-width intervals. Omit interactions, which need row counts."""
    statistics = {}
    for encoder in model.design.encoders:
        proportions = encoder.get_mean_row()
        if isinstance(encoder, SplineEncoder):
            # A nonzero proportion makes the plot show the effect of a missing value.
            proportions[-1] = encoder.has_missing_values
        if not isinstance(encoder, TensorProductEncoder):
            statistics[encoder.name] = TermStatistics(
                proportions, np.zeros((len(model.theta), encoder.width)), 0
            )
    return statistics
