"""The order of the work on a survey: sort the points, thin them, find ground and road, and label."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection.frame.sample import FEWEST_POINTS, too_few_points
from roadplane.detection.road.kerbs import Mapper
from roadplane.detection.terrain import Tiling, steps
from roadplane.detection.terrain.classes import NO_GROUND_CLASS
from roadplane.detection.terrain.tiles import Key, Table
from roadplane.errors import NO_MEMORY, NoGroundError, RoadplaneError
from roadplane.files import writing_to
from roadplane.survey import road, store
from roadplane.survey.classified import Answers, Classified, progress_bar
from roadplane.survey.files import LasFile, Layout, readable
from roadplane.survey.store import Part, Run, Stretch
from roadplane.survey.tasks import Tally, Workshop

# Smaller than in memory, so that a worker needs under a gigabyte however dense the tile is.
TILING = Tiling(side=512)
SCRATCH = ".roadplane-tiles-"
WORKER_DIED = "a worker died on a tile, perhaps for lack of memory; try fewer --jobs"


class WorkerDiedError(RoadplaneError):
    pass


def classify(
    paths: Sequence[Path],
    others: Sequence[Path] = (),
    settings: Settings | None = None,
    scratch: Path | None = None,
    mapper: Mapper = map,
    poses: NDArray[Any] | None = None,
    progress: bool = False,
    tiling: Tiling = TILING,
) -> Generator[tuple[Path, Classified | RoadplaneError], None, None]:
    """Yield each LAS file's result, or why it has none, in order. Save a result before taking the next.

    Files among `paths` and `others` give their neighbours margins. `mapper(function, items)` gives the
    answers in order, and None for a worker that died. `scratch` is a folder that the workers can reach and
    that no other run is using. `poses` is a vehicle's (K, 4, 4) path through the map.
    """
    settings, asked = settings or Settings(), set(paths)
    for stale in scratch.glob(f"{SCRATCH}*") if scratch else ():  # of a run that was killed
        shutil.rmtree(stale, ignore_errors=True)
    files, refusals = [], {}
    for path in paths:
        try:
            files.append(LasFile.of(path, settings))
        except RoadplaneError as error:
            refusals[path] = error
    count = len(files)
    layout = Layout([*files, *readable([path for path in others if path not in asked], settings)])
    stations = None
    if poses is not None and settings.road and files:
        stations = road.stations(poses, np.diag(files[0].to_metres))
        road.require_on_map(stations, layout.boxes[:, 0].min(axis=0), layout.boxes[:, 1].max(axis=0))

    def results() -> Generator[Classified | RoadplaneError, None, None]:
        for targets, givers in layout.batches(count):
            with writing_to(scratch or Path(tempfile.gettempdir())):
                folder = tempfile.TemporaryDirectory(prefix=SCRATCH, dir=scratch, ignore_cleanup_errors=True)
            with folder:
                batch = Batch(Workshop(Path(folder.name).resolve(), tiling, settings), mapper, progress)
                yield from batch.classify(layout, targets, givers, stations)

    with closing(results()) as found:
        for path in paths:
            yield path, refusals[path] if path in refusals else next(found)


class Batch:
    """Files that are sorted into tiles together."""

    def __init__(self, workshop: Workshop, mapper: Mapper, progress: bool) -> None:
        self.workshop, self.mapper, self.progress = workshop, mapper, progress
        self.refusals: dict[Path, RoadplaneError] = {}
        self.highest_class: dict[Path, int] = defaultdict(int)
        self.tallies: dict[Path, list[Tally]] = defaultdict(list)
        self.answers: dict[tuple[Path, int], list[Answers]] = defaultdict(list)
        self.roads: list[Key] = []

    def each(self, title: str, function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        with ExitStack() as stack:
            answers = self.mapper(function, items) if items else ()
            stack.callback(getattr(answers, "close", lambda: None))
            for answer in stack.enter_context(progress_bar(answers, title, len(items), self.progress)):
                if answer is None:
                    raise WorkerDiedError(WORKER_DIED)
                yield answer

    def classify(
        self, layout: Layout, targets: list[int], givers: list[int], stations: Table | None
    ) -> Iterator[Classified | RoadplaneError]:
        started, files = time.perf_counter(), [layout.files[k] for k in targets]
        margins = {
            layout.files[k]: [layout.boxes[i] for i in targets if layout.about(k)[0][i]] for k in givers
        }
        try:
            self.work(self.sort(dict.fromkeys(files) | margins), stations)
        except (NoGroundError, WorkerDiedError) as error:
            self.refusals = {file.path: error for file in files} | self.refusals
        except MemoryError:
            self.refusals = {file.path: RoadplaneError(NO_MEMORY) for file in files} | self.refusals
        seconds = (time.perf_counter() - started) / max(sum(file.count for file in files), 1)
        for k, file in zip(targets, files, strict=True):
            valid = sum(int(tally.counts.sum()) for tally in self.tallies[file.path])
            if file.path in self.refusals:
                yield self.refusals[file.path]
            elif valid < FEWEST_POINTS and not (valid and layout.margin_givers(k)):
                yield too_few_points(valid, file.count)
            else:
                yield Classified(
                    file,
                    self.workshop,
                    self.each,
                    self.progress,
                    {
                        start: self.answers[file.path, start]
                        for start in range(0, file.count, store.RUN_POINTS)
                    },
                    self.tallies[file.path],
                    self.tiles,
                    self.roads,
                    self.parts,
                    self.spacing,
                    has_classes=self.highest_class[file.path] > 1,
                    seconds=seconds * file.count,
                )

    def sort(self, keep: dict[LasFile, Any]) -> list[Part]:
        folder, tiling = self.workshop.folder, self.workshop.tiling
        runs = [
            Run(file, start, folder / f"{k}_{start}.points", boxes)
            for k, (file, boxes) in enumerate(keep.items())
            for start in range(0, file.count, store.RUN_POINTS)
        ]
        answers = list(self.each("Reading", partial(store.sort_run, tiling), runs))
        for run, answer in zip(runs, answers, strict=True):
            if isinstance(answer, RoadplaneError):
                self.refusals.setdefault(run.file.path, answer)
        tiles = defaultdict(list)
        for run, answer in zip(runs, answers, strict=True):
            if run.file.path not in self.refusals:
                self.highest_class[run.file.path] = max(
                    self.highest_class[run.file.path], answer.highest_class
                )
                for key, (start, stop) in answer.tiles.items():
                    tiles[key].append(Stretch(run, start, stop))
        return [part for key in sorted(tiles) for part in store.divide(key, tiles[key], folder)]

    def work(self, parts: list[Part], stations: Table | None) -> None:
        shop = self.workshop
        boxes = np.array(list(self.each("Thinning", shop.summarise, parts))).reshape(-1, 2, 2)
        self.tiles = list(dict.fromkeys(part.key for part in parts))
        grounds = [ground for ground in self.each("Ground", shop.find_ground, self.tiles) if ground.vertices]
        is_trusted = shop.settings.classes == "trust"
        if not grounds:
            if is_trusted:
                raise NoGroundError(NO_GROUND_CLASS)
            steps.require_ground(on_ground=0)
        self.spacing = float(np.average([g.spacing for g in grounds], weights=[g.vertices for g in grounds]))
        landmarks = np.array([ground.landmarks[0] for ground in grounds])

        if stations is not None:
            tasks = []
            for key, near in road.tiles_along(stations).items():
                low, high = road.TILING.box(key, road.TILING.margin)
                if len(chosen := np.flatnonzero(((boxes[:, 1] >= low) & (boxes[:, 0] <= high)).all(axis=1))):
                    tasks.append((key, [parts[k] for k in chosen], near))
            found = self.each("Road", shop.find_road, tasks)
            self.roads = [task[0] for task, has_ground in zip(tasks, found, strict=True) if has_ground]

        labelled = [
            (part, landmarks[[np.hypot(*(landmarks[:, :2] - box[0]).T).argmin()]], bool(self.roads))
            for part, box in zip(parts, boxes, strict=True)
        ]
        self.parts = list(zip(parts, boxes, strict=True))
        layers = np.zeros(2, np.int64)
        for (part, *_), (counted, tallies) in zip(
            labelled, self.each("Labels", shop.label, labelled), strict=True
        ):
            layers += counted * any(stretch.run.keep is None for stretch in part.stretches)
            for (stretch, rows), tally in zip(part.rows(), tallies, strict=True):
                self.tallies[stretch.run.file.path].append(tally)
                answers = Answers(stretch, part.path.with_suffix(".answers"), rows.start)
                self.answers[stretch.run.file.path, stretch.run.start].append(answers)
        steps.require_ground(*layers[: 1 if is_trusted else 2])
