"""Score the road's edges, `Tracker` and `calibrate`. It needs the odometry extra."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import benchmark_parts
import detector_trials as trials
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from roadplane import Result, RoadplaneError, Scan, Tracker, detect, read
from roadplane.datasets import classes, poses, semantickitti, streets
from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street import Drive, Sensor, random_route
from roadplane.datasets.street.world import HALF_TRACK
from roadplane.detection.drive.calibration import Calibration, Calibrator
from roadplane.detection.drive.knocks import Watch
from roadplane.detection.odometry import Odometry
from roadplane.evaluation import drive_scores, scores
from roadplane.evaluation.table import Table

REAL_DRIVE = "kitti_00run"
# The tracker's options were chosen on routes 0 to 5.
FIRST_ROUTE, SENSORS, FRAMES = 900_000, ("64", "32", "128"), 20
DRIVES = 6
# Each scan's error, in degrees and metres, about and along each axis: a poor odometry's.
POSE_NOISE = 0.2, 0.05
# The calibration's options were chosen on routes 0 to 23. Each sensor has so many columns.
FIRST_CALIBRATED = 910_000
CALIBRATED = {"64": 400, "32": 400, "16": 400, "128": 300, "forward": 150, "40": 400}
TARGETS = {"height": 0.015, "roll": 0.1, "pitch": 0.1, "yaw": 0.3}
LONG_DRIVE = "objects/sequences/nuscenes_0002"
TRACKED = ["Drive", "Road F1, scan by scan", "Tracked", "Flicker, scan by scan", "Tracked", "Resets"]
INTRODUCTION = """\
## Edges, tracking and calibration

