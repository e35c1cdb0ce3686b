"""What is noise and what is an obstacle, against the simulator's truth and real labels."""

from dataclasses import replace

import numpy as np
import planning_trials as trials
import pytest

from roadplane import detect, read
from roadplane.datasets.classes import GROUND, OUTLIER, ROAD, VEHICLES
from roadplane.datasets.street import Sensor, Street, Thing, simulate

OPEN = Street(cars=0, people=0)


def truth_of(made):
    return trials.Truth(
        made.name, np.column_stack([made.scan.points, made.scan.fields["intensity"]]), made.classes
    )


def test_obstacles_are_the_non_ground_less_noise_the_body_and_what_is_overhead():
    found = detect(simulate(sensor=Sensor(columns=700, snow=0.05, reflections=0.001)).scan)
    left = (found.labels == 0) & ~found.noise & ~found.own_body() & (found.height < 2.5)
    assert found.noise.sum() > 500 and not found.labels[found.noise].any()
    assert np.array_equal(found.obstacles, left)


@pytest.mark.parametrize("sensor", ["32", "64", "128"])
def test_reflections_are_noise_and_a_dark_pit_is_not(sensor):
    street = replace(OPEN, things=(Thing("pit", 7, 3, 1.5, 1.5, 0.4),))
    made = simulate(street, Sensor.named(sensor, columns=1000, reflections=0.002))
    truth, in_pit = truth_of(made), made.things == 0
    truth.cloud[in_pit, 3] = 0
    found = detect(truth.cloud)
    is_near = np.hypot(*truth.cloud[:, :2].T) < 7
    assert found.noise[(made.classes == OUTLIER) & is_near].mean() > 0.85
    assert found.obstacles[in_pit & (found.labels == 0)].mean() > 0.9


@pytest.mark.parametrize("scale", [1, 255, 65535])
def test_snow_is_noise_on_any_scale_and_a_black_car_in_it_is_not(scale):
    made = simulate(sensor=Sensor(columns=1500, snow=0.05, intensity_noise=0.005))
    truth, is_car = truth_of(made), np.isin(made.classes, VEHICLES) & (np.hypot(*made.scan.points.T[:2]) < 25)
    truth.cloud[:, 3] *= scale * ~is_car
    found = detect(truth.cloud)
    assert found.noise[(made.classes == OUTLIER) & (found.labels == 0)].mean() > 0.95
    assert found.noise[is_car].mean() < 0.1


def test_noise_is_that_of_the_scan_though_its_buffer_is_used_again():
    cloud = truth_of(simulate(sensor=Sensor(columns=700, snow=0.05))).cloud
    expected, found = detect(cloud).noise, detect(cloud)
    cloud[:] = 1
    assert np.array_equal(found.noise, expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rate", [-5, 5])
def test_a_seam_is_ground_and_a_box_on_it_is_not(seed, rate):
    made = simulate(replace(OPEN, things=(Thing("box", 12, 0, 0.5, 0.5, 0.3),)), Sensor(columns=1200), seed)
    found = detect(trials.pitching(truth_of(made), rate).cloud)
    x = made.scan.points[:, 0]
    assert not found.obstacles[
        trials.in_lane(made.scan.points, 3, 25) & np.isin(made.classes, ROAD) & (abs(x - 12) > 1)
    ].any()
    assert found.obstacles[made.things == 0].mean() > 0.5


@pytest.mark.parametrize("bearing", [0, 60, 200])
def test_a_second_sensor_one_degree_out_adds_few_obstacles(bearing):
    made = simulate(Street(kind="lot", cars=3), Sensor(columns=1200))
    cloud, other = truth_of(made).cloud, made.scan.fields["ring"] % 2 == 0
    way = np.cos(np.radians(bearing)), np.sin(np.radians(bearing))
    cloud[other, 2] += np.radians(1) * cloud[other, :2] @ way
    found, is_ground = detect(cloud), np.isin(made.classes, GROUND)
    assert found.obstacles[is_ground].mean() < min(0.015, 0.4 * (~found.ground[is_ground]).mean())
    assert found.noise[np.isin(made.classes, VEHICLES)].mean() < 0.03


def test_a_ramp_is_ground_to_its_top(data):
    points = read(data / "cases/planning/ramp_16_beams.pcd").points
    for degrees in range(0, 90, 15):
        turn = np.exp(1j * np.radians(degrees)) * (points[:, 0] + 1j * points[:, 1])
        ground = detect(np.column_stack([turn.real, turn.imag, points[:, 2]])).ground
        assert ground[(abs(points[:, 0] - 4.5) < 1.5) & (abs(points[:, 1]) < 1.4)].mean() > 0.97


def test_real_lanes_hold_no_phantoms_and_real_things_are_not_noise(data):
    scans = [
        one for place in ("SemanticKITTI", "nuScenes") for one in trials.scans(data, *trials.PLACES[place])
    ]
    found = [(truth, detect(truth.cloud, road=False)) for truth in scans]
    assert sum(len(trials.phantoms(*pair)) > 0 for pair in found) <= 2
    assert np.mean([trials.marked(*pair)[1] for pair in found]) < 0.001


def test_real_snow_is_noise(data):
    scans = trials.scans(data, *trials.PLACES["Snow"])
    flakes, things = np.mean([trials.marked(truth, detect(truth.cloud)) for truth in scans], axis=0)
    assert flakes > 0.95 and things < 0.015


@pytest.mark.parametrize("name", ["ditches", "embankment_2m_16", "embankment_4m_64_trees", "room_ceiling"])
def test_lower_land_is_no_reflection_and_a_cluttered_room_has_no_snow(data, name):
    found = detect(read(data / f"cases/scenes/{name}.pcd"))
    assert found.noise[found.labels == 0].mean() < 0.01


@pytest.mark.parametrize("left", np.arange(0, 0.12, 0.02))
def test_a_speck_is_noise_wherever_it_lies_and_a_thin_post_is_not(left):
    made = simulate(replace(OPEN, things=(Thing("box", 9, 2, 0.04, 0.04, 1.0),)), Sensor(columns=2000))
    speck = [(7, left + 0.025 * k, -0.9) for k in range(3)]
    found = detect(np.vstack([made.scan.points, speck]))
    assert (
        found.noise[-3:].all()
        and (made.things == 0).sum() > 5
        and not found.noise[:-3][made.things == 0].any()
    )


@pytest.mark.parametrize("radians", [0, 0.4, 1])
def test_three_sensors_two_degrees_out_add_fewer_obstacles_at_any_heading(data, radians):
    x, y, z = read(data / "cases/planning/three_sensors_2deg.pcd").points.T
    is_ground, turned = (abs(y) < 8.7) & (abs(z) < 0.04 * np.hypot(x, y)), np.exp(1j * radians) * (x + 1j * y)
    found = detect(np.column_stack([turned.real, turned.imag, z]))
    assert found.obstacles[is_ground].mean() < 0.5 * (~found.ground[is_ground]).mean()
