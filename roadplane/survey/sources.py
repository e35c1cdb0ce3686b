"""A classified map's ground and points, alike in memory and in tiles. Everything is in metres."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from roadplane._native import core
from roadplane.detection import Result
from roadplane.detection.road import kerbs
from roadplane.detection.terrain import TerrainSurface, steps
from roadplane.detection.terrain.surface import elevations
from roadplane.detection.terrain.tiles import Key, Table, Tiling, box_of
from roadplane.scan import Scan
from roadplane.survey.store import Part
from roadplane.survey.tasks import Workshop


class Ground(Protocol):
    def extents(self) -> Iterable[Table]:
        """Boxes that hold the ground."""

    def seen(self, low: Table, high: Table) -> Iterable[Table | None]:
        """The places of the points, ground or not, between two corners and maybe beyond, a tile at a time."""

    def z_at(self, places: Table) -> Table: ...

    def points(self, low: Table, high: Table) -> Iterable[Table]:
        """A `kerbs.Source`."""


@dataclass(frozen=True)
class TiledGround:
    workshop: Workshop
    tiles: list[Key]
    box: Table
    parts: list[tuple[Part, Table]]
    """Each with its box."""
    is_split: bool

    def extents(self) -> Iterator[Table]:
        for key in self.workshop.tiling.keys_among(self.tiles, *self.box):
            vertices, cells = self.workshop.vertices(key), self.workshop.cells(key)
            if vertices is not None and cells is not None and len(vertices):
                box = box_of(cells)
                box = np.array([np.maximum(box[0] - 0.5, self.box[0]), np.minimum(box[1] + 0.5, self.box[1])])
                if (box[0] <= box[1]).all():
                    yield box

    def seen(self, low: Table, high: Table) -> Iterable[Table | None]:
        return map(self.workshop.cells, self.workshop.tiling.keys_among(self.tiles, low, high))

    def z_at(self, places: Table) -> Table:
        return elevations(self.workshop.tiling, self.workshop.vertices, places, self.workshop.tiling.margin)

    def points(self, low: Table, high: Table) -> Iterator[Table]:
        for part, box in self.parts:
            if (box[1] >= low).all() and (box[0] <= high).all():
                yield self.workshop.labelled(part, self.is_split, low, high)


class ResultGround:
    def __init__(self, scan: Scan, result: Result) -> None:
        self.result, self.tiling, points = result, Tiling(), scan.usable_points()
        self.ground = core.terrain_cells(points[result.ground], result.metres)
        cells = core.terrain_cells(np.require(points, requirements="A"), result.metres)
        self.scan, self.spacing = scan, steps.spacing(self.ground)
        self.cells = {key: cells[rows] for key, rows in self.tiling.group(cells).items()}

    def extents(self) -> Iterator[Table]:
        return (box_of(self.cells[key]) for key in self.tiling.group(self.ground) if key in self.cells)

    def seen(self, low: Table, high: Table) -> Iterable[Table | None]:
        return map(self.cells.get, self.tiling.keys_among(list(self.cells), low, high))

    def z_at(self, places: Table) -> Table:
        surface, metres = self.result.surface, self.result.metres
        if isinstance(surface, TerrainSurface):  # under a wide roof too
            return elevations(surface.tiling, dict(surface.tiles).get, places, surface.tiling.margin)
        return surface.z_at(places / metres) * metres

    def points(self, low: Table, high: Table) -> Iterable[Table]:
        return self._source(low, high)

    @cached_property
    def _source(self) -> kerbs.Source:
        return kerbs.Index(self.scan.points, self.result)
