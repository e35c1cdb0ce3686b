"""What is published for one cloud, by the node and into a bag alike. All lengths are metres."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection import Result
from roadplane.detection.frame.sample import valid_points
from roadplane.detection.planning import occupancy
from roadplane.detection.planning.occupancy import SCAN_REACH
from roadplane.detection.planning.stacks import OVERHEAD
from roadplane.geometry import BOX_EDGES, level_axes
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD
from roadplane.ros import cdr, rotations
from roadplane.ros.cdr import Header
from roadplane.ros.clouds import Cloud

# In the order of publication: what a planner waits for goes first.
TOPICS = {
    "obstacles": "sensor_msgs/msg/PointCloud2",
    "ground": "sensor_msgs/msg/PointCloud2",
    "grid": "nav_msgs/msg/OccupancyGrid",
    "objects": "vision_msgs/msg/Detection3DArray",
    "boxes": "visualization_msgs/msg/MarkerArray",
    "labelled": "sensor_msgs/msg/PointCloud2",
    "edges": "visualization_msgs/msg/MarkerArray",
}
OK, WARN, ERROR, STALE = range(4)

# By a cell's class, whose highest bit is flipped where it is free.
_COSTS = np.full(256, -1, np.int8)
_COSTS[[ROAD ^ 128, INVALID ^ 128, OTHER_GROUND ^ 128, NON_GROUND]] = 0, 25, 50, 100
_LEVEL = 0.9  # the cosine of 26°: no road is steeper, so a frame that leans more is not level
_EDGE_STYLE, _BOX_WIDTH = (0.15, (0.8, 0.1, 0.5, 1.0)), 0.06
_BOX_COLOURS = {True: (1.0, 0.15, 0.2, 1.0), False: (0.7, 0.55, 0.95, 1.0)}  # for RViz's dark ground
_CLASSES = {True: "on_road", False: "off_road"}


class Frame(NamedTuple):
    name: str
    pose: NDArray[np.float64]
    """From the cloud's frame to this one, in metres."""


@dataclass(frozen=True)
class GridOptions:
    """As for `Result.grid`, and the frame to give it in, if not the cloud's."""

    cell: float = 0.2
    reach: float | None = None
    overhead: float = OVERHEAD
    frame: Frame | None = None

    def axes(self, up: NDArray[np.float64]) -> NDArray[np.float64]:
        """The frame's own where it is level, so that a reader may ignore the grid's rotation."""
        if self.frame and self.frame.pose[2, :3] @ up > _LEVEL:
            return self.frame.pose[:3, :3]
        return np.array(level_axes(up.tolist()))


class Messages:
    """A cloud and its labels. Each message is built when it is asked for."""

    def __init__(self, header: Header, cloud: Cloud, labels: NDArray[np.uint8], options: GridOptions) -> None:
        self.header, self.cloud, self.labels, self.options = header, cloud, labels, options

    def build(self, topic: str) -> bytes | None:
        """One of `TOPICS`, or None where there is nothing true to say on it."""
        if topic == "grid":
            costs, axes, corner = self._grid()
            name, pose = self.options.frame or (self.header.frame_id, np.eye(4))
            place = rotations.pose_of(pose[:3, :3] @ axes.T, pose[:3, :3] @ corner + pose[:3, 3])
            return cdr.occupancy_grid(Header(self.header.stamp, name), costs, self.options.cell, place)
        if topic in ("boxes", "edges"):
            return cdr.markers(self.header, self._lines(topic))
        if topic == "objects":
            return self._objects()
        labels = self.labels
        if not len(labels) or labels.min() == INVALID:
            return None  # an empty cloud of obstacles would tell a planner that the way is clear
        if topic == "labelled":
            # PCL takes no narrower label.
            cloud = self.cloud.extended({"label": ("u4", labels), **self._measures()})
        elif topic == "ground":
            cloud = self.cloud.subset((labels == ROAD) | (labels == OTHER_GROUND))
        else:
            cloud = self.cloud.subset(self._obstacles())
        return cdr.point_cloud(self.header, cloud)

    def figures(self) -> dict[str, str]:
        """For the diagnostics."""
        kinds = {"road": ROAD, "other ground": OTHER_GROUND, "obstacles": NON_GROUND, "invalid": INVALID}
        return {name: str(np.count_nonzero(self.labels == label)) for name, label in kinds.items()}

    def _obstacles(self) -> NDArray[np.bool_]:
        return np.equal(self.labels, NON_GROUND)

    def _objects(self) -> bytes | None:
        return None

    def _lines(self, topic: str) -> list[cdr.Lines]:
        return []

    def _grid(self) -> tuple[NDArray[np.int8], NDArray[np.float64], NDArray[np.float64]]:
        """Its costs, and its axes and corner in the cloud's frame."""
        raise NotImplementedError

    def _measures(self) -> Mapping[str, tuple[str, NDArray[Any]]]:
        raise NotImplementedError


