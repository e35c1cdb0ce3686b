"""A few thousand points that stand for a cloud while its frame and plane are sought.

They are chosen by a hash of their coordinates, so the order of the rows changes no result.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.errors import DataError, NoGroundError
from roadplane.geometry import Plane, Vector, dot

# At most. That leaves a hundred on the ground where it is 3% of a scan.
SIZE = 4096
# Fewer points cannot tell a surface from chance.
FEWEST_POINTS = 30
# Metres. Within this, the sample's centre is a mean and not a median.
SOFTNESS = 0.5
# Simulators put each ray that meets nothing at the sensor's full range: on a sphere, to within this share.
SHELL_THICKNESS = 0.002


class Sample(NamedTuple):
    rows: NDArray[np.float32]
    """(3, n) metres from the centre, in no order. The frame's places and planes count from there too."""
    centre: Vector
    """In the input's frame and unit."""
    metres: float
    """In one unit of the input."""
    reach: float
    """The range, in the input's unit, from which points are no returns; infinite for most scans."""
    farthest: Vector
    """Of all the points, from the origin."""

    def inside(self, place: Vector) -> list[float]:
        """A place in the input's frame, in the sample's."""
        (x, y, z), metres = self.centre, self.metres
        return [(place[0] - x) * metres, (place[1] - y) * metres, (place[2] - z) * metres]

    def to_input(self, plane: Vector) -> Plane:
        return Plane(np.array(plane[:3]), plane[3] / self.metres - dot(plane, self.centre))

    def outside(self, place: Vector) -> list[float]:
        (x, y, z), metres = self.centre, self.metres
        return [place[0] / metres + x, place[1] / metres + y, place[2] / metres + z]


def valid_points(points: NDArray[Any]) -> NDArray[np.bool_]:
    """Which points are not NaN, infinite, absurdly far or (0, 0, 0)."""
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.abs(points[:, 0]) + np.abs(points[:, 1]) + np.abs(points[:, 2])
    return np.asarray((size > 0) & (size < core.FARTHEST))


def draw(points: NDArray[Any], metres: float, reach: float = math.inf) -> Sample:
    rows, centre, valid, farthest = core.draw_sample(points, SIZE, reach, SOFTNESS / metres, metres)
    if valid < FEWEST_POINTS:
        raise DataError(
            f"too few points: {valid} of {len(points):,} are valid, and {FEWEST_POINTS} are needed"
        )
    if 4 * rows.shape[1] < min(valid, SIZE):
        # Most points are repeats, as no-returns are once a cloud has been moved to another frame.
        wanted = SIZE * SIZE // (2 * rows.shape[1] + 8)
        rows, centre, *_ = core.draw_sample(points, wanted, reach, SOFTNESS / metres, metres)
    if rows.shape[1] < 3:
        raise NoGroundError("no ground: the points lie on one line or spot")
    sample = Sample(rows, centre, metres, reach, farthest)
    if reach == math.inf and (shell := _range_of_misses(sample)):
        return draw(points, metres, shell / metres)
    return sample


def _range_of_misses(sample: Sample) -> float | None:
    origin = sample.inside((0, 0, 0))
    nearest, most, farthest = core.radii_about(sample.rows, origin, (0.02, 0.99, 0.9999))
    if most < 0.96 * farthest or nearest > farthest / 2:
        return None
    rays = sample.rows.T.astype(np.float64) - origin
    ranges = np.linalg.norm(rays, axis=1)
    depth = 1 - ranges / ranges.max()
    on_shell = depth < SHELL_THICKNESS
    # A cloud that was cropped at a range has as many points just inside it.
    if np.count_nonzero(on_shell) < 10 + np.count_nonzero(~on_shell & (depth < 10 * SHELL_THICKNESS)):
        return None
    # One beam's ring on flat ground is at one range too, but lies in a plane.
    thickness = math.sqrt(abs(np.linalg.eigvalsh(np.cov(rays[on_shell].T))[0]))
    return float(ranges.max() * (1 - 2 * SHELL_THICKNESS)) if thickness > SHELL_THICKNESS * farthest else None
