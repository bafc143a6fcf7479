"""The schema: how a model reads each column. It is fitted once, and saved with the model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ..table.categorical import (
    CategoricalArray,
    map_rare_spellings,
    map_unknown_spellings,
    merge_spellings,
    normalize_levels,
)
from ..table.non_numeric_cells import validate_numeric_cells
from ..table.number_format import NumberFormat
from ..table.table import MAX_LEVELS, ColumnSelection, Table
from ..utils.arrays import Floats, RowIndexer, cross_tabulate
from ..utils.diagnostics import Diagnostics
from ..utils.distributions import compute_independence_p_value
from ..utils.text import fold_name, quote_text
from .derived import DerivedColumn, find_dependents, select_required_columns
from .drift import DriftBaseline
from .expressions import Operand, TextMatch
from .outliers import ExtremeValuePolicy, TailRange, infer_extreme_value_policy
from .roles import CATEGORY, Roles
from .spellings import find_variant_spellings
lazy from . import documents

if TYPE_CHECKING:
    from ..ratings.history import RatingHistory
    from .date_features import DateFeatures
    from .documents import TokenizedColumn, Tokenizer
    from .multi_select import MultiSelect

_MIN_SPELLING_TEST_ROWS, _SPELLING_TEST_ALPHA = 10, 0.001


@dataclass(frozen=True)
class FeatureFrame:
    """The raw feature values of a table, as read by a Schema."""

    row_count: int
    numbers: dict[str, Floats]
    categories: dict[str, CategoricalArray]
    documents: dict[str, TokenizedColumn] = field(default_factory=dict)
    operands: dict[Operand, Floats] = field(default_factory=dict)  # The inputs of derived columns.
    # How often each item of each multi-select column occurs. A subset of the rows has none.
    item_counts: dict[str, dict[str, int]] = field(default_factory=dict)

    def take(self, rows: RowIndexer) -> FeatureFrame:
        """Return the subset selected by `rows`, without `item_counts`."""
        return FeatureFrame(
            len(range(self.row_count)[rows]) if isinstance(rows, slice) else len(rows),
            {name: values[rows] for name, values in self.numbers.items()},
            {name: text.take(rows) for name, text in self.categories.items()},
            {name: tokenized.take(rows) for name, tokenized in self.documents.items()},
            {operand: values[rows] for operand, values in self.operands.items()},
        )

    def select_columns(self, names: Collection[str]) -> FeatureFrame:
        """Return a frame with only the numeric, categorical and text features in `names`."""
        numbers = {name: self.numbers[name] for name in names if name in self.numbers}
        categories = {name: self.categories[name] for name in names if name in self.categories}
        documents = {name: self.documents[name] for name in names if name in self.documents}
        return FeatureFrame(self.row_count, numbers, categories, documents)

    def drop_columns(self, names: Collection[str]) -> FeatureFrame:
        """Return a frame with the numeric and categorical features that are not in `names`."""
        return self.select_columns(
            [name for name in (*self.numbers, *self.categories) if name not in names]
        )

    def release_column(self, name: str) -> None:
        """Remove column `name` from this frame in place, to free its memory."""
        self.numbers.pop(name, None)
        self.categories.pop(name, None)


@dataclass(frozen=True)
class UnusedColumn:
    """A text or date column that is not a feature, and the option that would make it one."""

    option: str
    date_formats: Sequence[str] = ()  # The candidates for --date-format, if the order is ambiguous.


@dataclass(frozen=True)
class Schema:
    """The target, the features and the parsing settings of a model."""

    target: str
    classes: Sequence[str]
    features: Mapping[str, Sequence[str] | None]  # The levels, or None for a numeric feature.
    formats: Mapping[str, NumberFormat]  # For each column that is parsed as numbers.
    derived: Sequence[DerivedColumn] = ()
    id_column: str | None = None
    na_values: Sequence[str] = ()
    excluded: Mapping[str, str] = field(default_factory=dict)
    column_order: Sequence[str] = ()  # The column names of the training file.
    history: RatingHistory | None = None
    drift_baselines: Mapping[str, DriftBaseline] = field(default_factory=dict)  # Numeric features.
    tokenizers: Mapping[str, Tokenizer] = field(default_factory=dict)  # The free-text features.
    date_features: Sequence[DateFeatures] = ()  # The dates whose parts are among the features.
    tails: Mapping[str, Sequence[TailRange]] = field(default_factory=dict)  # Used by training only.
    indicated_features: Collection[str] = ()  # They always get a missing indicator in training.
    multi_selects: Sequence[MultiSelect] = ()  # The columns whose items are among the features.
    unused: Mapping[str, UnusedColumn] = field(default_factory=dict)
    variant_spellings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # For SQL.

    def select_columns(self, head: Table) -> ColumnSelection:
        """Return the columns of `head` that prediction must parse, as numbers and as text."""
        operands = [operand for definition in self.derived for operand in definition.inputs]
        text_columns = [name for name, levels in self.features.items() if levels is not None]
        text_columns += [operand.name for operand in operands if isinstance(operand, TextMatch)]
        text_columns += self.history.columns if self.history else ()
        text_columns += [*self.tokenizers, *(expanded.column for expanded in self.expanded_columns)]
        known_levels = {level for levels in self.features.values() for level in levels or ()}
        return ColumnSelection(
            head.filter_existing(self.formats),
            head.filter_existing(text_columns),
            known_levels.union(self.classes),
        )

    def read_features(self, table: Table, diagnostics: Diagnostics) -> FeatureFrame:
        """Read the features from `table`, computing any absent rating and derived columns."""
        formats = {
            matched_column: number_format
            for name, number_format in self.formats.items()
            if (matched_column := table.find_column(name))
        }
        table = replace(table, formats=formats)
        if table.parse_error_diagnostics is None:
            validate_numeric_cells(table, formats)
        if self.history and not table.computed_columns:
            table = self.history.add_features(table, diagnostics)
        for definition in self.derived:
            if definition.name not in table.computed_columns:
                table = definition.add_to_table(table)
        frame, used_columns = self._read_text_and_date_features(table, diagnostics), set()
        frame.operands.update(
            (operand, definition.read_operand(table, operand))
            for definition in self.derived
            for operand in definition.inputs
        )
        for name, levels in self.features.items():
            if name in frame.numbers or name in frame.categories:
                continue
            column = table.require_column(name, "the model needs it")
            if column in used_columns:
                raise table.create_error(
                    f"the model needs two columns named like {quote_text(column)}; add the other"
                )
            used_columns.add(column)
            if levels is None:
                frame.numbers[name] = table.read_numbers(column)
            else:
                text = table.read_verbatim_text(column)
                frame.categories[name] = merge_spellings(
                    column, text, map_unknown_spellings(levels, text.count_levels()), diagnostics
                )
        for column, number_format in formats.items():
            _report_missing_unit(table, column, number_format, diagnostics)
        return frame

    @property
    def expanded_columns(self) -> list[DateFeatures | MultiSelect]:
        """The columns that each give several features."""
        return [*self.date_features, *self.multi_selects]

    @property
    def date_parts(self) -> list[str]:
        return [name for date in self.date_features for name in date.names if name in self.features]

    def _read_text_and_date_features(self, table: Table, diagnostics: Diagnostics) -> FeatureFrame:
        """Return a frame with the tokenized text, multi-select indicators and date parts."""
        frame = FeatureFrame(len(table), {}, {})
        for name, tokenizer in self.tokenizers.items():
            text = table.read_text_by_cell(table.require_column(name, "the model needs it"))
            frame.documents[name] = documents.TokenizedColumn.from_text(text, tokenizer)
        for multi_select in self.multi_selects:
            indicators, frame.item_counts[multi_select.column] = multi_select.read_indicators(
                table, diagnostics
            )
            frame.numbers.update(
                {name: indicators[name] for name in indicators if name in self.features}
            )
        for date_column in self.date_features:
            years, parts = date_column.read_parts(table)
            if (name := date_column.names[0]) in self.features:
                frame.numbers[name] = years
            frame.categories.update(
                {name: part for name, part in parts.items() if name in self.features}
            )
        return frame

    def drop_features(self, dropped: Mapping[str, str]) -> Schema:
        """Return this schema without the features in `dropped`, which maps each name to a reason.

        Inputs that only those features use are removed too, so that prediction does not require
        them.
        """
        features = {name: levels for name, levels in self.features.items() if name not in dropped}
        derived = select_required_columns(features, self.derived)
        input_names = set(map(fold_name, _list_numeric_inputs(features, derived)))
        formats = {
            name: number_format
            for name, number_format in self.formats.items()
            if fold_name(name) in input_names
        }
        excluded = {**self.excluded, **dropped}
        baselines = {
            name: baseline for name, baseline in self.drift_baselines.items() if name in features
        }
        return replace(
            self,
            features=features,
            formats=formats,
            derived=derived,
            excluded=excluded,
            drift_baselines=baselines,
            variant_spellings={
                name: cells
                for name, cells in self.variant_spellings.items()
                if name in features or any(name in column.spellings for column in derived)
            },
            multi_selects=[
                column for column in self.multi_selects if features.keys() & column.names
            ],
            date_features=[
                date for date in self.date_features if not features.keys().isdisjoint(date.names)
            ],
        )


def mask_operand_sentinels(
    table: Table,
    derived: Sequence[DerivedColumn],
    labels: CategoricalArray,
    counts: Floats | None,
    unmasked_columns: Collection[str],
) -> Table:
    """Return `table` with the sentinels, such as -9999, missing in the operands of `derived`.

    This must precede the derivation. `unmasked_columns` are exempt.
    """
    formats = {}
    for name in table.filter_existing(_list_numeric_inputs({}, derived)):
        if name in table.columns and name not in unmasked_columns:
            # `fit_schema` makes the same decision, and adds its note.
            policy = infer_extreme_value_policy(
                table, name, labels, counts, Diagnostics(), is_feature=False
            )
            if policy.sentinels:
                formats[name] = replace(table.get_number_format(name), sentinels=policy.sentinels)
    return replace(table, formats=formats)


def fit_schema(
    table: Table,
    target: str,
    labels: CategoricalArray,
    roles: Roles,
    diagnostics: Diagnostics,
    *,
    derived: Sequence[DerivedColumn],
    counts: Floats | None,
    unmasked_columns: Collection[str],
) -> Schema:
    """Fit a schema on `table`: the training rows, with the `derived` columns already added.

    `counts` holds the frequency weights of the rows, if there are any. The columns in
    `unmasked_columns` are exempt from outlier and sentinel detection.
    """
    features = {
        name: _fit_levels(table, name, labels, diagnostics, counts) if role == CATEGORY else None
        for name, role in roles.features.items()
    }
    derived = select_required_columns(features, derived)
    numeric_columns = [
        name
        for name in table.filter_existing(_list_numeric_inputs(features, derived))
        if name in table.columns
    ]
    validate_numeric_cells(table, numeric_columns)
    formats, policies = {}, {}
    raw_table = replace(table, formats={}) if table.formats else table
    for name in [*numeric_columns, *(column.name for column in derived if column.name in features)]:
        policy = ExtremeValuePolicy()
        if name not in unmasked_columns:
            policy = policies[name] = infer_extreme_value_policy(
                raw_table, name, labels, counts, diagnostics, is_feature=name in features
            )
        if name in table.columns:
            formats[name] = _fit_number_format(table, name, policy.sentinels)
    sentinel_columns = [name for name, policy in policies.items() if policy.needs_indicator]
    masked_table = (
        replace(table, formats=formats)
        if any(number_format.sentinels for number_format in formats.values())
        else table
    )
    numeric_features = [name for name, levels in features.items() if levels is None]
    baselines = {
        name: DriftBaseline.from_column(masked_table.read_numbers(name))
        for name in numeric_features
    }
    return Schema(
        target=target,
        classes=labels.levels,
        features=features,
        formats=formats,
        derived=derived,
        na_values=table.origin.na_values,
        excluded={name: reason for name, reason in roles.excluded.items() if name != target},
        column_order=table.names,
        variant_spellings=find_variant_spellings(table, features, derived),
        tails={name: policy.tails for name, policy in policies.items() if policy.tails},
        indicated_features=_find_indicated_features(sentinel_columns, features, derived),
        drift_baselines={name: baseline for name, baseline in baselines.items() if baseline},
    )


def _find_indicated_features(
    sentinel_columns: Sequence[str], features: Collection[str], derived: Sequence[DerivedColumn]
) -> list[str]:
    """Return each of `sentinel_columns` that is a feature, or else a feature derived from it."""
    indicated = []
    for name in sentinel_columns:
        candidates = [name, *(column.name for column in find_dependents(name, derived))]
        indicated += [candidate for candidate in candidates if candidate in features][:1]
    return indicated


def _fit_number_format(table: Table, name: str, sentinels: tuple[float, ...]) -> NumberFormat:
    values = table.read_numbers(name)
    max_magnitude = np.nan_to_num(np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values)))
    return replace(
        table.get_number_format(name), max_magnitude=float(max_magnitude), sentinels=sentinels
    )


def _list_numeric_inputs(
    features: Mapping[str, object], derived: Collection[DerivedColumn]
) -> list[str]:
    operands = [operand for definition in derived for operand in definition.inputs]
    names = [name for name, levels in features.items() if levels is None]
    names += [operand.name for operand in operands if not isinstance(operand, TextMatch)]
    return list(dict.fromkeys(names))


def _fit_levels(
    table: Table,
    name: str,
    labels: CategoricalArray,
    diagnostics: Diagnostics,
    counts: Floats | None,
) -> Sequence[str]:
    text = table.read_text(name)
    if (level_count := len(text.count_levels())) > MAX_LEVELS:
        raise table.create_error(
            f"column {quote_text(name)} has {level_count:,} levels, and the limit is "
            f"{MAX_LEVELS:,}; leave it out"
        )
    distinct_spellings = _find_distinct_spellings(text, labels, counts)
    return normalize_levels(
        name,
        text,
        diagnostics,
        counts,
        declared=table.columns[name].order,
        protected_levels=distinct_spellings,
    ).levels


def _find_distinct_spellings(
    text: CategoricalArray, labels: CategoricalArray, counts: Floats | None
) -> list[str]:
    """Return the rare spellings that must not be merged: the genotype Aa is not a typo of AA.

    A spelling stays distinct if merging would leave only one level, or if its class distribution
    differs significantly from that of the common spelling.
    """
    level_counts = text.count_levels(counts)
    merged_spellings = map_rare_spellings(level_counts)
    if len(level_counts) - len(merged_spellings) == 1:
        return list(merged_spellings)
    if not merged_spellings:
        return []
    shape = len(text.levels), len(labels.levels)
    class_counts = dict(
        zip(text.levels, cross_tabulate(text.codes, labels.codes, shape, counts), strict=True)
    )
    return [
        rare
        for rare, common in merged_spellings.items()
        if level_counts[rare] >= _MIN_SPELLING_TEST_ROWS
        and compute_independence_p_value(np.array([class_counts[rare], class_counts[common]]))
        < _SPELLING_TEST_ALPHA
    ]


def _report_missing_unit(
    table: Table, column: str, number_format: NumberFormat, diagnostics: Diagnostics
) -> None:
    if number_format.unit and not replace(table, formats={}).get_number_format(column).unit:
        diagnostics.add(
            f"column {quote_text(column)} had the unit '{number_format.unit}' in training and has "
            "none here; its numbers are assumed to be in the same unit"
        )
