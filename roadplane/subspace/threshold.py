"""Where inliers end, found from the distances alone."""

import math

import numpy as np

from roadplane.subspace.problem import Matrix

# The least noise supposed: the solvers and float32 data are no more exact.
ROUNDING = 1e-6
# The mixture starts from this nearest share of the points, so that it finds inliers that are few.
NEAREST = 0.1
ROUNDS = 100


def inlier_threshold(sines: Matrix, ambient: int, codim: int, subspaces: int = 1) -> float:
    """The distance at which a point becomes more likely an outlier than an inlier.

    It fits the papers' model by expectation-maximisation: Bᵀx is Gaussian for an inlier, and an outlier is
    uniform on the sphere. Among several `subspaces`, `sines` are from the nearest.
    """
    share, noise = NEAREST, float(np.quantile(sines, NEAREST)) / math.sqrt(codim)
    for _ in range(ROUNDS):
        weights = inlier_probability(sines, share, noise, ambient, codim, subspaces)
        share = (weights.sum() + 1) / (len(sines) + 2)  # never quite 0 or 1
        noise = math.sqrt(weights @ sines**2 / (codim * max(weights.sum(), 1)))
    candidates = np.geomspace(ROUNDING, 1, 2000)
    beyond = candidates[inlier_probability(candidates, share, noise, ambient, codim, subspaces) < 0.5]
    return float(beyond.min(initial=1))


def inlier_probability(
    sines: Matrix, share: float, noise: float, ambient: int, codim: int, subspaces: int
) -> Matrix:
    # The log densities of Bᵀx, without the π^(−codim/2) that both have.
    width = 2 * max(noise, ROUNDING) ** 2
    inlier = math.log(share) - codim / 2 * math.log(width) - sines**2 / width
    half = (ambient - codim) / 2
    uniform = math.lgamma(ambient / 2) - math.lgamma(half)
    outlier = (
        math.log((1 - share) * subspaces) + uniform + (half - 1) * np.log((1 - sines**2).clip(min=ROUNDING))
    )
    probability: Matrix = np.exp(inlier - np.logaddexp(inlier, outlier))
    return probability
