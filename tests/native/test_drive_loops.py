"""The loops behind the edges and the tracker, against NumPy, on every build."""

import numpy as np
import pytest

from roadplane._native import numbers_of
from roadplane.detection.drive.memory import FusionOptions, GroundOptions


def test_cells_hold_the_means_of_their_ground(core, random, count):
    side = 16
    rows, columns = random.integers(0, side * 128, (2, count), dtype=np.uint32)
    labels = random.choice(np.array([0, 1, 2, 255], np.uint8), count)
    scores, heights = random.random((2, count), dtype=np.float32)
    heights[labels == 255] = np.nan
    seen, mean_scores, mean_heights = core.drive_cells(rows << 16 | columns, labels, scores, heights, side)
    cells, ground = rows // 128 * side + columns // 128, (labels == 1) | (labels == 2)
    counts = np.bincount(cells[ground], minlength=side**2)
    assert np.array_equal(seen.ravel(), counts > 0)
    for found, values in ((mean_scores, scores), (mean_heights, heights)):
        sums = np.bincount(cells[ground], values[ground], side**2)
        assert np.allclose(found.ravel(), sums / np.maximum(counts, 1), atol=1e-5)


def test_places_beyond_the_grid_stay_within_its_memory(core, random):
    places, ones = random.integers(0, 2**32, 2000, dtype=np.uint32), np.ones(2000, np.float32)
    assert core.drive_cells(places, np.ones(2000, np.uint8), ones, ones, 16)[0][-1, -1] == 1


# A grid that hardly grows, lying along the memory's own axes at its middle.
SIDE, MEMORY = 32, 64
GRID, PLACING = (SIDE, 0.25, 1e9), ((4, 0, 32), (0, 4, 32), (0, 0, 5))
FUSION = numbers_of(FusionOptions(reach=12, half_weight_range=10, retention=0.9, hysteresis=0.0))
GROUND = numbers_of(GroundOptions(reach=3))


def test_fused_scores_are_the_fading_mean_within_reach_and_the_scans_own_beyond(core, random, count):
    rows, columns = random.integers(0, SIDE * 128, (2, count), dtype=np.uint32)
    labels, memory = (
        random.choice(np.array([0, 1, 255], np.uint8), count),
        np.zeros((2, MEMORY, MEMORY), "f4"),
    )
    for score in (0.2, 1.0):
        scores = np.float32(score) * (labels == 1)
        fused, found = core.drive_fuse_road(
            rows << 16 | columns, labels, scores, GRID, PLACING, FUSION, *memory
        )
    out = np.hypot(rows / 128 - SIDE / 2, columns / 128 - SIDE / 2)
    near, kept = (labels == 1) & (out < 11.9), (labels != 1) | (out > 12.1)
    assert np.allclose(found[near], (0.9 * 0.2 + 1.0) / 1.9, atol=1e-4)
    assert np.array_equal(found[kept], scores[kept]) and np.array_equal(fused, labels)


def test_any_places_and_scores_stay_within_the_memory_and_a_memory_too_small_is_refused(core, random):
    places, labels = random.integers(0, 2**32, 3000, dtype=np.uint32), np.ones(3000, np.uint8)
    places[::2] &= 0x0FFF0FFF
    scores, memory = random.choice(np.float32([-5, 0.3, 9e30]), 3000), np.zeros((2, MEMORY, MEMORY), "f4")
    core.drive_fuse_road(places, labels, scores, GRID, PLACING, FUSION, *memory)
    assert memory[1].any() and np.abs(memory[0]).max() <= 0.501
    with pytest.raises(ValueError, match="reach"):
        core.drive_fuse_road(places, labels, scores, GRID, PLACING, FUSION, *np.zeros((2, 40, 40), "f4"))


@pytest.mark.parametrize(("drift", "agrees"), [(0.0, True), (0.05, True), (0.3, False)])
def test_hidden_ground_is_recalled_less_the_drift_unless_the_rest_disagrees(core, drift, agrees):
    hidden, remembered = np.zeros((SIDE, SIDE), bool), np.full((MEMORY, MEMORY), np.nan, np.float32)
    hidden[12:20, 12:20] = True

    def fuse(elevations, seen):
        rows, columns = np.uint32(np.nonzero(seen)) * 128
        return core.drive_fuse_ground(
            np.float32(elevations), seen, rows << 16 | columns, GRID, PLACING, GROUND, remembered
        )

    assert np.array_equal(fuse(0.15 * hidden, np.ones_like(hidden))[1], np.float32(0.15 * hidden))
    found, elevations = fuse(np.full(hidden.shape, drift), ~hidden)
    assert found == agrees
    if agrees:
        assert np.all(elevations[~hidden] == np.float32(drift))
        assert np.allclose(elevations[15:17, 15:17], 0.15 + drift, atol=0.015)
