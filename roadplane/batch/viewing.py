"""What `roadplane view` shows for an input: a saved result where there is one, or else a new one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane import config, formats
from roadplane.batch import discovery, ownership
from roadplane.batch.frames import Frame
from roadplane.batch.settings import RunSettings
from roadplane.batch.task import FORMAT
from roadplane.detection import Labelling, detect
from roadplane.display import viewer
from roadplane.errors import DataError, FileError, NoGroundError
from roadplane.geometry import Plane


class Source(NamedTuple):
    frame: Frame
    record: Path | None = None  # of the run that it is from, where the user named the run's folder


def find(inputs: Sequence[Path], settings: RunSettings) -> list[Source]:
    sources: list[Source] = []
    for are_runs, paths in groupby(inputs, lambda path: any(map(ownership.read, path.glob("*.json")))):
        if are_runs:
            sources += [source for path in paths for source in _run_sources(path, settings)]
        else:
            sources += map(Source, discovery.find_frames(list(paths), settings))
    return sources


def load(source: Source, settings: RunSettings, afresh: bool) -> viewer.Frame:
    """With `afresh`, the detector runs with `settings` whatever was saved."""
    frame = source.frame
    stored = _read(source.record) if source.record else _record_beside(frame)
    if stored and not afresh:
        settings = config.build(RunSettings, stored["settings"])
    is_output = stored and frame.file != stored["input"]["path"]
    scan = frame.load(None if is_output else settings.columns)
    # 0.1.0 left no mark in its clouds, which are known by their record alone.
    is_result = is_output or "label" in scan.added or _is_from_eval(frame.path)
    saved, height = not afresh and is_result and "label" in scan.fields, scan.fields.get("height")
    unit = stored.get("unit", "m") if saved and stored else settings.unit_of(scan)
    if saved and stored and height is not None:
        plane = Plane(np.array(stored["plane"][:3]), stored["plane"][3])
        above = plane.offset * config.METRES_PER_UNIT[unit]
        # 0.1.0 gave no place, since its sensor was at the origin wherever it had a height.
        place = stored.get("sensor", None if stored.get("sensor_height") is None else (0, 0, 0))
        support, sensor = stored["support"], None if place is None else np.array(place, np.float64)
    elif saved and height is not None and (own := _plane_under(scan.points, height)):
        plane, above = own, own.offset * config.METRES_PER_UNIT[unit]
        support, sensor = float(np.mean(np.abs(height) < settings.threshold)), None
    else:
        try:
            result = detect(scan, settings)
        except (DataError, NoGroundError) as error:
            raise type(error)(f"{frame}: {error}") from error
        if not saved:
            return viewer.Frame(str(frame), scan.points, result, unit)
        # Moved away from its JSON file, a cloud lacks only these.
        plane, above, support, sensor = result.plane, result.sensor_height, result.support, result.sensor
        height = result.height if height is None else height
    assert height is not None
    labels = scan.fields["label"].astype(np.uint8)
    scores = np.array(scan.fields["road_score"], np.float32) if "road_score" in scan.fields else None
    shown = Labelling(plane, labels, height, above, support, scores, sensor=sensor)
    if stored.get("scene") == "scan":  # the same ground again brings the boxes and the free space
        with suppress(DataError, NoGroundError):
            if np.array_equal((again := detect(scan, settings)).ground, shown.ground):
                shown = replace(again, plane=plane, labels=labels, road_score=scores)
    return viewer.Frame(str(frame), scan.points, shown, unit)


def _is_from_eval(cloud: Path) -> bool:
    """Up to 0.2.0 these had no mark of their own."""
    frames = cloud.absolute().parent.parent
    return cloud.suffix == ".ply" and frames.name == "frames" and (frames.parent / "results.json").is_file()


def _plane_under(points: NDArray[Any], height: NDArray[Any]) -> Plane | None:
    """The plane that the heights count from, if they are a single plane's."""
    known = np.flatnonzero(np.isfinite(height))[:: 1 + len(height) // 2000]
    if len(known) < 30:
        return None
    centre = points[known].mean(axis=0, dtype=np.float64)
    rows = np.column_stack([points[known] - centre, np.ones(len(known))])
    fitted = np.linalg.lstsq(rows, height[known], rcond=None)[0]
    if np.abs(rows @ fitted - height[known]).max() > 0.001 or not (scale := np.linalg.norm(fitted[:3])):
        return None
    return Plane(fitted[:3] / scale, float((fitted[3] - fitted[:3] @ centre) / scale))


def _run_sources(folder: Path, settings: RunSettings) -> list[Source]:
    """One for each scan of a run: a labelled cloud that it saved, or else the scan that it read."""
    sources = []
    files = sorted(folder.rglob("*.json"), key=lambda file: (file.parent, formats.natural_order(file.name)))
    for _, drive in groupby(files, lambda file: file.parent):
        found = [_source(file, stored) for file in drive if (stored := _read(file))]
        sources += found[settings.selection()]
    if not sources:
        raise FileError(f"{folder}: holds no result among frames {settings.frames}")
    return sources


def _source(file: Path, stored: ownership.Record) -> Source:
    if clouds := _clouds(file, stored):
        return Source(Frame(str(clouds[0])), file)
    read = stored["input"]
    return Source(Frame(read["path"], topic=read.get("topic"), index=read.get("index")), file)


def _read(path: Path) -> ownership.Record:
    """A record that is whole and of this version's format. Without one, the cloud is shown on its own."""
    stored = ownership.read(path)
    is_whole = FORMAT.items() <= stored.items() and {"settings", "plane", "support", "input"} <= stored.keys()
    return stored if is_whole else {}


def _record_beside(cloud: Frame) -> ownership.Record:
    """The one that lists a cloud among its outputs, or an empty one."""
    file = cloud.path.with_name(f"{cloud.stem}.json")
    stored = _read(file)
    return stored if cloud.path in _clouds(file, stored) else {}


def _clouds(file: Path, stored: ownership.Record) -> list[Path]:
    """A record's labelled clouds. One listed without a size is left from other settings."""
    entries = (stored.get("outputs", {}).get(kind, {}) for kind in ("ply", "pcd", "npy", "las", "laz"))
    return [path for entry in entries if "bytes" in entry and (path := file.parent / entry["file"]).is_file()]
