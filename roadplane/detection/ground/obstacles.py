"""What makes a low thing or a hole stand out from the ground, where a kerb, a hump or grass does not.

Cells that stand over the stiff surface, or sink under it, are joined into patches. A long patch is a kerb or
a bank. The ground is fitted again without the short ones, and what is then further from it than the
clearance, plus an allowance for the roughness about it, is an obstacle.
"""

import math
from dataclasses import dataclass, replace

from roadplane.detection.ground.following import Scale, widened


@dataclass(frozen=True, eq=False)
class ObstacleOptions:
    """Lengths are metres."""

    clearance: float = 0.08
    outlines: tuple[float, ...] = (0.55, 1.5)
    """Patches are outlined at these shares of the clearance, each within what was too long at the last."""
    longest: float = 5.0
    ridge: float = 1.3
    """What is too long at the last outline is a beam, where roughness asks for under so many clearances."""
    tallest: float = 0.35
    """A cell with anything taller is non-ground without an outline."""
    top_share: float = 0.25
    """A cell level with three neighbours, to this share of the clearance, is a flat top and not rough."""
    filling: tuple[Scale, ...] = ((2, 0.15, 0.03),)
    surroundings: Scale = (4, math.inf, 0.05)
    """Roughness is the mean over these of how far each cell's points stray from the ground."""
    wall_roughness: float = 0.1
    """That of a cell which holds something tall, at whose foot litter and weeds gather."""
    smooth: float = 0.019
    roughness_gain: float = 5.0
    widest: float = 0.17
    """Roughness beyond `smooth` raises the clearance by this many times as much, up to `widest`."""
    smooth_growth: float = 1.5
    """`smooth` grows by this many times the cells' growth: far surroundings take in kerbs and verges."""
    bank: float = 0.05
    bank_gain: float = 2.5
    """A fall from cell to cell beyond `bank`, which the stiff surface lags behind, raises it too."""


OPTIONS = ObstacleOptions()


def options_for(zoom: float, clearance: float, street: ObstacleOptions) -> ObstacleOptions:
    more = clearance - street.clearance
    return replace(
        street,
        clearance=clearance,
        tallest=street.tallest + max(0, more),
        smooth=street.smooth * clearance / street.clearance,
        widest=street.widest + more,
        filling=widened(street.filling, zoom),
        surroundings=widened((street.surroundings,), zoom)[0],
    )
