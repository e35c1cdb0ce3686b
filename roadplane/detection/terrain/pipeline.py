"""A map in memory: points to cells, cells to the ground's vertices, and vertices to labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.terrain import steps
from roadplane.detection.terrain.classes import Marks
from roadplane.detection.terrain.options import TerrainOptions
from roadplane.detection.terrain.surface import VERTEX_COLUMNS, TerrainSurface
from roadplane.detection.terrain.tiles import Key, Tiling, box_of
from roadplane.labels import INVALID


@dataclass(frozen=True, eq=False)
class Terrain:
    labels: NDArray[np.uint8]
    """1 ground, 0 non-ground, 255 invalid."""
    heights: NDArray[np.float32]
    """Metres over the ground; NaN for an invalid point."""
    surface: TerrainSurface


def find_terrain(
    points: NDArray[Any],
    metres: float = 1.0,
    clearance: float = 0.08,
    tiling: Tiling | None = None,
    options: TerrainOptions | None = None,
    marks: Marks | None = None,
) -> Terrain:
    """The ground of (N, 3) float32 or float64 points whose z is up. `metres` is the length of their unit.

    Where the ground is dense and smooth, what stands more than `clearance` metres over it is non-ground.
    Raises `NoGroundError` if the points have no surface.
    """
    points = points if points.flags.aligned else points.copy()
    options = replace(options or TerrainOptions(), clearance=clearance)
    marks = marks or Marks()
    cells = steps.summarise(points, metres, marks)
    if tiling is None:
        left, bottom = np.floor(box_of(cells)[0]) if len(cells) else (0, 0)
        tiling = Tiling(corner=(float(left), float(bottom)))
    if len(cells) and tiling.holds((0, 0), box_of(cells)).all():
        tiled = {(0, 0): cells}
    else:
        tiled = {key: cells.take(rows, axis=0) for key, rows in tiling.group(cells).items()}
    del cells
    found = {key: steps.find_vertices(tiling, key, tiled.get, options, marks.is_whole) for key in tiled}
    del tiled
    if not any(map(len, found.values())):
        steps.require_ground(on_ground=0)
    landmarks = np.concatenate([steps.thin(vertices) for vertices in found.values()])

    def label(key: Key, rows: Any) -> tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.int64]]:
        own, vertices = points[rows], tiling.window(key, found.get, VERTEX_COLUMNS)
        answer = steps.label(own, metres, vertices, landmarks, marks.of(rows))
        return *answer, steps.count_layers(own, metres, *answer, vertices)

    if len(found) == 1:
        labels, heights, layers = label(next(iter(found)), slice(None))
    else:
        labels, heights = np.full(len(points), INVALID, np.uint8), np.full(len(points), np.nan, np.float32)
        layers = np.zeros(2, np.int64)
        for key, rows in tiling.group(points, metres).items():
            if key in found:
                labels[rows], heights[rows], counted = label(key, rows)
                layers += counted
    steps.require_ground(*layers[: 1 if marks.is_whole else 2])
    return Terrain(labels, heights, TerrainSurface(tiling, tuple(found.items()), metres))
