"""Changes to a labelled scan that stand for other rigs and harder scenes.

Each takes the points of a z-up scan in its sensor's frame, their classes and a random generator. After a
change, the points that are left should be labelled as they were before it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from roadplane.datasets.classes import GROUND, ROAD

Points = NDArray[Any]
Classes = NDArray[np.uint16]
Random = np.random.Generator
ADDED = -1


class Changed(NamedTuple):
    points: Points
    source: NDArray[np.intp]
    """Each point's row in the unchanged scan, or ADDED."""
    scale: float = 1.0
    """By which the scene has shrunk, as its clearance should."""

    def overlap(self, before: NDArray[np.bool_], after: NDArray[np.bool_]) -> float:
        """The IoU of two masks over the changed scan. Before the change, an added point was in no mask."""
        before = before[self.source] & (self.source != ADDED)
        return float(np.count_nonzero(before & after) / np.count_nonzero(before | after))


Change = Callable[[Points, Classes, Random], Changed]


def _moved(points: Points) -> Changed:
    return Changed(points, np.arange(len(points)))


def _kept(points: Points, keep: NDArray[Any]) -> Changed:
    return Changed(points[keep], np.arange(len(points))[keep])


def _joined(changed: Changed, *extra: NDArray[Any]) -> Changed:
    added = np.column_stack(extra).astype(changed.points.dtype)
    return Changed(np.vstack([changed.points, added]), np.append(changed.source, np.full(len(added), ADDED)))


def _turned(axis: str, degrees: float) -> Change:
    return lambda points, *_: _moved(Rotation.from_euler(axis, degrees, degrees=True).apply(points))


def _shifted(*offset: float) -> Change:
    return lambda points, *_: _moved(points + np.array(offset))


def _road_height(points: Points, classes: Classes) -> float:
    return float(np.median(points[np.isin(classes, ROAD), 2]))


def _azimuth(points: Points) -> NDArray[Any]:
    return np.asarray(np.degrees(np.arctan2(points[:, 1], points[:, 0])))


def turn_by_name(name: str, random: Random) -> NDArray[np.float64]:
    """From a frame with z up and x forward, to one that a mounting or a program gives."""
    heading = Rotation.from_euler("z", random.uniform(0, 360), degrees=True)
    sideways = random.uniform(10, 75) if name == "pitched" else random.uniform(0, 12)
    turns = {
        "upright": Rotation.identity(),
        "leaning": Rotation.from_euler("y", sideways, degrees=True) * heading,
        "pitched": Rotation.from_euler("y", sideways, degrees=True) * heading,
        "inverted": Rotation.from_euler("x", 180, degrees=True),
        "side": Rotation.from_euler(random.choice(["x", "y"]), random.choice([-90, 90]), degrees=True),
        "camera": Rotation.from_matrix([[0, -1, 0], [0, 0, -1], [1, 0, 0]]),
        "y up": Rotation.from_matrix([[0, -1, 0], [0, 0, 1], [-1, 0, 0]]),
        "random": Rotation.from_quat(random.normal(size=4)),
    }
    return np.asarray(turns[name].as_matrix())


def any_rotation(points: Points, _: Classes, random: Random) -> Changed:
    return _moved(Rotation.from_quat(random.normal(size=4)).apply(points))


def any_pose(points: Points, classes: Classes, random: Random) -> Changed:
    return _moved(any_rotation(points, classes, random).points + random.normal(0, 100, 3))


def origin_on_the_ground(points: Points, classes: Classes, _: Random) -> Changed:
    return _moved(points - [0, 0, _road_height(points, classes)])


def shuffled(points: Points, _: Classes, random: Random) -> Changed:
    return _kept(points, random.permutation(len(points)))


def every_fourth_ring(points: Points, *_: Any) -> Changed:
    """For a scan stored ring by ring, each starting ahead, as KITTI's are."""
    ring = np.append(0, np.cumsum(np.diff(_azimuth(points) % 360) < -240))
    return _kept(points, ring % 4 == 0)


def ramp(points: Points, *_: Any) -> Changed:
    return _moved(points + np.outer(0.12 * np.maximum(points[:, 0] - 8, 0), [0, 0, 1]))


def reflections(points: Points, classes: Classes, random: Random) -> Changed:
    """Half under one car, and half under the road all about."""
    road = points[np.isin(classes, ROAD)]
    x, y, z = np.vstack(
        [random.choice(road) + random.normal(0, [1, 0.5, 0], (200, 3)), random.choice(road, 200)]
    ).T
    return _joined(_moved(points), x, y, z - random.uniform(1, 3, len(z)))


def roof(points: Points, classes: Classes, random: Random) -> Changed:
    """40 m square and 4 m over the road, with no ground under one sector of it."""
    x, y = random.uniform(-20, 20, (2, 40_000))
    keep = ~(np.isin(classes, GROUND) & (np.abs(_azimuth(points)) < 30))
    return _joined(_kept(points, keep), x, y, random.normal(_road_height(points, classes) + 4, 0.01, len(x)))


def dense_wall(points: Points, classes: Classes, random: Random) -> Changed:
    count, foot = 3 * len(points) // 2, _road_height(points, classes) + 0.3
    x, z = random.uniform([-20, foot], [20, foot + 8], (count, 2)).T
    return _joined(_moved(points), x, random.normal(7, 0.01, count), z)


def wet_road(points: Points, classes: Classes, _: Random) -> Changed:
    return _kept(points, ~(np.isin(classes, ROAD) & (np.hypot(points[:, 0], points[:, 1]) > 7)))


def flat_ground(points: Points, classes: Classes, _: Random) -> Changed:
    """All ground at one height. What stood on it moves with it."""
    on_ground = np.isin(classes, GROUND)
    ground = points[on_ground][::10]
    flat = points.copy()
    flat[:, 2] -= ground[KDTree(ground[:, :2]).query(points[:, :2], eps=1)[1], 2]
    flat[on_ground, 2] = 0
    flat[:, 2] += _road_height(points, classes)
    return _moved(flat)


POSES: dict[str, Change] = {
    "upside down": _turned("x", 180),
    "tilted by 45°": _turned("y", 45),
    "camera axes": lambda points, *_: _moved(points[:, [1, 2, 0]] * np.array([-1, -1, 1], np.float32)),
    "any rotation": any_rotation,
    "origin on the ground": origin_on_the_ground,
    "origin 3 m higher": _shifted(0, 0, -3),
    "map coordinates": _shifted(456_000, 5_430_000, 115),
    "any rotation and origin": any_pose,
    "shuffled rows": shuffled,
}
SCENES: dict[str, Change] = {
    "every fourth ring": every_fourth_ring,
    "a 70° wedge": lambda points, *_: _kept(points, np.abs(_azimuth(points)) < 35),
    "a quarter of the size": lambda points, *_: _moved(points / 4)._replace(scale=1 / 4),
    "a 12% ramp": ramp,
    "reflections under the road": reflections,
    "a roof": roof,
    "a dense wall": dense_wall,
    "a wet road": wet_road,
    "flat ground": flat_ground,
}
