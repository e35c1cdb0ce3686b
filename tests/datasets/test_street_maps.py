"""The simulator's land, its cameras and its maps."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from roadplane.datasets import classes
from roadplane.datasets.street import MAPS, Drive, Land, Sensor, Side, Street, random_map, simulate

OPEN = Side(kerb=0.0, pavement=0.0, frontage="open")
EMPTY = dict.fromkeys(("cars", "people", "poles", "bushes", "trees", "grass"), 0)
EXACT = {"range_noise": 0, "elevation_error": 0}


def test_a_cameras_points_lie_on_its_pixels():
    points = simulate(Street(kind="room", width=8, length=9), Sensor.named("depth", **EXACT)).scan.points
    columns = (points[:, 1] / points[:, 0] / np.tan(np.radians(87 / 2)) + 1) * 159 / 2
    rows = (points[:, 2] / points[:, 0] / np.tan(np.radians(29)) + 1) * 119 / 2
    assert len(points) > 15_000
    assert np.abs([columns - columns.round(), rows - rows.round()]).max() < 0.01


@pytest.mark.parametrize("height", [1.5, 200])
def test_on_a_hillside_a_levelled_sensor_and_the_trees_stay_upright(height):
    street = Street(left=OPEN, right=OPEN, slope=0.4, land=Land(40, steepness=0.1, trees=60), **EMPTY)
    sensor = Sensor.named("depth", height=height, pitch=min(90, height), reach=400, levelled=True, **EXACT)
    drive = Drive(street, sensor, frames=1)
    sweep = drive[0]
    world = sweep.scan.points @ sweep.pose[:3, :3].T + sweep.pose[:3, 3]
    heights, on_ground = world[:, 2] - drive.ground_z(world), np.isin(sweep.classes, classes.GROUND)
    assert np.degrees(np.arcsin(-sweep.pose[2, 0])) == pytest.approx(sensor.pitch, abs=0.01)
    assert (sweep.pose[:3, :3] @ sweep.plane.normal)[0] < -0.25
    assert np.quantile(np.abs(heights[on_ground]), 0.95) < 0.03
    assert np.median(heights[sweep.classes == classes.VEGETATION]) > 3


@pytest.mark.parametrize("kind", MAPS)
def test_a_map_repeats_with_its_seed_and_has_its_things_over_its_ground(kind):
    maps = [random_map(kind, seed) for seed in range(4)]
    assert np.array_equal(maps[0].points, random_map(kind, 0).points)
    heights = []
    for points, found, _ in maps:
        on_ground = np.isin(found, classes.GROUND)
        ground, things = points[on_ground], points[~on_ground]
        heights += (things[:, 2] - ground[KDTree(ground[:, :2]).query(things[:, :2])[1], 2]).tolist()
    if kind == "terrain":
        assert len(heights) < 0.1 * sum(len(one.points) for one in maps)
    else:
        assert np.quantile(heights, 0.05) > 0 and np.median(heights) > 1
