"""Everything that stands on the ground. Sizes are those of ordinary cars, people and houses, in metres."""

import math
from dataclasses import dataclass, replace

import numpy as np

from roadplane.datasets import classes
from roadplane.datasets.street.layout import INDOORS, Side, Thing
from roadplane.datasets.street.solids import Shape, Solid, blob, box, post
from roadplane.datasets.street.terrain import Array, Terrain

EXTENT = 60.0  # m of furnished street each way from the vehicle
FOOTING = -2.0  # m: walls start below the ground, so that no gap opens under them on a slope
SECTION = 6.0  # m of wall or tunnel in one straight piece, short enough to follow a bend
HEADROOM = 5.0  # m under a bridge or in a tunnel
CAR_SPACE = 5.6  # m of road that a car takes
LOT_RADIUS = 35.0  # m from the centre line to the buildings about an open lot


@dataclass(frozen=True, eq=False)
class Site:
    """A place on the ground: the columns of `axes` point along the street, across it and up."""

    origin: Array
    axes: Array


class Scenery:
    """Fills `solids` from the terrain's street."""

    def __init__(self, terrain: Terrain, lean: Array, rng: np.random.Generator) -> None:
        """`lean` is the sensor's grade along world x and y."""
        self.terrain, self.street, self.lean, self.rng = terrain, terrain.street, lean, rng
        self.solids: list[Solid] = []
        self._cars = [(0.0, self.street.offset)]
        if self.street.kind in INDOORS:
            self._add_interior()
        else:
            if self.street.lorries:
                self._add_lorries()
            for sign, side in ((1, self.street.left), (-1, self.street.right)):
                self._add_frontage(sign, side)
                self._add_parked_cars(sign, side)
            self._add_roof()
            self._add_traffic()
            self._add_street_furniture()
        for index, thing in enumerate(self.street.things):
            first = len(self.solids)
            self._add_thing(thing)
            self.solids[first:] = [replace(solid, thing=index) for solid in self.solids[first:]]

    def _site(self, along: float, across: float, upright: bool = True, turn: float = 0.0) -> Site:
        x, y, way = self.terrain.to_world(np.array([along, along - 1, along + 1]), np.full(3, across))
        z = self.terrain.height(x, y)
        cos, sin = math.cos(way[0]), math.sin(way[0])
        # Rays are sheared to the vehicle's lean, not rotated, which would keep walls parallel to the
        # sensor's z axis. Tipping them by the lean puts them where a leaning sensor sees them.
        grade = 0.0 if upright else (z[2] - z[1]) / 2
        up = (self.lean[0] - grade * cos, self.lean[1] - grade * sin, 1.0)
        axes = np.array([(cos, sin, grade), (-sin, cos, 0.0), up]).T
        cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
        return Site(np.array([x[0], y[0], z[0]]), axes @ [(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])

    def _add(
        self,
        shape: Shape,
        material: int,
        site: Site,
        size: tuple[float, float],
        heights: tuple[float, float],
        reflectance: float,
        shift: tuple[float, float] = (0.0, 0.0),
        depth: float = 0.0,
    ) -> None:
        bottom, top = heights
        centre = site.origin + site.axes @ (*shift, (bottom + top) / 2)
        axes = site.axes * (*size, top - bottom) / 2
        self.solids.append(Solid(shape, centre, axes, material, reflectance, depth))

    def _off_road(self, along: float, across: float, length: float = 0.0, width: float = 0.0) -> bool:
        alongs, acrosses = np.meshgrid(np.linspace(-0.5, 0.5, 7) * length, np.array([-0.5, 0.5]) * width)
        return bool(self.terrain.beyond_edge(along + alongs, across + acrosses).min() > 0)

    def _add_frontage(self, sign: int, side: Side) -> None:
        kind = self.street.kind
        footway = self.street.width / 2 + side.verge + side.pavement
        if kind == "lot":
            if side.frontage == "buildings":
                self._add_buildings(sign, LOT_RADIUS)
        elif kind == "tunnel":
            self._add_wall(sign * footway, classes.OTHER_STRUCTURE, HEADROOM + 1)
        elif kind == "bridge":
            self._add_wall(sign * footway, classes.FENCE, 1.1)
        elif side.frontage == "buildings":
            self._add_buildings(sign, footway + side.lawn)
        elif side.frontage != "open":
            material = classes.FENCE if side.frontage == "wall" else classes.VEGETATION
            self._add_wall(sign * (footway + side.lawn), material, self.rng.uniform(0.7, 2.0))
            self._add_buildings(sign, footway + side.lawn + self.rng.uniform(3, 8))

    def _add_buildings(self, sign: int, line: float) -> None:
        uniform = self.rng.uniform
        start = -EXTENT - uniform(0, 10)
        while start < EXTENT:
            length, depth = uniform(7, 16), uniform(7, 12)
            along, across = start + length / 2, sign * (line + depth / 2 + uniform(-0.2, 0.5))
            if self.street.kind == "lot" or self._off_road(along, across, length + 3, depth - 1):
                site, heights = self._site(along, across), (2 * FOOTING, uniform(5, 14))
                self._add(box, classes.BUILDING, site, (length, depth), heights, uniform(0.2, 0.5))
            start += length + (uniform(2, 8) if uniform() < 0.4 else 0)

    def _add_wall(self, line: float, material: int, height: float) -> None:
        thickness, depth = (1.0, 0.12) if material == classes.VEGETATION else (0.3, 0.0)
        across = line + math.copysign(thickness / 2 - 0.05, line)
        reflectance = self.rng.uniform(0.2, 0.45)
        for along in self._sections():
            if self._off_road(along, across, SECTION):
                site, size = self._site(along, across, upright=False), (1.15 * SECTION, thickness)
                self._add(box, material, site, size, (FOOTING, height), reflectance, depth=depth)

    def _sections(self) -> list[float]:
        extent = 1.5 * EXTENT if self.street.kind == "tunnel" else EXTENT
        return [float(along) for along in np.arange(-extent, extent + 1, SECTION)]

    def _add_roof(self) -> None:
        street = self.street
        span = street.width + 2 * max(side.verge + side.pavement for side in (street.left, street.right)) + 1
        heights = (HEADROOM, HEADROOM + 1.2)
        if street.kind == "tunnel":
            for along in self._sections():
                site = self._site(along, 0.0, upright=False)
                self._add(box, classes.OTHER_STRUCTURE, site, (1.3 * SECTION, span), heights, 0.3)
        elif street.kind == "underpass":
            site = self._site(self.rng.uniform(0, 10), 0.0)
            self._add(box, classes.OTHER_STRUCTURE, site, (24.0, 2 * EXTENT), heights, 0.3)
            for across in (-span / 2, span / 2):
                self._add(
                    box, classes.OTHER_STRUCTURE, site, (22.0, 1.0), (FOOTING, HEADROOM), 0.3, (0.0, across)
                )

    def _add_parked_cars(self, sign: int, side: Side) -> None:
        across = sign * (self.street.width / 2 - 1.1)
        for along in np.arange(-EXTENT, EXTENT, CAR_SPACE + 0.5) + self.rng.uniform(0, CAR_SPACE):
            in_junction = not self._off_road(along, across + sign * 1.3) and self.street.kind != "lot"
            if self.rng.uniform() < side.parked and not in_junction:
                self._add_car(along, across + self.rng.uniform(-0.1, 0.1))

    def _add_traffic(self) -> None:
        street = self.street
        inner = street.median / 2 + 1.2
        outer = LOT_RADIUS / 2 if street.kind == "lot" else max(inner, street.width / 2 - 1.2)
        for _ in range(street.cars):
            across = self.rng.choice((-1, 1)) * self.rng.uniform(inner, outer)
            self._add_car(self._somewhere_along(), across)

    def _somewhere_along(self) -> float:
        """More often near the vehicle, where it shows."""
        return self.rng.triangular(-EXTENT, 0, EXTENT)

    def _add_car(self, along: float, across: float) -> None:
        if any(abs(along - a) < CAR_SPACE and abs(across - b) < 2.1 for a, b in self._cars):
            return
        self._cars.append((along, across))
        self._build_car(self._site(along, across, upright=False))

    def _build_car(self, site: Site) -> None:
        uniform = self.rng.uniform
        length, width, paint = uniform(3.8, 4.9), uniform(1.7, 1.9), uniform(0.03, 0.3)
        clearance, waist = uniform(0.16, 0.28), uniform(0.8, 1.0)
        roof, cabin = (uniform(1.9, 2.5), 0.8) if uniform() < 0.15 else (uniform(1.4, 1.65), 0.55)
        self._add(box, classes.CAR, site, (length, width), (clearance, waist), paint, depth=0.03)
        size = (cabin * length, 0.88 * width)
        self._add(box, classes.CAR, site, size, (waist, roof), paint, (-0.08 * length, 0.0), depth=0.25)
        for forward in (-0.3 * length, 0.3 * length):
            for aside in (0.1 - width / 2, width / 2 - 0.1):
                self._add(blob, classes.CAR, site, (0.66, 0.3), (-0.02, 0.64), 0.05, (forward, aside))

    def _add_lorries(self) -> None:
        uniform = self.rng.uniform
        for sign in (1, -1):
            start = -EXTENT - uniform(0, 10)
            while start < EXTENT:
                length, paint = uniform(9, 16.5), uniform(0.2, 0.7)
                along = start + length / 2
                across = self.street.offset + sign * (self.street.lorries + 1.25 + uniform(0, 0.2))
                site = self._site(along, across, upright=False)
                self._add(
                    box, classes.TRUCK, site, (length, 2.5), (uniform(0.4, 1.1), uniform(3.4, 4)), paint
                )
                for axle in (1.5 - length / 2, 2.8 - length / 2, length / 2 - 1.5):
                    self._add(box, classes.TRUCK, site, (0.9, 2.4), (0.0, 1.1), 0.05, (axle, 0.0))
                self._cars += [(along + step, across) for step in (-5, 0, 5)]
                start += length + uniform(1, 4)

    def _add_interior(self) -> None:
        street, uniform = self.street, self.rng.uniform
        length, width, ceiling = street.length, street.width, street.ceiling
        middle = uniform(-1, 1) * max(length / 2 - 2, 0) * 0.7
        site = self._site(middle, 0.0, upright=False)
        self._add(box, classes.BUILDING, site, (length + 1, width + 1), (ceiling, ceiling + 0.3), 0.4)
        for sign in (1, -1):
            heights = (FOOTING, ceiling)
            self._add(box, classes.BUILDING, site, (length, 0.4), heights, 0.4, (0, sign * (width / 2 + 0.2)))
            self._add(box, classes.BUILDING, site, (0.4, width), heights, 0.4, (sign * (length / 2 + 0.2), 0))
        if street.kind == "car park":
            self._add_bays(site, middle)
            return
        for _ in range(street.poles):  # cupboards and tables
            size, along = (uniform(0.5, 2), min(uniform(0.4, 1), width / 5)), uniform(-0.5, 0.5) * length
            across = self.rng.choice((-1, 1)) * (width - size[1]) / 2
            if street.kind == "room" and uniform() < 0.5:
                across *= uniform()
            if abs(middle + along) > size[0] / 2 + 0.6 or abs(across - street.offset) > size[1] / 2 + 0.6:
                heights = (0.7, 0.75) if uniform() < 0.4 else (0.0, uniform(0.45, 2))
                self._add(box, classes.OTHER_OBJECT, site, size, heights, 0.3, (along, across))

    def _add_bays(self, site: Site, middle: float) -> None:
        """Aisles 6 m wide between rows of bays 5 m deep, with a pillar and a beam at every third bay."""
        street, uniform = self.street, self.rng.uniform
        rows = np.add.outer(16 * np.arange(-3, 4), (-5.5, 5.5)).ravel().tolist()
        beam = street.ceiling - uniform(0.1, min(0.5, max(0.1, street.ceiling - 2.15)))
        for bay, along in enumerate(np.arange(1.5 - street.length / 2, street.length / 2 - 1, 2.7).tolist()):
            if bay % 3 == 0:
                size, shift = (0.4, street.width), (along - 1.35, 0.0)
                self._add(box, classes.BUILDING, site, size, (beam, street.ceiling), 0.4, shift)
            for across in (row for row in rows if abs(row) + 2.4 < street.width / 2):
                if bay % 3 == 0:
                    heights, shift = (FOOTING, street.ceiling), (along - 1.35, across)
                    self._add(box, classes.BUILDING, site, (0.45, 0.6), heights, 0.4, shift)
                if uniform() < street.left.parked and math.hypot(middle + along, across) < 35:
                    self._build_car(self._site(middle + along, across, upright=False, turn=90))

    def _add_thing(self, thing: Thing) -> None:
        site = self._site(thing.ahead, self.street.offset + thing.left, upright=False, turn=thing.turn)
        length, width, height, material = thing.length, thing.width, thing.height, classes.OTHER_OBJECT
        if thing.kind in ("box", "tyre"):
            shape = box if thing.kind == "box" else post
            self._add(shape, material, site, (length, width), (-0.05, height), 0.3)
        elif thing.kind == "pallet":
            self._add(box, material, site, (length, width), (0.7 * height, height), 0.4)
            for aside in (0.05 - width / 2, 0.0, width / 2 - 0.05):
                self._add(box, material, site, (length, 0.1), (-0.05, 0.7 * height), 0.4, (0.0, aside))
        elif thing.kind == "cone":
            for share in np.linspace(1 / 6, 1, 6).tolist():
                size = ((1.1 - share) * length, (1.1 - share) * width)
                self._add(post, material, site, size, (-0.05, share * height), 0.7)

    def _add_street_furniture(self) -> None:
        street, uniform = self.street, self.rng.uniform
        for site in self._roadside(street.people, "pavement"):
            height, clothes = uniform(1.5, 1.9), uniform(0.1, 0.4)
            for foot in ((-0.12, -0.1), (0.12, 0.1)):
                self._add(post, classes.PERSON, site, (0.16, 0.16), (0.0, 0.5 * height), clothes, foot)
            self._add(post, classes.PERSON, site, (0.3, 0.48), (0.48 * height, 0.86 * height), clothes)
            self._add(blob, classes.PERSON, site, (0.2, 0.18), (0.85 * height, height), clothes)
        if street.kind == "tunnel":
            return
        for site in self._roadside(street.poles, "edge"):
            self._add(post, classes.POLE, site, (0.14, 0.14), (-0.2, uniform(2.5, 8)), 0.3)
        if street.kind == "bridge":
            return
        for site in self._roadside(street.bushes, "lawn"):
            size, height = (uniform(1, 3.5), uniform(1, 2)), uniform(0.5, 1.8)
            self._add(blob, classes.VEGETATION, site, size, (-height / 2, height), 0.33, depth=0.15)
        for site in self._roadside(street.trees, "lawn"):
            fork, girth, crown = uniform(2.2, 3.5), uniform(0.2, 0.6), uniform(3, 7)
            self._add(post, classes.TRUNK, site, (girth, girth), (-0.3, fork + 1), 0.3)
            self._add(blob, classes.VEGETATION, site, (crown, crown), (fork, fork + crown), 0.3, depth=0.9)

    def _roadside(self, count: int, strip: str) -> list[Site]:
        """Up to `count` places, each in that strip of either side."""
        sites = []
        for _ in range(count):
            sign, side = (1, self.street.left) if self.rng.uniform() < 0.5 else (-1, self.street.right)
            footway = side.verge + side.pavement
            lawn = side.lawn + (15 if side.frontage == "open" else 0)
            inner, outer = {
                "edge": (0.3, 0.6),
                "pavement": (side.verge + 0.3, footway - 0.3),
                "lawn": (footway + 0.8, footway + lawn),
            }[strip]
            along = self._somewhere_along()
            across = sign * (self.street.width / 2 + self.rng.uniform(inner, max(inner, outer)))
            if self._off_road(along, across) or (self.street.kind == "lot" and strip != "lawn"):
                sites.append(self._site(along, across))
        return sites
