"""Small generated surveys, with limits so low that they are cut into many runs and parts."""

import laspy
import numpy as np
import pyproj
import pytest

from roadplane.survey import store


class Town:
    """Hills, trees, and a hall across the middle that neither half could tell from the ground."""

    corner = np.array([456_000.0, 5_430_000.0])

    def __init__(self):
        random = np.random.default_rng(0)
        xy = (random.uniform(0, [300, 200], (45_000, 2)) + self.corner).round(2)
        x, y = (xy - self.corner).T
        xy, x, y = (values[np.hypot(x - 50, y - 50) > 20] for values in (xy, x, y))  # a lake
        crowns = (random.random(len(x)) < 0.1) * random.uniform(1, 9, len(x))
        above = np.where((abs(x - 150) < 45) & (abs(y - 100) < 80), 114 - self.z_at(xy), crowns)
        self.points = np.column_stack([xy, (self.z_at(xy) + above + random.normal(0, 0.02, len(x))).round(2)])
        self.ground = above == 0

    def z_at(self, xy):
        x, y = (xy - self.corner).T
        return 110 + np.sin(x / 40) * np.cos(y / 55)

    def write(self, path, rows=slice(None), system=25832, metres=1.0, points=None, **fields):
        las = laspy.create(point_format=6, file_version="1.4")
        points = (self.points if points is None else points)[rows] / metres
        las.header.offsets, las.header.scales = (
            np.floor(points[0]) if len(points) else np.zeros(3),
            [0.001] * 3,
        )
        if system:
            las.header.add_crs(pyproj.CRS(system))
        las.x, las.y, las.z = points.T
        for name, values in fields.items():
            las[name] = values[rows]
        las.write(path)
        return path


@pytest.fixture(scope="session")
def town():
    return Town()


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(store, "RUN_POINTS", 17_000)
    monkeypatch.setattr(store, "PART_POINTS", 12_000)
