"""The mixture of scenes and sensors that the road network learns from."""

from dataclasses import replace
from typing import Any

from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import Side, Street
from roadplane.datasets.street.scenes import random_rig, random_scene
from roadplane.datasets.street.sensor import Body, Sensor
from roadplane.datasets.street.world import SimulatedScan, simulate

# In proportion to how often each is drawn.
KINDS = {
    "street": 24.0,
    "bays": 12,
    "junction": 6,
    "avenue": 10,
    "lane": 11,
    "forecourt": 4,
    "park": 7,
    "dual": 4,
    "fork": 5,
    "climbing": 6,
    "slip road": 4,
    "roadside": 5,
    "walkway": 4.5,
    "lot": 3,
    "roundabout": 2,
    "embankment": 1.5,
    "ditches": 1.5,
    "car park": 1.5,
    "humps": 1,
    "own body": 1,
    "ramp": 1.5,
    "lorries": 1,
    "obstacles": 1,
    "corridor": 0.5,
    "room": 0.5,
}
OFF_VEHICLES = ("park", "roadside", "walkway", "corridor", "room")


def mixed_scan(seed: int) -> SimulatedScan:
    draw = Draw(seed, stream=12)
    kind = draw.among(KINDS)
    street, sensor = random_scene(kind, seed)
    sensor = _vary(draw, sensor)
    if draw.happens(0.3 if kind in OFF_VEHICLES and kind != "park" else 0.05):
        street, sensor = idealise(draw, street, sensor)
    if kind in OFF_VEHICLES:
        return simulate(street, sensor, seed)
    if kind in ("avenue", "junction", "forecourt") and draw.happens(0.25):
        view = draw.between(50, 120)
        sensor = random_scene(kind, seed, "forward", columns=400, field_of_view=view).sensor
    if draw.happens(0.07):
        sensor = replace(sensor, field_of_view=draw.between(60, 180), columns=sensor.columns // 3)
    if sensor.field_of_view < 360 and draw.happens(0.85):
        street = replace(street, heading=draw.between(-10, 10))
        sensor = replace(sensor, vignette=draw.between(0, 1.5, chance=0.5))
    elif draw.happens(0.6):  # so that the seam runs along the road
        street = replace(street, heading=draw.between(-4, 4) + 180 * draw.count(1))
    if sensor.height > 1.4 and draw.happens(0.3):
        body = Body(draw.between(0.25, 0.6), draw.between(1.6, 2.8), ahead=draw.between(-0.3, 0.7))
        sensor = replace(sensor, body=body)
    return simulate(street, random_rig(seed, sensor) if draw.happens(0.12) else sensor, seed)


def _vary(draw: Draw, sensor: Sensor) -> Sensor:
    """So that no sensor's own rings are learned. Fewer columns are also quicker."""
    changes: dict[str, Any] = {"lowest": sensor.lowest * draw.between(0.9, 1.15)}
    if sensor.pattern == "rings":
        changes["columns"] = int(sensor.columns * (draw.between(0.5, 1) if draw.happens(0.85) else 0.2))
        changes["crowding"] = draw.between(0.6, 1) if sensor.crowding else draw.between(0, 0.4, chance=0.4)
    if draw.happens(0.15):
        changes["road_reach"] = draw.spread(12, 60)
    if draw.happens(0.07):
        changes["range_noise"] = draw.between(0.02, 0.045)
    if draw.happens(0.05):
        changes["reach"] = draw.between(12, 50)
    return replace(sensor, snow=draw.between(0, 0.1, chance=0.03), **changes)


def idealise(draw: Draw, street: Street, sensor: Sensor) -> tuple[Street, Sensor]:
    """As other simulators have it: flat slabs, and a sensor with next to no faults."""

    def flat(side: Side) -> Side:
        return replace(side, crossfall=0.0, bank=0.0, kerb_face=0.03, driveways=0.0)

    level: dict[str, Any] = dict.fromkeys(
        ("camber", "gutter", "unevenness", "relief", "swell", "hill", "wear", "cobbles", "lay_by"), 0.0
    )
    street = replace(street, left=flat(street.left), right=flat(street.right), grass=0.002, **level)
    if draw.happens(0.5):
        street = replace(street, people=0, poles=0, bushes=0, trees=0)
    noise = draw.between(0, 0.02, chance=0.7)
    return street, replace(
        sensor, range_noise=noise, elevation_error=0.0, range_error=0.0, gain_error=0.0, sway=0.0
    )
