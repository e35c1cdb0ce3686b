"""Which plane is the ground, and which side of it is up: on simulated scenes, and on hard files."""

from collections import Counter

import detector_trials as trials
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets import semantickitti
from roadplane.datasets.street import Sensor, Street, random_scene, simulate
from roadplane.detection.frame import plane, sample
from roadplane.evaluation import scores

CASES = {
    "carpark_vlp16.npy": (0, 0, 1, 1.9),
    "mid360_garage.pcd": (0, 0, 1, 0.5),
    "room_ceiling.pcd": (-0.016, 0.007, 1, 1.27),
    "corridor_vlp16.npy": (0, 0, 1, 1.0),
    "lorries_os1.npy": (0, 0, 1, 1.9),
    "own_roof_in_view.pcd": (0, 0, 1, 1.62),
    "front_12m.bin": (0, 0, 1, 1.71),
    "ditches.pcd": (0, 0, 1, 1.7),
    "motorway_embankment_frame.pcd": (-0.004, -0.005, 1, 3.69),
    "embankment_4m_64_trees.pcd": (0, 0, 1, 1.8),
    "embankment_2m_16.pcd": (0, 0, 1, 1.8),
    "misses_at_100m.pcd": (0, 0, 1, 1.0),
    "bare_noisy_patch.pcd": (0.002, -0.012, 1, 1.28),
    "raised_walkway.pcd": (0, 0, 1, 0.8),
    "pole_on_pavement.pcd": (0, 0, 1, 3.0),
}


@pytest.fixture(scope="module")
def sweep():
    scenes = (trials.upright_scene(kind, seed) for kind in trials.KINDS for seed in range(200, 224))
    return [truth for truth in scenes if truth]


@pytest.fixture(scope="module")
def street():
    return simulate(Street(), Sensor(columns=500))


def case(data, name):
    return roadplane.read(data / "cases" / "scenes" / name)


def test_upright_sensors_find_the_ground_that_they_stand_over(sweep):
    verdicts = Counter(trials.verdict(truth.scan, truth.plane) for truth in sweep)
    assert len(sweep) > 160
    assert verdicts["right"] >= 0.95 * len(sweep)
    assert verdicts["wrong"] <= 0.04 * len(sweep)


@pytest.mark.parametrize("in_vehicle_frame", [False, True])
def test_upright_scenes_keep_their_side_and_their_labels(sweep, in_vehicle_frame):
    f1s, turned = [], 0
    for truth in sweep:
        shift = truth.plane.normal * truth.plane.offset * in_vehicle_frame
        try:
            found = roadplane.detect(truth.scan.points + shift, road=False)
        except roadplane.NoGroundError:
            continue
        turned += found.plane.normal @ truth.plane.normal < 0.9
        f1s.append(scores.ground_f1(truth.classes, found.ground))
    assert turned <= 0.01 * len(sweep) * in_vehicle_frame
    assert np.mean(f1s) > 0.95
    assert np.quantile(f1s, 0.1) > 0.85


def test_an_inverted_sensor_in_a_car_park_is_seldom_wrong():
    verdicts = Counter(trials.verdict(*trials.inverted_car_park(seed)) for seed in range(20))
    assert verdicts["wrong"] <= 2
    assert verdicts["right"] >= 16


@pytest.mark.parametrize("seed", range(4))
def test_a_vehicles_frame_may_have_z_down(seed):
    truth = simulate(Street(), Sensor.named(trials.SENSORS[seed], columns=400), seed)
    points = (truth.scan.points + truth.plane.normal * truth.plane.offset) * trials.UPSIDE_DOWN
    assert roadplane.detect(points).plane.normal[2] < -0.99


@pytest.mark.parametrize("pitch", [-12, -6, 6, 12])
def test_psgm_finds_a_tilted_sensors_plane_from_a_direction(pitch, monkeypatch):
    truth = simulate(Street(), Sensor(columns=300, pitch=pitch, roll=-6))
    drawn = sample.draw(truth.scan.points, 1.0)
    cells = plane.underfoot(drawn.rows, drawn.origin, (0, 0, 1), 0.1)

    def is_right(may_tilt):
        fitted = cells.scored(plane.fit(cells.rows, may_tilt=may_tilt))
        return trials.is_right(drawn.to_input(fitted.plane), truth.plane)

    assert is_right(may_tilt=True)
    monkeypatch.setattr(plane, "BIAS_SCALES", ())
    assert is_right(may_tilt=True)
    assert not is_right(may_tilt=False)


