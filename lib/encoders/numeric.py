"""Encoders of a numeric feature: its standardized value, and its missing-value indicator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..schema.schema import FeatureFrame
from ..stats import Scale, compute_scale, drop_missing, fill_missing, mean, percentile, standardize
from ..table.categorical import MISSING_LEVEL
from ..utils import sql
from ..utils.arrays import Floats, sample_indices
from ..utils.diagnostics import EXAMPLES_PLACEHOLDER, Diagnostics
from ..utils.errors import DslrError
from ..utils.json_fields import Document, get_field, get_list_field, require_field, validate_type
from ..utils.text import quote_text
from .encoder import CoefficientSpec, Encoder, format_numeric_values


def weighted_mean(values: Floats, weights: Floats | None) -> float:
    """Return the mean of `values` under `weights`, or the unweighted mean if they are None."""
    if weights is None:
        return mean(values)
    return float(values @ (weights / weights.sum()))


ClipBounds = tuple[float | None, float | None]  # The lower and upper bound; None is unbounded.
UNBOUNDED: ClipBounds = (None, None)


def winsorize(values: Floats, bounds: ClipBounds) -> Floats:
    """Return `values` limited to `bounds`. NaN stays NaN."""
    return values if bounds == UNBOUNDED else np.clip(values, *bounds)


def load_clip_bounds(document: Document) -> ClipBounds:
    """Return the bounds under the key "clip" of a feature's `document`."""
    bounds = get_field(document, "clip", list)
    require_field(len(bounds) == 2, "clip")
    lower, upper = (
        None if bound is None else validate_type(bound, float, "clip") for bound in bounds
    )
    return lower, upper


