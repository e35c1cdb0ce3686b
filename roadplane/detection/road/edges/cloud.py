"""The edges of any labelled cloud, such as a map. It is worked in tiles, so its extent costs nothing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.ground.grid import PLACE_STEPS
from roadplane.detection.road.edges import contours, lines
from roadplane.detection.road.edges.lines import Line
from roadplane.geometry import Vector, level_axes
from roadplane.labels import OTHER_GROUND, ROAD

# Metres. Its multiples are exact in binary, so that neighbouring tiles agree where a line leaves one.
CELL = 0.25
# Metres. With no sensor to tell a shadow by, a line crosses no longer gap than this.
LONGEST_GAP = 1.5
# Cells. A tile's rim is its neighbours', and is as wide as the filling of unseen cells reaches.
TILE, RIM = 192, 32
# Lower than a scan's: a map's scores are means over many views, which blur an edge.
LEAST_CONTRAST = 0.4


def of_points(
    points: NDArray[Any],
    labels: NDArray[Any],
    metres: float = 1.0,
    up: Vector = (0, 0, 1),
    scores: NDArray[Any] | None = None,
) -> list[Line]:
    """(k, 3) polylines in the frame of (N, 3) points, of which one unit is so many `metres`."""
    turn = np.array(level_axes(up)) * metres
    ground = np.flatnonzero((labels == ROAD) | (labels == OTHER_GROUND))
    level = points[ground, :3] @ turn.T
    usable = np.isfinite(level).all(axis=1)
    ground, level = ground[usable], level[usable]
    is_road = labels[ground] == ROAD
    if is_road.all() or not is_road.any():
        return []
    values = (is_road if scores is None else scores[ground]).astype(np.float32)
    parts = []
    for corner, rows in _tiles(level[:, :2] / CELL):
        parts += _pieces(level[rows], values[rows], corner)
    back = np.linalg.inv(turn).T
    return [line @ back for line in lines.finish(parts, lines.LineOptions())]


def _tiles(cells: NDArray[np.float64]) -> Iterator[tuple[NDArray[np.float64], NDArray[np.intp]]]:
    """Each tile's corner, in cells, and the rows of the points on it, its rim included."""
    tiles = np.floor(cells / TILE).astype(np.int64)
    order = np.lexsort(tiles.T)
    starts = np.flatnonzero(np.diff(tiles[order], axis=0).any(axis=1)) + 1
    held = {tuple(tiles[rows[0]].tolist()): rows for rows in np.split(order, starts)}
    for x, y in held:
        around = [(x + right, y + above) for right in (-1, 0, 1) for above in (-1, 0, 1)]
        rows = np.concatenate([held[tile] for tile in around if tile in held])
        corner = np.array([x, y], np.float64) * TILE - RIM
        inside = cells[rows] - corner
        yield corner, rows[((inside >= 0) & (inside < TILE + 2 * RIM)).all(axis=1)]


def _pieces(
    level: NDArray[np.float64], scores: NDArray[np.float32], corner: NDArray[np.float64]
) -> list[Line]:
    columns, rows = (level[:, :2] / CELL - corner).T.astype(np.uint32) * PLACE_STEPS
    base = level[:, 2].min()
    labels, heights = np.full(len(level), ROAD, np.uint8), (level[:, 2] - base).astype(np.float32)
    cells = core.ground_means(rows << 16 | columns, labels, scores, heights, TILE + 2 * RIM)
    found = contours.trace(contours.Cells(*cells), LEAST_CONTRAST, RIM)
    # To a millimetre, since tiles sum their points in different orders.
    xy = ((found.places + corner) * CELL).round(3)
    linked = found.linked & (np.hypot(*np.diff(xy, axis=0).T) < LONGEST_GAP)
    return lines.pieces(np.column_stack([xy, found.heights + base]), linked)