@pytest.mark.parametrize("road", [True, False])
@pytest.mark.parametrize(("name", "true"), CASES.items())
def test_hard_scenes_give_their_planes(data, name, true, road):
    normal = np.divide(true[:3], np.linalg.norm(true[:3]))
    assert trials.verdict(case(data, name), roadplane.Plane(normal, true[3]), road=road) == "right"


def test_a_map_of_steps_faces_up(data):
    assert roadplane.detect(case(data, "stairs_height_map.pcd")).plane.normal[2] > np.cos(np.radians(3))


def test_a_bare_noisy_patch_is_all_ground(data):
    found = roadplane.detect(case(data, "bare_noisy_patch.pcd"))
    assert found.ground[found.labels != 255].mean() > 0.99


def test_a_real_flat_scan_is_refused(data):
    with pytest.raises(roadplane.NoGroundError, match="flat scan"):
        roadplane.detect(case(data, "lidar2d.bin"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["room", "street", "car park"])
def test_a_2d_scanner_is_refused_in_any_pose(kind, seed):
    street, _ = random_scene(kind, seed)
    flat = simulate(street, Sensor(beams=1, lowest=0, highest=0, columns=1000, height=0.9), seed).scan.points
    with pytest.raises(roadplane.NoGroundError, match="flat scan"):
        roadplane.detect(Rotation.from_rotvec([seed, 0.3 * seed, 0]).apply(flat))


def test_the_frames_decisions_are_in_the_result(street):
    found = roadplane.detect(street.scan)
    assert (found.scene, found.up.tolist(), found.sensor.tolist()) == ("scan", [0, 0, 1], [0, 0, 0])
    inverted = roadplane.detect(street.scan.points * trials.UPSIDE_DOWN)
    assert inverted.up @ inverted.plane.normal == pytest.approx(1, abs=1e-3)
    assert roadplane.detect(street.scan.points + np.array([4e5, 5e6, 99])).sensor is None
    assert roadplane.detect(street.scan, scene="map").scene == "map"


def test_a_stated_viewpoint_is_the_sensor(street):
    pose = np.eye(4)
    pose[:3, 3] = 4e5, 5e6, 99
    found = roadplane.detect(roadplane.Scan(street.scan.points + pose[:3, 3], viewpoint=pose))
    assert found.sensor == pytest.approx(pose[:3, 3], abs=1e-6)
    assert found.sensor_height == pytest.approx(street.plane.offset, abs=0.1)


def test_a_wrong_up_is_named():
    with pytest.raises(roadplane.NoGroundError, match="--up"):
        roadplane.detect(simulate(Street(kind="lot"), Sensor(columns=300)).scan, up="x")


@pytest.mark.parametrize("seed", range(4))
def test_an_inverted_sensor_among_lorries_is_not_under_a_ceiling(seed):
    street, _ = random_scene("lorries", seed)
    truth = simulate(street, Sensor.named("128", height=1.2, columns=400), seed)
    assert roadplane.detect(truth.scan.points * trials.UPSIDE_DOWN).plane.normal[2] < -0.98


def test_real_scans_with_z_down_and_the_origin_on_the_road(data):
    for one in semantickitti.load(data / "streets"):
        on_road = one.scan.points + np.float32([0, 0, roadplane.detect(one.scan).plane.offset])
        assert roadplane.detect(on_road * trials.UPSIDE_DOWN, road=False).plane.normal[2] < -0.9, one.name


def test_a_roof_just_under_the_sensor_is_not_a_road_seen_from_below():
    truth = trials.upright_scene("own body", 1047)
    for kept in (slice(None), slice(None, None, 2), slice(1, None, 3)):
        found = roadplane.detect(truth.scan.points[kept], road=False)
        assert found.plane.normal[2] > 0.99 and found.sensor_height > 1.4
