"""The encoders of --flexible: piecewise-linear splines, and tensor products of two features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..schema.schema import FeatureFrame
from ..stats import drop_missing
from ..table.categorical import MISSING_LEVEL
from ..utils import sql
from ..utils.arrays import Floats, Ints, sample_indices, split_into_slices
from ..utils.diagnostics import Diagnostics
from ..utils.json_fields import Document, get_field, get_list_field, require_field, validate_type
from .categorical import CategoricalEncoder
from .encoder import Encoder, Entries, format_numeric_values
from .numeric import report_out_of_range

_MAX_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class SplineEncoder(Encoder):
    """A piecewise-linear spline, constant beyond its outer knots.

    It has one column per knot, and a last column for missing values.
    """

    role = "curve"
    entries_per_row = 2
    name: str
    knots: Sequence[float]
    has_missing_values: bool = False  # If False, a missing value scores as the training mean.

    @classmethod
    def fit(cls, name: str, inputs: FeatureFrame, max_knots: int) -> SplineEncoder:
        """Return a spline of column `name` of `inputs`, with up to `max_knots` quantile knots."""
        column = inputs.numbers[name]
        value_range = [np.fmin.reduce(column), np.fmax.reduce(column)]
        sample = np.append(column[sample_indices(len(column), _MAX_SAMPLE_ROWS)], value_range)
        values, counts = np.unique(drop_missing(sample), return_counts=True)
        if len(values) > max_knots:
            values = values[_select_knot_indices(counts, max_knots)]
        return cls(name, values.tolist() or [0.0], bool(np.isnan(column).any()))

    def reduce_resolution(self, inputs: FeatureFrame, max_knots: int) -> SplineEncoder:
        """Return this spline, refitted on `inputs` if it has more than `max_knots` knots."""
        return (
            self
            if len(self.knots) <= max_knots
            else SplineEncoder.fit(self.name, inputs, max_knots)
        )

    @cached_property
    def _knots(self) -> Floats:
        return np.array(self.knots)

    @property
    def terms(self) -> list[str]:
        return [self.name, f"{self.name}={MISSING_LEVEL}"]

    @property
    def width(self) -> int:
        return len(self.knots) + 1

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Entries:
        """Return each value's linear interpolation weights for its two adjacent knots."""
        values, last_knot = inputs.numbers[self.name], len(self.knots) - 1
        report_out_of_range(self.name, values, self.knots, diagnostics)
        positions = np.interp(values, self._knots, np.arange(last_knot + 1))
        is_missing = np.isnan(values)
        positions[is_missing] = last_knot + 1
        if not self.has_missing_values and is_missing.any():
            diagnostics.imputed_counts[self.name] += int(is_missing.sum())
        lower_knots = np.minimum(positions.astype(np.int32), last_knot)
        upper_weights = positions - lower_knots
        return Entries(
            np.array([lower_knots, lower_knots + 1]), np.array([1 - upper_weights, upper_weights])
        )

    def get_first_value(self, inputs: FeatureFrame) -> tuple[float | str, bool]:
        value = float(inputs.numbers[self.name][0])
        return (MISSING_LEVEL, not self.has_missing_values) if math.isnan(value) else (value, False)

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        return format_numeric_values(self.name, inputs.numbers[self.name])

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        x, knots = columns[self.name], list(map(sql.format_number, self.knots))
        *knot_weights, missing_weight = weights
        branches = [(f"{x} IS NULL", missing_weight), (f"{x} <= {knots[0]}", knot_weights[0])]
        for (low, high), (left, right) in zip(pairwise(knots), pairwise(knot_weights), strict=True):
            interpolation = (
                f"({left} * ({high} - {x}) + {right} * ({x} - {low})) / ({high} - {low})"
            )
            branches.append((f"{x} <= {high}", interpolation))
        return sql.build_case(branches, default=knot_weights[-1])

    def to_document(self) -> Document:
        return {"name": self.name, "knots": self.knots, "had_gaps": self.has_missing_values}

    @classmethod
    def from_document(cls, document: Document) -> SplineEncoder:
        knots = get_list_field(document, "knots", float)
        require_field(knots and knots == sorted(set(knots)), "knots")
        return cls(get_field(document, "name", str), knots, get_field(document, "had_gaps", bool))

    def serialize_weights(self, weights: Floats) -> Document:
        return dict(zip(self.terms, (weights[:-1].tolist(), float(weights[-1])), strict=True))

    def deserialize_weights(self, document: Document) -> list[float]:
        values = get_list_field(document, self.name, float, len(self.knots))
        return [*values, get_field(document, self.terms[1], float)]


