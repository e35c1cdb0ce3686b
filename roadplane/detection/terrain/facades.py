"""Walls and hedges whose foot a vehicle never saw. Their lowest points are not the ground's.

From above they are lines, as the far rings of the ground are. Only the rings go on from its open areas.
Lengths are metres.
"""

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain.squares import Squares, contents_of
from roadplane.detection.terrain.surface import BAND, SLOPES
from roadplane.detection.terrain.tiles import Table

# Seen from the side, a district five blocks wide has this share of its squares in lines, and so many more
# than a plot's corners give, though its points are crowded into squares by the dozen. From the air it is
# either full or sparse.
IN_LINES, CORNERS, CROWDED, BLOCK = 0.02, 12, 10, 16.0
# Blocks from such a district within which its vehicle may have seen a wall.
IN_SIGHT = 6
# A square's contents are lower than this if it is bare. Among 25, open ground has so many such, and its edge
# has fewer of any height than this.
TALL, OPEN, INLAND = 0.6, 16, 23
# Ground goes on over these gaps in turn, to what is no more than a step higher.
GAPS, STEP = (3, 3, 3, 6, 6, 12, 24), 0.1
# It keeps the slope of the district, and if bare may rise by this grade more. Places are shrunk so many
# times, so that a vertex's slope reaches as much further.
GRADE, SHRINKING = 0.02, 4
# Squares each way within which a wood's floor has no gaps, and a sparse survey nothing tall.
ABOUT = 5
# The widest band at that edge, if tall and if bare. A wider one would take in the feet of things.
BANDS = 0.04, 0.12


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
    tall = squares.greatest(z + contents["top"]) + squares.greatest(-z) > TALL
    bare = ground & ~tall
    sure = bare & (squares.held_about(bare, 2) >= OPEN)
    sure |= (Squares(cells, ABOUT).held_about(bare, 2) == 25) & (squares.held_about(tall, ABOUT) == 0)
    sure |= squares.held_about(ground, ABOUT) > 0.97 * (2 * ABOUT + 1) ** 2
    in_sight = blocks.held_about(from_side, IN_SIGHT) > 0
    if not (sure := ground & (sure | ~in_sight)).any():
        return
    slopes, at_edge = blocks.planes(cells, sure, 2)[0], in_sight & (squares.held_about(ground, 2) < INLAND)
    vertices[at_edge, SLOPES] = slopes[at_edge]  # their own lean towards the wall
    np.minimum(vertices[:, BAND], np.where(tall, *BANDS), out=vertices[:, BAND], where=at_edge & ~sure)
    rows, shrunk = np.flatnonzero(ground & ~sure), vertices.copy()
    shrunk[:, :2], shrunk[:, SLOPES] = cells[:, :2] / SHRINKING, slopes * SHRINKING
    sure &= (squares.held_about(sure, 1) < 9) | (squares.held_about(ground & ~sure, 1) > 0)  # its rim will do
    for gap in GAPS:
        beside = core.terrain_elevations(shrunk[rows, :2], shrunk[sure], gap / SHRINKING)
        sure[rows] = z[rows] < beside + STEP + gap * GRADE * bare[rows]
        rows = rows[~sure[rows]]
    floors = core.terrain_elevations(shrunk[rows, :2], shrunk[sure], np.inf)
    raised = z[rows] > floors + STEP / 2
    vertices[rows[raised], 2], vertices[rows[raised], BAND] = floors[raised], 0
