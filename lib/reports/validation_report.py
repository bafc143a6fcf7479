"""Hyperparameter search, cross-validation and holdout results, as text and JSON."""

import math
from typing import Any

from ..metrics.bookmaker import BookmakerComparison
from ..model_selection.search import SearchResult
from ..options.training import Hyperparameters
from ..pipeline import TrainingRun
from ..utils.text import pluralize
from . import scores
from .fit_report import format_half_life
from .formatting import add_title, format_grid, join_paragraphs
from .serializers import serialize_assessment, serialize_bookmaker_comparison, serialize_scores


def format_text(run: TrainingRun) -> str:
    """Return a section for each search and validation result of `run`."""
    sections = [_format_search_result(run.tuning)] if run.tuning else []
    if cv := run.cv:
        split_type = "folds" if run.metadata.days is None else "expanding windows"
        row_count = pluralize(cv.assessment.scores.row_count, "row")
        title = (
            f"Cross-validation estimate: mean of {len(cv.fold_scores)} {split_type}, {row_count}"
        )
        sections.append(add_title(title, scores.format_assessment(cv.assessment, cv.score_stds)))
    if run.holdout and run.holdout_metadata:
        title = f"Holdout: {run.holdout_metadata.description}"
        sections.append(add_title(title, scores.format_assessment(run.holdout)))
    if unknown_levels := run.unknown_level_scores:
        title = f"On unknown levels of {unknown_levels.feature}, on which the score largely depends"
        sections.append(add_title(title, scores.format_score_table(unknown_levels.assessment)))
    if comparison := run.bookmaker:
        sections.append(_format_bookmaker_comparison(comparison))
    return join_paragraphs(sections)


def build_document(run: TrainingRun) -> dict[str, Any]:
    """Return the JSON entries for the search and validation results of `run`."""
    document: dict[str, Any] = {}
    if tuning := run.tuning:
        document["tuning"] = {
            "grid": [
                _serialize_hyperparameters(candidate) | {"brier": brier}
                for candidate, brier in tuning.brier_scores.items()
            ],
            "chosen": _serialize_hyperparameters(tuning.best),
            "scored_on": tuning.split_description,
        }
    if cv := run.cv:
        fold_details = {
            "spread": serialize_scores(cv.score_stds),
            "folds": list(map(serialize_scores, cv.fold_scores)),
        }
        document["cv"] = serialize_assessment(cv.assessment) | fold_details
    if run.holdout:
        document["holdout"] = serialize_assessment(run.holdout)
    if unknown_levels := run.unknown_level_scores:
        document["new_levels"] = serialize_assessment(unknown_levels.assessment) | {
            "of": unknown_levels.feature
        }
    if comparison := run.bookmaker:
        document["bookmaker"] = serialize_bookmaker_comparison(comparison)
    return document


def _format_bookmaker_comparison(comparison: BookmakerComparison) -> str:
    title = f"On the {pluralize(comparison.model.row_count, 'game')} with odds"
    return add_title(
        title, f"{format_grid(build_bookmaker_rows(comparison))}\n{format_bets(comparison)}"
    )


def build_bookmaker_rows(comparison: BookmakerComparison) -> list[list[str]]:
    """Return the header and a row per metric, for the model and bookmaker of `comparison`."""
    rows = [["", "Model", "Bookmaker"]]
    for key in ("accuracy", "log_loss", "brier"):
        cells = (
            f"{serialize_scores(metrics)[key]:.4f}"
            for metrics in (comparison.model, comparison.bookmaker)
        )
        rows.append([scores.METRIC_LABELS[key], *cells])
    return rows


def format_bets(comparison: BookmakerComparison) -> str:
    """Return a sentence on the return of the level-stakes bets in `comparison`."""
    if not (mean_return := comparison.mean_return):
        return "The model finds no positive expected return, so it would have placed no bet."
    verb = "lost" if mean_return.value < 0 else "gained"
    bets = pluralize(comparison.bet_count, "value bet")
    sentence = f"Level stakes on {bets} would have {verb} "
    sentence += f"{abs(mean_return.value):.1%} of the money staked"
    if not mean_return.interval:
        return f"{sentence}; too few bets won for an interval."
    low, high = mean_return.interval
    return f"{sentence} (95% interval of the return {low:+.1%} to {high:+.1%})."


def _serialize_hyperparameters(candidate: Hyperparameters) -> dict[str, float]:
    return {"C": candidate.c, "half_life": candidate.half_life}


def _format_search_result(tuning: SearchResult) -> str:
    """Return the Brier scores of `tuning`, with a row per C and a column per half-life."""
    half_lives = sorted({candidate.half_life for candidate in tuning.brier_scores})
    l2_values = sorted({candidate.l2 for candidate in tuning.brier_scores}, reverse=True)
    magnitude = math.floor(math.log10(min(tuning.brier_scores.values()) + 1e-9))
    digits = max(4, 3 - magnitude)

    def format_cell(candidate: Hyperparameters) -> str:
        marker = "*" if candidate == tuning.best else " "
        return f"{tuning.brier_scores[candidate]:.{digits}f}{marker}"

    header, footnote = ["C", "Brier "], f"* chosen: C = {tuning.best.c:g}"
    if half_lives != [math.inf]:
        header[1:] = (f"{days:g}d " if days < math.inf else "no decay " for days in half_lives)
        footnote += f", {format_half_life(tuning.best.half_life)}"
    rows = [header]
    for l2 in l2_values:
        candidates = [Hyperparameters(l2, days) for days in half_lives]
        rows.append([f"{candidates[0].c:g}", *map(format_cell, candidates)])
    return add_title(
        f"Tuning: Brier score on {tuning.split_description}", f"{format_grid(rows)}\n{footnote}"
    )
