"""A tile's ground, from its cells: seeds, low outliers, opening, walls, growth, and the surface."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core, numbers_of
from roadplane.detection.terrain import decks, facades, slopes
from roadplane.detection.terrain.options import TerrainOptions
from roadplane.detection.terrain.squares import Squares, contents_of
from roadplane.detection.terrain.surface import ROUGHNESS, VERTEX_COLUMNS, is_corner
from roadplane.detection.terrain.tiles import Table, where

Flags = NDArray[np.bool_]

# A cell with fewer points than this in the nine squares about it, each so many metres wide, makes no surface.
FEWEST_ABOUT, ABOUT = 10, 12.0
# Metres: the radius of a window that clears most of a wood.
UNDERGROWTH = 3
# Metres between points. A sparser survey is shrunk, so that the windows hold enough of them.
WIDEST_GAP = 4.0
# Points that need more, or whose heights differ by this much within a few gaps, are in another unit.
MOST_SHRINKING, TALLEST = 16, 200.0
# Seeds. A roof that reaches from a tile to the end of its margin has more.
WIDE_ROOF = 1000


def find(cells: Table, options: TerrainOptions, beyond: Callable[[], Table] | None = None) -> Table:
    """The vertices of the ground's surface. The cells are in the order of `core.terrain_cells`.

    `beyond` gives cells from further out, in case a roof's other walls are there.
    """
    if contents_of(cells)["count"].sum() < FEWEST_ABOUT:  # as in each of a million tiles, if the unit is mm
        return np.empty((0, VERTEX_COLUMNS))
    cells, scale = _shrunk_if_sparse(cells)
    numbers, contents, squares = numbers_of(options), contents_of(cells), Squares(cells, 1.0)
    in_company = Squares(cells, ABOUT).sums_about(contents["count"], 1) >= FEWEST_ABOUT
    if not in_company.any():
        return np.empty((0, VERTEX_COLUMNS))
    lowest = squares.lowest(cells[:, 2], in_company)
    sought = lowest | (2 * np.count_nonzero(lowest) > len(cells))  # all, unless that would take long
    pits = _among(sought, _pits(where(cells, sought), numbers))
    is_seed = squares.lowest(cells[:, 2], in_company & ~pits)
    covered = squares.greatest(cells[:, 2] + contents["top"]) > cells[:, 2] + options.storey
    seeds = core.Network(seed_cells := where(cells, is_seed))

    strays = seeds.strays(numbers)
    floor = seeds.survive_opening(strays, numbers_of(replace(options, widest_window=UNDERGROWTH)))
    strays[floor] |= _pits(seed_cells[floor], numbers)
    under_deck = decks.floors_under(seed_cells, floor & ~strays, options)
    perched = seeds.perched(strays, numbers) | (under_deck > -np.inf)
    barred = perched | (contents["barred"][is_seed] > 0)
    ground = seeds.survive_opening(strays, numbers)
    ground |= slopes.survivors(seed_cells, ~strays, covered[is_seed], numbers)
    # A wing of a wide roof looks like a deck, and is needed to find that roof's walls.
    ground &= ~barred | (under_deck > -np.inf)
    of_ground, of_floor, of_all = _neighbours(seeds, ground, floor, np.ones_like(floor))
    roofs = partial(seeds.roofs, of_all, of_ground, ground.copy(), covered[is_seed])
    ground &= ~roofs(numbers) & ~barred
    if beyond and scale == 1:
        partly_walled = ground & roofs(numbers_of(replace(options, roof_walls=0)))
        if np.count_nonzero(partly_walled) > WIDE_ROOF and len(more := beyond()):
            del seeds, seed_cells, of_ground, of_floor, of_all, roofs
            return find(np.concatenate([cells, more]), options)
    ground &= ~seeds.spikes(of_ground, ground, numbers)
    ground = seeds.grown(of_floor, ground, barred, numbers)
    ground = seeds.grown(of_all, ground, barred, numbers)
    ground |= seeds.mounds(of_all, ground, barred, numbers)
    # Growth climbs onto bushes too. Unlike the brink of a bank, they have no higher ground near them.
    tufts = seeds.spikes(of_all, ground, numbers_of(replace(options, spike_height=options.tuft_height)))
    near = Squares(seed_cells, UNDERGROWTH).greatest(np.where(ground, seed_cells[:, 2], -np.inf), reach=1)
    ground &= ~(tufts & (near < seed_cells[:, 2] + options.clearance))
    ground &= ~seeds.hanging(ground, contents["upright"][is_seed] > 0, numbers)
    ground &= ~seeds.low_things(ground, numbers)
    del seeds, seed_cells, of_ground, of_floor, of_all, roofs

    eligible, perched = in_company & (contents["barred"] == 0), squares.greatest(_among(is_seed, perched))
    vertices, ground = _add_fitting_cells(cells, _among(is_seed, ground), eligible, is_seed, perched, numbers)
    decks.sink(vertices, squares.greatest(_among(is_seed, under_deck, -np.inf)))
    ground |= decks.open_under_classed(cells, vertices, ground | pits, options.headroom)
    facades.discount(cells, squares, vertices, ground)
    # Beside a step, the triangles need every vertex.
    at_step = ground & ((vertices[:, 2] != cells[:, 2]) | (vertices[:, ROUGHNESS] < -options.clearance))
    vertices[(squares.held_about(at_step, 1) > 0) & ~is_corner(vertices), ROUGHNESS] = np.nan
    if scale > 1:
        vertices[:, :3] *= scale
    return vertices.compress(ground, axis=0)


def through(cells: Table, options: TerrainOptions) -> Table:
    """The vertices of a surface through all the cells that are not barred."""
    cells = cells[contents_of(cells)["barred"] == 0]
    every, none = np.ones(len(cells), bool), np.zeros(len(cells), bool)
    return _add_fitting_cells(cells, every, none, none, none, numbers_of(options))[0]


def _shrunk_if_sparse(cells: Table) -> tuple[Table, int]:
    """By a power of two, which loses no bit of a coordinate."""
    side = 32 * WIDEST_GAP
    counts = np.bincount(Squares(cells, side).of, contents_of(cells)["count"])
    if counts.sum() < 20 * FEWEST_ABOUT or np.count_nonzero(counts) < 9:  # too little to tell a density by
        return cells, 1
    scale = 1 << max(0, math.ceil(math.log2(side / math.sqrt(counts.max()) / WIDEST_GAP)))
    if scale == 1 or scale > MOST_SHRINKING or np.quantile(_spans(cells, scale * ABOUT), 0.5) > TALLEST:
        return cells, 1
    return np.column_stack([cells[:, :3] / scale, cells[:, 3:]]), scale


def _spans(cells: Table, side: float) -> Table:
    squares = Squares(cells, side)
    return np.asarray(squares.greatest(cells[:, 2]) + squares.greatest(-cells[:, 2]))


def _pits(cells: Table, numbers: "core.Options") -> Flags:
    network = core.Network(cells)
    network.insert(np.ones(len(cells), bool))
    return network.pits(network.graph(), numbers)


def _neighbours(seeds: "core.Network", *sets: Flags) -> Iterator["core.Graph"]:
    """Among the seeds of the first set, among those and the second's, and so on."""
    inserted = np.zeros_like(sets[0])
    for chosen in sets:
        seeds.insert(chosen & ~inserted)
        inserted |= chosen
        yield seeds.graph()


def _among(is_seed: Flags, of_seeds: NDArray[Any], blank: float = 0) -> NDArray[Any]:
    """A value of each seed, as one of each cell."""
    values = np.full(len(is_seed), blank, of_seeds.dtype)
    values[is_seed] = of_seeds
    return values


def _add_fitting_cells(
    cells: Table, ground: Flags, eligible: Flags, is_seed: Flags, perched: Flags, numbers: "core.Options"
) -> tuple[Table, Flags]:
    """Each cell as a vertex; and the ground, with the cells that fit its surface, in two rounds."""
    vertices, surface = np.zeros((len(cells), VERTEX_COLUMNS)), core.Network(cells)
    vertices[:, :3] = cells[:, :3]
    surface.insert(ground)
    surface.describe(ground, cells, vertices, numbers)
    rest = eligible & ~ground
    first, far_above = surface.judge(rest, is_seed, perched, cells, vertices, numbers)
    surface.insert(first & is_corner(vertices))
    second, _ = surface.judge(rest & ~first & ~far_above, is_seed, perched, cells, vertices, numbers)
    return vertices, ground | first | second
