"""A map's noise: small clusters under its ground, or in the air over everything solid. Lengths are metres."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain.squares import Squares
from roadplane.detection.terrain.surface import TerrainSurface
from roadplane.detection.terrain.tiles import Table
from roadplane.labels import INVALID, NON_GROUND

Flags = NDArray[np.bool_]

# Points are counted over squares this wide. In one under this share of the usual count, any may be alone.
SQUARE, SPARSE = 8.0, 0.25
# A real hole's points lead down from this near the ground, by steps about as high as their gaps, or are many.
RIM, STEPS, LARGEST_CLUMP = 0.1, (0.2, 0.4), 100
# The most points of a cluster in the air, and the fewest of a wire.
LARGEST_SPECK, SHORTEST_WIRE = 8, 12
# A wire is joined through voxels this wide and high, or so narrow that spray fills only this share of them.
WIRE_GAP, WIRE_SAG, WIRE_SHARE = 2.0, 0.3, 0.02
# A voxel three times as wide is solid with more points than this.
FULL = 16
# A bare crown may have no solid voxel. Few are higher than this.
TREES = 20.0
# An aerial or a tree top stands out by less than this, and so many gaps between points: a sparse survey has
# a few points of a whole tree. Lower specks count only where this share of the points is higher.
HIGH, HIGH_GAPS, SPRAY = 6.0, 10.0, 0.003
# Or where they are this high and have no more points than this, in voxels twice as wide. A lamp has more.
LOW, PAIR = 2.0, 2


def in_tiles(
    surface: TerrainSurface, points: NDArray[Any], labels: NDArray[np.uint8], heights: NDArray[np.float32]
) -> Flags:
    """Of the points that the surface was made from."""
    if len(surface.tiles) == 1:
        return find(points, surface.metres, labels, heights)
    noise = np.zeros(len(points), bool)
    for rows in surface.tiling.group(points, surface.metres).values():
        noise[rows] = find(points[rows], surface.metres, labels[rows], heights[rows])
    return noise


def find(
    points: NDArray[Any], metres: float, labels: NDArray[np.uint8], heights: NDArray[np.float32]
) -> Flags:
    """Of one tile's points, whose z is up."""
    square_of, squares = core.terrain_clusters(points, metres, labels != INVALID, (SQUARE, SQUARE, np.inf))
    if not len(squares):
        return np.zeros(len(labels), bool)
    usual = np.median(squares[:, 3])
    spacing, judged = SQUARE / np.sqrt(usual), labels == NON_GROUND
    judged &= (squares[:, 3] >= SPARSE * usual)[square_of]
    del square_of
    noise = np.zeros(len(labels), bool)
    noise[_in_the_air(points, metres, judged & (heights > 0), heights, spacing)] = True
    under = np.flatnonzero(judged & (heights < 0))
    noise[under] = _loose(np.column_stack([points[under, :2] * metres, heights[under]]), spacing)
    return noise


def _loose(under: Table, spacing: float) -> Flags:
    """Of places and heights under the ground."""
    step = float(np.clip(1.2 * spacing, *STEPS))
    voxel_of, voxels = core.terrain_clusters(
        under, 1.0, np.ones(len(under), bool), (3 * spacing, 3 * spacing, step)
    )
    clusters = voxels[voxel_of, 4].astype(np.intp)
    is_real = (np.bincount(clusters, under[:, 2] > -RIM - step) > 0) | (np.bincount(clusters) > LARGEST_CLUMP)
    return np.asarray(~is_real[clusters])


def _in_the_air(
    points: NDArray[Any], metres: float, raised: Flags, heights: NDArray[Any], spacing: float
) -> NDArray[np.intp]:
    """Rows. Most tiles have few points high over everything, and only those need a closer look."""
    side, high = min(2 * spacing + 0.25, 4 * spacing), HIGH + HIGH_GAPS * spacing
    rows, over = _over_solid(points, metres, raised, heights, 3 * side, lambda voxels: voxels[:, 3] > FULL)
    is_near_top = np.zeros_like(raised)
    is_near_top[rows[over > 0]] = True
    above_all = rows[over > max(LOW, 2 * side)]
    highest = rows[(over > high) & (heights[rows] > TREES)]
    has_spray = len(highest) > SPRAY * len(points)
    chosen = raised if has_spray else is_near_top
    rows, over = _over_solid(points, metres, chosen, heights, side, lambda v: _sizes(v) > LARGEST_SPECK)
    rows, over = rows[over > 0], over[over > 0]
    # Thick spray would join up as a wire does.
    volume = len(points) * spacing**2 * over.max(initial=1) / max(len(rows), 1)
    width = max(1.5 * side, min(WIRE_GAP, (WIRE_SHARE * volume / WIRE_SAG) ** 0.5))
    voxel_of, voxels = core.terrain_clusters(points[rows], metres, over > 0, (width, width, WIRE_SAG))
    over *= _sizes(voxels)[voxel_of] < SHORTEST_WIRE
    if len(lone := np.intersect1d(rows[over > high], highest)) > SPRAY * len(points):
        return rows[over > 1]
    few, clear = _over_solid(points, metres, chosen, heights, 2 * side, lambda v: _sizes(v) > PAIR)
    return np.union1d(lone, reduce(np.intersect1d, (above_all, few[clear > 0], rows[over > 0])))


def _over_solid(
    points: NDArray[Any],
    metres: float,
    chosen: Flags,
    heights: NDArray[Any],
    side: float,
    is_solid: Callable[[Table], Flags],
) -> tuple[NDArray[np.intp], Table]:
    """The chosen rows in voxels that are not solid, and their heights over the ground and all that is."""
    voxel_of, voxels = core.terrain_clusters(points, metres, chosen, (side, side, side))
    solid = is_solid(voxels)
    tops = Squares(voxels, max(2.0, side)).greatest(np.where(solid, voxels[:, 2], -np.inf), reach=1)
    rows = np.flatnonzero(np.append(~solid, False)[voxel_of])
    return rows, np.minimum(heights[rows], points[rows, 2] * metres - tops[voxel_of[rows]])


def _sizes(voxels: Table) -> NDArray[np.float64]:
    """The points in each voxel's cluster."""
    clusters = voxels[:, 4].astype(np.intp)
    return np.asarray(np.bincount(clusters, voxels[:, 3])[clusters])
