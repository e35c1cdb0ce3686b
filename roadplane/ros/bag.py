"""The node's topics in an MCAP file, written without ROS."""

from importlib.util import find_spec
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT, Settings
from roadplane.detection import Result
from roadplane.errors import RoadplaneError, SettingsError
from roadplane.ros import cdr, messages, rotations
from roadplane.ros.cdr import Header
from roadplane.ros.clouds import Cloud
from roadplane.scan import Scan
from roadplane.version import __version__

# For scans that come with no time, and no frame's name.
PERIOD, FRAME, WORLD = 100_000_000, "lidar", "world"
_TYPES = {f"/roadplane/{topic}": kind for topic, kind in messages.TOPICS.items()}
_TYPES |= {"/diagnostics": "diagnostic_msgs/msg/DiagnosticArray", "/tf": "tf2_msgs/msg/TFMessage"}
# The fields of version 4, as from Humble on. rosbags knows only ROS's own packages.
_VISION_MSGS = {
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\n"
    "BoundingBox3D bbox\nstring id",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}


def require() -> None:
    if not (find_spec("mcap") and find_spec("rosbags")):
        raise SettingsError("bags need the ros extra: pip install 'roadplane[ros]'")


class Entry(NamedTuple):
    """One scan's messages, by topic, and their time in nanoseconds."""

    time: int
    messages: dict[str, bytes]


def encode(
    scan: Scan,
    result: Result | RoadplaneError,
    time: int | None = None,
    index: int = 0,
    *,
    settings: Settings | None = None,
    pose: NDArray[Any] | None = None,
    grid_frame: str = "",
    **grid: Any,
) -> Entry:
    """`result` may be why the scan has none, under `settings`. `grid` takes the options of `Result.grid`.

    With a `grid_frame`, that is the name of the poses' world, and the grid is given in it.
    """
    if time is None:
        time = index * PERIOD if scan.stamp is None else scan.stamp
    header = Header(time if scan.stamp is None else scan.stamp, scan.frame_id or FRAME)
    settings, built, frame = settings or Settings(), {}, None
    metres = result.metres if isinstance(result, Result) else METRES_PER_UNIT[settings.unit_of(scan)]
    if pose is not None and (world := grid_frame or WORLD) != header.frame_id:
        pose = np.column_stack([pose[:3, :3], pose[:3, 3] * metres])
        placed = rotations.pose_of(pose[:, :3], pose[:, 3])
        built["/tf"] = cdr.transform(Header(header.stamp, world), header.frame_id, placed)
        frame = messages.Frame(world, pose) if grid_frame else None
    cloud, options = Cloud.of_scan(scan, metres), messages.GridOptions(**grid, frame=frame)
    outputs: messages.Messages
    if isinstance(result, Result):
        outputs, status = messages.Found(header, cloud, result, options), (messages.OK, "ground found")
    else:
        outputs = messages.Blocked(header, cloud, scan.usable_points() * metres, settings, options)
        status = messages.ERROR, str(result)
    built |= {f"/roadplane/{topic}": data for topic in messages.TOPICS if (data := outputs.build(topic))}
    built["/diagnostics"] = cdr.diagnostics(header, status[0], "roadplane", status[1], outputs.figures())
    return Entry(max(time, 0), built)


class Writer:
    """A context, at whose end the bag gets its index."""

    def __init__(self, file: BinaryIO) -> None:
        from mcap import writer
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        self._definitions = get_typestore(Stores.ROS2_HUMBLE)
        for name, fields in _VISION_MSGS.items():
            self._definitions.register(get_types_from_msg(fields, f"vision_msgs/msg/{name}"))
        self._mcap = writer.Writer(file, compression=writer.CompressionType.LZ4)
        self._mcap.start("ros2", f"roadplane {__version__}")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self._mcap.finish()  # type: ignore[no-untyped-call]

    def add(self, entry: Entry) -> None:
        for topic, data in entry.messages.items():
            self._mcap.add_message(self._channel(topic), entry.time, data, entry.time)

    def _channel(self, topic: str) -> int:
        kind = _TYPES[topic]
        if kind not in self._schemas:
            definition, _ = self._definitions.generate_msgdef(kind, ros_version=2)
            self._schemas[kind] = self._mcap.register_schema(kind, "ros2msg", definition.encode())
        if topic not in self._channels:
            # The profile requires the key. With no value, rosbag2 plays the topic reliably.
            qos = {"offered_qos_profiles": ""}
            self._channels[topic] = self._mcap.register_channel(topic, "cdr", self._schemas[kind], qos)
        return self._channels[topic]
