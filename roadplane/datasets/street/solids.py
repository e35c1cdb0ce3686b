"""Boxes, posts and blobs, and where rays meet them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roadplane.datasets.street.chance import Array
from roadplane.datasets.street.rays import SECTORS, Rays, sector_of

BOX, POST, BLOB = range(3)
"""The space within 1 of the origin on every axis, the unit cylinder about z, and the unit ball."""
CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


class Solids(NamedTuple):
    """Unit shapes, each moved into the world by `centre + axes @ p`. Every field has a row for each."""

    shape: Array
    centre: Array
    axes: Array
    material: Array
    reflectance: Array
    depth: Array
    """The mean metres that a ray travels inside before it echoes, as in leaves or through windows."""
    thing: Array
    """Its place among the street's things, or -1."""
    moving: Array

    def only(self, chosen: Array) -> "Solids":
        return Solids(*(field[chosen] for field in self))


def joined(groups: Sequence[Solids]) -> Solids:
    return Solids(*map(np.concatenate, zip(*groups, strict=True)))


def to_solids(rays: Rays, solids: Solids, rng: np.random.Generator) -> tuple[Array, Array]:
    """How far each ray travels to its echo, infinite for a miss, and the solid that it comes from."""
    ranges, met = np.full(len(rays.keys), np.inf, np.float32), np.zeros(len(rays.keys), np.intp)
    for shape, span in ((BOX, _box), (POST, _post), (BLOB, _blob)):
        numbers = np.flatnonzero(solids.shape == shape)
        centres, axes = solids.centre[numbers] - rays.start, solids.axes[numbers]
        ray, counts = _candidates(rays, centres, axes)
        to_unit = np.linalg.inv(axes)
        starts = np.repeat(-np.einsum("nij,nj->in", to_unit, centres).astype(np.float32), counts, axis=1)
        x, y, z = rays.directions.take(ray, axis=1)
        rows = (np.repeat(to_unit[:, row].T.astype(np.float32), counts, axis=1) for row in range(3))
        with np.errstate(divide="ignore", invalid="ignore"):
            near, far = span(starts, np.array([a * x + b * y + c * z for a, b, c in rows]))
        hit = np.flatnonzero((near > 0) & (near < far))
        ray, far, solid = ray[hit], far[hit], np.repeat(numbers, counts)[hit]
        near = near[hit] + (solids.depth[solid] * rng.standard_exponential(len(hit))).astype(np.float32)
        near[near >= far] = np.inf
        np.minimum.at(ranges, ray, near)
        first = near == ranges[ray]
        met[ray[first]] = solid[first]
    return ranges, met


def _candidates(rays: Rays, centres: Array, axes: Array) -> tuple[Array, Array]:
    """The rays that may meet each solid, one solid after another, and how many each has."""
    x, y, z = (centres[:, :, None] + axes @ CORNERS.T).transpose(1, 0, 2)
    middle = np.arctan2(centres[:, 1], centres[:, 0])[:, None]
    aside = (np.arctan2(y, x) - middle + np.pi) % (2 * np.pi) - np.pi
    first, last = sector_of(middle[:, 0] + aside.min(axis=1)), sector_of(middle[:, 0] + aside.max(axis=1))
    around = np.ptp(aside, axis=1) >= np.pi  # it lies over or under the sensor
    widths = np.where(around, SECTORS, last - first + 1)
    nearest = np.maximum((x * np.cos(middle) + y * np.sin(middle)).min(axis=1), 0)
    distances = np.array([nearest, np.hypot(x, y).max(axis=1)])
    lowest, highest = np.arctan2(z.min(axis=1), distances).min(0), np.arctan2(z.max(axis=1), distances).max(0)
    starts, counts = rays.within(_runs(first, widths), np.repeat(lowest, widths), np.repeat(highest, widths))
    owners = np.repeat(np.arange(len(centres)), widths)
    return _runs(starts, counts), np.bincount(owners, counts, len(centres)).astype(np.intp)


def _runs(starts: Array, counts: Array) -> Array:
    """From each start, that many consecutive numbers."""
    return np.asarray(np.arange(counts.sum()) + np.repeat(starts - np.cumsum(counts) + counts, counts))


# Given starts and directions, (3, n) each, a shape returns how far along each ray it is entered and left.


def _box(starts: Array, rays: Array) -> tuple[Array, Array]:
    inverse = 1 / np.where(rays == 0, 1e-9, rays)
    one, other = (-1 - starts) * inverse, (1 - starts) * inverse
    return np.minimum(one, other).max(axis=0), np.maximum(one, other).min(axis=0)


def _blob(starts: Array, rays: Array) -> tuple[Array, Array]:
    squared = (rays * rays).sum(axis=0)
    middle = -(starts * rays).sum(axis=0) / squared
    half = np.sqrt((1 - ((starts + middle * rays) ** 2).sum(axis=0)) / squared)
    return middle - half, middle + half


def _post(starts: Array, rays: Array) -> tuple[Array, Array]:
    side, ends = _blob(starts[:2], rays[:2]), _box(starts[2:], rays[2:])
    return np.maximum(side[0], ends[0]), np.minimum(side[1], ends[1])
