"""Scenes away from the street, and sensors that no car carries."""

from dataclasses import replace

from roadplane.config import require_choice
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import Land, Side, Street
from roadplane.datasets.street.scenes import EMPTY, Scene, random_scene
from roadplane.datasets.street.sensor import Sensor
from roadplane.datasets.street.variety import random_sensor, random_street

OUTINGS = ("off road", "town", "depth camera", "tripod")
MOST_TREES, MOST_HOUSES = 3000, 600


def random_outing(kind: str, seed: int) -> Scene:
    """One of `OUTINGS`, for `simulate(*scene, seed)`."""
    require_choice("outing", kind, OUTINGS)
    draw, sensor = Draw(seed, stream=15), random_sensor(seed)
    if kind == "depth camera":
        return _camera(draw, seed)
    if kind == "tripod":
        place = draw.among({"off road": 0.35, "town": 0.3, "room": 0.35})
        street = _furnished(draw, seed) if place == "room" else random_outing(place, seed).street
        lowest, highest = draw.between(-70, -25), draw.between(25, 85)
        view = {"lowest": lowest, "highest": highest, "height": draw.spread(0.25, 2), "levelled": True}
        return Scene(street, replace(Sensor.named("128", columns=300, sway=0.0), **view))  # type: ignore[arg-type]
    if draw.happens(0.35):
        model = draw.among({"16": 0.3, "32": 0.1, "128": 0.25, "dome": 0.2, "narrow": 0.15})
        sensor = Sensor.named(model, height=draw.spread(0.25, 1.5))
    land = random_land(draw, draw.between(30, 70), steepest=0.3, built=kind == "town")
    if kind == "town":
        return Scene(replace(random_street(seed), land=replace(land, steepness=land.steepness / 8)), sensor)
    return Scene(random_track(draw, land), sensor)


def random_land(draw: Draw, reach: float, steepest: float, built: bool) -> Land:
    hectares = (reach / 50) ** 2
    return Land(
        reach,
        steepness=draw.spread(0.02, steepest),
        hill_width=reach * draw.spread(0.25, 3),
        trees=min(MOST_TREES, round(hectares * draw.spread(3, 80 if built else 1500))) * draw.happens(0.8),
        tree_height=draw.spread(4, 25),
        houses=min(MOST_HOUSES, round(hectares * draw.spread(2, 40))) * built,
        rocks=min(MOST_TREES, round(hectares * draw.spread(5, 100 if built else 1500))) * draw.happens(0.7),
        wires=draw.count(8) * draw.happens(0.1),
    )


def random_track(draw: Draw, land: Land) -> Street:
    """A way with no kerb, through that land."""
    verge = Side(kerb=0.0, pavement=0.0, frontage="open")
    return Street(
        width=draw.between(1, 4),
        left=verge,
        right=verge,
        offset=0.0,
        heading=draw.between(-180, 180),
        slope=draw.between(-1, 1) * land.steepness,
        unevenness=draw.spread(0.003, 0.04),
        grass=draw.spread(0.003, 0.1),
        relief=draw.spread(0.01, 0.3),
        markings=False,
        land=land,
        **EMPTY,
    )


def _furnished(draw: Draw, seed: int) -> Street:
    room = random_scene(draw.among({"room": 0.75, "corridor": 0.15, "car park": 0.1}), seed).street
    reach = draw.spread(1.2, 6)
    land = Land(reach, furniture=1 + round(reach**2 * draw.spread(0.2, 2.5)))
    ceiling = room.ceiling * (draw.between(1, 3) if draw.happens(0.2) else 1)
    return replace(room, ceiling=ceiling, land=land)


def _camera(draw: Draw, seed: int) -> Scene:
    """On a robot, in a hand or under a ceiling."""
    street = _furnished(draw, seed)
    height = min(draw.between(2, 4) if draw.happens(0.3) else draw.spread(0.25, 2), street.ceiling - 0.05)
    if draw.happens(0.25):
        outside = random_street(seed) if draw.happens(0.5) else random_outing("off road", seed).street
        street = replace(outside, land=outside.land or street.land)
    half, pitch = draw.between(20, 36), draw.between(8 * height - 5, min(105, 25 + 35 * height))
    view = {"lowest": -half, "highest": half, "field_of_view": half * draw.between(2.5, 3.1)}
    pose = {"height": height, "pitch": min(pitch, 90), "roll": draw.between(-6, 6, chance=0.5)}
    faults = {"range_noise": draw.spread(0.002, 0.035), "reach": height + draw.spread(0.7, 15)}
    return Scene(street, Sensor.named("depth", elevation_error=0.0, **view, **pose, **faults))
