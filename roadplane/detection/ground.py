"""A scan's ground, from its plane: cells, the surface, and each point's label and height."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection import grid, labelling
from roadplane.detection.sample import Sample
from roadplane.detection.surface import ScanSurface
from roadplane.detection.upright import Viewpoint
from roadplane.geometry import Vector, distance_to


class Ground(NamedTuple):
    surface: ScanSurface
    places: NDArray[np.uint32]
    """Each point's place on the surface's grid."""
    labels: NDArray[np.uint8]
    """All ground has label 1."""
    heights: NDArray[np.float32]
    """Metres above the surface."""
    lowest: NDArray[np.float32]
    tops: NDArray[np.float32]
    """Each cell's, over the plane."""


def find(points: NDArray[Any], sample: Sample, view: Viewpoint, plane: Vector, clearance: float) -> Ground:
    cells = grid.lay(sample, view, plane)
    binned = cells.sort(points, sample.reach)
    bands = labelling.bands(cells, binned, distance_to(plane, view.place), clearance)
    labels, heights = labelling.label_reusing_heights(binned, bands)
    surface = ScanSurface(cells, bands.elevations, bands.seen)
    return Ground(surface, binned.places, labels, heights, binned.lowest, binned.tops)
