"""The ground of a map, as triangles between points that lie on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane._native import core
from roadplane.detection.surface import as_table
from roadplane.detection.terrain.tiles import FARTHEST, Key, Table, Tiling, box_of, where

# The columns of the loops' tables.
CELL_COLUMNS, VERTEX_COLUMNS = 5, 7
SLOPES, BAND, ROUGHNESS = slice(3, 5), 5, 6
# Metres from seen ground within which the surface is known.
REACH = 30.0
# Metres. A vertex this near to the seeds' surface adds nothing to it but triangles.
NEEDLESS = 0.01


def is_corner(vertices: Table) -> NDArray[np.bool_]:
    """Of the triangles. A seed has a roughness, and another vertex minus its distance from their surface."""
    off = -vertices[:, ROUGHNESS]
    return np.asarray(~((off > 0) & (off < NEEDLESS)))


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
        places = as_table(xy, 2) * self.metres
        return np.asarray(elevations(self.tiling, dict(self.tiles).get, places, REACH) / self.metres)

    def height_of(self, points: ArrayLike) -> NDArray[np.float32]:
        """Metres from the ground up to (N, 3) points; NaN more than 30 m from seen ground."""
        table = as_table(points, 3)
        return np.asarray((table[:, 2] - self.z_at(table)) * self.metres, np.float32)


def elevations(tiling: Tiling, load: Callable[[Key], Table | None], places: Table, reach: float) -> Table:
    """The z of the tiles' vertices at (N, 2) places, all in metres; NaN beyond `reach` of them."""
    found = np.full(len(places), np.nan)
    # Each group is triangulated with its own margin, so they start where the places do.
    left, bottom = (float(np.floor(v[np.abs(v) < FARTHEST].min(initial=FARTHEST))) for v in places.T[:2])
    for rows in replace(tiling, corner=(left, bottom)).group(places).values():
        low, high = box_of(here := places[rows])
        vertices = tiling.near(low, high, load, VERTEX_COLUMNS)
        found[rows] = core.terrain_elevations(here, where(vertices, is_corner(vertices)), reach)
    return found
