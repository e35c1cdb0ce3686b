"""A run of `roadplane train`: from a user's scans, with labels or with poses, to a model that suits them."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from roadplane._native import core
from roadplane.batch import calibrate, motion
from roadplane.batch.settings import RunSettings
from roadplane.batch.workers import ordered_map
from roadplane.datasets.labelled import NotFoundError
from roadplane.detection.odometry import Odometry
from roadplane.detection.road import model
from roadplane.errors import DataError, FileError
from roadplane.evaluation import sequences
from roadplane.evaluation.settings import EvalSettings
from roadplane.training import mixture, network, teaching
from roadplane.training.examples import Example, answers_at, example_of

# The tests and `eval --sequence street` use seeds below this, and the benchmark those from a million.
FIRST_SEED = 1000
# Simulated scans keep a fitted model from forgetting the places that its user's scans lack.
OWN_SHARE, STEPS_A_SIMULATED = 0.4, 3
RATE, MOST_SCANS = 0.002, 1000
# The last scans, since one scan is much like the next.
SET_ASIDE = 0.2
# Without labels, the drive is tracked anew so many times, by the network as it then is.
ROUNDS = 4
# A scan that is nearer than this to the one before, in the poses' unit, adds nothing.
LEAST_STEP = 0.1
# The tracked drive is itself about four points of F1 from the truth. So it cannot correct a model that is
# nearer to it than that, and a small gain on it is no gain.
CONSISTENT, LEAST_GAIN = 0.96, 0.005
# The share of the driven path that may be lost by chance. That path is the only truth in such a drive.
PATH_SLACK = 0.005


class Outcome(NamedTuple):
    layers: list[model.Layer]
    report: str
    fault: str | None
    """Why the layers are not to be trusted over the shipped ones."""


def train(path: Path, labels: str, settings: RunSettings, steps: int) -> Outcome:
    shipped, visits = model.load(), []
    own = [] if settings.poses else _labelled(path, labels, settings)
    if not own:
        visits = _visits(path, settings)
        own = teaching.teach(visits, settings)
        if (agreed := _f1(shipped.layers, own)) > CONSISTENT and _path(shipped.layers, own) > CONSISTENT:
            raise DataError(
                f"{path}: has nothing to teach without labels, so nothing was written: the shipped model "
                f"already finds its path, and agrees with the tracked drive (road F1 {100 * agreed:.1f})"
            )
    count = math.floor((1 - SET_ASIDE) * len(own))
    first, own, aside = own, own[:count], own[count:]
    made = simulate(20 + steps // STEPS_A_SIMULATED, shipped.scales, settings.jobs)

    def draw(rng: np.random.Generator) -> Example:
        source = own if rng.random() < OWN_SHARE else made
        return source[rng.integers(len(source))]

    # After the pool, since torch's threads do not survive a fork.
    from roadplane.training.fitting import Learner

    learner = Learner(network.from_integers(shipped.layers), threads=settings.jobs)
    for step in tqdm(range(1, steps + 1), "Training", leave=False, disable=None):
        learner.step(draw, RATE, step / (steps + 1))
        if visits and step < steps and step % math.ceil(steps / ROUNDS) == 0:
            with tempfile.TemporaryDirectory() as folder:
                model.save(so_far := Path(folder, "model.npz"), shipped.scales, learner.integers(draw))
                own = teaching.teach(visits[:count], replace(settings, model=str(so_far)))
    layers = learner.integers(draw)
    before, after = _f1(shipped.layers, aside), _f1(layers, aside)
    truth = "the tracked drive" if visits else "their labels"
    report = f"Learned from {count:,} scans. Road F1 on the last {len(aside):,}, against {truth}: "
    report += f"{100 * before:.1f} before, {100 * after:.1f} after."
    if after < before + LEAST_GAIN * bool(visits):
        return Outcome(layers, report, "is worse there" if after < before else "is hardly better there")
    loses_path = visits and _path(layers, first) < _path(shipped.layers, first) - PATH_SLACK
    return Outcome(layers, report, "finds less of the driven path" if loses_path else None)


def simulate(count: int, scales: Sequence[float], jobs: int) -> list[Example]:
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    made = ordered_map(partial(mixture.simulated, scales=scales), seeds, count, jobs, chunk=1)
    return [one for one in tqdm(made, "Simulating", count, leave=False, disable=None) if one]


def _labelled(path: Path, labels: str, settings: RunSettings) -> list[Example]:
    """None of them, if the scans have no labels."""
    if not path.exists():
        raise FileError(f"{path}: no such file or folder")
    wanted = EvalSettings(sequence=[str(path.absolute())], labels=labels, columns=str(settings.columns))
    try:
        frames = sequences.select(wanted).frames[settings.selection()]
    except NotFoundError:
        if labels:
            raise
        return []
    some = tqdm(frames[:: 1 + len(frames) // MOST_SCANS], "Reading", leave=False, disable=None)
    found = [example_of(*one.read(), model.load().scales, settings, seed) for seed, one in enumerate(some)]
    if len(usable := [one for one in found if one]) < 2:
        raise DataError(
            f"{path}: needs two scans with labelled road (class 40) on their ground, and has {len(usable)}"
        )
    return usable


def _visits(path: Path, settings: RunSettings) -> list[teaching.Visit]:
    drive = calibrate.find_drive(path, settings)
    if not settings.poses and not (drive.home / "poses.txt").exists():
        raise FileError(
            f"{path}: has no labels and no poses.txt; give --labels DIR, or --poses FILE|/TOPIC|estimate"
        )
    settings = replace(settings, poses=settings.poses or str(drive.home / "poses.txt"))
    places, visits = motion.of_drive(drive, settings, is_alone=True).places, list[teaching.Visit]()
    odometry = Odometry(settings) if settings.poses == "estimate" else None
    for seed, frame in enumerate(tqdm(drive.frames, "Reading", leave=False, disable=None)):
        scan = (read := partial(frame.load, settings.columns))()
        pose = odometry.locate(scan) if odometry else places.get(frame, motion.Place()).pose
        if pose is None or (visits and math.dist(pose[:3, 3], visits[-1].pose[:3, 3]) < LEAST_STEP):
            continue
        if example := example_of(scan, None, model.load().scales, settings, seed):
            visits.append(teaching.Visit(read, pose, example))
        if len(visits) == MOST_SCANS:
            break
    if len(visits) < 1 / SET_ASIDE:
        raise DataError(
            f"{path}: needs {1 / SET_ASIDE:g} scans of ground from a moving sensor, and has {len(visits)}"
        )
    return visits


def _road(layers: Sequence[model.Layer], examples: Sequence[Example]) -> NDArray[np.bool_]:
    run = core.RoadNetwork(layers).run
    return (
        np.array([run(one.image()).ravel()[answers_at(one.places[0])] for one in examples]) > network.MOST / 2
    )


def _f1(layers: Sequence[model.Layer], examples: Sequence[Example]) -> float:
    found, road = _road(layers, examples), np.array([one.road > 0.5 for one in examples])
    return float(2 * np.sum(found & road) / max(found.sum() + road.sum(), 1))


def _path(layers: Sequence[model.Layer], examples: Sequence[Example]) -> float:
    """The share of the ground that was driven over that is found as road."""
    found = _road(layers, examples)[np.array([one.driven for one in examples])]
    return float(found.mean()) if len(found) else 1.0
