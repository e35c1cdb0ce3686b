"""Timing methods beside Patchwork++: array in to labels out, on one core, from cold caches."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np

from roadplane.detection import detect
from roadplane.errors import RoadplaneError
from roadplane.evaluation import peers, scoring
from roadplane.evaluation.methods import Contest
from roadplane.evaluation.names import title
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.table import HIGHER, LOWER, Table
from roadplane.scan import Scan

Calls = dict[str, Callable[[], object]]
"""On one scan, by method. What a user does only once has been done."""

REFERENCE, GROUND_ONLY = "patchworkpp", "dpcp, road=False"
# That gives 300 calls each, so the 99th percentile rests on the slowest three.
MOST_SCANS, ROUNDS = 20, 15
# No round begins after this long, so slow methods get fewer.
MOST_SECONDS = 30.0
CAN_PIN = hasattr(os, "sched_setaffinity")


class Timing(NamedTuple):
    method: str
    calls: int
    median_seconds: float
    p99_seconds: float
    speed: float
    """The reference's median over this one's."""


def measure(plan: Plan) -> list[Timing]:
    """The run's methods, on scans spread over its frames."""
    frames, scans = plan.selection.frames, []
    for frame in frames[:: math.ceil(len(frames) / MOST_SCANS)]:
        with suppress(RoadplaneError):  # scoring has reported it
            *_, contest = scoring.prepare(frame, plan.functions, plan.settings)
            scans.append(calls_on(contest, (*plan.own, *plan.functions)))
    return race(scans) if scans else []


def calls_on(contest: Contest, methods: Sequence[str]) -> Calls:
    _, cloud = peers.valid_cloud(Scan(contest.about_sensor, contest.scan.fields))
    calls: Calls = {}
    for method in dict.fromkeys((REFERENCE, *methods)):
        if method in peers.PEERS:
            calls[method] = partial(peers.PEERS[method].segmenter(contest.mounting.height), cloud)
        elif method in contest.functions:
            calls[method] = partial(contest.functions[method], contest.own_copy())
        elif method == "dpcp":
            settings = replace(contest.settings.detector(), unit="m")
            calls[GROUND_ONLY] = partial(detect, cloud, replace(settings, road=False))
            calls["dpcp"] = partial(detect, cloud, settings)
        elif method == "psgm":  # whose answer the contest remembers
            calls[method] = partial(contest.fit, method, None)
        elif method != "smrf":  # which works through files
            calls[method] = partial(contest.answer, method)
    return calls


def race(scans: Sequence[Calls], rounds: int = ROUNDS) -> list[Timing]:
    """Time each call, after one untimed round. The first method is the reference.

    Every other call comes straight after one of the reference's, which leaves the caches as cold as the rest
    of a real pipeline would.
    """
    reference, *others = scans[0]
    turns = [name for other in others for name in (reference, other)] or [reference]
    seconds: dict[str, list[float]] = {name: [] for name in scans[0]}
    deadline = perf_counter() + MOST_SECONDS
    with one_core(), peers.muted_stdout():
        for lap in range(1 + rounds):
            for calls, name in product(scans, turns):
                with suppress(RoadplaneError):  # a refusal is not timed, since it may be quick
                    began = perf_counter()
                    calls[name]()
                    if lap > 0:
                        seconds[name].append(perf_counter() - began)
            if lap and perf_counter() > deadline:
                break
    spans = {name: np.percentile(times, [50, 99]).tolist() for name, times in seconds.items() if times}
    return [
        Timing(name, len(seconds[name]), median, p99, spans[reference][0] / median)
        for name, (median, p99) in spans.items()
    ]


def table(timings: Sequence[Timing], heading: str = "Speed on one core, from cold caches") -> Table:
    def row(timing: Timing) -> list[str]:
        name = f"{title('dpcp')}, road=False" if timing.method == GROUND_ONLY else title(timing.method)
        times = (f"{1000 * seconds:.2f}" for seconds in (timing.median_seconds, timing.p99_seconds))
        return [name, str(timing.calls), *times, f"{timing.speed:.1f}×"]

    header = ["Method", "Calls", "Median ms", "99th percentile ms", "Speed"]
    note = "" if CAN_PIN else "This system cannot pin a process to one core."
    return Table(heading, header, list(map(row, timings)), note, [0, LOWER, LOWER, HIGHER])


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
