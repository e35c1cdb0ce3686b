"""Scoring a LAS file against its own classes."""

import shutil

import laspy
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from roadplane import RoadplaneError
from roadplane.evaluation import surveys


def write_tile(path, classes=(2, 6)):
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 60, (2, 5000))
    roof = (abs(x - 30) < 6) & (abs(y - 30) < 6)
    las = laspy.create(point_format=1)
    las.x, las.y, las.z = x + 1e5, y + 1e5, x / 20 + 7 * roof - 30 * (np.arange(5000) < 10)
    las.classification = np.where(np.arange(5000) < 10, 7, np.take(classes, roof.astype(int)))
    las.write(path)
    return path


def test_the_errors_are_scikit_learns():
    truth, flipped = np.random.default_rng(0).random((2, 1000)) < [[0.7], [0.2]]
    table = confusion_matrix(truth, truth ^ flipped, normalize="true")
    expected = table[1, 0], table[0, 1], flipped.mean(), cohen_kappa_score(truth, truth ^ flipped)
    assert surveys.errors(truth, truth ^ flipped) == pytest.approx(expected)


@pytest.mark.parametrize("method", surveys.TITLES)
def test_each_method_finds_a_house(tmp_path, method):
    if method == "smrf" and not shutil.which("pdal"):
        pytest.skip("needs PDAL")
    if method == "csf":
        pytest.importorskip("CSF")
    tile = surveys.read_tile(write_tile(tmp_path / "a.las"))
    assert len(tile.points) == 4990  # without the noise
    assert surveys.errors(tile.truth, surveys.find_ground(method, tile)[0]).kappa > 0.9


def test_a_file_without_ground_classes_is_refused(tmp_path):
    with pytest.raises(RoadplaneError, match=r"a\.las: .*class 2"):
        surveys.read_tile(write_tile(tmp_path / "a.las", classes=(0, 0)))
