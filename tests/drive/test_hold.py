import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets.street import Sensor, simulate

TURNS = [Rotation.identity(), *Rotation.random(3, 4)]


@pytest.fixture(scope="module")
def street():
    return simulate(sensor=Sensor(beams=32, columns=400)).scan.points


def ready(points, turn):
    tracker = roadplane.Tracker()
    for _ in range(4):
        tracker.detect(turn.apply(points))
    return tracker


def assert_ground(result, turn, height=1.73):
    assert result.plane.normal @ turn.apply((0, 0, 1)) > np.cos(np.radians(3))
    assert abs(result.sensor_height - height) < 0.15


@pytest.mark.parametrize("turn", TURNS)
def test_a_view_that_is_mostly_wall_keeps_its_ground_however_long_it_lasts(street, walled, turn):
    tracker = ready(street, turn)
    for _ in range(8):
        result = tracker.detect(turn.apply(walled))
        assert_ground(result, turn)
    assert result.ground[walled[:, 2] < -1.7].mean() > 0.8 and not result.ground[walled[:, 2] > -1.4].any()
    assert result.settings == roadplane.Settings()


@pytest.mark.parametrize("turn", [*TURNS[1:], *Rotation.from_euler("x", [[25], [90], [180]], degrees=True)])
def test_a_sensor_that_turns_is_followed(street, turn):
    tracker = ready(street, TURNS[0])
    results = [tracker.detect(turn.apply(street)) for _ in range(6)]
    for result in results[2:]:
        assert_ground(result, turn)


def test_it_is_followed_even_where_a_wall_takes_the_grounds_place(street):
    x, z = np.random.default_rng(0).uniform((-8, -1.73), (8, 1), (3000, 2)).T
    beside = np.vstack([street[street[:, 1] > -1.73], np.column_stack([x, np.full(3000, -1.73), z])])
    turn, tracker = Rotation.from_euler("x", 90, degrees=True), ready(street, TURNS[0])
    for result in [tracker.detect(turn.apply(beside)) for _ in range(7)][2:]:
        assert_ground(result, turn)


def test_an_unrelated_scan_keeps_its_own_answer(street):
    for height, turn in zip((0.5, 1.73, 3.0, 1.2), TURNS, strict=True):
        other = turn.apply(
            simulate(sensor=Sensor.named("16", columns=500, height=height), seed=1).scan.points
        )
        assert np.array_equal(ready(street, TURNS[0]).detect(other).labels, roadplane.detect(other).labels)


def test_a_view_with_no_ground_is_still_refused(street):
    with pytest.raises(roadplane.NoGroundError):
        ready(street, TURNS[0]).detect(np.random.default_rng(0).normal(0, 4, (5000, 3)))
