"""One sensor's sweep: casting its rays into a world, and its noise and faults."""

from typing import NamedTuple

import numpy as np

from roadplane.datasets import classes
from roadplane.datasets.street.chance import Array
from roadplane.datasets.street.paint import Paint
from roadplane.datasets.street.rays import Rays, to_ground
from roadplane.datasets.street.sensor import Sensor
from roadplane.datasets.street.solids import Solids, to_solids

GRAZING = 0.1  # the sine of the angle below which grass hides the soil entirely
FADE_START, FADE_END = 8.0, 60.0  # m
MOST_OVERLAP = 0.6  # radians
SNOW_RANGE = 3.0  # m, the mean range of an echo from the air
REFLECTION_DEPTHS = (0.3, 1.5)  # m


class Sweep(NamedTuple):
    """A row for each echo, ring by ring."""

    points: Array
    """In the sensor's frame."""
    intensity: Array
    ring: Array
    classes: Array
    things: Array
    moving: Array
    part: Array
    """Which of the sweep's poses it was taken from."""


def sweep(
    sensor: Sensor,
    poses: list[Array],
    paint: Paint,
    solids: Solids,
    faults: np.random.Generator,
    rng: np.random.Generator,
) -> Sweep:
    """The columns are shared out in turn among `poses`.

    `faults` draws what stays the same through a drive, and `rng` what does not.
    """
    aim, bias, gain = faults.standard_normal((3, sensor.beams, 1))
    weakest = sensor.weakest_echo * faults.uniform(0, 2, (sensor.beams, 1))
    elevations, azimuths = sensor.angles(rng)
    if sensor.wander:
        aim, bias, gain = (
            error + sensor.wander * _wave(azimuths, sensor.beams, faults) for error in (aim, bias, gain)
        )
    astray = sensor.elevation_error * aim
    if sensor.sway:
        pitch, roll = rng.normal(0, sensor.sway, 2)
        # Where a sweep overlaps itself, every other firing is a whole turn later.
        again = (azimuths < rng.uniform(-1, 1) * MOST_OVERLAP - np.pi) * (np.arange(sensor.columns) % 2)
        turns = azimuths / (2 * np.pi) + again
        astray = astray + turns * (pitch * np.cos(azimuths) + roll * np.sin(azimuths) + aim * sensor.sway / 3)
    true = _directions(elevations + np.radians(astray), azimuths)
    parts, casts = np.arange(sensor.columns) * len(poses) // sensor.columns, []
    for part in np.unique(parts):
        pose, aimed = poses[part], true[:, :, parts == part]
        rays = Rays(pose[:3, 3], pose[:3, :3].astype(np.float32) @ np.ascontiguousarray(aimed).reshape(3, -1))
        back = np.empty_like(rays.order)
        back[rays.order] = np.arange(len(back))
        casts.append(
            [one[back].reshape(aimed.shape[1:]) for one in _echoes(rays, sensor, paint, solids, rng)]
        )
    ranges, material, reflectance, things, moving = map(np.hstack, zip(*casts, strict=True))

    def noise(deviation: float) -> Array:
        return deviation * rng.standard_normal(ranges.shape, np.float32)

    ranges = ranges + (sensor.range_error * bias).astype(np.float32) + noise(sensor.range_noise)
    if sensor.vignette:
        reflectance = reflectance * np.exp(
            -sensor.vignette * (2 * np.degrees(azimuths) / sensor.field_of_view) ** 2
        )
    echo = reflectance * (1 + sensor.gain_error * gain) + noise(sensor.intensity_noise)
    echo[echo < weakest] = 0
    echoed = (ranges > 0) & (ranges < sensor.reach)
    points = _directions(elevations, azimuths)[:, echoed] * ranges[echoed]
    # In steps of a hundredth, as in KITTI.
    intensity = (np.clip(echo[echoed], 0, 1).round(2) * sensor.full_scale).astype(np.float32)
    ring, column = np.nonzero(echoed)
    found = material[echoed], things[echoed], moving[echoed]
    return Sweep(points.T, intensity, ring.astype(np.uint16), *found, parts[column])


def _wave(azimuths: Array, beams: int, faults: np.random.Generator) -> Array:
    """Around the sweep: one that all beams share, and one of each beam's own."""
    shared, own = faults.uniform(0, 2 * np.pi), faults.uniform(0, 2 * np.pi, (beams, 1))
    turn = azimuths.astype(np.float32)
    return np.asarray(
        np.sin(int(faults.integers(1, 6)) * turn + shared) + np.sin(2 * turn + own.astype(np.float32))
    )


def _directions(elevations: Array, azimuths: Array) -> Array:
    """Unit vectors, (3, beams, columns)."""
    flat, up = np.cos(elevations), np.sin(elevations)
    return np.array(np.broadcast_arrays(flat * np.cos(azimuths), flat * np.sin(azimuths), up), np.float32)


def _echoes(
    rays: Rays, sensor: Sensor, paint: Paint, solids: Solids, rng: np.random.Generator
) -> list[Array]:
    """Each ray's range, class, reflectance, thing, and whether that moves."""
    ranges, met = to_solids(rays, solids, rng)
    fields = (solids.material, solids.reflectance, solids.thing, solids.moving)
    material, reflectance, things, moving = (np.append(field, field.dtype.type(0))[met] for field in fields)

    to_soil = to_ground(rays, paint.terrain, sensor.reach, ranges)
    ground = np.flatnonzero(to_soil < ranges)
    distance, directions = to_soil[ground], rays.directions[:, ground]
    kind, shade, pits = paint.at(*(rays.start[:2, None].astype(np.float32) + directions[:2] * distance))
    shade *= np.exp((FADE_START - np.clip(distance, FADE_START, FADE_END)) / sensor.fade)
    grass = np.flatnonzero(kind == classes.TERRAIN)
    shade[grass] *= 1 + paint.street.reflectance.patchiness * rng.normal(0, 1.5, len(grass))
    blades = rng.exponential(paint.street.grass, len(grass)) / np.maximum(-directions[2, grass], GRAZING)
    distance[grass] -= np.minimum(blades, distance[grass] / 2)
    if np.isfinite(sensor.road_reach):
        lost = distance > sensor.road_reach * rng.lognormal(0, 0.25, len(ground))
        distance[lost & (kind == classes.CARRIAGEWAY)] = np.inf
    ranges[ground], material[ground], reflectance[ground] = distance, kind, shade
    things[ground], moving[ground] = pits, False

    flakes = rng.integers(len(ranges), size=round(sensor.snow * len(ranges)))
    to_flake = 1 + rng.exponential(SNOW_RANGE, len(flakes))
    nearer = to_flake < ranges[flakes]
    flakes = flakes[nearer]
    ranges[flakes], material[flakes], reflectance[flakes] = to_flake[nearer], classes.OUTLIER, 0.02
    things[flakes], moving[flakes] = -1, False
    if sensor.reflections:
        road = np.flatnonzero(material == classes.CARRIAGEWAY)
        ghosts = road[rng.random(len(road)) < sensor.reflections]
        ranges[ghosts] *= 1 + rng.uniform(*REFLECTION_DEPTHS, len(ghosts)) / sensor.height
        material[ghosts], reflectance[ghosts], things[ghosts] = classes.OUTLIER, 0, -1
    return [ranges, material, reflectance, things, moving]
