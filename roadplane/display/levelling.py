"""Points in the road plane's own axes, in which any mounting and any origin look alike."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.detection.frame.sample import valid_points
from roadplane.geometry import Plane

MAX_DRAWN = 2_000_000  # points; more than a picture or a window has pixels to show
SAMPLE = 10_000  # points, enough to tell where a scan lies
STRAY_SHARE = 0.02  # of the points, on each side, that the first view may leave out
ALIGNED = 0.985  # the cosine of 10°


def level(
    points: NDArray[Any], plane: Plane, metres: float = 1.0, origin: ArrayLike = (0, 0, 0)
) -> NDArray[np.float64]:
    """(N, 3) metres along the plane's two axes from `origin`, and above it; NaN for an invalid point."""
    start = np.asarray(origin, np.float64)
    turned = (np.where(valid_points(points)[:, None], points[:, :3], np.nan) - start) @ plane.axes().T
    turned[:, 2] += plane.distance(start)
    return np.asarray(turned * metres)


def middle(points: NDArray[Any]) -> NDArray[np.float64]:
    """A place with round coordinates in a cloud's midst."""
    return np.asarray(bounds(points[:, :3]).mean(axis=0).round() + 0.0)


def axis_names(plane: Plane, origin: NDArray[np.float64] | None) -> tuple[str, str]:
    """`level`'s first two axes, each by the input's nearest. With no `origin` they start at the sensor."""
    names = []
    for axis in plane.axes()[:2]:
        nearest = int(np.abs(axis).argmax())
        name = "−" * bool(axis[nearest] < 0) + "xyz"[nearest]
        start = "the sensor" if origin is None else f"{'xyz'[nearest]} = {origin[nearest]:,.0f}"
        names.append(f"{name}{', levelled' * bool(abs(axis[nearest]) < ALIGNED)} (m from {start})")
    return names[0], names[1]


def bounds(levelled: NDArray[Any]) -> NDArray[np.float64]:
    """The (2, 3) low and high corners of a box about all but the stray points, at least 1 m each way."""
    finite = levelled[np.isfinite(levelled).all(axis=1)]
    sample = finite[spread(len(finite), SAMPLE)] if len(finite) else np.zeros((1, 3))
    low, high = np.quantile(sample, (STRAY_SHARE, 1 - STRAY_SHARE), axis=0).astype(np.float64)
    return np.array([low - 0.5, high + 0.5])


def spread(count: int, most: int = MAX_DRAWN) -> slice | NDArray[np.intp]:
    """An index for at most `most` of `count` points: random, since a stride could pick a single ring."""
    return (
        slice(None)
        if count <= most
        else np.flatnonzero(np.random.default_rng(0).random(count) < most / count)
    )
