"""Where a scan's sensor is, for scoring. No method under test takes part in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.scan import Scan

# Metres. No sensor is this far from the middle of its own scan, so such an origin is a map's.
FARTHEST_SENSOR = 100.0
# Metres. Beyond this a coordinate is a driver's mark for "no return".
FARTHEST_POINT = 1e9


def valid_points(points: NDArray[Any]) -> NDArray[np.bool_]:
    """Which points are returns: not NaN, infinite, absurdly far or (0, 0, 0)."""
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.abs(points[:, 0]) + np.abs(points[:, 1]) + np.abs(points[:, 2])
    return np.asarray((size > 0) & (size < FARTHEST_POINT))


def viewpoint(scan: Scan) -> tuple[float, float, float]:
    """The place that the file states; or the origin; or, in map coordinates, the scan's middle."""
    if scan.viewpoint is not None and scan.viewpoint[:3, 3].any():
        x, y, z = scan.viewpoint[:3, 3].tolist()
        return x, y, z
    few = scan.points[:: 1 + len(scan.points) // 1000]
    few = few[valid_points(few)]
    x, y, z = np.median(few, axis=0).tolist() if len(few) else (0.0, 0.0, 0.0)
    return (x, y, z) if x * x + y * y + z * z > FARTHEST_SENSOR**2 else (0.0, 0.0, 0.0)


def about(points: NDArray[Any], sensor: tuple[float, float, float]) -> NDArray[np.float64]:
    """The points less the sensor's position, with NaN for invalid ones."""
    # In this order each coordinate is contiguous, which makes every later pass several times quicker.
    moved = np.array(points, np.float64, order="F")
    invalid = ~valid_points(moved)
    if any(sensor):
        moved -= sensor
    if invalid.any():
        moved[invalid] = np.nan
    return moved
