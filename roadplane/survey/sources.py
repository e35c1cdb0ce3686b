"""A classified map's ground, alike in memory and in tiles, as a terrain model and its contours need it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from roadplane._native import core
from roadplane.detection import Result
from roadplane.detection.road import kerbs
from roadplane.detection.terrain import TerrainSurface, steps
from roadplane.detection.terrain.surface import elevations
from roadplane.detection.terrain.tiles import Key, Table, Tiling, box_of
from roadplane.formats import las, systems
from roadplane.scan import Scan


class Ground(NamedTuple):
    """Everything is in metres."""

    tiling: Tiling
    tiles: list[Key]
    cells: Callable[[Key], Table | None]
    """The places of a tile's points, ground or not."""
    extents: list[Table]
    """Boxes that hold the ground."""
    spacing: float
    z_at: Callable[[Table], Table]
    points: kerbs.Source
    to_metres: Table
    """From the file's x, y and z."""
    system: Any
    """The file's, or None."""

    @classmethod
    def of(cls, scan: Scan, result: Result) -> "Ground":
        tiling, points, surface, metres = Tiling(), scan.usable_points(), result.surface, result.metres
        ground = core.terrain_cells(points[result.ground], metres)
        every = core.terrain_cells(np.require(points, requirements="A"), metres)
        cells = {key: every[rows] for key, rows in tiling.group(every).items()}
        index = cache(partial(kerbs.Index, scan.points, result))  # which only a fine model needs

        def z_at(places: Table) -> Table:
            if isinstance(surface, TerrainSurface):  # under a wide roof too
                return elevations(surface.tiling, dict(surface.tiles).get, places, surface.tiling.margin)
            return surface.z_at(places / metres) * metres

        return cls(
            tiling,
            list(cells),
            cells.get,
            extents=[box_of(cells[key]) for key in tiling.group(ground) if key in cells],
            spacing=steps.spacing(ground),
            z_at=z_at,
            points=lambda low, high: index()(low, high),
            to_metres=scan.from_file(np.full(3, metres)),
            system=systems.of(las.header_of(scan)),
        )
