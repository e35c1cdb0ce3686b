"""What every writer does: lay a scan's columns out as one record a point."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT
from roadplane.errors import DataError
from roadplane.scan import AXES, Scan, as_scan

BLOCK_POINTS = 16_384  # a block of records stays in cache while its columns are filled in
_FLOAT32_REACH = 2**14  # metres within which float32 keeps a millimetre


def scan_columns(scan: Scan, *, own_names: bool = False) -> dict[str, NDArray[Any]]:
    """x, y, z and then the fields, under the input file's names if asked."""
    scan = as_scan(scan)
    if clash := scan.fields.keys() & AXES:
        raise DataError(f"a field cannot be named {min(clash)!r}, as a coordinate is")
    columns = dict(zip(AXES, scan.points.T, strict=True))
    columns |= {name: np.asarray(values) for name, values in scan.fields.items()}
    names = scan.source.names if own_names and scan.source else {}
    return {names.get(name, name): values for name, values in columns.items()}


def fits_float32(points: NDArray[Any], unit: str | None = None) -> bool:
    reach = _FLOAT32_REACH / METRES_PER_UNIT[unit or "m"]
    return points.itemsize <= 4 or not (np.abs(points[np.isfinite(points)]) > reach).any()


def record_type(columns: Mapping[str, NDArray[Any]]) -> np.dtype[Any]:
    return np.dtype([(name, v.dtype.newbyteorder("<"), v.shape[1:]) for name, v in columns.items()])


def write_records(file: BinaryIO, columns: Mapping[str, NDArray[Any]], record: np.dtype[Any]) -> None:
    count = len(next(iter(columns.values())))
    buffer = np.zeros(min(count, BLOCK_POINTS), record)
    for start in range(0, count, BLOCK_POINTS):
        block = buffer[: count - start]
        for name in record.names or ():
            block[name] = columns[name][start : start + BLOCK_POINTS]
        file.write(block.view(np.uint8).data)
