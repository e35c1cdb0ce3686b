"""Scoring every method on one frame. This is the work that a worker does."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from roadplane.batch import ownership
from roadplane.config import METRES_PER_UNIT
from roadplane.datasets import street
from roadplane.datasets.labelled import LabelledScan, Mounting
from roadplane.errors import FileError
from roadplane.evaluation import obstacles, own, predictions, published, sensor_frame
from roadplane.evaluation.measuring import SCORES, SURVEY_SCORES, Answer, Measure, Truth
from roadplane.evaluation.methods import Contest, Function
from roadplane.evaluation.names import ransac_multiple
from roadplane.evaluation.objects import RoadUsers
from roadplane.evaluation.peers import PEERS
from roadplane.evaluation.scores import Classes
from roadplane.evaluation.sequences import Frame
from roadplane.evaluation.settings import EvalSettings
from roadplane.formats import label
from roadplane.scan import Scan

# The scores whose standard deviation over RANSAC's seeds is reported too.
SPREAD = ("auc", "f1", "best_f1")
# New columns go last, so that programs which count the columns keep working.
COLUMNS = (
    *("method", "frame", "points", "outliers", "auc", "height_auc", "f1", "best_f1", "strict_f1"),
    *("lost_road_users", "road_f1", "road_auc", "plane_gap", "angle_error", "height_error", "seconds"),
    *("passes", "auc_sd", "f1_sd", "best_f1_sd", "published_auc", "refusal", "labels", "sequence"),
    *("precision", "recall", "iou", "road_precision", "road_recall", "road_iou", "road_lost"),
    *SURVEY_SCORES,
)
# Things are put on the road only where z is up to within this cosine.
UPRIGHT = 0.9


@dataclass(frozen=True)
class Entrants:
    """The methods that meet a frame, by their names in the tables."""

    own: tuple[str, ...] = ()
    functions: Mapping[str, Function] = field(default_factory=dict)
    predictions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """What `predictions.match` found for this frame."""


@dataclass(frozen=True, eq=False)
class Scored:
    """What is kept of a frame: nothing that grows with its points."""

    name: str
    sequence: str
    labels: str
    points: int = 0
    outliers: float = math.nan
    measures: dict[str, Measure] = field(default_factory=dict)
    """Each method's, averaged over its seeds."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why a method has no score here; under "" where none has."""
    resumed: bool = False

    def rows(self) -> Iterator[dict[str, Any]]:
        """One a method, with each of COLUMNS."""
        for method, measure in self.measures.items():
            values = measure.scores | {
                "method": method,
                "frame": self.name,
                "sequence": self.sequence,
                "labels": self.labels,
                "points": self.points,
                "outliers": self.outliers,
                "published_auc": published.AUC.get(method, {}).get(self.name, math.nan),
                "refusal": measure.refusal,
            }
            yield {column: values[column] for column in COLUMNS}


@dataclass(frozen=True, eq=False)
class Detail:
    """A scored frame's points, for its pictures."""

    scan: Scan
    truth: Truth
    answers: dict[str, Answer]
    """Each method's, from its first seed."""


def prepare(
    frame: Frame, functions: Mapping[str, Function], settings: EvalSettings
) -> tuple[Scan, Truth, Contest]:
    """The scan as it was read, its labels, and what the methods get."""
    if any(map(ownership.wrote, frame.files[1:])):
        raise own.not_the_truth(frame.files[-1])
    as_read, classes = frame.read()
    detector = settings.detector()
    scan, mounting = in_metres(as_read, detector.unit_of(as_read)), frame.mounting
    if mounting == Mounting():  # no dataset states it
        position, is_sensor = sensor_frame.locate(scan, detector)
        mounting = Mounting(position=position, is_sensor=is_sensor)
    points, users = sensor_frame.about(scan.points, mounting.position), None
    if frame.files and frame.files[-1].suffix.lower() == ".label":
        users = RoadUsers.of(frame.files[-1], classes, points, mounting.position)
    truth = Truth(points, classes, frame.road_only, users)
    if mounting.height is None and truth.plane:
        mounting = replace(mounting, height=abs(truth.plane.plane.offset))
    return as_read, truth, Contest(scan, mounting, settings, functions, frame.survey)


