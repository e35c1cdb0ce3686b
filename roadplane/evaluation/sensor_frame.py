"""A scan about its sensor, which ranges count from and which the peers expect at the origin."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection.frame import decision as frame
from roadplane.detection.frame import sample
from roadplane.errors import RoadplaneError
from roadplane.scan import Scan

Place = tuple[float, float, float]


def locate(scan: Scan, settings: Settings) -> tuple[Place, bool]:
    """Where `detect` looks from in a scan in metres, and whether that is the sensor or only its middle."""
    try:
        drawn = sample.draw(np.require(scan.points, requirements="A"), 1.0)
        view = frame.locate(drawn, scan, replace(settings, unit="m")).view
    except RoadplaneError:  # other methods may yet make something of the scan
        return (0.0, 0.0, 0.0), False
    x, y, z = np.round(drawn.outside(view.place), 9).tolist()
    return (x, y, z), view.is_sensor


def about(points: NDArray[Any], sensor: Place) -> NDArray[np.float64]:
    """The points less the sensor's position, with NaN for invalid ones."""
    # In this order each coordinate is contiguous, which makes every later pass several times quicker.
    moved = np.array(points, np.float64, order="F")
    invalid = ~sample.valid_points(moved)
    if any(sensor):
        moved -= sensor
    if invalid.any():
        moved[invalid] = np.nan
    return moved
