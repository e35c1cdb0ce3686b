"""What the road network sees of a scan: the middle of its grid, with a few measurements in each cell."""

from collections.abc import Sequence
from typing import NamedTuple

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


def measure(ground: Ground, intensity: NDArray[np.float32] | None, scales: Sequence[float]) -> Inputs:
    intensity = np.zeros_like(ground.heights) if intensity is None else intensity
    points = ground.places, ground.heights, ground.labels, intensity
    surface = ground.surface
    return Inputs(*core.road_inputs(*points, surface.elevations, ground.tops, surface.grid.shape, scales))
