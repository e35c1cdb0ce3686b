"""The default detector's second half: road scores for the ground's points, and the road's own plane."""

import math

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.config import Settings
from roadplane.detection.ground.pipeline import Ground
from roadplane.detection.road import inputs, model
from roadplane.geometry import Vector

# Metres. Farther from the vehicle, a road bends away from any one plane.
PLANE_RANGE = 20.0
# Road that is further from the ground's plane than this, plus this share of its range, is on another level.
PLANE_BAND, PLANE_SLOPE = 0.15, 0.03
# Road this far from it has a quarter of its weight.
PLANE_SCALE = 1.0
# Fewer cells of road than this fix a plane less well than all the ground does.
FEWEST_CELLS = 50
# A plane that is further from the ground's under the sensor has been drawn to another level.
MOST_SHIFT, MOST_TURN = 0.12, math.radians(2)


def split(
    ground: Ground, intensity: NDArray[np.float32] | None, settings: Settings
) -> tuple[NDArray[np.uint8], NDArray[np.float32], Vector | None]:
    """Each point's label and road score; and the road's plane along the grid's axes, given enough road."""
    scales, _, network = model.load(settings.model)
    seen = inputs.measure(ground, intensity, scales)
    answers = network.run(seen.image)
    labels, scores = core.road_scores(ground.places, ground.labels, len(ground.tops), answers)
    road, count = core.road_cells(seen.cells, seen.answers, answers, PLANE_RANGE, PLANE_BAND, PLANE_SLOPE)
    plane = core.refit_plane(road, (0, 0, 1, 0), (PLANE_SCALE,)) if count >= FEWEST_CELLS else None
    agrees = plane is not None and abs(plane[3]) < MOST_SHIFT and plane[2] > math.cos(MOST_TURN)
    return labels, scores, plane if agrees else None
