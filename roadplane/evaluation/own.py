"""A user's own scans, found as `detect` finds them, each with a label file of the same name."""

import os
from collections import defaultdict
from functools import partial
from pathlib import Path

from roadplane import formats
from roadplane.batch import discovery
from roadplane.batch.settings import RunSettings
from roadplane.datasets import kitti, label_files
from roadplane.datasets.labelled import LabelledScans, Reader
from roadplane.errors import FileError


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
        raise FileError(
            f"{path}: no scan with labels ({len(unlabelled)} scans). For a scan NAME.bin, put NAME.label or "
            f"NAME.npy in {labels or next(iter(folders), path) / 'labels'}"
        )
    return LabelledScans(readers, tuple(unlabelled))


def find_labels(folder: Path) -> dict[str, Path]:
    """The nearest of: .label files beside the scans, a labels folder among them, and one beside theirs."""
    return (
        label_files.by_stem(folder, (".label",))
        or label_files.by_stem(folder / "labels")
        or label_files.by_stem(folder.absolute().parent / "labels")
    )
