"""Odds ratios of a linear model, rescaled to reporting units and grouped by feature.

The journal table, the forest plot and the HTML report all render this table.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from ..encoders.categorical import CategoricalEncoder
from ..encoders.encoder import Encoder
from ..encoders.numeric import MissingIndicator, NumericEncoder
from ..encoders.products import ProductEncoder
from ..encoders.tails import TailEncoder
from ..model.predictor import Predictor
from ..table.categorical import MISSING_LEVEL
from ..training.fit_result import FitResult
from ..utils.arrays import Bools, Floats
from .coefficients import Coefficient, MarginalEffect, compute_coefficients, get_reference_class
from .conditional_effects import CONDITION_SEPARATOR
from .summary import InferenceSummary

COLLINEAR, TOO_FEW_ROWS = "collinear", "too few rows"
MIN_NAMED_LEVEL_ROWS = 5  # A rarer level may identify a person, so the HTML report omits it.


@dataclass(frozen=True)
class EffectRow:
    """One term's coefficients for all reported classes."""

    term: str  # The full name, such as `sex=male` or `age (per 10)`.
    label: str  # The name within its group, such as `male`. Empty for a numeric feature.
    by_class: Mapping[str, Coefficient]  # Per reporting unit.
    min_level_count: float  # Observations at the rarest level that `term` names.
    no_interval_reason: str  # COLLINEAR, TOO_FEW_ROWS or empty.

    @property
    def first_coefficient(self) -> Coefficient:
        """The first class's coefficient. `row_count` and `is_reference` hold for every class."""
        return next(iter(self.by_class.values()))


@dataclass(frozen=True)
class EffectGroup:
    """A numeric feature's row, or one row per level of a categorical feature or interaction."""

    name: str
    rows: Sequence[EffectRow]
    encoder_names: Sequence[str]  # The encoders that produce these terms.


@dataclass(frozen=True)
class EffectsTable:
    """The effect groups of one model, and the classes that their odds refer to."""

    classes: Sequence[str]
    reference_class: str | None  # None for one-vs-all odds.
    groups: Sequence[EffectGroup]
    omitted_row_count: int = 0  # Table rows, not observations.

    @property
    def rows(self) -> list[EffectRow]:
        return [row for group in self.groups for row in group.rows]

    @property
    def has_intervals(self) -> bool:
        return any(
            coefficient.inference for row in self.rows for coefficient in row.by_class.values()
        )

    def truncate_rows(
        self, importances: Mapping[str, float], *, max_rows: int, max_levels: int
    ) -> EffectsTable:
        """Return a table of at most `max_rows` rows, from the groups highest in `importances`.

        If the table is too long, each group keeps `max_levels` rows: its reference level, then its
        most frequent levels.
        """
        if len(self.rows) <= max_rows:
            return self

        def sum_importances(group: EffectGroup) -> float:
            return sum(importances.get(name, 0) for name in group.encoder_names)

        selected_rows: list[EffectRow] = []
        for group in sorted(self.groups, key=sum_importances, reverse=True):
            group_rows = sorted(group.rows, key=_get_level_sort_key)[:max_levels]
            if len(selected_rows) + len(group_rows) > max_rows:
                break
            selected_rows += group_rows
        return self._select_rows(selected_rows)

    def drop_rare_levels(self) -> EffectsTable:
        """Return the table without levels of fewer than MIN_NAMED_LEVEL_ROWS observations.

        A rare reference level is anonymized instead, since the other levels are relative to it.
        """

        def redact_rows(rows: Sequence[EffectRow]) -> Iterator[EffectRow]:
            for row in rows:
                if row.min_level_count >= MIN_NAMED_LEVEL_ROWS:
                    yield row
                elif row.first_coefficient.is_reference:
                    yield replace(row, label="a rare level")

        groups = [replace(group, rows=list(redact_rows(group.rows))) for group in self.groups]
        return self._select_rows([row for group in groups for row in group.rows])

    def _select_rows(self, rows: Sequence[EffectRow]) -> EffectsTable:
        """Keep `rows` in table order, dropping any group left with only its reference level."""
        rows_by_term = {row.term: row for row in rows}
        groups = []
        for group in self.groups:
            group_rows = [rows_by_term[row.term] for row in group.rows if row.term in rows_by_term]
            if not all(row.first_coefficient.is_reference for row in group_rows):
                groups.append(replace(group, rows=group_rows))
        dropped_count = len(self.rows) - sum(len(group.rows) for group in groups)
        return replace(
            self, groups=groups, omitted_row_count=self.omitted_row_count + dropped_count
        )


