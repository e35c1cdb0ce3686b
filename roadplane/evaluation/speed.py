"""Timing `detect` beside Patchwork++: array in to labels out, on one core, from cold caches."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from roadplane.detection import detect
from roadplane.evaluation import peers
from roadplane.evaluation.table import Table

Cloud = NDArray[np.float32]
# Does whatever a user does once, and returns the call that is timed.
Contender = Callable[[Cloud], Callable[[], object]]

REFERENCE = peers.PEERS["patchworkpp"]
# On 20 scans this gives 300 calls each, so the 99th percentile rests on the slowest three.
ROUNDS = 15
CAN_PIN = hasattr(os, "sched_setaffinity")


@dataclass(frozen=True, eq=False)
class Timing:
    seconds: NDArray[np.float64]
    """Of each call."""

    @property
    def median(self) -> float:
        return float(np.median(self.seconds))

    @property
    def p99(self) -> float:
        return float(np.percentile(self.seconds, 99))


def contenders(sensor_height: float | None) -> dict[str, Contender]:
    """Patchwork++ keeps one instance a scan, built outside the clock, as it keeps one over a drive."""
    return {
        REFERENCE.title: lambda cloud: partial(REFERENCE.segmenter(sensor_height), cloud),
        "roadplane, road=False": lambda cloud: partial(detect, cloud, road=False),
        "roadplane": lambda cloud: partial(detect, cloud),
    }


def race(
    entrants: Mapping[str, Contender], clouds: Sequence[Cloud], rounds: int = ROUNDS
) -> dict[str, Timing]:
    """Time each entrant on each (N, 4) cloud, after one untimed round. The first is the reference.

    Every other call comes straight after one of the reference's, which leaves the caches as cold as the rest
    of a real pipeline would.
    """
    reference, *others = entrants
    seconds: dict[str, list[float]] = {name: [] for name in entrants}
    with one_core(), peers.muted_stdout():
        calls = [{name: prepare(cloud) for name, prepare in entrants.items()} for cloud in clouds]
        for lap, on_scan, other in product(range(1 + rounds), calls, others):
            for name in (reference, other):
                began = perf_counter()
                on_scan[name]()
                took = perf_counter() - began
                if lap:
                    seconds[name].append(took)
    return {name: Timing(np.array(times)) for name, times in seconds.items()}


def table(title: str, timings: Mapping[str, Timing]) -> Table:
    reference = timings[REFERENCE.title].median
    rows = [
        [name, f"{1000 * t.median:.2f}", f"{1000 * t.p99:.2f}", f"{reference / t.median:.1f}×"]
        for name, t in timings.items()
    ]
    note = "" if CAN_PIN else "This system cannot pin a process to one core."
    return Table(title, ["Method", "Median ms", "99th percentile ms", "Speed"], rows, note)


@contextmanager
def one_core() -> Iterator[None]:
    """Pin every thread of this process, a library's pool included, to one core."""
    if not CAN_PIN:
        yield
        return
    allowed = os.sched_getaffinity(0)
    pin({max(allowed)})
    try:
        yield
    finally:
        pin(allowed)


def pin(cores: set[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):  # it ended meanwhile
            os.sched_setaffinity(int(thread.name), cores)
