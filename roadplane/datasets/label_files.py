"""A scan's labels from a file of their own: SemanticKITTI classes in .label, or our labels in .npy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane import formats, labels
from roadplane.datasets import classes
from roadplane.datasets.labelled import classes_of_mask
from roadplane.errors import FileError
from roadplane.formats import label
from roadplane.scan import Scan

SUFFIXES = (".label", ".npy")
NUMBERED = (labels.NON_GROUND, labels.ROAD, labels.OTHER_GROUND, labels.INVALID)
KNOWN = (*classes.UNKNOWN, *(number for group in classes.GROUPS.values() for number in group))
IS_KNOWN = np.isin(np.arange(2**16), KNOWN)


def read_pair(
    scan_path: Path, label_path: Path, columns: str | None = None, read: Callable[[Path], Any] | None = None
) -> tuple[Scan, NDArray[np.uint16]]:
    """`read` is for a dataset's own kind of label file."""
    read = read or (read_array if label_path.suffix.lower() == ".npy" else read_classes)
    scan, found = formats.read(scan_path, columns), read(label_path)
    if len(found) != (points := len(scan.points)):
        raise FileError(f"{label_path}: holds {len(found):,} labels, but {scan_path} has {points:,} points")
    return scan, found


def read_classes(path: Path) -> NDArray[np.uint16]:
    """Numbers of any other scheme would count as non-ground and give a wrong score, so they are refused."""
    found = label.read(path)
    require_known(found, path)
    if found.max(initial=0) <= classes.OUTLIER:
        raise FileError(f"{path}: holds only 0 and 1, which mean unlabelled; save a ground mask as .npy")
    return found


def require_known(found: NDArray[np.uint16], source: object) -> None:
    known = IS_KNOWN.take(found)
    if not known.all():
        raise FileError(
            f"{source}: {found[~known][0]} is no SemanticKITTI class (road is 40, pavement 48); "
            "map a network's training numbers back with learning_map_inv"
        )


def read_numbers(path: Path) -> NDArray[Any]:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r")).squeeze()
    except (OSError, ValueError) as error:
        raise FileError(f"{path}: not a readable NumPy array: {error}") from error


def read_array(path: Path) -> NDArray[np.uint16]:
    """A ground mask or, where 2 occurs, 1 for road and 2 for other ground. 255 is not scored."""
    values = read_numbers(path)
    if values.ndim != 1 or values.dtype.kind not in "biuf" or not np.isin(values, NUMBERED).all():
        raise FileError(f"{path}: must hold one value a point: true or false, or 0, 1, 2 or 255")
    found = classes_of_mask(values != labels.NON_GROUND)
    if (values == labels.OTHER_GROUND).any():
        found[values == labels.ROAD] = classes.CARRIAGEWAY
    found[values == labels.INVALID] = classes.UNLABELLED
    return found


def by_stem(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> dict[str, Path]:
    """A folder's label files, by the name of their scan."""
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in suffixes and found.setdefault(path.stem, path) != path:
            raise FileError(f"{path}: {found[path.stem].name} labels the same scan; keep one of them")
    return found