@dataclass(frozen=True)
class NumericEncoder(Encoder):
    """One column: the feature is winsorized to `clip`, imputed and standardized."""

    role = "number"
    name: str
    fill_value: float
    center: float
    scale: float
    range: Sequence[float] | None = None  # The minimum and maximum in training.
    clip: ClipBounds = UNBOUNDED

    @classmethod
    def fit(
        cls,
        name: str,
        inputs: FeatureFrame,
        *,
        counts: Floats | None = None,
        fill_zero: bool = False,
        is_penalized: bool = True,
        clip: ClipBounds = UNBOUNDED,
    ) -> NumericEncoder:
        """Return the encoder of column `name` of `inputs`, with `counts` as frequency weights.

        Missing values are imputed with the mean, or with 0 if `fill_zero`. Unless `is_penalized`,
        the center may be the median, for numerical precision.
        """
        column = winsorize(inputs.numbers[name], clip)
        if np.isnan(column).all():
            return cls(name, fill_value=0.0, center=0.0, scale=1.0)
        scale = _compute_weighted_scale(fill_missing(column, 0) if fill_zero else column, counts)
        encoder = replace(cls.from_scale(name, inputs.numbers[name], scale), clip=clip)
        if fill_zero:
            encoder = replace(encoder, fill_value=0.0)
        if not is_penalized:
            encoder = replace(
                encoder, center=_choose_stable_center(drop_missing(column), scale.center)
            )
        return encoder

    @classmethod
    def from_scale(cls, name: str, column: Floats, scale: Scale) -> NumericEncoder:
        """Return the encoder of `column` that standardizes by `scale` and imputes its center."""
        if not math.isfinite(scale.deviation):
            raise DslrError(f"column {quote_text(name)} is too large to compute with; rescale it")
        value_range = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
        return cls(
            name,
            fill_value=scale.center,
            center=scale.center,
            scale=scale.deviation,
            range=value_range,
        )

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Floats:
        self.report_unusual_values(inputs, diagnostics)
        imputed = fill_missing(winsorize(inputs.numbers[self.name], self.clip), self.fill_value)
        return standardize(imputed, Scale(self.center, self.scale))

    def report_unusual_values(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> None:
        """Add the missing and out-of-range values of `inputs` to `diagnostics`."""
        values = inputs.numbers[self.name]
        if missing_count := np.count_nonzero(np.isnan(values)):
            diagnostics.imputed_counts[self.name] += int(missing_count)
        if self.range:
            report_out_of_range(self.name, values, self.range, diagnostics)

    def get_first_value(self, inputs: FeatureFrame) -> tuple[float, bool]:
        value = float(inputs.numbers[self.name][0])
        return (self.fill_value, True) if math.isnan(value) else (value, False)

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        return format_numeric_values(self.name, inputs.numbers[self.name])

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        clipped = sql.build_clip(columns[self.name], *self.clip)
        imputed = f"COALESCE({clipped}, {sql.format_number(self.fill_value)})"
        centered = f"({imputed} - {sql.format_number(self.center)})"
        return f"{weights[0]} * ({centered} / {sql.format_number(self.scale)})"

    def get_reference_row(self) -> Floats:
        return np.array([-self.center / self.scale])

    def list_coefficient_specs(self) -> list[CoefficientSpec]:
        return [CoefficientSpec(self.name, 0, self.scale, self.scale)]

    def to_document(self) -> Document:
        return {
            "name": self.name,
            "fill": self.fill_value,
            "centre": self.center,
            "scale": self.scale,
            "range": self.range,
            "clip": self.clip,
        }

    @classmethod
    def from_document(cls, document: Document) -> NumericEncoder:
        require_field(get_field(document, "scale", float) > 0, "scale")
        return cls(
            name=get_field(document, "name", str),
            fill_value=get_field(document, "fill", float),
            center=get_field(document, "centre", float),
            scale=get_field(document, "scale", float),
            range=get_list_field(document, "range", float, 2) if document.get("range") else None,
            clip=load_clip_bounds(document),
        )


def _compute_weighted_scale(column: Floats, counts: Floats | None) -> Scale:
    """Return what `compute_scale` would for `column` with each row repeated `counts` times."""
    if counts is None:
        return compute_scale(column)
    is_observed = ~np.isnan(column)
    center = weighted_mean(column[is_observed], counts[is_observed])
    squares = (fill_missing(column, center) - center) ** 2
    return Scale(center, math.sqrt(weighted_mean(squares, counts)) or 1.0)


def _choose_stable_center(values: Floats, center: float) -> float:
    """Return `center`, or the median of `values` if an outlier has shifted `center` far from it.

    Subtracting such a center would cost the other values their significant digits.
    """
    sorted_values = np.sort(values[sample_indices(len(values), 2000)])
    sample_median = percentile(sorted_values, 50)
    distances = np.sort(np.abs(sorted_values[sorted_values != sample_median] - sample_median))
    return (
        sample_median if abs(center - sample_median) > 100 * percentile(distances, 50) else center
    )


def report_out_of_range(
    name: str, values: Floats, training_range: Sequence[float], diagnostics: Diagnostics
) -> None:
    """Warn about `values` that lie outside `training_range` by more than its width.

    If the range is positive and high < 100·low, also warn about values below low / 10.
    """
    low, high = training_range[0], training_range[-1]
    lower_limit, upper_limit = low - (high - low), high + (high - low)
    if 0 < low < high < 100 * low:
        lower_limit = max(lower_limit, low / 10)
    is_out_of_range = (values < lower_limit) | (values > upper_limit)
    if is_out_of_range.any():
        diagnostics.add(
            f"column {quote_text(name)}: values such as {EXAMPLES_PLACEHOLDER} lie far outside "
            f"the training range, {low:g} to {high:g}; check their unit",
            int(is_out_of_range.sum()),
            (f"{value:g}" for value in values[is_out_of_range][:20]),
        )


@dataclass(frozen=True)
class MissingIndicator(Encoder):
    """An indicator column that is 1 where the numeric feature `column` is missing."""

    role = "gap"
    column: str
    proportion: float  # Of the training rows in which `column` is missing.

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", f"{self.column}={MISSING_LEVEL}")

    @property
    def input_levels(self) -> dict[str, None]:
        return {self.column: None}

    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Floats:
        return np.isnan(inputs.numbers[self.column]).astype(np.float64)

    def get_first_value(self, inputs: FeatureFrame) -> tuple[float, bool]:
        return float(np.isnan(inputs.numbers[self.column][0])), False

    def format_values(self, inputs: FeatureFrame) -> list[str]:
        missing_mask = np.isnan(inputs.numbers[self.column]).tolist()
        return [
            f"{self.column} is {'missing' if is_missing else 'known'}"
            for is_missing in missing_mask
        ]

    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        return sql.build_case([(f"{columns[self.column]} IS NULL", weights[0])], default="0")

    def get_mean_row(self) -> Floats:
        return np.array([self.proportion])

    def list_coefficient_specs(self) -> list[CoefficientSpec]:
        return [CoefficientSpec(self.name, 0, math.sqrt(self.proportion * (1 - self.proportion)))]

    def to_document(self) -> Document:
        return {"column": self.column, "share": self.proportion}

    @classmethod
    def from_document(cls, document: Document) -> MissingIndicator:
        proportion = get_field(document, "share", float)
        require_field(0 <= proportion <= 1, "share")
        return cls(get_field(document, "column", str), proportion)
