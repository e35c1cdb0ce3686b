"""NumPy's .npy: a plain array, with a point's values along its first or last axis, or a structured one."""

import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.files import atomic_write
from roadplane.formats.annotation import noted, notes_of
from roadplane.formats.columns import MAX_COLUMNS, column_names, require_x_first
from roadplane.formats.reading import MAX_HEADER_BYTES, blaming_the_file, opened
from roadplane.formats.records import record_type, scan_columns
from roadplane.scan import Scan, check_count, from_columns, from_records

_MOST_CHANNELS = 10  # a longer first axis counts points or beams
_WIDEST_POINT = 64


def read(path: Path, columns: np.dtype[Any] | None = None) -> Scan:
    with opened(path, "NumPy") as file:
        if b"'|O'" in file.readline(MAX_HEADER_BYTES):
            raise DataError("holds pickled Python objects, not an array of points")
        with blaming_the_file(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Mapping checks the header against the file's size, allocates nothing and never unpickles.
            array: Any = np.lib.format.open_memmap(path, "r", max_header_size=MAX_HEADER_BYTES)
        if array.dtype.names is not None:
            check_count(array.size)
            file.seek(array.offset + array.nbytes)
            return noted(from_records(np.array(array), ".npy"), [file.read(1 << 16).decode(errors="replace")])
        table = _as_table(array, is_named=columns is not None)
        names = column_names(columns, table.shape[1])
        if columns is None and _starts_with_range(table):
            names = ["range", *names[:-1]]
        elif columns is None and table.shape[1] > 3 and table.dtype.kind in "fiu":
            require_x_first(table[:, :3])
        layout = np.dtype([(name, table.dtype) for name in names])
        return from_columns(dict(zip(names, table.T, strict=True)), ".npy", layout)


def _as_table(array: NDArray[Any], is_named: bool) -> NDArray[Any]:
    """A copy with one row a point."""
    shape = array.shape
    if array.ndim > 2 and len(array) == 1:  # a batch of one
        array = array[0]
    if array.ndim > 1 and len(array) <= _MOST_CHANNELS and array.shape[-1] > _WIDEST_POINT // array.ndim:
        array = np.moveaxis(array, 0, -1)
    widest = MAX_COLUMNS
    if array.ndim == 2 and not is_named:
        widest = min(max(len(array), _WIDEST_POINT), MAX_COLUMNS)
    if array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= widest:
        raise DataError(f"not a point cloud: its shape is {shape}, not (N, 3), (3, N) or a little wider")
    if array.ndim == 3 and array.itemsize == 1:
        raise DataError(f"not a point cloud: bytes of shape {shape} are an image")
    check_count(array.size // array.shape[-1])
    return np.array(array, order="C").reshape(-1, array.shape[-1])


def _starts_with_range(table: NDArray[Any]) -> bool:
    """Whether the first column is the length of the next three, as in RangeNet's range images."""
    if table.shape[1] < 4 or table.dtype.kind != "f":
        return False
    some = table[:: 1 + len(table) // 500, :4].astype(float)
    some = some[some[:, 0] > 0]
    return len(some) > 9 and np.allclose(some[:, 0], np.linalg.norm(some[:, 1:], axis=1), rtol=0.01)


def write(path: Path, scan: Scan, *, own_names: bool = False) -> None:
    """Structured, unless like a plain input. The note goes after the array, where NumPy does not look."""
    columns = scan_columns(scan, own_names=own_names)
    plain = scan.source.layout if own_names and scan.source else None
    record, count = plain or record_type(columns), len(scan.points)
    if record.hasobject:
        raise DataError("a field holds Python objects, which no point cloud file can")
    array = np.empty(count, record)
    for name in record.names or ():
        array[name] = columns[name]
    with warnings.catch_warnings(), atomic_write(path) as file:
        warnings.simplefilter("ignore")  # that names beyond Latin-1 need NumPy 1.17
        # Given a real file, NumPy writes past Python, and does not say that the disk is full.
        stream: Any = SimpleNamespace(write=file.write)
        np.lib.format.write_array(stream, array.view(plain[0]).reshape(count, len(plain)) if plain else array)
        file.write("".join(notes_of(scan)).encode())
