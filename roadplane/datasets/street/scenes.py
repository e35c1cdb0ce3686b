"""Varied scenes of named kinds, each with a sensor that could be there."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from roadplane.config import require_choice
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import THINGS, Crossing, Hump, Island, Ramp, Side, Street, Thing
from roadplane.datasets.street.sensor import Body, Rig, Sensor
from roadplane.datasets.street.variety import (
    random_crossing,
    random_island,
    random_sensor,
    random_side,
    random_street,
)

# The least and the greatest length, width and height of each kind of thing.
SIZES = {
    "box": ((0.3, 0.15, 0.1), (2.0, 0.6, 0.3)),
    "pallet": ((1.2, 0.8, 0.14), (1.2, 1.0, 0.22)),
    "cone": ((0.25, 0.25, 0.3), (0.3, 0.3, 0.7)),
    "tyre": ((0.65, 0.65, 0.18), (0.65, 0.65, 0.25)),
    "pit": ((0.8, 0.8, 0.15), (2.0, 1.5, 0.4)),
}
EMPTY: dict[str, Any] = {"cars": 0, "people": 0, "poles": 0, "bushes": 0, "trees": 0}


class Scene(NamedTuple):
    street: Street
    sensor: Sensor


def random_scene(kind: str, seed: int, sensor: str | None = None, **changes: Any) -> Scene:
    """One of `SCENES`, for `simulate(*scene, seed)`. A `sensor` and its `changes` overrule the draw."""
    require_choice("scene", kind, SCENES)
    draw = Draw(seed, stream=3)
    street, drawn = MAKERS[kind](draw, random_street(seed), random_sensor(seed))
    if sensor is not None:
        drawn = _swap(drawn, sensor)
    return Scene(street, replace(drawn, **changes))


def _swap(sensor: Sensor, model: str, **changes: Any) -> Sensor:
    """Another beam pattern, with the same mounting and faults."""
    named = Sensor.named(model)
    pattern = ("beams", "columns", "lowest", "highest", "field_of_view", "reach", "pattern", "crowding")
    return replace(sensor, **{name: getattr(named, name) for name in pattern} | changes)


def _robot(draw: Draw, sensor: Sensor, highest: float) -> Sensor:
    model = draw.among({"16": 0.3, "32": 0.15, "64": 0.1, "128": 0.2, "dome": 0.25})
    return _swap(sensor, model, height=draw.between(0.35, 0.8 if model == "dome" else highest))


def _plain(street: Street, **changes: Any) -> Street:
    """On level land, with no junction or island."""
    plain: dict[str, Any] = {"kind": "street", "crossing": None, "side_streets": (), "median": 0.0}
    return replace(street, **plain | changes)


def _indoors(draw: Draw, street: Street, **changes: Any) -> Street:
    level: dict[str, Any] = dict.fromkeys(
        ("camber", "slope", "hill", "bend", "tilt", "relief", "wear", "cobbles", "lay_by"), 0.0
    )
    return _plain(
        street, **level, markings=False, unevenness=0.002, ceiling=draw.between(2.2, 3.5), **changes
    )


def _street(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    return Scene(street, sensor)


def _lot(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """Paved as far as the sensor sees, or to the buildings about it."""
    return Scene(
        _plain(street, kind="lot", camber=street.camber * draw.count(1), cars=draw.count(20)), sensor
    )


def _car_park(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    size = {"width": draw.between(16, 60), "length": draw.between(30, 80)}
    bays = Side(parked=draw.between(0.15, 0.9))
    street = _indoors(draw, street, kind="car park", left=bays, offset=draw.between(-1.5, 1.5), **size)
    return Scene(street, _robot(draw, sensor, 2.05))


def _corridor(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    width = draw.between(1.5, 4)
    size = {"width": width, "length": draw.between(15, 80), "offset": draw.between(-0.2, 0.2) * width}
    return Scene(
        _indoors(draw, street, kind="corridor", poles=draw.count(4), **size), _robot(draw, sensor, 1.8)
    )


def _room(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    width = draw.between(4, 14)
    size = {"width": width, "length": draw.between(5, 20), "offset": draw.between(-0.3, 0.3) * width}
    return Scene(_indoors(draw, street, kind="room", poles=draw.count(14), **size), _robot(draw, sensor, 1.8))


def _lorries(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    size = {"width": draw.between(12, 18), "lorries": draw.between(1.6, 2.8), "bend": street.bend / 5}
    left, right = (replace(side, parked=0.0) for side in (street.left, street.right))
    return Scene(_plain(street, offset=0.0, left=left, right=right, **size), sensor)


def _country(draw: Draw, street: Street, left: Side, right: Side) -> Street:
    width = draw.between(4, 12)
    counts = EMPTY | {"cars": draw.count(3), "trees": draw.count(25), "bushes": draw.count(10)}
    offset = draw.between(-1, 1) * (width / 2 - 1.2)
    return _plain(street, width=width, left=left, right=right, offset=offset, lay_by=0.0, **counts)


def _verge(draw: Draw, **changes: Any) -> Side:
    return Side(kerb=0.0, verge=draw.between(0.3, 2.5), pavement=0.0, frontage="open", **changes)


def _embankment(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    drop = draw.between(1, 6)
    left, right = (_verge(draw, drop=drop * draw.between(0.85, 1.15)) for _ in range(2))
    return Scene(_country(draw, street, left, right), sensor)


def _ditches(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    left, right = (_verge(draw, ditch=draw.between(0.4, 1.5)) for _ in range(2))
    return Scene(_country(draw, street, left, right), sensor)


def _walkway(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    lower = Side(kerb=-draw.between(0.25, 1.0), pavement=draw.spread(6, 40))
    other = lower if draw.happens(0.4) else replace(street.right, parked=0.0)
    if draw.happens(0.35):  # along a wall
        other = Side(kerb=0.01, pavement=0.05)
    width = draw.between(2.5, 8)
    offset = draw.between(-1, 1) * (width / 2 - 1.1)
    street = _plain(
        street, width=width, left=lower, right=other, offset=offset, markings=False, cars=0, lay_by=0.0
    )
    return Scene(street, _robot(draw, sensor, 1.3))


def _own_body(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    gap = draw.between(0.1, 0.45)
    body = Body(gap, draw.between(1.6, 2.8), draw.between(0.8, 1.5), ahead=draw.between(-0.3, 0.7))
    model = draw.among({"16": 0.2, "32": 0.35, "64": 0.15, "128": 0.3})
    return Scene(street, _swap(sensor, model, body=body, height=draw.between(1.4, 1.9) + gap))


def _humps(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    humps = tuple(
        Hump(sign * draw.between(4, 25), draw.between(0.05, 0.1), draw.between(0.9, 4)) for sign in (1, -1)
    )
    return Scene(replace(street, humps=humps), sensor)


def _ramp(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    length, grade = draw.between(4, 20), draw.between(0.06, 0.17) * (1 if draw.happens(0.6) else -1)
    return Scene(replace(street, hill=0.0, ramp=Ramp(draw.between(3, 15), grade * length, length)), sensor)


def _obstacles(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    things = []
    for ahead in (-30, -20, -10, -5, 5, 10, 20, 30):
        kind = draw.among(dict.fromkeys(THINGS, 1 / len(THINGS)))
        length, width, height = (draw.between(*limits) for limits in zip(*SIZES[kind], strict=True))
        place = ahead * draw.between(0.9, 1.1), draw.between(-0.5, 0.5)
        things.append(Thing(kind, *place, length, width, height, draw.between(0, 180)))
    return Scene(replace(street, things=tuple(things), cars=0), sensor)


def _junction(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """Broad, with the vehicle in or near it."""
    crossing = replace(random_crossing(draw, draw.between(-15, 15)), width=draw.between(9, 24))
    street = _plain(street, crossing=crossing, width=max(street.width, draw.between(8, 24)))
    street = replace(street, cars=draw.count(25))
    return Scene(replace(street, islands=random_island(draw, street) + random_island(draw, street)), sensor)


def _fork(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    ahead = draw.between(2, 16)
    left = replace(random_crossing(draw, ahead), arms="left", angle=draw.between(15, 75), ends=True)
    right = replace(random_crossing(draw, ahead), arms="right", angle=draw.between(105, 165))
    left, right = (replace(arm, width=street.width * draw.between(0.7, 1.1)) for arm in (left, right))
    if draw.happens(0.4):
        left = replace(left, grade=draw.between(-0.08, 0.18), apron=draw.between(0.5, 4))
    behind = (random_crossing(draw, draw.between(-15, 0)),) if draw.happens(0.4) else ()
    return Scene(_plain(street, crossing=left, side_streets=(right, *behind)), sensor)


def _roundabout(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    width, middle = draw.between(7, 11), draw.between(5, 14)
    ahead = draw.sign() * (middle / 2 + draw.between(2.5, 18))
    crossing = Crossing(ahead, width, 90 + draw.between(-15, 15), corner=middle + draw.between(4, 9))
    island = Island(ahead, 0.0, middle, middle, grass=draw.happens(0.7))
    offset = draw.between(-1, 1) * (width / 2 - 3.2)
    return Scene(_plain(street, width=width, crossing=crossing, islands=(island,), offset=offset), sensor)


def _climbing(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    crossing = replace(random_crossing(draw, draw.between(-14, 14)), grade=draw.spread(0.04, 0.2))
    return Scene(replace(street, kind="street", crossing=crossing), sensor)


def _lane(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """A minor street beside the vehicle, which climbs over the pavement's line and has low kerbs."""
    apron = draw.between(1.5, 6)
    lane = replace(
        random_crossing(draw, draw.between(-13, 13)),
        width=draw.between(6.5, 13),
        arms=draw.among({"both": 0.1, "left": 0.45, "right": 0.45}),
        corner=draw.spread(0.5, 4),
        camber=draw.between(-0.045, 0.025),
        lip=apron * draw.between(0, 0.06),
        apron=apron,
        kerbs=draw.between(0.05, 1),
        sill=draw.between(0.01, 0.035, chance=0.5),
        paved=draw.happens(0.5),
    )
    if draw.happens(0.35):
        street, sensor = _dual(draw, street, sensor)
    elif draw.happens(0.4):
        street, sensor = _bays(draw, street, sensor)
    return Scene(replace(street, kind="street", crossing=lane), sensor)


