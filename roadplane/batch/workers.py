"""Running a function over many items, in order, here or on a Dask cluster, with workers that may die."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# Items sent at once. Sixteen share the cost of a message, and their answers still fit a pipe's buffer.
LARGEST_CHUNK = 16
AHEAD = 4  # streams in flight for each worker: none idles behind a slow one, and memory is bounded
DIED = "the worker died on this scan, perhaps for lack of memory"
WINDOWS_WORKERS = 61  # the most that a pool may have there


def ordered_map(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    total: int,
    jobs: int = 0,
    scheduler: str = "",
    if_fatal: Any = None,
    chunk: int = LARGEST_CHUNK,
) -> Generator[Answer, None, None]:
    """Yield each of `total` items' answers in order, or `if_fatal` for one that kills its worker.

    Items are taken only as workers need them. `jobs` 0 is one a core. Close the generator to stop early.
    """
    queue, size = iter(items), min(1 + total // (AHEAD * (jobs or usable_cores())), chunk)
    chunks = iter(lambda: list(islice(queue, size)), [])
    return ordered_streams(partial(map, function), chunks, total, jobs, scheduler, if_fatal)


def ordered_streams(
    function: Callable[[list[Item]], Iterable[Answer]],
    streams: Iterable[list[Item]],
    total: int,
    jobs: int = 0,
    scheduler: str = "",
    if_fatal: Any = None,
) -> Generator[Answer, None, None]:
    """As `ordered_map`, but `function` answers a whole stream's items in turn, and so can remember them."""
    jobs = min(jobs or usable_cores(), total)
    if sys.platform == "win32":
        jobs = min(jobs, WINDOWS_WORKERS)
    if jobs <= 1 and not scheduler:
        for stream in streams:
            yield from function(stream)
        return
    from roadplane.batch.executors import Cluster, Pool  # multiprocessing would slow a run on one scan

    def rescued(stream: list[Item]) -> list[Answer]:
        """A death fails all that a pool holds, so its cause shows only when a stream runs alone."""
        if not workers.lost(future := workers.submit(function, stream)):
            return list(future.result())
        workers.restart()
        half = len(stream) // 2
        return rescued(stream[:half]) + rescued(stream[half:]) if half else [if_fatal]

    with closing(Cluster(scheduler) if scheduler else Pool(jobs)) as workers:
        queue, flying = iter(streams), deque[tuple[list[Item], Any]]()
        while True:
            room = max(AHEAD * max(workers.count(), 1) - len(flying), 0)
            flying.extend((stream, workers.submit(function, stream)) for stream in islice(queue, room))
            if not flying:
                return
            stream, future = flying.popleft()
            if workers.lost(future):
                workers.restart()
                yield from rescued(stream)
                flying = deque((s, workers.submit(function, s) if workers.lost(f) else f) for s, f in flying)
            else:
                yield from future.result()


def usable_cores() -> int:
    """A container or `taskset` may allow fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
