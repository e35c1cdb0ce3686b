import json
from dataclasses import replace

import detector_trials as trials
import numpy as np
import pyproj
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets.classes import ROAD
from roadplane.datasets.street import Sensor, Side, Street, Thing, simulate
from roadplane.detection.road import edges
from roadplane.evaluation import drive_scores
from roadplane.formats import geojson

EMPTY = {"cars": 0, "people": 0, "poles": 0, "bushes": 0, "trees": 0}
# Metres. With few rings, a line that runs along the grid's rows can keep to the wrong one for a while.
LEEWAY = {"64": 0, "32": 0.1}
BARE_SIDE = Side(parked=0, driveways=0)


def street(sensor="64", **changes):
    layout = Street(width=10, offset=0, left=BARE_SIDE, right=BARE_SIDE, **EMPTY, **changes)
    return simulate(layout, Sensor.named(sensor, columns=900), seed=1)


def with_true_road(scanned, points=None, **options):
    """So that the lines are tested apart from the road's network."""
    result = roadplane.detect(scanned.scan if points is None else points, **options)
    return trials.with_true_road(result, scanned.classes)


def covered(lines, y, xs, within=0.35):
    places = np.column_stack([xs, np.full(len(xs), y)])
    dense = [np.linspace(line[:-1, :2], line[1:, :2], 10).reshape(-1, 2) for line in lines]
    return KDTree(np.concatenate(dense)).query(places)[0] < within


@pytest.mark.parametrize(("sensor", "reach"), [("64", 25), ("32", 14)])
def test_lines_follow_both_kerbs_from_ring_to_ring_with_the_road_on_their_left(sensor, reach):
    scanned = street(sensor)
    lines = with_true_road(scanned).edges
    for y in (-5, 5):
        assert covered(lines, y, np.arange(-reach, reach, 0.25), 0.35 + LEEWAY[sensor]).all()
    for line in lines:
        near = line[np.abs(line[:, 0]) < reach]
        assert np.allclose(np.abs(near[:, 1]), 5, atol=0.4 + LEEWAY[sensor])
        assert np.allclose(scanned.plane.distance(near), 0, atol=0.2)
        assert np.all(np.diff(near[:, 0]) * near[1:, 1] < 0)
        headings = np.unwrap(np.arctan2(*np.diff(near[:, :2], axis=0).T[::-1]))
        assert np.all(np.abs(np.diff(headings)) < np.radians(8 if sensor == "64" else 25))


def test_a_score_that_fades_slowly_gives_no_line():
    scanned = street()
    result = with_true_road(scanned)
    scores = result.road_score * np.clip(1.5 - np.abs(scanned.scan.points[:, 0]) / 12, 0, 1)
    labels = np.where(result.ground, 2 - (scores > 0.5), result.labels).astype(np.uint8)
    lines = replace(result, labels=labels, road_score=scores.astype(np.float32)).edges
    assert covered(lines, 5, np.arange(-8, 8)).all()
    assert np.abs(np.concatenate(lines)[:, 1]).min() > 3  # they may bend inwards, but none crosses


@pytest.mark.parametrize(("contrast", "drawn"), [(0.55, False), (0.85, True)])
def test_a_scans_edge_is_drawn_only_where_the_score_is_sure_of_it(contrast, drawn):
    result = with_true_road(street())
    scores = np.where(result.ground, 0.5 + contrast * (result.road_score - 0.5), 0)
    assert bool(replace(result, road_score=scores.astype(np.float32)).edges) == drawn


@pytest.mark.parametrize(("sensor", "x"), [("64", -8), ("64", 0), ("64", 6), ("32", 0), ("32", 6)])
def test_a_line_goes_on_behind_a_parked_car(sensor, x):
    scanned = street(sensor, things=(Thing("box", x, 3.9, 4.5, 1.8, 1.5),))
    classes = np.where(
        np.abs(scanned.scan.points[:, 1]) < 4.9, ROAD[0], scanned.classes
    )  # the car's foot too
    lines = trials.with_true_road(roadplane.detect(scanned.scan), classes).edges
    for y in (-5, 5):
        assert covered(lines, y, np.arange(-14, 14, 0.25), 0.35 + LEEWAY[sensor]).all()
    near = np.concatenate([line[np.abs(line[:, 0]) < 14, 1] for line in lines])
    assert np.allclose(np.abs(near), 5, atol=0.4 + LEEWAY[sensor])


