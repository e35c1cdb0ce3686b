"""Walls whose foot a vehicle never saw, as behind a hedge. Their lowest points are not the ground's.

From above, a facade is a line of square metres with tall contents, and nothing beside it.
"""

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.terrain.squares import Squares, contents_of
from roadplane.detection.terrain.tiles import Table

# Metres from a square to the edge of its window, and the share that a line takes up. A canopy fills it.
REACH, MOST_FILLED = 2, 0.4
# A tall square's points span so many metres, and are so many. A pulse through a tree gives fewer.
HEIGHT, FEWEST_POINTS = 1.0, 4
# The share and the number of tall squares along the line.
LEAST_TALL, SHORTEST = 0.3, 3


def find(cells: Table, squares: Squares) -> NDArray[np.bool_]:
    """Which of the cells, in their square metres, are at the bottom of a facade."""
    filled = squares.held_about(slice(None), REACH)
    thin = np.flatnonzero(filled <= MOST_FILLED * (2 * REACH + 1) ** 2)
    contents, heights, some = contents_of(cells[thin]), cells[thin, 2], Squares(cells[thin], 1.0)
    spans = some.greatest(heights + contents["top"]) + some.greatest(-heights)
    tall = np.zeros(len(cells), bool)
    tall[thin] = (spans > HEIGHT) & (some.sums_about(contents["count"], 0) >= FEWEST_POINTS)
    beside = squares.held_about(tall, REACH)
    return np.asarray(tall & (beside >= SHORTEST) & (beside > LEAST_TALL * filled))
