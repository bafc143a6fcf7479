"""Migration of older weights files to the current format, with unchanged predictions."""

import math

from ..table.categorical import MISSING_LEVEL
from ..utils.json_fields import (
    Document,
    get_field,
    get_list_field,
    get_names_field,
    get_nullable_field,
    require_field,
)


def migrate_document(document: Document, version: int) -> Document:
    """Return `document`, of format `version`, in the current format. It may be mutated."""
    for migrate in (_migrate_version_1, _migrate_version_2, _migrate_version_3)[version - 1 :]:
        document = migrate(document)
    return document


def _migrate_version_3(document: Document) -> Document:
    """Convert to version 4. Version 3 had no winsorization and no cluster counts per token."""
    for feature in get_list_field(document, "features", dict):
        if feature.get("role") == "number":
            feature["clip"] = [None, None]
        elif feature.get("role") == "product":
            for factor in get_list_field(feature, "factors", dict):
                factor["clip"] = [None, None]
        elif feature.get("role") == "words":
            feature |= {"tokenizer": 1, "displayable": []}
    for date_feature in get_list_field(document, "calendars", dict):
        date_feature["years_ahead"] = 10
    return dict(document, multi_selects=[], variants={})


def _migrate_version_2(document: Document) -> Document:
    """Convert to version 3. Version 2 had no per-column sentinels and no drift baselines."""
    formats = get_field(document, "numbers", dict)
    numbers: Document = {name: get_field(formats, name, dict) | {"markers": []} for name in formats}
    history = get_nullable_field(document, "history", dict)
    if history:
        history = history | {"result_columns": [], "active_days": 120, "winner_first": False}
        history |= {"neutral": None, "rate_by": None, "odds": {}, "results": {}}
        history |= {"side_columns": {}}
    return dict(document, numbers=numbers, usual={}, calendars=[], history=history)


def _migrate_version_1(document: Document) -> Document:
    """Convert to version 2. Version 1 had no number formats, and multiclass was one-vs-all."""
    migrated: Document = dict(
        document, multiclass="one-vs-all", threshold=0.5, numbers={}, history=None
    )
    for feature in get_list_field(migrated, "features", dict):
        name = get_field(feature, "name", str)
        if feature.get("role") == "category":
            feature["reference"] = get_names_field(feature, "levels")[0]
            for model in get_list_field(migrated, "models", dict):
                _unstandardize_level_weights(feature, model)
        else:
            max_magnitude = abs(get_field(feature, "centre", float)) + 5 * get_field(
                feature, "scale", float
            )
            migrated["numbers"][name] = {
                "decimal": None,
                "grouped": False,
                "unit": "",
                "largest": min(max_magnitude, 1e308),
            }
    return migrated


def _unstandardize_level_weights(feature: Document, model: Document) -> None:
    """Convert the weights of the categorical `feature` in `model` to those of 0/1 indicators.

    Version 1 encoded a level of proportion p as (indicator − p) / √(p·(1 − p)), and had no term
    for the first level.
    """
    weights, levels = get_field(model, "weights", dict), feature["levels"]
    reference_term, *terms = (f"{feature['name']}={level or MISSING_LEVEL}" for level in levels)
    proportions = get_list_field(feature, "shares", float, len(levels))[1:]
    require_field(all(0 < proportion < 1 for proportion in proportions), "shares")
    weights[reference_term] = 0.0
    for term, proportion in zip(terms, proportions, strict=True):
        weights[term] = get_field(weights, term, float) / math.sqrt(proportion * (1 - proportion))
        model["intercept"] = get_field(model, "intercept", float) - weights[term] * proportion
