"""The mixture of scenes and sensors that the road network learns from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from roadplane.config import Settings
from roadplane.datasets import classes
from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import Side, Street
from roadplane.datasets.street.scenes import random_rig, random_scene
from roadplane.datasets.street.sensor import Body, Sensor
from roadplane.datasets.street.world import SimulatedScan, simulate
from roadplane.scan import Scan
from roadplane.training.examples import Example, example_of

# In proportion to how often each is drawn.
KINDS = {
    "street": 24.0,
    "bays": 15,
    "junction": 6,
    "avenue": 10,
    "lane": 20,
    "forecourt": 3,
    "park": 7,
    "dual": 6,
    "fork": 6,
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


def simulated(seed: int, scales: Sequence[float]) -> Example | None:
    made = mixed_scan(seed)
    settings = Settings(up=made.plane.normal.tolist(), scene="scan")
    passed_on = _processed(made, np.random.default_rng([seed, 13]))
    return example_of(passed_on.scan, passed_on.classes, scales, settings, seed)


def mixed_scan(seed: int) -> SimulatedScan:
    draw = Draw(seed, stream=12)
    kind = draw.among(KINDS)
    street, sensor = random_scene(kind, seed)
    street, sensor = _harden(draw, kind, street, _vary(draw, sensor))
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


def _harden(draw: Draw, kind: str, street: Street, sensor: Sensor) -> tuple[Street, Sensor]:
    """What the worst real scans have."""

    def beside(**changes: Any) -> Street:
        return replace(street, left=replace(street.left, **changes), right=replace(street.right, **changes))

    if kind == "park":  # paths of gravel, and sensors that see all round
        street = replace(street, unevenness=draw.spread(0.002, 0.015))
        return street, random_scene("walkway", draw.count(10**6)).sensor if draw.happens(0.3) else sensor
    if kind in OFF_VEHICLES:
        return street, sensor
    if draw.happens(0.55 if kind == "bays" else 0.2):  # entrances to yards and garages
        dive = draw.between(0, 1, chance=0.6)
        street = beside(driveways=draw.between(10, 22), drive_widths=(3.5, draw.between(6, 12)), dive=dive)
    elif draw.happens(0.5 if kind == "dual" else 0.12):  # footpaths and tracks
        street = beside(driveways=draw.between(20, 50), drive_widths=(1.2, 4.0))
    if kind in ("fork", "junction", "climbing") and street.left.kerb and draw.happens(0.3):  # sunken corners
        street = beside(kerb=draw.between(0.02, 0.05), crossfall=draw.between(0.01, 0.06))
    if kind == "avenue" and draw.happens(0.35):  # queues that cut the road up
        street = replace(street, cars=30 + draw.count(50))
    if street.width > 9 and not street.lay_by and draw.happens(0.2):  # an outer lane that was laid later
        lane = draw.between(2, 3.8)
        fall, step = lane * draw.between(-0.02, 0.04), draw.between(-0.025, 0.01)
        street = replace(street, gutter=fall, gutter_width=lane, lay_by=step)
    if draw.happens(0.04):  # snow, which buries kerbs and is ploughed into banks
        slope = {"crossfall": draw.between(0.02, 0.15), "verge": draw.between(0.3, 4), "pavement": 0.0}
        street = beside(kerb=0.0, bays=0.0, ditch=-draw.between(0.1, 1), sod=draw.between(0, 0.08), **slope)
        snow = replace(street.reflectance, grass=street.reflectance.road * draw.spread(0.5, 4))
        street = replace(street, grass=draw.spread(0.002, 0.01), reflectance=snow, markings=False)
        sensor = replace(sensor, snow=draw.between(0, 0.1, chance=0.5))
    return street, sensor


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


def _processed(made: LabelledScan, rng: np.random.Generator) -> LabelledScan:
    """Now and then, what users do to a scan before they pass it on."""
    points, kept, chance = made.scan.points, np.arange(len(made.classes)), rng.random()
    if chance < 0.02:
        kept = np.flatnonzero(np.isin(made.classes, classes.GROUND if chance < 0.012 else classes.ROAD))
    elif chance < 0.05:
        kept = np.unique(points // rng.uniform(0.05, 0.25) @ (1e8, 1e4, 1), return_index=True)[1]
    elif chance < 0.08:
        kept = np.flatnonzero(np.linalg.norm(points, axis=1) > rng.uniform(2, 6))
    elif chance < 0.4:  # the shadows of aerials and roof racks
        bearings, ranges = np.arctan2(points[:, 1], points[:, 0]), np.hypot(points[:, 0], points[:, 1])
        for middle, half, reach in rng.uniform((-3, 0.03, 3), (3, 0.25, 7), (rng.integers(1, 6), 3)).tolist():
            ranges[(np.abs(bearings - middle) < half) & (ranges < reach)] = 0
        kept = np.flatnonzero(ranges)
    if rng.random() < 0.04:  # a second head, badly calibrated
        sunk = (rng.random(len(points)) < rng.uniform(0.05, 0.3)) * rng.uniform(0.03, 0.12)
        points = points - np.outer(sunk, (0, 0, 1))
    if rng.random() < 0.03:  # a model town, for a small robot
        points = points * rng.uniform(0.2, 0.6)
    # Far from the origin, the sensor's place has to be guessed.
    points = points[kept] + (1000.0 if rng.random() < 0.04 else 0.0)
    scan = Scan(points, {"intensity": made.scan.fields["intensity"][kept]})
    return LabelledScan(made.name, scan, made.classes[kept])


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
