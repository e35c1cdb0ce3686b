"""Overlapping square tiles. The loops' own grid is fixed to the map, so where borders fall hardly matters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Key = tuple[int, int]
Table = NDArray[np.float64]
"""Rows that start with x and y, in metres."""

# Metres. No valid coordinate is larger.
FARTHEST = 1e10
CHUNK = 1 << 21


@dataclass(frozen=True)
class Tiling:
    """In metres."""

    corner: tuple[float, float] = (0.0, 0.0)
    """Whole numbers, so that no border cuts a cell."""
    side: float = 1024.0
    margin: float = 128.0
    """How much of its neighbours a tile sees."""

    def group(self, rows: NDArray[Any], metres: float = 1.0) -> dict[Key, NDArray[np.uint32]]:
        """The numbers of each tile's rows, in order. A row without a finite place is in none."""
        parts: dict[Key, list[NDArray[np.uint32]]] = {}
        for start in range(0, len(rows), CHUNK):
            x, y = (rows[start : start + CHUNK, k].astype(np.float64) * metres for k in range(2))
            placed = np.flatnonzero((np.abs(x) < FARTHEST) & (np.abs(y) < FARTHEST))
            if not len(placed):
                continue
            i, j = (
                np.floor((np.floor(values[placed]) - corner) / self.side).astype(np.int64)
                for values, corner in zip((x, y), self.corner, strict=True)
            )
            codes = (i - i.min()) * (np.ptp(j) + 1) + (j - j.min())
            # NumPy sorts 16-bit keys in linear time.
            order = np.argsort(codes.astype(np.uint16) if codes.max() < 1 << 16 else codes, kind="stable")
            for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
                key = int(i[members[0]]), int(j[members[0]])
                parts.setdefault(key, []).append((placed[members] + start).astype(np.uint32))
        return {key: np.concatenate(parts[key]) for key in sorted(parts)}

    def box(self, key: Key, margin: float = 0.0) -> Table:
        """A tile's lower left and upper right corners."""
        low = np.add(self.corner, np.multiply(key, self.side))
        return np.array([low - margin, low + self.side + margin])

    def holds(self, key: Key, rows: Table, margin: float = 0.0) -> NDArray[np.bool_]:
        return between(rows, *self.box(key, margin))

    def is_near(self, rows: Table, low: Table, high: Table) -> NDArray[np.bool_]:
        """Which rows are within the margin of a box."""
        return between(rows, low - self.margin, high + self.margin)

    def keys_near(self, low: Table, high: Table) -> list[Key]:
        """The tiles within the margin of a box."""
        (left, bottom), (right, top) = (
            np.floor((corner - self.corner) / self.side).astype(np.int64).tolist()
            for corner in (low - self.margin, high + self.margin)
        )
        return [(i, j) for j in range(bottom, top + 1) for i in range(left, right + 1)]

    def keys_among(self, keys: list[Key], low: Table, high: Table) -> list[Key]:
        """Those of the tiles that a box meets."""
        corners = np.add(self.corner, np.reshape(keys, (-1, 2)) * self.side)
        meets = ((corners <= high) & (corners + self.side > low)).all(axis=1)
        return [keys[k] for k in np.flatnonzero(meets)]

    def near(self, low: Table, high: Table, load: Callable[[Key], Table | None], columns: int) -> Table:
        """The rows within the margin of a box. `load` gives a tile's own, or None."""
        tiles = (rows for rows in map(load, self.keys_near(low, high)) if rows is not None)
        parts = [where(rows, self.is_near(rows, low, high)) for rows in tiles]
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, columns)), *parts])

    def window(self, key: Key, load: Callable[[Key], Table | None], columns: int) -> Table:
        """The rows of a tile and its margin."""
        low, high = self.box(key)
        return self.near(low, high, load, columns)


def where(rows: Table, wanted: NDArray[np.bool_]) -> Table:
    """Not a copy if all are wanted, as in a map of one tile."""
    return rows if wanted.all() else rows.compress(wanted, axis=0)


def box_of(rows: Table) -> Table:
    """The least and the greatest x and y."""
    return np.array([(column.min(), column.max()) for column in rows[:, :2].T.copy()]).T


def between(rows: Table, low: Table, high: Table) -> NDArray[np.bool_]:
    x, y = rows[:, 0].copy(), rows[:, 1].copy()  # which compare several times faster
    return np.asarray((x >= low[0]) & (x < high[0]) & (y >= low[1]) & (y < high[1]))
