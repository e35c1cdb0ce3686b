"""Steep woods at the edge of the data. Opening takes them for a ridge, and growth finds too little ground."""

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain.squares import Squares
from roadplane.detection.terrain.tiles import Table

# Metres: the width of that edge, and of the squares whose lowest seeds, so many each way, give the hillside.
EDGE, SIDE, REACH = 12.0, 3.0, 2
# Its least slope, and the least share of its seeds that have something over them.
STEEP, WOODED = 0.5, 0.4


def survivors(
    seeds: Table, sound: NDArray[np.bool_], covered: NDArray[np.bool_], numbers: "core.Options"
) -> NDArray[np.bool_]:
    """The covered seeds there that survive opening once the hillside is taken from their heights."""
    squares = Squares(seeds, EDGE)
    found = (squares.held_about(slice(None), 1) < 9) & (squares.sums_about(covered - WOODED, 1) > 0)
    if not len(rows := np.flatnonzero(sound & (squares.held_about(found, 1) > 0))):
        return np.zeros_like(found)
    near, small = seeds[rows], Squares(seeds[rows], SIDE)
    slopes, heights = small.planes(near, small.lowest(near[:, 2], sound[rows]), REACH)
    level = core.Network(np.column_stack([near[:, :2], heights]))
    found[rows] &= level.survive_opening(~sound[rows], numbers) & (np.hypot(*slopes.T) > STEEP)
    return np.asarray(found & sound & covered)
