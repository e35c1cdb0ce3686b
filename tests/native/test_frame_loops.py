"""The loops that find a scan's frame and plane, against NumPy, on every build."""

import numpy as np
import pytest

from roadplane.detection.frame import features, plane
from roadplane.geometry import level_axes


def drawn_points(core, points, wanted=300, reach=np.inf):
    rows, centre, *_ = core.draw_sample(points, wanted, reach, 0.5, 1.0, 0.0, 100)
    return rows.T + np.array(centre)


def tilted_ground(random, count, clutter=0.0):
    """(3, n) on a plane 1.7 m under the origin, with a share raised over it; and that plane."""
    normal = np.array([0.08, -0.05, 1]) / np.linalg.norm([0.08, -0.05, 1])
    points = random.uniform(-20, 20, (count, 3))
    heights = (random.random(count) < clutter) * random.uniform(0.3, 2, count)
    points += np.outer(heights - points @ normal - 1.7, normal)
    return np.ascontiguousarray(points.T, np.float32), [*normal, 1.7]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sample_is_of_the_valid_points_within_reach(core, random, count, lay_out, dtype):
    points = random.normal(0, 10, (count, 3)).astype(dtype)
    points[::5] = np.resize([(np.nan, 1, 1), (0, 0, 0), (1, np.inf, 1), (1, 1, 2e10)], points[::5].shape)
    ranges = np.linalg.norm(np.float64(points), axis=1)
    kept = points[(ranges > 0) & (ranges < 25)]
    column = lay_out(random.random((count, 3), np.float32))[:, 1]
    *drawn, copy = core.draw_sample(lay_out(points), 300, 25, 0.5, 2.0, 0.1, 20, column)
    rows, centre, origin, spread, valid, on_shell = drawn
    assert np.array_equal(copy, column) and not np.shares_memory(copy, column)
    assert valid == len(kept)
    assert rows.shape[1] == valid if valid <= 300 else 160 < rows.shape[1] < 350
    if valid:
        out = np.linalg.norm(rows.T - origin, axis=1)
        assert np.allclose(origin, -2 * np.array(centre))
        assert on_shell == np.sum(out > 0.9 * out.max())
        faded = kept * np.maximum(1 - np.sum(kept**2, axis=1, keepdims=True) / 20**2, 0) * 2048 / 20
        moments = (faded.T @ faded)[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        assert spread == pytest.approx(moments, rel=1e-5, abs=2 * valid)
        assert np.abs((rows.T / 2 + centre)[:, None] - kept).max(axis=2).min(axis=1).max() < 1e-5


def test_order_repeats_and_other_axes_draw_the_same_points(core, random):
    points = random.normal(0, 10, (5000, 3)).astype(np.float32)
    expected = drawn_points(core, points)
    assert np.array_equal(drawn_points(core, random.permutation(points)), expected)
    assert np.allclose(drawn_points(core, points.repeat(2, axis=0), 600), expected, atol=1e-5)
    signs = np.array([-1, 1, -1], np.float32)
    assert np.allclose(
        drawn_points(core, points[:, [1, 2, 0]] * signs), expected[:, [1, 2, 0]] * signs, atol=1e-5
    )


def test_a_lattice_is_drawn_evenly(core):
    lattice = np.stack(np.meshgrid(*[np.arange(1, 129) / 4] * 2, [-1.5]), axis=-1).reshape(-1, 3)
    counts = np.histogram2d(*drawn_points(core, lattice, 2000).T[:2], bins=4)[0]
    assert np.abs(counts - counts.mean()).max() < 4 * np.sqrt(counts.mean())


def test_the_centre_is_not_moved_by_far_points(core, random):
    points = np.vstack([random.normal([5e5, 5e6, 99], 3, (450, 3)), random.normal(0, 1e6, (50, 3))])
    assert core.draw_sample(points, 500, np.inf, 0.5, 1.0, 0.0, 100)[1] == pytest.approx(
        [5e5, 5e6, 99], abs=1
    )


def test_radii_are_quantiles(core, random):
    rows, shares = random.lognormal(0, 2, (3, 2001)).astype(np.float32), [0.02, 0.5, 0.9, 0.998]
    expected = np.quantile(np.linalg.norm(rows.T - [1, 2, 3], axis=1), shares, method="inverted_cdf")
    assert core.radii_about(rows, (1, 2, 3), shares) == pytest.approx(expected, rel=0.02)


def test_thinning_is_the_correlation_of_gaps_with_range(core, random):
    rows = (random.normal(size=(3, 400)) * random.lognormal(1, 1, 400)).astype(np.float32)
    apart = np.linalg.norm(rows[:, :100, None] - rows[:, None], axis=0)
    gaps, places = np.log(np.sort(apart, axis=1)[:, 1]), [(0, 0, 0), (30, 0, 0)]
    expected = [np.corrcoef(gaps, np.log(np.linalg.norm(rows.T[:100] - at, axis=1)))[0, 1] for at in places]
    mean, deviation, *found = core.thinning_about(rows, places, 100, 400)
    assert found == pytest.approx(expected, abs=0.03)
    assert (mean, deviation) == pytest.approx(np.array([gaps.mean(), gaps.std()]) / np.log(2), abs=0.06)


def test_area_counts_each_voxel_once(core, random):
    rows, true = tilted_ground(random, 300, clutter=0.4)
    crowded = np.hstack([rows, rows[:, :1].repeat(500, axis=1)])
    expected = np.mean(np.abs(true[:3] @ rows + true[3]) < 0.2)
    assert core.area_on_plane(crowded, 800, true, 0.2, 0.6) == pytest.approx(expected, abs=0.02)


def test_underfoot_is_ground_without_walls_ceiling_or_own_roof(core, random, axes):
    ground = random.uniform([-15, -15, -1.7], [15, 15, -1.69], (2000, 3))
    ground = ground[np.hypot(*ground.T[:2]) > 3]
    wall = random.uniform([8, -5, -1.7], [8.02, 5, 0], (2500, 3))
    roof = random.uniform([-1, -1, -0.2], [1, 1, -0.2], (200, 3))
    ceiling = random.uniform([-20, -20, 1], [20, 20, 1], (500, 3))
    rows = np.ascontiguousarray((np.vstack([ground, wall, roof, ceiling]) @ axes + 4).T, np.float32)
    found = core.find_underfoot(rows, (4, 4, 4), level_axes([*axes[2], 0]), 0.1, True)
    x, y, z = axes @ np.transpose(level_axes([*axes[2], 0])) @ found
    assert len(z) > 300
    assert z.max() < -1.6
    assert not np.any((np.abs(x - 8) < 0.1) & (np.abs(y) < 4.5))


def test_the_fit_is_of_the_near_ground_where_more_cells_lie_on_a_far_slope(each_build, random):
    rows, true = tilted_ground(random, 900)
    rows[2] += 0.1 * (rows[0] > 0) * np.maximum(np.hypot(*rows[:2]) - 10, 0)
    rows[2] -= 0.1 * (rows[0] < 0) * np.maximum(np.hypot(*rows[:2]) - 10, 0)
    assert np.mean(np.abs(true[:3] @ rows + true[3]) < 0.05) < 0.3
    assert plane.fit(rows, near_share=0.15) == pytest.approx(true, abs=0.005)


def test_the_fit_ignores_what_stands_on_the_plane(each_build, random):
    rows, true = tilted_ground(random, 500, clutter=0.3)
    assert plane.fit(rows) == pytest.approx(true, abs=0.003)
    assert plane.fit(rows[:, :4].copy()) is None


def test_a_refit_nears_weighted_total_least_squares(core, random):
    rows, true = tilted_ground(random, 301, clutter=0.2)
    priors, start = random.random(301, np.float32), np.add(true, [0.002, 0, 0, 0.05])
    weights = priors / (1 + ((start[:3] @ rows + start[3]) / 0.2) ** 2) ** 2
    normal = np.linalg.eigh(np.cov(rows, aweights=weights))[1][:, 0]
    expected = np.sign(normal[2]) * np.append(normal, -normal @ np.average(rows, 1, weights))
    assert core.refit_plane(np.vstack([rows, priors]), start.tolist(), [0.2]) == pytest.approx(
        expected, abs=1e-4
    )


def test_a_plane_is_scored_by_the_shares_of_its_cells_on_under_and_over_it(each_build, random, axes):
    level, level_plane = tilted_ground(random, 4000)
    level[2] += np.resize(np.float32([0, 0, 0, 0, 0, 0, 0, -1, 1, 1]), 4000)
    fitted = plane.Underfoot(level, axes.tolist(), (1, 2, 3)).scored(level_plane)
    assert (fitted.closeness, fitted.under, fitted.over) == pytest.approx((0.7, 0.1, 0.2), abs=0.015)
    on_it = level[:, ::10].T @ axes + (1, 2, 3)
    assert on_it @ fitted.plane[:3] + fitted.plane[3] == pytest.approx(0, abs=1e-5)


def weighed(core, rows, zoom=1):
    counts = core.weigh_plane(
        np.ascontiguousarray(rows, np.float32), (0, 0, 0), np.eye(3), zoom, 1.7, features.LAYERING
    )
    return dict(zip(features.COUNTS, counts, strict=True))


def test_a_raised_way_runs_through_the_sensors_foot_and_the_land_below_it_does_not(core, random):
    x, y = random.uniform(-15, 15, (2, 9000))
    rows = np.array([x, y, np.where(np.abs(y) < 1.5, 0, -1)])[:, np.hypot(x, y) > 3]
    way, land = weighed(core, rows), weighed(core, rows + np.array([[0], [0], [1]]))
    assert way["sectors"] == land["sectors"] == 64
    # From 3 m out, a way 3 m wide takes a third of the directions.
    assert 0.2 < way["through"] <= way["begun"] < 0.4
    assert 0.6 < way["sunken"] < 0.8
    assert land["sunken"] == 0
    assert way["width"] == pytest.approx(3 / 12**0.5, abs=0.2)


def test_each_layer_has_its_share_of_the_points(core, random, count):
    count += 1
    rows = np.float32(random.normal(size=(3, count)) * [[10], [10], [1]] * random.lognormal(0, 1.5, count))
    found, ranges, heights = weighed(core, rows, zoom=2), 2 * np.hypot(*rows[:2]), 2 * rows[2]
    layers = sum(heights > top[0] + top[1] * ranges for top in features.LAYERS.values() if top)
    expected = np.bincount(layers, minlength=len(features.LAYERS)) / count
    assert [found[name] for name in features.LAYERS] == pytest.approx(expected, abs=1e-6)
    assert found["under the eye"] == pytest.approx(np.mean(heights < 1.7))
    assert found["deep"] <= found["open cells"] <= found["touched cells"] <= found["held cells"] <= count
    assert found["open"] <= found["on"] + 1e-6


def test_a_sensor_sees_over_what_stands_and_under_what_hangs(core, random):
    def counts(bottom, top):
        box = random.uniform([6, -2, bottom], [6.1, 2, top], (300, 3))
        wall = random.uniform([20, -8, -5], [20, 8, 9], (1500, 3))
        met_at = 1.7 + (wall[:, 2] - 1.7) * 6 / 20
        seen = wall[(met_at > 0) & (met_at < 2.6) & ((met_at < bottom) | (met_at > top))]
        found = weighed(core, rows := np.vstack([box, seen]).T)
        return found["standing"] * rows.shape[1], found["hanging"] * rows.shape[1]

    (stands, stands_as_hanging), (hangs_as_standing, hangs) = counts(0, 1.2), counts(1.2, 2.6)
    assert min(stands, hangs) > 100
    assert max(stands_as_hanging, hangs_as_standing) < 10


def test_directions_are_those_of_a_rooms_sides(core, random, axes):
    walls = random.uniform(-5, 5, (1500, 3))
    walls[np.arange(1500), random.integers(0, 3, 1500)] = -5
    found = core.find_directions(np.ascontiguousarray((walls @ axes).T, np.float32), 0.05, 5)
    assert np.abs(np.array(found[:3]) @ axes.T).max(axis=0) == pytest.approx(1, abs=1e-3)


def test_a_dense_network_matches_numpy(core, random):
    values, layers = random.normal(size=7), [random.normal(size=shape) for shape in ((8, 19), (20, 3))]
    hidden = np.maximum(np.append(values / (np.abs(values) + 2), 1) @ layers[0], 0)
    network = core.Dense([2] * 7, [layer.ravel().tolist() for layer in layers])
    assert network.run(values.tolist()) == pytest.approx(np.append(hidden, 1) @ layers[1], abs=1e-4)
    with pytest.raises(ValueError, match="does not fit"):
        network.run([0.0] * 8)
