"""The peers on surveys."""

import shutil

import numpy as np
import pytest

from roadplane.evaluation import surveys


@pytest.mark.parametrize("method", ["smrf", "csf"])
def test_each_peer_finds_a_house(method):
    if method == "smrf" and not shutil.which("pdal"):
        pytest.skip("needs PDAL")
    if method == "csf":
        pytest.importorskip("CSF")
    x, y = np.random.default_rng(0).uniform(0, 60, (2, 5000))
    roof = (abs(x - 30) < 6) & (abs(y - 30) < 6)
    points = np.column_stack([x + 1e5, y + 1e5, x / 20 + 7 * roof])
    ground, _ = surveys.find_ground(method, points, np.ones(5000, bool))
    assert ground[roof].mean() < 0.05
    assert ground[~roof].mean() > 0.99
