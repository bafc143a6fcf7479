"""The public Model class: prediction, explanation, evaluation and export."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from ..analysis.evaluation import EvaluateOptions, evaluate_predictions
from ..html_report.context import build_report_context, build_saved_model_context
from ..inference.coefficients import INTERCEPT, compute_coefficients, get_reference_class
from ..model import weights_file
from ..model.contributions import compute_contributions, select_explained_classes
from ..model.prediction import (
    PredictionChunk,
    choose_row_number_name,
    merge_saved_dialect,
    override_date_format,
    predict_chunks,
)
from ..model.predictions_file import build_prediction_columns
from ..model.predictor import Predictor
from ..model.sql import to_sql
from ..model.sql_dialects import SQL_DIALECTS
from ..options import parsers
from ..options.dialect import Dialect
from ..reports import evaluation_report
from ..reports.coefficient_report import build_coefficient_records
from ..reports.formatting import Record, collect_keys, to_json_compatible
from ..reports.training_report import TrainingReport
from ..table.frame import DataFrameSource
from ..table.table import Source
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.files import validate_output_path, validate_suffix, write_file
from ..utils.text import escape_unprintable, format_list
from .data import Data, emit_diagnostics_as_warnings, get_index, open_source
from .keywords import Path, ReadKeywords, format_path, parse_keywords
from .rows import Row, convert_row_to_frame
lazy from ..html_report.document import extract_fragment, render_document

if TYPE_CHECKING:
    _Series = pd.Series[Any]
else:  # pd.Series is not subscriptable at run time, when `inspect` evaluates annotations.
    _Series = pd.Series

_SourceOpener = Callable[[Dialect], Source]
_DEFAULT_READ_KEYWORDS = ReadKeywords()


class Model:
    """A trained model, as returned by `fit` or `load`.

    In every method, `data` is a pandas or polars DataFrame, a path, or a list of paths, and a
    per-row result keeps the index of a pandas frame. `read_options` are `encoding`, `sep`,
    `decimal`, `na`, `skip`, `header`, `ragged`, `quotes`, `sheet` and `date_format`, as in `fit`;
    and `allow_unknown_levels`, which accepts a categorical column that has none of its training
    levels.

    `predict`, `predict_proba` and `explain` also take one row, as a dict or a pandas Series keyed
    by column name. The result then has one row.
    """

    def __init__(
        self, model: Predictor, training_report: TrainingReport | None = None, as_text: bool = False
    ) -> None:
        """Wrap the predictor `model`. Use `fit` or `load` instead of calling this directly.

        `training_report` is None for a loaded model. `as_text` keeps the class labels as strings
        instead of converting them to numbers or booleans.
        """
        self._model, self._training_report = model, training_report
        self._classes = list(model.classes) if as_text else _infer_label_types(model.classes)

    @property
    def classes(self) -> list[Any]:
        """The class labels, sorted or in the order that an ordered Categorical declares."""
        return list(self._classes)

    @cached_property
    def report(self) -> dict[str, Any]:
        """The training report: the JSON document of `logreg_train.py --summary --format json`."""
        with np.errstate(all="ignore"):
            training_report = self._training_report
            document = (
                training_report.to_document(with_summary=True)
                if training_report
                else self._model.training.to_document()
            )
        return dict(to_json_compatible(document))

    def predict(
        self, data: Data | Row, threshold: float | None = None, **read_options: Any
    ) -> _Series:
        """Return the predicted class of each row of `data`, read with `read_options`.

        For two classes, `threshold` is the probability from which the positive class is predicted;
        it overrides the model's own.
        """
        data, threshold = convert_row_to_frame(data), _parse_threshold(threshold)
        with emit_diagnostics_as_warnings() as diagnostics:
            class_indices = [
                chunk.classes
                for chunk in self._iter_predictions(data, read_options, diagnostics, threshold)
            ]
        labels = self._labels.array.take(np.concatenate([np.arange(0), *class_indices]))
        return pd.Series(labels, index=get_index(data), name=self._model.schema.target, copy=False)

    def predict_proba(self, data: Data | Row, **read_options: Any) -> pd.DataFrame:
        """Return the probabilities for `data`, read with `read_options`, one column per class."""
        data = convert_row_to_frame(data)
        p = self._model.loss.compute_probabilities(self._compute_scores(data, read_options))
        return pd.DataFrame(p.T, index=get_index(data), columns=self._labels)

    def explain(self, data: Data | Row, **read_options: Any) -> pd.DataFrame:
        """Return the log-odds contributions for `data`, read with `read_options`.

        There is one column per term, then the intercept, and each row sums to its score. The score
        is that of the positive class of a binary model, or else of the row's predicted class.
        """
        data, model = convert_row_to_frame(data), self._model
        names = [*(encoder.name for encoder in model.design.encoders), INTERCEPT]
        baseline_scores = model.design.compute_baseline_scores(model.theta)[:, None]
        intercepts = model.loss.expand_to_all_classes(baseline_scores).ravel()
        blocks = [np.empty((len(names), 0))]
        with emit_diagnostics_as_warnings() as diagnostics:
            for chunk in self._iter_predictions(data, read_options, diagnostics):
                class_indices = select_explained_classes(model, chunk.classes)
                blocks.append(
                    np.vstack(
                        [
                            compute_contributions(model, chunk.inputs, class_indices),
                            intercepts[class_indices],
                        ]
                    )
                )
        return pd.DataFrame(np.hstack(blocks).T, index=get_index(data), columns=names)

    def evaluate(
        self,
        data: Data,
        *,
        group: str | None = None,
        independent: bool = False,
        **read_options: Any,
    ) -> dict[str, Any]:
        """Return the metrics on the labeled rows of `data`, read with `read_options`.

        The result is the JSON document of `logreg_evaluate.py --format json`. `group` names the
        cluster ID column for the confidence intervals, and `independent` disables cluster
        detection.
        """
        model, target = self._model, self._model.schema.target
        z = self._compute_scores(data, read_options)
        with emit_diagnostics_as_warnings() as diagnostics:
            label_source = self._open_source(
                data, parse_keywords(ReadKeywords, read_options), is_single_pass=False
            )
            if not z.shape[1]:
                raise label_source.head.create_error(
                    "there are no rows; evaluation needs labeled rows"
                )
            row_number_column = {
                choose_row_number_name(label_source.head, target): np.arange(z.shape[1])
            }
            prediction_columns = build_prediction_columns(
                target, model.classes, model.decide_classes(z), model.loss.compute_probabilities(z)
            )
            prediction_source = DataFrameSource(
                pd.DataFrame({**row_number_column, **prediction_columns}), Dialect(na=[""])
            )
            cost = model.training.cost
            options = EvaluateOptions(
                target=target,
                positive=model.positive if cost or model.loss.positive == 0 else None,
                cost=cost,
                group=group,
                independent=independent,
                ordered=model.loss.is_ordinal,
            )
            evaluation = evaluate_predictions(prediction_source, label_source, options, diagnostics)
        return dict(to_json_compatible(evaluation_report.build_document(evaluation)))

    def summary(self) -> pd.DataFrame:
        """Return the table of --summary, indexed by term, and by class if it has several."""
        table = pd.DataFrame(self._summary_records, columns=collect_keys(self._summary_records))
        has_multiple_classes = "class" in table and table["class"].nunique() > 1
        return table.set_index(["class", "term"] if has_multiple_classes else "term")

    def ratings(self) -> pd.DataFrame:
        """Return every team's rating, in descending order, for a model fitted with `teams`."""
        if self._model.schema.history is None:
            raise DslrError("this model rates no teams; train one with teams=")
        return pd.DataFrame(self._model.schema.history.rank_teams()).set_index("team")

    def to_sql(
        self,
        table: str,
        *,
        id: str | None = None,
        keep: str | Sequence[str] = (),
        threshold: float | None = None,
        dialect: str | None = None,
    ) -> str:
        """Return a SELECT that computes the class and probabilities of each row of `table`.

        `id` names the identifier column, and `keep` other columns to copy to the result.
        `threshold` is the decision threshold, as in `predict`. `dialect` is "sqlite", "duckdb",
        "postgres", "mysql", "spark", "bigquery", "snowflake" or "tsql", and needs the extra `sql`.
        The default is standard SQL.
        """
        if dialect is not None:
            dialect = parsers.parse_option(
                "dialect", parsers.create_choice_parser(*SQL_DIALECTS), dialect
            )
        kept_columns = parsers.parse_option("keep", parsers.parse_names, keep)
        return to_sql(
            self._model,
            table,
            id_column=id,
            keep=kept_columns,
            threshold=_parse_threshold(threshold),
            dialect=dialect,
        )

    @overload
    def to_html(self) -> str: ...

    @overload
    def to_html(self, path: Path) -> None: ...

    def to_html(self, path: Path | None = None) -> str | None:
        """Write the HTML report of `logreg_train.py --report` to `path`, or return it if None."""
        if path is None:
            return self._html
        output_path = parsers.parse_option("path", parsers.parse_report_path, format_path(path))
        validate_output_path(output_path, [])
        write_file(output_path, [self._html.encode()])
        return None

    def save(self, path: Path) -> None:
        """Write the model to `path` as a JSON weights file, which `load` reads."""
        validate_output_path(format_path(path), [])
        validate_suffix(format_path(path), ".json")
        write_file(format_path(path), [weights_file.dumps(self._model)])

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return extract_fragment(self._html)

    def __getstate__(self) -> dict[str, Any]:
        """Return plain data without training rows, so that later releases can load the pickle."""
        return {
            "weights": weights_file.serialize_model(self._model),
            "classes": self._classes,
            "report": self.report,
            "summary": self._summary_records,
            "text": self._text,
            "html": self._html,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._model = weights_file.deserialize_model(json.loads(state["weights"]), "the pickle")
        self._training_report, self._classes = None, state["classes"]
        self.report, self._summary_records = state["report"], state["summary"]
        self._text, self._html = state["text"], state["html"]

    @cached_property
    def _labels(self) -> pd.Index[Any]:
        return pd.Index(self._classes)

    @cached_property
    def _summary_records(self) -> list[Record]:
        with np.errstate(all="ignore"):
            return (
                self._training_report.summary.to_records()
                if self._training_report
                else _build_saved_model_records(self._model)
            )

    @cached_property
    def _text(self) -> str:
        with np.errstate(all="ignore"):
            training_report = self._training_report
            return (
                training_report.format_text(with_summary=True)
                if training_report
                else _format_saved_model(self._model)
            )

    @cached_property
    def _html(self) -> str:
        with np.errstate(all="ignore"):
            return render_document(
                build_report_context(self._training_report)
                if self._training_report
                else build_saved_model_context(self._model)
            )

    def _compute_scores(self, data: Data, read_options: dict[str, Any]) -> Floats:
        with emit_diagnostics_as_warnings() as diagnostics:
            return self._collect_scores(data, read_options, diagnostics)

    def _collect_scores(
        self, data: Data | _SourceOpener, read_options: dict[str, Any], diagnostics: Diagnostics
    ) -> Floats:
        score_blocks = [
            chunk.scores for chunk in self._iter_predictions(data, read_options, diagnostics)
        ]
        return np.hstack([np.empty((len(self._model.theta), 0)), *score_blocks])

    def _iter_predictions(
        self,
        data: Data | _SourceOpener,
        read_options: dict[str, Any],
        diagnostics: Diagnostics,
        threshold: float | None = None,
    ) -> Iterator[PredictionChunk]:
        keywords = (
            parse_keywords(ReadKeywords, read_options) if read_options else _DEFAULT_READ_KEYWORDS
        )
        model = override_date_format(self._model, keywords.date_format)
        source = self._open_source(data, keywords, is_single_pass=True)
        chunks = source.iter_chunks(model.schema.select_columns(source.head))
        allow_unknown_levels = keywords.allow_unknown_levels
        yield from predict_chunks(
            model, chunks, diagnostics, threshold, allow_unknown_levels=allow_unknown_levels
        )
        diagnostics.extend(source.diagnostics)

    def _open_source(
        self, data: Data | _SourceOpener, requested_dialect: Dialect, is_single_pass: bool
    ) -> Source:
        dialect = merge_saved_dialect(self._model, requested_dialect)
        return data(dialect) if callable(data) else open_source(data, dialect, is_single_pass)


def _parse_threshold(threshold: float | None) -> float | None:
    return (
        None
        if threshold is None
        else parsers.parse_option("threshold", parsers.parse_probability, threshold)
    )


def _infer_label_types(classes: Sequence[str]) -> list[Any]:
    """Convert `classes` to int, float or bool if they round-trip: 0 and 1 do, 01 and 02 do not."""
    for convert in (int, float, {"True": True, "False": False}.__getitem__):
        try:
            labels = list(map(convert, classes))
        except ValueError, KeyError:
            continue
        if list(map(str, labels)) == list(classes):
            return labels
    return list(classes)


def _build_saved_model_records(model: Predictor) -> list[Record]:
    """Return the summary records of a loaded `model`. Intervals would need the training rows."""
    if model.training.terms is not None:
        return [term.to_document() for term in model.training.terms]
    return build_coefficient_records(
        compute_coefficients(model), get_reference_class(model), model.is_penalized
    )


def _format_saved_model(model: Predictor) -> str:
    features = format_list(encoder.name for encoder in model.design.encoders)
    return escape_unprintable(
        f"A model of {model.schema.target} ({format_list(model.classes)}) from {features}"
    )
