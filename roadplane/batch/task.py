"""One scan's work, the same wherever it runs: see what is missing, detect, save, and record."""

import errno
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from roadplane import formats
from roadplane.batch import outputs, ownership
from roadplane.batch.frames import Frame
from roadplane.batch.ownership import Record
from roadplane.batch.settings import RunSettings
from roadplane.batch.summary import figures
from roadplane.datasets import kitti
from roadplane.detection import Result, detect
from roadplane.errors import FileError, RoadplaneError
from roadplane.version import __version__

FORMAT = {"format": "roadplane-scan", "format_version": 1}
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # every later scan would fail in the same way


class Job(NamedTuple):
    """What the scans of one drive share."""

    settings: RunSettings
    force: bool
    code: str
    start: str  # the folder that the user's paths are relative to, since a cluster's workers start elsewhere
    source: str  # the drive's real path
    folder: str  # where its outputs go, below the output folder
    trajectory: Any = None  # a vehicle's path through a map


class Task(NamedTuple):
    job: Job
    frame: Frame
    name: str
    context: str = ""  # a digest of what else its result depends on: earlier scans and poses, or neighbours
    pose: Any = None
    is_bag: bool = False


class Outcome(NamedTuple):
    record: Record | None = None
    error: str | None = None  # the cause, without the scan's name
    skipped: bool = False


class Plan:
    """What a task has left to do, by its record in the output folder. Paths are taken from `start`."""

    def __init__(self, task: Task, start: str = "") -> None:
        job, settings = task.job, task.job.settings
        self.frame = frame = replace(task.frame, file=os.path.join(start, task.frame.file))  # noqa: PTH118
        self.path = Path(start, settings.output, job.folder, f"{task.name}.json")
        self.heading: Record = FORMAT | {"version": __version__, "code": job.code}
        if frame.problem:
            raise FileError(frame.problem)
        source: Record = {"path": job.source, "topic": frame.topic, "index": frame.index}
        if frame.index is None:
            source = {"path": os.path.join(job.source, str(frame.member))}  # noqa: PTH118
        self.heading |= {"settings": settings.recorded(), "input": source | {"stamp": stamp(frame.file)}}
        self.heading |= {"timestamp": frame.timestamp, "context": task.context}
        self.old = old = ownership.read(self.path)
        is_current = not job.force and self.heading.items() <= old.items()
        self.same = is_current and old.get("digest") == ownership.seal(old)
        calib = settings.calib and str(Path(start, settings.calib))
        self.cameras = {kind: outputs.camera_files(kind, frame, calib) for kind in settings.save}
        self.missing: dict[str, dict[str, Any]] = {}
        """The entry in the record of each output to be written."""
        for kind in (kind for kind in settings.save if kind != "json" and (kind == "mcap") == task.is_bag):
            entry: dict[str, Any] = {"file": outputs.file_name(kind, task.name, frame)}
            if sources := [file for path in self.cameras[kind] for file in kitti.calibration_files(path)]:
                entry["camera"] = [*map(stamp, sources)]
            entry |= {name: getattr(settings, name) for name in outputs.OPTIONS.get(kind, ())}
            with suppress(LookupError, OSError):  # one of the same size stays, even if the user has edited it
                listed, size = old["outputs"][kind], (self.path.parent / entry["file"]).stat().st_size
                if self.same and listed == entry | {"bytes": size, "digest": listed["digest"]}:
                    continue
            self.missing[kind] = entry
        self.files = [entry["file"] for entry in self.missing.values()]
        self.is_done = self.same and not self.missing

    @classmethod
    def of(cls, task: Task, start: str = "") -> "Plan | None":
        """None for a scan that will fail in its turn, and write nothing."""
        with suppress(RoadplaneError, OSError):
            return cls(task, start)
        return None

    def outputs(self) -> dict[str, dict[str, Any]]:
        """Files from other settings stay listed, without a size, so that they are still known as ours."""
        kept = {}
        for kind, entry in self.old.get("outputs", {}).items():
            if "digest" in entry or ownership.is_intact(self.path, entry):
                digest = entry.get("digest") or ownership.digest(self.path.parent / entry["file"])
                kept[kind] = entry if self.same else {"file": entry["file"], "digest": digest}
        return dict(sorted((kept | self.missing).items()))


def attempt(task: Task, work: Callable[[Task, Plan], Outcome] | None = None) -> Outcome:
    """Do a task. Only a full disk raises: any other failure is the one scan's."""
    file = Path(task.job.start, task.frame.file)
    try:
        return (work or finish)(task, Plan(task, task.job.start))
    except (RoadplaneError, OSError) as error:
        if getattr(error.__cause__ or error, "errno", None) in FULL_DISK:
            raise
        cause = f"{error.filename}: cannot read: {error.strerror}" if isinstance(error, OSError) else error
        cause = str(cause).removeprefix(f"{file}: ")
    except Exception as error:  # a fault in roadplane or a library must not cost a drive its other scans
        cause = f"unexpected {type(error).__name__}: {error}"
    return Outcome(error=" ".join(str(cause).split()))


def timed(find: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    started = time.perf_counter()
    return find(*arguments), time.perf_counter() - started


def finish(task: Task, plan: Plan, find: Any = None, regardless: bool = False) -> Outcome:
    """`find` takes the place of a timed `detect`, and with `regardless` runs even if nothing is missing."""
    settings, name = task.job.settings, str(task.frame)
    if regardless or not plan.is_done:
        scan = plan.frame.load(settings.columns)
        scan = replace(scan, unit=unit if (unit := settings.unit_of(scan)) != "m" else None)
        result, seconds = find(scan) if find else timed(detect, scan, settings)
    if plan.is_done:
        return Outcome(plan.old | {"scan": name}, skipped=True)

    def write(kind: str, path: Path) -> None:
        outputs.save(kind, path, scan, result, settings, name, plan.cameras[kind])

    found = figures(result, unit, seconds)
    return conclude(task, plan, found | {"stamp": scan.stamp, "frame_id": scan.frame_id}, write)


def conclude(task: Task, plan: Plan, found: Record, write: Callable[[str, Path], None]) -> Outcome:
    record = {"scan": str(task.frame)} | found | plan.heading | {"outputs": plan.outputs()}
    if not task.job.force:  # again, since a long run leaves time for files to arrive
        ownership.require_ours(plan.path, plan.files)
    with ownership.recording(plan.path, record):
        for kind, entry in plan.missing.items():
            write(kind, plan.path.parent / entry["file"])
    return Outcome(record)


def stamp(path: Path | str) -> list[int]:
    """Changes whenever the file or bag does, even by a copy that keeps size and date. Empty if missing."""
    files: Any = [path]
    with suppress(OSError):
        if formats.is_bag(Path(path)):  # which may be hundreds of files
            files = import_module("roadplane.formats.bag").files_of(Path(path))
        numbers = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in map(os.stat, files)]
        return [*map(sum, zip(*numbers, strict=True))]
    return []
