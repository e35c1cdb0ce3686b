"""Streets and sensors drawn at random, over the range that real ones cover."""

from dataclasses import replace

import numpy as np

from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import Crossing, Island, Reflectance, Side, Street
from roadplane.datasets.street.sensor import Sensor


def random_street(seed: int) -> Street:
    """A town street, a country road, a dual carriageway or a lot, with the vehicle anywhere on it."""
    draw = Draw(seed, stream=1)
    kind = draw.among({"street": 0.92, "lot": 0.03, "tunnel": 0.015, "underpass": 0.02, "bridge": 0.015})
    at_grade = kind == "street"
    rural = at_grade and draw.happens(0.22)
    width = draw.spread(4, 20)
    median = draw.between(1, min(6, width - 8), chance=0.5) if width > 10 and kind != "lot" else 0.0
    kerb = draw.between(0.03, 0.18) if draw.happens(0.7) else draw.between(0.03, 0.07)
    left, right = (random_side(draw, rural, kerb, width - median > room) for room in (7.5, 5))
    if draw.happens(0.3):
        left = replace(right, parked=left.parked if not right.bays else right.parked)
    sign, side = (1, left) if draw.happens(0.5) else (-1, right)
    inner = median / 2 + 1.2 if median else 0.0
    outer = width / 2 - (3.2 if side.parked and not side.bays else 1.3)
    crossings = [random_crossing(draw) for chance in (0.55, 0.25) if at_grade and draw.happens(chance)]
    if crossings and abs(crossings[0].ahead) > 4 and draw.happens(0.3):
        crossings[0] = replace(crossings[0], ends=True)
    street = Street(
        kind=kind,
        width=width,
        camber=draw.between(-0.005, 0.045),
        slope=draw.between(-0.1, 0.1, chance=0.25) + draw.between(-0.02, 0.02),
        hill=draw.between(-0.1, 0.12, chance=0.15) + draw.between(-0.02, 0.02),
        hill_start=draw.between(-30, 30),
        bend=draw.between(-130, 130, chance=0.4),
        crossing=crossings[0] if crossings else None,
        side_streets=tuple(crossings[1:]),
        median=median,
        median_grass=draw.happens(0.6),
        left=left,
        right=right,
        markings=width > 5.5 and draw.happens(0.7),
        unevenness=draw.spread(0.001, 0.01),
        grass=draw.spread(0.002, 0.05),
        reflectance=_random_reflectance(draw),
        cars=draw.count(14 if width > 11 else 6),
        people=draw.count(2 if rural else 14),
        poles=draw.count(16),
        bushes=draw.count(40),
        trees=draw.count(25),
        offset=sign * draw.between(inner, max(inner, outer)),
        heading=draw.between(-180, 180),
        tilt=draw.between(-0.05, 0.05, chance=0.3),
        swell=draw.between(0, min(0.5, width / 25), chance=0.4),
        gutter=draw.between(0, 0.04, chance=0.4),
        crown=draw.between(-0.4, 0.4, chance=0.4) * width,
        wear=draw.spread(0.002, 0.025) if draw.happens(0.65) else 0.0,
        cobbles=draw.between(0.002, 0.008, chance=0.2),
        barrier=draw.between(0.7, 1.1, chance=0.25),
        relief=draw.spread(0.01, 0.25 if rural else 0.12),
    )
    if width > 7 and draw.happens(0.3):  # an outer lane with a fall of its own
        lane = draw.between(1, 3.5)
        street = replace(street, gutter=lane * draw.between(-0.04, 0.05), gutter_width=lane)
        if lane > 1.8 and width > 9 and min(left.kerb, right.kerb) > 0.075:
            street = replace(street, lay_by=draw.between(0.01, 0.045, chance=0.7))
    if draw.happens(0.2):
        street = replace(street, reflectance=replace(street.reflectance, concrete=draw.spread(0.7, 2.5)))
    return street


def _random_reflectance(draw: Draw) -> Reflectance:
    """Most sensors see asphalt as much the darkest, but KITTI's hardly does, and concrete is bright."""
    stark = draw.happens(0.45)
    road = draw.between(0.05, 0.2) if stark else draw.between(0.14, 0.32)
    return Reflectance(
        road=road,
        marking=draw.between(0.35, 0.8),
        pavement=road * (draw.spread(0.45, 2.8) if stark else draw.between(0.88, 1.45)),
        grass=road * (draw.spread(0.8, 3.5) if stark else draw.between(1.0, 1.7)),
        patchiness=draw.between(0.05, 0.3) if stark else draw.between(0.02, 0.12),
    )


