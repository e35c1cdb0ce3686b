"""The compiled loops, against SciPy and on input that is awkward for them."""

import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator

from roadplane._native import core
from roadplane.detection.terrain import ground
from roadplane.detection.terrain.options import TerrainOptions


def as_vertices(points):
    return np.column_stack([points, np.zeros((len(points), 4))])


def run(points):
    vertices = ground.find(core.terrain_cells(points, 1.0), TerrainOptions())
    return vertices, *core.terrain_labels(points, 1.0, vertices)


@pytest.mark.parametrize("width", [10, 1000])
def test_the_surface_is_linear_over_delaunays_triangles(width):
    random = np.random.default_rng(0)
    points, places = random.uniform(0, width, (3000, 3)), random.uniform(0.1 * width, 0.9 * width, (3000, 2))
    expected = LinearNDInterpolator(points[:, :2], points[:, 2])(places)
    found = core.terrain_elevations(places, as_vertices(points), 1e3)
    assert np.isclose(found, expected).mean() > 0.95  # all but slivers, and near ties


def test_beyond_the_triangles_the_nearest_vertex_counts():
    random = np.random.default_rng(0)
    points, angles = random.uniform(-10, 10, (500, 3)), random.uniform(0, 7, 500)
    places = 20 * np.column_stack([np.cos(angles), np.sin(angles)])
    gaps = np.linalg.norm(places[:, None] - points[:, :2], axis=2)
    expected = np.where(gaps.min(axis=1) < 9, points[gaps.argmin(axis=1), 2], np.nan)
    np.testing.assert_array_equal(core.terrain_elevations(places, as_vertices(points), 9), expected)


@pytest.mark.parametrize("seed", range(40))
def test_lines_grids_circles_and_duplicates_give_the_same_bits_in_any_order(seed):
    random = np.random.default_rng(seed)
    count = int(random.choice([0, 1, 2, 3, 20, 600]))
    t, step = random.uniform(0, 60, (2, count)), random.choice([1e-4, 0.5, 1, 5])
    shapes = [t, [t[0], 0 * t[0]], [t[0], t[0]], 30 * np.array([np.cos(t[0]), np.sin(t[0])]), 0 * t]
    xy = np.round(np.array(shapes[seed % 5]) / step) * step + random.choice([0, -4e9])
    points = np.column_stack([*xy, random.choice([0.1, 0.2, 3, 1e9], count, p=[0.6, 0.3, 0.09, 0.01])])
    answers = run(points)
    assert set(answers[1]) <= {0, 1}
    vertices, labels, heights = run(points[::-1])
    for found, expected in zip(answers, (vertices, labels[::-1], heights[::-1]), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e5])
def test_a_tile_that_is_not_finite_or_too_wide_is_refused(bad):
    with pytest.raises(ValueError, match="tile must"):
        core.terrain_elevations(np.zeros((1, 2)), as_vertices([[0, 0, 0], [bad, 0, 0]]), 1.0)
