"""Measure the default detector beyond what `roadplane eval` does."""

import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import benchmark_parts
import detector_trials as trials
import numpy as np
import scan_changes
from detector_trials import percent

from roadplane import NoGroundError, Plane, Result, detect
from roadplane.datasets import nuscenes, semantickitti, streets
from roadplane.datasets.labelled import KITTI, LabelledScan
from roadplane.datasets.street import SimulatedScan
from roadplane.detection.frame import plane, proposals
from roadplane.detection.ground import pipeline as ground
from roadplane.evaluation import obstacles as things
from roadplane.evaluation import scores
from roadplane.evaluation.speed import one_core
from roadplane.evaluation.table import Table

MOST_SCANS = 50
# Nothing was tuned on these, and the tests do not use them.
SEEDS, INVERTED_SEEDS = range(1000, 1060), range(1000, 1040)
DROPS = 9
SIZES, SIZE_ROUNDS = (10**4, 10**5, 10**6, 10**7), 5
# Metres. Copies of a point are moved this much, so that a larger cloud is a denser scan of the same scene.
JITTER = 0.01
HILL_SEEDS = range(500, 512)

INTRODUCTION = """\
## The detector

Real scans are SemanticKITTI's unless others are named. `scripts/detector_trials.py` defines the trials."""


@cache
def kitti(data: Path) -> list[LabelledScan]:
    found = semantickitti.load(data)
    return list(found.every(math.ceil(len(found) / MOST_SCANS)))


@cache
def upright() -> dict[str, list[SimulatedScan]]:
    scenes = {kind: [trials.upright_scene(kind, seed) for seed in SEEDS] for kind in trials.KINDS}
    return {kind: list(filter(None, made)) for kind, made in scenes.items()}


def as_cloud(one: LabelledScan) -> np.ndarray:
    return np.column_stack([one.scan.points, one.scan.fields["intensity"]])


def ground_only(scan: Any) -> Result:
    return detect(scan, road=False)


def frames(_: Path) -> Table:
    def judged(pairs: list[tuple[Any, Plane]]) -> Counter[str]:
        verdicts = Counter[str](trials.verdict(*pair) for pair in pairs)
        wrong = [pair for pair in pairs if trials.verdict(*pair) == "wrong"]
        verdicts["turned"] = sum(detect(scan).plane.normal @ true.normal < 0.7 for scan, true in wrong)
        return verdicts

    found = {kind: judged([(one.scan, one.plane) for one in made]) for kind, made in upright().items()}
    found["all upright"] = sum(found.values(), Counter())
    found["inverted in a car park"] = judged([trials.inverted_car_park(seed) for seed in INVERTED_SEEDS])
    rows = []
    for name, verdicts in found.items():
        count = verdicts.total() - verdicts["turned"]
        shares = (percent(verdicts[key] / count) for key in ("right", "refused", "wrong", "turned"))
        rows.append([name, str(count), *shares])
    note = (
        "Six kinds of sensor, 0.35 to 2.1 m high, with 3% or more of their points on the road that they "
        "stand over. A plane is right within 3° and 0.15 m. The last column is part of the one before."
    )
    header = ["Scene", "Scans", "Right", "Refused", "Wrong", "Wall or upside down"]
    return Table("Planes of simulated scenes, %", header, rows, note)


def hills(_: Path) -> Table:
    grades, sensors = (0.08, 0.15, 0.22, -0.1, -0.18), ("16", "32", "64")
    rows = []
    for sensor in sensors:
        made = [[trials.hill_ahead(grade, sensor, seed) for seed in HILL_SEEDS] for grade in grades]
        untraced = with_options(ground, lowest_hill=math.inf)
        for name, setting in (f"{sensor} beams", nullcontext()), ("without tracing hills", untraced):
            with setting:
                rows.append([name, *(percent(np.mean(list(map(trials.hill_kept, some)))) for some in made)])
    header = ["Sensor", *(f"{100 * grade:+.0f}%" for grade in grades)]
    note = (
        f"Means over {len(HILL_SEEDS)} simulated streets, whose grade changes by this much 2 to 12 m ahead."
    )
    return Table("Ground found from 12 to 50 m up or down a hill, %", header, rows, note)


def robustness(data: Path) -> Table:
    before, rows = [ground_only(one.scan) for one in kitti(data)], []
    for name, change in (scan_changes.POSES | scan_changes.SCENES).items():
        overlaps = []
        for seed, (one, old) in enumerate(zip(kitti(data), before, strict=True)):
            changed = change(one.scan.points, one.classes, np.random.default_rng(seed))
            new = detect(changed.points, road=False, clearance=changed.scale * old.settings.clearance)
            overlaps.append(changed.overlap(old.ground, new.ground))
        rows.append([name, f"{min(overlaps):.3f}", f"{np.mean(overlaps):.3f}"])
    note = "At a quarter of the size, the clearance is a quarter too."
    return Table("IoU of the ground with the unchanged scan's", ["Change", "Worst scan", "Mean"], rows, note)


