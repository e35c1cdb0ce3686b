"""The simulator, judged by measuring its scans as one would a real street's."""

from dataclasses import replace

import numpy as np
import pytest

from roadplane import Plane, RoadplaneError
from roadplane.datasets import classes
from roadplane.datasets.street import Crossing, Sensor, Side, Street, random_sensor, random_street, simulate
from roadplane.datasets.street.rays import Rays
from roadplane.datasets.street.solids import BLOB, BOX, POST, Solids, to_solids

EXACT = Sensor(beams=32, columns=500, range_noise=0, elevation_error=0)
BARE_SIDE = Side(frontage="open")
BARE = Street(
    camber=0,
    slope=0,
    hill=0,
    unevenness=0,
    grass=0,
    left=BARE_SIDE,
    right=BARE_SIDE,
    offset=0,
    **dict.fromkeys(("cars", "people", "poles", "bushes", "trees"), 0),
)


def points_of(labelled, *wanted):
    found = labelled.scan.points[np.isin(labelled.classes, wanted)].astype(float)
    assert len(found) > 10
    return found


def fitted(points):
    normal = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][2]
    normal *= np.sign(normal[2])
    return Plane(normal, -normal @ points.mean(axis=0))


def test_the_default_street_has_every_kind_of_thing():
    street = simulate()
    points, fields = street.scan.points, street.scan.fields
    assert points.dtype == np.float32 and points.flags.c_contiguous and np.isfinite(points).all()
    assert 100_000 < len(points) == len(street.classes) == len(fields["intensity"]) == len(fields["ring"])
    assert set(street.classes) >= {10, 30, 40, 48, 50, 60, 70, 71, 72, 80}
    assert 0 <= fields["intensity"].min() < fields["intensity"].max() <= 1


