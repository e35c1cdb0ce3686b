"""Generated maps, whose ground is known."""

import numpy as np
import pytest


def inside(x, y, left, right, bottom=-np.inf, top=np.inf):
    return (x > left) & (x < right) & (y > bottom) & (y < top)


def hills(x, y):
    return 5 * np.sin(x / 40) * np.cos(y / 55)


def houses(x, y):
    return 8.0 * ((x % 40 < 15) & (y % 50 < 20))


def nothing(x, y):
    return 0 * x


def cutting(x, y):
    return np.clip(np.abs(x) - 8, 0, 9) / 1.5


# The ground's height, the height of roofs over it, and the share of the other points that are in trees.
LANDSCAPES = {
    "town": (hills, houses, 0.1),
    "45 degree slope": (lambda x, y: 0.8 * x + 0.6 * y, nothing, 0.3),
    "mountains": (lambda x, y: 20 * np.sin(x / 22) * np.cos(y / 30), nothing, 0.3),
    "sharp ridge": (lambda x, y: -0.7 * np.abs(x + y / 3), nothing, 0.2),
    "peak": (lambda x, y: -0.6 * np.hypot(x, y), nothing, 0.1),
    "dyke": (lambda x, y: np.clip(11 - np.abs(x - y / 4), 0, 8) / 2, nothing, 0.05),
    "terraces": (lambda x, y: 2.5 * np.floor((x + y / 5) / 14), nothing, 0.1),
    "cliff": (lambda x, y: hills(x, y) + 15 * (x > 10 * np.sin(y / 20)), nothing, 0.1),
    "sunken road": (lambda x, y: -6.0 * inside(x, y, -10, 10), nothing, 0.1),
    "forest": (hills, nothing, 0.85),
    "bridge": (cutting, lambda x, y: (np.abs(y) < 6) * (6 - cutting(x, y)), 0),
    "wide roof": (nothing, lambda x, y: 5.0 * inside(x, y, -65, 65, -60, 60), 0.02),
    "stepped roof": (nothing, lambda x, y: 6.0 * inside(x, y, -70, 70, -60, 60) * (1 + (x > 0)), 0),
    "pitched roof": (nothing, lambda x, y: (14 - np.abs(x) / 8) * inside(x, y, -55, 55, -60, 60), 0),
    "saw-tooth roof": (nothing, lambda x, y: (7 + x % 10 / 4) * inside(x, y, -55, 55, -60, 60), 0),
    "roof over a corner": (nothing, lambda x, y: 9.0 * inside(x, y, -30, 99, -30), 0),
    "roof over a side": (nothing, lambda x, y: 9.0 * (x > 0), 0),
}


def generate(name, width=160, density=1.0, seed=0):
    """Points about the origin, and which of them are ground."""
    shape, roofs, foliage = LANDSCAPES[name]
    random = np.random.default_rng(seed)
    x, y = random.uniform(-width / 2, width / 2, (2, round(density * width**2)))
    crowns = (random.random(len(x)) < foliage) * random.uniform(1, 15, len(x))
    above = np.where(roofs(x, y) > 0, roofs(x, y), crowns)
    return np.column_stack([x, y, shape(x, y) + random.normal(0, 0.02, len(x)) + above]), above == 0


@pytest.fixture(scope="session")
def landscape():
    return generate


@pytest.fixture(params=LANDSCAPES)
def kind(request):
    return request.param
