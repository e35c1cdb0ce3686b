"""A sensor's mounting, from the ground along its vehicle's wheel tracks and the way that it travels."""

import cmath
import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from roadplane.detection.drive.alignment import FEWEST_SPOTS
from roadplane.detection.drive.mounting import Mounting
from roadplane.detection.drive.outline import Array, Outline
from roadplane.detection.result import Result
from roadplane.detection.surface import ScanSurface
from roadplane.errors import DataError
from roadplane.geometry import Plane, turns_of

# Metres: from the sensor's path to each wheel track, a track's half width, and how far it is followed.
HALF_TRACK, TRACK_WIDTH, REACH = 0.8, 0.4, 24.0
# Metres beyond the nearest ground in view over which a track's say fades.
FADING = 8.0
# Metres between the scans that are measured; between those whose outlines are matched; and that yaw needs.
SPACING, BASELINE, SHORTEST = 0.9, 2.4, 5.0
MOST_POINTS, FEWEST_POINTS, MOST_PLACES = 8000, 8, 1000
# Standard deviations before anything is measured: of a point's height in metres; of the poses' drift in grade
# and in crossfall, a metre; and of the metres by which a sensor is ahead of the fixed axle.
NOISE, BEND, TWIST, LEVER = 0.01, 0.001, 0.001, 1.2
# A drive is cut into so many stretches, whose disagreement is its uncertainty.
STRETCHES = 6
# At 95%, in metres and degrees: what no drive averages out, such as the errors of the sensor's own beams;
FLOOR = {"height": 0.005, "tilt": 0.04, "yaw": 0.05}
# what one place may be out by, which a drive divides by the number of such lengths of road that it covers;
ONE_PLACE, PLACE_LENGTH = {"height": 0.04, "tilt": 0.6, "yaw": 1.0}, 10.0
# and what camber may add where the tracks are not known.
CAMBER = {"height": 0.06, "tilt": 2.0}


class Calibration(NamedTuple):
    mounting: Mounting
    uncertainty: dict[str, float | None]
    """Half the width of each number's 95% interval."""
    distance: float
    """The metres of travel that it rests on."""


