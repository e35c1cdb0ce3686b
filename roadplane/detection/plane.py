"""A plane by DPCP, from a direction alone.

DPCP's theory has outliers on all sides. In a street they all lie above the road, and lift the L1 minimum by
up to 30 cm. So it is given only the lowest points, and reweighting then removes what is left of that bias.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.sample import Sample
from roadplane.geometry import Axes, Vector, dot, from_level, level_axes, normalised
from roadplane.subspace import psgm


@dataclass(frozen=True)
class PlaneOptions:
    """Lengths are metres."""

    flat_span: float = 0.1
    flat_slope: float = 0.02
    """A log-polar cell is flat if its points span less than `flat_span` plus this share of its range,"""
    headroom: float = 1.5
    """leaving out those so far over its lowest, which are a ceiling or a tree."""
    column: float = 0.0
    column_slope: float = 0.02
    """Above 0, a point also needs a column of this radius, plus this share of its range, to itself."""
    body_radius: float = 2.5
    body_drop: float = 0.2
    """A cell within `body_radius`, and this far over the cells beyond, is the vehicle's own roof."""
    fewest_cells: int = 5
    steps: int = 12
    first_step: float = 0.4
    """Of PSGM."""
    bias_scales: tuple[float, ...] = (0.1, 0.06, 0.06)
    """The residual at which a point's weight falls to a quarter, in each reweighted step."""


OPTIONS = PlaneOptions()
LEVEL = np.array([0.0, 0.0, 1.0, 0.0])


class Underfoot(NamedTuple):
    """The lowest point of each flat log-polar cell about a viewpoint."""

    rows: NDArray[np.float32]
    """(3, k), along `axes` from the viewpoint."""
    axes: Axes
    viewpoint: Vector

    def to_sample(self, plane: Vector) -> Vector:
        *normal, offset = from_level(plane, self.axes, 0)
        return [*normal, offset - dot(normal, self.viewpoint)]


def underfoot(
    sample: Sample, viewpoint: Vector, up: Vector, ceiling: float, options: PlaneOptions
) -> Underfoot:
    """`ceiling` is the height over the viewpoint up to which ground is sought."""
    axes = level_axes([*up[:3], 0])
    return Underfoot(core.find_underfoot(sample.rows, axes, viewpoint, ceiling, options), axes, viewpoint)


def fit(rows: NDArray[np.float32], options: PlaneOptions, near_share: float = 0.5) -> Vector | None:
    """PSGM, from the level plane at the points' median height. Those beyond `near_share` count for less."""
    if rows.shape[1] < options.fewest_cells:
        return None
    lifted, weighted, middle, scale = core.lift_by_range(rows, near_share)
    a, b, c, d = psgm.descend(lifted, LEVEL, psgm.Backtracking(options.first_step), options.steps)[0].tolist()
    if c <= math.hypot(a, b) / 2:
        return None
    return core.refit_plane(weighted, normalised([a, b, c, d * scale - c * middle]), options.bias_scales)
