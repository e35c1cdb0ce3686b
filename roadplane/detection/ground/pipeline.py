"""A scan's ground, from its plane: cells, the surface, and each point's label and height."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.frame.sample import Sample
from roadplane.detection.frame.upright import Viewpoint
from roadplane.detection.ground import following, grid, labelling, obstacles
from roadplane.detection.surface import ScanSurface
from roadplane.geometry import Vector, distance_to

# Metres. Ground lower than this over the plane may be seen from above, wherever the origin is.
LOWEST_EYE = 1.5


class Ground(NamedTuple):
    surface: ScanSurface
    places: NDArray[np.uint32]
    """Each point's place on the surface's grid."""
    labels: NDArray[np.uint8]
    """All ground has label 1."""
    heights: NDArray[np.float32]
    """Metres above the surface."""
    tops: NDArray[np.float32]
    """Each cell's greatest height over the plane."""


def find(points: NDArray[Any], sample: Sample, view: Viewpoint, plane: Vector, clearance: float) -> Ground:
    cells = grid.lay(sample, view, plane)
    reach = None if sample.all_valid else sample.reach
    placement = cells.foot, cells.turn, reach, cells.shape, grid.OPTIONS.headroom
    eye = max(distance_to(plane, view.place), LOWEST_EYE)
    options = _options_for(cells.zoom, clearance, following.OPTIONS, obstacles.OPTIONS, labelling.OPTIONS)
    places, labels, heights, tops, elevations, seen = core.find_ground(points, *placement, eye, *options)
    return Ground(ScanSurface(cells, elevations, seen), places, labels, heights, tops)


@lru_cache(64)
def _options_for(
    zoom: float,
    clearance: float,
    surface: following.SurfaceOptions,
    low: obstacles.ObstacleOptions,
    bands: labelling.LabelOptions,
) -> tuple[following.SurfaceOptions, obstacles.ObstacleOptions, labelling.LabelOptions]:
    """A street's options, scaled to a scene and a clearance."""
    return (
        following.options_for(zoom, clearance, surface),
        obstacles.options_for(zoom, clearance, low),
        labelling.options_for(zoom, clearance, bands),
    )
