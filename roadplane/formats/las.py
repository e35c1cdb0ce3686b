"""ASPRS LAS and its compressed form, LAZ."""

import copy
import ctypes
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import SEEK_END, BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError, FileError
from roadplane.files import atomic_write
from roadplane.formats import suffix, systems
from roadplane.formats.annotation import noted, notes_of
from roadplane.formats.escaping import one_line
from roadplane.formats.packing import NUMBER_TYPES, Table, pack, unpack
from roadplane.formats.reading import blaming_the_file, bytes_left, check_length, more_than_claimed, opened
from roadplane.scan import AXES, Scan, Source, as_scan, check_count
from roadplane.version import __version__

UNCLASSIFIED, GROUND, ROAD_SURFACE = 1, 2, 11
LOW_NOISE, HIGH_NOISE = 7, 18

_MAX_EXTRA_COLUMNS = 341  # as many 192-byte descriptions as one variable-length record holds
_STORED_AXES = ("X", "Y", "Z")
_COLOURS = ("red", "green", "blue")
_OUR_RECORD = "roadplane"  # user ID of the variable-length records that hold our notes
_WITHHELD_NOTE = "roadplane-withheld-v1 points have no coordinates"
_DESCRIPTIONS = {"label": "0 object, 1 road, 2 other", "height": "Metres above the ground"}
_DESCRIPTIONS |= {"road_score": "0 to 1, with road above 0.5", "object": "its object, or -1"}
_NEWER_FORMAT = (6, 6, 7, 7, 9, 10)  # LAS 1.4's for each of the older point formats
_CLASSES_NOW_FLAGS = {"key_point": 8, "overlap": 12}
_DEGREES_A_STEP = 0.006  # of the newer formats' scan angle
_FINEST_SCALE = 1e-4  # a tenth of a millimetre, finer than any LiDAR
_LARGEST_STORED = 2**31 - 1
_UNEVEN_CHUNKS = (0, 2**32 - 1)  # in place of a LAZ chunk's number of points
_LAYERS, _EXTRA_BYTES = {10: 9, 11: 1, 12: 2, 13: 1}, 14  # by LASzip's number for a part of a point
_BLOCK_POINTS = 50_000  # worked on at a time: in the cache, and a false count fails before much is used
# Not the parallel one: whole drives already use every core, and its threads do not survive a fork.
_BACKEND = laspy.LazBackend.Lazrs


def read(path: Path) -> Scan:
    with reader(path) as source:
        check_count((header := source.header).point_count)
        records, count = np.empty(header.point_count, header.point_format.dtype()), 0
        for block in source.chunk_iterator(_BLOCK_POINTS):
            records[count : (count := count + len(block))].view(np.uint8)[:] = block.array.view(np.uint8)
        return scan_of(records[:count], header, suffix(path))


@contextmanager
def reader(path: Path, is_checked: bool = False) -> Iterator[Any]:
    """laspy's reader of a file of any size. Any error within is taken for damage, and names the file."""
    with opened(path, "LAS") as file, blaming_the_file():
        if not is_checked:
            check_sizes(file)
        with laspy.open(file, closefd=False, laz_backend=_BACKEND) as source:
            yield source


