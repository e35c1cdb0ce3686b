"""One scan's work, the same wherever it runs: see what is missing, detect, save, and record."""

import errno
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from roadplane.batch import outputs, ownership
from roadplane.batch.frames import Frame, stamp
from roadplane.batch.motion import Place
from roadplane.batch.ownership import Record
from roadplane.batch.settings import RunSettings
from roadplane.batch.summary import figures
from roadplane.datasets import kitti
from roadplane.detection import Result, detect
from roadplane.errors import NO_MEMORY, FileError, NoGroundError, RoadplaneError
from roadplane.formats.columns import require_lengths
from roadplane.scan import Scan
from roadplane.version import __version__

FORMAT = {"format": "roadplane-scan", "format_version": 1}
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # every later scan would fail in the same way

Found = TypeVar("Found")
Find = Callable[[Scan], tuple[Result, float, Record]]
"""A scan's result, its seconds, and what else its record is to hold."""


class Job(NamedTuple):
    """What the scans of one drive share."""

    settings: RunSettings
    force: bool
    code: str
    start: str  # the folder that the user's paths are relative to, since a cluster's workers start elsewhere
    source: str  # the drive's real path
    drive_name: str
    folder: str  # where its outputs go, below the output folder
    trajectory: NDArray[np.float64] | None = None  # a vehicle's path through a map


class Task(NamedTuple):
    job: Job
    frame: Frame
    name: str
    context: str = ""  # a digest of what else its result depends on: earlier scans and poses, or neighbours
    place: Place = Place()
    is_bag: bool = False
    is_stale: bool = False  # whatever its record says


class Outcome(NamedTuple):
    record: Record | None = None
    error: str | None = None  # the cause, without the scan's name
    skipped: bool = False
    is_refused: bool = False  # for want of ground
    notes: tuple[str, ...] = ()  # what the user should know of the files that were written


class Plan:
    """What a task has left to do, by its record in the output folder. Paths are taken from `start`."""

    def __init__(self, task: Task, start: str = "") -> None:
        if task.frame.problem:
            raise FileError(task.frame.problem)
        job, settings = task.job, task.job.settings
        self.frame = task.frame.under(start)
        self.path = Path(start, settings.output, job.folder, f"{task.name}.json")
        self.heading = heading_of(task, self.frame.stamp())
        self.old = ownership.read(self.path)
        self.is_current = not (job.force or task.is_stale) and ownership.is_finished(self.old, self.heading)
        calib = settings.calib and str(Path(start, settings.calib))
        self.cameras = {kind: outputs.camera_files(kind, self.frame, calib) for kind in settings.save}
        kinds = ["mcap"] if task.is_bag else [kind for kind in settings.save if kind not in ("json", "mcap")]
        entries = {kind: self.entry(kind, task) for kind in kinds}
        self.missing = {kind: entry for kind, entry in entries.items() if not self.is_saved(kind, entry)}
        self.files = [entry["file"] for entry in self.missing.values()]
        self.is_done = self.is_current and not self.missing

    @classmethod
    def unfinished(cls, task: Task, start: str = "") -> "Plan | None":
        """None if the task is done, or will fail in its turn and write nothing."""
        with suppress(RoadplaneError, OSError):
            return None if (plan := cls(task, start)).is_done else plan
        return None

    def entry(self, kind: str, task: Task) -> Record:
        """How the record lists one output: its file, and what it depends on besides the result."""
        entry: Record = {"file": outputs.file_name(kind, task.name, self.frame)}
        if sources := [file for path in self.cameras[kind] for file in kitti.calibration_files(path)]:
            entry["camera"] = [stamp(file) for file in sources]
        if outputs.has_objects(kind, task.job.settings):
            entry["objects"] = True
        return entry | {name: getattr(task.job.settings, name) for name in outputs.OPTIONS.get(kind, ())}

    def is_saved(self, kind: str, entry: Record) -> bool:
        """A file of the listed size stays, even if the user has edited it."""
        if self.is_current:
            with suppress(LookupError, OSError):
                listed, size = self.old["outputs"][kind], (self.path.parent / entry["file"]).stat().st_size
                return bool(listed == entry | {"bytes": size, "digest": listed["digest"]})
        return False

    def outputs(self) -> dict[str, Record]:
        """Files from other settings stay listed, without a size, so that they are still known as ours."""
        kept = {}
        for kind, entry in self.old.get("outputs", {}).items():
            if "digest" in entry or ownership.is_intact(self.path, entry):
                digest = entry.get("digest") or ownership.digest(self.path.parent / entry["file"])
                kept[kind] = entry if self.is_current else {"file": entry["file"], "digest": digest}
        return dict(sorted((kept | self.missing).items()))


