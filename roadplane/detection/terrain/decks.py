"""The way under a wide bridge. Triangles cross it from bank to bank, and would keep the deck."""

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.terrain.classes import DECK
from roadplane.detection.terrain.squares import Squares, contents_of
from roadplane.detection.terrain.surface import SLOPES
from roadplane.detection.terrain.tiles import Table

# Metres. Ground about this near to a deck and this far under it is of that way.
BESIDE, UNDER = 3.0, 2.5
# So that triangles reach across the widest deck.
SHRINKING = 4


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
