"""What tells a scan's ground from things. scripts/tune_ground.py shows what each value does to the scores."""

import math
from dataclasses import dataclass, replace

Scale = tuple[int, float, float]
"""A step of robust smoothing: cells in a block, the largest residual followed, and the prior's weight."""
LARGEST_BLOCK = 16
# Metres. However small the scene, the surface follows a step this high, and the ground is this thick.
KERB, THINNEST = 0.2, 0.15


@dataclass(frozen=True, eq=False)
class GroundOptions:
    """For a street. Lengths are metres. The compiled steps ask for the numbers by these names."""

    # Cells
    headroom: float = 1.5
    """What is higher than this over the plane is an overhang, and does not stand on the ground."""
    flat_span: float = 0.13
    """A cell whose points span less than a kerb's height is flat."""

    # Hills: the ground's profile is traced outwards along each bearing, through flat cells.
    most_step: float = 0.15
    most_bend: float = 0.1
    most_miss: float = 1.5
    """A cell follows the last if it misses its slope by less than this step and bend, and this in all."""
    sure_step: float = 0.06
    sure_bend: float = 0.01
    """Within these it also makes the profile sure up to there."""
    steepest_hill: float = 0.3
    longest_gap: float = 0.7
    """As a share of the range."""
    lowest_hill: float = 0.5
    """So much of a hill is left to the smoothing, which is less easily led onto a hedge."""

    # Smoothing
    coarse: tuple[Scale, ...] = ((16, 1.0, 0.16), (8, 0.7, 0.1))
    fine: tuple[Scale, ...] = ((4, 0.45, 0.07), (2, 0.3, 0.05), (1, 0.2, 0.03))
    filling: tuple[Scale, ...] = ((4, math.inf, 0.1),)
    """Through all the bare cells, however far off, to pass under what stands on a slope."""
    stiffening: tuple[Scale, ...] = ((8, math.inf, 0.03), (4, 0.25, 0.07))
    """In blocks wider than a pallet."""

    # Slopes
    near: float = 0.15
    """A flat cell this near to the fine surface is bare ground."""
    steepest_bank: float = 0.6
    most_rise: float = 0.8
    """From there, bare ground goes on over slopes up to a grassy bank's, by steps no higher than this,"""
    cliff_slope: float = 0.75
    cliff_step: float = 0.25
    """but not onto a cell that stands over a neighbour as a bonnet does."""
    reflection_depth: float = 0.6
    """Points deeper than this under the surface make no cliff."""
    least_patch: int = 45
    """Fewer cells than this, climbed together, are a bush and not a bank."""
    lower_land: float = 1.0
    """As many flat cells this far under the surface are land below an embankment, and ground too."""

    # Low obstacles: what stands out from the ground, where a kerb, a hump or grass does not.
    clearance: float = 0.08
    outline: float = 0.55
    longest: float = 5.0
    """Patches are outlined at this share of the clearance. A longer one is a kerb or a bank."""
    inner_outline: float = 1.5
    """A thing that touches a kerb or long grass is outlined again, at this share."""
    ridge: float = 1.3
    """What is still too long is a beam, where roughness asks for under so many clearances."""
    tallest: float = 0.35
    """A cell with anything taller is non-ground without an outline."""
    refitting: Scale = (2, 0.15, 0.03)
    surroundings: Scale = (4, math.inf, 0.05)
    """Roughness is the mean over these of how far each cell's points stray from the ground."""
    smooth: float = 0.019
    roughness_gain: float = 5.0
    widest: float = 0.17
    """Roughness beyond `smooth` raises the clearance by this many times as much, up to `widest`."""
    smooth_growth: float = 1.5
    """`smooth` grows by this many times the cells' growth: far surroundings take in kerbs and verges."""
    bank: float = 0.05
    bank_gain: float = 2.5
    """A fall from cell to cell beyond `bank`, which the stiff surface lags behind, raises it too."""
    flush: float = 0.04
    seam: float = 0.016
    """A sweep's seam is a step along a whole bearing, as high as a share of the range that is under this."""
    gentlest_ramp: float = 0.05
    steepest_ramp: float = 0.25
    """A ring on a ramp is flush with the slope of the two before it, however far off they are."""

    # Labels
    thickness: float = 0.25
    depth: float = 0.3
    """In a cell of grass or a kerb, with nothing higher, ground reaches so far over the surface and under."""
    skirt: float = 0.05
    toe: float = 0.12
    """Where something stands, it reaches `skirt` over the surface, and `toe` over the cell's lowest point."""

    def scaled(self, zoom: float, clearance: float) -> "GroundOptions":
        """A small scene has beds and benches for a street's cars. A high clearance makes tussocks ground."""

        def shrunk(length: float) -> float:
            return max(length / zoom, min(length, KERB))

        def lower(scale: Scale) -> Scale:
            return scale[0], shrunk(scale[1]), scale[2]

        def as_wide(scale: Scale) -> Scale:
            """In metres, on the finer grid."""
            return min(LARGEST_BLOCK, scale[0] << int(math.log2(zoom) + 0.01)), scale[1], scale[2]

        more = clearance - self.clearance
        return replace(
            self,
            flat_span=max(self.flat_span / zoom**0.5, clearance / 2),
            coarse=tuple(map(lower, self.coarse)),
            fine=tuple(map(lower, self.fine)),
            stiffening=tuple(map(as_wide, self.stiffening)),
            near=self.near / zoom**0.5,
            most_rise=shrunk(self.most_rise),
            cliff_step=self.cliff_step / zoom,
            clearance=clearance,
            tallest=self.tallest + max(0, more),
            refitting=as_wide(self.refitting),
            surroundings=as_wide(self.surroundings),
            smooth=self.smooth * clearance / self.clearance,
            widest=self.widest + more,
            thickness=max(self.thickness / zoom, THINNEST, clearance),
            depth=max(self.depth / zoom, THINNEST, clearance),
            skirt=min(self.skirt / zoom**0.5, clearance),
        )
