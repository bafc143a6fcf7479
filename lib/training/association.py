"""Univariate association between a feature and the classes. courses.py has the numeric measures."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from .. import courses
from ..schema.schema import FeatureFrame
from ..table.categorical import CategoricalArray
from ..utils.arrays import Floats, cross_tabulate, group_row_indices
from ..utils.distributions import chi_squared_sf

_MIN_EXPLAINED_VARIANCE = 2 * courses.MIN_KS_DISTANCE**2  # As for a numeric feature.
_ALPHA = 0.01


class ClassPartition:
    """The class index `y` of each row in `labels`, and the `row_indices` of each class."""

    def __init__(self, labels: CategoricalArray) -> None:
        self.y, self.names, self.class_count = labels.codes, labels.levels, len(labels.levels)
        self.row_indices = group_row_indices(self.y, self.class_count)


class FeatureAssociation(ABC):
    """Measures of how much one feature's distribution differs between the classes."""

    @property
    @abstractmethod
    def explained_variance(self) -> float:
        """The proportion of variance explained, from 0 to 1."""

    @property
    @abstractmethod
    def distance(self) -> float:
        """The maximum distance between the distributions of two classes."""

    @property
    @abstractmethod
    def is_homogeneous(self) -> bool:
        """Whether the feature has about the same distribution in every class."""

    @property
    def dispersion_ratio(self) -> float:
        """The largest within-class dispersion over the smallest; NaN for a categorical feature."""
        return math.nan


class NumericAssociation(FeatureAssociation):
    """η² and Kolmogorov-Smirnov distance of `values`, shape (n,), between `classes`."""

    def __init__(self, values: Floats, classes: ClassPartition) -> None:
        self._values, self._classes = values, classes

    @cached_property
    def explained_variance(self) -> float:
        return courses.compute_eta_squared(self._split_by_class())

    @cached_property
    def distance(self) -> float:
        return float(courses.compute_ks_distances(self._split_by_class()).max(initial=0))

    @cached_property
    def is_homogeneous(self) -> bool:
        return courses.is_homogeneous(self._split_by_class())

    @cached_property
    def dispersion_ratio(self) -> float:
        return courses.compute_dispersion_ratio(self._split_by_class())

    def _split_by_class(self) -> list[Floats]:
        """Return each class's values. They are not cached, since that would duplicate the table."""
        return courses.split_by_house(self._values, self._classes.row_indices)


class CategoricalAssociation(FeatureAssociation):
    """Goodman and Kruskal's τ and total variation distance of `column` between `classes`."""

    def __init__(self, column: CategoricalArray, classes: ClassPartition) -> None:
        counts = cross_tabulate(column.codes, classes.y, (len(column.levels), classes.class_count))
        self._table = counts[counts.any(axis=1)][:, counts.any(axis=0)]  # (levels, classes)

    @cached_property
    def explained_variance(self) -> float:
        """Goodman and Kruskal's τ: the proportional reduction in error from knowing the level."""
        row_count = self._table.sum()
        class_proportions = self._table.sum(axis=0) / row_count
        marginal_accuracy = class_proportions @ class_proportions
        proportions_by_level = self._table / self._table.sum(axis=1, keepdims=True)
        conditional_accuracy = (self._table * proportions_by_level).sum() / row_count
        gain = max(conditional_accuracy - marginal_accuracy, 0)
        return float(gain / (1 - marginal_accuracy or 1))

    @property
    def distance(self) -> float:
        return float(self._distances.max(initial=0))

    @property
    def is_homogeneous(self) -> bool:
        critical_values = courses.compute_ks_critical_values(
            self._table.sum(axis=0), cuts=len(self._table) - 1
        )
        return bool((self._distances <= critical_values).all()) and not self._has_significant_tau

    @property
    def _has_significant_tau(self) -> bool:
        """Whether τ is both significant and large. With hundreds of levels, no distance can be.

        Under independence, (n − 1)(k − 1)·τ is χ² with (L − 1)(k − 1) degrees of freedom, for n
        rows, L levels and k classes (Light and Margolin, JASA 66, 1971).
        """
        (level_count, class_count), row_count = self._table.shape, self._table.sum()
        null_expectation = (level_count - 1) / max(row_count - 1, 1)
        if self.explained_variance - null_expectation <= _MIN_EXPLAINED_VARIANCE:
            return False
        statistic = (row_count - 1) * (class_count - 1) * self.explained_variance
        return chi_squared_sf(statistic, (level_count - 1) * (class_count - 1)) < _ALPHA

    @cached_property
    def _distances(self) -> Floats:
        """The total variation distance between each pair of classes, shape (k, k)."""
        proportions = (self._table / self._table.sum(axis=0)).T
        differences = [
            np.abs(proportions - class_proportions).sum(axis=1) for class_proportions in proportions
        ]
        distances: Floats = np.array(differences) / 2
        return distances


def measure_associations(
    inputs: FeatureFrame, classes: ClassPartition
) -> dict[str, FeatureAssociation]:
    """Return the association with `classes` of each numeric and categorical feature of `inputs`."""
    numeric = {name: NumericAssociation(values, classes) for name, values in inputs.numbers.items()}
    categorical = {
        name: CategoricalAssociation(column, classes) for name, column in inputs.categories.items()
    }
    return {**numeric, **categorical}
