import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from roadplane import _native


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if "ROADPLANE_DATA" not in os.environ:
        pytest.skip("needs real scans: set ROADPLANE_DATA (see data/README.md)")
    return Path(os.environ["ROADPLANE_DATA"]).resolve()


@pytest.fixture(scope="session")
def program():
    """Run one of the programs that users open the outputs in, and give what it prints."""

    def run(name, *arguments):
        if not shutil.which(name):
            pytest.skip(f"needs {name}, which scripts/install provides")
        done = subprocess.run([name, *map(str, arguments)], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session", params=_native.PATHS)
def core(request):
    """Each build of the compiled loops that this processor runs."""
    return _native.build(request.param)


@pytest.fixture(scope="session")
def walled():
    """A 50° view from 1.73 m up, of a wall 4 m away and the little ground before it."""
    azimuths, elevations = np.radians(np.mgrid[-25:25:0.7, -28:15:0.8].reshape(2, -1))
    rays = np.cos(elevations) * np.array([np.cos(azimuths), np.sin(azimuths), np.tan(elevations)])
    ranges = np.minimum(4 / rays[0], 1.73 / np.maximum(-rays[2], 1e-9))
    return (rays * (ranges + np.random.default_rng(0).normal(0, 0.01, len(ranges)))).T
