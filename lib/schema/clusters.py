"""Detection of clustered observations, such as the visits of one patient.

Clusters are determined once. Splits, penalty estimation, the interaction search, hints, standard
errors and the confidence intervals of metrics all use the same cluster IDs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..stats import drop_missing, fill_missing
from ..table.table import Table
from ..utils.arrays import Ints, sort_unique
from ..utils.text import format_conjunction, pluralize, quote_text
from .identifiers import has_counter_name, is_identifier, is_row_counter

_MAX_ID_COLUMNS = 5
_MAX_MERGED_CLUSTER_PROPORTION = 0.1
_MIN_PATTERNS = 20
_MIN_DUPLICATE_PROPORTION = 0.1
_MIN_OBSERVED_TO_EXPECTED_RATIO = 100
_CHECKSUM_FACTOR = 2**-0.5  # Irrational, so that decimal values seldom cancel.


@dataclass(frozen=True)
class Clusters:
    """A partition of the rows into independent clusters."""

    cluster_ids: Ints  # The cluster of each row, numbered from 0 in order of appearance.
    reason: str  # What the rows of a cluster have in common; completes "rows that ...".

    @property
    def cluster_count(self) -> int:
        return int(self.cluster_ids.max()) + 1

    @property
    def message(self) -> str:
        return (
            f"rows that {self.reason} are clustered ({pluralize(self.cluster_count, 'cluster')}), "
            "and are not treated as independent; if they are, pass --independent"
        )


def cluster_by_column(table: Table, name: str) -> Clusters:
    """Cluster the rows by their value in column `name`. Each missing value is its own cluster."""
    codes = _encode_column(table, name)
    singleton_codes = -1 - np.arange(len(codes))
    return Clusters(
        _renumber_by_appearance(np.where(codes < 0, singleton_codes, codes)),
        f"share {quote_text(name)}",
    )


def cluster_by_identifiers(table: Table, names: Sequence[str]) -> Clusters | None:
    """Cluster the rows by the identifier columns in `names` that repeat, or return None.

    The identifier with the smallest clusters is used first. A coarser one is merged with it unless
    that would put over a tenth of the rows into one cluster.
    """
    id_columns = [
        name for name in names if is_identifier(table, name) and not has_counter_name(table, name)
    ]
    repeating_columns = [
        name
        for name in id_columns[:_MAX_ID_COLUMNS]
        if _count_distinct_values(table, name) < len(table)
    ]
    ids_by_column = {name: cluster_by_column(table, name).cluster_ids for name in repeating_columns}
    cluster_ids: Ints = np.arange(len(table))
    quoted_names: list[str] = []
    for name in sorted(ids_by_column, key=lambda name: -int(ids_by_column[name].max())):
        if ids_by_column[name].max() + 1 == len(table):
            continue
        merged_ids = (
            _merge_clusters(cluster_ids, ids_by_column[name])
            if quoted_names
            else ids_by_column[name]
        )
        # A value in over half of the rows is a sentinel for "none", such as a referrer ID of 0.
        max_proportion = _MAX_MERGED_CLUSTER_PROPORTION if quoted_names else 0.5
        if merged_ids.max() < cluster_ids.max() and np.bincount(
            merged_ids
        ).max() <= max_proportion * len(table):
            cluster_ids = merged_ids
            quoted_names.append(quote_text(name))
    return (
        Clusters(cluster_ids, f"share {format_conjunction(quoted_names)}") if quoted_names else None
    )


def cluster_duplicate_rows(table: Table, names: Sequence[str], labels: Ints) -> Clusters | None:
    """Cluster the rows that are equal in the columns `names` and in `labels`.

    Return None unless there are more duplicates than chance explains.
    """
    max_pattern_count = (1 - _MIN_DUPLICATE_PROPORTION) * len(table)
    if _has_distinct_numbers(table, names, max_pattern_count):
        return None
    patterns: Ints = np.zeros(len(table), dtype=np.intp)
    collision_probability = 1.0  # That two rows are equal, assuming independent columns.
    for name in names:
        if _is_identifier_or_counter(table, name):
            continue
        codes = _compute_dense_ranks(_encode_column(table, name))
        collision_probability *= _compute_collision_probability(codes)
        patterns = _compute_dense_ranks(patterns * (codes.max() + 1) + codes)
        if patterns.max() + 1 > max_pattern_count:
            return None
    labeled_patterns = _compute_dense_ranks(patterns * (labels.max() + 1) + labels)
    pattern_counts = np.bincount(labeled_patterns)
    if len(pattern_counts) < _MIN_PATTERNS:
        return None
    if _has_excess_duplicates(patterns, labeled_patterns, labels, collision_probability):
        return Clusters(_renumber_by_appearance(labeled_patterns), "repeat exactly")
    copy_count = int(np.gcd.reduce(pattern_counts))
    if copy_count == 1 or (
        len(set(pattern_counts.tolist())) == 1 and collision_probability * len(table) > 1
    ):
        return None  # Equal counts of few possible patterns indicate a balanced design.
    # The table holds `copy_count` copies of each row, and some distinct rows are equal by chance.
    sorted_positions = np.argsort(np.argsort(labeled_patterns, kind="stable"))
    return Clusters(_renumber_by_appearance(sorted_positions // copy_count), "repeat exactly")


def _is_identifier_or_counter(table: Table, name: str) -> bool:
    return is_identifier(table, name) or is_row_counter(table, name)


def _has_distinct_numbers(table: Table, names: Sequence[str], min_count: float) -> bool:
    """Return True if the numeric columns alone take over `min_count` combinations of values.

    Equal rows have equal checksums, so one sort per column decides most tables.
    """
    checksums = np.zeros(len(table))
    for name in names:
        if table.columns[name].plain_numbers is not None and not _is_identifier_or_counter(
            table, name
        ):
            checksums = checksums * _CHECKSUM_FACTOR + fill_missing(table.read_numbers(name), 0)
            if len(sort_unique(checksums[np.isfinite(checksums)])) > min_count:
                return True
    return False


def _has_excess_duplicates(
    patterns: Ints, labeled_patterns: Ints, labels: Ints, collision_probability: float
) -> bool:
    """Return whether duplicates far exceed their expected count, and have consistent `labels`.

    Correlated columns also produce equal rows, but the labels of those rows differ.
    """
    row_count, pattern_counts = len(patterns), np.bincount(patterns)
    duplicate_count = row_count - len(pattern_counts)
    expected_duplicates = row_count * (row_count - 1) / 2 * collision_probability
    label_conflicts = labeled_patterns.max() - patterns.max()
    expected_conflicts = (pattern_counts > 1).sum() * (1 - _compute_collision_probability(labels))
    has_consistent_labels = expected_conflicts >= 5 and label_conflicts <= expected_conflicts / 10
    return bool(
        duplicate_count > _MIN_OBSERVED_TO_EXPECTED_RATIO * expected_duplicates
        and has_consistent_labels
    )


def _compute_collision_probability(codes: Ints) -> float:
    """Return Σ proportion², the probability that two random draws from `codes` are equal."""
    proportions = np.bincount(codes) / len(codes)
    return float(proportions @ proportions)


def _count_distinct_values(table: Table, name: str) -> int:
    """Return a lower bound on the number of distinct values of column `name`.

    This is much faster than `_encode_column`.
    """
    if table.columns[name].plain_numbers is not None:
        return len(sort_unique(drop_missing(table.read_numbers(name))))
    return int(np.count_nonzero(table.read_verbatim_text(name).sum_by_level()))


def _encode_column(table: Table, name: str) -> Ints:
    """Return an integer code for each value of column `name`, and −1 for a missing value."""
    plain_numbers = table.columns[name].plain_numbers
    if (
        plain_numbers is not None and not (np.abs(plain_numbers) >= 2**53).any()
    ):  # Longer IDs lose precision.
        values = table.read_numbers(name)
        is_missing = np.isnan(values)
        return np.where(
            is_missing, -1, np.unique(np.where(is_missing, 0, values), return_inverse=True)[1]
        )
    text = table.read_verbatim_text(name)
    # If no value repeats, a missing value is already a singleton cluster.
    if text.sum_by_level().max(initial=0) > 1:
        text = table.read_text(name)
    return np.where(text.is_in([""]), -1, text.codes)


def _merge_clusters(first_ids: Ints, second_ids: Ints) -> Ints:
    """Return the connected components of rows linked by `first_ids` or `second_ids`.

    By label propagation: each row takes the minimum label of its two clusters, until none changes.
    """
    labels, previous_labels = first_ids, None
    while previous_labels is None or (labels != previous_labels).any():
        previous_labels = labels
        for cluster_ids in (second_ids, first_ids):
            min_labels = np.full(cluster_ids.max() + 1, len(labels))
            np.minimum.at(min_labels, cluster_ids, labels)
            labels = min_labels[cluster_ids]
        labels = min_labels[
            labels
        ]  # Pointer jumping avoids one pass for each link of a long chain.
    return _renumber_by_appearance(labels)


def _compute_dense_ranks(codes: Ints) -> Ints:
    """Map `codes` to consecutive integers from 0, preserving their order."""
    ranks: Ints = np.unique(codes, return_inverse=True)[1]
    return ranks


def _renumber_by_appearance(codes: Ints) -> Ints:
    """Map `codes` to consecutive integers from 0, in order of first appearance."""
    _, first_indices, ranks = np.unique(codes, return_index=True, return_inverse=True)
    renumbered: Ints = np.argsort(np.argsort(first_indices))[ranks]
    return renumbered
