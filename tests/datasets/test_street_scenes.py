"""The simulator's named scenes, and the things that it puts on the road."""

from dataclasses import replace

import numpy as np
import pytest

from roadplane.datasets import classes
from roadplane.datasets.street import (
    SCENES,
    Body,
    Hump,
    Ramp,
    Sensor,
    Side,
    Street,
    Thing,
    random_scene,
    simulate,
)

EXACT = Sensor(beams=64, columns=400, range_noise=0, elevation_error=0)
LOT = Street(
    kind="lot",
    left=Side(frontage="open"),
    right=Side(frontage="open"),
    **dict.fromkeys(("camber", "slope", "hill", "unevenness", "grass", "offset"), 0.0),
    **dict.fromkeys(("cars", "people", "poles", "bushes", "trees"), 0),
)


def heights(simulated):
    return simulated.plane.distance(simulated.scan.points)


@pytest.mark.parametrize("kind", SCENES)
def test_the_true_plane_is_the_ground_under_the_sensor(kind):
    for seed in range(2):
        street, sensor = random_scene(kind, seed, "32", columns=60, lowest=-75, body=None, pitch=1)
        simulated = simulate(street, sensor, seed)
        points, normal = simulated.scan.points, simulated.plane.normal
        under = np.linalg.norm(np.cross(points, normal), axis=1) < 0.5 * sensor.height
        under &= np.isin(simulated.classes, classes.GROUND)
        assert under.sum() > 20
        assert np.median(np.abs(heights(simulated)[under])) < 0.05


@pytest.mark.parametrize("kind", ["car park", "corridor", "room"])
def test_indoors_every_ray_ends_between_floor_and_ceiling(kind):
    street = replace(LOT, kind=kind, width=20, length=30, ceiling=2.4, left=Side(parked=0.5))
    simulated = simulate(street, replace(EXACT, beams=20, columns=100, highest=50))
    assert len(simulated.classes) == 2000
    assert (heights(simulated).min(), heights(simulated).max()) == pytest.approx((0, 2.4), abs=0.01)


@pytest.mark.parametrize("kind", ["box", "pallet", "cone", "tyre", "pit"])
def test_a_thing_has_its_place_and_size(kind):
    thing = Thing(kind, ahead=6, left=1, length=1.2, width=0.8, height=0.2)
    simulated = simulate(replace(LOT, things=(thing,)), replace(EXACT, field_of_view=60))
    on_it = simulated.things == 0
    assert on_it.sum() > 30 and set(simulated.classes[on_it]) == {classes.OTHER_OBJECT}
    assert np.all(np.abs(simulated.scan.points[on_it, :2] - (6, 1)) < (0.61, 0.41))
    assert np.abs(heights(simulated)[on_it]).max() == pytest.approx(0.2, abs=0.02)
    assert np.quantile(np.abs(heights(simulated)[~on_it]), 0.999) < 0.01


def test_humps_and_ramps_are_road():
    simulated = simulate(replace(LOT, humps=(Hump(-7, 0.1),), ramp=Ramp(5, 1.0, 8)), EXACT)
    x = simulated.scan.points[:, 0]
    assert np.isin(simulated.classes, classes.ROAD).all()
    assert heights(simulated)[x < 0].max() == pytest.approx(0.1, abs=0.005)
    assert heights(simulated)[x > 14] == pytest.approx(1.0, abs=0.005)


@pytest.mark.parametrize(("change", "least"), [({"drop": 3.0}, -3), ({"ditch": 0.5}, -0.5)])
def test_the_land_falls_beside_the_road(change, least):
    side = Side(kerb=0, pavement=0, frontage="open", **change)
    simulated = simulate(replace(LOT, kind="street", left=side, right=side), replace(EXACT, height=4))
    assert heights(simulated).min() == pytest.approx(least, abs=0.05)


def test_the_roof_of_the_vehicle_is_in_view():
    simulated = simulate(LOT, replace(EXACT, body=Body(gap=0.12)))
    own = simulated.scan.points[simulated.classes == classes.CAR]
    assert len(own) > 5000 and np.median(own[:, 2]) == pytest.approx(-0.12, abs=0.001)
