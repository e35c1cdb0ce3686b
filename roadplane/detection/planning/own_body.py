"""Which of a scan's non-ground points are on the vehicle that carries the sensor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.labelling import Placed
from roadplane.detection.surface import ScanSurface
from roadplane.labels import NON_GROUND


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


def eye_of(sensor_height: float) -> float:
    return OPTIONS.usual_height if sensor_height < OPTIONS.lowest_sensor else sensor_height


def of(placed: Placed) -> NDArray[np.bool_]:
    labels = placed.labels
    if box := placed.settings.vehicle_box():
        x, y, _ = placed.positions().T * placed.metres
        return np.asarray(
            (labels == NON_GROUND) & (x >= box[0]) & (x <= box[1]) & (y >= box[2]) & (y <= box[3])
        )
    body = np.zeros(len(labels), bool)
    if placed.sensor is not None and isinstance(placed.surface, ScanSurface):
        grid = placed.surface.grid
        near = grid.within(placed.places, FARTHEST)
        near = near[labels[near] == NON_GROUND]  # so that few are unwarped
        if len(near):
            offsets = placed.along(np.array(grid.axes), np.multiply(grid.foot, grid.metres), near)
            body[near] = find(offsets, labels[near], placed.height[near], placed.sensor_height)
    return body


def find(
    offsets: NDArray[np.floating],
    labels: NDArray[np.uint8],
    heights: NDArray[np.float32],
    sensor_height: float,
) -> NDArray[np.bool_]:
    """`offsets` are (N, 2+) metres from the sensor's axis."""
    eye = min(eye_of(sensor_height), 2.0)
    x, y = offsets.T[:2]
    ranges = np.sqrt(x * x + y * y)
    in_reach = ranges < OPTIONS.reach_share * eye + 2 * OPTIONS.cell
    near = np.flatnonzero(in_reach & (labels == NON_GROUND) & (heights < HIGHEST))
    ranges, heights = ranges[near], heights[near]
    half = int(OPTIONS.reach_share * eye / OPTIONS.cell) + 4
    columns, rows = ((along[near] / OPTIONS.cell + half).astype(np.intp) for along in (x, y))
    cells = rows * 2 * half + columns

    def holding(which: NDArray[np.bool_]) -> int:
        """A bit for each cell."""
        held = np.zeros(4 * half**2, bool)
        held[cells[which]] = True
        return int.from_bytes(np.packbits(held, bitorder="little").tobytes(), "little")

    lowest = np.full(4 * half**2, np.inf, np.float32)
    np.minimum.at(lowest, cells, heights)
    in_core = ranges < OPTIONS.core_share * eye
    unlike_a_body = (
        (ranges > OPTIONS.reach_share * eye)
        | (heights < OPTIONS.float_share * eye)
        | (~in_core & (heights - lowest[cells] > OPTIONS.thickness))
    )
    occupied = holding(np.ones(len(near), bool))
    body = occupied & ~_joined_to(holding(unlike_a_body), occupied, 2 * half)
    if eye < OPTIONS.lowest_car:
        body = _joined_to(holding(in_core) & body, body, 2 * half)
    found = np.zeros(len(offsets), bool)
    bits = np.frombuffer(body.to_bytes(half**2, "little"), np.uint8)
    found[near] = np.unpackbits(bits, bitorder="little").take(cells)
    return found


def _joined_to(seeds: int, cells: int, width: int) -> int:
    """The cells that a chain of touching ones joins to a seed. The outermost are empty."""
    while True:
        wider = seeds | seeds << width | seeds >> width
        if (grown := cells & (wider | wider << 1 | wider >> 1)) == seeds:
            return seeds
        seeds = grown
