"""Following the ground outwards from its plane, as a height for each cell."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.grid import Binned, Grid

Scales = tuple[tuple[int, float, float], ...]
"""For each step of robust smoothing: cells in a block, the largest residual followed, the prior's weight."""


@dataclass(frozen=True)
class SurfaceOptions:
    """Lengths are metres."""

    flat_span: float = 0.13
    """A cell whose points span less than a kerb's height is flat."""
    upright_weight: float = 0.03
    """The weight of any other cell: its lowest point may be ground, or a car's sill."""
    coarse_to_fine: Scales = ((16, 1.0, 0.16), (8, 0.7, 0.1), (4, 0.45, 0.07), (2, 0.3, 0.05), (1, 0.2, 0.03))
    near: float = 0.15
    """A flat cell this near to the smooth surface is bare ground."""
    steepest: float = 0.45
    most_rise: float = 0.8
    """From there, bare ground goes on over slopes up to a grassy bank's, by steps no higher than this,"""
    cliff_slope: float = 0.75
    cliff_step: float = 0.1
    """but not onto a cell that stands over a neighbour as a bonnet does."""
    depth: float = 0.6
    """Points deeper than this under the surface are reflections, and make no cliff."""
    least_patch: int = 45
    """Fewer cells than this, climbed together, are a bush and not a bank."""
    filling: Scales = ((4, math.inf, 0.3),)
    """The surface then follows all the bare cells, however far off, to pass under what stands on a slope."""


OPTIONS = SurfaceOptions()
# Metres. Ground lower than this over the plane may be seen from above, wherever the origin is.
LOWEST_EYE = 1.5


class Followed(NamedTuple):
    smooth: NDArray[np.float32]
    """Each cell's ground, over the plane. It is too stiff to follow a kerb or to climb a box."""
    bare: NDArray[np.float32]
    """1 for each cell of open ground, and 0 for the others."""


def follow(grid: Grid, binned: Binned, sensor_height: float, options: SurfaceOptions) -> Followed:
    eye = max(sensor_height, LOWEST_EYE)
    return Followed(*core.follow_surface(binned.lowest, binned.tops, grid.shape, eye, options))
