"""Obstacles grouped into objects, each with a box. Lengths are metres."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.planning.stacks import Stacks, top_of

Groups = NDArray[np.int32]
Table = NDArray[np.float32]

# A hull is how far a group reaches in each of these directions.
ANGLES = np.arange(32, dtype=np.float32) * np.float32(math.pi / 16)
WAYS = np.array([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES])


@dataclass(frozen=True)
class ObjectOptions:
    body: tuple[float, float] = (0.24, 1.92)
    """What is lower, as grass is, or higher, as an awning is, joins an object but never links two."""
    chest: tuple[float, float] = (1.12, 1.68)
    """At these heights a person stands clear of the railings, benches and bonnets that they touch."""
    person: tuple[float, float] = (0.1, 0.75)
    """The least and the greatest width of a chest,"""
    head: float = 1.35
    """which is higher than this,"""
    trunk: float = 0.6
    """and shows so much of its height."""
    gap: float = 1.2
    car: tuple[float, float] = (5.3, 2.0)
    """Glass and shadows break up a car. Pieces within the gap are joined while they fit its outline."""
    lorry: tuple[float, float] = (20.0, 2.7)
    tile: float = 4.0
    """Walls and hedges that do not fit a lorry's outline are cut up, or their boxes would span the street."""


OPTIONS = ObjectOptions()


@dataclass(frozen=True, eq=False)
class Objects:
    """In the input's frame and unit."""

    ids: NDArray[np.int32]
    """Each point's object, or -1."""
    boxes: NDArray[np.float64]
    """(K, 7): the centre's x, y and z; length, width and height; and radians about up from `axes[0]`."""
    on_road: NDArray[np.bool_]
    axes: NDArray[np.float64]
    """Two level directions and up: x, y and z, where z is up."""

    def corners(self) -> NDArray[np.float64]:
        """(K, 8, 3): four at the bottom going round, and then the four over them."""
        signs = np.array([(x, y, z) for z in (-1, 1) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))])
        halves = signs * self.boxes[:, None, 3:6] / 2
        return np.asarray(self.boxes[:, None, :3] + halves @ _turns(self.boxes[:, 6]) @ self.axes)


def group(stacks: Stacks) -> Groups:
    """Each stack's object."""
    people = _people(stacks)
    kinds = np.where(people, np.int8(2), stacks.holding(*OPTIONS.body))
    pieces = core.join_links(stacks.links, kinds)
    pieces = _cut_up(stacks, pieces)
    return _merged(stacks, pieces, people)


def boxes_of(stacks: Stacks, groups: Groups, points: Table, is_seen_from_origin: bool) -> NDArray[np.float64]:
    """In the points' frame, whose z is up."""
    hulls = _hulls(stacks, groups)
    headings, count = _headings(hulls, is_seen_from_origin), len(hulls)
    ways = np.zeros((count, 3, 4), np.float32)
    ways[:, :, :3] = (turns := _turns(headings)).transpose(0, 2, 1)
    reach = core.reach_of(points, groups.take(stacks.of_point), count, ways)
    reach = np.maximum(reach, core.reach_of(stacks.feet, groups, count, ways))[:, :, :3]
    middles, sizes = (reach[:, :1] - reach[:, 1:]) / 2 @ turns, reach[:, 0] + reach[:, 1]
    # A car that is seen from behind is wider than it is long, so its length is along the line of sight.
    across = sizes[:, 1] > sizes[:, 0]
    sizes[across, :2] = sizes[across, 1::-1]
    headings = (headings + (across + 1) * (math.pi / 2)) % math.pi - math.pi / 2
    return np.column_stack([middles[:, 0], sizes, headings])


def _people(stacks: Stacks) -> NDArray[np.bool_]:
    """The stacks of whatever is as narrow and upright as a person."""
    is_chest = stacks.holding(*OPTIONS.chest)
    chests = core.join_links(stacks.links, is_chest.view(np.int8) * np.int8(2) - np.int8(1))
    rows = np.flatnonzero(is_chest)
    chests = np.unique(chests[rows], return_inverse=True)[1].astype(np.int32)
    count = chests.max(initial=-1) + 1
    widths = core.reach_of(stacks.feet[rows], chests, count, WAYS[None, :, :16]).sum(axis=1)
    layers = np.zeros(count, np.uint32)
    np.bitwise_or.at(layers, chests, stacks.layers[rows] & np.uint32((1 << 27) - 1))
    top, bottom = top_of(layers), top_of(layers & ~(layers - np.uint32(1)))
    is_person = (widths.min(axis=1) > OPTIONS.person[0]) & (widths.max(axis=1) < OPTIONS.person[1])
    is_person &= (top > OPTIONS.head) & (top - bottom > OPTIONS.trunk)
    is_chest[rows] = is_person[chests]
    return is_chest


def _cut_up(stacks: Stacks, pieces: Groups) -> Groups:
    hulls = _hulls(stacks, pieces)
    widths = hulls[:, :16] + hulls[:, 16:]
    longest = widths.max(axis=1)
    # The nearest of the directions may be a tenth of a radian from a piece's own.
    is_wide = (longest > OPTIONS.lorry[0]) | (widths.min(axis=1) > OPTIONS.lorry[1] + 0.1 * longest)
    rows = np.flatnonzero(is_wide.take(pieces))
    x, y = np.floor(stacks.feet[rows, :2].T / OPTIONS.tile).astype(np.int64)
    tiles = np.unique((pieces[rows].astype(np.int64) << 40) + (x << 20) + y, return_inverse=True)[1]
    pieces = (np.cumsum(~is_wide, dtype=np.int32) - 1).take(pieces)
    pieces[rows] = np.count_nonzero(~is_wide) + tiles
    return pieces


def _merged(stacks: Stacks, pieces: Groups, people: NDArray[np.bool_]) -> Groups:
    hulls = _hulls(stacks, pieces)
    is_part = np.zeros(len(hulls), bool)
    is_part[pieces[stacks.holding(0, OPTIONS.body[1])]] = True
    is_part[pieces[people]] = False
    parts = np.flatnonzero(is_part)
    parts = parts[np.argsort(-hulls[parts, 16], kind="stable")]
    wholes = core.merge_hulls(hulls[parts], OPTIONS.gap, *OPTIONS.car)
    numbers = np.cumsum(~is_part, dtype=np.int32) + wholes.max(initial=-1)
    numbers[parts] = wholes
    return np.asarray(numbers.take(pieces))


def _hulls(stacks: Stacks, groups: Groups) -> Table:
    return core.reach_of(stacks.feet, groups, groups.max(initial=-1) + 1, WAYS[None, :, :16]).reshape(-1, 32)


def _headings(hulls: Table, is_seen_from_origin: bool) -> Table:
    """The mean direction, modulo a right angle, of the sides that face the sensor: the others are guesses."""
    sides = np.roll(hulls, 1, axis=1) + np.roll(hulls, -1, axis=1) - 2 * math.cos(ANGLES[1]) * hulls
    if is_seen_from_origin:
        sides *= hulls < 0
    sides *= sides
    return np.asarray(np.arctan2(sides @ np.sin(4 * ANGLES), sides @ np.cos(4 * ANGLES)) / 4)


def _turns(headings: NDArray[np.floating]) -> NDArray[np.float64]:
    """(K, 3, 3), whose rows are each box's own axes."""
    turns = np.zeros((len(headings), 3, 3))
    turns[:, 0, 0] = turns[:, 1, 1] = np.cos(headings)
    turns[:, 0, 1] = np.sin(headings)
    turns[:, 1, 0], turns[:, 2, 2] = -turns[:, 0, 1], 1
    return turns
