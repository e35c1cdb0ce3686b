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
    highest_mount: float = 3.0
    """Few sensors are higher over their ground, so a level that would put one lower needs shorter runs."""
    land_share: float = 0.78
    deepest_ditch: float = 1.5
    strays: float = 0.01
    """What is under a level is land if that share of its cells is flat, or only `strays` lie deeper."""
    parallel: float = math.radians(3)
    clear_fit: float = 0.4
    clear_strays: float = 0.12
    """A plane with this `fit`, and no more than this share of cells off it, needs no second look."""


OPTIONS = LevelOptions()
# Slower, and not fooled by walls.
STRICT = replace(plane.OPTIONS, column=0.15)
ANY = replace(plane.OPTIONS, flat_span=math.inf)
# A plane that may not tilt cannot slant from one level to another.
HELD_LEVEL = replace(STRICT, steps=0, near_share=0.3)
GLIMPSES = replace(OPTIONS, ratio=1.1, length=0.3)
SECTORS = 64


class Level(NamedTuple):
    plane: Vector
    """In the sample's frame, facing up."""
    fit: float
    """How closely the near, flat cells lie on it, from 0 to 1."""
    under: float
    over: float
    """The shares of those cells that are a step under it and over it."""
    is_raised: bool = False
    """Whether it is a way that carries the sensor, over wider land."""

    def is_clear_under(self, viewpoint: Vector) -> bool:
        mounted = distance_to(self.plane, viewpoint) < OPTIONS.highest_mount
        return mounted and self.fit > OPTIONS.clear_fit and self.under + self.over < OPTIONS.clear_strays


def first_look(sample: Sample, viewpoint: Vector, up: Vector, ceiling: float) -> Level | None:
    """The plane under a viewpoint, and again from that plane's own normal if `up` was off or in doubt."""
    found = None
    for _ in range(2):
        cells = plane.underfoot(sample, viewpoint, up, ceiling, plane.OPTIONS)
        if (fitted := plane.fit(cells.rows, plane.OPTIONS)) is None:
            break
        found = _scored(cells, fitted)
        up, lower = found.plane, OPTIONS.overhead - fitted[3]
        if fitted[2] > math.cos(OPTIONS.parallel) and lower < ceiling and found.is_clear_under(viewpoint):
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
                runs = _runs(sample, viewpoint, level.plane, OPTIONS)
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
    best = max(levels)[2]
    _, runs, lowest, _ = max(levels, key=lambda one: (one[2].fit > best.fit / 3, -one[2].under))
    ways = [
        other._replace(is_raised=True)
        for _, its, other, _ in levels
        if _is_stood_on(sample, viewpoint, other, its, lowest, runs)
    ]
    return max(ways, key=lambda level: level.fit, default=best)


def is_over_land(sample: Sample, viewpoint: Vector, level: Vector) -> bool:
    """Whether what lies under a level is shallow or mostly flat, as a street seen upside down is not."""
    heights = np.array(level[:3], np.float32) @ sample.rows + level[3]
    if np.mean(heights < -OPTIONS.deepest_ditch) < OPTIONS.strays:
        return True
    below = sample._replace(rows=sample.rows.compress(heights < -OPTIONS.step, axis=1))
    flat, held = (
        plane.underfoot(below, viewpoint, level, math.inf, cells).rows.shape[1] for cells in (STRICT, ANY)
    )
    return bool(flat > max(OPTIONS.land_share * held, plane.OPTIONS.fewest_cells))


def _scored(cells: Underfoot, fitted: Vector) -> Level:
    fit, under, over = core.score_plane(cells.rows, fitted, OPTIONS)
    return Level(cells.to_sample(fitted), fit, under, over)


def _runs(sample: Sample, viewpoint: Vector, level: Vector, options: LevelOptions) -> int:
    return core.find_runs(sample.rows, level_axes(level), foot_on(level, viewpoint), options)


def _surrounds(runs: int) -> bool:
    """Whether two of the runs point opposite ways, to within two sectors."""
    twice = runs | runs << SECTORS
    return any(runs & twice >> SECTORS // 2 + turn for turn in range(-2, 3))


def _is_stood_on(
    sample: Sample, viewpoint: Vector, upper: Level, runs: int, lower: Level, lower_runs: int
) -> bool:
    """A way raised over wider land passes under the sensor or, in a narrow view, fills much of it."""
    height, depth = distance_to(upper.plane, viewpoint), distance_to(lower.plane, viewpoint)
    if not 0 < height < depth - OPTIONS.step or dot(upper.plane, lower.plane) < math.cos(OPTIONS.parallel):
        return False
    if height < OPTIONS.highest_mount < depth:
        runs = _runs(sample, viewpoint, upper.plane, GLIMPSES)
    wide = 3 * runs.bit_count() >= lower_runs.bit_count() and not _surrounds(lower_runs)
    return runs.bit_count() >= OPTIONS.fewest_runs and (_surrounds(runs) or wide)
