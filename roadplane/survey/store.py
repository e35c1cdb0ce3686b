"""Points on disk, sorted by place, so that any part of a survey can be had without the rest.

A run is a stretch of one LAS file, sorted by tile and then by square. A part is a range of one tile's
squares, from every run. Each scratch file has one writer, so workers may be on other machines.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.frame.sample import valid_points
from roadplane.detection.terrain.classes import Marks, barred_by
from roadplane.detection.terrain.tiles import Key, Table, Tiling
from roadplane.errors import DataError, RoadplaneError
from roadplane.files import writing_to
from roadplane.formats import las
from roadplane.survey.files import LasFile

# Points that a worker holds at once. A multiple of LAZ's usual chunk, so that a run starts at one.
RUN_POINTS, PART_POINTS = 1_000_000, 2_000_000
SQUARES = 128  # along a tile's side

POINT = np.dtype([("stored", "i4", 3), ("row", "u4"), ("intensity", "u2"), ("square", "u2"), ("class", "u1")])
_SPREAD = np.array([int(f"{k:b}", 4) for k in range(SQUARES)], np.uint16)  # for a Z-order curve


class Run(NamedTuple):
    file: LasFile
    start: int
    path: Path
    """Of its scratch file."""
    keep: Sequence[Table] | None
    """The boxes whose margins it is to fill; None to keep every point."""


class Stretch(NamedTuple):
    """Points that are together in a run's scratch file."""

    run: Run
    start: int
    stop: int

    def read(self) -> NDArray[Any]:
        return np.fromfile(self.run.path, POINT, self.stop - self.start, offset=self.start * POINT.itemsize)

    def column(self, name: str) -> NDArray[Any]:
        return np.array(np.memmap(self.run.path, POINT, "r")[self.start : self.stop][name])


class Part(NamedTuple):
    key: Key
    path: Path
    """The stem of its scratch files."""
    stretches: list[Stretch]

    def cloud(self) -> Table:
        """Rows of x, y and z in metres, and intensity."""
        cloud = np.empty((sum(stretch.stop - stretch.start for stretch in self.stretches), 4))
        for stretch, rows in self.rows():
            points = stretch.read()
            cloud[rows, :3] = stretch.run.file.in_metres(points["stored"])
            cloud[rows, 3] = points["intensity"]
        return cloud

    def marks(self, use: str) -> Marks:
        classes = np.concatenate([stretch.column("class") for stretch in self.stretches])
        return Marks(barred_by(classes, use), is_whole=use == "trust")

    def rows(self) -> Iterator[tuple[Stretch, slice]]:
        start = 0
        for stretch in self.stretches:
            yield stretch, slice(start, start := start + stretch.stop - stretch.start)


class Sorted(NamedTuple):
    tiles: dict[Key, tuple[int, int]]
    """Where each tile's points start and stop."""
    has_classes: bool


def run_starts(file: LasFile) -> range:
    return range(0, file.count, RUN_POINTS)


def meeting(parts: list[tuple[Part, Table]], low: Table, high: Table) -> list[Part]:
    """Those whose boxes reach between two corners."""
    boxes = np.array([box for _, box in parts])
    return [parts[k][0] for k in np.flatnonzero(((boxes[:, 1] >= low) & (boxes[:, 0] <= high)).all(axis=1))]


def read_run(file: LasFile, start: int) -> tuple[Any, Any]:
    """A run's stored records, and the file's header."""
    wanted = min(RUN_POINTS, file.count - start)
    with las.reader(file.path, is_checked=True) as source:
        if source.header.point_count != file.count:
            raise DataError("it changed while it was being read")
        if start:
            source.seek(start)
        records = source.read_points(wanted)
        if len(records) != wanted:
            raise DataError("cut short: it holds fewer points than its header claims")
        return records, source.header


def sort_run(tiling: Tiling, run: Run) -> Sorted | RoadplaneError:
    try:
        records, _ = read_run(run.file, run.start)
    except RoadplaneError as error:
        return error
    stored = np.column_stack([records[axis] for axis in "XYZ"])
    with np.errstate(all="ignore"):
        points = run.file.in_metres(stored)
    wanted = valid_points(points) & ~las.withheld(records)
    if run.keep is not None:
        wanted &= np.any([tiling.is_near(points, *box) for box in run.keep], axis=0)
    kept = np.flatnonzero(wanted)
    places = (np.floor(points[kept, :2]) - tiling.corner) * (SQUARES / tiling.side)
    column, row = (np.floor(places).astype(np.int64) % SQUARES).T
    squares = _SPREAD[column] | _SPREAD[row] << 1
    tiles, order, start = {}, [np.empty(0, np.uint32)], 0
    for key, members in tiling.group(points[kept]).items():
        order.append(members[np.argsort(squares[members], kind="stable")])
        tiles[key] = start, (start := start + len(members))
    chosen = np.concatenate(order)
    table = np.empty(len(chosen), POINT)
    table["square"], table["row"] = squares[chosen], kept[chosen]
    table["stored"], table["intensity"] = stored[table["row"]], records["intensity"][table["row"]]
    table["class"] = np.asarray(records["classification"])[table["row"]]
    save(run.path, table)
    return Sorted(tiles, bool(np.max(records.classification) > las.UNCLASSIFIED))


def divide(key: Key, stretches: list[Stretch], folder: Path) -> list[Part]:
    """A tile's points in parts that a worker can hold."""
    stem = f"{key[0]}_{key[1]}"
    if sum(stretch.stop - stretch.start for stretch in stretches) <= PART_POINTS:
        return [Part(key, folder / stem, stretches)]
    counts = np.zeros(SQUARES**2, np.int64)
    for stretch in stretches:
        counts += np.bincount(stretch.column("square"), minlength=SQUARES**2)
    firsts = np.unique((counts.cumsum() - counts) // PART_POINTS, return_index=True)[1]
    parts = [Part(key, folder / f"{stem}_{first}", []) for first in firsts]
    for stretch in stretches:
        cuts = (stretch.start + np.searchsorted(stretch.column("square"), [*firsts, SQUARES**2])).tolist()
        for part, start, stop in zip(parts, cuts, cuts[1:], strict=False):
            if stop > start:
                part.stretches.append(Stretch(stretch.run, start, stop))
    return [part for part in parts if part.stretches]


def save(path: Path, table: NDArray[Any]) -> None:
    with writing_to(path.parent):
        path.write_bytes(np.ascontiguousarray(table).reshape(-1).view(np.uint8).data)


def load(path: Path, columns: int) -> Table | None:
    return np.fromfile(path).reshape(-1, columns) if path.exists() else None
