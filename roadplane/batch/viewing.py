"""What `roadplane view` shows for an input: a saved result where there is one, or else a new one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roadplane import config, formats
from roadplane.batch import discovery, ownership
from roadplane.batch.frames import Frame
from roadplane.batch.settings import RunSettings
from roadplane.batch.task import FORMAT
from roadplane.detection import Labelling, detect
from roadplane.display import viewer
from roadplane.errors import DataError, FileError, NoGroundError
from roadplane.geometry import Plane

LABELLED_KINDS = ("ply", "pcd", "npy", "las", "laz")  # the outputs that hold points, labels and heights


class Source(NamedTuple):
    frame: Frame
    record: Path | None = None
    """The JSON file of the run that this scan is from, where the user named the run's folder."""


def find(inputs: Sequence[Path], settings: RunSettings) -> list[Source]:
    sources: list[Source] = []
    for are_runs, paths in groupby(inputs, _is_run_folder):
        if are_runs:
            sources += [source for path in paths for source in _run_sources(path, settings)]
        else:
            sources += map(Source, discovery.find_frames(list(paths), settings))
    return sources


def load(source: Source, settings: RunSettings, afresh: bool) -> viewer.Frame:
    """With `afresh`, the detector runs with `settings` whatever was saved."""
    frame = source.frame
    stored = _read(source.record) if source.record else _record_beside(frame.path)
    if stored and not afresh:
        settings = config.build(RunSettings, stored["settings"])
    is_output = stored and frame.file != stored["input"]["path"]
    scan = frame.load(None if is_output else settings.columns)
    # 0.1.0 left no mark in its clouds, which are known by their record alone.
    saved = not afresh and (is_output or "label" in scan.added) and {"label", "height"} <= {*scan.fields}
    unit = stored.get("unit", "m") if saved and stored else settings.unit_of(scan)
    if saved and stored:
        plane = Plane(np.array(stored["plane"][:3]), stored["plane"][3])
        above = plane.offset * config.METRES_PER_UNIT[unit]
        result = Labelling(plane, scan.fields["label"], scan.fields["height"], above, stored["support"])
    else:
        try:
            result = detect(scan, settings)
        except (DataError, NoGroundError) as error:
            raise type(error)(f"{frame}: {error}") from error
    if saved:  # moved away from its JSON file, a cloud lacks only the plane
        result = replace(result, labels=scan.fields["label"].astype(np.uint8), height=scan.fields["height"])
    return viewer.Frame(str(frame), scan.points, result, unit)


def _is_run_folder(path: Path) -> bool:
    """Whether `detect` wrote here. A run of several drives or a bag has its records a level down."""
    return (path / "planes.csv").is_file() or any(_read(file) for file in path.glob("*.json"))


def _run_sources(folder: Path, settings: RunSettings) -> list[Source]:
    """One for each scan of a run: a labelled cloud that it saved, or else the scan that it read."""
    sources = []
    files = sorted(folder.rglob("*.json"), key=lambda file: (file.parent, formats.natural_order(file.name)))
    for _, drive in groupby(files, lambda file: file.parent):
        found = [Source(_frame_of(file, stored), file) for file in drive if (stored := _read(file))]
        sources += found[settings.selection()]
    if not sources:
        among = "" if settings.selection() == slice(None, None, 1) else f" among frames {settings.frames}"
        raise FileError(f"{folder}: holds no result{among}")
    return sources


def _read(path: Path) -> ownership.Record | None:
    """A record that is whole and of this version's format. Without one, the cloud is shown on its own."""
    stored = ownership.read(path)
    is_whole = FORMAT.items() <= stored.items() and {"settings", "plane", "support", "input"} <= stored.keys()
    return stored if is_whole else None


def _frame_of(file: Path, stored: ownership.Record) -> Frame:
    for name in _current_clouds(stored):
        if (file.parent / name).is_file():
            return Frame(str(file.parent / name))
    source = stored["input"]
    return Frame(source["path"], topic=source.get("topic"), index=source.get("index"))


def _record_beside(path: Path) -> ownership.Record | None:
    stored = _read(path.with_name(f"{formats.stem(path)}.json"))
    return stored if stored and path.name in _current_clouds(stored) else None


def _current_clouds(stored: ownership.Record) -> list[str]:
    # An output listed without a size is left from other settings.
    entries = (stored["outputs"].get(kind, {}) for kind in LABELLED_KINDS)
    return [entry["file"] for entry in entries if "bytes" in entry]