[Drives](drives.md#scores) defines the scores, which are means over scans. The real scans were used in
choosing the options, and the simulated drives were not."""


class Figures(NamedTuple):
    f1_alone: float
    f1: float
    flicker_alone: float
    flicker: float
    resets: int


def follow(scans: Sequence[LabelledScan], alone: Sequence[Result], true: Any, given: Any) -> Figures:
    """Flicker pairs points by the `true` poses, whatever the tracker is `given`."""
    tracker, fused, resets = Tracker(), [], -1
    for result, pose in zip(alone, given, strict=True):
        fused.append(tracker.fuse(result, pose))
        resets += tracker.scans == 1

    def measure(results: Sequence[Result]) -> tuple[float, float]:
        sweeps = [
            drive_scores.Sweep(one.scan.points, pose, one.classes, result.road)
            for one, pose, result in zip(scans, true, results, strict=True)
        ]
        f1 = np.mean([scores.road_f1(sweep.classes, sweep.road) for sweep in sweeps])
        return float(f1), float(np.mean([drive_scores.flicker(*pair) for pair in pairwise(sweeps)]))

    (f1_alone, flicker_alone), (f1, flicker) = measure(alone), measure(fused)
    return Figures(f1_alone, f1, flicker_alone, flicker, resets)


def row(name: str, drives: list[Figures]) -> list[str]:
    f1_alone, f1, *flickers, _ = 100 * np.mean(drives, axis=0)
    resets = sum(drive.resets for drive in drives)
    return [name, f"{f1_alone:.1f}", f"{f1:.1f}", *(f"{share:.2f}%" for share in flickers), str(resets)]


def turned(*degrees: float) -> NDArray[np.float64]:
    """By roll, pitch and yaw."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    return matrix


def shaken(matrices: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    turns, shifts = np.random.default_rng(seed).normal(size=(2, len(matrices), 3))
    errors = np.tile(np.eye(4), (len(matrices), 1, 1))
    errors[:, :3, :3] = Rotation.from_rotvec(POSE_NOISE[0] * turns, degrees=True).as_matrix()
    errors[:, :3, 3] = POSE_NOISE[1] * shifts
    return matrices @ errors


def simulated(_: Path) -> Table:
    exact, noisy = [], []
    for seed in range(FIRST_ROUTE, FIRST_ROUTE + DRIVES):
        sensor = Sensor.named(SENSORS[seed % len(SENSORS)], columns=900)
        scans = list(Drive(random_route(seed, 200), sensor, seed, FRAMES))
        alone, true = [detect(one.scan) for one in scans], np.array([one.pose for one in scans])
        exact.append(follow(scans, alone, true, true))
        noisy.append(follow(scans, alone, true, shaken(true, seed)))
    rows = [
        row(f"{DRIVES} of {FRAMES} scans each", exact),
        row("The same, each pose out by {}° and {} m".format(*POSE_NOISE), noisy),
    ]
    return Table("Tracking simulated drives", TRACKED, rows)


def tracking(data: Path) -> Table:
    found = streets.load(data)
    names = [name for name in found.readers if name.startswith(f"{REAL_DRIVE}/")]
    scans = [found[name] for name in names]
    file = found.files(names[0])[0].parents[1] / "poses.txt"
    true = poses.read(file).of_scans([name.split("/")[1] for name in names])
    alone, odometry = [detect(one.scan) for one in scans], Odometry()
    in_feet = true.copy()
    in_feet[:, :3, 3] /= 0.3048
    given = {
        "The scanner's": true,
        "KISS-ICP's": [odometry.locate(one.scan) for one in scans],
        "A vehicle's, turned by 90°": true @ turned(0, 0, 90),
        "A camera's": true @ turned(-90, 0, -90),
        "In feet": in_feet,
    }
    rows = [row(name, [follow(scans, alone, true, matrices)]) for name, matrices in given.items()]
    return Table(f"Tracking the {len(scans)} scans of {REAL_DRIVE}", ["Poses", *TRACKED[1:]], rows)


def holding(data: Path) -> Table:
    """Each scan is seen whole four times, and then through a narrow window, or turned."""
    rng, counts = np.random.default_rng(FIRST_ROUTE), defaultdict[str, list[list[bool]]](list)

    def is_right(find: Any, points: Any, up: Any, ground: Any) -> bool:
        with suppress(RoadplaneError):
            result = find(points)
            return bool(
                result.plane.normal @ up > math.cos(math.radians(15)) and np.mean(result.ground[ground]) > 0.5
            )
        return False

    for one in (*semantickitti.load(data), *streets.load(data)):
        points, whole, ground = (
            one.scan.points[::2],
            detect(one.scan),
            np.isin(one.classes[::2], classes.GROUND),
        )
        found = ground & whole.ground[::2]
        if whole.sensor is None or whole.sensor_height < 1:
            continue
        mount, later = (Rotation.random(None, rng).as_matrix().astype(np.float32) for _ in range(2))
        ready, bearings = Tracker(road=False), np.degrees(np.arctan2(points[:, 1], points[:, 0]))
        for _ in range(4):
            with suppress(RoadplaneError):
                ready.detect(points @ mount.T)
        for bearing in range(0, 360, 30):
            seen = np.abs((bearings - bearing + 180) % 360 - 180) < 25
            if np.count_nonzero(ground[seen]) > max(0.1 * np.count_nonzero(seen), 30):
                view = points[seen] @ mount.T, mount @ whole.plane.normal, found[seen]
                finds = partial(detect, road=False), deepcopy(ready).detect
                counts["A 50° view with a tenth on the ground"].append(
                    [is_right(find, *view) for find in finds]
                )
        view = points @ later.T, later @ whole.plane.normal, found
        third = [is_right(ready.detect, *view) for _ in range(3)][-1]
        counts["The third scan after a turn"].append([is_right(detect, *view), third])
    rows = [
        [name, str(len(found)), *map(str, len(found) - np.sum(found, axis=0))]
        for name, found in counts.items()
    ]
    note = (
        "Real scans, each at a random mounting, after the whole of it was seen four times. Wrong is 15° out, "
    )
    note += "or missing half of the labelled ground that the whole scan gives."
    return Table("Holding the mounting", ["Scans", "Count", "Wrong or refused, alone", "Held"], rows, note)


def sweeping(_: Path) -> Table:
    figures = defaultdict(list)
    for seed in range(FIRST_ROUTE, FIRST_ROUTE + DRIVES):
        sensor = Sensor.named(SENSORS[seed % len(SENSORS)], columns=480)
        scans = list(Drive(random_route(seed, 200), sensor, seed, 7, 2.0, duration=0.1, rocking=0.7))
        for name, fields in (("Points without times", ["intensity"]), ("With times", ["intensity", "time"])):
            tracker = Tracker()
            for one, later in pairwise(scans):
                scan = replace(one.scan, fields={field: one.scan.fields[field] for field in fields})
                result = tracker.detect(scan, one.pose, following=(later.pose, 0.1))
                road = np.isin(one.classes, classes.ROAD)
                figures[name].append(
                    [scores.road_f1(one.classes, result.road), np.mean(~result.ground[road])]
                )
    rows = [
        [name, *(f"{100 * share:.2f}" for share in np.mean(found, axis=0))] for name, found in figures.items()
    ]
    note = f"{DRIVES} simulated drives at 20 m/s, tracked, in a body that rocks by 0.7°."
    return Table("Motion within a sweep", ["Scans", "Road F1", "Road called non-ground, %"], rows, note)


def calibrated(scans: Sequence[Scan], matrices: Any, turn: NDArray[np.float64]) -> Calibration:
    """With the sensor turned further."""
    tracker, calibrator = Tracker(road=False), Calibrator()
    for scan, pose in zip(scans, matrices, strict=True):
        with suppress(RoadplaneError):
            result = tracker.detect(scan.points @ turn[:3, :3].T.astype(np.float32), pose @ turn.T)
            calibrator.add(result, tracker.pose, not tracker.fault)
    return calibrator.result()


def calibration(data: Path) -> Table:
    count = 3 * DRIVES
    errors, intervals, rng = [], [], np.random.default_rng(FIRST_ROUTE)
    for seed, (model, columns) in zip(
        range(FIRST_CALIBRATED, FIRST_CALIBRATED + count), cycle(CALIBRATED.items())
    ):
        height, forward, *angles = rng.uniform((1.2, 0, -8, -6, -180), (2.4, 1.5, 8, 10, 180))
        roll, pitch, yaw = np.multiply(angles, (1, 1, 1 / 12 if model == "forward" else 1))
        place = {"height": height, "forward": forward, "roll": roll, "pitch": pitch, "yaw": yaw}
        sensor = Sensor.named(model, columns=columns, sway=0.1, **place)
        drive = Drive(random_route(seed, 200), sensor, seed, 51, 2.0, 0.2, rocking=0.3)
        scans, mount = list(drive), turned(roll, pitch, yaw)
        # Every other drive's points are in a frame that is turned any way, short of x pointing up.
        wanted = (
            turned(*rng.uniform((-180, -60, -180), (180, 60, 180))) if seed // len(CALIBRATED) % 2 else mount
        )
        found = calibrated([one.scan for one in scans], [one.pose for one in scans], wanted.T @ mount)
        # The simulator's height is from the ground between the wheels, which a crown raises over theirs.
        wheels = np.array([[-forward, side * HALF_TRACK, -height] for side in (1, -1)]) @ mount[:3, :3]
        placed = np.vstack([wheels @ one.pose[:3, :3].T + one.pose[:3, 3] for one in scans])
        height += np.mean(placed[:, 2] - drive.ground_z(placed[:, :2]))
        true = [height, *Rotation.from_matrix(wanted[:3, :3]).as_euler("xyz", degrees=True)]
        errors.append(np.abs((np.array(found.mounting[:4], float) - true + 180) % 360 - 180))
        intervals.append(list(found.uncertainty.values()))
    rows = [
        [
            name,
            f"{np.median(error):.3f}",
            f"{error.max():.3f}",
            f"{np.sum(error <= target)} within {target}",
            f"{np.median(interval):.3f}",
            str(np.sum(error <= interval)),
        ]
        for (name, target), error, interval in zip(
            TARGETS.items(), np.transpose(errors), np.array(intervals, float).T, strict=True
        )
    ]
    header = [
        "Metres or degrees",
        "Median error",
        "Largest",
        "Drives",
        "Median 95% interval",
        "Drives inside it",
    ]
    note = f"{count} simulated drives of 100 m with camber, bends and sway, six sensors, and true poses. "
    return Table("Calibration", header, rows, note + real_calibration(data / LONG_DRIVE))


def real_calibration(folder: Path) -> str:
    files = sorted(folder.glob("velodyne/*.bin"))
    scans, true = (
        [*map(read, files)],
        poses.read(folder / "poses.txt").of_scans([file.stem for file in files]),
    )
    (own, interval, _), strays = calibrated(scans, true, np.eye(4)), []
    for turn in (turned(2, -3, 5), turned(0, 25, 100), turned(180, 0, 0), turned(75, -40, -130)):
        change = calibrated(scans, true, turn).mounting.matrix() @ turn @ np.linalg.inv(own.matrix())
        strays.append(np.degrees(Rotation.from_matrix(change[:3, :3]).magnitude()))
    tracker, watch = Tracker(), Watch(own)
    warned = sum(
        bool(watch.warning(tracker.detect(scan, pose), tracker.pose, not tracker.fault))
        for scan, pose in zip(scans, true, strict=True)
    )
    return (
        f"{folder.name} gives a height of {own.height:.3f} ± {interval['height']:.3f} m and a yaw of "
        f"{own.yaw:.2f} ± {interval['yaw']:.2f}°. Turning its points in four ways turns the answer "
        f"alike, within {max(strays):.3f}°. With that mounting, {warned} of its scans warn of a knock."
    )


def edge_scores(one: LabelledScan) -> list[float]:
    """Of the detector's edges, as defined and with parking as roadside; and of those of the true road."""
    result, points = detect(one.scan), one.scan.points
    no_parking = np.where(one.classes == classes.PARKING, np.uint16(classes.OTHER_GROUND), one.classes)
    return [
        *drive_scores.edges(points, one.classes, result.edges),
        *drive_scores.edges(points, no_parking, result.edges),
        *drive_scores.edges(points, one.classes, trials.with_true_road(result, one.classes).edges),
    ]


def edges(data: Path) -> Table:
    places = defaultdict(list)
    for one in semantickitti.load(data):
        places["SemanticKITTI"].append(edge_scores(one))
    for one in streets.load(data):
        place = one.name.split("/")[0]
        if place not in streets.ROAD_ONLY:
            places[f"Streets: {place.split('_')[0]}"].append(edge_scores(one))
    rows = []
    for name, found in places.items():
        judged = np.array(found)[~np.isnan(found).any(axis=1)]
        if len(judged):
            rows.append([name, str(len(judged)), *(f"{share:.1%}" for share in judged.mean(axis=0))])
    header = ["Scans", "Count", "Found", "Right", "Found, with parking as roadside", "Right"]
    note = (
        "Parking bays line most of the kitti drive. Within 20 m, ika's scans have a few rings on the road, "
        "and parked cars hide most of pandar64's kerbs, so their figures rest on little."
    )
    return Table("Edges", [*header, "Found, given the true road", "Right"], rows, note)


if __name__ == "__main__":
    benchmark_parts.main(__doc__, INTRODUCTION, edges, tracking, simulated, holding, sweeping, calibration)
