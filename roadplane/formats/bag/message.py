"""From a message of any type that holds points to a scan."""

import base64
import json
import re
import struct
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from roadplane.errors import DataError
from roadplane.formats.bag import foxglove
from roadplane.formats.bag.storage import Topic
from roadplane.formats.columns import parse_columns
from roadplane.names import distinct
from roadplane.pointcloud2 import stamp_of
from roadplane.scan import AXES, Scan, from_columns, from_message, from_records

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_LIVOX = parse_columns("offset_time:u4,x,y,z,reflectivity:u1,tag:u1,line:u1")


def decode(data: bytes, topic: Topic) -> Scan:
    kind, encoding, _ = topic
    if kind == "foxglove.PointCloud" and encoding == "protobuf":
        return foxglove.scan_of(_protobuf_decoder(topic)(data))
    if kind == "foxglove.PointCloud" and encoding == "json":
        cloud = json.loads(data, object_hook=lambda members: SimpleNamespace(**members))
        cloud.data = base64.b64decode(cloud.data)
        return foxglove.scan_of(cloud)
    if kind.endswith("CustomMsg"):
        return _from_livox(_unpacked(data, topic), encoding == "cdr")
    if kind.endswith("PointCloud2"):
        return from_message(deserialized(data, topic, CLOUD_TYPE))
    if kind.startswith("foxglove"):
        return foxglove.scan_of(deserialized(data, topic, "foxglove_msgs/msg/PointCloud"))
    return _from_old_cloud(deserialized(data, topic, "sensor_msgs/msg/PointCloud"))


def deserialized(data: bytes, topic: Topic, kind: str = "") -> Any:
    """As a message of that `kind`, or of the topic's own."""
    kind = kind or re.sub(r"/(msg/)?", "/msg/", topic.kind, count=1)
    kind = "tf2_msgs/msg/TFMessage" if kind.lower().endswith("tfmessage") else kind
    if topic.encoding == "ros1":
        return _types("ros1_noetic").deserialize_ros1(data, kind)
    return _types("ros2_humble").deserialize_cdr(_unpacked(data, topic), kind)


def _unpacked(data: bytes, topic: Topic) -> bytes:
    kind, encoding, _ = topic
    if encoding not in ("ros1", "cdr"):
        raise DataError(f"its messages are encoded as {encoding!r}, which roadplane does not read for {kind}")
    if encoding == "cdr" and data.startswith(b"\x28\xb5\x2f\xfd"):  # --compression-mode message
        import zstandard

        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return data


@cache
def _types(store: str) -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores(store))
    tf = {"tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms"}  # ROS 1's store lacks it
    for name, definition in (foxglove.ROS_DEFINITIONS | tf).items():
        types.register(get_types_from_msg(definition, name))
    return types


@cache
def _protobuf_decoder(topic: Topic) -> Any:
    from mcap.records import Schema
    from mcap_protobuf.decoder import DecoderFactory

    schema = Schema(id=1, name=topic.kind, encoding=topic.encoding, data=topic.definition)
    return DecoderFactory().decoder_for(topic.encoding, schema)


def _from_old_cloud(cloud: Any) -> Scan:
    """A channel has a value for each point; one that has not describes the cloud, and is left out."""
    points = np.array([(point.x, point.y, point.z) for point in cloud.points], np.float32).reshape(-1, 3)
    channels = [channel for channel in cloud.channels if len(channel.values) == len(points)]
    names = distinct([*AXES, *(channel.name for channel in channels)])
    scan = from_columns(dict(zip(names, [*points.T, *(channel.values for channel in channels)], strict=True)))
    return replace(scan, stamp=stamp_of(cloud), frame_id=cloud.header.frame_id)


def _from_livox(data: bytes, is_cdr: bool) -> Scan:
    """Not through rosbags, which would make a Python object of every point. CDR aligns its numbers."""
    seconds, nanoseconds, length = struct.unpack_from("<III", data, 4)
    start = 16 + length + (-(12 + length) % 8 if is_cdr else 0) + 20  # past the time base, count and id
    count = int.from_bytes(data[start - 4 : start], "little")
    points = np.ndarray(count, _LIVOX, data, start, (20 if is_cdr else 19,))
    frame = data[16 : 16 + length].rstrip(b"\0").decode(errors="replace")
    return replace(from_records(points), stamp=seconds * 10**9 + nanoseconds, frame_id=frame)
