"""Chunked reading and scoring of the rows that a saved model predicts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from ..options.dialect import Dialect
from ..schema.drift import DriftDetector
from ..schema.identifiers import find_identifier
from ..schema.roles import DROPPED
from ..schema.schema import FeatureFrame
from ..table.csv.header import DEFAULT_ID
from ..table.table import Source, Table
from ..utils.arrays import Floats, Ints
from ..utils.diagnostics import Diagnostics
from .predictor import Predictor
from .unknown_levels import UnknownLevelCheck
lazy from ..ratings.history import RatingHistory
lazy from ..ratings.sides import SelfMatchFilter

_MAX_SCORES = 1_000_000  # Per chunk: rows × classes.


def merge_saved_dialect(model: Predictor, dialect: Dialect) -> Dialect:
    """Return `dialect` extended with the missing-value markers saved in `model`."""
    return (
        replace(dialect, na=(*dialect.na, *model.schema.na_values))
        if model.schema.na_values
        else dialect
    )


def override_date_format(model: Predictor, date_format: str | None) -> Predictor:
    """Return `model` with its date columns parsed by `date_format`, if one is given."""
    if not date_format:
        return model
    schema = model.schema
    history = schema.history and schema.history.with_date_format(date_format)
    date_features = [replace(feature, date_format=date_format) for feature in schema.date_features]
    return replace(model, schema=replace(schema, history=history, date_features=date_features))


class PredictionChunk(NamedTuple):
    """Consecutive input rows, with their features, predicted classes and scores."""

    table: Table
    inputs: FeatureFrame
    classes: Ints
    scores: Floats  # (modeled classes, rows)


def predict_chunks(
    model: Predictor,
    tables: Iterable[Table],
    diagnostics: Diagnostics,
    threshold: float | None = None,
    *,
    allow_unknown_levels: bool = False,
) -> Iterator[PredictionChunk]:
    """Yield the predictions of `model` for `tables`, in chunks of at most _MAX_SCORES scores.

    While a whole-file check may still fail, one chunk is buffered, so that a small file that
    fails produces no output. `allow_unknown_levels` disables the error of UnknownLevelCheck.
    """
    drift_detector, level_check = (
        DriftDetector(model.schema.drift_baselines),
        UnknownLevelCheck(model),
    )
    max_rows = _MAX_SCORES // len(model.classes)
    pending: list[PredictionChunk] = []
    for table in (table for input_table in tables for table in input_table.iter_chunks(max_rows)):
        yield from pending
        inputs = model.schema.read_features(table, diagnostics)
        drift_detector.add_chunk(inputs.numbers, inputs.row_count)
        level_check.update(inputs, table.origin)
        classes, scores = model.predict(inputs, diagnostics, threshold)
        is_finite = np.isfinite(scores).all(axis=0)
        if not is_finite.all():
            raise table.create_error(
                "a value here is too large to score; correct it", is_finite.argmin()
            )
        pending = [PredictionChunk(table, inputs, classes, scores)]
        if not (level_check.may_fail or model.schema.history):
            yield pending.pop()
    if not allow_unknown_levels:
        level_check.validate()
    yield from pending
    drift_detector.report_drift(diagnostics)


class PredictionInput:
    """The rows of `source` to predict, their id column, and the columns to `keep` in the output."""

    def __init__(
        self,
        model: Predictor,
        source: Source,
        id_column: str | None,
        keep: Sequence[str],
        diagnostics: Diagnostics,
    ) -> None:
        head, schema = source.head, model.schema
        self.source, self.selection = source, schema.select_columns(head)
        self._history, self.diagnostics = schema.history, diagnostics
        self.kept_columns = [head.require_column(name, "--keep") for name in keep]
        dropped = [name for name, reason in schema.excluded.items() if reason == DROPPED]
        used_columns = [
            *self.selection.inferred,
            *self.selection.text,
            *head.filter_existing([schema.target, *dropped]),
        ]
        self.id_column: str | None
        if id_column:
            self.id_column = head.require_column(id_column, "--id")
        else:
            training_id_column = head.find_column(schema.id_column) if schema.id_column else None
            self.id_column = training_id_column or find_identifier(head, excluding=used_columns)
        self.id_name = self.id_column or choose_row_number_name(head, schema.target)

    def iter_chunks(self) -> Iterator[Table]:
        """Yield the required columns in chunks. A ratings model gets only the fixture rows."""
        text_columns = [*self.selection.text, *filter(None, [self.id_column])]
        text_columns += [name for name in self.kept_columns if name not in self.selection.inferred]
        if self._history is None:
            return self.source.iter_chunks(replace(self.selection, text=text_columns))
        text_columns += self.source.head.filter_existing(self._history.layout.result_columns)
        text_columns += self.source.head.filter_existing(self._history.layout.odds.values())
        return self._iter_fixtures(
            self._history, self.source.iter_chunks(replace(self.selection, text=text_columns))
        )

    def _iter_fixtures(self, history: RatingHistory, tables: Iterator[Table]) -> Iterator[Table]:
        row_count = fixture_count = 0
        self_matches = SelfMatchFilter([history.layout.first, history.layout.second])
        for table in tables:
            fixtures = history.select_fixtures(table, self.diagnostics) if len(table) else table
            fixtures = fixtures.take(self_matches.select_rows(fixtures))
            row_count, fixture_count = row_count + len(table), fixture_count + len(fixtures)
            if len(fixtures):
                yield fixtures
        self_matches.validate(self.diagnostics)
        if row_count and not fixture_count:
            raise self.source.head.create_error(
                "no game here is later than the last result in the ratings history; add the "
                "fixtures, or score past games with logreg_train.py --holdout"
            )

    def get_ids(self, table: Table, row_offset: int) -> Sequence[str]:
        """Return the ids of `table` or, without an id column, row numbers from `row_offset`."""
        if self.id_column:
            return table.read_cells(self.id_column)
        return list(map(str, range(row_offset, row_offset + len(table))))


def choose_row_number_name(head: Table, target: str) -> str:
    """Return a name for the row number column that is neither `target` nor a column of `head`.

    Otherwise evaluation would match rows on the input column of that name.
    """
    names = chain([DEFAULT_ID, "Row"], (f"Row {number}" for number in count(2)))
    return next(name for name in names if name != target and not head.find_column(name))
