"""The ground's surface, as a result that can be asked about any place."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.detection.ground.grid import Grid
from roadplane.errors import DataError
from roadplane.geometry import Plane

# Metres from seen ground within which a surface is known. That spans a blind circle or a lorry's shadow.
REACH = 12.0
# Metres. Nearness to seen ground is worked out in squares this wide.
SQUARE = 2.0
# A frame has z up if the ground's normal is within this of it.
STEEPEST = math.radians(60)


class Surface(Protocol):
    def height_of(self, points: ArrayLike) -> NDArray[np.float32]:
        """Metres from the ground up to (N, 3) points of the input's frame; NaN far from any seen ground."""

    def z_at(self, xy: ArrayLike) -> NDArray[np.float64]:
        """The ground's z at (N, 2) places, in a frame whose z is up; NaN far from any seen ground."""


@dataclass(frozen=True, eq=False)
class ScanSurface:
    """A height over the plane for each cell of a grid."""

    grid: Grid
    elevations: NDArray[np.float32]
    seen: NDArray[np.bool_]
    """The cells that hold ground."""

    def __post_init__(self) -> None:
        self.elevations.flags.writeable = self.seen.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.grid, self.elevations, self.seen)  # so that a copy is read-only too

    def height_of(self, points: ArrayLike) -> NDArray[np.float32]:
        # The loop takes (0, 0, 0) for a missing return, and here it is a place like any other.
        table = as_table(points, 3)
        binned = self.grid.sort(np.where(table.any(axis=1, keepdims=True), table, 1e-9))
        heights = binned.heights - self.elevations.take(self.grid.cells_of(binned.places))
        return np.where(self._is_near_ground(self.grid.metres_of(binned.places)), heights, np.float32(np.nan))

    def z_at(self, xy: ArrayLike) -> NDArray[np.float64]:
        normal, foot = self.grid.axes[2], self.grid.foot
        require_z_up(normal)
        places = as_table(xy, 2)
        with np.errstate(invalid="ignore"):
            z = foot[2] - (places - foot[:2]) @ normal[:2] / normal[2]
        for _ in range(2):  # on a tilted grid, the first step can cross into another cell
            z -= self.height_of(np.column_stack([places, z])) / (self.grid.metres * normal[2])
        return np.asarray(z, dtype=np.float64)

    def _is_near_ground(self, level: NDArray[np.float64]) -> NDArray[np.bool_]:
        near = self._near_ground
        squares = np.nan_to_num(level / SQUARE + len(near) / 2).clip(0, len(near) - 1).astype(np.intp)
        return np.asarray(near[squares[:, 1], squares[:, 0]])

    @cached_property
    def _near_ground(self) -> NDArray[np.bool_]:
        """Squares about the grid's middle. The outermost are never near."""
        rows, columns = np.nonzero(self.seen)
        squares, reach = self.grid.unwarp(columns + 0.5, rows + 0.5) / SQUARE, round(REACH / SQUARE)
        half = math.ceil(np.abs(squares).max(initial=0)) + reach + 2
        seen = np.zeros((2 * half, 2 * half), bool)
        seen[tuple((squares[:, ::-1] + half).astype(np.intp).T)] = True
        steps = range(-reach, reach + 1)
        near = np.zeros_like(seen)
        for down in steps:
            for across in steps:
                if math.hypot(down, across) <= reach:
                    near |= np.roll(seen, (down, across), (0, 1))
        return near


@dataclass(frozen=True, eq=False)
class PlaneSurface:
    """A single plane through a map, which may be wider than any scan's grid. It is known everywhere."""

    plane: Plane
    metres: float

    def height_of(self, points: ArrayLike) -> NDArray[np.float32]:
        return np.asarray(self.plane.distance(as_table(points, 3)) * self.metres, np.float32)

    def z_at(self, xy: ArrayLike) -> NDArray[np.float64]:
        require_z_up(normal := self.plane.normal)
        return np.asarray(-(as_table(xy, 2) @ normal[:2] + self.plane.offset) / normal[2])


@dataclass(frozen=True, eq=False)
class TurnedSurface:
    """The surface of a map whose z is not up."""

    level: Surface
    axes: NDArray[np.float64]
    """From the input's frame to the surface's."""

    def height_of(self, points: ArrayLike) -> NDArray[np.float32]:
        return self.level.height_of(as_table(points, 3) @ self.axes.T)

    def z_at(self, xy: ArrayLike) -> NDArray[np.float64]:
        raise DataError(
            "a terrain model, like z_at, needs a frame whose z is up, and this map has another up: "
            "project or level the file, or use height_of"
        )


def require_z_up(normal: Any) -> None:
    if normal[2] < math.cos(STEEPEST):
        raise DataError("z_at needs a frame whose z is up, and this scan's is not: use height_of")


def as_table(values: ArrayLike, columns: int) -> NDArray[np.float64]:
    """Further columns, such as a scan's intensity, are ignored."""
    try:
        table = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"expected an (N, {columns}) array of numbers: {error}") from error
    if table.ndim != 2 or table.shape[1] < columns:
        raise DataError(f"expected an (N, {columns}) array, not one of shape {table.shape}")
    return table[:, :columns]
