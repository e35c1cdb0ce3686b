"""A scan's echoes of nothing: reflections under its ground, specks, spray and snow. Lengths are metres."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane._native import core
from roadplane.detection.labelling import Placed
from roadplane.detection.planning.own_body import eye_of
from roadplane.detection.planning.stacks import LAYER, OVERHEAD, Stacks, layers_between, ranges_of, stack
from roadplane.detection.surface import ScanSurface

Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class NoiseOptions:
    dim: float = 0.2
    """An echo is dim under this share of the scan's mean intensity. All are, without intensities."""

    hole: float = 1.5
    """A ray sinks into a hole by its slope times the width. A dim echo so many times as deep is false,"""
    grazing: float = 0.25
    pothole: float = 0.28
    """if its ray is steeper than this, and it is deeper than this or under ground that was seen."""
    deep: float = 0.6
    """Under this depth any echo is false that is too deep for its hole, or under ground that was seen."""
    land: int = 100
    """So many echoes at one depth are lower land."""

    afloat: float = 0.4
    speck: int = 3
    """A speck is so few points, over that height, that touch no others."""
    speck_area: float = 0.01
    """In clear air it is noise if it has the cells about it to itself, and its rays cover less than this."""
    weather: tuple[int, float] = (80, 15.0)
    """It is snowing, or there is spray, where so many dim specks are within this range."""
    fall_reach: float = 35.0
    solid: float = 2.5e-3
    thickest: float = 2.0
    """Then a dim echo is real with this * rays a steradian / range echoes in the voxels about it. Within the
    second range, flakes crowd no further."""
    bright: float = 8.0
    """A bright echo counts as so many."""
    glare: float = 5.0
    """Within this range, a flake is brighter the nearer it is."""
    flurry: float = 1.2
    settled: float = 0.15
    """Dim things that are all higher than the first are snow, and nothing lower than the second is."""


OPTIONS = NoiseOptions()
WAYS = np.array([[[1, 0.707, 0, -0.707], [0, 0.707, 1, 0.707], [0, 0, 0, 0]]], np.float32)
# The rays' density is measured on rows that no order of beams favours, in bins of bearing and elevation.
SPREAD, BINS = np.sort(np.arange(2048) * 0.618034 % 1), (15, 4)
# Steradians. No sensor's rays are closer than this.
FINEST = 5e-6


def reflections(placed: Placed, candidates: Flags) -> Rows:
    assert isinstance(placed.surface, ScanSurface)
    if not len(rows := np.flatnonzero(candidates & (placed.height < 0))):
        return rows
    sunken = stack(placed, rows)
    patches = sunken.patches(np.ones(len(sunken.feet), bool)).take(sunken.of_point)
    widths = core.reach_of(sunken.points, patches, patches.max(initial=-1) + 1, WAYS).sum(axis=1).max(axis=1)
    depths, slopes = -placed.height[sunken.rows], eye_of(placed.sensor_height) / ranges_of(sunken.points)
    is_too_deep = depths > OPTIONS.hole * slopes * widths[patches] + placed.settings.clearance
    is_covered = placed.surface.seen.take(cells := sunken.cells[sunken.of_point])
    # A ditch's side leads down from its rim.
    levels = np.minimum(depths / OPTIONS.deep, 100).astype(np.intp)
    is_rim = np.zeros(placed.surface.seen.size, bool)
    is_rim[cells[levels == 0]] = True
    is_side, is_land = is_rim[cells], np.bincount(levels)[levels] >= OPTIONS.land
    is_false = (levels > 0) & ~is_side & (is_covered | is_too_deep & ~is_land)
    is_doubtful = is_too_deep & (slopes > OPTIONS.grazing) & (is_covered | (depths > OPTIONS.pothole))
    if (is_doubtful & ~is_false).any():
        is_false |= is_doubtful & _is_dim(placed, sunken.rows)
    return np.asarray(sunken.rows[is_false])


