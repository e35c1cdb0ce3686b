"""From crossings in metres to smooth polylines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core

Line = NDArray[np.float64]


@dataclass(frozen=True)
class LineOptions:
    """Lengths are metres, in a street. They shrink with a small scene's cells."""

    step: float = 0.25
    """Between vertices, beside the sensor."""
    smoothing: float = 0.43
    """The standard deviation of the blur along a line: it evens out cells, and keeps a street's corner."""
    shortest: float = 2.0
    shortest_loop: float = 5.0
    """Round less than this lies a drain or a stain, and no traffic island."""
    doubling_range: float = math.inf
    """This far from the origin, the step, the smoothing and the shortest line are twice as long."""


def pieces(vertices: Line, linked: NDArray[np.bool_]) -> list[Line]:
    """The runs of linked vertices."""
    ends = [0, *(np.flatnonzero(~linked) + 1).tolist(), len(vertices)]
    return [vertices[start:end] for start, end in pairwise(ends) if end - start > 1]


def finish(parts: list[Line], options: LineOptions, zoom: float = 1.0) -> list[Line]:
    """Join the pieces that meet, smooth them, and drop the short ones. The longest comes first."""
    step, doubling_range = options.step / zoom, options.doubling_range / zoom
    passes = round(2 * (options.smoothing / options.step) ** 2)
    lines = [core.drive_smooth_line(line, step, doubling_range, passes) for line in _joined(parts)]
    return sorted((line for line in lines if _is_long(line, options)), key=len, reverse=True)


def _is_long(line: Line, options: LineOptions) -> bool:
    is_loop = math.dist(line[0], line[-1]) == 0
    return (len(line) - 1) * options.step >= (options.shortest_loop if is_loop else options.shortest)


def _joined(parts: list[Line]) -> Iterator[Line]:
    """Chains of the parts in which each starts exactly where the one before ends."""
    starts = [part[0, :2].tobytes() for part in parts]
    starting_at: dict[bytes, list[Line]] = {start: [] for start in starts}
    for start, part in zip(starts, parts, strict=True):
        starting_at[start].append(part)
    ends = {part[-1, :2].tobytes() for part in parts}
    # Open chains go first, from their starts. What is left is loops.
    for start in sorted(starts, key=ends.__contains__):
        chain = []
        while starting_at.get(start):
            chain.append(starting_at[start].pop())
            start = chain[-1][-1, :2].tobytes()
        if chain:
            yield np.concatenate(chain)
