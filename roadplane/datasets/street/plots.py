"""What changes from one property to the next along a roadside: driveways, parking bays and paved yards."""

import numpy as np

from roadplane.datasets.street.chance import Array, Draw
from roadplane.datasets.street.layout import Side

STEP, STEPS = 0.125, 4096  # a table's step in metres, and its length, after which the roadside repeats
SHIFT = 571  # steps between the parts of a table that different roadsides use


class Plots:
    """Tables that hold the right side and then the left. `index` finds a place in them."""

    def __init__(self, left: Side, right: Side, draw: Draw) -> None:
        sides = (right, left)
        drives = [
            _stretches(draw, 4.5 / side.driveways if side.driveways else 0, *side.drive_widths)
            for side in sides
        ]
        self.driveway = np.concatenate(drives) > 0
        flare = np.ones(1 + 2 * round(draw.between(0.5, 3.5, chance=0.55) / STEP), np.float32)
        self.crossover = np.convolve(self.driveway, flare, "same") > 0.5
        """Where the pavement is lowered for a driveway, which may be wider than that is."""
        ramp = np.full(9, 1 / 9, np.float32)
        self.dropped = np.convolve(self.crossover.astype(np.float32), ramp, "same") * draw.between(0.55, 0.9)
        """The share of the kerb's height that is missing."""
        dives = np.repeat([side.dive for side in sides], STEPS)
        grades = np.where(self.driveway, (2 * np.concatenate(drives) - 1) ** 3 - dives, 0).astype(np.float32)
        self.climb = np.convolve(grades, ramp, "same")
        """From -2 to 1: how steeply a driveway climbs."""
        bays = [_stretches(draw, side.bays, 5, 22) for side in sides]
        self.bay = (np.concatenate(bays) > 0) & ~self.crossover
        self.yard = np.concatenate([_stretches(draw, side.yards, 5, 25) for side in sides]) > 0
        self.tone = np.concatenate([_stretches(draw, 0.5, 4, 30) for _ in sides]) * 2
        self.tone[self.tone > 0] -= 1
        """From -1 to 1: how the paving's brightness differs from the usual."""

    @staticmethod
    def index(on_left: Array | bool, way: Array | int, run: Array | float, aside: Array | float) -> Array:
        roadside = 2 * np.asarray(way, np.int32) + np.greater(aside, 0)
        step = np.floor(np.multiply(run, 1 / STEP)).astype(np.int32) + SHIFT * roadside
        return np.asarray((step & (STEPS - 1)) + np.asarray(on_left, np.int32) * STEPS)


def _stretches(draw: Draw, share: float, shortest: float, longest: float) -> Array:
    """Stretches that cover about this share of a table, each with its own value up to 1, and 0 between."""
    table = np.zeros(STEPS, np.float32)
    start = 0.0
    while share > 0 and start < STEPS:
        length = draw.between(shortest, longest) / STEP
        start += draw.between(shortest, longest) / STEP * (1 / share - 1) * draw.between(0.3, 1.7)
        table[round(start) : round(start + length)] = draw.between(0.01, 1)
        start += length
    return table
