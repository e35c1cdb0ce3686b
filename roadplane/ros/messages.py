"""What is published for one cloud, by the node and into a bag alike. All lengths are metres."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection import OccupancyGrid, Result
from roadplane.detection.frame.sample import valid_points
from roadplane.detection.planning import occupancy
from roadplane.detection.result import SCAN_REACH
from roadplane.geometry import level_axes
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD
from roadplane.ros import cdr, rotations
from roadplane.ros.cdr import Header
from roadplane.ros.clouds import Cloud

# In the order of publication: what a planner waits for goes first.
TOPICS = {
    "obstacles": "sensor_msgs/msg/PointCloud2",
    "ground": "sensor_msgs/msg/PointCloud2",
    "grid": "nav_msgs/msg/OccupancyGrid",
    "labelled": "sensor_msgs/msg/PointCloud2",
    "edges": "visualization_msgs/msg/MarkerArray",
}
NODE_TOPICS = TOPICS | {"costmap": TOPICS["grid"]}
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
OK, WARN, ERROR, STALE = range(4)

_COSTS = np.full(256, -1, np.int8)
_COSTS[[ROAD, OTHER_GROUND, NON_GROUND]] = 0, 50, 100
_STEEPEST = 0.25  # the cosine of a tilt beyond which the frame's x and y do not span the ground
_EDGE_WIDTH, _EDGE_COLOUR = 0.15, (0.8, 0.1, 0.5, 1.0)


@dataclass(frozen=True)
class GridOptions:
    """As for `Result.grid`."""

    cell: float = 0.2
    reach: float | None = None
    overhead: float = 2.5


class Messages:
    """A cloud and its labels. Each message is built when it is asked for."""

    def __init__(self, header: Header, cloud: Cloud, labels: NDArray[np.uint8], options: GridOptions) -> None:
        self.header, self.cloud, self.labels, self.options = header, cloud, labels, options

    def build(self, topic: str) -> bytes | None:
        """One of `NODE_TOPICS`, or None where there is nothing true to say on it."""
        if topic in ("grid", "costmap"):
            grid, lift = self._grid()
            if topic == "costmap":
                if abs(grid.axes[2, 2]) < _STEEPEST:
                    return None
                grid, lift = _unturned(grid, lift), 0.0
            pose = rotations.pose_of(grid.axes.T, grid.origin + lift * grid.axes[2])
            costs = grid.classes.tobytes().translate(_COSTS.data)  # in a third of np.take's time
            cells = np.frombuffer(costs, np.int8).reshape(grid.classes.shape)
            return cdr.occupancy_grid(self.header, cells, grid.cell, pose)
        if topic == "edges":
            return cdr.line_markers(self.header, "edges", self._edges(), _EDGE_WIDTH, _EDGE_COLOUR)
        labels = self.labels
        if not len(labels) or labels.min() == INVALID:
            return None  # an empty cloud of obstacles would tell a planner that the way is clear
        if topic == "labelled":
            # PCL takes no narrower label.
            cloud = self.cloud.extended({"label": ("u4", labels), **self._measures()})
        elif topic == "ground":
            cloud = self.cloud.subset((labels == ROAD) | (labels == OTHER_GROUND))
        else:
            cloud = self.cloud.subset(labels == NON_GROUND)
        return cdr.point_cloud(self.header, cloud)

    def figures(self) -> dict[str, str]:
        """For the diagnostics."""
        kinds = {"road": ROAD, "other ground": OTHER_GROUND, "obstacles": NON_GROUND, "invalid": INVALID}
        return {name: str(np.count_nonzero(self.labels == label)) for name, label in kinds.items()}

    def _grid(self) -> tuple[OccupancyGrid, float]:
        """And how far up its third axis the ground is."""
        raise NotImplementedError

    def _edges(self) -> list[NDArray[np.float64]]:
        raise NotImplementedError

    def _measures(self) -> Mapping[str, tuple[str, NDArray[Any]]]:
        raise NotImplementedError


def _unturned(grid: OccupancyGrid, lift: float) -> OccupancyGrid:
    """The ground's cells by their x and y in the cloud's frame, for those who ignore a grid's rotation."""
    start, turn = grid.origin + lift * grid.axes[2], grid.axes[:2, :2]
    if (turn == np.eye(2)).all():
        return replace(grid, origin=start)
    square = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    corners = square * grid.classes.shape[::-1] @ turn
    low, size = corners.min(axis=0), np.ceil(np.ptp(corners, axis=0)).astype(int)
    classes = np.full(size[::-1], INVALID, np.uint8)
    for kind in (
        ROAD,
        OTHER_GROUND,
        NON_GROUND,
    ):  # a cell now lies across up to three each way; the worst wins
        cells = (np.argwhere(grid.classes == kind)[:, None, ::-1] + 0.01 + 0.98 * square) @ turn - low
        spans = np.linspace(cells.min(axis=1), cells.max(axis=1), 3).astype(np.intp)
        classes[spans[:, None, :, 1], spans[None, :, :, 0]] = kind
    return replace(grid, classes=classes, origin=np.append(start[:2] + low * grid.cell, 0), axes=np.eye(3))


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

    def _grid(self) -> tuple[OccupancyGrid, float]:
        grid, plane = self.result.grid(**vars(self.options)), self.result.plane
        middle = grid.origin + np.array(grid.classes.shape[::-1]) @ grid.axes[:2] * grid.cell / 2
        over_plane = plane.normal @ middle + plane.offset * self.result.metres
        return grid, float(-over_plane / (plane.normal @ grid.axes[2]))

    def _edges(self) -> list[NDArray[np.float64]]:
        return [line * self.result.metres for line in self.result.edges]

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

    def _grid(self) -> tuple[OccupancyGrid, float]:
        axes = np.array(level_axes([*(self.settings.up_direction() or (0, 0, 1)), 0]))
        reach, cell = np.full(2, self.options.reach or SCAN_REACH), self.options.cell
        corner, shape = occupancy.span(-reach, reach, cell)
        places = (self.points[self.labels == NON_GROUND] @ axes.T - corner).astype(np.float32)
        heights, labels = np.zeros(len(places), np.float32), np.zeros(len(places), np.uint8)
        classes, elevation = occupancy.rasterise(places, heights, labels, shape, cell, self.options.overhead)
        return OccupancyGrid(classes, elevation, corner @ axes, axes, cell, occupancy.is_ground(classes)), 0.0

    def _edges(self) -> list[NDArray[np.float64]]:
        return []

    def _measures(self) -> Mapping[str, tuple[str, NDArray[Any]]]:
        """The same fields as `Found` gives, so that a subscriber meets no other layout."""
        measures = {"height": ("f4", np.full(len(self.labels), np.nan))}
        if self.settings.road and self.settings.method == "dpcp":
            measures["road_score"] = "f4", np.zeros(len(self.labels))
        return measures
