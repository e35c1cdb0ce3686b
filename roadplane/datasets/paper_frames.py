"""The seven KITTI raw frames of Zhu et al. (NeurIPS 2018), model-labelled since theirs are not public.

scripts/make_vote_labels.py makes the masks in vote_labels.json.
"""

import base64
import hashlib
import json
import zlib
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane import formats
from roadplane.datasets import label_files
from roadplane.datasets.labelled import LabelledScans, NotFoundError, Reader, classes_of_mask, dataset_folders
from roadplane.errors import FileError
from roadplane.scan import Scan

VOTE_FILE = Path(__file__).with_name("vote_labels.json")


class Drive(NamedTuple):
    name: str
    frames: tuple[int, ...]


DRIVES = {
    "city-5": Drive("2011_09_26_drive_0005", (1, 45, 120, 137, 153)),
    "city-48": Drive("2011_09_26_drive_0048", (0, 21)),
}


def load(data: Path, sequence: str, labels: Path | None = None) -> LabelledScans:
    """The paper's frames of `sequence` that are under `data`, named like `5/120`.

    With `labels`, a folder of label files named as the scans are, any frames that have one.
    """
    if labels is None:
        scans = paper_scans(data, sequence)
        return LabelledScans({name: partial(read_voted, name, path) for name, path in scans.items()})
    scans, files = drive_scans(data, sequence), label_files.by_stem(labels)
    readers = {
        name: partial(label_files.read_pair, path, files[path.stem])
        for name, path in scans.items()
        if path.stem in files
    }
    if not readers:
        example = next(iter(scans.values())).stem
        raise FileError(f"{labels}: no labels for {sequence}, such as {example}.label or {example}.npy")
    return LabelledScans(readers, unlabelled=tuple(name for name in scans if name not in readers))


def load_all(data: Path) -> LabelledScans:
    """The paper's frames of whichever drives are under `data`."""
    readers: dict[str, Reader] = {}
    missing = []
    for sequence in DRIVES:
        try:
            readers.update(load(data, sequence).readers)
        except NotFoundError as error:
            missing.append(error)
    if not readers:
        raise missing[0]
    return LabelledScans(readers)


def frame_name(sequence: str, frame: int) -> str:
    return f"{sequence.removeprefix('city-')}/{frame}"


def drive_scans(data: Path, sequence: str) -> dict[str, Path]:
    """Every scan of the drive. `data` may hold KITTI's day folder, be it, or be the drive's."""
    drive = f"{DRIVES[sequence].name}_sync"
    day = drive.partition("_drive")[0]
    homes = [
        home
        for folder in dataset_folders(data, "kitti", "raw", day)
        for home in (folder / day / drive, folder / drive, folder)
        if home.absolute().name == drive
    ]
    paths = {
        int(path.stem): path
        for home in reversed(homes)
        for path in home.glob("velodyne_points/data/*.bin")
        if path.stem.isdecimal()
    }
    if not paths:
        raise NotFoundError(f"{data}: no scans of {sequence}. {how_to_fetch(data, sequence)}")
    return {frame_name(sequence, frame): paths[frame] for frame in sorted(paths)}


def paper_scans(data: Path, sequence: str) -> dict[str, Path]:
    frames = DRIVES[sequence].frames
    names = {frame_name(sequence, frame) for frame in frames}
    scans = {name: path for name, path in drive_scans(data, sequence).items() if name in names}
    if not scans:
        raise NotFoundError(f"{data}: none of {sequence}'s frames {frames}. {how_to_fetch(data, sequence)}")
    return scans


def how_to_fetch(data: Path, sequence: str) -> str:
    return (
        f"Run `roadplane fetch {sequence} --data {data}`, "
        f"or unpack KITTI's {DRIVES[sequence].name}_sync.zip into {data / 'kitti_raw'}"
    )


def read_voted(name: str, path: Path) -> tuple[Scan, NDArray[np.uint16]]:
    scan = formats.read(path)
    entry = json.loads(VOTE_FILE.read_text())["frames"][name]
    if (len(scan.points), checksum(scan.points)) != (entry["points"], entry["sha256"]):
        raise FileError(
            f"{path}: not the scan that frame {name}'s labels were made for, which has {entry['points']:,} "
            f"points (this has {len(scan.points):,}) and another checksum; fetch it again, or give --labels"
        )
    bits = np.frombuffer(zlib.decompress(base64.b64decode(entry["ground"])), np.uint8)
    return scan, classes_of_mask(np.unpackbits(bits, count=entry["points"]).view(bool))


def checksum(points: NDArray[Any]) -> str:
    """Of whole millimetres, which is all that KITTI records, so that a copy by way of text still matches."""
    with np.errstate(invalid="ignore"):
        return hashlib.sha256(np.rint(points.astype(np.float64) * 1000).astype("<i4").tobytes()).hexdigest()
