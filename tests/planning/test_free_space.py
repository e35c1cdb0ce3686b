"""The grid's free space, for one scan and with a tracker's memory."""

from dataclasses import replace

import numpy as np
import planning_trials as trials
import pytest

from roadplane import RoadplaneError, Tracker, detect
from roadplane.datasets.street import Drive, Sensor, Street, Thing, simulate
from roadplane.geometry import turns_of

OPEN = Street(cars=0, people=0)


def patch(x, y, half=0.0):
    return np.array([(x + a, y + b, 0) for a in (-half, 0, half) for b in (-half, 0, half)])


def free_at(grid, points):
    return grid.free[grid.cells_at(points)[:2]]


def dock(bearing, fall, eye):
    """Rays to a floor that drops 4 m off, along a bearing."""
    azimuths, dips = np.radians(np.mgrid[0:360:0.4, 2:40:1.3].reshape(2, -1))
    reach = eye / np.tan(dips)
    is_beyond = reach * np.cos(azimuths - bearing) > 4
    reach *= 1 + is_beyond * fall / eye
    points = np.column_stack([reach * np.cos(azimuths), reach * np.sin(azimuths), -reach * np.tan(dips)])
    return points + np.random.default_rng(0).normal(0, 0.005, points.shape)


@pytest.mark.parametrize("sensor", ["32", "64", "128"])
@pytest.mark.parametrize("cell", [0.05, 0.2, 0.5])
def test_an_open_lane_is_free_and_shadows_and_the_blind_circle_are_not(sensor, cell):
    made = simulate(
        replace(OPEN, things=(Thing("box", -8, 0, 1, 2, 1.9),)), Sensor.named(sensor, columns=900)
    )
    grid = detect(made.scan).grid(cell, 26)
    lane = np.mgrid[6:25:0.3, -1:1:0.3, 0:1].reshape(3, -1).T
    assert free_at(grid, lane).mean() > 0.95
    assert not free_at(grid, np.vstack([patch(0, 0, 1), patch(-8, 0, 0.4), patch(-14, 0, 1)])).any()
    assert (
        grid.free[(grid.classes == 1) | (grid.classes == 2)].all() and not grid.free[grid.classes == 0].any()
    )


@pytest.mark.parametrize("angles", [(0, 0, 0.7), (0.05, -0.03, 2.0)])
def test_a_grid_along_other_axes_says_the_same_of_each_place(angles):
    found, axes = detect(simulate(sensor=Sensor(columns=900)).scan), turns_of(np.array(angles))
    places = np.random.default_rng(0).uniform((-20, -20, -1.73), (20, 20, -1.73), (3000, 3))
    assert np.mean(free_at(found.grid(axes=axes), places) == free_at(found.grid(), places)) > 0.96
    with pytest.raises(RoadplaneError, match="rotation"):
        found.grid(axes=axes[::-1])


@pytest.mark.parametrize(("bearing", "fall", "eye"), [(0, 1.2, 0.7), (2, 0.6, 1.0), (4, 1.2, 1.8)])
def test_the_brink_of_a_drop_is_blocked_and_nothing_is_free_across_it(bearing, fall, eye):
    grid = detect(dock(bearing, fall, eye), up="z", scene="scan").grid()
    turn = turns_of(np.array([0, 0, bearing])).T
    for side in np.arange(-2, 2, 0.25):
        line = np.column_stack([np.arange(3, 5.5, 0.05), np.full(50, side), np.zeros(50)]) @ turn
        assert 0 in grid.classes_at(line[:28]) and not free_at(grid, line[28:]).any()


@pytest.mark.parametrize("grade", [-0.15, -0.08, 0.1])
@pytest.mark.parametrize("sensor", ["16", "32"])
def test_a_hill_has_no_brink(grade, sensor):
    made = simulate(replace(OPEN, hill=grade, hill_start=6), Sensor.named(sensor, columns=900))
    found = detect(made.scan)
    grid, held = found.grid(reach=30), made.scan.points[found.obstacles]
    blocked = grid.classes == 0
    blocked[grid.cells_at(held)[:2]] = False
    assert trials.in_lane(trials.middles(grid, blocked), 3, 30).sum() == 0


def test_few_freed_cells_hold_what_a_denser_sensor_sees(data):
    counts = [
        trials.freed_wrongly(truth, 4) for truth in trials.scans(data, trials.PLACES["SemanticKITTI"][0])
    ]
    wrong, freed = np.sum(counts, axis=0)
    assert wrong < 0.0035 * freed


