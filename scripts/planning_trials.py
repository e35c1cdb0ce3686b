"""Trials of what a planner gets, which the benchmark and the tests share. Every scan has x ahead."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from roadplane import OccupancyGrid, Result, detect
from roadplane.datasets.classes import GROUND, OUTLIER, ROAD

PLACES = {
    "SemanticKITTI": ("semantickitti/sequences/*", "streets/sequences/kitti_00run"),
    "nuScenes": ("objects/sequences/nuscenes_*", "streets/sequences/nuscenes_*"),
    "Other sensors": (
        "streets/sequences/pandar*",
        "streets/sequences/ika_*",
        "streets/sequences/argoverse2*",
    ),
    "Snow": ("weather/sequences/*", "streets/sequences/wads*"),
}
Y_AHEAD = ("nuscenes", "_seq002")
HALF_LANE, SWEEP_SECONDS = 1.2, 0.1


class Truth(NamedTuple):
    name: str
    cloud: NDArray[np.float32]
    classes: NDArray[np.uint32]


def scans(data: Path, *patterns: str) -> Iterator[Truth]:
    for path in (path for pattern in patterns for path in sorted(data.glob(f"{pattern}/velodyne/*.bin"))):
        cloud, place = np.fromfile(path, np.float32).reshape(-1, 4), path.parents[1]
        if any(word in place.name for word in Y_AHEAD):
            cloud[:, :2] = cloud[:, 1::-1] * (1, -1)
        classes = np.fromfile(place / "labels" / f"{path.stem}.label", np.uint32) & 0xFFFF
        yield Truth(f"{place.name}/{path.stem}", cloud, classes)


def middles(grid: OccupancyGrid, which: NDArray[np.bool_]) -> NDArray[np.float64]:
    return grid.origin[:2] + (np.argwhere(which)[:, ::-1] + 0.5) * grid.cell


def in_lane(places: NDArray[Any], nearest: float, farthest: float) -> NDArray[np.bool_]:
    return (np.abs(places[:, 1]) < HALF_LANE) & (places[:, 0] > nearest) & (places[:, 0] < farthest)


def phantoms(truth: Truth, result: Result) -> NDArray[np.float64]:
    """Blocked cells from 3 to 30 m ahead, on true road and over 1 m from anything that is not."""
    grid, flat = result.grid(reach=32), truth.cloud[:, :2]
    blocked = middles(grid, grid.classes == 0)
    blocked, is_road = blocked[in_lane(blocked, 3, 30)], np.isin(truth.classes, ROAD)
    beside = (np.abs(flat[:, 1]) < 3) & (result.height < 2.5)
    road, others = (KDTree(flat[beside & rows]) for rows in (is_road, ~is_road & (truth.classes > OUTLIER)))
    return blocked[(road.query(blocked)[0] < 1) & (others.query(blocked)[0] > 1)]


def pitching(truth: Truth, rate: float) -> Truth:
    """As if the vehicle pitched by so many degrees a second, through a sweep that starts and ends ahead."""
    cloud = truth.cloud.copy()
    x, y, z = truth.cloud[:, :3].T
    angles = np.radians(rate) * SWEEP_SECONDS * (np.arctan2(y, x) % (2 * np.pi) / (2 * np.pi) - 0.5)
    cloud[:, 0], cloud[:, 2] = x - angles * z, z + angles * x
    return truth._replace(cloud=cloud)


def free_lane(truth: Truth, result: Result) -> float | None:
    """The share of the lane from 6 to 25 m that is free, if it is open road."""
    near = (np.abs(truth.cloud[:, 1]) < HALF_LANE + 0.5) & (truth.cloud[:, 0] > 3) & (truth.cloud[:, 0] < 26)
    near &= (truth.classes > OUTLIER) & (result.height < 2.5)
    if not near.any() or np.count_nonzero(~np.isin(truth.classes[near], GROUND)) > 2:
        return None
    grid = result.grid(reach=26)
    lane = in_lane(middles(grid, np.ones_like(grid.free)), 6, 25)
    return float(grid.free.ravel()[lane].mean())


def freed_wrongly(truth: Truth, every: int) -> tuple[int, int]:
    """Cells freed with one in so many of KITTI's rings: those where the rest saw an obstacle, and all."""
    bearings = np.arctan2(truth.cloud[:, 1], truth.cloud[:, 0]) % (2 * np.pi)
    rings = np.cumsum(np.diff(bearings, prepend=0) < -np.pi)
    grid, dense = detect(truth.cloud[rings % every == 0], road=False).grid(), detect(truth.cloud, road=False)
    freed = grid.free & (grid.classes == 255)
    is_real = dense.obstacles & (truth.classes > OUTLIER) & ~np.isin(truth.classes, GROUND)
    held = np.zeros_like(freed)
    held[grid.cells_at(truth.cloud[is_real])[:2]] = True
    return int(np.count_nonzero(freed & held)), int(np.count_nonzero(freed))


def marked(truth: Truth, result: Result) -> tuple[float, float]:
    """The shares of the labelled outliers, and of the real things' points, that are called noise."""
    is_thing = (truth.classes > OUTLIER) & ~np.isin(truth.classes, GROUND)
    strays = result.noise[truth.classes == OUTLIER]
    return float(strays.sum() / max(len(strays), 1)), float(result.noise[is_thing].mean())
