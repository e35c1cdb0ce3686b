"""The second ground that merged sensors see when they are out of line. Lengths are metres.

One sensor's rings then float over another's, as thin arcs on a plane that meets the ground at the vehicle.
"""

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.labelling import Placed
from roadplane.detection.planning.own_body import eye_of
from roadplane.detection.planning.rays import fan_of, widened
from roadplane.detection.planning.stacks import LAYER, Stacks, ranges_of, top_of
from roadplane.detection.surface import ScanSurface

# The steepest slope between two sensors' grounds, how near its plane a ring lies, and how high it may be.
STEEPEST, THICKNESS, HIGHEST = 0.06, 0.06, 1.0
# The stacks in an arc; and for each sheet, its stacks and the arcs afloat, which low walls do not reach.
SHORTEST_ARC, SHEETS = 12, ((50, 8), (30, 8), (30, 8))
# The surface is drawn towards a sheet, whose points then stand over it by these shares of their height.
SHARES = 0.45, 1.4
# Farther out a sheet is as high as a guard rail, and only long arcs are taken for it.
RAILS_FROM = 28.0
# Each pair of stacks proposes a plane.
PAIRS = np.modf(np.outer((0.618, 0.414), np.arange(64)))[0]


def second_ground(placed: Placed, stacks: Stacks) -> NDArray[np.intp]:
    """Its rows. What shares a cell with anything taller stays."""
    assert isinstance(placed.surface, ScanSurface)
    layers, surface = stacks.layers, placed.surface
    is_thin, crowded = layers < 4 * (layers & ~(layers - np.uint32(1))), np.zeros_like(surface.seen)
    crowded.put(stacks.cells[~is_thin], True)
    thin = np.flatnonzero(~widened(crowded).take(stacks.cells))
    thin = thin[top_of(layers[thin]) < np.minimum(STEEPEST * ranges_of(stacks.feet[thin]) + LAYER, HIGHEST)]
    is_thin[:] = False
    is_thin[thin] = True
    arcs = stacks.patches(is_thin)
    left = thin[np.bincount(arcs[thin])[arcs[thin]] >= SHORTEST_ARC]
    if len(left) < SHEETS[0][0]:
        return left[:0]
    in_long_arc = np.zeros_like(is_thin)
    in_long_arc[left] = True
    rises = top_of(layers[left]) - np.float32(LAYER / 2)
    is_afloat = _casts_no_shadow(surface, stacks.cells[left], rises, eye_of(placed.sensor_height))
    left, rises = left[is_afloat], rises[is_afloat]

    sheets: list[NDArray[np.float32]] = []
    for fewest_stacks, fewest_arcs in SHEETS:
        if len(left) < fewest_stacks:
            break
        slopes, on = _plane_through(stacks.feet[left, :2], rises)
        if on.sum() < fewest_stacks or len(set(arcs[left])) < fewest_arcs:
            break
        sheets.append(slopes)
        left, rises = left[~on], rises[~on]
    if not sheets:
        return left[:0]
    heights, cells = np.abs(placed.height[stacks.rows]), stacks.cells[stacks.of_point]
    levels, tilt = np.abs(np.array(sheets) @ stacks.points[:, :2].T), np.hypot(*sheets[0])
    is_under = heights < np.minimum(SHARES[1] * levels + THICKNESS, min(RAILS_FROM * tilt, HIGHEST))
    is_on = (is_under & (heights > SHARES[0] * levels - THICKNESS)).any(axis=0)
    crowded[:] = False
    crowded.put(cells[~is_under.any(axis=0)], True)
    is_on &= (widened(widened(surface.seen)) & ~crowded).take(cells)
    # Far out, the surface wanders between the sheets.
    is_on |= in_long_arc[stacks.of_point] & (heights < SHARES[1] * tilt * ranges_of(stacks.points))
    return np.asarray(stacks.rows[is_on])


def _casts_no_shadow(
    surface: ScanSurface, cells: NDArray[np.intp], rises: NDArray[np.float32], eye: float
) -> NDArray[np.bool_]:
    """Ground is seen, at its own level, where something that stood in the cell would hide it."""
    fan = fan_of(surface.grid.shape)
    own = fan.samples.take(cells)
    behind, steps = own[:, None] + np.arange(2, 9), len(fan.ranges)
    hidden = fan.cells.take(behind, mode="clip")
    rays = rises[:, None] - eye * (
        fan.ranges.take(behind % steps) / fan.ranges.take(own % steps)[:, None] - 1
    )
    grounds = surface.elevations.take(hidden) - surface.elevations.take(cells)[:, None]
    return np.asarray((surface.seen.take(hidden) & (grounds < rays - THICKNESS)).any(axis=1))


def _plane_through(
    places: NDArray[np.float32], rises: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The slopes of the plane through the origin that most points are on, and which those are."""
    pairs = (PAIRS * len(places)).astype(np.intp)
    ((a, b), (c, d)), (u, v) = places[pairs].transpose(0, 2, 1), rises[pairs]
    slopes = np.array([d * u - b * v, a * v - c * u]) / (a * d - b * c + np.float32(1e-6))
    fits = (np.abs(places @ slopes - rises[:, None]) < THICKNESS) & (np.hypot(*slopes) < STEEPEST)
    best = fits.sum(axis=0).argmax()
    return slopes[:, best], fits[:, best]
