"""The planes that may be a cloud's ground, in rounds from the likeliest. None of them is judged here."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from roadplane._native import core
from roadplane.detection.frame import features, plane, relief
from roadplane.detection.frame.cloud import MIDDLE, Cloud, Viewpoint, sight
from roadplane.geometry import Vector, distance_to, dot, level_axes

Scene = Literal["scan", "map"]

# Metres over a viewpoint up to which ground is sought. A vehicle's origin is on the road, and a cloud's
# middle may be under it.
OVER_SENSOR, OVER_MIDDLE = 0.1, 1.5
# Metres. No scan has a wider radius, even in feet.
WIDEST = 700.0
# A cloud that thins so surely about its origin is not tried as a turned map, which is slow.
PLAINEST = 0.55
SURFACES = 5
# Directions within this angle are one, as are planes within that angle and so many metres.
SAME_WAY, SAME_TILT, SAME_HEIGHT = math.cos(math.radians(6)), math.cos(math.radians(1)), 0.04
# So many directions, those with most open ground, are searched for further levels.
LEVELLED = 2
DEEP, CLOSENESS, UNDER, OVER = map(list(features.OF_SCAN).index, ("deep", "closeness", "under", "over"))
FEWEST_DEEP, LEAST_CLOSENESS, MOST_STRAYS = 8, 0.4, 0.12


class Proposal(NamedTuple):
    scene: Scene
    view: Viewpoint
    plane: Vector
    """In the sample's frame."""
    up: Vector
    """A scan's is its plane's normal. A map's ground may slope."""
    features: list[float]

    @property
    def tightness(self) -> float:
        return self.features[CLOSENESS] - self.features[UNDER] / 2

    @property
    def is_tight(self) -> bool:
        """Whether so few cells are off it that no other fit to its level can be much better."""
        strays = self.features[UNDER] + self.features[OVER]
        return self.features[CLOSENESS] > LEAST_CLOSENESS and strays < MOST_STRAYS

    @property
    def is_surface(self) -> bool:
        """Some plane fits any cloud best. This one fits closely, and has open ground behind open ground."""
        return self.features[DEEP] >= FEWEST_DEEP and self.features[CLOSENESS] > LEAST_CLOSENESS


def rounds(cloud: Cloud, expected: Vector, scene: str = "auto") -> Iterator[list[Proposal]]:
    """Each round is worked out only when it is asked for."""
    view, scans = cloud.views[0], _Scans(cloud, expected)
    is_likely_scan = cloud.thins and cloud.radius < WIDEST
    yield scans.under(view, [expected]) if is_likely_scan else _maps(cloud, [expected], expected)

    more = [] if is_likely_scan else scans.under(view, [expected])
    yield more + scans.levels(view, [expected, *(one.up for one in scans.known)])

    ways = _directions(cloud, expected)
    sides = [_opposite(expected), *ways, *map(_opposite, ways)]
    yield scans.under(view, sides) if is_likely_scan else _maps(cloud, ways, expected)

    may_be_turned_map = not view.is_sensor or view.thinning < PLAINEST or scene == "map"
    if is_likely_scan:
        more = _maps(cloud, [expected, *ways] if may_be_turned_map else [expected], expected)
    else:
        more = scans.under(view, sides)
    widest = [one.up for one in sorted(scans.known, key=lambda one: -one.features[DEEP])[:LEVELLED]]
    more += scans.levels(view, [*widest, *map(_opposite, widest[:1])])
    yield more + [one for other in cloud.views[1:] for one in scans.under(other, [expected, *widest])]


