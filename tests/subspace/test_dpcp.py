"""The DPCP solvers where the baselines fail, and PSGM's step rules."""

from itertools import islice, pairwise

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from roadplane.errors import SettingsError
from roadplane.subspace import Backtracking, Geometric, fit, psgm
from roadplane.subspace.random_model import draw, outlier_count


def error(sample, **options):
    result = fit(sample.points, sample.normals.shape[1], **options)
    return subspace_angles(result.normals, sample.normals).max()


@pytest.mark.parametrize(
    ("dimension", "inliers", "options"),
    [
        (29, 500, {"rule": Backtracking()}),
        (29, 500, {"rule": Geometric()}),
        (29, 500, {"method": "irls"}),
        (25, 300, {"rule": Backtracking()}),
        (25, 300, {"rule": Geometric()}),
    ],
)
def test_recovers_among_seventy_percent_outliers(dimension, inliers, options):
    samples = (draw(30, dimension, inliers, outlier_count(inliers, 0.7), seed=seed) for seed in range(20))
    assert sum(error(sample, **options) < 1e-3 for sample in samples) >= 19


def test_alp_is_exact_after_a_few_programs():
    sample = draw(30, 29, 500, 1167)
    result = fit(sample.points, method="alp")
    assert result.iterations <= 6
    assert subspace_angles(result.normals, sample.normals).max() < 1e-9


def test_dpcp_d_ends_at_a_fixed_point_of_the_papers_update():
    points = draw(10, 9, 300, 300, noise=0.02).points
    b = fit(points, method="dpcp-d").normals[:, 0]
    y = np.sign(points @ b) * np.maximum(np.abs(points @ b) - 2.8 / np.sqrt(600), 0)
    updated = np.linalg.lstsq(points, y)[0]
    np.testing.assert_allclose(updated / np.linalg.norm(updated), b, atol=1e-6)


@pytest.mark.parametrize("tau", [0.01, 0.001])
def test_dpcp_d_errs_by_about_tau(tau):
    assert error(draw(30, 29, 500, 1167), method="dpcp-d", tau=tau) < 2 * tau


def test_geometric_steps_are_the_papers():
    X = np.ascontiguousarray(draw(5, 4, 50, 50).points.T)
    b = np.ones(5) / np.sqrt(5)
    states = psgm.iterate(X, b, Geometric(first=0.8, hold=3, period=2, search=False))
    for k, (state, objective) in enumerate(islice(states, 12)):
        np.testing.assert_allclose(state[0, 0], b, atol=1e-12)
        assert objective == pytest.approx(np.abs(b @ X).mean())
        g = X @ np.sign(b @ X) / 100
        b = b - 0.8 * 0.5 ** (0 if k < 3 else (k - 3) // 2 + 1) * (g - b * (b @ g))
        b /= np.linalg.norm(b)


def test_backtracking_never_raises_the_objective():
    trace = fit(draw(8, 6, 100, 200, noise=0.05).points, 2, trace=True).trace
    assert all(after.objective <= before.objective + 1e-12 for before, after in pairwise(trace))
    assert trace[-1].objective < trace[0].objective


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("codim", [1, 2])
def test_descend_improves_on_a_given_start(dtype, codim):
    sample = draw(4, 4 - codim, 1000, 500)
    rows = np.ascontiguousarray(sample.points.T, dtype=dtype)
    start = 3 * (sample.normals + 0.1).squeeze()
    normals = psgm.descend(rows, start, 24)
    assert normals.shape == start.shape
    assert subspace_angles(normals.reshape(4, codim), sample.normals).max() < 0.01


@pytest.mark.parametrize(
    "rule",
    [Backtracking(0), Backtracking(np.inf), Geometric(np.nan), Geometric(period=0), Geometric(hold=-1)],
)
def test_impossible_rules_are_refused(rule):
    with pytest.raises(SettingsError, match="must be"):
        fit(draw(4, 3, 20, 5).points, rule=rule)
