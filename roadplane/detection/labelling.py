"""How far over and under the surface each cell's ground reaches, and the points within that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.following import Followed
from roadplane.detection.grid import Binned, Grid


@dataclass(frozen=True)
class LabelOptions:
    """Lengths are metres."""

    depth: float = 0.6
    thickness: float = 0.25
    skirt: float = 0.05
    toe: float = 0.12


OPTIONS = LabelOptions()


class Bands(NamedTuple):
    packed: NDArray[np.int32]
    """Each cell's surface and limits, as the loop over the points takes them."""
    elevations: NDArray[np.float32]
    """Each cell's surface, over the plane."""
    seen: NDArray[np.bool_]
    """The cells that hold ground."""


def bands(grid: Grid, binned: Binned, followed: Followed, clearance: float, options: LabelOptions) -> Bands:
    surface = (
        np.round(np.where(followed.bare > 0, (binned.lowest + binned.tops) / 2, followed.smooth) * 512) / 512
    )
    beside = np.minimum(options.skirt, binned.lowest - surface + options.toe)
    over = np.where(binned.tops - surface < options.thickness, options.thickness, beside)
    packed = (surface * 512).astype(np.int32) * 65536 + (over * 256 + 64.5).clip(0, 255).astype(
        np.int32
    ) * 256
    return Bands(packed + int(options.depth * 256), surface, binned.lowest < surface + over)


def label_reusing_heights(binned: Binned, bands: Bands) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Labels, and metres over the surface. Those take the place of `binned.heights`."""
    return core.label_points(binned.places, binned.heights, bands.packed), binned.heights
