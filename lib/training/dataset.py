"""Datasets for training or scoring: the features and the per-row metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..encoders.cluster_structure import ClusterStructure
from ..schema.schema import FeatureFrame
from ..table.categorical import CategoricalArray
from ..table.table import Origin
from ..utils.arrays import Floats, Ints, RowIndexer
from ..utils.text import pluralize

if TYPE_CHECKING:
    from ..ratings.games import Games

_MAX_OBSERVATIONS = 20_000_000


@dataclass(frozen=True)
class SampleMetadata:
    """The labels of n rows, and their optional weights, counts, dates and cluster IDs."""

    origin: Origin
    labels: CategoricalArray  # The levels are the classes.
    weights: Floats | None = None
    counts: Floats | None = None
    days: Ints | None = None
    groups: Ints | None = None  # Cluster IDs.
    row_indices: Ints | None = None  # In the file; stored only if the rows are split.
    odds: Mapping[str, Floats] | None = None  # Bookmaker odds by class, in file order.
    has_absolute_weights: bool = False  # See `Options.has_absolute_weights`.
    class_weights: Floats | None = None  # The factor of `weights` that depends on the row's class.
    games: Games | None = None  # Every game in the file, for the ratings plot.

    def __len__(self) -> int:
        return len(self.labels.codes)

    @property
    def observation_count(self) -> int:
        return len(self) if self.counts is None else int(self.counts.sum())

    @property
    def sample_weights(self) -> Floats | None:
        """The product of `weights` and `counts`, or None if both are None."""
        if self.weights is None or self.counts is None:
            return self.counts if self.weights is None else self.weights
        return self.weights * self.counts

    @property
    def scaling_weights(self) -> Floats | None:
        """The row weights used to impute and standardize numeric features."""
        weights = self.sample_weights
        if weights is None or not self.has_absolute_weights:
            return self.counts
        return weights if self.class_weights is None else weights / self.class_weights

    @cached_property
    def cluster_structure(self) -> ClusterStructure:
        return ClusterStructure(self.groups)

    @property
    def description(self) -> str:
        """The row count as text, with the observation count and date range if there are any."""
        text = pluralize(len(self), "row")
        if self.counts is not None:
            text += f" that stand for {pluralize(self.observation_count, 'observation')}"
        if self.days is None:
            return text
        first, last = (date.fromordinal(int(day)) for day in (self.days.min(), self.days.max()))
        return f"{text} from {first} to {last}"

    def compute_expansion_indices(self) -> Ints:
        """Return each row's index, repeated by its value in `counts`."""
        assert self.counts is not None
        if self.counts.sum() > _MAX_OBSERVATIONS:
            raise self.origin.create_error(
                f"--count gives {self.counts.sum():,.0f} observations, and with validation, "
                f"selection or --flexible the limit is {_MAX_OBSERVATIONS:,}; omit those options"
            )
        return np.repeat(np.arange(len(self)), self.counts.astype(np.intp))

    def apply_class_weights(self, weight_by_class: Floats) -> SampleMetadata:
        """Return the metadata with each row's weight multiplied by that of its class.

        `weight_by_class`, shape (k,), is positive. It does not affect `scaling_weights`.
        """
        factors = weight_by_class.take(self.labels.codes)
        weights = factors if self.weights is None else self.weights * factors
        return replace(self, weights=weights, class_weights=factors)

    def take(self, row_indices: RowIndexer) -> SampleMetadata:
        """Return the metadata of the rows at `row_indices`. `odds` and `games` stay complete."""
        arrays = {
            key: getattr(self, key)
            for key in ("weights", "class_weights", "counts", "days", "groups", "row_indices")
        }
        subsets = {key: values[row_indices] for key, values in arrays.items() if values is not None}
        return replace(self, labels=self.labels.take(row_indices), **subsets)


@dataclass(frozen=True)
class Dataset:
    """The features and the metadata of the same rows."""

    inputs: FeatureFrame
    metadata: SampleMetadata

    def take(self, row_indices: RowIndexer) -> Dataset:
        """Return the rows at `row_indices`."""
        return Dataset(self.inputs.take(row_indices), self.metadata.take(row_indices))

    def expand_counts(self) -> Dataset:
        """Return one row per observation, so that a split can divide a counted row."""
        if self.metadata.counts is None:
            return self
        expanded = self.take(self.metadata.compute_expansion_indices())
        return replace(expanded, metadata=replace(expanded.metadata, counts=None))
