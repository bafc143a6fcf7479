"""Target leakage: columns that predict the target too well to be known before the outcome.

A leak is one column that does so alone, or a few that give the model an error rate near 0.
"""

from dataclasses import dataclass

import numpy as np

from ..schema.schema import FeatureFrame, Schema
from ..table.categorical import CategoricalArray
from ..training.dataset import Dataset
from ..training.fit_result import FitResult
from ..utils.arrays import (
    Bools,
    Floats,
    Ints,
    cross_tabulate,
    expand_row_indices,
    group_row_indices,
    sample_indices,
    sort_unique,
)
from ..utils.text import format_column_list, format_conjunction, quote_text
lazy from ..schema.documents import MIN_DISPLAYED_CLUSTERS, TokenizedColumn

_MAX_RELATIVE_ERROR = 0.1  # A rule's error count over the null model's.
_MIN_NULL_ERRORS = 20  # With fewer, only a rule without errors is reported.
_MIN_IDENTIFIED_ROWS = 5  # Of a class that an indicator identifies without error.
_MIN_ROWS_PER_LEVEL = 4  # On average. With fewer, pure levels occur by chance.
_MAX_DISCRETE_VALUES = 30  # With more distinct values, ties come only from duplicate rows.
# Nearly every column is rejected on a class-balanced sample, under a looser limit.
_SCREENING_ROWS_PER_CLASS, _MAX_SCREENING_ERROR = 150, 0.35
_MAX_MODEL_RELATIVE_ERROR = 0.01
_MIN_MODEL_NULL_ERRORS = 30
_MAX_NAMED_TERMS = 4


@dataclass(frozen=True)
class Leak:
    """The `columns` suspected of target leakage, and a description of the `evidence`."""

    evidence: str
    columns: list[str]

    def format_warning(self, schema: Schema) -> str:
        """Return the evidence, and a --drop option that names the source columns in `schema`."""
        source_columns = {
            part: expansion.column
            for expansion in schema.expanded_columns
            for part in expansion.names
        }
        columns = dict.fromkeys(source_columns.get(name, name) for name in self.columns)
        return (
            f"{self.evidence}: possible target leakage; if that is not known before the outcome, "
            f"pass --drop {format_column_list(columns)}"
        )


def find_single_column_leaks(dataset: Dataset, target: str) -> list[Leak]:
    """Return a Leak for each feature of `dataset` that alone predicts `target` almost exactly."""
    inputs, labels = dataset.inputs, dataset.metadata.labels
    evidence = {}
    for name in _screen_features(inputs, labels):
        if name in inputs.categories:
            is_missing = inputs.categories[name].is_in([""])
            accuracy = _score_partition(inputs.categories[name].codes, labels.codes)
        else:
            is_missing = np.isnan(inputs.numbers[name])
            accuracy = _score_numeric_feature(inputs.numbers[name], labels.codes)
        if accuracy:
            rule = f"{quote_text(name)} alone predicts {quote_text(target)}"
            evidence[name] = f"{rule} {_describe_accuracy(accuracy)}"
        elif is_missing.any():
            evidence[name] = _describe_missingness_leak(name, is_missing, labels)
    for name, documents in inputs.documents.items():
        evidence[name] = _describe_word_leak(name, documents, labels, dataset.metadata.groups)
    return [Leak(text, [name]) for name, text in evidence.items() if text]


def _describe_accuracy(accuracy: float) -> str:
    percent = min(round(100 * accuracy), 99)
    return "without error" if accuracy == 1 else f"in {percent}% of the rows"


