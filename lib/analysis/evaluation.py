"""Evaluation of a predictions file against the true labels, with rows matched by id."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..hogwarts import PREDICTIONS_FILE
from ..metrics import classification
from ..metrics.assessment import Assessment, LabeledPredictions, assess_predictions
from ..metrics.comparison import ModelComparison, compare_models
from ..model.predictions_file import (
    PredictionsFile,
    find_probability_columns,
    read_predictions,
    unescape_labels,
)
from ..model.predictor import compute_cost_threshold
from ..schema.clusters import cluster_by_column, cluster_by_identifiers
from ..schema.identifiers import find_identifier, may_be_identifier
from ..schema.labels import (
    resolve_positive_class,
    select_labeled_rows,
    validate_class_count,
    validate_default_positive_class,
)
from ..table.categorical import (
    CategoricalArray,
    align_labels,
    has_natural_order,
    map_rare_spellings,
    merge_spellings,
    sort_levels,
)
from ..table.csv.writer import unescape_cell
from ..table.table import ColumnSelection, Source, Table
from ..utils.arrays import Floats, Ints
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import format_list, normalize_text, pluralize, quote_text

_MAX_MISCLASSIFICATIONS = 5
_PROBABILITY_ROUNDING = 0.01


@dataclass(frozen=True)
class Misclassification:
    """A misclassified row. `probability` is that of the predicted class."""

    id: str
    actual: str
    predicted: str
    probability: float


@dataclass(frozen=True)
class Evaluation:
    """The metrics of a predictions file, and its most confident misclassifications."""

    classes: list[str]
    confusion: Ints
    assessment: Assessment
    misclassifications: list[Misclassification]
    predictions: LabeledPredictions
    row_keys: Ints | list[str]  # The scored rows' indices in the truth file, or else their ids.


@dataclass(frozen=True)
class EvaluateOptions:
    """The options of logreg_evaluate.py. A column or class that is None is inferred."""

    target: str | None = None
    id: str | None = None
    positive: str | None = None
    cost: tuple[float, float] | None = None
    group: str | None = None
    independent: bool = False
    ordered: bool = False


class _MatchedTruth(NamedTuple):
    table: Table  # One row for each scored prediction.
    target: str
    prediction_rows: Ints  # For each row of `table`.
    cluster_ids: Ints | None


def _read_truth(
    predictions_file: PredictionsFile,
    labels: Source,
    options: EvaluateOptions,
    diagnostics: Diagnostics,
) -> _MatchedTruth | None:
    """Match the rows of `labels` with `predictions_file`; None means use its embedded labels."""
    head = labels.head
    target = head.require_column(
        options.target or unescape_cell(predictions_file.target), "the true labels; see --target"
    )
    _validate_truth_file(head)
    id_column = next(
        iter(head.filter_existing([options.id, unescape_cell(predictions_file.id_column)])), None
    )
    cluster_columns = _find_cluster_columns(head, options, target)
    text_columns = head.filter_existing([target, id_column])
    truth_table = labels.read_table(
        ColumnSelection(
            inferred=cluster_columns, text=text_columns, known_labels=predictions_file.labels.levels
        )
    )
    diagnostics.extend(labels.diagnostics)

    if predictions_file.true_label_column is None:
        prediction_rows = _match_rows(predictions_file, truth_table, id_column)
        return _MatchedTruth(
            truth_table,
            target,
            prediction_rows,
            _assign_cluster_ids(truth_table, options, cluster_columns, diagnostics),
        )
    truth_rows = _find_truth_rows(predictions_file, truth_table, id_column)
    if truth_rows is None:
        diagnostics.add(
            f"the ids do not identify rows of {head.origin.name}, so the predictions are scored "
            "against their own column of true labels"
        )
        return None
    cluster_ids = _assign_cluster_ids(truth_table, options, cluster_columns, diagnostics)
    cluster_ids = None if cluster_ids is None else cluster_ids[truth_rows]
    return _MatchedTruth(
        truth_table.take(truth_rows), target, np.arange(len(truth_rows)), cluster_ids
    )


def _read_embedded_labels(
    predictions_file: PredictionsFile, options: EvaluateOptions, diagnostics: Diagnostics
) -> _MatchedTruth:
    """Return the true labels that `predictions_file` itself contains."""
    table, target = predictions_file.table, predictions_file.true_label_column
    if target is None:
        expected_name = quote_text(f"{predictions_file.target} (input)")
        raise table.create_error(
            f"there is no column of true labels, {expected_name}; give a file of them as the "
            "second argument"
        )
    cluster_ids = _assign_cluster_ids(
        table, options, _find_cluster_columns(table, options, target), diagnostics
    )
    return _MatchedTruth(table, target, np.arange(len(table)), cluster_ids)


def evaluate_predictions(
    predictions: Source, labels: Source | None, options: EvaluateOptions, diagnostics: Diagnostics
) -> Evaluation:
    """Score `predictions` against `labels`, or against the true labels that they contain."""
    truth_head = labels.head if labels else None
    predictions_file = read_predictions(predictions, truth_head, options.target, options.id)
    matched = _read_truth(predictions_file, labels, options, diagnostics) if labels else None
    truth_table, target, prediction_rows, cluster_ids = matched or _read_embedded_labels(
        predictions_file, options, diagnostics
    )

    predicted_labels = _merge_rare_spellings(
        predictions_file, truth_table.read_verbatim_text(target).levels, diagnostics
    )
    known_classes = list(
        dict.fromkeys([*predictions_file.probabilities, *predicted_labels.count_levels()])
    )
    truth = select_labeled_rows(truth_table, target, diagnostics, keep=known_classes)
    is_labeled = np.isin(truth_table.row_indices, truth.row_indices)
    prediction_rows = prediction_rows[is_labeled]
    cluster_ids = None if cluster_ids is None else cluster_ids[is_labeled]

    actual = align_labels(
        target, unescape_labels(truth.read_verbatim_text(target)), known_classes, diagnostics
    )
    declared_order = list(predictions_file.probabilities) if options.ordered else []
    classes = sort_levels({*known_classes, *actual.count_levels()}, declared_order)
    if options.ordered and not (set(classes) <= set(declared_order) or has_natural_order(classes)):
        raise DslrError(
            "--ordered takes the order from the columns of probabilities, and some class has "
            "none; predict with --proba"
        )
    validate_class_count(truth, target, len(classes))
    y = actual.encode_with_levels(classes)
    predicted = predicted_labels.encode_with_levels(classes)[prediction_rows]
    if len(classes) > 2 and not set(known_classes).intersection(actual.count_levels()):
        raise truth.create_error(
            f"no label here is one of those predicted ({format_list(known_classes, 5)}); "
            "check --target"
        )
    p = None
    if predictions_file.probabilities:
        zeros = np.zeros(len(predictions_file.table))
        p = np.array(
            [predictions_file.probabilities.get(name, zeros)[prediction_rows] for name in classes]
        )
    positive = resolve_positive_class(classes, options.positive)
    class_rates = np.bincount(y, minlength=len(classes))[:, None] / len(y)
    if options.cost:
        if not options.positive:
            validate_default_positive_class(classes, class_rates.ravel())
            _validate_decisions_favor_last_class(classes, predicted, p, options.cost)
        predicted = _apply_cost_threshold(predicted, p, positive, options.cost, diagnostics)
    unfitted = [
        index for index, name in enumerate(classes) if name not in predictions_file.probabilities
    ]
    scored = LabeledPredictions(
        classes,
        y,
        predicted,
        p,
        groups=cluster_ids,
        is_ordered=options.ordered,
        unfitted_classes=() if p is None else unfitted,
    )
    row_ids = predictions_file.table.take(prediction_rows).read_cells(predictions_file.id_column)
    misclassifications = [
        Misclassification(
            row_ids[row_index], classes[y[row_index]], classes[predicted[row_index]], confidence
        )
        for row_index, confidence in _find_confident_errors(y, predicted, p)
    ]
    assessment = assess_predictions(
        scored, class_rates, positive, options.cost, has_explicit_positive=bool(options.positive)
    )
    row_keys = truth.row_indices if matched else row_ids
    confusion = scored.confusion.astype(np.intp)
    return Evaluation(classes, confusion, assessment, misclassifications, scored, row_keys)


def compare_evaluations(evaluation: Evaluation, baseline: Evaluation) -> ModelComparison:
    """Return the paired comparison of `evaluation` with `baseline`.

    Both must be matched with the same true labels, so that their rows are in the same order.
    """
    if evaluation.predictions.p is None or baseline.predictions.p is None:
        raise DslrError("--against compares probabilities; predict both files with --proba")
    if not np.array_equal(evaluation.row_keys, baseline.row_keys):
        raise DslrError("--against needs predictions of the same rows; validate both on one split")
    if evaluation.classes != baseline.classes:
        raise DslrError(
            f"the two files have different classes ({format_list(evaluation.classes, 5)} and "
            f"{format_list(baseline.classes, 5)}); compare models of the same target"
        )
    positive = evaluation.assessment.positive
    positive_index = None if positive is None else evaluation.classes.index(positive)
    return compare_models(
        evaluation.predictions.select_scorable(),
        baseline.predictions.p[:, evaluation.predictions.is_scorable],
        positive_index,
    )


def _validate_truth_file(truth: Table) -> None:
    """Raise if `truth` appears to be a predictions file.

    With the two files swapped, the accuracy would be the same and the mistake would go unnoticed.
    """
    has_probabilities = len(find_probability_columns(truth)) > 1
    file_name = os.path.basename(truth.origin.name)
    has_predictions_name = file_name in (PREDICTIONS_FILE, "predictions.csv")
    if has_probabilities or (has_predictions_name and len(truth.names) == 2):
        evidence = "has probabilities" if has_probabilities else "is named like a predictions file"
        raise truth.create_error(
            f"this file {evidence}, so it is not the ground truth; give the predictions first and "
            "the true labels second"
        )


def _find_cluster_columns(truth: Table, options: EvaluateOptions, target: str) -> list[str]:
    """Return the columns of `truth` that may identify clusters."""
    if options.group:
        return [truth.require_column(options.group, "--group")]
    names = [] if options.independent else truth.names
    return [name for name in names if name != target and may_be_identifier(truth, name)]


def _assign_cluster_ids(
    truth: Table, options: EvaluateOptions, cluster_columns: Sequence[str], diagnostics: Diagnostics
) -> Ints | None:
    if options.group:
        return cluster_by_column(truth, cluster_columns[0]).cluster_ids
    clustering = cluster_by_identifiers(truth, cluster_columns)
    if clustering:
        diagnostics.add(clustering.message)
    return clustering.cluster_ids if clustering else None


def _merge_rare_spellings(
    predictions_file: PredictionsFile, true_labels: Sequence[str], diagnostics: Diagnostics
) -> CategoricalArray:
    """Return the predicted labels, with rare spellings merged into common ones.

    A spelling that is in `true_labels` or has a probability column remains a separate class.
    """
    classes = {*true_labels, *predictions_file.probabilities}
    label_counts = predictions_file.labels.count_levels()
    replacements = {
        spelling: replacement
        for spelling, replacement in map_rare_spellings(label_counts).items()
        if spelling not in classes
    }
    return merge_spellings(
        predictions_file.target, predictions_file.labels, replacements, diagnostics
    )


def _validate_decisions_favor_last_class(
    classes: Sequence[str], predicted: Ints, p: Floats | None, cost: tuple[float, float]
) -> None:
    """Raise if the predictions' threshold was moved as `cost` would move it for the first class."""
    if p is None or len(classes) != 2 or cost[0] == cost[1]:
        return
    favored = 0 if cost[0] > cost[1] else 1
    if ((predicted == favored) & (p[favored] < 0.5 - _PROBABILITY_ROUNDING)).any():
        raise DslrError(
            f"--cost would take {quote_text(classes[1])} as the positive class, but the "
            f"predictions were decided for {quote_text(classes[0])}; name the class to detect, "
            f"as in --positive {shlex.quote(classes[0])}"
        )


