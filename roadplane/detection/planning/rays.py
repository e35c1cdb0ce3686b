"""What a scan's rays say of the cells that hold no point: clear, in shadow, or beyond a drop's brink."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.ground.grid import RIM, Shape
from roadplane.detection.surface import ScanSurface

# What a cell holds, and then what its ray shows it to be. CLEAR has the bit of GROUND.
EMPTY, GROUND, BLOCKED, CLEAR, SHADOW, BRINK = range(6)
# Two returns on a bearing have clear ground between them if the gap is under this share of the nearer's
# range: the farther ray passes under a third of the sensor's height all the way. One that ends on an obstacle
# may pass higher, so its gap must be shorter.
LONGEST_GAP, LAST_GAP = 0.5, 0.15
# Metres, and a slope. Ground that falls out of sight by this much, and this much more steeply than the ground
# on either side, ends in a drop.
DROP, STEEPER = 0.3, 0.1
# Rays, and the samples on each: so many to a cell, up to so many cells out.
RAYS, SAMPLES, FARTHEST = 448, 2, 96


class Fan(NamedTuple):
    cells: NDArray[np.intp]
    """Of each sample, ray after ray."""
    ranges: NDArray[np.float32]
    """Of one ray's samples, in metres."""
    samples: NDArray[np.intp]
    """The nearest to each cell's middle."""


@lru_cache(8)
def fan_of(shape: Shape) -> Fan:
    side, cell, doubling = shape
    out = (np.arange(SAMPLES * min((side - RIM) // 2, FARTHEST)) + 0.5) / SAMPLES
    bearings = 2 * math.pi * np.arange(RAYS)[:, None] / RAYS
    columns, rows = ((way(bearings) * out + side / 2).astype(np.intp) for way in (np.cos, np.sin))
    y, x = np.indices((side, side)) + (1 - side) / 2
    ray = np.rint(np.arctan2(y, x) * RAYS / (2 * math.pi)).astype(np.intp) % RAYS
    step = np.minimum(np.hypot(x, y) * SAMPLES, len(out) - 1).astype(np.intp)
    ranges = out * cell / np.maximum(1 - cell / doubling * out, 0.05)
    return Fan((rows * side + columns).ravel(), ranges.astype(np.float32), ray * len(out) + step)


def trace(surface: ScanSurface, blocked: NDArray[np.intp], clearance: float) -> NDArray[np.uint8]:
    """For each of the grid's cells, of which those in `blocked` hold an obstacle."""
    fan, holds = fan_of(surface.grid.shape), surface.seen.astype(np.uint8)
    holds.put(blocked, BLOCKED)
    along, steps = holds.take(fan.cells), len(fan.ranges)
    along[::steps] = along[steps - 1 :: steps] = SHADOW  # so that no gap runs from one ray to the next
    is_empty = along == EMPTY
    ends = np.flatnonzero(is_empty[1:] != is_empty[:-1])
    before, after = ends[::2], ends[1::2] + 1
    rays = before // steps
    near, far = fan.ranges.take(before - rays * steps), fan.ranges.take(after - rays * steps)
    fall = surface.elevations.take(fan.cells.take(before)) - surface.elevations.take(fan.cells.take(after))
    first, last = along.take(before), along.take(after)

    is_open = (first == GROUND) & (last != SHADOW)
    slopes = fall / (far - near) * (is_open & (last == GROUND))
    beside = np.zeros_like(slopes)
    beside[1:-1] = np.maximum(np.maximum(slopes[:-2], slopes[2:]), 0)
    is_drop = fall > max(DROP, 1.5 * clearance) + STEEPER / 2 * (far - near)
    is_drop &= slopes > STEEPER + 2 * beside
    is_clear = is_open & ~is_drop & (far < (1 + LONGEST_GAP) * near)
    is_clear &= (last == GROUND) | (far < (1 + LAST_GAP) * near)
    kinds = np.zeros(len(ends) + 1, np.uint8)
    # Ground that is glimpsed under a lorry does not end its shadow.
    hiders = (along.reshape(RAYS, -1)[:, 1:] >= BLOCKED).argmax(axis=1) + 1
    is_hidden = ~is_clear & (is_drop | (before - rays * steps >= hiders.take(rays)))
    kinds[1::2] = is_clear * np.uint8(CLEAR) + is_hidden * np.uint8(SHADOW)
    along += np.repeat(kinds, np.diff(np.concatenate([[-1], ends, [len(along) - 1]])))
    # A cell of ground may reach into a shadow or the blind circle, unless the ray is clear on both sides.
    is_free = (along == GROUND) | (along == CLEAR)
    along[1:-1] |= (is_free[:-2] & is_free[1:-1] & is_free[2:]).view(np.uint8) * np.uint8(CLEAR)
    shown = along.take(fan.samples)
    shown.put(blocked, BLOCKED)
    # An obstacle reaches beyond the points that were seen of it.
    shown *= ~(widened(holds == BLOCKED) & (shown == CLEAR))
    # One ray may slip through a ring on a hill, and so seem to fall. Its neighbours do not.
    falls = np.bincount(rays[is_drop], minlength=RAYS) > 0
    is_wide = falls.take(rays[is_drop, None] + (-2, 2), mode="wrap").all(axis=1)
    shown.put(fan.cells.take(before[is_drop][is_wide]), BRINK)
    return shown


def lowest_over(
    cells: NDArray[np.intp],
    surface: ScanSurface,
    blocked: NDArray[np.intp],
    bottoms: NDArray[np.float32],
    eye: float,
) -> NDArray[np.float32]:
    """The height of the ray that passes over each cell to the next return; infinite where there is none."""
    fan = fan_of(surface.grid.shape)
    hits = np.where(surface.seen, np.float32(0), np.float32(np.inf)).ravel()
    np.minimum.at(hits, blocked, bottoms)
    steps, is_hit = len(fan.ranges), np.isfinite(hits).take(fan.cells)
    is_hit[steps - 1 :: steps] = True
    # From a cell nearer, since a thing may be at the near side of its own.
    own = fan.samples.take(cells)
    own -= np.minimum(own % steps, SAMPLES)
    returns = np.flatnonzero(is_hit)
    ahead = returns.take(np.searchsorted(returns, own))
    share = fan.ranges.take(own % steps) / fan.ranges.take(ahead % steps)
    return np.asarray(eye + (hits.take(fan.cells.take(ahead)) - eye) * share)


def widened(cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """By one cell all round. SciPy takes ten times as long."""
    flat = cells.ravel().copy()
    for step in (1, len(cells)):
        flat[step:-step] |= flat[: -2 * step] | flat[2 * step :]
    return flat.reshape(cells.shape)
