"""What earlier scans add to a planner's grid: the ground and the obstacles that are now out of sight.

A trail keeps those scans as they are, so a drive that asks for no grid does none of this work.
"""

import math
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.ground.grid import Grid
from roadplane.detection.planning import own_body, rays
from roadplane.detection.planning.occupancy import (
    OBSTACLE,
    UNKNOWN,
    OccupancyGrid,
    is_ground,
    lay_ground,
    resample,
)
from roadplane.detection.planning.sight import Sight
from roadplane.detection.planning.stacks import LAYER, bottom_of, top_of
from roadplane.labels import OTHER_GROUND, ROAD

Array = NDArray[np.float64]

# So many scans are kept, about this many metres apart: that spans the blind circle of 16 beams on a car.
MOST, SPACING = 16, 1.0
# Metres from the sensor within which ground is remembered, and obstacles.
GROUND_REACH, OBSTACLE_REACH = 10.0, 30.0


class Things(NamedTuple):
    feet: Array
    """(n, 3), in the world."""
    spans: NDArray[np.float32]
    """(n, 2): the heights of the bottom and the top."""
    numbers: NDArray[np.intp]
    """Of the glimpses that saw them."""


class Glimpse:
    def __init__(self, sight: Sight, pose: Array, number: int) -> None:
        """`pose` is in metres."""
        self.sight, self.pose, self.number = sight, pose, number
        self.place = pose[:3, :3] @ sight.placed.middle + pose[:3, 3]
        self.hidden: Things | None = None
        """What earlier glimpses saw, and this one could not."""

    @cached_property
    def cells(self) -> Grid:
        """The scan's grid, in the world."""
        grid, turn = self.sight.surface.grid, self.pose[:3, :3]
        foot = turn @ grid.foot * grid.metres + self.pose[:3, 3]
        return Grid(grid.shape, foot.tolist(), (grid.axes @ turn.T).tolist(), 1)

    @cached_property
    def classes(self) -> NDArray[np.uint8]:
        shown = self.sight.shown
        known = np.where(self.sight.road > 0.5, np.uint8(ROAD), np.uint8(OTHER_GROUND))
        known[shown != rays.CLEAR] = UNKNOWN
        known[(shown == rays.BLOCKED) | (shown == rays.BRINK)] = OBSTACLE
        return known

    def things(self) -> Things:
        """Its own and the hidden. A brink is a thing of no height."""
        placed, stacks = self.sight.placed, self.sight.stacks
        near = np.flatnonzero(np.abs(stacks.feet[:, :2]).max(axis=1) < OBSTACLE_REACH)
        feet = stacks.feet[near] @ (placed.axes @ self.pose[:3, :3].T) + self.place
        rows, columns = np.nonzero(self.sight.shown == rays.BRINK)
        quarters = np.add.outer(columns, [0.25, 0.25, 0.75, 0.75]), np.add.outer(rows, [0.25, 0.75] * 2)
        brinks = (
            self.cells.unwarp(quarters[0].ravel(), quarters[1].ravel()) @ self.cells.axes[:2]
            + self.cells.foot
        )
        layers = np.append(stacks.layers[near], np.ones(len(brinks), np.uint32))
        spans = np.column_stack([bottom_of(layers), top_of(layers)])
        own = Things(np.vstack([feet, brinks]), spans, np.full(len(layers), self.number))
        if not (old := self.hidden):
            return own
        return Things(
            np.vstack([own.feet, old.feet]),
            np.vstack([spans, old.spans]),
            np.append(own.numbers, old.numbers),
        )

    def cannot_see(self, things: Things, oldest: int) -> Things:
        """Leave out what it sees anew, what its rays pass through, and what is too old."""
        sight, cells = self.sight, self.cells.cells_of(self.cells.sort(things.feet).places)
        shown = sight.shown.take(cells)
        eye = own_body.eye_of(sight.placed.sensor_height)
        is_bare = (shown == rays.CLEAR) & sight.surface.seen.take(cells)
        lowest = rays.lowest_over(
            cells, sight.surface, sight.stacks.cells, bottom_of(sight.stacks.layers), eye
        )
        stays = ~is_bare & (shown != rays.BLOCKED) & (lowest > things.spans[:, 1] - LAYER)
        kept = np.flatnonzero(stays & (things.numbers >= oldest))
        return Things(things.feet[kept], things.spans[kept], things.numbers[kept])


Trail = tuple[Glimpse, ...]


def extended(trail: Trail, sight: Sight, pose: Array) -> Trail:
    """The latest scan makes way for the new one, until that is far enough from the one before."""
    glimpse = Glimpse(sight, pose, trail[-1].number + 1 if trail else 0)
    if len(trail) > 1 and math.dist(trail[-2].place, glimpse.place) < SPACING:
        trail = trail[:-1]
    return (*trail[1 - MOST :], glimpse)


def recall(trail: Trail, grid: OccupancyGrid, overhead: float) -> None:
    """Fill in the latest scan's grid. Its shadows stay unknown, since anything may have moved in them."""
    now = trail[-1]
    turn, shift = now.pose[:3, :3], now.pose[:3, 3]
    world = replace(grid, origin=turn @ grid.origin + shift, axes=grid.axes @ turn.T)
    _recall_ground(trail, world)

    for before, glimpse in pairwise(trail):
        glimpse.hidden = glimpse.hidden or glimpse.cannot_see(before.things(), trail[0].number)
    assert now.hidden
    feet, spans, numbers = now.hidden
    shown = now.sight.shown.take(now.cells.cells_of(now.cells.sort(feet).places))
    feet = feet[(numbers >= trail[0].number) & (spans[:, 0] < overhead) & (shown != rays.SHADOW)]
    rows, columns, inside = world.cells_at(feet)
    grid.classes[rows, columns], grid.free[rows, columns] = OBSTACLE, False
    grid.elevation[rows, columns] = (feet[inside] - shift) @ world.axes[2]


def _recall_ground(trail: Trail, world: OccupancyGrid) -> None:
    now = trail[-1]
    middle, reach = world.axes[:2] @ (now.place - world.origin) / world.cell, GROUND_REACH / world.cell
    low = np.maximum(middle - reach, 0).astype(int)
    window = slice(low[1], int(middle[1] + reach)), slice(low[0], int(middle[0] + reach))
    corner = world.origin + world.cell * low @ world.axes[:2]
    near = OccupancyGrid(
        world.classes[window], world.elevation[window], corner, world.axes, world.cell, world.free[window]
    )
    known = np.full(near.classes.shape, UNKNOWN, np.uint8)
    for glimpse in trail[:-1]:
        seen = resample(glimpse.classes, glimpse.cells, near)
        np.copyto(known, seen, where=seen != UNKNOWN)
    shown = resample(now.sight.shown, now.cells, near)
    is_open = (shown != rays.SHADOW) & (shown != rays.BLOCKED) & (near.classes == UNKNOWN) & ~near.free
    rows, columns = np.nonzero(is_open & is_ground(known))
    near.classes[rows, columns], near.free[rows, columns] = known[rows, columns], True
    lay_ground(near, rows, columns, now.cells, now.sight.surface.elevations)
