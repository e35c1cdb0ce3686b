from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets.street import Drive, Sensor, Street
from roadplane.detection.drive.calibration import Calibrator
from roadplane.detection.drive.knocks import Watch
from roadplane.detection.drive.mounting import Mounting

MOUNTING = Mounting(1.84, 2.0, -4.0, 70.0)


@pytest.fixture(scope="module")
def drive():
    sensor = Sensor.named("32", columns=360, roll=2, pitch=-4, yaw=70)
    return list(Drive(Street(width=8, offset=-2, camber=0.04), sensor, 1, 16, 2.5, 0.25, rocking=0.3))


@pytest.mark.parametrize(
    ("knock", "warning"),
    [
        ((0, 0, 0), ""),
        ((0.3, 0, 0.3), ""),
        ((1, 0, 0), "tilted"),
        ((0, -1, 0), "tilted"),
        ((0, 0, 1), "turned"),
        ((0, 30, 0), "tilted"),
    ],
)
def test_a_knock_of_a_degree_is_reported_and_camber_is_not(drive, knock, warning):
    """The poses are by the mounting, as the node's are."""
    turn, tracker, watch = Rotation.from_rotvec(knock, degrees=True), roadplane.Tracker(), Watch(MOUNTING)
    said = []
    for one in drive:
        result = tracker.detect(turn.apply(one.scan.points).astype(np.float32), one.pose)
        said.append(watch.warning(result, tracker.pose, not tracker.fault))
    assert all(warning in text for text in said[-4:]) if warning else not any(said)


def test_a_calibration_counts_each_metre_once_though_some_scans_are_taken_for_maps(drive):
    calibrator = Calibrator()
    for index, one in enumerate(drive):
        result = roadplane.detect(one.scan)
        calibrator.add(replace(result, scene="map") if index % 3 == 1 else result, one.pose)
    steps = np.diff([one.pose[:3, 3] for one in drive], axis=0)
    assert calibrator.result().distance == pytest.approx(np.linalg.norm(steps, axis=1).sum(), rel=0.01)
