"""The roads in plan.

The world has z up and its origin under the vehicle's first place. A place is also given as `along` the
street's centre line and `across` it, to the left; or as `run` along one way and `aside` from it.
"""

import math
from typing import NamedTuple

import numpy as np

from roadplane.datasets.street.chance import Array, Draw, Noise
from roadplane.datasets.street.layout import Crossing, Island, Street, Thing

FAR = 1000.0  # m, beyond any sensor's reach
HILLSIDE = 50.0  # m to each side of a climbing road over which the land climbs with it
WINDING_LENGTH = 210.0  # m from one left bend to the next
OWN_CROWNS = 3.0  # m of median from which each carriageway has its own crown


class Way:
    """A side street, in the street's coordinates."""

    def __init__(self, crossing: Crossing, number: int) -> None:
        self.crossing, self.number = crossing, number
        self._cos, self._sin = math.cos(math.radians(crossing.angle)), math.sin(math.radians(crossing.angle))
        self._curvature = math.radians(crossing.bend) / 100
        self.signs = {"both": (1, -1), "left": (1,), "right": (-1,)}[crossing.arms]

    def from_street(self, along: Array, across: Array) -> tuple[Array, Array]:
        ahead = along - self.crossing.ahead
        run, aside = self._cos * ahead + self._sin * across, self._cos * across - self._sin * ahead
        if self._curvature:
            swerve = self._curvature * run
            aside = (aside - swerve * run / 2) / np.sqrt(1 + swerve * swerve)
        return run, aside

    def to_street(self, run: float, aside: float) -> tuple[float, float, float]:
        """Along, across, and the way's direction there in degrees from the street's."""
        swerve = self._curvature * run
        aside = aside * math.hypot(1, swerve) + swerve * run / 2
        along = self.crossing.ahead + self._cos * run - self._sin * aside
        return (
            along,
            self._sin * run + self._cos * aside,
            self.crossing.angle + math.degrees(math.atan(swerve)),
        )


class Place(NamedTuple):
    along: Array
    across: Array
    beyond: Array
    """Metres outside the road's edge; negative on the road."""
    island: Array
    """Metres inside an island or the median."""
    planted: Array
    """Whether that island has grass."""
    way: Array
    """The number of the nearest way, with 0 for the street."""
    run: Array
    aside: Array
    lift: Array
    """The height that crowns and climbing side streets add."""


