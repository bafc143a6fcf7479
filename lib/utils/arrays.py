"""Array type aliases, and helpers for slicing, sampling and grouping rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
RowIndexer = Ints | slice


def split_into_slices(row_count: int, slice_size: int = 4096) -> list[slice]:
    """Return consecutive slices of `slice_size` rows that cover `row_count` rows."""
    return [slice(start, start + slice_size) for start in range(0, row_count, slice_size)]


def sample_indices(row_count: int, max_count: int) -> Ints:
    """Return up to `max_count` sorted indices below `row_count`, by stratified sampling.

    Each equal stratum gives one random index, which avoids aliasing with a periodic row order.
    """
    if row_count <= max_count:
        return np.arange(row_count)
    stratum_bounds = np.arange(max_count + 1) * row_count // max_count
    indices: Ints = np.random.default_rng(row_count).integers(
        stratum_bounds[:-1], stratum_bounds[1:]
    )
    return indices


def subsample_evenly(values: Floats, max_count: int) -> Floats:
    """Return up to `max_count` of `values`, at a constant stride.

    This is faster than `sample_indices`, but can alias with a periodic row order.
    """
    return values[:: len(values) // (max_count + 1) + 1]


def sort_unique[Array: (Floats, Ints)](values: Array) -> Array:
    """Return the distinct `values`, sorted. Unlike np.unique, this does not import numpy.ma."""
    sorted_values = np.sort(values)
    is_first = np.ones(len(sorted_values), dtype=bool)
    is_first[1:] = sorted_values[1:] != sorted_values[:-1]
    return sorted_values[is_first]


def cross_tabulate(
    row_codes: Ints, column_codes: Ints, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    """Return the contingency table of `row_codes` and `column_codes`, of the given `shape`.

    Element [i, j] is the count, or the sum of `weights`, of the observations with codes i and j.
    """
    row_count, column_count = shape
    flat_indices = row_codes.astype(np.intp) * column_count + column_codes
    return (
        np.bincount(flat_indices, weights, row_count * column_count)
        .reshape(shape)
        .astype(np.float64)
    )


def group_row_indices(group_codes: Ints, group_count: int) -> list[Ints]:
    """Return the sorted row indices of each code from 0 to `group_count` − 1 in `group_codes`."""
    order = np.argsort(group_codes.astype(np.min_scalar_type(group_count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(group_codes, minlength=group_count))[:-1])


def take_ragged_rows(starts: Ints, row_indexer: RowIndexer) -> tuple[Ints, RowIndexer]:
    """Select `row_indexer` from a ragged array whose row i is items[starts[i]:starts[i + 1]].

    Return the `starts` of the selection, and the indices of its items in the original array.
    """
    if isinstance(row_indexer, slice) and row_indexer.step is None:
        start, stop, _ = row_indexer.indices(len(starts) - 1)
        selected_starts = starts[start : stop + 1]
        return selected_starts - selected_starts[0], slice(selected_starts[0], selected_starts[-1])
    lengths = np.diff(starts)[row_indexer]
    new_starts = np.append(0, np.cumsum(lengths))
    offsets = np.repeat(starts[:-1][row_indexer] - new_starts[:-1], lengths)
    return new_starts, np.arange(new_starts[-1]) + offsets


def expand_row_indices(starts: Ints) -> Ints:
    """Return the row index of each item of the ragged array whose row offsets are `starts`."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def sample_by_size(sizes: Floats, max_count: int) -> tuple[Ints, Floats]:
    """Sample about `max_count` rows by their `sizes`; return indices and inclusion probabilities.

    The sum of each sampled value divided by its probability estimates the sum over all the rows
    (Horvitz and Thompson, JASA 47, 1952). This is priority sampling (Duffield, Lund and Thorup,
    JACM 54, 2007).
    """
    priorities = sizes / (1 - np.random.default_rng(0).random(len(sizes)))
    threshold = np.partition(priorities, -max_count - 1)[-max_count - 1]
    row_indices = np.flatnonzero(priorities > threshold)
    return row_indices, sizes[row_indices] / np.maximum(sizes[row_indices], threshold)


def is_binary(values: Floats) -> bool:
    """Return whether every non-missing element of `values` is 0 or 1."""
    observed_values = values[~np.isnan(values)]
    return bool(np.isin(observed_values, (0, 1)).all())
