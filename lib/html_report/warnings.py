"""Warnings about a model's limitations, derived from its training and validation results."""

from collections.abc import Iterable, Iterator

from ..metrics.assessment import Assessment
from ..metrics.intervals import Estimate
from ..schema.schema import Schema
from ..utils.text import format_conjunction, pluralize
from .context import ReportContext, TrainingContext, ValidationContext
from .directions import select_directions
from .markup import format_percent, quote_name

_MAX_LEAKS = 3
_MIN_MISSING_PROPORTION = 0.05  # Of the rows, for missing values to cause a warning.
_MIN_SCORED_ROWS = 20  # Per class.
_MIN_RECALL = 0.5
_CALIBRATION_TOLERANCE = 0.1  # The allowed distance of the slope or the O/E ratio from 1.
_CONFIDENCE_TOLERANCE = 0.03  # The allowed distance of the mean confidence from the accuracy.


def collect_warnings(context: ReportContext) -> list[str]:
    """Return the warnings that apply to `context`, the most severe first."""
    warnings: list[str] = []
    if context.training:
        warnings += _check_leakage(context.training)
    if context.validation:
        warnings += _check_generalization(context.validation)
        warnings += _check_class_scores(context.validation)
    if context.validation and context.validation.assessment.discriminates:
        warnings += _check_calibration(context.validation.assessment)
    if context.training:
        warnings += _check_model_assumptions(context.training)
        warnings += _check_sign_reversals(context)
        warnings += _check_missing_values(context.training)
    warnings += _check_schema(context.model.schema)
    warnings.append(
        "The effects are associations in these rows, and need not be causes. They may not hold "
        "for rows from another time or place."
    )
    return warnings


def _format_names(names: Iterable[str]) -> str:
    return format_conjunction(list(map(quote_name, names)))


def _format_each_name(names: list[str]) -> str:
    return f"each of {_format_names(names)}" if len(names) > 1 else _format_names(names)


def _check_leakage(training: TrainingContext) -> Iterator[str]:
    if training.leaks:
        yield (
            f"Possible target leakage: {'; '.join(training.leaks[:_MAX_LEAKS])}. If such a column "
            "is known only after the outcome, the model will fail in use."
        )


def _check_generalization(validation: ValidationContext) -> Iterator[str]:
    """Warn about poor scores on unknown levels, and about a log-loss above the bookmaker's."""
    if validation.unknown_level_scores:
        feature, assessment = validation.unknown_level_scores
        accuracy, null_accuracy = assessment.scores.accuracy, assessment.baseline.accuracy
        yield (
            f"Much of the score depends on levels of {quote_name(feature)} that occur in the "
            f"training data. On unseen levels, the accuracy was {format_percent(accuracy)}, "
            f"against {format_percent(null_accuracy)} for always predicting the most frequent "
            "class."
        )
    comparison = validation.bookmaker
    if comparison and (comparison.bookmaker.log_loss or 0) < (comparison.model.log_loss or 0):
        games = pluralize(comparison.model.row_count, "game")
        yield f"On the {games} with odds, the bookmaker's probabilities scored better."


def _check_class_scores(validation: ValidationContext) -> Iterator[str]:
    """Warn about classes with few scored rows, a low prevalence or a low recall."""
    class_scores = validation.class_scores
    if small_classes := [
        score.label for score in class_scores if score.row_count < _MIN_SCORED_ROWS
    ]:
        yield (
            f"Fewer than {_MIN_SCORED_ROWS} rows of {_format_each_name(small_classes)} were "
            "scored, which is too few for a reliable estimate of recall."
        )
    if rare_class := validation.assessment.rare_class:
        sentence = f"The model detected {format_percent(rare_class.recall)} of those rows (recall)"
        if rare_class.precision is not None:
            precision = format_percent(rare_class.precision)
            sentence += f", and {precision} of the rows that it flagged were correct (precision)"
        prevalence, label = format_percent(rare_class.prevalence), quote_name(rare_class.label)
        yield f"Only {prevalence} of the rows are {label}, so accuracy is misleading. {sentence}."
    low_recall_classes = [score.label for score in class_scores if score.recall < _MIN_RECALL]
    if low_recall_classes and not rare_class and validation.assessment.discriminates:
        names = _format_each_name(low_recall_classes)
        yield f"The model detected fewer than half the rows of {names} (low recall)."


