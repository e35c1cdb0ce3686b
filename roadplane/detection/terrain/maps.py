"""A map's ground, from the terrain filter, and the plane that most of it lies on."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.frame import plane
from roadplane.detection.frame.sample import SIZE, Sample
from roadplane.detection.surface import Surface, TurnedSurface
from roadplane.detection.terrain import find_terrain
from roadplane.detection.terrain.classes import Marks
from roadplane.geometry import Vector, from_level, level_axes


class MapGround(NamedTuple):
    plane: Vector
    """In the sample's frame."""
    labels: NDArray[np.uint8]
    heights: NDArray[np.float32]
    surface: Surface


def find(points: NDArray[Any], sample: Sample, up: Vector, clearance: float, marks: Marks) -> MapGround:
    axes = level_axes(up)
    turn, is_level = np.array(axes), up[2] == 1
    if not is_level:
        with np.errstate(invalid="ignore", over="ignore"):
            points = points @ turn.T
    terrain = find_terrain(points, sample.metres, clearance, marks=marks)
    vertices = terrain.surface.vertices
    ground = (vertices[:: 1 + len(vertices) // SIZE] - turn @ sample.centre) * sample.metres
    fitted = from_level(plane_of(np.ascontiguousarray(ground.T, dtype=np.float32)), axes)
    surface = terrain.surface if is_level else TurnedSurface(terrain.surface, turn)
    return MapGround(fitted, terrain.labels, terrain.heights, surface)


def plane_of(rows: NDArray[np.float32]) -> Vector:
    """DPCP's plane, unless that slants between terraces and one of them fits better."""
    cells, middle = plane.Underfoot(rows, level_axes((0, 0, 1)), (0, 0, 0)), float(np.median(rows[2]))
    layers = [rows, *(rows.compress(half, axis=1) for half in (rows[2] < middle, rows[2] > middle))]
    # A map has no sensor for its points to be near.
    fits = [plane.fit(rows, 1), *(plane.fit(layer, 1, may_tilt=False) for layer in layers)]

    def merit(fitted: Vector) -> float:
        return cells.scored(fitted, 1).closeness / (1 + math.acos(min(1, fitted[2])))

    return max(filter(None, fits), key=merit, default=(0, 0, 1, -middle))
