"""Every score of one method on one frame."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane import labels
from roadplane.datasets.classes import GROUPS, ROAD_USERS, UNKNOWN
from roadplane.detection import Result
from roadplane.evaluation import curves
from roadplane.evaluation.objects import RoadUsers
from roadplane.evaluation.scores import (
    GROUND_TASK,
    ROAD_TASK,
    STRICT_TASK,
    Classes,
    Counts,
    LabelledPlane,
    Mask,
    Task,
    among,
)
from roadplane.geometry import Plane

# Metres from the sensor at which each band of the breakdown by range starts.
RANGES = (0, 10, 20, 30, 50)
OVERLAPS = ("precision", "recall", "f1", "iou")
# As in the ISPRS filter test.
SURVEY_SCORES = ("type_1", "type_2", "total_error", "kappa")
GROUND_SCORES = (*OVERLAPS, *SURVEY_SCORES, "strict_f1", "lost_road_users", "auc", "height_auc", "best_f1")
ROAD_SCORES = (*(f"road_{name}" for name in OVERLAPS), "road_auc", "road_lost")
SCORES = (*GROUND_SCORES, *ROAD_SCORES, "plane_gap", "angle_error", "height_error", "seconds", "passes")

# No task parts a group, so every count comes from one table of points by group, range and label.
# The last two groups are the unlabelled points and those of any class that has no name here.
MEMBERS = np.array([group[0] for group in (*GROUPS.values(), UNKNOWN)] + [2**16 - 1], np.uint16)
GROUP_OF = np.full(2**16, len(MEMBERS) - 1, np.uint8)
for index, group in enumerate((*GROUPS.values(), UNKNOWN)):
    GROUP_OF[list(group)] = index


@dataclass(frozen=True, eq=False)
class Answer:
    """What a method made of a scan. Few methods give all of it."""

    labels: NDArray[np.uint8]
    """As `Result.labels`. A method that does not split the ground calls all of it road."""
    seconds: float | None = None
    plane: Plane | None = None
    """About the sensor."""
    height: NDArray[np.float32] | None = None
    road_score: NDArray[np.float32] | None = None
    passes: int | None = None
    refusal: str = ""
    residual: NDArray[Any] | None = None
    """A method's own, in place of its plane's. Smaller is nearer the ground."""
    objects: NDArray[Any] | None = None
    """Each point's, or -1."""
    result: Result | None = None
    """The detector's, whose objects and obstacles are worked out only if they are scored."""

    @property
    def passable(self) -> Mask:
        """What a planner would not avoid."""
        return ~self.result.obstacles if self.result else self.ground

    @property
    def has_labels(self) -> bool:
        """Residuals have no known unit, so no threshold makes labels of them, and `labels` is empty."""
        return len(self.labels) > 0

    @property
    def road(self) -> Mask:
        return np.equal(self.labels, labels.ROAD)

    @property
    def ground(self) -> Mask:
        return self.road | np.equal(self.labels, labels.OTHER_GROUND)


