"""Robust subspace recovery in any dimension: the DPCP solvers and their baselines. See docs/methods.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadplane.subspace.budget import Budget
    from roadplane.subspace.clustering import Clustering, cluster
    from roadplane.subspace.estimator import DPCP
    from roadplane.subspace.fitting import fit
    from roadplane.subspace.methods import METHODS
    from roadplane.subspace.psgm import Backtracking, Geometric
    from roadplane.subspace.result import Fit
    from roadplane.subspace.theory import Geometry, geometry

__all__ = [
    "DPCP",
    "METHODS",
    "Backtracking",
    "Budget",
    "Clustering",
    "Fit",
    "Geometric",
    "Geometry",
    "cluster",
    "fit",
    "geometry",
]

# Each name loads on first use: `import roadplane` brings this package, and must stay quick.
_MODULES = {
    "DPCP": "estimator",
    "METHODS": "methods",
    "Backtracking": "psgm",
    "Budget": "budget",
    "Clustering": "clustering",
    "Fit": "result",
    "Geometric": "psgm",
    "Geometry": "theory",
    "cluster": "clustering",
    "fit": "fitting",
    "geometry": "theory",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
