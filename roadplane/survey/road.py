"""Road in a vehicle's map: the scan detector views the map from along the path, and the views vote."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings
from roadplane.detection import Result, detect
from roadplane.detection.road import edges
from roadplane.detection.terrain.tiles import Key, Table, Tiling, between, box_of, where
from roadplane.errors import DataError, NoGroundError
from roadplane.geometry import level_axes
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD
from roadplane.scan import as_scan

# Lengths are metres.
CELL = 0.25
STRIDE = 4.0  # between views
LONGEST_GAP = 30.0  # Poses further apart are of two drives.
STILL = 0.25  # A shorter step is the jitter of a vehicle that stands.
REACH = 32.0  # of a view
VOXEL = 0.0625  # A view needs no finer detail.
HIGHEST_POSE = 4.5  # over the ground, for a vehicle that drives on it
TILING = Tiling(side=128, margin=2 * REACH)
# The scanner that takes the views: its height, its beams' degrees, and its columns.
HEIGHT, LOWEST_BEAM, HIGHEST_BEAM, BEAMS, COLUMNS = 1.9, -30.0, 10.0, 80, 1440
TRUSTED_RANGE = 10.0  # A view's vote from this far counts half.
BLUR = 4  # cells that the smoothing reaches
HEADROOM = 3.0  # between ways that cross
# A bridge's deck is this far over the terrain, and its points this near to the level that the views saw.
RAISED, ON_DECK = 0.3, 0.1
# A view's ground, its road scores, and the trust in each.
Vote = tuple[Table, NDArray[np.float32], NDArray[Any]]


@dataclass(frozen=True, eq=False)
class RoadField:
    """Road scores on cells that are fixed to the map."""

    first: NDArray[np.int64]
    """The x and y of `scores[0, 0]`, in cells."""
    scores: NDArray[np.float32]
    """By y and x. NaN where no view saw ground near."""
    levels: NDArray[np.float32]
    """The ground's z, where a view saw it; of the upper way, where the path crosses itself."""
    floors: NDArray[np.float32]
    """The same of the lower way, near the path."""

    def at(self, layer: NDArray[np.float32], xy: Table) -> NDArray[np.float32]:
        """One of the three, interpolated; NaN where it is unknown all about."""
        from scipy.ndimage import map_coordinates

        places, known = (xy / CELL - 0.5 - self.first).T[::-1], np.isfinite(layer)
        total, weight = (
            map_coordinates(np.where(known, v, np.float32(0)), places, order=1)
            for v in (layer, np.float32(1))
        )
        with np.errstate(invalid="ignore"):
            return np.asarray(total / weight, np.float32)


class Votes:
    """The views' sums on a tile's cells."""

    def __init__(self, first: NDArray[np.int64], last: NDArray[np.int64]) -> None:
        self.first, self.shape = first, tuple(last - first)[::-1]
        self.weights, self.scores, self.level_weights, self.levels = np.zeros((4, int(np.prod(self.shape))))
        self.floors = np.full(len(self.weights), np.inf)

    def add(self, ground: Table, scores: NDArray[np.float32], trust: NDArray[Any]) -> None:
        x, y = (np.floor(ground[:, k] / CELL).astype(np.int64) - self.first[k] for k in range(2))
        inside = (x >= 0) & (x < self.shape[1]) & (y >= 0) & (y < self.shape[0])
        cells, which = np.unique((y * self.shape[1] + x)[inside], return_inverse=True)
        weight, score, total = (np.bincount(which, (trust * v)[inside]) for v in (1, scores, ground[:, 2]))
        self.weights[cells] += weight
        self.scores[cells] += score
        z = total / weight
        # From further off, a view sees the land under a bridge through the gaps between its points.
        near = weight > np.bincount(which) / 2
        self.floors[cells[near]] = np.minimum(self.floors[cells[near]], z[near])
        rise = np.where(self.level_weights[cells] > 0, z - self.levels[cells], np.inf)
        weight *= rise > -HEADROOM
        self.level_weights[cells] = weight + self.level_weights[cells] * (rise < HEADROOM)
        self.levels[cells] += (z - self.levels[cells]) * weight / self.level_weights[cells]

    def field(self) -> RoadField | None:
        from scipy.ndimage import gaussian_filter, minimum_filter

        if not (known := self.weights > 0).any():
            return None
        # Each cell counts once, so that the densely seen road does not spread over the kerb.
        means = np.divide(self.scores, self.weights, out=np.zeros(len(known)), where=known)
        total, weight = (
            gaussian_filter(values.reshape(self.shape), 1.0, radius=BLUR) for values in (means, known * 1.0)
        )
        floors = minimum_filter(self.floors.reshape(self.shape), 2 * BLUR + 1)
        with np.errstate(invalid="ignore"):
            layers = total / weight, np.where(known, self.levels, np.nan).reshape(self.shape), floors
        return RoadField(self.first, *(layer.astype(np.float32) for layer in layers))


