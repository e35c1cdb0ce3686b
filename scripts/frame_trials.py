"""Trials of the detector's first decision, which the benchmark and the tests share."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scan_changes import turn_by_name
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets import nuscenes, semantickitti, streets
from roadplane.datasets.classes import GROUND, ROAD, UNKNOWN
from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street import random_scene, simulate
from roadplane.datasets.street.maps import one_in_each_voxel

Array = NDArray[Any]

WEDGES, BEARINGS = (120, 70), (0, 90, 180, 270)
FEWEST_ON_GROUND, LEAST_GROUND, DEGREES = 500, 0.1, 15
TURNS = ("upright", "pitched", "inverted", "side", "camera", "random")
MAP_TURNS = ("pitched", "inverted", "y up", "random")
RAY_CAST = ("car park", "tunnel", "lorries", "embankment", "ditches")
SENSORS = ("16", "32", "64", "128")
# Neither the features nor the simulated mixture were chosen with these scans or surveys in view.
SET_ASIDE = (
    "nuscenes/",
    "objects/",
    "ika_",
    "argoverse2",
    "samp12",
    "samp23",
    "samp42",
    "samp52",
    "samp61",
    "77060",
)


class View(NamedTuple):
    name: str
    points: Array
    ground: Array
    up: Array


class Outcome(NamedTuple):
    name: str
    verdict: str
    """Right, wrong or refused."""
    confidence: float


def real_scans(data: Path) -> Iterator[View]:
    """Every scan whose ground is labelled. Of a whole drive, every fourth."""
    sources = {
        "semantickitti": semantickitti.load(data),
        "nuscenes": nuscenes.load(data),
        "streets": streets.load(data),
    }
    for source, scans in (sources | {"objects": semantickitti.load(data / "objects").every(4)}).items():
        for one in scans:
            if (view := _view(f"{source}/{one.name}", one)).ground.any():
                yield view


def ray_cast(seeds: Iterable[int]) -> Iterator[View]:
    for seed in seeds:
        for kind in RAY_CAST:
            street, sensor = random_scene(
                kind.replace("tunnel", "street"), seed, SENSORS[seed % 4], columns=600
            )
            if kind == "tunnel":
                street = replace(street, kind=kind, crossing=None, side_streets=())
            truth = simulate(street, sensor, seed)
            yield _view(f"{kind}/{seed}", truth)._replace(up=truth.plane.normal)


def _view(name: str, one: LabelledScan) -> View:
    ground = ROAD if any(place in name for place in streets.ROAD_ONLY) else GROUND
    return View(name, one.scan.points, np.isin(one.classes, ground), np.array([0.0, 0, 1]))


def parts(scan: View) -> Iterator[View]:
    """The whole scan and its wedges, where they have enough ground."""
    azimuths = np.degrees(np.arctan2(scan.points[:, 1], scan.points[:, 0]))
    for width, bearing in [(360, 0), *((width, bearing) for width in WEDGES for bearing in BEARINGS)]:
        kept = np.abs((azimuths - bearing + 180) % 360 - 180) <= width / 2
        if scan.ground[kept].sum() >= max(FEWEST_ON_GROUND, LEAST_GROUND * kept.sum()):
            yield View(f"{scan.name} {width}@{bearing}", scan.points[kept], scan.ground[kept], scan.up)


def turned(views: Iterable[View], names: Iterable[str] = TURNS) -> Iterator[View]:
    random, pitched = np.random.default_rng(0), Rotation.from_euler("y", 25, degrees=True).as_matrix()
    for view in views:
        for name in names:
            turn = pitched if name == "pitched" else turn_by_name(name, random)
            points = view.points @ turn.T.astype(view.points.dtype)
            yield View(f"{view.name} {name}", points, view.ground, turn @ view.up)


def judge(view: View) -> Outcome:
    """Right if the normal is near the true one, and half of the ground is found."""
    try:
        found = roadplane.detect(view.points, road=False)
    except roadplane.RoadplaneError:
        return Outcome(view.name, "refused", 0.0)
    faces_up = found.plane.normal @ view.up > math.cos(math.radians(DEGREES))
    is_right = faces_up and view.ground.any() and found.ground[view.ground].mean() >= 0.5
    return Outcome(view.name, "right" if is_right else "wrong", getattr(found, "confidence", 1.0))


def without_ground(scans: Iterable[View]) -> Iterator[View]:
    """Of scans in a sensor's frame: with under a two-hundredth of their points on the ground."""
    for scan in scans:
        z, floor = scan.points[:, 2], np.median(scan.points[scan.ground, 2])
        ways = {
            "ground removed": ~scan.ground & ~roadplane.detect(scan.points, road=False, up="z").ground,
            "over the sensor": z > max(0, floor + 1.7),
            "first tenth": np.arange(len(z)) < len(z) / 10,
        }
        for name, kept in ways.items():
            if kept.sum() > 100 and scan.ground[kept].mean() < 0.005:
                yield View(f"{scan.name} {name}", scan.points[kept], np.zeros(kept.sum(), bool), scan.up)


def in_feet(scan: View) -> View:
    return scan._replace(points=scan.points / np.float32(0.3048))


def real_maps(data: Path) -> Iterator[View]:
    """The surveys, in metres, and the drives that have poses, merged. Points of no class are left out."""
    for path in sorted((data / "surveys").rglob("*.la[sz]")):
        scan = roadplane.read(path)
        points = scan.points * (0.3048 if scan.unit == "ft" else 1)
        yield View(path.stem, points, scan.fields["classification"] == 2, np.array([0.0, 0, 1]))
    for folder in data / "streets/sequences/kitti_00run", data / "objects/sequences/nuscenes_0002":
        scans, poses = (
            list(semantickitti.load(folder.parents[1], folder.name)),
            np.loadtxt(folder / "poses.txt"),
        )
        moved = [
            one.scan.points @ pose[:, :3].T + pose[:, 3]
            for one, pose in zip(scans, poses.reshape(-1, 3, 4), strict=True)
        ]
        points, classes = np.concatenate(moved), np.concatenate([one.classes for one in scans])
        kept = one_in_each_voxel(points, 0.25)
        kept = kept[~np.isin(classes[kept], UNKNOWN)]
        name = f"{folder.parents[1].name}/{folder.name}"
        yield View(name, points[kept], np.isin(classes[kept], GROUND), np.array([0.0, 0, 1]))


def ground_f1(view: View) -> float | None:
    """None for a refusal."""
    try:
        found = roadplane.detect(view.points, road=False).ground
    except roadplane.RoadplaneError:
        return None
    return float(2 * (found & view.ground).sum() / (found.sum() + view.ground.sum()))
