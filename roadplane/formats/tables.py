"""Apache Arrow's tables: Feather, which Argoverse 2 uses, and Parquet. Needs the `formats` extra."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import feather, parquet

from roadplane.files import atomic_write
from roadplane.formats import suffix
from roadplane.formats.reading import blaming_the_file, opened
from roadplane.formats.records import scan_columns
from roadplane.names import distinct
from roadplane.scan import Scan, check_count, from_columns


def read(path: Path) -> Scan:
    with opened(path, "Arrow") as file, blaming_the_file():
        if suffix(path) == ".parquet":
            check_count((stored := parquet.ParquetFile(file)).metadata.num_rows)
            table = stored.read(use_threads=False)  # threads do not survive a fork
        else:
            table = feather.read_table(file, use_threads=False)
        columns = zip(distinct(table.column_names), map(_array, table.columns), strict=True)
        return from_columns(dict(columns), suffix(path))


def write(path: Path, scan: Scan, *, own_names: bool = False) -> None:
    columns = scan_columns(scan, own_names=own_names)
    table = pa.table({name: values if values.ndim == 1 else list(values) for name, values in columns.items()})
    with atomic_write(path) as file:
        (parquet.write_table if suffix(path) == ".parquet" else feather.write_feather)(table, file)


def _array(column: Any) -> NDArray[Any]:
    values = np.asarray(column)
    if values.dtype.hasobject:  # text, or a list a point
        return np.stack(list(values)) if len(values) and np.ndim(values[0]) else values.astype(str)
    return values
