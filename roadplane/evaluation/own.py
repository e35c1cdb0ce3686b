"""A user's own scans, found as `detect` finds them, with label files or classes of their own."""

import os
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadplane import formats
from roadplane.batch import discovery, ownership
from roadplane.batch.settings import RunSettings
from roadplane.datasets import kitti, label_files
from roadplane.datasets.classes import UNLABELLED
from roadplane.datasets.labelled import LabelledScans, NotFoundError, Reader, classes_of_mask
from roadplane.detection.frame.sample import valid_points
from roadplane.detection.terrain.classes import GROUND
from roadplane.errors import FileError
from roadplane.labels import OTHER_GROUND, ROAD
from roadplane.scan import Scan

LAS_SUFFIXES = (".las", ".laz")


def load(path: Path, labels: Path | None = None, columns: str | None = None) -> LabelledScans:
    """A scan, a folder's scans, or those of the folders below one that has none, each a sequence.

    Labels come from `labels`, whose folders then mirror those, or from the usual places.
    """
    folders = defaultdict(list)
    for frame in discovery.find_frames([path], RunSettings()):
        if frame.index is None:  # a bag's messages have no names to match labels by
            folders[frame.path.parent].append(frame.path)
    if path in folders:
        folders = defaultdict(list, {path: folders[path]})
    homes = {folder: kitti.drive_folder(folder) or folder for folder in folders}
    readers: dict[str, Reader] = {}
    unlabelled = []
    for folder, scans in folders.items():
        below = Path(os.path.relpath(homes[folder], path) if len(folders) > 1 else "")
        if labels is None:
            found = find_labels(folder)
        elif labels.is_file() and len(scans) == 1:
            found = {formats.stem(scans[0]): labels}
        else:
            found = label_files.by_stem(labels / below)
        label_paths = {file.resolve() for file in found.values() if file.suffix.lower() == ".npy"}
        for scan in scans:
            name = (below / scan.name).as_posix()
            if label_paths and scan.resolve() in label_paths:  # a .npy can be either
                continue
            if formats.stem(scan) in found:
                readers[name] = partial(label_files.read_pair, scan, found[formats.stem(scan)], columns)
            else:
                unlabelled.append(name)
    if not readers:
        raise NotFoundError(
            f"{path}: no scan with labels ({len(unlabelled)} scans). For a scan NAME.bin, put NAME.label or "
            f"NAME.npy in {labels or next(iter(folders), path) / 'labels'}"
        )
    return LabelledScans(readers, tuple(unlabelled))


def load_surveys(path: Path) -> LabelledScans:
    """The LAS and LAZ files at or under `path`, whose own classes are their labels."""
    found = [frame.path for frame in discovery.find_frames([path], RunSettings())]
    home = path if path.is_dir() else path.parent
    tiles = [file for file in found if file.suffix.lower() in LAS_SUFFIXES]
    return LabelledScans({file.relative_to(home).as_posix(): partial(read_survey, file) for file in tiles})


def read_survey(path: Path) -> tuple[Scan, NDArray[np.uint16]]:
    """The scan comes without its classes, so that no method can look at them."""
    scan = formats.read(path)
    if "label" in scan.added or ownership.wrote(path):
        found = np.isin(scan.fields.get("label", 0), (ROAD, OTHER_GROUND))
        # Classes that someone has corrected since are theirs.
        agrees = (classed_as_ground(scan) == found)[scan.fields["classification"] <= 2]
        if "label" not in scan.added or agrees.all():
            raise not_the_truth(path)
    ground, usable = classed_as_ground(scan), valid_points(scan.usable_points())
    if ground[usable].all() or not ground[usable].any():
        raise FileError(f"{path}: scoring needs a label file, or points of class 2 (ground) and of others")
    fields = {name: values for name, values in scan.fields.items() if name != "classification"}
    return replace(scan, fields=fields), np.where(usable, classes_of_mask(ground), np.uint16(UNLABELLED))


def not_the_truth(path: Path) -> FileError:
    return FileError(f"{path}: holds roadplane's own result, not true labels; score it with --predictions")


def classed_as_ground(scan: Scan) -> NDArray[np.bool_]:
    return np.isin(scan.fields.get("classification", np.zeros(len(scan.points))), GROUND)


def find_labels(folder: Path) -> dict[str, Path]:
    """The nearest of: .label files beside the scans, a labels folder among them, and one beside theirs."""
    beside = label_files.by_stem(folder, (".label",))
    return (
        {stem: file for stem, file in beside.items() if not ownership.wrote(file)}
        or label_files.by_stem(folder / "labels")
        or label_files.by_stem(folder.absolute().parent / "labels")
    )