class Plan:
    def __init__(self, street: Street, draw: Draw) -> None:
        self.street = street
        crossings = () if street.all_road else (*filter(None, [street.crossing]), *street.side_streets)
        self.ways = [Way(crossing, number) for number, crossing in enumerate(crossings, 1)]
        self._curvature = math.radians(street.bend) / 100
        self._phase = draw.between(0, 2 * math.pi)
        self._swell = Noise(draw, 18.0)

    def to_street(self, x: Array, y: Array) -> tuple[Array, Array]:
        along, across, k = x, y + self.street.offset, self._curvature
        if abs(k) >= 1e-4:
            ahead, inward = k * x, 1 - k * across
            along, across = np.arctan2(ahead, inward) / k, (1 - np.sqrt(ahead * ahead + inward * inward)) / k
        return along, across - self._swing(along) if self.street.winding else across

    def to_world(self, along: Array, across: Array) -> tuple[Array, Array]:
        across, k = across + self._swing(along), self._curvature
        if abs(k) < 1e-4:
            return along, across - self.street.offset
        radius, turn = 1 / k - across, k * along
        return radius * np.sin(turn), 1 / k - radius * np.cos(turn) - self.street.offset

    def _swing(self, along: Array) -> Array:
        turn = along * (2 * math.pi / WINDING_LENGTH)
        return np.asarray(
            self.street.winding
            * (1 - np.cos(turn + 0.3 * np.sin(0.37 * turn + self._phase) * np.sin(turn / 2)))
        )

    def locate(self, along: Array, across: Array) -> Place:
        street, half = self.street, self.street.width / 2
        way, run, aside = np.zeros(along.shape, np.int8), along, across
        beyond = np.full_like(along, -FAR) if street.all_road else np.abs(across) - half
        island = street.median / 2 - np.abs(across) if street.median else np.full_like(along, -FAR)
        if street.median > OWN_CROWNS:
            crown = _crown(np.abs(across) - (half + street.median / 2) / 2, (half - street.median / 2) / 2)
        else:
            crown = _crown(across - street.crown, half + abs(street.crown))
        first, last = float(along.min(initial=np.inf)), float(along.max(initial=-np.inf))
        margin = 2 * Crossing.length + HILLSIDE
        for crossing in (other.crossing for other in self.ways if other.crossing.ends):
            past = (along - crossing.ahead) * math.copysign(1, crossing.ahead)
            beyond, crown = np.maximum(beyond, past), crown * np.clip(-past / 4, 0, 1)
            island = np.minimum(island, -past - 3)
        climb, crown = np.zeros_like(along), street.camber * crown
        for other in (other for other in self.ways if first - margin < other.crossing.ahead < last + margin):
            crossing, (its_run, its_aside) = other.crossing, other.from_street(along, across)
            outwards = np.abs(across) if crossing.arms == "both" else other.signs[0] * across
            edge = np.maximum(np.abs(its_aside) - crossing.width / 2, np.abs(its_run) - crossing.length)
            island = np.minimum(island, np.maximum(edge, -outwards - half) - 2)
            edge = np.maximum(edge, -outwards)
            nearer = edge < beyond
            way[nearer] = other.number
            run, aside = np.where(nearer, its_run, run), np.where(nearer, its_aside, aside)
            camber = street.camber if crossing.camber is None else crossing.camber
            climb += (
                camber * _crown(its_aside, crossing.width / 2) * np.clip((outwards - half) / 4 + 0.5, 0, 1)
            )
            if crossing.lip or crossing.sill:
                mouth = crossing.lip * np.clip((outwards - half) / crossing.apron, 0, 1)
                mouth += crossing.sill * np.clip((outwards - half) / 0.05, 0, 1)
                climb += mouth * np.clip(2 - edge / crossing.corner, 0, 1)
            beyond = _join(beyond, edge, crossing.corner)
            if crossing.grade:
                up = np.clip(outwards - half, 0, HILLSIDE)
                share = np.clip(1.2 - np.maximum(edge, 0) * (1.2 / HILLSIDE), 0, 1)
                climb += crossing.grade * up * up / (up + crossing.apron) * share * share * (3 - 2 * share)
        if street.swell:
            beyond = beyond + street.swell * self._swell(along, across)
        planted = np.full(along.shape, street.median_grass)
        for one in street.islands:
            ends, sides = _turned(one, along, across)
            radius = min(one.length, one.width) / 2
            ends, sides = (
                np.maximum(ends - one.length / 2 + radius, 0),
                np.maximum(sides - one.width / 2 + radius, 0),
            )
            inside = radius - np.sqrt(ends * ends + sides * sides)
            planted[inside > island] = one.grass
            island = np.maximum(island, inside)
        island = np.minimum(island, -beyond)
        return Place(along, across, beyond, island, planted, way, run, aside, crown + climb)

    def inside(self, thing: Thing, along: Array, across: Array) -> Array:
        """Metres within a thing's footprint."""
        ends, sides = _turned(thing, along, across - self.street.offset)
        return np.asarray(np.minimum(thing.length / 2 - ends, thing.width / 2 - sides))


def _turned(shape: Thing | Island, along: Array, across: Array) -> tuple[Array, Array]:
    """Distances from a shape's middle, towards its ends and towards its sides."""
    cos, sin = math.cos(math.radians(shape.turn)), math.sin(math.radians(shape.turn))
    u, v = along - shape.ahead, across - shape.left
    return np.abs(cos * u + sin * v), np.abs(cos * v - sin * u)


def _crown(aside: Array, half: float) -> Array:
    """Metres in from a road's edge, rounded at its middle."""
    return np.asarray(np.maximum(half - np.sqrt(aside * aside + 0.25), 0))


def _join(first: Array, second: Array, corner: float) -> Array:
    """The distance outside two roads, with the corners between them rounded."""
    a, b = np.maximum(corner - first, 0), np.maximum(corner - second, 0)
    return np.asarray(np.maximum(np.minimum(first, second), corner) - np.sqrt(a * a + b * b))
