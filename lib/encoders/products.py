"""The encoder of --interact: one column, the product of two numeric features or indicators."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..schema.schema import FeatureFrame
from ..stats import fill_missing
from ..table.categorical import MISSING_LEVEL
from ..utils import sql
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.json_fields import (
    Document,
    get_field,
    get_list_field,
    get_names_field,
    get_nullable_field,
    require_field,
)
from .encoder import CoefficientSpec, Encoder, format_numeric_values
from .numeric import UNBOUNDED, ClipBounds, load_clip_bounds, winsorize


@dataclass(frozen=True)
class Factor:
    """One operand of a product: a centered numeric feature, or the indicator of `level`."""

    column: str
    fill_value: float  # Imputed for a missing numeric value or an unknown level.
    center: float = 0.0
    level: str | None = None
    levels: Sequence[str] | None = None
    clip: ClipBounds = UNBOUNDED

    @property
    def term(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level or MISSING_LEVEL}"

    def compute_values(self, inputs: FeatureFrame) -> Floats:
        """Return the factor's value in each row of `inputs`, shape (n,)."""
        if self.levels is None:
            return (
                fill_missing(winsorize(inputs.numbers[self.column], self.clip), self.fill_value)
                - self.center
            )
        by_level = np.array([*(level == self.level for level in self.levels), self.fill_value])
        values: Floats = by_level.take(
            inputs.categories[self.column].encode_with_levels(self.levels)
        )
        return values

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        """Return a description of each row's value in `inputs`."""
        if self.levels is None:
            return format_numeric_values(self.column, inputs.numbers[self.column])
        row_levels = inputs.categories[self.column].to_list()
        return [f"{self.column} is {level or 'missing'}" for level in row_levels]

    def to_sql(self, columns: sql.FeatureColumns) -> str:
        """Return the factor as an SQL expression, given those of the input `columns`."""
        value, fill_value = columns[self.column], sql.format_number(self.fill_value)
        if self.levels is None:
            clipped = sql.build_clip(value, *self.clip)
            return f"(COALESCE({clipped}, {fill_value}) - {sql.format_number(self.center)})"
        results = [(level, sql.format_number(float(level == self.level))) for level in self.levels]
        return columns.build_level_case(self.column, results, default=fill_value)

    def to_document(self) -> Document:
        """Return its entry in the "factors" list of the weights file."""
        return {
            "column": self.column,
            "fill": self.fill_value,
            "centre": self.center,
            "level": self.level,
            "levels": self.levels,
            "clip": self.clip,
        }

    @classmethod
    def from_document(cls, document: Document) -> Factor:
        """Return the factor that `to_document` serialized as `document`."""
        level = get_nullable_field(document, "level", str)
        levels = None if level is None else get_names_field(document, "levels")
        require_field(levels is None or level in levels, "level")
        fill_and_center = get_field(document, "fill", float), get_field(document, "centre", float)
        return cls(
            get_field(document, "column", str),
            *fill_and_center,
            level,
            levels,
            load_clip_bounds(document),
        )


@dataclass(frozen=True)
class ProductEncoder(Encoder):
    """The product of two factors, divided by `scale`.

    Numeric factors are centered, so that the penalty does not depend on their origin.
    """

    role = "product"
    first: Factor
    second: Factor
    scale: float = 1.0
    column_mean: float = 0.0  # The mean of its column in training.

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", f"{self.first.term} × {self.second.term}")

    @property
    def group_name(self) -> str:
        return f"{self.first.column} × {self.second.column}"

    @property
    def input_levels(self) -> dict[str, Sequence[str] | None]:
        return {factor.column: factor.levels for factor in (self.first, self.second)}

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Floats:
        return self.first.compute_values(inputs) * self.second.compute_values(inputs) / self.scale

    def get_first_value(self, inputs: FeatureFrame) -> tuple[float, bool]:
        first, second = (
            factor.compute_values(inputs)[0] + factor.center for factor in (self.first, self.second)
        )
        return float(first * second) + 0.0, False

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        pairs = zip(
            self.first.format_values(inputs), self.second.format_values(inputs), strict=True
        )
        return [f"{first} and {second}" for first, second in pairs]

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        product = f"{self.first.to_sql(columns)} * {self.second.to_sql(columns)}"
        return f"{weights[0]} * ({product} / {sql.format_number(self.scale)})"

    def get_mean_row(self) -> Floats:
        return np.array([self.column_mean])

    def get_reference_row(self) -> Floats:
        return np.array([self.first.center * self.second.center / self.scale])

    def list_coefficient_specs(self) -> list[CoefficientSpec]:
        return [CoefficientSpec(self.name, 0, self.scale, self.scale)]

    def to_document(self) -> Document:
        factors = [self.first.to_document(), self.second.to_document()]
        return {
            "name": self.name,
            "factors": factors,
            "scale": self.scale,
            "typical": self.column_mean,
        }

    @classmethod
    def from_document(cls, document: Document) -> ProductEncoder:
        first, second = map(Factor.from_document, get_list_field(document, "factors", dict, 2))
        require_field(get_field(document, "scale", float) > 0, "scale")
        return cls(
            first,
            second,
            get_field(document, "scale", float),
            get_field(document, "typical", float),
        )
