"""The ROS 2 messages that roadplane sends, as the bytes that the node publishes and the bag stores."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import SettingsError
from roadplane.formats.escaping import printable
from roadplane.ros.clouds import Cloud

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

_LINE_STRIP, _ADD, _DELETE_ALL = 4, 0, 3


class Header(NamedTuple):
    stamp: int
    """Nanoseconds."""
    frame_id: str


def require() -> None:
    if not (find_spec("mcap") and find_spec("rosbags")):
        raise SettingsError("ROS messages need the ros extra: pip install 'roadplane[ros]'")


@cache
def definitions() -> "Typestore":
    """Humble's, which for these messages are also those of every later release."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_HUMBLE)


def point_cloud(header: Header, cloud: Cloud) -> bytes:
    (height, width), step = cloud.points.shape, cloud.points.itemsize
    return _serialised(
        "sensor_msgs/PointCloud2",
        header=_header(header),
        height=height,
        width=width,
        fields=[_new("sensor_msgs/PointField", *field) for field in cloud.fields],
        is_bigendian=cloud.is_bigendian,
        point_step=step,
        row_step=width * step,
        data=np.ascontiguousarray(cloud.points).reshape(-1).view(np.uint8),
        is_dense=cloud.is_dense,
    )


def occupancy_grid(header: Header, cells: NDArray[np.int8], cell: float, pose: Sequence[float]) -> bytes:
    """`pose` is x, y, z and a quaternion's x, y, z, w."""
    stamped, (height, width) = _header(header), cells.shape
    info = _new("nav_msgs/MapMetaData", stamped.stamp, cell, width, height, _pose(pose))
    return _serialised("nav_msgs/OccupancyGrid", header=stamped, info=info, data=cells.reshape(-1))


def line_markers(
    header: Header, name: str, lines: Sequence[NDArray[Any]], width: float, rgba: Sequence[float]
) -> bytes:
    """A MarkerArray: one marker that takes away the earlier ones, and then one for each line."""
    nothing, point = np.empty(0, np.uint8), definitions().types["geometry_msgs/msg/Point"]
    shared = {
        "header": _header(header),
        "ns": name,
        "type": _LINE_STRIP,
        "pose": _pose((0, 0, 0, 0, 0, 0, 1)),
        "scale": _new("geometry_msgs/Vector3", width, 0, 0),
        "color": _new("std_msgs/ColorRGBA", *rgba),
        "lifetime": _new("builtin_interfaces/Duration", 0, 0),
        "texture": _new("sensor_msgs/CompressedImage", _header(Header(0, "")), "", nothing),
        "mesh_file": _new("visualization_msgs/MeshFile", "", nothing),
        **dict.fromkeys(["frame_locked", "mesh_use_embedded_materials"], False),
        **dict.fromkeys(["texture_resource", "text", "mesh_resource"], ""),
        **dict.fromkeys(["colors", "uv_coordinates"], ()),
    }
    markers = [_new("visualization_msgs/Marker", id=0, action=_DELETE_ALL, points=[], **shared)]
    for number, line in enumerate(lines, start=1):
        points = [point(*vertex) for vertex in line.tolist()]
        markers.append(_new("visualization_msgs/Marker", id=number, action=_ADD, points=points, **shared))
    return _serialised("visualization_msgs/MarkerArray", markers=markers)


def diagnostics(header: Header, level: int, name: str, message: str, values: Mapping[str, str]) -> bytes:
    pairs = [_new("diagnostic_msgs/KeyValue", *pair) for pair in values.items()]
    status = _new("diagnostic_msgs/DiagnosticStatus", level, name, printable(message), header.frame_id, pairs)
    return _serialised("diagnostic_msgs/DiagnosticArray", header=_header(header), status=[status])


def transform(header: Header, child: str, pose: Sequence[float]) -> bytes:
    """A TFMessage that places the frame `child` in the header's."""
    shift, turn = _new("geometry_msgs/Vector3", *pose[:3]), _new("geometry_msgs/Quaternion", *pose[3:])
    move = _new("geometry_msgs/Transform", shift, turn)
    link = _new("geometry_msgs/TransformStamped", _header(header), child, move)
    return _serialised("tf2_msgs/TFMessage", transforms=[link])


def _header(header: Header) -> Any:
    seconds, nanoseconds = divmod(header.stamp, 10**9)
    seconds = (seconds + 2**31) % 2**32 - 2**31  # ROS 1's were unsigned
    return _new("std_msgs/Header", _new("builtin_interfaces/Time", seconds, nanoseconds), header.frame_id)


def _pose(pose: Sequence[float]) -> Any:
    place, turn = _new("geometry_msgs/Point", *pose[:3]), _new("geometry_msgs/Quaternion", *pose[3:])
    return _new("geometry_msgs/Pose", place, turn)


def _new(kind: str, /, *values: Any, **named: Any) -> Any:
    return definitions().types[kind.replace("/", "/msg/")](*values, **named)


def _serialised(kind: str, **fields: Any) -> bytes:
    return bytes(definitions().serialize_cdr(_new(kind, **fields), kind.replace("/", "/msg/")))
