"""The default detector's second half: road scores for the ground's points, and the road's own plane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.config import Settings
from roadplane.detection.ground import Ground
from roadplane.detection.road import features, network
from roadplane.detection.road.cells import Cells, Values, describe, local_mean
from roadplane.geometry import Vector

# Scene units. Farther from the vehicle, a road bends away from any one plane.
PLANE_RANGE = 20.0
# Road this far from the ground's plane has a quarter of its weight: it is a ramp, or another carriageway.
PLANE_SCALE = 1.0
# Fewer cells of road than this fix a plane less well than all the ground does.
FEWEST_CELLS = 50


def split(
    ground: Ground, intensity: NDArray[Any] | None, settings: Settings
) -> tuple[NDArray[np.uint8], NDArray[np.float32], Vector | None]:
    """Each point's label and road score; and the road's plane along the grid's axes, given enough road."""
    cells, measured = examine(ground, intensity)
    alone = core.run_network(measured.rows, features.KNEES, *network.shipped()[len(measured.rows)])
    scores = local_mean(cells.field(alone), cells.occupied, 2)
    labels = ground.labels.copy()
    point_scores = core.split_ground(ground.places, labels, core.widen(scores, len(ground.lowest)))
    return labels, point_scores, _refit(cells, cells.of(scores), measured.ranges)


def examine(ground: Ground, intensity: NDArray[Any] | None) -> tuple[Cells, features.Features]:
    cells = describe(ground, _as_float32(intensity, ground))
    return cells, features.measure(cells, (0, 0))


def _as_float32(intensity: NDArray[Any] | None, ground: Ground) -> Values:
    if intensity is None or intensity.ndim != 1 or intensity.dtype.kind not in "fiu":
        return np.broadcast_to(np.float32(0), ground.labels.shape)
    if intensity.dtype == np.float32 and intensity.flags.aligned:
        return intensity
    with np.errstate(over="ignore"):
        return intensity.astype(np.float32)


def _refit(cells: Cells, scores: Values, ranges: Values) -> Vector | None:
    road, count = core.keep_near_road(cells.rows, scores, ranges, PLANE_RANGE)
    return core.refit_plane(road, (0, 0, 1, 0), (PLANE_SCALE,)) if count >= FEWEST_CELLS else None
