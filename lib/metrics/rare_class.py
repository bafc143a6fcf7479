"""Metrics of a rare class, for which accuracy is misleading: never predicting it scores well."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..schema.labels import RARE_CLASS_PROPORTION
from ..utils.arrays import Floats


@dataclass(frozen=True)
class RareClass:
    """The prevalence, recall and precision of the minority class of an imbalanced binary target."""

    label: str
    prevalence: float
    recall: float
    precision: float | None  # None if it was never predicted.

    def __str__(self) -> str:
        prefix = f"Prevalence of '{self.label}': {self.prevalence:.1%}. Recall {self.recall:.1%}"
        if self.precision is None:
            return f"{prefix}, no precision (never predicted)"
        return f"{prefix}, precision {self.precision:.1%}"


def find_rare_class(classes: Sequence[str], confusion: Floats) -> RareClass | None:
    """Return the minority class of the matrix `confusion`, if it is rare, otherwise None.

    It is rare if there are two `classes` and its prevalence is between 0 and RARE_CLASS_PROPORTION.
    """
    actual, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
    rare_index = int(actual.argmin())
    prevalence = float(actual[rare_index] / actual.sum())
    if len(classes) != 2 or not 0 < prevalence < RARE_CLASS_PROPORTION:
        return None
    true_positives = confusion[rare_index, rare_index]
    return RareClass(
        label=classes[rare_index],
        prevalence=prevalence,
        recall=float(true_positives / actual[rare_index]),
        precision=float(true_positives / predicted[rare_index]) if predicted[rare_index] else None,
    )
