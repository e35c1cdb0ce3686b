"""The road's labels and plane, on simulated scenes and on real scans."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane import Scan
from roadplane.datasets import semantickitti
from roadplane.datasets.classes import PAVEMENT
from roadplane.datasets.street import Sensor, Side, Street, random_scene, simulate
from roadplane.evaluation import scores

# Beyond those that the network learned from.
SEEDS = range(2 * 10**6, 2 * 10**6 + 5)
# From 0.1.0, on the same scans.
FIRST_RELEASE = {
    "argoverse2_pit7fab": 0.930,
    "ika_ika0": 0.934,
    "ika_ika2": 0.782,
    "kitti_00run": 0.910,
    "nuscenes_scene0002": 0.931,
    "nuscenes_scene0004": 0.953,
    "nuscenes_scene0005": 0.866,
    "pandar64_seq002": 0.790,
    "pandargt_seq002": 0.851,
    "wads_seq36": 0.727,
}


def f1_of(labelled, scan=None):
    return scores.road_f1(labelled.classes, roadplane.detect(labelled.scan if scan is None else scan).road)


def change(first, second):
    return (first ^ second).sum() / (first | second).sum()


@pytest.fixture(scope="module")
def street():
    return simulate(Street(), Sensor(columns=900))


@pytest.fixture(scope="module")
def kitti(data):
    return list(semantickitti.load(data))


@pytest.mark.parametrize("kind", ["junction", "climbing", "lane", "dual", "park", "roadside", "walkway"])
def test_the_road_of_each_kind_of_scene(kind):
    made = [
        simulate(*random_scene(kind, seed, columns=1500 if kind == "park" else 700), seed) for seed in SEEDS
    ]
    assert np.median([f1_of(one) for one in made]) > 0.85


@pytest.mark.parametrize("gain", [1 / 256, 256, 65536])
def test_the_scale_of_intensity_changes_nothing(street, gain):
    scaled = Scan(street.scan.points, {"intensity": gain * street.scan.fields["intensity"]})
    assert np.array_equal(roadplane.detect(scaled).road_score, roadplane.detect(street.scan).road_score)


@pytest.mark.parametrize("value", [0, 17, np.nan, "text"])
def test_an_intensity_that_tells_nothing_is_as_none(street, value):
    points = street.scan.points
    found = roadplane.detect(Scan(points, {"intensity": np.full(len(points), value)}))
    assert np.array_equal(found.road_score, roadplane.detect(points).road_score)
    assert scores.road_f1(street.classes, found.road) > 0.95


@pytest.mark.parametrize("degrees", [17, 90, 133, 251])
def test_the_heading_changes_little(street, degrees):
    turned = Scan(
        Rotation.from_euler("z", degrees, degrees=True).apply(street.scan.points), street.scan.fields
    )
    assert change(roadplane.detect(turned).road, roadplane.detect(street.scan).road) < 0.02


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mirror_image_or_one_point_changes_next_to_nothing(seed):
    scan = simulate(*random_scene("lane", seed, "64", columns=900), seed).scan
    cloud, random = np.c_[scan.points, scan.fields["intensity"]], np.random.default_rng(seed)
    road, ranges = roadplane.detect(cloud).road, np.linalg.norm(scan.points, axis=1)
    for signs in np.float32([(-1, 1, 1, 1), (1, -1, 1, 1), (-1, -1, 1, 1)]):
        assert change(roadplane.detect(cloud * signs).road, road) < 0.02
    for stray in np.exp(1j * random.uniform(0, 7, 4)) * ranges.max() * (0.2, 0.6, 1.05, 3):
        more = np.vstack([cloud, (stray.real, stray.imag, 0, 0)], dtype=np.float32)
        assert change(roadplane.detect(more).road[:-1], road) < 0.01
    kept = ranges < ranges.max()
    assert change(roadplane.detect(cloud[kept]).road, road[kept]) < 0.01


@pytest.mark.parametrize("offset", [0, 5e5])
@pytest.mark.parametrize("heading", [0, 35, 90, 160])
def test_the_grid_lies_along_a_street_of_houses(heading, offset):
    made = simulate(Street(right=Side(), heading=heading), Sensor(beams=32, columns=500))
    columns = roadplane.detect(np.float64(made.scan.points) + offset).surface.grid.axes[0]
    assert abs(made.pose[0, :3] @ columns) > np.cos(np.radians(10))


def test_a_model_town_has_its_road(street):
    assert f1_of(street, Scan(street.scan.points / 4, street.scan.fields)) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_a_lower_level_does_not_tilt_the_plane_of_a_walkway(seed):
    made = simulate(*random_scene("walkway", seed, "32", columns=500), seed)
    found = roadplane.detect(made.scan).plane
    assert found.normal @ made.plane.normal > np.cos(np.radians(3))
    assert found.offset == pytest.approx(made.plane.offset, abs=0.15)


def test_a_pavement_under_a_pole_is_not_road():
    shares = []
    for seed in SEEDS:
        made = simulate(*random_scene("roadside", seed, columns=700), seed)
        shares.append(roadplane.detect(made.scan).road[made.classes == PAVEMENT].mean())
    assert np.median(shares) < 0.1


@pytest.mark.parametrize(("name", "height"), [("raised_walkway", 0.8), ("pole_on_pavement", 3.0)])
def test_the_cases_whose_other_ground_was_road(data, name, height):
    scan = roadplane.read(data / "cases" / "scenes" / f"{name}.pcd")
    found, truth = roadplane.detect(scan), scan.fields["truth"]
    assert found.road[truth == 1].mean() > 0.85 and found.road[truth == 2].mean() < 0.04
    assert found.plane.normal[2] > np.cos(np.radians(1))
    assert found.plane.offset == pytest.approx(height, abs=0.05)


def test_semantickitti(kitti):
    f1s = [f1_of(one) for one in kitti]
    assert np.mean(f1s) >= 0.94 and min(f1s) >= 0.82
    assert np.mean([f1_of(one, one.scan.points) for one in kitti]) >= 0.91


def test_no_other_place_is_a_point_below_the_first_release(data):
    scans = list(semantickitti.load(data / "streets"))
    now = {at: np.mean([f1_of(one) for one in scans if one.name.startswith(at)]) for at in FIRST_RELEASE}
    assert not {place: f1 for place, f1 in now.items() if f1 < FIRST_RELEASE[place] - 0.01}
    del now["wads_seq36"]
    assert np.mean(list(now.values())) >= 0.93
