"""Grid search for the L2 penalty and the half-life, by validation Brier score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ..metrics import classification
from ..options.parsers import Window
from ..options.training import Hyperparameters, Options
from ..schema.schema import Schema
from ..solvers.fit import Progress
from ..training.dataset import Dataset
from ..training.fitting import fit_problem
from ..training.problem import prepare_problem
from ..utils.diagnostics import Diagnostics
from . import scoring
from .splits import iter_folds, split_holdout

_FOLD_COUNT = 5
_DEFAULT_WINDOW = 0.2
_SCORE_TOLERANCE, _GAIN_TOLERANCE = 4e-4, 0.005


@dataclass(frozen=True)
class SearchResult:
    """The Brier score of each candidate, the best candidate, and a description of the splits."""

    brier_scores: dict[Hyperparameters, float]
    best: Hyperparameters
    split_description: str


def select_best_hyperparameters(
    brier_scores: Mapping[Hyperparameters, float], baseline: float = math.inf
) -> Hyperparameters:
    """Return the best key of `brier_scores`; among ties, the smallest C, then longest half-life.

    The tie tolerance is relative to both the best score and its gain over `baseline`, the null
    model's score: with a rare class, that gain is a small fraction of the score.
    """
    best_score = min(brier_scores.values())
    tolerance = min(_SCORE_TOLERANCE * best_score, _GAIN_TOLERANCE * abs(baseline - best_score))
    ties = (
        candidate for candidate in brier_scores if brier_scores[candidate] <= best_score + tolerance
    )
    return min(ties, key=lambda candidate: (candidate.c, -candidate.half_life))


def tune_hyperparameters(
    dataset: Dataset, schema: Schema, options: Options, window: Window | None, progress: Progress
) -> SearchResult:
    """Score each candidate in `options.grid` on `dataset` under `schema`, and select the best.

    Dated rows are validated on the most recent `window`, and others by 5-fold cross-validation.
    """
    metadata, options = dataset.metadata, options.adapt_for_trial_fits(dataset.inputs.row_count)
    if metadata.days is None:
        splits = list(iter_folds(metadata, _FOLD_COUNT, options.seed))
        split_description = f"{_FOLD_COUNT} folds"
    else:
        splits = [split_holdout(metadata, window or _DEFAULT_WINDOW, options.seed, "--validation")]
        split_description = metadata.take(splits[0].test_indices).description
    brier_scores, baseline = dict.fromkeys(options.grid, 0.0), 0.0
    for split_number, split in enumerate(splits, start=1):
        train_set, test_set = map(dataset.take, split)
        problem, start = prepare_problem(train_set, schema, options, release_inputs=True), None
        for candidate in sorted(
            brier_scores, key=lambda candidate: (-candidate.half_life, candidate.c)
        ):
            progress(f"tuning: split {split_number} of {len(splits)}, C = {candidate.c:g}")
            fit_result = fit_problem(problem, candidate, start)
            start = fit_result.fit.theta if candidate.l2 else None  # Warm start for the next fit.
            predictions = scoring.predict_dataset(fit_result.model, test_set, Diagnostics())
            assert predictions.p is not None
            brier_scores[candidate] += classification.brier_score(
                predictions.y, predictions.p, predictions.weights
            ) / len(splits)
        base_rates = scoring.compute_base_rates(problem.metadata, test_set.metadata)
        baseline += classification.brier_score(
            predictions.y, base_rates, predictions.weights
        ) / len(splits)
    return SearchResult(
        brier_scores, select_best_hyperparameters(brier_scores, baseline), split_description
    )
