"""Conversion of a model's weights to reference-coded coefficients in raw units."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise, permutations

import numpy as np

from ..encoders.encoder import CoefficientSpec, Encoder
from ..encoders.products import ProductEncoder
from ..model.predictor import Predictor
from ..utils.arrays import Floats

INTERCEPT = "(intercept)"
HIGHER, LOWER = "higher", "lower"  # Event and reference labels of an ordinal model's odds.


@dataclass(frozen=True)
class CoefficientInference:
    """A coefficient's standard error, test and 95% confidence interval (`low`, `high`)."""

    std_error: float
    z: float
    p_value: float
    low: float
    high: float

    @property
    def odds_low(self) -> float:
        return to_odds(self.low)

    @property
    def odds_high(self) -> float:
        return to_odds(self.high)


@dataclass(frozen=True)
class MarginalEffect:
    """A term's average marginal effect on the probability, with its 95% confidence interval."""

    effect: float
    std_error: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Coefficient:
    """One term's estimate for one class: a row of the coefficient table."""

    term: str
    standardized: float  # Log-odds per standard deviation.
    coefficient: float  # Log-odds per raw unit.
    is_reference: bool = False
    row_count: float | None = None  # Observations at this level.
    event_count: float | None = None  # Observations at this level that belong to the class.
    inference: CoefficientInference | None = None
    is_baseline: bool = False  # True for the intercept and the cutpoints.
    crude: Coefficient | None = None  # The unadjusted estimate, from a univariable model.
    marginal: MarginalEffect | None = None

    @property
    def odds_ratio(self) -> float:
        return to_odds(self.coefficient)


def to_odds(log_odds: float) -> float:
    """Return exp(`log_odds`), or infinity from 709 up, near where it overflows."""
    return math.exp(log_odds) if log_odds < 709 else math.inf


@dataclass(frozen=True)
class LinearContrast:
    """A term whose coefficient is Σ factors·weights[columns] / unit."""

    name: str
    columns: list[int]
    factors: Floats
    spec: CoefficientSpec | None = None  # None for the intercept.

    @property
    def unit(self) -> float:
        return self.spec.unit if self.spec else 1.0

    @property
    def is_reference(self) -> bool:
        return bool(self.spec and self.spec.column == self.spec.reference_column)

    def to_dense(self, width: int) -> Floats:
        """Return `factors` as a dense vector of shape (`width`,)."""
        factors = np.zeros(width)
        np.add.at(factors, self.columns, self.factors)
        return factors

    def add_column(self, column: int, multiplier: float) -> LinearContrast:
        """Return a contrast whose coefficient also includes `multiplier`·weights[`column`]."""
        if not multiplier:
            return self
        factors = np.append(self.factors, multiplier * self.unit)
        return replace(self, columns=[*self.columns, column], factors=factors)

    def compute_coefficient(self, weights: Floats) -> Coefficient:
        """Evaluate the contrast at one class's `weights`, shape (width,)."""
        value = float(weights[self.columns] @ self.factors)
        standardized = (
            value * self.spec.standard_deviation / self.unit if self.spec else float(weights[0])
        )
        return Coefficient(
            self.name, standardized, value / self.unit, self.is_reference, is_baseline=not self.spec
        )


def list_terms(model: Predictor) -> list[LinearContrast]:
    """Return the terms of `model`: the intercept, the features in file order, then interactions."""
    reference_row = np.zeros(model.design.width)
    reference_row[0] = 1
    column_indices = {name: index for index, name in enumerate(model.schema.column_order)}

    def get_sort_index(encoder: Encoder) -> int:
        if isinstance(encoder, ProductEncoder):
            return len(column_indices)
        return column_indices.get(min(encoder.input_levels, default=""), 0)

    terms: dict[str, LinearContrast] = {}
    for encoder, span in sorted(model.design, key=lambda item: get_sort_index(item[0])):
        reference_row[span] = encoder.get_reference_row()
        for spec in encoder.list_coefficient_specs():
            offsets = (spec.column, spec.reference_column)
            columns = [span.start + offset for offset in offsets if offset is not None]
            signs = np.array([1.0, -1.0][: len(columns)])
            terms[spec.term] = LinearContrast(spec.term, columns, signs, spec)
    # A centered product (a − ā)·(b − b̄) adds −b̄·a and −ā·b to the main effects.
    for encoder, span in model.design.select_encoders(ProductEncoder):
        for factor, other_factor in permutations((encoder.first, encoder.second)):
            if main_effect := terms.get(factor.term):
                terms[factor.term] = main_effect.add_column(
                    span.start, -other_factor.center / encoder.scale
                )
    nonzero_columns = np.flatnonzero(reference_row)
    return [
        LinearContrast(INTERCEPT, nonzero_columns.tolist(), reference_row[nonzero_columns]),
        *terms.values(),
    ]


def compute_cutpoints(model: Predictor, intercept: Coefficient) -> list[Coefficient]:
    """Return the cutpoints of the ordinal `model`, with `intercept` subtracted.

    With this parameterization, logit P(class ≤ j) = cutpoint j − Σ coefficient·x.
    """
    return [
        Coefficient(
            term=f"(cut-point {lower_class}|{upper_class})",
            standardized=cutpoint - intercept.standardized,
            coefficient=cutpoint - intercept.coefficient,
            is_baseline=True,
        )
        for (lower_class, upper_class), cutpoint in zip(
            pairwise(model.classes), model.loss.cutpoints, strict=True
        )
    ]


def get_class_contrasts(model: Predictor) -> dict[str, Floats]:
    """Map each reported class to the combination of `model.theta` rows that gives its log-odds."""
    if model.loss.is_ordinal:
        return {HIGHER: np.ones(1)}
    contrasts = model.loss.get_contrasts(_get_reference_index(model))
    return {model.classes[class_index]: contrast for class_index, contrast in contrasts.items()}


def get_reference_class(model: Predictor) -> str | None:
    """Return the reference class of the odds of `model`, or None for one-vs-all odds."""
    if model.loss.is_ordinal:
        return LOWER
    class_index = model.loss.get_reference_class(_get_reference_index(model))
    return None if class_index is None else model.classes[class_index]


def _get_reference_index(model: Predictor) -> int:
    label = model.training.reference_class
    return model.classes.index(label) if label and label in model.classes else 0


def compute_coefficients(model: Predictor) -> dict[str, list[Coefficient]]:
    """Return the coefficients of `model` by class, as point estimates without inference."""
    terms = list_terms(model)
    weights_by_class = {
        label: contrast @ model.theta for label, contrast in get_class_contrasts(model).items()
    }
    coefficients = {
        label: [term.compute_coefficient(weights) for term in terms]
        for label, weights in weights_by_class.items()
    }
    if model.loss.is_ordinal:
        intercept, *slopes = coefficients[HIGHER]
        coefficients[HIGHER] = [*slopes, *compute_cutpoints(model, intercept)]
    return coefficients
