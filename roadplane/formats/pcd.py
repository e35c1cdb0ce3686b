"""PCL's PCD: read in ASCII, binary and compressed form, written in binary.

Not through pypcd4, which misreads padded fields and takes longer to import than a scan takes to label.
"""

import struct
from contextlib import suppress
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.files import atomic_write
from roadplane.formats.annotation import noted, notes_of
from roadplane.formats.ascii_body import read_rows
from roadplane.formats.columns import MAX_COLUMNS
from roadplane.formats.packing import NUMBER_TYPES, pack, unpack
from roadplane.formats.reading import (
    bytes_left,
    header_lines,
    more_than_claimed,
    opened,
    read_records,
    whole_number,
)
from roadplane.formats.records import fits_float32, record_type, scan_columns, write_records
from roadplane.geometry import poses_of
from roadplane.names import distinct
from roadplane.scan import Scan, check_count, from_columns

_KEYS = {"VERSION", "FIELDS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "VIEWPOINT", "POINTS", "DATA"}
_PADDING = "\n"  # starts the name that a field "_" is given; no name in a header can
_NO_VIEWPOINT = "0 0 0 1 0 0 0"
_LZF_BEST_RATIO = 88  # its longest reference takes 3 bytes and stands for 264


class _Layout(NamedTuple):
    height: int
    points: int
    viewpoint: str


def read(path: Path) -> Scan:
    with opened(path, "PCD") as file:
        header, comments = _read_header(file)
        record, layout = _record(header), _layout(header)
        readers = {"ascii": _read_ascii, "binary": _read_binary, "binary_compressed": _read_compressed}
        encoding = " ".join(header["DATA"]).lower()
        if encoding not in readers:
            raise DataError(f"cut short or damaged: the header's DATA is {encoding[:30]!r}")
        stored = readers[encoding](file, record, layout.points)
        columns = {name: stored[name] for name in _unpadded(record).names or ()}
        scan = noted(from_columns(unpack(columns, comments), ".pcd", layout), comments)
        return replace(scan, viewpoint=_pose(layout.viewpoint))


def write(path: Path, scan: Scan, *, own_names: bool = False) -> None:
    columns, notes = pack(scan_columns(scan, own_names=own_names), NUMBER_TYPES, rows=True)
    if "label" in scan.added:  # PCL's PointXYZL takes no other type
        columns["label"] = columns["label"].astype(np.uint32)
    count = len(scan.points)
    layout = scan.source.layout if scan.source else None
    if not isinstance(layout, _Layout):
        layout = _Layout(1, count, _NO_VIEWPOINT)
    height = layout.height if count == layout.points else 1  # a subset is no longer a grid
    header = [
        "# .PCD v0.7 - Point Cloud Data file format",
        *(f"# {note}" for note in notes + notes_of(scan)),
        "VERSION 0.7",
        "FIELDS " + " ".join(columns),
        "SIZE " + " ".join(str(values.itemsize) for values in columns.values()),
        "TYPE " + " ".join(values.dtype.kind.upper() for values in columns.values()),
        "COUNT " + " ".join(str(values.shape[1] if values.ndim > 1 else 1) for values in columns.values()),
        f"WIDTH {count // height}",
        f"HEIGHT {height}",
        f"VIEWPOINT {layout.viewpoint}",
        f"POINTS {count}",
        "DATA binary\n",
    ]
    with atomic_write(path) as file:
        file.write("\n".join(header).encode())
        write_records(file, columns, record_type(columns))


def for_pcl(scan: Scan) -> Scan | None:
    """With the float32 that PCL's point types need, or None where that would not keep a millimetre."""
    if scan.points.itemsize == 4:
        return scan
    if not fits_float32(scan.points, scan.unit):
        return None
    shine = {"intensity": scan.fields["intensity"].astype(np.float32)} if "intensity" in scan.fields else {}
    return replace(scan, points=scan.points.astype(np.float32), fields=scan.fields | shine)


def _read_header(file: BufferedReader) -> tuple[dict[str, list[str]], list[str]]:
    header: dict[str, list[str]] = {}
    comments = []
    for line in header_lines(file, "PCD"):
        if line.startswith("#"):
            comments.append(line[1:].strip())
            continue
        key, *words = line.split()
        if key.upper() not in _KEYS:
            raise DataError(f"cut short or not a PCD file: its header has the line {line[:40]!r}")
        header[key.upper()] = words
        if "DATA" in header:
            break
    return header, comments


def _record(header: dict[str, list[str]]) -> np.dtype[Any]:
    names = header.get("FIELDS", [])
    sizes, kinds = header.get("SIZE", []), header.get("TYPE", [])
    counts = header.get("COUNT", ["1"] * len(names))
    if not 0 < len(names) == len(sizes) == len(kinds) == len(counts):
        raise DataError("the header's FIELDS, SIZE, TYPE and COUNT are missing or differ in length")
    widths = [whole_number(count, "COUNT") for count in counts]
    if not 0 < sum(widths) <= MAX_COLUMNS:
        raise DataError(f"the header claims {sum(widths):,} values a point; the limit is {MAX_COLUMNS:,}")
    fields = []
    for name, unique, size, kind, width in zip(names, distinct(names), sizes, kinds, widths, strict=True):
        if kind.lower() + size not in NUMBER_TYPES:
            raise DataError(f"field {name!r} has the unknown TYPE {kind[:9]!r} of SIZE {size[:9]!r}")
        if width:
            stored = f"<{kind.lower()}{size}", (width,) if width > 1 else ()
            fields.append((_PADDING + unique if name == "_" else unique, *stored))
    return np.dtype(fields)


def _layout(header: dict[str, list[str]]) -> _Layout:
    if "POINTS" not in header and "WIDTH" not in header:
        raise DataError("the header has neither POINTS nor WIDTH")
    width = whole_number(" ".join(header.get("WIDTH", ["0"])), "WIDTH")
    height = whole_number(" ".join(header.get("HEIGHT", ["1"])), "HEIGHT")
    # POINTS decides: some drivers leave WIDTH and HEIGHT at zero.
    points = whole_number(" ".join(header["POINTS"]), "POINTS") if "POINTS" in header else width * height
    viewpoint = " ".join(header.get("VIEWPOINT", ())) or _NO_VIEWPOINT
    return _Layout(height if points and width * height == points else 1, points, viewpoint)


def _pose(viewpoint: str) -> NDArray[np.float64] | None:
    """From a place and a quaternion. None for the one that writers put where they know of none."""
    try:
        numbers = np.asarray_chkfinite(viewpoint.split(), np.float64).reshape(7)
    except ValueError:
        raise DataError(f"the header's VIEWPOINT is {viewpoint[:60]!r}, not seven numbers") from None
    if numbers.tolist() == [0, 0, 0, 1, 0, 0, 0] or not numbers.any():
        return None
    return poses_of(numbers[:3], np.roll(numbers[3:], -1))  # PCD has w first


def _unpadded(record: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([(name, record[name]) for name in record.names or () if not name.startswith(_PADDING)])


def _read_ascii(file: BufferedReader, record: np.dtype[Any], count: int) -> Any:
    # PCL leaves padding out of the rows; other writers fill it in.
    start = file.tell()
    values = len(file.read(1 << 16).lstrip().partition(b"\n")[0].split())
    file.seek(start)
    kept = _unpadded(record)
    is_padded = values > sum(kept[name].itemsize // kept[name].base.itemsize for name in kept.names or ())
    return read_rows(file, record if is_padded or not kept.names else kept, count, last=True)


def _read_binary(file: BufferedReader, record: np.dtype[Any], count: int) -> Any:
    records = read_records(file, record, count)
    # PCL rounds a file up with zeros, so only other bytes are points that the header left out.
    if bytes_left(file) >= records.itemsize and file.read(1 << 16).strip(b"\0\r\n"):
        raise more_than_claimed(count)
    return records


def _read_compressed(file: BufferedReader, record: np.dtype[Any], count: int) -> Any:
    """One LZF block, in which each field's values stand together."""
    import lzf

    packed_size, size = struct.unpack("<II", file.read(8).ljust(8, b"\xff" if count else b"\0"))
    if packed_size > bytes_left(file):
        raise DataError("cut short: its compressed points end early")
    if size != count * record.itemsize:
        record = _unpadded(record)
    if size != count * record.itemsize or size > _LZF_BEST_RATIO * packed_size:
        raise DataError(f"the header claims {count:,} points, which is not what its compressed data holds")
    check_count(count)
    data = bytearray()
    with suppress(ValueError):
        data += (size and lzf.decompress(file.read(packed_size), size)) or b""
    if len(data) != size:
        raise DataError("damaged: its compressed points do not unpack")
    return {n: np.frombuffer(data, at[0], count, count * at[1]) for n, at in (record.fields or {}).items()}
