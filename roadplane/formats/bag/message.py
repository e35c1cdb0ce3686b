"""From a PointCloud2 message, or one of Livox's, to a scan."""

import struct
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from roadplane.errors import DataError
from roadplane.formats.columns import parse_columns
from roadplane.scan import Scan, from_message, from_records

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_LIVOX = parse_columns("offset_time:u4,x,y,z,reflectivity:u1,tag:u1,line:u1")


def decode(data: bytes, kind: str, encoding: str) -> Scan:
    if encoding not in ("ros1", "cdr"):
        raise DataError(f"its messages are encoded as {encoding!r}, not as ROS 1's or ROS 2's")
    if encoding == "cdr" and data.startswith(b"\x28\xb5\x2f\xfd"):  # --compression-mode message
        import zstandard

        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    if kind.endswith("CustomMsg"):
        return _from_livox(data, encoding == "cdr")
    types = _types("ros1_noetic" if encoding == "ros1" else "ros2_humble")
    return from_message(getattr(types, f"deserialize_{encoding}")(data, CLOUD_TYPE))


@cache
def _types(store: str) -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores(store))


def _from_livox(data: bytes, is_cdr: bool) -> Scan:
    """Not through rosbags, which would make a Python object of every point. CDR aligns its numbers."""
    seconds, nanoseconds, length = struct.unpack_from("<III", data, 4)
    start = 16 + length + (-(12 + length) % 8 if is_cdr else 0) + 20  # past the time base, count and id
    count = int.from_bytes(data[start - 4 : start], "little")
    points = np.ndarray(count, _LIVOX, data, start, (20 if is_cdr else 19,))
    frame = data[16 : 16 + length].rstrip(b"\0").decode(errors="replace")
    return replace(from_records(points), stamp=seconds * 10**9 + nanoseconds, frame_id=frame)
