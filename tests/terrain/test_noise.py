"""Noise in a map: the ground survives it, it is marked, and nothing real is."""

import numpy as np
import pytest
import survey_trials as trials

import roadplane
from roadplane.detection.terrain import find_terrain


def detect(points, **options):
    return roadplane.detect(points, scene="map", **{"up": "z"} | options)


def village(density):
    """Points on a hillside with houses and round crowns, and which of them are ground."""
    random = np.random.default_rng(0)
    x, y = random.uniform(0, (50_000 / density) ** 0.5, (2, 50_000))
    crowns = (9 - (x % 17 - 8) ** 2 / 3 - (y % 19 - 9) ** 2 / 3) * (random.random(len(x)) < 0.7)
    above = np.where((x % 40 < 6) & (y % 30 < 9), 7, np.where(crowns > 5, crowns - random.random(len(x)), 0))
    z = 5 * np.sin(x / 40) * np.cos(y / 55) + above + random.normal(0, 0.02, len(x))
    return np.column_stack([x, y, z]), above == 0


def assert_survives(points, ground, name):
    points, moved = trials.NOISES[name](points, ground, np.random.default_rng(5))
    result = detect(points)
    assert result.ground[ground & ~moved].mean() > 0.98
    assert result.noise[moved].mean() > 0.9
    assert result.noise[~moved].mean() < 0.003
    assert not result.labels[result.noise].any()


@pytest.mark.parametrize("name", trials.NOISES)
@pytest.mark.parametrize("density", [8, 30, 300])
def test_the_ground_survives_noise_which_is_marked(density, name):
    assert_survives(*village(density), name)


@pytest.mark.parametrize("name", trials.NOISES)
def test_so_it_does_in_a_real_tile(data, name):
    scan = roadplane.read(data / "surveys/ign_77060_627755.laz")
    assert_survives(scan.points, scan.fields["classification"] == 2, name)


@pytest.mark.parametrize("density", [8, 30, 300])
def test_low_spray_over_open_ground_is_noise_but_lamps_and_thin_crowns_are_not(density):
    random, width = np.random.default_rng(0), (60_000 / density) ** 0.5
    ground = np.column_stack([random.uniform(0, width, (60_000, 2)), random.normal(0, 0.02, 60_000)])
    gap = density**-0.5
    lamp, crown = random.normal([3, 3, 7], gap / 2, (4, 3)), random.normal([3, 11, 9], 1.5 * gap, (25, 3))
    spray = random.uniform([width / 2, 0, 2.5], [width, width, 19], (30, 3))
    noise = detect(np.vstack([ground, lamp, crown, spray])).noise
    assert not noise[: -len(spray)].any()
    assert noise[-len(spray) :].mean() > 0.85


def test_noise_is_found_whichever_way_is_up_and_in_any_unit():
    points, moved = trials.in_the_air(*village(10), np.random.default_rng(5))
    assert detect(points[:, [1, 2, 0]] / 0.3048, up="y", unit="ft").noise[moved].mean() > 0.9


@pytest.mark.parametrize("has_spray", [False, True])
@pytest.mark.parametrize("density", [10, 40, 400])
def test_ditches_cellar_stairs_wires_and_tree_tops_are_not_noise(density, has_spray):
    random, width = np.random.default_rng(0), 30
    x, y = random.uniform(0, width, (2, density * width**2))
    ditch = np.clip(0.9 - 2 * np.abs(y - 5), 0, 0.7)
    stairs = (np.abs(y - 12) < 0.6) * (x < 14) * np.clip(np.ceil((x - 10) / 0.28), 0, None) * 0.17
    cone = np.clip(14 - 5 * np.hypot(x - 22, y - 22), 0, None) * random.uniform(0.6, 1, len(x))
    along = (
        np.cumsum(random.uniform(1, 4, (2, count := int(11 * density**0.5))), axis=1).ravel() / density**0.5
    )
    wires = np.column_stack([along, np.repeat([16, 26], count), 18 + (along - 15) ** 2 / 200])
    points = np.vstack([np.column_stack([x, y, cone - ditch - stairs]), wires])
    points += random.normal(0, 0.015, points.shape)
    spray = random.uniform([0, 0, 25], [width, width, 70], (has_spray * len(points) // 20, 3))
    noise = detect(np.vstack([points, spray])).noise
    for real in (ditch > 0, stairs > 0, cone > 9):
        assert noise[: len(x)][real].mean() < 0.05
    assert not noise[len(x) : len(points)].any()
    assert noise[len(points) :].sum() >= 0.9 * len(spray)


@pytest.mark.parametrize(("density", "share", "slope"), [(1, 0.1, 0.8), (10, 0.03, 1), (4, 0.05, 0.6)])
def test_steep_forest_is_classified(density, share, slope):
    random = np.random.default_rng(0)
    points = random.uniform(0, [60, 60, 20], (density * 3600, 3))
    ground = random.random(len(points)) < share
    points[ground, 2] = random.normal(0, 0.1, ground.sum())
    points[:, 2] += slope * np.abs(points[:, 0] - 30) + 2 * np.sin(points[:, 1] / 5)
    found = find_terrain(points)
    assert np.median(np.abs(found.heights[ground])) < 0.15
    assert found.labels[ground].mean() > 0.75


@pytest.mark.parametrize("step", [1, 10])
def test_real_steep_forest_is_classified(data, step):
    """PDAL's SMRF finds 8.8% of it to be ground."""
    points = roadplane.read(data / "cases/surveys/steep_forest_reunion.laz").points
    assert 0.07 < find_terrain(points[::step]).labels.mean() < 0.14


def test_a_small_plot_of_steep_forest_keeps_its_uphill_half(data):
    points = roadplane.read(data / "cases/surveys/steep_forest_reunion.laz").points
    whole, places = find_terrain(points).labels == 1, points[:, :2] - points[:, :2].min(axis=0)
    for corner in np.ndindex(3, 3):
        plot = (np.abs(places - 12.5 * np.add(corner, 1)) < 12.5).all(axis=1)
        assert find_terrain(points[plot]).labels[whole[plot]].mean() > 0.75


@pytest.mark.parametrize("density", [0.03, 0.003, 0.0005])
def test_a_sparse_survey_is_classified(density):
    random = np.random.default_rng(0)
    x, y = random.uniform(0, (4000 / density) ** 0.5, (2, 4000))
    crowns = (random.random(4000) < 0.2) * random.uniform(12, 30, 4000)
    found = find_terrain(np.column_stack([x, y, 20 * np.sin(x / 300) * np.cos(y / 410) + crowns])).labels
    assert found[crowns == 0].mean() > 0.95
    assert found[crowns > 0].mean() < 0.15


def test_a_real_sparse_survey_is_classified(data):
    scan = roadplane.read(data / "cases/surveys/thinned_survey.las")
    found, classes = detect(scan, classes="ignore").ground, scan.fields["classification"]
    assert found[classes == 2].mean() > 0.95
    assert found[classes == 5].mean() < 0.2
