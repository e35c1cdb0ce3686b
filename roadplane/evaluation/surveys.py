"""Ground filters on a LAS file, scored against its own classes as in the ISPRS filter test."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane import formats
from roadplane.config import METRES_PER_UNIT
from roadplane.detection.terrain import find_terrain
from roadplane.errors import FileError, NoGroundError, RoadplaneError
from roadplane.evaluation import peers
from roadplane.formats.escaping import one_line

Mask = NDArray[np.bool_]

# Ground; its key points, in LAS before 1.4; and road surface.
GROUND_CLASSES = (2, 8, 11)
TITLES = {"dpcp": "roadplane", "smrf": "SMRF (PDAL)", "csf": "Cloth filter"}


@dataclass(frozen=True, eq=False)
class Tile:
    """A file's points, without those that it marks as withheld or noise."""

    points: NDArray[np.float64]
    """In metres."""
    truth: Mask
    is_last: Mask
    """Whether each point is its pulse's last return."""


class Errors(NamedTuple):
    """Shares, from 0 to 1."""

    type_1: float
    """Of the true ground, called non-ground."""
    type_2: float
    """Of the rest, called ground."""
    total: float
    kappa: float


def read_tile(path: Path) -> Tile:
    scan = formats.read(path)
    points = scan.usable_points().astype(np.float64) * METRES_PER_UNIT[scan.unit or "m"]
    kept = np.isfinite(points).all(axis=1) & points.any(axis=1)
    truth = np.isin(scan.fields.get("classification", np.zeros(len(points))), GROUND_CLASSES)[kept]
    if truth.all() or not truth.any():
        raise FileError(f"{path}: scoring needs points of class 2, ground, and points of other classes")
    number, count = (
        scan.fields.get(name, np.ones(len(points))) for name in ("return_number", "number_of_returns")
    )
    return Tile(points[kept], truth, (number >= count)[kept])


def errors(truth: Mask, found: Mask) -> Errors:
    total = float(np.mean(truth != found))
    by_chance = truth.mean() * (1 - found.mean()) + found.mean() * (1 - truth.mean())
    return Errors(
        float(1 - found[truth].mean()), float(found[~truth].mean()), total, float(1 - total / by_chance)
    )


def require(method: str) -> None:
    """Raise if a method is not installed."""
    if method == "csf":
        peers.PEERS["csf"].load()
    if method == "smrf" and not shutil.which("pdal"):
        raise RoadplaneError("SMRF needs the pdal program on the PATH: conda install -c conda-forge pdal")


def find_ground(method: str, tile: Tile) -> tuple[Mask, float]:
    """A method's ground, with its default settings, and its processor seconds without reading or writing."""
    require(method)
    if method == "smrf":
        return _smrf(tile)
    return _timed(_cloth if method == "csf" else _ours, tile)


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = _processor_seconds()
    return function(*arguments), _processor_seconds() - started


def _processor_seconds() -> float:
    """Of every thread and of finished programs, so that each method counts as if on one core."""
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def _ours(tile: Tile) -> Mask:
    try:
        return np.equal(find_terrain(tile.points).labels, 1)
    except NoGroundError:
        return np.zeros_like(tile.truth)


def _cloth(tile: Tile) -> Mask:
    module = peers.PEERS["csf"].load()
    simulation, ground, rest = module.CSF(), module.VecInt(), module.VecInt()
    with peers.muted_stdout():
        simulation.setPointCloud(tile.points - tile.points.min(axis=0))
        simulation.do_filtering(ground, rest, False)
    return np.isin(np.arange(len(tile.points)), np.fromiter(ground, np.intp))


def _smrf(tile: Tile) -> tuple[Mask, float]:
    """PDAL gets a copy in metres, which its defaults assume, and without the classes."""
    import laspy

    copy = laspy.create(point_format=0)
    copy.header.offsets, copy.header.scales = np.floor(tile.points.min(axis=0)), np.full(3, 0.001)
    copy.x, copy.y, copy.z = tile.points.T
    copy.return_number, copy.number_of_returns = np.ones(len(tile.points), int), np.where(tile.is_last, 1, 2)
    with tempfile.TemporaryDirectory() as folder:
        source, target = f"{folder}/in.las", f"{folder}/out.las"
        copy.write(source)
        _, overhead = _timed(_pdal, [source, target])
        _, seconds = _timed(_pdal, [source, {"type": "filters.smrf"}, target])
        return np.equal(laspy.read(target).classification, 2), max(seconds - overhead, 0)


def _pdal(stages: list[Any]) -> None:
    command = ["pdal", "pipeline", "--nostream", "--stdin"]
    done = subprocess.run(command, input=json.dumps(stages), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RoadplaneError(f"PDAL failed: {one_line(RuntimeError(done.stderr))}")
