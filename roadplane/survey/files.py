"""Which LAS files are streamed, and which of them are neighbours. Headers alone decide nearly all of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT, Settings
from roadplane.detection.frame import decision, sample
from roadplane.detection.terrain import Tiling
from roadplane.detection.terrain.tiles import Table
from roadplane.errors import RoadplaneError
from roadplane.formats import las, systems

# Points. A file with more is streamed even on its own, and no single sweep has as many as the second.
MOST_IN_MEMORY, LARGEST_SCAN = 8_000_000, 2_000_000
# So many of a larger file's points tell which way is up, if they are this sure of it.
GLIMPSE, SURELY_TURNED = 250_000, 0.9
# Points whose scratch files, at 25 bytes each, are on the disk together, unless one file has more.
BATCH = 400_000_000
# Files that share more of their boxes than this show one place twice, as before and after an excavation.
MOST_OVERLAP = 0.5


@dataclass(frozen=True, eq=False)
class LasFile:
    path: Path
    count: int
    unit: str
    scales: Table
    offsets: Table
    to_metres: Table
    """For x, y and z, whose unit may be another."""
    box: Table
    """The least and the greatest x and y, in metres, if the header is right."""
    system: tuple[str, bytes]
    """The same for files whose coordinates can be compared."""
    up: tuple[float, float, float] | None

    @classmethod
    def of(cls, path: Path, settings: Settings) -> "LasFile":
        with las.reader(path) as source:
            header = source.header
            scan = las.scan_of(np.empty(0, header.point_format.dtype()), header)
            unit = settings.unit_of(scan)
            to_metres = scan.from_file(np.full(3, METRES_PER_UNIT[unit]))
            box = np.array([header.mins[:2], header.maxs[:2]]) * to_metres[0]
            system = unit, b"".join(record.record_data_bytes() for record in systems.records(header).values())
        return cls(
            path, header.point_count, unit, header.scales, header.offsets, to_metres, box, system, scan.up
        )

    @property
    def metres(self) -> float:
        return float(self.to_metres[0])

    def in_metres(self, stored: NDArray[Any]) -> Table:
        points = stored * self.scales
        points += self.offsets
        points *= self.to_metres
        return np.asarray(points)


class Layout:
    """How files lie beside each other."""

    def __init__(self, files: Sequence[LasFile]) -> None:
        self.files, kinds = files, list({file.system for file in files})
        self.boxes = np.array([file.box for file in files]).reshape(-1, 2, 2)
        self.systems = np.array([kinds.index(file.system) for file in files])
        # Maps that each surround the origin are each in a frame of their own, as SLAM leaves them.
        self.holds_origin = (self.boxes * [[-1], [1]] > 1).all(axis=(1, 2))
        self.is_empty = np.array([not file.count for file in files], bool)

    def about(self, k: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The neighbours of the k-th file, and the files that cannot be worked on with it."""
        boxes = self.boxes
        shared = np.minimum(boxes[:, 1], boxes[k, 1]) - np.maximum(boxes[:, 0], boxes[k, 0])
        areas = (boxes[:, 1] - boxes[:, 0]).prod(axis=1)
        twice = (shared >= 0).all(axis=1) & (
            shared.prod(axis=1) >= MOST_OVERLAP * np.minimum(areas, areas[k])
        )
        apart = twice | (self.systems != self.systems[k]) | (self.holds_origin & self.holds_origin[k])
        near = (shared > -Tiling.margin).all(axis=1) & ~apart & ~self.is_empty
        return near, apart & (np.arange(len(boxes)) != k)

    def margin_givers(self, k: int) -> list[int]:
        """Of neighbours that cover one place, only the first."""
        givers, excluded = [], np.zeros(len(self.files), bool)
        for other in np.flatnonzero(self.about(k)[0]).tolist():
            if not excluded[other]:
                givers.append(other)
                excluded |= self.about(other)[1]
        return givers

    def batches(self, count: int) -> Iterator[tuple[list[int], list[int]]]:
        """The first `count` files in order, a few at a time, with the others that give them margins."""
        targets: list[int] = []
        members: set[int] = set()
        for k in range(count):
            needed = {k, *self.margin_givers(k)}
            is_full = sum(self.files[i].count for i in (*targets, k)) > BATCH
            if targets and (is_full or any(self.about(i)[1][list(members)].any() for i in needed)):
                yield targets, sorted(members - {*targets})
                targets, members = [], set()
            targets.append(k)
            members |= needed
        if targets:
            yield targets, sorted(members - {*targets})


def readable(paths: Sequence[Path], settings: Settings) -> list[LasFile]:
    files = []
    for path in paths:
        with suppress(RoadplaneError):  # it is refused by name when its own turn comes
            files.append(LasFile.of(path, settings))
    return files


def select(paths: Sequence[Path], settings: Settings) -> dict[Path, list[Path]]:
    """The LAS files to stream, each with its neighbours: large ones, and touching tiles of a map."""
    if (
        settings.method != "dpcp"
        or settings.scene == "scan"
        or settings.up_direction() not in (None, (0, 0, 1))
    ):
        return {}
    files = readable(paths, settings)
    layout = Layout(files)
    touching = [file for k, file in enumerate(files) if file.count and layout.about(k)[0].any()]
    # A drive's scans in map coordinates touch too. A few files speak for all.
    tried = touching[:: 1 + len(touching) // 4]
    if 2 * sum(_look_at(file, settings) == ("map", True) for file in tried) < len(tried):
        touching = []
    tiles = set(touching)
    large = {file for file in files if file.count > MOST_IN_MEMORY and file not in tiles}
    tiles |= {file for file in large if _look_at(file, settings)[1]}
    chosen = Layout([file for file in files if file in tiles])
    return {
        file.path: [chosen.files[i].path for i in chosen.margin_givers(k)]
        for k, file in enumerate(chosen.files)
    }


def _look_at(file: LasFile, settings: Settings) -> tuple[str, bool]:
    """Its scene, and whether z is up, as tiles need. A large file's start speaks for it, if that is sure."""
    is_part = file.count > LARGEST_SCAN
    try:
        with las.reader(file.path) as source:
            records = source.read_points(GLIMPSE if is_part else file.count).array
            scan = las.scan_of(records, source.header)
        drawn = sample.draw(scan.usable_points(), file.metres)
        frame = decision.locate(drawn, scan, replace(settings, scene="map") if is_part else settings)
    except (RoadplaneError, MemoryError):
        return "map", True
    up = scan.up if is_part and frame.confidence < SURELY_TURNED else frame.up
    return frame.scene, tuple(settings.up_direction() or up or decision.Z) == decision.Z
