"""Tables of points as text: any usual separator, with or without a header.

NumPy parses plain rows. pandas would double the time of a run on one file, and cannot name a fault's line.
"""

import csv
import io
import math
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT
from roadplane.errors import DataError
from roadplane.files import atomic_write
from roadplane.formats import suffix
from roadplane.formats.columns import HINT, require_x_first
from roadplane.formats.escaping import guarded, unguarded
from roadplane.formats.raw import require_last_ring
from roadplane.formats.reading import bytes_left, opened, require_last_number_whole
from roadplane.formats.records import scan_columns
from roadplane.formats.text_layout import SPACE, Dialect, Layout, Line, find_layout, is_comment
from roadplane.names import distinct
from roadplane.scan import AXES, MAX_POINTS, Scan, from_columns

_HEAD_LINES = 300  # from which the layout is told
_HEAD_BYTES = 1 << 20
_BLOCK_LINES = 32_768  # bounds the memory that text takes
_SHORTEST_ROW = len("0 0 0\n")
_INTEGER = re.compile(r"[-+]?[0-9]{1,20}")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def read(path: Path, columns: np.dtype[Any] | None = None) -> Scan:
    with opened(path, "text") as file:
        _check_is_text(file)
        with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
            lines = (line for line in enumerate(text, start=1) if line[1].strip(" \t\n\x1a"))
            head = list(islice(lines, _HEAD_LINES))
            layout = find_layout(head, columns, suffix(path) == ".pts")
            body = chain((line for line in head if line[0] >= layout.first_line), lines)
            blocks = [_parse(block, layout) for block in iter(lambda: list(islice(body, _BLOCK_LINES)), [])]
            require_last_number_whole(file, layout.dialect.decimal)
        table = {name: _joined([block.pop(i) for block in blocks]) for i, name in layout.names.items()}
        scan = from_columns(table, suffix(path), layout)
        if layout.claimed is not None and layout.claimed > len(scan.points):
            raise DataError(f"cut short: it claims {layout.claimed:,} points, but has {len(scan.points):,}")
        if layout.is_guessed and "intensity" in scan.fields:
            require_x_first(scan.points)
            require_last_ring(scan.points, path.stat().st_size)
        if not layout.units:
            return scan
        across, _, upward = layout.units
        return replace(scan, unit=across).in_one_unit(METRES_PER_UNIT[upward] / METRES_PER_UNIT[across])


def write(path: Path, scan: Scan) -> None:
    """Write a header and a row a point. A field of several values takes a column for each."""
    names: list[str] = []
    columns: list[NDArray[Any]] = []
    for name, values in scan_columns(scan).items():
        flat = values.reshape(len(values), math.prod(values.shape[1:]))
        names += [name] if values.ndim == 1 else [f"{name}_{index}" for index in range(flat.shape[1])]
        columns += list(flat.T)
    header = [guarded(f"{n} ({scan.unit})" if scan.unit and n in AXES else n) for n in distinct(names)]
    _write(path, header, columns, Dialect(_SEPARATORS.get(suffix(path), SPACE), "."))


def write_like(path: Path, scan: Scan) -> None:
    assert scan.source is not None
    layout: Layout = scan.source.layout
    columns = scan_columns(replace(scan, points=scan.to_file(scan.points)), own_names=True)
    units = dict(zip(AXES, layout.units, strict=False))  # they may have had a row of their own
    pairs = zip(layout.header, layout.names.values(), strict=False)
    header = [f"{h} ({units[n]})" if n in units and h.isalpha() else guarded(unguarded(h)) for h, n in pairs]
    _write(path, header, [columns[name] for name in layout.names.values()], layout.dialect)


def _check_is_text(file: io.BufferedReader) -> None:
    head = file.read(_HEAD_BYTES)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DataError("is UTF-16 text; save it as UTF-8")
    if b"\0" in head:
        raise DataError("holds binary data, not the text that its name says")
    if len(head) == _HEAD_BYTES and head.count(b"\n") + head.count(b"\r") < 2:
        raise DataError("not a point cloud, or transposed: its lines are too long to be one point each")
    file.seek(0)
    if bytes_left(file) > MAX_POINTS * _SHORTEST_ROW:  # counting lines is far quicker than parsing them
        count = 0
        while (data := file.read(_HEAD_BYTES)) and count <= MAX_POINTS + _HEAD_LINES:
            count += data.count(b"\n") or data.count(b"\r")
        if count > MAX_POINTS + _HEAD_LINES:
            raise DataError(f"has more lines than the limit of {MAX_POINTS:,} points")
        file.seek(0)


