"""Counterfactual scores: a model's scores after an intervention on one variable.

A variable is a feature, or a column used only by derived features. An intervention propagates to
every derived column that depends on it, and to every term that reads those, interactions included.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..encoders.design import Design
from ..encoders.matrix import DesignMatrix
from ..schema.derived import DerivedColumn, find_dependents, select_required_columns
from ..schema.expressions import (
    ColumnName,
    Operand,
    TextMatch,
    evaluate_expression,
    has_numeric_comparison,
)
from ..schema.schema import FeatureFrame, Schema
from ..table.categorical import CategoricalArray, match_known_level
from ..table.numerals import parse_bare_number
from ..utils.arrays import Bools, Floats, Ints
from ..utils.diagnostics import Diagnostics
from ..utils.text import find_name, fold_name
from .predictor import Predictor


class Counterfactual(NamedTuple):
    """The terms affected by an intervention, evaluated at one setting of the variable."""

    x: DesignMatrix  # Of the affected terms only, after a column of ones.
    contributions: Floats  # Of those terms to the scores, shape (k, n).
    is_defined: Bools  # False where a derived column is undefined at the new value.


class Intervention:
    """Sets the variable `name` of `model` in the rows of `inputs`."""

    def __init__(self, model: Predictor, inputs: FeatureFrame, name: str) -> None:
        self._inputs, self._name = inputs, name
        self._dependents = find_dependents(name, model.schema.derived)
        changed_names = {name, *(definition.name for definition in self._dependents)}
        affected = [
            term for term in model.design if not changed_names.isdisjoint(term[0].input_levels)
        ]
        self._design = Design([encoder for encoder, _ in affected])
        # For each column of the affected terms' matrix, its column in the model's.
        self.columns: Ints = np.zeros(self._design.width, dtype=np.intp)
        for span, (_, model_span) in zip(self._design.spans, affected, strict=True):
            self.columns[span] = np.arange(model_span.start, model_span.stop)
        self._theta = model.theta[:, self.columns]

    @property
    def is_discontinuous(self) -> bool:
        """Whether a derived column may be discontinuous in the variable."""
        return any(has_numeric_comparison(definition.tree) for definition in self._dependents)

    @cached_property
    def observed_values(self) -> Floats:
        """The values of a numeric variable."""
        if self._name in self._inputs.numbers:
            return self._inputs.numbers[self._name]
        return self._inputs.operands[ColumnName(self._name)]

    def compute_observed(self) -> Counterfactual:
        """Return the affected terms with the variable left as it is."""
        return self._build_counterfactual(self._inputs, np.ones(self._inputs.row_count, dtype=bool))

    def set_number(self, values: Floats | float) -> Counterfactual:
        """Return the affected terms with a numeric variable set to `values`."""
        column = np.broadcast_to(values, self._inputs.row_count)
        return self._propagate(self._inputs, {self._name: column}, level=None)

    def set_level(self, level: str) -> Counterfactual:
        """Return the affected terms with a categorical variable set to `level` in every row."""
        constant = CategoricalArray(np.zeros(self._inputs.row_count, dtype=np.intp), [level])
        inputs = replace(self._inputs, categories={**self._inputs.categories, self._name: constant})
        return self._propagate(inputs, {}, level)

    def _propagate(
        self, inputs: FeatureFrame, numbers: dict[str, Floats], level: str | None
    ) -> Counterfactual:
        is_defined = np.ones(inputs.row_count, dtype=bool)
        for definition in self._dependents:
            operands = {
                operand: self._read_operand(operand, definition, numbers, level)
                for operand in definition.inputs
            }
            values = evaluate_expression(
                definition.tree, inputs.row_count, operands.__getitem__, strict=False
            )
            has_missing_operand = np.any([np.isnan(array) for array in operands.values()], axis=0)
            is_defined &= ~np.isnan(values) | has_missing_operand
            numbers[definition.name] = values
        return self._build_counterfactual(
            replace(inputs, numbers=inputs.numbers | numbers), is_defined
        )

    def _read_operand(
        self,
        operand: Operand,
        definition: DerivedColumn,
        numbers: Mapping[str, Floats],
        level: str | None,
    ) -> Floats:
        if level is not None and fold_name(operand.name) == fold_name(self._name):
            return np.full(self._inputs.row_count, _evaluate_at_level(operand, definition, level))
        changed_name = None if isinstance(operand, TextMatch) else find_name(operand.name, numbers)
        return numbers[changed_name] if changed_name else self._inputs.operands[operand]

    def _build_counterfactual(self, inputs: FeatureFrame, is_defined: Bools) -> Counterfactual:
        x = self._design.build_matrix(inputs, Diagnostics())
        return Counterfactual(x, x.compute_scores(self._theta) - self._theta[:, :1], is_defined)


def find_free_variables(schema: Schema, feature: str) -> list[str]:
    """Return the variables through which `feature` can change while the others are held fixed.

    That is `feature` itself, unless it is derived from a column that the model also uses in
    another way, as `age2` is from `age`. Then they are the columns that it is derived from.
    """
    ancestors = select_required_columns([feature], schema.derived)
    if not ancestors:
        return [feature]
    operands = [operand for definition in ancestors for operand in definition.inputs]
    other_features = [name for name in schema.features if name != feature]
    other_definitions = [column for column in schema.derived if column.name != feature]
    used_elsewhere = set(other_features)
    for definition in select_required_columns(other_features, other_definitions):
        used_elsewhere.update(operand.name for operand in definition.inputs)
    if not any(find_name(operand.name, used_elsewhere) for operand in operands):
        return [feature]

    variables = []
    for operand in operands:
        if find_name(operand.name, [definition.name for definition in ancestors]):
            continue
        if name := find_name(operand.name, schema.features):
            variables.append(name)
        elif isinstance(operand, ColumnName):
            variables.append(operand.name)
    return list(dict.fromkeys(variables))


def _evaluate_at_level(operand: Operand, definition: DerivedColumn, level: str) -> float:
    if not level:
        return np.nan
    if isinstance(operand, TextMatch):
        known_levels = definition.spellings.get(operand.name, ())
        return float(
            match_known_level(level, known_levels) == match_known_level(operand.text, known_levels)
        )
    value = parse_bare_number(level)
    return np.nan if value is None else value
