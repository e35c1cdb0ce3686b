"""Bridges, and the way under them. Triangles cross that from bank to bank, and would keep the deck."""

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain.classes import DECK
from roadplane.detection.terrain.options import TerrainOptions
from roadplane.detection.terrain.squares import Squares, contents_of
from roadplane.detection.terrain.surface import SLOPES
from roadplane.detection.terrain.tiles import Table

# Metres. Ground about this near to a deck and this far under it is of that way.
BESIDE, UNDER = 3.0, 2.5
# So that triangles reach across the widest deck.
SHRINKING = 4
# Decks are sought on squares so many metres wide, along so many bearings. An empty square takes a seed this
# many squares away.
SIDE, BEARINGS, GAP = 2.0, 64, 2
# Metres: a deck's relief across it, and along it, where it goes on for more than its width by the third.
ACROSS, ALONG, APPROACH = 1.0, 1.5, 24.0
# The steepest grade of the way under it.
GRADE = 0.05


def floors_under(seeds: Table, bare: NDArray[np.bool_], options: TerrainOptions) -> Table:
    """The z of the way under each seed of a deck, and -inf for the others. No car or railing is `bare`.

    A line along that way climbs a wall, stays level, and comes down another. So does one that cuts the corner
    of a terrace, but only a deck goes on to both sides of it.
    """
    squares, rim = Squares(seeds, SIDE), int(options.widest_deck / SIDE) + 2
    lowest, inner = np.flatnonzero(squares.lowest(seeds[:, 2], bare)), np.full(squares.shape, -1, np.int32)
    inner.put(squares.of[lowest], lowest)
    seed_at, width = np.pad(inner, rim, constant_values=-1).ravel(), squares.shape[1] + 2 * rim
    sides, turns = (1, -1, width, -width), np.arange(BEARINGS) * 2 * np.pi / BEARINGS
    for beside in (np.roll(known, side) for _ in range(GAP) for known in [seed_at.copy()] for side in sides):
        np.copyto(seed_at, beside, where=seed_at < 0)
    z = np.append(seeds[:, 2], np.nan)[seed_at]
    steps = np.rint(np.multiply.outer(np.arange(rim), [np.cos(turns), np.sin(turns)])).astype(np.intp)
    rays = steps[:, 0] * width + steps[:, 1]  # by distance and bearing

    def is_wall(top: NDArray[np.intp], foot: NDArray[np.intp]) -> NDArray[np.bool_]:
        run = np.hypot(*(seeds[seed_at[top], :2] - seeds[seed_at[foot], :2]).T)
        return np.asarray(z[top] - z[foot] > np.maximum(options.headroom, options.wall_slope * run))

    brinks = np.flatnonzero(z - np.fmin.reduce([np.roll(z, side) for side in sides]) > options.headroom)
    brinks = brinks[(np.abs(z[brinks + rays[2, ::8, None]] - z[brinks]) < ACROSS).sum(axis=0) > 1]
    start, turn = np.nonzero(z[brinks, None] - z[brinks[:, None] - rays[1]] > options.headroom)
    start, length, going = brinks[start], np.zeros_like(turn), np.arange(len(turn))
    for step in range(1, rim - 1):
        going = going[np.abs(z[start[going] + rays[step, turn[going]]] - z[start[going]]) < ACROSS]
        length[going] = step
    before, end, after = start - rays[1, turn], start + rays[length, turn], start + rays[length + 1, turn]
    lines = np.flatnonzero((length > 1) & (np.abs(z[before] - z[after]) < ACROSS + GRADE * SIDE * length))
    lines = lines[is_wall(start[lines], before[lines]) & is_wall(end[lines], after[lines])]

    skews = np.arange(BEARINGS // 16, BEARINGS * 7 // 16 + 1, 2)
    line, axis = lines.repeat(len(skews)), (turn[lines, None] + skews).ravel() % BEARINGS
    for share in (1, 0.75, 0.5, 0.25):
        middle = start[line] + rays[length[line] // 2, turn[line]]
        out = rays[np.rint(share * (length[line] + APPROACH / SIDE) / 2).astype(np.intp), axis]
        goes_on = (np.abs(z[middle + np.array([out, -out])] - z[middle]) < ALONG).all(axis=0)
        line, axis = line[goes_on], axis[goes_on]
    lines = np.unique(line)
    line, along = np.nonzero(np.arange(rim) <= length[lines, None])
    line = lines[line]
    on, part = start[line] + rays[along, turn[line]], (along + 1) / (length[line] + 2)
    floors = np.full(len(z), -np.inf)
    floors[on] = z[before[line]] * (1 - part) + z[after[line]] * part
    # A lone line fits through gaps in a bank's points.
    floors[np.bincount(on, minlength=len(z)) < 2] = -np.inf
    crossed = np.flatnonzero(floors > -np.inf)
    for side in sides:
        is_level = np.abs(z[crossed + side] - z[crossed]) < ACROSS / 2
        level = crossed[is_level & (floors[crossed + side] == -np.inf)]
        floors[level + side] = floors[level]
    floors = floors.reshape(-1, width)[rim:-rim, rim:-rim].ravel()[squares.of]
    return np.where(seeds[:, 2] > floors + options.storey, floors, -np.inf)


def sink(vertices: Table, floors: Table) -> None:
    """Move the vertices that have a finite floor down to it."""
    sunk = np.flatnonzero(np.isfinite(floors))
    vertices[sunk, 2], vertices[sunk, SLOPES] = floors[sunk], 0


def open_under_classed(
    cells: Table, vertices: Table, low: NDArray[np.bool_], headroom: float
) -> NDArray[np.bool_]:
    """Sink a deck that the file marks to the `low` cells beside it, and say which cells are that way's."""
    on_deck = contents_of(cells)["barred"] == DECK
    if not on_deck.any():
        return np.zeros(len(cells), bool)
    deck_near = Squares(cells, BESIDE).greatest(np.where(on_deck, cells[:, 2], -np.inf), reach=1)
    beside = low & ~on_deck & (cells[:, 2] < deck_near - UNDER)
    floors, level = np.full(len(cells), np.nan), vertices[beside]
    # With no slope to go on by, the floor ends where its triangles do.
    level[:, :2], level[:, SLOPES] = level[:, :2] / SHRINKING, np.nan
    floors[on_deck] = core.terrain_elevations(cells[on_deck, :2] / SHRINKING, level, np.inf)
    # At its ends a deck meets the bank.
    floors[~(floors < cells[:, 2] - headroom)] = np.nan
    sink(vertices, floors)
    return np.asarray(beside | np.isfinite(floors))
