"""The executive summary: the target, the performance, the main features and the limitations."""

from ..metrics.assessment import Assessment
from ..reports.scores import describe_null_model_comparison
from ..schema.schema import Schema
from ..utils.text import format_conjunction, format_list
from .context import ReportContext, TrainingContext, ValidationContext
from .directions import describe_direction, select_directions
from .markup import (
    Html,
    format_outcome,
    format_percent,
    join_html,
    quote_name,
    render_element,
    render_list,
    render_paragraph,
    shorten_name,
)
from .warnings import collect_warnings

_MAX_NAMED_TERMS = 3
_MIN_RELATIVE_IMPORTANCE = 0.05  # For a term other than the first to be named.
_MAX_NAMED_CLASSES = 6


def render_summary(context: ReportContext) -> Html:
    """Return the report's first section, which summarizes `context` for non-statisticians."""
    return render_element(
        "section",
        _render_validation_alert(context),
        render_paragraph(
            _render_label("What it predicts."),
            _describe_prediction(context),
            _describe_training_data(context),
        ),
        _render_performance_summary(context),
        _render_main_features(context),
        render_paragraph(_render_label("Limitations."), css_class="before-list"),
        render_list(collect_warnings(context)),
    )


def _render_label(text: str) -> Html:
    return render_element("strong", text)


def _render_validation_alert(context: ReportContext) -> Html:
    """Return an alert if `context` has no out-of-sample scores."""
    if context.validation:
        return Html()
    if context.training:
        label = "This model has not been tested on unseen rows."
        explanation = "Nothing here shows how well it will predict."
    else:
        label = "This page shows no test on unseen rows."
        explanation = "It was made from a weights file, which stores no scores."
    advice = "To find out, train with --cv 5 or --holdout 0.2."
    return render_paragraph(_render_label(label), explanation, advice, css_class="alert")


def _is_game_result_target(schema: Schema) -> bool:
    """Return whether the target is the winner. Ratings can also predict others, such as goals."""
    return bool(schema.history and schema.history.layout.results)


def _describe_prediction(context: ReportContext) -> str:
    model = context.model
    target, classes = quote_name(model.schema.target), model.classes
    if _is_game_result_target(model.schema):
        draw_clause = ", and that of a draw" * (len(classes) > 2)
        return (
            "For a game between two sides, the model gives each one's probability of winning"
            f"{draw_clause}. It rates the sides from their earlier games."
        )
    if model.positive:
        negative = next(label for label in classes if label != model.positive)
        event = f"{target} is {quote_name(model.positive)} rather than {quote_name(negative)}"
        return f"The model gives the probability that {event}."
    if model.loss.is_ordinal:
        return (
            f"The model gives {target} a probability for each of its {len(classes)} ordered "
            f"classes, from {quote_name(classes[0])} to {quote_name(classes[-1])}."
        )
    names = format_list(map(quote_name, classes), _MAX_NAMED_CLASSES)
    return f"The model gives {target} a probability for each of {len(classes)} classes: {names}."


def _describe_training_data(context: ReportContext) -> str:
    training, positive = context.training, context.model.positive
    if training is None:
        return ""
    text = f"It was trained on {training.row_summary} in {shorten_name(training.source)}"
    if positive and not _is_game_result_target(context.model.schema):
        prevalence = training.class_counts.get(positive, 0) / sum(training.class_counts.values())
        text += f", and {format_percent(prevalence)} of those are {quote_name(positive)}"
    if training.dropped_row_count:
        text += f". It excluded {training.dropped_row_count:,} more for missing values"
    return f"{text}."


def _render_performance_summary(context: ReportContext) -> Html:
    validation, training = context.validation, context.training
    if not (validation and training):
        return Html()
    assessment = validation.assessment
    verdict = "Its probabilities are no better than knowing how common each class is."
    return render_paragraph(
        _render_label("Performance."),
        describe_null_model_comparison(assessment) if assessment.discriminates else verdict,
        _describe_cost(validation),
        _describe_accuracy(validation),
        _describe_auc(assessment, context.model.schema) if assessment.discriminates else "",
        _describe_leakage_risk(training) if assessment.beats_base_rate else "",
    )


def _describe_accuracy(validation: ValidationContext) -> str:
    assessment = validation.assessment
    low, high = map(format_percent, assessment.accuracy_interval)
    split = validation.split_description[0].upper() + validation.split_description[1:]
    return (
        f"{split}, its accuracy was {format_percent(assessment.scores.accuracy)} (95% interval "
        f"{low} to {high}). Always predicting the most frequent class would have scored "
        f"{format_percent(assessment.baseline.accuracy)}."
    )


def _describe_auc(assessment: Assessment, schema: Schema) -> str:
    """State the AUC as the probability of ranking a positive row above a negative one."""
    auc, positive, target = assessment.scores.auc, assessment.positive, schema.target
    if auc is None or positive is None or _is_game_result_target(schema):
        return ""
    return (
        f"Given a row with {format_outcome(target, positive)} and a row without, it ranked the "
        f"first higher {format_percent(auc)} of the time (ROC AUC)."
    )


def _describe_cost(validation: ValidationContext) -> str:
    if not (cost := validation.assessment.cost):
        return ""
    return (
        "It minimizes cost rather than the number of errors. At a decision threshold of "
        f"{cost.threshold:.3g}, the mean cost per row was {cost.model:.3g}, against "
        f"{cost.treat_all:.3g} for treating all rows as positive and {cost.treat_none:.3g} for "
        "treating none."
    )


def _describe_leakage_risk(training: TrainingContext) -> str:
    return "Target leakage may have inflated these scores; see below." if training.leaks else ""


def _render_main_features(context: ReportContext) -> Html:
    label = _render_label("Most important features.")
    if context.validation and not context.validation.assessment.discriminates:
        return render_paragraph(
            label, "No column has been shown to be predictive, so the effects may be due to chance."
        )
    importance = context.grouped_importance
    ranked = [name for name, value in importance.items() if value]
    if not ranked:
        return Html()
    names = [
        ranked[0],
        *(name for name in ranked[1:] if importance[name] >= _MIN_RELATIVE_IMPORTANCE),
    ]
    names = names[:_MAX_NAMED_TERMS]
    if len(context.model.design.encoders) == 1:
        sentence = f"The model uses only {quote_name(names[0])}."
    else:
        total_importance = sum(importance[name] for name in names)
        verb = "accounts" if len(names) == 1 else "together account"
        sentence = (
            f"The model relies most on {format_conjunction(list(map(quote_name, names)))}, which "
            f"{verb} for {total_importance:.0%} of the total importance."
        )
    items = [
        describe_direction(context, direction) for direction in select_directions(context, names)
    ]
    if not items:
        return render_paragraph(label, sentence)
    condition = "With the other columns held fixed:" if len(importance) > 1 else ""
    paragraph = render_paragraph(label, sentence, condition, css_class="before-list")
    return join_html([paragraph, render_list(items)])