def check_sizes(file: BufferedReader) -> None:
    """Test the header's counts against the file's size, since the libraries allocate what those say."""
    size, head = bytes_left(file), file.read(375).ljust(375, b"\0")
    if not head.startswith(b"LASF"):
        raise DataError("not a LAS or LAZ file: it does not start with 'LASF'")

    start, records, point_format, point_bytes, count = struct.unpack_from("<IIBHI", head, 96)
    minor_version, late_start, late_records = head[25], 0, 0
    if minor_version > 3:  # which has a wider count, and may have records after the points
        late_start, late_records, count = struct.unpack_from("<QIQ", head, 235)
    end = last = late_start if late_records else size
    for _ in range(min(late_records, size // 60 + 1)):
        last += 60 + _number_at(file, last + 20, 8)
    if not 54 * records < start <= end <= last <= size or not point_bytes:
        raise DataError("cut short or damaged: the header describes more than the file holds")
    if point_format < 128:
        check_length(count, point_bytes, end - start, limited=False)
        spare, has_waveforms = end - start - count * point_bytes, minor_version >= 3 and any(head[227:235])
        if spare and spare % point_bytes == 0 and not has_waveforms:
            raise more_than_claimed(count)
    elif count:
        _check_compressed(file, start, count, point_bytes)
    file.seek(0)


def _check_compressed(file: BufferedReader, start: int, count: int, point_bytes: int) -> None:
    """LAZ keeps its points in chunks, with a table of those after them."""
    size, table = file.seek(0, SEEK_END), _number_at(file, start, 8)
    if table == 2**64 - 1:  # a writer that could not seek put the table's offset last
        table = _number_at(file, size - 8, 8)
    chunks = _number_at(file, table + 4, 4)
    if not start < table <= size - 8 or chunks > table - start:
        raise DataError("cut short or damaged: its compressed points end early")
    file.seek(0)
    described = laspy.LasHeader.read_from(file).vlrs.get("LasZipVlr")[0].record_data
    if sum(length for _, length, _ in struct.iter_unpack("<HHH", described[34:])) != point_bytes:
        raise DataError("damaged: its header and its compression disagree on the size of a point")
    (chunk_points,) = struct.unpack_from("<I", described, 12)
    if chunk_points not in _UNEVEN_CHUNKS and (chunks - 1) * chunk_points > count:  # the last may be empty
        raise more_than_claimed(count)
    items = struct.iter_unpack("<HHH", described[34:])
    if layers := sum(length if kind == _EXTRA_BYTES else _LAYERS.get(kind, 0) for kind, length, _ in items):
        held = _points_in_chunks(file, start + 8, table, point_bytes, layers)
        if held > count:
            raise more_than_claimed(count)
        check_length(count, 1, held, limited=False)


def _points_in_chunks(file: BufferedReader, at: int, end: int, point_bytes: int, layers: int) -> int:
    """In LAS 1.4's formats each has a first point, a count, and sizes that lazrs allocates unchecked."""
    held, heading = 0, struct.Struct(f"<{point_bytes}x{1 + layers}I")
    while at + heading.size <= end:
        file.seek(at)
        points, *sizes = heading.unpack(file.read(heading.size))
        held, at = held + points, at + heading.size + sum(sizes)
    if at > end:
        raise DataError("cut short or damaged: its compressed points end early")
    return held


def _number_at(file: BufferedReader, offset: int, length: int) -> int:
    """Zero beyond the file's end."""
    file.seek(min(offset, file.seek(0, SEEK_END)))
    return int.from_bytes(file.read(length), "little")


def header_of(scan: Scan) -> Any:
    """That of the LAS file that the scan came from, or None."""
    return scan.source.layout if scan.source and isinstance(scan.source.layout, laspy.LasHeader) else None


def withheld(records: Any) -> NDArray[np.bool_]:
    """The points that the specification leaves out of processing: those flagged so, and noise."""
    classes = np.asarray(records["classification"])
    return np.asarray(
        np.asarray(records["withheld"], bool) | (classes == LOW_NOISE) | (classes == HIGH_NOISE)
    )


def write(path: Path, scan: Scan, *, own_names: bool = False) -> None:
    """Write LAS, or LAZ if the name says so. A scan that came from LAS keeps its header."""
    if path.name.lower().endswith(".copc.laz"):
        raise FileError(f"{path}: roadplane does not write COPC's index; leave .copc out of the name")
    header, blocks = encode(scan, path)
    with atomic_write(path) as file, writer(file, header, suffix(path) == ".laz") as target:
        for records in blocks:
            target.write_points(records)


def encode(scan: Scan, path: Path) -> tuple[Any, Iterator[Any]]:
    """The header, and blocks of the stored records, of a scan that is to go to `path`."""
    scan = as_scan(scan)
    original = header_of(scan)
    inherited = original is not None
    header = _inherited_header(original) if inherited else _new_header(scan)
    points = scan.to_file(scan.points) if inherited else scan.points
    blank = _lay_grid(points, header, keep_grid=inherited)
    columns, notes = _arrange(scan.fields, header, path)
    _describe(header, original, scan.added)
    if not inherited and (packed := _packed_colour(scan.fields)) is not None:
        columns |= {name: (packed >> 16 - 8 * n & 255) * 257 for n, name in enumerate(_COLOURS)}
    notes += notes_of(replace(scan, unit=None) if systems.units(header)[0] else scan)
    if blank.any():
        columns["withheld"] = blank | columns.get("withheld", np.zeros_like(blank)).astype(bool)
        notes.append(_WITHHELD_NOTE)
    header.vlrs.extend(laspy.VLR(_OUR_RECORD, 1, "How to restore a field", note.encode()) for note in notes)

    flags = _flags(header)

    def block(rows: slice) -> Any:
        records = laspy.ScaleAwarePointRecord.zeros(len(blank[rows]), header=header)
        if not inherited:  # the standard numbers returns from 1
            records["return_number"] = records["number_of_returns"] = np.ones(len(records), np.uint8)
        for name, values in columns.items():
            if name not in flags or values[rows].any():  # most flags are clear, and slow to pack
                records[name] = values[rows]
        for k, axis in enumerate(_STORED_AXES):
            steps = (points[rows, k].astype(np.float64) - header.offsets[k]) / header.scales[k]
            records[axis] = np.rint(np.where(blank[rows], 0, steps))
        return records

    return header, map(block, _blocks(len(points)))


def _flags(header: Any) -> list[str]:
    """The dimensions that share their bytes."""
    return [each.name for each in header.point_format.dimensions if each.dtype is None]


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK_POINTS) for start in range(0, count, _BLOCK_POINTS)]


