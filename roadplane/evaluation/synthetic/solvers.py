"""A solver by its name: one of `subspace`'s methods, or a user's own as `module:function`."""

import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

from roadplane import subspace
from roadplane.errors import DataError, RoadplaneError, SettingsError
from roadplane.formats.escaping import one_line
from roadplane.subspace.linalg import distances
from roadplane.subspace.prepare import as_normals
from roadplane.subspace.result import Iteration

MOST_ITERATIONS = 10_000  # of a generator that never ends


def load(name: str) -> Callable[..., Any]:
    """From the working folder, as `python -m` would find it, or from anywhere else on Python's path."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:
        raise SettingsError(f"cannot load {name}: {type(error).__name__}: {one_line(error)}") from error
    if not callable(function):
        raise SettingsError(f"{name} is not a function")
    return function


def fit(points: Any, codim: int = 1, method: str = "psgm", **options: Any) -> subspace.Fit:
    """As `subspace.fit`. A user's function returns the normals, or yields them after each iteration."""
    if method in subspace.METHODS:
        return subspace.fit(points, codim, method, **options)
    function, own_copy, trace, seconds = load(method), points.copy(), list[Iteration](), 0.0
    with blaming(method):
        began = perf_counter()
        found = function(own_copy, codim)
        for iterate in found if isinstance(found, Iterator) else [found]:
            seconds += perf_counter() - began
            given: Any = getattr(iterate, "normals", iterate)
            normals = as_normals("what it gave", given, points.shape[1])
            if normals.shape[1] != codim:
                raise DataError(f"it gave {normals.shape[1]} normals, not {codim}")
            trace.append(Iteration(normals, float(distances(points.T, normals).sum()), seconds))
            if len(trace) == MOST_ITERATIONS:
                break
            began = perf_counter()
        if not trace:
            raise DataError("it yielded nothing")
    return subspace.Fit(*trace[-1][:2], len(trace), len(trace), seconds, "converged", trace)


@contextmanager
def blaming(method: str) -> Iterator[None]:
    try:
        yield
    except RoadplaneError as error:
        raise RoadplaneError(f"{method}: {error}") from error
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {place.filename}, line {place.lineno}: {one_line(error)}"
        raise RoadplaneError(f"{method}: {cause}") from error
