"""Planes by DPCP, from a direction alone.

DPCP's theory has outliers on all sides. In a street they all lie above the road, and lift the L1 minimum by
up to 30 cm. So it is given only the lowest points, and reweighting then removes what is left of that bias.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.geometry import Axes, Vector, from_level, level_axes
from roadplane.subspace import psgm

FEWEST_CELLS = 5
# Cells beyond the nearest share of them count for less, by the fourth power of their range.
NEAR_SHARE = 0.5
# PSGM starts from the level plane at the cells' median height, and tries so many steps.
LEVEL, FIRST_STEP, STEPS = psgm.state_at(np.array([0.0, 0, 1, 0]), 4), 0.4, 30
# A plane that ends tilted further than this from where it started is a wall.
LEAST_COSINE = 0.45
# Metres: the residual at which a point's weight falls to a quarter, in each reweighted step.
BIAS_SCALES = (0.1, 0.06, 0.06)
# Metres. Another level is further off than a kerb.
STEP = 0.2

Rows = NDArray[np.float32]


class Fitted(NamedTuple):
    plane: Vector
    """In the sample's frame."""
    cells: int
    closeness: float
    """How closely the near cells lie on it, from 0 to 1."""
    under: float
    over: float
    """The shares of those cells that are a step under it and over it."""


class Underfoot(NamedTuple):
    """Points that may be on the ground, about a viewpoint."""

    rows: Rows
    """(3, k), along `axes` from the viewpoint."""
    axes: Axes
    viewpoint: Vector

    def scored(self, plane: Vector, near_share: float = NEAR_SHARE) -> Fitted:
        outside = from_level(plane, self.axes, self.viewpoint)
        return Fitted(outside, self.rows.shape[1], *core.score_plane(self.rows, plane, near_share, STEP))


def underfoot(rows: Rows, viewpoint: Vector, up: Vector, ceiling: float, alone: bool = False) -> Underfoot:
    """The lowest point of each flat log-polar cell, up to `ceiling` over the viewpoint.

    `alone` is slower, and is not fooled by a cell that only clips a wall.
    """
    axes = level_axes(up)
    return Underfoot(core.find_underfoot(rows, viewpoint, axes, ceiling, alone), axes, viewpoint)


def fit(rows: Rows, near_share: float = NEAR_SHARE, may_tilt: bool = True) -> Vector | None:
    """Lift the points, descend by PSGM, and remove the bias. None if they are too few, or it too steep."""
    if rows.shape[1] < FEWEST_CELLS:
        return None
    weighted, lifted, scale, middle = core.lift_cells(rows, near_share)
    state = LEVEL.copy()
    psgm.advance(lifted, state, (FIRST_STEP, *psgm.UNKNOWN), 1 + STEPS * may_tilt)
    (((a, b, c, d),), _) = state.tolist()
    length = math.hypot(a, b, c)
    if not c > LEAST_COSINE * length:
        return None
    least = a / length, b / length, c / length, (d * scale - c * middle) / length
    return core.refit_plane(weighted, least, BIAS_SCALES)


def levels(cells: Underfoot) -> list[Fitted]:
    """Sequential DPCP: a plane, one for the cells under it, and two for those over it. The closest first.

    Each is fitted twice, since one that may not tilt cannot slant from a level to the next.
    """

    def fits(rows: Rows) -> list[tuple[Vector, Fitted]]:
        planes = filter(None, (fit(rows), fit(rows, 0.6 * NEAR_SHARE, may_tilt=False)))
        return [(plane, cells.scored(plane)) for plane in planes]

    def beyond(known: list[tuple[Vector, Fitted]], side: int) -> list[tuple[Vector, Fitted]]:
        if not known:
            return []
        plane, _ = max(known, key=lambda one: one[1].closeness * one[0][2])
        heights = np.array(plane[:3], np.float32) @ cells.rows + plane[3]
        return fits(cells.rows.compress(side * heights > STEP, axis=1))

    first = fits(cells.rows)
    over = beyond(first, 1)
    found = [fitted for _, fitted in first + beyond(first, -1) + over + beyond(over, 1)]
    return sorted(found, key=lambda one: -one.closeness)
