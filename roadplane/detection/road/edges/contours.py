"""Where on a grid the road meets other ground."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core

Field = NDArray[np.float32]

# Unseen cells take the local mean of the seen ones, so that a contour runs on from ring to ring.
# For each step: the cells in a block, and the weight of the step before.
FILLING = ((8, 0.1), (4, 0.1), (2, 0.1), (1, 0.02))
# The cells about a vertex, nearest first: along the way between the two that it parts, and across that.
ALONG = np.array([0, 1, 0, 1, 0, 1, -1, 2, -1, 2, -1, 2])[:, None]
ACROSS = np.array([0, 0, -1, -1, 1, 1, 0, 0, -1, -1, 1, 1])[:, None]


class Cells(NamedTuple):
    seen: Field
    """1 for a cell that holds ground, and 0 for the others."""
    scores: Field
    heights: Field
    """The ground's means."""


class Crossings(NamedTuple):
    """The contours' vertices that have both road and other ground seen beside them, in order."""

    places: NDArray[np.float64]
    """(n, 2) cells from the grid's corner: the column, then the row."""
    heights: NDArray[np.float64]
    """Of the road there."""
    linked: NDArray[np.bool_]
    """(n - 1,): whether each is on one contour with the next."""


def trace(cells: Cells, least_contrast: float, rim: int = 0) -> Crossings:
    """Where the score changes by less than `least_contrast` within a cell or two, no edge is seen.

    Contours stop `rim` cells from the grid's edge, where those of a neighbouring tile can take over.
    """
    from contourpy import FillType, LineType, SerialContourGenerator, ZInterp

    filled: Field | float = 0.0
    for block, inertia in FILLING:
        filled = core.smooth_field(cells.scores, cells.seen, filled, block, np.inf, inertia)
    field = np.asarray(filled)[rim : len(cells.seen) - rim + 1, rim : len(cells.seen) - rim + 1]
    columns, rows = (_about_road(field.max(axis=axis)) for axis in (0, 1))
    x, y = np.indices(field[rows, columns].shape, np.float64)[::-1]
    # `contour_generator` would first look for masked values, which takes longer than the tracing.
    generator = SerialContourGenerator(
        x, y, field[rows, columns], cast(Any, None), line_type=LineType.ChunkCombinedOffset,
        corner_mask=False, fill_type=FillType.OuterCode, quad_as_tri=False, z_interp=ZInterp.Linear,
    )  # fmt: skip
    (vertices,), (starts,) = cast(tuple[list[Any], list[Any]], generator.lines(0.5))
    if vertices is None:
        return Crossings(np.empty((0, 2)), np.empty(0), np.empty(0, bool))
    corner = rim + np.array([columns.start, rows.start])
    kept, places, heights = _between_seen_cells(cells, vertices + corner, least_contrast)
    contours = np.searchsorted(starts, kept, "right")
    # A loop is closed by its first vertex again, which need not be among those kept.
    firsts = np.flatnonzero(np.diff(contours, prepend=0))
    lasts = np.append(firsts, len(kept))[1:] - 1
    start, end = starts[contours[firsts] - 1], starts[contours[firsts]] - 1
    opened = (vertices[start] == vertices[end]).all(axis=1) & (kept[firsts] > start)
    order = np.insert(np.arange(len(kept)), lasts[opened] + 1, firsts[opened])
    return Crossings(places[order], heights[order], np.diff(contours[order]) == 0)


def _about_road(scores: Field) -> slice:
    road = np.flatnonzero(scores > 0.5)
    return slice(max(road[0] - 1, 0), road[-1] + 2) if len(road) else slice(0, 2)


def _between_seen_cells(
    cells: Cells, vertices: NDArray[np.float64], least_contrast: float
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """Which vertices have both road and other ground seen beside them, their places, and the road's height.

    Across unseen cells a contour wanders, so each is put between the nearest seen cell of either kind.
    """
    side, corners = len(cells.seen), (vertices + 1e-9).astype(np.intp)
    in_column = (vertices - corners)[:, 1] > 1e-9
    near = np.hstack([ACROSS * side + ALONG, ALONG * side + ACROSS]).take(in_column.view(np.int8), axis=1)
    near = np.minimum(near + corners @ (1, side), side * side - 1)
    seen, scores = cells.seen.take(near) > 0, cells.scores.take(near)
    road, other = seen & (scores > 0.5), seen & (scores <= 0.5)
    contrast = (scores * road).max(axis=0) - np.where(other, scores, 1).min(axis=0)
    kept = np.flatnonzero(road.any(axis=0) & other.any(axis=0) & (contrast > least_contrast))
    start, end = (near[kind[:, kept].argmax(axis=0), kept] for kind in (road, other))
    high, low = cells.scores.take(start), cells.scores.take(end)
    heights = cells.heights.take(start).astype(float)
    start, end = (np.column_stack(np.divmod(cell, side)[::-1]) + 0.5 for cell in (start, end))
    return kept, start + ((high - 0.5) / (high - low))[:, None] * (end - start), heights
