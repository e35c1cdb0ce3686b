"""Which non-ground points are on the road: traffic, loads and holes, not the walls and trees beside it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from roadplane.detection.planning.occupancy import DEPTH
from roadplane.labels import NON_GROUND, OTHER_GROUND, ROAD

# Metres.
CELL = 0.3
NEAR = 2.0
"""No road is seen under a car, so the nearest ground within this stands for it."""
LONGEST = 20.0
"""No vehicle is longer. What is, is a wall or a barrier, of which only the road's side is seen."""
OVERHEAD, TALLEST = 2.5, 4.2
"""What starts above the first hangs over the road. What starts below goes on up to a lorry's roof."""
MOST_SIDE = 3000  # cells


def on_the_road(levelled: NDArray[Any], labels: NDArray[Any], height: NDArray[Any]) -> NDArray[np.bool_]:
    """Touching cells of non-ground make one thing, which is on the road if most of them are."""
    found = np.zeros(len(labels), bool)
    road = levelled[labels == ROAD, :2]
    if not len(road):
        return found
    low, high = road.min(axis=0) - LONGEST, road.max(axis=0) + LONGEST
    cell = max(CELL, (high - low).max() / MOST_SIDE)
    rows = np.flatnonzero(
        ((levelled[:, :2] >= low) & (levelled[:, :2] < high)).all(axis=1)
        & (height > -DEPTH)
        & (height < TALLEST)
    )
    shape = ((high - low) / cell + 1).astype(np.intp)
    cells = ((levelled[rows, :2] - low) / cell).astype(np.intp) @ (shape[1], 1)
    labels, height = labels[rows], height[rows]

    def counts(which: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.bincount(cells[which], minlength=shape.prod()).reshape(shape)

    roads, others = counts(labels == ROAD), counts(labels == OTHER_GROUND)
    occupied = counts((labels == NON_GROUND) & (height < OVERHEAD)) > 0
    gaps, nearest = ndimage.distance_transform_edt(roads + others == 0, return_indices=True)
    over_road = (roads > others)[tuple(nearest)] & (gaps * cell < NEAR)
    things, count = ndimage.label(occupied, np.ones((3, 3)))
    is_on = np.zeros(count + 1, bool)
    for number, box in enumerate(ndimage.find_objects(things), 1):
        if np.hypot(*things[box].shape) * cell < LONGEST:
            is_on[number] = over_road[box][things[box] == number].mean() > 0.5
    found[rows] = is_on[things.ravel()[cells]] & (labels == NON_GROUND)
    return found
