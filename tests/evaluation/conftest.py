import numpy as np
import pytest

from roadplane.datasets.street import Sensor, simulate


@pytest.fixture(scope="session")
def small_scans():
    return [simulate(sensor=Sensor(beams=16, columns=300, reach=30.0), seed=seed) for seed in range(4)]


@pytest.fixture
def dataset(tmp_path, small_scans):
    """In SemanticKITTI's layout: three frames of sequence 00 and one of 04, by name, with their classes."""
    frames = {}
    for name, labelled in zip(("00/000000", "00/000001", "00/000002", "04/000000"), small_scans, strict=True):
        sequence, number = name.split("/")
        home = tmp_path / "data" / "sequences" / sequence
        for folder in ("velodyne", "labels"):
            (home / folder).mkdir(parents=True, exist_ok=True)
        cloud = np.column_stack([labelled.scan.points, labelled.scan.fields["intensity"]])
        cloud.astype("<f4").tofile(home / "velodyne" / f"{number}.bin")
        labelled.classes.astype("<u4").tofile(home / "labels" / f"{number}.label")
        frames[name] = labelled.classes
    return frames


@pytest.fixture
def options(tmp_path):
    """For `evaluate`, on `dataset`."""
    return {"data": tmp_path / "data", "output": tmp_path / "out", "pictures": 0}


@pytest.fixture
def no_plots(monkeypatch):
    """They take most of a small run's time."""
    monkeypatch.setattr("roadplane.evaluation.plots.CURVES", {})
