"""The mixture of simulated places and sensors that the frame's score learns from."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets import street as simulator
from roadplane.datasets.classes import GROUND
from roadplane.datasets.street import Body, Land, Sensor, Street
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.maps import one_in_each_voxel
from roadplane.training.mixture import idealise

# In proportion to how often each is drawn.
KINDS = (
    dict.fromkeys(simulator.SCENES, 1.0)
    | {"street": 10, "avenue": 3, "bays": 3, "junction": 2, "tunnel": 4, "lorries": 4, "own body": 3}
    | {"embankment": 4, "ditches": 3, "walkway": 3, "roadside": 6, "car park": 6, "corridor": 2, "room": 4}
    | {"town": 12, "off road": 6, "depth camera": 18, "tripod": 7}
    | {"slam": 8, "terrestrial": 5, "airborne": 20, "terrain": 4}
)
# Several times what the detector draws, so that a part of a sweep is still a full sample.
RAYS = 20_000


class Place(NamedTuple):
    kind: str
    points: NDArray[np.float32]
    """A scan's are about its sensor, ring by ring."""
    ground: NDArray[np.bool_]
    plane: NDArray[np.float64] | None
    """Under a scan's sensor. A map has none, and its z is up."""
    pose: NDArray[np.float64]
    """Of the sensor, in a frame whose z is up."""


def thinned_place(seed: int) -> Place:
    """A dense sweep that a driver has thinned to voxels, which leaves it nearly as even as a map."""
    draw = Draw(seed, stream=22)
    street, _ = simulator.random_outing("town", seed)
    model = draw.among({"64": 3, "128": 2, "40": 1, "32": 1})
    sensor = simulator.random_scene("street", seed, model, columns=50_000 // int(model)).sensor
    if draw.happens(0.5):
        street, sensor = _widen(draw, street, sensor)
    truth = simulator.simulate(street, sensor, seed)
    kept = one_in_each_voxel(truth.scan.points, draw.spread(0.15, 0.9))
    plane = np.array(truth.plane.coefficients)
    return Place("street", truth.scan.points[kept], np.isin(truth.classes[kept], GROUND), plane, truth.pose)


def mixed_place(seed: int) -> Place:
    draw = Draw(seed, stream=17)
    kind = draw.among(KINDS)
    if kind in simulator.MAPS:
        points, classes, start = simulator.random_map(kind, seed)
        kept = np.random.default_rng(seed).permutation(len(points))[:RAYS]
        return Place(kind, points[kept].astype(np.float32), np.isin(classes[kept], GROUND), None, start)
    if kind in simulator.OUTINGS:
        street, sensor = simulator.random_outing(kind, seed)
    else:
        street, sensor = simulator.random_scene("street" if kind == "tunnel" else kind, seed)
    if kind == "tunnel":
        street = replace(street, kind="tunnel", crossing=None, side_streets=())
    if kind not in ("depth camera", "tripod"):
        sensor = _vary(draw, street, sensor, kind)
    if street.kind in ("street", "lot", "bridge") and kind != "depth camera" and draw.happens(0.4):
        street, sensor = _widen(draw, street, sensor)
    if draw.happens(0.15):
        street, sensor = idealise(draw, street, sensor)
    is_rig = kind in ("street", "town", "avenue", "junction") and draw.happens(0.1)
    truth = simulator.simulate(street, simulator.random_rig(seed, sensor) if is_rig else sensor, seed)
    kept = np.sort(np.random.default_rng(seed).permutation(len(truth.classes))[:RAYS])
    plane = np.array(truth.plane.coefficients)
    return Place(kind, truth.scan.points[kept], np.isin(truth.classes[kept], GROUND), plane, truth.pose)


def _widen(draw: Draw, street: Street, sensor: Sensor) -> tuple[Street, Sensor]:
    """A sensor that sees far, often with its beams crowded at the horizon, and a district for it to see."""
    reach = draw.spread(70, 300)
    counts = {"houses": draw.count(150) * draw.happens(0.7), "trees": draw.count(700) * draw.happens(0.8)}
    land = Land(reach, draw.between(0, 0.03, chance=0.5), reach, tree_height=draw.spread(6, 25), **counts)
    crowding = draw.between(0.3, 1, chance=0.7 * (sensor.lowest < 0 < sensor.highest))
    land = replace(land, clearing=draw.spread(3, 50))
    return replace(street, land=land), replace(sensor, reach=reach, crowding=crowding)


def _vary(draw: Draw, street: Street, sensor: Sensor, kind: str) -> Sensor:
    """Any sensor at any height that fits, so that no scene is known by its sensor."""
    indoors = street.kind in ("car park", "corridor", "room")
    if kind not in ("park", "own body") and draw.happens(0.35):
        model = draw.among({"16": 2, "32": 2, "40": 2, "64": 2, "128": 2, "forward": 1.5, "dome": 1.5})
        height = draw.between(0.3, min(2.4, street.ceiling - 0.15) if indoors else 2.6)
        height = draw.between(2.4, 4) if not indoors and draw.happens(0.15) else height
        sensor = simulator.random_scene("street", draw.count(10**6), model, height=height).sensor
    changes: dict[str, Any] = {"lowest": sensor.lowest * draw.between(0.85, 1.2)}
    if sensor.highest > 0 and draw.happens(0.3):
        changes["highest"] = sensor.highest + draw.between(0, 12)
    if kind == "roadside":
        changes["height"] = draw.spread(2.5, 9)
    if sensor.pattern == "rings":
        changes["columns"] = RAYS // sensor.beams
        if sensor.field_of_view == 360 and draw.happens(0.3):
            changes |= {"field_of_view": draw.spread(45, 180), "yaw": draw.between(-180, 180)}
    if not indoors and draw.happens(0.2):  # a side mount sees other things than a turned scan does
        changes |= {"pitch": draw.between(-8, 50), "roll": draw.between(-30, 30, chance=0.4)}
    elif sensor.height > 1.4 and not sensor.body and kind != "roadside" and draw.happens(0.25):
        changes["body"] = Body(draw.between(0.15, 0.6), draw.between(1.6, 2.8), ahead=draw.between(-0.3, 0.7))
    if draw.happens(0.25):
        changes["road_reach"] = draw.spread(6, 60)
    if draw.happens(0.15):
        changes["range_noise"] = draw.between(0.02, 0.045)
    if draw.happens(0.4):
        changes["reach"] = draw.spread(20, 200)
    return replace(sensor, snow=draw.between(0, 0.15, chance=0.05), **changes)
