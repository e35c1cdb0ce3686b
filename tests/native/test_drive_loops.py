"""The loops behind the edges and the tracker, against NumPy, on every build."""

import numpy as np
import pytest

from roadplane.detection.drive.memory import FusionOptions, Memory
from roadplane.detection.ground.grid import Grid, Shape
from roadplane.detection.surface import ScanSurface


def test_cells_hold_the_means_of_their_ground(core, random, count):
    side = 16
    rows, columns = random.integers(0, side * 128, (2, count), dtype=np.uint32)
    labels = random.choice(np.array([0, 1, 2, 255], np.uint8), count)
    scores, heights = random.random((2, count), dtype=np.float32)
    heights[labels == 255] = np.nan
    seen, mean_scores, mean_heights = core.ground_means(rows << 16 | columns, labels, scores, heights, side)
    cells, ground = rows // 128 * side + columns // 128, (labels == 1) | (labels == 2)
    counts = np.bincount(cells[ground], minlength=side**2)
    assert np.array_equal(seen.ravel(), counts > 0)
    for found, values in ((mean_scores, scores), (mean_heights, heights)):
        sums = np.bincount(cells[ground], values[ground], side**2)
        assert np.allclose(found.ravel(), sums / np.maximum(counts, 1), atol=1e-5)


def test_places_beyond_the_grid_stay_within_its_memory(core, random):
    places, ones = random.integers(0, 2**32, 2000, dtype=np.uint32), np.ones(2000, np.float32)
    assert core.ground_means(places, np.ones(2000, np.uint8), ones, ones, 16)[0][-1, -1] == 1


def surface_of(elevations, seen, cell):
    """On a grid whose cells hardly grow."""
    grid = Grid(Shape(len(seen), cell, 1e9), (0, 0, 0), np.eye(3).tolist(), 1.0)
    return ScanSurface(grid, np.float32(elevations), seen.copy())


@pytest.fixture
def memory(each_build):
    """An empty one, and how a scan at its middle lies in it."""
    memory = Memory(np.eye(3), np.zeros(3))
    return memory, memory.follow(np.eye(3), np.zeros(3))


WIDE = surface_of(np.zeros((64, 64)), np.ones((64, 64), bool), 1.25)


@pytest.mark.parametrize(("given", "label"), [([0.2, 0.6], 2), ([0.2, 1], 2), ([0.2, 1, 1, 1, 1], 1)])
def test_labels_change_only_on_lasting_evidence_and_only_within_reach(memory, random, count, given, label):
    (memory, placing), options = memory, FusionOptions()
    rows, columns = random.integers(0, 64 * 128, (2, count), dtype=np.uint32)
    labels = random.choice(np.uint8([0, 1, 255]), count)
    for score in given:
        scores = np.float32(score) * (labels == 1)
        fused, found = memory.fuse_road(WIDE, placing, rows << 16 | columns, labels, scores)
    out = np.hypot(rows / 128 - 32, columns / 128 - 32) * 1.25
    near, kept = (labels == 1) & (out < 31.9), (labels != 1) | (out > 32.1)
    assert np.all(fused[near] == label)
    assert np.array_equal(found[kept], scores[kept]) and np.array_equal(fused[kept], labels[kept])
    # The score is the fading mean, moved towards the side that the cell is on.
    lean = np.average(given, weights=options.retention ** -np.arange(len(given))) - 0.5
    lean += options.hysteresis * (1 if label == 1 else -1)
    assert np.allclose(found[near], 0.5 + lean / (1 + 2 * options.hysteresis), atol=1e-3)


def test_any_places_and_scores_give_scores_in_range_or_their_own(memory, random):
    (memory, placing), labels = memory, np.ones(3000, np.uint8)
    places = random.integers(0, 2**32, 3000, dtype=np.uint32)
    places[::2] &= 0x1FFF1FFF
    scores = random.choice(np.float32([-5, 0.3, 9e30]), 3000)
    _, found = memory.fuse_road(WIDE, placing, places, labels, scores)
    changed = found[found != scores]
    assert len(changed) > 500 and changed.min() >= 0 and changed.max() <= 1
    with pytest.raises(ValueError, match="reach"):
        memory.fuse_road(WIDE, ((4, 0, 20), (0, 4, 20), (0, 0, 0)), places, labels, scores)


@pytest.mark.parametrize(("drift", "agrees"), [(0.0, True), (0.05, True), (0.3, False)])
def test_hidden_ground_is_recalled_less_the_drift_unless_the_rest_disagrees(memory, drift, agrees):
    (memory, placing), hidden = memory, np.zeros((32, 32), bool)
    hidden[12:20, 12:20] = True

    def fuse(elevations, seen):
        rows, columns = np.uint32(np.nonzero(seen)) * 128
        return memory.fuse_ground(surface_of(elevations, seen, 0.25), placing, rows << 16 | columns)

    assert np.array_equal(fuse(0.15 * hidden, np.ones_like(hidden)).elevations, np.float32(0.15 * hidden))
    fused = fuse(np.full(hidden.shape, drift), ~hidden)
    assert (fused is not None) == agrees
    if agrees:
        assert np.all(fused.elevations[~hidden] == np.float32(drift))
        assert np.allclose(fused.elevations[15:17, 15:17], 0.15 + drift, atol=0.015)