def heading_of(task: Task, input_stamp: list[int]) -> Record:
    """The part of a record that says what its result was made from."""
    job, frame = task.job, task.frame
    source: Record
    if frame.index is None:
        source = {"path": os.path.join(job.source, str(frame.member))}  # noqa: PTH118
    else:
        source = {"path": job.source, "topic": frame.topic, "index": frame.index}
    return FORMAT | {
        "version": __version__,
        "code": job.code,
        "settings": job.settings.recorded(),
        "input": source | {"stamp": input_stamp},
        "timestamp": frame.timestamp,
        "context": task.context,
    }


def attempt(task: Task, work: Callable[[Task, Plan], Outcome] | None = None) -> Outcome:
    """Do a task. Only a full disk raises: any other failure is the one scan's."""
    is_refused = False
    try:
        return (work or finish)(task, Plan(task, task.job.start))
    except (RoadplaneError, OSError) as error:
        if getattr(error.__cause__ or error, "errno", None) in FULL_DISK:
            raise
        cause, is_refused = str(error), isinstance(error, NoGroundError)
        if isinstance(error, OSError):
            cause = f"{error.filename}: cannot read: {error.strerror}"
        cause = cause.removeprefix(f"{Path(task.job.start, task.frame.file)}: ")
    except MemoryError:
        cause = NO_MEMORY
    except Exception as error:  # a fault in roadplane or a library must not cost a drive its other scans
        cause = f"unexpected {type(error).__name__}: {error}"
    return Outcome(error=" ".join(cause.split()), is_refused=is_refused)


def timed(find: Callable[..., Found], *arguments: Any) -> tuple[Found, float]:
    started = time.perf_counter()
    return find(*arguments), time.perf_counter() - started


def finish(task: Task, plan: Plan, find: Find | None = None, regardless: bool = False) -> Outcome:
    """`find` takes the place of a timed `detect`, and with `regardless` runs even if nothing is missing."""
    settings, name = task.job.settings, str(task.frame)
    if regardless or not plan.is_done:
        scan = plan.frame.load(settings.columns)
        scan.points.flags.writeable = False  # so that a map's result needs no copy of them
        unit = settings.unit_of(scan)
        if scan.source and not (scan.unit or scan.source.suffix.endswith(".bin")):
            require_lengths(scan.points[:: 1 + len(scan.points) // 256])
        if scan.unit or unit != "m":
            scan = replace(scan, unit=None if unit == "m" else unit)
        result, seconds, more = find(scan) if find else (*timed(detect, scan, settings), {})
    if plan.is_done:
        return Outcome(plan.old | {"scan": name}, skipped=True)

    def profile() -> Any:
        from roadplane.survey import profile_of

        if task.job.trajectory is None:
            raise FileError("a profile is of a map: join the scans into one, or give --scene map")
        return profile_of(scan, result, task.job.trajectory)

    def write(kind: str, path: Path) -> str | None:
        return outputs.save(kind, path, scan, result, settings, name, plan.cameras[kind])

    found = figures(result, unit, seconds) | {"stamp": scan.stamp, "frame_id": scan.frame_id} | more
    return conclude(task, plan, found, write, profile)


def conclude(
    task: Task,
    plan: Plan,
    found: Record,
    write: Callable[[str, Path], str | None],
    profile: Callable[[], Any],
) -> Outcome:
    """Write the missing outputs, and the record of what was `found`."""
    record = {"scan": str(task.frame)} | found | plan.heading | {"outputs": plan.outputs()}
    if not task.job.force:  # again, since a long run leaves time for files to arrive
        ownership.require_ours(plan.path, plan.files)
    notes, measured = [], None
    with ownership.recording(plan.path, record):
        for kind, entry in plan.missing.items():
            if kind.startswith("profile"):
                (measured := measured or profile()).save(plan.path.parent / entry["file"])
            else:
                notes.append(write(kind, plan.path.parent / entry["file"]))
    return Outcome(record, notes=tuple(filter(None, notes)))
