"""Saving and loading weights.json. docs/weights.md describes the format."""

import json
import math

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.design import Design
from ..encoders.encoder import Encoder
from ..encoders.numeric import MissingIndicator, NumericEncoder
from ..encoders.products import ProductEncoder
from ..encoders.splines import SplineEncoder, TensorProductEncoder
from ..encoders.tails import TailEncoder
from ..encoders.text import TextEncoder
from ..schema.date_features import DateFeatures
from ..schema.derived import DerivedColumn
from ..schema.drift import DriftBaseline
from ..schema.expressions import parse_expression
from ..schema.labels import MAX_CLASSES
from ..schema.schema import Schema
from ..solvers.losses import Binary, Loss, OneVsAll, Softmax
from ..solvers.ordinal import Ordinal
from ..table.number_format import NumberFormat
from ..utils.errors import DslrError
from ..utils.json_fields import (
    Document,
    InvalidFieldError,
    get_field,
    get_list_field,
    get_names_field,
    get_nullable_field,
    require_field,
)
from .migration import migrate_document
from .predictor import Predictor
from .training_record import TrainingRecord
lazy from ..ratings.history import RatingHistory
lazy from ..schema.multi_select import MultiSelect

FORMAT, VERSION = "dslr-weights", 4
_MAX_MB = 64
_MAX_BYTES = _MAX_MB << 20
_ENCODERS: dict[str, type[Encoder]] = {
    encoder_type.role: encoder_type
    for encoder_type in (
        NumericEncoder,
        MissingIndicator,
        TailEncoder,
        CategoricalEncoder,
        SplineEncoder,
        TensorProductEncoder,
        ProductEncoder,
        TextEncoder,
    )
}


def _create_load_error(problem: str) -> DslrError:
    return DslrError(f"{problem}; make one with logreg_train.py")


def serialize_model(model: Predictor) -> str:
    """Return the JSON text of the weights file of `model`."""
    schema = model.schema
    document = {
        "format": FORMAT,
        "version": VERSION,
        "target": schema.target,
        "classes": schema.classes,
        "positive": model.positive,
        "multiclass": None if model.positive else model.loss.name,
        "cuts": model.loss.cutpoints or None,
        "threshold": model.threshold,
        "id": schema.id_column,
        "missing_markers": schema.na_values,
        "variants": schema.variant_spellings,
        "numbers": {
            name: _serialize_number_format(number_format)
            for name, number_format in schema.formats.items()
        },
        "usual": {
            name: _serialize_drift_baseline(baseline)
            for name, baseline in schema.drift_baselines.items()
        },
        "derived": [
            {"name": column.name, "expression": column.expression, "spellings": column.spellings}
            for column in schema.derived
        ],
        "calendars": [
            {"column": date.column, "form": date.date_format, "years_ahead": date.years_ahead}
            for date in schema.date_features
        ],
        "multi_selects": [
            {"column": multi_select.column, "items": multi_select.items}
            for multi_select in schema.multi_selects
        ],
        "history": schema.history.to_document() if schema.history else None,
        "features": [
            {"role": encoder.role, **encoder.to_document()} for encoder in model.design.encoders
        ],
        "left_out": schema.excluded,
        "models": [
            {
                "class": name,
                "intercept": float(row[0]),
                "weights": {
                    term: weight
                    for encoder, span in model.design
                    for term, weight in encoder.serialize_weights(row[span]).items()
                },
            }
            for name, row in zip(model.modeled_classes, model.theta, strict=True)
        ],
        "training": model.training.to_document(),
    }
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _serialize_number_format(number_format: NumberFormat) -> Document:
    return {
        "decimal": number_format.decimal,
        "grouped": number_format.has_thousands_separator,
        "unit": number_format.unit,
        "largest": number_format.max_magnitude if number_format.max_magnitude < math.inf else None,
        "markers": number_format.sentinels,
    }


def _serialize_drift_baseline(baseline: DriftBaseline) -> Document:
    return {
        "centre": baseline.center,
        "log_size": baseline.mean_log_magnitude,
        "log_spread": baseline.mean_log_deviation,
    }


def dumps(model: Predictor) -> bytes:
    """Return the weights file of `model` as UTF-8. Raise DslrError if it exceeds _MAX_MB."""
    content = serialize_model(model).encode(errors="backslashreplace")
    if len(content) > _MAX_BYTES:
        raise DslrError(f"the weights file would exceed {_MAX_MB} MB; use fewer --features")
    return content


def load_model(path: str) -> Predictor:
    """Return the model in the weights file at `path`."""
    return deserialize_model(_read_document(path), path)


def deserialize_model(document: Document, path: str) -> Predictor:
    """Return the model of a weights `document` of any version. Errors name `path`."""
    try:
        version = get_field(document, "version", int)
        if version > VERSION:
            raise DslrError(
                f"{path}: format version {version} is newer than this release reads ({VERSION}); "
                "upgrade dslr-logreg, or train again"
            )
        require_field(version >= 1, "version")
        return _build_predictor(migrate_document(document, version))
    except InvalidFieldError as error:
        raise _create_load_error(
            f"{path}: damaged weights file ('{error}' is missing or invalid)"
        ) from error