class Found(Messages):
    def __init__(self, header: Header, cloud: Cloud, result: Result, options: GridOptions) -> None:
        super().__init__(header, cloud, result.labels, options)
        self.result = result

    def figures(self) -> dict[str, str]:
        result = self.result
        mounting = {"height (m)": result.sensor_height} if result.sensor is not None else {}
        mounting |= {"pitch (deg)": result.plane.pitch, "roll (deg)": result.plane.roll}
        mounting |= {"confidence": result.confidence}
        return super().figures() | {name: f"{value:.3f}" for name, value in mounting.items()}

    def _obstacles(self) -> NDArray[np.bool_]:
        result, overhead = self.result, self.options.overhead
        if overhead <= OVERHEAD:
            return result.obstacles if overhead == OVERHEAD else result.obstacles & (result.height < overhead)
        higher = (result.height >= OVERHEAD) & (result.height < overhead)
        return np.asarray(result.obstacles | higher & ~result.sight.ignored)

    def _objects(self) -> bytes:
        objects = self.result.objects
        places, sizes = np.hsplit(objects.boxes[:, :6] * self.result.metres, 2)
        halves = objects.boxes[:, 6:] / 2
        x, y, z, w = rotations.pose_of(objects.axes.T, np.zeros(3))[3:]
        turns = np.cos(halves) * (x, y, z, w) + np.sin(halves) * (y, -x, w, -z)  # then about its own z
        classes = [_CLASSES[is_on] for is_on in objects.on_road.tolist()]
        return cdr.detections(self.header, classes, np.hstack([places, turns]), sizes)

    def _lines(self, topic: str) -> list[cdr.Lines]:
        result, metres = self.result, self.result.metres
        if topic == "edges":
            return [cdr.Lines(topic, cdr.LINE_STRIP, edge * metres, *_EDGE_STYLE) for edge in result.edges]
        corners, lines = result.objects.corners() * metres, []
        for is_on, name in _CLASSES.items():
            if len(points := corners[result.objects.on_road == is_on].take(BOX_EDGES, 1).reshape(-1, 3)):
                lines.append(cdr.Lines(name, cdr.LINE_LIST, points, _BOX_WIDTH, _BOX_COLOURS[is_on]))
        return lines

    def _grid(self) -> tuple[NDArray[np.int8], NDArray[np.float64], NDArray[np.float64]]:
        result, options, plane = self.result, self.options, self.result.plane
        grid = result.grid(options.cell, options.reach, options.overhead, options.axes(result.up))
        kinds = grid.classes ^ grid.free.view(np.uint8) * np.uint8(128)
        costs = np.frombuffer(kinds.tobytes().translate(_COSTS.data), np.int8)  # a third of np.take's time
        middle = grid.origin + np.array(kinds.shape[::-1]) @ grid.axes[:2] * grid.cell / 2
        lift = (plane.normal @ middle + plane.offset * result.metres) / (plane.normal @ grid.axes[2])
        return costs.reshape(kinds.shape), grid.axes, grid.origin - lift * grid.axes[2]

    def _measures(self) -> Mapping[str, tuple[str, NDArray[Any]]]:
        measures = {"height": self.result.height, "road_score": self.result.road_score}
        return {name: ("f4", values) for name, values in measures.items() if values is not None}


class Blocked(Messages):
    """For a cloud whose ground was not found: every valid point is an obstacle, and no cell is free."""

    def __init__(
        self, header: Header, cloud: Cloud, points: NDArray[Any], settings: Settings, options: GridOptions
    ) -> None:
        """`points` are the cloud's, in metres."""
        labels = np.where(valid_points(points), np.uint8(NON_GROUND), np.uint8(INVALID))
        super().__init__(header, cloud, labels, options)
        self.points, self.settings = points, settings

    def _grid(self) -> tuple[NDArray[np.int8], NDArray[np.float64], NDArray[np.float64]]:
        frame, cell = self.options.frame, self.options.cell
        up = self.settings.up_direction() or (frame.pose[2, :3] if frame else (0, 0, 1))
        axes = self.options.axes(np.array(up, np.float64))
        reach = np.full(2, self.options.reach or SCAN_REACH)
        corner, shape = occupancy.span(-reach, reach, cell)
        places = (self.points[self._obstacles()] @ axes[1::-1].T - corner[1::-1]) / cell
        costs = np.full(shape, -1, np.int8)
        costs[tuple(places[((places >= 0) & (places < shape)).all(axis=1)].astype(np.intp).T)] = 100
        return costs, axes, corner @ axes

    def _measures(self) -> Mapping[str, tuple[str, NDArray[Any]]]:
        """The same fields as `Found` gives, so that a subscriber meets no other layout."""
        measures = {"height": ("f4", np.full(len(self.labels), np.nan))}
        if self.settings.road and self.settings.method == "dpcp":
            measures["road_score"] = "f4", np.zeros(len(self.labels))
        return measures
