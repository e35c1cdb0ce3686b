"""Where `workers` sends a stream of items: to processes on this machine, or to a Dask cluster."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from typing import Any

from roadplane.errors import RoadplaneError
from roadplane.formats.escaping import one_line
from roadplane.version import __version__

CONNECT_SECONDS = 10
LOST_CLUSTER = "lost the Dask scheduler; run this again to finish the rest"


def run_stream(function: Callable[[list[Any]], Iterable[Any]], stream: list[Any]) -> list[Any]:
    return list(function(stream))


class Pool:
    """Processes on this machine. Not loky's: those cannot be forked, and each would import NumPy anew."""

    def __init__(self, jobs: int) -> None:
        self.jobs, self.others = jobs, set(multiprocessing.active_children())
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.executor = ProcessPoolExecutor(self.jobs, context, initializer=follow_parent)

    def count(self) -> int:
        return self.jobs

    def submit(self, function: Callable[..., Any], stream: list[Any]) -> Any:
        try:
            return self.executor.submit(run_stream, function, stream)
        except BrokenExecutor:
            return None

    def lost(self, future: Any) -> bool:
        return future is None or isinstance(future.exception(), BrokenExecutor)

    def restart(self) -> None:
        self.close()
        self.start()

    def close(self) -> None:
        for process in set(multiprocessing.active_children()) - self.others:
            process.kill()
        self.executor.shutdown()


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends: a pool's workers would wait for work for ever."""

    def wait(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, args=[multiprocessing.parent_process()], daemon=True).start()


class Cluster:
    """Workers of a Dask scheduler, which itself hands a dead worker's tasks to the others."""

    def __init__(self, address: str) -> None:
        try:
            self.dask = importlib.import_module("distributed")  # by name, since it has few type annotations
            self.client = self.dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ImportError:
            raise RoadplaneError("--scheduler needs Dask: pip install 'roadplane[cluster]'") from None
        except OSError as error:
            raise RoadplaneError(f"{address}: no Dask scheduler answers there") from error
        except (ValueError, RuntimeError) as error:
            raise RoadplaneError(f"{address}: cannot connect: {one_line(error)}") from error
        self.executor = self.client.get_executor(pure=False)
        # A worker without roadplane would drop each task unanswered. A lambda travels without importing it.
        found = self.client.run(lambda: importlib.import_module("roadplane").__version__, on_error="return")
        for worker, version in found.items():
            if version != __version__ and not isinstance(version, OSError):  # that one has just gone
                self.close()
                raise RoadplaneError(f"worker {worker} needs roadplane {__version__}, but reports: {version}")

    def count(self) -> int:
        return sum(self.ask(self.client.nthreads).values())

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

    def close(self) -> None:
        self.client.close()
