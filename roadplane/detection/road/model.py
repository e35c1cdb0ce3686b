"""The road network's file: NumPy arrays in a zip, which hold no code. docs/road.md lists them."""

import os
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.road.inputs import CHANNELS
from roadplane.errors import FileError
from roadplane.files import atomic_write

SHIPPED = Path(__file__).with_name("model.npz")
FORMAT = "roadplane-road-v1"


class Layer(NamedTuple):
    """An output is (the sum of weights times inputs) * gain + bias, rounded down and clipped to 0 to 127."""

    weights: NDArray[np.int8]
    """(outputs, size, size, inputs). _native/road/network.hpp tells what each size does."""
    gains: NDArray[np.float32]
    biases: NDArray[np.float32]


class Model(NamedTuple):
    scales: tuple[float, ...]
    """For each of CHANNELS, the value that the network sees as one half."""
    layers: tuple[Layer, ...]
    network: "core.RoadNetwork"


def load(path: str | Path = "") -> Model:
    """The shipped model, or the one in a file. A file is read again once it has changed."""
    if not path:
        return _shipped()
    try:
        status = os.stat(path)  # noqa: PTH116  (once a scan, and pathlib is slow)
    except OSError as error:
        raise FileError(f"{path}: cannot read the road model: {error.strerror}") from error
    return _read(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


def save(path: Path, scales: Sequence[float], layers: Sequence[Layer]) -> None:
    arrays = {
        f"{name}{i}": array for i, layer in enumerate(layers) for name, array in layer._asdict().items()
    }
    with atomic_write(path) as file:
        np.savez_compressed(file, format=FORMAT, scales=scales, **arrays)


@cache
def _shipped() -> Model:
    return _read(SHIPPED, ())


@lru_cache(maxsize=4)
def _read(path: str | Path, version: tuple[int, ...]) -> Model:
    try:
        with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as stored:
            kind, scales = str(stored["format"]), tuple(map(float, stored["scales"]))
            count = sum(name.startswith("weights") for name in stored)
            layers = tuple(Layer(*(stored[f"{name}{i}"] for name in Layer._fields)) for i in range(count))
        if kind == FORMAT and len(scales) == len(CHANNELS) and all(0 < scale < 1e6 for scale in scales):
            return Model(scales, layers, core.RoadNetwork(layers))
    except PermissionError as error:
        raise FileError(f"{path}: cannot read the road model: {error.strerror}") from error
    except Exception as error:  # the zip, NumPy's header and the arrays each fail in their own ways
        raise FileError(f"{path}: is damaged, or is not a road model") from error
    raise FileError(f"{path}: is not a road model of the form {FORMAT}")
