"""The order of the detector's stages."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.config import METRES_PER_UNIT, Settings, build
from roadplane.detection.frame import decision, sample, tally
from roadplane.detection.frame.cloud import Viewpoint
from roadplane.detection.ground import pipeline as ground
from roadplane.detection.result import Result
from roadplane.detection.road.split import split
from roadplane.detection.surface import Surface
from roadplane.errors import SettingsError
from roadplane.frozen import assemble
from roadplane.geometry import distance_to
from roadplane.scan import Scan, as_scan

DEFAULTS = Settings()
PLAIN = {bool, float, str}
# `Result.support` counts voxels of so many points of the sample, within this many metres of the plane.
SUPPORT_POINTS, SUPPORT_BAND, SUPPORT_VOXEL = 1536, 0.2, 0.6


def detect(scan: Any, settings: Settings | None = None, **options: Any) -> Result:
    """Find the ground of a scan or a map, and give every point a label and a height.

    `scan` is a `Scan`, an (N, 3+) array whose fourth column is intensity, a structured array or an Open3D
    cloud. `options` are fields of `Settings`, such as `clearance=0.05` or `road=False`.
    Raises a `RoadplaneError` for a scan that has too few points or no ground.
    """
    settings = merged(settings, options)
    return find(as_scan(scan), settings)


def find(scan: Scan, settings: Settings, height: float | None = None) -> Result:
    """With a `height`, the ground is sought only so many metres under the sensor."""
    points = scan.usable_points()
    intensity = None if settings.scene == "map" else scan.fields.get("intensity")
    # The compiled loops take any strides, but not the odd addresses of packed records.
    points = points if points.flags.aligned else points.copy()
    drawn = sample.draw(points, METRES_PER_UNIT[settings.unit_of(scan)], intensity)

    is_full = settings.method == "dpcp"
    frame = (
        decision.decide(drawn, scan, settings, height) if is_full else decision.locate(drawn, scan, settings)
    )
    plane, up, confidence, score = frame.plane, frame.up, frame.confidence, None

    surface: Surface
    if not is_full:
        from roadplane.detection import thresholding

        plane, labels, heights, surface, places = thresholding.find(points, drawn, frame, settings)
        up = plane[:3]
        if not tally.agree(plane, frame.plane, frame.view.place):
            confidence = min(confidence, 1 - confidence)
    elif frame.scene == "map":
        from roadplane.detection.terrain import classes, maps

        marks = classes.marks_of(scan, settings.classes)
        plane, labels, heights, surface = maps.find(points, drawn, up, settings.clearance, marks)
        places = points if points.flags.owndata and not points.flags.writeable else points.copy()
    else:
        found = ground.find(points, drawn, frame.view, plane, settings.clearance)
        surface, places, labels, heights, _ = found
    support = core.area_on_plane(drawn.rows, SUPPORT_POINTS, plane, SUPPORT_BAND, SUPPORT_VOXEL)
    if settings.road and is_full and frame.scene == "scan":
        labels, score, over_grid = split(found, drawn.intensity, settings)
        plane = found.surface.grid.to_sample(over_grid, drawn) if over_grid else plane

    view = frame.view
    sensor = view.place if view.is_sensor else drawn.origin
    return assemble(
        Result,
        plane=drawn.to_input(plane),
        labels=labels,
        height=heights,
        sensor_height=distance_to(plane, sensor),
        support=support,
        road_score=score,
        confidence=confidence,
        scene=frame.scene,
        up=np.array(up, dtype=np.float64),
        sensor=_sensor_in_input(drawn, view, scan) if view.is_sensor else None,
        surface=surface,
        settings=settings,
        metres=drawn.metres,
        places=places,
        intensity=drawn.intensity if frame.scene == "scan" else None,
        trail=(),
    )


def _sensor_in_input(drawn: sample.Sample, view: Viewpoint, scan: Scan) -> NDArray[np.float64]:
    if scan.viewpoint is None or view.place is drawn.origin:
        return np.zeros(3)
    return scan.viewpoint[:3, 3].astype(np.float64)


def merged(settings: Settings | None, options: dict[str, Any]) -> Settings:
    if settings is None:
        if options and PLAIN.issuperset(map(type, options.values())):
            return _remembered(**options)
        settings = DEFAULTS
    elif not isinstance(settings, Settings):
        raise SettingsError(f"settings must be a roadplane.Settings, not a {type(settings).__name__}")
    return build(Settings, vars(settings) | options) if options else settings


@lru_cache(64, typed=True)
def _remembered(**options: Any) -> Settings:
    """From a cold cache, checking the settings takes a twentieth of a scan's time."""
    return build(Settings, options)
