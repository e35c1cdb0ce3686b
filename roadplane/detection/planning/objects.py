"""Obstacles grouped into objects, each with a box. Lengths are metres."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.planning.sight import Sight
from roadplane.detection.planning.stacks import Stacks, bottom_of, layers_between, top_of
from roadplane.detection.surface import ScanSurface

Groups = NDArray[np.int32]
Table = NDArray[np.float32]

# A hull is how far a group reaches in each of these directions.
ANGLES = np.arange(32, dtype=np.float32) * np.float32(math.pi / 16)
WAYS = np.array([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES])
HALF_OF_WAYS, ROUND_AGAIN = WAYS[None, :, :16].copy(), np.arange(-1, 33) % 32
QUADRUPLED = np.array([np.sin(4 * ANGLES), np.cos(4 * ANGLES)])


@dataclass(frozen=True)
class ObjectOptions:
    body: tuple[float, float] = (0.33, 1.92)
    """What is lower, as grass is, or higher, as an awning is, joins an object but never links two."""
    chest: tuple[float, float] = (1.12, 1.83)
    """At these heights a person stands clear of the railings, benches and bonnets that they touch."""
    person: tuple[float, float] = (0.1, 0.8)
    """The least and the greatest width of a chest,"""
    head: float = 1.35
    tallest: float = 2.1
    """whose top is between these,"""
    trunk: float = 0.55
    """and shows so much of its height."""
    limbs: float = 0.2
    walker: tuple[float, float] = (0.9, 0.8)
    """Pieces this near are joined while they fit this outline, which gives a person their feet."""
    gap: float = 1.1
    car: tuple[float, float] = (5.3, 1.9)
    """Glass and shadows break up a car. Pieces within the gap are joined while they fit its outline."""
    nested: float = -0.1
    car_roof: float = 1.5
    """So are all that overlap by this much. A car's pillar looks like a person who is under its roof."""
    lorry: tuple[float, float] = (20.0, 2.7)
    tile: float = 4.0
    """Walls and hedges that do not fit a lorry's outline are cut up, or their boxes would span the street."""
    thinnest: float = 0.1
    road: float = 0.4
    """The mean score that is on the road. To miss a car there is worse than to count a pole."""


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


def find(sight: Sight) -> Objects:
    placed, stacks = sight.placed, sight.stacks
    people = _people(stacks)
    pieces = core.join_links(stacks.links, np.where(people > 0, np.int8(2), stacks.holding(*OPTIONS.body)))
    groups, hulls = _merged(stacks, _cut_up(stacks, pieces), people)

    ids = np.full(len(placed.labels), -1, np.int32)
    ids[stacks.rows] = of_point = groups.take(stacks.of_point)
    boxes = _boxes(stacks, groups, of_point, _headings(hulls, placed.scene == "scan"))
    boxes[:, :3] = boxes[:, :3] @ placed.axes + placed.middle
    boxes[:, :6] /= placed.metres
    on_road = np.bincount(groups, _road_under(sight) - OPTIONS.road, len(boxes)) > 0
    return Objects(ids, boxes, on_road, placed.axes)


def _road_under(sight: Sight) -> NDArray[np.floating]:
    """Each stack's road score."""
    placed, stacks = sight.placed, sight.stacks
    if placed.road_score is None:
        return np.ones(len(stacks.feet))
    if isinstance(placed.surface, ScanSurface):
        return sight.road.take(stacks.cells)
    from scipy.spatial import KDTree

    rows = np.flatnonzero(placed.ground)
    ground = KDTree(placed.along(placed.axes, placed.middle, rows), balanced_tree=False)
    return np.asarray(np.append(placed.road_score[rows], 0)[ground.query(stacks.feet)[1]])


def _boxes(stacks: Stacks, groups: Groups, of_point: Groups, headings: Table) -> NDArray[np.float64]:
    count = len(headings)
    ways = np.zeros((count, 3, 4), np.float32)
    ways[:, :, :3] = (turns := _turns(headings)).transpose(0, 2, 1)
    reach = core.reach_of(stacks.points, of_point, count, ways)
    reach = np.maximum(reach, core.reach_of(stacks.feet, groups, count, ways))[:, :, :3]
    middles, sizes = (reach[:, :1] - reach[:, 1:]) / 2 @ turns, reach[:, 0] + reach[:, 1]
    across = sizes[:, 1] > sizes[:, 0]
    sizes[across, :2] = sizes[across, 1::-1]
    headings = headings - across * np.copysign(math.pi / 2, headings)
    return np.column_stack([middles[:, 0], np.maximum(sizes, OPTIONS.thinnest), headings])


