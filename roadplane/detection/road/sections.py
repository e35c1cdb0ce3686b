"""What a road authority measures, in one cross-section of a map. Lengths are metres, and z is up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.road import kerbs
from roadplane.detection.road.kerbs import HEIGHT, LABEL
from roadplane.detection.terrain.tiles import Table
from roadplane.labels import NON_GROUND, ROAD

# A section reaches so far to each side and along the way. The grade is measured over a longer stretch.
REACH, SLICE, GRADE_REACH = 20.0, 0.5, 2.0
BIN, STRAIGHTEDGE = 0.1, 2.0
# An edge with no kerb counts if so much ground is seen beyond it, and so hides none.
VERGE = 2.5
# Where no edge is found, as at a junction, only so much road beside the path is measured.
OWN_LANES = 4.5
# What is lower than this over the road is the foot of something.
FOOT = 0.18
FULL_KERB = 0.04
# So much of the road's edge is gutter, and takes no part in its slopes and ruts.
GUTTER = 0.25
# What is over the road has at least this much room under it. Anything lower stands on it.
LEAST_HEADROOM = 2.0
# A figure whose standard error is greater is left out: a slope's, and a smoothed height's.
MOST_SLOPE_ERROR, MOST_HEIGHT_ERROR = 0.001, 0.003
# The least change of slope at a crown, and the least width of road on each side of it.
LEAST_CROWN, NARROWEST_SIDE = 0.01, 1.0


class Section(NamedTuple):
    """NaN where the points do not tell. Grade and slopes are rise over run."""

    z: float = np.nan
    grade: float = np.nan
    slope_left: float = np.nan
    slope_right: float = np.nan
    width: float = np.nan
    kerb_left: float = np.nan
    kerb_right: float = np.nan
    rut: float = np.nan
    headroom: float = np.nan


class Edge(NamedTuple):
    reach: float
    """How far out the road is seen."""
    offset: float = np.nan
    kerb: float = np.nan


class Bins(NamedTuple):
    """A section's mean heights, at those even steps across it that hold a point."""

    offsets: Table
    z: Table
    counts: NDArray[np.intp]

    @classmethod
    def of(cls, offsets: Table, z: Table) -> "Bins":
        _, steps, counts = np.unique(np.floor(offsets / BIN), return_inverse=True, return_counts=True)
        return cls(np.bincount(steps, offsets) / counts, np.bincount(steps, z) / counts, counts)


def measure(cloud: Table, place: Table, heading: Table) -> tuple[Section, Table]:
    """The figures, and the ground's outline as offsets to the left and z. `place` may have NaN for its z."""
    rows = kerbs.across(cloud, place, heading, GRADE_REACH, REACH)
    for half_width in (0.25, 1.0):  # as narrow a strip as will do
        strip = rows[(np.abs(rows[:, 1]) < half_width) & (rows[:, LABEL] != NON_GROUND)]
        z, grade, grade_error = _underfoot(strip, place[2])
        if grade_error < MOST_SLOPE_ERROR / 2:
            break
    rows = rows[np.abs(rows[:, 0]) < SLICE]
    rows[:, 2] -= z + grade * rows[:, 0]
    # Where ways cross, the other one is far over or under this.
    ground = rows[kerbs.is_surface(rows) & (np.abs(rows[:, 2]) < 0.5 + 0.15 * np.abs(rows[:, 1]))]
    if not len(ground):
        return Section(), np.empty((0, 2))
    ground = ground[np.argsort(ground[:, 1])]
    left, right = _edge(ground), _edge(ground[::-1] * [1, -1, 1, 1, 1])
    section = Section(z, grade if grade_error < MOST_SLOPE_ERROR else np.nan)
    section = section._replace(width=left.offset + right.offset, kerb_left=left.kerb, kerb_right=right.kerb)
    road = ground[(ground[:, 1] < left.reach - GUTTER) & (ground[:, 1] > GUTTER - right.reach)]
    feet = rows[(rows[:, LABEL] == NON_GROUND) & (rows[:, HEIGHT] > 0) & (rows[:, HEIGHT] < FOOT)]
    road = _clear_of(road, feet)
    if len(road) > 10 and np.ptp(road[:, 1]) > STRAIGHTEDGE:
        bins, noise = Bins.of(road[:, 1], road[:, 2]), _noise(road[:, 2])
        slope_left, slope_right = _slopes(bins, noise)
        section = section._replace(slope_left=slope_left, slope_right=slope_right, rut=_rut(road, noise))
        over = rows[(rows[:, 1] < left.reach) & (rows[:, 1] > -right.reach)]
        section = section._replace(headroom=_headroom(over, bins))
    return section, np.column_stack(Bins.of(ground[:, 1], ground[:, 2] + z)[:2])