def _screen_features(inputs: FeatureFrame, labels: CategoricalArray) -> list[str]:
    """Return the features that are often missing, or that predict a balanced sample well."""
    indices_by_class = group_row_indices(labels.codes, len(labels.levels))
    row_indices = np.concatenate(
        [indices[:: len(indices) // _SCREENING_ROWS_PER_CLASS + 1] for indices in indices_by_class]
    )
    y = labels.codes[row_indices]
    min_missing_count = np.bincount(y)[sort_unique(y)].min() / 2

    def is_candidate(codes: Ints, is_missing: Bools) -> bool:
        if is_missing.sum() >= min_missing_count:
            return True
        table = _tabulate_by_class(codes[~is_missing], y[~is_missing])
        error_count = table.sum() - table.max(axis=1).sum()
        return bool(error_count <= _MAX_SCREENING_ERROR * _count_null_errors(table))

    candidates = []
    for name, categorical in inputs.categories.items():
        if is_candidate(categorical.codes[row_indices], categorical.take(row_indices).is_in([""])):
            candidates.append(name)
    for name, column in inputs.numbers.items():
        values = column[row_indices]
        if is_candidate(_discretize_values(values, y), np.isnan(values)):
            candidates.append(name)
    return candidates


def _tabulate_by_class(codes: Ints, y: Ints) -> Floats:
    return cross_tabulate(codes, y, (int(codes.max()) + 1, max(int(y.max()) + 1, 2)))


def _count_null_errors(table: Floats) -> float:
    return float(table.sum() - table.sum(axis=0).max())


def _discretize_values(values: Floats, y: Ints) -> Ints:
    """Return a code per row: the index of its value if there are few values, else of its bin.

    The bins are the ranges that the classes `y` would occupy if `values` separated them.
    """
    order = np.argsort(values)[: len(values) - int(np.isnan(values).sum())]  # NaN sorts last.
    sorted_values = values[order]
    edges = sorted_values[1:][np.diff(sorted_values) != 0]
    if len(edges) and len(edges) >= min(_MAX_DISCRETE_VALUES, len(order) // _MIN_ROWS_PER_LEVEL):
        class_counts = np.bincount(y[order])
        mean_ranks = np.bincount(y[order], np.arange(len(order))) / np.maximum(class_counts, 1)
        boundaries = np.cumsum(class_counts[np.argsort(mean_ranks)])
        edges = sorted_values[boundaries[boundaries < len(sorted_values)]]
    return np.searchsorted(edges, values, "right")


def _score_numeric_feature(values: Floats, y: Ints) -> float | None:
    """Like `_score_partition`, on the rows that have a value, if most of them do."""
    is_observed = ~np.isnan(values)
    if 2 * is_observed.sum() <= len(values):
        return None
    return _score_partition(_discretize_values(values[is_observed], y[is_observed]), y[is_observed])


def _score_partition(codes: Ints, y: Ints) -> float | None:
    """Return the accuracy of predicting each code's most frequent class, if it suggests leakage."""
    table = _tabulate_by_class(codes, y)
    null_errors = _count_null_errors(table)
    runner_up_counts, top_counts = np.sort(table, axis=1)[:, -2:].T
    max_levels = max(len(y) / _MIN_ROWS_PER_LEVEL, int(np.count_nonzero(table.sum(axis=0))))
    if null_errors and not runner_up_counts.any() and np.count_nonzero(top_counts) <= max_levels:
        return 1.0
    # Leave-one-out: a row is correct only if its class is still the most frequent without it.
    error_count = len(y) - top_counts[top_counts - 1 > runner_up_counts].sum()
    is_leak = null_errors >= _MIN_NULL_ERRORS and error_count <= _MAX_RELATIVE_ERROR * null_errors
    return float(1 - error_count / len(y)) if is_leak else None


def _find_identified_class(indicated: Floats, totals: Floats) -> tuple[int, int, float] | None:
    """Return the indicator and the class that agree best, and their accuracy, if it is suspect.

    `indicated[i, c]` counts the rows of class c with indicator i, and `totals[c]` all its rows.
    """
    errors = (indicated.sum(axis=1, keepdims=True) - indicated) + (totals - indicated)
    null_errors = np.minimum(totals, totals.sum() - totals)
    is_exact = (errors == 0) & (null_errors >= _MIN_IDENTIFIED_ROWS)
    is_near = (errors <= _MAX_RELATIVE_ERROR * null_errors) & (null_errors >= _MIN_NULL_ERRORS)
    suspect_errors = np.where(is_exact | is_near, errors, np.inf)
    if np.isinf(suspect_errors).all():
        return None
    indicator, label = divmod(int(suspect_errors.argmin()), len(totals))
    return indicator, label, float(1 - errors[indicator, label] / totals.sum())


def _describe_missingness_leak(name: str, is_missing: Bools, labels: CategoricalArray) -> str:
    indicated = cross_tabulate((~is_missing).astype(np.intp), labels.codes, (2, len(labels.levels)))
    if not (match := _find_identified_class(indicated, labels.sum_by_level())):
        return ""
    is_observed, label, accuracy = match
    values = f"the {'non-missing' if is_observed else 'missing'} values of {quote_text(name)}"
    return (
        f"{values} identify class {quote_text(labels.levels[label])} {_describe_accuracy(accuracy)}"
    )


def _describe_word_leak(
    name: str, documents: TokenizedColumn, labels: CategoricalArray, cluster_ids: Ints | None
) -> str:
    word_count = len(documents.tokens)
    occurrences: Ints = expand_row_indices(documents.row_starts) * word_count + documents.codes
    row_indices, word_indices = np.divmod(sort_unique(occurrences), word_count)
    indicated = cross_tabulate(
        word_indices, labels.codes[row_indices], (word_count, len(labels.levels))
    )
    if not (match := _find_identified_class(indicated, labels.sum_by_level())):
        return _describe_missingness_leak(name, np.diff(documents.row_starts) == 0, labels)
    word_index, label, accuracy = match
    word_cluster_ids = (
        row_indices[word_indices == word_index]
        if cluster_ids is None
        else cluster_ids[row_indices[word_indices == word_index]]
    )
    is_displayable = len(sort_unique(word_cluster_ids)) >= MIN_DISPLAYED_CLUSTERS
    subject = (
        f"the word {quote_text(documents.tokens[word_index])}" if is_displayable else "one word"
    )
    predicate = f"identifies class {quote_text(labels.levels[label])}"
    return f"{subject} in {quote_text(name)} {predicate} {_describe_accuracy(accuracy)}"


def find_joint_leak(fit_result: FitResult, confusion: Floats) -> list[Leak]:
    """If `fit_result` makes almost no errors, return a Leak of the top terms that nearly match it.

    `confusion` is the confusion matrix of the training rows, shape (k, k).
    """
    model, x = fit_result.model, fit_result.objective.x
    null_error_rate = 1 - confusion.sum(axis=1).max() / confusion.sum()
    error_rate = 1 - np.trace(confusion) / confusion.sum()
    max_error_rate = _MAX_MODEL_RELATIVE_ERROR * null_error_rate
    if model.schema.tokenizers:  # Thousands of words can memorize the training rows.
        return []
    if error_rate > max_error_rate or len(x) * null_error_rate < _MIN_MODEL_NULL_ERRORS:
        return []

    row_indices = sample_indices(len(x), 2000)
    y = fit_result.metadata.labels.codes[row_indices]
    terms = zip(
        model.design.encoders,
        model.design.iter_contributions(x.take(row_indices), model.theta),
        strict=True,
    )
    ranked_terms = sorted(terms, key=lambda term: -np.abs(term[1]).sum())
    z = model.design.compute_baseline_scores(model.theta)[:, None]
    columns: dict[str, None] = {}
    for encoder, contributions in ranked_terms[:_MAX_NAMED_TERMS]:
        columns |= dict.fromkeys(encoder.input_levels)
        z = z + contributions
        if (model.loss.decide_classes(z) != y).sum() <= 3 * max_error_rate * len(y):
            break
    names = format_conjunction(list(map(quote_text, columns)))
    return [Leak(f"the model makes almost no errors, mainly through {names}", list(columns))]
