"""A sweep takes time, in which the sensor moves. Its points' times tell where each was taken from."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.scan import Scan

# What drivers call a point's time.
NAME = re.compile(
    r"(?i)(scalar_)?(t|(gps|offset|point|rel(ative)?)?_?time_?(stamp|offset)?s?|offset)[ _]?\(?([mun]?s)?\)?"
)
# Seconds that a sweep may last. They span less than a thousandfold, so a sweep's length tells its unit.
SHORTEST, LONGEST = 0.005, 0.55
# A pose that is more seconds away than this says nothing of the motion within a sweep.
FARTHEST = 0.6
# Metres. Less motion, of a point 20 m away, is not worth detecting again for.
LEAST, RANGE = 0.03, 20.0
# Of so many points, those within this many radians of elevation are one beam's.
SAMPLE, BEAM, SHARPER = 4000, math.radians(0.1), 1.1


class Times(NamedTuple):
    offsets: NDArray[np.float32]
    """Each point's, in seconds after the instant that the scan's pose is taken to be for."""
    span: float
    is_ahead: bool
    """Whether the sweep comes after that instant, and not before it."""
    instant: float | None
    """In seconds, where the scan has a clock."""


def times_of(scan: Scan) -> Times | None:
    """The instant is the scan's stamp, or the zero of times that count from it, or else the first point's."""
    for name, values in scan.fields.items():
        if not (NAME.fullmatch(name) and values.ndim == 1 and values.dtype.kind in "fiu"):
            continue
        first, last = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if first == 0 and last > 1e9:  # an organised cloud's missing returns have no time
            values = np.where(values == 0, np.nan, values)
            first = float(np.fmin.reduce(values))
        unit = next((one for one in (1, 1e-3, 1e-6, 1e-9) if SHORTEST < (last - first) * one < LONGEST), 0)
        if not unit:
            continue
        start, end, stamp = first * unit, last * unit, scan.stamp / 1e9 if scan.stamp else None
        zero = next((one for one in (stamp, 0) if one is not None and abs(one - start) < LONGEST), start)
        offsets = np.nan_to_num((values * unit - zero).astype(np.float32), copy=False)
        return Times(offsets, end - start, start + end > 2 * zero, stamp or zero or None)
    return None


def corrected(
    points: NDArray[Any], times: Times, step: NDArray[Any], seconds: float, metres: float
) -> NDArray[Any] | None:
    """For a sensor that makes `step`, in metres, in so many seconds. None where there is nothing to do."""
    if not times.span / 2 < abs(seconds) < FARTHEST:
        return None
    spin, velocity = (step[:3, :3] - step[:3, :3].T) / 2 / seconds, step[:3, 3] / seconds
    if (math.hypot(*velocity) + RANGE * np.abs(spin).max()) * times.span < LEAST:
        return None

    def moved(every: int, sign: int) -> NDArray[Any]:
        """The turn in one sweep is small enough to be taken as linear. A missing return stays at zero."""
        some = points[::every]
        moves = some @ spin.T.astype(some.dtype) + (velocity / metres).astype(some.dtype)
        return np.asarray(some + moves * (sign * times.offsets[::every] * some.any(axis=1))[:, None])

    with np.errstate(invalid="ignore"):
        # A driver may have corrected it and kept the times. Undoing that brings the beams' cones back.
        every = 1 + len(points) // SAMPLE | 1
        if _sharpness(moved(every, -1)) > SHARPER * _sharpness(points[::every]):
            return None
        return moved(1, 1)


def _sharpness(points: NDArray[Any]) -> int:
    """How many pairs of points have one elevation."""
    elevations = np.arctan2(points[:, 2], np.hypot(points[:, 0], points[:, 1]))[points.any(axis=1)]
    counts = np.unique(np.round(elevations[np.isfinite(elevations)] / BEAM), return_counts=True)[1]
    return int(counts @ counts)
