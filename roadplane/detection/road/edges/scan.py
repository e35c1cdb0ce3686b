"""A scan's edges. They run on between its rings, and straight on behind parked cars."""

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.ground.grid import Grid
from roadplane.detection.road.edges import contours, lines
from roadplane.detection.road.edges.lines import Line
from roadplane.detection.surface import ScanSurface

# Metres. A line crosses any gap as short as the first, such as a pole's shadow. Further out it crosses one as
# long as those between rings: this share of the range, up to the last.
SLIGHT, SHARE_OF_RANGE, LONGEST = 1.0, 0.2, 6.0
# Two lines are one across a shadow if each points at the other, within so much and that share of it.
LONGEST_SHADOW, ASIDE, ASIDE_SHARE = 15.0, 0.3, 0.2
# The network's score steps at a kerb that it sees, and fades where it guesses.
LEAST_CONTRAST = 0.7
# The network's outline is smooth already, but rings are sparser with range.
LINES = lines.LineOptions(smoothing=0.35, doubling_range=10.0)
# So many vertices give the heading of a line's end, if they span so many metres.
HEADING, SHORTEST = 14, 1.0
# A shadow is looked into at these shares of its length, so many metres outside the line.
ALONG, OUTSIDE = np.linspace(0.1, 0.9, 9)[:, None], 0.7


def of_scan(
    surface: ScanSurface,
    places: NDArray[np.uint32],
    labels: NDArray[np.uint8],
    scores: NDArray[np.float32],
    heights: NDArray[np.float32],
) -> list[Line]:
    """In the input's frame and unit."""
    grid = surface.grid
    cells = contours.Cells(*core.ground_means(places, labels, scores, heights, grid.shape.side))
    found = contours.trace(cells._replace(heights=cells.heights + surface.elevations), LEAST_CONTRAST)
    level = grid.unwarp(*found.places.T)
    gaps, ranges = np.hypot(*np.diff(level, axis=0).T), np.hypot(*level.T)
    nearer = np.minimum(ranges[1:], ranges[:-1])
    widest = np.clip(SHARE_OF_RANGE * nearer, SLIGHT / grid.zoom, LONGEST)
    parts = lines.pieces(np.column_stack([level, found.heights]), found.linked & (gaps < widest))
    parts += _across_shadows(parts, cells, grid) if parts else []
    turn, foot = np.array(grid.axes) / grid.metres, np.array(grid.foot)
    return [line @ turn + foot for line in lines.finish(parts, LINES, grid.zoom)]


def _across_shadows(parts: list[Line], cells: contours.Cells, grid: Grid) -> list[Line]:
    """Straight pieces from the end of one part to the start of the nearest that is in line with it."""
    marks = np.array([part[[0, min(HEADING, len(part)) - 1, -min(HEADING, len(part)), -1]] for part in parts])
    starts, after, before, ends = (marks[..., 0] + 1j * marks[..., 1]).T * grid.zoom
    gaps, told = starts - ends[:, None], np.abs(ends - before) > SHORTEST
    # Each gap along and across the heading of the end that it leaves, and of the start that it meets.
    leaves = gaps * np.exp(-1j * np.angle(ends - before))[:, None]
    meets = gaps * np.exp(-1j * np.angle(after - starts))
    most = ASIDE + ASIDE_SHARE * np.abs(gaps)
    fits = (leaves.real > 0) & (meets.real > 0) & (told | told[:, None])
    fits &= (np.abs(leaves.imag) * told[:, None] < most) & (np.abs(meets.imag) * told < most)
    lengths = np.where(fits & (np.abs(gaps) < LONGEST_SHADOW), np.abs(gaps), np.inf)
    lengths[starts == ends] = lengths[:, starts == ends] = np.inf  # loops
    is_nearest = lengths == np.minimum(lengths.min(axis=0), lengths.min(axis=1, keepdims=True))
    i, j = np.nonzero(is_nearest & (lengths < np.inf))
    # Road that is seen on the outer side is the mouth of another street.
    outside = (ends[i] + gaps[i, j] * (ALONG - OUTSIDE * 1j / lengths[i, j])) / grid.zoom
    side, cell, doubling = grid.shape
    at = outside / (cell * (1 + np.abs(outside) / doubling)) + side / 2 * (1 + 1j)
    is_road = cells.scores.take(at.imag.astype(np.intp) * side + at.real.astype(np.intp), mode="clip") > 0.5
    return list(np.stack([marks[i, -1], marks[j, 0]], axis=1)[is_road.mean(axis=0) < 0.25])
