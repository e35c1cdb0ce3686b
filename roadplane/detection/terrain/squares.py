"""A tile's cells, gathered into the squares of a grid that is fixed to the map."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.terrain.tiles import Table


class Contents(NamedTuple):
    """What each cell holds, besides its point. _native/terrain/cells.hpp explains them."""

    spreads: NDArray[np.float32]
    counts: NDArray[np.float32]
    rises: NDArray[np.float32]
    upright: NDArray[np.float32]


def contents_of(cells: Table) -> Contents:
    return Contents(*cells[:, 3:].view(np.float32).T)


class Squares:
    """Each method takes a value for each row, and gives one of the row's square."""

    def __init__(self, rows: Table, side: float) -> None:
        x, y = (np.floor(rows[:, k] / side) for k in range(2))
        if len(rows):
            x, y = x - x.min(), y - y.min()
        self.shape = int(x.max(initial=0)) + 1, int(y.max(initial=0)) + 1
        self.of = (x * self.shape[1] + y).astype(np.intp)

    def greatest(self, values: NDArray[Any]) -> NDArray[Any]:
        field = np.empty(self.shape, values.dtype).ravel()
        field[self.of] = values
        np.maximum.at(field, self.of, values)
        return np.asarray(field.take(self.of))

    def lowest(self, heights: Table, counted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether the row is the lowest that is counted, or the first of several."""
        depths = np.where(counted, -heights, -np.inf)
        from_end = np.arange(len(depths), 0, -1, dtype=np.int32) * (
            counted & (depths == self.greatest(depths))
        )
        return np.asarray((from_end > 0) & (from_end == self.greatest(from_end)))

    def sums_about(self, values: NDArray[Any], reach: int) -> NDArray[Any]:
        """Over the window that reaches so many squares each way."""
        field = np.bincount(self.of, values, self.shape[0] * self.shape[1]).reshape(self.shape)
        return self._in_windows(field, reach)

    def held_about(self, chosen: NDArray[np.bool_] | slice, reach: int) -> NDArray[np.uint8]:
        """How many squares of that window hold a chosen row."""
        field = np.zeros(self.shape, np.uint8)
        field.put(self.of[chosen], 1)
        return self._in_windows(field, reach)

    def _in_windows(self, field: NDArray[Any], reach: int) -> NDArray[Any]:
        for _ in range(2):  # down the rows and then, turned over, down the columns
            padded = np.pad(field, [(reach, reach), (0, 0)])
            field = np.asarray(sum(padded[k : k + len(field)] for k in range(2 * reach + 1))).T
        return np.asarray(field.ravel().take(self.of))
