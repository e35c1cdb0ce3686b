"""What stands about a sensor, seen from above, and the motion that lays one scan's outline on another's."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.result import Result
from roadplane.detection.surface import ScanSurface

Array = NDArray[Any]

# Metres: over kerbs and grass, and under the crowns of trees. What is nearer may be the vehicle itself.
LOWEST, HIGHEST, NEAREST, FARTHEST = 0.4, 3.0, 2.5, 30.0
# The raster wraps round, so that it is whole for any shift.
CELL, SIDE = 0.3, 256
MOST_POINTS, MOST_SPOTS = 20_000, 600
# How near to a spot the cells about it count as, by the steps to them. The nearest come last.
NEARNESS = {0.4: (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j), 0.7: (1, -1, 1j, -1j), 1.0: (0,)}


class Slide(NamedTuple):
    """A motion in the plane. Places in it are complex numbers, and so is a turn: of length 1."""

    turn: complex
    shift: complex

    def matrix(self) -> Array:
        matrix, columns = np.eye(4), np.array([self.turn, 1j * self.turn, self.shift])
        matrix[:2, [0, 1, 3]] = columns.real, columns.imag
        return matrix


class Outline:
    def __init__(self, result: Result, surface: ScanSurface) -> None:
        grid, every = surface.grid, 1 + len(result.labels) // MOST_POINTS | 1  # odd, or it may take one ring
        heights = result.height[::every]
        spots = grid.metres_of(result.places[::every][(heights > LOWEST) & (heights < HIGHEST)])
        spots = spots[:, 0] + 1j * spots[:, 1]
        spots = spots[(abs(spots) > NEAREST) & (abs(spots) < FARTHEST)]
        self.spots = spots[np.unique(_cells(spots), return_index=True)[1]].astype(np.complex64)
        """One for each cell, so that what is near counts for no more than its size."""
        self.level = np.eye(4)
        """From metres over the plane, in which the spots lie, to the scan's frame in metres."""
        self.level[:3, :3], self.level[:3, 3] = np.transpose(grid.axes), np.multiply(grid.foot, result.metres)

    def motion_to(self, later: "Outline", step: Array) -> tuple[Slide, float]:
        """How a later scan's plane lies on this one, and how far over it, by its pose in this frame."""
        level = np.linalg.solve(self.level, step @ later.level)
        turn = complex(level[0, 0] + level[1, 1], level[1, 0] - level[0, 1])
        return Slide(turn / abs(turn) if turn else 1, complex(*level[:2, 3])), float(level[2, 3])

    def at_rest(self, later: "Outline") -> complex:
        """The turn between the two grids' axes if the sensor has not turned: each scan chooses its own."""
        return self.motion_to(later, np.eye(4))[0].turn

    def refined(self, later: "Outline", slide: Slide, rounds: int = 12) -> Slide:
        """To a few centimetres, by closest points."""
        from scipy.spatial import KDTree

        tree, (turn, shift) = KDTree(np.column_stack([self.spots.real, self.spots.imag])), slide
        for scale in np.geomspace(CELL, CELL / 2, rounds):
            moved = later.spots * turn + shift
            apart, nearest = tree.query(np.column_stack([moved.real, moved.imag]))
            weights, targets = 1 / (1 + (apart / scale) ** 2) ** 2, self.spots[nearest]
            source, target = np.average([later.spots, targets], axis=1, weights=weights)
            turn = np.exp(1j * np.angle(np.vdot(later.spots - source, weights * (targets - target))))
            shift = target - turn * source
        return Slide(complex(turn), complex(shift))


class Overlay:
    """Scores the ways to lay a later outline on an earlier one."""

    def __init__(self, earlier: Outline, later: Outline) -> None:
        self._spots = later.spots[:: 1 + len(later.spots) // MOST_SPOTS]
        self._nearness = np.zeros(SIDE * SIDE, np.float32)
        for nearness, steps in NEARNESS.items():
            self._nearness[_cells(earlier.spots + CELL * np.array(steps)[:, None])] = nearness

    def rival(self, given: Slide, turns: list[complex], angle: float) -> tuple[Slide, float]:
        """The best slide, sought at these turns and in steps of `angle`, and its lead over the given one."""
        best = self._best(given.turn)
        for turn in turns:
            if abs(turn - best.turn) > angle / 3:
                best = max(best, self._best(turn), key=self.share)
        nudges = np.exp(1j * angle * np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 6, -6]))
        tried = np.outer([best.turn, given.turn], nudges).ravel()
        shifts = np.repeat([best.shift, given.shift], len(nudges))
        moved = np.outer(tried.astype(np.complex64), self._spots) + shifts.astype(np.complex64)[:, None]
        index = (shares := self._nearness[_cells(moved)].mean(axis=1)).argmax()
        lead = shares[index] / max(self.share(given), 1e-9)
        return Slide(complex(tried[index]), complex(shifts[index])), lead

    def share(self, slide: Slide) -> float:
        """Of the later spots that meet an earlier one."""
        return float(self._nearness[_cells(self._spots * slide.turn + slide.shift)].mean())

    @cached_property
    def _spectrum(self) -> Array:
        return np.fft.rfft2(self._nearness.reshape(SIDE, SIDE))

    def _best(self, turn: complex) -> Slide:
        """Of all shifts with that turn, to a cell."""
        later = np.zeros_like(self._nearness)
        later[_cells(self._spots * turn)] = 1
        spectrum = self._spectrum * np.fft.rfft2(later.reshape(SIDE, SIDE)).conj()
        peak = divmod(int(np.fft.irfft2(spectrum).argmax()), SIDE)
        row, column = (math.remainder(index, SIDE) for index in peak)
        return Slide(turn, CELL * complex(column, row))


def _cells(spots: Array) -> NDArray[np.intp]:
    rows, columns = (np.floor(part / CELL).astype(np.intp) & SIDE - 1 for part in (spots.imag, spots.real))
    return np.asarray(rows * SIDE + columns)
