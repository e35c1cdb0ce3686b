"""A run of `roadplane detect`: plan where everything goes, then work through the scans."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from roadplane.batch import discovery, drives, holding, naming, ownership
from roadplane.batch.frames import Drive, Frame, stamp
from roadplane.batch.motion import Motion, Place, of_drive
from roadplane.batch.outputs import FOLDERS
from roadplane.batch.settings import RunSettings, code_digest
from roadplane.batch.task import Job, Outcome, Plan, Task, attempt, heading_of
from roadplane.batch.workers import DIED, ordered_map, ordered_streams
from roadplane.datasets import kitti
from roadplane.detection import odometry
from roadplane.detection.drive import mounting
from roadplane.detection.road import model
from roadplane.errors import FileError
from roadplane.scan import reuse_memory

CRASHED = Outcome(error=DIED)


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
        self.outdated: list[Path] = []  # our files from earlier runs that this one's results do not match
        self.tiles = find_tiles(self.frames, settings)
        self.motions = [
            of_drive(drive, settings, len(self.drives) == 1, self.is_tile(drive.frames[0]))
            for drive in self.drives
        ]

    def is_tile(self, frame: Frame) -> bool:
        return bool(self.tiles) and frame.path in self.tiles  # making a Path is slow

    def outcomes(self) -> Generator[tuple[Task, Outcome], None, None]:
        """Do the work, and yield each scan's outcome in order. Close it to stop early."""
        with ownership.locked(self.output), ExitStack() as stack:
            places = naming.place(self.drives, self.output)
            streams = [
                list(self.tasks_of(drive, motion, folder, names))
                for drive, motion, (folder, names) in zip(self.drives, self.motions, places, strict=True)
            ]
            self.check(streams)
            self.remove_partial_files(streams)  # first, since they may be why the disk is full
            stack.callback(self.remove_partial_files, streams)  # and last, once no worker is writing
            done = stack.enter_context(closing(self.work(streams)))
            done = self.noting_outdated(done, streams)
            if self.single:
                yield from done
                return
            from roadplane.batch.run_files import Table

            table = Table()
            for task, outcome in done:
                table.add(task, outcome)
                yield task, outcome
            self.overview = table.write(self.settings)

    def noting_outdated(
        self, done: Iterator[tuple[Task, Outcome]], streams: list[list[Task]]
    ) -> Generator[tuple[Task, Outcome], None, None]:
        """They are named and not removed, since the input that a scan now fails on may be the only fault."""
        for task, outcome in done:
            if outcome.record is None:
                self.outdated += outdated_files(task)
            else:
                left = (entry["file"] for entry in outcome.record["outputs"].values() if "bytes" not in entry)
                paths = (self.output / task.job.folder / file for file in left)
                self.outdated += filter(Path.exists, paths)
            yield task, outcome
        for tasks in streams:
            if next((self.output / tasks[0].job.folder).glob("*.mcap.json"), None):
                self.outdated += outdated_files(drives.bag_task(tasks))

    def tasks_of(self, drive: Drive, motion: Motion, folder: str, names: list[str]) -> Iterator[Task]:
        settings, trajectory = self.settings, motion.trajectory
        code = code_digest() + (ownership.digest(settings.model) if settings.model else "")
        start = str(Path.cwd())
        job = Job(settings, self.force, code, start, str(drive.path), drive.name, folder, trajectory)
        history = ownership.digest_of(np.asarray(trajectory).tolist()) if settings.poses else ""
        for frame, name in zip(drive.frames, names, strict=True):
            place = motion.places.get(frame, Place())
            if settings.poses and trajectory is None:
                numbers = [np.asarray(part).tolist() for part in (place.pose, *(place.following or ()))]
                history = ownership.digest_of([history, frame.stamp(), numbers])
            neighbours = [stamp(path) for path in self.tiles[frame.path]] if self.is_tile(frame) else []
            context = ownership.digest_of([history, neighbours]) if neighbours else history
            yield Task(job, frame, name, context, place)

    def work(self, streams: list[list[Task]]) -> Generator[tuple[Task, Outcome], None, None]:
        """Surveys come first, since each takes every worker."""
        rest = []
        for stream in streams:
            if tiles := [task for task in stream if self.is_tile(task.frame)]:
                from roadplane.batch import surveys

                yield from surveys.classify(tiles, list(self.tiles))
            if scans := [task for task in stream if not self.is_tile(task.frame)]:
                rest.append(scans)
        reuse_memory()
        tasks, settings = list(chain.from_iterable(rest)), self.settings
        workers = settings.jobs, settings.scheduler
        if settings.poses or "mcap" in settings.save:
            answers = ordered_streams(drives.follow, rest, len(rest), *workers, CRASHED)
        else:
            answers = ordered_map(attempt, tasks, len(tasks), *workers, CRASHED)
        with closing(answers):
            outcomes = zip(tasks, answers, strict=True)
            yield from outcomes if settings.poses else holding.held(outcomes)  # or each tracker has

    def check(self, streams: list[list[Task]]) -> None:
        """Raise if the run would replace an input or, unless it is forced, a file that is not roadplane's."""
        if not any(self.output.iterdir()):
            return
        if not self.single:
            self.require_free(self.output / "planes.json", ["planes.csv", "planes.svg"])
        for tasks in streams:
            bags = [drives.bag_task(tasks)] if "mcap" in self.settings.save else []
            for plan in filter(None, map(Plan.unfinished, tasks + bags)):
                self.require_free(plan.path, plan.files, *chain.from_iterable(plan.cameras.values()))

    def require_free(self, record: Path, files: list[str], *also_read: Path) -> None:
        for path in (record, *(record.parent / file for file in files)):
            if (found := inode(path)) and (found in self.inputs or found in map(inode, also_read)):
                raise FileError(f"{path}: an output would replace this input; choose another folder with -o")
        if not self.force:
            ownership.require_ours(record, files)

    @cached_property
    def inputs(self) -> set[tuple[int, int] | None]:
        named = self.settings.poses, self.settings.model, self.settings.mounting
        return set(map(inode, {*named, *(frame.file for frame in self.frames)}))

    def remove_partial_files(self, streams: list[list[Task]]) -> None:
        for folder in {"", *(tasks[0].job.folder for tasks in streams)}:
            for below in ("", *FOLDERS.values()):
                ownership.remove_partial_files(self.output / folder / below)