def stability(data: Path) -> Table:
    rows = []
    for dataset, labelled in (("SemanticKITTI", kitti(data)), ("streets", streets.load(data))):
        shuffled, dropped, random = [], [], np.random.default_rng(0)
        for cloud in map(as_cloud, labelled):
            before = detect(cloud)
            shuffled.append(trials.instability(cloud, before, random.permutation(len(cloud))))
            for trial in range(DROPS):
                kept = np.delete(np.arange(len(cloud)), random.choice(len(cloud), 1 + trial % 3))
                dropped.append(trials.instability(cloud, before, kept))
        for name, found in (("rows shuffled", shuffled), ("one to three points dropped", dropped)):
            whole, road = np.transpose(found)
            shares = (percent(share, 3) for share in (whole, whole.max(), road, road.max()))
            rows.append([dataset, name, str(len(found)), *shares])
    header = ["Scans", "Change", "Trials", "Ground, mean", "Ground, worst", "Road, mean", "Road, worst"]
    return Table("Stability: 1 − IoU, %", header, rows, names=2)


def hidden(data: Path) -> Table:
    errors = np.concatenate([trials.hidden_ground(one, np.random.default_rng(1)) for one in kitti(data)])
    row = [f"{len(errors):,}", *(f"{100 * error:.1f}" for error in np.quantile(errors, [0.5, 0.95]))]
    title = "Hidden ground: the error of z_at where 4.4 m × 2 m patches of road were deleted, out to 40 m"
    return Table(title, ["Points", "Median cm", "95th percentile cm"], [row])


def with_options(stage: Any, **changes: Any) -> AbstractContextManager[Any]:
    return patch.object(stage, "OPTIONS", replace(stage.OPTIONS, **changes))


ABLATIONS: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "nothing": nullcontext,
    "DPCP-PSGM": lambda: patch.multiple(plane, STEPS=0),
    "bias removal": lambda: patch.multiple(plane, BIAS_SCALES=()),
    "both of those": lambda: patch.multiple(plane, STEPS=0, BIAS_SCALES=()),
    "the search for other directions": lambda: patch.multiple(proposals, _directions=lambda *_: []),
    "robust smoothing": lambda: with_options(ground, coarse=(), fine=()),
    "climbing slopes": lambda: with_options(ground, steepest_bank=0.0),
    "low obstacles": lambda: with_options(ground, outline=math.inf),
}


def ablation(data: Path) -> Table:
    sparse, random = list(nuscenes.load(data)), np.random.default_rng(0)
    simulated = [one for made in upright().values() for one in made]
    turned = [scan_changes.any_rotation(one.scan.points, one.classes, random).points for one in kitti(data)]
    people = [
        one for scan in kitti(data) for one in things.place(scan, KITTI) if one.things[0].kind == "person"
    ]

    def f1(scan: Any, one: LabelledScan) -> float:
        try:
            return scores.ground_f1(one.classes, ground_only(scan).ground)
        except NoGroundError:
            return 0.0

    rows = []
    for name, removed in ABLATIONS.items():
        with removed():
            planes = [(one, ground_only(one.scan).plane) for one in kitti(data)]
            figures = (
                [scores.plane_gap(one.classes, one.scan.points, found) for one, found in planes],
                [trials.verdict(one.scan, one.plane, road=False) == "right" for one in simulated],
                [f1(one.scan, one) for one in kitti(data)],
                list(map(f1, turned, kitti(data))),
                [f1(one.scan, one) for one in sparse],
                trials.low_obstacles(lambda scan: ~ground_only(scan).obstacles, people).found("person"),
            )
        rows.append([name, *map(percent, figures)])
    header = ["Left out", "Plane gap cm", "Simulated planes right %", "Ground F1"]
    header += ["F1, any rotation", "F1, nuScenes", "Lying people found %"]
    return Table("Each stage's worth, with road=False", header, rows)


def growth(data: Path) -> Table:
    whole, rows = as_cloud(kitti(data)[0]), []
    for size in SIZES:
        cloud = whole[np.linspace(0, len(whole) - 1, size).astype(int)]
        cloud[:, :3] += JITTER * np.random.default_rng(0).standard_normal((size, 3), np.float32)
        times = []
        with one_core():
            for splits in np.tile([False, True], SIZE_ROUNDS).tolist():
                began = time.perf_counter()
                detect(cloud, road=splits)
                times.append(1000 * (time.perf_counter() - began))
        rows.append([f"{size:,}", *(f"{np.median(times[k::2]):.2f}" for k in (0, 1))])
    title = f"Growth, with warm caches: scan {kitti(data)[0].name}, thinned or repeated with 1 cm of noise"
    return Table(title, ["Points", "Median ms, road=False", "Median ms, all labels"], rows)


if __name__ == "__main__":
    benchmark_parts.main(
        __doc__, INTRODUCTION, frames, hills, robustness, stability, hidden, ablation, growth
    )
