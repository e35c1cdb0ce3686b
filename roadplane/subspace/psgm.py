"""DPCP by the projected subgradient method: minimise f(B) = mean ‖Bᵀx‖ over orthonormal B.

Zhu, Wang, Robinson, Naiman, Vidal and Tsakiris, "Dual Principal Component Pursuit: Improved Analysis and
Efficient Algorithms", NeurIPS 2018; for several normals, Zhu, Ding, Robinson, Tsakiris and Vidal, NeurIPS
2019. The papers' f is a sum. With the mean, one step size suits any number of points.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.errors import SettingsError
from roadplane.subspace.problem import Iterates, Problem

# Radians. A step that turns the normals by less than this ends the descent.
SMALLEST_STEP = 1e-9
# The share of the first-order decrease μ‖G‖² that a line search demands, as in the authors' code.
SUFFICIENT_DECREASE = 1e-3
# About the authors' 0.01 on the sum over 1,667 points. Too large a value costs only a few halvings.
FIRST_STEP = 16.0

Pace = tuple[float, float, float]
"""μ, f and ‖G‖."""
# The f and ‖G‖ of a state whose G is still zero. Its first try stays where it is, and finds them.
UNKNOWN = math.inf, 0.0


class Backtracking(NamedTuple):
    """Modified backtracking line search: μ halves until f falls enough, and never grows again."""

    first: float = FIRST_STEP

    def searches(self, step: int) -> bool:
        return True

    def shrinks(self, step: int) -> bool:
        return False


class Geometric(NamedTuple):
    """Piecewise geometric steps: μ₀ for `hold` steps (K₀), then halved every `period` steps (K).

    μ₀ is `first`, which a line search at the start cuts down unless `search` is false.
    """

    first: float = FIRST_STEP
    hold: int = 30
    period: int = 20
    search: bool = True

    def searches(self, step: int) -> bool:
        return self.search and step == 0

    def shrinks(self, step: int) -> bool:
        return step >= self.hold and (step - self.hold) % self.period == 0


StepRule = Backtracking | Geometric


def iterate(
    rows: NDArray[Any], start: NDArray[Any], rule: StepRule
) -> Iterator[tuple[NDArray[np.float64], float]]:
    """Yield the state and f after each pass over the data, the first being at `start`.

    A state is (Bᵀ, Gᵀ), of shape (2, codim, D), where G = (I − BBᵀ) mean(xxᵀB / ‖Bᵀx‖).
    """
    state = state_at(start, len(rows))
    mu, objective, slope = advance(rows, state, (rule.first, *UNKNOWN), 1)
    yield state, objective

    step = 0
    while mu * slope > SMALLEST_STEP:
        state, tried = state.copy(), mu
        mu, objective, slope = advance(rows, state, (mu, objective, slope), 1, rule.searches(step))
        if mu == tried:
            step += 1
            if rule.shrinks(step):
                mu /= 2
        yield state, objective


def advance(
    rows: NDArray[Any], state: NDArray[np.float64], pace: Pace, tries: int, searches: bool = True
) -> Pace:
    """Try B ← orth(B − μG) so many times, in place. A search halves μ instead, where f falls too little."""
    demand = SUFFICIENT_DECREASE if searches else -math.inf
    return core.psgm_steps(rows, state, pace, demand, SMALLEST_STEP, tries)


def state_at(start: NDArray[Any], dimension: int) -> NDArray[np.float64]:
    state = np.zeros((2, start.size // dimension, dimension))
    state[0] = start.T
    return state


def descend(rows: NDArray[Any], start: NDArray[Any], steps: int = 200) -> NDArray[np.float64]:
    """The normals after so many tried steps of a line search, shaped as `start`.

    Nothing is checked. `rows` is C-contiguous (D, n), float32 or float64, with columns of unit length;
    `start` is (D,) or (D, codim), of any length.
    """
    state = state_at(start, len(rows))
    advance(rows, state, (FIRST_STEP, *UNKNOWN), steps + 1)
    return np.reshape(state[0].T, start.shape)


def solve(problem: Problem, *, rule: StepRule | None = None) -> Iterates:
    for state, _ in iterate(problem.rows, problem.start, Backtracking() if rule is None else checked(rule)):
        yield state[0].T


def checked(rule: object) -> StepRule:
    if not isinstance(rule, StepRule):
        raise SettingsError(f"rule must be Backtracking() or Geometric(), not {rule!r}")
    if not 0 < rule.first < np.inf:
        raise SettingsError(f"the first step must be a positive number, not {rule.first!r}")
    if isinstance(rule, Geometric) and not (rule.hold >= 0 and rule.period >= 1):
        raise SettingsError(f"hold must be at least 0 and period at least 1, not as in {rule!r}")
    return rule