def _people(stacks: Stacks) -> Table:
    """The height of whatever is as narrow and upright as a person, for its stacks; and 0 for the others."""
    chests = stacks.patches(stacks.holding(*OPTIONS.chest))
    hulls = _hulls(stacks, chests)
    widths, layers = _widths(hulls), np.zeros(len(hulls) + 1, np.uint32)
    is_narrow = (widths.min(axis=0) > OPTIONS.person[0]) & (widths.max(axis=0) < OPTIONS.person[1])
    rows = np.flatnonzero(np.append(is_narrow, False).take(chests))
    np.bitwise_or.at(
        layers, chests[rows], stacks.layers[rows] & np.uint32(layers_between(0, OPTIONS.tallest))
    )
    top, bottom = top_of(layers), bottom_of(layers)
    return np.asarray((top * ((top > OPTIONS.head) & (top - bottom > OPTIONS.trunk))).take(chests))


def _cut_up(stacks: Stacks, pieces: Groups) -> Groups:
    hulls = _hulls(stacks, pieces)
    widths = _widths(hulls)
    longest = widths.max(axis=0)
    # The nearest of the directions may be a tenth of a radian from a piece's own.
    is_wide = (longest > OPTIONS.lorry[0]) | (widths.min(axis=0) > OPTIONS.lorry[1] + 0.1 * longest)
    rows = np.flatnonzero(is_wide.take(pieces))
    x, y = np.floor(stacks.feet[rows, :2].T / OPTIONS.tile).astype(np.intp) & 1
    kinds = np.full(len(pieces), -1, np.int8)
    kinds[rows] = 1 + x + 2 * y
    pieces = (np.cumsum(~is_wide, dtype=np.int32) - 1).take(pieces)
    pieces[rows] = np.count_nonzero(~is_wide) + core.join_links(stacks.links, kinds)[rows]
    return pieces


def _merged(stacks: Stacks, pieces: Groups, people: Table) -> tuple[Groups, Table]:
    """Each stack's object, and their hulls."""
    hulls = _hulls(stacks, pieces)
    sets, heads = np.arange(len(hulls), dtype=np.int32), np.zeros(len(hulls), np.float32)
    is_afloat = np.ones(len(hulls), bool)
    heads[pieces[people > 0]] = people[people > 0]
    is_afloat[pieces[stacks.holding(0, OPTIONS.body[1])]] = False
    for gap, outline, is_apart in (
        (OPTIONS.limbs, OPTIONS.walker, heads < 0),
        (OPTIONS.gap, OPTIONS.car, is_afloat | (heads > 0)),
        (OPTIONS.nested, OPTIONS.car, heads > OPTIONS.car_roof),
    ):
        chosen = np.ones(len(hulls), bool)
        chosen[sets[is_apart]] = False
        joined, hulls, count = core.merge_hulls(hulls, chosen, gap, *outline)
        sets, hulls = joined.take(sets), hulls[:count]
    return sets.take(pieces), hulls


def _hulls(stacks: Stacks, groups: Groups) -> Table:
    return core.reach_of(stacks.feet, groups, groups.max(initial=-1) + 1, HALF_OF_WAYS).reshape(-1, 32)


def _widths(hulls: Table) -> Table:
    """(16, K), which NumPy reduces much faster than (K, 16)."""
    return np.asarray(np.add(hulls.T[:16], hulls.T[16:], order="C"))


def _headings(hulls: Table, is_seen_from_origin: bool) -> Table:
    """The mean direction, modulo a right angle, of the sides that face the sensor: the others are guesses."""
    # No matrix product, which would wake BLAS's threads.
    around = hulls.T[ROUND_AGAIN]
    sides = around[:-2] + around[2:] - 2 * WAYS[0, 1] * around[1:-1]
    if is_seen_from_origin:
        sides *= around[1:-1] < 0
    sines, cosines = np.einsum("ij,jk", QUADRUPLED, sides * sides)
    return np.asarray(np.arctan2(sines, cosines) / 4)


def _turns(headings: NDArray[np.floating]) -> NDArray[np.float64]:
    """(K, 3, 3), whose rows are each box's own axes."""
    turns = np.zeros((len(headings), 3, 3))
    turns[:, 0, 0] = turns[:, 1, 1] = np.cos(headings)
    turns[:, 0, 1] = np.sin(headings)
    turns[:, 1, 0], turns[:, 2, 2] = -turns[:, 0, 1], 1
    return turns
