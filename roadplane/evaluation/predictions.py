"""Another method's labels, residuals or planes: finding each frame's files in a folder, and reading them."""

import json
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane import formats, labels
from roadplane.datasets import classes, label_files, nuscenes
from roadplane.errors import FileError
from roadplane.evaluation import own
from roadplane.evaluation.sequences import Frame
from roadplane.formats import label
from roadplane.geometry import Plane

PLANE_SUFFIXES = (".txt", ".json")
SUFFIXES = (".label", ".npy", nuscenes.LABEL_SUFFIX, *PLANE_SUFFIXES)
LARGEST_PLANE_FILE = 1 << 16
Parts = dict[str, Any]
"""Any of `labels`, as in `Result.labels`; `residuals`; `objects`; and `plane`, in the scan's frame."""
LABEL_OF_CLASS = np.zeros(2**16, np.uint8)
LABEL_OF_CLASS[list(classes.GROUND)] = labels.OTHER_GROUND
LABEL_OF_CLASS[list(classes.ROAD)] = labels.ROAD
# The nuScenes-lidarseg challenge has classes 1 to 16: 11 is the driveable surface, and 12 to 14 other ground.
LABEL_OF_CHALLENGE = np.array([0] * 11 + [labels.ROAD] + [labels.OTHER_GROUND] * 3 + [0] * 2, np.uint8)


def match(folder: Path, frames: list[Frame]) -> list[tuple[str, ...]]:
    """For each frame, the files under `folder` that are named for it."""
    if not folder.is_dir():
        raise FileError(f"{folder}: no such folder of predictions")
    by_stem = defaultdict(list)
    every = list(walk(folder, SUFFIXES + own.LAS_SUFFIXES if frames[0].survey else SUFFIXES))
    # A submission is often unpacked into the dataset, where a true label must not stand in for a missing one.
    for parts, name in [file for file in every if "predictions" in file[0]] or every:
        by_stem[stem(name).removesuffix(".pcd")].append((parts, name))
    shared = Counter(name for frame in frames for name in stems(frame))
    inputs = {os.path.abspath(frame.files[0]) for frame in frames if frame.files}  # noqa: PTH100

    def files(frame: Frame) -> tuple[str, ...]:
        named = [(parts, name, shared[key]) for key in stems(frame) for parts, name in by_stem.get(key, ())]
        place = frame.sequence.split("/")[: -1 if frame.survey else None]
        # Sequences number their scans alike, so a file is never borrowed from another's folder.
        found = [(parts, name) for parts, name, _ in named if set(place) <= set(parts)] or [
            (parts, name)
            for parts, name, frames_so_named in named
            if frames_so_named == 1 and "sequences" not in parts and not any(map(str.isdigit, parts))
        ]
        paths = (os.path.abspath(os.path.join(folder, *parts, name)) for parts, name in found)  # noqa: PTH100, PTH118
        return tuple(path for path in paths if path not in inputs)

    matches = [files(frame) for frame in frames]
    if not any(matches):
        first = min(stems(frames[0]), key=len)
        raise FileError(
            f"{folder}: no predictions for these frames ({len(every)} label files). "
            f"Save {first}.label, .npy or .txt there, or in sequences/{frames[0].sequence}/predictions"
        )
    return matches


