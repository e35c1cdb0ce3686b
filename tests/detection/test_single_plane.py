import numpy as np
import pytest
from scipy.io import loadmat
from sklearn.metrics import roc_auc_score

from roadplane import NoGroundError, detect, read, subspace
from roadplane.config import SINGLE_PLANE_METHODS
from roadplane.detection.single_plane import fit_plane, lift

NORMAL = np.array([0.1, -0.2, 1]) / np.linalg.norm([0.1, -0.2, 1])
HEIGHT = 1.7


def scene(count, clutter):
    random = np.random.default_rng(0)
    points = random.normal(size=(count, 3)) * [8, 8, 2]
    ground = points[int(clutter * count) :]
    ground -= np.outer(ground @ NORMAL + HEIGHT, NORMAL)
    return points, ground


def test_lifted_points_are_unit_rows_orthogonal_to_their_plane():
    _, ground = scene(100, 0)
    np.testing.assert_allclose(np.linalg.norm(lift(ground), axis=1), 1)
    np.testing.assert_allclose(lift(ground) @ [*NORMAL, HEIGHT], 0, atol=1e-12)
    assert lift(ground.astype(np.float32)).dtype == np.float32


@pytest.mark.parametrize("method", SINGLE_PLANE_METHODS)
def test_every_method_takes_a_scan_too_large_for_fit(method):
    points, _ = scene(25_000, 0.002)
    plane = fit_plane(points.astype(np.float32), method)
    np.testing.assert_allclose(plane.coefficients, [*NORMAL, HEIGHT], atol=0.03)


@pytest.mark.parametrize("method", ["psgm", "irls", "alp", "ransac", "ggd", "reaper"])
@pytest.mark.parametrize("shift", [(0, 0, 0), (500_000, 5_400_000, 300)])
def test_robust_methods_ignore_clutter_wherever_the_origin_is(method, shift):
    points, ground = scene(3000, 0.3)
    gaps = detect(points + shift, method=method).plane.distance(ground + shift)
    assert np.abs(gaps).max() < (0.1 if method == "ransac" else 0.001)


@pytest.mark.parametrize("method", ["psgm", "ransac"])
def test_a_wide_survey_gets_its_level_plane(data, method):
    plane = detect(read(data / "surveys/ign_0292_6833.laz"), method=method).plane
    assert plane.normal[2] > np.cos(np.radians(2))


@pytest.mark.parametrize("points", [np.ones((50, 3)), np.outer(np.arange(50), [1.0, 2, 3]) + 1])
def test_points_that_determine_no_plane_are_refused(points):
    with pytest.raises(NoGroundError, match="line or spot"):
        fit_plane(points, "psgm")


@pytest.mark.parametrize(
    ("frame", "options", "expected"),
    [
        ("0221", {}, 0.795),
        ("0328", {}, 0.932),
        ("0221", {"rule": subspace.Geometric()}, 0.795),
        ("0328", {"rule": subspace.Geometric()}, 0.932),
        ("0221", {"method": "pca"}, 0.562),
        ("0328", {"method": "pca"}, 0.676),
    ],
)
def test_auc_on_the_authors_annotations(data, frame, options, expected):
    stored = loadmat(data / "dpcp_annotations" / f"29_071_{frame}_data.mat")
    lifted = lift(np.hstack([stored["inliers"], stored["outliers"]])[:3].T)
    is_outlier = np.arange(len(lifted)) >= stored["inliers"].shape[1]
    scores = np.abs(lifted @ subspace.fit(lifted, **options).normals[:, 0])
    assert roc_auc_score(is_outlier, scores) == pytest.approx(expected, abs=0.02)
