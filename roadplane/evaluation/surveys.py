"""The peers on surveys: PDAL's SMRF and the cloth filter."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import RoadplaneError
from roadplane.evaluation import peers
from roadplane.evaluation.scores import Mask
from roadplane.formats.escaping import one_line


def require(method: str) -> None:
    """Raise if a method is not installed."""
    if method == "csf":
        peers.PEERS["csf"].load()
    if method == "smrf" and not shutil.which("pdal"):
        raise RoadplaneError("SMRF needs the pdal program on the PATH: conda install -c conda-forge pdal")


def find_ground(method: str, points: NDArray[np.float64], is_last: Mask) -> tuple[Mask, float]:
    """A peer's ground, with its default settings, and its processor seconds without reading or writing.

    `points` are in metres, and `is_last` tells which are their pulses' last returns.
    """
    require(method)
    return _smrf(points, is_last) if method == "smrf" else _timed(_cloth, points)


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The seconds of every thread and of finished programs, so that each method counts as if on one core."""

    def now() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    started = now()
    return function(*arguments), now() - started


def _cloth(points: NDArray[np.float64]) -> Mask:
    module = peers.PEERS["csf"].load()
    simulation, ground, rest = module.CSF(), module.VecInt(), module.VecInt()
    with peers.muted_stdout():
        simulation.setPointCloud(points - points.min(axis=0))
        simulation.do_filtering(ground, rest, False)
    return np.isin(np.arange(len(points)), np.fromiter(ground, np.intp))


def _smrf(points: NDArray[np.float64], is_last: Mask) -> tuple[Mask, float]:
    """PDAL gets a copy in metres, which its defaults assume, and without the classes."""
    import laspy

    copy = laspy.create(point_format=0)
    copy.header.offsets, copy.header.scales = np.floor(points.min(axis=0)), np.full(3, 0.001)
    copy.x, copy.y, copy.z = points.T
    copy.return_number, copy.number_of_returns = np.ones(len(points), int), np.where(is_last, 1, 2)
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
