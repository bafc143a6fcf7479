"""One-hot encoding of a categorical feature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..schema.schema import FeatureFrame
from ..table.categorical import MISSING_LEVEL
from ..utils import sql
from ..utils.arrays import Floats
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.json_fields import Document, get_field, get_list_field, get_names_field, require_field
from ..utils.text import quote_text
from .encoder import CoefficientSpec, Encoder, Entries


@dataclass(frozen=True)
class CategoricalEncoder(Encoder):
    """An indicator column for each level, plus a last column for all unknown levels."""

    role = "category"
    entries_per_row = 1
    name: str
    levels: Sequence[str]
    proportions: Sequence[float]  # Of the training rows, by level.
    reference: int = 0  # Index into `levels`.

    @classmethod
    def fit(
        cls,
        name: str,
        inputs: FeatureFrame,
        order: Sequence[str],
        *,
        counts: Floats | None = None,
        reference: str | None = None,
    ) -> CategoricalEncoder:
        """Return the encoder of the levels in `order` that occur in column `name` of `inputs`.

        `counts` are frequency weights. If `reference` does not occur, the first level is used.
        """
        level_counts = inputs.categories[name].count_levels(counts)
        levels, total = (
            [level for level in order if level in level_counts],
            sum(level_counts.values()),
        )
        reference_index = levels.index(reference) if reference in levels else 0
        return cls(name, levels, [level_counts[level] / total for level in levels], reference_index)

    @property
    def input_levels(self) -> dict[str, Sequence[str]]:
        return {self.name: self.levels}

    @cached_property
    def terms(self) -> list[str]:
        return [f"{self.name}={level or MISSING_LEVEL}" for level in self.levels]

    @property
    def width(self) -> int:
        return len(self.levels) + 1

    @property
    def label(self) -> str:
        return f"{self.name} ({len(self.levels):,} levels)"

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Entries:
        column = inputs.categories[self.name]
        codes = column.encode_with_levels(self.levels)
        if (is_unknown := codes == len(self.levels)).any():
            unknown_levels = column.take(np.flatnonzero(is_unknown)).count_levels()
            diagnostics.add(
                f"column {quote_text(self.name)}: {EXAMPLES_PLACEHOLDER} never seen in training, "
                "so scored as the training average",
                int(is_unknown.sum()),
                (quote_text(level or MISSING_LEVEL) for level in unknown_levels),
                redaction="some values were",
            )
        return Entries(codes[None])

    def get_first_value(self, inputs: FeatureFrame) -> tuple[str, bool]:
        level = inputs.categories[self.name].to_list()[0]
        return level or MISSING_LEVEL, level not in self.levels

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        return [
            f"{self.name} is {level or 'missing'}"
            for level in inputs.categories[self.name].to_list()
        ]

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        results = zip(self.levels, weights, strict=False)
        return columns.build_level_case(self.name, results, default=weights[-1])

    def get_fixed_columns(self, is_penalized: bool) -> list[int]:
        """Return the unknown-level column and, unless `is_penalized`, the reference column.

        The fit is identifiable with either a penalty or a reference weight of 0.
        """
        return [len(self.levels)] + [self.reference] * (not is_penalized)

    def get_mean_row(self) -> Floats:
        return np.array([*self.proportions, 0.0])

    def reduce_resolution(self, inputs: FeatureFrame, max_levels: int) -> CategoricalEncoder:
        """Return an encoder of only the `max_levels` most frequent levels."""
        indices = np.sort(np.argsort(np.negative(self.proportions), kind="stable")[:max_levels])
        return CategoricalEncoder(
            self.name, [self.levels[i] for i in indices], [self.proportions[i] for i in indices]
        )

    def get_reference_row(self) -> Floats:
        return np.eye(1, self.width, self.reference).ravel()

    def list_coefficient_specs(self) -> list[CoefficientSpec]:
        stds = [math.sqrt(proportion * (1 - proportion)) for proportion in self.proportions]
        return [
            CoefficientSpec(self.terms[index], index, stds[index], 1.0, self.reference, level)
            for index, level in enumerate(self.levels)
        ]

    def complete_weights(self, weights: Floats) -> None:
        weights[:, -1] = weights @ self.get_mean_row()

    def to_document(self) -> Document:
        return {
            "name": self.name,
            "levels": self.levels,
            "shares": self.proportions,
            "reference": self.levels[self.reference],
        }

    @classmethod
    def from_document(cls, document: Document) -> CategoricalEncoder:
        levels = get_names_field(document, "levels")
        proportions = get_list_field(document, "shares", float, len(levels))
        require_field(all(0 <= proportion <= 1 for proportion in proportions), "shares")
        require_field(document.get("reference") in levels, "reference")
        return cls(
            get_field(document, "name", str),
            levels,
            proportions,
            levels.index(document["reference"]),
        )
