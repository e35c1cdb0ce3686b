"""The points of ROS's PointCloud2 message, as rclpy or rosbags gives it. Needs neither."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.names import distinct

# PointField's datatype constants.
TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "?"], start=1))


def stamp_of(message: Any) -> int:
    """Nanoseconds, of any message that has a header."""
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def records(cloud: Any) -> NDArray[Any]:
    """A structured view of the message's data, of shape (height, width)."""
    record, size = record_type(cloud), len(cloud.data)
    count, row = cloud.height * cloud.width, cloud.width * cloud.point_step
    row_step = max(cloud.row_step, row)  # some drivers leave it at zero
    if cloud.height == 1 or size == cloud.height * row:  # or give it for the whole cloud
        row_step = row
    if not (count and record.names):
        return np.empty((0, 0), record)
    if size < (cloud.height - 1) * row_step + row:
        raise DataError(f"cut short: the message claims {count:,} points, but has {size:,} bytes")
    return np.ndarray((cloud.height, cloud.width), record, cloud.data, strides=(row_step, cloud.point_step))


def record_type(cloud: Any) -> np.dtype[Any]:
    fields = [field for field in cloud.fields if field.name not in ("", "_")]  # PCL's padding
    formats = []
    for field in fields:
        if field.datatype not in TYPES:
            raise DataError(f"field {field.name!r} has the unknown datatype {field.datatype}")
        kind = np.dtype((">" if cloud.is_bigendian else "<") + TYPES[field.datatype])
        if field.offset + max(field.count, 1) * kind.itemsize > cloud.point_step:
            raise DataError(f"field {field.name!r} ends beyond the {cloud.point_step} bytes of a point")
        formats.append((kind, (field.count,) if field.count > 1 else ()))
    if cloud.point_step >= 2**31:
        raise DataError(f"the message claims {cloud.point_step:,} bytes a point")
    names, offsets = distinct([field.name for field in fields]), [field.offset for field in fields]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": cloud.point_step})