def walk(folder: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each label file's folders below `folder`, and its name. Datasets are often assembled from links."""
    seen = set()
    for home, folders, names in os.walk(folder, followlinks=True):
        here = Path(home)
        if here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        parts = here.relative_to(folder).parts
        yield from ((parts, n) for n in sorted(names) if n.lower().endswith(suffixes) and n[0] != ".")


def stem(name: str) -> str:
    for suffix in SUFFIXES:
        if name.lower().endswith(suffix):
            return name[: -len(suffix)]
    return formats.stem(Path(name))


def stems(frame: Frame) -> set[str]:
    """A prediction is named as the scan is, or as its true labels are."""
    return {frame.name.rpartition("/")[2], *(stem(path.name) for path in frame.files)}


def read(files: tuple[str, ...], points: int) -> Parts:
    """From what `match` found. Text that holds no plane is passed over: it may be a log."""
    parts: Parts = {}
    sources: dict[str, str] = {}
    for file in files:
        for part, value in read_file(Path(file), points).items():
            if (first := sources.setdefault(part, file)) != file:
                raise FileError(f"{first} and {file} are both named for this scan; keep one of them")
            parts[part] = value
    if not parts:
        cause = f"{files[0]}: holds no plane as four numbers a b c d, in the scan's frame" if files else ""
        raise FileError(cause or "no file of predictions")
    return parts


def read_file(path: Path, points: int) -> Parts:
    if path.suffix.lower() == ".npy":
        return parts_of(label_files.read_numbers(path), points, path)
    if path.suffix.lower() not in PLANE_SUFFIXES:
        parts: Parts = {"labels": read_labels(path, points)}
        if path.suffix.lower() == ".label" and (instances := label.read_instances(path)).any():
            # As in the truth, each class may number its instances afresh.
            keys = np.where(instances > 0, instances.astype(np.int64) << 16 | label.read(path), 0)
            parts["objects"] = np.unique(np.append(keys, 0), return_inverse=True)[1][:-1] - 1
        return parts
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError), path.open("rb") as file:
        text = file.read(LARGEST_PLANE_FILE).decode("utf-8-sig")
        if path.suffix.lower() == ".json":
            numbers = stored["plane"] if isinstance(stored := json.loads(text), dict) else stored
        else:
            numbers = re.findall(r"[^][\s,;]+", re.sub("#.*", "", text))
        return {"plane": plane_of(np.array(numbers, np.float64).reshape(4), path)}
    return {}


def parts_of(values: NDArray[Any], points: int, source: object) -> Parts:
    """Four numbers are a plane, and a number a point is its residual unless all are whole."""
    if values.shape == (4,) and values.dtype.kind in "iuf":
        return {"plane": plane_of(values.astype(np.float64), source)}
    if values.dtype.kind == "f" and (values > np.floor(values)).any():
        require_length(values, points, source)
        return {"residuals": np.abs(values)}
    return {"labels": decode(values, points, source)}


def plane_of(numbers: NDArray[np.float64], source: object) -> Plane:
    if not (np.isfinite(numbers).all() and (length := math.hypot(*numbers[:3]))):
        raise FileError(f"{source}: {numbers.tolist()} is no plane")
    return Plane(numbers[:3] / length, float(numbers[3] / length))


def read_labels(path: Path, points: int) -> NDArray[np.uint8]:
    if path.suffix.lower() in own.LAS_SUFFIXES:
        return decode(own.classed_as_ground(formats.read(path)), points, path)
    if path.suffix.lower() == ".label":
        return decode(label.read(path), points, path)
    numbers = nuscenes.read_labels(path)
    require_length(numbers, points, path)
    if numbers.max(initial=0) < len(LABEL_OF_CHALLENGE):
        return LABEL_OF_CHALLENGE.take(numbers)
    return LABEL_OF_CLASS.take(nuscenes.TO_SEMANTICKITTI.take(numbers))


def decode(values: NDArray[Any], points: int, source: object) -> NDArray[np.uint8]:
    """From a ground mask, `Result.labels` or SemanticKITTI's classes, with or without instance numbers."""
    require_length(values, points, source)
    with np.errstate(invalid="ignore"):
        whole = values.dtype.kind in "biuf" and ((values >= 0) & (values.astype(np.uint32) == values)).all()
    if not whole:
        raise FileError(
            f"{source}: must hold whole numbers from 0 up, true and false, or residuals as floats"
        )
    numbers = values.astype(np.uint32).astype(np.uint16)
    if ((numbers <= labels.OTHER_GROUND) | (numbers == labels.INVALID)).all():
        return numbers.astype(np.uint8)
    label_files.require_known(numbers, source)
    return LABEL_OF_CLASS.take(numbers)


def require_length(values: NDArray[Any], points: int, source: object) -> None:
    if values.shape != (points,):
        held = f"{len(values):,} labels" if values.ndim == 1 else f"an array of shape {values.shape}"
        raise FileError(f"{source}: holds {held}, but the scan has {points:,} points")
