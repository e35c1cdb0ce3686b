"""What the pictures and the viewer draw of a result, in metres along its plane's axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT
from roadplane.detection import Labelling, Result
from roadplane.detection.frame.sample import valid_points
from roadplane.detection.planning import own_body
from roadplane.detection.road import edges
from roadplane.display import levelling, standing
from roadplane.display.colours import KIND_NAMES, ON_ROAD
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD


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
    names, lines = {ROAD: "ground", NON_GROUND: KIND_NAMES[NON_GROUND]}, []
    if scores is not None or np.any(kinds == OTHER_GROUND):
        if isinstance(result, Result):
            lines, body = [*map(level, result.edges)], result.own_body()[rows]
        else:
            lines = edges.of_points(levelled, kinds, scores=scores)
            body = np.zeros(len(rows), bool)
            if sensor is not None:
                body = own_body.find(levelled[:, :2], kinds, height, sensor[2])
        kinds[standing.on_the_road(levelled, np.where(body, INVALID, kinds), height)] = ON_ROAD
        names = KIND_NAMES
    axis_names = levelling.axis_names(result.plane, None if sensor is not None else origin)
    foot = (origin - result.plane.distance(origin) * result.plane.normal) * metres
    return Drawing(levelled, kinds, height, scores, names, lines, foot, sensor, axis_names)
