"""Whether a sensor is still where its mounting says."""

import math
from collections import deque

import numpy as np

from roadplane.detection.drive import calibration
from roadplane.detection.drive.mounting import Mounting
from roadplane.detection.drive.outline import Array
from roadplane.detection.result import Result
from roadplane.geometry import Plane

# Degrees. A knock of 1° is to show, though it is measured a little short.
KNOCKED = 0.75
# Tilt is a median over so many scans, which outlasts a hump or a dab of the brakes. Yaw is over so many legs.
SCANS, LEGS, FEWEST = 50, 12, 8


class Watch:
    def __init__(self, mounting: Mounting) -> None:
        self._mounting, self._axes = mounting, mounting.matrix()[:3, :3]
        self._ups: deque[Array] = deque(maxlen=SCANS)
        self._travel = calibration.Travel(LEGS)

    def warning(self, result: Result, pose: Array | None, fits: bool) -> str | None:
        """Take the next scan, as `Calibrator.add` does. Yaw is watched only with poses."""
        if (outline := calibration.outline_of(result)) is None:
            return None
        place = calibration.Place.of(result, outline, pose, 0)
        plane = calibration.under_wheels(place, calibration.straight(place, self._axes[0]))
        # Knocked far enough, it no longer sees the tracks.
        if plane is not None or result.plane.normal @ self._axes[2] < math.cos(math.radians(5)):
            self._ups.append(result.plane.normal if plane is None else plane[:3])
        self._travel.add(outline, pose, fits)
        if len(self._ups) >= FEWEST:
            x, y, z = self._axes @ np.median(self._ups, axis=0)
            if (tilt := math.degrees(math.atan2(math.hypot(x, y), z))) > KNOCKED:
                return f"the sensor is tilted by {tilt:.1f}° from its mounting"
        if self._mounting.yaw is not None and len(self._travel.legs) >= FEWEST:
            yaw, spread = self._travel.yaw(Plane(self._axes[2], 0))
            # It may be reversing.
            if (turn := abs(math.remainder(yaw - self._mounting.yaw, 180))) > max(KNOCKED, spread):
                return f"the sensor is turned by {turn:.1f}° from its mounting"
        return None
