"""The ROS 2 messages that roadplane sends, as the bytes that the node publishes and the bag stores.

Each function lists a message's fields in the order of Humble's definition, which later releases keep.
"""

import struct
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.formats.escaping import printable
from roadplane.ros.clouds import Cloud

LINE_STRIP, LINE_LIST = 4, 5
_ADD, _DELETE_ALL = 0, 3
_UNMOVED = np.array([0.0, 0, 0, 0, 0, 0, 1])
_UINT32 = struct.Struct("<I").pack


class Header(NamedTuple):
    stamp: int
    """Nanoseconds."""
    frame_id: str

    def fields(self) -> tuple[int, int, str]:
        seconds, nanoseconds = divmod(self.stamp, 10**9)
        return seconds % 2**32, nanoseconds, self.frame_id


class Lines(NamedTuple):
    """One marker."""

    name: str
    kind: int
    points: NDArray[np.float64]
    width: float
    rgba: Sequence[float]


def point_cloud(header: Header, cloud: Cloud) -> bytes:
    (height, width), step = cloud.points.shape, cloud.points.itemsize
    fields = [part for name, at, kind, count in cloud.fields for part in (name, at, bytes([kind]), count)]
    data = np.ascontiguousarray(cloud.points).reshape(-1).view(np.uint8)
    layout: Any = height, width, len(cloud.fields), *fields, bytes([cloud.is_bigendian]), step, width * step
    return _packed(*header.fields(), *layout, len(data), data, bytes([cloud.is_dense]))


def occupancy_grid(header: Header, cells: NDArray[np.int8], cell: float, pose: Sequence[float]) -> bytes:
    """`pose` is x, y, z and a quaternion's x, y, z, w."""
    info: Any = *header.fields()[:2], np.array([cell], "<f4"), *cells.shape[::-1], np.array(pose, "<f8")
    return _packed(*header.fields(), *info, cells.size, cells)


def markers(header: Header, lines: Sequence[Lines]) -> bytes:
    """A MarkerArray: one marker that takes away the earlier ones, and then these."""
    parts: list[Any] = [1 + len(lines)]
    clearing = Lines("", LINE_STRIP, np.empty((0, 3)), 0, (0, 0, 0, 0))
    for number, (name, kind, points, width, rgba) in enumerate([clearing, *lines]):
        parts += *header.fields(), name, number, kind, _ADD if number else _DELETE_ALL
        parts += _UNMOVED, np.array([width, 0, 0], "<f8"), np.array(rgba, "<f4"), 0, 0, b"\0"
        parts += len(points), np.ascontiguousarray(points, "<f8"), 0
        parts += "", 0, 0, "", "", 0, 0, "", "", "", 0, b"\0"  # no texture, text or mesh
    return _packed(*parts)


def detections(header: Header, classes: Sequence[str], poses: NDArray[Any], sizes: NDArray[Any]) -> bytes:
    """A Detection3DArray. Each has one sure hypothesis, at its box's pose, and no id: none is tracked."""
    if not (count := len(classes)):
        return _packed(*header.fields(), 0)
    numbers = np.column_stack([np.ones(count), poses, np.zeros((count, 36)), poses, sizes])
    first, end = numbers[0], -numbers[0].nbytes
    # The others each follow a box and its empty id, so all that comes before their numbers is alike.
    starts = {name: _packed("", *header.fields(), 1, name, first)[4:end] for name in {*classes}}
    others = b"".join(chain(*zip(map(starts.__getitem__, classes[1:]), numbers[1:], strict=True)))
    return _packed(*header.fields(), count, *header.fields(), 1, classes[0], first, others, "")


def diagnostics(header: Header, level: int, name: str, message: str, values: Mapping[str, str]) -> bytes:
    status = bytes([level]), name, printable(message), header.frame_id
    return _packed(*header.fields(), 1, *status, len(values), *(x for pair in values.items() for x in pair))


def transform(header: Header, child: str, pose: Sequence[float]) -> bytes:
    """A TFMessage that places the frame `child` in the header's."""
    return _packed(1, *header.fields(), child, np.array(pose, "<f8"))


def _packed(*parts: int | str | bytes | NDArray[Any]) -> bytes:
    """Little-endian CDR. An int takes four bytes, and each number starts at a multiple of its size."""
    pieces: list[Any] = [b"\0\1\0\0"]
    length = 0
    for part in parts:
        piece: Any = part
        if isinstance(part, str):
            size, piece = 4, _UINT32(len(text := part.encode()) + 1) + text + b"\0"
        elif isinstance(part, np.ndarray):
            size, piece = part.itemsize if part.size else 1, part.reshape(-1).view(np.uint8)
        elif isinstance(part, bytes):
            size = 1
        else:
            size, piece = 4, _UINT32(part)
        pieces += bytes(-length % size), piece
        length += -length % size + len(piece)
    return b"".join(pieces)
