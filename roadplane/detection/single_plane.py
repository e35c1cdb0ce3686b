"""One plane by one subspace method, as in the DPCP papers: lift, normalise, fit. No corrections."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane import subspace
from roadplane.errors import DataError, NoGroundError
from roadplane.geometry import Plane

# The points given to the methods that cannot take a whole scan.
SUBSAMPLE = {"alp": 2000, "se-rpca": 2000}
# Metres: the median range of a scan's points, and more than any scan has. Lifted from as far as a survey
# reaches, points lose their fourth coordinate, and only planes through the viewpoint fit them.
USUAL_RANGE, LONGEST_RANGE = 10.0, 50.0


def lift(points: NDArray[Any]) -> NDArray[Any]:
    """(n, 3) points as (n, 4) rows (x, y, z, 1) of unit length, so that planes become hyperplanes.

    Float32 points stay float32.
    """
    rows = np.ones((4, len(points)), dtype=np.result_type(points.dtype, np.float32))
    rows[:3] = points.T
    rows /= np.sqrt(np.einsum("ij,ij->j", rows, rows))
    return rows.T


def plane_of(normal: NDArray[Any]) -> Plane:
    """The plane whose lifted points are orthogonal to this 4-vector, facing the origin's side."""
    coefficients = normal.ravel().astype(np.float64)
    length = np.linalg.norm(coefficients[:3])
    if length == 0:
        raise NoGroundError("the best plane lies at infinity")
    coefficients /= np.copysign(length, coefficients[3])
    return Plane(coefficients[:3], float(coefficients[3]))


def fit_plane(points: NDArray[Any], method: str) -> Plane:
    """Fit a plane to finite (n, 3) points in metres from the viewpoint, facing that."""
    if len(points) > SUBSAMPLE.get(method, len(points)):
        points = points[np.random.default_rng(0).choice(len(points), SUBSAMPLE[method], replace=False)]
    reach = float(np.median(np.linalg.norm(points[:: 1 + len(points) // 1000], axis=1)))
    scale = reach / USUAL_RANGE if reach > LONGEST_RANGE else 1
    try:
        normals = subspace.fit(lift(points / scale), 1, method).normals
    except DataError as error:
        raise NoGroundError("the points lie on one line or spot, which determines no plane") from error
    return plane_of(normals.ravel() * (1, 1, 1, scale))
