"""`detect` from end to end: on each build, and on arrays that no sensor should give."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roadplane
from roadplane import _native
from roadplane.datasets.street import Drive, Sensor, Street, simulate

pytestmark = pytest.mark.filterwarnings("error")

ODD = [0.0, 1e-45, 1e-20, 1.0, -300.0, 1e5, 3e9, -9e9, 1e20, 3e38, -3e38, 1e308, np.inf, -np.inf, np.nan]
OPTIONS = [{}, {}, {"road": False}, {"up": "z"}, {"up": "-x"}, {"unit": "mm"}, {"method": "psgm"}]
OPTIONS += [{"scene": "map"}]


def scan_of(street, seed, **sensor):
    scan = simulate(street, Sensor(**sensor), seed=seed).scan
    return np.column_stack([scan.points, scan.fields["intensity"]]).astype(np.float32)


@pytest.fixture(scope="module")
def street():
    return scan_of(Street(), 0, beams=32, columns=201)


@pytest.fixture(scope="module")
def agreed_answer(builds, use):
    def agreed(points, **options):
        answers = []
        for core in builds:
            with use(core):
                answers.append(answer(points, **options))
        assert all(other == answers[0] for other in answers)
        return answers[0]

    return agreed


def answer(points, **options):
    """The bits of the result, or the refusal."""
    try:
        result = roadplane.detect(points, **options)
    except roadplane.RoadplaneError as refusal:
        return str(refusal)
    assert_sound(result, points)
    return bits_of(result)


def bits_of(result):
    figures = np.array([*result.plane.coefficients, result.sensor_height, result.support])
    arrays = [figures, result.labels, result.height[result.labels != 255], result.noise]
    if result.road_score is not None:
        grid, objects = result.grid(), result.objects
        arrays += [result.road_score, grid.classes, grid.free, objects.ids, objects.boxes, *result.edges]
    return [array.tobytes() for array in arrays]


def assert_sound(result, points):
    with np.errstate(over="ignore"):
        size = np.linalg.norm(points[:, :3].astype(np.float32), axis=1)
    valid = (size > 0) & (size < _native.core.FARTHEST)
    assert np.array_equal(result.labels != 255, valid)
    assert np.isin(result.labels[valid], (0, 1, 2)).all()
    assert np.array_equal(np.isfinite(result.height), valid)
    assert np.linalg.norm(result.plane.normal) == pytest.approx(1, abs=1e-5)
    assert np.isfinite([result.plane.offset, result.sensor_height]).all()
    assert 0 <= result.support <= 1
    if result.road_score is not None:
        assert ((result.road_score >= 0) & (result.road_score <= 1)).all()
        assert np.array_equal(result.road_score > 0.5, result.road)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(3))
def test_every_build_gives_the_same_bits(agreed_answer, axes, seed, dtype):
    points = scan_of(Street(slope=0.04 * seed), seed, beams=48, columns=601).astype(dtype)
    assert not isinstance(agreed_answer(points), str)
    assert not isinstance(agreed_answer((points[:, :3] @ axes).astype(dtype)), str)


def test_every_build_tracks_a_drive_to_the_same_bits(builds, use):
    drive, answers = list(Drive(Street(), Sensor(beams=32, columns=400), 0, frames=3, step=1.0)), []
    for core in builds:
        with use(core):
            tracker = roadplane.Tracker()
            *_, result = (tracker.detect(one.scan, one.pose) for one in drive)
            answers.append([*bits_of(result), result.surface.elevations.tobytes()])
        assert tracker.scans == 3
    assert all(other == answers[0] for other in answers)


@pytest.fixture(scope="module", params=[("f4", 3), ("f4", 4), ("f8", 3), ("f8", 4)], ids=str)
def packed(request, street):
    """Points, options and their answer. The road is slow under sanitizers, and reads only a fourth column."""
    dtype, columns = request.param
    points, options = street[:, :columns].astype(dtype), {"road": columns == 4}
    return points, options, answer(points, **options)


def test_the_layout_in_memory_changes_nothing(each_build, packed, lay_out):
    points, options, expected = packed
    assert not isinstance(expected, str)
    assert answer(lay_out(points), **options) == expected


def test_odd_addresses_and_byte_order_change_nothing(each_build, street):
    shifted = np.frombuffer(b"\0" + street.tobytes(), np.float32, offset=1).reshape(street.shape)
    records = np.zeros(len(street), [("values", np.float32, 4), ("ring", np.uint8)])
    records["values"] = street
    expected = answer(street)
    for points in (shifted, records["values"], street.astype(street.dtype.newbyteorder())):
        assert answer(points) == expected


@pytest.mark.parametrize("part", [np.s_[:1], np.s_[:, :1]])
def test_one_repeated_row_or_column_is_refused(agreed_answer, street, part):
    assert isinstance(agreed_answer(np.broadcast_to(street[part], street.shape)), str)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    count=st.sampled_from([0, 1, 29, 30, 31, 77, 513, 2001, 10_000]),
    values=st.lists(st.sampled_from(ODD), min_size=1, max_size=3),
    share=st.sampled_from([0, 0.001, 0.01, 0.3, 1]),
    columns=st.sets(st.integers(0, 3), min_size=1),
    scale=st.sampled_from([1, 1, 1, 1, 1e-40, 1e-20, 1e-3, 0.1, 8, 1e3, 1e8]),
    shift=st.sampled_from([0, 0, 0, 5e6, 3e9]),
    repeats=st.sampled_from([1, 1, 40]),
    dtype=st.sampled_from([np.float32, np.float64]),
    options=st.sampled_from(OPTIONS),
)
def test_any_values_give_a_sound_result_or_a_refusal(
    agreed_answer, street, count, values, share, columns, scale, shift, repeats, dtype, options
):
    random = np.random.default_rng(count)
    points = np.float64(random.permutation(street).repeat(repeats, axis=0)[:count]) * scale + shift
    spoiled = (random.random(points.shape) < share) & np.isin(range(4), list(columns))
    with np.errstate(over="ignore"):
        points = np.where(spoiled, random.choice(values, points.shape), points).astype(dtype)
    agreed_answer(points, **options)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    count=st.sampled_from([30, 45, 300, 3001]),
    sizes=st.tuples(*[st.sampled_from([0, 1e-6, 0.05, 1, 20, 150])] * 3),
    lattice=st.sampled_from([0, 0.5, 7]),
    options=st.sampled_from(OPTIONS),
)
def test_any_shape_of_cloud_gives_a_sound_result_or_a_refusal(agreed_answer, count, sizes, lattice, options):
    """Dots, lines, exact planes, slabs and boxes."""
    points = np.random.default_rng(count).uniform(-1, 1, (count, 3)) * sizes
    if lattice:
        points = lattice * np.round(points / lattice)
    agreed_answer(np.float32(points - [0, 0, 1.7]), **options)
