"""A scan's ground, from its plane: cells, hills, smoothing, low obstacles, labels."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core, numbers_of
from roadplane.detection.frame.cloud import Viewpoint
from roadplane.detection.frame.sample import Sample
from roadplane.detection.ground import grid
from roadplane.detection.ground.options import GroundOptions
from roadplane.detection.surface import ScanSurface
from roadplane.geometry import Vector, distance_to

OPTIONS = GroundOptions()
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
    laid = grid.lay(sample, view, plane)
    options, numbers = _prepared(OPTIONS, laid.zoom, clearance)
    reach = None if sample.all_valid else sample.reach
    eye = max(distance_to(plane, view.place), LOWEST_EYE)

    cells = core.bin_points(points, laid.foot, laid.turn, reach, laid.shape, numbers)
    surface = cells.trace_hills(eye, numbers)
    cells.smooth(surface, options.coarse)
    stiff = cells.copy_of(surface)

    # The surface follows kerbs and banks, and so would climb a pallet too.
    cells.smooth(surface, options.fine)
    cells.climb_slopes(surface, eye, numbers)
    cells.smooth(surface, options.filling)

    # The stiff one cannot, so low things and holes stand out from it.
    cells.smooth(stiff, options.stiffening)
    patches = cells.outline_patches(surface, stiff, numbers)
    cells.smooth_without(patches, stiff, options.refitting)
    obstacles = cells.find_obstacles(patches, surface, stiff, options.surroundings, numbers)

    elevations, seen, places, labels, heights, tops = cells.label(surface, obstacles, numbers)
    return Ground(ScanSurface(laid, elevations, seen), places, labels, heights, tops)


@lru_cache(64)
def _prepared(street: GroundOptions, zoom: float, clearance: float) -> tuple[GroundOptions, "core.Options"]:
    options = street.scaled(zoom, clearance)
    return options, numbers_of(options)
