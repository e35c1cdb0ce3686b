"""Everything that stands along the roads, and the traffic on them."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from roadplane.datasets import classes
from roadplane.datasets.street import interior, models
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import INDOORS, Side
from roadplane.datasets.street.models import Part
from roadplane.datasets.street.objects import FOOTING, Object
from roadplane.datasets.street.solids import BOX
from roadplane.datasets.street.terrain import Terrain
from roadplane.datasets.street.ways import Way

EXTENT = 60.0  # m of furnished street each way from the vehicle
SIDE_EXTENT = 45.0  # m of furnished side street
SECTION = 4.0  # m of wall or tunnel in one straight piece, short enough to follow a bend
HEADROOM = 5.0  # m under a bridge or in a tunnel
CAR_SPACE, CAR_LANE = 5.6, 2.1  # m of road that a car takes, along and across
LOT_RADIUS = 35.0  # m from the centre line to the buildings about an open lot
END_ON = 4.0  # m of bay from which cars park across it
WALKING, DRIVING = (0.8, 1.8), (6.0, 15.0)  # m/s


class Roadside(NamedTuple):
    """One side of one road."""

    way: Way | None
    """None for the street itself."""
    sign: int
    half: float
    first: float
    last: float
    on_left: bool
    side: Side


class Scenery:
    """Fills `objects` for a vehicle that drives `length` metres at `speed`."""

    def __init__(self, terrain: Terrain, seed: int, length: float, speed: float) -> None:
        self.terrain, self.street, self.draw = terrain, terrain.street, Draw(seed, stream=6)
        street, self.first, self.last, self.speed = self.street, -EXTENT, length + EXTENT, speed
        self.objects = [
            Object(
                models.thing(one), one.ahead, street.offset + one.left, one.turn, upright=False, thing=number
            )
            for number, one in enumerate(street.things)
        ]
        self._cars = [(0.0, street.offset)]
        if street.kind in INDOORS:
            self.objects += interior.furnish(street, self.draw)
            return
        if street.lorries:
            self._add_lorries()
        for roadside in self._roadsides():
            self._add_frontage(roadside)
            self._add_parked_cars(roadside)
            self._add_furniture(roadside)
        self._add_dead_ends()
        self._add_roof()
        self._add_median()
        self._add_traffic()

    def _roadsides(self) -> Iterator[Roadside]:
        street = self.street
        for sign in (1, -1):
            side = street.left if sign > 0 else street.right
            yield Roadside(None, sign, street.width / 2, self.first, self.last, sign > 0, side)
            for way in (way for way in self.terrain.plan.ways if sign in way.signs):
                first, last = sorted((0.0, sign * min(SIDE_EXTENT, way.crossing.length)))
                for its_sign in (1, -1):
                    yield Roadside(way, its_sign, way.crossing.width / 2, first, last, sign > 0, side)

    def _put(
        self, parts: list[Part], at: Roadside, run: float, beyond: float, turn: float = 0, **more: Any
    ) -> None:
        aside = at.sign * (at.half + beyond)
        along, across, direction = at.way.to_street(run, aside) if at.way else (run, aside, 0.0)
        self.objects.append(Object(parts, along, across, direction + turn, needs="roadside")._replace(**more))

    def _plot(self, at: Roadside, run: Any) -> Any:
        return self.terrain.plots.index(at.on_left, at.way.number if at.way else 0, run, at.sign)

    def _add_frontage(self, at: Roadside) -> None:
        kind, side, between = self.street.kind, at.side, self.draw.between
        footway = side.verge + side.pavement
        if kind == "lot":
            if side.frontage == "buildings":
                self._add_buildings(at, LOT_RADIUS - at.half)
        elif kind == "tunnel":
            self._add_wall(
                at._replace(first=at.first - 30, last=at.last + 30), footway, FOOTING, HEADROOM + 1
            )
        elif kind == "bridge":
            self._add_wall(at, footway, FOOTING, 1.1, classes.FENCE)
        elif side.frontage == "buildings":
            self._add_buildings(at, footway + side.lawn)
        elif side.frontage == "rail":
            self._add_wall(at, between(0.3, 1.5), 0.45, 0.75, classes.FENCE)
        elif side.frontage != "open":
            material = classes.FENCE if side.frontage == "wall" else classes.VEGETATION
            self._add_wall(at, footway + side.lawn, FOOTING, self.draw.spread(0.4, 2.2), material)
            self._add_buildings(at, footway + side.lawn + between(3, 8))

    def _add_buildings(self, at: Roadside, line: float) -> None:
        between = self.draw.between
        start, setback = at.first - between(0, 10), between(0, 5, chance=0.4)
        while start < at.last:
            length, depth, gap = between(7, 20), between(7, 12), between(2, 8, chance=0.3)
            drive = np.flatnonzero(self.terrain.plots.driveway[self._plot(at, start + np.arange(length))])
            if len(drive) and self.draw.happens(0.6):
                length, gap = float(drive[0]), len(drive) + 0.5
            if length > 2:
                house = Part(
                    BOX, classes.BUILDING, length, depth, 2 * FOOTING, between(5, 14), between(0.2, 0.5)
                )
                self._put([house], at, start + length / 2, line + depth / 2 + between(-0.2, 0.5 + setback))
            start += length + gap

    def _add_wall(
        self, at: Roadside, line: float, bottom: float, top: float, material: int = classes.OTHER_STRUCTURE
    ) -> None:
        thickness, depth = (1.0, 0.12) if material == classes.VEGETATION else (0.3, 0.0)
        piece = Part(BOX, material, 1.15 * SECTION, thickness, bottom, top, self.draw.between(0.2, 0.45))
        runs = np.arange(at.first, at.last + 1, SECTION)
        if self.street.kind == "street":
            runs = runs[~self.terrain.plots.driveway[self._plot(at, runs)]]
        for run in runs.tolist():
            self._put([piece._replace(depth=depth)], at, run, line + thickness / 2 - 0.05, upright=False)

    def _add_dead_ends(self) -> None:
        for way in (way for way in self.terrain.plan.ways if way.crossing.length < SIDE_EXTENT):
            depth, width = 8.0, way.crossing.width + 6
            house = Part(BOX, classes.BUILDING, depth, width, 2 * FOOTING, self.draw.between(2, 10))
            for sign in way.signs:
                run = sign * (way.crossing.length + depth / 2 + self.draw.between(0, 3, chance=0.4))
                self.objects.append(Object([house], *way.to_street(run, 0.0)))

    def _add_roof(self) -> None:
        street = self.street
        span = street.width + 2 * max(side.verge + side.pavement for side in (street.left, street.right)) + 1
        slab = Part(BOX, classes.OTHER_STRUCTURE, 1.5 * SECTION, span, HEADROOM, HEADROOM + 1.2)
        if street.kind == "tunnel":
            runs = np.arange(self.first - 30, self.last + 31, SECTION).tolist()
            self.objects += [Object([slab], run, 0.0, upright=False) for run in runs]
        elif street.kind == "underpass":
            pier = slab._replace(length=22.0, width=1.0, bottom=FOOTING, top=HEADROOM)
            piers = [pier._replace(aside=sign * span / 2) for sign in (1, -1)]
            deck = slab._replace(length=24.0, width=2 * EXTENT)
            self.objects.append(Object([deck, *piers], self.draw.between(6, 11), 0.0))

    def _add_parked_cars(self, at: Roadside) -> None:
        side, draw = at.side, self.draw
        if side.bays:
            space, turn = (2.6, 90) if side.verge > END_ON else (CAR_SPACE, 0)
            runs = np.arange(at.first, at.last, space)
            ends = [self.terrain.plots.bay[self._plot(at, runs + end * space)] for end in (-0.4, 0.4)]
            for run in runs[ends[0] & ends[1]].tolist():
                if draw.happens(side.parked):
                    self._put(models.car(draw), at, run, side.verge / 2, turn, upright=False)
        elif side.parked and (at.way is None or at.half > 3.2):
            inset = 1.1 - draw.between(0, 1.2, chance=0.2)  # some streets park on the kerb
            runs = np.arange(at.first, at.last, CAR_SPACE + 0.5) + draw.between(0, CAR_SPACE)
            across = np.full_like(runs, at.sign * (at.half + 0.3 + 2 * self.street.swell))
            if at.way:
                runs = runs[np.abs(runs) > self.street.width / 2 + 6]
            elif not self.street.all_road:
                runs = runs[self.terrain.plan.locate(runs, across).beyond > 0]
            for run in runs.tolist():
                if draw.happens(side.parked) and (at.way or self._takes(run, at.sign * (at.half - inset))):
                    beyond = draw.between(-0.1, 0.1) - inset
                    self._put(models.car(draw), at, run, beyond, upright=False, needs="nothing")

    def _takes(self, along: float, across: float) -> bool:
        """Claim a car's space, if it is free."""
        if any(abs(along - a) < CAR_SPACE and abs(across - b) < CAR_LANE for a, b in self._cars):
            return False
        self._cars.append((along, across))
        return True

    def _add_traffic(self) -> None:
        street, draw = self.street, self.draw
        inner = street.median / 2 + 1.2
        outer = LOT_RADIUS / 2 if street.kind == "lot" else max(inner, street.width / 2 - 1.2)
        oncoming, passing = -draw.between(*DRIVING), self.speed + draw.between(2, 5)
        for along in self._scatter(street.cars, self.first, self.last):
            across = draw.sign() * draw.between(inner, outer)
            speed = passing if across * street.offset > 0 else oncoming
            if abs(across - street.offset) < CAR_LANE:
                speed = self.speed  # so that nothing drives through the vehicle
            if self._takes(along, across):
                parts = models.lorry(draw, draw.between(6, 12)) if draw.happens(0.08) else models.car(draw)
                self.objects.append(Object(parts, along, across, upright=False, needs="road", speed=speed))
        for way in self.terrain.plan.ways:
            for run in self._scatter(street.cars / 2, -SIDE_EXTENT, SIDE_EXTENT):
                if abs(run) > street.width / 2 + 4:
                    along, across, turn = way.to_street(run, draw.between(-0.3, 0.3) * way.crossing.width)
                    if abs(across - street.offset) > 2 * CAR_LANE:
                        self.objects.append(Object(models.car(draw), along, across, turn, False, "road"))

    def _add_lorries(self) -> None:
        between = self.draw.between
        for sign in (1, -1):
            start = self.first - between(0, 10)
            while start < self.last:
                length = between(9, 16.5)
                along = start + length / 2
                across = self.street.offset + sign * (self.street.lorries + 1.25 + between(0, 0.2))
                self.objects.append(Object(models.lorry(self.draw, length), along, across, upright=False))
                self._cars += [(along + step, across) for step in (-5, 0, 5)]
                start += length + between(1, 4)

    def _scatter(self, count: float, first: float, last: float) -> list[float]:
        """Places along a stretch, `count` in 120 m. A single sweep has more near it, where they show."""
        number = math.floor(count * (last - first) / (2 * EXTENT) + self.draw.between(0, 1))
        terms = 2 if last - first <= 2 * EXTENT else 1
        return [sum(self.draw.between(first, last) for _ in range(terms)) / terms for _ in range(number)]

    def _add_furniture(self, at: Roadside) -> None:
        street, side, draw = self.street, at.side, self.draw
        footway = side.verge + side.pavement
        lawn = (footway + 0.8, footway + max(0.8, side.lawn + 15 * (side.frontage in ("open", "rail"))))

        def strew(make: Callable[[Draw], list[Part]], count: float, inner: float, outer: float) -> None:
            for run in self._scatter(count / 2, at.first, at.last):
                walks = make is models.person and at.way is None
                speed = draw.sign() * draw.between(*WALKING) if walks else 0.0
                self._put(make(draw), at, run, draw.between(inner, max(inner, outer)), speed=speed)

        strew(models.person, street.people, side.verge + 0.3, footway - 0.3)
        if street.kind != "tunnel":
            strew(models.pole, street.poles, 0.3, 0.6)
        if street.kind in ("street", "underpass"):
            strew(models.bush, street.bushes, *lawn)
            strew(models.tree, street.trees, *lawn)
            if side.verge > 1.5 and side.pavement:
                strew(models.tree, street.trees / 2, side.verge / 2, 0)
                strew(lambda draw: models.bush(draw, side.verge), street.bushes / 2, side.verge / 2, 0)

    def _add_median(self) -> None:
        street, draw = self.street, self.draw
        if street.median and street.barrier:
            middle = Roadside(None, 1, 0.0, self.first, self.last, True, street.left)
            self._add_wall(
                middle,
                -0.1,
                draw.between(0.3, 0.5, chance=0.5) * street.barrier,
                street.barrier,
                classes.FENCE,
            )
        for along in self._scatter(street.trees * (street.median > 1), self.first, self.last):
            make = draw.among({"tree": 0.5, "bush": 0.3, "pole": 0.2}) if street.median_grass else "pole"
            across = draw.between(-0.3, 0.3) * street.median
            self.objects.append(Object(getattr(models, make)(draw), along, across, needs="roadside"))
