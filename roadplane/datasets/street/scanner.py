"""Casting a sensor's rays into a street."""

import math
from dataclasses import dataclass

import numpy as np

from roadplane.datasets import classes
from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street.layout import Street
from roadplane.datasets.street.scenery import Scenery
from roadplane.datasets.street.sensor import Sensor
from roadplane.datasets.street.solids import Solid, box
from roadplane.datasets.street.terrain import Array, Terrain
from roadplane.geometry import Plane
from roadplane.scan import Scan

PROFILE_SAMPLES = 160  # along each column, 3 to 4% of the range apart
BISECTIONS = 4  # of the gap between two samples, before a last linear step
HALF_TRACK = 0.8  # m from the vehicle's middle to its wheels
GRAZING = 0.1  # the sine of the angle below which grass hides the soil entirely
FADE_RANGE = 70.0  # m over which the ground's intensity falls by a factor of e, as in KITTI
FADE_START = 8.0  # m


DEFAULT_STREET, DEFAULT_SENSOR = Street(), Sensor()


@dataclass(frozen=True, eq=False)
class SimulatedScan(LabelledScan):
    plane: Plane
    """The ground that the vehicle stands on, in the scan's frame."""
    things: Array
    """For each point, its place among `Street.things`, or -1."""


def simulate(
    street: Street = DEFAULT_STREET, sensor: Sensor = DEFAULT_SENSOR, seed: int = 0
) -> SimulatedScan:
    """One sweep, in the sensor's frame, ring by ring. The seed places the scenery and draws the noise.

    The same street and seed give the same scene to every sensor.
    """
    scene_rng, rng = np.random.default_rng(seed).spawn(2)
    terrain = Terrain(street, scene_rng)
    start, lean = _stand(terrain, sensor)

    # Rays are sheared by the lean rather than rotated, so that each column stays in one vertical plane.
    azimuths = sensor.azimuths() + math.radians(street.heading)
    elevations = sensor.elevations() + np.radians(rng.normal(0, sensor.elevation_error, sensor.beams))
    rays = _directions(elevations, azimuths)
    rays[2] += lean[0] * rays[0] + lean[1] * rays[1]

    ranges = _ground_ranges(terrain, start[2], rays, sensor)
    material, reflectance = _ground_echoes(terrain, rays, ranges, rng)
    blades = rng.exponential(street.grass, ranges.shape) / np.maximum(-rays[2], GRAZING)
    ranges -= np.where(material == classes.TERRAIN, blades, 0)

    things = np.full(ranges.shape, -1, np.int16)
    for index, pit in enumerate(street.things):
        if pit.kind == "pit":
            place = terrain.to_street(*(rays[:2] * np.where(np.isfinite(ranges), ranges, 1e3)))
            within = terrain.inside(pit, *place) > 0
            things[within], material[within] = index, classes.OTHER_OBJECT

    for solid in Scenery(terrain, lean, scene_rng).solids + _body(street, sensor, start, lean):
        columns = solid.columns(azimuths)
        to_solid = solid.ranges(start, rays[:, :, columns], rng)
        beam, column = np.nonzero(to_solid < ranges[:, columns])
        hit = beam, columns[column]
        ranges[hit], material[hit], reflectance[hit] = (
            to_solid[beam, column],
            solid.material,
            solid.reflectance,
        )
        things[hit] = solid.thing

    ranges += rng.normal(0, sensor.range_noise, ranges.shape)
    echoed = (ranges > 0) & (ranges < sensor.reach)
    points = _directions(sensor.elevations(), sensor.azimuths())[:, echoed] * ranges[echoed]
    fields: dict[str, Array] = {
        "intensity": _intensity(reflectance, sensor, rng)[echoed].astype(np.float32),
        "ring": np.nonzero(echoed)[0].astype(np.uint16),
    }
    scan = Scan(np.ascontiguousarray(points.T, dtype=np.float32), fields)
    normal = np.array([-math.tan(math.radians(sensor.pitch)), math.tan(math.radians(sensor.roll)), 1])
    plane = Plane(normal / np.linalg.norm(normal), sensor.height / float(np.linalg.norm(normal)))
    return SimulatedScan(f"street-{seed}", scan, material[echoed], plane, things[echoed])


def _body(street: Street, sensor: Sensor, start: Array, lean: Array) -> list[Solid]:
    if (body := sensor.body) is None:
        return []
    cos, sin = math.cos(math.radians(street.heading)), math.sin(math.radians(street.heading))
    axes = np.array([(1, 0, 0), (0, 1, 0), (*lean, 1)]) @ [(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)]
    parts = [
        ((-body.ahead, 0, -body.gap - 0.25), (body.roof, 0.85 * body.width, 0.5)),
        ((body.bonnet / 2 - body.ahead, 0, -body.gap - 0.7), (body.roof + body.bonnet + 1, body.width, 0.4)),
    ]
    return [Solid(box, start + axes @ middle, axes * size / 2, classes.CAR, 0.1) for middle, size in parts]


