"""The geometric quantities that decide whether DPCP must succeed, for data whose inliers are known.

Zhu et al., "Dual Principal Component Pursuit: Improved Analysis and Efficient Algorithms", NeurIPS 2018.
Each is an extremum of a non-convex function on a sphere, found by local search from many starts. So all
are numerical estimates, and all err on the hopeful side: a condition that fails does fail, and one that
holds is evidence, not proof.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roadplane.errors import DataError
from roadplane.subspace import prepare, psgm
from roadplane.subspace.linalg import lengths, spectrum
from roadplane.subspace.problem import Matrix

# Random starts for each extremum, and the steps from each.
STARTS = 64
STEPS = 200
# Radians: the first and last turn of the search for η.
TURNS = (0.5, 0.002)


@dataclass(frozen=True)
class Geometry:
    inliers: int  # N
    outliers: int  # M
    permeance: float  # c: the least mean |xᵀb| of the inliers, over unit b in their subspace
    eta: float  # η: the largest norm of the outliers' mean tangent subgradient
    kappa: float  # κ: the largest less the least mean |oᵀb| of the outliers

    @property
    def critical_angle(self) -> float:
        """arccos(Mη / Nc), in radians. A critical point is normal, or at least this far from every normal."""
        return math.acos(min(1.0, self.outliers * self.eta / (self.inliers * self.permeance)))

    @property
    def condition(self) -> float:
        """(Mη / Nc)² + (Mκ / Nc)². Below 1, every global minimiser is normal to the inliers."""
        return (self.outliers * math.hypot(self.eta, self.kappa) / (self.inliers * self.permeance)) ** 2

    @property
    def condition_holds(self) -> bool:
        return self.condition < 1


def geometry(X: ArrayLike, is_inlier: ArrayLike, *, seed: int = 0) -> Geometry:
    """Estimate the quantities for the rows of X, (n, D), of which those marked lie exactly in a subspace."""
    rows = prepare.unit_columns(prepare.as_points(X), np.float64)
    mask = np.asarray(is_inlier)
    if mask.dtype != bool or mask.shape != rows.shape[1:]:
        raise DataError(f"is_inlier must be {rows.shape[1]} booleans, one for each row of X")
    inliers, outliers = (prepare.without_zeros(rows.compress(side, axis=1)) for side in (mask, ~mask))
    random = np.random.default_rng(seed)
    permeance = least_mean(in_own_span(inliers), random)
    if outliers.size == 0:
        return Geometry(inliers.shape[1], 0, permeance, 0.0, 0.0)
    kappa = greatest_mean(outliers, random) - least_mean(outliers, random)
    return Geometry(inliers.shape[1], outliers.shape[1], permeance, greatest_pull(outliers, random), kappa)


def in_own_span(inliers: Matrix) -> Matrix:
    if inliers.size == 0:
        raise DataError("there are no non-zero inliers")
    directions, empty = spectrum(inliers)
    if empty == 0:
        raise DataError("the inliers span the whole space; the theory is for inliers without noise")
    coordinates: Matrix = directions[:, empty:].T @ inliers
    return coordinates


def starts(X: Matrix, random: np.random.Generator) -> Matrix:
    """Unit columns: the principal directions of the points, and random ones."""
    return unit(np.hstack([spectrum(X)[0], random.normal(size=(len(X), STARTS))]))


def unit(columns: Matrix) -> Matrix:
    """Zero columns stay zero."""
    scaled: Matrix = columns / lengths(columns).clip(min=np.finfo(float).tiny)
    return scaled


def least_mean(X: Matrix, random: np.random.Generator) -> float:
    """min mean |xᵀb|, which is DPCP's own problem."""
    return min(float(np.abs(psgm.descend(X, b, STEPS) @ X).mean()) for b in starts(X, random).T)


def greatest_mean(X: Matrix, random: np.random.Generator) -> float:
    """max mean |xᵀb|. The step b ← X sign(Xᵀb), normalised, never lowers it."""
    b = starts(X, random)
    for _ in range(STEPS):
        b = unit(X @ np.sign(X.T @ b))
    return float(np.abs(X.T @ b).mean(axis=0).max())


def greatest_pull(X: Matrix, random: np.random.Generator) -> float:
    """max ‖(I − bbᵀ) mean(x sign(xᵀb))‖, which is the max over unit u ⊥ b of mean(uᵀx sign(xᵀb)).

    For a given b the best u is known. For that u, b climbs with the sign smoothed, ever less.
    """
    b, greatest = starts(X, random), 0.0
    for turn in np.geomspace(*TURNS, STEPS):
        residuals = X.T @ b
        pull = tangent(X @ np.sign(residuals) / X.shape[1], b)
        greatest = max(greatest, float(lengths(pull).max()))
        u, width = unit(pull), turn / math.sqrt(len(X))
        # The slope of r / √(r² + width²), and then that of keeping u orthogonal to b.
        squares = residuals**2 + width**2
        slope = X @ (X.T @ u * width**2 / (squares * np.sqrt(squares))) - u * np.abs(residuals).sum(axis=0)
        b = unit(b + turn * unit(tangent(slope, b)))
    return greatest


def tangent(vectors: Matrix, b: Matrix) -> Matrix:
    across: Matrix = vectors - b * np.einsum("ij,ij->j", vectors, b)
    return across
