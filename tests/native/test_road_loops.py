"""The road's loops, each against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

WINDOW, CELL, DOUBLING = 144, 0.3, 40.0
SCALES = (8, 0.015, 0.05, 0.3, 0.01, 1.5, 0.5, 12)
LAYERS = ((4, 16), (3, 32), (2, 16), (2, 48), (3, 16), (1, 16), (1, 32), (3, 16), (1, 16))
ODD = np.float32([0, 1e-45, -1, 9e9, 1e20, 3e38, -3e38, np.inf, -np.inf, np.nan])


def scan(random, count, side):
    """The arguments of `road_inputs`."""
    rows, columns = np.uint32(random.normal(side / 2, side / 5, (2, count)).clip(0, side - 0.01) * 128)
    surface = np.float32(random.normal(0, 0.05, (side, side)))
    tops = np.float32(
        np.where(random.random((side, side)) < 0.5, random.uniform(0, 4, (side, side)), -np.inf)
    )
    labels = random.choice(np.uint8([0, 1, 1, 1, 255]), count)
    heights, intensity = np.float32(random.normal(0, 0.02, count)), np.float32(random.gamma(2, 9, count))
    return [rows << 16 | columns, heights, labels, intensity, surface, tops, (side, CELL, DOUBLING), SCALES]


def half_cells(places, side):
    return (np.int64([places >> 16, places & 0xFFFF]) >> 6) + WINDOW - side


def windowed(field):
    padded = np.pad(field, WINDOW)
    start = (len(padded) - WINDOW) // 2
    return padded[start : start + WINDOW, start : start + WINDOW]


def expected_inputs(places, heights, labels, intensity, surface, tops, shape, scales):
    rows, columns = half_cells(places, shape[0]) // 2
    kept = (labels == 1) & (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < WINDOW)

    def total(values):
        cells = (rows * WINDOW + columns)[kept]
        return np.bincount(cells, np.float64(values)[kept], WINDOW**2).reshape(WINDOW, WINDOW)

    count = total(np.ones_like(heights))
    held = count > 0
    mean, square, shine = (
        total(values) / np.maximum(count, 1) for values in (heights, heights**2, intensity)
    )
    level = (mean + windowed(surface)) * held

    def over_the_mean(size):
        sums = [sliding_window_view(np.pad(f, size // 2), (size, size)).sum((2, 3)) for f in (level, held)]
        return level - sums[0] / np.maximum(sums[1], 1)

    out = np.hypot(*np.indices((WINDOW, WINDOW)) - (WINDOW - 1) / 2)
    ring, light = out[held].astype(int), shine[held] / (shine[held] + shine[held].mean())
    light -= light.mean()
    light -= (np.bincount(ring, light) / (np.bincount(ring) + 3))[ring]
    shine[held] = light / np.abs(light).mean()
    top = windowed(tops - surface)
    ground = [count, over_the_mean(3), over_the_mean(9), level, np.sqrt(np.abs(square - mean**2)), shine]
    obstacle = np.where((top > 0.1) & (top < 2.5), top - 0.1, 0)
    values = np.dstack([*(field * held for field in ground), obstacle, out * shape[1]])
    return 63 * values / (np.abs(values) + scales), count, level


@pytest.mark.parametrize(("points", "side"), [(700, 32), (5000, 144), (30_001, 192)])
def test_inputs(core, random, points, side):
    arguments = scan(random, points, side)
    image, cells, at = core.road_inputs(*arguments)
    expected, count, level = expected_inputs(*arguments)
    # Brightness has more room, since its scale moves in steps.
    assert (np.abs(image - expected) <= [0.6] * 5 + [1] + [0.6] * 2).all()
    rows, columns = np.nonzero(count)
    out = np.array([columns, rows]) - (WINDOW - 1) / 2
    metres = out * CELL / (1 - CELL / DOUBLING * np.hypot(*out))
    assert_allclose(cells, [*metres, level[count > 0], count[count > 0]], rtol=1e-4, atol=1e-5)
    assert_array_equal(at, (rows // 2 * 72 + columns // 2) * 16 + rows % 2 * 8 + columns % 2 * 2)


def test_inputs_take_intensity_in_any_layout_and_scale(core, random, lay_out):
    arguments = scan(random, 3000, 64)
    plain = core.road_inputs(*arguments)[0]
    arguments[3] = lay_out(np.float32(256) * np.column_stack([arguments[3]] * 3))[:, 1]
    assert_array_equal(core.road_inputs(*arguments)[0], plain)


@pytest.mark.parametrize("value", [0, 0.37, -5, 65535, np.nan, np.inf])
def test_an_intensity_that_tells_nothing_is_no_input(core, random, value):
    arguments = scan(random, 30_000, 32)
    arguments[3][:] = value
    assert not core.road_inputs(*arguments)[0][..., 5].any()


def test_odd_values_give_inputs_in_range_and_the_same_on_every_path(builds, random, count):
    arguments = scan(random, count, 32)
    arguments[0][::3] = random.integers(0, 2**32, len(arguments[0][::3]))
    for position in (1, 3, 4, 5):
        values = arguments[position].ravel()
        values[::7] = random.choice(ODD, len(values[::7]))
    first, *others = (core.road_inputs(*arguments)[0] for core in builds)
    assert np.abs(first.astype(int)).max() <= 63
    for other in others:
        assert_array_equal(other, first)


def random_layers(random, plan=LAYERS):
    layers, inputs = [], 8
    for size, outputs in plan:
        weights = random.integers(-128, 128, (outputs, size, size, inputs), np.int8)
        gains = np.float32(random.uniform(0.5, 1.5, outputs) / (80 * size * inputs**0.5))
        layers.append((weights, gains, np.float32(random.normal(30, 20, outputs))))
        inputs = outputs
    return layers


def expected_answers(layers, image):
    image, kept = image + 64.0, []
    for weights, gains, biases in layers:
        size = weights.shape[1]
        margin, stride = (size - 1) // 2, 2 - size % 2
        kept += [image] * (size == 2)
        padded = np.pad(image, [(margin, margin)] * 2 + [(0, 0)], constant_values=64 * (size == 4))
        patches = sliding_window_view(padded, weights.shape[1:])[::stride, ::stride, 0]
        sums = np.tensordot(patches, np.float64(weights), [(2, 3, 4), (1, 2, 3)])
        image = np.floor(np.clip(np.float32(sums) * gains + biases, 0, 127))
        if size == 1 and kept:
            image = np.minimum(kept.pop() + image.repeat(2, 0).repeat(2, 1), 127)
    return image


def test_the_network_is_exact(core, random):
    layers, image = random_layers(random), random.integers(-63, 64, (WINDOW, WINDOW, 8), np.int8)
    answers = core.RoadNetwork(layers).run(image)
    assert len(np.unique(answers)) > 100
    assert_array_equal(answers, expected_answers(layers, image))


@pytest.mark.parametrize(
    ("weight", "gain"),
    [(127, 6e-5), (-128, -6e-5), (127, 3e38), (127, -3e38), (43, 2e-4), (44, 2e-4), (-44, -2e-4), (65, 1e-4)],
)
def test_the_largest_sums_do_not_overflow(core, random, weight, gain):
    layers = [(np.full_like(w, weight), np.full_like(g, gain), b) for w, g, b in random_layers(random)]
    image = np.full((WINDOW, WINDOW, 8), 63, np.int8)
    with np.errstate(over="ignore"):
        assert_array_equal(core.RoadNetwork(layers).run(image), expected_answers(layers, image))


@pytest.mark.parametrize(
    "plan",
    [
        [],
        [(4, 16)],
        [(3, 16), (1, 16)],
        [(4, 16), (4, 16), (1, 16)],
        [(4, 24), (1, 16)],
        [(4, 16), (5, 16), (1, 16)],
        [(4, 16), (1, 32)],
        [(4, 16), (1, 16), (1, 16)],
        [(4, 16), (2, 16), (1, 16)],
        [(4, 16), (2, 16), (1, 32), (1, 16)],
        [(4, 16), *[(2, 16)] * 4, *[(1, 16)] * 5],
    ],
)
def test_layers_that_do_not_fit_are_refused(core, random, plan):
    with pytest.raises(ValueError, match="layer"):
        core.RoadNetwork(random_layers(random, plan))


@pytest.mark.parametrize("side", [32, 192])
def test_scores(core, random, count, side):
    places, _, labels, *_ = scan(random, count, side)
    answers = random.integers(0, 128, (72, 72, 16), np.uint8)
    split, scores = core.road_scores(places, labels, side, answers)
    field = answers.reshape(72, 72, 4, 4).transpose(0, 2, 1, 3).reshape(288, 288)
    odds = (field[tuple(half_cells(places, side).clip(0, 287))] - 63.5) / 8
    assert_allclose(scores, (labels == 1) / (1 + np.exp(-odds)), rtol=1e-6)
    assert_array_equal(split, labels + ((labels == 1) & (odds < 0)))


def test_cells_of_road(core, random, count):
    rows, answers = (
        np.float32(random.normal(0, 15, (4, count))),
        random.integers(0, 128, (72, 72, 16), np.uint8),
    )
    at = random.integers(0, answers.size, count, np.int32)
    kept, found = core.road_cells(rows, at, answers, 20, 5, 0.5)
    ranges = np.hypot(*rows[:2])
    road = (answers.take(at) >= 64) & (ranges < 20) & (np.abs(rows[2]) < 5 + ranges / 2)
    assert found == road.sum()
    assert_array_equal(kept, [*rows[:3], rows[3] * road])


@pytest.mark.parametrize("position", range(6))
def test_arrays_of_other_sizes_are_refused(core, random, position):
    arguments = scan(random, 100, 32)
    arguments[position] = arguments[position][:-1]
    with pytest.raises(ValueError, match=r"each point|square"):
        core.road_inputs(*arguments)
