"""Where on a grid the road meets other ground."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core

Field = NDArray[np.float32]

# Unseen cells take the local mean of the seen ones, so that a contour runs on from ring to ring.
# For each step: the cells in a block, and the weight of the step before.
FILLING = ((8, 0.1), (4, 0.1), (2, 0.1), (1, 0.02))


class Cells(NamedTuple):
    seen: Field
    """1 for a cell that holds ground, and 0 for the others."""
    scores: Field
    heights: Field
    """The ground's means."""
    tops: Field
    """The height of what stands in each cell."""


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
    filled: Field | float = 0.0
    for block, inertia in FILLING:
        filled = core.smooth_field(cells.scores, cells.seen, filled, block, np.inf, inertia)
    table = core.drive_trace(np.asarray(filled), cells.seen, cells.scores, cells.heights, rim)
    table = table[table[:, 3] > least_contrast]
    return Crossings(table[:, :2], table[:, 2], table[1:, 4] == table[:-1, 4])
