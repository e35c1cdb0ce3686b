"""A tile's cells, gathered into the squares of a grid that is fixed to the map."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.terrain.tiles import Table

# What each cell holds, besides its point. _native/terrain/cells.hpp explains them.
CONTENTS = np.dtype([("spread", "f4"), ("count", "f4"), ("top", "f4"), ("upright", "u2"), ("barred", "u2")])


def contents_of(cells: Table) -> NDArray[Any]:
    return cells[:, 3:].view(CONTENTS)[:, 0]


class Squares:
    """Each method takes a value for each row, and gives one of the row's square."""

    def __init__(self, rows: Table, side: float) -> None:
        x, y = (np.floor(rows[:, k] / side) for k in range(2))
        if len(rows):
            x, y = x - x.min(), y - y.min()
        self.shape = int(x.max(initial=0)) + 1, int(y.max(initial=0)) + 1
        self.of = (x * self.shape[1] + y).astype(np.intp)

    def greatest(self, values: NDArray[Any], reach: int = 0) -> NDArray[Any]:
        """Over the window that reaches so many squares each way."""
        least = values.min(initial=0)
        field = np.full(self.shape, least, values.dtype)
        np.maximum.at(field.ravel(), self.of, values)
        return self._in_windows(field, reach, np.maximum, least)

    def lowest(self, heights: Table, counted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether the row is the lowest that is counted, or the first of several."""
        depths = np.where(counted, -heights, -np.inf)
        is_lowest = counted & (depths == self.greatest(depths))
        from_end = np.arange(len(depths), 0, -1, dtype=np.int32) * is_lowest
        return np.asarray((from_end > 0) & (from_end == self.greatest(from_end)))

    def sums_about(self, values: NDArray[Any], reach: int) -> NDArray[Any]:
        field = np.bincount(self.of, values, self.shape[0] * self.shape[1]).reshape(self.shape)
        return self._in_windows(field, reach)

    def held_about(self, chosen: NDArray[np.bool_] | slice, reach: int) -> NDArray[np.uint8]:
        """How many squares of that window hold a chosen row."""
        field = np.zeros(self.shape, np.uint8)
        field.put(self.of[chosen], 1)
        return self._in_windows(field, reach)

    def planes(self, rows: Table, counted: NDArray[np.bool_], reach: int) -> tuple[Table, Table]:
        """The slopes of the plane through that window's counted rows, and the row's height over it."""
        x, y, z = (rows[:, :3] - rows[0, :3]).T
        terms = np.array([x, y, np.ones_like(x), z])
        sums = np.array([[self.sums_about(a * b, reach) for b in terms] for a in terms[:3] * counted]).T
        fitted = np.linalg.solve(sums[:, :3] + np.diag([1, 1, 1e-9]), sums[:, 3, :, None])[..., 0]
        return fitted[:, :2], z - (fitted.T * terms[:3]).sum(axis=0)

    def _in_windows(
        self, field: NDArray[Any], reach: int, join: Any = np.add, beyond: Any = 0
    ) -> NDArray[Any]:
        for _ in range(2 if reach else 0):  # down the rows and then, turned over, down the columns
            padded = np.full((len(field) + 2 * reach, field.shape[1]), beyond, field.dtype)
            padded[reach:-reach] = field
            field = reduce(join, (padded[k : k + len(field)] for k in range(2 * reach + 1))).T
        return np.asarray(field.ravel().take(self.of))
