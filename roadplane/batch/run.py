"""A run of `roadplane detect`: plan where everything goes, then work through the scans."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from roadplane.batch import discovery, naming, safety
from roadplane.batch.settings import RunSettings
from roadplane.batch.task import Job, Outcome, Task, attempt
from roadplane.batch.workers import ordered_map
from roadplane.datasets import kitti

CRASHED = Outcome(error="the worker died on this scan, perhaps for lack of memory")


class Run:
    """Making one finds the scans and refuses an unsafe output folder. Only `outcomes` writes."""

    def __init__(self, inputs: Sequence[Path], settings: RunSettings) -> None:
        if settings.calib:
            kitti.read_calibration(Path(settings.calib))
        self.settings, self.output = settings, Path(settings.output)
        self.placements = naming.place(discovery.find_drives(inputs, settings), self.output)
        self.frames = [frame for placement in self.placements for frame in placement.drive.frames]
        first = self.frames[0]
        self.single = len(self.frames) == 1 and first.index is None and first.path in inputs
        """One file was named. It gets no table."""
        self.overview: dict[str, Any] = {}
        """What planes.json holds, once every outcome has been taken."""
        self.protected = safety.data_folders(self.placements, inputs, self.output)
        safety.refuse_to_replace(self.placements, settings, self.protected)

    def outcomes(self) -> Generator[tuple[Task, Outcome], None, None]:
        """Do the work, and yield each scan's outcome in order. Close it to stop early."""
        with ExitStack() as stack:
            # Last of all, once no worker is writing: this clears up after earlier runs and after this one.
            stack.callback(safety.remove_partial_files, self.placements, self.output, not self.single)
            # And first, since what they left may be why the disk is full.
            safety.remove_partial_files(self.placements, self.output, not self.single)
            where = self.settings.jobs, self.settings.scheduler
            answers = ordered_map(attempt, self.tasks(), len(self.frames), *where, CRASHED)
            stack.callback(answers.close)
            done = zip(self.tasks(), answers, strict=True)
            if self.single:
                yield from done
                return
            from roadplane.batch import run_files

            with run_files.writing(self.output) as rows:
                for task, outcome in done:
                    rows.add(task, outcome)
                    yield task, outcome
            self.overview = run_files.conclude(rows, self.settings)

    def tasks(self) -> Iterator[Task]:
        start = str(Path.cwd())
        for placement in self.placements:
            among_data = safety.among_data(self.output / placement.folder, self.protected)
            job = Job(self.settings, start, str(placement.drive.path), placement.folder, among_data)
            for frame, name in zip(placement.drive.frames, placement.names, strict=True):
                yield Task(job, frame, name)
