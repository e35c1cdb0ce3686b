"""Following the ground outwards from its plane, as a height for each cell."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.grid import Binned, Grid

Scale = tuple[int, float, float]
"""A step of robust smoothing: cells in a block, the largest residual followed, and the prior's weight."""
LARGEST_BLOCK = 16


@dataclass(frozen=True)
class SurfaceOptions:
    """Lengths are metres."""

    flat_span: float = 0.13
    """A cell whose points span less than a kerb's height is flat."""
    kerb: float = 0.2
    """The surface follows a step this high, however small the scene."""
    upright_weight: float = 0.03
    """The weight of any other cell: its lowest point may be ground, or a car's sill."""
    coarse: tuple[Scale, ...] = ((16, 1.0, 0.16), (8, 0.7, 0.1))
    fine: tuple[Scale, ...] = ((4, 0.45, 0.07), (2, 0.3, 0.05), (1, 0.2, 0.03))
    near: float = 0.15
    """A flat cell this near to the fine surface is bare ground."""
    steepest: float = 0.6
    most_rise: float = 0.8
    """From there, bare ground goes on over slopes up to a grassy bank's, by steps no higher than this,"""
    cliff_slope: float = 0.75
    cliff_step: float = 0.2
    """but not onto a cell that stands over a neighbour as a bonnet does."""
    depth: float = 0.6
    """Points deeper than this under the surface are reflections, and make no cliff."""
    least_patch: int = 45
    """Fewer cells than this, climbed together, are a bush and not a bank."""
    lower_land: float = 1.0
    """As many flat cells this far under the surface are land below an embankment, and ground too."""
    filling: tuple[Scale, ...] = ((4, math.inf, 0.1),)
    """The surface then follows all the bare cells, however far off, to pass under what stands on a slope."""
    stiffening: tuple[Scale, ...] = ((8, math.inf, 0.03), (4, 0.25, 0.07))
    """Another goes from the coarse one to the bare cells, in blocks wider than a pallet."""


OPTIONS = SurfaceOptions()
# Metres. Ground lower than this over the plane may be seen from above, wherever the origin is.
LOWEST_EYE = 1.5


class Followed(NamedTuple):
    """A value for each cell. Heights are over the plane."""

    levels: NDArray[np.float32]
    """The middle of a flat cell, and the lowest point of another."""
    bare: NDArray[np.float32]
    """1 for open ground, and 0 elsewhere."""
    smooth: NDArray[np.float32]
    stiff: NDArray[np.float32]


def widened(scales: tuple[Scale, ...], zoom: float) -> tuple[Scale, ...]:
    """About as wide in metres on a finer grid."""
    factor = 1 << int(math.log2(zoom) + 0.01)
    return tuple((min(LARGEST_BLOCK, block * factor), reach, weight) for block, reach, weight in scales)


@lru_cache(64)
def options_for(zoom: float, clearance: float, street: SurfaceOptions) -> SurfaceOptions:
    """A small scene has beds and benches for a street's cars. With a high clearance, tussocks are ground."""

    def shrunk(length: float) -> float:
        return max(length / zoom, min(length, street.kerb))

    def lower(scales: tuple[Scale, ...]) -> tuple[Scale, ...]:
        return tuple((block, shrunk(reach), weight) for block, reach, weight in scales)

    return replace(
        street,
        flat_span=max(street.flat_span / zoom**0.5, clearance / 2),
        coarse=lower(street.coarse),
        fine=lower(street.fine),
        near=street.near / zoom**0.5,
        most_rise=shrunk(street.most_rise),
        cliff_step=street.cliff_step / zoom,
        stiffening=widened(street.stiffening, zoom),
    )


def follow(grid: Grid, binned: Binned, sensor_height: float, clearance: float) -> Followed:
    options, eye = options_for(grid.zoom, clearance, OPTIONS), max(sensor_height, LOWEST_EYE)
    return Followed(*core.follow_surface(grid.shape, binned.lowest, binned.tops, eye, options))
