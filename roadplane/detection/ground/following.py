"""Following the ground outwards from its plane, as a height for each cell."""

import math
from dataclasses import dataclass, replace

Scale = tuple[int, float, float]
"""A step of robust smoothing: cells in a block, the largest residual followed, and the prior's weight."""
LARGEST_BLOCK = 16


@dataclass(frozen=True)
class HillOptions:
    """The ground's profile is traced outwards along each bearing, through flat cells. Lengths are metres."""

    most_step: float = 0.15
    most_bend: float = 0.1
    most_miss: float = 1.5
    """A cell follows the last if it misses its slope by less than this step and bend, and this in all."""
    sure_step: float = 0.06
    sure_bend: float = 0.01
    """Within these it also makes the profile sure up to there."""
    baseline: float = 3.0
    """Over about this distance the slope forgets its past, so a kerb hardly tilts it."""
    steepest: float = 0.3
    longest_gap: float = 0.7
    """As a share of the range."""
    lowest: float = 0.5
    """So much of a hill is left to the smoothing, which is less easily led onto a hedge."""


@dataclass(frozen=True, eq=False)
class SurfaceOptions:
    """Lengths are metres."""

    flat_span: float = 0.13
    """A cell whose points span less than a kerb's height is flat."""
    kerb: float = 0.2
    """The surface follows a step this high, however small the scene."""
    upright_weight: float = 0.03
    """The weight of any other cell: its lowest point may be ground, or a car's sill."""
    hills: HillOptions = HillOptions()
    coarse: tuple[Scale, ...] = ((16, 1.0, 0.16), (8, 0.7, 0.1))
    fine: tuple[Scale, ...] = ((4, 0.45, 0.07), (2, 0.3, 0.05), (1, 0.2, 0.03))
    near: float = 0.15
    """A flat cell this near to the fine surface is bare ground."""
    steepest: float = 0.6
    most_rise: float = 0.8
    """From there, bare ground goes on over slopes up to a grassy bank's, by steps no higher than this,"""
    cliff_slope: float = 0.75
    cliff_step: float = 0.25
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


def widened(scales: tuple[Scale, ...], zoom: float) -> tuple[Scale, ...]:
    """About as wide in metres on a finer grid."""
    factor = 1 << int(math.log2(zoom) + 0.01)
    return tuple((min(LARGEST_BLOCK, block * factor), reach, weight) for block, reach, weight in scales)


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
