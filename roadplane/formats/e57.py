"""ASTM E57, from terrestrial scanners. Needs the `formats` extra.

Not through pye57's own reading, which knows a fixed list of fields, each of a fixed type.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pye57
from numpy.typing import NDArray
from pye57 import libe57
from pye57.utils import get_fields

from roadplane.errors import DataError
from roadplane.formats.packing import Table
from roadplane.formats.reading import blaming_the_file, opened
from roadplane.formats.stations import Station, merged
from roadplane.geometry import poses_of
from roadplane.scan import Scan, check_count

_NAMES = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}


def read(path: Path) -> Scan:
    """All of the file's scans as one cloud, each moved by its pose."""
    with opened(path, "E57"), blaming_the_file(), pye57.E57(str(path)) as file:
        headers = [file.get_header(index) for index in range(file.scan_count)]
        check_count(sum(header.point_count for header in headers))
        return merged([_station(file, header) for header in headers if header.point_count])


def _station(file: Any, header: Any) -> Station:
    table = _table(file, header)
    if "cartesianX" in table:
        points = np.stack([table.pop(f"cartesian{axis}") for axis in "XYZ"], axis=1).astype(np.float64)
    else:
        parts = ("Range", "Azimuth", "Elevation")
        reach, turn, rise = (table.pop(f"spherical{part}").astype(np.float64) for part in parts)
        flat = reach * np.cos(rise)
        points = np.stack([flat * np.cos(turn), flat * np.sin(turn), reach * np.sin(rise)], axis=1)
    for state in table.keys() & {"cartesianInvalidState", "sphericalInvalidState"}:
        points[table[state] != 0] = np.nan
    place = _numbers(header.node, "translation", "xyz")
    pose = poses_of(place, _numbers(header.node, "rotation", "xyzw"))
    return Station(points, {_NAMES.get(name, name): values for name, values in table.items()}, pose)


def _numbers(scan: Any, part: str, names: str) -> NDArray[np.float64]:
    """A structure's children are known by name, and may come in any order."""
    if not (scan.isDefined("pose") and scan["pose"].isDefined(part)):
        return np.zeros(len(names))
    return np.array([scan["pose"][part][name].value() for name in names], np.float64)


def _table(file: Any, header: Any) -> Table:
    count, kinds = header.point_count, dict(_kinds(libe57.StructureNode(header.points.prototype())))
    # The bindings know a 64-bit integer only as C's long long.
    table = {name: np.empty(count, kind if kind.kind == "f" else np.longlong) for name, kind in kinds.items()}
    buffers = libe57.VectorSourceDestBuffer()
    for name, values in table.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, values, count, True, True))
    reader = header.points.reader(buffers)
    found = reader.read()
    reader.close()
    if found != count:
        raise DataError(f"cut short: a scan claims {count:,} points, but has {found:,}")
    return {name: table.pop(name).astype(kind, copy=False) for name, kind in kinds.items()}


def _kinds(structure: Any, prefix: str = "") -> Iterator[tuple[str, np.dtype[Any]]]:
    """Each numeric field's path, and the least type that holds the values that the file allows it."""
    for name in get_fields(structure):
        node = structure[name]
        if isinstance(node, libe57.StructureNode):
            yield from _kinds(node, f"{prefix}{name}/")
        elif isinstance(node, libe57.IntegerNode):
            limits = (np.iinfo(kind) for kind in ("u1", "i1", "u2", "i2", "u4", "i4", "i8"))
            fitting = (kind for kind in limits if kind.min <= node.minimum() and node.maximum() <= kind.max)
            yield prefix + name, next(fitting).dtype
        elif isinstance(node, libe57.FloatNode | libe57.ScaledIntegerNode):
            is_single = isinstance(node, libe57.FloatNode) and node.precision() == libe57.E57_SINGLE
            yield prefix + name, np.dtype("f4" if is_single else "f8")
