"""What the road network sees of a scan: the middle of its grid, with a few measurements in each cell."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.ground.pipeline import Ground

CHANNELS = ("points", "step", "rise", "height", "roughness", "brightness", "obstacle", "range")
# Cells a side. An input is MOST_INPUT * value / (|value| + its channel's scale).
WINDOW, MOST_INPUT = 144, 63


class Inputs(NamedTuple):
    image: NDArray[np.int8]
    """(WINDOW, WINDOW, CHANNELS)."""
    cells: NDArray[np.float32]
    """(4, k): for each cell of ground, its metres along the grid's axes, and its count of points."""
    answers: NDArray[np.int32]
    """Where each of those is among the network's answers."""


def measure(ground: Ground, intensity: NDArray[Any] | None, scales: Sequence[float]) -> Inputs:
    points = ground.places, ground.heights, ground.labels, _as_float32(intensity, ground)
    surface = ground.surface
    return Inputs(*core.road_inputs(*points, surface.elevations, ground.tops, surface.grid.shape, scales))


def _as_float32(intensity: NDArray[Any] | None, ground: Ground) -> NDArray[np.float32]:
    if intensity is None or intensity.ndim != 1 or intensity.dtype.kind not in "fiu":
        return np.broadcast_to(np.float32(0), ground.labels.shape)
    if intensity.dtype == np.float32 and intensity.flags.aligned:
        return intensity
    with np.errstate(over="ignore"):
        return intensity.astype(np.float32)