@dataclass(frozen=True, eq=False)
class Measure:
    """NaN or no entry marks what the method or the labels leave undefined."""

    scores: dict[str, float]
    """Each of SCORES."""
    arrays: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """Curves and counts of points, which add up over frames."""
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class Truth:
    """A frame's labels, with its points in metres about the sensor."""

    points: NDArray[Any]
    classes: Classes
    road_only: bool = False
    """Whether the labels can be trusted for the road, but not for the ground."""
    users: RoadUsers | None = None

    def measure(self, answer: Answer) -> Measure:
        values = dict.fromkeys(SCORES, math.nan)
        values |= {"seconds": answer.seconds or math.nan, "passes": answer.passes or math.nan}
        measure = Measure(values, refusal=answer.refusal)
        if not self.road_only:
            self.add_ranking(measure, answer)
        if answer.has_labels:
            called = answer.ground.view(np.uint8) + answer.road.view(np.uint8)
            table = np.bincount(self.cells + called, minlength=len(MEMBERS) * len(RANGES) * 3)
            table = table.reshape(len(MEMBERS), len(RANGES), 3)
            # Each group's points in each band: all of them, those called ground, and those called road.
            tally = np.stack([table.sum(axis=2), table[..., 1] + table[..., 2], table[..., 2]])
            if not self.road_only:
                self.add_ground(measure, tally)
            if self.has_road:
                self.add_road(measure, answer, tally)
        if self.users and answer.result:
            measure.arrays.update(self.users.tally(answer.result.objects.ids, answer.result.objects))
        elif self.users:
            ids = np.full(len(self.classes), -1) if answer.objects is None else answer.objects
            measure.arrays.update(self.users.tally(ids))
        if answer.plane is not None and self.plane is not None:
            values["plane_gap"] = self.plane.gap(answer.plane)
            values["angle_error"], values["height_error"] = self.plane.errors(answer.plane)
        return measure

    def add_ground(self, measure: Measure, tally: NDArray[Any]) -> None:
        values, arrays = measure.scores, measure.arrays
        arrays["ground_ranges"] = by_range(GROUND_TASK, tally[0], tally[1])
        counts = pooled(arrays["ground_ranges"])
        values |= {name: getattr(counts, name) for name in (*OVERLAPS, *SURVEY_SCORES)}
        values["strict_f1"] = pooled(by_range(STRICT_TASK, tally[0], tally[1])).f1
        by_group = tally.sum(axis=2).T.astype(np.float64)
        arrays["classes"] = by_group[: len(GROUPS)]
        users, lost, _ = by_group[among(MEMBERS, ROAD_USERS)].sum(axis=0)
        arrays["road_users"] = np.array([lost, users])
        values["lost_road_users"] = float(lost / users) if users else math.nan

    def add_ranking(self, measure: Measure, answer: Answer) -> None:
        (counted, truth), values, arrays = self.ground_question, measure.scores, measure.arrays
        residual = answer.residual
        if residual is None and answer.plane:
            residual = self.residual(answer.plane)
        if residual is not None and (ranked := curves.rank(truth, -residual[counted])):
            values |= {"auc": ranked.auc, "best_f1": ranked.best_f1}
            arrays |= {"roc": ranked.roc, "precision_recall": ranked.precision}
        if answer.height is not None and (ranked := curves.rank(truth, -np.abs(answer.height[counted]))):
            values["height_auc"] = ranked.auc

    def add_road(self, measure: Measure, answer: Answer, tally: NDArray[Any]) -> None:
        values, arrays = measure.scores, measure.arrays
        arrays["road_ranges"] = by_range(ROAD_TASK, tally[0], tally[2])
        values |= {f"road_{name}": getattr(pooled(arrays["road_ranges"]), name) for name in OVERLAPS}
        values["road_lost"] = 1 - pooled(by_range(ROAD_TASK, tally[0], tally[1])).recall
        if answer.road_score is not None:
            counted = ROAD_TASK.counted(self.classes)
            if ranked := curves.rank(ROAD_TASK.truth(self.classes)[counted], answer.road_score[counted]):
                values["road_auc"], arrays["road_roc"] = ranked.auc, ranked.roc

    def measure_refusal(self, answer: Answer, fits_plane: bool, is_detector: bool) -> Measure:
        """0 in every score that the method would have had, so that refusing a hard scan never pays."""
        measure, zeros = self.measure(answer), np.zeros_like(curves.FALSE_RATES)
        if fits_plane and not self.road_only:
            measure.scores.update(auc=0.0, best_f1=0.0)
            measure.arrays.update(roc=zeros, precision_recall=zeros)
        if is_detector and not self.road_only:
            measure.scores.update(height_auc=0.0)
        if is_detector and self.has_road:
            measure.scores.update(road_auc=0.0)
            measure.arrays.update(road_roc=zeros)
        return measure

    def residual(self, plane: Plane) -> NDArray[np.float64]:
        """The paper's |bᵀx|, for the lifted point x and the plane's 4-vector b, both of unit length."""
        distance = plane.normal @ self.points.T + plane.offset
        return np.asarray(np.abs(distance) / np.sqrt((self.squares + 1) * (plane.offset**2 + 1)))

    @cached_property
    def plane(self) -> LabelledPlane | None:
        return LabelledPlane.of(self.classes, self.points)

    @cached_property
    def ground_question(self) -> tuple[Mask, Mask]:
        """The points that count, and which of those are ground."""
        counted = GROUND_TASK.counted(self.classes)
        return counted, GROUND_TASK.truth(self.classes)[counted]

    @property
    def outliers(self) -> float:
        truth = self.ground_question[1]
        return float(1 - np.count_nonzero(truth) / len(truth)) if len(truth) else math.nan

    @cached_property
    def has_road(self) -> bool:
        return bool(ROAD_TASK.truth(self.classes).any())

    @cached_property
    def squares(self) -> NDArray[Any]:
        return np.asarray(np.einsum("ij,ij->i", self.points, self.points))

    @cached_property
    def cells(self) -> NDArray[np.uint8]:
        """Each point's place in the table of counts, but for its label."""
        cells = GROUP_OF.take(self.classes) * np.uint8(len(RANGES))
        for start in RANGES[1:]:
            cells += self.squares >= start**2
        return np.asarray(cells * np.uint8(3))


def by_range(task: Task, points: NDArray[Any], found: NDArray[Any]) -> NDArray[np.float64]:
    """For each band, the points rightly found, missed, falsely found and rightly rejected."""
    positive = task.truth(MEMBERS)
    negative = task.counted(MEMBERS) & ~positive
    kinds = (found[positive], (points - found)[positive], found[negative], (points - found)[negative])
    return np.column_stack([kind.sum(axis=0) for kind in kinds]).astype(np.float64)


def pooled(ranges: NDArray[np.float64]) -> Counts:
    return Counts(*ranges.sum(axis=0))
