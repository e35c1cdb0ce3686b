"""The ground's height, and which of it is paved, at any place."""

import math
from typing import NamedTuple

import numpy as np

from roadplane.datasets.street.chance import Array, Draw, Noise
from roadplane.datasets.street.layout import Land, Street
from roadplane.datasets.street.plots import Plots
from roadplane.datasets.street.ways import Place, Plan

KERB_STONE = 0.15  # m of stone along a kerb's top, even beside grass
LEAST_ISLAND = 0.08  # m of kerb about an island, even where the road has none
CROSSED_MEDIAN = 2.5  # m of median from which footpaths cross it
DRIVEWAY_GRADE = 0.12  # at most, behind the pavement
BAY_LIP = 0.015  # m up from the road into a parking bay
RAGGED = 0.08  # m by which an edge without a kerb wanders
BANK_WIDTH = 8.0  # m, after which a bank levels out
HILL_EASING = 2.0  # m over which one grade blends into the next
ROLLING_LENGTH = 310.0  # m from hill to hill
HILL_PARTS = (1, 3, 9)  # each of the land's hills has others on it, so many times narrower
RISER = 0.08  # the share of a slope that a terrace's face takes
BRIDGE_HEIGHT = 7.0  # m from the deck down to the land
DITCH_SIDE, EMBANKMENT_SIDE = 0.6, 0.55  # grades
PIT_WALL = 0.02  # m over which a pit's side falls
BATCH = 16384  # places worked on together, few enough to stay in the processor's cache


class Cover(NamedTuple):
    place: Place
    """Its `beyond` follows a ragged edge."""
    plot: Array
    """The index into `Plots`."""
    bay: Array
    grass: Array


