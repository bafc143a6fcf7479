"""Schema inference, run once on the labeled rows outside the holdout."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from ..options.columns import ColumnOptions
from ..options.training import Options
from ..schema.derived import DerivedColumn, find_final_columns, fit_derived_columns
from ..schema.identifiers import find_identifier
from ..schema.labels import encode_labels
from ..schema.roles import IDENTIFIER, NUMBER, Roles, assign_roles, warn_about_possible_identifiers
from ..schema.schema import Schema, fit_schema, mask_operand_sentinels
from ..table.table import Table
from ..utils.diagnostics import Diagnostics
from ..utils.text import format_list, quote_text
from .loading import ODDS, SCORE, LabeledTable
lazy from ..schema.text_date_detection import (
    FeatureRequest,
    TextAndDateFeatures,
    detect_text_and_date_features,
)


def infer_schema(
    labeled_table: LabeledTable,
    options: Options,
    diagnostics: Diagnostics,
    for_plotting: bool = False,
) -> Schema:
    """Infer the features, classes and ID column of `labeled_table` under `options`.

    `for_plotting` infers a schema for plotting: outliers and sentinel values are kept so that they
    are visible, and text and date features are not detected. Warnings go to `diagnostics`.
    """
    counts = labeled_table.metadata.counts
    labels = encode_labels(labeled_table.table, labeled_table.target, diagnostics, counts)
    definitions = [DerivedColumn(name, expression) for name, expression in options.derive]
    categorical_columns = labeled_table.table.filter_existing(options.columns.categorical)
    unmasked_columns = (
        labeled_table.table.names
        if for_plotting
        else labeled_table.table.filter_existing(options.columns.numeric)
    )
    masked_table = mask_operand_sentinels(
        labeled_table.table, definitions, labels, counts, unmasked_columns
    )
    table, derived = fit_derived_columns(
        masked_table, definitions, labeled_table.target, categorical_columns
    )
    if labeled_table.history:
        _validate_derived_inputs(labeled_table, table, derived)
    requested_columns = _resolve_text_and_date_columns(table, options, labeled_table.reserved)
    roles = assign_roles(
        table,
        _build_column_options(labeled_table, options, derived),
        {**labeled_table.reserved, **requested_columns},
        counts,
    )
    text_and_dates = (
        None
        if for_plotting
        else _detect_text_and_dates(table, roles, options, requested_columns, labeled_table)
    )
    if text_and_dates:
        roles = roles.drop_columns(text_and_dates.columns)
    if not (options.named_features or for_plotting):
        numeric_columns = (name for name in table.columns if roles.features.get(name) == NUMBER)
        warn_about_possible_identifiers(
            table, (name for name in numeric_columns if name not in unmasked_columns), diagnostics
        )
    schema = fit_schema(
        table,
        labeled_table.target,
        labels,
        roles,
        diagnostics,
        derived=derived,
        counts=counts,
        unmasked_columns=unmasked_columns,
    )
    if text_and_dates:
        schema = text_and_dates.add_to_schema(schema, table)
    if not (schema.features or schema.tokenizers):
        reasons = format_list((f"{name} ({reason})" for name, reason in roles.excluded.items()), 8)
        raise table.create_error(
            f"no usable feature among {reasons}; add one, or name some with --features"
        )
    reserved_columns = [name for name, role in labeled_table.reserved.items() if role != IDENTIFIER]
    non_id_columns = {
        *roles.features,
        *reserved_columns,
        *table.filter_existing(options.columns.drop),
    }
    id_column = labeled_table.id_column or find_identifier(table, non_id_columns)
    return replace(schema, id_column=id_column, history=labeled_table.history)


def _resolve_text_and_date_columns(
    table: Table, options: Options, reserved: Mapping[str, str]
) -> dict[str, str]:
    """Map each column named by --text or --calendar to that option."""
    requested_columns = {}
    for option, names in (("--text", options.text), ("--calendar", options.calendar)):
        for name in (table.require_column(name, f"in {option}") for name in names):
            if name in reserved or name in table.computed_columns:
                role = reserved.get(name, "derived column")
                raise table.create_error(
                    f"{quote_text(name)} is the {role}; take it out of {option}"
                )
            if name not in table.filter_existing(options.columns.drop):
                requested_columns[name] = option
    return requested_columns


def _detect_text_and_dates(
    table: Table,
    roles: Roles,
    options: Options,
    requested_columns: Mapping[str, str],
    labeled_table: LabeledTable,
) -> TextAndDateFeatures | None:
    """Detect text and date features. With feature selection, skip that unless some are requested.

    Hogwarts' default run selects features, so its names and birthdays stay unused.
    """
    if options.selects_features and not requested_columns:
        return None
    typed_columns = table.filter_existing([*options.columns.categorical, *options.columns.numeric])
    request = FeatureRequest(
        text=[name for name, option in requested_columns.items() if option == "--text"],
        calendar=[name for name, option in requested_columns.items() if option == "--calendar"],
        named=[
            name
            for name in table.filter_existing(options.named_features)
            if name not in typed_columns
        ],
        categorical=[
            *typed_columns,
            *table.filter_existing(chain(dict(options.reference), *options.interact)),
        ],
        includes_all=options.flexible,
        date_format=options.date_format,
    )
    return detect_text_and_date_features(
        table, roles, request, labeled_table.reserved, labeled_table.metadata.groups
    )


def _build_column_options(
    labeled_table: LabeledTable, options: Options, derived: Sequence[DerivedColumn]
) -> ColumnOptions:
    """Return the column options. Computed columns are features even if --features omits them.

    Results files have many columns that are known only after the game, so --teams uses no others.
    """
    if not (options.named_features or labeled_table.history):
        return options
    text_and_date_columns = labeled_table.table.filter_existing([*options.text, *options.calendar])
    named_features = [
        name
        for name in options.named_features
        if labeled_table.table.find_column(name) not in text_and_date_columns
    ]
    if options.is_symmetric:  # Their side differences are among the computed columns.
        named_features = []
    features = (
        *labeled_table.table.computed_columns,
        *named_features,
        *find_final_columns(derived),
    )
    if not features:  # --features names only text and date columns, so drop the others.
        return ColumnOptions(
            drop=[name for name in labeled_table.table.names if name not in text_and_date_columns]
        )
    return ColumnOptions(
        features, options.columns.drop, options.columns.categorical, options.columns.numeric
    )


def _validate_derived_inputs(
    labeled_table: LabeledTable, table: Table, derived: Sequence[DerivedColumn]
) -> None:
    for definition in derived:
        inputs = (definition.resolve_column(table, leaf) for leaf in definition.inputs)
        input_roles = set(map(labeled_table.reserved.get, inputs))
        if ODDS in input_roles:
            raise table.create_error(
                f"{quote_text(definition.name)} is derived from a game's own --odds, which are the "
                "model's benchmark; use other columns"
            )
        if SCORE in input_roles:
            raise table.create_error(
                f"{quote_text(definition.name)} is derived from a score, which would leak the "
                "target; use other columns"
            )
