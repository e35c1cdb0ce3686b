"""`find_terrain` on generated maps, whose ground is known."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane import NoGroundError
from roadplane._native import core
from roadplane.detection.terrain import Tiling, facades, find_terrain
from roadplane.detection.terrain.squares import Squares
from roadplane.detection.terrain.surface import BAND

GRID = np.array([456e3, 543e4, 115])


def hills(x, y):
    return 5 * np.sin(x / 40) * np.cos(y / 55)


def town(width, density, seed=0, shape=hills):
    """Points with houses and tree crowns among them, and which are ground."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(-width / 2, width / 2, (2, round(density * width**2)))
    crowns = (random.random(len(x)) < 0.1) * random.uniform(1, 9, len(x))
    above = np.where((x % 40 < 15) & (y % 50 < 20), 8, crowns)
    return np.column_stack([x, y, shape(x, y) + random.normal(0, 0.02, len(x)) + above]) + GRID, above == 0


def agreement(points, ground, **options):
    return ((find_terrain(points, **options).labels == 1) == ground).mean()


@pytest.mark.parametrize(
    ("width", "density"), [(400, 0.1), (200, 1), (50, 5), (120, 5), (45, 100), (8, 3000)]
)
def test_any_density(width, density):
    assert agreement(*town(width, density)) > 0.99


def test_the_surface_is_the_true_one():
    points, _ = town(120, 4)
    found = find_terrain(points)
    places = np.random.default_rng(1).uniform(-58, 58, (2000, 2))
    errors = np.abs(found.surface.z_at(places + GRID[:2]) - GRID[2] - hills(*places.T))
    assert np.median(errors) < 0.03
    assert np.quantile(errors, 0.99) < 0.3
    np.testing.assert_allclose(found.surface.height_of(points), found.heights, atol=1e-4)
    assert np.isnan(found.surface.z_at([GRID[:2] + 100, GRID[:2] + 1e5, [np.nan, 0]])).all()


def test_a_dense_surface_keeps_its_kerb_and_its_camber():
    random = np.random.default_rng(0)
    xy = random.uniform(-15, 15, (90_000, 2))
    from_kerb = np.abs(xy @ [0.8, 0.6]) - 4
    z = np.where(from_kerb > 0, 0.15, -0.03 * from_kerb)
    found = find_terrain(np.column_stack([xy, z + random.normal(0, 0.005, len(z))])).surface.z_at(xy)
    assert np.quantile(np.abs(found - z)[np.abs(from_kerb) > 0.6], 0.999) < 0.025


def test_the_surface_pickles_and_is_read_only():
    points, _ = town(40, 2)
    surface = find_terrain(points).surface
    copy = pickle.loads(pickle.dumps(surface))
    np.testing.assert_array_equal(copy.z_at(points[:, :2]), surface.z_at(points[:, :2]))
    assert not any(vertices.flags.writeable for _, vertices in copy.tiles + surface.tiles)


def test_order_layout_and_invalid_points_change_nothing():
    points, _ = town(60, 8)
    points = (points - GRID).round(2).astype(np.float32)  # with many ties
    expected = find_terrain(points)
    bad = np.array([[0, 0, 0], [np.nan, 1, 1], [1, 1, np.inf], [1e12, 1, 1]], np.float32)
    order = np.random.default_rng(0).permutation(len(points) + len(bad))
    found = find_terrain(np.asfortranarray(np.vstack([points, bad])[order]))
    back = np.argsort(order)
    np.testing.assert_array_equal(found.labels[back], [*expected.labels, *[255] * 4])
    np.testing.assert_array_equal(found.heights[back], [*expected.heights, *[np.nan] * 4])


def test_another_unit_gives_heights_in_metres():
    points, _ = town(60, 2)
    metric, feet = find_terrain(points), find_terrain(points / 0.3048, 0.3048)
    np.testing.assert_allclose(feet.heights, metric.heights, atol=1e-3)
    np.testing.assert_allclose(
        feet.surface.z_at(points[:9, :2] / 0.3048), metric.surface.z_at(points[:9, :2]) / 0.3048
    )


