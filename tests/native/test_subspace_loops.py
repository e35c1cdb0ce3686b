import importlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from roadplane import _native

DTYPES = [np.float32, np.float64]
# Sizes on either side of the lane and block counts, and dimensions on either side of the four-row sweep.
SHAPES = [
    (2, 1, 1),
    (3, 31, 2),
    (4, 32, 1),
    (4, 1024, 1),
    (4, 1025, 3),
    (7, 33, 1),
    (9, 2500, 4),
    (30, 700, 5),
]


def example(ambient, count, codim, dtype):
    random = np.random.default_rng(count)
    rows = random.normal(size=(ambient, count))
    return (rows / np.linalg.norm(rows, axis=0)).astype(dtype), random.normal(size=(2, codim, ambient))


def step_in_numpy(rows, state, step):
    normals, triangle = np.linalg.qr((state[0] - step * state[1]).T)
    normals *= np.sign(triangle.diagonal())
    residuals = normals.T @ rows
    distances = np.linalg.norm(residuals, axis=0)
    subgradient = rows @ (residuals / np.where(distances > 0, distances, 1)).T / rows.shape[1]
    subgradient -= normals @ (normals.T @ subgradient)
    return np.array([normals.T, subgradient.T]), (distances.mean(), np.linalg.norm(subgradient))


def one_step(core, rows, state, step):
    """In place. From an infinite objective, any step is taken."""
    return core.psgm_steps(rows, state, (step, np.inf, 0), 0, 0, 1)[1:]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_step_matches_numpy(core, shape, dtype):
    rows, state = example(*shape, dtype)
    rows.flags.writeable, out = False, state.copy()
    figures = one_step(core, rows, out, 0.3)
    expected, expected_figures = step_in_numpy(rows, state, 0.3)
    tolerance = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(out, expected, atol=tolerance, rtol=0)
    np.testing.assert_allclose(figures, expected_figures, atol=tolerance, rtol=0)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_count_matches_numpy(core, shape, dtype):
    rows, state = example(*shape, dtype)
    normals = np.ascontiguousarray(np.linalg.qr(state[0].T).Q.T)
    expected = np.count_nonzero(np.linalg.norm(normals @ rows, axis=0) <= 0.4)
    assert core.count_within(rows, normals, 0.4) == expected


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_build_gives_the_same_bits(shape, dtype):
    rows, state = example(*shape, dtype)
    answers = set()
    for path in _native.PATHS:
        out = state.copy()
        figures = one_step(importlib.import_module(f"roadplane._native.{path}"), rows, out, 0.3)
        answers.add((figures, out.tobytes()))
    assert len(answers) == 1


@pytest.mark.parametrize("codim", [1, 2])
def test_many_steps_are_a_backtracking_search(core, codim):
    rows, state = example(5, 100, codim, np.float64)
    state[1], step = 0, 40.0
    expected, (objective, slope) = step_in_numpy(rows, state, 0)
    for _ in range(12):
        trial, figures = step_in_numpy(rows, expected, step)
        if figures[0] > objective - 0.1 * step * slope**2:
            step /= 2
        else:
            expected, (objective, slope) = trial, figures
    assert core.psgm_steps(rows, state, (40, np.inf, 0), 0.1, 0, 13) == pytest.approx(
        (step, objective, slope)
    )
    assert step < 40
    np.testing.assert_allclose(state, expected, atol=1e-12)


@pytest.mark.parametrize("codim", [1, 2])
def test_points_in_the_subspace_pull_nowhere(core, codim):
    rows = np.zeros((4, 50))
    rows[3] = 1
    state = np.array([np.eye(codim, 4), np.zeros((codim, 4))])
    assert one_step(core, rows, state, 0.0) == (0, 0)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(rows=arrays(np.float32, st.tuples(st.integers(2, 6), st.integers(1, 70))))
def test_any_values_are_safe(core, rows):
    state = np.array([np.eye(1, len(rows)), np.zeros((1, len(rows)))])
    finite = np.isfinite(rows).all(axis=0)
    assert core.count_within(rows, state[0], 1.0) == np.count_nonzero(finite & (np.abs(rows[0]) <= 1))
    objective, _ = one_step(core, rows, state, 0.0)
    assert finite.all() or not np.isfinite(objective)


@pytest.mark.parametrize(
    ("rows", "state"),
    [((4, 0), (2, 1, 4)), ((4, 9), (2, 1, 3)), ((4, 9), (1, 1, 4)), ((4, 9), (2, 0, 4)), ((4, 9), (2, 5, 4))],
)
def test_step_refuses_wrong_shapes(core, rows, state):
    with pytest.raises(ValueError, match="must be"):
        one_step(core, np.ones(rows), np.ones(state), 0.1)


@pytest.mark.parametrize("normals", [(0, 4), (1, 3)])
def test_count_refuses_wrong_shapes(core, normals):
    with pytest.raises(ValueError, match="must be"):
        core.count_within(np.ones((4, 9)), np.ones(normals), 0.1)


def test_strided_data_is_refused_rather_than_copied_at_every_step(core):
    with pytest.raises(TypeError):
        core.count_within(np.ones((9, 4)).T, np.ones((1, 4)), 0.1)
