"""A plane by DPCP, from a direction alone.

DPCP's theory has outliers on all sides. In a street they all lie above the road, and lift the L1 minimum by
up to 30 cm. So it is given only the lowest points, and reweighting then removes what is left of that bias.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.frame.sample import Sample
from roadplane.geometry import Axes, Vector, dot, from_level, level_axes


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
    near_share: float = 0.5
    """Cells beyond the nearest share of them count for less, by the fourth power of their range."""
    least_cosine: float = 0.45
    """A plane that ends tilted further than this from where it started is a wall."""
    steps: int = 30
    first_step: float = 0.4
    """Of PSGM."""
    bias_scales: tuple[float, ...] = (0.1, 0.06, 0.06)
    """The residual at which a point's weight falls to a quarter, in each reweighted step."""


OPTIONS = PlaneOptions()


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
    rows = core.find_underfoot(sample.rows, viewpoint, up[:3], ceiling, options)
    return Underfoot(rows, level_axes([*up[:3], 0]), viewpoint)


def fit(rows: NDArray[np.float32], options: PlaneOptions) -> Vector | None:
    """PSGM, from the level plane at the points' median height; and then the removal of its bias."""
    return core.fit_cells(rows, options)
