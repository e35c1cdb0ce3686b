"""Names for the values of a point, in files that do not name them, and values that cannot be x and y."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError, SettingsError
from roadplane.names import distinct
from roadplane.scan import AXES, standard_names

Columns = str | int | Sequence[str]
"""Names, each with an optional type ("x,y,z,intensity:uint8"), or just their number."""

MAX_COLUMNS = 4096  # values a point; the longest of PCL's descriptors has under 2,000
HINT = "name the columns with --columns, as in time,x,y,z,intensity"
DEGREES = "its coordinates are degrees; project it to metres, as `pdal translate` can"


def default_names(count: int) -> list[str]:
    """x, y, z, intensity, column5, column6 and so on."""
    return [*AXES, "intensity", *(f"column{number}" for number in range(5, count + 1))][:count]


def column_names(columns: np.dtype[Any] | None, count: int) -> list[str]:
    """The names for a table of `count` columns: the user's if given."""
    names = list(columns.names or ()) if columns is not None else default_names(count)
    if len(names) != count:
        raise DataError(f"has {count} columns, but --columns names {len(names)}")
    return names


def require_x_first(points: NDArray[Any]) -> None:
    """Refuse the first three of four or more unnamed columns, if x is a point's number, ring or time."""
    first = points[:5000].astype(np.float64)  # settles it for nearly every file
    for some in (first, points):
        some = some[np.isfinite(some).all(axis=1)].astype(np.float64)
        if len(some) < 6:
            return
        is_whole = (some == np.rint(some)).all(axis=0)
        spans, steps = np.ptp(some, axis=0), np.diff(some[:, 0])
        counts_rows = (steps == 1).all() or (len(some) > 100 and (steps > 0).all())
        is_number = is_whole[0] and (counts_rows or not is_whole[1:].any())
        is_time = 0 < spans[0] < spans[1:].min() / (20 if (steps >= 0).all() else 200)
        if not (is_number or is_time):
            return
    raise DataError(f"its first column seems to be a point's number, ring or time, and not its x; {HINT}")


def require_lengths(points: NDArray[Any]) -> None:
    """Refuse longitude, latitude and height that nothing marks as such: read as metres, they are a needle."""
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if len(points):
        *across, upward = np.ptp(points, axis=0).tolist()
        is_on_earth = np.abs(points[:, :2]).max(axis=0).min() <= 90 and np.abs(points[:, :2]).max() <= 360
        if is_on_earth and 0 < min(across) <= max(across) < min(2, upward / 20):
            raise DataError(DEGREES.replace("are", "seem to be"))


def parse_columns(columns: Columns) -> np.dtype[Any]:
    """One point's record, little-endian and packed. A column without a type is float32."""
    entries = re.findall(r"[^,\s]+", str(columns)) if isinstance(columns, str | int) else list(columns)
    if len(entries) == 1 and str(entries[0]).isdecimal():
        if not 3 <= int(entries[0]) <= MAX_COLUMNS:
            raise SettingsError(f"columns: a point has from 3 to {MAX_COLUMNS} values, not {entries[0]}")
        entries = default_names(int(entries[0]))
    parts = [str(entry).partition(":") for entry in entries]
    names = distinct([name for name, _, _ in parts])
    try:
        standard_names(names)
    except DataError as error:
        raise SettingsError(f"columns: {error}; an example is x,y,z,intensity,ring") from error
    return np.dtype([(name, _number_type(kind)) for name, (_, _, kind) in zip(names, parts, strict=True)])


def _number_type(kind: str) -> np.dtype[Any]:
    if kind and not re.fullmatch(r"float(16|32|64)|u?int(8|16|32|64)|f[248]|[iu][1248]", kind):
        raise SettingsError(f"columns: unknown type {kind!r}; use a name like float64, uint8 or int16")
    return np.dtype(kind or "float32").newbyteorder("<")
