"""The one decision about a cloud's frame: scan or map, where the sensor is, and which way is up."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.config import Settings
from roadplane.detection.frame import evidence, levels, plane, refusals, upright
from roadplane.detection.frame.candidate import LIMITS
from roadplane.detection.frame.sample import Sample
from roadplane.detection.frame.upright import Viewpoint
from roadplane.geometry import Vector, dot

Scene = Literal["scan", "map"]
Z, MIDDLE = (0.0, 0.0, 1.0), (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class FrameOptions:
    """Lengths are metres. Thinning about a place is how surely the gaps grow with range from there."""

    glance: tuple[int, int] = (128, 512)
    study: tuple[int, int] = (1024, 2048)
    """The points whose gaps are measured, and among how many. Most scans need only the glance."""
    plain: float = 0.5
    """With this thinning, a cloud is a scan wherever its origin is."""
    faint: float = 0.15
    """With this, it is one if its sensor is at the origin: it may have been thinned to voxels."""
    beside: float = 3.0
    doubt: float = 0.05
    farthest: float = 4.0
    """A place may be the sensor's if it is `beside` the cloud's middle; or if the cloud thins about it within
    `doubt` of as surely as about that middle, and it is within `farthest` of the cloud's radii."""
    room: float = 15.0
    """Within this radius, an even cloud may still be a scan."""
    widest: float = 125.0
    """No scan has a quarter of its points further than this from their middle."""


OPTIONS = FrameOptions()
GLANCE_LIMITS = OPTIONS, upright.OPTIONS, LIMITS, refusals.NARROWEST


class Frame(NamedTuple):
    """Places are in the sample's frame."""

    scene: Scene
    view: Viewpoint
    up: Vector
    """The direction that was given or expected, if the ground bears it out; else the ground's normal."""
    plane: Vector | None = None
    """A scan's ground, which decided its up."""


def decide(sample: Sample, pose: NDArray[Any] | None, settings: Settings) -> Frame:
    """`pose` is the sensor's, where a file states one."""
    expects_z = pose is None and settings.scene != "map" and settings.up_direction() is None
    return (expects_z and glance(sample)) or search(sample, pose, settings)


def glance(sample: Sample) -> Frame | None:
    """What `search` would find, in one call, for a scan from its origin with z up that raises no doubt."""
    options = plane.OPTIONS, levels.OPTIONS, evidence.OPTIONS, GLANCE_LIMITS
    if (found := core.glance_at(sample.rows, sample.origin, *options)) is None:
        return None
    ground, radius = found
    return Frame("scan", Viewpoint(sample.origin, True, radius), Z, ground)


def search(sample: Sample, pose: NDArray[Any] | None, settings: Settings) -> Frame:
    frame = locate(sample, pose, settings)
    if frame.scene == "map":
        refusals.require_surfaces(sample, frame.view)
        return frame
    find = upright.find_given if settings.up_direction() else upright.find
    view, ground = frame.view, find(sample, frame.view, frame.up)
    if ground is None or ground.is_bare:
        refusals.require_surfaces(sample, view)
    if ground is None and view.is_sensor:
        # The origin may only happen to lie in the scan's midst, and be under the ground.
        view = view._replace(place=MIDDLE, is_sensor=False)
        ground = find(sample, view, frame.up)
        ground = ground if ground and ground.convinces and ground.gravity > 0 else None
    if ground is None:
        raise refusals.no_ground(settings.up_direction())
    borne_out = ground.faces(frame.up, upright.OPTIONS.upright)
    return Frame("scan", view, frame.up if borne_out else ground.plane[:3], ground.plane)


def locate(sample: Sample, pose: NDArray[Any] | None, settings: Settings) -> Frame:
    """What a cloud's spread alone tells. Its up is only the one to expect."""
    places = [sample.origin]
    if pose is not None:
        places.insert(0, sample.inside(pose[:3, 3].tolist()))
    most, radius = core.radii_about(sample.rows, MIDDLE, (0.75, 0.9))
    up = settings.up_direction() or Z
    view, thinning = _find_sensor(sample.rows, places, radius, OPTIONS.glance)
    if not view.is_sensor or thinning < OPTIONS.plain:
        view, thinning = _find_sensor(sample.rows, places, radius, OPTIONS.study)
    if not view.is_sensor:
        view, thinning = _find_sensor_over_ground(sample, places, radius, up) or (view, thinning)
    looks_scanned = thinning > (OPTIONS.faint if view.is_sensor else OPTIONS.plain)
    refusals.require_unit(
        sample, view, too_wide=most > OPTIONS.widest and thinning > OPTIONS.plain and view.is_sensor
    )
    if settings.scene != "auto":
        is_map = settings.scene == "map"
    elif radius < OPTIONS.room:
        is_map = not looks_scanned and _is_small_map(sample, view, up, thinning)
    else:
        is_map = not looks_scanned or most > OPTIONS.widest
    if is_map:
        return Frame("map", Viewpoint(MIDDLE, False, radius), up)
    if most > OPTIONS.widest:
        raise refusals.too_wide(view)
    return Frame("scan", view, up)


def sensor_in_input(sample: Sample, view: Viewpoint, pose: NDArray[Any] | None) -> NDArray[np.float64] | None:
    if not view.is_sensor:
        return None
    return np.zeros(3) if pose is None or view.place is sample.origin else pose[:3, 3].astype(np.float64)


def _find_sensor(
    rows: NDArray[np.float32], places: list[Vector], radius: float, effort: tuple[int, int]
) -> tuple[Viewpoint, float]:
    """The first of the places that can be the sensor's, or else the middle; and the thinning about it."""
    about_middle, *about_places = core.thinning_about(rows, [MIDDLE, *places], *effort)
    for place, thinning in zip(places, about_places, strict=True):
        away = math.hypot(*place)
        if away < OPTIONS.beside or (
            away < OPTIONS.farthest * radius and thinning > about_middle - OPTIONS.doubt
        ):
            return Viewpoint(place, True, radius), max(thinning, about_middle)
    return Viewpoint(MIDDLE, False, radius), about_middle


def _find_sensor_over_ground(
    sample: Sample, places: list[Vector], radius: float, up: Vector
) -> tuple[Viewpoint, float] | None:
    """A near wall can hold most of the points, and their middle. The lowest still thin about the sensor."""
    heights = levels.heights_over(sample.rows, [*up, 0])
    lowest = sample.rows.compress(heights <= np.sort(heights)[len(heights) // 4], axis=1)
    view, thinning = _find_sensor(lowest, places, radius, OPTIONS.study)
    return (view, thinning) if view.is_sensor and thinning > OPTIONS.plain else None


def _is_small_map(sample: Sample, view: Viewpoint, up: Vector, thinning: float) -> bool:
    """A room's scan, or a depth camera's view of the floor, is nearly as even as a small tile."""
    if thinning > OPTIONS.faint:
        return False
    away = math.hypot(*sample.origin)
    if away > OPTIONS.widest:
        return True
    # Not a sensor's if it lies level, beside or over the origin.
    flattest = np.linalg.eigh(np.cov(sample.rows, bias=True))[1][:, 0].tolist()
    return (
        away > view.radius
        and dot(view.place, up) <= 0
        and abs(dot(flattest, up)) > math.cos(upright.OPTIONS.given)
    )
