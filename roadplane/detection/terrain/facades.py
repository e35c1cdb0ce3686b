"""Walls and hedges whose foot a vehicle never saw. Their lowest points are not the ground's.

From above they are lines of square metres with tall contents, and little beside them. Lengths are metres.
"""

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain.squares import Squares, contents_of
from roadplane.detection.terrain.surface import BAND, REACH, SLOPES
from roadplane.detection.terrain.tiles import Table

# Seen from the side, a district five blocks wide has this share of its squares in lines, and so many more
# than a plot's corners give, though its points are crowded into squares by the dozen. From the air it is
# either full or sparse.
IN_LINES, CORNERS, CROWDED, BLOCK = 0.02, 12, 10, 16.0
# A cell is in doubt if, so far each way, at most this share of the squares is filled, and this share of those
# is so tall.
ABOUT, MOST_FILLED, LEAST_TALL, TALL = 5, 0.8, 0.3, 0.4
# It is ground still if open ground is this near, and no more than this lower.
NEAR, STEP = 8.0, 0.1


def discount(cells: Table, squares: Squares, vertices: Table, ground: NDArray[np.bool_]) -> None:
    """Sink such vertices to the open ground beside them, and let no point be ground on their account."""
    contents, z, blocks = contents_of(cells), cells[:, 2], Squares(cells, BLOCK)
    counts = contents["count"]
    in_square = squares.sums_about(counts, 0)
    from_side = blocks.sums_about(counts * (in_square - CROWDED), 2) > 0
    if from_side.any():
        in_line = squares.held_about(slice(None), 2) <= 10
        from_side &= blocks.sums_about(counts / in_square * (in_line - IN_LINES), 2) > CORNERS
    if not from_side.any():
        return
    filled = squares.held_about(slice(None), ABOUT)
    tall = squares.held_about(squares.greatest(z + contents["top"]) + squares.greatest(-z) > TALL, ABOUT)
    is_thin_and_tall = (filled <= MOST_FILLED * (2 * ABOUT + 1) ** 2) & (tall >= LEAST_TALL * filled)
    in_doubt = ground & from_side & is_thin_and_tall
    rows, sure = np.flatnonzero(in_doubt), vertices[ground & ~in_doubt]
    if len(sure):
        sure[:, SLOPES] = 0  # at the edge of open ground they lean towards the wall
        near, far = (core.terrain_elevations(cells[rows, :2], sure, reach) for reach in (NEAR, REACH))
        vertices[rows[~(z[rows] < near + STEP)], BAND] = 0
        raised = z[rows] > far + STEP
        vertices[rows[raised], 2], vertices[rows[raised], SLOPES] = far[raised], 0
