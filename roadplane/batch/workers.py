"""Running a function over many items, in order, here or on a Dask cluster, with workers that may die."""

import importlib
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from roadplane.errors import RoadplaneError
from roadplane.formats.escaping import one_line
from roadplane.version import __version__

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# Items sent at once. Sixteen share the cost of a message, and their answers still fit a pipe's buffer.
LARGEST_CHUNK = 16
AHEAD = 4  # streams in flight for each worker: none idles behind a slow one, and memory is bounded
WINDOWS_WORKERS = 61  # the most that a pool may have there
CONNECT_SECONDS = 10
LOST_CLUSTER = "lost the Dask scheduler; run this again to finish the rest"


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
    jobs = min(jobs or usable_cores(), total, WINDOWS_WORKERS if sys.platform == "win32" else total)
    if jobs <= 1 and not scheduler:
        for stream in streams:
            yield from function(stream)
        return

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


def run_stream(function: Callable[[list[Item]], Iterable[Answer]], stream: list[Item]) -> list[Answer]:
    return list(function(stream))


class Pool:
    """Processes on this machine. Not loky's: those cannot be forked, and each would import NumPy anew."""

    def __init__(self, jobs: int) -> None:
        import multiprocessing
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        self.count, self.death, self.children = lambda: jobs, BrokenExecutor, multiprocessing.active_children
        self.others = set(self.children())
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.start = partial(ProcessPoolExecutor, jobs, context, initializer=follow_parent)
        self.executor = self.start()

    def submit(self, function: Callable[..., Any], stream: list[Any]) -> Any:
        try:
            return self.executor.submit(run_stream, function, stream)
        except self.death:
            return None

    def lost(self, future: Any) -> bool:
        return future is None or isinstance(future.exception(), self.death)

    def restart(self) -> None:
        self.close()
        self.executor = self.start()

    def close(self) -> None:
        for process in set(self.children()) - self.others:
            process.kill()
        self.executor.shutdown()


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends: a pool's workers would wait for work for ever."""
    import multiprocessing
    import threading

    def wait(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, args=[multiprocessing.parent_process()], daemon=True).start()


class Cluster:
    """Workers of a Dask scheduler, which itself hands a dead worker's tasks to the others."""

    def __init__(self, address: str) -> None:
        try:
            self.dask = importlib.import_module("distributed")
            self.client = self.dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ImportError:
            raise RoadplaneError("--scheduler needs Dask: pip install 'roadplane[cluster]'") from None
        except OSError as error:
            raise RoadplaneError(f"{address}: no Dask scheduler answers there") from error
        except (ValueError, RuntimeError) as error:
            raise RoadplaneError(f"{address}: cannot connect: {one_line(error)}") from error
        self.close, self.executor = self.client.close, self.client.get_executor(pure=False)
        self.count = lambda: sum(self.ask(self.client.nthreads).values())
        # A worker without roadplane would drop each task unanswered. A lambda travels without importing it.
        found = self.client.run(lambda: importlib.import_module("roadplane").__version__, on_error="return")
        for worker, version in found.items():
            if version != __version__ and not isinstance(version, OSError):  # that one has just gone
                self.close()
                raise RoadplaneError(f"worker {worker} needs roadplane {__version__}, but reports: {version}")

    def submit(self, function: Callable[..., Any], stream: list[Any]) -> Any:
        return self.ask(self.executor.submit, partial(run_stream, function, stream))

    def ask(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except Exception as error:  # Dask reports a lost scheduler with errors of many kinds
            raise RoadplaneError(LOST_CLUSTER) from error

    def lost(self, future: Any) -> bool:
        return isinstance(self.ask(future.exception), self.dask.KilledWorker)

    def restart(self) -> None:
        """Its nannies have done so."""