class Terrain:
    def __init__(self, street: Street, seed: int) -> None:
        draw = Draw(seed, stream=4)
        self.street, self.plan, self.plots = (
            street,
            Plan(street, draw),
            Plots(street.left, street.right, draw),
        )
        self._bumps, self._swells, self._tufts = (Noise(draw, scale) for scale in (2.5, 9.0, 0.6))
        self._ruts, self._repairs = Noise(draw, draw.between(1.5, 4)), Noise(draw, 6.0)
        self._hills = {part: Noise(draw, (street.land or Land()).hill_width / part) for part in HILL_PARTS}

    def height(self, x: Array, y: Array) -> Array:
        """The ground's z at places in the world."""
        flat_x, flat_y = np.asarray(x, np.float32).ravel(), np.asarray(y, np.float32).ravel()
        z = np.empty_like(flat_x)
        for start in range(0, len(z), BATCH):
            part = slice(start, start + BATCH)
            z[part] = self._height(flat_x[part], flat_y[part])
        return z.reshape(np.shape(x))

    def cover(self, x: Array, y: Array) -> Cover:
        place = self.plan.locate(*self.plan.to_street(x, y))
        on_left = place.across > 0
        plot = self.plots.index(on_left, place.way, place.run, place.aside)
        kerb, verge, pavement, lawn = self._sides(on_left, "kerb", "verge", "pavement", "lawn")
        unkerbed = np.equal(kerb, 0)
        if self.street.unevenness and unkerbed.any():
            place = place._replace(beyond=place.beyond + np.float32(RAGGED) * unkerbed * self._bumps(y, x))
        beyond, footway = place.beyond, verge + pavement
        bay = self.plots.bay.take(plot) & (beyond > 0) & (beyond < verge)
        paved = (
            (beyond <= np.float32(KERB_STONE) * ~unkerbed) | ((beyond >= verge) & (beyond < footway)) | bay
        )
        paved |= self.plots.crossover.take(plot) & (beyond < footway)
        paved |= self.plots.driveway.take(plot) & (beyond < footway + lawn + 20)
        paved |= self.plots.yard.take(plot) & (beyond >= verge) & (beyond < footway + 2 * lawn + 6)
        planted = place.planted & (place.island > KERB_STONE)
        if self.street.median > CROSSED_MEDIAN:
            planted &= self._footpath(place) == 0
        return Cover(place, plot, bay, ~paved | planted)

    def _footpath(self, place: Place) -> Array:
        """Across a median, the share of its kerb's height that is missing."""
        return np.asarray(self.plots.dropped.take(self.plots.index(True, 9, 2 * place.along, 0.0)))

    def _sides(self, leftness: Array, *names: str) -> list[Array | float]:
        """Each field of `Side`: the left's where `leftness` is 1, and the right's where it is 0."""
        pairs = [(getattr(self.street.left, name), getattr(self.street.right, name)) for name in names]
        left = leftness.astype(np.float32, copy=False)
        return [a if a == b else a * left + b * (1 - left) for a, b in pairs]

    def _height(self, x: Array, y: Array) -> Array:
        street, cover = self.street, self.cover(x, y)
        place = cover.place
        z = self._land(x, y) + place.lift
        if not street.all_road:
            z += self._roadside(cover)
        if street.median or street.islands:
            kerb = np.clip(place.island / street.left.kerb_face, 0, 1) * max(street.left.kerb, LEAST_ISLAND)
            z += kerb * (1 - self._footpath(place)) if street.median > CROSSED_MEDIAN else kerb
        for hump in street.humps:
            arch = np.maximum(1 - (2 * (place.along - hump.ahead) / hump.length) ** 2, 0)
            z += hump.height * arch * np.clip(0.5 - place.beyond / 0.3, 0, 1)
        for pit in (thing for thing in street.things if thing.kind == "pit"):
            z -= pit.height * np.clip(self.plan.inside(pit, place.along, place.across) / PIT_WALL, 0, 1)

        if street.wear:
            on_road = np.clip(0.5 - place.beyond, 0, 1)
            repairs = np.clip(8 * self._repairs(place.along / 3, place.across), 7, 8) - 7
            z += street.wear * (on_road * self._ruts(place.along / 12, place.across) - repairs)
        if street.cobbles:
            z += (
                street.cobbles
                * self._tufts(4 * x, 4 * y)
                * (self._swells(place.along / 3, place.across) > 0.5)
            )
        # Land is rougher the further it lies from the road.
        wild = np.clip(np.maximum(place.beyond, place.island) / 4, 0, 1)
        z += self._bumps(x, y) * (street.unevenness + (street.grass + street.relief / 4) * wild * cover.grass)
        if street.relief:
            z += self._swells(x, y) * (3 * street.unevenness + street.wear + street.relief * wild * wild)
            z += self._tufts(x, y) * (street.grass / 2) * cover.grass
        return np.asarray(z)

    def _land(self, x: Array, y: Array) -> Array:
        # Distance up the hill is x, not `along`, which jumps where a bend closes on itself.
        street, past_start = self.street, x - self.street.hill_start
        z = street.slope * x + street.hill / 2 * (past_start + np.sqrt(past_start**2 + HILL_EASING**2))
        if street.tilt:
            z += street.tilt * y
        if street.rolling:
            z += street.rolling * np.sin(x * (2 * math.pi / ROLLING_LENGTH))
        if street.ramp:
            z += street.ramp.rise * np.clip((x - street.ramp.ahead) / street.ramp.length, 0, 1)
        if land := street.land:
            height = land.steepness * land.hill_width / 3
            z += sum(hills(x, y) * (height / part**1.5) for part, hills in self._hills.items())
            if land.terraces:
                steps, rest = np.divmod(z / land.terraces + 0.5, 1)
                z = land.terraces * (steps + np.minimum(rest / RISER, 1) - 1)
        return np.asarray(z)

    def _roadside(self, cover: Cover) -> Array:
        """Height above the road's edge."""
        street, beyond = self.street, cover.place.beyond
        leftness = np.clip(cover.place.across / 2 + 0.5, 0, 1)  # blended, for where the street has ended
        kerb, face, verge, pavement, crossfall, bank, sod = self._sides(
            leftness, "kerb", "kerb_face", "verge", "pavement", "crossfall", "bank", "sod"
        )
        footway = verge + pavement
        outside = beyond - footway
        dropped = self.plots.dropped.take(cover.plot) * np.clip(1 - beyond / (1.5 + verge), 0, 1)
        if any(way.crossing.kerbs != 1 for way in self.plan.ways):
            shares = np.array([1, *(way.crossing.kerbs for way in self.plan.ways)], np.float32)
            kerb = kerb * shares.take(cover.place.way)
        rise = np.where(cover.bay, BAY_LIP, kerb * np.clip(beyond / face, 0, 1) * (1 - dropped))
        rise += crossfall * np.clip(beyond, 0, footway)
        if street.gutter:
            rise -= street.gutter * np.clip(1 + beyond / street.gutter_width, 0, 1)
        if street.lay_by:
            rise += street.lay_by * np.clip((beyond + street.gutter_width) / 0.05, 0, 1)
        if street.kind == "bridge":
            return np.asarray(rise - BRIDGE_HEIGHT * np.clip((outside - 0.3) / 0.03, 0, 1))
        rise += sod * np.clip(np.maximum(beyond, cover.place.island) / 0.4, 0, 1) * cover.grass
        rise += DRIVEWAY_GRADE * self.plots.climb.take(cover.plot) * np.clip(outside, 0, BANK_WIDTH)
        ditch, drop = self._sides(leftness, "ditch", "drop")
        if np.any(ditch):
            depth = np.maximum(np.abs(ditch) - np.abs(DITCH_SIDE * outside - np.abs(ditch)), 0)
            rise -= np.sign(ditch) * depth * cover.grass
        if np.any(drop):
            rise -= np.sign(drop) * np.clip(EMBANKMENT_SIDE * outside, 0, np.abs(drop))
        return np.asarray(rise + bank * np.clip(outside, 0, BANK_WIDTH))
