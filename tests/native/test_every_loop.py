"""What holds for all the loops alike. A new one needs a line in `calls`."""

import ast
import re
import sys
import threading
import time
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadplane._native import portable
from roadplane.detection.frame import decision as frame
from roadplane.detection.frame import evidence, levels, plane, upright
from roadplane.detection.ground import following, labelling, obstacles

FUNCTIONS = sorted(name for name, value in vars(portable).items() if hasattr(value, "__nb_signature__"))
# These have files of their own, which give them odd input too.
ELSEWHERE = ("drive_", "road_", "terrain_")
LOOPS = [name for name in FUNCTIONS if name != "wider_paths" and not name.startswith(ELSEWHERE)]
# The position of the argument that a loop writes to.
WRITES = {"psgm_step": 3}
# The (position, axis) of sizes that nothing else fixes.
FREE_SIZES = {
    "bin_points": {(0, 0)},
    "find_ground": {(0, 0)},
    "draw_sample": {(0, 0)},
    "count_within": {(0, 1), (1, 0)},
} | {
    name: {(0, 1)}
    for name in (
        *("area_on_plane", "find_directions", "find_runs", "find_underfoot", "fit_cells", "psgm_step"),
        *("glance_at", "look_under"),
        *("radii_about", "refit_plane", "score_plane", "thinning_about", "weigh_plane"),
    )
}
ODD = [
    0.0,
    -0.0,
    1e-45,
    1e-20,
    1.0,
    -1.0,
    0.5,
    9e9,
    -9e9,
    1e20,
    3e38,
    -3e38,
    np.inf,
    -np.inf,
    np.nan,
    -np.nan,
]


def calls(count=1100, side=32, seed=0):
    """Ordinary arguments for each function."""
    random = np.random.default_rng(seed)

    def floats(*shape):
        return random.random(shape, np.float32)

    def fields(number):
        return [floats(side, side) for _ in range(number)]

    def lists(number):
        return [floats(count) for _ in range(number)]

    shape, axes, level, place = (side, 0.3, 40.0), np.eye(3).tolist(), [0.6, 0.0, 0.8, -5.0], [4.0, 4.0, 1.0]
    places = random.integers(0, side * 128, count, np.uint32) * np.uint32(65537)
    points, xyz, rows = 9 * floats(count, 3), 9 * floats(3, count), 9 * floats(4, count)
    rough = points * np.float32([1, 1, 0]) + floats(count, 1) ** 8 * np.float32([0, 0, 1])
    street = np.float32([*random.normal(size=(2, count)) * random.lognormal(2, 0.7, count), rough[:, 2] - 1])
    stages = following.OPTIONS, obstacles.OPTIONS, labelling.OPTIONS
    return {
        "area_on_plane": [xyz, 700, level, 0.2, 0.6],
        "bin_points": [points, place, axes, 12.0, shape, 1.5],
        "count_within": [rows, np.eye(2, 4), 5.0],
        "draw_sample": [points, 700, 12.0, 0.5, 1.0, 0.1],
        "find_directions": [xyz, 0.2, upright.OPTIONS],
        "find_runs": [xyz, level, place, levels.OPTIONS],
        "find_underfoot": [xyz, place, axes[2], 3.0, levels.STRICT],
        "fit_cells": [xyz, plane.OPTIONS],
        "find_ground": [rough, [4.5, 4.5, 0.0], axes, None if seed % 2 else 12.0, shape, 1.5, 1.7, *stages],
        "glance_at": [
            street,
            [0.0] * 3,
            plane.OPTIONS,
            levels.OPTIONS,
            evidence.OPTIONS,
            frame.GLANCE_LIMITS,
        ],
        "look_under": [street, place, axes[2], 0.1, plane.OPTIONS, levels.OPTIONS],
        "psgm_step": [rows, random.random((2, 2, 4)), 0.1, np.zeros((2, 2, 4))],
        "radii_about": [xyz, place, [0.3, 0.9]],
        "rasterise_points": [
            points,
            *lists(1),
            random.integers(0, 3, count, np.uint8),
            (9, 20),
            0.4,
            0.8,
            0.6,
        ],
        "refit_plane": [rows, level, [2.0, 1.0]],
        "score_plane": [xyz, level, levels.OPTIONS],
        "smooth_field": [*fields(3), 1 << seed % 5, 0.5, 0.1],
        "thinning_about": [xyz, [place], 40, 200],
        "unwarp_places": [places, *lists(1), *fields(1), shape, axes, place],
        "weigh_plane": [xyz, level, place, evidence.OPTIONS],
    }


