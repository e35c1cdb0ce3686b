"""Learning several hyperplanes from points that lie on their union, among outliers.

Tsakiris and Vidal, "Hyperplane Clustering via Dual Principal Component Pursuit", ICML 2017.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.config import require_choice
from roadplane.errors import DataError
from roadplane.subspace import prepare, psgm, ransac
from roadplane.subspace.fitting import fit
from roadplane.subspace.linalg import least_directions, spectrum
from roadplane.subspace.problem import Matrix, positive, require_whole
from roadplane.subspace.threshold import ROUNDING, inlier_threshold

METHODS = ("k-subspaces", "sequential", "ransac")
OUTLIER = -1
# DPCP is not convex, and on a union its spectral start often lies between the hyperplanes.
STARTS = 20
ROUNDS = 50
# K-subspaces ends once a round lowers its objective by less than this share.
SMALLEST_GAIN = 1e-4
# A smaller fall in `misfit` than this is the same hyperplanes found again.
REAL_GAIN = 0.01


@dataclass(frozen=True, eq=False)
class Clustering:
    normals: Matrix  # (D, count), a unit normal a column
    labels: NDArray[np.intp]  # (n,), each point's hyperplane, or OUTLIER
    distances: Matrix  # (n, count), the sine of each point's angle from each hyperplane

    @property
    def nearest(self) -> NDArray[np.intp]:
        """As `labels`, but with every point given to a hyperplane."""
        return np.asarray(self.distances.argmin(axis=1))


def cluster(
    X: ArrayLike,
    count: int,
    method: str = "k-subspaces",
    *,
    seed: int = 0,
    starts: int = STARTS,
    threshold: float | None = None,
) -> Clustering:
    """Find `count` hyperplanes through the origin among the rows of X, (n, D), and each point's own.

    Rows are scaled to unit length. A point further than `threshold` from every hyperplane is an outlier;
    without one, the distances decide. `starts` is the number of tries at each DPCP problem.
    """
    require_choice("method", method, METHODS)
    for name, value, least in (("count", count, 1), ("starts", starts, 1), ("seed", seed, 0)):
        require_whole(name, value, least)
    threshold = None if threshold is None else positive("threshold", threshold)
    every = prepare.unit_columns(prepare.as_points(X), np.float64)
    rows = prepare.without_zeros(every)
    ambient, points = rows.shape
    if points < count * (ambient - 1):
        raise DataError(
            f"{points:,} points cannot determine {count} hyperplanes in {ambient} dimensions; "
            "X must have a point a row"
        )
    if count > 1 and spectrum(rows)[1]:
        raise DataError("all the points lie on one hyperplane; drop the direction that none of them enters")

    random = np.random.default_rng(seed)
    if method == "ransac":
        normals = by_ransac(rows, count, threshold or ransac.THRESHOLD, seed)
    else:
        normals = sequential(rows, count, starts, random)
    if method == "k-subspaces":
        normals = best_k_subspaces(rows, normals, starts, random)

    distances = np.abs(every.T @ normals)
    least = distances.min(axis=1)
    if threshold is None:
        threshold = inlier_threshold(least[every.any(axis=0)], ambient, 1, count)
    return Clustering(normals, np.where(least <= threshold, distances.argmin(axis=1), OUTLIER), distances)


def sequential(rows: Matrix, count: int, starts: int, random: np.random.Generator) -> Matrix:
    normals = np.empty((len(rows), 0))
    for _ in range(count):
        normals = np.column_stack([normals, next_normal(rows, normals, starts, random)])
    return normals


def next_normal(rows: Matrix, found: Matrix, starts: int, random: np.random.Generator) -> Matrix:
    """DPCP, with each point weighed by its distance from the hyperplanes found, so that theirs drop out."""
    nearest = np.abs(found.T @ rows).min(axis=0, initial=1)
    weighted = rows * (nearest + ROUNDING) / (nearest + ROUNDING).mean()
    minima = [psgm.descend(weighted, least_directions(weighted, 1)[:, 0])]
    # A linear map keeps hyperplanes. Whitening takes away the pull towards the direction of least spread,
    # which on a union lies between them.
    spread, directions = np.linalg.eigh(weighted @ weighted.T / rows.shape[1])
    whiten = directions / np.sqrt(len(rows) * spread.clip(min=ROUNDING**2))
    white = whiten.T @ weighted
    for first in random.normal(size=(starts, len(rows))):
        normal = whiten @ psgm.descend(white, first)
        minima.append(normal / np.linalg.norm(normal))
    return min(minima, key=lambda normal: misfit(np.minimum(nearest, np.abs(normal @ rows))))


def misfit(nearest: Matrix) -> float:
    """Lower the more points lie on a hyperplane. DPCP's sum can be lowest midway between two close ones."""
    return float(np.log(nearest + ROUNDING).mean())


def best_k_subspaces(rows: Matrix, normals: Matrix, starts: int, random: np.random.Generator) -> Matrix:
    """K-subspaces stops in local minima, so each hyperplane in turn is sought anew, given the others."""
    best, least = k_subspaces(rows, normals)
    count, index, unchanged = normals.shape[1], 0, 0
    while unchanged < count:
        others = np.delete(best, index, axis=1)
        start = np.insert(others, index, next_normal(rows, others, starts, random), axis=1)
        normals, value = k_subspaces(rows, start)
        unchanged = 0 if value < least - REAL_GAIN else unchanged + 1
        if value < least:
            best, least = normals, value
        index = (index + 1) % count
    return best


def k_subspaces(rows: Matrix, normals: Matrix) -> tuple[Matrix, float]:
    """Give each point to its nearest hyperplane, and fit each to its points by DPCP, until they settle."""
    normals, objective = normals.copy(), np.inf
    for _ in range(ROUNDS):
        nearest = np.abs(normals.T @ rows).argmin(axis=0)
        for index in np.unique(nearest):
            own = rows.compress(nearest == index, axis=1)
            normals[:, index] = psgm.descend(own, normals[:, index])
        distances = np.abs(normals.T @ rows).min(axis=0)
        objective, before = distances.sum(), objective
        if objective >= before * (1 - SMALLEST_GAIN):
            break
    return normals, misfit(distances)


def by_ransac(rows: Matrix, count: int, threshold: float, seed: int) -> Matrix:
    """The baseline: one hyperplane at a time, from the points that are not near an earlier one."""
    normals = []
    for index in range(count):
        normals.append(fit(rows.T, 1, "ransac", seed=seed + index, threshold=threshold).normals[:, 0])
        rest = rows.compress(np.abs(normals[-1] @ rows) > threshold, axis=1)
        rows = rest if rest.shape[1] >= len(rows) else rows
    return np.column_stack(normals)
