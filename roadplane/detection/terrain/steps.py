"""The work on one tile, which is the same in memory and on disk."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain.surface import BAND, ROUGHNESS
from roadplane.detection.terrain.tiles import Key, Table, Tiling
from roadplane.errors import NoGroundError

GROUND = 1
FEWEST_ON_GROUND = 8
# Metres. The loops give no ground a band above 0.4, and real ground a narrower one almost everywhere.
BLURRED_BAND = 0.35
MOST_LANDMARKS = 256


def find_vertices(tiling: Tiling, key: Key, cells: Table, clearance: float) -> Table:
    """A tile's own vertices, from the cells of its window."""
    vertices = core.terrain_vertices(cells, clearance)
    return vertices[tiling.holds(key, vertices)]


def thin(vertices: Table) -> Table:
    """A few of the vertices, from all over: the landmarks for points that have no ground near them."""
    return vertices[:: len(vertices) // MOST_LANDMARKS + 1, :3]


def label(
    points: NDArray[Any], metres: float, vertices: Table, landmarks: Table
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Labels and heights. Without vertices, heights are over the nearest landmark."""
    labels, heights = core.terrain_labels(points, metres, vertices)
    if not len(vertices):
        valid = labels == 0
        lost = points[valid].astype(np.float64) * metres
        if len(lost):
            nearest = np.hypot(*(landmarks[:, :2] - lost[:, :2].min(axis=0)).T).argmin()
            heights[valid] = lost[:, 2] - landmarks[nearest, 2]
    return labels, heights


def count_layers(
    labels: NDArray[np.uint8], heights: NDArray[np.float32], vertices: Table
) -> NDArray[np.int64]:
    """The points on the ground and, if it is blurred, those that are not far above it."""
    counts = np.array([np.count_nonzero(labels == GROUND), 0])
    if len(vertices) and (band := np.median(vertices[:, BAND])) > BLURRED_BAND:
        top = 9 * max(band, 3 * np.median(vertices[:, ROUGHNESS]))
        counts[1] = np.count_nonzero((labels == 0) & (heights < top))
    return counts


def require_ground(on_ground: int, just_above: int = 0) -> None:
    """A cloud of noise has an underside too, but that is blurred, and no denser than the rest."""
    if on_ground < FEWEST_ON_GROUND:
        raise NoGroundError("no ground: the points are too few or too far apart to make a surface")
    if just_above > 2 * on_ground:
        raise NoGroundError("no ground: the points fill a volume, with no surface at its bottom")
