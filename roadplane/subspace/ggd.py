"""Geodesic gradient descent: minimise Σ‖(I − VVᵀ)x‖ along geodesics of the Grassmannian.

Maunu, Zhang and Lerman, "A Well-Tempered Landscape for Non-convex Robust Subspace Recovery", 2017.
V's complement B moves on the matching geodesic, so following B gives the same iterates.
"""

from itertools import count

import numpy as np

from roadplane.subspace import psgm
from roadplane.subspace.problem import SMALLEST_TURN, Iterates, Problem

# The step on the mean distance, and how many steps pass before it halves.
FIRST_STEP = 1.0
PERIOD = 20


def solve(problem: Problem) -> Iterates:
    state = np.array([problem.start.T, np.zeros_like(problem.start.T)])
    for k in count():
        psgm.advance(problem.rows, state, (0.0, *psgm.UNKNOWN), 1)  # a step of 0 only takes the subgradient
        B, G = state.swapaxes(1, 2)
        U, singular_values, Wt = np.linalg.svd(-G, full_matrices=False)
        angles = FIRST_STEP * 0.5 ** (k // PERIOD) * singular_values
        B = (B @ Wt.T * np.cos(angles) + U * np.sin(angles)) @ Wt
        yield B
        if angles[0] < SMALLEST_TURN:
            return
        state[0] = B.T
