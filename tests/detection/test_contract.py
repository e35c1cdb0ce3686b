"""What `detect` promises about its input and its result."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest

import roadplane
from roadplane.datasets.street import Sensor, Street, simulate

RANDOM = np.random.default_rng(0)
NOT_GROUND = {
    "a cube of noise": RANDOM.uniform(-20, 20, (20_000, 3)),
    "a small cube of noise": RANDOM.uniform(-1, 1, (2_000, 3)),
    "a ball of noise": RANDOM.normal(0, 10, (5_000, 3)),
    "a slab of noise": RANDOM.uniform([-40, -40, -2], [40, 40, 2], (20_000, 3)),
    "a line": np.outer(RANDOM.uniform(-30, 30, 5_000), [1, 0.5, 0.1]) + 1,
    "a noisy line": np.outer(RANDOM.uniform(-30, 30, 5_000), [1, 0, 0]) + RANDOM.normal(0, 0.02, (5_000, 3)),
    "one place": np.ones((500, 3)),
    "two places": np.repeat([[1.0, 2, 3], [9, 2, 3]], 300, axis=0),
}


@pytest.fixture(scope="module")
def cloud():
    scan = simulate(Street(), Sensor(columns=500)).scan
    points = np.column_stack([scan.points, scan.fields["intensity"]]).astype(np.float32)
    points.flags.writeable = False
    return points


def assert_same(found, expected):
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_array_equal(found.height, expected.height)
    np.testing.assert_array_equal(found.road_score, expected.road_score)
    assert found.plane.coefficients == expected.plane.coefficients


def test_the_result_is_as_documented(cloud):
    found = roadplane.detect(cloud)
    assert (found.labels.dtype, found.height.dtype, found.road_score.dtype) == (
        np.uint8,
        np.float32,
        np.float32,
    )
    assert found.labels.shape == found.height.shape == found.road_score.shape == (len(cloud),)
    assert set(np.unique(found.labels)) == {0, 1, 2}
    assert np.linalg.norm(found.plane.normal) == pytest.approx(1, abs=1e-12)
    np.testing.assert_array_equal(found.road, found.road_score > 0.5)
    assert not found.road_score[~found.ground].any()
    assert 0 <= found.road_score.min() <= found.road_score.max() <= 1
    assert 0.1 < found.support < 0.9
    assert_same(pickle.loads(pickle.dumps(found)), found)


def test_without_the_split_all_ground_is_label_one(cloud):
    found = roadplane.detect(cloud, road=False)
    assert set(np.unique(found.labels)) == {0, 1}
    assert found.road_score is None


def test_calls_keep_no_state_even_across_threads(cloud):
    clouds = [cloud, cloud[::2], cloud[::-1]] * 4
    expected = [roadplane.detect(one) for one in clouds[:3]] * 4
    with ThreadPoolExecutor(4) as pool:
        for found, alone in zip(pool.map(roadplane.detect, clouds), expected, strict=True):
            assert_same(found, alone)


def test_the_layout_in_memory_does_not_matter(cloud):
    packed = np.zeros(len(cloud), [("tag", "u1"), ("x", "f4"), ("y", "f4"), ("z", "f4"), ("intensity", "f4")])
    for column, name in enumerate(["x", "y", "z", "intensity"]):
        packed[name] = cloud[:, column]
    expected = roadplane.detect(cloud)
    for same in (packed, np.asfortranarray(cloud), cloud[::-1].copy()[::-1], cloud.astype(">f4")):
        assert_same(roadplane.detect(same), expected)


@pytest.mark.parametrize("method", ["dpcp", "psgm"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 7, 100_000])
def test_invalid_points_get_255_and_disturb_nothing(cloud, count, dtype, method):
    kinds = [(np.nan, 1, 1, 0), (1, np.inf, 1, 9), (1, 1, -np.inf, 0), (0, 0, 0, 5), (3e38, 1, 1, np.nan)]
    places = np.random.default_rng(1).integers(0, len(cloud), count)
    spoiled = np.insert(cloud.astype(dtype), places, np.resize(kinds, (len(places), 4)), axis=0)
    valid = np.insert(np.ones(len(cloud), bool), places, False)
    found, clean = (
        roadplane.detect(spoiled, method=method),
        roadplane.detect(cloud.astype(dtype), method=method),
    )
    np.testing.assert_array_equal(found.labels != 255, valid)
    assert np.isnan(found.height[~valid]).all()
    np.testing.assert_array_equal(found.labels[valid], clean.labels)
    assert found.plane.coefficients == pytest.approx(clean.plane.coefficients, abs=1e-5)


@pytest.mark.parametrize("repeats", [1, 10, 60])
@pytest.mark.parametrize("shift", [(1, 0, 1.75), (0.2, -0.4, 0.1)])
def test_no_returns_that_were_moved_with_the_cloud_change_little(cloud, shift, repeats):
    points = np.vstack([cloud[:, :3], np.zeros((repeats * len(cloud), 3))]) + shift
    found, clean = roadplane.detect(points, road=False), roadplane.detect(points[: len(cloud)], road=False)
    assert found.plane.coefficients == pytest.approx(clean.plane.coefficients, abs=0.02)
    assert (found.ground[: len(cloud)] == clean.ground).mean() > 0.99


@pytest.mark.parametrize("convert", [lambda i: 255 * i, lambda i: 1e-6 * i, lambda i: 900 * i - 400])
def test_the_scale_of_intensity_does_not_matter(cloud, convert):
    scaled = roadplane.Scan(cloud[:, :3], {"intensity": convert(cloud[:, 3].astype(np.float64))})
    assert (roadplane.detect(scaled).labels == roadplane.detect(cloud).labels).mean() > 0.998


@pytest.mark.parametrize("value", [0, 0.37, 1e9, np.nan])
def test_an_intensity_that_says_nothing_is_ignored(cloud, value):
    constant = roadplane.Scan(cloud[:, :3], {"intensity": np.full(len(cloud), value)})
    assert_same(roadplane.detect(constant), roadplane.detect(cloud[:, :3]))


@pytest.mark.parametrize("method", ["dpcp", "ransac"])
@pytest.mark.parametrize(("unit", "per_metre"), [("mm", 1000), ("cm", 100)])
def test_other_units_are_named_and_then_work(cloud, unit, per_metre, method):
    points = cloud[:, :3] * np.float32(per_metre)
    with pytest.raises(roadplane.RoadplaneError, match="--unit"):
        roadplane.detect(points, method=method)
    found, metric = (
        roadplane.detect(points, method=method, unit=unit),
        roadplane.detect(cloud[:, :3], method=method),
    )
    with pytest.raises(roadplane.RoadplaneError, match="--unit"):
        roadplane.detect(cloud, method=method, unit=unit)
    assert (found.ground == metric.ground).mean() > 0.995
    assert found.sensor_height == pytest.approx(metric.sensor_height, abs=0.01)
    assert found.plane.offset == pytest.approx(per_metre * found.sensor_height)
    assert np.nanmedian(np.abs(found.height - metric.height)) < 0.005


@pytest.mark.parametrize("name", NOT_GROUND)
def test_a_cloud_without_ground_is_refused(name):
    with pytest.raises(roadplane.NoGroundError, match="no ground"):
        roadplane.detect(NOT_GROUND[name])


@pytest.mark.parametrize(
    "points", [np.empty((0, 3)), np.ones((5, 3)), np.zeros((900, 3)), np.full((900, 3), np.nan)]
)
def test_too_few_points_are_refused(points):
    with pytest.raises(roadplane.RoadplaneError, match="too few points"):
        roadplane.detect(points)


@pytest.mark.parametrize("farthest", [30, 350, 1e4, 1e9])
@pytest.mark.parametrize("share", [0.001, 0.05])
def test_far_returns_do_not_spoil_a_small_scene(share, farthest):
    points = np.random.default_rng(0).uniform([-1, -1, -0.3], [1, 1, -0.3], (5000, 3))
    far = int(share * len(points))
    points[:far, :2] *= farthest
    assert roadplane.detect(points).ground[far:].all()


@pytest.mark.parametrize("noise", [0.01, 0.03])
@pytest.mark.parametrize("columns", [3, 4])
def test_a_noisy_plane_is_all_road(columns, noise):
    random = np.random.default_rng(2)
    points = random.normal(random.uniform([-30, -30, -1.7, 0], [30, 30, -1.7, 1], (50_000, 4)), noise)
    assert roadplane.detect(points[:, :columns]).road.mean() > 0.98


@pytest.mark.parametrize("count", [40, 500, 50_000])
def test_a_perfect_plane_is_all_road(count):
    points = np.random.default_rng(2).uniform([-30, -30, -1.7], [30, 30, -1.7], (count, 3))
    found = roadplane.detect(points)
    assert found.ground.all()
    assert found.road.mean() > 0.9
    assert found.plane.coefficients == pytest.approx([0, 0, 1, 1.7], abs=1e-4)


@pytest.mark.parametrize(
    ("up", "normal"), [("z", [0, 0, 1]), ("-z", [0, 0, -1]), ("y", [0, 1, 0]), ((-1, 0, 0.2), [-1, 0, 0])]
)
def test_up_chooses_among_the_sides_of_a_bare_room(up, normal):
    random = np.random.default_rng(3)
    walls = random.uniform(-8, 8, (30_000, 3))
    walls[np.arange(len(walls)), random.integers(0, 3, len(walls))] = random.choice([-8, 8], len(walls))
    assert roadplane.detect(walls, up=up).plane.coefficients == pytest.approx([*normal, 8], abs=0.05)


@pytest.mark.parametrize(
    "options", [{"metod": "pca"}, {"method": "magic"}, {"up": "sky"}, {"up": (0, 0, 0)}, {"road": "no"}]
)
def test_wrong_settings_are_refused(cloud, options):
    with pytest.raises(roadplane.RoadplaneError):
        roadplane.detect(cloud, **options)


def test_detecting_loads_no_heavy_library():
    program = (
        "import sys, numpy, roadplane;"
        "roadplane.detect(numpy.random.default_rng(0).uniform([-9, -9, -1], [9, 9, -1], (999, 3)));"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", program], check=True, capture_output=True, text=True
    ).stdout.split()
    assert "roadplane" in loaded
    assert not {"scipy", "sklearn", "matplotlib", "open3d", "click", "tqdm"} & {*loaded}


def test_a_result_has_each_of_its_fields_and_no_other(cloud):
    assert set(vars(roadplane.detect(cloud))) == {field.name for field in fields(roadplane.Result)}


def test_a_scan_wakes_no_other_thread(data):
    """BLAS's would spin on the other cores for a tenth of a second."""
    program = f"""
import time, numpy as np, roadplane
scan, tracker = roadplane.read(r"{data}/formats/nebula_vls128_street.pcd"), roadplane.Tracker()
for metres in range(5):
    if metres == 1:  # the imports are done, and their threads asleep
        time.sleep(0.5)
        before = time.process_time() - time.thread_time()
    found = tracker.detect(scan.points - np.float32([metres, 0, 0]), np.eye(4) + metres * np.eye(4, k=3))
    found.objects, found.grid(), found.edges, roadplane.detect(scan)
print(time.process_time() - time.thread_time() - before)
"""
    threads = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    assert float(subprocess.check_output([sys.executable, "-c", program], env=threads)) < 0.02
