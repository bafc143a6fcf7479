"""Parallel map on a thread pool. Results keep their order, so sums are reproducible."""

import os
from collections.abc import Callable, Iterable, Iterator
lazy from concurrent.futures import ThreadPoolExecutor

from .errors import DslrError

_WORKER_COUNT = min(os.process_cpu_count() or 1, 4)
MIN_PARALLEL_ROWS = 40_000  # Smaller inputs are processed in the calling thread.


def map_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], shared: bool
) -> Iterator[Result]:
    """Map `function` over `items`, on a thread pool with a bounded buffer if `shared` is true.

    The pool lasts for one call, so a forked process never waits for a thread that it lacks.
    """
    return (
        _map_in_threads(function, items) if shared and _WORKER_COUNT > 1 else map(function, items)
    )


def _map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    with ThreadPoolExecutor(_WORKER_COUNT) as pool:
        try:
            yield from pool.map(function, items, buffersize=_WORKER_COUNT)
        except RuntimeError as error:
            if "new thread" not in str(error):
                raise
            raise DslrError(f"{error}; raise the limit on processes or memory") from error


def run_parallel[Item](
    function: Callable[[Item], None], items: Iterable[Item], use_threads: bool
) -> None:
    """Call `function` on each of `items` for its side effects, in parallel if `use_threads`."""
    for _ in map_parallel(function, items, use_threads):
        pass
