"""What a scan's rays say of the cells that hold no point: clear, in shadow, or beyond a drop's brink."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.ground.grid import RIM, Shape
from roadplane.detection.surface import ScanSurface

# What a cell holds, and then what its ray shows it to be.
EMPTY, GROUND, BLOCKED, CLEAR, SHADOW, BRINK = range(6)
# Two returns on a bearing have clear ground between them if the gap is under this share of the nearer's
# range. The farther ray then passes under 30% of the sensor's height all the way.
LONGEST_GAP = 0.4
# Metres, and a slope. Ground that falls out of sight by this much, and this much more steeply than the ground
# on either side, ends in a drop.
DROP, STEEPER = 0.3, 0.1
# Rays for each cell of the grid's side, and samples to a cell along each.
RAYS, SAMPLES = 3, 2


class Fan(NamedTuple):
    cells: NDArray[np.intp]
    """Of each sample, ray after ray."""
    ranges: NDArray[np.float32]
    """Of one ray's samples, in metres."""
    samples: NDArray[np.intp]
    """The nearest to each cell's middle."""


@lru_cache(4)
def fan_of(shape: Shape) -> Fan:
    side, cell, doubling = shape
    rays, out = RAYS * side, (np.arange(SAMPLES * (side - RIM) // 2) + 0.5) / SAMPLES
    spots = np.exp(2j * math.pi * np.arange(rays) / rays)[:, None] * out + side / 2 * (1 + 1j)
    y, x = np.indices((side, side)) + (1 - side) / 2
    ray = np.rint(np.arctan2(y, x) * rays / (2 * math.pi)).astype(np.intp) % rays
    step = np.minimum(np.hypot(x, y) * SAMPLES, len(out) - 1).astype(np.intp)
    ranges = out * cell / np.maximum(1 - cell / doubling * out, 0.05)
    cells = spots.imag.astype(np.intp) * side + spots.real.astype(np.intp)
    return Fan(cells.ravel(), ranges.astype(np.float32), ray * len(out) + step)


def trace(surface: ScanSurface, blocked: NDArray[np.intp], drop: float) -> NDArray[np.uint8]:
    """For each of the grid's cells, of which those in `blocked` hold an obstacle."""
    fan, holds = fan_of(surface.grid.shape), surface.seen.astype(np.uint8)
    holds.put(blocked, BLOCKED)
    along, steps = holds.take(fan.cells), len(fan.ranges)
    along[::steps] = along[steps - 1 :: steps] = SHADOW  # so that no gap runs from one ray to the next
    ends = np.flatnonzero(np.diff(along == EMPTY))
    before, after = ends[::2], ends[1::2] + 1
    near, far = fan.ranges.take(before % steps), fan.ranges.take(after % steps)
    fall = surface.elevations.take(fan.cells.take(before)) - surface.elevations.take(fan.cells.take(after))
    first, last = along.take(before), along.take(after)

    is_open = (first == GROUND) & (last != SHADOW)
    slopes = np.where(is_open & (last == GROUND), fall / (far - near), 0)
    beside = np.maximum(np.roll(slopes, 1), np.roll(slopes, -1)).clip(0)
    is_drop = (fall > drop) & (slopes > STEEPER + 2 * beside)
    is_clear = is_open & ~is_drop & (far < (1 + LONGEST_GAP) * near)
    kinds = np.zeros(len(ends) + 1, np.uint8)
    kinds[1::2] = np.where(is_clear, CLEAR, SHADOW * ((first == BLOCKED) | is_drop))
    along += np.repeat(kinds, np.diff(ends, prepend=-1, append=len(along) - 1))
    # A cell of ground may reach into a shadow or the blind circle, unless the ray is clear on both sides.
    is_free = (along == GROUND) | (along == CLEAR)
    along[1:-1][is_free[:-2] & is_free[1:-1] & is_free[2:]] = CLEAR
    shown = np.where(holds == BLOCKED, holds, along.take(fan.samples))
    shown.put(fan.cells.take(before[is_drop]), BRINK)
    return shown