def test_it_does_not_cross_the_mouth_of_a_side_street():
    """Whose own edges are too faint to draw."""
    scanned = street()
    result, (x, y, _) = with_true_road(scanned), scanned.scan.points.T
    scores = np.where(
        (y > 4.5) & (np.abs(x - 5) < 4), np.where(np.abs(x - 5) < 3, 0.6, 0.4), result.road_score
    )
    labels = np.where(result.ground, 2 - (scores > 0.5), result.labels).astype(np.uint8)
    lines = replace(result, labels=labels, road_score=scores.astype(np.float32)).edges
    assert covered(lines, 5, np.array([-2, 12])).all()
    assert not covered(lines, 5, np.arange(3.5, 7)).any()


def test_lines_are_in_the_inputs_frame_and_unit():
    scanned = street()
    turn, shift = Rotation.from_euler("xyz", (170, 25, 60), degrees=True).as_matrix(), (3e6, 5e7, 900)
    moved = with_true_road(scanned, scanned.scan.points @ turn.T * 100 + shift, unit="cm")
    back = [(line - shift) / 100 @ turn for line in moved.edges]
    assert min(drive_scores.edges(scanned.scan.points, scanned.classes, back)) > 0.95
    road = scanned.scan.points[np.isin(scanned.classes, ROAD)]
    nearest = KDTree(road[:, :2]).query(back[0][:, :2])[1]
    assert np.abs(back[0][:, 2] - road[nearest, 2]).max() < 0.15


@pytest.mark.parametrize("options", [{"road": False}, {"method": "ransac"}, {"scene": "map"}])
def test_ground_that_is_not_split_has_no_edges(options):
    assert roadplane.detect(street("16").scan, **options).edges == []


def test_the_scores_punish_shifted_and_missing_lines():
    scanned = street()
    left, right = (np.array([[-30, y, 0], [30, y, 0]], float) for y in (5, -5))

    def score(*lines):
        return drive_scores.edges(scanned.scan.points, scanned.classes, lines)

    assert score(left, right) == pytest.approx((1, 1), abs=0.03)
    assert score(left) == pytest.approx((0.5, 1), abs=0.05)
    assert score(left, right * 0.8) == pytest.approx((0.5, 0.5), abs=0.1)
    assert score() == (0, 0)


@pytest.mark.parametrize(("metres", "up"), [(1, (0, 0, 1)), (0.3048, (0, 1, 0))])
def test_a_ring_road_in_map_coordinates_gives_two_loops_across_many_tiles(metres, up):
    random = np.random.default_rng(0)
    radii, angles = random.uniform(64, 76, 250_000), random.uniform(0, 2 * np.pi, 250_000)
    level = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 2 * np.sin(angles)])
    labels = np.where(np.abs(radii - 70) < 3, 1, 2)
    level[0], labels[1:9] = np.nan, 0
    turn = np.eye(3) if up[2] else np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    shift = (5e5, 4e6, 300)
    lines = edges.of_points((level + shift) @ turn / metres, labels, metres, up)
    assert len(lines) == 2
    for line, radius in zip(lines, (73, 67), strict=True):
        assert np.array_equal(line[0], line[-1])
        x, y, z = (line * metres @ turn.T - shift).T
        assert np.allclose(np.hypot(x, y), radius, atol=0.12)
        assert np.allclose(z, 2 * y / radius, atol=0.03)


def test_a_maps_line_is_open_where_nothing_was_seen():
    points = np.random.default_rng(0).uniform((-20, -3, 0), (20, 3, 0), (20_000, 3))
    points = points[np.abs(points[:, 0]) > 2]
    labels = np.where(points[:, 1] > 0, 1, 2)
    lines = edges.of_points(points, labels)
    assert len(lines) == 2 and np.abs(np.concatenate(lines)[:, 0]).min() > 1.5
    assert edges.of_points(points, np.ones_like(labels)) == edges.of_points(points[:0], labels[:0]) == []


@pytest.mark.parametrize("crs", [None, "EPSG:2154", "EPSG:28992+5709", "+proj=tmerc +lon_0=3.3 +type=crs"])
def test_geojson_holds_the_lines_and_their_coordinate_system(tmp_path, crs):
    lines = [np.random.default_rng(0).random((count, 3)) + np.array([7e5, 6e6, 0]) for count in (2, 9)]
    geojson.write(tmp_path / "a.geojson", lines, crs and pyproj.CRS(crs))
    stored = json.loads((tmp_path / "a.geojson").read_text())
    for feature, line in zip(stored["features"], lines, strict=True):
        assert feature["geometry"]["type"] == "LineString"
        assert np.abs(feature["geometry"]["coordinates"] - line).max() < 1e-3
    assert pyproj.CRS(stored["crs"]["properties"]["name"]) == pyproj.CRS(crs) if crs else "crs" not in stored