def drives(poses: NDArray[Any], to_level: Table) -> Iterator[Table]:
    """The places of (K, 4, 4) poses in metres with z up, between the gaps. z is NaN where theirs is."""
    given = np.asarray(poses, np.float64)[:, :3, 3]
    path = np.nan_to_num(given) @ to_level.T
    path[np.isnan(given[:, 2]), 2] = np.nan
    drive: list[list[float]] = []
    for place, is_gap in zip(path.tolist(), np.isnan(given[:, 0]).tolist(), strict=True):
        step = math.dist(place[:2], drive[-1][:2]) if drive else math.inf
        if drive and (is_gap or step > LONGEST_GAP):
            yield np.array(drive)
            drive = []
        if step > STILL and not is_gap:
            drive.append(place)
    if drive:
        yield np.array(drive)


def stations(poses: NDArray[Any], to_level: Table) -> Table:
    """Places every few metres along the path."""
    found = [np.empty((0, 3))]
    for drive in drives(poses, to_level):
        run = np.append(0, np.hypot(*np.diff(drive[:, :2], axis=0).T).cumsum())
        wanted = np.linspace(0, run[-1], int(np.ceil(run[-1] / STRIDE)) + 1)
        found.append(np.column_stack([np.interp(wanted, run, values) for values in drive.T]))
    # A street that was driven many times needs no view from each pass.
    places = np.concatenate(found)
    squares = np.nan_to_num(np.floor(places / (STRIDE / 2)))
    return places[np.sort(np.unique(squares, axis=0, return_index=True)[1])]


def require_on_map(places: Table, low: NDArray[Any], high: NDArray[Any]) -> None:
    if not between(places, low - REACH, high + REACH).any():
        raise DataError("the poses lie outside the map: they must be in its frame and unit")


def thin(cloud: Table) -> Table:
    """One of the rows (x, y, z, intensity) in each voxel."""
    if not len(cloud):
        return cloud
    voxels = np.floor(cloud[:, :3] / VOXEL).astype(np.int64)
    # Voxels that share a code are 64 km apart.
    codes = (voxels[:, 0] & 0xFFFFF) << 40 | (voxels[:, 1] & 0xFFFFF) << 20 | voxels[:, 2] & 0xFFFFF
    return cloud[np.unique(codes, return_index=True)[1]]


def view_from(place: Table, cloud: Table) -> tuple[NDArray[np.float32], Table] | None:
    """What a scanner over the ground at `place` would see of the cloud, and the scanner's place."""
    x, y, z = cloud[:, 0] - place[0], cloud[:, 1] - place[1], cloud[:, 2].copy()
    ranges = np.sqrt(x * x + y * y)
    # A centre line may have no z, and then any height will do.
    under = z[(ranges < 2.5) & ~(z > place[2] + 0.5) & ~(z < place[2] - HIGHEST_POSE)]
    if not len(under):
        return None
    scanner = np.append(place[:2], np.quantile(under, 0.2) + HEIGHT)
    near = np.flatnonzero(ranges < REACH)
    x, y, z, ranges = (values[near].astype(np.float32) for values in (x, y, z - scanner[2], ranges))
    beams = (np.arctan2(z, ranges) * (180 / np.pi) - LOWEST_BEAM) * (BEAMS / (HIGHEST_BEAM - LOWEST_BEAM))
    columns = ((np.arctan2(y, x) / (2 * np.pi) + 0.5) * COLUMNS).astype(np.int32) % COLUMNS
    in_view = (beams >= 0) & (beams < BEAMS)
    rays = np.where(in_view, beams.astype(np.intp) * COLUMNS + columns, BEAMS * COLUMNS)
    nearest = np.full(BEAMS * COLUMNS + 1, np.inf, np.float32)
    np.minimum.at(nearest, rays, ranges)
    nearest[-1] = -1
    seen = cloud.take(near[ranges == nearest[rays]], axis=0)
    return (seen - np.append(scanner, 0)).astype(np.float32), scanner


def tiles_along(places: Table) -> dict[Key, Table]:
    """Each tile that the path's views reach, with those views' places."""
    found = defaultdict(list)
    for place in places:
        for key in replace(TILING, margin=REACH).keys_near(place[:2], place[:2]):
            found[key].append(place)
    return {key: np.array(near) for key, near in found.items()}


def _vote_from(place: Table, cloud: Table, settings: Settings) -> Vote | None:
    if (view := view_from(place, cloud)) is None:
        return None
    seen, scanner = view
    try:
        result = detect(seen, clearance=settings.clearance, model=settings.model, scene="scan", up="z")
    except (NoGroundError, DataError):
        return None
    assert result.road_score is not None
    ground = seen[result.ground, :3]
    trust = 1 / (1 + (ground[:, 0] ** 2 + ground[:, 1] ** 2) / TRUSTED_RANGE**2)
    return ground + scanner, result.road_score[result.ground], trust


