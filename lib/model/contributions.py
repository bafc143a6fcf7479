"""Each term's log-odds contribution to a row's score, relative to the mean training row."""

from typing import NamedTuple

import numpy as np

from ..schema.schema import FeatureFrame
from ..utils.arrays import Floats, Ints, group_row_indices
from ..utils.diagnostics import Diagnostics
from .predictor import Predictor


class Reason(NamedTuple):
    """The reason of one rank: a term's description and its contribution, for each row."""

    descriptions: list[str]
    contributions: Floats


def select_explained_classes(model: Predictor, predicted: Ints) -> Ints:
    """Return the class to explain for each row: the positive class if any, else `predicted`."""
    positive = model.loss.positive
    return predicted if positive is None else np.full(len(predicted), positive)


def compute_contributions(model: Predictor, inputs: FeatureFrame, classes: Ints) -> Floats:
    """Return each term's contribution to the score of each row's class, shape (terms, n).

    `classes` has a class index per row of `inputs`. It is ignored if `model` has a single score.
    """
    x = model.design.build_matrix(inputs, Diagnostics())
    by_term = model.design.iter_contributions(x, model.theta)
    if len(model.theta) == 1:
        return np.concatenate(list(by_term))
    row_indices = np.arange(inputs.row_count)
    return np.array([contributions[classes, row_indices] for contributions in by_term])


def find_top_reasons(
    model: Predictor, inputs: FeatureFrame, predicted: Ints, max_reasons: int
) -> list[Reason]:
    """Return each row's `max_reasons` terms of largest absolute contribution, the largest first."""
    classes = select_explained_classes(model, predicted)
    contributions = compute_contributions(model, inputs, classes)
    encoders, row_indices = model.design.encoders, np.arange(inputs.row_count)
    magnitudes = np.abs(contributions).T.copy()
    top_terms = np.empty((min(max_reasons, len(encoders)), inputs.row_count), dtype=np.intp)
    for terms_at_rank in top_terms:
        terms_at_rank[:] = magnitudes.argmax(axis=1)
        magnitudes[row_indices, terms_at_rank] = -1
    # One call per encoder describes all (rank, row) cells in which its term was selected.
    descriptions = np.empty(top_terms.size, dtype=object)
    indices_by_term = group_row_indices(top_terms.ravel(), len(encoders))
    for (encoder, span), flat_indices in zip(model.design, indices_by_term, strict=True):
        term_row_indices = flat_indices % inputs.row_count
        if len(flat_indices):
            term_inputs = inputs.select_columns([encoder.name, *encoder.input_levels]).take(
                term_row_indices
            )
            weights = model.loss.expand_to_all_classes(model.theta[:, span])
            descriptions[flat_indices] = encoder.describe_rows(
                term_inputs, weights, classes[term_row_indices]
            )
    return [
        Reason(rank_descriptions.tolist(), contributions[term_indices, row_indices].round(3) + 0.0)
        for rank_descriptions, term_indices in zip(
            descriptions.reshape(top_terms.shape), top_terms, strict=True
        )
    ]