@pytest.mark.parametrize("sensor", ["16", "32", "64"])
@pytest.mark.parametrize("step", [0.4, 1.0])
def test_a_tracker_knows_the_blind_circle_and_the_box_in_it(sensor, step):
    street, tracker = replace(OPEN, things=(Thing("box", 10, 0, 0.5, 0.5, 0.2),)), Tracker()
    for made in Drive(street, Sensor.named(sensor, columns=700), frames=round(10 / step) + 1, step=step):
        found = tracker.detect(made.scan, made.pose)
    grid = found.grid()
    assert 0 in grid.classes_at(patch(0, 0, 0.2)) and not free_at(grid, patch(-0.2, 0, 0.1)).any()
    assert free_at(grid, np.vstack([patch(x, y, 0.3) for x, y in ((-2, 0), (2.5, 0), (0, 2))])).mean() > 0.9
    rows, columns, _ = grid.cells_at(patch(-2, 0))
    assert abs(grid.elevation[rows, columns] + made.plane.offset).max() < (0.1 if sensor == "16" else 0.05)


def test_a_tracker_clears_what_has_left_and_shows_what_is_new_at_once():
    sensor, tracker = Sensor.named("32", columns=700), Tracker()
    parked, dropped = Thing("box", 15, 1, 4, 1.8, 1.5), Thing("box", 12, -1, 0.5, 0.5, 0.2)
    for frame in range(7):
        made = Drive(replace(OPEN, things=(parked if frame < 6 else dropped,)), sensor, frames=7)[frame]
        found = tracker.detect(made.scan, made.pose)
    grid = found.grid()
    assert free_at(grid, np.mgrid[6.5:11:0.2, 0.4:2:0.2, 0:1].reshape(3, -1).T).mean() > 0.97
    assert 0 in grid.classes_at(made.scan.points[made.things == 0])


def test_a_tracked_grid_is_the_same_whether_or_not_earlier_ones_were_asked_for():
    drive, grids = list(Drive(sensor=Sensor.named("32", columns=500), frames=20, step=1.2)), []
    for is_asked in (False, True):
        tracker = Tracker()
        for made in drive:
            found = tracker.detect(made.scan, made.pose)
            _ = is_asked and found.grid(0.5)
        grids.append(vars(found.grid()))
    np.testing.assert_equal(*grids)


@pytest.mark.parametrize("view", [360, 100])
def test_a_shadow_is_not_free_in_map_coordinates(view):
    street = replace(OPEN, things=(Thing("box", 14, 2, 0.5, 1.5, 0.5),))
    made, shift = simulate(street, Sensor(columns=900, field_of_view=view)), np.array([5e5, 5e6, 100])
    grid = detect(made.scan.points + shift, scene="scan").grid()
    assert not free_at(grid, patch(17, 2.4, 0.2) + shift).any()
    assert view < 360 or free_at(grid, patch(20, -1, 0.5) + shift).all()


def test_a_tracker_frees_nothing_behind_a_bus_though_it_sees_under_it():
    sensor, tracker = Sensor.named("32", columns=700), Tracker()
    for made in Drive(OPEN, sensor, frames=4):
        points = made.scan.points.copy()
        if tracker.scans == 3:  # its side is 2 m to the left, from 0.9 m up
            with np.errstate(divide="ignore"):
                hits = points * (2 / points[:, 1:2])
            is_hit = (points[:, 1] > 2) & (abs(hits[:, 0]) < 6) & (hits[:, 2] > 0.9 - sensor.height)
            points[is_hit] = hits[is_hit]
        found = tracker.detect(points, made.pose)
    assert tracker.scans == 4 and not free_at(found.grid(), patch(0, 5.3, 0.3)).any()


def test_a_maps_grid_covers_the_obstacles_beyond_its_ground():
    random = np.random.default_rng(0)
    floor, wall = (
        random.uniform((0, 0, 0), (20, 20, 0.01), (20000, 3)),
        random.uniform((23, 0, 0), (23.05, 20, 2), (4000, 3)),
    )
    found = detect(points := np.vstack([floor, wall]), scene="map")
    assert (
        found.obstacles.sum() > 3000 and np.mean(found.grid().classes_at(points[found.obstacles]) == 0) > 0.99
    )
