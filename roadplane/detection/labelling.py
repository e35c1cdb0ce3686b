"""How far over and under the surface each cell's ground reaches, and the points within that."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection import following, obstacles
from roadplane.detection.grid import Binned, Grid


@dataclass(frozen=True, eq=False)
class LabelOptions:
    """Lengths are metres."""

    thickness: float = 0.25
    depth: float = 0.3
    """In a cell of grass or a kerb, with nothing higher, ground reaches so far over the surface and under."""
    thinnest: float = 0.15
    """In a small scene those shrink with the cells, but not to less than a kerb."""
    skirt: float = 0.05
    toe: float = 0.12
    """Where something stands, it reaches `skirt` over the surface, and `toe` over the cell's lowest point."""
    share_of_limit: float = 0.95
    """The points of a low obstacle are those beyond this share of what made it one."""


OPTIONS = LabelOptions()
# Metres. Ground lower than this over the plane may be seen from above, wherever the origin is.
LOWEST_EYE = 1.5


class Bands(NamedTuple):
    packed: NDArray[np.int32]
    """Each cell's surface and limits, as the loop over the points takes them."""
    elevations: NDArray[np.float32]
    """Each cell's surface, over the plane."""
    seen: NDArray[np.bool_]
    """The cells that hold ground."""


@lru_cache(64)
def options_for(zoom: float, clearance: float, street: LabelOptions) -> LabelOptions:
    return replace(
        street,
        thickness=max(street.thickness / zoom, street.thinnest, clearance),
        depth=max(street.depth / zoom, street.thinnest, clearance),
        skirt=min(street.skirt / zoom**0.5, clearance),
    )


def bands(grid: Grid, binned: Binned, sensor_height: float, clearance: float) -> Bands:
    """Follows the surface, finds what is low on it, and sets each cell's band: in one call, for speed."""
    zoom, eye = grid.zoom, max(sensor_height, LOWEST_EYE)
    stages = (
        following.options_for(zoom, clearance, following.OPTIONS),
        obstacles.options_for(zoom, clearance, obstacles.OPTIONS),
        options_for(zoom, clearance, OPTIONS),
    )
    return Bands(*core.ground_bands(grid.shape, binned.lowest, binned.tops, eye, *stages))


def label_reusing_heights(binned: Binned, bands: Bands) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Labels, and metres over the surface. Those take the place of `binned.heights`."""
    return core.label_points(binned.places, binned.heights, bands.packed), binned.heights
