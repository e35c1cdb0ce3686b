"""What a sample's spread tells before any plane is fitted: its size, and where it may have been seen from."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.frame.sample import Sample
from roadplane.geometry import Vector

MIDDLE = (0.0, 0.0, 0.0)
# The points whose gaps are measured, and among how many. Most scans need only the glance.
GLANCE, STUDY = (128, 512), (512, 2048)
# Thinning about a place is how surely the gaps grow with range from there. This much suggests a scan.
PLAIN = 0.5
# The origin may be the sensor's within so many metres, and so many of the cloud's radii, of its middle.
BESIDE, FARTHEST = 3.0, 6.0
# It is the likelier viewpoint if the cloud thins about it within this of as surely as about that middle.
DOUBT = 0.05


class Viewpoint(NamedTuple):
    place: Vector
    is_sensor: bool
    """Whether the sensor is there, or nearly over it. If not, it is only the middle of the points."""
    thinning: float


class Cloud(NamedTuple):
    sample: Sample
    radius: float
    """Metres from the middle, within which nine tenths of the points lie."""
    core: float
    """The same for half of them."""
    gap: float
    gap_spread: float
    """The mean and the deviation of log2 of the metres between neighbours, at the glance's density."""
    middle: Viewpoint
    views: tuple[Viewpoint, ...]
    """The likeliest first."""

    @property
    def thins(self) -> bool:
        return max(self.middle.thinning, self.views[0].thinning) > PLAIN


def measure(sample: Sample, pose: NDArray[Any] | None) -> Cloud:
    """`pose` is the sensor's, where a file states one."""
    half, radius = core.radii_about(sample.rows, MIDDLE, (0.5, 0.9))
    stated = sample.origin if pose is None else sample.inside(pose[:3, 3].tolist())
    reach = BESIDE + FARTHEST * radius
    place = stated if math.hypot(*stated) < reach else sample.origin
    gap, spread, about_middle, about_place = core.thinning_about(sample.rows, (MIDDLE, place), *GLANCE)
    away = math.hypot(*place)
    if about_middle < PLAIN or (about_place < PLAIN and away < reach):
        _, _, about_middle, about_place = core.thinning_about(sample.rows, (MIDDLE, place), *STUDY)
    middle, sensor = Viewpoint(MIDDLE, False, about_middle), Viewpoint(place, True, about_place)
    views: tuple[Viewpoint, ...] = sensor, middle
    if away >= reach:
        views = (middle,)
    elif away > BESIDE and about_middle > max(PLAIN, about_place + DOUBT):
        views = middle, sensor
    return Cloud(sample, radius, half, gap, spread, middle, views)


def sight(cloud: Cloud) -> tuple[float, float, float]:
    """A sensor sees one thing in each direction, and looks about evenly. A map has many, crowded together."""
    if not (place := next((view.place for view in cloud.views if view.is_sensor), None)):
        return 0.0, 0.0, 0.0
    rays = cloud.sample.rows[:, : STUDY[1]] - np.array(place, np.float32)[:, None]
    ranges = np.sqrt(np.einsum("ij,ij->j", rays, rays)) + np.float32(1e-6)
    rays /= ranges
    # In blocks, since a larger product wakes BLAS's threads, which then spin on the other cores.
    cosines = np.vstack([block @ rays for block in np.array_split(rays.T[: GLANCE[0]], 8)])
    np.fill_diagonal(cosines, -1)
    nearest = cosines.argmax(axis=1)
    steps = np.abs(np.log(ranges[nearest] / ranges[: len(nearest)]))
    angles = np.linalg.norm(rays[:, nearest] - rays[:, : len(nearest)], axis=0)
    return float(np.mean(steps > 0.2)), float(np.median(steps)), float(np.log(angles + 1e-4).std())