def _stand(terrain: Terrain, sensor: Sensor) -> tuple[Array, Array]:
    """The sensor's place in the world, and the grade of its xy plane along world x and y."""
    z = terrain.height(HALF_TRACK * np.array([0.0, 1, -1, 0, 0]), HALF_TRACK * np.array([0.0, 0, 0, 1, -1]))
    vehicle = np.array([z[1] - z[2], z[3] - z[4]]) / (2 * HALF_TRACK)
    heading, pitch, roll = np.radians([terrain.street.heading, sensor.pitch, sensor.roll])
    forward, left = np.array([(np.cos(heading), np.sin(heading)), (-np.sin(heading), np.cos(heading))])
    return np.array([0, 0, z[0] + sensor.height]), vehicle - np.tan(pitch) * forward + np.tan(roll) * left


def _directions(elevations: Array, azimuths: Array) -> Array:
    """Unit vectors, (3, beams, columns)."""
    flat, up = np.cos(elevations)[:, None], np.sin(elevations)[:, None]
    return np.stack(np.broadcast_arrays(flat * np.cos(azimuths), flat * np.sin(azimuths), up))


def _ground_ranges(terrain: Terrain, start: float, rays: Array, sensor: Sensor) -> Array:
    """How far each ray travels to the ground; infinite for a miss.

    The ground is sampled once along each column. A ray ends before the first sample that rises to its line.
    """
    flat = np.hypot(rays[0], rays[1])
    cos, sin, climb = (rays / flat).astype(np.float32)
    radii = np.geomspace(min(sensor.height, 1) / 2, sensor.reach, PROFILE_SAMPLES, dtype=np.float32)
    radii[0] = 0.01  # for the steepest rays
    profiles = terrain.height(np.outer(cos[0], radii), np.outer(sin[0], radii))
    horizons = np.maximum.accumulate((profiles - start) / radii, axis=1)
    first = np.array([np.searchsorted(*column) for column in zip(horizons, climb.T, strict=True)]).T
    hit = (first > 0) & (first < PROFILE_SAMPLES)

    cos, sin, climb, first, column = cos[hit], sin[hit], climb[hit], first[hit], np.nonzero(hit)[1]
    near, far = radii[first - 1], radii[first]
    above, below = (
        start + climb * near - profiles[column, first - 1],
        start + climb * far - profiles[column, first],
    )
    for _ in range(BISECTIONS):
        middle = (near + far) / 2
        gap = start + climb * middle - terrain.height(cos * middle, sin * middle)
        clear = gap > 0
        near, above = np.where(clear, middle, near), np.where(clear, gap, above)
        far, below = np.where(clear, far, middle), np.where(clear, below, gap)
    ranges = np.full(hit.shape, np.inf)
    ranges[hit] = (near + (far - near) * np.clip(above / np.maximum(above - below, 1e-9), 0, 1)) / flat[hit]
    return ranges


def _ground_echoes(
    terrain: Terrain, rays: Array, ranges: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The material and the reflectance where each ray meets the ground."""
    given = terrain.street.reflectance
    ranges = np.where(np.isfinite(ranges), ranges, 0)
    x, y = (rays[:2] * ranges).astype(np.float32)
    material = terrain.material(x, y)
    by_material = np.zeros(max(classes.GROUND) + 1)
    by_material[[classes.CARRIAGEWAY, classes.LANE_MARKING]] = given.road, given.marking
    by_material[[classes.PAVEMENT, classes.TERRAIN]] = given.pavement, given.grass
    patches = terrain.noise(y, x, 4.0) + np.where(material == classes.TERRAIN, rng.normal(0, 1.5, x.shape), 0)
    fade = np.exp(-np.maximum(ranges - FADE_START, 0) / FADE_RANGE)
    return material, by_material[material] * (1 + given.patchiness * patches) * fade


def _intensity(reflectance: Array, sensor: Sensor, rng: np.random.Generator) -> Array:
    """From 0 to 1 in steps of 0.01, as in KITTI."""
    beams = (sensor.beams, 1)
    echo = reflectance * rng.normal(1, sensor.gain_error, beams)
    echo += rng.normal(0, sensor.intensity_noise, echo.shape)
    echo[echo < sensor.weakest_echo * rng.uniform(0, 2, beams)] = 0
    return np.asarray(np.clip(echo, 0, 1).round(2))