def classified(
    scan: Scan,
    ground: NDArray[np.bool_],
    road: NDArray[np.bool_] | None = None,
    noise: tuple[NDArray[np.bool_], NDArray[Any]] | None = None,
    keeps_former: bool = True,
) -> Scan:
    """The scan with classes 0, 1 and 2 made anew. The input's are also kept, as `input_classification`.

    `noise` says which points are, and gives every point's height. Only the point formats of LAS 1.4 have a
    class for high noise, and one for road: so with `road` an older format gives way to those.
    """
    fields, classes = dict(scan.fields), np.zeros(len(ground), np.uint8)
    if (former := fields.get("classification")) is not None:
        classes = former.astype(np.uint8) if _fits(former, 8) else classes
        if not _fits(former, 1 if keeps_former else 8):
            fields.setdefault("input_classification", former)
    if road is not None and (header := header_of(scan)) and header.point_format.id < len(_NEWER_FORMAT):
        assert scan.source is not None
        scan = replace(scan, source=replace(scan.source, layout=_newer_header(header)))
        if "scan_angle_rank" in fields:
            fields["scan_angle"] = np.rint(fields.pop("scan_angle_rank") / _DEGREES_A_STEP).astype(np.int16)
        for flag, number in _CLASSES_NOW_FLAGS.items():
            fields[flag] = ((classes == number) | (fields.get(flag, 0) != 0)).astype(np.uint8)
            classes = np.where(classes == number, np.uint8(UNCLASSIFIED), classes)
    found = np.where(ground, np.uint8(GROUND), np.uint8(UNCLASSIFIED))
    if road is not None:
        found[road] = ROAD_SURFACE
    if noise is not None:
        is_old = (header := header_of(scan)) and header.point_format.id < len(_NEWER_FORMAT)
        found[noise[0]] = np.where(noise[1][noise[0]] > 0, LOW_NOISE if is_old else HIGH_NOISE, LOW_NOISE)
    stays = (classes > GROUND) | (False if scan.withheld is None else scan.withheld)
    return replace(scan, fields=fields | {"classification": np.where(stays, classes, found)})


@contextmanager
def writer(file: BinaryIO, header: Any, compress: bool) -> Iterator[Any]:
    """laspy's writer, which adds the header's late records at the end."""
    try:
        # A header's text should be ASCII; where it is not, "ignore" passes its bytes through.
        with laspy.LasWriter(file, header, compress, _BACKEND, False, encoding_errors="ignore") as target:
            for described in _descriptions(target.header).values():
                if described.data_type:  # laspy would claim a least and a greatest value that are wrong
                    described.options &= ~(described.MIN_BIT_MASK | described.MAX_BIT_MASK)
                    ctypes.memset(ctypes.byref(described, type(described)._min.offset), 0, 48)
            yield target
            if header.evlrs:
                target.write_evlrs(header.evlrs)
    except (laspy.LaspyException, RuntimeError, UnicodeError) as error:  # lazrs raises RuntimeErrors
        file.write(bytes(1 << 16))  # the compressor hides why a write failed; a full disk says so again
        raise FileError(f"cannot write LAS: {one_line(error)}") from error


