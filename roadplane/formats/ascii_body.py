"""The rows of an ASCII PCD or PLY file, whose header has said how many there are and what they hold."""

import io
import math
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.formats.reading import bytes_left, check_length, more_than_claimed, require_last_number_whole

_BLOCK_ROWS = 65_536  # bounds the memory that text takes


def read_rows(file: io.BufferedReader, record: np.dtype[Any], count: int, *, last: bool) -> NDArray[Any]:
    """Read `count` rows. If they should be the `last` in the file, more of them are a fault."""
    names = record.names or ()
    width = sum(math.prod(record[name].shape) for name in names)
    check_length(count, 2 * width, bytes_left(file) + 1)  # a digit and a space for each value
    # Some writers put "3.0" in an integer's column, so all but 64-bit integers are parsed as floats.
    wide = np.dtype([(n, k if (k := record[n]).base.itemsize == 8 else ("f8", k.shape)) for n in names])
    records = np.empty(count, record)
    rows = (line for line in file if line.lstrip(b" \t\r\n\0\x1a")[:1] not in b"#")
    for start in range(0, count, _BLOCK_ROWS):
        block = records[start : start + _BLOCK_ROWS]
        lines = list(islice(rows, len(block)))
        if len(lines) < len(block):
            raise DataError(f"cut short: it claims {count:,} points, but has {start + len(lines):,}")
        _fill(block, _parse(lines, wide, width, start))
    if last and next(rows, None) is not None:
        raise more_than_claimed(count)
    if not bytes_left(file):
        require_last_number_whole(file)
    return records


def _parse(lines: list[bytes], wide: np.dtype[Any], width: int, start: int) -> NDArray[Any]:
    try:
        return np.loadtxt(lines, wide, ndmin=1)
    except ValueError as error:
        if len(lines) > 1:  # halve the block until the faulty row stands alone
            half = len(lines) // 2
            _parse(lines[:half], wide, width, start)
            _parse(lines[half:], wide, width, start + half)
        row = lines[0].decode(errors="replace").strip()[:80]
        raise DataError(f"point {start + 1:,} is not the header's {width} numbers: {row!r}") from error


def _fill(block: NDArray[Any], parsed: NDArray[Any]) -> None:
    for name in block.dtype.names or ():
        with np.errstate(invalid="ignore", over="ignore"):
            block[name] = parsed[name]
        if block[name].dtype.kind != "f" and (wrong := block[name] != parsed[name]).any():
            value, kind = parsed[name][wrong][0], block[name].dtype.name
            raise DataError(f"field {name!r} has the value {value:g}, but the header says that it is {kind}")