def _underfoot(rows: Table, path_z: float) -> tuple[float, float, float]:
    """The z and the grade of the highest ground that is not over the path, and the grade's standard error."""
    rows = rows[~(rows[:, 2] > path_z + 1)]
    if len(rows) < 8:
        return np.nan, np.nan, np.nan
    top = np.quantile(rows[:, 2], 0.9)
    along, out, z = (rows[np.abs(rows[:, 2] - top) < 1] - [0, 0, top, 0, 0]).T[:3]
    terms, kept = np.column_stack([np.ones_like(z), along, out, out**2, along**2]), np.ones(len(z), bool)
    for _ in range(3):
        if kept.sum() < 8 or np.abs(along[kept]).min() > SLICE:
            return np.nan, np.nan, np.nan
        inverse = np.linalg.pinv(terms[kept].T @ terms[kept])
        fit = inverse @ (z[kept] @ terms[kept])
        misses = z - terms @ fit
        scatter = 1.5 * np.median(np.abs(misses[kept])) + 1e-4
        kept = np.abs(misses) < 3 * scatter
    is_around = along.min() < -SLICE and along.max() > SLICE
    return top + fit[0], fit[1], scatter * np.sqrt(inverse[1, 1]) if is_around else np.nan


def _edge(ground: Table) -> Edge:
    """The one at positive offsets: the first kerb, or else where the road's label ends."""
    offsets, z, is_road = ground[:, 1], ground[:, 2], ground[:, LABEL] == ROAD
    # The end that leaves fewest points with the wrong label.
    first = int(np.searchsorted(offsets, 0))
    last = first + int(np.append(0, np.cumsum(np.where(is_road[first:], 1, -1))).argmax())
    end = float(offsets[last - 1]) if last > first else 0.0
    steps = [kerb for kerb in kerbs.find(offsets, z) if 0 < kerb.offset < end + VERGE]
    at_end = [kerb for kerb in steps if abs(kerb.offset - end) < kerbs.SNAP]
    at_end.sort(key=lambda kerb: -kerb.height)
    # Where the label ends in a shadow, a step there is the side of a rut.
    at_end = at_end if np.count_nonzero(offsets[last:] < end + 1) >= 2 * kerbs.FEWEST_BESIDE else []
    # Elsewhere it takes a full kerb, and best not one with road on its top, as a speed cushion has.
    full = sorted((kerb for kerb in steps if kerb.height > FULL_KERB), key=lambda kerb: kerb.offset < end)
    for kerb in at_end + full:
        return Edge(kerb.offset, *kerb)
    beyond = offsets[last - 1 : np.searchsorted(offsets, end + VERGE) + 1]
    if last > first and beyond[-1] >= end + VERGE and np.diff(beyond).max() < 2 * kerbs.WIDEST_GAP:
        return Edge(end, end, kerbs.step_at(end, offsets, z))
    return Edge(min(end, OWN_LANES))


def _clear_of(road: Table, feet: Table) -> Table:
    """The lowest points of a wheel count as ground, and would lift the straightedge."""
    own, theirs = (np.floor(rows[:, :2] / BIN) @ (1000, 1) for rows in (road, feet))
    return road[~np.isin(own, np.add.outer(theirs, np.add.outer([-1000, 0, 1000], [-1, 0, 1])))]


def _noise(z: Table) -> float:
    """Of points that are in order across the road."""
    return float(1.05 * np.median(np.abs(np.diff(z)))) + 1e-4


