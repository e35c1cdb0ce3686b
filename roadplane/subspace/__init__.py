"""Robust subspace recovery in any dimension: the DPCP solvers and their baselines. See docs/methods.md."""

import importlib
from typing import TYPE_CHECKING, Any

# Each name loads on first use: `import roadplane` brings this package, and must stay quick.
_NAMES = {
    "budget": ["Budget"],
    "clustering": ["Clustering", "cluster"],
    "estimator": ["DPCP"],
    "fitting": ["fit"],
    "methods": ["METHODS"],
    "psgm": ["Backtracking", "Geometric"],
    "result": ["Fit"],
    "theory": ["Geometry", "geometry"],
}

if TYPE_CHECKING:
    from roadplane.subspace.budget import Budget as Budget
    from roadplane.subspace.clustering import Clustering as Clustering
    from roadplane.subspace.clustering import cluster as cluster
    from roadplane.subspace.estimator import DPCP as DPCP
    from roadplane.subspace.fitting import fit as fit
    from roadplane.subspace.methods import METHODS as METHODS
    from roadplane.subspace.psgm import Backtracking as Backtracking
    from roadplane.subspace.psgm import Geometric as Geometric
    from roadplane.subspace.result import Fit as Fit
    from roadplane.subspace.theory import Geometry as Geometry
    from roadplane.subspace.theory import geometry as geometry
else:
    _MODULES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
