"""The default detector on simulated scenes, whose labels and planes are known."""

from dataclasses import replace

import detector_trials as trials
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets.classes import GROUND, ROAD, VEHICLES
from roadplane.datasets.street import (
    Sensor,
    Side,
    Street,
    random_scene,
    random_sensor,
    random_street,
    simulate,
)
from roadplane.evaluation import scores

SENSORS = ["16", "32", "64", "128", "forward"]
STREETS = {
    "street": Street(),
    "tunnel": Street(kind="tunnel"),
    "tunnel that climbs": Street(kind="tunnel", hill=0.08),
    "under a bridge": Street(kind="underpass"),
    "on a bridge": Street(kind="bridge"),
    "hill ahead": Street(hill=0.2),
    "drop ahead": Street(hill=-0.2),
    "on a hill": Street(slope=0.25),
}
UPSIDE_DOWN = np.array([1, -1, -1], dtype=np.float32)


def scan_of(street, sensor="64", **changes):
    return simulate(street, Sensor.named(sensor, columns=600, **changes))


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("name", STREETS)
def test_ground_is_found_with_any_sensor(name, sensor):
    truth = scan_of(STREETS[name], sensor)
    found = roadplane.detect(truth.scan)
    assert scores.ground_f1(truth.classes, found.ground) > (0.92 if sensor == "16" else 0.97)


@pytest.mark.parametrize("seed", range(12))
def test_any_street_in_any_pose(seed):
    truth = simulate(random_street(seed + 10), replace(random_sensor(seed + 10), columns=600), seed)
    random = np.random.default_rng(seed)
    turn = Rotation.from_quat(random.normal(size=4))
    found = roadplane.detect(turn.apply(truth.scan.points) + random.normal(0, 1e4, 3))
    assert scores.ground_f1(truth.classes, found.ground) > 0.95
    assert turn.inv().apply(found.plane.normal)[2] > 0.98


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("kind", ["lot", "street", "bridge"])
def test_an_inverted_sensor(kind, sensor):
    """With little standing on the ground, a slice through it can pass for a plane that things stand on."""
    truth = scan_of(Street(kind=kind, cars=1, people=0, poles=1, bushes=0, trees=0), sensor)
    found = roadplane.detect(truth.scan.points * UPSIDE_DOWN)
    assert found.plane.normal[2] < -0.99
    assert found.sensor_height == pytest.approx(Sensor.named(sensor).height, abs=0.2)


@pytest.mark.parametrize("sensor", SENSORS)
def test_an_open_lot_is_all_road(sensor):
    truth = scan_of(Street(kind="lot"), sensor)
    assert roadplane.detect(truth.scan).road[np.isin(truth.classes, GROUND)].mean() > 0.97


@pytest.mark.parametrize("sensor", ["32", "64", "128", "forward"])
def test_the_road_is_told_from_the_pavement(sensor):
    truth = scan_of(Street(), sensor)
    assert scores.road_f1(truth.classes, roadplane.detect(truth.scan).road) > 0.88


@pytest.mark.parametrize("height", [0.35, 1.73, 2.4])
def test_the_mounting_is_measured(height):
    level = Street(camber=0, slope=0, hill=0, unevenness=0)
    found = roadplane.detect(scan_of(level, height=height, pitch=3, roll=-2).scan)
    assert found.sensor_height == pytest.approx(height, abs=0.04)
    assert (found.plane.pitch, found.plane.roll) == pytest.approx((3, -2), abs=0.3)


def test_height_is_over_the_local_ground_even_on_a_hill():
    street = Street(hill=0.15, hill_start=3, cars=7)
    truth = scan_of(street, "128")
    found, points = roadplane.detect(truth.scan), truth.scan.points
    uphill = (points[:, 0] > 12) & (points[:, 0] < 35)
    assert found.plane.distance(points[uphill & np.isin(truth.classes, GROUND)]).max() > 1
    assert np.quantile(np.abs(found.height[uphill & np.isin(truth.classes, GROUND)]), 0.95) < 0.08
    assert 1 < np.quantile(found.height[uphill & np.isin(truth.classes, VEHICLES)], 0.95) < 2.3