class Place(NamedTuple):
    """What is kept of a scan. Lengths are metres."""

    level: Array
    """As `Outline.level`."""
    ground: Array
    """Points of it near the sensor, in that frame."""
    pose: Array | None
    run: int
    """Poses of one run are in one world, and were found to fit."""

    @classmethod
    def of(cls, result: Result, outline: Outline, pose: Array | None, run: int) -> "Place":
        surface = result.surface
        assert isinstance(surface, ScanSurface)
        near = surface.grid.within(result.places, REACH)
        near = near[result.ground[near]]
        near = near[:: 1 + len(near) // MOST_POINTS | 1]
        places = result.places[near]
        heights = result.height[near] + surface.elevations.take(surface.grid.cells_of(places))
        ground = np.column_stack([surface.grid.metres_of(places), heights]).astype(np.float32)
        return cls(outline.level, ground[np.isfinite(ground).all(axis=1)], pose, run)


class Leg(NamedTuple):
    """The travel between two scans."""

    direction: Array
    """In the sensor's frame, as it was half way."""
    length: float
    curvature: float


class Travel:
    """So many of a drive's latest legs."""

    def __init__(self, kept: int) -> None:
        self.legs: deque[Leg] = deque(maxlen=kept)
        self._key: tuple[Outline, Array] | None = None

    def add(self, outline: Outline, pose: Array | None, fits: bool) -> None:
        if pose is None or not fits or self._key is None:
            self._key = None if pose is None else (outline, pose)
        elif _apart(self._key[1], pose) >= BASELINE:
            self.legs.append(_leg(self._key[0], outline, np.linalg.solve(self._key[1], pose)))
            self._key = outline, pose

    def yaw(self, ground: Plane) -> tuple[float, float]:
        """In degrees, with half its 95% interval. Forward is the way that the vehicle goes most."""
        directions, lengths, curvatures = map(np.array, zip(*self.legs, strict=True))
        ways = directions @ turns_of(np.radians([ground.roll, ground.pitch, 0]))[:2].T @ (1, 1j)
        forward = np.sqrt(lengths @ ways**2)
        signs = np.sign((ways / forward).real)
        if lengths @ signs < 0:
            forward, signs = -forward, -signs
        slips, curvatures = np.angle(ways * signs / forward), curvatures * signs
        # In a bend, a sensor ahead of the fixed axle also moves inwards. Unless the bends differ enough to
        # tell how far ahead it is, that is part of the uncertainty.
        noise = max(float(np.std(np.diff(slips, prepend=slips[-1]))) / math.sqrt(2), math.radians(0.2))
        varying = curvatures - curvatures.mean()
        precision = varying @ varying / noise**2 + 1 / LEVER**2
        lever = varying @ slips / noise**2 / precision
        (slip,), (spread,) = _mean((slips - lever * curvatures)[:, None])
        spread = math.hypot(spread, 2 * curvatures.mean() / math.sqrt(precision))
        return -math.degrees(cmath.phase(forward * cmath.rect(1, slip))), math.degrees(spread)


class Calibrator:
    """Takes a drive's results in order."""

    def __init__(self) -> None:
        self.places: deque[Place] = deque(maxlen=MOST_PLACES)
        self._travel, self._run = Travel(MOST_PLACES), 0
        self._distance = self._rest = 0.0  # metres up to the last place, and from there on

    def add(self, result: Result, pose: Array | None, fits: bool = True) -> None:
        """`pose` is the sensor's, in metres, and `fits` if it follows rightly from the scan before."""
        last = self.places[-1].pose if self.places else None
        if pose is None or last is None or not fits:
            self._run, self._rest = self._run + 1, 0.0
        else:
            self._rest = _apart(last, pose)
            if self._rest < SPACING:
                return
        if outline := outline_of(result):
            self._distance, self._rest = self._distance + self._rest, 0.0
            self.places.append(Place.of(result, outline, pose, self._run))
            self._travel.add(outline, pose, fits)

    @staticmethod
    def _planes(places: list[Place], legs: list[Leg]) -> Iterator[Array]:
        """A drive too short to reach the ground that it saw is taken to go straight on."""
        is_short = sum(leg.length for leg in legs) < REACH
        for index, place in enumerate(places if legs else []):
            if place.pose is not None:
                path = straight(place, legs[0].direction) if is_short else _path(places, index)
                if len(path) > 1 and (plane := under_wheels(place, path)) is not None:
                    yield plane

    def result(self) -> Calibration:
        if not self.places:
            raise DataError("no scan is one sweep of a sensor with ground in view")
        places, legs = list(self.places), list(self._travel.legs)
        distance = self._distance + self._rest
        planes = list(self._planes(places, legs))
        has_tracks = len(planes) > len(places) / 4
        if not has_tracks:
            planes = [np.linalg.inv(place.level)[2] for place in places]
        middle = np.median(planes, axis=0)
        ground = Plane(middle[:3] / np.linalg.norm(middle[:3]), 0)
        # Tilts about two level axes, in degrees, and the height.
        normals, heights = np.hsplit(np.array(planes), [3])
        (*tilt, height), spreads = _mean(np.hstack([np.degrees(normals @ ground.axes()[:2].T), heights]))
        up = np.append(np.radians(tilt), 1) @ ground.axes()
        ground = Plane(up / np.linalg.norm(up), height)

        def interval(name: str, spread: float) -> float:
            unknown = 0 if has_tracks else CAMBER.get(name, 0)
            return math.hypot(spread, FLOOR[name], ONE_PLACE[name] / (1 + distance / PLACE_LENGTH), unknown)

        yaw, yaw_spread = self._travel.yaw(ground) if legs and round(distance, 1) >= SHORTEST else (None, 0.0)
        # Where x points nearly up or down, a small tilt changes roll and yaw by much.
        lean, pitch = interval("tilt", max(spreads[:2])), math.radians(ground.pitch)
        roll_interval = min(180.0, lean / max(math.cos(pitch), 1e-9))
        yaw_interval = min(180.0, math.hypot(interval("yaw", yaw_spread), roll_interval * math.sin(pitch)))
        uncertainty = {"height": interval("height", spreads[2]), "roll": roll_interval, "pitch": lean}
        mounting = Mounting(float(height), ground.roll, ground.pitch, yaw)
        return Calibration(mounting, {**uncertainty, "yaw": None if yaw is None else yaw_interval}, distance)


def outline_of(result: Result) -> Outline | None:
    surface = result.surface
    return Outline(result, surface) if isinstance(surface, ScanSurface) and result.scene == "scan" else None


def under_wheels(place: Place, path: Array) -> Array | None:
    """The plane that the wheels stand on, in the scan's frame. `path` holds poses in the place's level frame.

    The sensor cannot see that ground, but it sees the tracks ahead or behind. How their grade and crossfall
    change on the way is told by the poses, but for a steady drift.
    """
    spots, stations = place.ground[:, :2] @ (1, 1j), path[:, :2, 3] @ (1, 1j)
    steps = np.gradient(stations)
    here, headings = np.abs(stations).argmin(), steps / np.maximum(np.abs(steps), 1e-9)
    nearest = np.abs(spots[:, None] - stations.astype(np.complex64)).argmin(axis=1)
    offsets = (spots - stations[nearest]) * headings[nearest].conj()
    on_track = np.abs(np.abs(offsets.imag) - HALF_TRACK) < TRACK_WIDTH
    on_track &= np.abs(offsets.real) < 0.6 * np.abs(steps[nearest])
    nearest, offsets, z = nearest[on_track], offsets[on_track], place.ground[on_track, 2]
    if min(np.count_nonzero(side * offsets.imag > 0) for side in (1, -1)) < FEWEST_POINTS:
        return None

    distances = np.append(0, np.cumsum(np.abs(np.diff(stations))))
    distances -= distances[here]
    along, aside, heights = distances[nearest] + offsets.real, offsets.imag, path[:, 2, 3]
    grades = np.gradient(heights) / np.maximum(np.gradient(distances), 1e-9)
    crossfalls = -(path[:, :2, 2] @ (1, 1j) * headings.conj()).imag
    rises = heights[nearest] + grades[nearest] * offsets.real - heights[here] - grades[here] * along
    z = z - rises - crossfalls[nearest] * aside
    terms = np.column_stack([along, aside, np.ones_like(z), along**2 / 2, along * aside])
    # Each metre of track has a say that does not depend on how many points it holds. The nearest have most.
    _, metre, counts = np.unique(2 * np.floor(along) + (aside > 0), return_inverse=True, return_counts=True)
    weights = evenly = np.exp(-(((np.abs(along) - np.abs(along).min()) / FADING) ** 2)) / (counts[metre] + 2)
    prior = np.diag(NOISE / np.array([1, 1, 10, BEND, TWIST])) ** 2
    for _ in range(3):
        fit = np.linalg.solve(terms.T * weights @ terms + prior, terms.T * weights @ z)
        weights = evenly / (1 + ((z - terms @ fit) / (3 * NOISE)) ** 2)
    slope = complex(*fit[:2]) * headings[here]
    plane = np.array([-slope.real, -slope.imag, 1, (slope.conjugate() * stations[here]).real - fit[2]])
    return np.asarray(plane / math.hypot(1, abs(slope)) @ np.linalg.inv(place.level))


def straight(place: Place, ahead: Array) -> Array:
    """A path for `under_wheels`, along a direction in the scan's frame."""
    way, path = ahead @ place.level[:3, :2], np.tile(np.eye(4), (2 * int(FADING * 1.5) + 1, 1, 1))
    path[:, :2, 3] = np.outer(np.arange(len(path)) - len(path) // 2, way / np.linalg.norm(way))
    return path


def _path(places: Sequence[Place], index: int) -> Array:
    """The level frame of one place, as the vehicle carries it to those about it."""
    own, most = places[index], int(REACH / SPACING)
    assert own.pose is not None
    near = [one.pose for one in places[max(index - most, 0) : index + most + 1] if one.run == own.run]
    path = np.linalg.solve(own.pose @ own.level, np.array(near) @ own.level)
    return np.asarray(path[np.linalg.norm(path[:, :2, 3], axis=1) < REACH])


def _leg(earlier: Outline, later: Outline, step: Array) -> Leg:
    """By the scans themselves, since the poses may be a vehicle's, on which the sensor is turned a little."""
    slide, _ = earlier.motion_to(later, step)
    if min(len(earlier.spots), len(later.spots)) >= FEWEST_SPOTS:
        slide = earlier.refined(later, slide, rounds=20)
    before, after = np.linalg.inv(earlier.level)[:, 3], slide.matrix() @ np.linalg.inv(later.level)[:, 3]
    chord, turn = complex(*(after - before)[:2]), cmath.phase(slide.turn / earlier.at_rest(later))
    way = cmath.phase(chord) - turn / 2
    return Leg(earlier.level[:3, :2] @ (math.cos(way), math.sin(way)), abs(chord), turn / abs(chord))


def _mean(rows: Array) -> tuple[Any, Any]:
    """Of each column, with its rare extremes drawn in, and half its 95% interval."""
    from scipy.special import stdtrit

    middle = np.median(rows, axis=0)
    reach = 4 * np.median(np.abs(rows - middle), axis=0)
    rows = rows.clip(middle - reach, middle + reach)
    if (count := min(STRETCHES, len(rows) // 2)) < 3:
        return rows.mean(axis=0), np.ptp(rows, axis=0)
    means = [stretch.mean(axis=0) for stretch in np.array_split(rows, count)]
    return rows.mean(axis=0), stdtrit(count - 1, 0.975) * np.std(means, axis=0, ddof=1) / math.sqrt(count)


def _apart(pose: Array, other: Array) -> float:
    return math.dist(pose[:3, 3], other[:3, 3])
