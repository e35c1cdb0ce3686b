"""The compiled loops. `core` is the fastest build of them that this processor runs."""

import importlib
from typing import TYPE_CHECKING

try:
    from roadplane._native import portable
except ImportError as error:
    raise ImportError(
        "roadplane's compiled core did not load. If this is the source folder hiding an installed copy, "
        "work from another folder, or install with `pip install -e .`"
    ) from error

PATHS = ("portable", "avx2", "avx512")[: 1 + portable.wider_paths()]

if TYPE_CHECKING:
    core = portable
else:
    core = importlib.import_module(f"{__name__}.{PATHS[-1]}")