def find_field(
    key: Key, cloud: Table, places: Table, settings: Settings, kept: dict[bytes, Vote | None] | None = None
) -> RoadField | None:
    """A tile's road, from the thinned cloud of its window. None if no view sees ground.

    `kept` holds, by place, the votes that other tiles may share.
    """
    votes = Votes(*np.round(TILING.box(key, 2 * BLUR * CELL) / CELL).astype(np.int64))
    near, centre = cloud, np.full(2, np.inf)
    for place in places:
        if (name := place.tobytes()) not in (known := {} if kept is None else kept):
            if np.abs(place[:2] - centre).max() > 3 * STRIDE:
                centre = place[:2]
                near = where(
                    cloud, between(cloud, centre - (REACH + 3 * STRIDE), centre + REACH + 3 * STRIDE)
                )
            known[name] = _vote_from(place, near, settings)
        if vote := known[name]:
            votes.add(*vote)
    return votes.field()


def split(
    labels: NDArray[np.uint8],
    heights: NDArray[np.float32],
    points: Table,
    load: Callable[[Key], RoadField | None],
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Labels in which the ground off the road is other ground, and road scores. The points are in metres.

    A bridge is no terrain, but the road over it is road, and the ground under it is not.
    """
    ground, scores = labels == ROAD, np.zeros(len(labels), np.float32)
    for key, rows in TILING.group(points).items():
        if field := load(key):
            on, over = rows[ground[rows]], rows[(labels[rows] == NON_GROUND) & (heights[rows] > RAISED)]
            on = on[~(points[on, 2] < field.at(field.floors, points[on, :2]) - HEADROOM)]
            over = over[np.abs(points[over, 2] - field.at(field.levels, points[over, :2])) < ON_DECK]
            for chosen in on, over:
                scores[chosen] = np.nan_to_num(field.at(field.scores, points[chosen, :2]))
    road = scores > 0.5
    scores *= ground | road
    return np.where(road, np.uint8(ROAD), np.where(ground, np.uint8(OTHER_GROUND), labels)), scores


def with_road(scan: Any, result: Result, poses: NDArray[Any]) -> Result:
    """A map's result, with the road along a vehicle's (K, 4, 4) poses, in the coordinates of its file.

    If the poses are high over the ground, as a drone's are, the result is returned as it is. So is a scan's,
    unless the path runs over its ground: a map of a few car lengths still looks like one scan.
    """
    if not result.settings.road or result.settings.scene == "scan" or result.settings.method != "dpcp":
        return result
    scan, axes = as_scan(scan), np.array(level_axes(result.up.tolist()))
    cloud = np.zeros((len(scan.points), 4))
    cloud[:, :3] = result.positions() @ axes.T * result.metres
    if (intensity := scan.fields.get("intensity")) is not None and intensity.ndim == 1:
        cloud[:, 3] = intensity
    places = stations(poses, axes * scan.from_file(np.full(3, result.metres)))
    if result.scene == "scan" and not _runs_over(places, cloud[result.ground]):
        return result
    tiles = {key: thin(cloud[rows]) for key, rows in TILING.group(cloud).items()}
    require_on_map(places, *box_of(cloud[result.labels != INVALID]))
    along = {key: near for key, near in tiles_along(places).items() if key in tiles}
    last_use = {place.tobytes(): key for key, near in along.items() for place in near}
    fields: dict[Key, RoadField | None] = {}
    kept: dict[bytes, Vote | None] = {}
    for key, near in along.items():
        fields[key] = find_field(key, TILING.window(key, tiles.get, 4), near, result.settings, kept)
        kept = {name: vote for name, vote in kept.items() if last_use[name] != key}
    if not any(fields.values()):
        return result
    unsplit = np.where(result.ground, np.uint8(ROAD), result.labels)
    labels, scores = split(unsplit, result.height, cloud, fields.get)
    return replace(result, labels=labels, road_score=scores)


def _runs_over(places: Table, ground: Table) -> bool:
    from scipy.spatial import KDTree

    gaps = KDTree(ground[:: 1 + len(ground) // 50_000, :2]).query(places[:, :2])[0]
    return len(places) > 2 and bool(np.mean(gaps < STRIDE / 2) > 0.8)


def find_edges(fields: Iterable[tuple[Key, RoadField | None]], box: Table) -> list[Table]:
    """The road's boundaries within a box, in metres. Only the ground beside them is held at once."""
    from scipy.ndimage import maximum_filter

    parts = [np.empty((0, 4))]
    for key, field in fields:
        if field is not None:
            road, other = (
                maximum_filter(v, round(4 / CELL)) for v in (field.scores > 0.5, field.scores <= 0.5)
            )
            y, x = np.nonzero(road & other & np.isfinite(field.levels))
            xy = (np.column_stack([x, y]) + field.first + 0.5) * CELL
            wanted = TILING.holds(key, xy) & between(xy, box[0] - CELL, box[1] + CELL)
            parts.append(np.column_stack([xy, field.levels[y, x], field.scores[y, x]])[wanted])
    cells = np.concatenate(parts)
    return edges.of_points(cells, np.where(cells[:, 3] > 0.5, ROAD, OTHER_GROUND), scores=cells[:, 3])
