"""Boxes, posts and blobs, and where rays meet them."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roadplane.datasets.street.terrain import Array

# Given a start (3,) and directions (3, ...), a shape returns how far along each ray it is entered and left.
Shape = Callable[[Array, Array], tuple[Array, Array]]

CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


def box(start: Array, rays: Array) -> tuple[Array, Array]:
    """The space within 1 of the origin on every axis."""
    middle, half = -start[:, None, None] / rays, np.abs(1 / rays)
    return (middle - half).max(axis=0), (middle + half).min(axis=0)


def blob(start: Array, rays: Array) -> tuple[Array, Array]:
    """The unit ball."""
    squared = (rays * rays).sum(axis=0)
    middle = -(start[:, None, None] * rays).sum(axis=0) / squared
    half = np.sqrt(middle * middle - (start @ start - 1) / squared)
    return middle - half, middle + half


def post(start: Array, rays: Array) -> tuple[Array, Array]:
    """The unit cylinder about z."""
    side, ends = blob(start[:2], rays[:2]), box(start[2:], rays[2:])
    return np.maximum(side[0], ends[0]), np.minimum(side[1], ends[1])


@dataclass(frozen=True, eq=False)
class Solid:
    """A unit shape, moved into the world by `centre + axes @ p`."""

    shape: Shape
    centre: Array
    axes: Array
    material: int
    reflectance: float
    depth: float = 0.0
    """The mean metres that a ray travels inside before it echoes, as in leaves or through windows."""
    thing: int = -1
    """Its place among the street's things."""

    def columns(self, azimuths: Array) -> Array:
        """The indices of the azimuths, seen from the world's origin, at which a ray can meet it."""
        x, y, _ = (self.centre + CORNERS @ self.axes.T).T
        middle = np.arctan2(self.centre[1], self.centre[0])
        corners = _wrap(np.arctan2(y, x) - middle)
        if np.ptp(corners) >= np.pi:  # it lies over or under the sensor
            return np.arange(len(azimuths))
        aside = _wrap(azimuths - middle)
        return np.flatnonzero((aside >= corners.min()) & (aside <= corners.max()))

    def ranges(self, start: Array, rays: Array, rng: np.random.Generator) -> Array:
        """How far each of the (3, beams, columns) rays travels to its echo; infinite for a miss."""
        to_unit = np.linalg.inv(self.axes)
        with np.errstate(divide="ignore", invalid="ignore"):
            near, far = self.shape(to_unit @ (start - self.centre), np.einsum("ij,jbc->ibc", to_unit, rays))
            if self.depth:
                near = near + rng.exponential(self.depth, near.shape)
            return np.where((near > 0) & (near < far), near, np.inf)


def _wrap(angles: Array) -> Array:
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)
