"""SemanticKITTI's .label files: a uint32 a point, with its class in the low half and its instance above."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.files import atomic_write
from roadplane.formats.reading import bytes_left, opened, read_records
from roadplane.labels import NON_GROUND, OTHER_GROUND, ROAD

# SemanticKITTI's road, other-ground and other-object. An invalid point is its 0, unlabelled.
_CLASSES = {ROAD: 40, OTHER_GROUND: 49, NON_GROUND: 99}
_STORED = np.dtype("<u4")


def read(path: Path, points: int | None = None) -> NDArray[np.uint16]:
    """Each point's SemanticKITTI class. A file with labels for another number of `points` is refused."""
    return _stored(path, points).astype(np.uint16)


def read_instances(path: Path) -> NDArray[np.uint16]:
    """0 for a point that is in none."""
    return (_stored(path) >> 16).astype(np.uint16)


def _stored(path: Path, points: int | None = None) -> NDArray[np.uint32]:
    with opened(path, "label") as file:
        count, extra = divmod(bytes_left(file), _STORED.itemsize)
        if extra:
            raise DataError("cut short or not a .label file: its size is not a multiple of 4 bytes")
        if points is not None and count != points:
            raise DataError(f"holds {count:,} labels, but its scan has {points:,} points")
        return read_records(file, _STORED, count)


def write(
    path: Path, labels: NDArray[np.uint8], *, split: bool = True, objects: NDArray[np.int32] | None = None
) -> None:
    """A point's instance is its object plus one."""
    stored = encode(labels, split=split)
    if objects is not None:
        if objects.max() >= 0xFFFF:
            raise DataError("a .label file holds at most 65,535 objects: save another kind of cloud")
        stored |= (objects + 1).astype(_STORED) << 16
    with atomic_write(path) as file:
        file.write(stored.data)


def encode(labels: NDArray[np.uint8], split: bool = True) -> NDArray[np.uint32]:
    """`Result.labels` as SemanticKITTI classes. Ground that was not `split` is not called road."""
    classes, labels = _CLASSES if split else _CLASSES | {ROAD: _CLASSES[OTHER_GROUND]}, np.asarray(labels)
    parts = ((labels == label).view(np.uint8) * np.uint8(kind) for label, kind in classes.items())
    return np.asarray(sum(parts), _STORED)  # several times quicker than looking each up
