"""The encoder of a winsorized feature's extreme values: each tail has a separate term."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..schema.outliers import TailRange
from ..schema.schema import FeatureFrame
from ..utils import sql
from ..utils.arrays import Floats
from ..utils.diagnostics import Diagnostics
from ..utils.json_fields import Document, get_field, require_field
from .encoder import CoefficientSpec, Encoder, format_numeric_values
from .numeric import weighted_mean


@dataclass(frozen=True)
class TailEncoder(Encoder):
    """0 for inliers and missing values, 1 for one tail's extreme values, and linear in between.

    The column is standardized, so it is penalized like any other numeric feature.
    """

    role = "tail"

    column: str
    inlier_edge: float
    extreme_edge: float
    proportion: float = 0.5  # Of the training rows that are in the tail.

    def __post_init__(self) -> None:
        comparison = ">" if self.direction > 0 else "<"
        object.__setattr__(self, "name", f"{self.column} {comparison} {self.inlier_edge:g}")

    @classmethod
    def fit(
        cls, column: str, tail: TailRange, inputs: FeatureFrame, counts: Floats | None
    ) -> TailEncoder:
        """Return the encoder of `tail`, with the proportion of `inputs` that lie in it."""
        encoder = cls(column, tail.inlier_edge, tail.extreme_edge)
        return replace(
            encoder, proportion=weighted_mean(encoder._compute_tail_indicator(inputs), counts)
        )

    @property
    def direction(self) -> int:
        """1 if the term increases with the feature, and -1 if it decreases."""
        return 1 if self.extreme_edge > self.inlier_edge else -1

    @property
    def input_levels(self) -> dict[str, None]:
        return {self.column: None}

    @property
    def scale(self) -> float:
        return math.sqrt(self.proportion * (1 - self.proportion))

    def get_monotonic_sign(self, constraints: Mapping[str, int]) -> int:
        return self.direction * constraints.get(self.column, 0)

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Floats:
        return (self._compute_tail_indicator(inputs) - self.proportion) / self.scale

    def get_first_value(self, inputs: FeatureFrame) -> tuple[float, bool]:
        return float(self._compute_tail_indicator(inputs)[0]), False

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        return format_numeric_values(self.column, inputs.numbers[self.column])

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        offset = f"({columns[self.column]} - {sql.format_number(self.inlier_edge)})"
        position = f"{offset} / {sql.format_number(self.extreme_edge - self.inlier_edge)}"
        indicator = sql.build_clip(f"COALESCE({position}, 0)", 0, 1)
        centered = f"({indicator} - {sql.format_number(self.proportion)})"
        return f"{weights[0]} * ({centered} / {sql.format_number(self.scale)})"

    def get_reference_row(self) -> Floats:
        return np.array([-self.proportion / self.scale])

    def list_coefficient_specs(self) -> list[CoefficientSpec]:
        return [CoefficientSpec(self.name, 0, self.scale, self.scale)]

    def to_document(self) -> Document:
        return {
            "column": self.column,
            "inlier_edge": self.inlier_edge,
            "extreme_edge": self.extreme_edge,
            "proportion": self.proportion,
        }

    @classmethod
    def from_document(cls, document: Document) -> TailEncoder:
        edges = (
            get_field(document, "inlier_edge", float),
            get_field(document, "extreme_edge", float),
        )
        require_field(edges[0] != edges[1], "extreme_edge")
        require_field(0 < get_field(document, "proportion", float) < 1, "proportion")
        return cls(get_field(document, "column", str), *edges, document["proportion"])

    def _compute_tail_indicator(self, inputs: FeatureFrame) -> Floats:
        offsets = inputs.numbers[self.column] - self.inlier_edge
        return np.clip(np.nan_to_num(offsets / (self.extreme_edge - self.inlier_edge)), 0, 1)
