"""Low obstacles and holes are not ground; kerbs, humps, ramps and grass are."""

import detector_trials as trials
import numpy as np
import pytest

import roadplane
from roadplane.datasets import labelled, nuscenes, semantickitti, streets
from roadplane.datasets.classes import GROUND, ROAD
from roadplane.datasets.street import Hump, Ramp, Sensor, Street, Thing, simulate
from roadplane.evaluation import obstacles

EMPTY = {"cars": 0, "people": 0, "poles": 0, "bushes": 0, "trees": 0}
# Patchwork++'s shares, in the order of `obstacles.KINDS`.
PEER = {"nuscenes": (0.03, 0.62, 0.74, 0.87, 0.2), "pandaset": (0, 0.54, 0.88, 0.96, 0.14)}


def ground_of(scan):
    return roadplane.detect(scan, road=False).ground


def tally(scans, mounting, seeds=1):
    scans = list(scans)
    changed = (
        one for scan in scans for seed in range(seeds) for one in obstacles.place(scan, mounting, seed)
    )
    return trials.low_obstacles(ground_of, changed, scans)


def with_thing(thing, height=1.73, street=None, **sensor):
    street = Street(kind="lot", things=(thing,), **EMPTY | (street or {}))
    truth = simulate(street, Sensor.named("128", height=height, columns=800, **sensor))
    return truth, truth.things == 0, truth.plane.distance(truth.scan.points)


def test_semantickitti_obstacles(data):
    found = tally(semantickitti.load(data), labelled.KITTI)
    shares = np.array([found.found(kind) for kind in obstacles.KINDS])
    assert (shares >= [0.85, 0.93, 0.96, 0.975, 0.85]).all(), found
    assert found.road_lost <= 0.002


@pytest.mark.parametrize("name", PEER)
def test_other_sensors_find_more_than_patchworkpp(data, name):
    if name == "nuscenes":
        found = tally(nuscenes.load(data), labelled.NUSCENES)
    else:
        found = tally((one for one in streets.load(data) if "pandar" in one.name), labelled.PANDASET)
    assert (np.array([found.found(kind) for kind in obstacles.KINDS]) >= PEER[name]).all(), found


def test_obstacles_on_simulated_streets():
    truths = [simulate(Street(slope=0.02 * seed), Sensor(columns=1000), seed) for seed in range(3)]
    found = tally(
        (labelled.LabelledScan("simulated", one.scan, one.classes) for one in truths), labelled.KITTI
    )
    assert min(found.found(kind) for kind in obstacles.KINDS) >= 0.75, found
    assert found.road_lost <= 0.003


@pytest.mark.parametrize("name", ["pallets_on_road.pcd", "cones.pcd"])
def test_loads_and_cones(data, name):
    scan = roadplane.read(data / "cases" / "scenes" / name)
    found, truth = roadplane.detect(scan), scan.fields["truth"]
    road_z = np.median(scan.points[truth == 1, 2])
    on_the_road = (truth == 0) & (np.abs(scan.points[:, 1]) < 6)
    assert found.ground[on_the_road & (scan.points[:, 2] > road_z + 0.1)].mean() < 0.03
    assert found.ground[truth == 1].mean() > 0.995


@pytest.mark.parametrize("road", [True, False])
@pytest.mark.parametrize("sensor_height", [0.4, 1.0, 2.2])
@pytest.mark.parametrize(
    "thing",
    [
        Thing("box", 7, 0, 0.45, 1.75, 0.22),
        Thing("pallet", 6, 1, 1.2, 1.0, 0.15),
        Thing("box", 7, 0, 3, 2.4, 0.15),
        Thing("box", 7, 0, 0.3, 8, 0.22),
    ],
    ids=["body", "pallet", "slab", "beam"],
)
def test_a_flat_top_is_not_climbed(thing, sensor_height, road):
    truth, on_it, _ = with_thing(thing, sensor_height)
    found, top = roadplane.detect(truth.scan, road=road), np.quantile(truth.scan.points[on_it, 2], 0.9)
    on_top = on_it & (truth.scan.points[:, 2] > top - 0.02)
    # A low sensor sees little of a wide top, and how much is climbed depends on how the grid lies across it.
    most = {0.4: 0.45, 1.0: 0.2}.get(sensor_height, 0.05) if thing.length > 2 else 0.05
    assert found.ground[on_top].mean() < (max(most, 0.35) if thing.width > 2 > 2 * sensor_height else most)
    assert np.median(found.height[on_top]) == pytest.approx(
        thing.height, abs=0.05 if thing.length > 2 else 0.04
    )
    assert found.ground[~on_it & np.isin(truth.classes, GROUND)].mean() > 0.998


def test_a_hole_has_its_depth():
    truth, in_it, heights = with_thing(Thing("pit", 6, 0, 1.5, 1.5, 0.2))
    found, deep = roadplane.detect(truth.scan), in_it & (heights < -0.13)
    assert deep.sum() > 20
    assert found.ground[deep].mean() < 0.05
    rim = np.median(heights[~in_it & (np.hypot(*(truth.scan.points[:, :2] - [6, 0]).T) < 1.5)])
    assert np.median(found.height[deep]) == pytest.approx(np.median(heights[deep]) - rim, abs=0.02)


@pytest.mark.parametrize(
    ("clearance", "lower", "higher", "sensor_height"),
    [(0.03, 0.012, 0.055, 0.4), (0.08, 0.04, 0.12, 1.7), (0.5, 0.35, 0.7, 2.0)],
)
def test_the_clearance_decides(clearance, lower, higher, sensor_height):
    for height, is_ground in (lower, 1), (higher, 0):
        box = Thing("box", 4 * sensor_height + 1, 0, 0.6, 0.6, height)
        truth, on_it, _ = with_thing(box, sensor_height, {"unevenness": 0.002}, range_noise=0.006)
        found = roadplane.detect(truth.scan, clearance=clearance)
        on_top = on_it & (truth.scan.points[:, 2] > np.quantile(truth.scan.points[on_it, 2], 0.9) - 0.01)
        assert found.ground[on_top].mean() == pytest.approx(is_ground, abs=0.1)
        assert found.ground[~on_it & np.isin(truth.classes, GROUND)].mean() > 0.99


@pytest.mark.parametrize("sensor_height", [0.5, 1.8])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"humps": (Hump(6, 0.1, 1.0), Hump(-9, 0.1, 3.5))},
        {"ramp": Ramp(5, 1.5, 10)},
        {"ramp": Ramp(5, -1, 8)},
    ],
    ids=["kerbs and grass", "humps", "ramp up", "ramp down"],
)
def test_what_a_wheel_can_take_stays_ground(changes, sensor_height):
    truth = simulate(Street(**EMPTY | changes), Sensor.named("64", height=sensor_height, columns=800))
    found = roadplane.detect(truth.scan)
    assert found.ground[np.isin(truth.classes, ROAD)].mean() > 0.99
    assert found.ground[np.isin(truth.classes, GROUND)].mean() > 0.98
