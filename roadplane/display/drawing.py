"""What the pictures and the viewer draw of a result, in metres along its plane's axes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT, Settings
from roadplane.detection import Labelling, Result
from roadplane.detection.frame.sample import valid_points
from roadplane.detection.planning import own_body
from roadplane.detection.road import edges
from roadplane.detection.surface import PlaneSurface
from roadplane.display import levelling
from roadplane.display.colours import KIND_NAMES, ON_ROAD
from roadplane.geometry import BOX_EDGES, Plane
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD

FEWEST_POINTS = 10  # of an object that is off the road, for its box to be drawn
LONGEST_RUN = 10  # free cells in one tile, which is flat


@dataclass(frozen=True, eq=False)
class Drawing:
    """The valid points, thinned if they are very many."""

    points: NDArray[np.float64]
    kinds: NDArray[np.uint8]
    """The labels, with `ON_ROAD` for what stands on the road."""
    height: NDArray[np.float32]
    road_score: NDArray[np.float32] | None
    names: dict[int, str]
    """Of the kinds that the result tells apart."""
    edges: list[NDArray[np.float64]]
    boxes: dict[int, NDArray[np.float64]]
    """The (n, 2, 3) ends of their edges, by 1 if they are on the road. No entry is empty."""
    free: NDArray[np.float64]
    """The (n, 4, 3) corners of tiles that cover the free space."""
    foot: NDArray[np.float64]
    """The axes' origin, in metres in the input's frame: under the sensor, or else the cloud's middle."""
    sensor: NDArray[np.float64] | None
    axis_names: tuple[str, str]

    @property
    def ground(self) -> NDArray[np.bool_]:
        return np.asarray((self.kinds == ROAD) | (self.kinds == OTHER_GROUND))


def prepare(points: NDArray[Any], result: Labelling, unit: str | None = None) -> Drawing:
    """`unit` is the points'. A `Result` knows it, and otherwise it is metres."""
    metres = METRES_PER_UNIT[unit] if unit else result.metres if isinstance(result, Result) else 1.0
    rows = np.arange(len(points))[levelling.spread(len(points))]
    rows = rows[(result.labels[rows] != INVALID) & valid_points(points[rows])]
    origin = levelling.middle(points[rows]) if result.sensor is None else result.sensor

    def level(places: NDArray[Any]) -> NDArray[np.float64]:
        return levelling.level(places, result.plane, metres, origin)

    levelled, kinds, height = level(points[rows]), result.labels[rows].astype(np.uint8), result.height[rows]
    scores = None if result.road_score is None else result.road_score[rows]
    sensor = None if result.sensor is None else np.array([0, 0, result.plane.distance(origin) * metres])
    is_split = scores is not None or bool(np.any(kinds == OTHER_GROUND))
    is_scan = isinstance(result, Result) and result.scene == "scan"
    names = KIND_NAMES if is_split else {ROAD: "ground", NON_GROUND: KIND_NAMES[NON_GROUND]}
    lines, boxes, free = [], {}, np.empty((0, 4, 3))
    if is_split or is_scan:
        if isinstance(result, Result):
            lines, objects = [*map(level, result.edges)], result.objects
            ids, corners = objects.ids[rows], level(objects.corners().reshape(-1, 3)).reshape(-1, 8, 3)
            free = level(_free_tiles(result)).reshape(-1, 4, 3) if is_scan else free
        else:
            lines = edges.of_points(levelled, kinds, scores=scores)
            objects = _as_map(levelled, kinds, height, sensor).objects
            ids, corners = objects.ids, objects.corners()
        on_road = objects.on_road & is_split
        kinds[np.append(on_road, False)[ids]] = ON_ROAD
        # A map has far too many walls and trees.
        others = ~on_road & (np.bincount(ids + 1, minlength=len(corners) + 1)[1:] >= FEWEST_POINTS) & is_scan
        ends = corners[:, BOX_EDGES]
        boxes = {on: ends[its].reshape(-1, 2, 3) for on, its in enumerate((others, on_road)) if its.any()}
    axis_names = levelling.axis_names(result.plane, None if sensor is not None else origin)
    foot = (origin - result.plane.distance(origin) * result.plane.normal) * metres
    return Drawing(levelled, kinds, height, scores, names, lines, boxes, free, foot, sensor, axis_names)


def _as_map(levelled: NDArray[Any], labels: NDArray[Any], height: NDArray[Any], sensor: Any) -> Result:
    """Saved labels have lost the detector's cells, and a map's objects need none."""
    labels, plane = labels.copy(), Plane(np.array([0.0, 0, 1]), 0.0)
    if sensor is not None:
        labels[own_body.find(levelled[:, :2], labels, height, sensor[2])] = INVALID
    level = partial(Result, up=plane.normal, surface=PlaneSurface(plane, 1), metres=1, places=levelled)
    scores = (labels == ROAD).astype(np.float32)
    return level(plane, labels, height, 0, 0, scores, confidence=1, scene="map", settings=Settings())


def _free_tiles(result: Result) -> NDArray[np.float64]:
    """Four corners for each, on the ground, in the input's frame."""
    grid = result.grid()
    runs = np.pad(grid.free, [(0, 0), (0, -grid.free.shape[1] % LONGEST_RUN)])
    changes = np.diff(runs.reshape(len(runs), -1, LONGEST_RUN), prepend=False, append=False)
    rows, blocks, within = np.nonzero(changes)
    ends = np.column_stack([blocks * LONGEST_RUN + within, rows]).reshape(-1, 2, 2)
    cells = np.concatenate([ends, ends[:, ::-1] + (0, 1)], axis=1).reshape(-1, 2)
    corners = (grid.origin + grid.cell * cells @ grid.axes[:2]) / result.metres
    corners -= np.outer(result.plane.distance(corners) / (result.plane.normal @ result.up), result.up)
    over = np.nan_to_num(result.surface.height_of(corners)) / result.metres
    return np.asarray(corners - np.outer(over, result.up))
