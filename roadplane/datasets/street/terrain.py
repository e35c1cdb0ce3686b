"""The ground's height and material at any place.

The world has z up and its origin under the sensor. A place is also given as `along` the centre line and
`across` it, to the left.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets import classes
from roadplane.datasets.street.layout import Side, Street, Thing

Array = NDArray[Any]

KERB_FACE = 0.03  # m over which a kerb rises
KERB_STONE = 0.15  # m of stone along a kerb's top, even beside grass
CROSSFALL = 0.02  # a pavement's grade down to the road, for drainage
BANK_WIDTH = 8.0  # m, after which a bank levels out
HILL_EASING = 2.0  # m over which one grade blends into the next
DRIVEWAY_WIDTH = 4.0  # m
DROPPED_KERB = 0.25  # the share of a kerb's height that is left at a driveway
BRIDGE_HEIGHT = 7.0  # m from the deck down to the land
LANE_WIDTH = 3.3  # m
LINE_WIDTH = 0.14  # m
DASH, DASH_PERIOD = 3.0, 8.0  # m
NOISE_CELLS = 64  # the side of the random table, after which the noise repeats
DITCH_SIDE, EMBANKMENT_SIDE = 0.6, 0.55  # grades
PIT_WALL = 0.02  # m over which a pit's side falls
FAR = 1000.0  # m, beyond any sensor's reach


class Terrain:
    def __init__(self, street: Street, rng: np.random.Generator) -> None:
        self.street = street
        self._curvature = math.radians(street.bend) / 100
        self._table = rng.standard_normal((NOISE_CELLS, NOISE_CELLS)).astype(np.float32)
        self._phase = rng.uniform(0, 100)

    def to_street(self, x: Array, y: Array) -> tuple[Array, Array]:
        """World x and y as along and across."""
        across, k = y + self.street.offset, self._curvature
        if abs(k) < 1e-4:
            return x, across
        ahead, inward = k * x, 1 - k * across
        return np.arctan2(ahead, inward) / k, (1 - np.sqrt(ahead * ahead + inward * inward)) / k

    def to_world(self, along: Array, across: Array) -> tuple[Array, Array, Array]:
        """World x and y, and the street's direction there in radians."""
        k = self._curvature
        if abs(k) < 1e-4:
            return along, across - self.street.offset, 0 * along
        radius, turn = 1 / k - across, k * along
        return radius * np.sin(turn), 1 / k - radius * np.cos(turn) - self.street.offset, turn

    def beyond_edge(self, along: Array, across: Array) -> Array:
        """Metres outside the road's edge; negative on the road."""
        street, crossing = self.street, self.street.crossing
        if street.all_road:
            return np.full_like(along, -FAR)
        main: Array = np.abs(across) - street.width / 2
        if crossing is None:
            return main
        other = self._from_crossing(along, across)
        if crossing.arms != "both":
            other = np.maximum(other, across if crossing.arms == "right" else -across)
        a, b = np.maximum(crossing.corner - main, 0), np.maximum(crossing.corner - other, 0)
        rounded: Array = np.maximum(np.minimum(main, other), crossing.corner) - np.sqrt(a * a + b * b)
        return rounded

    def height(self, x: Array, y: Array) -> Array:
        street = self.street
        along, across = self.to_street(x, y)
        beyond = self.beyond_edge(along, across)
        # Distance up the hill is x, not `along`, which jumps where a bend closes on itself.
        past_start = x - street.hill_start
        z = street.slope * x + street.hill / 2 * (past_start + np.sqrt(past_start**2 + HILL_EASING**2))
        z -= street.camber * np.minimum(np.sqrt(across * across + 0.25), street.width / 2)
        z += np.where(
            across > 0, self._rise(street.left, along, beyond), self._rise(street.right, along, beyond)
        )
        if street.median:
            z += np.clip(self._inside_median(along, across) / KERB_FACE, 0, 1) * max(street.left.kerb, 0.08)
        for hump in street.humps:
            arch = np.maximum(1 - (2 * (along - hump.ahead) / hump.length) ** 2, 0)
            z += hump.height * arch * np.clip(0.5 - beyond / 0.3, 0, 1)
        if street.ramp:
            z += street.ramp.rise * np.clip((x - street.ramp.ahead) / street.ramp.length, 0, 1)
        for pit in street.things:
            if pit.kind == "pit":
                z -= pit.height * np.clip(self.inside(pit, along, across) / PIT_WALL, 0, 1)
        # Land is rougher the further it lies from the road.
        roughness = street.unevenness + street.grass * np.clip((beyond - 2) / 4, 0, 1)
        return np.asarray(z + roughness * self.noise(x, y, 2.5))

    def material(self, x: Array, y: Array) -> NDArray[np.uint16]:
        street = self.street
        along, across = self.to_street(x, y)
        beyond = self.beyond_edge(along, across)
        paved = np.where(
            across > 0, self._paved(street.left, along, beyond), self._paved(street.right, along, beyond)
        )
        material = np.where(paved, classes.PAVEMENT, classes.TERRAIN).astype(np.uint16)
        material[beyond <= 0] = classes.CARRIAGEWAY
        if street.markings:
            material[(beyond <= 0) & self._painted(along, across, beyond)] = classes.LANE_MARKING
        if street.median:
            inside = self._inside_median(along, across)
            material[inside > 0] = classes.PAVEMENT
            material[(inside > KERB_STONE) & street.median_grass] = classes.TERRAIN
        return np.asarray(material)

    def inside(self, thing: Thing, along: Array, across: Array) -> Array:
        """Metres within a thing's footprint."""
        cos, sin = math.cos(math.radians(thing.turn)), math.sin(math.radians(thing.turn))
        u, v = along - thing.ahead, across - self.street.offset - thing.left
        ends, sides = np.abs(cos * u + sin * v), np.abs(cos * v - sin * u)
        return np.asarray(np.minimum(thing.length / 2 - ends, thing.width / 2 - sides))

    def noise(self, x: Array, y: Array, scale: float) -> Array:
        """A smooth random field, of about unit size, with features `scale` metres wide."""
        u, v = x / scale + self._phase, y / scale
        floor_u, floor_v = np.floor(u), np.floor(v)
        cell = floor_u.astype(np.int32) * NOISE_CELLS + floor_v.astype(np.int32)
        a, b, c, d = (
            self._table.take((cell + step) & (NOISE_CELLS**2 - 1))
            for step in (0, 1, NOISE_CELLS, NOISE_CELLS + 1)
        )
        near, far = a + (b - a) * (v - floor_v), c + (d - c) * (v - floor_v)
        return np.asarray(near + (far - near) * (u - floor_u))

    def _from_crossing(self, along: Array, across: Array) -> Array:
        crossing = self.street.crossing
        if crossing is None:
            return np.full_like(along, FAR)
        angle = math.radians(crossing.angle)
        aside = (along - crossing.ahead) * math.sin(angle) - across * math.cos(angle)
        return np.asarray(np.abs(aside) - crossing.width / 2)

    def _inside_median(self, along: Array, across: Array) -> Array:
        inside = self.street.median / 2 - np.abs(across)
        return np.asarray(np.minimum(inside, self._from_crossing(along, across) - 2))

    def _driveway(self, side: Side, along: Array) -> Array | float:
        """1 on a driveway and 0 away from it, with a metre of ramp between."""
        if not side.driveways:
            return 0.0
        position = (along + self._phase) / side.driveways
        from_middle = np.abs(position - np.round(position)) * side.driveways
        return np.asarray(np.clip(DRIVEWAY_WIDTH / 2 + 0.5 - from_middle, 0, 1))

    def _rise(self, side: Side, along: Array, beyond: Array) -> Array:
        """Height above the road's edge."""
        footway = side.verge + side.pavement
        dropped = (1 - DROPPED_KERB) * self._driveway(side, along) * np.clip(1 - beyond / 1.5, 0, 1)
        rise = side.kerb * np.clip(beyond / KERB_FACE, 0, 1) * (1 - dropped)
        rise += CROSSFALL * np.clip(beyond, 0, footway)
        if self.street.kind == "bridge":
            return np.asarray(rise - BRIDGE_HEIGHT * np.clip((beyond - footway) / KERB_FACE - 10, 0, 1))
        if side.ditch:
            rise -= np.maximum(side.ditch - np.abs(DITCH_SIDE * (beyond - footway) - side.ditch), 0)
        if side.drop:
            rise -= np.sign(side.drop) * np.clip(EMBANKMENT_SIDE * (beyond - footway), 0, abs(side.drop))
        return np.asarray(rise + side.bank * np.clip(beyond - footway, 0, BANK_WIDTH))

    def _paved(self, side: Side, along: Array, beyond: Array) -> Array:
        footway = side.verge + side.pavement
        paved = (beyond >= side.verge) & (beyond < footway)
        paved |= beyond < (KERB_STONE if side.kerb else 0)
        return np.asarray(paved | ((self._driveway(side, along) > 0.5) & (beyond < footway + side.lawn)))

    def _painted(self, along: Array, across: Array, beyond: Array) -> Array:
        """Dashes between the lanes, and a line along each edge of a road that has no kerb."""
        street = self.street
        half = (street.width - street.median) / 2
        lane = half / max(1, round(half / LANE_WIDTH))
        outwards = np.abs(across) - street.median / 2
        on_line = np.abs(outwards - lane * np.round(outwards / lane)) < LINE_WIDTH / 2
        painted = on_line & (outwards < half - 1) & ((along + self._phase) % DASH_PERIOD < DASH)
        unkerbed = np.where(across > 0, street.left.kerb == 0, street.right.kerb == 0)
        return np.asarray(painted | (unkerbed & (np.abs(beyond + 0.3) < LINE_WIDTH / 2)))
