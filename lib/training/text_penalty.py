"""The vocabulary of each text column in one split, and the search for its L2 penalty."""

from dataclasses import replace

import numpy as np

from ..encoders.design import Design
from ..encoders.text import MAX_VOCABULARY_SIZE, TextEncoder
from ..schema.documents import Tokenizer
from ..schema.schema import Schema
from ..solvers.fit import OptimizerConfig
from ..solvers.losses import Loss
from ..solvers.objective import Objective, Penalty
from ..solvers.solve import minimize_objective
from ..utils.arrays import sample_indices
from ..utils.diagnostics import Diagnostics
from .dataset import Dataset

_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0, 10_000.0)
_INITIAL_INDEX = _PENALTIES.index(0.3)
# With far fewer iterations, early stopping would add its own regularization.
_APPROXIMATE_OPTIMIZER = OptimizerConfig("lbfgs", iterations=40)
_FOLD_COUNT, _MIN_SINGLE_SPLIT_ROWS, _MAX_ROWS = 4, 5000, 25_000


def fit_text_encoders(dataset: Dataset, schema: Schema) -> list[TextEncoder]:
    """Fit an encoder on `dataset` for each text column of `schema`.

    A column in which no token occurs in two independent rows gets no encoder.
    """
    max_vocabulary_size = MAX_VOCABULARY_SIZE // len(schema.tokenizers)
    encoders = (
        _fit_text_encoder(name, schema.tokenizers[name], dataset, max_vocabulary_size)
        for name in schema.tokenizers
    )
    return [encoder for encoder in encoders if encoder.vocabulary]


def _fit_text_encoder(
    name: str, tokenizer: Tokenizer, dataset: Dataset, max_vocabulary_size: int
) -> TextEncoder:
    encoder = TextEncoder.fit(
        name, dataset.inputs, tokenizer, max_vocabulary_size, dataset.metadata.groups
    )
    if not encoder.vocabulary:
        return encoder
    return encoder.fit_term_weights(dataset.inputs, dataset.metadata.labels.codes)


def search_text_penalty(encoder: TextEncoder, dataset: Dataset, loss: Loss) -> float:
    """Return the L2 penalty with the lowest held-out `loss` on `dataset` for `encoder` alone.

    The search steps along _PENALTIES from _INITIAL_INDEX for as long as the loss decreases.
    """
    splits = _build_splits(
        encoder, dataset.take(sample_indices(dataset.inputs.row_count, _MAX_ROWS)), loss
    )
    # Each fit is warm-started from the previous solution on its split.
    starts = [train.create_zero_weights() for train, _ in splits]

    def compute_validation_loss(index: int) -> float:
        total_loss = 0.0
        for (train, test), start in zip(splits, starts, strict=True):
            objective = replace(
                train, penalty=Penalty.create_uniform(train.penalty.fixed, _PENALTIES[index])
            )
            start[:] = minimize_objective(objective, _APPROXIMATE_OPTIMIZER, start).theta
            total_loss += float(test.compute_data_terms(start)[0].sum())
        return total_loss

    best_index, min_loss = _INITIAL_INDEX, compute_validation_loss(_INITIAL_INDEX)
    for step in (-1, 1):
        while (
            0 <= best_index + step < len(_PENALTIES)
            and (trial_loss := compute_validation_loss(best_index + step)) < min_loss
        ):
            best_index, min_loss = best_index + step, trial_loss
        if best_index != _INITIAL_INDEX:
            break
    return _PENALTIES[best_index]


def _build_splits(
    encoder: TextEncoder, dataset: Dataset, loss: Loss
) -> list[tuple[Objective, Objective]]:
    """Return (train, test) objectives: four folds of a small `dataset`, or one of a large one.

    Each fold fits its own vocabulary. Tokens that reach the minimum frequency only through the test
    rows would bias the search toward a weak penalty.
    """
    row_count = dataset.inputs.row_count
    folds = dataset.metadata.cluster_structure.assign_folds(row_count, _FOLD_COUNT)
    splits = []
    for fold in range(_FOLD_COUNT if row_count < _MIN_SINGLE_SPLIT_ROWS else 1):
        subsets = [dataset.take(np.flatnonzero(mask)) for mask in (folds != fold, folds == fold)]
        fold_encoder = _fit_text_encoder(
            encoder.name, encoder.tokenizer, subsets[0], MAX_VOCABULARY_SIZE
        )
        if fold_encoder.vocabulary and subsets[1].inputs.row_count:
            splits.append(
                (
                    _build_objective(fold_encoder, subsets[0], loss),
                    _build_objective(fold_encoder, subsets[1], loss),
                )
            )
    return [(train, test) for train, test in splits if train.m and test.m]


def _build_objective(encoder: TextEncoder, dataset: Dataset, loss: Loss) -> Objective:
    metadata, weights = dataset.metadata, dataset.metadata.sample_weights
    if weights is not None:  # Normalize to a mean of 1 per observation.
        weights = weights * (metadata.observation_count / (weights.sum() or 1))
    return Objective(
        x=Design([encoder]).build_matrix(dataset.inputs, Diagnostics()),
        y=loss.encode_targets(metadata.labels.codes),
        loss=loss,
        penalty=Penalty.create_uniform(fixed=np.zeros(1 + encoder.width, dtype=bool), l2=1),
        sample_weights=weights,
    )
