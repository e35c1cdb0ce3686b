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
    """How much of its neighbours a tile sees. No more than `side`."""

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

    def holds(self, key: Key, rows: Table, margin: float = 0.0) -> NDArray[np.bool_]:
        left, bottom = (corner + k * self.side for corner, k in zip(self.corner, key, strict=True))
        x, y, far = rows[:, 0], rows[:, 1], self.side + margin
        return (x >= left - margin) & (x < left + far) & (y >= bottom - margin) & (y < bottom + far)

    def window(self, key: Key, load: Callable[[Key], Table | None], columns: int) -> Table:
        """The rows of a tile and its margin. `load` gives a tile's own, or None."""
        parts = [np.empty((0, columns))]
        for other in around(key):
            if (rows := load(other)) is not None:
                parts.append(rows if other == key else rows[self.holds(key, rows, self.margin)])
        return np.concatenate(parts)


def around(key: Key) -> list[Key]:
    """A tile and its eight neighbours."""
    return [(key[0] + i, key[1] + j) for j in (-1, 0, 1) for i in (-1, 0, 1)]