def each_value(change, value):
    """Nested lists and tuples, with each array or number changed."""
    if isinstance(value, list | tuple):
        return type(value)(each_value(change, part) for part in value)
    return change(value)


def bits(value):
    """Which NaN an operation gives depends on the order of its operands, so all count as one."""
    array = np.asarray(value)
    if array.dtype == object:
        return value
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), np.nan, array)
    return array.shape, array.tobytes()


def outcome(core, name, arguments):
    """What a call returns or says in refusal, and the arguments after it."""
    arguments = each_value(lambda value: value.copy() if isinstance(value, np.ndarray) else value, arguments)
    try:
        return each_value(bits, [getattr(core, name)(*arguments), arguments])
    except ValueError as refusal:
        return str(refusal), each_value(bits, arguments)


def arrays_in(arguments):
    return [(position, value) for position, value in enumerate(arguments) if isinstance(value, np.ndarray)]


def replaced(arguments, position, value):
    return [*arguments[:position], value, *arguments[position + 1 :]]


def test_every_function_is_covered_here():
    assert sorted(calls()) == LOOPS


@pytest.mark.parametrize("name", LOOPS)
def test_every_build_gives_the_same_bits(builds, name):
    for seed, count in enumerate([1, 31, 512, 1100, 5003]):
        first, *others = (outcome(core, name, calls(count, 64, seed)[name]) for core in builds)
        assert not isinstance(first[0], str)
        assert all(other == first for other in others)


@pytest.mark.parametrize("name", LOOPS)
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    count=st.sampled_from([0, 1, 2, 9, 33, 513, 1100]),
    side=st.sampled_from([1, 2, 3, 16, 17, 32, 32, 64]),
    seed=st.integers(0, 999),
    values=st.lists(st.sampled_from(ODD), min_size=1, max_size=3),
    share=st.sampled_from([0.01, 0.3, 1.0]),
    share_of_settings=st.sampled_from([0, 0.3]),
)
def test_odd_values_are_safe_and_change_only_the_output(
    builds, name, count, side, seed, values, share, share_of_settings
):
    """A stray read or an unset output shows as two answers here, or to a sanitizer."""
    random = np.random.default_rng(seed)

    def spoil(value):
        if isinstance(value, float):
            return float(random.choice(values)) if random.random() < share_of_settings else value
        if not isinstance(value, np.ndarray):
            return value
        if value.dtype.kind == "f":
            odd = random.choice(values, value.shape).astype(value.dtype)
        else:
            odd = random.integers(
                np.iinfo(value.dtype).min, np.iinfo(value.dtype).max, value.shape, value.dtype
            )
        return np.where(random.random(value.shape) < share, odd, value)

    arguments = each_value(spoil, calls(count, side, seed)[name])
    first, *others = (outcome(core, name, arguments) for core in [*builds, builds[0]])
    assert all(other == first for other in others)
    before = each_value(bits, arguments)
    assert {position for position, after in enumerate(first[1]) if after != before[position]} <= {
        WRITES.get(name)
    }


@pytest.mark.parametrize("name", LOOPS)
def test_a_size_that_does_not_fit_is_refused(core, name):
    arguments = calls()[name]
    for position, array in arrays_in(arguments):
        for axis in range(array.ndim):
            shorter = replaced(arguments, position, np.delete(array, 0, axis))
            if (position, axis) in FREE_SIZES.get(name, ()):
                getattr(core, name)(*shorter)
            else:
                with pytest.raises((ValueError, TypeError)):
                    getattr(core, name)(*shorter)


@pytest.mark.parametrize("name", LOOPS)
def test_another_type_or_rank_is_refused_and_not_converted(core, name):
    arguments = calls()[name]
    for position, array in arrays_in(arguments):
        swapped = array.astype(array.dtype.newbyteorder()) if array.itemsize > 1 else array.astype(np.int8)
        for wrong in (array[None], np.zeros_like(array, np.int16), swapped):
            with pytest.raises(TypeError):
                getattr(core, name)(*replaced(arguments, position, wrong))