def _slopes(bins: Bins, noise: float) -> tuple[float, float]:
    """Rising away from the crown, to the left and to the right."""
    offsets, z, counts = bins
    crowns = offsets[(offsets > offsets[0] + NARROWEST_SIDE) & (offsets < offsets[-1] - NARROWEST_SIDE)]
    # For each crown, and first for none: a height, a slope, and its change there.
    bends = np.abs(offsets - np.append(0, crowns)[:, None])
    terms = np.stack(np.broadcast_arrays(1, offsets, bends), axis=-1)
    terms[0, :, 2] = 0
    errors, trust = noise / np.sqrt(counts) + 5e-4, np.ones(len(z))
    for _ in range(8):
        weighted = terms.transpose(0, 2, 1) * (trust / errors**2)
        inverses = np.linalg.inv(weighted @ terms + 1e-6 * np.eye(3))
        fits = (inverses @ (weighted @ z)[..., None])[..., 0]
        misses = (z - (terms @ fits[..., None])[..., 0]) / errors
        costs = misses**2 @ trust
        best = int(costs.argmin())
        if 2 * abs(fits[best, 2]) < LEAST_CROWN or costs[0] - costs[best] < 16:
            best = 0
        # A worn road strays from any two lines by more than its noise.
        strays = misses[best] * errors
        errors = np.maximum(noise / np.sqrt(counts) + 5e-4, np.quantile(np.abs(strays), 0.3))
        misses[best] = strays / errors
        # Ruts and potholes lie under the road's own surface, and hardly count.
        trust = 1 / (1 + (misses[best] / np.where(misses[best] < 0, 2, 20)) ** 2) ** 2
        trust[1:-1] = np.minimum.reduce([trust[:-2], trust[1:-1], trust[2:]])  # nor do their shallow rims
    sides = np.array([[0, 1, bool(best)], [0, -1, bool(best)]])
    is_known = np.diag(sides @ inverses[best] @ sides.T) < MOST_SLOPE_ERROR**2
    left, right = np.where(is_known, sides @ fits[best], np.nan).tolist()
    return left, right


def _rut(road: Table, noise: float) -> float:
    """A pothole is shorter than a slice, so a quarter of that counts where it is surely deeper."""
    deepest, _ = _under_straightedge(road, noise, MOST_HEIGHT_ERROR)
    quarters = np.floor(road[:, 0] / (SLICE / 2))
    for quarter in range(-2, 2):
        gap, error = _under_straightedge(road[quarters == quarter], noise, 2 * MOST_HEIGHT_ERROR)
        if gap > deepest + 6 * error:
            deepest = gap
    return deepest


def _under_straightedge(road: Table, noise: float, most_error: float) -> tuple[float, float]:
    """The deepest gap, and the standard error of the heights that it is measured between."""
    span = round(STRAIGHTEDGE / BIN)
    if len(road) < span or np.ptp(road[:, 1]) < STRAIGHTEDGE:
        return np.nan, np.nan
    # Each height is that of a parabola through its neighbours, which keeps a rut's depth.
    places = np.arange(road[0, 1], road[-1, 1], BIN)
    offsets, z, counts = Bins.of(road[:, 1], road[:, 2])
    width = 1.5 * BIN if noise / np.sqrt(np.median(counts)) < most_error / 3 else 3.5 * BIN
    away = (offsets - places[:, None]) / width
    terms = np.stack([np.ones_like(away), away, away * away], axis=-1)
    weighted = terms.transpose(0, 2, 1) * (counts * np.clip(1.5 - away**2, 0, 1))[:, None]
    shares = (np.linalg.inv(weighted @ terms + 1e-6 * np.eye(3)) @ weighted)[:, 0]
    errors = noise * np.sqrt(shares**2 @ (1 / counts))
    is_among_points = ((np.abs(away) < 1.2).sum(axis=1) >= 3) & (np.abs(away).min(axis=1) < 0.6)
    is_known = is_among_points & (errors < most_error)
    if is_known.sum() < span:
        return np.nan, np.nan
    heights = np.pad(np.where(is_known, shares @ z, np.nan), span, constant_values=np.nan)
    # The straightedge rests so many steps before a place and after it.
    before, after = np.triu_indices(span + 1, 1)
    before, after = before[before > 0, None], (after - before)[before > 0, None]
    at = np.arange(len(places)) + span
    edge = (after * heights[at - before] + before * heights[at + after]) / (before + after)
    return float(np.fmax.reduce(edge - heights[at], None, initial=0)), float(np.median(errors[is_known]))


def _headroom(rows: Table, road: Bins) -> float:
    """The least height of what hangs over seen road. A vehicle's roof has its sides under it."""
    heights = rows[:, 2] - np.interp(rows[:, 1], road.offsets, road.z)
    standing = rows[(heights > 0.5) & (heights < LEAST_HEADROOM), 1]
    out, heights = rows[heights >= LEAST_HEADROOM, 1], heights[heights >= LEAST_HEADROOM]

    def is_near(others: Table, reach: float) -> NDArray[np.bool_]:
        first, last = np.searchsorted(np.sort(others), [out - reach, out + reach])
        return np.asarray(last > first)

    heights = np.sort(heights[is_near(road.offsets, 2 * BIN) & ~is_near(standing, 1.5)])
    # A lone point is dust. The lowest of a surface is lower than that by its noise.
    for first in np.flatnonzero(heights[2:] - heights[:-2] < BIN)[:1]:
        return float(np.quantile(heights[first : np.searchsorted(heights, heights[first] + BIN / 2)], 0.1))
    return np.nan