@pytest.mark.parametrize("hill", [0.08, 0.16, -0.1])
@pytest.mark.parametrize("sensor", ["16", "32"])
def test_a_sparse_sensor_keeps_the_ground_of_a_hill(sensor, hill):
    assert np.mean([trials.hill_kept(trials.hill_ahead(hill, sensor, seed)) for seed in range(20, 26)]) > 0.9


@pytest.mark.parametrize("hill", [0.1, 0.15, 0.2])
def test_the_last_ring_on_a_hill_is_ground_however_wide_the_gap_before_it(hill):
    far = []
    for seed in range(40, 56):
        truth = trials.hill_ahead(hill, "16", seed)
        on_road = np.isin(truth.classes, ROAD) & (truth.scan.points[:, 0] > 35)
        far += roadplane.detect(truth.scan, road=False).ground[on_road].tolist()
    assert len(far) > 100 and np.mean(far) > 0.88


@pytest.mark.parametrize("sensor", ["32", "64"])
def test_the_foot_of_a_high_kerb_between_parked_cars_is_no_hole(sensor):
    side, sunken = Side(kerb=0.2, parked=0.6), 0
    for seed in range(8):
        street = Street(left=side, right=side, width=7, camber=0.04, offset=0.3 * seed - 1, heading=45 * seed)
        truth = simulate(street, Sensor.named(sensor, columns=900), seed)
        found = roadplane.detect(truth.scan, road=False)
        sunken += np.count_nonzero(~found.ground & np.isin(truth.classes, ROAD) & (found.height < 0))
    assert sunken < 30


@pytest.mark.parametrize("seed", range(500, 530))
def test_the_land_below_a_raised_way_is_not_surely_its_plane_once_the_way_shows(seed):
    truth = simulate(*random_scene(("embankment", "walkway")[seed % 2], seed, columns=500), seed)
    found, shows = roadplane.detect(truth.scan), np.isin(truth.classes, ROAD).mean() > 0.03
    assert abs(found.plane.offset - truth.plane.offset) < 0.3 or found.confidence < 0.7 or not shows


@pytest.mark.parametrize("half_width", [15, 50, 90])
def test_a_ceiling_is_neither_ground_nor_a_second_place(half_width):
    truth, random = scan_of(Street(), reach=25), np.random.default_rng(0)
    roof = random.uniform([-half_width, -half_width, 3], [half_width, half_width, 3.02], (60_000, 3))
    found = roadplane.detect(np.vstack([roof, truth.scan.points]))
    assert found.ground[: len(roof)].mean() < 0.002
    assert scores.ground_f1(truth.classes, found.ground[len(roof) :]) > 0.98


def hilly_map(width, random, phase):
    """Evenly sampled, as from the air, with flat roofs and tree crowns."""
    x, y = random.uniform(-width / 2, width / 2, (2, 5 * width**2))
    above = np.where(
        (x % 40 < 15) & (y % 50 < 20), 8, (random.random(len(x)) < 0.1) * random.uniform(1, 9, len(x))
    )
    z = 5 * np.sin(x / 40 + phase) * np.cos(y / 55) + random.normal(0, 0.02, len(x)) + above
    return np.column_stack([x, y, z]) + np.array([456e3, 543e4, 115]), above == 0


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("width", [50, 120, 200])
def test_a_map_tile(width, seed):
    points, ground = hilly_map(width, np.random.default_rng(seed), phase=seed)
    found = roadplane.detect(points)
    assert (found.ground == ground).mean() > 0.99
    assert found.plane.normal[2] > 0.98
    assert np.median(found.height[~ground]) > 1


@pytest.mark.parametrize("apart", [60, 100, 150, 300, 2000])
@pytest.mark.parametrize("rise", [0, 6])
def test_a_map_of_two_places_is_right_or_refused(apart, rise):
    truth = scan_of(Street(), reach=28)
    try:
        found = roadplane.detect(
            np.vstack([truth.scan.points, truth.scan.points + np.array([apart, 0, rise])])
        )
    except roadplane.RoadplaneError as error:
        assert "map" in str(error)
    else:
        assert scores.ground_f1(np.tile(truth.classes, 2), found.ground) > 0.96
