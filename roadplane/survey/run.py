"""A survey's LAS files, a batch at a time."""

import shutil
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection.frame.sample import FEWEST_POINTS, too_few_points
from roadplane.detection.road.kerbs import Mapper
from roadplane.detection.terrain.tiles import Table, Tiling
from roadplane.errors import RoadplaneError
from roadplane.files import writing_to
from roadplane.survey import road
from roadplane.survey.batch import Batch
from roadplane.survey.classified import Classified
from roadplane.survey.files import LasFile, Layout, readable
from roadplane.survey.tasks import Workshop

# Smaller than in memory, so that a worker needs under a gigabyte however dense the tile is.
TILING = Tiling(side=512)
SCRATCH = ".roadplane-tiles-"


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
                yield from _results(batch, layout, targets, givers, stations)

    with closing(results()) as found:
        for path in paths:
            yield path, refusals[path] if path in refusals else next(found)


def _results(
    batch: Batch, layout: Layout, targets: list[int], givers: list[int], stations: Table | None
) -> Iterator[Classified | RoadplaneError]:
    started, files = time.perf_counter(), [layout.files[k] for k in targets]
    margins = {layout.files[k]: layout.boxes[targets][layout.about(k)[0][targets]] for k in givers}
    batch.classify(dict.fromkeys(files) | margins, stations)
    seconds = (time.perf_counter() - started) / max(sum(file.count for file in files), 1)
    for k, file in zip(targets, files, strict=True):
        valid = sum(int(tally.counts.sum()) for tally in batch.tallies[file.path])
        if file.path in batch.refusals:
            yield batch.refusals[file.path]
        elif valid < FEWEST_POINTS and not (valid and layout.margin_givers(k)):
            yield too_few_points(valid, file.count)
        else:
            yield Classified(file, batch, seconds * file.count)
