"""The encoder interface: maps a feature to design matrix columns, and serializes its weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from ..schema.schema import FeatureFrame
from ..utils import sql
from ..utils.arrays import Floats, Ints
from ..utils.diagnostics import Diagnostics
from ..utils.json_fields import Document, get_field
from .csr_block import CsrBlock

VARIABLE_ENTRY_COUNT = -1  # The `entries_per_row` of an encoder that returns a CsrBlock.


class Entries(NamedTuple):
    """Sparse columns with a fixed number of entries per row.

    In row i, the encoder's column codes[e, i] holds values[e, i], or 1 if `values` is None.
    """

    codes: Ints
    values: Floats | None = None

    def get_values(self) -> Floats:
        """Return `values`, or ones if it is None, shape (entries per row, n)."""
        return np.ones(self.codes.shape) if self.values is None else self.values


class CoefficientSpec(NamedTuple):
    """A row of the coefficient table: (weights[column] − weights[reference_column]) / unit."""

    term: str
    column: int
    standard_deviation: float  # Of the term's raw values.
    unit: float = 1.0
    reference_column: int | None = None  # The reference level's column.
    level: str | None = None


class Encoder(ABC):
    """Base class of the encoders. Each maps its input features to `width` adjacent columns."""

    role: ClassVar[str]
    entries_per_row: int = 0  # Sparse entries per matrix row. 0 means one dense column.
    name: str

    @property
    def input_levels(self) -> Mapping[str, Sequence[str] | None]:
        """The levels of each input feature, or None for a numeric one."""
        return {self.name: None}

    @property
    def terms(self) -> Sequence[str]:
        return [self.name]

    @property
    def width(self) -> int:
        return len(self.terms)

    @property
    def label(self) -> str:
        return self.name

    @property
    def group_name(self) -> str:
        """The name under which reports aggregate it. It never contains a level."""
        return self.name

    @property
    def degrees_of_freedom(self) -> int:
        """The number of its weights that an unpenalized fit estimates, per class."""
        return self.width - len(self.get_fixed_columns(is_penalized=False))

    def get_monotonic_sign(self, constraints: Mapping[str, int]) -> int:
        """Return the sign that `constraints` require of its weight, or 0 if unconstrained."""
        return constraints.get(self.name, 0)

    def describe_rows(self, inputs: FeatureFrame, weights: Floats, classes: Ints) -> list[str]:
        """Return each row's reason for its class in `classes`. `weights` has a row per class."""
        return self.format_values(inputs)

    def explain_value(self, inputs: FeatureFrame, weights: Floats) -> tuple[float | str, bool]:
        """Return the result of `get_first_value`, specific to the class that has `weights`."""
        return self.get_first_value(inputs)

    @abstractmethod
    def encode(self, inputs: FeatureFrame, diagnostics: Diagnostics) -> Floats | Entries | CsrBlock:
        """Return its columns for `inputs`, and add any warnings to `diagnostics`."""

    @abstractmethod
    def get_first_value(self, inputs: FeatureFrame) -> tuple[float | str, bool]:
        """Return the value in the first row of `inputs`, and whether it was imputed."""

    @abstractmethod
    def format_values(self, inputs: FeatureFrame) -> list[str]:
        """Return a description of each row's value in `inputs`, such as `tenure is 2`."""

    @abstractmethod
    def to_sql(self, columns: sql.FeatureColumns, weights: Sequence[str]) -> str:
        """Return its score contribution in SQL, given SQL for its input `columns` and `weights`."""

    @abstractmethod
    def to_document(self) -> Document:
        """Return its entry in the "features" list of the weights file."""

    @classmethod
    @abstractmethod
    def from_document(cls, document: Document) -> Encoder:
        """Return the encoder that `to_document` serialized as `document`."""

    def get_fixed_columns(self, is_penalized: bool) -> list[int]:
        """Return the indices of its columns whose weights are fixed at 0 during the fit."""
        return []

    def get_mean_row(self) -> Floats:
        """Return its columns in the mean training row, the baseline of explanations."""
        return np.zeros(self.width)

    def get_reference_row(self) -> Floats:
        """Return its columns at a raw value of 0, or at the reference level."""
        return np.zeros(self.width)

    def list_coefficient_specs(self) -> list[CoefficientSpec]:
        """Return its rows of the coefficient table."""
        return []

    def complete_weights(self, weights: Floats) -> None:
        """Compute, in place, those `weights`, shape (k, width), that depend on the others."""
        return

    def serialize_weights(self, weights: Floats) -> Document:
        """Return one class's `weights`, shape (width,), keyed by term name."""
        return dict(zip(self.terms, weights.tolist(), strict=False))

    def deserialize_weights(self, document: Document) -> list[float]:
        """Return its `width` weights from `document`, with 0 for a column that has no term."""
        weights = [get_field(document, term, float) for term in self.terms]
        return weights + [0.0] * (self.width - len(weights))


def format_numeric_values(name: str, values: Floats) -> list[str]:
    """Return `<name> is <value>` for each of `values`, with 6 significant digits.

    Magnitudes from 1e6 to 1e15 keep all integer digits, and NaN is written as "missing".
    """
    template = name.replace("%", "%%") + " is %.6g"
    descriptions = [template % value for value in values.tolist()]
    for row_index in np.flatnonzero((np.abs(values) >= 1e6) & (np.abs(values) < 1e15)).tolist():
        descriptions[row_index] = f"{name} is {values[row_index]:.0f}"
    for row_index in np.flatnonzero(np.isnan(values)).tolist():
        descriptions[row_index] = f"{name} is missing"
    return descriptions
