"""Which of a scene's levels the sensor stands on: not the desks and bonnets over it, nor the fields below."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.frame import plane
from roadplane.detection.frame.plane import Underfoot
from roadplane.detection.frame.sample import Sample
from roadplane.geometry import Vector, distance_to, dot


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
    parallel: float = math.radians(4)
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


class _Fit(NamedTuple):
    plane: Vector
    """Along the cells' axes, from the viewpoint."""
    level: Level
    runs: int
    """A bit for each sector."""

    def merit(self) -> float:
        tilt = math.acos(min(1, self.plane[2]))
        return self.level.fit - self.level.under / 2 - tilt + _surrounds(self.runs) / 4


def first_look(sample: Sample, viewpoint: Vector, up: Vector, ceiling: float) -> tuple[Level | None, bool]:
    """The plane under a viewpoint, and whether it is so clear that it needs no second look."""
    found = core.look_under(sample.rows, viewpoint, up[:3], ceiling, plane.OPTIONS, OPTIONS)
    return (Level(*found[:4]), found[4]) if found else (None, False)


def second_look(sample: Sample, viewpoint: Vector, up: Vector, ceiling: float) -> Level | None:
    """Sequential DPCP: a plane, one for what is under it, and up to two for what is over it."""
    cells = plane.underfoot(sample, viewpoint, up, ceiling, STRICT)

    def fits(rows: NDArray[np.float32]) -> list[_Fit]:
        planes = filter(None, (plane.fit(rows, STRICT), plane.fit(rows, HELD_LEVEL)))
        levels = [(fitted, _scored(cells, fitted)) for fitted in planes]
        return [
            _Fit(*pair, core.find_runs(sample.rows, pair[1].plane, viewpoint, OPTIONS)) for pair in levels
        ]

    def beyond(known: list[_Fit], side: int) -> list[_Fit]:
        if not known:
            return []
        heights = heights_over(cells.rows, max(known, key=_Fit.merit).plane)
        return fits(cells.rows.compress(side * heights > OPTIONS.step, axis=1))

    found = fits(cells.rows)
    found += beyond(found, -1)
    over = beyond(found, 1)
    found += over + beyond(over, 1)
    if not found:
        return None
    best = max(found, key=_Fit.merit)
    land = min(
        (one for one in found if one.level.fit > best.level.fit / 3),
        key=lambda one: one.level.under,
        default=best,
    )
    ways = [one.level for one in found if _is_stood_on(sample, cells, one, land)]
    if not ways:
        return best.level
    top = min(distance_to(way.plane, viewpoint) for way in ways) + OPTIONS.step
    highest = [way for way in ways if distance_to(way.plane, viewpoint) < top]
    return max(highest, key=lambda way: way.fit)._replace(is_raised=True)


def is_over_land(sample: Sample, viewpoint: Vector, level: Vector) -> bool:
    """Whether what lies under a level is shallow or mostly flat, as a street seen upside down is not."""
    heights = heights_over(sample.rows, level)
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


def _surrounds(runs: int) -> bool:
    """Whether two of the runs point opposite ways, to within two sectors."""
    twice = runs | runs << SECTORS
    return any(runs & twice >> SECTORS // 2 + turn for turn in range(-2, 3))


def _is_stood_on(sample: Sample, cells: Underfoot, upper: _Fit, lower: _Fit) -> bool:
    """A way raised over wider land passes under the sensor or, in a narrow view, fills much of it."""
    height, depth, runs = upper.plane[3], lower.plane[3], upper.runs
    if not 0 < height < depth - OPTIONS.step or dot(upper.plane, lower.plane) < math.cos(OPTIONS.parallel):
        return False
    if height < OPTIONS.highest_mount < depth:
        runs = core.find_runs(sample.rows, upper.level.plane, cells.viewpoint, GLIMPSES)
    wide = 3 * runs.bit_count() >= lower.runs.bit_count() and not _surrounds(lower.runs)
    return runs.bit_count() >= OPTIONS.fewest_runs and (wide or _surrounds(runs))


def heights_over(rows: NDArray[np.float32], level: Vector) -> NDArray[np.float32]:
    return np.asarray(np.array(level[:3], np.float32) @ rows + level[3])
