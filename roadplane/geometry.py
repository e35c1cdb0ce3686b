"""The plane that every method returns, and frames laid on planes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = Sequence[float]
"""A direction, a point, or a plane's [a, b, c, d]."""
Axes = Sequence[Vector]
BOX_EDGES = [(k, k // 4 * 4 + (k + 1) % 4) for k in range(8)] + [(k, k + 4) for k in range(4)]
"""Pairs of `Objects.corners`: round the bottom, round the top, and upright."""


@dataclass(frozen=True, eq=False)
class Plane:
    """The points p with `normal @ p + offset == 0`. The normal has unit length and points up."""

    normal: NDArray[np.float64]
    offset: float

    @property
    def coefficients(self) -> list[float]:
        """[a, b, c, d] of ax + by + cz + d = 0."""
        return [*self.normal.tolist(), self.offset]

    @property
    def pitch(self) -> float:
        """Degrees that the frame is turned about its y axis; positive when x dips towards the ground."""
        x, y, z = self.normal
        return math.degrees(math.atan2(-x, math.hypot(y, z)))

    @property
    def roll(self) -> float:
        """Degrees that the frame is turned about its x axis; positive when y rises from the ground."""
        return math.degrees(math.atan2(self.normal[1], self.normal[2]))

    def distance(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """Signed distance of (N, 3) points, positive above the plane."""
        return np.asarray(points @ self.normal + self.offset, dtype=np.float64)

    def axes(self) -> NDArray[np.float64]:
        """A rotation whose rows are two directions in the plane and the normal: see `level_axes`."""
        return np.array(level_axes(self.coefficients))


# The detector does its small geometry on plain floats: from a cold cache, each NumPy call costs 10 µs.


def dot(u: Vector, v: Vector) -> float:
    """Of the first three numbers of each."""
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


def combine(weights: Vector, axes: Axes) -> list[float]:
    """The vector that has these coordinates along `axes`."""
    (a, b, c), (u, v, w) = weights[:3], axes
    return [a * u[0] + b * v[0] + c * w[0], a * u[1] + b * v[1] + c * w[1], a * u[2] + b * v[2] + c * w[2]]


def level_axes(up: Vector) -> Axes:
    """The frame's x axis laid flat (z, where x is near vertical), the axis across it, and up."""
    x, y, z = up[:3]
    if abs(x) < 0.9:
        flat = math.hypot(y, z)
        return (flat, -x * y / flat, -x * z / flat), (0.0, z / flat, -y / flat), (x, y, z)
    flat = math.hypot(x, y)
    return (-z * x / flat, -z * y / flat, flat), (y / flat, -x / flat, 0.0), (x, y, z)


def from_level(level: Vector, axes: Axes, origin: Vector = (0, 0, 0)) -> Vector:
    """A plane given in the coordinates axes @ (p - origin), in those of p."""
    a, b, c = combine(level, axes)
    length, offset = math.hypot(a, b, c), level[3] - (a * origin[0] + b * origin[1] + c * origin[2])
    return a / length, b / length, c / length, offset / length


def distance_to(plane: Vector, place: Vector) -> float:
    return dot(plane, place) + plane[3]


def turns_of(angles: NDArray[Any]) -> NDArray[np.float64]:
    """(..., 3, 3) rotations Rz(yaw) · Ry(pitch) · Rx(roll), from roll, pitch and yaw in radians."""
    halves = np.asarray(angles)[..., None] / 2
    quaternions = np.concatenate([np.sin(halves) * np.eye(3), np.cos(halves)], axis=-1)
    roll, pitch, yaw = np.moveaxis(poses_of(np.zeros_like(quaternions[..., :3]), quaternions), -3, 0)
    return np.asarray(yaw @ pitch @ roll)[..., :3, :3]


def poses_of(places: NDArray[Any], quaternions: NDArray[Any]) -> NDArray[np.float64]:
    """(..., 4, 4), from places and quaternions as x, y, z, w. One that is all zeros is no turn."""
    lengths = np.linalg.norm(quaternions, axis=-1, keepdims=True)
    quaternions = quaternions / np.where(lengths, lengths, 1)
    cross = np.cross(np.eye(3), quaternions[..., None, :3])
    poses = np.tile(np.eye(4), (*places.shape[:-1], 1, 1))
    poses[..., :3, :3] = np.eye(3) + 2 * quaternions[..., 3, None, None] * cross + 2 * cross @ cross
    poses[..., :3, 3] = places
    return poses
