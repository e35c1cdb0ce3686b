"""scripts/check-ros runs this on the oldest Python and libraries, where a newer name would fail."""

import importlib
import pkgutil

import pytest

import roadplane

MODULES = [module.name for module in pkgutil.walk_packages(roadplane.__path__, "roadplane.")]
# What only an extra, or ROS, brings.
OPTIONAL = {"CSF", "distributed", "kiss_icp", "linefit", "open3d", "pypatchworkpp", "rclpy", "torch"}


def test_every_module_loads():
    assert "roadplane.subspace.estimator" in MODULES
    for name in MODULES:
        if name.endswith((".__main__", ".avx2", ".avx512")):
            continue
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            if error.name not in OPTIONAL:
                pytest.fail(f"{name}: {error}")