def score_frame(frame: Frame, entrants: Entrants, settings: EvalSettings) -> tuple[Scored, Detail]:
    """Raises if the scan or its true labels cannot be read. One method's bad file costs only its score."""
    as_read, truth, contest = prepare(frame, entrants.functions, settings)
    warm_up(() if frame.survey else entrants.own)
    classes = truth.classes
    scored = Scored(frame.name, frame.sequence, frame.labels, len(classes), truth.outliers)
    detail = Detail(as_read, truth, {})
    for method in (*entrants.own, *entrants.functions, *entrants.predictions):
        try:
            if method in entrants.predictions:
                parts = predictions.read(entrants.predictions[method], len(classes))
                runs = [contest.of_parts(parts, METRES_PER_UNIT[settings.detector().unit_of(as_read)])]
            else:
                runs = contest.answers(method)
        except FileError as error:
            scored.failures[method] = str(error)
            continue
        if frame.survey:  # no one plane describes a landscape
            runs = [replace(run, plane=None) for run in runs]
        if method == "dpcp" and frame.files:
            require_other_labels(runs[0], classes, frame.files[-1])
        if runs[0].has_labels:
            detail.answers[method] = runs[0]
        scored.measures[method] = average([measure(truth, run, method, entrants, frame) for run in runs])
    if settings.obstacles and takes_obstacles(truth, contest.mounting):
        runnable = {m: scored.measures[m] for m in detail.answers if m not in entrants.predictions}
        add_obstacles(runnable, LabelledScan(frame.name, contest.scan, classes), contest)
    return scored, detail


def require_other_labels(answer: Answer, classes: Classes, path: Path) -> None:
    """A result that was copied away from its record still agrees with the detector on every point."""
    if np.array_equal(label.encode(answer.labels), classes) and len(np.unique(classes)) > 2:
        raise own.not_the_truth(path)


def in_metres(scan: Scan, unit: str) -> Scan:
    """With NaN for the points that the file withholds."""
    scale = METRES_PER_UNIT[unit]
    points, pose = scan.usable_points(), scan.viewpoint
    if scale != 1:
        points = points * scale
        pose = None if pose is None else np.vstack([pose[:3] * [1, 1, 1, scale], pose[3]])
    return replace(scan, points=points, viewpoint=pose, unit="m", withheld=None)


def measure(truth: Truth, answer: Answer, method: str, entrants: Entrants, frame: Frame) -> Measure:
    if not answer.refusal:
        return truth.measure(answer)
    fits_plane = PEERS[method].fits_plane if method in PEERS else method in entrants.own and method != "smrf"
    return truth.measure_refusal(answer, fits_plane and not frame.survey, is_detector=method == "dpcp")


def average(runs: list[Measure]) -> Measure:
    first = runs[0]
    if len(runs) == 1:
        return replace(first, scores=first.scores | {f"{name}_sd": math.nan for name in SPREAD})
    values = {name: [run.scores[name] for run in runs] for name in SCORES}
    means = {name: float(np.mean(values[name])) for name in SCORES}
    spreads = {f"{name}_sd": float(np.std(values[name], ddof=1)) for name in SPREAD}
    shared = [name for name in first.arrays if all(name in run.arrays for run in runs)]
    arrays = {name: np.mean([run.arrays[name] for run in runs], axis=0) for name in shared}
    return Measure(means | spreads, arrays, first.refusal)


def takes_obstacles(truth: Truth, mounting: Mounting) -> bool:
    """Whether z is up, and rays can be cast from over the things. A vehicle frame's origin is too low."""
    if not (truth.plane and mounting.is_sensor):
        return False
    *_, c, d = truth.plane.plane.coefficients
    return abs(c) > UPRIGHT and d / c > max(kind.height for kind in obstacles.KINDS.values())


def add_obstacles(measures: dict[str, Measure], labelled: LabelledScan, contest: Contest) -> None:
    for seed in range(contest.settings.obstacles):
        for changed in obstacles.place(labelled, contest.mounting, seed):
            again = replace(contest, scan=changed.scan)
            for method, so_far in measures.items():
                answer = again.answer(method)
                found = obstacles.sightings(changed, None if answer.refusal else answer.passable)
                so_far.arrays["obstacles"] = so_far.arrays.get("obstacles", 0.0) + found.astype(np.float64)


@cache
def warm_up(methods: tuple[str, ...]) -> None:
    """Load each method's code on a small scan, so that the first frame's times and budgets are true."""
    small = street.simulate(sensor=street.Sensor(beams=8, columns=60, reach=20.0)).scan
    contest = Contest(small, Mounting(), EvalSettings())
    for method in methods:
        contest.answer("ransac" if ransac_multiple(method) else method)
