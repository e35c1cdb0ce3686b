"""A run of `roadplane detect`: plan where everything goes, then work through the scans."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from roadplane.batch import discovery, naming, ownership
from roadplane.batch.outputs import FOLDERS
from roadplane.batch.settings import RunSettings, code_digest
from roadplane.batch.task import Job, Outcome, Plan, Task, attempt
from roadplane.batch.workers import ordered_map
from roadplane.datasets import kitti
from roadplane.errors import FileError, RoadplaneError

CRASHED = Outcome(error="the worker died on this scan, perhaps for lack of memory")


class Run:
    """Making one finds the scans. Only `outcomes` writes."""

    def __init__(self, inputs: Sequence[Path], settings: RunSettings, force: bool = False) -> None:
        if settings.calib:
            kitti.read_calibration(Path(settings.calib))
        self.settings, self.force, self.output = settings, force, Path(settings.output)
        self.passed_over: discovery.PassedOver = {}
        self.drives = discovery.find_drives(inputs, settings, self.passed_over)
        self.frames = [frame for drive in self.drives for frame in drive.frames]
        self.single = len(self.frames) == 1 and self.frames[0].index is None and self.frames[0].path in inputs
        """One file was named. It gets no table."""
        self.overview: dict[str, Any] = {}
        """What planes.json holds, once every outcome has been taken."""

    def outcomes(self) -> Generator[tuple[Task, Outcome], None, None]:
        """Do the work, and yield each scan's outcome in order. Close it to stop early."""
        with ownership.locked(self.output), ExitStack() as stack:
            self.placements = naming.place(self.drives, self.output)
            self.check()
            self.remove_partial_files()  # first, since they may be why the disk is full
            stack.callback(self.remove_partial_files)  # and last, once no worker is writing
            where = self.settings.jobs, self.settings.scheduler, CRASHED
            answers = ordered_map(attempt, self.tasks(), len(self.frames), *where)
            stack.callback(answers.close)
            done = zip(self.tasks(), answers, strict=True)
            if self.single:
                yield from done
                return
            from roadplane.batch.run_files import Table

            table = Table()
            for task, outcome in done:
                table.add(task, outcome)
                yield task, outcome
            self.overview = table.write(self.settings)

    def tasks(self) -> Iterator[Task]:
        for drive, folder, names in self.placements:
            job = Job(self.settings, self.force, code_digest(), str(Path.cwd()), str(drive.path), folder)
            yield from (Task(job, frame, name) for frame, name in zip(drive.frames, names, strict=True))

    def check(self) -> None:
        """Raise if the run would replace an input or, unless it is forced, a file that is not roadplane's."""
        if not self.single:
            self.require_free(self.output / "planes.json", ["planes.csv", "planes.svg"])
        for task in self.tasks() if any(self.output.iterdir()) else ():
            try:
                plan = Plan(task)
            except (RoadplaneError, OSError):  # the scan fails in its turn, and writes nothing
                continue
            if not plan.is_done:
                self.require_free(plan.path, plan.files, *chain.from_iterable(plan.cameras.values()))

    def require_free(self, record: Path, files: list[str], *also_read: Path) -> None:
        for path in (record, *(record.parent / file for file in files)):
            if (found := inode(path)) and (found in self.inputs or found in map(inode, also_read)):
                raise FileError(f"{path}: an output would replace this input; choose another folder with -o")
        if not self.force:
            ownership.require_ours(record, files)

    @cached_property
    def inputs(self) -> set[tuple[int, int] | None]:
        return {inode(file) for file in {frame.file for frame in self.frames}}

    def remove_partial_files(self) -> None:
        for folder in {"", *(placement.folder for placement in self.placements)}:
            for below in ("", *FOLDERS.values()):
                ownership.remove_partial_files(self.output / folder / below)


def inode(path: Path | str) -> tuple[int, int] | None:
    """The same for a file under any name or link."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None
