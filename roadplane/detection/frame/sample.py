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
# Fewer points of the sample are at one range by chance.
FEWEST_MISSES = 10
# Metres. A point's weight in the spread fades to nothing at this range, so no stray counts for much.
HORIZON = 100.0


class Sample(NamedTuple):
    rows: NDArray[np.float32]
    """(3, n) metres from the centre, in no order. The frame's places and planes count from there too."""
    centre: Vector
    """In the input's frame and unit."""
    origin: Vector
    """The input's, in the sample's frame."""
    spread: Vector
    """How all the points lie about the origin: weighted sums of xx, yy, zz, xy, xz and yz, at any scale."""
    metres: float
    """In one unit of the input."""
    reach: float
    """The range, in the input's unit, from which points are no returns; infinite for most scans."""
    all_valid: bool
    """Whether each of the cloud's points is a return."""
    intensity: NDArray[np.float32] | None
    """A copy of every point's, which costs least in the pass that draws."""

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
        x, y, z = (points[:, axis].astype(np.float32) for axis in range(3))
        square = x * x + y * y + z * z
    return np.asarray((square > 0) & (square < core.FARTHEST**2))


def draw(points: NDArray[Any], metres: float, intensity: Any = None, reach: float = math.inf) -> Sample:
    asked = reach, SOFTNESS / metres, metres, SHELL_THICKNESS, HORIZON / metres, _as_float32(intensity)
    rows, centre, origin, spread, valid, on_shell, copy = core.draw_sample(points, SIZE, *asked)
    if valid < FEWEST_POINTS:
        raise too_few_points(valid, len(points))
    if 4 * (drawn := rows.shape[1]) < min(valid, SIZE):
        # Most points are repeats, as no-returns are once a cloud has been moved to another frame.
        wanted = SIZE * SIZE // (2 * drawn + 8)
        rows, centre, origin, spread, valid, on_shell, copy = core.draw_sample(points, wanted, *asked)
        if rows.shape[1] < 3:
            raise line_or_spot()
    sample = Sample(rows, centre, origin, spread, metres, reach, valid == len(points), copy)
    if on_shell >= FEWEST_MISSES and reach == math.inf and (shell := _range_of_misses(sample)):
        return draw(points, metres, copy, shell / metres)
    return sample


def _as_float32(intensity: NDArray[Any] | None) -> NDArray[np.float32] | None:
    if intensity is None or intensity.ndim != 1 or intensity.dtype.kind not in "fiu":
        return None
    if intensity.dtype == np.float32 and intensity.flags.aligned:
        return intensity
    with np.errstate(over="ignore"):
        return intensity.astype(np.float32)


def too_few_points(valid: int, count: int) -> DataError:
    return DataError(f"too few points: {valid} of {count:,} are valid, and {FEWEST_POINTS} are needed")


def line_or_spot() -> NoGroundError:
    return NoGroundError("no ground: the points lie on one line or spot, as they do if x and y are degrees")


def _range_of_misses(sample: Sample) -> float | None:
    nearest, most, farthest = core.radii_about(sample.rows, sample.origin, (0.02, 0.99, 0.9999))
    if most < 0.96 * farthest or nearest > farthest / 2:
        return None
    rays = sample.rows.T.astype(np.float64) - sample.origin
    ranges = np.linalg.norm(rays, axis=1)
    depth = 1 - ranges / ranges.max()
    on_shell = depth < SHELL_THICKNESS
    # A cloud that was cropped at a range has as many points just inside it.
    just_inside = ~on_shell & (depth < 10 * SHELL_THICKNESS)
    if np.count_nonzero(on_shell) < FEWEST_MISSES + np.count_nonzero(just_inside):
        return None
    # One beam's ring on flat ground is at one range too, but lies in a plane.
    thickness = math.sqrt(abs(np.linalg.eigvalsh(np.cov(rays[on_shell].T))[0]))
    return float(ranges.max() * (1 - 2 * SHELL_THICKNESS)) if thickness > SHELL_THICKNESS * farthest else None
