"""A run of `roadplane detect`: plan where everything goes, then work through the scans."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from roadplane.batch import discovery, naming, ownership
from roadplane.batch.frames import Drive
from roadplane.batch.outputs import FOLDERS
from roadplane.batch.settings import RunSettings, code_digest
from roadplane.batch.task import Job, Outcome, Plan, Task, attempt, stamp
from roadplane.batch.workers import ordered_map, ordered_streams
from roadplane.datasets import kitti
from roadplane.detection.road import model
from roadplane.errors import FileError

CRASHED = Outcome(error="the worker died on this scan, perhaps for lack of memory")


class Run:
    """Making one finds the scans. Only `outcomes` writes."""

    def __init__(self, inputs: Sequence[Path], settings: RunSettings, force: bool = False) -> None:
        require_means(settings)
        self.settings, self.force, self.output = settings, force, Path(settings.output)
        self.passed_over = discovery.PassedOver()
        self.drives = discovery.find_drives(inputs, settings, self.passed_over)
        self.frames = [frame for drive in self.drives for frame in drive.frames]
        # A run on one named file gets no table.
        self.single = len(self.frames) == 1 and self.frames[0].index is None and self.frames[0].path in inputs
        self.overview: dict[str, Any] = {}  # what planes.json holds, once every outcome has been taken
        in_order = settings.poses or "mcap" in settings.save
        self.follower: Any = in_order and import_module("roadplane.batch.drives")
        las = [Path(frame.file) for frame in self.frames if frame.file.lower().endswith((".las", ".laz"))]
        # The files that are streamed in tiles, and their neighbours.
        self.tiles = import_module("roadplane.survey").select(las, settings) if las else {}
        if self.tiles and (refused := {"grid", "mcap"} & {*settings.save}):
            raise FileError(f"{min(self.tiles)}: a survey in tiles has no {min(refused)}; use --save dtm")
        self.poses = [*map(self.poses_of, self.drives)]

    def poses_of(self, drive: Drive) -> tuple[Any, list[Any]]:
        """A vehicle's whole path through a map, or else each scan's pose. None for what is not given."""
        if self.settings.poses in ("", "estimate") or not drive.whole:
            return None, [None] * len(drive.frames)
        from roadplane.datasets import poses

        is_map = len(drive.whole) == 1 or self.settings.scene == "map" or drive.frames[0].path in self.tiles
        file = kitti.find_poses(Path(self.settings.poses), drive.path, is_map or len(self.drives) == 1)
        if is_map:
            return poses.read(file).matrices, [None] * len(drive.frames)
        read = poses.read(file, kitti.find_calibration(drive.whole[0].path))
        matrices = read.of_scans([f.stem for f in drive.whole], [f.timestamp for f in drive.whole])
        return None, [*map(dict(zip(drive.whole, matrices, strict=True)).get, drive.frames)]

    def outcomes(self) -> Generator[tuple[Task, Outcome], None, None]:
        """Do the work, and yield each scan's outcome in order. Close it to stop early."""
        with ownership.locked(self.output), ExitStack() as stack:
            places = zip(self.drives, self.poses, naming.place(self.drives, self.output), strict=True)
            self.streams = [list(self.tasks_of(drive, *poses, *place)) for drive, poses, place in places]
            self.check()
            self.remove_partial_files()  # first, since they may be why the disk is full
            stack.callback(self.remove_partial_files)  # and last, once no worker is writing
            done = stack.enter_context(closing(self.work()))
            table = None if self.single else import_module("roadplane.batch.run_files").Table()
            for task, outcome in done:
                if table:
                    table.add(task, outcome)
                yield task, outcome
            self.overview = table.write(self.settings) if table else {}

    def tasks_of(self, drive: Drive, trajectory: Any, poses: Any, folder: str, names: Any) -> Iterator[Task]:
        settings = self.settings
        context = settings.poses and ownership.digest_of(np.asarray(trajectory).tolist())
        code = code_digest() + (settings.model and ownership.digest(settings.model))
        job = Job(settings, self.force, code, str(Path.cwd()), str(drive.path), folder, trajectory)
        for frame, name, pose in zip(drive.frames, names, poses, strict=True):
            if settings.poses and trajectory is None:
                context = ownership.digest_of([context, stamp(frame.file), np.asarray(pose).tolist()])
            beside = [*map(stamp, self.tiles.get(frame.path, ()))] if self.tiles else []
            yield Task(job, frame, name, ownership.digest_of([context, beside]) if beside else context, pose)

    def work(self) -> Generator[tuple[Task, Outcome], None, None]:
        """Surveys come first, since each takes every worker."""
        where, streams = (self.settings.jobs, self.settings.scheduler, CRASHED), list[list[Task]]()
        for stream in self.streams:
            if tiles := [task for task in stream if self.tiles and task.frame.path in self.tiles]:
                yield from import_module("roadplane.batch.surveys").classify(tiles, list(self.tiles))
            if rest := [task for task in stream if not (tiles and task.frame.path in self.tiles)]:
                streams.append(rest)
        tasks = list(chain.from_iterable(streams))
        if self.follower:
            answers = ordered_streams(self.follower.follow, streams, len(streams), *where)
        else:
            answers = ordered_map(attempt, tasks, len(tasks), *where)
        with closing(answers):
            yield from zip(tasks, answers, strict=True)

    def check(self) -> None:
        """Raise if the run would replace an input or, unless it is forced, a file that is not roadplane's."""
        if not self.single:
            self.require_free(self.output / "planes.json", ["planes.csv", "planes.svg"])
        for tasks in self.streams if any(self.output.iterdir()) else ():
            bags = [self.follower.bag_task(tasks)] if "mcap" in self.settings.save else []
            for plan in map(Plan.of, tasks + bags):
                if plan and not plan.is_done:
                    self.require_free(plan.path, plan.files, *chain.from_iterable(plan.cameras.values()))

    def require_free(self, record: Path, files: list[str], *also_read: Path) -> None:
        for path in (record, *(record.parent / file for file in files)):
            if (found := inode(path)) and (found in self.inputs or found in map(inode, also_read)):
                raise FileError(f"{path}: an output would replace this input; choose another folder with -o")
        if not self.force:
            ownership.require_ours(record, files)

    @cached_property
    def inputs(self) -> set[tuple[int, int] | None]:
        return {*map(inode, {self.settings.poses, self.settings.model, *(f.file for f in self.frames)})}

    def remove_partial_files(self) -> None:
        for folder in {"", *(tasks[0].job.folder for tasks in self.streams)}:
            for below in ("", *FOLDERS.values()):
                ownership.remove_partial_files(self.output / folder / below)


def require_means(settings: RunSettings) -> None:
    """Raise, before any work, if a file or an extra that the settings need is missing or damaged."""
    if settings.calib:
        kitti.read_calibration(Path(settings.calib))
    if settings.model:
        model.load(settings.model)
    if settings.poses == "estimate":
        import_module("roadplane.detection.odometry").require()
    if "dtm" in settings.save:
        import_module("roadplane.survey").require_gis()
    if "mcap" in settings.save:
        import_module("roadplane.ros.bag").require()


def inode(path: Path | str) -> tuple[int, int] | None:
    """The same for a file under any name or link."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None
