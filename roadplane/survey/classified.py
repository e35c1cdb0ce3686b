"""One streamed file's result, and its outputs, each written a run at a time."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane import formats
from roadplane.detection.frame import decision, sample, tally
from roadplane.detection.labelling import Labelling
from roadplane.detection.pipeline import SUPPORT_BAND
from roadplane.detection.road import kerbs
from roadplane.detection.terrain import maps
from roadplane.detection.terrain.tiles import Table, box_of
from roadplane.display.colours import label_colours
from roadplane.errors import DataError, RoadplaneError
from roadplane.files import atomic_write
from roadplane.formats import geojson, label, las, ply, systems
from roadplane.formats.annotation import with_result
from roadplane.formats.records import record_type, write_records
from roadplane.geometry import Plane
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD
from roadplane.scan import MAX_POINTS, Scan
from roadplane.survey import contours, dtm, road, store
from roadplane.survey.batch import Batch
from roadplane.survey.files import LasFile
from roadplane.survey.profile import Profile, measure
from roadplane.survey.sources import Ground
from roadplane.survey.tasks import ANSWER, SPLIT_ANSWER

STREAMED = ("ply", "las", "laz", "ground", "nonground", "label", "dtm", "contours", "edges")
"""The kinds of output that take no more memory for a larger file."""


@dataclass(frozen=True, eq=False)
class Classified:
    """Valid until the next file's result is taken, since it rests on scratch files."""

    file: LasFile
    batch: Batch
    seconds: float

    @property
    def unit(self) -> str:
        return self.file.unit

    @property
    def is_split(self) -> bool:
        return bool(self.batch.roads)

    @cached_property
    def counts(self) -> dict[int, int]:
        """The points with each label."""
        counts = np.sum([tally.counts for tally in self.batch.tallies[self.file.path]], axis=0).tolist()
        return dict(enumerate(counts)) | {INVALID: self.file.count - sum(counts)}

    @cached_property
    def plane(self) -> Plane:
        """Of most of the ground, in the file's unit."""
        ground = self._sample[self._sample[:, 3] > 0]
        points = (ground if len(ground) else self._sample)[:, :3]
        centre = np.median(points, axis=0)
        *normal, offset = maps.plane_of(np.ascontiguousarray((points - centre).T, dtype=np.float32))
        return Plane(np.array(normal), float(offset - centre @ normal) / self.file.metres)

    @property
    def support(self) -> float:
        distances = self.plane.distance(self._sample[:, :3] / self.file.metres) * self.file.metres
        return float(np.mean(np.abs(distances) < SUPPORT_BAND))

    @property
    def confidence(self) -> float:
        """That z is up, as the tiles take it to be."""
        scan = Scan(np.ascontiguousarray(self._sample[:, :3]), unit="m", up=self.file.up)
        settings = replace(self.batch.workshop.settings, scene="map")
        try:
            frame = decision.decide(sample.draw(scan.points, 1.0), scan, settings)
        except RoadplaneError:
            return 0.0
        return frame.confidence if frame.up[2] > tally.SAME_WAY else 0.0

    def whole(self) -> tuple[Scan, Labelling]:
        """All of it in memory."""
        if self.file.count > MAX_POINTS:
            raise DataError(
                f"{self.file.count:,} points are too many for this kind of output; use --save laz"
            )
        answers = np.concatenate([self._answers(start) for start in store.run_starts(self.file)])
        labels, heights = (np.ascontiguousarray(answers[name]) for name in ("label", "height"))
        scores = np.ascontiguousarray(answers["score"]) if self.is_split else None
        height = self.plane.offset * self.file.metres
        result = Labelling(self.plane, labels, heights, height, self.support, scores)
        return self._with_unit(formats.read(self.file.path)), result

    def save(
        self,
        kind: str,
        path: Path,
        road_class: bool = False,
        cell: float = 0.0,
        only_classes: bool = False,
        interval: float = 0.0,
    ) -> None:
        """Write one of the `STREAMED` kinds, atomically. `cell` and `interval` are in metres."""
        if kind == "label":
            with atomic_write(path) as file:
                for start in store.run_starts(self.file):
                    file.write(label.encode(self._answers(start)["label"], split=self.is_split).data)
        elif kind == "dtm":
            dtm.write(path, self._ground(), cell, partial(self.batch.each, "Terrain model"))
        elif kind == "contours":
            contours.write(path, self._ground(), interval, cell, partial(self.batch.each, "Contours"))
        elif kind == "edges":
            fields = ((key, self.batch.workshop.field(key)) for key in self.batch.roads)
            lines = road.find_edges(fields, self._box)
            lines = kerbs.snapped(lines, self._points, partial(self.batch.each, "Kerbs"))
            geojson.write(path, [line / self.file.to_metres for line in lines], self._system())
        else:
            self._save_points(kind, path, road_class, only_classes)

    def profile(self, poses: NDArray[Any]) -> Profile:
        """Of the stations in this file's box, counted from the start of the whole path."""
        to_level, each = np.diag(self.file.to_metres), partial(self.batch.each, "Profile")
        return measure(self._points, poses, to_level, self._box, each)

    def _save_points(self, kind: str, path: Path, road_class: bool, only_classes: bool) -> None:
        starts, compress = store.run_starts(self.file), formats.suffix(path) == ".laz"
        with atomic_write(path) as file, ExitStack() as stack:
            target = first_heading = None
            for start in self.batch.progress_bar(starts, "Writing", len(starts)):
                records, header = store.read_run(self.file, start)
                scan = self._with_unit(las.scan_of(records.array, header, formats.suffix(self.file.path)))
                scan = self._output(kind, scan, self._answers(start), road_class, only_classes)
                if kind == "ply":
                    heading, columns = ply.encode(scan, self.file.count)
                    if first_heading is None:
                        file.write(first_heading := heading)
                    elif heading != first_heading:  # PLY stores 64-bit integers in one of two ways, by size
                        raise DataError("a 64-bit field of its points does not fit one PLY; use --save laz")
                    write_records(file, columns, record_type(columns))
                    continue
                header, blocks = las.encode(scan, path)
                target = target or stack.enter_context(las.writer(file, header, compress))
                for block in blocks:
                    target.write_points(block)

    def _output(
        self, kind: str, scan: Scan, answers: NDArray[Any], road_class: bool, only_classes: bool
    ) -> Scan:
        labels = answers["label"]
        ground = (labels == ROAD) | (labels == OTHER_GROUND)
        if kind in ("ground", "nonground"):
            return scan.subset(ground if kind == "ground" else labels == NON_GROUND)
        scores = answers["score"] if self.is_split else None
        if kind == "ply":
            return with_result(scan, labels, answers["height"], scores, label_colours(labels))
        if not only_classes:
            scan = with_result(scan, labels, answers["height"], scores)
            if self.file.path in self.batch.classed:  # even if this run has none: all need the same fields
                former = scan.fields.get("input_classification", scan.fields["classification"])
                scan = replace(scan, fields=scan.fields | {"input_classification": former})
        on_road = labels == ROAD if road_class and self.is_split else None
        return las.classified(scan, ground, on_road, (answers["noise"], answers["height"]), not only_classes)

    def _answers(self, start: int) -> NDArray[Any]:
        """A run's, in the file's order."""
        count = min(store.RUN_POINTS, self.file.count - start)
        answers = np.zeros(count, SPLIT_ANSWER if self.is_split else ANSWER)
        answers["label"], answers["height"] = INVALID, np.nan
        for stretch, path, first in self.batch.answers[self.file.path, start]:
            rows = stretch.read()["row"]
            answers[rows] = np.fromfile(path, answers.dtype, len(rows), offset=first * answers.itemsize)
        return answers

    def _with_unit(self, scan: Scan) -> Scan:
        return replace(scan, unit=None if self.unit == "m" else self.unit)

    def _ground(self) -> Ground:
        batch, shop, (low, high), extents = self.batch, self.batch.workshop, self._box, []
        for key in shop.tiling.keys_among(batch.tiles, low, high):
            vertices, cells = shop.vertices(key), shop.cells(key)
            if vertices is not None and cells is not None and len(vertices):
                first, last = box_of(cells)
                extents.append(np.array([np.maximum(first - 0.5, low), np.minimum(last + 0.5, high)]))
        return Ground(
            shop.tiling,
            batch.tiles,
            shop.cells,
            extents=[box for box in extents if (box[0] <= box[1]).all()],
            spacing=batch.spacing,
            z_at=shop.z_at,
            points=self._points,
            to_metres=self.file.to_metres,
            system=self._system(),
        )

    @property
    def _points(self) -> kerbs.Source:
        return partial(self.batch.workshop.points, self.batch.parts, self.is_split)

    @cached_property
    def _sample(self) -> Table:
        return np.concatenate([tally.sample for tally in self.batch.tallies[self.file.path]])

    @cached_property
    def _box(self) -> Table:
        boxes = np.array([tally.box for tally in self.batch.tallies[self.file.path]])
        return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])

    def _system(self) -> Any:
        with las.reader(self.file.path) as source:
            header = source.header
        return systems.of(header)
