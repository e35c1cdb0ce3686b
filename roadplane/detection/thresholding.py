"""The single-plane methods as detectors: ground is whatever lies within a threshold of the plane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection import single_plane
from roadplane.detection.frame.decision import Frame
from roadplane.detection.frame.sample import Sample, valid_points
from roadplane.detection.ground import grid
from roadplane.detection.surface import PlaneSurface, ScanSurface, Surface
from roadplane.geometry import Vector, dot
from roadplane.labels import INVALID

# Metres. A plane may float above the road, so only points farther from it than this tell up from down.
CLEARANCE = 0.5


def find(
    points: NDArray[Any], sample: Sample, frame: Frame, settings: Settings
) -> tuple[Vector, NDArray[np.uint8], NDArray[np.float32], Surface, NDArray[Any]]:
    """The plane in the sample's frame, the labels, the heights, the surface, and each point's place."""
    valid = valid_points(points)
    # Lifted from the sensor, as in the papers. From a distant origin, all points would look alike.
    seen_from = np.array(sample.outside(frame.view.place)).round(9)
    usable = ((points[valid] - seen_from) * sample.metres).astype(points.dtype)
    fitted = single_plane.fit_plane(usable, settings.method)
    side = -1 if _faces_down(fitted.coefficients, fitted.distance(usable), frame, settings) else 1
    *normal, offset = (side * value for value in fitted.coefficients)
    plane = [*normal, offset - dot(normal, frame.view.place)]

    if frame.scene == "map":
        surface = PlaneSurface(sample.to_input(plane), sample.metres)
        heights = np.full(len(points), np.nan, np.float32)
        heights[valid] = surface.height_of(points[valid])
        labels = np.where(valid, np.abs(heights) < settings.threshold, np.uint8(INVALID))
        return plane, labels, heights, surface, points.copy()
    cells = grid.lay(sample, frame.view, plane)
    binned = cells.sort(points, sample.reach)
    on_plane = np.abs(binned.heights) < settings.threshold
    seen = np.zeros(binned.lowest.shape, bool)
    seen.put(cells.cells_of(binned.places[on_plane]), True)
    labels = np.where(np.isnan(binned.heights), np.uint8(INVALID), on_plane)
    flat = ScanSurface(cells, np.zeros_like(binned.lowest), seen)
    return plane, labels, binned.heights, flat, binned.places


def _faces_down(plane: Vector, distances: NDArray[np.float64], frame: Frame, settings: Settings) -> bool:
    """`plane` counts from the viewpoint, and faces it."""
    if frame.scene == "map" or settings.up_direction():
        return dot(plane, frame.up) < 0
    under, over = np.count_nonzero(distances < -CLEARANCE), np.count_nonzero(distances > CLEARANCE)
    if frame.view.is_sensor and plane[3] > CLEARANCE:
        return False
    return bool(under > over) if under + over > len(distances) / 50 else dot(plane, frame.up) < 0