class _Scans:
    """Proposes planes under a viewpoint, each only once."""

    def __init__(self, cloud: Cloud, expected: Vector) -> None:
        self.cloud, self.expected = cloud, expected
        self.known: list[Proposal] = []

    def under(self, view: Viewpoint, ups: list[Vector]) -> list[Proposal]:
        fits = []
        for up in ups if self.cloud.radius < WIDEST else ():
            cells = self._cells(view, up, alone=False)
            if fitted := plane.fit(cells.rows):
                fits.append(cells.scored(fitted))
        return self._new(view, fits)

    def levels(self, view: Viewpoint, ups: list[Vector]) -> list[Proposal]:
        """A raised way and the fields below it; a floor, and the desks and bonnets over it."""
        ups = _distinct(ups) if self.cloud.radius < WIDEST else []
        return self._new(view, [one for up in ups for one in plane.levels(self._cells(view, up, alone=True))])

    def _cells(self, view: Viewpoint, up: Vector, alone: bool) -> plane.Underfoot:
        ceiling = OVER_SENSOR if view.is_sensor else OVER_MIDDLE
        return plane.underfoot(self.cloud.sample.rows, view.place, up, ceiling, alone)

    def _new(self, view: Viewpoint, fits: list[plane.Fitted]) -> list[Proposal]:
        known, before = self.known, len(self.known)
        for fitted in fits:
            if not (known and _is_among(known, view, fitted.plane)):
                values = features.describe(self.cloud, view, fitted, fitted.plane, self.expected)
                known.append(Proposal("scan", view, fitted.plane, fitted.plane, values))
        return known[before:]


def _maps(cloud: Cloud, ways: list[Vector], expected: Vector) -> list[Proposal]:
    seen = sight(cloud)
    return [one for way in ways for one in _both_ways(cloud, way, expected, seen)]


def _both_ways(cloud: Cloud, way: Vector, expected: Vector, seen: Vector) -> Iterator[Proposal]:
    """With that way up, and then with the opposite, whose bottom is the first one's top."""
    radius, axes = cloud.radius + 1e-3, np.array(level_axes(way))
    level = axes.astype(np.float32) @ cloud.sample.rows
    sides, plumb = (relief.bottom(level, radius), relief.bottom(-level, radius)), relief.plumb(level, radius)
    for (bottom, top), turned in (sides, axes.tolist()), (sides[::-1], (-axes).tolist()):
        # A map has no sensor for its points to be near.
        tilted = plane.fit(bottom.lowest, near_share=1) or (0, 0, 1, 0)
        fitted = plane.Underfoot(bottom.lowest, turned, MIDDLE).scored(tilted, near_share=1)
        values = features.describe(cloud, cloud.middle, fitted, turned[2], expected)
        values += *seen, math.acos(min(1, tilted[2])), plumb, *bottom.features, *top.features
        yield Proposal("map", cloud.middle, fitted.plane, turned[2], values)


def _directions(cloud: Cloud, expected: Vector) -> list[Vector]:
    """The axes, the large surfaces' normals, the cloud's thinnest way, and where two surfaces meet."""
    rows = cloud.sample.rows
    # A street's surfaces are flat to 0.2 m, a room's to less, and a survey's to more.
    normals = core.find_directions(rows, max(0.02, min(0.2, cloud.radius / 80), cloud.radius / 300), SURFACES)
    thinnest = np.linalg.eigh(np.cov(rows, bias=True))[1][:, 0].tolist()
    corners = np.cross(normals[0], normals[1:]) if len(normals) > 1 else ()
    edges = [(corner / length).tolist() for corner in corners if (length := math.hypot(*corner)) > 0.5]
    return _distinct([expected, *np.eye(3).tolist(), *normals, thinnest, *edges[:1]], signed=False)[1:]


def _distinct(ways: Iterable[Vector], signed: bool = True) -> list[Vector]:
    kept: list[Vector] = []
    for way in ways:
        if all((dot(way, other) if signed else abs(dot(way, other))) < SAME_WAY for other in kept):
            kept.append(way[:3])
    return kept


def _opposite(way: Vector) -> Vector:
    return [-value for value in way[:3]]


def _is_among(known: list[Proposal], view: Viewpoint, plane: Vector) -> bool:
    (a, b, c, _), height = plane, distance_to(plane, view.place)
    return any(
        abs(distance_to(other, view.place) - height) < SAME_HEIGHT
        for _, its_view, other, _, _ in known
        if a * other[0] + b * other[1] + c * other[2] > SAME_TILT and its_view is view
    )