def test_the_seed_decides_the_scan():
    first, again, other = (simulate(sensor=EXACT, seed=seed).scan.points for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("model", ["16", "32", "64", "128", "forward"])
def test_each_point_lies_on_its_beam(model):
    sensor = Sensor.named(model, columns=90, height=1.0)
    scan = simulate(sensor=sensor).scan
    x, y, z = scan.points.T
    step = (sensor.highest - sensor.lowest) / (sensor.beams - 1)
    assert np.degrees(np.arctan2(z, np.hypot(x, y))) == pytest.approx(
        sensor.lowest + step * scan.fields["ring"], abs=1e-3
    )
    assert np.degrees(np.abs(np.arctan2(y, x))).max() == pytest.approx(sensor.field_of_view / 2, abs=3)
    assert np.linalg.norm(scan.points, axis=1).max() < sensor.reach


@pytest.mark.parametrize(
    ("height", "pitch", "roll", "heading"), [(1.73, 0, 0, 0), (0.3, 2, -1, 70), (3, -3, 2, 200)]
)
def test_the_road_is_the_plane_that_the_mounting_implies(height, pitch, roll, heading):
    sensor = replace(EXACT, height=height, pitch=pitch, roll=roll)
    road = points_of(simulate(replace(BARE, slope=0.08, heading=heading), sensor), *classes.ROAD)
    plane = fitted(road)
    assert (plane.offset, plane.pitch, plane.roll) == pytest.approx((height, pitch, roll), abs=0.02)
    assert np.quantile(np.abs(plane.distance(road)), 0.99) < 0.002


def test_the_cross_section_is_as_described():
    left = replace(BARE_SIDE, kerb=0.15, pavement=2, bank=0.2)
    right = replace(BARE_SIDE, kerb=0, pavement=0)
    street = simulate(replace(BARE, width=8, left=left, right=right, offset=-1), EXACT)
    road, pavement = points_of(street, *classes.ROAD), points_of(street, classes.PAVEMENT)
    assert (road[:, 1].min(), road[:, 1].max()) == pytest.approx((-3, 5), abs=0.02)
    assert (pavement[:, 1].min(), pavement[:, 1].max()) == pytest.approx((5, 7), abs=0.02)
    assert np.median(pavement[:, 2]) - np.median(road[:, 2]) == pytest.approx(0.15, abs=0.03)
    grass = points_of(street, classes.TERRAIN)
    bank = grass[(grass[:, 1] > 7) & (grass[:, 1] < 14)]
    assert np.polyfit(bank[:, 1], bank[:, 2], 1)[0] == pytest.approx(0.2, abs=0.005)


def test_the_road_falls_from_its_crown():
    road = points_of(simulate(replace(BARE, camber=0.03), EXACT), *classes.ROAD)
    assert np.polyfit(np.abs(road[:, 1]), road[:, 2], 1)[0] == pytest.approx(-0.03, abs=0.004)


def test_a_hill_rises_ahead():
    road = points_of(simulate(replace(BARE, hill=0.15, hill_start=8), EXACT), *classes.ROAD)
    assert fitted(road[road[:, 0] > 14]).pitch == pytest.approx(np.degrees(np.arctan(0.15)), abs=0.3)
    assert fitted(road[road[:, 0] < 0]).pitch == pytest.approx(0, abs=0.3)


@pytest.mark.parametrize("bend", [-120, 45])
def test_a_bend_is_an_arc(bend):
    road = points_of(simulate(replace(BARE, bend=bend), EXACT), *classes.ROAD)
    radius = 100 / np.radians(bend)
    aside = np.hypot(road[:, 0], road[:, 1] - radius) - abs(radius)
    assert (aside.min(), aside.max()) == pytest.approx((-4.5, 4.5), abs=0.02)


def test_a_crossing_has_the_arms_asked_for():
    road = points_of(simulate(replace(BARE, crossing=Crossing(10, 6, arms="left")), EXACT), *classes.ROAD)
    assert road[:, 1].min() == pytest.approx(-4.5, abs=0.02)
    arm = road[road[:, 1] > 10]
    assert 7 <= arm[:, 0].min() < 7.6  # the near kerb casts a shadow
    assert arm[:, 0].max() == pytest.approx(13, abs=0.1)


def test_a_median_is_raised_and_is_not_road():
    street = simulate(replace(BARE, width=14, median=3, offset=-4), EXACT)
    x, y, z = street.scan.points.T
    island = (np.abs(y - 4) < 1.4) & (np.abs(x) < 15)
    assert set(street.classes[island]) == {classes.PAVEMENT}
    assert z[island] == pytest.approx(0.12 - 1.73, abs=0.005)


def test_a_lot_is_all_road():
    street = simulate(Street(kind="lot"), EXACT)
    assert set(street.classes) & set(classes.GROUND) <= set(classes.ROAD)
    assert np.ptp(points_of(street, *classes.ROAD)[:, 1]) > 50


@pytest.mark.parametrize(
    ("kind", "least", "most"), [("tunnel", 0.98, 1), ("underpass", 0.2, 0.9), ("street", 0, 0)]
)
def test_a_roof_stops_rising_beams(kind, least, most):
    sensor = Sensor(beams=4, columns=200, lowest=15, highest=30)
    assert least <= len(simulate(replace(BARE, kind=kind), sensor).classes) / 800 <= most


def test_from_a_bridge_the_land_lies_far_below():
    street = simulate(replace(BARE, kind="bridge"), replace(EXACT, height=2.5))
    assert np.median(points_of(street, classes.TERRAIN)[:, 2]) < np.median(points_of(street, 40)[:, 2]) - 6


def test_beams_pass_under_a_car():
    side = replace(BARE_SIDE, parked=1.0)
    street = simulate(replace(BARE, width=14, left=side), Sensor(columns=500, height=0.8, range_noise=0))
    cars, road = points_of(street, classes.CAR), points_of(street, *classes.ROAD)
    assert np.mean(cars[:, 2] + 0.8 > 0.15) > 0.9
    beside = cars[cars[:, 2] > -0.5]
    gaps = np.linalg.norm(road[road[:, 1] > 5.5, None, :2] - beside[::5, :2], axis=2)
    assert np.sum(gaps.min(axis=1) < 0.8) > 50


def test_poles_lean_as_the_vehicle_climbs():
    street = simulate(replace(BARE, slope=0.15, poles=40), replace(EXACT, columns=3000))
    poles = points_of(street, classes.POLE)
    nearest = poles[np.linalg.norm(poles[:, :2], axis=1).argmin()]
    pole = poles[np.linalg.norm(poles[:, :2] - nearest[:2], axis=1) < 0.45]
    assert np.polyfit(pole[:, 2], pole[:, 0], 1)[0] == pytest.approx(0.15, abs=0.03)


def test_range_noise_is_as_large_as_stated():
    lot = replace(BARE, kind="lot")
    sensor = replace(EXACT, highest=-5)
    exact, noisy = (simulate(lot, replace(sensor, range_noise=noise)).scan.points for noise in (0, 0.03))
    assert np.std(np.linalg.norm(noisy, axis=1) - np.linalg.norm(exact, axis=1)) == pytest.approx(
        0.03, rel=0.05
    )


@pytest.mark.parametrize(
    ("shape", "inside"),
    [
        (BOX, lambda p: np.abs(p).max(axis=-1) < 1),
        (BLOB, lambda p: np.linalg.norm(p, axis=-1) < 1),
        (POST, lambda p: (np.hypot(p[..., 0], p[..., 1]) < 1) & (np.abs(p[..., 2]) < 1)),
    ],
)
@pytest.mark.parametrize("centre", [(4, 1, 0), (-5, 0.1, 1), (0.2, 0, 4)])
def test_a_ray_meets_a_solid_where_small_steps_along_it_do(shape, inside, centre):
    rng = np.random.default_rng(0)
    axes = np.diag([2, 1.5, 1]) + rng.normal(0, 0.2, (3, 3))
    solids = Solids(*(np.array([field]) for field in (shape, centre, axes, 0, 0, 0, -1, False)))
    azimuths, elevations = np.linspace(-np.pi, np.pi, 60), np.linspace(-1.4, 1.4, 20)[:, None]
    flat = np.cos(elevations)
    rays = np.array(np.broadcast_arrays(flat * np.cos(azimuths), flat * np.sin(azimuths), np.sin(elevations)))
    steps = np.arange(0, 9, 0.02)
    walked = inside((rays.transpose(1, 2, 0)[:, :, None] * steps[:, None] - centre) @ np.linalg.inv(axes).T)
    met = walked.any(axis=2)

    cast, ranges = Rays(np.zeros(3), rays.reshape(3, -1)), np.empty(met.shape)
    ranges.flat[cast.order] = to_solids(cast, solids, rng)[0]
    assert met.sum() > 10
    assert ranges[met] == pytest.approx(steps[walked.argmax(axis=2)][met], abs=0.021)
    hit = np.isfinite(ranges)
    ends = (rays[:, hit] * (ranges[hit] + 1e-4)).T
    assert inside((ends - centre) @ np.linalg.inv(axes).T).all()


@pytest.mark.parametrize("seed", range(25))
def test_a_random_street_has_road_under_the_vehicle(seed):
    sensor = replace(random_sensor(seed), columns=120)
    street = simulate(random_street(seed), replace(sensor, lowest=-70, field_of_view=360), seed)
    points = street.scan.points
    assert np.isfinite(points).all()
    under = np.hypot(points[:, 0], points[:, 1]) < max(0.9, 0.38 * sensor.height)
    assert under.any() and np.isin(street.classes[under], classes.ROAD).all()
    assert points[under, 2] == pytest.approx(-sensor.height, abs=0.12)


def test_random_streets_and_sensors_cover_the_stated_range():
    streets = [random_street(seed) for seed in range(400)]
    assert streets[7] == random_street(7)
    widths, kerbs = np.array([(street.width, street.left.kerb) for street in streets]).T
    assert 4 <= widths.min() < 4.5 and 19 < widths.max() <= 20
    assert 0.15 < np.mean(kerbs == 0) < 0.45
    assert kerbs[kerbs > 0].min() >= 0.03 and 0.17 < kerbs.max() <= 0.18
    assert len({street.kind for street in streets}) == 5
    assert 0.1 < np.mean([street.reflectance.pavement < street.reflectance.road for street in streets]) < 0.4
    assert {random_sensor(seed).beams for seed in range(100)} == {16, 32, 40, 64, 96, 128}


def roughness_and_intensity(points, intensity, wanted):
    """The median spread of heights in 0.5 m cells, and the mean intensity, within 15 m."""
    wanted = wanted & (np.linalg.norm(points, axis=1) < 15)
    _, cell, counts = np.unique(
        points[wanted, :2] // 0.5 @ (1000, 1), return_inverse=True, return_counts=True
    )
    z = points[wanted, 2].astype(float)
    spread = np.sqrt(np.bincount(cell, (z - (np.bincount(cell, z) / counts)[cell]) ** 2) / counts)
    return np.median(spread[counts > 5]), intensity[wanted].mean()


@pytest.mark.parametrize("material", [classes.CARRIAGEWAY, classes.PAVEMENT, classes.TERRAIN])
def test_surfaces_are_as_rough_and_as_bright_as_kittis(data, material):
    real = []
    for path in data.glob("semantickitti/sequences/*/velodyne/000000.bin"):
        values = np.fromfile(path, np.float32).reshape(-1, 4)
        wanted = np.fromfile(path.parent.parent / "labels/000000.label", np.uint32) & 0xFFFF == material
        if wanted.sum() > 2000:
            real.append(roughness_and_intensity(values[:, :3], values[:, 3], wanted))
    street = simulate()
    ours = roughness_and_intensity(
        street.scan.points, street.scan.fields["intensity"], street.classes == material
    )
    assert np.all(ours > 0.75 * np.min(real, axis=0)) and np.all(ours < 1.25 * np.max(real, axis=0))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Sensor.named("48"),
        lambda: Sensor.named("16", tallness=2),
        lambda: Sensor(height=0),
        lambda: Sensor(beams=0),
        lambda: Street(kind="canal"),
    ],
)
def test_an_impossible_description_is_refused(make):
    with pytest.raises(RoadplaneError):
        make()
