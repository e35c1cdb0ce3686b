"""Low obstacles: things put on the road of a real scan, and how many a method has a planner avoid.

`place` changes a scan and `sightings` scores a mask of it, so changed scans can be kept and scored again.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets.classes import ROAD
from roadplane.datasets.labelled import LabelledScan, Mounting
from roadplane.evaluation.scores import Mask
from roadplane.scan import Scan

Vectors = NDArray[np.float64]


class Kind(NamedTuple):
    """A box, in metres along the road, across it and up. A negative height is a pit's depth."""

    title: str
    length: float
    width: float
    height: float


KINDS = {
    "box10": Kind("10 cm box", 0.5, 0.5, 0.10),
    "box15": Kind("15 cm box", 0.5, 0.5, 0.15),
    "tyre": Kind("Tyre", 0.65, 0.65, 0.2),
    "person": Kind("Lying person", 0.45, 1.75, 0.25),
    "pit": Kind("Pit", 1.5, 1.5, -0.2),
}
RANGES = (5, 10, 20, 30, 40)
NOISE = 0.015
# A thing counts if this many of its points are this many metres off the road; as many must be avoided.
ENOUGH_POINTS = 3
OFF_THE_ROAD = 0.08

# A place is within this share of its range, and this many metres of the line of travel.
RANGE_TOLERANCE = 0.1
CORRIDOR = 8.0
# Road is open where nothing else lies within this many metres of a thing's centre, up to HEADROOM.
OPEN_RADIUS = 1.2
HEADROOM = 2.0
ATTEMPTS = 20


@dataclass(frozen=True, eq=False)
class Thing:
    kind: str
    range: int
    rows: NDArray[np.intp]
    """Its points, as rows of the changed scan."""


@dataclass(frozen=True, eq=False)
class ChangedScan:
    scan: Scan
    things: list[Thing]
    """Those that count."""


@dataclass(frozen=True, eq=False)
class Site:
    """A place on open road, with what is near it in a frame whose xy plane is the road there."""

    range: int
    rows: NDArray[np.intp]
    points: Vectors
    sensor: Vectors


@dataclass(frozen=True)
class Tally:
    """Counts, which add up over scans."""

    things: NDArray[Any]
    """(kind, range, 2): those found, and those that count."""
    road_lost: float = math.nan
    """The share of true road points called non-ground in unchanged scans, averaged over scans."""

    def found(self, kind: str, at: int | None = None) -> float:
        """The share found of one kind, at one of RANGES or at all of them."""
        counts = self.things[list(KINDS).index(kind)]
        found, placed = counts.sum(axis=0) if at is None else counts[RANGES.index(at)]
        return float(found / placed) if placed else math.nan


def place(labelled: LabelledScan, mounting: Mounting | None = None, seed: int = 0) -> Iterator[ChangedScan]:
    """For each kind, the scan with one such thing at each range ahead and behind, on open road."""
    mounting = mounting or Mounting()
    random = np.random.default_rng([seed, zlib.crc32(labelled.name.encode())])
    rays = np.asarray(labelled.scan.points, np.float64) - mounting.position
    sites = list(open_sites(rays @ mounting.axes.T, np.isin(labelled.classes, ROAD), random))
    for name, kind in KINDS.items():
        points, things = np.array(labelled.scan.points), []
        for site in sites:
            hit, share = cast(kind, site, random)
            rows = site.rows[hit]
            heights = site.sensor[2] + share * (site.points[hit, 2] - site.sensor[2])
            if np.count_nonzero(np.abs(heights) >= OFF_THE_ROAD) >= ENOUGH_POINTS:
                points[rows] = mounting.position + share[:, None] * rays[rows]
                things.append(Thing(name, site.range, rows))
        if things:
            yield ChangedScan(replace(labelled.scan, points=points), things)


def open_sites(points: Vectors, road: Mask, random: np.random.Generator) -> Iterator[Site]:
    """`points` are about the sensor, with x ahead and z up."""
    rows = np.flatnonzero(np.isfinite(points).all(axis=1) & (np.abs(points[:, 1]) < CORRIDOR + OPEN_RADIUS))
    for metres in RANGES:
        for side in (1, -1):
            # A low thing also meets the rays of the road well behind it.
            band = rows[np.abs(side * points[rows, 0] / metres - 1.1) < 0.5]
            if site := open_site(metres, band, points[band], road[band], random):
                yield site


def open_site(
    metres: int, rows: NDArray[np.intp], points: Vectors, road: Mask, random: np.random.Generator
) -> Site | None:
    in_range = np.abs(np.hypot(*points[:, :2].T) / metres - 1) < RANGE_TOLERANCE
    candidates = points[road & in_range & (np.abs(points[:, 1]) < CORRIDOR)]
    for seen in random.permutation(candidates)[:ATTEMPTS]:
        offsets = points - seen
        apart = np.hypot(*offsets[:, :2].T)
        # Things lie between the rings as often as on them.
        shift = seen[:2] * random.uniform(-RANGE_TOLERANCE, RANGE_TOLERANCE) / 2
        near = np.minimum(apart, np.hypot(*(offsets[:, :2] - shift).T)) < OPEN_RADIUS
        if (~road & near & (offsets[:, 2] < HEADROOM)).any():
            continue
        # Rings lie further apart with range, and a slope takes more than one.
        around = offsets[road & (apart < max(OPEN_RADIUS, 0.2 * metres))]
        if len(around) < 10:
            continue
        slope = level_slope(around)
        level = np.median((offsets[:, 2] - offsets[:, :2] @ slope)[road & (apart < OPEN_RADIUS)])
        shear = np.eye(3)
        shear[:2, 2] = -slope
        centre = np.array([*shift, level])
        return Site(metres, rows, offsets @ shear - centre, -seen @ shear - centre)
    return None


def level_slope(points: Vectors) -> Vectors:
    """The least-squares slope, but level along a direction in which the points spread less than 10 cm."""
    centred = points - points.mean(axis=0)
    moments = centred.T @ centred / len(points)
    return np.asarray(np.linalg.solve(moments[:2, :2] + 0.1**2 * np.eye(2), moments[:2, 2]))


def cast(kind: Kind, site: Site, random: np.random.Generator) -> tuple[NDArray[np.intp], Vectors]:
    """Which of a site's rays meet the thing, and where, as shares of their lengths."""
    rays = site.points - site.sensor
    half = np.array([kind.length, kind.width]) / 2
    corners = np.array([[*-half, 0.0], [*half, kind.height]])
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = (corners[:, None] - site.sensor) / rays
    enter, leave = crossings.min(axis=0).max(axis=1), crossings.max(axis=0).min(axis=1)
    if kind.height > 0:
        hit, share = (enter < leave) & (enter > 0) & (enter < 1), enter
    else:
        through_the_mouth = (enter < leave) & (enter == crossings[0, :, 2])
        hit, share = through_the_mouth & (np.abs(site.points[:, 2]) < OFF_THE_ROAD), leave
    noise = random.normal(0, NOISE, np.count_nonzero(hit)) / np.linalg.norm(rays[hit], axis=1)
    return np.flatnonzero(hit), share[hit] + noise


def sightings(changed: ChangedScan, passable: Mask | None) -> NDArray[np.int64]:
    """`Tally.things` for a changed scan and the points that a method would not avoid. None finds nothing."""
    counts = np.zeros((len(KINDS), len(RANGES), 2), np.int64)
    for thing in changed.things:
        found = passable is not None and np.count_nonzero(~passable[thing.rows]) >= ENOUGH_POINTS
        counts[list(KINDS).index(thing.kind), RANGES.index(thing.range)] += (found, 1)
    return counts
