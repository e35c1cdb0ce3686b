"""The grid that a scan's points are sorted into."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from roadplane.detection.frame.cloud import Viewpoint
from roadplane.detection.frame.sample import draw
from roadplane.detection.ground import grid


@pytest.mark.parametrize("is_sensor", [True, False])
@pytest.mark.parametrize(("spread", "cell"), [(1, 0.075), (3.2, 0.15), (9, 0.3), (40, 0.3)])
def test_a_grid_lies_on_the_plane_and_reaches_the_points(spread, cell, is_sensor):
    points = np.random.default_rng(0).normal(0, spread, (2000, 3))
    sample, up = draw(points, 1.0), Rotation.from_rotvec([0.4, 2, -1]).apply([0, 0, 1])
    laid = grid.lay(sample, Viewpoint(sample.origin, is_sensor, spread), [*up, 0.2 - up @ sample.origin])
    axes, ranges = np.array(laid.axes), np.linalg.norm(points, axis=1)
    assert laid.foot == pytest.approx(-0.2 * up)
    assert axes @ axes.T == pytest.approx(np.eye(3))
    assert np.cross(*axes[:2]) == pytest.approx(up)
    flat = points @ axes[:2].T * np.maximum(1 - (ranges[:, None] / 100) ** 2, 0)
    assert abs(np.linalg.svd(flat, full_matrices=False)[2][0, 1]) < 0.002
    (side, width, doubling), farthest = laid.shape, np.quantile(ranges, 0.998)
    assert side == 512 or 0 < side - 2 * farthest / (1 + farthest / doubling) / width < 64
    assert cell <= width <= 1.42 * cell
