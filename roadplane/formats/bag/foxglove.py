"""Foxglove's PointCloud, which is a PointCloud2 with a pose, in any of several encodings."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from roadplane.errors import DataError
from roadplane.formats.stations import Station, merged
from roadplane.geometry import poses_of
from roadplane.scan import Scan, from_message

ROS_DEFINITIONS = {
    "foxglove_msgs/msg/PackedElementField": "string name\nuint32 offset\nuint8 type",
    "foxglove_msgs/msg/PointCloud": "builtin_interfaces/Time timestamp\nstring frame_id\n"
    "geometry_msgs/Pose pose\nuint32 point_stride\nfoxglove_msgs/PackedElementField[] fields\nuint8[] data",
}
# PointField's number for each of Foxglove's: ROS counts the signed type first.
_DATATYPES = {1: 2, 2: 1, 3: 4, 4: 3, 5: 6, 6: 5, 7: 7, 8: 8}


def scan_of(cloud: Any) -> Scan:
    """The points are moved by the pose into the message's frame, where that pose is the viewpoint."""
    data, stride = cloud.data, cloud.point_stride
    if not stride or len(data) % stride:
        raise DataError(f"cut short: {len(data):,} bytes are not a whole number of {stride}-byte points")
    seconds, nanoseconds = (
        next(getattr(cloud.timestamp, name) for name in names if hasattr(cloud.timestamp, name))
        for names in (("seconds", "sec"), ("nanos", "nanosec", "nsec"))
    )
    header = SimpleNamespace(stamp=SimpleNamespace(sec=seconds, nanosec=nanoseconds), frame_id=cloud.frame_id)
    fields = [
        SimpleNamespace(name=field.name, offset=field.offset, datatype=_DATATYPES.get(field.type), count=1)
        for field in cloud.fields
    ]
    layout = {"height": 1, "width": len(data) // stride, "point_step": stride, "row_step": len(data)}
    scan = from_message(
        SimpleNamespace(header=header, fields=fields, data=data, is_bigendian=False, **layout)
    )
    place = np.array([getattr(cloud.pose.position, axis) for axis in "xyz"], np.float64)
    quaternion = np.array([getattr(cloud.pose.orientation, axis) for axis in "xyzw"], np.float64)
    if not (place.any() or quaternion[:3].any()):
        return scan
    moved = merged([Station(scan.points, {}, poses_of(place, quaternion))])
    return replace(scan, points=moved.points, viewpoint=moved.viewpoint)
