"""Train/test splits: stratified and grouped holdouts and folds, and time-series splits."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..options.parsers import Window
from ..training.dataset import SampleMetadata
from ..utils.arrays import Bools, Ints, cross_tabulate, group_row_indices
from ..utils.text import pluralize

MAX_FOLDS = 1000


class Split(NamedTuple):
    """The row indices of a training set and its test set."""

    train_indices: Ints
    test_indices: Ints


def _create_split(is_train: Bools, is_test: Bools) -> Split:
    return Split(np.flatnonzero(is_train), np.flatnonzero(is_test))


def split_holdout(metadata: SampleMetadata, window: Window, seed: int, option: str) -> Split:
    """Split the rows of `metadata` into a training set and a holdout defined by `window`.

    The holdout is the most recent rows if there are dates, and otherwise a stratified sample of
    whole clusters drawn with `seed`. `option` is the flag that errors name.
    """
    if metadata.days is not None:
        is_holdout = metadata.days >= _find_window_start(metadata.days, window)
    else:
        assert isinstance(window, float)
        is_holdout = _sample_holdout_mask(metadata, window, seed)
    if is_holdout.all() or not is_holdout.any():
        raise metadata.origin.create_error(
            f"{option} leaves nothing to {'fit' if is_holdout.all() else 'score'} among "
            f"{metadata.description}; choose another {option}"
        )
    return _create_split(~is_holdout, is_holdout)


def _sample_holdout_mask(metadata: SampleMetadata, proportion: float, seed: int) -> Bools:
    cluster_ids, clusters_by_class = _shuffle_clusters(metadata, seed)
    is_selected = np.zeros(cluster_ids.max() + 1, dtype=bool)
    # Rounding the cumulative count preserves the proportion both overall and in each class.
    cumulative_counts = np.cumsum([0, *map(len, clusters_by_class)])
    quotas = np.diff(np.round(cumulative_counts * proportion)).astype(int)
    for members, quota in zip(clusters_by_class, quotas, strict=True):
        is_selected[members[: min(quota, len(members) - 1)]] = True  # Keep one for training.
    return is_selected[cluster_ids]


def iter_folds(metadata: SampleMetadata, k: int, seed: int) -> Iterator[Split]:
    """Yield `k` splits of the rows of `metadata`.

    They are expanding windows if there are dates, and otherwise stratified folds of whole clusters,
    shuffled with `seed`.
    """
    if metadata.days is not None:
        yield from _iter_expanding_windows(metadata, metadata.days, k)
        return
    cluster_ids, clusters_by_class = _shuffle_clusters(metadata, seed)
    order = np.concatenate(clusters_by_class)
    _validate_fold_count(
        metadata, k, len(order), pluralize(k, "row" if metadata.groups is None else "group")
    )
    fold_by_cluster = np.empty(len(order), dtype=np.intp)
    fold_by_cluster[order] = np.arange(len(order)) % k  # Round-robin assignment.
    for fold in range(k):
        is_test = fold_by_cluster[cluster_ids] == fold
        yield _create_split(~is_test, is_test)


def _iter_expanding_windows(metadata: SampleMetadata, days: Ints, k: int) -> Iterator[Split]:
    """Divide `days` into `k` + 1 periods. Each but the first is a test set for all earlier ones."""
    max_folds = len(np.unique(days)) - 1
    _validate_fold_count(metadata, k, max_folds, pluralize(k + 1, "different date"))
    starts = _find_boundary_days(days, [part / (k + 1) for part in range(1, k + 1)])
    for start, end in pairwise([*starts, int(days.max()) + 1]):
        yield _create_split(days < start, (start <= days) & (days < end))


def _validate_fold_count(
    metadata: SampleMetadata, k: int, max_folds: int, requirement: str
) -> None:
    if k > max_folds:
        raise metadata.origin.create_error(
            f"{k} folds need at least {requirement}; add rows, or use fewer folds"
        )
    if k > MAX_FOLDS:
        raise metadata.origin.create_error(
            f"the limit is {MAX_FOLDS:,} folds, each a whole fit; use fewer folds"
        )


def _shuffle_clusters(metadata: SampleMetadata, seed: int) -> tuple[Ints, list[Ints]]:
    """Return each row's cluster ID, and each class's cluster IDs in an order shuffled by `seed`.

    An independent row is its own cluster. A cluster is assigned to the class of which it holds the
    largest proportion.
    """
    labels, class_count = metadata.labels.codes, len(metadata.labels.levels)
    cluster_ids = np.arange(len(metadata))
    if metadata.groups is not None:
        cluster_ids = np.unique(metadata.groups, return_inverse=True)[1]
        class_counts = cross_tabulate(
            cluster_ids, labels, (int(cluster_ids.max()) + 1, class_count)
        )
        labels = (class_counts / np.maximum(class_counts.sum(axis=0), 1)).argmax(axis=1)
    order = np.random.default_rng(seed).permutation(len(labels))
    return cluster_ids, [
        order[members] for members in group_row_indices(labels[order], class_count)
    ]


def _find_window_start(days: Ints, window: Window) -> int:
    if isinstance(window, date):
        return window.toordinal()
    if isinstance(window, timedelta):
        return int(days.max()) - window.days + 1
    return _find_boundary_days(days, [1 - window])[0]


def _find_boundary_days(days: Ints, proportions: list[float]) -> list[int]:
    """Return distinct days, each preceded by about one of the `proportions` of `days`."""
    distinct_days, counts = np.unique(days, return_counts=True)
    proportions_before = (np.cumsum(counts) - counts) / len(days)
    boundary_indices = [0]
    for index, proportion in enumerate(proportions):
        nearest = int(np.abs(proportions_before - proportion).argmin())
        earliest = boundary_indices[-1] + 1
        latest = (
            len(distinct_days) - len(proportions) + index
        )  # Reserve a day for each later boundary.
        boundary_indices.append(min(max(nearest, earliest), latest))
    return [int(distinct_days[index]) for index in boundary_indices[1:]]
