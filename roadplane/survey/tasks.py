"""What a worker does with a part or a tile. Answers are small; anything large goes to a scratch file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection.terrain import noise, steps
from roadplane.detection.terrain.options import TerrainOptions
from roadplane.detection.terrain.surface import CELL_COLUMNS, VERTEX_COLUMNS, elevations
from roadplane.detection.terrain.tiles import Key, Table, Tiling, between, box_of
from roadplane.files import writing_to
from roadplane.labels import OTHER_GROUND, ROAD
from roadplane.survey import road
from roadplane.survey.store import Part, load, meeting, save

ANSWER = np.dtype([("height", "f4"), ("label", "u1"), ("noise", "?")])
SPLIT_ANSWER = np.dtype([*ANSWER.descr, ("score", "f4")])
SAMPLE = 4096  # points of each file, for its plane


class Found(NamedTuple):
    """Of one tile's ground."""

    landmark: Table
    spacing: float
    """Metres between the vertices, where there are any."""
    vertices: int


class Tally(NamedTuple):
    """Of one stretch."""

    counts: NDArray[np.int64]
    """The points with labels 0, 1 and 2."""
    sample: Table
    """x, y and z of a few, and whether each is ground."""
    box: Table


@dataclass(frozen=True)
class Workshop:
    """The scratch folder, and the work on it."""

    folder: Path
    tiling: Tiling
    settings: Settings

    def file(self, kind: str, key: Key) -> Path:
        return self.folder / f"{key[0]}_{key[1]}.{kind}"

    def cells(self, key: Key) -> Table | None:
        parts = (load(path, CELL_COLUMNS) for path in sorted(self.file("cells", key).glob("*")))
        found = [cells for cells in parts if cells is not None]
        return np.concatenate(found) if found else None

    def vertices(self, key: Key) -> Table | None:
        return load(self.file("vertices", key), VERTEX_COLUMNS)

    def field(self, key: Key) -> road.RoadField | None:
        path = self.file("road", key)
        if not path.exists():
            return None
        with np.load(path) as stored:
            return road.RoadField(**stored)

    def summarise(self, part: Part) -> Table:
        """Returns the part's box."""
        points = part.cloud()[:, :3]
        folder = self.file("cells", part.key)
        with writing_to(self.folder):
            folder.mkdir(exist_ok=True)
        save(folder / part.path.name, steps.summarise(points, 1.0, part.marks(self.settings.classes)))
        return box_of(points)

    def find_ground(self, key: Key) -> Found:
        options, is_trusted = TerrainOptions(self.settings.clearance), self.settings.classes == "trust"
        vertices = steps.find_vertices(self.tiling, key, self.cells, options, is_trusted)
        save(self.file("vertices", key), vertices)
        return Found(vertices[:1, :3].copy(), steps.spacing(vertices), len(vertices))

    def find_road(self, task: tuple[Key, list[Part], Table]) -> bool:
        """Returns whether the vehicle was on any ground there."""
        key, parts, stations = task
        window = road.TILING.box(key, road.TILING.margin)
        clouds = (cloud[between(cloud, *window)] for cloud in map(Part.cloud, parts))
        cloud = np.concatenate([np.empty((0, 4)), *map(road.thin, clouds)])
        if field := road.find_field(key, cloud, stations, self.settings):
            with writing_to(self.folder), self.file("road", key).open("wb") as file:
                np.savez(file, **vars(field))
        return field is not None

    def z_at(self, places: Table) -> Table:
        return elevations(self.tiling, self.vertices, places, self.tiling.margin)

    def points(
        self, parts: list[tuple[Part, Table]], is_split: bool, low: Table, high: Table
    ) -> Iterator[Table]:
        """Given the labelled parts with their boxes, this is a `kerbs.Source`."""
        for part in meeting(parts, low, high):
            answers = np.memmap(part.path.with_suffix(".answers"), SPLIT_ANSWER if is_split else ANSWER, "r")
            points = part.cloud()[:, :3]
            rows = np.flatnonzero(between(points, low, high) & ~answers["noise"])
            yield np.column_stack([points[rows], answers["height"][rows], answers["label"][rows]])

    def label(self, task: tuple[Part, Table, bool]) -> tuple[NDArray[np.int64], list[Tally]]:
        part, landmark, is_split = task
        points = part.cloud()[:, :3]
        low, high = box_of(points)
        vertices = self.tiling.near(low, high, self.vertices, VERTEX_COLUMNS)
        labels, heights = steps.label(points, 1.0, vertices, landmark, part.marks(self.settings.classes))
        layers = steps.count_layers(points, 1.0, labels, heights, vertices)
        answers = np.empty(len(points), SPLIT_ANSWER if is_split else ANSWER)
        if is_split:
            labels, answers["score"] = road.split(labels, heights, points, self.field)
        answers["label"], answers["height"] = labels, heights
        answers["noise"] = noise.find(points, 1.0, labels, heights)
        save(part.path.with_suffix(".answers"), answers)
        tallies = []
        for stretch, rows in part.rows():
            few = slice(rows.start, rows.stop, 1 + stretch.run.file.count // SAMPLE)
            sample = np.column_stack([points[few], np.isin(labels[few], (ROAD, OTHER_GROUND))])
            tallies.append(Tally(np.bincount(labels[rows], minlength=3), sample, box_of(points[rows])))
        return layers, tallies
