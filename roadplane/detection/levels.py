"""Which of a scene's levels the sensor stands on: not the desks and bonnets over it, nor the fields below."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection import plane
from roadplane.detection.plane import Underfoot
from roadplane.detection.sample import Sample
from roadplane.geometry import Vector, distance_to, dot, foot_on, level_axes


@dataclass(frozen=True)
class LevelOptions:
    """Lengths are metres."""

    near_share: float = plane.OPTIONS.near_share
    roughness: float = 0.05
    roughness_slope: float = 0.004
    """Ground lies on its plane to within `roughness` plus this share of its range."""
    step: float = 0.2
    """Another level is further off than a kerb."""
    overhead: float = 1.0
    """What is higher than this over a level cannot be part of it."""
    body_radius: float = plane.OPTIONS.body_radius
    ratio: float = 1.5
    length: float = 2.0
    """A run is a sector where a level goes on from the nearest point, by this factor of range and length."""
    fewest_runs: int = 3
    parallel: float = math.radians(3)
    clear_fit: float = 0.4
    clear_strays: float = 0.15
    """A plane with this `fit`, and no more than this share of cells off it, needs no second look."""


OPTIONS = LevelOptions()
# Slower, and not fooled by walls.
STRICT = replace(plane.OPTIONS, column=0.15)
# A plane that may not tilt cannot slant from one level to another.
HELD_LEVEL = replace(STRICT, steps=0, near_share=0.3)
SECTORS = 64


class Level(NamedTuple):
    plane: Vector
    """In the sample's frame, facing up."""
    fit: float
    """How closely the near, flat cells lie on it, from 0 to 1."""
    under: float
    over: float
    """The shares of those cells that are a step under it and over it."""

    @property
    def is_clear(self) -> bool:
        return self.fit > OPTIONS.clear_fit and self.under + self.over < OPTIONS.clear_strays


def first_look(sample: Sample, viewpoint: Vector, up: Vector, ceiling: float) -> Level | None:
    """The plane under a viewpoint, and again from that plane's own normal if `up` was off or in doubt."""
    found = None
    for _ in range(2):
        cells = plane.underfoot(sample, viewpoint, up, ceiling, plane.OPTIONS)
        if (fitted := plane.fit(cells.rows, plane.OPTIONS)) is None:
            break
        found = _scored(cells, fitted)
        up, lower = found.plane, OPTIONS.overhead - fitted[3]
        if fitted[2] > math.cos(OPTIONS.parallel) and lower < ceiling and found.is_clear:
            break
        ceiling = lower
    return found


def second_look(sample: Sample, viewpoint: Vector, up: Vector, ceiling: float) -> Level | None:
    """Sequential DPCP: a plane, and then one for what is under it and one for what is over it."""
    cells = plane.underfoot(sample, viewpoint, up, ceiling, STRICT)
    levels: list[tuple[float, int, Level, Vector]] = []

    def add(rows: NDArray[np.float32]) -> None:
        for fitted in plane.fit(rows, STRICT), plane.fit(rows, HELD_LEVEL):
            if fitted is not None:
                level = _scored(cells, fitted)
                runs = _runs(sample, viewpoint, level.plane)
                tilt = math.acos(min(1, fitted[2]))
                merit = level.fit - level.under / 2 - tilt + _surrounds(runs) / 4
                levels.append((merit, runs, level, fitted))

    add(cells.rows)
    for side in -1, 1:
        if levels:
            *normal, offset = max(levels)[3]
            add(cells.rows.compress(side * (normal @ cells.rows + offset) > OPTIONS.step, axis=1))
    if not levels:
        return None
    _, runs, best, _ = max(levels)
    stood_on = [other for _, its, other, _ in levels if _is_stood_on(viewpoint, other, its, best, runs)]
    return max(stood_on, key=lambda level: level.fit, default=best)


def _scored(cells: Underfoot, fitted: Vector) -> Level:
    return Level(cells.to_sample(fitted), *core.score_plane(cells.rows, fitted, OPTIONS))


def _runs(sample: Sample, viewpoint: Vector, level: Vector) -> int:
    return core.find_runs(sample.rows, level_axes(level), foot_on(level, viewpoint), OPTIONS)


def _surrounds(runs: int) -> bool:
    """Whether two of the runs point opposite ways, to within two sectors."""
    twice = runs | runs << SECTORS
    return any(runs & twice >> SECTORS // 2 + turn for turn in range(-2, 3))


def _is_stood_on(viewpoint: Vector, upper: Level, runs: int, lower: Level, lower_runs: int) -> bool:
    """A way raised over wider land passes under the sensor or, in a narrow view, fills much of it."""
    raised = 0 < distance_to(upper.plane, viewpoint) < distance_to(lower.plane, viewpoint) - OPTIONS.step
    if not raised or dot(upper.plane, lower.plane) < math.cos(OPTIONS.parallel):
        return False
    wide = 3 * runs.bit_count() >= lower_runs.bit_count() and not _surrounds(lower_runs)
    return runs.bit_count() >= OPTIONS.fewest_runs and (_surrounds(runs) or wide)
