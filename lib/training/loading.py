"""Reading of a source into a LabeledTable, and of that into a Dataset under a schema."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ..options.training import Options
from ..schema.clusters import (
    Clusters,
    cluster_by_column,
    cluster_by_identifiers,
    cluster_duplicate_rows,
)
from ..schema.derived import DerivedColumn
from ..schema.expressions import TextMatch
from ..schema.identifiers import may_be_identifier
from ..schema.labels import (
    encode_labels,
    resolve_target_column,
    select_labeled_rows,
    validate_class_count,
)
from ..schema.level_orders import apply_level_orders, require_class_order
from ..schema.roles import IDENTIFIER, can_defer_parsing
from ..schema.schema import Schema
from ..table.categorical import CategoricalArray, align_labels, sort_levels
from ..table.dates import read_days
from ..table.na_values import validate_na_columns
from ..table.table import ColumnSelection, Source, Table
from ..utils.arrays import Floats, Ints
from ..utils.diagnostics import Diagnostics
from ..utils.errors import DslrError
from ..utils.text import quote_text
from .dataset import Dataset, SampleMetadata
lazy from .games import add_rating_features, drop_self_matches, read_played_games

if TYPE_CHECKING:
    from ..ratings.history import RatingHistory

SCORE, ODDS = "score", "odds"
_RESERVED_ROLES = {
    "id": IDENTIFIER,
    "group": "group",
    "weight": "row weight",
    "count": "count",
    "date": "date",
}


@dataclass(frozen=True)
class LabeledTable:
    """The labeled rows of a table, before the feature columns are assigned roles."""

    table: Table
    metadata: SampleMetadata
    target: str
    reserved: Mapping[str, str]  # The role of each non-feature column.
    id_column: str | None
    history: RatingHistory | None = None

    def take(self, row_indices: Ints) -> LabeledTable:
        """Return the rows at `row_indices`."""
        return replace(
            self, table=self.table.take(row_indices), metadata=self.metadata.take(row_indices)
        )


def read_labeled_table(source: Source, options: Options, diagnostics: Diagnostics) -> LabeledTable:
    """Read the labeled rows of `source`, with the weights, dates and clusters in `options`.

    With --teams, the rating features are added. Warnings go to `diagnostics`.
    """
    head = source.head
    validate_na_columns(head.origin.na_values, head.names)
    target = None if options.derives_target else resolve_target_column(head, options.target_name)
    columns_by_option = {
        option: head.require_column(name, f"--{option}")
        for option in _RESERVED_ROLES
        if (name := getattr(options, option))
    }
    if target in columns_by_option.values():
        raise DslrError("the target cannot also be --id, --group, --weight, --count or --date")
    selection = _select_columns(head, options, target, columns_by_option)
    table = apply_level_orders(source.read_table(selection), options.columns.order, diagnostics)
    diagnostics.extend(source.diagnostics)
    if options.scores or options.winner_first:
        table, target = read_played_games(table, target, options, diagnostics)
    assert target is not None
    table = select_labeled_rows(table, target, diagnostics)
    if options.teams:
        table = drop_self_matches(table, options, diagnostics)
    weights, counts = (
        _read_row_weights(table, columns_by_option.get(option), option)
        for option in ("weight", "count")
    )
    allows_count = counts is None and not (options.teams or options.has_absolute_weights)
    if weights is not None and allows_count and (weights == np.floor(weights)).all():
        diagnostics.add(
            f"the weights in {quote_text(columns_by_option['weight'])} are whole numbers; if each "
            "row stands for that many observations, replace --weight with --count"
        )
    days, date_format = None, ""
    if options.date:
        days, date_format = read_days(table, columns_by_option["date"], options.date_format)
    labels = encode_labels(table, target, Diagnostics(), counts)
    if options.multiclass == "ordinal":
        require_class_order(table, target, labels.levels)
    cluster_ids = _find_cluster_ids(
        table, options, labels, selection, {target, *columns_by_option.values()}, diagnostics
    )
    metadata = SampleMetadata(
        table.origin,
        labels,
        weights=weights,
        counts=counts,
        days=days,
        groups=cluster_ids,
        row_indices=table.row_indices if options.splits_rows else None,
        has_absolute_weights=options.has_absolute_weights,
    )
    reserved = {column: _RESERVED_ROLES[option] for option, column in columns_by_option.items()}
    labeled_table = LabeledTable(
        table, metadata, target, reserved | {target: "target"}, columns_by_option.get("id")
    )
    if options.teams:
        return _add_rating_history(labeled_table, options, date_format, diagnostics)
    return _apply_counts(labeled_table, options)


def read_dataset(
    labeled_table: LabeledTable,
    schema: Schema,
    diagnostics: Diagnostics,
    is_out_of_sample: bool = False,
) -> Dataset:
    """Read the features and labels of `labeled_table` as `schema` defines them.

    `is_out_of_sample` marks out-of-sample rows, whose parse errors go to `diagnostics` instead of
    raising. Classes that `schema` lacks are appended to its classes.
    """
    table = (
        replace(labeled_table.table, parse_error_diagnostics=diagnostics)
        if is_out_of_sample
        else labeled_table.table
    )
    labels = align_labels(
        schema.target, table.read_verbatim_text(schema.target), schema.classes, diagnostics
    )
    classes = [*schema.classes, *sort_levels(labels.count_levels().keys() - set(schema.classes))]
    validate_class_count(table, schema.target, len(classes))
    metadata = replace(
        labeled_table.metadata, labels=CategoricalArray(labels.encode_with_levels(classes), classes)
    )
    return Dataset(schema.read_features(table, diagnostics), metadata)


def _select_columns(
    head: Table, options: Options, target: str | None, columns_by_option: Mapping[str, str]
) -> ColumnSelection:
    leaves = [leaf for definition in options.derive for leaf in DerivedColumn(*definition).inputs]
    text_match_columns = [leaf.name for leaf in leaves if isinstance(leaf, TextMatch)]
    text_columns = head.filter_existing(
        [
            target,
            columns_by_option.get("date"),
            *options.text,
            *options.calendar,
            *dict(options.columns.order),
            *options.columns.categorical,
            *text_match_columns,
            *options.teams,
            options.neutral,
            options.rate_by,
        ]
    )
    if options.named_features or options.teams:
        id_candidates = (name for name in head.names if may_be_identifier(head, name))
        inferred_columns = [
            *head.filter_existing([*options.named_features, *options.scores, *options.odds]),
            *islice(id_candidates, 8),
        ]
    else:
        dropped = head.filter_existing(options.columns.drop)
        inferred_columns = [
            name for name in head.names if not (name in dropped or can_defer_parsing(head, name))
        ]
    return ColumnSelection(
        [
            *inferred_columns,
            *columns_by_option.values(),
            *head.filter_existing(leaf.name for leaf in leaves),
        ],
        text_columns,
        required=[*head.filter_existing([target]), *columns_by_option.values()],
    )


def _read_row_weights(table: Table, column: str | None, option: str) -> Floats | None:
    if column is None:
        return None
    weights = table.read_numbers(column)
    is_integer_if_count = (weights == np.floor(weights)) | (option == "weight")
    is_valid = (weights >= 0) & (weights < 1e100) & is_integer_if_count
    if not is_valid.all():
        row_index = is_valid.argmin()
        value = weights[row_index]
        formatted_value = f"negative ({value:g})" if value < 0 else f"{value:g}"
        actual = "missing" if np.isnan(value) else formatted_value
        expected = (
            "0 or more" if option == "weight" else "a whole number of 0 or more, or use --weight"
        )
        raise table.create_error(
            f"the {option} in column {quote_text(column)} is {actual}; give {expected}", row_index
        )
    if not weights.any():
        raise table.create_error(
            f"every {option} in column {quote_text(column)} is zero; at least one must be positive"
        )
    return weights


def _find_cluster_ids(
    table: Table,
    options: Options,
    labels: CategoricalArray,
    selection: ColumnSelection,
    reserved_columns: Collection[str],
    diagnostics: Diagnostics,
) -> Ints | None:
    """Return each row's cluster ID, or None if the rows are independent.

    The sources, in order, are --group, a repeated --id, detected identifiers and duplicate rows.
    """
    if options.group:
        return cluster_by_column(table, table.require_column(options.group, "--group")).cluster_ids
    if options.independent:
        return None
    excluded = {*reserved_columns, *table.filter_existing(options.columns.drop)}
    features = [
        *options.named_features,
        *options.columns.categorical,
        *options.columns.numeric,
        *options.teams,
    ]
    non_id_columns = excluded.union(table.filter_existing(features))
    clusters = _cluster_by_id_option(table, options.id)
    if clusters is None:
        clusters = cluster_by_identifiers(
            table, [name for name in table.names if name not in non_id_columns]
        )
    if clusters is None and not (options.count or options.teams):
        columns = table.filter_existing(options.named_features) or selection.inferred
        compared_columns = [
            name
            for name in columns
            if not (name in excluded or table.columns[name].exceeds_level_limit)
        ]
        clusters = cluster_duplicate_rows(table, compared_columns, labels.codes)
    if clusters is None:
        return None
    diagnostics.add(clusters.message)
    return clusters.cluster_ids


def _cluster_by_id_option(table: Table, name: str | None) -> Clusters | None:
    clusters = cluster_by_column(table, table.require_column(name, "--id")) if name else None
    return clusters if clusters and clusters.cluster_count < len(table) else None


def _add_rating_history(
    labeled_table: LabeledTable, options: Options, date_format: str, diagnostics: Diagnostics
) -> LabeledTable:
    table, metadata, history = add_rating_features(
        labeled_table.table,
        labeled_table.metadata,
        labeled_table.target,
        options,
        date_format,
        diagnostics,
    )
    team_columns = table.filter_existing(options.teams)
    score_columns = table.filter_existing(options.scores)
    roles = {
        name: "team"
        for name in team_columns
        if name not in table.filter_existing(options.named_features)
    }
    roles |= dict.fromkeys(table.filter_existing(options.odds), ODDS)
    reserved = roles | dict.fromkeys(score_columns, SCORE) | dict(labeled_table.reserved)
    return replace(
        labeled_table, table=table, metadata=metadata, reserved=reserved, history=history
    )


def _apply_counts(labeled_table: LabeledTable, options: Options) -> LabeledTable:
    """Drop the rows with a scaling weight of 0, and repeat counted rows if the fit requires it."""
    metadata = labeled_table.metadata
    multiplicities = metadata.scaling_weights
    if multiplicities is None:
        return labeled_table
    if metadata.counts is None or not options.fits_on_expanded_rows:
        return labeled_table.take(np.flatnonzero(multiplicities))
    labeled_table = labeled_table.take(metadata.compute_expansion_indices())
    return replace(labeled_table, metadata=replace(labeled_table.metadata, counts=None))