def random_side(draw: Draw, rural: bool, kerb: float, room_to_park: bool) -> Side:
    if rural or draw.happens(0.1):
        path = draw.between(1.5, 3, chance=0.25)
        return Side(
            kerb=0.0,
            verge=draw.between(1, 4) if path else draw.between(0, 3),
            pavement=path,
            lawn=draw.spread(0.3, 12),
            bank=draw.between(-0.3, 0.4, chance=0.6),
            ditch=draw.between(-0.6, 0.9, chance=0.3),
            frontage=draw.among({"open": 0.5, "hedge": 0.25, "wall": 0.1, "rail": 0.15}),
            driveways=draw.between(30, 90, chance=0.2),
            crossfall=draw.between(-0.08, 0.06),
            sod=draw.between(-0.04, 0.08),
        )
    bays = draw.between(0.4, 0.85, chance=0.2)
    depth = draw.between(2, 2.6) if draw.happens(0.7) else draw.between(4.5, 5.5)
    return Side(
        kerb=float(np.clip(kerb + draw.between(-0.02, 0.02), 0.03, 0.18)),
        verge=depth if bays else draw.between(0.8, 4, chance=0.3),
        pavement=draw.between(0.8, 3) + draw.between(0, 6, chance=0.25),
        lawn=draw.between(1, 10, chance=0.5),
        bank=draw.between(-0.15, 0.3, chance=0.4),
        frontage=draw.among({"buildings": 0.45, "wall": 0.2, "hedge": 0.2, "open": 0.15}),
        parked=draw.between(0.1, 0.9, chance=1.0 if bays else 0.5 if room_to_park else 0.0),
        driveways=draw.between(12, 40, chance=0.6),
        bays=bays,
        yards=draw.between(0.1, 0.9, chance=0.4),
        kerb_face=0.03 if draw.happens(0.6) else draw.between(0.05, 0.35),
        crossfall=draw.between(0.0, 0.045),
        sod=draw.between(-0.02, 0.06),
    )


def random_crossing(draw: Draw, ahead: float | None = None) -> Crossing:
    apron = draw.spread(0.1, 3)
    return Crossing(
        ahead=draw.between(-18, 18) * draw.spread(0.5, 2.2) if ahead is None else ahead,
        width=draw.spread(4.5, 14),
        angle=90 + draw.between(-50, 50, chance=0.5),
        arms=draw.among({"both": 0.4, "left": 0.3, "right": 0.3}),
        corner=draw.spread(1, 11),
        grade=draw.between(-0.1, 0.16, chance=0.25) + draw.between(-0.03, 0.04),
        bend=draw.between(-90, 90, chance=0.3),
        camber=draw.between(-0.04, 0.04) if draw.happens(0.4) else None,
        lip=apron * draw.between(0.0, 0.08, chance=0.3) + draw.between(-0.01, 0.03, chance=0.3),
        apron=apron,
        kerbs=1 - draw.between(0.5, 1, chance=0.25),
    )


def random_route(seed: int, length: float = 1000.0) -> Street:
    """A street for a long `Drive`, with bends, hills, and a side street about every 100 m."""
    street, draw = random_street(seed), Draw(seed, stream=10)
    junctions = [
        random_crossing(draw, ahead + draw.between(-30, 30)) for ahead in range(50, int(length), 100)
    ]
    return replace(
        street,
        kind="street",
        bend=0.0,
        hill=0.0,
        tilt=0.0,
        slope=draw.between(-0.01, 0.01),
        winding=draw.between(4, 12),
        rolling=draw.between(1, 3.5),
        crossing=None,
        side_streets=tuple(junctions),
        heading=0.0,
    )


def random_island(draw: Draw, street: Street) -> tuple[Island, ...]:
    """One in or near the junction, or none where it would stand in the vehicle's way."""
    ahead = (street.crossing.ahead if street.crossing else 0.0) + draw.between(-18, 18)
    width = draw.between(1.2, max(1.5, street.width / 3))
    left = draw.between(-0.15, 0.15) * street.width
    island = Island(ahead, left, width + draw.between(0, 14), width, draw.between(-8, 8), draw.happens(0.4))
    clear = abs(ahead) > island.length / 2 + 3 or abs(left - street.offset) > width / 2 + 2.2
    return (island,) if clear else ()


def random_sensor(seed: int) -> Sensor:
    """One of the named sensors, mostly at a car's height, with its own noise and calibration faults."""
    draw = Draw(seed, stream=2)
    return Sensor.named(
        draw.among({"16": 0.08, "32": 0.2, "40": 0.17, "64": 0.35, "128": 0.1, "forward": 0.1}),
        height=draw.between(1.5, 2.2) if draw.happens(0.85) else draw.between(0.5, 3.0),
        pitch=draw.between(-1.5, 1.5),
        roll=draw.between(-1.5, 1.5),
        range_noise=draw.between(0.005, 0.025),
        elevation_error=draw.between(0.0, 0.05),
        range_error=draw.between(0.0, 0.02),
        wander=draw.between(0, 0.8, chance=0.6),
        gain_error=draw.between(0.03, 0.25),
        intensity_noise=draw.spread(0.005, 0.05),
        sway=draw.between(0, 0.35, chance=0.6),
        weakest_echo=draw.between(0.05, 0.15, chance=0.3),
        fade=draw.spread(20, 200) if draw.happens(0.75) else -draw.spread(40, 200),
    )
