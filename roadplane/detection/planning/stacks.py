"""Obstacles' points in small cells seen from above, each with the layers of height that it holds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.ground.grid import PLACE_STEPS

# Stacks along the side of a scan's cell. A map's are this many metres wide, unless there would be too many.
TO_A_CELL, IN_A_MAP, MOST_A_SIDE, MOST = 3, 0.15, 65_000, 2e9
# Metres. Layer 0 is all that is under the ground, and the last of 32 all that is over the others.
LAYER = 0.08


class Stacks(NamedTuple):
    of_point: NDArray[np.int32]
    places: NDArray[np.uint32]
    """That of one of its points."""
    layers: NDArray[np.uint32]
    """A bit for each."""
    feet: NDArray[np.float32]
    """(m, 3): the mean of the places on the ground under its points."""
    links: NDArray[np.int32]
    """(k, 2): those that touch, at a side or a corner."""

    def holding(self, low: float, high: float) -> NDArray[np.bool_]:
        """Those with a point between these heights."""
        return (self.layers & np.uint32((2 << round(high / LAYER)) - (2 << round(low / LAYER)))) != 0


def top_of(layers: NDArray[np.uint32]) -> NDArray[np.float32]:
    """Metres, or 0 for what is only under the ground."""
    return np.asarray((np.frexp(layers)[1] - 1) * np.float32(LAYER), np.float32)


def of_scan(
    places: NDArray[np.uint32],
    points: NDArray[np.float32],
    heights: NDArray[np.float32],
    split: int = TO_A_CELL,
) -> Stacks:
    of_point, places, layers, feet, links, count = core.stack_points(places, split, points, heights, LAYER)
    return Stacks(of_point, places, layers, feet, links[:count])


def of_map(points: NDArray[np.float32], heights: NDArray[np.float32]) -> Stacks:
    flat = points[:, :2] - points[:, :2].min(axis=0, initial=np.inf)
    sides = flat.max(axis=0, initial=0).tolist()
    steps = flat / max(IN_A_MAP, max(sides) / MOST_A_SIDE, math.sqrt(math.prod(sides) / MOST))
    return of_scan(steps.astype(np.uint16, order="C").view(np.uint32)[:, 0], points, heights, PLACE_STEPS)
