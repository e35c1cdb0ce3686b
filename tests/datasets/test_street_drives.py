"""Simulated drives and rigs: every sweep must agree with one world."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from roadplane.datasets import classes
from roadplane.datasets.street import Crossing, Drive, Rig, Sensor, Side, Street, random_route, simulate

EXACT = Sensor(beams=32, columns=400, range_noise=0, elevation_error=0)


def in_world(simulated, chosen):
    return simulated.scan.points[chosen] @ simulated.pose[:3, :3].T + simulated.pose[:3, 3]


def ground_error(drive, simulated):
    road = in_world(simulated, np.isin(simulated.classes, classes.ROAD))
    assert len(road) > 100
    return np.quantile(np.abs(road[:, 2] - drive.ground_z(road[:, :2])), 0.98)


@pytest.mark.parametrize("seed", range(3))
def test_poses_put_every_sweep_of_a_kilometre_on_the_same_ground(seed):
    drive = Drive(random_route(seed), replace(EXACT, pitch=20, yaw=50), seed, frames=5, step=250)
    sweeps = list(drive)
    assert max(ground_error(drive, one) for one in sweeps) < 0.005
    places = np.array([one.pose[:3, 3] for one in sweeps])
    assert np.all(np.ptp(places, axis=0) > (990, 3, 1))
    for one in sweeps:
        assert one.pose[:3, :3] @ one.pose[:3, :3].T == pytest.approx(np.eye(3))


def test_houses_stay_and_traffic_moves():
    drive = Drive(Street(cars=12, people=0), replace(EXACT, beams=64, columns=1000), frames=2, interval=0.4)

    def shift(choose):
        first, second = (in_world(one, choose(one)) for one in drive)
        return np.quantile(KDTree(first).query(second)[0], 0.7)

    assert shift(lambda one: one.classes == classes.BUILDING) < 0.15
    assert shift(lambda one: one.moving) > 0.3
    assert np.array_equal(drive[1].scan.points, drive[-1].scan.points)


def test_a_rig_merges_its_sensors_in_the_vehicles_frame():
    corner = replace(EXACT, height=0.8, forward=2, left=0.8, yaw=60, pitch=15, full_scale=255)
    aligned, misaligned = (Drive(sensor=Rig((EXACT, corner), 0.3, error), frames=1) for error in (0, 0.5))
    merged = aligned[0]
    assert merged.plane.coefficients == pytest.approx([0, 0, 1, 0.3])
    assert ground_error(aligned, merged) < 0.005 < ground_error(misaligned, misaligned[0])
    assert 0.2 < np.mean(merged.scan.fields["intensity"] > 1) < 0.8


def test_a_side_street_climbs():
    side = Side(frontage="open")
    crossing = Crossing(ahead=0, arms="left", grade=0.15)
    street = Street(crossing=crossing, left=side, slope=0, hill=0, camber=0, offset=0, cars=0)
    found = simulate(street, EXACT)
    _, y, z = in_world(found, np.isin(found.classes, classes.ROAD)).T
    assert np.polyfit(y[y > 12], z[y > 12], 1)[0] == pytest.approx(0.15, abs=0.015)
    assert np.ptp(z[y < 4]) < 0.05


def test_parking_bays_lie_in_the_verge():
    found = simulate(Street(left=Side(verge=2.4, bays=0.7), offset=0, heading=0), EXACT)
    across = in_world(found, found.classes == classes.PARKING)[:, 1]
    assert (across.min(), across.max()) == pytest.approx((4.5, 6.9), abs=0.05)


def test_a_rosette_fills_its_narrow_view_and_differs_in_each_sweep():
    drive = Drive(sensor=Sensor.named("narrow", columns=500), frames=2, step=0)
    x, y, z = drive[0].scan.points.T
    assert np.degrees(np.arctan2(np.hypot(y, z), x)).max() == pytest.approx(38, abs=1)
    assert np.median(KDTree(drive[0].scan.points).query(drive[1].scan.points)[0]) > 0.02
