"""Writing and reading a predictions file: an id, a label, and optional P(class) columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..schema.identifiers import has_counter_name, has_identifier_name
from ..table.categorical import CategoricalArray, map_label_variants
from ..table.csv import writer
from ..table.sheet import Sheet
from ..table.table import ColumnSelection, Source, Table
from ..table.typed_column import TypedColumn, create_row_numbers
from ..utils.arrays import Floats, Ints
from ..utils.text import find_name, format_list, quote_text
from .prediction import PredictionChunk, PredictionInput
from .predictor import Predictor
lazy from ..ratings.fixture_odds import build_odds_columns
lazy from .contributions import find_top_reasons

_PROBABILITY_SUM_TOLERANCE = 0.011  # Another tool's probabilities may have only two decimals.


def build_prediction_columns(
    target: str, classes: Sequence[str], predicted: Ints, p: Floats | None
) -> dict[str, Sequence[str] | Floats]:
    """Return the `target` column of `predicted` labels, and a P(class) column per row of `p`.

    `predicted` indexes `classes`. `p` has shape (classes, n), or is None for labels only.
    """
    columns: dict[str, Sequence[str] | Floats] = {
        target: CategoricalArray(predicted, classes).to_list()
    }
    if p is not None:
        columns |= {f"P({name})": values for name, values in zip(classes, p, strict=True)}
    return columns


def rename_kept_column(name: str, reserved_names: Collection[str]) -> str:
    """Return `name`, suffixed with " (input)" until it differs from all `reserved_names`.

    Otherwise a copied column of true labels would overwrite the predicted labels.
    """
    return (
        rename_kept_column(f"{name} (input)", reserved_names)
        if find_name(name, reserved_names)
        else name
    )


@dataclass
class SheetBuilder:
    """Turns consecutive chunks of predictions into the rows of the output file."""

    model: Predictor
    prediction_input: PredictionInput
    with_probabilities: bool
    reason_count: int | None
    row_count: int = 0  # Of the chunks so far.

    def build_sheet(self, chunk: PredictionChunk) -> Sheet:
        """Return the output rows of `chunk`, and advance `row_count`."""
        model, prediction_input = self.model, self.prediction_input
        p = model.loss.compute_probabilities(chunk.scores) if self.with_probabilities else None
        predictions = build_prediction_columns(model.schema.target, model.classes, chunk.classes, p)
        ids = prediction_input.get_ids(chunk.table, self.row_count)
        id_name = rename_kept_column(prediction_input.id_name, predictions)
        columns = {id_name: ids} | predictions
        typed_columns: dict[str, TypedColumn | None] = {
            id_name: chunk.table.get_typed_column(prediction_input.id_column)
            if prediction_input.id_column
            else create_row_numbers(self.row_count + np.arange(len(ids)))
        }
        if self.reason_count:
            reasons = find_top_reasons(model, chunk.inputs, chunk.classes, self.reason_count)
            for rank, reason in enumerate(reasons, start=1):
                columns[rename_kept_column(f"Reason {rank}", columns)] = reason.descriptions
                columns[rename_kept_column(f"Points {rank}", columns)] = reason.contributions
        for name in prediction_input.kept_columns:
            output_name = rename_kept_column(name, columns)
            columns[output_name] = chunk.table.read_cells(name)
            typed_columns[output_name] = chunk.table.get_typed_column(name)
        if model.schema.history and p is not None:
            odds_columns = build_odds_columns(
                chunk.table, model.schema.history.layout, model.classes, p
            )
            columns |= {
                name: values for name, values in odds_columns.items() if name not in columns
            }
        self.row_count += len(chunk.table)
        return Sheet(columns, typed_columns, prediction_input.diagnostics)


@dataclass(frozen=True)
class PredictionsFile:
    """A parsed predictions file. `probabilities` is keyed by class label, and may be empty."""

    table: Table
    id_column: str
    target: str
    labels: CategoricalArray
    probabilities: dict[str, Floats]
    true_label_column: str | None  # True labels copied by --keep, or by training's --predictions.


def read_predictions(
    source: Source, truth: Table | None, target: str | None, id_column: str | None
) -> PredictionsFile:
    """Parse the predictions file `source`. `target` and `id_column` are inferred if None.

    If several columns could hold the labels, the one that `truth` also has is used.
    """
    head = source.head
    probability_columns = find_probability_columns(head)
    other_columns = [name for name in head.names if name not in probability_columns.values()]
    # This package also writes reasons and copied columns, but only after the probabilities.
    output_indices = [
        head.names.index(name)
        for name in head.filter_existing([*probability_columns.values(), "Reason 1"])
    ]
    if output_indices and min(output_indices) == 2:
        other_columns = list(
            dict.fromkeys([*other_columns[:2], *head.filter_existing([id_column, target])])
        )
    id_like = [
        name for name in other_columns if has_identifier_name(name) or has_counter_name(head, name)
    ]
    id_candidates = [*head.filter_existing([id_column]), *id_like, *other_columns]
    label_candidates = head.filter_existing([target]) or [
        name for name in other_columns if name != id_candidates[0]
    ]
    if len(label_candidates) > 1:
        label_candidates = [
            name
            for name in label_candidates
            if (truth and truth.find_column(name)) or head.find_column(f"{name} (input)")
        ]
    if len(label_candidates) != 1 or len(other_columns) < 2:
        raise head.create_error(
            "expected an id and a predicted label, but the columns are "
            f"{format_list(head.names, 5)}; give the predictions first, or name their column with "
            "--target"
        )
    target, id_column = (
        label_candidates[0],
        next(name for name in id_candidates if name != label_candidates[0]),
    )
    true_label_columns = head.filter_existing([f"{target} (input)"])
    # The last row is always a prediction, even if its id or label reads like "Total".
    table = source.read_table(
        ColumnSelection(
            probability_columns.values(),
            [target, id_column, *true_label_columns],
            known_labels=None,
        )
    )
    labels = unescape_labels(table.read_verbatim_text(target))
    if (is_blank := labels.is_in([""])).any():
        problem = f"no prediction in column {quote_text(target)}; every row needs one"
        raise table.create_error(problem, is_blank.argmax())
    probability_columns = {
        writer.unescape_cell(label): name for label, name in probability_columns.items()
    }
    label_mapping = map_label_variants(labels.levels, probability_columns)
    probabilities = {
        label_mapping.get(label, label): table.read_numbers(name)
        for label, name in probability_columns.items()
    }
    if probabilities:
        _validate_probabilities(table, np.array(list(probabilities.values())))
    return PredictionsFile(
        table, id_column, target, labels, probabilities, next(iter(true_label_columns), None)
    )


def find_probability_columns(table: Table) -> dict[str, str]:
    """Return the names of the P(class) columns of `table`, keyed by class label."""
    matches = (re.fullmatch(r"(?is)P\((.*)\)", name) for name in table.names)
    return {match[1]: match[0] for match in matches if match}


def unescape_labels(labels: CategoricalArray) -> CategoricalArray:
    """Return `labels` without the CSV writer's escaping of spreadsheet formulas."""
    return labels.rename_levels(
        {level: writer.unescape_cell(level) for level in labels.levels if "'" in level}
    )


def _validate_probabilities(table: Table, p: Floats) -> None:
    is_in_range = ((p >= 0) & (p <= 1)).all(axis=0)
    is_normalized = np.abs(p.sum(axis=0) - 1) < _PROBABILITY_SUM_TOLERANCE
    is_valid = is_in_range & is_normalized
    if not is_valid.all():
        raise table.create_error(
            "these probabilities do not lie in 0 to 1 and sum to 1; predict again with --proba",
            is_valid.argmin(),
        )
