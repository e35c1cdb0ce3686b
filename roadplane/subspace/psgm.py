"""DPCP by the projected subgradient method: minimise f(B) = mean ‖Bᵀx‖ over orthonormal B.

Zhu, Wang, Robinson, Naiman, Vidal and Tsakiris, "Dual Principal Component Pursuit: Improved Analysis and
Efficient Algorithms", NeurIPS 2018; for several normals, Zhu, Ding, Robinson, Tsakiris and Vidal, NeurIPS
2019. The papers' f is a sum. With the mean, one step size suits any number of points.
"""

from collections.abc import Iterator
from itertools import islice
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
    state = np.zeros((2, start.size // len(rows), len(rows)))
    state[0] = start.T
    objective, slope = core.psgm_step(rows, state, 0.0, state)
    yield state, objective

    step, mu = 0, rule.first
    while mu * slope > SMALLEST_STEP:
        trial = np.empty_like(state)
        trial_objective, trial_slope = core.psgm_step(rows, state, mu, trial)  # B ← orth(B − μG)
        if rule.searches(step) and trial_objective > objective - SUFFICIENT_DECREASE * mu * slope**2:
            mu /= 2
        else:
            state, objective, slope = trial, trial_objective, trial_slope
            step += 1
            if rule.shrinks(step):
                mu /= 2
        yield state, objective


def descend(
    rows: NDArray[Any], start: NDArray[Any], rule: StepRule, steps: int
) -> tuple[NDArray[np.float64], float]:
    """The best normals within `steps` tried steps, shaped as `start`, and their mean distance f.

    Nothing is checked. `rows` is C-contiguous (D, n), float32 or float64, with columns of unit length;
    `start` is (D,) or (D, codim), of any length.
    """
    state, objective = min(islice(iterate(rows, start, rule), steps + 1), key=lambda item: item[1])
    return state[0].T.reshape(start.shape), objective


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
