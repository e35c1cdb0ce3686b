"""A map's lowest surface along a direction, in square cells. It need not be near any plane."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection.frame.plane import Rows

SIDE = 20  # cells across a cloud
# Points within this share of a cell's height from its bottom are on the bottom.
SKIN = 0.1
# Columns are so many times narrower than cells, and are counted again when sheared by this much.
COLUMNS, SHEAR = 4, 0.25

FEATURES = {
    "filled": "The share of the cells that hold points",
    "slope": "The median rise of the bottom, over its run",
    "smoothest": "The lower quartile of the bottom's bend from cell to cell, in cells",
    "bend": "Its median",
    "bumps": "The share of the bends that are sharply upward, less the share that are downward",
    "skew": "The same for the bottom's height over that of the wider land",
    "span": "The median height of a cell's points over its bottom, in cells",
    "tall": "Its upper decile",
    "on_bottom": "The share of a tall cell's points that are on its bottom",
    "rise": "The mean place of a tall cell's points, from 0 at its bottom to 1 at its top",
}


class Relief(NamedTuple):
    lowest: Rows
    """(3, k): each cell's lowest point."""
    features: list[float]


def bottom(level: Rows, radius: float) -> Relief:
    """`level` is (3, n), from the cloud's middle, with up last."""
    width = 2 * radius / SIDE
    inside = level.compress(np.abs(level[:2]).max(axis=0) < 0.999 * radius, axis=1)
    x, y, z = inside / np.float32(width)
    cell = (y + SIDE / 2).astype(np.intp) * SIDE + (x + SIDE / 2).astype(np.intp)
    lows = _least(cell, z)
    lowest = inside.compress(z == lows[cell], axis=1)

    # Heights are taken over each cell's own slope, so that a hillside is as thin as a plain.
    with np.errstate(invalid="ignore"):
        down, across = (_slopes(lows.reshape(SIDE, SIDE), axis).ravel() for axis in (0, 1))
        z = z - across[cell] * ((x + SIDE / 2) % 1 - 0.5) - down[cell] * ((y + SIDE / 2) % 1 - 0.5)
        lows, filled = _least(cell, z), np.isfinite(lows)
        over = z - lows[cell]
        spans = -_least(cell, -over)
        bends, swells = (_bends(lows.reshape(SIDE, SIDE), reach) for reach in (1, 3))
    span, tall = _quantiles(spans[filled], 0.5, 0.9)
    in_tall = spans[cell] > max(span, 1e-4)
    places = np.append(over[in_tall] / spans[cell][in_tall], 0.5)
    features = [
        filled.mean(),
        *_quantiles(np.hypot(down, across)[filled], 0.5),
        *_quantiles(np.abs(bends), 0.25, 0.5),
        _lean(bends),
        _lean(swells),
        span,
        tall,
        np.mean(places < SKIN),
        places.mean(),
    ]
    return Relief(lowest, list(map(float, features)))


def plumb(level: Rows, radius: float) -> float:
    """How many more columns the points take up when sheared. Walls and trunks take fewest along true up."""
    side = SIDE * COLUMNS
    x, y, z = level * np.float32(side / 2 / radius)

    def columns(across: float, down: float) -> int:
        keys = np.floor(y + down * z).astype(np.intp) * 3 * side + np.floor(x + across * z).astype(np.intp)
        held = np.zeros(1 << 16, bool)
        held[keys & 0xFFFF] = True
        return int(np.count_nonzero(held))

    sheared = [columns(sign * SHEAR, 0) + columns(0, sign * SHEAR) for sign in (1, -1)]
    return sum(sheared) / 4 / columns(0, 0) - 1


def _least(cell: NDArray[np.intp], values: NDArray[Any]) -> NDArray[np.float32]:
    least = np.full(SIDE * SIDE, np.inf, np.float32)
    np.minimum.at(least, cell, values)
    return least


def _slopes(lows: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    """The gentler of the steps to a cell's two neighbours, so that a wall is no slope."""
    steps = np.diff(lows, axis=axis, prepend=np.float32(np.inf), append=np.float32(np.inf))
    steps[np.isnan(steps)] = np.inf
    before, after = (steps[:-1], steps[1:]) if axis == 0 else (steps[:, :-1], steps[:, 1:])
    gentler = np.where(np.abs(before) < np.abs(after), before, after)
    return np.where(np.isfinite(gentler), gentler, np.float32(0))


def _bends(lows: NDArray[np.float32], reach: int) -> NDArray[np.float32]:
    """How far each cell stands over the line between the cells so far to each side."""
    both = np.concatenate([lows, lows.T], axis=1)
    bends = both[reach:-reach] - (both[: -2 * reach] + both[2 * reach :]) / 2
    return np.asarray(bends[np.isfinite(bends)])


def _lean(bends: NDArray[np.float32]) -> float:
    low, middle, high = _quantiles(bends, 0.04, 0.5, 0.96)
    return (high + low - 2 * middle) / (high - low + 1e-4)


def _quantiles(values: NDArray[Any], *shares: float) -> list[float]:
    ordered = np.sort(values) if len(values) else [0]
    return [float(ordered[int(share * len(ordered))]) for share in shares]
