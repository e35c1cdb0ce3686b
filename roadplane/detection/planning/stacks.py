"""Obstacles' points in small cells seen from above, each with the layers of height that it holds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.ground.grid import PLACE_STEPS
from roadplane.detection.labelling import Placed
from roadplane.detection.surface import ScanSurface

# Stacks along the side of a scan's cell. A map's are this many metres wide, unless there would be too many.
TO_A_CELL, IN_A_MAP, MOST_A_SIDE, MOST = 3, 0.15, 65_000, 2e9
# Metres. Nothing this high is an obstacle. Layer 0 is under the ground, and 30 more reach up to it.
OVERHEAD = 2.5
LAYER = OVERHEAD / 30


class Stacks(NamedTuple):
    rows: NDArray[np.intp]
    """Of the points."""
    points: NDArray[np.float32]
    """(n, 3) metres from the cloud's middle, along its level axes."""
    of_point: NDArray[np.int32]
    cells: NDArray[np.intp]
    """Each stack's, on a scan's grid."""
    layers: NDArray[np.uint32]
    """A bit for each."""
    feet: NDArray[np.float32]
    """(m, 3): the mean of the places on the ground under its points."""
    counts: NDArray[np.float32]
    is_joined: NDArray[np.bool_]
    links: NDArray[np.int32]
    """(k, 2): those that touch, at a side or a corner."""

    def holding(self, low: float, high: float) -> NDArray[np.bool_]:
        """Those with a point between these heights."""
        return (self.layers & np.uint32(layers_between(low, high))).astype(bool)

    def rows_of(self, some: NDArray[np.intp]) -> NDArray[np.intp]:
        is_chosen = np.zeros(len(self.feet), bool)
        is_chosen[some] = True
        return self.rows[is_chosen.take(self.of_point)]

    def patches(self, members: NDArray[np.bool_]) -> NDArray[np.int32]:
        """Each one's set of members that touch, or -1."""
        return core.join_links(self.links, members.view(np.int8) * np.int8(2) - np.int8(1))


def layers_between(low: float, high: float) -> int:
    return (2 << round(high / LAYER)) - (2 << round(low / LAYER))


def top_of(layers: NDArray[np.uint32]) -> NDArray[np.float32]:
    """Metres, or 0 for what is only under the ground."""
    return np.asarray((np.frexp(layers)[1] - 1) * LAYER, np.float32)


def bottom_of(layers: NDArray[np.uint32]) -> NDArray[np.float32]:
    return top_of(layers & ~(layers - np.uint32(1))) - np.float32(LAYER)


def stack(placed: Placed, rows: NDArray[np.intp]) -> Stacks:
    """Of those rows that have a place: a stray far beyond a scan's others has none."""
    points = placed.along(placed.axes, placed.middle, rows)
    if (lost := np.isnan(points[:, 0])).any():
        rows, points = rows[~lost], points.T.compress(~lost, axis=1).T
    if isinstance(placed.surface, ScanSurface):
        places, split = placed.places.take(rows), TO_A_CELL
    else:
        flat = points[:, :2] - points[:, :2].min(axis=0, initial=np.inf)
        sides = flat.max(axis=0, initial=0).tolist()
        flat /= max(IN_A_MAP, max(sides) / MOST_A_SIDE, math.sqrt(math.prod(sides) / MOST))
        places, split = flat.astype(np.uint16, order="C").view(np.uint32)[:, 0], PLACE_STEPS
    of_point, places, layers, feet, counts, is_joined, links, count = core.stack_points(
        places, split, points, placed.height.take(rows), LAYER
    )
    cells = placed.surface.grid.cells_of(places) if isinstance(placed.surface, ScanSurface) else rows[:0]
    return Stacks(rows, points, of_point, cells, layers, feet.T, counts, is_joined, links[:count])


def ranges_of(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """Never 0."""
    return np.asarray(np.sqrt(points[:, 0] ** 2 + points[:, 1] ** 2) + np.float32(1e-3))
