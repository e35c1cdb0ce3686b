"""The work on one tile, which is the same in memory and on disk."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain import ground
from roadplane.detection.terrain.classes import Marks
from roadplane.detection.terrain.options import TerrainOptions
from roadplane.detection.terrain.squares import Squares
from roadplane.detection.terrain.surface import BAND, CELL_COLUMNS, ROUGHNESS, SLOPES, is_corner
from roadplane.detection.terrain.tiles import Key, Table, Tiling, where
from roadplane.errors import NoGroundError
from roadplane.labels import INVALID

GROUND = 1
FEWEST_ON_GROUND = 8
# Metres of scatter that real ground, even under trees, mostly stays below.
ROUGHEST = 0.13
# Ground that is steeper than this is rougher too.
STEEP = 0.3
# In a volume of noise, a layer over the underside holds at least this share of the underside's points.
EVEN = 0.8
# Crowns and trunks are more clumped than this, however little ground shows under them.
CLUMPED = 1.4
MOST_LANDMARKS = 256
SQUARE = 10.0  # metres over which points are counted
# Metres: how far a tile looks for the rest of a wide roof, and the gap between the cells that it takes there.
OUTER_MARGIN, OUTER_GAP = 448.0, 3.0


def summarise(points: NDArray[Any], metres: float, marks: Marks) -> Table:
    """The cells that can shape the ground."""
    if marks.is_whole and marks.barred is not None:
        apart = marks.barred > 0, marks.barred == 0  # or a wrongly low point would hide the ground over it
        return np.vstack([core.terrain_cells(points[some], metres, marks.barred[some]) for some in apart])
    return core.terrain_cells(points, metres, marks.barred)


def find_vertices(
    tiling: Tiling, key: Key, load: Callable[[Key], Table | None], options: TerrainOptions, all_ground: bool
) -> Table:
    """A tile's own vertices. `load` gives each tile's cells."""

    def outer(other: Key) -> Table | None:
        if (cells := load(other)) is None:
            return None
        cells = where(cells, ~tiling.holds(key, cells, tiling.margin))
        return where(cells, Squares(cells, OUTER_GAP).lowest(cells[:, 2], np.ones(len(cells), bool)))

    cells = tiling.window(key, load, CELL_COLUMNS)
    beyond = partial(replace(tiling, margin=OUTER_MARGIN).window, key, outer, CELL_COLUMNS)
    vertices = ground.through(cells, options) if all_ground else ground.find(cells, options, beyond)
    return where(vertices, tiling.holds(key, vertices))


def thin(vertices: Table) -> Table:
    """A few of the vertices, from all over: the landmarks for points that have no ground near them."""
    return vertices[:: len(vertices) // MOST_LANDMARKS + 1, :3]


def spacing(vertices: Table) -> float:
    """The usual gap between the ground's points, over the squares that have any; at least a cell's width."""
    if not len(vertices):
        return SQUARE
    across, up = np.floor(vertices[:, :2] / SQUARE).astype(np.int64).T
    counts = np.unique(across << 32 | up & 0xFFFFFFFF, return_counts=True)[1]
    return float(SQUARE / np.sqrt(np.quantile(counts, 0.75)))  # where trees and roofs hide little


def label(
    points: NDArray[Any], metres: float, vertices: Table, landmarks: Table, marks: Marks
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Labels and heights. Without vertices, heights are over the nearest landmark."""
    labels, heights = core.terrain_labels(points, metres, where(vertices, is_corner(vertices)))
    if not len(vertices):
        valid = labels == 0
        lost = points[valid].astype(np.float64) * metres
        if len(lost):
            nearest = np.hypot(*(landmarks[:, :2] - lost[:, :2].min(axis=0)).T).argmin()
            heights[valid] = lost[:, 2] - landmarks[nearest, 2]
    if marks.barred is not None:
        is_ground = (marks.is_whole | (labels == GROUND)) & (marks.barred == 0)
        np.copyto(labels, is_ground, where=labels != INVALID)
    return labels, heights


def count_layers(
    points: NDArray[Any],
    metres: float,
    labels: NDArray[np.uint8],
    heights: NDArray[np.float32],
    vertices: Table,
) -> NDArray[np.int64]:
    """The points on the ground, and a count of those over it that is higher only in a volume of noise."""
    on_ground = np.count_nonzero(labels == GROUND)
    if not len(vertices) or 3 * on_ground > len(labels):
        return np.array([on_ground, 0])
    over, band = heights[labels == 0], float(np.median(vertices[:, BAND]))
    roughness = np.median(np.append(vertices[vertices[:, ROUGHNESS] > 0, ROUGHNESS], 0))
    if roughness > ROUGHEST:
        is_steep = np.median(np.hypot(*vertices[:, SLOPES].T)) > STEEP
        above = np.count_nonzero(over < 30 * roughness) // (4 if is_steep else 2)
    else:
        above = np.histogram(over, 3, (2 * band, 8 * band))[0].min()
    is_noise = above > EVEN * on_ground and _clumping(points, metres, labels != INVALID) < CLUMPED
    return np.array([on_ground, above if is_noise else 0])


def _clumping(points: NDArray[Any], metres: float, valid: NDArray[np.bool_]) -> float:
    """How many times more pairs of points share a small voxel than if they filled larger ones evenly."""
    extent = np.diff(np.quantile(points[valid], [0.25, 0.75], axis=0), axis=0).clip(min=0.01) * 2 * metres
    side = max(float(extent.prod() / np.count_nonzero(valid)) ** (1 / 3), 0.01)
    fine, coarse = (core.terrain_clusters(points, metres, valid, [k * side] * 3)[1][:, 3] for k in (0.5, 1.5))
    return float(27 * fine @ (fine - 1)) / max(float(coarse @ (coarse - 1)), 1)


def require_ground(on_ground: int, just_above: int = 0) -> None:
    """A cloud of noise has an underside too, but its points are no denser there."""
    hint = "; if they are in cm or mm give --unit, and if in degrees project them"
    if on_ground < FEWEST_ON_GROUND:
        raise NoGroundError(f"no ground: the points are too few or too far apart to make a surface{hint}")
    if just_above > EVEN * on_ground:
        raise NoGroundError(f"no ground: the points fill a volume, with no surface at its bottom{hint}")
