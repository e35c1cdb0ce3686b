"""One scan's scores, as functions of its SemanticKITTI classes and a method's answer.

Shares run from 0 to 1. A score that the labels leave undefined, such as road F1 with no road, is NaN.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets.classes import GROUND, PARKING, ROAD, ROAD_USERS, UNKNOWN, VEGETATION
from roadplane.geometry import Plane

Classes = NDArray[np.uint16]
Mask = NDArray[np.bool_]

# Metres from the sensor. Further out a road bends away from any one plane.
PLANE_RANGE = 20.0


def among(classes: Classes, numbers: tuple[int, ...]) -> Mask:
    """As `np.isin`, and several times quicker for so few numbers."""
    found = np.zeros(np.shape(classes), bool)
    for number in numbers:
        found |= classes == number
    return found


class Counts(NamedTuple):
    """Of points. Where there is something to find, finding nothing has a precision of 0."""

    hits: float
    misses: float
    false_alarms: float
    rejections: float = math.nan

    @property
    def type_1(self) -> float:
        return 1 - self.recall

    @property
    def type_2(self) -> float:
        others = self.false_alarms + self.rejections
        return float(self.false_alarms / others) if others else math.nan

    @property
    def total_error(self) -> float:
        return float((self.misses + self.false_alarms) / sum(self)) if sum(self) else math.nan

    @property
    def kappa(self) -> float:
        """Cohen's."""
        hits, misses, false_alarms, rejections = self
        chance = (hits + misses) * (misses + rejections) + (hits + false_alarms) * (false_alarms + rejections)
        return float(2 * (hits * rejections - misses * false_alarms) / chance) if chance else math.nan

    @property
    def precision(self) -> float:
        return self.share(self.hits + self.false_alarms)

    @property
    def recall(self) -> float:
        return self.share(self.hits + self.misses)

    @property
    def f1(self) -> float:
        return self.share(self.hits + (self.misses + self.false_alarms) / 2)

    @property
    def iou(self) -> float:
        return self.share(self.hits + self.misses + self.false_alarms)

    def share(self, whole: float) -> float:
        if self.hits + self.misses == 0:
            return math.nan
        return float(self.hits / whole) if whole else 0.0


@dataclass(frozen=True)
class Task:
    """A yes-or-no question about each point: the classes that are a yes, and those that are not asked."""

    positive: tuple[int, ...]
    ignored: tuple[int, ...]

    def truth(self, classes: Classes) -> Mask:
        return among(classes, self.positive)

    def counted(self, classes: Classes) -> Mask:
        return ~among(classes, self.ignored)

    def counts(self, classes: Classes, found: Mask) -> Counts:
        truth, found = self.truth(classes), found & self.counted(classes)
        hits, to_find, called = (int(np.count_nonzero(mask)) for mask in (truth & found, truth, found))
        return Counts(hits, to_find - hits, called - hits)


# Patchwork++'s protocol ignores vegetation, which holds lawns as well as trees.
GROUND_TASK = Task(GROUND, (*UNKNOWN, VEGETATION))
STRICT_TASK = Task(GROUND, UNKNOWN)
ROAD_TASK = Task(ROAD, (*UNKNOWN, PARKING))


def ground_f1(classes: Classes, ground: Mask) -> float:
    return GROUND_TASK.counts(classes, ground).f1


def strict_f1(classes: Classes, ground: Mask) -> float:
    return STRICT_TASK.counts(classes, ground).f1


def road_f1(classes: Classes, road: Mask) -> float:
    return ROAD_TASK.counts(classes, road).f1


def lost_road_users(classes: Classes, ground: Mask) -> float:
    """The share of vehicles' and people's points called ground. Join several scans' arrays to pool them."""
    lost = ground[among(classes, ROAD_USERS)]
    return float(lost.mean()) if len(lost) else math.nan


@dataclass(frozen=True, eq=False)
class LabelledPlane:
    """The least-squares plane of the nearby road or, where the labels name no road, the nearby ground."""

    plane: Plane
    centre: NDArray[np.float64]
    covariance: NDArray[np.float64]
    is_road: bool

    @classmethod
    def of(cls, classes: Classes, points: NDArray[Any]) -> "LabelledPlane | None":
        road = among(classes, ROAD)
        columns = points.T.compress(road if road.any() else among(classes, GROUND), axis=1).astype(np.float64)
        squares = np.einsum("ij,ij->j", columns, columns)
        near = columns.compress((squares > 0) & (squares < PLANE_RANGE**2), axis=1)
        if near.shape[1] < 3:
            return None
        centre = near.mean(axis=1)
        near -= centre[:, None]
        covariance = np.einsum("ik,jk->ij", near, near) / near.shape[1]
        normal = np.linalg.eigh(covariance)[1][:, 0]
        return cls(Plane(normal, float(-normal @ centre)), centre, covariance, bool(road.any()))

    def gap(self, plane: Plane) -> float:
        """RMS metres between the two planes, over the road points."""
        plane = facing(plane, self.plane)
        tilt, at_centre = plane.normal - self.plane.normal, plane.normal @ self.centre + plane.offset
        return math.sqrt(at_centre**2 + abs(tilt @ self.covariance @ tilt)) if self.is_road else math.nan

    def errors(self, plane: Plane) -> tuple[float, float]:
        """Degrees, and metres at the origin."""
        plane = facing(plane, self.plane)
        angle = math.degrees(math.acos(min(1.0, float(plane.normal @ self.plane.normal))))
        return angle, abs(plane.offset - self.plane.offset)


def plane_gap(classes: Classes, points: NDArray[Any], plane: Plane) -> float:
    """RMS metres, over the nearby road points, between `plane` and those points' least-squares plane."""
    labelled = LabelledPlane.of(classes, points)
    return labelled.gap(plane) if labelled else math.nan


def facing(plane: Plane, other: Plane) -> Plane:
    """`plane` with its normal on the same side as `other`'s."""
    return plane if plane.normal @ other.normal >= 0 else Plane(-plane.normal, -plane.offset)
