"""The compiled loops. `core` is the fastest build of them that this processor runs."""

import importlib
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

try:
    from roadplane._native import portable
except ImportError as error:
    raise ImportError(
        "roadplane's compiled core did not load. If this is the source folder hiding an installed copy, "
        "work from another folder, or install with `pip install -e .`"
    ) from error

PATHS = ("portable", "avx2", "avx512")[: 1 + portable.wider_paths()]


def build(path: str) -> Any:
    """One instruction set's loops. Those that gain nothing from wider vectors are the portable module's."""
    return SimpleNamespace(**vars(portable) | vars(importlib.import_module(f"{__name__}.{path}")))


def numbers_of(options: object) -> portable.Options:
    """A dataclass's numbers, as the loops take them."""
    return portable.Options([(name, v) for name, v in vars(options).items() if isinstance(v, int | float)])


if TYPE_CHECKING:
    core = portable
else:
    core = build(PATHS[-1])