def _read_document(path: str) -> Document:
    try:
        with open(path, "rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise _create_load_error(f"{path}: too large to be a weights file (over {_MAX_MB} MB)")
        document = json.loads(content)
    except OSError as error:
        raise _create_load_error(
            f"cannot read the weights file {path}: {error.strerror}"
        ) from error
    except RecursionError as error:
        raise _create_load_error(f"{path}: too deeply nested to be a weights file") from error
    except ValueError as error:
        raise _create_load_error(
            f"{path}: truncated, or not a JSON weights file ({error})"
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise _create_load_error(f"{path}: not a DSLR weights file")
    return document


def _build_predictor(document: Document) -> Predictor:
    classes = get_names_field(document, "classes")
    require_field(2 <= len(classes) <= MAX_CLASSES and all(classes), "classes")
    loss = _deserialize_loss(document, classes)
    design = Design(
        [_deserialize_encoder(item) for item in get_list_field(document, "features", dict)]
    )
    try:
        design.validate_limits()
    except DslrError as error:
        raise InvalidFieldError("features") from error
    input_levels = [item for encoder in design.encoders for item in encoder.input_levels.items()]
    features = dict(reversed(input_levels))  # Keep the first: interactions may omit levels.
    numeric_names = {name for name, levels in input_levels if levels is None}
    categorical_names = {name for name, levels in input_levels if levels is not None}
    tokenizers = {
        encoder.name: encoder.tokenizer for encoder, _ in design.select_encoders(TextEncoder)
    }
    require_field(design.encoders and numeric_names.isdisjoint(categorical_names), "features")
    formats, history = (
        get_field(document, "numbers", dict),
        get_nullable_field(document, "history", dict),
    )
    require_field(
        all(
            0 <= get_field(item, "years_ahead", int) < 100
            for item in get_list_field(document, "calendars", dict)
        ),
        "years_ahead",
    )
    baselines, variants = get_field(document, "usual", dict), get_field(document, "variants", dict)
    require_field(numeric_names.issuperset(baselines), "usual")
    schema = Schema(
        target=get_field(document, "target", str),
        classes=classes,
        features=features,
        formats={
            name: _deserialize_number_format(get_field(formats, name, dict)) for name in formats
        },
        derived=[
            _deserialize_derived_column(item) for item in get_list_field(document, "derived", dict)
        ],
        id_column=get_nullable_field(document, "id", str),
        na_values=get_list_field(document, "missing_markers", str),
        drift_baselines={
            name: _deserialize_drift_baseline(get_field(baselines, name, dict))
            for name in baselines
        },
        tokenizers=tokenizers,
        variant_spellings={name: get_list_field(variants, name, str) for name in variants},
        date_features=[
            DateFeatures(
                get_field(item, "column", str),
                get_field(item, "form", str),
                get_field(item, "years_ahead", int),
            )
            for item in get_list_field(document, "calendars", dict)
        ],
        multi_selects=[
            MultiSelect(get_field(item, "column", str), get_list_field(item, "items", str))
            for item in get_list_field(document, "multi_selects", dict)
        ],
        excluded=get_field(document, "left_out", dict),
        history=None if history is None else _deserialize_history(history),
    )
    models = get_list_field(document, "models", dict)
    require_field(
        [item.get("class") for item in models]
        == [classes[index] for index in loss.modeled_classes],
        "models",
    )
    theta = np.zeros((len(models), design.width))
    for row, item in zip(theta, models, strict=True):
        row[0], weights = get_field(item, "intercept", float), get_field(item, "weights", dict)
        for encoder, span in design:
            row[span] = encoder.deserialize_weights(weights)
    threshold = get_field(document, "threshold", float)
    require_field(0 < threshold < 1, "threshold")
    training = TrainingRecord.from_document(get_field(document, "training", dict))
    return Predictor(schema, design, loss, design.complete_weights(theta), threshold, training)


def _deserialize_loss(document: Document, classes: list[str]) -> Loss:
    positive = get_nullable_field(document, "positive", str)
    multiclass = get_nullable_field(document, "multiclass", str)
    if multiclass == Ordinal.name:
        cutpoints = get_list_field(document, "cuts", float, len(classes) - 1)
        require_field(cutpoints == sorted(set(cutpoints)), "cuts")
        return Ordinal(tuple(cutpoints))
    if len(classes) == 2:
        require_field(positive in classes, "positive")
        return Binary(classes.index(str(positive)))
    require_field(positive is None, "positive")
    require_field(multiclass in (Softmax.name, OneVsAll.name), "multiclass")
    return (Softmax if multiclass == Softmax.name else OneVsAll)(len(classes))


def _deserialize_encoder(document: Document) -> Encoder:
    require_field(get_field(document, "role", str) in _ENCODERS, "role")
    return _ENCODERS[document["role"]].from_document(document)


def _deserialize_number_format(document: Document) -> NumberFormat:
    decimal, max_magnitude = (
        get_nullable_field(document, "decimal", str),
        get_nullable_field(document, "largest", float),
    )
    require_field(decimal in (None, ".", ","), "decimal")
    return NumberFormat(
        decimal=decimal,
        has_thousands_separator=get_field(document, "grouped", bool),
        unit=get_field(document, "unit", str),
        max_magnitude=math.inf if max_magnitude is None else max_magnitude,
        sentinels=tuple(get_list_field(document, "markers", float)),
    )


def _deserialize_history(document: Document) -> RatingHistory:
    return RatingHistory.from_document(document)


def _deserialize_drift_baseline(document: Document) -> DriftBaseline:
    return DriftBaseline(
        *(get_field(document, key, float) for key in ("centre", "log_size", "log_spread"))
    )


def _deserialize_derived_column(document: Document) -> DerivedColumn:
    spellings, expression = (
        get_field(document, "spellings", dict),
        get_field(document, "expression", str),
    )
    try:
        parse_expression(expression)
    except DslrError as error:
        raise InvalidFieldError("expression") from error
    spellings = {name: get_list_field(spellings, name, str) for name in spellings}
    return DerivedColumn(get_field(document, "name", str), expression, spellings)
