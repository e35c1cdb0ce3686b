"""What every solver is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import SettingsError

Matrix = NDArray[np.float64]
# A solver is a generator. It yields its normals, (D, codim), once an iteration, and ends on converging.
Iterates = Iterator[Matrix]

# Radians. An iteration that turns the normals by less than this is the last.
SMALLEST_TURN = 1e-8
# The floor under a distance that is about to become a weight, as in the authors' code.
SMALLEST_DISTANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Problem:
    rows: NDArray[Any]  # the papers' X: (D, n), C-contiguous, of full rank, with columns of unit length
    start: Matrix  # (D, codim) orthonormal; the spectral start unless the caller gave one
    seed: int
    budgeted: bool  # whether the caller set the budget

    @property
    def codim(self) -> int:
        return int(self.start.shape[1])

    @property
    def dimension(self) -> int:
        """d, the dimension of the subspace."""
        return len(self.rows) - self.codim


def positive(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise SettingsError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def require_whole(name: str, value: object, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise SettingsError(f"{name} must be a whole number from {least} up, not {value!r}")
