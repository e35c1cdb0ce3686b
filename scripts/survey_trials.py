"""Noise put into surveys, which the tests share with the benchmark."""

from collections.abc import Callable
from pathlib import Path

import laspy
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Points = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Metres.
SHALLOWEST, DEEPEST, LOWEST_AIR, HIGHEST_AIR = 0.5, 5.0, 2.0, 60.0


def sunk(clump: int, as_one: bool = False) -> Callable[..., tuple[Points, Mask]]:
    """A hundredth of the tile's points, all from its ground, are moved down in clumps of neighbours."""

    def change(points: Points, ground: Mask, random: np.random.Generator) -> tuple[Points, Mask]:
        rows = np.flatnonzero(ground)
        centres = random.choice(rows, len(points) // 100 // clump, replace=False)
        moved = rows[KDTree(points[rows]).query(points[centres], range(1, clump + 1))[1]]
        points = points.copy()
        points[moved, 2] -= random.uniform(SHALLOWEST, DEEPEST, (len(moved), 1 if as_one else clump))
        return points, np.isin(np.arange(len(points)), moved)

    return change


def in_the_air(points: Points, ground: Mask, random: np.random.Generator) -> tuple[Points, Mask]:
    """A twentieth of the points are moved up, over the highest within a few metres."""
    moved = random.random(len(points)) < 0.05
    squares = np.unique(points[:, :2] // 4 @ [1, 1j], return_inverse=True)[1]
    tops = np.full(len(points), -np.inf)
    np.maximum.at(tops, squares, points[:, 2])
    points = points.copy()
    points[moved, 2] = tops[squares[moved]] + random.uniform(LOWEST_AIR, HIGHEST_AIR, moved.sum())
    return points, moved


NOISES = {
    "scattered": sunk(1),
    "clumps of 20": sunk(20),
    "slabs of 20": sunk(20, as_one=True),
    "in the air": in_the_air,
}


def repeat_tile(source: Path, target: Path, times: int) -> None:
    """A tile and its mirror images, so many times each way, without their classes."""
    tile = laspy.read(source)
    with laspy.open(target, "w", header=tile.header) as writer:
        for steps in np.ndindex(times, times):
            records = tile.points.copy()
            for axis, step in zip("XY", steps, strict=True):
                low, high = tile[axis].min(), tile[axis].max()
                records[axis] = (low + high - tile[axis] if step % 2 else tile[axis]) + step * (high - low)
            records["classification"] = np.ones(len(records), np.uint8)
            writer.write_points(records)