def _get_level_sort_key(row: EffectRow) -> tuple[bool, float]:
    """Sort the reference level first, then the others by descending frequency."""
    return not row.first_coefficient.is_reference, -row.min_level_count


def build_effects_table(fit_result: FitResult, summary: InferenceSummary) -> EffectsTable:
    """Return the table for `fit_result`, with row and event counts and `summary`'s intervals."""
    counts_by_term, binary_features = _count_numeric_observations(fit_result)
    metadata, coefficients_by_class = fit_result.metadata, {}
    for label, rows in summary.classes.items():
        is_event = None if summary.is_ordinal else metadata.labels.is_in([label])
        coefficients_by_class[label] = [
            _add_counts(row, counts_by_term[row.term], is_event)
            if row.term in counts_by_term
            else row
            for row in (*rows, *summary.conditional_effects[label])
        ]
    no_interval_reasons = dict.fromkeys(summary.non_estimable_terms, TOO_FEW_ROWS)
    no_interval_reasons |= dict.fromkeys(summary.collinear, COLLINEAR)
    return _build_table(
        fit_result.model,
        coefficients_by_class,
        metadata.observation_count,
        binary_features,
        no_interval_reasons,
    )


def build_saved_effects_table(model: Predictor) -> EffectsTable:
    """Return the table for a `model` from a weights file, which has no counts or intervals."""
    return _build_table(model, compute_coefficients(model), model.training.row_count, set(), {})


def _count_numeric_observations(fit_result: FitResult) -> tuple[dict[str, Floats], set[str]]:
    """Return each numeric term's observation counts, shape (n,), and the binary features' names.

    An indicator counts only the rows where it is 1, as a level does. Other terms count all rows.
    """
    metadata, x = fit_result.metadata, fit_result.objective.x
    counts = np.ones(len(metadata)) if metadata.counts is None else metadata.counts
    counts_by_term, binary_features = {}, set()
    for encoder, span in fit_result.model.design:
        if isinstance(encoder, MissingIndicator):
            counts_by_term[encoder.name] = counts * x.dense[:, span.start]
        elif isinstance(encoder, TailEncoder):
            counts_by_term[encoder.name] = counts * (x.dense[:, span.start] > 0)
        elif isinstance(encoder, NumericEncoder):
            counts_by_term[encoder.name] = counts
            if encoder.range is not None and tuple(encoder.range) == (0, 1):
                raw_values = (x.dense[:, span.start] * encoder.scale + encoder.center).round(9)
                if np.isin(raw_values, [0, 1, np.round(encoder.fill_value, 9)]).all():
                    counts_by_term[encoder.name] = counts * (raw_values == 1)
                    binary_features.add(encoder.name)
    return counts_by_term, binary_features


def _add_counts(row: Coefficient, counts: Floats, is_event: Bools | None) -> Coefficient:
    event_count = None if is_event is None else int(counts @ is_event)
    return replace(row, row_count=int(counts.sum()), event_count=event_count)


