"""Kerbs in a dense map, found as steps across the way. Lengths are metres, and z is up."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.terrain.tiles import Table, Tiling, box_of
from roadplane.geometry import level_axes
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD

Source = Callable[[Table, Table], Iterable[Table]]
"""Gives, in pieces, the points between two corners: rows of x, y, z, height and label. Noise is left out."""
HEIGHT, LABEL = 3, 4
Mapper = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]

LOWEST, HIGHEST = 0.02, 0.4
# Points that scatter more than this about their level are on plants.
ROUGHEST = 0.025
# A kerb's face is within this of its place. The levels beside it are measured from there out to the second.
FACE, BESIDE, FEWEST_BESIDE = 0.06, 0.45, 3
# Where no point is this near on both sides, the kerb's place is not known.
WIDEST_GAP = 0.15
# An edge is moved to a kerb this near, by the points within the second along it.
SNAP, SLICE = 0.6, 0.4
# Vertices of an edge that are worked on together, and how many of them share a slice.
STRETCH, STRIDE = 128, 2


class Kerb(NamedTuple):
    offset: float
    height: float


class Index:
    """A `Source` of points that are in memory, with their `Result`."""

    def __init__(self, points: NDArray[Any], result: Any) -> None:
        self.columns = points, result.height, np.where(result.noise, np.uint8(INVALID), result.labels)
        self.axes = axes = np.array(level_axes(result.up.tolist())) * result.metres
        self.tiling = Tiling(side=16, margin=0)
        with np.errstate(invalid="ignore", over="ignore"):
            self.rows = self.tiling.group(points @ axes[:2].T)

    def __call__(self, low: Table, high: Table) -> Iterable[Table]:
        points, heights, labels = self.columns
        for rows in map(self.rows.get, self.tiling.keys_near(low, high)):
            if rows is not None:
                cloud = np.column_stack([points[rows] @ self.axes.T, heights[rows], labels[rows]])
                yield cloud[self.tiling.is_near(cloud, low, high) & (cloud[:, LABEL] <= OTHER_GROUND)]


def about(source: Source, places: Table, reach: float) -> Table:
    low, high = box_of(places)
    return np.concatenate([np.empty((0, 5)), *source(low - reach, high + reach)])


def across(cloud: Table, place: Table, heading: Table, length: float, width: float) -> Table:
    """The rows within so far of a place, along a heading and to its left, with those for their x and y."""
    along = cloud[:, 0] * heading[0] + cloud[:, 1] * heading[1] - place[:2] @ heading
    near = np.flatnonzero(np.abs(along) < length)
    rows = cloud[near]
    rows[:, 0], rows[:, 1] = along[near], (rows[:, :2] - place[:2]) @ (-heading[1], heading[0])
    return rows[np.abs(rows[:, 1]) < width]


def unit(headings: Table) -> Table:
    return np.asarray(headings / np.hypot(*headings.T).clip(min=1e-9)[:, None])


def is_surface(rows: Table) -> NDArray[np.bool_]:
    """The ground, and the holes in it."""
    return np.asarray((rows[:, LABEL] != NON_GROUND) | (rows[:, HEIGHT] < 0))


def find(offsets: Table, z: Table) -> list[Kerb]:
    """The steps up, nearest first, among points that are in the order of their offsets."""
    if len(z) < 4 * FEWEST_BESIDE:
        return []
    places, sums = np.arange(offsets[0], offsets[-1], FACE / 2), np.append(0, np.cumsum(z - z[0]))
    a, b, c, d = np.searchsorted(offsets, places + np.array([[-BESIDE], [-FACE], [FACE], [BESIDE]]))
    is_seen = np.minimum(b - a, d - c) >= FEWEST_BESIDE
    before, after = (sums[b] - sums[a]) / np.maximum(b - a, 1), (sums[d] - sums[c]) / np.maximum(d - c, 1)
    rises = (after - before) * is_seen
    # Less what the cross slope gives.
    slope = np.median(rises[is_seen]) / (FACE + BESIDE) if is_seen.sum() * FACE / 2 > 5 * BESIDE else 0.0
    rising = np.flatnonzero(is_seen & (rises - slope * (FACE + BESIDE) > LOWEST))
    runs = np.split(rising, np.flatnonzero(np.diff(rising) > 3) + 1) if len(rising) else []
    steepest, level = (float(places[run[rises[run].argmax()]]) for run in runs), z - slope * offsets
    steps = (_step_near(place, offsets, level) for place in steepest)
    return [step for step in steps if step]


def step_at(place: float, offsets: Table, z: Table) -> float:
    """Between the lines through the points on its two sides. NaN if those are too few or too rough."""
    levels = []
    for side in (-1, 1):
        beside = np.flatnonzero((side * (offsets - place) > FACE) & (side * (offsets - place) < 1.5 * BESIDE))
        if len(beside) < FEWEST_BESIDE:
            return np.nan
        out, up = offsets[beside] - place, z[beside]
        # A few points say little of a slope.
        slope = (out - out.mean()) @ up / (np.var(out) * len(out) + 0.05)
        levels.append(np.median(up := up - slope * out))
        if np.median(np.abs(up - levels[-1])) > ROUGHEST:
            return np.nan
    return float(levels[1] - levels[0])


def _step_near(place: float, offsets: Table, z: Table) -> Kerb | None:
    first, start, stop, last = np.searchsorted(offsets, place + np.array([-BESIDE, -FACE, FACE, BESIDE]))
    low, high = np.median(z[first:start]), np.median(z[stop:last])
    # The split that leaves fewest points on the wrong side of the middle height.
    split = first + int(np.cumsum(np.sign(z[first : last - 1] - (low + high) / 2)).argmin())
    place, gap = (offsets[split] + offsets[split + 1]) / 2, offsets[split + 1] - offsets[split]
    height = step_at(place, offsets, z)
    # The far side of a pothole or a rut is a step too, but leads no higher than the road.
    road = np.median(z[np.searchsorted(offsets, place - 5 * BESIDE) : split + 1])
    is_kerb = gap < WIDEST_GAP and LOWEST < height < HIGHEST and high - road > LOWEST / 2
    return Kerb(float(place), height) if is_kerb else None


def snapped(lines: list[Table], source: Source, mapper: Mapper = map) -> list[Table]:
    """Edges, which have the road on their left, moved onto the kerbs that the points show beside them."""
    slices = [np.column_stack([line, unit(np.gradient(line[:, :2], axis=0))]) for line in lines]
    tasks = [rows[k : k + STRETCH : STRIDE] for rows in slices for k in range(0, len(rows), STRETCH)]
    found = iter(np.concatenate([[], *mapper(partial(_offsets, source), tasks)]))
    moved = []
    for line, rows in zip(lines, slices, strict=True):
        tried = np.arange(0, len(line), STRIDE)
        offsets = np.fromiter(found, float, len(tried))
        # A kerb goes on past a short gap, and elsewhere the edge stays.
        known = np.isfinite(offsets)
        kept = known | (np.convolve(known, np.ones(5))[2:-2] == 0)
        shifts = np.interp(np.arange(len(line)), tried[kept], np.nan_to_num(offsets[kept]))
        moved.append(line + shifts[:, None] * np.column_stack([rows[:, 4], -rows[:, 3], 0 * shifts]))
        if (line[0] == line[-1]).all():  # a loop
            moved[-1][-1] = moved[-1][0]
    return moved


def _offsets(source: Source, slices: Table) -> Table:
    """How far to the right of each place, given with its heading, there is a kerb; or NaN."""
    cloud, offsets = about(source, slices, 2 + SNAP), np.full(len(slices), np.nan)
    cloud = cloud[is_surface(cloud)]
    for k, place in enumerate(slices):
        if k % 8 == 0:
            near = cloud[Tiling(margin=2 + SNAP).is_near(cloud, *box_of(slices[k : k + 8]))]
        rows = across(near, place, place[3:], SLICE, 1.5 + SNAP)
        rows = rows[np.abs(rows[:, 2] - place[2]) < 2 * HIGHEST]
        rows = rows[np.argsort(-rows[:, 1])]
        road = rows[(rows[:, 1] > SNAP / 2) & (rows[:, LABEL] == ROAD)]
        if len(road) > FEWEST_BESIDE:
            terms = np.column_stack([road[:, :2], np.ones(len(road))])
            grade = np.linalg.lstsq(terms, road[:, 2], rcond=None)[0][0]
            steps = [kerb.offset for kerb in find(-rows[:, 1], rows[:, 2] - grade * rows[:, 0])]
            offsets[k] = min((step for step in steps if abs(step) < SNAP), key=abs, default=np.nan)
    return offsets