def test_borders_leave_no_seams():
    points, _ = town(400, 0.5)
    whole, cut = find_terrain(points), find_terrain(points, tiling=Tiling((37, 71), 256))
    assert len(whole.surface.tiles) == 1 < len(cut.surface.tiles)
    assert (whole.labels != cut.labels).mean() < 1e-4
    assert (np.abs(whole.heights - cut.heights) > 0.01).mean() < 1e-3


@pytest.mark.parametrize("apart", [70, 300, 2000, 1e6])
def test_two_places_and_strays(apart):
    points, ground = town(60, 2)
    strays = GRID + np.array([[5e4, 0, 0], [0, -3e6, 50], [-200, 0, -40], [3, 3, -500], [4, 4, 900]])
    found = find_terrain(np.vstack([points, points + np.array([apart, 0, 6]), strays]))
    assert ((found.labels[:-5] == 1) == np.tile(ground, 2)).mean() > 0.99
    assert not found.labels[-5:].any()
    assert np.isfinite(found.heights).all()


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
@pytest.mark.parametrize(("count", "width"), [(30, 1), (2000, 3), (20_000, 3), (3000, 100)])
def test_bare_ground_is_all_ground(count, width, noise):
    random = np.random.default_rng(0)
    points = np.column_stack([random.uniform(0, width, (count, 2)), random.normal(-1, noise, count)])
    assert (find_terrain(points).labels == 1).mean() > 0.96


@pytest.mark.parametrize("draw", ["uniform", "normal"])
@pytest.mark.parametrize(
    ("count", "width"), [(2000, 10), (5000, 100), (20_000, 10), (50_000, 20), (50_000, 300), (9, 5), (0, 1)]
)
def test_a_volume_of_noise_is_refused(count, width, draw):
    random = np.random.default_rng(0)
    points = random.uniform(0, 1, (count, 3)) if draw == "uniform" else random.normal(0, 0.25, (count, 3))
    with pytest.raises(NoGroundError):
        find_terrain(points * width)


def test_scipy_is_not_loaded():
    code = (
        "import sys, numpy as np; from roadplane.detection.terrain import find_terrain;"
        "find_terrain(np.random.rand(999, 3) * [9, 9, 0]).surface.z_at([[1, 1]]);"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("density", [0.2, 1, 4])
def test_every_kind_of_land(landscape, kind, density):
    points, ground = landscape(kind, density=density, seed=1)
    found = find_terrain(points + GRID).labels == 1
    assert found[ground].mean() > (0.9 if kind == "terraces" else 0.99)
    if kind != "bridge":
        assert found[~ground].mean() < 0.03
    elif density >= 1:  # its ends are less than a wall's height over the banks
        assert found[~ground & (np.abs(points[:, 0]) < 8)].mean() < 0.1


@pytest.mark.parametrize(("width", "density"), [(160, 1), (80, 10), (25, 400)])
def test_low_outliers(width, density):
    points, ground = town(width, density, seed=2)
    random = np.random.default_rng(0)
    low = ground & (random.random(len(points)) < 0.01)
    points[low, 2] -= random.uniform(0.7, 12, low.sum())
    found = find_terrain(points).labels == 1
    assert found[ground & ~low].mean() > 0.99
    assert found[low].mean() < 0.1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("length", "width", "height"), [(0.5, 0.5, 0.12), (1.2, 1, 0.15), (1.75, 0.45, 0.25), (1.5, 1.5, -0.2)]
)
def test_low_things_on_a_dense_street(length, width, height, seed):
    random = np.random.default_rng(seed)
    x, y = random.uniform(-8, 8, (2, 60_000))
    at = random.uniform(-1, 1, 2)
    thing = (np.abs(x - at[0]) < length / 2) & (np.abs(y - at[1]) < width / 2)
    z = 0.05 * x + 0.12 * (y > 4.3) + height * thing + random.normal(0, 0.01, len(x))
    found = find_terrain(np.column_stack([x, y, z]))
    assert (found.labels[thing] == 0).mean() > 0.9
    assert np.median(found.heights[thing]) == pytest.approx(height, abs=0.025)
    assert found.labels[~thing].mean() > 0.998  # the kerb too
    assert find_terrain(np.column_stack([x, y, z]), clearance=0.4).labels.all()


