"""The first decision on clouds of every kind, its confidence, and what overrules it."""

from collections import Counter

import frame_trials as trials
import laspy
import numpy as np
import pyproj
import pytest
from detector_trials import UPSIDE_DOWN, is_right
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets.classes import GROUND
from roadplane.datasets.street import Sensor, Street, random_map, random_outing, random_scene, simulate
from roadplane.detection.frame import cloud, features, proposals, sample, score

Z = np.array([0.0, 0, 1])
PLANES = {
    "low_scanner_between_blocks.pcd": (0.014, 0.002, 1, 0.285),
    "table_on_floor.pcd": (0.007, 0.875, 0.485, 1.18),
    "ceiling_camera_down.pcd": (0, 0, -1, 2.9),
    "ceiling_camera_45.pcd": (0, -0.707, -0.707, 2.9),
}
UPS = {
    "slam_map_inverted.pcd": (-0.010, 0.036, -0.999),
    "slam_map_tilted_37.pcd": (0.573, -0.006, 0.820),
    "ecef_34_south.laz": (0.817, 0.132, -0.561),
}


@pytest.fixture(scope="module")
def street():
    return simulate(Street(), Sensor(columns=500))


@pytest.fixture(scope="module")
def real(data):
    return list(trials.real_scans(data))[::3]


def case(data, name):
    return roadplane.read(data / "cases" / "frames" / name)


def map_view(kind, seed):
    points, classes, _ = random_map(kind, seed)
    return trials.View(kind, points + np.array([4e5, 5e6, 200]), np.isin(classes, GROUND), Z)


@pytest.mark.parametrize(("name", "true"), PLANES.items())
def test_hard_scans_give_their_planes(data, name, true):
    found = roadplane.detect(case(data, name))
    assert found.scene == "scan"
    assert is_right(found.plane, roadplane.Plane(np.divide(true[:3], np.linalg.norm(true[:3])), true[3]))


@pytest.mark.parametrize(("name", "up"), UPS.items())
def test_turned_maps_give_their_ground(data, name, up):
    found, truth = (
        roadplane.detect(case(data, name)),
        np.load(data / "cases" / "frames" / f"{name[:-4]}.truth.npy"),
    )
    assert found.up @ up / np.linalg.norm(up) > np.cos(np.radians(3))
    assert (found.ground == truth).mean() > 0.9


@pytest.mark.parametrize(("name", "share"), [("forest_plot_10m.laz", 0.17), ("terrain_hill_9m.pcd", 0.95)])
def test_small_maps_are_maps(data, name, share):
    found = roadplane.detect(case(data, name))
    assert (found.scene, found.up.tolist()) == ("map", [0, 0, 1])
    assert found.ground.mean() == pytest.approx(share, abs=0.05)


def test_wires_are_no_ground(data):
    with pytest.raises(roadplane.NoGroundError, match="--up"):
        roadplane.detect(case(data, "power_line.pcd"))


def test_real_scans_from_other_sensors_are_scans_and_in_metres(data):
    for path in sorted((data / "formats").glob("*.p*")):
        if "zero_width" not in path.name:  # which has no floor in view
            found = roadplane.detect(roadplane.read(path))
            assert (found.scene, found.sensor is None) == ("scan", False), path.name


def test_turned_real_views_are_seldom_wrong_and_never_when_sure(real):
    outcomes = [
        trials.judge(view) for view in trials.turned(part for one in real for part in trials.parts(one))
    ]
    verdicts = Counter(one.verdict for one in outcomes)
    assert len(outcomes) > 1000
    assert verdicts["wrong"] <= 0.002 * len(outcomes)
    assert verdicts["refused"] <= 0.025 * len(outcomes)
    sure = [one.verdict for one in outcomes if one.confidence >= 0.99]
    assert len(sure) > 0.8 * len(outcomes)
    assert set(sure) == {"right"}