def scan_of(records: NDArray[Any], header: Any, named: str = ".las") -> Scan:
    """Stored records as a scan, whose z has the unit of x and y."""
    scaled = laspy.ScaleAwarePointRecord(records, header.point_format, header.scales, header.offsets)
    flags = _flags(header)
    points, unpacked = np.empty((len(records), 3)), np.zeros((len(flags), len(records)), np.uint8)
    with np.errstate(all="ignore"):
        for rows in _blocks(len(records)):
            for k, axis in enumerate(_STORED_AXES):
                points[rows, k] = records[axis][rows] * header.scales[k] + header.offsets[k]
            block = laspy.PackedPointRecord(records[rows], header.point_format)
            for name, whole in zip(flags, unpacked, strict=True):
                if (values := np.asarray(block[name])).any():  # zeros that were never written take no memory
                    whole[rows] = values
    bits = dict(zip(flags, unpacked, strict=True))
    names = [name for name in header.point_format.dimension_names if name not in (*_STORED_AXES, *AXES)]
    notes = [bytes(r.record_data).decode(errors="replace") for r in header.vlrs if r.user_id == _OUR_RECORD]
    fields = unpack({name: bits[name] if name in bits else np.asarray(scaled[name]) for name in names}, notes)
    if _WITHHELD_NOTE in notes:
        points[np.asarray(scaled["withheld"], bool) & (points == header.offsets).all(axis=1)] = np.nan
    scan = noted(Scan(points, fields, Source(named, layout=header)), notes)
    (unit, z_scale), left_out = systems.units(header), withheld(scaled)
    scan = replace(scan, unit=unit or scan.unit, withheld=left_out if left_out.any() else None)
    return replace(scan, up=systems.up(header)).in_one_unit(z_scale)


def _packed_colour(fields: Table) -> NDArray[np.uint32] | None:
    """PCL keeps blue, green, red and alpha in the bytes of one number."""
    packed = fields.get("rgb", fields.get("rgba"))
    usable = packed is not None and "red" not in fields and (packed.ndim, packed.itemsize) == (1, 4)
    return np.ascontiguousarray(packed).view(np.uint32) if usable else None


def _new_header(scan: Scan) -> Any:
    coloured = all(name in scan.fields for name in _COLOURS) or _packed_colour(scan.fields) is not None
    header = laspy.LasHeader(version="1.4", point_format=7 if coloured else 6)
    header.global_encoding.wkt = True  # these point formats require it
    header.generating_software = f"roadplane {__version__}"
    return header


def _inherited_header(original: Any) -> Any:
    header = copy.deepcopy(original)
    if header.version == "1.0":  # which laspy does not write; 1.1 has the same layout
        header.version = laspy.header.Version(1, 1)
    # A cloud-optimised file's index would not describe the new file.
    for records in (header.vlrs, header.evlrs or []):
        records[:] = [record for record in records if record.user_id not in (_OUR_RECORD, "copc")]
    return header


def _newer_header(original: Any) -> Any:
    """The same in a point format of LAS 1.4, which requires its system as WKT."""
    header, system = copy.deepcopy(original), systems.of(original)
    if system is None and systems.units(original)[0]:
        raise DataError("class 11 needs LAS 1.4, and its coordinate system cannot be restated for that")
    point_format = laspy.PointFormat(_NEWER_FORMAT[original.point_format.id])
    point_format.dimensions += original.point_format.extra_dimensions
    header.set_version_and_point_format(laspy.header.Version(1, 4), point_format)
    header.global_encoding.wkt = True
    _describe(header, original, ())
    for records in (header.vlrs, header.evlrs or []):
        records[:] = [record for record in records if record.user_id not in ("LASF_Projection", "liblas")]
    if system:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(system.to_wkt("WKT1_GDAL")))
    return header


def _descriptions(header: Any) -> dict[str, Any]:
    """Of the extra dimensions, by name."""
    records = header.vlrs.get("ExtraBytesVlr") if header else ()
    return {each.format_name(): each for record in records for each in record.extra_bytes_structs}


def _describe(header: Any, original: Any, added: tuple[str, ...]) -> None:
    """Say what our dimensions hold, and give the input's back their no-data values, which laspy forgets."""
    given = _descriptions(original)
    for name, described in _descriptions(header).items():
        if name in added:
            described.description, described.no_data = _DESCRIPTIONS.get(name, "").encode(), None
        elif old := given.get(name, given.get(name.removeprefix("input_"))):
            described.description = old.description
            if old.data_type and (no_data := old.no_data) is not None:
                if described.scale is None and (old.scale or old.offset):  # a renamed one is stored unscaled
                    no_data = no_data * np.array(old.scale or 1.0) + np.array(old.offset or 0.0)
                described.no_data = no_data