def test_real_maps(data):
    roof = roadplane.read(data / "cases/scenes/airborne_factory_roof.pcd")
    assert agreement(roof.points, roof.fields["truth"] > 0) > 0.995
    stairs = roadplane.read(data / "cases/scenes/stairs_height_map.pcd")
    found = roadplane.detect(stairs)
    assert found.ground.mean() > 0.9
    assert found.plane.normal[2] > np.cos(np.radians(3))
    assert min(abs(found.plane.distance(np.array([[2, 0.7, 0.59], [4.3, 0.7, 1.27]])))) < 0.05
    street = roadplane.read(data / "formats/amsterdam_ahn_airborne.laz")
    assert agreement(street.points, street.fields["classification"] == 2) > 0.99


@pytest.mark.parametrize(
    ("density", "share", "top"), [(1, 0.1, 20), (10, 0.03, 20), (10, 0.1, 3), (50, 0.05, 3)]
)
def test_ground_under_thick_scrub_is_not_noise(density, share, top):
    random = np.random.default_rng(0)
    points = random.uniform(0, [50, 50, top], (density * 2500, 3))
    ground = random.random(len(points)) < share
    points[ground, 2] = random.normal(0, 0.05, ground.sum())
    assert find_terrain(points).labels[ground].mean() > 0.9


@pytest.mark.parametrize("rise", [0.7, 2])
@pytest.mark.parametrize("width", [4, 12, 60])
@pytest.mark.parametrize("slope", [0, 0.25])
def test_the_plane_is_a_landing_and_does_not_slant_down_the_stairs(width, rise, slope):
    random = np.random.default_rng(0)
    x, y = random.uniform(-width / 2, width / 2, (2, 30_000))
    z = slope * x if slope else rise * np.clip(np.round(x / width * 16) / 4 + 0.5, 0, 1)
    points = np.column_stack([x, y, z + random.normal(0, 0.01, len(x))]) + GRID
    found = roadplane.detect(points).plane
    assert np.degrees(abs(np.arccos(found.normal[2]) - np.arctan(slope))) < 3
    assert (abs(found.distance(points)) < 0.1).mean() > 0.35


@pytest.mark.parametrize("noise", [0.01, 0.03])
def test_the_foot_of_a_wall_is_not_ground(noise):
    random = np.random.default_rng(0)
    floor = np.column_stack([random.uniform(0, 12, (30_000, 2)), random.normal(0, noise, 30_000)])
    along, z = random.uniform(0, [12, 2], (40_000, 2)).T
    wall = np.column_stack([along, 5 + along / 3 + random.normal(0, 0.01, len(z)), z])
    found = find_terrain(np.vstack([floor, wall])).labels
    assert found[: len(floor)].mean() > 0.99
    assert found[len(floor) :][(z > 2.5 * noise + 0.03) & (z < 0.15)].mean() < 0.1


def test_the_road_under_a_passing_cars_trail_stays_ground():
    random = np.random.default_rng(0)
    road = np.column_stack([random.uniform(0, 8, (60_000, 2)), random.normal(0, 0.02, 60_000)])
    trail = random.uniform([0, 3, 0.25], [8, 5, 1.5], (6000, 3))
    found = find_terrain(np.vstack([road, trail])).labels
    assert found[: len(road)][abs(road[:, 1] - 4) < 1].mean() > 0.99
    assert not found[len(road) :].any()