def _check_calibration(assessment: Assessment) -> Iterator[str]:
    if calibration := assessment.calibration_statistics:
        if calibration.slope and _is_miscalibrated(calibration.slope):
            direction = "overconfident" if calibration.slope.value < 1 else "underconfident"
            slope = f"{calibration.slope.value:.2f}"
            yield f"The model is {direction}: its calibration slope is {slope}, not 1."
        if _is_miscalibrated(ratio := calibration.observed_over_expected):
            direction = "high" if ratio.value < 1 else "low"
            positive = quote_name(assessment.positive or "")
            yield (
                f"Its probabilities of {positive} are too {direction}: the observed count was "
                f"{ratio.value:.2f} times the expected count."
            )
    elif assessment.positive is None:
        yield from _check_confidence(assessment)


def _is_miscalibrated(estimate: Estimate) -> bool:
    """Return whether `estimate` differs from 1 significantly, and by more than the tolerance."""
    return abs(estimate.value - 1) > _CALIBRATION_TOLERANCE and estimate.excludes(1)


def _check_confidence(assessment: Assessment) -> Iterator[str]:
    """Compare a multiclass model's mean probability of the predicted class with its accuracy."""
    bins, (low, high) = assessment.calibration_bins, assessment.accuracy_interval
    confidence = sum(bin_.predicted * bin_.row_count for bin_ in bins) / assessment.scores.row_count
    difference = confidence - assessment.scores.accuracy
    if abs(difference) > _CONFIDENCE_TOLERANCE and not low <= confidence <= high:
        direction = "overconfident" if difference > 0 else "underconfident"
        yield (
            f"The model is {direction}: its probabilities imply an accuracy of "
            f"{format_percent(confidence)}."
        )


def _check_model_assumptions(training: TrainingContext) -> Iterator[str]:
    """Warn about separation, collinearity, nonlinearity and non-proportional odds."""
    if training.is_separable:
        yield (
            "The features predict the class of some or all rows without error (complete or "
            "quasi-complete separation), so the effect sizes are arbitrary."
        )
    if training.collinear:
        names = _format_names(training.collinear)
        yield (
            f"The separate effects of {names} cannot be estimated, because some are determined by "
            "the others (collinearity)."
        )
    if training.nonlinear_features:
        yield (
            f"There is evidence of nonlinearity in {_format_names(training.nonlinear_features)}, "
            "but this model is linear. The option --flexible fits splines."
        )
    test = training.proportional_odds
    if test and test.p_value is not None and test.p_value < 0.05:
        yield (
            "The model assumes that a column has the same effect at every class boundary "
            "(proportional odds), and a test on these rows rejects that."
        )


def _check_sign_reversals(context: ReportContext) -> Iterator[str]:
    directions = select_directions(context, context.directions)
    if names := [
        direction.variable for direction in directions if direction.reverses_on_adjustment
    ]:
        yield (
            f"For {_format_each_name(names)}, the sign reverses on adjustment: the effect holds "
            "only while the other columns are fixed, and the crude association is the opposite."
        )


def _check_missing_values(training: TrainingContext) -> Iterator[str]:
    row_count = sum(training.class_counts.values())
    imputed_columns = [
        f"{quote_name(name)} ({imputed_count / row_count:.0%})"
        for name, imputed_count in training.imputed_counts.most_common()
        if imputed_count >= _MIN_MISSING_PROPORTION * row_count
    ]
    if imputed_columns:
        yield f"Many missing values were imputed in {format_conjunction(imputed_columns)}."
    dropped_proportion = training.dropped_row_count / (training.dropped_row_count + row_count)
    if dropped_proportion >= _MIN_MISSING_PROPORTION:
        yield (
            f"The fit excluded {dropped_proportion:.0%} of the rows for missing values, and those "
            "may differ from the rest."
        )


def _check_schema(schema: Schema) -> Iterator[str]:
    """Warn about unused text columns, and about the collinearity of rating features."""
    if names := [name for name, column in schema.unused.items() if column.option == "--text"]:
        columns = _format_names(names)
        yield f"The model ignores the text in {columns}. The option --text would use it."
    if schema.history:
        yield "The ratings are highly correlated, so the effect of any one is not interpretable."
