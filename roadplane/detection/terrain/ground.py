"""A tile's ground, from its cells: seeds, low outliers, opening, walls, growth, and the surface."""

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core, numbers_of
from roadplane.detection.terrain import facades
from roadplane.detection.terrain.options import TerrainOptions
from roadplane.detection.terrain.squares import Squares, contents_of
from roadplane.detection.terrain.surface import BAND, VERTEX_COLUMNS
from roadplane.detection.terrain.tiles import Table

Flags = NDArray[np.bool_]

# A cell with fewer points than this in the nine squares about it, each so many metres wide, makes no surface.
FEWEST_ABOUT, ABOUT = 10, 12.0


def find(cells: Table, options: TerrainOptions) -> Table:
    """The vertices of the ground's surface. The cells are in the order of `core.terrain_cells`."""
    numbers, contents, squares = numbers_of(options), contents_of(cells), Squares(cells, 1.0)
    in_company = Squares(cells, ABOUT).sums_about(contents.counts, 1) >= FEWEST_ABOUT
    is_seed = squares.lowest(cells[:, 2], in_company)
    covered = squares.greatest(cells[:, 2] + contents.rises) > cells[:, 2] + options.storey
    seeds = core.Network(cells[is_seed])

    strays = seeds.strays(numbers) | seeds.pits()
    perched = seeds.perched(strays, numbers)
    ground = seeds.survive_opening(strays, numbers) & ~perched
    of_ground, of_all = _neighbours(seeds, ground)
    ground &= ~seeds.roofs(of_all, of_ground, ground, covered[is_seed], numbers)
    ground &= ~seeds.spikes(of_ground, ground, numbers)
    ground = seeds.grown(of_all, ground, perched, numbers)
    ground &= ~seeds.hanging(ground, contents.upright[is_seed] > 0, numbers)
    ground &= ~seeds.low_things(ground, numbers)
    del seeds, of_ground, of_all

    barred = squares.greatest(_among(is_seed, perched))
    vertices, ground = _add_fitting_cells(
        cells, _among(is_seed, ground), in_company, is_seed, barred, numbers
    )
    # Such a vertex is still the best guess at the surface, but no point is ground on its account.
    vertices[facades.find(cells, squares), BAND] = 0
    return vertices.compress(ground, axis=0)


def _neighbours(seeds: "core.Network", chosen: Flags) -> tuple["core.Graph", "core.Graph"]:
    """Among the chosen seeds alone, and among them all."""
    seeds.insert(chosen)
    of_chosen = seeds.graph()
    seeds.insert(~chosen)
    return of_chosen, seeds.graph()


def _among(is_seed: Flags, of_seeds: Flags) -> Flags:
    """A flag of each seed, as one of each cell."""
    flags = np.zeros_like(is_seed)
    flags[is_seed] = of_seeds
    return flags


def _add_fitting_cells(
    cells: Table, ground: Flags, eligible: Flags, is_seed: Flags, barred: Flags, numbers: "core.Options"
) -> tuple[Table, Flags]:
    """Each cell as a vertex; and the ground, with the cells that fit its surface, in two rounds."""
    vertices, surface = np.zeros((len(cells), VERTEX_COLUMNS)), core.Network(cells)
    vertices[:, :3] = cells[:, :3]
    surface.insert(ground)
    surface.describe(ground, cells, vertices, numbers)
    rest = eligible & ~ground
    first, far_above = surface.judge(rest, is_seed, barred, cells, vertices, numbers)
    surface.insert(first)
    second, _ = surface.judge(rest & ~first & ~far_above, is_seed, barred, cells, vertices, numbers)
    return vertices, ground | first | second