def _build_table(
    model: Predictor,
    coefficients_by_class: Mapping[str, Sequence[Coefficient]],
    observation_count: int,
    binary_features: set[str],
    no_interval_reasons: Mapping[str, str],
) -> EffectsTable:
    reporting_units = _choose_reporting_units(model, binary_features)
    level_counts = _count_level_observations(model, observation_count)
    encoders_by_term = {
        spec.term: encoder
        for encoder in model.design.encoders
        for spec in encoder.list_coefficient_specs()
    }
    rows_by_group: dict[str, list[EffectRow]] = {}
    encoder_names: dict[str, list[str]] = {}
    for term_coefficients in zip(*coefficients_by_class.values(), strict=True):
        if term_coefficients[0].is_baseline:
            continue
        term = term_coefficients[0].term
        main_term, _, condition = (
            (term, "", "") if term in encoders_by_term else term.partition(CONDITION_SEPARATOR)
        )
        encoder, unit = encoders_by_term.get(main_term), reporting_units.get(main_term)
        unit_suffix = f" (per {unit:,.12g})" if unit else ""
        group_name, label = (
            (main_term + unit_suffix, f"where {condition}")
            if condition
            else _split_term_name(encoder, term, unit_suffix)
        )
        level_terms = [condition, *_list_factor_terms(encoder, main_term)]
        row = EffectRow(
            term=term + unit_suffix,
            label=label,
            by_class={
                name: _rescale_coefficient(coefficient, unit or 1)
                for name, coefficient in zip(coefficients_by_class, term_coefficients, strict=True)
            },
            min_level_count=min(level_counts.get(level, math.inf) for level in level_terms),
            no_interval_reason=no_interval_reasons.get(term, ""),
        )
        key = f"{group_name}, conditional effects" if condition else group_name
        rows_by_group.setdefault(key, []).append(row)
        encoder_names.setdefault(key, []).append(encoder.name if encoder else main_term)
    groups = [
        EffectGroup(name, rows_by_group[name], sorted(set(encoder_names[name])))
        for name in rows_by_group
    ]
    return EffectsTable(list(coefficients_by_class), get_reference_class(model), groups)


def _split_term_name(encoder: Encoder | None, term: str, unit_suffix: str) -> tuple[str, str]:
    """Return the group name of `term`, and its label within that group."""
    if isinstance(encoder, CategoricalEncoder):
        return encoder.name, term.removeprefix(f"{encoder.name}=")
    if isinstance(encoder, ProductEncoder):
        factors = [factor for factor in (encoder.first, encoder.second) if factor.level is not None]
        label = " × ".join(factor.level or MISSING_LEVEL for factor in factors)
        return encoder.group_name + unit_suffix, label
    return term + unit_suffix, ""


def _list_factor_terms(encoder: Encoder | None, term: str) -> list[str]:
    return (
        [encoder.first.term, encoder.second.term] if isinstance(encoder, ProductEncoder) else [term]
    )


def _count_level_observations(model: Predictor, observation_count: int) -> dict[str, float]:
    return {
        term: round(proportion * observation_count)
        for encoder, _ in model.design.select_encoders(CategoricalEncoder)
        for term, proportion in zip(encoder.terms, encoder.proportions, strict=True)
    }


def _choose_reporting_units(model: Predictor, binary_features: set[str]) -> dict[str, float]:
    """Return each numeric term's unit: the largest power of ten within two standard deviations.

    `binary_features` have no unit. A feature whose range has integer bounds is probably a count, so
    its unit is at least 1. An interaction's unit is the product of its factors' units.
    """
    units = {}
    for encoder in model.design.encoders:
        if isinstance(encoder, NumericEncoder) and encoder.name not in binary_features:
            unit = 10.0 ** math.floor(math.log10(2 * encoder.scale))
            has_integer_bounds = encoder.range and all(
                bound == round(bound) for bound in encoder.range
            )
            units[encoder.name] = max(unit, 1) if has_integer_bounds else unit
        elif isinstance(encoder, ProductEncoder) and not units.keys().isdisjoint(
            encoder.input_levels
        ):
            units[encoder.name] = math.prod(units.get(name, 1.0) for name in encoder.input_levels)
    return units


def _rescale_coefficient(row: Coefficient, unit: float) -> Coefficient:
    """Return `row` for a change of `unit` raw units."""
    if unit == 1:
        return row
    inference, marginal = row.inference, row.marginal
    if inference:
        inference = replace(
            inference,
            std_error=inference.std_error * unit,
            low=inference.low * unit,
            high=inference.high * unit,
        )
    if marginal:
        marginal = MarginalEffect(*(value and value * unit for value in astuple(marginal)))
    return replace(
        row,
        coefficient=row.coefficient * unit,
        inference=inference,
        crude=_rescale_coefficient(row.crude, unit) if row.crude else None,
        marginal=marginal,
    )
