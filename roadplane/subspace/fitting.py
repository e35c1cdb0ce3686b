"""`fit`: check the input, run one solver within its budget, and report."""

import inspect
from collections.abc import Callable
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.config import require_choice
from roadplane.errors import DataError, SettingsError
from roadplane.subspace import prepare
from roadplane.subspace.budget import Budget, Stop
from roadplane.subspace.linalg import distances, spectrum
from roadplane.subspace.methods import METHODS
from roadplane.subspace.problem import Iterates, Matrix, Problem, require_whole
from roadplane.subspace.result import Fit, Iteration


def fit(
    X: ArrayLike,
    codim: int = 1,
    method: str = "psgm",
    *,
    start: ArrayLike | None = None,
    seed: int = 0,
    budget: Budget | None = None,
    trace: bool = False,
    **options: Any,
) -> Fit:
    """Find the linear subspace of codimension `codim` that holds the inliers among the rows of X, (n, D).

    Rows are scaled to unit length, and not centred. `start`, (D,) or (D, codim), replaces the spectral
    start; `seed` drives RANSAC; `budget` replaces the method's limit on iterations; `trace` keeps every
    iterate. `options` are the method's own, and docs/methods.md lists them.
    """
    require_choice("method", method, tuple(METHODS))
    chosen = METHODS[method]
    solve = chosen.load()
    check_options(method, solve, options)
    points = prepare.as_points(X)
    check_request(method, points.shape, codim, seed, budget)
    given = None if start is None else check_start(method, start, points.shape[1], codim)
    single = chosen.takes_float32 and points.dtype == np.float32
    rows = prepare.without_zeros(prepare.unit_columns(points, np.float32 if single else np.float64))

    began = perf_counter()
    iterates = solve_in_span(solve, rows, codim, given, seed, budget is not None, options)
    budget = budget or Budget(iterations=chosen.iterations)
    spectral_passes = int(chosen.uses_start and given is None)
    history = []
    stop: Stop = "converged"
    for iterations, normals in enumerate(iterates, start=1):
        seconds = perf_counter() - began
        if trace:
            history.append((normals, seconds))
        if limit := budget.spent(iterations, iterations + spectral_passes, seconds):
            stop = limit
            break

    def objective(basis: Matrix) -> float:
        return float(distances(rows, basis).sum())

    return Fit(
        normals=np.array(normals, order="C"),
        objective=objective(normals),
        iterations=iterations,
        passes=iterations + spectral_passes,
        seconds=seconds,
        stop=stop,
        trace=[Iteration(basis, objective(basis), time) for basis, time in history] if trace else None,
    )


def solve_in_span(
    solve: Callable[..., Iterates],
    rows: NDArray[Any],
    codim: int,
    start: Matrix | None,
    seed: int,
    budgeted: bool,
    options: dict[str, Any],
) -> Iterates:
    """Run the solver on data of full rank. Directions that no point enters are normals as they stand."""
    directions, empty = spectrum(rows)
    if empty > codim:
        raise DataError(
            f"the points span only {len(rows) - empty} of {len(rows)} dimensions, "
            f"so they do not determine a subspace of codimension {codim}"
        )
    if empty == codim:
        yield directions[:, :codim]
    elif empty == 0:
        first = directions[:, :codim] if start is None else start
        yield from solve(Problem(rows, first, seed, budgeted), **options)
    else:
        known, span = directions[:, :empty], directions[:, empty:]
        first = np.eye(span.shape[1]) if start is None else np.linalg.svd(span.T @ start).U
        inner = Problem((span.T @ rows).astype(rows.dtype), first[:, : codim - empty], seed, budgeted)
        for normals in solve(inner, **options):
            yield np.hstack([known, span @ normals])


def check_request(method: str, shape: tuple[int, ...], codim: object, seed: object, budget: object) -> None:
    count, ambient = shape
    if not (isinstance(codim, Integral) and 0 < int(codim) < ambient):
        raise SettingsError(f"codim must be a whole number from 1 to D − 1 = {ambient - 1}, not {codim!r}")
    require_whole("seed", seed, 0)
    if not isinstance(budget, Budget | None):
        raise SettingsError(f"budget must be a Budget, such as Budget(iterations=100), not {budget!r}")
    if count < ambient - int(codim):
        raise DataError(
            f"{count:,} points span only {count:,} of {ambient:,} dimensions at best, too few for "
            f"a subspace of codimension {codim}; X must have a point a row"
        )
    most = METHODS[method].most_points
    if most is not None and count > most:
        raise DataError(f"{method} takes at most {most:,} points, not {count:,}: subsample, or use psgm")


def check_start(method: str, start: ArrayLike, ambient: int, codim: int) -> Matrix:
    if not METHODS[method].uses_start:
        raise SettingsError(f"{method} takes no start")
    normals = prepare.as_normals("start", start, ambient)
    if normals.shape[1] != codim:
        raise DataError(f"start has {normals.shape[1]} normals, but codim is {codim}")
    return normals


def check_options(method: str, solve: Callable[..., Iterates], options: dict[str, Any]) -> None:
    known = list(inspect.signature(solve).parameters)[1:]
    for name in options:
        if name not in known:
            raise SettingsError(f"{method} has no option {name!r}; it has {', '.join(known) or 'none'}")
