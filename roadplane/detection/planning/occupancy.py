"""A planner's grid: the ground's elevation, and whether each cell is free."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane._native import core
from roadplane.detection.ground.grid import Grid
from roadplane.detection.planning import rays
from roadplane.detection.planning.sight import Sight
from roadplane.detection.surface import STEEPEST, ScanSurface, as_table
from roadplane.errors import SettingsError
from roadplane.labels import INVALID, NON_GROUND

OBSTACLE, UNKNOWN = NON_GROUND, INVALID
# Metres that a scan's grid covers each way.
SCAN_REACH = 50.0
# About 1.3 GB while it is made.
MOST_CELLS = 100_000_000


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """In metres. Cell [row, column] starts at `origin + cell * (column * axes[0] + row * axes[1])`."""

    classes: NDArray[np.uint8]
    """As labels: 0 obstacle, 1 road, 2 other ground, 255 unknown."""
    elevation: NDArray[np.float32]
    """The ground along `axes[2]`, which is its z where z is up; NaN where unknown."""
    origin: NDArray[np.float64]
    """The grid's corner, in the input's frame."""
    axes: NDArray[np.float64]
    """The directions of the columns, the rows and up: x, y and z, where z is up."""
    cell: float
    free: NDArray[np.bool_]
    """Ground that was seen, or that the rays show to be clear."""

    def classes_at(self, points: ArrayLike) -> NDArray[np.uint8]:
        """The class of the cell that each of (N, 3) points is over; unknown beyond the grid."""
        rows, columns, inside = self.cells_at(points)
        found = np.full(len(inside), UNKNOWN, np.uint8)
        found[inside] = self.classes[rows, columns]
        return found

    def cells_at(self, points: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
        """The rows and columns under those of (N, 3) points that are over the grid, and which those are."""
        columns, rows = np.floor(self.axes[:2] @ (as_table(points, 3) - self.origin).T / self.cell)
        inside = (rows >= 0) & (rows < len(self.classes)) & (columns >= 0) & (columns < self.classes.shape[1])
        return rows[inside].astype(np.intp), columns[inside].astype(np.intp), inside


def make(
    sight: Sight, cell: float, reach: float | None, overhead: float, given: ArrayLike | None
) -> OccupancyGrid:
    require_lengths(cell=cell, overhead=overhead, reach=1 if reach is None else reach)
    placed = sight.placed
    axes = placed.axes if given is None else as_axes(given, placed.up)
    if isinstance(placed.surface, ScanSurface) and placed.scene == "scan":
        low = high = axes[:2] @ placed.middle
        margin = reach or SCAN_REACH
    else:
        covered = placed.ground | sight.obstacles
        covered = covered if covered.any() else placed.labels != INVALID  # a plane may miss all
        level = placed.positions()[covered] @ axes[:2].T * placed.metres
        low, high, margin = level.min(axis=0), level.max(axis=0), cell
        if reach:
            low, high, margin = (low + high) / 2, (low + high) / 2, reach
    corner, shape = span(low - margin, high + margin, cell)
    labels = placed.labels | sight.ignored.view(np.uint8) * np.uint8(INVALID)
    points = placed.along(axes, corner @ axes)
    classes, elevation = core.rasterise_points(points.T, placed.height, labels, shape, cell, overhead)
    grid = OccupancyGrid(classes, elevation, corner @ axes, axes, float(cell), is_ground(classes))
    if isinstance(placed.surface, ScanSurface):
        shown = resample(sight.shown, placed.surface.grid, grid)
        np.logical_or(grid.free, (shown == rays.CLEAR) & (classes == UNKNOWN), out=grid.free)
        if rays.BRINK in sight.shown:
            rows, columns = np.divmod(np.flatnonzero(shown == rays.BRINK), shape[1])
            classes[rows, columns], grid.free[rows, columns] = OBSTACLE, False
            lay_ground(grid, rows, columns, placed.surface.grid, placed.surface.elevations)
    return grid


def require_lengths(**lengths: Any) -> None:
    for name, value in lengths.items():
        if not (isinstance(value, int | float | np.number) and 0 < value < math.inf):
            raise SettingsError(f"{name} must be a positive number of metres, not {value!r}")


def as_axes(given: ArrayLike, up: NDArray[np.float64]) -> NDArray[np.float64]:
    axes = as_table(given, 3)
    if (
        len(axes) != 3
        or not np.allclose(axes @ axes.T, np.eye(3), atol=1e-4)
        or axes[2] @ up < math.cos(STEEPEST)
    ):
        raise SettingsError("axes must be a 3 by 3 rotation whose last row points up")
    return axes


def is_ground(classes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.asarray(classes - np.uint8(1) < 2)


def span(low: NDArray[Any], high: NDArray[Any], cell: float) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """The corner, at a whole number of cells, and the rows and columns that cover a box."""
    corner = np.floor(low / cell + 1e-6)
    columns, rows = np.maximum(np.ceil(high / cell - corner - 1e-6), 1).tolist()
    if columns * rows > MOST_CELLS or max(columns, rows) >= 1 << 20:
        raise SettingsError(f"a grid of {columns:,.0f} by {rows:,.0f} cells is too large: give a larger cell")
    return np.append(corner * cell, 0), (int(rows), int(columns))


def resample(field: NDArray[np.uint8], cells: Grid, grid: OccupancyGrid) -> NDArray[np.uint8]:
    """A field of a scan's cells, where the middle of each of the grid's is over the scan's plane."""
    axes, corner = np.array(cells.axes), grid.origin - np.array(cells.foot) * cells.metres
    onto = axes - np.outer(axes @ grid.axes[2], axes[2]) / (axes[2] @ grid.axes[2])
    steps = grid.cell * grid.axes[:2]
    placing = onto @ np.column_stack([*steps, corner + steps.sum(axis=0) / 2])
    return core.resample_cells(field, cells.shape, placing.tolist(), grid.classes.shape)


def lay_ground(
    grid: OccupancyGrid,
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    cells: Grid,
    elevations: NDArray[np.float32],
) -> None:
    """Give these cells the elevation of a scan's surface."""
    level = grid.origin + grid.cell * (np.column_stack([columns, rows]) + 0.5) @ grid.axes[:2]
    binned = cells.sort(level / cells.metres)
    rises = elevations.take(cells.cells_of(binned.places)) - binned.heights
    grid.elevation[rows, columns] = rises / np.dot(cells.axes[2], grid.axes[2])
