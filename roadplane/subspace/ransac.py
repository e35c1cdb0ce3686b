"""RANSAC: of the subspaces through d random points, keep the one with most points near it. No refit.

Fischler and Bolles, "Random Sample Consensus", 1981.
"""

from collections.abc import Iterator

import numpy as np

from roadplane._native import core
from roadplane.subspace.linalg import complement
from roadplane.subspace.problem import Iterates, Matrix, Problem, positive

# The largest ‖Bᵀx‖ of an inlier. For a lifted LiDAR point 10 m from a sensor on a car, about 0.2 m.
THRESHOLD = 0.01
# With no budget, trials end once a sample of inliers alone has been drawn with this probability.
CONFIDENCE = 0.99
# Samples factorised in one call, so that a trial costs little more than its pass over the data.
BATCH = 32
# Beyond this D a factorisation outweighs the call, and a batch would only take memory.
LARGEST_BATCHED = 64


def solve(problem: Problem, *, threshold: float = THRESHOLD) -> Iterates:
    threshold = positive("threshold", threshold)
    most = -1
    for trials, normals in enumerate(candidates(problem), start=1):
        near = core.count_within(problem.rows, normals, threshold)
        if near > most:
            most, best = near, normals.T
        yield best
        clean_sample = (most / problem.rows.shape[1]) ** problem.dimension
        if not problem.budgeted and (1 - clean_sample) ** trials <= 1 - CONFIDENCE:
            return


def candidates(problem: Problem) -> Iterator[Matrix]:
    """The normals, (codim, D), of one random sample after another."""
    random = np.random.default_rng(problem.seed)
    ambient, count = problem.rows.shape
    batch = BATCH if ambient <= LARGEST_BATCHED else 1
    while True:
        picks = [random.choice(count, problem.dimension, replace=False) for _ in range(batch)]
        samples = problem.rows[:, picks].transpose(1, 0, 2).astype(np.float64)
        yield from np.ascontiguousarray(complement(samples).swapaxes(-1, -2))