def _apply_cost_threshold(
    predicted: Ints,
    p: Floats | None,
    positive: int | None,
    cost: tuple[float, float],
    diagnostics: Diagnostics,
) -> Ints:
    """Return the decisions that minimize the expected `cost`, or `predicted` if `p` is None."""
    if positive is None:
        raise DslrError("--cost needs two classes; leave it out")
    if p is None:
        return predicted
    threshold = compute_cost_threshold(cost)
    decisions: Ints = np.where(p[positive] >= threshold, positive, 1 - positive)
    if changed_count := int((decisions != predicted).sum()):
        diagnostics.add(
            f"--cost: reclassified from the probabilities, at threshold {threshold:.4g}",
            changed_count,
        )
    return decisions


def _normalize_id(row_id: str) -> str:
    """Return `row_id` normalized and unescaped, and without the ".0" of a whole number.

    pandas writes 7 as 7.0 in a column that has had a missing value.
    """
    row_id = unescape_cell(normalize_text(row_id))
    return row_id[:-2] if row_id.endswith(".0") and row_id[:-2].isdecimal() else row_id


def _list_row_numbers(row_count: int) -> list[str]:
    return list(map(str, range(row_count)))


def _find_confident_errors(y: Ints, predicted: Ints, p: Floats | None) -> list[tuple[int, float]]:
    """Return the row index and predicted probability of the most confident misclassifications."""
    if p is None:
        return []
    confidence = classification.select_class_probabilities(predicted, p)
    error_indices = np.flatnonzero(y != predicted)
    order = np.argsort(-confidence[error_indices], kind="stable")
    top_indices = error_indices[order[:_MAX_MISCLASSIFICATIONS]]
    return [(int(row_index), float(confidence[row_index])) for row_index in top_indices]