@pytest.mark.parametrize("turn", [0, 20, 45])
@pytest.mark.parametrize(("lowest_seen", "density"), [(0.6, 200), (1.2, 200), (1.2, 8)])
def test_a_wall_whose_foot_is_hidden_is_not_ground(lowest_seen, density, turn):
    random = np.random.default_rng(0)
    street = np.column_stack([random.uniform([0, -8], [60, 0], (20_000, 2)), random.normal(0, 0.02, 20_000)])
    along, z = random.uniform([0, lowest_seen], [60, lowest_seen + 4], (240 * density, 2)).T
    wall = np.column_stack([along, random.normal(9, 0.02, len(z)), z])
    turned = Rotation.from_euler("z", turn, degrees=True).apply(np.vstack([street, wall]))
    terrain = find_terrain(turned + GRID)
    found = terrain.labels
    assert np.median(np.abs(terrain.heights[len(street) :] - z)) < 0.1
    assert found[: len(street)].mean() > 0.999
    assert found[len(street) :][z < lowest_seen + 0.1].mean() < 0.1


def street(random, grade=0.0):
    x, y = random.uniform([0, -8], [60, 0], (20_000, 2)).T
    return np.column_stack([x, y, grade * y + random.normal(0, 0.02, len(x))])


@pytest.mark.parametrize("turn", [0, 30])
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(("away", "lowest_seen"), [(5, 1.2), (20, 1.5), (45, 1), (80, 2)])
def test_rows_on_a_far_wall_stand_on_the_streets_level(away, lowest_seen, rows, turn):
    random = np.random.default_rng(0)
    near = np.column_stack(
        [random.uniform(0, 60, 20_000), np.full(20_000, -20), random.uniform(1, 5, 20_000)]
    )
    far = np.array([[x, away, lowest_seen + row] for x in np.arange(10, 50, 0.3) for row in range(rows)])
    points = np.vstack([street(random), near, far + random.normal(0, 0.02, far.shape)])
    terrain = find_terrain(Rotation.from_euler("z", turn, degrees=True).apply(points) + GRID)
    assert terrain.labels[:20_000].mean() > 0.999
    assert not terrain.labels[-len(far) :].any()
    np.testing.assert_allclose(terrain.heights[-len(far) :], far[:, 2], atol=0.15)


@pytest.mark.parametrize("grade", [-0.15, 0, 0.05, 0.15])
@pytest.mark.parametrize("beyond", ["rings", "sparse survey"])
def test_thin_ground_beyond_a_street_stays_ground(beyond, grade):
    random = np.random.default_rng(0)
    wall = np.column_stack(
        [random.uniform(0, 60, 20_000), np.full(20_000, -20), random.uniform(4, 8, 20_000)]
    )
    x, y = random.uniform(0, [60, 150], (1800, 2)).T
    if beyond == "rings":
        y = random.choice([2, 4.5, 7.5, 12, 17, 26], len(x))
    land = np.column_stack([x, y, grade * y + random.normal(0, 0.02, len(x))])
    assert find_terrain(np.vstack([street(random, grade), wall, land]) + GRID).labels[-len(x) :].mean() > 0.98


@pytest.mark.parametrize("density", [0.1, 0.3, 1, 4])
def test_sparse_woods_and_their_borders_are_not_taken_for_walls(landscape, density):
    points, _ = landscape("forest", density=density)
    cells = core.terrain_cells(points, 1.0)
    vertices = np.column_stack([cells[:, :3], np.ones((len(cells), 4))])
    facades.discount(cells, Squares(cells, 1.0), vertices, np.ones(len(cells), bool))
    assert (vertices[:, BAND] == 0).mean() < 0.002


@pytest.mark.parametrize(("top", "height", "side"), [(1, 3, 0.8), (3, 3, 0.8), (6, 3, 0.8), (1, 1.5, 0.5)])
def test_a_narrow_dyke_in_a_sparse_survey_is_ground(top, height, side):
    random = np.random.default_rng(0)
    x, y = 2.5 * (np.indices((80, 80)).reshape(2, -1) + random.uniform(-0.2, 0.2, (2, 6400))) - 100
    z = np.clip(height - side * (np.abs(0.9 * x + 0.43 * y + 10 * np.sin(y / 40)) - top / 2), 0, height)
    assert find_terrain(np.column_stack([x, y, z + random.normal(0, 0.05, 6400)])).labels[z > 0].mean() > 0.9