@pytest.mark.parametrize("name", LOOPS)
def test_an_array_with_other_strides_is_refused_or_read_rightly(core, name):
    arguments = calls()[name]
    for position, array in arrays_in(arguments):
        views = np.flip(np.flip(array).copy()), array.repeat(2, -1)[..., ::2], array.T.copy().T
        for view in (*views, np.broadcast_to(array[:1], array.shape)):
            expected, _ = outcome(core, name, replaced(arguments, position, view))
            try:
                answer = getattr(core, name)(*replaced(calls()[name], position, view))
            except TypeError:
                continue
            assert each_value(bits, answer) == expected


@pytest.mark.parametrize("name", LOOPS)
def test_only_an_output_must_be_writeable(core, name):
    arguments = calls()[name]
    for position, array in arrays_in(arguments):
        array.flags.writeable = position == WRITES.get(name)
    getattr(core, name)(*arguments)
    if name in WRITES:
        arguments[WRITES[name]].flags.writeable = False
        with pytest.raises(TypeError):
            getattr(core, name)(*arguments)


@pytest.mark.parametrize(
    ("name", "position", "value"),
    [
        *(("bin_points", 4, (side, 0.3, 40.0)) for side in (0, 15, 34, 513)),
        *(("bin_points", 4, (32, *sizes)) for sizes in [(0, 40), (np.nan, 40), (0.3, -1), (0.3, np.inf)]),
        *(("bin_points", 5, headroom) for headroom in (0, 20, np.nan)),
        *(("smooth_field", 3, block) for block in (0, 3, 32)),
        ("find_ground", 4, (40, 0.3, 40.0)),
        ("find_ground", 8, replace(obstacles.OPTIONS, outlines=())),
        ("unwarp_places", 3, (64, 0.3, 40.0)),
        ("rasterise_points", 3, (1 << 20, 1)),
        ("draw_sample", 1, 0),
    ],
)
def test_impossible_settings_are_refused(core, name, position, value):
    with pytest.raises(ValueError, match=r"must|needs|too"):
        getattr(core, name)(*replaced(calls()[name], position, value))


def lets_another_thread_run(function, arguments, patience):
    """With no forced switches, a waiting thread runs only once this one gives up the GIL."""
    gate, passed, interval = threading.Lock(), [], sys.getswitchinterval()
    waiter = threading.Thread(target=lambda: passed.append(gate.acquire()))
    gate.acquire()
    sys.setswitchinterval(1000)
    try:
        waiter.start()
        gate.release()
        deadline = time.monotonic() + patience
        while not passed and time.monotonic() < deadline:
            function(*arguments)
        return bool(passed)
    finally:
        sys.setswitchinterval(interval)
        waiter.join()


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_releases_the_gil(core, name):
    assert lets_another_thread_run(getattr(core, name), calls()[name], patience=20)


def test_a_function_that_keeps_the_gil_would_be_noticed(core):
    assert not lets_another_thread_run(core.wider_paths, [], patience=0.1)


def outline(signature):
    """A signature's names and types, without what the stub leaves out or spells in another way."""
    text = re.sub(r"(?:numpy\.)?ndarray\[dtype=(\w+).*?\]", r"NDArray[numpy.\1]", signature)
    text = re.sub(r" ?= ?[^,)]+", "=", text.replace("collections.abc.", "").replace("bool_", "bool"))
    return re.search(r"def .*\) -> [^:\n]+", text)[0]


def words(docstrings):
    return {tuple(text.split()) for text in docstrings if text}


def test_the_stub_matches_the_module(core):
    """scripts/rebuild regenerates the stub."""
    stub = ast.parse((files("roadplane._native") / "portable.pyi").read_text(encoding="utf-8")).body
    definitions = [node for node in stub if isinstance(node, ast.FunctionDef)]
    constants = {node.target.id for node in stub if isinstance(node, ast.AnnAssign)}
    constants |= {node.name for node in stub if isinstance(node, ast.ClassDef)}
    assert constants | {node.name for node in definitions} == {name for name in vars(core) if name[0] != "_"}
    for name in FUNCTIONS:
        written = [node for node in definitions if node.name == name]
        signatures, docs, _ = zip(*getattr(core, name).__nb_signature__, strict=True)
        assert [outline(ast.unparse(node)) for node in written] == [outline(text) for text in signatures]
        # Which of several overloads holds their one docstring depends on nanobind's version.
        assert words(map(ast.get_docstring, written)) == words(docs)
