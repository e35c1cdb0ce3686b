"""A scan's edges. They run on between its rings, and stop at its shadows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.road.edges import contours, lines
from roadplane.detection.road.edges.lines import Line
from roadplane.detection.surface import ScanSurface


@dataclass(frozen=True)
class GapOptions:
    """Lengths are metres."""

    slight: float = 1.0
    """A line crosses any gap as short as this, such as a pole's shadow."""
    share_of_range: float = 0.3
    longest: float = 6.0
    """In plain view, it crosses one as long as those between rings."""
    lowest_screen: float = 0.2
    """Nothing lower blocks the view."""
    usual_eye: float = 1.7
    """The sensor's height where the origin is near the ground, and so is not the sensor."""
    lowest_eye: float = 0.45


OPTIONS = GapOptions()
# The network's score steps at a kerb that it sees, and fades where it guesses.
LEAST_CONTRAST = 0.7
# The network's outline is smooth already, but rings are sparser with range.
LINES = lines.LineOptions(smoothing=0.35, doubling_range=10.0)
# Shares of the way across a gap at which the view is tested, and of the way from the sensor to there.
ACROSS, OUTWARDS = np.array([0.25, 0.5, 0.75]), np.linspace(0, 1, 64)


def of_scan(
    surface: ScanSurface,
    places: NDArray[np.uint32],
    labels: NDArray[np.uint8],
    scores: NDArray[np.float32],
    heights: NDArray[np.float32],
    sensor_height: float,
) -> list[Line]:
    """In the input's frame and unit."""
    grid = surface.grid
    eye = sensor_height if sensor_height > OPTIONS.lowest_eye else OPTIONS.usual_eye
    cells = contours.Cells(*core.drive_cells(places, labels, scores, heights, grid.shape.side, eye))
    found = contours.trace(cells._replace(heights=cells.heights + surface.elevations), LEAST_CONTRAST)
    level = grid.unwarp(*found.places.T)
    gaps, ranges = np.hypot(*np.diff(level, axis=0).T), np.hypot(*level.T)
    nearer = np.minimum(ranges[1:], ranges[:-1])
    linked = found.linked & (gaps < OPTIONS.slight / grid.zoom)
    wide = np.flatnonzero(
        found.linked & ~linked & (gaps < np.minimum(OPTIONS.share_of_range * nearer, OPTIONS.longest))
    )
    linked[wide] = ~_is_hidden(found.places[wide], found.places[wide + 1], cells.tops, eye)
    parts = lines.pieces(np.column_stack([level, found.heights]), linked)
    turn, foot = np.array(grid.axes) / grid.metres, np.array(grid.foot)
    return [line @ turn + foot for line in lines.finish(parts, LINES, grid.zoom)]


def _is_hidden(
    starts: NDArray[np.float64], ends: NDArray[np.float64], tops: NDArray[np.float32], eye: float
) -> NDArray[np.bool_]:
    """Whether things stand in the sensor's way to most of each gap. Places are in cells."""
    middle = len(tops) / 2
    targets = (starts - middle).T[..., None] + (ends - starts).T[..., None] * ACROSS
    columns, rows = (targets[..., None] * OUTWARDS + middle).astype(np.intp)
    sight = np.maximum(eye * (1 - OUTWARDS), OPTIONS.lowest_screen)
    sight[OUTWARDS < 0.15] = np.inf  # the vehicle's own body
    blocked = (tops.take(rows * len(tops) + columns) > sight).any(axis=-1)
    return np.asarray(blocked.sum(axis=-1) > len(ACROSS) / 2)
