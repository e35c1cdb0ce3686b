"""The grid's cells of ground, and the vehicle's place among them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.grid import Shape, shape_reaching
from roadplane.detection.ground import Ground

Field = NDArray[np.float32]
"""One value for each cell of the grid: (side, side)."""
Values = NDArray[np.float32]
"""One value for each cell of ground: (k,)."""

# Lengths are scene units. Anything that stands taller than this is an obstacle.
TALL, HEADROOM = 0.3, 1.6
# In doubling ranges, so 40 m in a street. Farther out a kerb is lost between rings, and the ground takes the
# score of the last cells within reach.
REACH = 1.0
# The weight of the prior in a local mean: enough to stand in where there is no ground, and no more.
SLIGHT = 1e-4


class Cells(NamedTuple):
    shape: Shape
    numbers: NDArray[np.uint32]
    """Where each cell of ground is in a flattened field."""
    rows: NDArray[np.float32]
    """(4, k): each one's x and y on the plane, its height, and its count of points."""
    intensity: Values
    occupied: Field
    heights: Field
    several: Field
    """1 where a cell has the two points that a roughness needs."""
    roughness: Field
    obstacles: Field

    def of(self, field: Field) -> Values:
        return core.pick(field, self.numbers)

    def field(self, values: Values) -> Field:
        """The values in their cells, and 0 in the others."""
        return core.place(values, self.numbers, self.shape.side)


def describe(ground: Ground, intensity: Values) -> Cells:
    """The middle of the grid."""
    grid = ground.surface.grid
    doubling = grid.shape.doubling_range
    shape = min(grid.shape, shape_reaching(REACH * doubling, grid.shape.cell, doubling))
    sums = core.sum_ground(ground.places, ground.heights, ground.labels, intensity, grid.shape.side)
    occupied, heights, *others = core.describe_cells(
        sums, ground.surface.elevations, ground.lowest, ground.tops, shape.side, 1, TALL, HEADROOM
    )
    return Cells(shape, *core.list_cells(occupied, heights, sums, shape), occupied, heights, *others)


def local_mean(
    values: Field, weights: Field, block: int, prior: Field | float = 0.0, pull: float = SLIGHT
) -> Field:
    """The weighted mean over about three blocks of cells each way, drawn towards a prior of weight `pull`."""
    return core.smooth_field(values, weights, prior, block, np.inf, pull)
