"""Scoring methods on labelled scans, and the DPCP papers' experiments. See docs/evaluation.md."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from roadplane.config import build
from roadplane.errors import SettingsError

if TYPE_CHECKING:
    from roadplane.evaluation.run_folder import Run


def evaluate(sequence: Any, methods: Any = "", **options: Any) -> "Run":
    """Do what `roadplane eval` does. `options` are its settings; here `jobs` is 1 unless you say.

    `methods` lists names and functions, or maps your names to functions. A function takes a `Scan` in metres,
    and returns a ground mask, labels as in `Result.labels`, SemanticKITTI's classes, each point's residual,
    a `Plane` or a `Result`.
    """
    from roadplane.evaluation.run_folder import run
    from roadplane.evaluation.settings import EvalSettings

    names, functions = [], dict[str, Callable[..., Any]]()
    if not isinstance(methods, list | tuple):
        methods = [methods] if methods else []
    for method in methods:
        if callable(method):
            method = {getattr(method, "__name__", type(method).__name__): method}
        if not isinstance(method, Mapping):
            names.append(method)
            continue
        for name, function in method.items():
            if not (isinstance(name, str) and name and callable(function)) or name in functions:
                raise SettingsError(
                    f'give each function a name of its own, as {{"name": function}}: {name!r}'
                )
            functions[name] = function
    given = {"jobs": 1, **options, "sequence": sequence, "methods": names or ("none" if functions else "")}
    return run(build(EvalSettings, given), functions)
