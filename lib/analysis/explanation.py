"""The explanation of one row's prediction: each feature's log-odds contribution."""

from dataclasses import dataclass

import numpy as np

from ..encoders.encoder import Encoder
from ..inference.coefficients import to_odds
from ..model.prediction import PredictionInput, predict_chunks
from ..model.predictor import Predictor
from ..table.table import Table
from ..utils.diagnostics import Diagnostics
from ..utils.text import normalize_text, pluralize, quote_text


@dataclass(frozen=True)
class Contribution:
    """One feature's value, and its contribution to a class's score."""

    feature: str
    value: float | str
    is_imputed: bool  # The value was missing or an unknown level.
    log_odds: float


@dataclass(frozen=True)
class ClassScoreBreakdown:
    """One class's score: the intercept plus the sum of the contributions."""

    label: str
    contributions: list[Contribution]
    intercept: float
    score: float
    odds: float
    raw_probability: float  # σ(score), or under softmax the probability.
    probability: float  # Normalized to sum to 1 over the classes.


@dataclass(frozen=True)
class Explanation:
    """The score breakdowns of one row's predicted class and of the next most likely class."""

    id_name: str
    id: str
    predicted: ClassScoreBreakdown
    runner_up: ClassScoreBreakdown


def explain_row(
    model: Predictor,
    prediction_input: PredictionInput,
    row_id: str,
    threshold: float | None,
    diagnostics: Diagnostics,
) -> Explanation:
    """Return the explanation of the row of `prediction_input` whose id is `row_id`.

    Raise DslrError unless exactly one row has that id.
    """
    table = _find_row(prediction_input, normalize_text(row_id))
    (chunk,) = predict_chunks(model, [table], diagnostics, threshold)
    z, inputs = chunk.scores, model.schema.read_features(table, Diagnostics())
    design, loss = model.design, model.loss
    x = design.build_matrix(inputs, Diagnostics())
    term_contributions = [
        loss.expand_to_all_classes(by_class)[:, 0]
        for by_class in design.iter_contributions(x, model.theta)
    ]
    baseline_scores = design.compute_baseline_scores(model.theta)
    intercepts = loss.expand_to_all_classes(baseline_scores[:, None])[:, 0]
    scores, p = loss.expand_to_all_classes(z), loss.compute_probabilities(z)[:, 0]
    raw_probabilities = loss.compute_raw_probabilities(scores)[:, 0]

    def explain_value(encoder: Encoder, span: slice, class_index: int) -> tuple[float | str, bool]:
        return encoder.explain_value(
            inputs, loss.expand_to_all_classes(model.theta[:, span])[class_index]
        )

    def build_breakdown(class_index: int) -> ClassScoreBreakdown:
        contributions = [
            Contribution(
                encoder.name,
                *explain_value(encoder, span, class_index),
                float(by_class[class_index]),
            )
            for (encoder, span), by_class in zip(design, term_contributions, strict=True)
        ]
        contributions.sort(key=lambda contribution: -abs(contribution.log_odds))
        intercept = float(intercepts[class_index])
        score = intercept + sum(contribution.log_odds for contribution in contributions)
        return ClassScoreBreakdown(
            label=model.classes[class_index],
            contributions=contributions,
            intercept=intercept,
            score=score,
            odds=to_odds(score),
            raw_probability=float(raw_probabilities[class_index]),
            probability=float(p[class_index]),
        )

    predicted_index = int(chunk.classes[0])
    ranked = np.lexsort((-p, -scores[:, 0])).tolist()  # Ordinal classes share a score.
    runner_up_index = next(class_index for class_index in ranked if class_index != predicted_index)
    return Explanation(
        prediction_input.id_name,
        normalize_text(row_id),
        build_breakdown(predicted_index),
        build_breakdown(runner_up_index),
    )


def _find_row(prediction_input: PredictionInput, row_id: str) -> Table:
    matching_rows, match_count, example_id = None, 0, ""
    row_offset = 0
    for table in prediction_input.iter_chunks():
        ids = prediction_input.get_ids(table, row_offset)
        row_offset += len(table)
        row_indices = [
            index
            for index, candidate_id in enumerate(ids)
            if normalize_text(candidate_id) == row_id
        ]
        match_count, example_id = match_count + len(row_indices), example_id or ids[0]
        matching_rows = table.take(np.array(row_indices)) if row_indices else matching_rows
    if matching_rows is None or match_count > 1:
        raise prediction_input.source.head.create_error(
            f"{pluralize(match_count, 'row')} with {prediction_input.id_name} "
            f"{quote_text(row_id)}; --explain takes the id of one row, such as "
            f"{quote_text(example_id)}, and --id names another column"
        )
    return matching_rows
