import os
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

from roadplane import Plane
from roadplane.datasets import classes
from roadplane.datasets.street import Sensor, Street, simulate
from roadplane.detection import Labelling


@pytest.fixture(scope="session")
def street():
    return simulate(Street(slope=0, hill=0, camber=0), Sensor(beams=48, columns=600), seed=1)


@pytest.fixture(scope="session")
def truth(street):
    """A result made of the true labels, so that these tests do not depend on the detector."""
    labels = np.select(
        [np.isin(street.classes, classes.ROAD), np.isin(street.classes, classes.GROUND)], [1, 2], 0
    )
    height = street.scan.points[:, 2] + np.float32(1.73)
    return Labelling(Plane(np.array([0.0, 0.0, 1.0]), 1.73), labels.astype(np.uint8), height, 1.73, 0.5)


@pytest.fixture(scope="session")
def xvfb():
    """Starts an X server of the test's own, and gives its process and its display's name."""

    @contextmanager
    def start(*options):
        reader, writer = os.pipe()
        command = [
            "Xvfb",
            "-displayfd",
            str(writer),
            "-screen",
            "0",
            "1400x900x24",
            "-nolisten",
            "tcp",
            *options,
        ]
        with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
            os.close(writer)
            try:
                with os.fdopen(reader) as announced:
                    number = int(announced.readline())
                yield server, f":{number}"
            finally:
                server.terminate()

    return start