def in_the_air(placed: Placed, candidates: Flags, stacks: Stacks) -> Rows:
    """`stacks` are of those candidates that would be obstacles."""
    assert isinstance(placed.surface, ScanSurface)
    is_afloat = (stacks.layers & np.uint32(layers_between(0, OPTIONS.afloat) | 1)) == 0
    specks = np.flatnonzero(is_afloat & ~stacks.is_joined & (stacks.counts <= OPTIONS.speck))
    # Smaller stacks leave more points alone.
    fewest, reach = OPTIONS.weather[0] * placed.surface.grid.zoom**2, OPTIONS.weather[1]
    near = specks[ranges_of(stacks.feet[specks]) < reach]
    if stacks.counts[near].sum() >= fewest and _is_dim(placed, stacks.rows_of(near)).sum() >= fewest:
        return _falling(placed, np.flatnonzero(candidates & (placed.height > OPTIONS.settled)))

    side, specks = placed.surface.grid.shape.side, np.flatnonzero(is_afloat)
    held = np.bincount(stacks.cells, stacks.counts + OPTIONS.speck * ~is_afloat, side * side)
    for cells in range(3):  # each wider look has fewer specks to test
        steps = np.arange(-cells, cells + 1)
        counts = held.take((steps[:, None] * side + steps).reshape(-1, 1) + stacks.cells[specks]).sum(axis=0)
        specks, counts = specks[counts <= OPTIONS.speck], counts[counts <= OPTIONS.speck]
    areas = counts * ranges_of(stacks.feet[specks]) ** 2 / OPTIONS.speck_area
    return (
        stacks.rows_of(specks[areas * _solid_angle(placed) < 1]) if (areas * FINEST < 1).any() else specks[:0]
    )


def _falling(placed: Placed, rows: Rows) -> Rows:
    from scipy.sparse import coo_array

    is_near = ranges_of(placed.along(placed.axes, placed.middle, rows)) < OPTIONS.fall_reach
    stacks = stack(placed, rows[is_near])
    # Layers wrap round, since snow falls from higher than any obstacle.
    layers, count = (placed.height[stacks.rows] % OVERHEAD / LAYER).astype(np.intp) + 1, len(stacks.feet)
    ranges, voxels = ranges_of(stacks.points), stacks.of_point * np.intp(32) + layers
    is_dim = _is_dim(placed, stacks.rows, np.maximum(1, OPTIONS.glare / ranges))
    held = np.bincount(voxels, np.where(is_dim, 1, OPTIONS.bright), 32 * count).reshape(-1, 32)
    links = coo_array((np.ones(len(stacks.links)), stacks.links.T), (count, count))
    about = (held + links @ held + links.T @ held).ravel()
    about = about[voxels - 1] + about[voxels] + about.take(voxels + 1, mode="clip")
    needed = OPTIONS.solid / _solid_angle(placed) / np.maximum(ranges, OPTIONS.thickest)
    is_flake = is_dim & (about < np.maximum(needed, 2))
    # A flurry is as dense as a surface, but all of it is dim and afloat.
    is_left, is_held = np.zeros((2, count), bool)
    is_left[stacks.of_point[~is_flake]] = True
    is_held[stacks.of_point[~is_flake & (~is_dim | (placed.height[stacks.rows] < OPTIONS.flurry))]] = True
    patches = stacks.patches(is_left)
    return np.asarray(stacks.rows[is_flake | ~np.isin(patches, patches[is_held])[stacks.of_point]])


def _is_dim(placed: Placed, rows: Rows, gain: ArrayLike = 1) -> Flags:
    intensity = placed.intensity
    if intensity is None:
        return np.ones(len(rows), bool)
    with np.errstate(over="ignore", invalid="ignore"):
        usable = intensity if np.isfinite(intensity.sum()) else intensity[np.isfinite(intensity)]
        least, mean = float(usable.min(initial=0)), usable.sum() / max(len(usable), 1)
    return np.asarray(intensity[rows] <= least + np.multiply(gain, OPTIONS.dim * (mean - least)))


def _solid_angle(placed: Placed) -> float:
    """Steradians to a ray."""
    rows = (SPREAD * len(placed.labels)).astype(np.intp)
    points = placed.along(placed.axes, placed.middle, rows)
    points = points.T.compress(np.isfinite(points[:, 2]), axis=1).T
    angles = np.arctan2(points[:, 1], points[:, 0]), np.arctan2(points[:, 2], ranges_of(points))
    across, up = (np.degrees(angles).T + 180).T.astype(np.intp) // np.array(BINS)[:, None]
    bins = np.count_nonzero(np.bincount(across * 360 + up))
    return float(bins * math.prod(np.radians(BINS)) * len(rows) / (len(points) * len(placed.labels) + 1))