def _find_truth_rows(
    predictions_file: PredictionsFile, truth: Table, id_column: str | None
) -> Ints | None:
    """Return each prediction's row in `truth`, or None if some id does not identify one row.

    Validation predicts a subset of the rows, and repeats a row that has a frequency weight.
    """
    ids = list(map(_normalize_id, predictions_file.table.read_cells(predictions_file.id_column)))
    true_cells = truth.read_cells(id_column) if id_column else _list_row_numbers(len(truth))
    true_ids = list(map(_normalize_id, true_cells))
    if ids == true_ids:
        return np.arange(len(ids))
    row_by_id = {true_id: row_index for row_index, true_id in enumerate(true_ids)}
    if len(row_by_id) < len(true_ids) or not row_by_id.keys() >= set(ids):
        return None
    return np.array([row_by_id[row_id] for row_id in ids])


def _match_rows(predictions_file: PredictionsFile, truth: Table, id_column: str | None) -> Ints:
    """Return, for each row of `truth`, the row index of its prediction."""
    row_count = len(predictions_file.table)
    ids = predictions_file.table.read_cells(predictions_file.id_column)
    if id_column is None and ids != _list_row_numbers(row_count):
        purpose = "to match rows by; see --id"
        id_column = find_identifier(truth) or truth.require_column(
            predictions_file.id_column, purpose
        )
    true_ids = truth.read_cells(id_column) if id_column else _list_row_numbers(len(truth))
    if ids == true_ids:
        return np.arange(row_count)
    ids, true_ids = (list(map(_normalize_id, side)) for side in (ids, true_ids))
    if ids == true_ids:
        return np.arange(row_count)
    row_by_id, true_id_set = dict(zip(ids, range(row_count), strict=True)), set(true_ids)
    sides = (
        (predictions_file.table, ids, row_by_id, true_id_set),
        (truth, true_ids, true_id_set, row_by_id),
    )
    for table, table_ids, distinct_ids, other_ids in sides:
        if len(distinct_ids) < len(table_ids):
            duplicate_id = Counter(table_ids).most_common(1)[0][0]
            problem = (
                f"the id {quote_text(duplicate_id)} occurs more than once; give each row its own"
            )
            raise table.create_error(problem, table_ids.index(duplicate_id))
        if unmatched := [row_id for row_id in table_ids if row_id not in other_ids]:
            raise table.create_error(
                f"{pluralize(len(unmatched), 'id')} unmatched in the other file "
                f"({format_list(map(quote_text, unmatched), 3)}); "
                "score predictions against the true labels of the same rows",
                table_ids.index(unmatched[0]),
            )
    return np.array([row_by_id[row_id] for row_id in true_ids])
