"""The ground of a map, as triangles between points that lie on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane._native import core
from roadplane.detection.terrain.tiles import Key, Table, Tiling
from roadplane.errors import DataError

# The columns of the loops' tables.
CELL_COLUMNS, VERTEX_COLUMNS = 5, 7
BAND, ROUGHNESS = 5, 6
# Metres from seen ground within which the surface is known.
REACH = 30.0


@dataclass(frozen=True, eq=False)
class TerrainSurface:
    """Coordinates are in the input's unit. Each call triangulates afresh, so ask for many places at once."""

    tiling: Tiling
    tiles: tuple[tuple[Key, Table], ...]
    """Each tile's vertices."""
    metres: float = 1.0

    def __post_init__(self) -> None:
        for _, vertices in self.tiles:
            vertices.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tiling, self.tiles, self.metres)  # so that a copy is read-only too

    @property
    def vertices(self) -> NDArray[np.float64]:
        """(M, 3) points of the ground, no more than one for each half-metre square."""
        return np.concatenate([vertices[:, :3] for _, vertices in self.tiles]) / self.metres

    def z_at(self, xy: ArrayLike) -> NDArray[np.float64]:
        """The ground's z at (N, 2) places; NaN more than 30 m from seen ground."""
        places = _table(xy, 2) * self.metres
        elevations, tiles = np.full(len(places), np.nan), dict(self.tiles)
        for key, rows in self.tiling.group(places).items():
            here, vertices = places[rows], self.tiling.window(key, tiles.get, VERTEX_COLUMNS)
            low, high = here.min(axis=0) - self.tiling.margin, here.max(axis=0) + self.tiling.margin
            near = ((vertices[:, :2] >= low) & (vertices[:, :2] <= high)).all(axis=1)
            elevations[rows] = core.terrain_elevations(here, vertices[near], REACH)
        elevations /= self.metres
        return elevations

    def height_of(self, points: ArrayLike) -> NDArray[np.float32]:
        """Metres from the ground up to (N, 3) points; NaN more than 30 m from seen ground."""
        table = _table(points, 3)
        return ((table[:, 2] - self.z_at(table[:, :2])) * self.metres).astype(np.float32)


def _table(values: ArrayLike, columns: int) -> Table:
    table = np.asarray(values, dtype=np.float64)
    if table.ndim != 2 or table.shape[1] != columns:
        raise DataError(f"expected an (N, {columns}) array, not one of shape {table.shape}")
    return table