def outdated_files(task: Task) -> list[Path]:
    """A task's record and outputs, if they were made from another input or with other settings."""
    path = Path(task.job.settings.output, task.job.folder, f"{task.name}.json")
    record = ownership.read(path)
    if not record or ownership.is_finished(record, heading_of(task, task.frame.stamp())):
        return []
    return [path, *filter(Path.exists, (path.parent / entry["file"] for entry in record["outputs"].values()))]


def find_tiles(frames: list[Frame], settings: RunSettings) -> dict[Path, list[Path]]:
    """The files that are streamed in tiles, and their neighbours."""
    paths = [frame.path for frame in frames if frame.file.lower().endswith((".las", ".laz"))]
    if not paths:
        return {}
    from roadplane import survey

    tiles = survey.select(paths, settings)
    if tiles and (refused := {"grid", "objects", "mcap"} & {*settings.save}):
        raise FileError(f"{min(tiles)}: a survey in tiles has no {min(refused)}; use --save dtm")
    return tiles


def require_means(settings: RunSettings) -> None:
    """Raise, before any work, if a file or an extra that the settings need is missing or damaged."""
    if settings.calib:
        kitti.read_calibration(Path(settings.calib))
    if settings.mounting:
        mounting.read(Path(settings.mounting))
    if settings.road or settings.model:
        model.load(settings.model)  # the shipped one too, or the first scan's time would include it
    if settings.poses == "estimate":
        odometry.require()
    if "dtm" in settings.save:
        from roadplane.survey import dtm

        dtm.require(settings.cell)
    if "mcap" in settings.save:
        from roadplane.ros import bag

        bag.require()


def inode(path: Path | str) -> tuple[int, int] | None:
    """The same for a file under any name or link."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None
