"""From crossings in metres to smooth polylines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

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
    if not parts:
        return []
    # All the lines are worked at once, end to end, since a NumPy call costs more than a line's sums.
    chains = list(_joined(parts))
    x, y, z = np.concatenate(chains).T
    lasts = np.cumsum([len(chain) for chain in chains]) - 1
    firsts = np.append(0, lasts[:-1] + 1)
    widths = options.step * (1 / zoom + np.hypot(x, y)[1:] / options.doubling_range)
    along = np.append(0, np.cumsum(np.hypot(np.diff(x), np.diff(y)) / widths))
    starts, lengths = along[firsts], along[lasts] - along[firsts]
    is_loop, steps = (x[firsts] == x[lasts]) & (y[firsts] == y[lasts]), np.ceil(lengths - 1e-9)
    kept = np.flatnonzero(steps * options.step >= np.where(is_loop, options.shortest_loop, options.shortest))
    if not len(kept):
        return []

    # For the blur, a loop goes round again, and an open line goes on as its own image in each end.
    reach = round(2 * (options.smoothing / options.step) ** 2)
    sizes = steps[kept].astype(np.intp) + 1 + 2 * reach
    offsets, line = np.cumsum(sizes) - sizes, kept.repeat(sizes)
    shares = (np.arange(len(line)) - reach - offsets.repeat(sizes)) / steps[line]
    ends = np.where(is_loop[line], shares % 1, np.minimum(np.maximum(shares, 0), 1))
    wanted = starts[line] + lengths[line] * np.array([ends, np.where(is_loop[line], ends, 2 * ends - shares)])
    blur = [math.comb(2 * reach, k) / 4**reach for k in range(2 * reach + 1)]
    padded = ((2, -1) @ np.interp(wanted, along, values) for values in (x, y, z))
    smooth = np.array([np.convolve(values, blur, "valid") for values in padded]).T
    smooth[(offsets + sizes - 2 * reach - 1)[is_loop[kept]]] = smooth[offsets[is_loop[kept]]]
    lines = (smooth[first : first + size - 2 * reach] for first, size in zip(offsets, sizes, strict=True))
    return sorted(lines, key=len, reverse=True)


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
