"""A sweep's rays, sorted by direction, and where they meet the ground."""

import math

import numpy as np

from roadplane.datasets.street.chance import Array
from roadplane.datasets.street.terrain import Terrain

SECTORS = 600  # in a full turn
PITCH = 4.0  # between sectors in a key, which is more than the span of elevations
PROFILE_SAMPLES = 130  # along each sector, 3 to 4% of the range apart
REFINEMENTS = 7
CLOSE = 0.001  # m of height within which a ray has met the ground


class Rays:
    """From one start, in the world. They are kept by sector and then by elevation; `order` tells how."""

    def __init__(self, start: Array, directions: Array) -> None:
        azimuths = np.arctan2(directions[1], directions[0])
        sectors = sector_of(azimuths) % SECTORS
        keys = PITCH * sectors + np.arcsin(np.clip(directions[2], -1, 1))
        self.start, self.order = start, np.argsort(keys)
        self.keys, self.sectors, self.azimuths = keys[self.order], sectors[self.order], azimuths[self.order]
        self.directions = directions.take(self.order, axis=1)

    def within(self, sectors: Array, lowest: Array, highest: Array) -> tuple[Array, Array]:
        """For each sector and span of elevations, its first ray and the number of them."""
        base = PITCH * (sectors % SECTORS)
        first = np.searchsorted(self.keys, base + lowest)
        return first, np.searchsorted(self.keys, base + highest) - first


def sector_of(azimuths: Array) -> Array:
    return np.asarray(np.floor(azimuths * (SECTORS / (2 * math.pi))).astype(np.int64))


def to_ground(rays: Rays, terrain: Terrain, reach: float, blocked: Array) -> Array:
    """How far each ray travels to the ground; infinite for a miss, or well beyond where it is `blocked`.

    The ground is sampled once along each sector. A ray ends near the first sample that rises to its line.
    """
    x, y, z = (float(value) for value in rays.start)
    _, first, counts = np.unique(rays.sectors, return_index=True, return_counts=True)
    middles, row = np.add.reduceat(rays.azimuths, first) / counts, np.repeat(np.arange(len(first)), counts)
    nearest = min(max(z - float(terrain.height(np.array(x), np.array(y))), 0.2), 1.5)
    radii = np.geomspace(nearest / 2, reach, PROFILE_SAMPLES, dtype=np.float32)
    radii[0] = 1e-4  # for the steepest rays
    profiles = terrain.height(x + np.outer(np.cos(middles), radii), y + np.outer(np.sin(middles), radii)) - z
    horizons = np.maximum.accumulate(np.arctan(profiles / radii), axis=1) + PITCH * rays.sectors[first, None]
    sample = np.searchsorted(horizons.ravel(), rays.keys) - row * PROFILE_SAMPLES
    flat = np.maximum(np.sqrt(rays.directions[0] ** 2 + rays.directions[1] ** 2), 1e-6)
    met = (sample > 0) & (sample < PROFILE_SAMPLES) & (radii.take(sample - 2, mode="clip") < blocked * flat)

    active, row, sample = np.flatnonzero(met), row[met], sample[met]
    cos, sin, climb = rays.directions[:, met] / flat[met]

    def sampled(step: int) -> tuple[Array, Array]:
        at = np.clip(sample + step, 0, PROFILE_SAMPLES - 1)
        return radii[at], climb * radii[at] - profiles[row, at]

    radius = _crossing(*sampled(-1), *sampled(0))
    # The ray lies a little aside from its sector's profile, so it may end a sample sooner or later.
    (near, above), (far, below) = sampled(-2), sampled(1)
    ranges = np.full(len(flat), np.inf, np.float32)
    for step in range(REFINEMENTS):
        ranges[active] = radius
        gap = z + climb * radius - terrain.height(x + cos * radius, y + sin * radius)
        keep = np.flatnonzero(np.abs(gap) > CLOSE)
        active, radius, gap, cos, sin, climb = (part[keep] for part in (active, radius, gap, cos, sin, climb))
        clear = gap > 0
        near, above = np.where(clear, radius, near[keep]), np.where(clear, gap, above[keep])
        far, below = np.where(clear, far[keep], radius), np.where(clear, below[keep], gap)
        # Interpolation alone creeps up on a kerb.
        radius = (near + far) / 2 if step in (2, 4) else _crossing(near, above, far, below)
    ranges[active] = radius
    return np.asarray(ranges / flat)


def _crossing(near: Array, above: Array, far: Array, below: Array) -> Array:
    return np.asarray(near + (far - near) * np.clip(above / np.maximum(above - below, 1e-9), 0, 1))
