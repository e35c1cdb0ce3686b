"""Walls whose foot a vehicle never saw, as behind a hedge. Their lowest points are not the ground's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.terrain.tiles import Table, box_of


@dataclass(frozen=True)
class FacadeOptions:
    """From above, a facade is a line of square metres with tall contents, and nothing beside it."""

    reach: int = 2
    """Metres from a square to the edge of its window."""
    most_filled: float = 0.4
    """The share of the window that a line takes up. A wood's canopy fills it."""
    height: float = 1.0
    fewest_points: int = 4
    """A tall square's points span so many metres, and are so many. A pulse through a tree gives fewer."""
    least_tall: float = 0.3
    shortest: int = 3
    """The share and the number of tall squares along the line."""


OPTIONS = FacadeOptions()


def find(cells: Table, vertices: Table) -> NDArray[np.bool_]:
    """Which of the vertices, that were made of these cells, are at the bottom of a facade."""
    if not len(vertices):
        return np.zeros(0, bool)
    low, high = np.floor(box_of(cells)).astype(np.intp)
    width, depth = high - low + 1

    def squares_of(rows: Table) -> NDArray[np.intp]:
        x, y = (np.floor(rows[:, k]).astype(np.intp) - low[k] for k in range(2))
        return np.asarray(x * depth + y)

    def counts_about(squares: NDArray[np.intp]) -> NDArray[np.uint8]:
        held = np.zeros(width * depth, np.uint8)
        held[squares] = 1
        return _window_sums(held.reshape(width, depth)).ravel()

    squares = squares_of(cells)
    filled = counts_about(squares)
    is_thin = filled[squares] <= OPTIONS.most_filled * (2 * OPTIONS.reach + 1) ** 2
    tall = _tall_squares(cells[is_thin], squares[is_thin])
    beside = counts_about(tall)[tall]
    on_facade = np.zeros(width * depth, bool)
    on_facade[tall] = (beside >= OPTIONS.shortest) & (beside > OPTIONS.least_tall * filled[tall])
    return on_facade[squares_of(vertices)]


def _tall_squares(cells: Table, squares: NDArray[np.intp]) -> NDArray[np.intp]:
    # After x, y and z, a row holds the four float32 of _native/terrain/cells.hpp.
    _, counts, rises, _ = cells[:, 3:].view(np.float32).T
    each, which = np.unique(squares, return_inverse=True)
    bottoms, tops = np.full(len(each), np.inf), np.full(len(each), -np.inf)
    np.minimum.at(bottoms, which, cells[:, 2])
    np.maximum.at(tops, which, cells[:, 2] + rises)
    is_tall = (tops - bottoms > OPTIONS.height) & (np.bincount(which, counts) >= OPTIONS.fewest_points)
    return np.asarray(each[is_tall])


def _window_sums(held: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Down the rows and then, turned over, down the columns."""
    for _ in range(2):
        padded = np.pad(held, [(OPTIONS.reach, OPTIONS.reach), (0, 0)])
        held = np.asarray(sum(padded[k : k + len(held)] for k in range(2 * OPTIONS.reach + 1))).T
    return held
