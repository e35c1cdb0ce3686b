"""What is remembered of the ground about the vehicle, in square cells that are fixed in the world."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core, numbers_of
from roadplane.detection.surface import ScanSurface
from roadplane.geometry import Axes

Field = NDArray[np.float32]

# Metres.
CELL = 0.25
# Cells: a side, and how far the vehicle may stray from the middle before the cells move to centre it.
SIDE, SLACK = 288, 11
# Of the ground against the memory's own plane.
STEEPEST = math.radians(30)


@dataclass(frozen=True)
class FusionOptions:
    """Lengths are cells."""

    reach: float = 32 / CELL
    half_weight_range: float = 10 / CELL
    retention: float = 0.93
    """The share of its weight that a cell keeps from one scan to the next."""
    hysteresis: float = 0.25
    """How far past a half the mean score must go to change a cell's label."""
    spread: float = 0.25
    """A cell's weight in the next, which gives cells between two rings a say too."""


@dataclass(frozen=True)
class GroundOptions:
    """Lengths are metres."""

    reach: float = 25.0
    agreement: float = 0.2
    """Where half of the ground that is seen again has moved by more than this, the pose is wrong."""
    fewest_compared: int = 100
    most_correction: float = 0.6
    """Remembered ground that is further than this from the scan's own guess is another storey's."""


FUSION, GROUND = numbers_of(FusionOptions()), numbers_of(GroundOptions())


class Memory:
    def __init__(self, axes: NDArray[np.float64], place: NDArray[np.float64]) -> None:
        """Empty, about a place in the world and along the rows of `axes`."""
        self._axes = axes * [[1 / CELL], [1 / CELL], [1]]
        self._corner = self._axes @ place - (SIDE / 2, SIDE / 2, 0)
        self._beliefs, self._weights = np.zeros((2, SIDE, SIDE), np.float32)
        self._ground = np.full((SIDE, SIDE), np.nan, np.float32)

    def follow(self, axes: NDArray[np.float64], place: NDArray[np.float64]) -> Axes | None:
        """Move to a scan's grid, given in the world. Returns how it lies in the memory, unless steeply."""
        (xx, xy, _), (yx, yy, _), (zx, zy, zz) = (self._axes @ axes.T).tolist()
        if zz < math.cos(STEEPEST):
            return None
        column, row, height = (self._axes @ place - self._corner).tolist()
        right, up = round(column - SIDE / 2), round(row - SIDE / 2)
        if max(abs(right), abs(up)) > SLACK:
            for field, blank in ((self._beliefs, 0), (self._weights, 0), (self._ground, np.nan)):
                _shift_in_place(field, up, right, blank)
            self._corner += (right, up, 0)
            column, row = column - right, row - up
        return (xx, xy, column), (yx, yy, row), (zx, zy, height)

    def fuse_road(
        self,
        surface: ScanSurface,
        placing: Axes,
        places: NDArray[np.uint32],
        labels: NDArray[np.uint8],
        scores: NDArray[np.float32],
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        return core.drive_fuse_road(
            places, labels, scores, surface.grid.shape, placing, FUSION, self._beliefs, self._weights
        )

    def fuse_ground(
        self, surface: ScanSurface, placing: Axes, places: NDArray[np.uint32]
    ) -> ScanSurface | None:
        """The surface, with remembered ground in the cells that hold no point. None if the two disagree."""
        agrees, elevations = core.drive_fuse_ground(
            surface.elevations, surface.seen, places, surface.grid.shape, placing, GROUND, self._ground
        )
        return ScanSurface(surface.grid, elevations, surface.seen) if agrees else None


def _shift_in_place(field: Field, rows: int, columns: int, blank: float) -> None:
    """Cell [rows, columns] becomes cell [0, 0]."""
    kept = field[max(rows, 0) : max(SIDE + rows, 0), max(columns, 0) : max(SIDE + columns, 0)].copy()
    field.fill(blank)
    top, left = max(-rows, 0), max(-columns, 0)
    field[top : top + kept.shape[0], left : left + kept.shape[1]] = kept