@pytest.mark.parametrize("density", [0.3, 2])
@pytest.mark.parametrize("turn", [0, 12, 30, 45])
@pytest.mark.parametrize("width", [12, 35, 60])
def test_a_bridge_of_any_width_and_bearing_is_not_ground(width, turn, density):
    random = np.random.default_rng(0)
    x, y = random.uniform(-80, 80, (2, round(density * 160**2)))
    on_deck, cutting = np.abs(y) < width / 2, np.clip(np.abs(x) - 10, 0, 9) / 1.5
    points = np.column_stack([x, y, np.where(on_deck, 6, cutting) + random.normal(0, 0.02, len(x))])
    found = find_terrain(Rotation.from_euler("z", turn, degrees=True).apply(points) + GRID).labels
    assert found[on_deck & (np.abs(x) < 8)].mean() < (0.1 if density > 1 else 0.3)
    assert found[~on_deck | (np.abs(x) > 22)].mean() > 0.98


@pytest.mark.parametrize("density", [0.3, 2])
@pytest.mark.parametrize("skew", [25, 50, 90])
def test_a_busy_motorways_bridge_over_a_skewed_way_is_not_ground(skew, density):
    random = np.random.default_rng(skew)
    x, y = random.uniform(-90, 90, (2, round(density * 180**2)))
    across = np.abs(y * np.cos(np.radians(skew)) + x * np.sin(np.radians(skew)))
    bank = np.clip(7 - (np.abs(y) - 13) / 2, 0, 7) * ((across > 8) | (np.abs(y) < 13))
    lorries = 3 * ((x % 25 < 10) & (np.abs(np.abs(y) - 6) < 1.2))
    points = np.column_stack([x, y, bank + lorries + random.normal(0, 0.02, len(x))])
    found = find_terrain(Rotation.from_euler("z", 17, degrees=True).apply(points) + GRID)
    deck = (across < 6) & (np.abs(y) < 13) & (lorries == 0)
    assert found.labels[deck].mean() < 0.15
    assert np.median(found.heights[deck]) == pytest.approx(7, abs=1)
    assert found.labels[(across > 16) & (lorries == 0)].mean() > 0.98


@pytest.mark.parametrize("turn", [0, 20, 45])
@pytest.mark.parametrize("shape", ["corner", "bays"])
def test_the_corner_of_a_quay_is_no_bridge(shape, turn):
    x, y = np.random.default_rng(0).uniform(-80, 80, (2, 25_000))
    top = (x < 20) & (y < 20) if shape == "corner" else x < 8 * np.sin(y / 10)
    points = Rotation.from_euler("z", turn, degrees=True).apply(np.column_stack([x, y, 4.0 * top]))
    assert find_terrain(points + GRID).labels[top].mean() > 0.97


@pytest.mark.parametrize("corner", [(0, 0), (140, -120)])
def test_a_wide_low_roof_is_found_across_the_borders_of_tiles(corner):
    x, y = 2 * np.indices((220, 220)).reshape(2, -1) - 219.5
    roof = (np.abs(x) < 180) & (np.abs(y) < 180)
    found = find_terrain(np.column_stack([x, y, 4.0 * roof]), tiling=Tiling(corner, 512)).labels
    assert found[roof].mean() < 0.01
    assert found[~roof].mean() > 0.99


def test_few_walls_of_a_real_vehicles_map_are_ground(data):
    found = roadplane.detect(roadplane.read(data / "cases/frames/slam_map_inverted.pcd")).ground
    truth = np.load(data / "cases/frames/slam_map_inverted.truth.npy").astype(bool)
    assert found[truth].mean() > 0.94
    assert found[~truth].mean() < 0.052