def _parse(block: list[Line], layout: Layout) -> dict[int, NDArray[Any]]:
    try:
        return _parse_clean(block, layout)
    except ValueError:
        return _parse_by_cell(block, layout)


def _parse_clean(block: list[Line], layout: Layout) -> dict[int, NDArray[Any]]:
    """NumPy's quick parser, for rows of nothing but numbers. A ValueError says that these are not."""
    dialect, rows = layout.dialect, [text for _, text in block]
    if layout.words or dialect.separator == dialect.decimal:
        raise ValueError("not a plain table")
    if dialect.decimal == ",":
        rows = [row.replace(".", "?").replace(",", ".") for row in rows]  # a point there groups digits
    separator = None if dialect.separator == SPACE else dialect.separator
    first = rows[0].split(separator)
    if not len(first) == len(layout.names) == layout.width:
        raise ValueError("not a plain table")
    load = partial(np.loadtxt, rows, delimiter=separator, comments=None)
    columns = dict(enumerate(load(dtype=np.float64, ndmin=2).T))
    for index, name in layout.names.items():
        values = columns[index]
        if name.lower() not in AXES and _INTEGER.fullmatch(first[index].strip()):
            with suppress(ValueError):  # read again as integers, which keeps every digit of a timestamp
                kind = np.uint64 if values.min() >= 0 and values.max() >= 2**63 else np.int64
                columns[index] = load(dtype=kind, usecols=index, ndmin=1)
    return columns


def _parse_by_cell(block: list[Line], layout: Layout) -> dict[int, NDArray[Any]]:
    dialect = layout.dialect
    found: dict[int, list[str]] = {index: [] for index in layout.names}
    for number, text in block:
        cells = dialect.split(text)
        if is_comment(text) or not any(cells) or tuple(filter(None, cells)) == layout.header:
            continue
        if layout.claimed and len(cells) == 1 and cells[0].isdecimal():  # a PTS file's next scan
            continue
        if len(cells) < layout.width or any(cell for i, cell in enumerate(cells) if i not in found):
            raise DataError(
                f"line {number:,} is cut short or does not have the table's {len(found)} columns: "
                f"{text.strip()[:60]!r}"
            )
        for index, column in found.items():
            value = unguarded(cells[index]) if index in layout.words else dialect.number(cells[index])
            if value is None:
                raise DataError(
                    f"line {number:,} has {cells[index][:30]!r} where {layout.names[index]!r} needs a number "
                    f"such as -1234{dialect.decimal}5" + ("" if layout.header else f"; or {HINT}")
                )
            column.append(value)
    return {
        index: np.array(column, str) if index in layout.words else _numbers(column, layout.names[index])
        for index, column in found.items()
    }


def _numbers(cells: list[str], name: str) -> NDArray[Any]:
    if name.lower() not in AXES and all(map(_INTEGER.fullmatch, cells)):
        for kind in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.array([int(cell) for cell in cells], kind)
    return np.array([float(cell) for cell in cells])


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    if {part.dtype.kind for part in parts} == {"i", "u"} and all((part >= 0).all() for part in parts):
        parts = [part.astype(np.uint64) for part in parts]  # NumPy would round them to floats
    return np.concatenate(parts)


def _write(path: Path, header: list[str], columns: list[NDArray[Any]], dialect: Dialect) -> None:
    with atomic_write(path) as file, io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
        writer = csv.writer(text, delimiter=dialect.separator, lineterminator="\n")
        if header:
            writer.writerow(header)
        elif suffix(path) == ".pts":
            writer.writerow([len(columns[0])])
        for start in range(0, len(columns[0]), _BLOCK_LINES):
            cells = [_cells(values[start : start + _BLOCK_LINES], dialect) for values in columns]
            writer.writerows(zip(*cells, strict=True))


def _cells(values: NDArray[Any], dialect: Dialect) -> list[str]:
    """Each value in the fewest digits that read back as the same."""
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    cells: list[str] = values.astype(str).tolist()
    if values.dtype.kind not in "fiu":
        return [guarded(cell) for cell in cells]
    return cells if dialect.decimal == "." else [cell.replace(".", ",") for cell in cells]
