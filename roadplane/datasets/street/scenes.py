"""Varied scenes of named kinds, each with a sensor that could be there."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from roadplane.config import require_choice
from roadplane.datasets.street.layout import THINGS, Hump, Ramp, Side, Street, Thing
from roadplane.datasets.street.sensor import Body, Sensor
from roadplane.datasets.street.variety import Draw, random_sensor, random_street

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
    pattern = ("beams", "columns", "lowest", "highest", "field_of_view", "reach")
    return replace(sensor, **{name: getattr(named, name) for name in pattern} | changes)


def _robot(draw: Draw, sensor: Sensor, highest: float) -> Sensor:
    model = draw.among({"16": 0.3, "32": 0.15, "64": 0.1, "128": 0.2, "dome": 0.25})
    return _swap(sensor, model, height=draw.between(0.35, 0.8 if model == "dome" else highest))


def _plain(street: Street, **changes: Any) -> Street:
    """On level land, with no junction or island."""
    plain: dict[str, Any] = {"kind": "street", "crossing": None, "median": 0.0}
    return replace(street, **plain | changes)


def _indoors(draw: Draw, street: Street, **changes: Any) -> Street:
    level: dict[str, Any] = dict.fromkeys(("camber", "slope", "hill", "bend"), 0.0)
    return _plain(
        street, **level, markings=False, unevenness=0.002, ceiling=draw.between(2.2, 3.5), **changes
    )


def _street(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    return Scene(street, sensor)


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
    return _plain(street, width=width, left=left, right=right, offset=offset, **counts)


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
    lower = Side(kerb=-draw.between(0.25, 1.0), pavement=draw.between(8, 40), frontage="open")
    other = lower if draw.happens(0.4) else replace(street.right, parked=0.0)
    width = draw.between(2.5, 8)
    offset = draw.between(-1, 1) * (width / 2 - 1.1)
    street = _plain(street, width=width, left=lower, right=other, offset=offset, markings=False, cars=0)
    return Scene(street, _robot(draw, sensor, 1.3))


def _own_body(draw: Draw, street: Street, sensor: Sensor) -> Scene:
    gap = draw.between(0.1, 0.45)
    body = Body(gap, draw.between(1.6, 2.8), draw.between(0.8, 1.5), ahead=draw.between(-0.3, 0.7))
    model = draw.among({"32": 0.4, "64": 0.2, "128": 0.4})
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


MAKERS: dict[str, Callable[[Draw, Street, Sensor], Scene]] = {
    "street": _street,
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
}
SCENES = tuple(MAKERS)
