"""The cells that a scan's points are sorted into, on its ground plane and about its sensor.

Cells grow with range as the gaps between a LiDAR's points do: at range r they are (1 + r/L) times as wide
and (1 + r/L)² times as long. So a whole scan fits a square that stays in the processor's cache, and no
direction is special.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core, numbers_of
from roadplane.detection.frame.cloud import Viewpoint
from roadplane.detection.frame.sample import HORIZON, Sample
from roadplane.detection.ground.options import GroundOptions
from roadplane.geometry import Axes, Vector, combine, dot, from_level, level_axes

# Metres. A street's central cell is about as wide as a person or a wheel, and this is its L.
CELL, DOUBLING_RANGE = 0.3, 40.0
# A scene with nine tenths of its points within less than this radius gets smaller cells, by up to this much.
STREET_RADIUS, MOST_ZOOM = 11.0, 4.0
# Cells across the grid that only points from beyond it fall in.
RIM = 5
# A side is a whole number of the surface's largest blocks each way from the middle.
SIDE_STEP, MOST_SIDE = 32, 512
# A place holds a row, above a column, in 16 bits each: so many steps to a cell.
PLACE_STEPS = 128
# The grid turns in steps, since the least turn sorts the points anew, and one point more should not.
TURN_STEP = math.tau / 2048
STREET = numbers_of(GroundOptions())


class Shape(NamedTuple):
    side: int
    cell: float
    doubling_range: float


class Grid(NamedTuple):
    """The one map between the input's frame, metres over the plane, and cells."""

    shape: Shape
    foot: Vector
    """The grid's middle, on the plane and under the sensor, in the input's frame and unit."""
    axes: Axes
    """The directions of the columns, the rows and the heights."""
    metres: float
    """In one unit of the input."""

    @property
    def zoom(self) -> float:
        """How many times smaller the cells are than a street's."""
        return CELL / self.shape.cell

    @property
    def turn(self) -> Axes:
        """The axes, as long as one unit of the input."""
        return (
            self.axes if self.metres == 1 else [[self.metres * value for value in axis] for axis in self.axes]
        )

    def sort(self, points: NDArray[Any], reach: float = math.inf) -> "Binned":
        return Binned(*core.bin_points(points, self.foot, self.turn, reach, self.shape, STREET).binned())

    def cells_of(self, places: NDArray[np.uint32]) -> NDArray[np.intp]:
        """Indices into a flattened field."""
        rows, columns = (places >> 16) // PLACE_STEPS, (places & 0xFFFF) // PLACE_STEPS
        return np.asarray(rows * self.shape.side + columns, dtype=np.intp)

    def unwarp(self, columns: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.float64]:
        """(N, 2) metres along the first two axes, from cells counted from the grid's corner."""
        side, cell, doubling = self.shape
        x, y = np.array([columns, rows], np.float64) - side / 2
        widths = cell / np.maximum(1 - cell / doubling * np.sqrt(x * x + y * y), 0.05)
        return np.column_stack([x * widths, y * widths])

    def metres_of(self, places: NDArray[np.uint32]) -> NDArray[np.float64]:
        """As `unwarp`, to a few millimetres near the sensor. NaN for a point beyond the grid."""
        columns, rows = ((places & 0xFFFF) + 0.5) / PLACE_STEPS, ((places >> 16) + 0.5) / PLACE_STEPS
        middle = self.shape.side / 2
        beyond = (columns - middle) ** 2 + (rows - middle) ** 2 > (middle - RIM / 2 - 0.1) ** 2
        return np.where(beyond[:, None], np.nan, self.unwarp(columns, rows))

    def to_sample(self, plane: Vector, sample: Sample) -> Vector:
        """A plane given in metres along the axes, in the sample's frame."""
        return from_level(plane, self.axes, sample.inside(self.foot))

    def within(self, places: NDArray[np.uint32], metres: float) -> NDArray[np.intp]:
        """The indices of the places in a square about the middle that reaches at least this far."""
        middle, reach = self.shape.side * PLACE_STEPS // 2, metres / self.shape.cell * PLACE_STEPS
        low, width = max(0, middle - int(reach)), 2 * int(reach)
        # Unsigned, so what is under `low` wraps round to a large number.
        inside = places.view(np.uint16) - np.uint16(low) < min(width, 0xFFFF)
        return np.flatnonzero(inside.view(np.uint16) == 0x0101)


class Binned(NamedTuple):
    places: NDArray[np.uint32]
    """Each point's place on the grid."""
    heights: NDArray[np.float32]
    """Each point's metres over the plane; NaN for an invalid point."""
    lowest: NDArray[np.float32]
    """Each cell's least height; infinite where it is empty."""
    tops: NDArray[np.float32]
    """Each cell's greatest height, overhangs aside."""


def lay(sample: Sample, view: Viewpoint, plane: Vector) -> Grid:
    """About the place on the plane under the viewpoint. `plane` is in the sample's frame."""
    (x, y, z), (a, b, c, d) = view.place, plane
    height = a * x + b * y + c * z + d
    foot = x - height * a, y - height * b, z - height * c
    shape = _shape_for(*core.radii_about(sample.rows, foot, (0.9, 0.998)))
    return Grid(shape, sample.outside(foot), _axes_along(_spread(sample, view), plane), sample.metres)


def _shape_for(most: float, all_but_strays: float) -> Shape:
    """From the ranges that hold so many points. Sizes go in steps, so that one scene has one grid."""
    zoom = min(MOST_ZOOM, _step_up(STREET_RADIUS / max(most, 1e-3)))
    cell, usual = CELL / zoom, DOUBLING_RANGE / zoom
    widening = _step_up(max(most, all_but_strays / 4) / usual)
    farthest, doubling = min(1.1 * all_but_strays, 5 * usual * widening), usual * min(widening, 4.0)
    needed = 2 * farthest / (1 + farthest / doubling) / cell + RIM
    return Shape(min(MOST_SIDE, SIDE_STEP * math.ceil(needed / SIDE_STEP)), cell, doubling)


def _step_up(ratio: float) -> float:
    """The least power of √2 that is at least `ratio` and 1."""
    square = 1
    while square < ratio * ratio:
        square *= 2
    return math.sqrt(square)


def _spread(sample: Sample, view: Viewpoint) -> Vector:
    if view.is_sensor and math.dist(view.place, sample.origin) <= 1:
        return sample.spread
    ways = sample.rows.T - np.array(view.place, np.float32)
    return core.draw_sample(ways, 1, math.inf, 1, 1, 0, HORIZON)[3]


def _axes_along(spread: Vector, plane: Vector) -> Axes:
    """Columns run the way that the points spread furthest, as along a street, and so turn with the scan."""
    xx, yy, zz, xy, xz, yz = spread
    first, second, up = level = level_axes(plane)
    moments = (xx, xy, xz), (xy, yy, yz), (xz, yz, zz)
    along, across = combine(first, moments), combine(second, moments)
    angle = math.atan2(2 * dot(along, second), dot(along, first) - dot(across, second)) / 2
    angle = TURN_STEP * round(angle / TURN_STEP)
    cos, sin = math.cos(angle), math.sin(angle)
    return combine((cos, sin, 0), level), combine((-sin, cos, 0), level), up
