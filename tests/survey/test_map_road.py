"""Road in a simulated vehicle's map."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

import roadplane
from roadplane import survey
from roadplane.datasets.street import Drive, Sensor, random_route
from roadplane.errors import DataError
from roadplane.evaluation import scores
from roadplane.survey import store

SHIFT = np.array([456_030.0, 5_430_000.0, 100.0])  # puts a border of the road's tiles across the drive


@pytest.fixture(scope="module")
def drive():
    scans = Drive(random_route(1), Sensor.named("32", columns=450), 1, frames=20, step=4)
    scans = [scans[k] for k in range(20)]
    poses = np.array([scan.pose for scan in scans])
    poses[:, :3, 3] += SHIFT
    points = np.vstack(
        [s.scan.points @ pose[:3, :3].T + pose[:3, 3] for s, pose in zip(scans, poses, strict=True)]
    )
    intensity = (np.concatenate([s.scan.fields["intensity"] for s in scans]) * 1000).astype(np.uint16)
    scan = roadplane.Scan(points, {"intensity": intensity})
    return scan, np.concatenate([s.classes for s in scans]), poses, roadplane.detect(scan, scene="map")


def test_the_road_is_found_along_the_path(drive):
    scan, classes, poses, result = drive
    assert result.road_score is None
    found = survey.with_road(scan, result, poses[::3])
    assert scores.road_f1(classes, found.road) > 0.9
    assert (found.ground != result.ground).mean() < 1e-3
    np.testing.assert_array_equal(found.road, found.road_score > 0.5)


def test_streamed_road_and_edges(drive, town, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "RUN_POINTS", 150_000)
    monkeypatch.setattr(store, "PART_POINTS", 150_000)
    scan, classes, poses, _ = drive
    path = town.write(tmp_path / "a.las", points=scan.points, intensity=scan.fields["intensity"])
    for _, done in survey.classify([path], poses=poses):
        done.save("las", tmp_path / "b.las", road_class=True)
        done.save("edges", tmp_path / "b.geojson")
    assert scores.road_f1(classes, roadplane.read(tmp_path / "b.las").fields["classification"] == 11) > 0.9
    lines = json.loads((tmp_path / "b.geojson").read_text())
    assert "25832" in lines["crs"]["properties"]["name"]
    lines = [np.array(feature["geometry"]["coordinates"]) for feature in lines["features"]]
    assert sum(np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in lines) > 100
    for side in ((40, 44, 60), (48, 49, 72)):
        assert np.median(KDTree(scan.points[np.isin(classes, side)]).query(np.vstack(lines))[0]) < 0.5


def test_from_the_air_the_ground_is_not_split(drive):
    scan, _, poses, result = drive
    flight = poses.copy()
    flight[:, 2, 3] += 60
    assert survey.with_road(scan, result, flight).road_score is None


def test_poses_in_another_frame_are_refused(drive):
    scan, _, poses, result = drive
    local = poses.copy()
    local[:, :3, 3] -= SHIFT
    with pytest.raises(DataError, match="outside the map"):
        survey.with_road(scan, result, local)


def test_a_short_map_that_looks_like_a_scan_follows_its_path_too(drive):
    scan, classes, poses, _ = drive
    rows = slice(len(classes) * 6 // 20)
    short = roadplane.Scan(scan.points[rows], {"intensity": scan.fields["intensity"][rows]})
    result = replace(roadplane.detect(short, scene="scan"), settings=roadplane.Settings())
    found = survey.with_road(short, result, poses[:6])
    assert (found.road != result.road).any()
    assert scores.road_f1(classes[rows], found.road) > 0.88
    assert found.edges
    assert survey.with_road(short, result, poses[:1]) is result
    poses = poses.copy()
    poses[:, 1, 3] += 300
    assert survey.with_road(short, result, poses) is result


@pytest.mark.parametrize("passes_under", [False, True])
def test_the_road_goes_over_a_bridge(passes_under):
    random = np.random.default_rng(0)

    def way(length):
        along, across = random.uniform([-length, -6], [length, 6], (120 * 12 * length, 2)).T
        return np.column_stack([along, across, 0.14 * (abs(across) > 4)])

    def path(x, y, z):
        poses = np.tile(np.eye(4), (len(x + y), 1, 1))
        poses[:, 0, 3], poses[:, 1, 3], poses[:, 2, 3] = x, y, z + 1.8
        return poses

    upper, lower = np.add(way(30), [0, 0, 7]), way(25)[:, [1, 0, 2]]
    x, y = random.uniform(-30, 30, (2, 40_000))
    land = np.column_stack([x, y, 0.14 + 0 * x])[abs(x) > 6]
    points = np.vstack([upper, lower, land])
    points += SHIFT + random.normal(0, 0.01, points.shape)
    run = np.arange(-20.0, 21, 4)
    poses = np.vstack([path(run, 0, 7), path(0, run, 0)[: len(run) * passes_under]])
    poses[:, :3, 3] += SHIFT
    result = roadplane.detect(points, scene="map")
    road = survey.with_road(points, result, poses).road
    deck = (abs(upper[:, 1]) < 2) & (abs(upper[:, 0]) < 20)
    assert result.ground[: len(upper)].mean() < 0.05
    assert road[: len(upper)][deck].mean() > 0.9
    beneath = (abs(lower[:, :2]) < 2).all(axis=1)
    assert road[len(upper) :][: len(lower)][beneath].mean() == pytest.approx(float(passes_under), abs=0.1)
