"""`result.surface` and `result.grid()`, against the simulator's ground."""

import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets.classes import GROUND, ROAD
from roadplane.datasets.street import Body, Sensor, Street, Thing, simulate

OBSTACLE, UNKNOWN = 0, 255
NO_TRAFFIC = {"cars": 0, "people": 0}


@pytest.fixture(scope="module")
def truth():
    things = Thing("pallet", 9, 0, 1.2, 1.0, 0.15), Thing("box", -8, 0, 0.6, 2.0, 2.2)
    return simulate(Street(hill=0.06, things=things, **NO_TRAFFIC), Sensor(columns=1500))


@pytest.fixture(scope="module")
def found(truth):
    return roadplane.detect(truth.scan)


def near(truth, classes, metres=25):
    return truth.scan.points[np.isin(truth.classes, classes) & (np.hypot(*truth.scan.points.T[:2]) < metres)]


def test_the_surface_gives_the_results_own_heights(truth, found):
    heights = found.surface.height_of(truth.scan.points)
    assert np.isfinite(heights[found.ground]).mean() > 0.998
    np.testing.assert_allclose(heights[np.isfinite(heights)], found.height[np.isfinite(heights)], atol=0.002)


def test_z_is_the_grounds(truth, found):
    road = near(truth, ROAD)
    assert np.quantile(np.abs(found.surface.z_at(road[:, :2]) - road[:, 2]), 0.95) < 0.03
    assert found.surface.z_at([[0, 0]])[0] == pytest.approx(-truth.plane.offset, abs=0.06)


def test_the_surface_is_unknown_far_from_seen_ground(found):
    far = [[0, 70, 0], [500, 0, 0], [np.nan, 0, 0], [1e30, 0, 0]]
    assert np.isnan(found.surface.height_of(far)).all()
    assert np.isnan(found.surface.z_at(np.array(far)[:, :2])).all()
    assert found.surface.height_of(np.empty((0, 3))).shape == (0,)


def test_the_surface_is_in_the_inputs_frame_and_unit(truth):
    turn, shift = Rotation.from_rotvec([2, 0.5, 1]), np.array([300, 200, -100])
    found = roadplane.detect(turn.apply(truth.scan.points) * 100 + shift, unit="cm")
    heights = found.surface.height_of(turn.apply(near(truth, ROAD) + np.array([0, 0, 1])) * 100 + shift)
    assert np.quantile(np.abs(heights - 1), 0.95) < 0.04
    with pytest.raises(roadplane.RoadplaneError, match="height_of"):
        found.surface.z_at([[0, 0]])


def test_the_surface_cannot_be_changed_even_in_a_copy(found):
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(found)).surface.elevations[0] = 1


@pytest.mark.parametrize("wrong", [[1, 2, 3], [[1, 2]], "here"])
def test_a_wrong_shape_is_named(found, wrong):
    with pytest.raises(roadplane.RoadplaneError, match=r"\(N, 3\)"):
        found.surface.height_of(wrong)


@pytest.mark.parametrize("cell", [0.1, 0.2, 1.0])
def test_the_grid_blocks_every_obstacle_and_frees_only_seen_ground(truth, found, cell):
    grid, points = found.grid(cell), truth.scan.points
    blocking = ~found.ground & (found.height > 0) & (found.height < 2.5) & (np.abs(points[:, :2]).max(1) < 49)
    assert np.mean(grid.classes_at(points[blocking]) == OBSTACLE) > 0.995
    assert np.mean(grid.classes_at(points[truth.things == 0]) == OBSTACLE) > 0.9
    assert np.mean(grid.classes_at(near(truth, ROAD, 15)) == 1) > 0.8
    unseen = [[0, 0, 0], [1.5, 0, 0], [-12, 0, 0], [99, 0, 0]]  # the blind circle, a shadow, and beyond
    assert (grid.classes_at(unseen) == UNKNOWN).all()
    assert np.array_equal(np.isnan(grid.elevation), grid.classes == UNKNOWN)


def test_the_grids_origin_and_elevation_place_the_ground(truth, found):
    grid, road = found.grid(), near(truth, ROAD)
    columns, rows = ((road - grid.origin)[:, :2] // grid.cell).astype(int).T
    assert grid.axes.tolist() == np.eye(3).tolist()
    assert np.nanquantile(np.abs(grid.elevation[rows, columns] - road[:, 2]), 0.95) < 0.03


def test_an_overhang_blocks_only_what_is_as_tall(truth):
    bar = np.random.default_rng(0).uniform([5, -1, 1.1], [5.5, 1, 1.2], (400, 3))
    found = roadplane.detect(np.vstack([truth.scan.points, bar]))
    assert OBSTACLE not in found.grid().classes_at(bar)
    assert np.mean(found.grid(overhead=3.5).classes_at(bar) == OBSTACLE) > 0.98


@pytest.mark.parametrize("sensor", ["32", "128"])
@pytest.mark.parametrize("gap", [0.15, 0.4])
def test_the_vehicle_is_no_obstacle_but_a_person_beside_it_is(sensor, gap):
    street = Street(kind="lot", things=(Thing("box", 0, 1.9, 0.4, 0.4, 1.75),), **NO_TRAFFIC)
    truth = simulate(street, Sensor.named(sensor, body=Body(gap), height=1.5 + gap, columns=900))
    points, grid = truth.scan.points, roadplane.detect(truth.scan).grid()
    own = (np.abs(points[:, 0]) < 2.6) & (np.abs(points[:, 1]) < 0.9) & ~np.isin(truth.classes, GROUND)
    assert own.sum() > 100
    assert OBSTACLE not in grid.classes_at(points[own])
    assert np.mean(grid.classes_at(points[truth.things == 0]) == OBSTACLE) > 0.98


def test_a_given_box_is_the_vehicle(truth):
    trailer = truth.scan.points[truth.things == 1]
    assert OBSTACLE not in roadplane.detect(truth.scan, vehicle="-9,2,-1.5,1.5").grid().classes_at(trailer)


@pytest.mark.parametrize("options", [{"cell": 0}, {"cell": "big"}, {"cell": 1e-4}, {"overhead": np.nan}])
def test_an_impossible_grid_is_refused(found, options):
    with pytest.raises(roadplane.RoadplaneError, match=next(iter(options))):
        found.grid(**options)
