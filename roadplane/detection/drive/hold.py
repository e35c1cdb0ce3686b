"""A sensor is bolted on, so the scans before tell where the ground is in a view too narrow to tell itself."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from roadplane.config import Settings
from roadplane.detection.frame.decision import UPRIGHT, Z
from roadplane.detection.frame.tally import agree
from roadplane.detection.pipeline import detect, find
from roadplane.detection.result import Result
from roadplane.errors import NoGroundError
from roadplane.geometry import Vector, dot
from roadplane.labels import INVALID
from roadplane.scan import Scan

# A mounting is held while so many of the latest scans agree on it.
AGREEING, LATEST = 3, 5
# A scan that is this confident, with this share of the usual points, speaks for a sensor that has turned.
# So many of them may be overruled in a row.
SURE, WHOLE, OVERRULED = 0.9, 0.5, 2
# The held plane is borne out if this share of the points is ground, and under that share is buried:
LEAST_GROUND, MOST_BURIED = 0.04, 0.1
# so many metres lower, and more than land falls with range.
BURIED, FALL = 0.5, 0.1
# Metres by which sloping ground beside the road, carried on to the sensor, may miss the held height.
ASIDE = 0.7
SENSOR = (0.0, 0.0, 0.0)


class Evidence(NamedTuple):
    """What one scan says of its sensor."""

    plane: list[float]
    """The ground's normal, and the sensor's metres over it."""
    confidence: float
    points: int

    @classmethod
    def of(cls, result: Result) -> "Evidence | None":
        if result.scene != "scan" or result.sensor is None:
            return None
        plane = [*result.plane.normal.tolist(), float(result.sensor_height)]
        return cls(plane, float(result.confidence), int(np.count_nonzero(result.labels != INVALID)))


class Answer(NamedTuple):
    result: Result
    alone: Evidence | None
    """What the scan said by itself."""
    held: list[float] | None
    """The plane that overruled that, if one did."""


class Hold:
    """Each scan is first detected alone, so that workers can do that ahead, in any order."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._latest: deque[Evidence] = deque(maxlen=LATEST)
        self._held: Evidence | None = None
        self._overruled = 0

    def against(self, alone: Evidence | None) -> list[float] | None:
        """The held plane, if a scan that says this is to be tried with it."""
        if self._settings.method != "dpcp" or self._settings.scene == "map" or not (held := self._held):
            return None
        if alone and agree(alone.plane, held.plane, SENSOR):
            return None
        # A drone climbs, and a hand turns.
        is_level = alone and agree([*alone.plane[:3], held.plane[3]], held.plane, SENSOR)
        return None if _is_firm(alone, held) and (is_level or self._overruled >= OVERRULED) else held.plane

    def detect(self, scan: Scan) -> Answer:
        """It changes nothing: `add` does."""
        try:
            result = detect(scan, self._settings)
        except NoGroundError:
            if (plane := self.against(None)) and (held := self._on(plane, scan, False)):
                return Answer(held, None, plane)
            raise
        alone = Evidence.of(result)
        if (plane := self.against(alone)) and (held := self._on(plane, scan, _is_firm(alone, self._held))):
            return Answer(held, alone, plane)
        return Answer(result, alone, None)

    def add(self, alone: Evidence | None, believed: Evidence | None) -> None:
        held = self._held
        differs = alone and held and _is_firm(alone, held) and not agree(alone.plane, held.plane, SENSOR)
        self._overruled = self._overruled + 1 if differs else 0
        if believed and held and believed is not alone:  # a narrow view does not lower the usual count
            believed = believed._replace(points=held.points)
        if believed:
            self._latest.append(believed)
            self._held = self._agreed()

    def _agreed(self) -> Evidence | None:
        for one in reversed(self._latest):
            alike = [other for other in self._latest if agree(one.plane, other.plane, SENSOR)]
            if len(alike) >= AGREEING:
                return max(reversed(alike), key=lambda other: other.points)
        return None

    def _on(self, plane: Vector, scan: Scan, must_be_likely: bool) -> Result | None:
        """The result with that up and height, or else with that up alone, if the scan has ground there."""
        settings = self._settings
        for height in (plane[3], None):
            with suppress(NoGroundError):
                result = find(scan, replace(settings, up=plane[:3], scene="scan"), height)
                if _bears_out(result, scan, plane) and (result.confidence > 0.5 or not must_be_likely):
                    up: Vector = settings.up_direction() or scan.up or Z
                    up = up if dot(result.plane.coefficients, up) > UPRIGHT else result.plane.coefficients[:3]
                    return replace(result, settings=settings, up=np.array(up, np.float64))
        return None


def _bears_out(result: Result, scan: Scan, plane: Vector) -> bool:
    if not (found := Evidence.of(result)) or not agree([*found.plane[:3], plane[3]], plane, SENSOR):
        return False
    with np.errstate(invalid="ignore"):
        floor = BURIED / result.metres + FALL * np.linalg.norm(scan.points - result.sensor, axis=1)
        buried = np.count_nonzero(result.plane.distance(scan.points) < -floor)
    has_ground = np.count_nonzero(result.ground) > LEAST_GROUND * found.points
    return bool(has_ground and buried < MOST_BURIED * found.points and abs(found.plane[3] - plane[3]) < ASIDE)


def _is_firm(alone: Evidence | None, held: Evidence | None) -> bool:
    return bool(alone and held and alone.confidence > SURE and alone.points > WHOLE * held.points)