def _forecourt(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """A yard that is open to the street, as of a depot or a petrol station."""
    street = _avenue(draw, street, sensor).street if draw.happens(0.5) else _plain(street)
    yard = replace(
        random_crossing(draw, draw.between(-18, 18)),
        width=draw.between(9, 26),
        length=street.width / 2 + draw.between(8, 28),
        angle=90.0,
        bend=0.0,
        arms=draw.among({"left": 1, "right": 1}),
        corner=draw.spread(0.5, 3),
        camber=draw.between(-0.015, 0.015),
    )
    return Scene(replace(street, crossing=yard, side_streets=tuple(filter(None, [street.crossing]))), sensor)


def _slip_road(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    left, right = (random_side(draw, True, 0.0, False) for _ in range(2))
    angle = 90 + draw.sign() * draw.between(50, 78)
    slip = Crossing(draw.between(-30, 30), draw.between(4.5, 8), angle, draw.among({"left": 1, "right": 1}))
    slip = replace(
        slip, corner=draw.between(0.3, 2), grade=draw.between(-0.08, 0.08), bend=draw.between(-60, 60)
    )
    street = replace(
        _country(draw, street, left, right), crossing=slip, bend=draw.between(-200, 200, chance=0.6)
    )
    return Scene(replace(street, tilt=draw.between(-0.06, 0.06), markings=True), sensor)


def _avenue(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """Many lanes, full of traffic, between parked cars."""
    width = draw.between(13, 30)
    left, right = (
        replace(
            random_side(draw, False, draw.between(0.1, 0.18), True), bays=0.0, parked=draw.between(0.2, 0.95)
        )
        for _ in range(2)
    )
    offset = (draw.sign() if draw.happens(0.4) else draw.between(-1, 1)) * (width / 2 - draw.between(3.4, 5))
    if draw.happens(0.4):  # resurfaced many times, so steepest at its edges
        lane = draw.between(2, 6)
        worn: dict[str, Any] = {
            "wear": draw.between(0.005, 0.04),
            "camber": draw.between(0.01, 0.06),
            "lay_by": 0.0,
        }
        street = replace(street, gutter=lane * draw.between(0.01, 0.05), gutter_width=lane, **worn)
    size = {"width": width, "offset": offset, "cars": 4 + draw.count(30), "bend": street.bend / 4}
    return Scene(_plain(street, crossing=street.crossing, left=left, right=right, **size), sensor)


def _dual(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """Two carriageways, with anything from a barrier to a park between."""
    median, lanes = draw.spread(1, 22), draw.spread(3.5, 12)
    offset = draw.sign() * (median / 2 + draw.between(1.4, max(1.4, lanes - 3.2)))
    grass = median > 6 or street.median_grass
    size = {"width": median + 2 * lanes, "median": median, "offset": offset, "bend": street.bend / 3}
    return Scene(_plain(street, crossing=street.crossing, median_grass=grass, **size), sensor)


def _bays(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    def side() -> Side:
        town = random_side(draw, False, draw.between(0.03, 0.12), True)
        depth = draw.between(2, 2.6) if draw.happens(0.7) else 5.0
        town = replace(town, driveways=draw.between(10, 30, chance=0.85))
        return replace(town, verge=depth, bays=draw.between(0.4, 0.85), parked=draw.between(0.2, 0.9))

    width = draw.between(4.5, 8)
    offset = draw.between(-1, 1) * (width / 2 - 1.4)
    size = {"width": width, "offset": offset, "lay_by": 0.0, "gutter_width": 0.5, "gutter": street.gutter / 3}
    return Scene(_plain(street, crossing=street.crossing, left=side(), right=side(), **size), sensor)


def _roadside(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """On a pole beside the road."""
    side = random_side(draw, False, draw.between(0.08, 0.18), True)
    side = replace(side, bays=0.0, verge=0.0, pavement=draw.between(2, 7))
    offset = street.width / 2 + draw.between(0.9, min(3, side.pavement - 0.6))
    street = replace(
        street, kind="street", left=side, offset=offset, swell=0.0, slope=street.slope / 5, tilt=0.0
    )
    lean = draw.between(0, 25, chance=0.4)
    model = draw.among({"32": 0.35, "40": 0.2, "64": 0.2, "128": 0.25})
    sensor = _swap(sensor, model, height=draw.between(2.5, 6), pitch=lean)
    return Scene(replace(street, heading=draw.between(-150, -30)) if lean else street, sensor)


def _park(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    """A path through grass, seen from low down by a narrow sensor that looks along it."""
    width, edging = draw.spread(1.8, 6), draw.between(0.02, 0.1, chance=0.35)

    def side() -> Side:
        lawn = replace(random_side(draw, True, 0.0, False), kerb=edging, pavement=0.0, driveways=0.0)
        return replace(
            lawn, ditch=0.0, frontage=draw.among({"open": 0.75, "hedge": 0.25}), bank=lawn.bank / 2
        )

    path = replace(
        random_crossing(draw, draw.between(3, 20)), width=draw.between(1.8, 5), corner=draw.between(1, 4)
    )
    street = _plain(
        street,
        width=width,
        left=side(),
        right=side(),
        crossing=path if draw.happens(0.4) else None,
        bend=draw.between(-300, 300, chance=0.6),
        offset=draw.between(-1, 1) * (width / 2 - 0.85),
        heading=draw.between(-20, 20),
        swell=min(street.swell, 0.1),
        markings=False,
        gutter=0.0,
        lay_by=0.0,
        cars=0,
        trees=10 + draw.count(40),
    )
    return Scene(street, _swap(sensor, "narrow", height=draw.between(0.35, 1.2), pitch=draw.between(0, 25)))


def random_rig(seed: int, first: Sensor | None = None) -> Rig:
    """One to three sensors in a vehicle's frame, each with its own scale of intensity."""
    draw, first = Draw(seed, stream=11), first or random_sensor(seed)
    sensors = [replace(first, forward=draw.between(0, 1.5))]
    for number in range(draw.count(2)):
        other = replace(random_sensor(seed + 7919 * (number + 1)), full_scale=draw.spread(0.4, 2.5))
        if draw.happens(0.5):  # a twin, stacked on the first
            height = first.height + draw.between(0.1, 0.2)
            other = replace(sensors[0], height=height, yaw=draw.between(0, 360), full_scale=other.full_scale)
        else:  # at a corner, looking out and down
            sign = draw.sign()
            place = {"forward": draw.between(0, 3), "left": 0.8 * sign, "yaw": sign * draw.between(0, 90)}
            model = draw.among({"16": 0.4, "32": 0.3, "forward": 0.3})
            other = _swap(other, model, height=draw.between(0.6, 1.9), pitch=draw.between(0, 20), **place)
        sensors.append(replace(other, body=None))
    return Rig(tuple(sensors), draw.between(0.2, 0.5, chance=0.5), draw.between(0, 0.15))


MAKERS: dict[str, Callable[[Draw, Street, Sensor], Scene]] = {
    "street": _street,
    "lot": _lot,
    "car park": _car_park,
    "corridor": _corridor,
    "room": _room,
    "lorries": _lorries,
    "embankment": _embankment,
    "ditches": _ditches,
    "walkway": _walkway,
    "own body": _own_body,
    "humps": _humps,
    "ramp": _ramp,
    "obstacles": _obstacles,
    "junction": _junction,
    "fork": _fork,
    "roundabout": _roundabout,
    "climbing": _climbing,
    "lane": _lane,
    "forecourt": _forecourt,
    "slip road": _slip_road,
    "avenue": _avenue,
    "dual": _dual,
    "bays": _bays,
    "roadside": _roadside,
    "park": _park,
}
SCENES = tuple(MAKERS)
