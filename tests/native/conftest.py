"""These tests import few libraries, since scripts/check-builds runs them under sanitizers and qemu."""

import sys
from contextlib import contextmanager

import numpy as np
import pytest

from roadplane import _native


@pytest.fixture
def random():
    return np.random.default_rng(0)


# Either side of the vector, lane and block sizes, and enough blocks for the prefetching to start.
@pytest.fixture(params=[0, 1, 7, 8, 9, 33, 511, 512, 513, 1024, 1601])
def count(request):
    return request.param


@pytest.fixture
def axes(random):
    """A rotation."""
    return np.linalg.qr(random.normal(size=(3, 3))).Q


@pytest.fixture(scope="session")
def builds():
    return [_native.build(path) for path in _native.PATHS]


@pytest.fixture(scope="session")
def use():
    """Within `with use(core)`, roadplane runs on that build."""

    @contextmanager
    def swapped(core):
        own = [module for name, module in sys.modules.items() if name.startswith("roadplane.")]
        with pytest.MonkeyPatch.context() as patch:
            for module in own:
                if module is not _native and vars(module).get("core") is _native.core:
                    patch.setattr(module, "core", core)
            yield

    return swapped


@pytest.fixture
def each_build(use, core):
    with use(core):
        yield


def spaced(values, gap):
    """Rows `gap` values apart. The buffer ends with the last value, so a sanitizer sees any overrun."""
    rows, columns = values.shape
    buffer = np.full(max(0, rows * (columns + gap) - gap), np.nan, values.dtype)
    view = np.ndarray(
        values.shape, values.dtype, buffer, 0, ((columns + gap) * values.itemsize, values.itemsize)
    )
    view[:] = values
    return view


LAYOUTS = {
    "packed": np.copy,
    "one more column": lambda values: spaced(values, 1),
    "five more columns": lambda values: spaced(values, 5),
    "column by column": np.asfortranarray,
    "rows reversed": lambda values: values[::-1].copy()[::-1],
    "columns reversed": lambda values: values[:, ::-1].copy()[:, ::-1],
    "every other value": lambda values: values.repeat(2, axis=1)[:, ::2],
}


@pytest.fixture(scope="session", params=LAYOUTS)
def lay_out(request):
    """Gives a table's values in another order in memory, read-only."""

    def arrange(values):
        view = LAYOUTS[request.param](values)
        view.flags.writeable = False
        return view

    return arrange
