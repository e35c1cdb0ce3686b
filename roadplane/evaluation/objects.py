"""Road users found as objects, where labels have instances, and cars' headings, where they have boxes."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets.classes import CARS, PEOPLE, UNKNOWN
from roadplane.detection import Objects
from roadplane.errors import FileError
from roadplane.evaluation.scores import Classes, among
from roadplane.formats import label

SCORES = ("users", "objects_50", "objects_70", "people", "people_50", "heading_error")
# A car, person or rider counts with this many points within this many metres.
FEWEST_POINTS, FARTHEST = 20, 40.0
# Errors are kept as counts in steps of 0.1°, which add up over frames.
DEGREES = np.arange(901) / 10


@dataclass(frozen=True, eq=False)
class RoadUsers:
    numbers: NDArray[np.intp]
    """Each point's road user, or -1."""
    is_person: NDArray[np.bool_]
    counted: NDArray[np.bool_]
    """The points whose class is known."""
    directions: NDArray[np.float64]
    """(K, 3): the way that each car points. NaN for the others, and without boxes."""

    @classmethod
    def of(cls, path: Path, classes: Classes, points: NDArray[Any], sensor: Any) -> "RoadUsers | None":
        """From a .label file, and points in metres about the sensor. None if no road user counts."""
        instances = label.read_instances(path)
        rows = np.flatnonzero((instances > 0) & among(classes, (*CARS, *PEOPLE)) & np.isfinite(points[:, 0]))
        # SemanticKITTI numbers each class's instances afresh.
        keys = instances[rows].astype(np.int64) << 16 | classes[rows]
        _, firsts, user = np.unique(keys, return_index=True, return_inverse=True)
        near = np.bincount(user, np.linalg.norm(points[rows], axis=1) < FARTHEST)
        if not (counts := near >= FEWEST_POINTS).any():
            return None
        numbers = np.full(len(classes), -1)
        numbers[rows] = np.where(counts, np.cumsum(counts) - 1, -1)[user]
        middles = np.transpose([np.bincount(user, axis) / np.bincount(user) for axis in points[rows].T])
        directions = cars_directions(boxes_beside(path), middles[counts] + sensor)
        is_person = among(classes[rows[firsts[counts]]], PEOPLE)
        return cls(numbers, is_person, ~among(classes, UNKNOWN), directions)

    def tally(self, ids: NDArray[Any], objects: Objects | None = None) -> dict[str, NDArray[np.float64]]:
        """For each point's object, or -1: counts that add up over frames. `objects` gives headings."""
        sizes = np.bincount(ids[self.counted] + 1)
        own = self.numbers >= 0
        shared = np.zeros((len(self.is_person), len(sizes)))
        np.add.at(shared, (self.numbers[own], ids[own] + 1), 1)
        overlaps = shared / (shared.sum(axis=1, keepdims=True) + sizes - shared)
        overlaps[:, 0] = 0
        best = overlaps.max(axis=1)
        found = np.column_stack([np.ones(len(best)), best >= 0.5, best >= 0.7])
        arrays = {"objects": np.array([found.sum(axis=0), found[self.is_person].sum(axis=0)])}
        arrays["groups"] = np.array([len(sizes) - 1.0])
        if objects is not None and (cars := (best >= 0.5) & np.isfinite(self.directions[:, 0])).any():
            x, y = objects.axes[:2] @ self.directions[cars].T
            turns = np.degrees(objects.boxes[overlaps[cars].argmax(axis=1) - 1, 6] - np.arctan2(y, x))
            steps = np.rint(10 * np.abs((turns + 90) % 180 - 90)).astype(np.intp)  # front and back are alike
            arrays["headings"] = np.bincount(steps, minlength=len(DEGREES)).astype(np.float64)
        return arrays


def boxes_beside(path: Path) -> Path:
    return path.parent.parent / "boxes" / f"{path.stem}.txt"


def cars_directions(path: Path, middles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of the boxes that these places are in. A row is class, x, y, z, length, width, height and heading."""
    directions = np.full(middles.shape, np.nan)
    try:
        rows = path.read_text().splitlines() if path.exists() else []
        for kind, *numbers in filter(None, map(str.split, rows)):
            x, y, _, length, width, _, heading = map(float, numbers)
            cos, sin = math.cos(heading), math.sin(heading)
            inside = np.abs((middles[:, :2] - (x, y)) @ [[cos, -sin], [sin, cos]]) < (length / 2, width / 2)
            directions[inside.all(axis=1) & (kind.lower() == "car")] = cos, sin, 0
    except (OSError, ValueError) as error:
        raise FileError(f"{path}: not rows of a class and a box's seven numbers: {error}") from error
    return directions


def scores(sums: dict[str, Any]) -> dict[str, float]:
    """From `RoadUsers.tally`'s counts, over any frames. None for a method that never gave an object."""
    if not np.any(sums.get("groups")):
        return {}
    (users, at_50, at_70), (people, people_50, _) = sums["objects"].tolist()
    errors = np.repeat(DEGREES, np.asarray(sums.get("headings", 0), np.intp))
    heading = float(np.median(errors)) if len(errors) else math.nan
    values = users, at_50 / users, at_70 / users, people, people_50 / people if people else math.nan, heading
    return dict(zip(SCORES, values, strict=True))
