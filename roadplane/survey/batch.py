"""The order of the work on files that are tiled together: sort, thin, find ground and road, and label."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from roadplane.detection.road.kerbs import Mapper
from roadplane.detection.terrain import steps
from roadplane.detection.terrain.classes import NO_GROUND_CLASS
from roadplane.detection.terrain.tiles import Key, Table
from roadplane.errors import NO_MEMORY, NoGroundError, RoadplaneError
from roadplane.survey import road, store
from roadplane.survey.files import LasFile
from roadplane.survey.store import Part, Run, Stretch
from roadplane.survey.tasks import Tally, Workshop


class WorkerDiedError(RoadplaneError):
    pass


class Answers(NamedTuple):
    """Where a stretch's answers are."""

    stretch: Stretch
    path: Path
    start: int


class Batch:
    def __init__(self, workshop: Workshop, mapper: Mapper, progress: bool) -> None:
        self.workshop, self.mapper, self.progress = workshop, mapper, progress
        self.refusals: dict[Path, RoadplaneError] = {}
        self.classed: set[Path] = set()
        """The files that have classes of their own."""
        self.tallies: dict[Path, list[Tally]] = defaultdict(list)
        self.answers: dict[tuple[Path, int], list[Answers]] = defaultdict(list)
        """By the file and the start of a run."""
        self.roads: list[Key] = []

    def classify(self, keep: dict[LasFile, Any], stations: Table | None) -> None:
        """`keep` has each file's `Run.keep`."""
        try:
            landmarks = self._find_ground(self._sort(keep))
            if stations is not None:
                self._find_road(stations)
            self._label(landmarks)
        except (NoGroundError, WorkerDiedError, MemoryError) as error:
            refusal = RoadplaneError(NO_MEMORY) if isinstance(error, MemoryError) else error
            self.refusals = {file.path: refusal for file in keep} | self.refusals

    def progress_bar(self, parts: Iterable[Any], title: str, total: int) -> Any:
        """Shown only on a terminal."""
        return tqdm(parts, title, total, leave=False, unit="part", disable=None if self.progress else True)

    def each(self, title: str, function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        with ExitStack() as stack:
            answers = self.mapper(function, items) if items else ()
            stack.callback(getattr(answers, "close", lambda: None))
            for answer in stack.enter_context(self.progress_bar(answers, title, len(items))):
                if answer is None:
                    raise WorkerDiedError(
                        "a worker died on a tile, perhaps for lack of memory; try fewer --jobs"
                    )
                yield answer

    def _sort(self, keep: dict[LasFile, Any]) -> list[Part]:
        folder, tiling = self.workshop.folder, self.workshop.tiling
        runs = [
            Run(file, start, folder / f"{k}_{start}.points", boxes)
            for k, (file, boxes) in enumerate(keep.items())
            for start in store.run_starts(file)
        ]
        answers = list(zip(runs, self.each("Reading", partial(store.sort_run, tiling), runs), strict=True))
        for run, answer in answers:
            if isinstance(answer, RoadplaneError):
                self.refusals.setdefault(run.file.path, answer)
            elif answer.has_classes:
                self.classed.add(run.file.path)
        tiles = defaultdict(list)
        for run, answer in answers:
            if run.file.path not in self.refusals:
                for key, (start, stop) in answer.tiles.items():
                    tiles[key].append(Stretch(run, start, stop))
        return [part for key in sorted(tiles) for part in store.divide(key, tiles[key], folder)]

    def _find_ground(self, parts: list[Part]) -> Table:
        """Returns a landmark from each tile that has any."""
        shop = self.workshop
        self.parts = list(zip(parts, self.each("Thinning", shop.summarise, parts), strict=True))
        """Each with its box."""
        self.tiles = list(dict.fromkeys(part.key for part in parts))
        grounds = [ground for ground in self.each("Ground", shop.find_ground, self.tiles) if ground.vertices]
        if not grounds:
            if shop.settings.classes == "trust":
                raise NoGroundError(NO_GROUND_CLASS)
            steps.require_ground(on_ground=0)
        self.spacing = float(np.average([g.spacing for g in grounds], weights=[g.vertices for g in grounds]))
        return np.concatenate([ground.landmark for ground in grounds])

    def _find_road(self, stations: Table) -> None:
        tasks = []
        for key, near in road.tiles_along(stations).items():
            if parts := store.meeting(self.parts, *road.TILING.box(key, road.TILING.margin)):
                tasks.append((key, parts, near))
        found = self.each("Road", self.workshop.find_road, tasks)
        self.roads = [task[0] for task, has_ground in zip(tasks, found, strict=True) if has_ground]

    def _label(self, landmarks: Table) -> None:
        nearest = (landmarks[[np.hypot(*(landmarks[:, :2] - box[0]).T).argmin()]] for _, box in self.parts)
        tasks = [(part, mark, bool(self.roads)) for (part, _), mark in zip(self.parts, nearest, strict=True)]
        found, layers = self.each("Labels", self.workshop.label, tasks), np.zeros(2, np.int64)
        for (part, _), (counted, tallies) in zip(self.parts, found, strict=True):
            layers += counted * any(stretch.run.keep is None for stretch in part.stretches)
            for (stretch, rows), tally in zip(part.rows(), tallies, strict=True):
                self.tallies[stretch.run.file.path].append(tally)
                answers = Answers(stretch, part.path.with_suffix(".answers"), rows.start)
                self.answers[stretch.run.file.path, stretch.run.start].append(answers)
        steps.require_ground(*layers[: 1 if self.workshop.settings.classes == "trust" else 2])
