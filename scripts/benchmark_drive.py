"""Score the road's edges, and `Tracker` against detecting scan by scan, and print Markdown.

    python scripts/benchmark_drive.py [--data DIR] [--drives N]

It needs the `odometry` extra, and the `semantickitti` and `streets` scans of data/README.md.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import detector_trials as trials
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from roadplane import Result, RoadplaneError, Tracker, detect
from roadplane.datasets import classes, poses, semantickitti, streets
from roadplane.datasets.labelled import LabelledScan, data_folder
from roadplane.datasets.street import Drive, Sensor, random_route
from roadplane.detection.odometry import Odometry
from roadplane.evaluation import drive_scores, scores, speed
from roadplane.evaluation.table import Table

REAL_DRIVE = "kitti_00run"
# The tracker's options were chosen on routes 0 to 5.
FIRST_ROUTE, SENSORS, FRAMES = 900_000, ("64", "32", "128"), 20
TIMED_ROUNDS = 10
# Each scan's error, in degrees and metres, about and along each axis: a poor odometry's.
POSE_NOISE = 0.2, 0.05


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


def shaken(matrices: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    turns, shifts = np.random.default_rng(seed).normal(size=(2, len(matrices), 3))
    errors = np.tile(np.eye(4), (len(matrices), 1, 1))
    errors[:, :3, :3] = Rotation.from_rotvec(POSE_NOISE[0] * turns, degrees=True).as_matrix()
    errors[:, :3, 3] = POSE_NOISE[1] * shifts
    return matrices @ errors


def simulated(count: int) -> Iterator[list[str]]:
    exact, noisy = [], []
    for seed in range(FIRST_ROUTE, FIRST_ROUTE + count):
        sensor = Sensor.named(SENSORS[seed % len(SENSORS)], columns=900)
        scans = list(Drive(random_route(seed, 200), sensor, seed, FRAMES))
        alone, true = [detect(one.scan) for one in scans], np.array([one.pose for one in scans])
        exact.append(follow(scans, alone, true, true))
        noisy.append(follow(scans, alone, true, shaken(true, seed)))
    yield row(f"{count} simulated, {FRAMES} scans each", exact)
    yield row("The same, each pose out by {}° and {} m".format(*POSE_NOISE), noisy)


def added_milliseconds(scans: Sequence[LabelledScan], true: Any) -> list[float]:
    """Medians of the tracker's work and of the edges', each straight after `detect` on one core."""
    seconds = []
    with speed.one_core():
        for _ in range(TIMED_ROUNDS):
            tracker = Tracker()
            for one, pose in zip(scans, true, strict=True):
                result = detect(one.scan)
                began = time.process_time()
                result = tracker.fuse(result, pose)
                fused = time.process_time()
                _ = result.edges
                seconds.append((fused - began, time.process_time() - fused))
    return list(1000 * np.median(seconds, axis=0))


def tracking(data: Path, count: int) -> Table:
    found = streets.load(data)
    names = [name for name in found.readers if name.startswith(f"{REAL_DRIVE}/")]
    scans = [found[name] for name in names]
    file = found.files(names[0])[0].parents[1] / "poses.txt"
    true = poses.read(file).of_scans([name.split("/")[1] for name in names])
    alone, odometry = [detect(one.scan) for one in scans], Odometry()
    odometry.locate(scans[0].scan)  # which imports KISS-ICP
    began = time.process_time()
    estimated = [np.eye(4), *(odometry.locate(one.scan) for one in scans[1:])]
    locating = 1000 * (time.process_time() - began) / len(scans[1:])
    rows = [
        row(f"{REAL_DRIVE}, {len(scans)} scans", [follow(scans, alone, true, true)]),
        row("The same, poses from KISS-ICP", [follow(scans, alone, true, estimated)]),
        *simulated(count),
    ]
    fusing, tracing = added_milliseconds(scans, true)
    note = (
        f"On a KITTI scan and one core, the tracker adds {fusing:.2f} ms, the edges {tracing:.2f} ms "
        f"and KISS-ICP {locating:.0f} ms."
    )
    header = ["Drive", "Road F1, scan by scan", "Tracked", "Flicker, scan by scan", "Tracked", "Resets"]
    return Table("Tracking", header, rows, note)


def edge_scores(one: LabelledScan) -> list[float]:
    """Of the detector's edges, as defined and with parking as roadside; and of those of the true road."""
    result, points = detect(one.scan), one.scan.points
    no_parking = np.where(one.classes == classes.PARKING, np.uint16(classes.OTHER_GROUND), one.classes)
    return [
        *drive_scores.edges(points, one.classes, result.edges),
        drive_scores.edges(points, no_parking, result.edges).right,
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
    header = ["Scans", "Count", "Found", "Right", "Right, with parking as roadside"]
    note = (
        "Parking bays line most of the kitti drive. Within 20 m, ika's scans have a few rings on the road, "
        "and parked cars hide most of pandar64's kerbs, so their figures rest on little."
    )
    return Table("Edges", [*header, "Found, given the true road", "Right"], rows, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--drives", type=int, default=6, help="how many to simulate")
    arguments = parser.parse_args()
    if arguments.drives < 1:
        parser.error("needs one drive at least")
    data = data_folder(arguments.data)
    try:
        tables = edges(data), tracking(data, arguments.drives)
    except RoadplaneError as error:
        parser.error(str(error))
    print("## Edges and tracking\n")
    print(
        "[Drives](drives.md#scores) defines the scores. Each is a mean over scans, a drive's first included. "
        "The simulated drives were not used in choosing the tracker's options; the real scans were.\n"
    )
    print("\n\n".join(table.markdown() for table in tables))


if __name__ == "__main__":
    main()