def test_turned_simulated_views_are_wrong_no_more_often_than_they_say():
    views = trials.turned(part for one in trials.ray_cast(range(4)) for part in list(trials.parts(one))[::2])
    outcomes = list(map(trials.judge, views))
    verdicts = Counter(one.verdict for one in outcomes)
    assert verdicts["wrong"] <= 0.02 * len(outcomes)
    assert verdicts["refused"] <= 0.12 * len(outcomes)
    expected = sum(1 - one.confidence for one in outcomes if one.verdict != "refused")
    assert verdicts["wrong"] <= expected + 2 * expected**0.5 < 0.1 * len(outcomes)


def test_real_scans_without_their_ground_are_refused(real):
    verdicts = [trials.judge(view).verdict for view in trials.without_ground(real)]
    assert len(verdicts) > 40
    assert verdicts.count("refused") >= 0.96 * len(verdicts)


def test_real_scans_in_feet_are_refused_until_their_unit_is_given(real):
    refused = 0
    for one in real:
        feet = trials.in_feet(one).points
        try:
            roadplane.detect(feet, road=False)
        except roadplane.RoadplaneError as error:
            refused += "--unit ft" in str(error)
        assert roadplane.detect(feet, unit="ft", road=False).ground[one.ground].mean() > 0.8
        assert roadplane.detect(feet, unit="m", road=False).plane.normal[2] > 0.98
    assert refused >= 0.8 * len(real)


@pytest.mark.parametrize(("unit", "scale"), [("cm", 100), ("mm", 1000)])
def test_a_small_plot_is_refused_until_its_unit_is_given(data, unit, scale):
    points = case(data, "forest_plot_10m.laz").points * scale
    with pytest.raises(roadplane.RoadplaneError, match="--unit mm or cm"):
        roadplane.detect(points)
    assert roadplane.detect(points, unit=unit).ground.mean() == pytest.approx(0.17, abs=0.05)


def test_depth_cameras_find_their_floor():
    verdicts = Counter()
    for seed in range(40):
        truth = simulate(*random_outing("depth camera", seed), seed)
        view = trials.View("", truth.scan.points, np.isin(truth.classes, GROUND), truth.plane.normal)
        if view.ground.mean() > 0.15:
            verdicts.update(trials.judge(one).verdict for one in trials.turned([view], ["camera"]))
    assert verdicts["right"] >= 0.85 * verdicts.total() > 20
    assert verdicts["wrong"] <= 1


@pytest.mark.parametrize("kind", ["slam", "terrestrial", "airborne"])
def test_turned_simulated_maps_are_classified_as_level_ones(kind):
    falls = []
    for seed in range(6):
        level, *turned = map(
            trials.ground_f1, trials.turned([map_view(kind, seed)], ["upright", *trials.MAP_TURNS])
        )
        assert level is not None
        falls += [level - one for one in turned if one is not None]
    assert np.less(falls, 0.03).sum() >= max(17, len(falls) - 3)


