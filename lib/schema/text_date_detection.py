"""Detection of text, multi-select and date columns, and selection of those to use as features."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ..table.dates import are_dates, find_date_formats
from ..table.numerals import has_repeated_values, sample_distinct_cells
from ..table.table import Table
from ..utils.arrays import Ints
from ..utils.errors import DslrError
from ..utils.text import quote_text, split_name_words
from .date_features import DateFeatures, fit_date_features
from .documents import Tokenizer, are_lists, are_prose, is_multi_select
from .multi_select import MultiSelect
from .roles import CATEGORY, CONSTANT, DATE, FREE_TEXT, Roles
from .schema import Schema, UnusedColumn

_PERSONAL_DATA_NAME = r"(.* )?(\w*name|author|owner|contact|address|e ?mail)"


@dataclass(frozen=True)
class FeatureRequest:
    """The features that the options request, with column names as spelled in the table."""

    text: Collection[str]
    calendar: Collection[str]
    named: Collection[str]  # In --features, and in neither --categorical nor --numeric.
    categorical: Collection[str]  # The columns that an option treats as categorical.
    includes_all: bool
    date_format: str | None


@dataclass
class TextAndDateFeatures:
    """The text, date and multi-select columns to use, and the candidates that are not used."""

    documents: dict[str, Tokenizer] = field(default_factory=dict)
    date_features: list[DateFeatures] = field(default_factory=list)
    multi_selects: list[MultiSelect] = field(default_factory=list)
    unused: dict[str, UnusedColumn] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        date_columns = [date_column.column for date_column in self.date_features]
        return [
            *self.documents,
            *date_columns,
            *(multi_select.column for multi_select in self.multi_selects),
        ]

    def add_to_schema(self, schema: Schema, table: Table) -> Schema:
        """Return `schema` with these features added. A date with no varying part is excluded.

        Raise if a generated feature name is already a column of `table`.
        """
        features, excluded, varying_dates = dict(schema.features), dict(schema.excluded), []
        for date_column in self.date_features:
            if conflicting_names := table.filter_existing(date_column.names):
                raise table.create_error(
                    f"a date adds the column {quote_text(conflicting_names[0])}; "
                    "rename the existing column"
                )
            if parts := date_column.find_varying_parts(table):
                features |= parts
                varying_dates.append(date_column)
            else:
                excluded[date_column.column] = CONSTANT
        for multi_select in self.multi_selects:
            if conflicting_names := table.filter_existing(multi_select.names):
                raise table.create_error(
                    f"an item adds the column {quote_text(conflicting_names[0])}; "
                    "rename the existing column"
                )
            features |= dict.fromkeys(multi_select.names)
        return replace(
            schema,
            features=features,
            excluded=excluded,
            tokenizers=self.documents,
            date_features=varying_dates,
            multi_selects=self.multi_selects,
            unused=self.unused,
        )


def detect_text_and_date_features(
    table: Table,
    roles: Roles,
    request: FeatureRequest,
    reserved: Collection[str],
    cluster_ids: Ints | None,
) -> TextAndDateFeatures:
    """Return the text, date and multi-select columns of `table`, except those in `reserved`.

    A text or date column is used if `request` names it or includes all columns, or if `roles` has
    no feature. `cluster_ids` determines which multi-select items are frequent enough to keep.
    """
    detected = TextAndDateFeatures()
    includes_all = request.includes_all or not roles.features
    for name in (name for name in table.columns if name not in reserved):
        is_named = name in request.named and roles.features.get(name) == CATEGORY
        role = roles.excluded.get(name)
        if _is_multi_select_column(table, name, roles) and name not in request.categorical:
            detected.multi_selects.append(MultiSelect.fit(table, name, cluster_ids))
        elif name in request.text or (
            (is_named or role == FREE_TEXT) and _is_prose(table, name, is_named)
        ):
            if name in request.text or is_named or includes_all:
                cells = table.count_sampled_values(name)
                detected.documents[name] = Tokenizer(are_lists(cells) or is_multi_select(cells))
            else:
                detected.unused[name] = UnusedColumn("--text")
        elif name in request.calendar:
            detected.date_features.append(fit_date_features(table, name, request.date_format))
        elif role == DATE or (
            is_named and are_dates(name, sample_distinct_cells(table.count_sampled_values(name)))
        ):
            is_requested = is_named or includes_all
            if is_requested and (
                date_column := _try_fit_date_features(table, name, request.date_format)
            ):
                detected.date_features.append(date_column)
            elif not is_named and (date_formats := _find_sample_formats(table, name)):
                is_ambiguous = len(date_formats) > 1
                if is_ambiguous or not is_requested:
                    detected.unused[name] = UnusedColumn("--calendar", date_formats * is_ambiguous)
    return detected


def _is_multi_select_column(table: Table, name: str, roles: Roles) -> bool:
    is_text = roles.features.get(name) == CATEGORY or roles.excluded.get(name) == FREE_TEXT
    return (
        is_text
        and not table.columns[name].order
        and is_multi_select(table.count_sampled_values(name))
    )


def _is_prose(table: Table, name: str, is_named: bool) -> bool:
    cells = table.count_sampled_values(name)
    if is_named and has_repeated_values(len(cells), cells.total()):
        return False  # A categorical column whose levels have several words.
    if re.fullmatch(_PERSONAL_DATA_NAME, split_name_words(name)) or are_dates(
        name, sample_distinct_cells(cells)
    ):
        return False
    return are_prose(cells)


def _find_sample_formats(table: Table, name: str) -> list[str]:
    cells = sample_distinct_cells(table.count_sampled_values(name))
    return list(find_date_formats(cells, table.columns[name].allows_iso_dates))


def _try_fit_date_features(table: Table, name: str, date_format: str | None) -> DateFeatures | None:
    """Fit the date column `name`, or return None if it is ambiguous or cannot be parsed.

    With --calendar, the same error is reported to the user instead.
    """
    try:
        return fit_date_features(table, name, date_format)
    except DslrError:
        return None
