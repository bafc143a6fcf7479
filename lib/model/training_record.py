"""Training metadata, stored under the key "training" of the weights file."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..utils.json_fields import (
    Document,
    InvalidFieldError,
    get_field,
    get_list_field,
    require_field,
)


class TermImportance(NamedTuple):
    """One term of a --flexible model. Contributions are in log-odds."""

    name: str
    role: str
    importance: float  # The mean absolute contribution.
    relative_importance: float
    min_contribution: float
    max_contribution: float
    effective_df: float

    def to_document(self) -> Document:
        """Return its entry in the "terms" list of the training record."""
        return {
            "term": self.name,
            "kind": self.role,
            "importance": self.importance,
            "share": self.relative_importance,
            "low": self.min_contribution,
            "high": self.max_contribution,
            "degrees": self.effective_df,
        }

    @classmethod
    def from_document(cls, document: Document) -> TermImportance:
        """Return the term that `to_document` serialized as `document`."""
        keys = ("importance", "share", "low", "high", "degrees")
        numbers = (get_field(document, key, float) for key in keys)
        return cls(get_field(document, "term", str), get_field(document, "kind", str), *numbers)


@dataclass(frozen=True)
class TrainingRecord:
    """How a model was fitted. Reports and `Model.evaluate` read it; prediction does not."""

    row_count: int = 0
    optimizer: str = ""
    l2: float | None = None  # None for --flexible, which learns one penalty per term.
    l1: float = 0.0
    learned_l2: Mapping[str, float] = field(default_factory=dict)
    half_life: float | None = None
    iterations: int = 0
    converged: bool = False
    firth: bool = False
    cost: tuple[float, float] | None = None  # Of a false negative, and of a false positive.
    reference_class: str | None = None
    terms: Sequence[TermImportance] | None = None  # Of --flexible, the most important first.
    is_generated_data: bool = False

    def to_document(self) -> Document:
        """Return the record under its JSON keys."""
        document = {
            "rows": self.row_count,
            "optimizer": self.optimizer,
            "l2": self.l2,
            "l1": self.l1,
            "learned_l2": self.learned_l2,
            "half_life": self.half_life,
            "iterations": self.iterations,
            "converged": self.converged,
            "firth": self.firth,
            "cost": self.cost,
            "reference": self.reference_class,
        }
        if self.terms is not None:
            document["terms"] = [term.to_document() for term in self.terms]
        if self.is_generated_data:
            document["generated_data"] = True
        return document

    @classmethod
    def from_document(cls, document: Document) -> TrainingRecord:
        """Return the record in `document`.

        An absent or invalid field keeps its default, since prediction does not need it.
        """
        readers: dict[str, Callable[[], Any]] = {
            "row_count": lambda: get_field(document, "rows", int),
            "optimizer": lambda: get_field(document, "optimizer", str),
            "l2": lambda: get_field(document, "l2", float),
            "l1": lambda: get_field(document, "l1", float),
            "learned_l2": lambda: get_field(document, "learned_l2", dict),
            "half_life": lambda: get_field(document, "half_life", float),
            "iterations": lambda: get_field(document, "iterations", int),
            "converged": lambda: get_field(document, "converged", bool),
            "firth": lambda: get_field(document, "firth", bool),
            "cost": lambda: _read_cost(document),
            "reference_class": lambda: get_field(document, "reference", str),
            "terms": lambda: list(
                map(TermImportance.from_document, get_list_field(document, "terms", dict))
            ),
            "is_generated_data": lambda: get_field(document, "generated_data", bool),
        }
        values = {}
        for name, read in readers.items():
            with suppress(InvalidFieldError):
                values[name] = read()
        return cls(**values)


def _read_cost(document: Document) -> tuple[float, float]:
    false_negative, false_positive = get_list_field(document, "cost", float, 2)
    require_field(false_negative > 0 and false_positive > 0, "cost")
    return false_negative, false_positive
