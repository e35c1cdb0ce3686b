"""The loops from a scan's points to its labels and its planner's grid, against NumPy, on every build."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from roadplane._native import numbers_of
from roadplane.detection.ground import grid, pipeline

SHAPE = SIDE, CELL, DOUBLING = 64, 0.3, 20.0
STREET = numbers_of(pipeline.OPTIONS)
UNMOVED = np.eye(3).tolist()
CELLS_OUT = np.hypot(*np.indices((SIDE, SIDE)) + 0.5 - SIDE / 2)
WITHIN_RIM = CELLS_OUT < SIDE / 2 - 3


def cells_of(places):
    return (places >> 23) * SIDE + (places & 0xFFFF) // 128


def binned(core, points, centre=(0, 0, 0), axes=UNMOVED, reach=np.inf, shape=SHAPE):
    return core.bin_points(points, centre, axes, reach, shape, STREET).binned()


def on_grid(core, points, shape):
    """The ground, on a grid about the origin and with a sensor 1.7 m over that."""
    laid = grid.Grid(grid.Shape(*shape), (0, 0, 0), UNMOVED, 1.0)
    sample = SimpleNamespace(all_valid=False, reach=np.inf)
    with patch.object(pipeline, "core", core), patch.object(grid, "lay", return_value=laid):
        return pipeline.find(points, sample, SimpleNamespace(place=(0, 0, 1.7)), (0, 0, 1, 0), 0.08)


def ground_of(core, levels, spans=0.0, more=()):
    """In cells of one size: a point at each finite level, and one `spans` over it.

    Returns the labels of `more` points, given as (row, column, height); the surface; and the ground's cells.
    """
    rows, columns = np.nonzero(np.isfinite(levels) & WITHIN_RIM)
    cells = [np.column_stack([rows, columns, field[rows, columns]]) for field in (levels, levels + spans)]
    rows, columns, heights = np.vstack([*cells, np.reshape(more, (-1, 3))]).T
    points = np.column_stack([(columns + 0.5 - SIDE / 2) * CELL, (rows + 0.5 - SIDE / 2) * CELL, heights])
    surface, _, labels, *_ = on_grid(core, points, (SIDE, CELL, 1e6))
    return labels[len(points) - len(more) :].tolist(), surface.elevations, surface.seen


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_points_fall_on_the_warped_grid(core, random, count, axes, lay_out, dtype):
    level = random.uniform([-10, -10, -1], [10, 10, 4], (count, 3))
    points = (level @ axes + [3, 4, 5]).astype(dtype)
    points[::9] = np.resize([(np.nan, 1, 1), (0, 0, 0), (1, -np.inf, 1), (99, 0, 0)], points[::9].shape)
    valid = np.arange(count) % 9 > 0
    places, heights, *_ = binned(core, lay_out(points), (3, 4, 5), axes.tolist(), 90)
    assert np.array_equal(np.isfinite(heights), valid)
    assert np.allclose(heights[valid], level[valid, 2], atol=1e-5)
    expected = level[:, :2] / (CELL * (1 + np.hypot(*level.T[:2]) / DOUBLING))[:, None] + SIDE / 2
    found = np.column_stack([places & 0xFFFF, places >> 16]) / 128
    assert np.allclose(found[valid], expected[valid], atol=0.01)


def test_a_cells_top_leaves_out_what_hangs_over_it(core, random):
    points = random.uniform([-3, -3, -1], [3, 3, 5], (2000, 3)).astype(np.float32)
    points[::50, 2] *= 40
    points[::7, 0] = np.nan
    places, heights, lowest, tops = binned(core, points)
    valid = np.isfinite(heights)
    cells, steps = cells_of(places[valid]), np.clip(np.floor(heights[valid] * 512 + 0.5), -32766, 32766) / 512
    least, most = np.full(SIDE**2, np.inf), np.full(SIDE**2, -np.inf)
    np.minimum.at(least, cells, steps)
    under = steps < np.select([least < 0.75, least < 2.25], [1.5, 3], np.inf)[cells]
    np.maximum.at(most, cells[under], steps[under])
    assert np.allclose(lowest.ravel(), least, atol=0.002)
    assert np.allclose(tops.ravel(), np.where(least < np.inf, most, np.inf), atol=0.002)


@pytest.mark.parametrize("reach", [0.5, np.inf])
@pytest.mark.parametrize("block", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("side", [16, 48, 80])
def test_smoothing_is_a_blurred_robust_mean_interpolated(core, random, side, block, reach):
    levels, weights, prior = random.random((3, side, side), np.float32)
    residuals = levels - prior
    robust = weights * np.clip(1 - (residuals / np.where(residuals > 0, reach, 2 * reach)) ** 2, 0, 1) ** 2
    blocks = side // block
    blur = 2 * np.eye(blocks) + np.eye(blocks, k=1) + np.eye(blocks, k=-1)
    gather = blur @ np.eye(blocks).repeat(block, axis=1)
    means = gather @ (robust * residuals) @ gather.T / (gather @ robust @ gather.T + 16 * 0.1)
    centres = (np.arange(blocks) + 0.5) * block
    spread = np.array([np.interp(np.arange(side) + 0.5, centres, one) for one in np.eye(blocks)])
    found = core.smooth_field(levels, weights, prior, block, reach, 0.1)
    assert np.allclose(found, prior + spread.T @ means @ spread, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_surface_lies_on_a_slope_whichever_cells_are_empty(core, seed):
    random, (rows, columns) = np.random.default_rng(seed), np.indices((SIDE, SIDE))
    slope = 0.004 * (rows - 32) - 0.006 * (columns - 32)
    x, y = random.uniform(16, 48, 2)
    held = (np.hypot(rows - y, columns - x) < 14) & (random.random(slope.shape) < 0.8) & WITHIN_RIM
    _, surface, seen = ground_of(core, np.where(held, slope, np.inf))
    assert np.array_equal(seen, held)
    assert np.abs(surface - slope)[np.hypot(rows - y, columns - x) < 12].max() < 0.01
    assert np.isfinite(surface).all()


@pytest.mark.parametrize("height", [0.12, 0.2, 0.9, -0.15])
def test_a_short_patch_is_not_ground_and_the_surface_passes_by_it(core, height):
    levels = np.zeros((SIDE, SIDE))
    levels[20:23, 40:43] = height
    labels, surface, seen = ground_of(core, levels, more=[(21, 41, height), (21, 44, 0.03)])
    assert np.array_equal(seen, (levels == 0) & WITHIN_RIM)
    assert np.abs(surface[levels != 0]).max() < 0.02
    assert labels == [0, 1]


@pytest.mark.parametrize("rise", [lambda out: 0.13 * (out > 0), lambda out: 0.1 * out.clip(0, 15)])
def test_a_kerb_and_a_bank_are_ground(core, rise):
    assert ground_of(core, rise(np.indices((SIDE, SIDE))[0] - 38))[2][CELLS_OUT < 25].all()


def test_only_the_foot_of_a_wall_is_ground(core):
    spans = np.zeros((SIDE, SIDE))
    spans[40] = 1.4
    wall = [(40, 30, height) for height in (0, 0.03, 0.07, 1)]
    assert ground_of(core, np.zeros((SIDE, SIDE)), spans, wall)[0] == [1, 1, 0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_a_low_patch_of_any_shape_is_ground_only_if_it_is_long(core, seed):
    """Zigzags and forks, whose arms meet only in a later row."""
    random, levels = np.random.default_rng(seed), np.zeros((SIDE, SIDE))
    levels[[20, 21, 22, 21, 20], [40, 41, 42, 43, 44]] = 0.11
    rows = 42 + np.cumsum(random.choice([-1, 1], 36)).clip(-5, 5)
    levels[rows, np.arange(14, 50)] = 0.11
    seen = ground_of(core, levels)[2]
    assert not seen[:30][levels[:30] > 0].any()
    assert seen[30:][levels[30:] > 0].all()


def test_labels_and_heights_are_from_each_points_cell(core, random, count, lay_out):
    points = random.uniform([-6, -6, -0.02], [6, 6, 0.02], (count, 3))
    points[:, 2] += 0.01 * points[:, 0] + (random.random(count) < 0.1)
    points[::6] = np.nan
    points = points.astype(np.float32)
    found, places, labels, heights, _ = on_grid(core, lay_out(points), SHAPE)
    surface, seen = found.elevations, found.seen
    assert np.array_equal(places, binned(core, points)[0])
    assert np.array_equal(heights, points[:, 2] - surface.take(cells_of(places)), equal_nan=True)
    assert np.array_equal(labels == 255, np.isnan(heights))
    assert seen.take(cells_of(places[labels == 1])).all()
    if count > 500:
        assert np.array_equal(labels == 1, points[:, 2] < 0.5)


@pytest.mark.parametrize(
    "shape", [(0, 0.3, 40), (34, 0.3, 40), (48, 0.3, 40), (544, 0.3, 40), (32, 1e-4, 40), (32, 0.3, -1)]
)
def test_a_grid_that_the_loops_would_overrun_is_refused(core, shape):
    with pytest.raises(ValueError, match=r"must|needs"):
        on_grid(core, np.ones((9, 3)), shape)


def test_a_step_refuses_a_surface_of_another_grid_and_names_an_option_that_it_lacks(core):
    small, large = (
        core.bin_points(np.ones((9, 3)), (0, 0, 0), UNMOVED, None, (side, 0.3, 40), STREET)
        for side in (32, 64)
    )
    with pytest.raises(ValueError, match="one grid"):
        large.smooth(small.trace_hills(1.7, STREET), pipeline.OPTIONS.fine)
    with pytest.raises(ValueError, match="must have flat_span"):
        small.trace_hills(1.7, core.Options([]))


def test_unwarping_gives_the_points_back(core, random, count, axes):
    points = random.uniform(-8, 8, (count, 3))
    places, heights, *_ = binned(core, points)
    elevations = random.random((SIDE, SIDE), np.float32)
    above = heights - elevations.take(cells_of(places))
    found = core.unwarp_places(places, above, elevations, SHAPE, axes.tolist(), (1, 2, 3))
    assert np.allclose(found.T, points @ axes.T + [1, 2, 3], atol=0.01)


def test_a_planners_cell_is_blocked_by_any_obstacle_and_unknown_when_empty(core, random, count):
    points = random.uniform(-1, 11, (count, 3)).astype(np.float32)
    labels = random.choice(np.array([0, 1, 1, 2, 255], np.uint8), count)
    heights = np.where(labels == 0, random.uniform(-2, 4, count), 0).astype(np.float32)
    classes, elevations = core.rasterise_points(points.T, heights, labels, (12, 20), 0.5, 2.5)
    columns, rows = np.floor(points.T[:2] / 0.5)
    for (row, column), found in np.ndenumerate(classes):
        held = (rows == row) & (columns == column) & (labels != 255) & (heights < 2.5)
        road, other = np.sum(labels[held] == 1), np.sum(labels[held] == 2)
        blocked = np.any(labels[held] == 0)
        assert found == (255 if not held.any() else 0 if blocked else 1 if road > other else 2)
        if held.any():
            assert abs(elevations[row, column] - np.mean(points[held, 2] - heights[held])) < 1e-4
    assert np.array_equal(np.isnan(elevations), classes == 255)
