"""Leica's PTX: for each scan, the size of its grid, its pose, and a line of text for every ray."""

from dataclasses import replace
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.formats.ascii_body import read_rows
from roadplane.formats.reading import opened, whole_number
from roadplane.formats.stations import Station, merged
from roadplane.scan import Scan, check_count

_HEADER_WIDTHS = [1, 1, 3, 3, 3, 3, 4, 4, 4, 4]
_LONGEST_LINE = 1000
_COLOURS = [(name, "u1") for name in ("red", "green", "blue")]
_FIELDS: dict[int, list[Any]] = {3: [], 4: [("intensity", "f4")], 7: [("intensity", "f4"), *_COLOURS]}
_FIELDS[10] = [*_FIELDS[7], ("normal", "f4", 3)]


def read(path: Path) -> Scan:
    """All of the file's scans as one cloud, each moved by its transform."""
    stations, total = list[Station](), 0
    with opened(path, "PTX") as file:
        while lines := _lines(file, len(_HEADER_WIDTHS)):
            count, scanner, transform = _header(lines, len(stations) + 1)
            check_count(total := total + count)
            start, first = file.tell(), _lines(file, 1)
            file.seek(start)
            if (width := len(first[0]) if first and count else 3) not in _FIELDS:
                raise DataError(f"its points have {width} values, not 3, 4, 7 or 10")
            rows = read_rows(file, np.dtype([("xyz", "f8", 3), *_FIELDS[width]]), count, last=False)
            stations.append(
                Station(rows["xyz"], {name: rows[name] for name, *_ in _FIELDS[width]}, transform)
            )
        scan = merged(stations)
    # Some programs move the points themselves, and leave only the scanner's place to say where it stood.
    is_placed = len(stations) == 1 and scan.viewpoint is None and scanner[:3, 3].any()
    return replace(scan, viewpoint=scanner) if is_placed else scan


def _lines(file: BufferedReader, count: int) -> list[list[str]]:
    """The words of the next lines that have any."""
    lines = (line.decode("utf-8-sig", "replace") for line in iter(lambda: file.readline(_LONGEST_LINE), b""))
    return list(islice(filter(None, (line.strip("\x1a").split() for line in lines)), count))


def _header(lines: list[list[str]], number: int) -> tuple[int, NDArray[np.float64], NDArray[np.float64]]:
    """The number of rays, the scanner's pose and the points' transform. The file's vectors are rows."""
    try:
        if list(map(len, lines)) != _HEADER_WIDTHS:
            raise ValueError
        place, *axes = np.asarray_chkfinite(lines[2:6], np.float64)
        transform = np.array(lines[6:], np.float64).T
    except ValueError:
        raise DataError(f"cut short or not a PTX file: scan {number} has no header of ten lines") from None
    if transform[3, :3].any():
        raise DataError(
            f"the transform of scan {number} has its translation in a column, not in its last row"
        )
    scanner = np.vstack([np.column_stack([*axes, place]), (0, 0, 0, 1)])
    return whole_number(lines[0][0], "columns") * whole_number(lines[1][0], "rows"), scanner, transform
