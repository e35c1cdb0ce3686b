"""One scan's work, the same wherever it runs: see what is missing, detect, save, and record."""

import errno
import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from roadplane.batch import outputs, ownership
from roadplane.batch.frames import Frame
from roadplane.batch.ownership import Record
from roadplane.batch.settings import RunSettings
from roadplane.batch.summary import figures
from roadplane.datasets import kitti
from roadplane.detection import detect
from roadplane.errors import FileError, RoadplaneError
from roadplane.version import __version__

FORMAT = {"format": "roadplane-scan", "format_version": 1}
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # every later scan would fail in the same way


class Job(NamedTuple):
    """What the scans of one drive share."""

    settings: RunSettings
    force: bool
    code: str
    start: str
    """The folder that the user's paths are relative to, since a cluster's workers start elsewhere."""
    source: str
    """The drive's real path."""
    folder: str
    """Where its outputs go, below the output folder."""


class Task(NamedTuple):
    job: Job
    frame: Frame
    name: str

    def files(self) -> list[Path]:
        """Its JSON file and the outputs that were asked for, as the user would name them."""
        kinds = dict.fromkeys(("json", *self.job.settings.save))
        folder = Path(self.job.settings.output, self.job.folder)
        return [folder / outputs.file_name(kind, self.name, self.frame) for kind in kinds]


class Outcome(NamedTuple):
    record: Record | None = None
    error: str | None = None
    """The cause, without the scan's name."""
    skipped: bool = False


class Plan:
    """What a task has left to do, by its record in the output folder. Paths are taken from `start`."""

    def __init__(self, task: Task, start: str = "") -> None:
        job, settings = task.job, task.job.settings
        self.frame = frame = replace(task.frame, file=os.path.join(start, task.frame.file))  # noqa: PTH118
        self.path = Path(start, settings.output, job.folder, f"{task.name}.json")
        self.heading: Record = FORMAT | {"version": __version__, "code": job.code}
        self.heading |= {"settings": settings.recorded(), "input": describe_input(job, frame)}
        self.heading["timestamp"] = frame.timestamp
        self.old = old = ownership.read(self.path)
        self.same = not job.force and self.heading.items() <= old.items() and ownership.is_sealed(old)
        calib = settings.calib and str(Path(start, settings.calib))
        self.cameras = {kind: outputs.camera_files(kind, frame, calib) for kind in settings.save}
        self.missing: dict[str, dict[str, Any]] = {}
        """The entry in the record of each output to be written."""
        for kind in (kind for kind in settings.save if kind != "json"):
            entry: dict[str, Any] = {"file": outputs.file_name(kind, task.name, frame)}
            if sources := [file for path in self.cameras[kind] for file in kitti.calibration_files(path)]:
                entry["camera"] = [stamp(source) for source in sources if source.exists()]
            entry |= {name: getattr(settings, name) for name in outputs.OPTIONS.get(kind, ())}
            with suppress(LookupError, OSError):  # one of the same size stays, even if the user has edited it
                listed, size = old["outputs"][kind], (self.path.parent / entry["file"]).stat().st_size
                if self.same and listed == entry | {"bytes": size, "digest": listed["digest"]}:
                    continue
            self.missing[kind] = entry
        self.files = [entry["file"] for entry in self.missing.values()]
        self.is_done = self.same and not self.missing

    def outputs(self) -> dict[str, dict[str, Any]]:
        """Files from other settings stay listed, without a size, so that they are still known as ours."""
        kept = {}
        for kind, entry in self.old.get("outputs", {}).items():
            if "digest" in entry or ownership.is_intact(self.path, entry):
                digest = entry.get("digest") or ownership.digest(self.path.parent / entry["file"])
                kept[kind] = entry if self.same else {"file": entry["file"], "digest": digest}
        return dict(sorted((kept | self.missing).items()))


def attempt(task: Task) -> Outcome:
    """Do a task. Only a full disk raises: any other failure is the one scan's."""
    file = os.path.join(task.job.start, task.frame.file)  # noqa: PTH118
    try:
        return finish(task, Plan(task, task.job.start))
    except RoadplaneError as error:
        if getattr(error.__cause__, "errno", None) in FULL_DISK:
            raise
        cause = str(error).removeprefix(f"{Path(file)}: ")
    except OSError as error:
        cause = f"{error.filename or file}: cannot read: {error.strerror}".removeprefix(f"{file}: ")
    except Exception as error:  # a fault in roadplane or a library must not cost a drive its other scans
        cause = f"unexpected {type(error).__name__}: {error}"
    return Outcome(error=" ".join(cause.split()))


def finish(task: Task, plan: Plan) -> Outcome:
    settings, name = task.job.settings, str(task.frame)
    if plan.is_done:
        return Outcome(plan.old | {"scan": name}, skipped=True)
    scan = plan.frame.load(settings.columns)
    scan = replace(scan, unit=unit if (unit := settings.unit_of(scan)) != "m" else None)
    started = time.perf_counter()
    result = detect(scan, settings)
    record = {"scan": name} | figures(result, unit, time.perf_counter() - started) | plan.heading
    record |= {"stamp": scan.stamp, "frame_id": scan.frame_id, "outputs": plan.outputs()}
    if not task.job.force:  # again, since a long run leaves time for files to arrive
        ownership.require_ours(plan.path, plan.files)
    with ownership.recording(plan.path, record):
        for kind, entry in plan.missing.items():
            path = plan.path.parent / entry["file"]
            outputs.save(kind, path, scan, result, settings, name, plan.cameras[kind])
    return Outcome(record)


def describe_input(job: Job, frame: Frame) -> dict[str, Any]:
    if frame.problem:
        raise FileError(frame.problem)
    if frame.index is None:
        return {"path": os.path.join(job.source, str(frame.member)), "stamp": stamp(frame.file)}  # noqa: PTH118
    from roadplane.formats.bag import files_of

    # A bag may be split into hundreds of files; the sums change when any of them does.
    sums = [sum(numbers) for numbers in zip(*map(stamp, files_of(frame.path)), strict=True)]
    return {"path": job.source, "topic": frame.topic, "index": frame.index, "stamp": sums}


def stamp(path: Path | str) -> list[int]:
    """Changes whenever the file does. The change time catches a copy that keeps its size and date."""
    status = os.stat(path)  # noqa: PTH116
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