def _select_knot_indices(counts: Ints, max_knots: int) -> Ints:
    """Return the indices of about `max_knots` quantiles among sorted values with these `counts`.

    Each count is capped at one quantile step. Otherwise a column that is mostly 0 would have no
    knots among its other values.
    """
    weights = counts.astype(np.float64)
    for _ in range(10):
        weights = np.minimum(weights, weights.sum() / (max_knots - 1))
    cumulative_weights = np.cumsum(weights)
    quantiles = np.arange(1, max_knots - 1) / (max_knots - 1)
    interior_indices = np.searchsorted(cumulative_weights, quantiles * cumulative_weights[-1])
    return np.unique([0, *interior_indices, len(counts) - 1])


MarginalEncoder = SplineEncoder | CategoricalEncoder


@dataclass(frozen=True)
class TensorProductEncoder(Encoder):
    """A pairwise interaction, with one column per pair of columns of `first` and `second`."""

    role = "pair"
    first: MarginalEncoder
    second: MarginalEncoder

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", f"{self.first.name} × {self.second.name}")
        object.__setattr__(
            self, "entries_per_row", self.first.entries_per_row * self.second.entries_per_row
        )

    @property
    def input_levels(self) -> dict[str, Sequence[str] | None]:
        return {**self.first.input_levels, **self.second.input_levels}

    @property
    def width(self) -> int:
        return self.first.width * self.second.width

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Entries:

        # Diagnostics are discarded, since each feature's main-effect encoder reports them.
        first, second = (
            self.first.encode(inputs, Diagnostics()),
            self.second.encode(inputs, Diagnostics()),
        )
        # The Cartesian product of the two marginal encoders' entries.
        codes = first.codes[:, None] * self.second.width + second.codes
        values = first.get_values()[:, None] * second.get_values()
        shape = self.entries_per_row, inputs.row_count
        return Entries(codes.reshape(shape), values.reshape(shape))

    def get_first_value(self, inputs: FeatureFrame) -> tuple[str, bool]:
        values = (marginal.get_first_value(inputs)[0] for marginal in (self.first, self.second))
        return ", ".join(
            value if isinstance(value, str) else f"{value:.7g}" for value in values
        ), False

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        pairs = zip(
            self.first.format_values(inputs), self.second.format_values(inputs), strict=True
        )
        return [f"{first} and {second}" for first, second in pairs]

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        """Return the SQL of `first`, with expressions of `second` as its weights."""
        row_slices = split_into_slices(self.width, self.second.width)
        return self.first.to_sql(
            columns, [self.second.to_sql(columns, weights[row_slice]) for row_slice in row_slices]
        )

    def to_document(self) -> Document:
        axes = [{"role": axis.role, **axis.to_document()} for axis in (self.first, self.second)]
        return {"name": self.name, "axes": axes}

    @classmethod
    def from_document(cls, document: Document) -> TensorProductEncoder:
        first, second = (
            SplineEncoder.from_document(axis)
            if axis.get("role") == SplineEncoder.role
            else CategoricalEncoder.from_document(axis)
            for axis in get_list_field(document, "axes", dict, 2)
        )
        return cls(first, second)

    def serialize_weights(self, weights: Floats) -> Document:
        return {self.name: weights.reshape(self.first.width, -1).tolist()}

    def deserialize_weights(self, document: Document) -> list[float]:
        rows = get_list_field(document, self.name, list, self.first.width)
        require_field(all(len(row) == self.second.width for row in rows), self.name)
        return [validate_type(value, float, self.name) for row in rows for value in row]
