"""PLY: read in ASCII and both byte orders, written in little-endian binary."""

from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roadplane.errors import DataError
from roadplane.files import atomic_write
from roadplane.formats.annotation import noted, notes_of
from roadplane.formats.ascii_body import read_rows
from roadplane.formats.columns import MAX_COLUMNS
from roadplane.formats.packing import Table, pack, unpack
from roadplane.formats.reading import (
    bytes_left,
    header_lines,
    more_than_claimed,
    opened,
    read_records,
    whole_number,
)
from roadplane.formats.records import record_type, scan_columns, write_records
from roadplane.names import distinct
from roadplane.scan import Scan, from_columns

_TYPE_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_TYPE_NAMES |= {"f4": "float", "f8": "double"}
# Writers also use sized names, and a few go beyond the standard to 64-bit integers.
_TYPES = {name: kind for kind, name in _TYPE_NAMES.items()} | {
    np.dtype(kind).name: kind for kind in (*_TYPE_NAMES, "i8", "u8")
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    kind: np.dtype[Any]
    length_kind: np.dtype[Any] | None  # of a list


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


def read(path: Path) -> Scan:
    with opened(path, "PLY") as file:
        is_ascii, elements, comments = _read_header(file)
        for element in elements:
            if element.name.lower() == "vertex":
                columns = _read_element(file, element, is_ascii, last=element is elements[-1])
                return noted(from_columns(unpack(columns, comments), ".ply"), comments)
            if element.rows and element.properties:
                _read_element(file, element, is_ascii, last=False)
        raise DataError("not a point cloud: it has no vertex element")


def write(path: Path, scan: Scan, *, own_names: bool = False) -> None:
    header, columns = encode(scan, len(scan.points), own_names)
    with atomic_write(path) as file:
        file.write(header)
        write_records(file, columns, record_type(columns))


def encode(scan: Scan, count: int, own_names: bool = False) -> tuple[bytes, Table]:
    """The header for `count` points like the scan's, and the scan's columns."""
    columns, notes = pack(scan_columns(scan, own_names=own_names), _TYPE_NAMES)
    if "red" in scan.added:  # CloudCompare colours by the first property that has "red" anywhere in its name
        columns = {name: columns[name] for name in (*list(columns)[:3], "red", "green", "blue", *columns)}
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {note}" for note in notes + notes_of(scan)),
        f"element vertex {count}",
        *(f"property {_TYPE_NAMES[values.dtype.str[1:]]} {name}" for name, values in columns.items()),
        "end_header\n",
    ]
    return "\n".join(header).encode(), columns


def _read_header(file: BufferedReader) -> tuple[bool, list[_Element], list[str]]:
    lines = header_lines(file, "PLY")
    if next(lines).lower() != "ply":
        raise DataError("not a PLY file: it does not start with 'ply'")
    order = ""
    elements: list[_Element] = []
    comments = []
    for line in lines:
        keyword, *words = line.split()
        match [keyword.lower(), *words]:
            case ["end_header"] if order:
                break
            case ["format", encoding, *_] if encoding.lower() in _BYTE_ORDERS:
                order = _BYTE_ORDERS[encoding.lower()]
            case ["comment" | "obj_info", *_]:
                comments.append(line[len(keyword) :].strip())
            case ["element", name, count]:
                elements.append(_Element(name, whole_number(count, f"number of {name} elements"), []))
            case ["property", "list", length, kind, _, *_] if order and elements:
                name = " ".join(words[3:])
                elements[-1].properties.append(_Property(name, _type(kind, order), _type(length, order)))
            case ["property", kind, _, *_] if order and elements:
                elements[-1].properties.append(_Property(" ".join(words[1:]), _type(kind, order), None))
            case _:
                raise DataError(f"cut short or damaged: its PLY header has the line {line[:60]!r}")
    return order == "=", elements, comments


def _type(name: str, order: str) -> np.dtype[Any]:
    if name.lower() not in _TYPES:
        raise DataError(f"the header has the unknown type {name[:20]!r}")
    return np.dtype(order + _TYPES[name.lower()])


def _read_element(file: BufferedReader, element: _Element, is_ascii: bool, *, last: bool) -> Table:
    if not element.properties:
        return {}
    lengths = _list_lengths(file, element, is_ascii)
    names = distinct([item.name for item in element.properties])
    parts: list[tuple[Any, ...]] = []
    for name, item, length in zip(names, element.properties, lengths, strict=True):
        if item.length_kind is None:
            parts.append((name, item.kind))
        else:  # no name in a header has a line break
            parts += [(name + "\n", item.length_kind), (name, item.kind, (length,))]
    if is_ascii:
        records = read_rows(file, np.dtype(parts), element.rows, last=last)
    else:
        records = read_records(file, np.dtype(parts), element.rows)
        if last and bytes_left(file) >= records.itemsize:
            raise more_than_claimed(element.rows)
    for name, length in zip(names, lengths, strict=True):
        if name + "\n" in (records.dtype.names or ()) and (records[name + "\n"] != length).any():
            raise DataError(f"the list {name!r} varies in length, which may be only after the points")
    return {name: records[name] for name in names}


def _list_lengths(file: BufferedReader, element: _Element, is_ascii: bool) -> list[int]:
    """How long each list is in the first row. PCL writes a field of several values as a list."""
    if not element.rows or all(item.length_kind is None for item in element.properties):
        return [0] * len(element.properties)
    start = file.tell()
    row = file.read(1 << 20)
    file.seek(start)
    words = row.split() if is_ascii else []
    lengths, at = [], 0
    for item in element.properties:
        length = 1
        if item.length_kind is not None:
            try:
                length = int(words[at] if is_ascii else np.frombuffer(row, item.length_kind, 1, at)[0])
            except (ValueError, IndexError, OverflowError):
                length = -1
            if not 0 <= length <= MAX_COLUMNS:
                raise DataError(f"cut short or damaged: the list {item.name!r} has no sensible length")
            at += 1 if is_ascii else item.length_kind.itemsize
        at += length * (1 if is_ascii else item.kind.itemsize)
        lengths.append(length)
    return lengths
