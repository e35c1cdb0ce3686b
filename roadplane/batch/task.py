"""One scan's work, the same wherever it runs: see what is missing, detect, save, and record."""

import errno
import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from roadplane import formats
from roadplane.batch import outputs, record
from roadplane.batch.camera import Camera, find_camera, read_calibration
from roadplane.batch.frames import Frame
from roadplane.batch.record import Record
from roadplane.batch.settings import RunSettings
from roadplane.batch.summary import FIGURES, figures
from roadplane.datasets import kitti
from roadplane.detection import detect
from roadplane.errors import FileError, RoadplaneError
from roadplane.version import __version__

# Every later scan would fail in the same way.
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


@dataclass(frozen=True)
class Job:
    """What the scans of one drive share. Paths are absolute, since a cluster's workers start elsewhere."""

    settings: RunSettings
    start: str
    """The folder that the user's paths are relative to."""
    source: str
    """The drive's real path."""
    folder: str
    """Where its outputs go, below the output folder."""
    among_data: bool
    """Whether the user's own files are there too."""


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


def attempt(task: Task) -> Outcome:
    """Do a task. Only a full disk raises: any other failure is the one scan's."""
    frame = replace(task.frame, file=os.path.join(task.job.start, task.frame.file))  # noqa: PTH118
    try:
        return finish(task, frame)
    except RoadplaneError as error:
        if getattr(error.__cause__, "errno", None) in FULL_DISK:
            raise
        cause = str(error).removeprefix(f"{frame.path}: ")
    except OSError as error:
        other = "" if error.filename in (None, frame.file) else f"{error.filename}: "
        cause = f"{other}cannot read: {error.strerror}"
    except Exception as error:  # a fault in roadplane or a library must not cost a drive its other scans
        cause = f"unexpected {type(error).__name__}: {error}"
    return Outcome(error=" ".join(cause.split()))


def finish(task: Task, frame: Frame) -> Outcome:
    settings = task.job.settings
    folder = Path(task.job.start, settings.output, task.job.folder)
    path = folder / f"{task.name}.json"
    heading: Record = {
        "format": record.FORMAT,
        "format_version": record.FORMAT_VERSION,
        "version": __version__,
        "settings": settings.recorded(),
        "input": describe_input(task.job, frame),
        "timestamp": frame.timestamp,
    }
    old = record.read(path) or {}
    if old and any(old["input"].get(key) != heading["input"].get(key) for key in ("path", "topic", "index")):
        raise FileError(f"another run has just given {path} to another scan; run this again")
    same = all(old.get(key) == value for key, value in heading.items()) and old.keys() >= FIGURES

    kinds = [kind for kind in settings.save if kind != "json"]
    camera = find_camera(frame, kinds, settings.calib and os.path.join(task.job.start, settings.calib))  # noqa: PTH118
    wanted = {
        kind: describe_output(kind, outputs.file_name(kind, task.name, frame), camera) for kind in kinds
    }
    # Files from other settings stay listed, without a size, so that they are still known to be roadplane's.
    listed = {
        kind: entry if same else {"file": entry["file"]} for kind, entry in old.get("outputs", {}).items()
    }
    missing = [kind for kind in kinds if not is_current(listed.get(kind, {}), wanted[kind], folder)]
    if same and not missing:
        return Outcome(old | {"scan": str(task.frame)}, skipped=True)

    scan, calibration = frame.load(settings.columns), read_calibration(camera, kinds)
    started = time.perf_counter()
    result = detect(scan, settings)
    new = (
        {"scan": str(task.frame)}
        | figures(result, settings.unit_of(scan), time.perf_counter() - started)
        | heading
    )

    # If this run is killed midway, no record may vouch for a file that it replaced, and a file among the
    # user's own must be known as roadplane's. Otherwise the record comes last, and shows the scan finished.
    if missing and (old or task.job.among_data):
        record.write(
            path, new | {"outputs": listed | {kind: {"file": wanted[kind]["file"]} for kind in missing}}
        )
    for kind in missing:
        outputs.save(
            kind,
            folder / wanted[kind]["file"],
            scan,
            result,
            unit=settings.unit_of(scan),
            title=str(task.frame),
            calibration=calibration,
            image=camera.image,
        )
        listed[kind] = with_size(wanted[kind], folder)
    new["outputs"] = dict(sorted(listed.items()))
    record.write(path, new)
    return Outcome(new)


def describe_input(job: Job, frame: Frame) -> dict[str, Any]:
    if frame.problem:
        raise FileError(frame.problem)
    if frame.index is None:
        path = os.path.join(job.source, os.path.basename(frame.file))  # noqa: PTH118, PTH119
        return {"path": path, "stamp": record.stamp(frame.file)}
    files = sorted(frame.path.iterdir()) if frame.path.is_dir() else [frame.path]
    stamps = [record.stamp(file) for file in files if formats.suffix(file) in formats.BAG_SUFFIXES]
    # A bag may be split into hundreds of files; the sums change when any of them does.
    stamp = [sum(numbers) for numbers in zip(*stamps, strict=True)]
    return {"path": job.source, "topic": frame.topic, "index": frame.index, "stamp": stamp}


def describe_output(kind: str, file: str, camera: Camera) -> dict[str, Any]:
    """An output's file, and the stamps of what it is made from besides the scan."""
    sources: list[Path] = []
    if camera.calibration and (kind == "kitti-plane" or (kind == "png" and camera.image)):
        sources += kitti.calibration_files(camera.calibration)
        sources += [camera.image] if kind == "png" and camera.image else []
    stamps = [record.stamp(source) for source in sources if source.exists()]
    return {"file": file, "camera": stamps} if stamps else {"file": file}


def is_current(listed: dict[str, Any], wanted: dict[str, Any], folder: Path) -> bool:
    return "bytes" in listed and listed == with_size(wanted, folder)


def with_size(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    with suppress(OSError):
        return entry | {"bytes": os.path.getsize(f"{folder}/{entry['file']}")}  # noqa: PTH202
    return entry
