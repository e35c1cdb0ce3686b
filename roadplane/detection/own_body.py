"""Which of a scan's non-ground points are on the vehicle that carries the sensor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class BodyOptions:
    """Lengths are metres, or where they are shares, of the sensor's height."""

    reach_share: float = 1.65
    """A body ends this near to the sensor's axis,"""
    float_share: float = 0.4
    """and shows nothing lower than this: the sensor sees only its top."""
    core_share: float = 0.35
    """Nothing else comes this near to the axis."""
    thickness: float = 0.35
    """A roof or a bonnet spans less height than this in a cell. A person spans more."""
    cell: float = 0.3
    lowest_car: float = 1.4
    """Under a lower sensor, only what joins the core is body, since a table's top looks like a bonnet."""
    lowest_sensor: float = 0.45
    usual_height: float = 1.7
    """An origin under `lowest_sensor` is taken for a car's own frame, with the sensor this high."""


OPTIONS = BodyOptions()
# Metres from the axis and the ground, beyond which no point matters.
FARTHEST, HIGHEST = 4.0, 3.0


def find(
    offsets: NDArray[np.float64], heights: NDArray[np.float32], sensor_height: float
) -> NDArray[np.bool_]:
    """`offsets` are (N, 2) metres from the sensor's axis, of non-ground points."""
    in_car_frame = sensor_height < OPTIONS.lowest_sensor
    eye = OPTIONS.usual_height if in_car_frame else min(sensor_height, 2.0)
    ranges = np.hypot(*offsets.T)
    near = np.flatnonzero(ranges < OPTIONS.reach_share * eye + 2 * OPTIONS.cell)
    ranges, heights = ranges[near], heights[near]
    half = int(OPTIONS.reach_share * eye / OPTIONS.cell) + 4
    columns, rows = (offsets[near] / OPTIONS.cell + half).astype(np.intp).T
    cells = rows * 2 * half + columns

    def holding(which: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.asarray(np.bincount(cells[which], minlength=4 * half**2).reshape(2 * half, -1) > 0)

    lowest = np.full(4 * half**2, np.inf, np.float32)
    np.minimum.at(lowest, cells, heights)
    in_core = ranges < OPTIONS.core_share * eye
    unlike_a_body = (
        (ranges > OPTIONS.reach_share * eye)
        | (heights < OPTIONS.float_share * eye)
        | (~in_core & (heights - lowest[cells] > OPTIONS.thickness))
    )
    occupied = holding(np.ones(len(near), bool))
    body = occupied & ~_joined_to(holding(unlike_a_body), occupied)
    if eye < OPTIONS.lowest_car:
        body = _joined_to(holding(in_core) & body, body)
    found = np.zeros(len(offsets), bool)
    found[near] = body.ravel()[cells]
    return found


def _joined_to(seeds: NDArray[np.bool_], cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The cells that a chain of touching ones joins to a seed. The outermost are empty."""
    while True:
        wider = seeds | np.roll(seeds, 1, 0) | np.roll(seeds, -1, 0)
        grown = cells & (wider | np.roll(wider, 1, 1) | np.roll(wider, -1, 1))
        if np.array_equal(grown, seeds):
            return seeds
        seeds = grown
