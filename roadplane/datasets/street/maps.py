"""Maps: many sweeps merged, or the view from an aircraft. Their z is up, and the land's own."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from roadplane.config import require_choice
from roadplane.datasets.street.chance import Array, Draw
from roadplane.datasets.street.layout import INDOORS, Land
from roadplane.datasets.street.outings import MOST_TREES, random_land, random_outing, random_track
from roadplane.datasets.street.scenes import SCENES, random_scene
from roadplane.datasets.street.sensor import Sensor
from roadplane.datasets.street.variety import random_street
from roadplane.datasets.street.world import Drive

MAPS = ("slam", "terrestrial", "airborne", "terrain")
RAYS = 14_000  # in a sweep
SWATH = 18.0  # degrees each way from an aircraft


class SimulatedMap(NamedTuple):
    points: Array
    classes: Array
    start: Array
    """(4, 4): the first sweep's pose, which is the frame that SLAM leaves a map in."""


def random_map(kind: str, seed: int) -> SimulatedMap:
    """One of `MAPS`, from 5 m to 1 km across."""
    require_choice("map", kind, MAPS)
    draw = Draw(seed, stream=16)
    if kind in ("airborne", "terrain"):
        return _from_above(draw, seed, is_bare=kind == "terrain")
    if kind == "terrestrial":
        street, sensor = random_outing("tripod", seed)
        half = draw.spread(2.5, 25)
        length, frames = half, 1 + draw.count(3)
    else:
        place = draw.among({"street": 0.55, "town": 0.25, "off road": 0.2})
        named = SCENES[draw.count(len(SCENES) - 1)]
        street, sensor = random_scene(named, seed) if place == "street" else random_outing(place, seed)
        length, frames, half = draw.spread(25, 400), 5 + draw.count(5), math.inf
        sensor = replace(sensor, columns=RAYS // 2 // sensor.beams, reach=draw.between(25, 90), body=None)
    if street.kind in INDOORS:
        length = min(length, 0.12 * street.length)
    street = replace(street, bend=street.bend * min(1, 60 / length))
    merged = _merged(Drive(street, sensor, seed, frames, length / frames))
    inside = (np.abs(merged.points[:, :2] - merged.start[:2, 3]) < half).all(axis=1)
    is_wide = kind == "slam" and street.kind not in INDOORS
    voxel = draw.spread(0.15, 0.8) if is_wide else draw.spread(0.05, 0.25)
    # Moving platforms also leave maps that nobody has thinned.
    kept = (
        slice(None)
        if kind == "slam" and draw.happens(0.25)
        else one_in_each_voxel(merged.points[inside], voxel)
    )
    return SimulatedMap(merged.points[inside][kept], merged.classes[inside][kept], merged.start)


def one_in_each_voxel(points: Array, voxel: float) -> Array:
    """The first point's row, for each cube of that width."""
    keys = np.floor(points / voxel).astype(np.int64) @ np.array([1 << 40, 1 << 20, 1])
    return np.asarray(np.unique(keys, return_index=True)[1])


def _merged(drive: Drive) -> SimulatedMap:
    sweeps = list(drive)
    points = np.concatenate([one.scan.points @ one.pose[:3, :3].T + one.pose[:3, 3] for one in sweeps])
    return SimulatedMap(points, np.concatenate([one.classes for one in sweeps]), sweeps[0].pose)


def _from_above(draw: Draw, seed: int, is_bare: bool) -> SimulatedMap:
    half = draw.spread(2.5 if is_bare else 8, 500)
    cover = "bare" if is_bare else draw.among({"built": 0.55, "open": 0.2, "forest": 0.25})
    land = random_land(draw, half, steepest=0.4 if cover == "built" else 0.9, built=cover == "built")
    if cover == "bare":
        land = Land(half, land.steepness, land.hill_width, rocks=draw.count(6) * draw.happens(0.3))
    elif cover == "built":
        land = replace(land, houses=max(land.houses, 1 + draw.count(3)))
    else:
        count = half**2 * (draw.spread(0.003, 0.05) if cover == "open" else draw.spread(0.1, 1))
        land = replace(land, trees=min(MOST_TREES, 1 + round(count)), steepness=draw.between(0, 0.8) ** 1.5)
    if draw.happens(0.2):
        land = replace(land, terraces=max(0.15, half * land.steepness * draw.spread(0.1, 1)))
    land = replace(land, clearing=-math.inf)
    street = replace(random_track(draw, land), offset=draw.between(0, 3 * half, chance=0.7))
    if cover == "built" and half < 80 and draw.happens(0.4):
        street = replace(random_street(seed), land=land)
    elif cover in ("built", "bare") and draw.happens(0.25):  # as flat as a polder, or another simulator's
        flat: dict[str, Any] = {
            "slope": 0.0,
            "hill": 0.0,
            "camber": 0.0,
            "relief": 0.0,
            "unevenness": 0.001,
            "grass": 0.002,
        }
        street = replace(street, land=replace(land, steepness=0.0, trees=land.trees // 8), **flat)
    height, narrower = (half + 30 * (not is_bare)) / math.tan(math.radians(SWATH)), draw.spread(0.3, 1)
    angle = math.degrees(math.atan(half / height))
    view = {"field_of_view": 2 * angle * narrower, "lowest": -angle, "highest": angle, "reach": 3 * height}
    pose = {"height": height, "pitch": 90.0, "levelled": True, "elevation_error": 0.0}
    noise = draw.spread(0.003, 0.05) * min(1, half / 10)
    sensor = Sensor.named("depth", columns=RAYS // 120, range_noise=noise, **view, **pose)
    return _merged(Drive(street, sensor, seed, frames=1))
