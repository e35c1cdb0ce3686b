"""A run of `roadplane calibrate`: from a drive's files to its sensor's mounting, and that one's file."""

import json
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from roadplane.batch import discovery, motion, ownership
from roadplane.batch.frames import Drive
from roadplane.batch.settings import RunSettings
from roadplane.detection import Tracker
from roadplane.detection.drive.calibration import SHORTEST, Calibration, Calibrator
from roadplane.detection.odometry import Odometry
from roadplane.errors import FileError, RoadplaneError
from roadplane.files import write_text

FORMAT = {"format": "roadplane-mounting", "format_version": 1}


def find_drive(path: Path, settings: RunSettings) -> Drive:
    drive, *others = discovery.find_drives([path], settings, discovery.PassedOver())
    if problem := drive.frames[0].problem:
        raise FileError(f"{path}: {problem}")
    if others:
        raise FileError(f"{path}: holds {1 + len(others)} drives; give one, such as {drive.path}")
    if len(drive.frames) < 2:
        raise FileError(f"{path}: one scan is no drive; give a folder of them, or a bag")
    return drive


def measure(drive: Drive, settings: RunSettings) -> tuple[Calibration, list[str]]:
    """And what the user should know of it. With no poses it estimates them, if it can."""
    places = motion.of_drive(drive, settings, is_alone=True).places
    estimates = settings.poses == "estimate" or (not settings.poses and find_spec("kiss_icp"))
    odometry = Odometry(settings) if estimates else None
    tracker, calibrator = Tracker(settings), Calibrator()
    failures, faults, counts = list[str](), list[str](), Counter[str]()
    for frame in drive.frames:
        try:
            scan = frame.load(settings.columns)
            pose, following = (odometry.locate(scan), None) if odometry else places.get(frame, (None, None))
            result = tracker.detect(scan, pose, following=following)
        except RoadplaneError as error:
            failures.append(f"{frame}: {str(error).removeprefix(f'{frame}: ')}")
            continue
        calibrator.add(result, tracker.pose, not tracker.fault)
        counts[result.scene] += 1
        faults += [tracker.fault] if tracker.fault else []
        if len(calibrator.places) == calibrator.places.maxlen:
            break
    if len(failures) > counts.total():
        raise FileError(f"{drive.path}: {len(failures):,} of its scans fail, as {failures[0]}")
    if counts["scan"] < 2 or not calibrator.places:
        raise FileError(f"{drive.path}: needs sweeps in their sensor's own frame, and these are maps")
    if faults and len(faults) > counts["scan"] / 2 - 1:
        misfit = f"{len(faults):,} scans do not fit their poses ({faults[-1]})"
        raise FileError(
            f"{drive.path}: {misfit}; {'give --poses FILE' if odometry else 'try --poses estimate'}"
        )
    found = calibrator.result()
    notes = [f"Left out {len(failures):,} of the scans, as {failures[0]}"] if failures else []
    if not (places or odometry):
        notes.append("No yaw: it needs --poses FILE, or pip install 'roadplane[odometry]'.")
    elif found.mounting.yaw is None:
        notes.append(
            f"No yaw: it needs a drive of {SHORTEST:g} m, and this one covers {found.distance:.1f} m."
        )
    return found, notes


def record_of(found: Calibration, drive: Drive) -> dict[str, Any]:
    def rounded(values: dict[str, Any]) -> dict[str, float | None]:
        return {name: values[name] and round(values[name], 4) for name in found.uncertainty}

    record = rounded(found.mounting._asdict()) | {"uncertainty": rounded(found.uncertainty)}
    return record | {"distance": round(found.distance, 1)} | FORMAT | _source(drive)


def require_free(path: Path, drive: Drive) -> None:
    """Only this drive's own earlier mounting is replaced, and not once it has been edited."""
    if path.exists() and not ownership.is_finished(ownership.read(path), FORMAT | _source(drive)):
        raise FileError(
            f"{path}: is not this drive's mounting as roadplane wrote it; give another -o, or --force"
        )


def write(path: Path, record: dict[str, Any]) -> None:
    digest = ownership.seal(record | {"outputs": {}})  # which reading adds
    write_text(path, json.dumps(record | {"digest": digest}, indent=2) + "\n")


def _source(drive: Drive) -> dict[str, Any]:
    return {"input": {"path": str(drive.path), "topic": drive.topic}}
