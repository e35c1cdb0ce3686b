"""`result.objects`, against the simulator's things and SciPy's components."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from roadplane import detect
from roadplane.datasets.street import Sensor, Street, Thing, simulate

OPEN = Street(width=14, cars=0, people=0, poles=0)
CAR, PERSON = Thing("box", 12, 4, 4.4, 1.8, 1.5, turn=25), Thing("box", 8, -2, 0.3, 0.45, 1.75)


def object_of(found, rows):
    """The one that holds most of these points, and its IoU with them."""
    ids, rows = found.objects.ids, rows & found.obstacles
    best = np.bincount(ids[rows]).argmax()
    return best, np.sum(rows & (ids == best)) / np.sum(rows | (ids == best))


@pytest.mark.parametrize("sensor", ["16", "32", "64"])
@pytest.mark.parametrize("turn", [-60, -10, 50])
def test_a_car_gets_its_own_box_down_to_the_ground(sensor, turn):
    made = simulate(replace(OPEN, things=(replace(CAR, turn=turn),)), Sensor.named(sensor, columns=1500))
    best, overlap = object_of(found := detect(made.scan), made.things == 0)
    x, y, z, length, width, height, heading = found.objects.boxes[best]
    assert overlap > 0.9 and found.objects.on_road[best]
    assert abs(np.degrees(heading) - turn) < 3 and abs(z - height / 2 + made.plane.offset) < 0.2
    assert np.allclose([x, y, length, width], [12, 4, 4.4, 1.8], atol=0.6)


def test_a_person_is_apart_from_the_railing_that_they_touch():
    railing = Thing("box", 8.25, -2, 0.1, 4, 1.0)
    made = simulate(replace(OPEN, things=(PERSON, railing)), Sensor(columns=1500))
    assert object_of(detect(made.scan), made.things == 0)[1] > 0.7


def test_what_is_on_the_pavement_is_not_on_the_road():
    made = simulate(replace(OPEN, things=(PERSON, replace(PERSON, left=-6))), Sensor(columns=1500))
    found = detect(made.scan)
    assert [found.objects.on_road[object_of(found, made.things == k)[0]] for k in (0, 1)] == [True, False]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", [{}, {"scene": "map"}, {"method": "ransac"}, {"unit": "ft", "up": "-y"}])
def test_every_obstacle_is_inside_its_box_in_any_frame(seed, options):
    points = simulate(sensor=Sensor(columns=500, reach=40), seed=seed).scan.points.astype(np.float64)
    if "unit" in options:
        points = points[:, [0, 2, 1]] * (1, -1, 1) / 0.3048
    found = detect(points, **options)
    objects, rows = found.objects, found.obstacles
    assert np.array_equal(objects.ids >= 0, rows)
    assert np.array_equal(np.unique(objects.ids[rows]), np.arange(len(objects.boxes)))
    corners = objects.corners()[objects.ids[rows]]
    for other in (1, 3, 4):
        side = corners[:, other] - corners[:, 0]
        length = np.linalg.norm(side, axis=1)
        along = np.einsum("ij,ij->i", points[rows] - corners[:, 0], side) / (length + 1e-9)
        assert np.maximum(-along, along - length).max() * found.metres < 0.03


def test_no_box_of_a_yards_walls_covers_the_yard():
    found = detect(
        simulate(Street(kind="room", width=16, length=24, cars=0, people=0), Sensor(columns=900)).scan
    )
    assert found.objects.boxes[:, 4].max() < 4.5


def test_the_points_order_changes_nothing():
    points = simulate(sensor=Sensor(columns=700)).scan.points
    order = np.random.default_rng(0).permutation(len(points))
    assert np.mean(detect(points).objects.ids[order] == detect(points[order]).objects.ids) > 0.999


def test_bare_ground_has_no_objects():
    flat = np.random.default_rng(0).uniform((-20, -20, -1.71), (20, 20, -1.7), (5000, 3))
    for scene in ("scan", "map"):
        objects = detect(flat, scene=scene).objects
        assert (
            objects.boxes.shape == (0, 7) and objects.corners().shape == (0, 8, 3) and objects.ids.max() == -1
        )


def test_stacks_are_joined_as_scipy_joins_them(core):
    random = np.random.default_rng(0)
    cells = random.integers(0, 60, (1500, 2), np.uint16)
    points, heights = np.zeros((1500, 3), np.float32), np.ones(1500, np.float32)
    of_point, *_, counts, _, links, count = core.stack_points(
        cells.view(np.uint32)[:, 0], 128, points, heights, 1
    )
    found = core.join_links(links[:count], np.ones(len(counts), np.int8))[of_point]
    image = np.zeros((60, 60), bool)
    image[cells[:, 1], cells[:, 0]] = True
    assert np.array_equal(found + 1, ndimage.label(image, np.ones((3, 3)))[0][cells[:, 1], cells[:, 0]])