@pytest.mark.parametrize("grade", [0.3, 0.6])
@pytest.mark.parametrize("things", ["houses", "trees"])
def test_a_hillside_with_upright_things_is_not_a_tilted_map(things, grade):
    random = np.random.default_rng(1)
    x, y = random.uniform(0, 80, (2, 40_000))
    z = grade * x + np.sin(x / 9) * np.cos(y / 13) + random.normal(0, 0.03, len(x))
    if things == "houses":
        z = np.where((x % 20 < 8) & (y % 25 < 10), grade * (x // 20 * 20 + 8) + 5, z)
    else:
        z += (
            (np.hypot(x % 10 - 5, y % 10 - 5) < 3)
            * (random.random(len(x)) < 0.7)
            * random.uniform(3, 14, len(x))
        )
    found = roadplane.detect(np.column_stack([x, y, z]) + np.array([4e5, 5e6, 300]))
    assert (found.scene, found.up.tolist()) == ("map", [0, 0, 1])


@pytest.mark.parametrize("version", ["1.2", "1.4"])
@pytest.mark.parametrize(("longitude", "latitude"), [(9, -34), (-120, 2), (140, 71)])
def test_an_earth_centred_system_says_which_way_is_up(tmp_path, longitude, latitude, version):
    """Bare land looks the same from below."""
    x, y = np.random.default_rng(0).uniform(-5e-4, 5e-4, (2, 20_000))
    to_centred = pyproj.Transformer.from_crs(4979, 4978, always_xy=True).transform
    points = np.transpose(to_centred(longitude + x, latitude + y, 50 + 2 * np.sin(6e3 * x)))
    survey = laspy.create(point_format=6 if version == "1.4" else 0, file_version=version)
    survey.header.offsets, survey.header.scales = points.min(axis=0), np.full(3, 0.001)
    if version == "1.4":
        survey.header.add_crs(pyproj.CRS(4978))
    else:
        keys = laspy.vlrs.known.GeoKeyDirectoryVlr()
        keys.geo_keys = [laspy.vlrs.known.GeoKeyEntryStruct(1024, 0, 1, 3)]
        keys.geo_keys_header.number_of_keys = 1
        survey.header.vlrs.append(keys)
    survey.xyz = points
    survey.write(tmp_path / "centred.las")
    found = roadplane.detect(roadplane.read(tmp_path / "centred.las"))
    low, high = (np.array(to_centred(longitude, latitude, height)) for height in (0, 1))
    assert found.up == pytest.approx(high - low, abs=1e-4)
    assert found.ground.mean() > 0.99


def test_a_bare_corridor_keeps_z_up_and_is_less_sure_than_a_street(street):
    corridor = Street(kind="corridor", width=2.6, ceiling=2.6, poles=0, offset=0, camber=0, slope=0, hill=0)
    found = roadplane.detect(simulate(corridor, Sensor.named("128", height=1.3, columns=400)).scan)
    assert found.plane.normal[2] > 0.99
    assert 0.5 < found.confidence < 0.97 < 0.99 < roadplane.detect(street.scan).confidence <= 1


def test_the_users_word_overrules_the_evidence(street):
    garage, _ = random_scene("car park", 3)
    points = simulate(garage, Sensor.named("128", height=1.2, columns=400), 3).scan.points * UPSIDE_DOWN
    assert roadplane.detect(points).up[2] < -0.99
    assert roadplane.detect(points, up="z").plane.coefficients == pytest.approx(
        [0, 0, 1, garage.ceiling - 1.2], abs=0.05
    )
    inverted = roadplane.detect(street.scan.points * UPSIDE_DOWN, scene="map")
    assert (inverted.scene, inverted.up.tolist()) == ("map", [0, 0, -1])
    assert roadplane.detect(map_view("slam", 0).points, scene="scan").scene == "scan"


def test_the_option_that_a_refusal_names_settles_it(street):
    points = street.scan.points[~np.isin(street.classes, GROUND) & (street.scan.points[:, 2] > -1.4)]
    with pytest.raises(roadplane.NoGroundError, match=r"--up.*--scene map"):
        roadplane.detect(points)
    assert roadplane.detect(points, up="z", scene="scan").confidence < 0.5
    assert roadplane.detect(points, scene="map").confidence < 0.5


def test_a_single_plane_is_as_likely_as_it_agrees_with_the_ground(street):
    wall = np.random.default_rng(0).uniform([6, -9, -1.5], [6.01, 9, 6], (len(street.scan.points), 3))
    walled = roadplane.detect(np.vstack([street.scan.points, wall]), method="ransac")
    assert abs(walled.plane.normal[0]) > 0.99
    assert walled.confidence < 0.1 < 0.9 < roadplane.detect(street.scan, method="ransac").confidence


def test_an_ordinary_scan_needs_one_proposal(street, monkeypatch):
    described, traits = [], score.traits
    monkeypatch.setattr(score, "traits", lambda one: described.append(one) or traits(one))
    roadplane.detect(street.scan)
    assert len(described) == 1


@pytest.mark.parametrize("seed", range(8))
def test_every_feature_is_named_and_finite_whatever_the_cloud(seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(int(random.choice([30, 3000])), 3)) * 10 ** random.uniform(-4, 5, 3)
    points = Rotation.random(random_state=seed).apply(points) if seed % 2 else points * (1, 1, 0)
    found = [
        one for some in proposals.rounds(cloud.measure(sample.draw(points, 1.0), None), Z) for one in some
    ]
    assert found
    for one in found:
        assert len(one.features) == len(features.OF_MAP if one.scene == "map" else features.OF_SCAN)
        assert np.isfinite(one.features).all()
