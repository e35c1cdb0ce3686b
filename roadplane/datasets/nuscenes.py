"""nuScenes-lidarseg (Fong et al., 2021), with its classes mapped to SemanticKITTI's."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets import classes
from roadplane.datasets.label_files import read_pair
from roadplane.datasets.labelled import LabelledScans, NotFoundError, dataset_folders
from roadplane.errors import FileError

SCAN_SUFFIX = ".pcd.bin"
LABEL_SUFFIX = "_lidarseg.bin"

# Indexed by nuScenes' class number.
TO_SEMANTICKITTI = np.array(
    [
        classes.OUTLIER,  # 0 noise
        classes.OTHER_OBJECT,  # 1 animal
        *[classes.PERSON] * 7,  # 2 to 8
        classes.FENCE,  # 9 barrier
        *[classes.OTHER_OBJECT] * 4,  # 10 to 13: debris, trolley, cone, bicycle rack
        classes.BICYCLE,  # 14
        *[classes.BUS] * 2,  # 15, 16
        classes.CAR,  # 17
        *[classes.OTHER_VEHICLE] * 3,  # 18 to 20: construction, ambulance, police
        classes.MOTORCYCLE,  # 21
        classes.OTHER_VEHICLE,  # 22 trailer
        classes.TRUCK,  # 23
        classes.CARRIAGEWAY,  # 24 driveable surface
        classes.OTHER_GROUND,  # 25
        classes.PAVEMENT,  # 26
        classes.TERRAIN,  # 27
        classes.BUILDING,  # 28 man-made
        classes.OTHER_OBJECT,  # 29
        classes.VEGETATION,  # 30
        classes.UNLABELLED,  # 31 the recording vehicle
    ],
    dtype=np.uint16,
)


def load(data: Path) -> LabelledScans:
    """The labelled scans under `data`: as nuScenes unpacks, or as NAME.pcd.bin beside NAME_lidarseg.bin."""
    pairs = {
        scan.name.removesuffix(SCAN_SUFFIX): (scan, labels)
        for folder in dataset_folders(data, "nuscenes")
        for scan, labels in (*pairs_by_name(folder), *pairs_by_table(folder))
        if scan.is_file() and labels.is_file()
    }
    if not pairs:
        raise NotFoundError(
            f"{data}: no nuScenes scan with lidarseg labels. Get v1.0-mini and nuScenes-lidarseg from "
            f"nuscenes.org and unpack both into {data / 'nuscenes'}"
        )
    read = partial(read_pair, read=read_classes)
    return LabelledScans({name: partial(read, *pairs[name]) for name in sorted(pairs)})


def pairs_by_name(folder: Path) -> Iterator[tuple[Path, Path]]:
    for scan in folder.glob(f"[!.]*{SCAN_SUFFIX}"):
        yield scan, scan.with_name(scan.name.removesuffix(SCAN_SUFFIX) + LABEL_SUFFIX)


def pairs_by_table(folder: Path) -> Iterator[tuple[Path, Path]]:
    def pair(row: dict[str, Any]) -> tuple[Path, Path] | None:
        return (folder / row["filename"], labels[row["token"]]) if row["token"] in labels else None

    for table in sorted(folder.glob("v1.0-*/lidarseg.json")):
        labels = read_table(table, lambda row: (row["sample_data_token"], folder / row["filename"]))
        yield from read_table(table.with_name("sample_data.json"), pair).items()


def read_table(path: Path, keep: Callable[[dict[str, Any]], Any]) -> dict[Any, Path]:
    """The key and value that `keep` takes from each row as it is parsed: sample_data.json has millions."""
    try:
        return dict(filter(None, json.loads(path.read_text(encoding="utf-8-sig"), object_hook=keep)))
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise FileError(f"{path}: not a nuScenes table: {error}") from error


def read_classes(path: Path) -> NDArray[np.uint16]:
    return TO_SEMANTICKITTI[read_labels(path)]


def read_labels(path: Path) -> NDArray[np.uint8]:
    try:
        labels = np.fromfile(path, np.uint8)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error
    if labels.max(initial=0) >= len(TO_SEMANTICKITTI):
        raise FileError(f"{path}: {labels.max()} is no nuScenes-lidarseg class")
    return labels