def _lay_grid(points: NDArray[Any], header: Any, *, keep_grid: bool) -> NDArray[np.bool_]:
    """Set the header's scales and offsets, and say which points have no place among its integers."""
    blank, zero, boxes = np.empty(len(points), bool), np.empty(len(points), bool), []
    for rows in _blocks(len(points)):
        axes = np.ascontiguousarray(points[rows].T)
        blank[rows], zero[rows] = ~np.isfinite(axes).all(axis=0), ~axes.any(axis=0)
        if (placed := axes.compress(~(blank[rows] | zero[rows]), axis=1)).size:
            boxes += [placed.min(axis=1), placed.max(axis=1)]
    low, high = (extreme(np.array(boxes or [[0, 0, 0]], np.float64), axis=0) for extreme in (np.min, np.max))

    def holds(corners: NDArray[Any]) -> bool:
        return bool((np.abs(corners - header.offsets) <= _LARGEST_STORED * header.scales).all())

    if not (keep_grid and holds(np.array([low, high]))):
        header.offsets, header.scales = np.zeros(3), np.full(3, _FINEST_SCALE)
        if not holds(np.array([low, high])):
            header.offsets = np.round(low / 2 + high / 2)
        while not holds(np.array([low, high])):
            header.scales = header.scales * 10
    if header.offsets.any() and not keep_grid:
        blank |= zero  # an empty return's zeros are no place on a map
    return blank


def _arrange(fields: Table, header: Any, path: Path) -> tuple[Table, list[str]]:
    """Give each field a dimension: the header's own where it fits exactly, or else a new one."""
    point_format = header.point_format
    named = [d for d in point_format.dimensions if d.name in fields and d.name not in _STORED_AXES]
    fitting = {d.name: fields[d.name] for d in named if _holds(d, fields[d.name])}
    unused = [name for name in point_format.extra_dimension_names if name not in fitting]
    if unused:
        header.remove_extra_dims(unused)
    reserved = {*point_format.dimension_names, *point_format.dtype().names, *AXES}
    reserved.update(laspy.point.dims.OLD_LASPY_NAMES)
    rest = {name: values for name, values in fields.items() if name not in fitting}
    extra, notes = pack(rest, NUMBER_TYPES, reserved=reserved)
    if len(extra) + len(list(point_format.extra_dimension_names)) > _MAX_EXTRA_COLUMNS:
        raise FileError(f"{path}: LAS has room for {_MAX_EXTRA_COLUMNS} extra values a point; use .ply")
    if extra:
        header.add_extra_dims([laspy.ExtraBytesParams(name, v.dtype.str[1:]) for name, v in extra.items()])
    # Other programs show only the standard dimensions, so those get a stretched copy.
    for name in {"intensity", *_COLOURS} & rest.keys() & {*point_format.standard_dimension_names}:
        if rest[name].ndim == 1 and rest[name].dtype.kind in "fiu":
            fitting[name] = _sixteen_bits(rest[name])
    return fitting | extra, notes


def _holds(dimension: Any, values: NDArray[Any]) -> bool:
    if dimension.scales is not None:  # an extra dimension of scaled integers, which reads as float64
        return values.dtype == np.float64 and values.shape[1:] == dimension.dtype.shape
    if dimension.dtype is None or dimension.name == "classification":  # some bits of a byte
        return values.dtype == np.uint8 and _fits(values, dimension.num_bits)
    return bool(np.dtype((values.dtype, values.shape[1:])) == dimension.dtype)


def _fits(values: NDArray[Any], bits: int) -> bool:
    if values.ndim != 1 or values.dtype.kind not in "fiu":
        return False
    is_whole = values.dtype.kind != "f" or (values == np.round(values)).all()
    return bool(is_whole and values.min(initial=0) >= 0 and values.max(initial=0) < 2**bits)


def _sixteen_bits(values: NDArray[Any]) -> NDArray[np.uint16]:
    """Stretch values on a scale that ends at 1 or 255 to LAS's, which ends at 65,535."""
    values = np.nan_to_num(values.astype(np.float64), posinf=0).clip(min=0)
    top = values.max(initial=0)
    full = next(scale for scale in (1, 255, 65_535, top) if top <= scale)
    return np.asarray(np.rint(values / full * 65_535), np.uint16)
