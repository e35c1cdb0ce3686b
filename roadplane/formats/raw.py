"""Files of bare records: KITTI's .bin, nuScenes' .pcd.bin and, given their columns, any other."""

import math
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError, FileError
from roadplane.files import atomic_write
from roadplane.formats import suffix
from roadplane.formats.reading import PAGE_BYTES, bytes_left, opened, read_records
from roadplane.formats.records import fits_float32, scan_columns, write_records
from roadplane.scan import AXES, Scan, Source, check_count, from_records

KITTI = np.dtype([(name, "<f4") for name in (*AXES, "intensity")])
NUSCENES = np.dtype([(name, "<f4") for name in (*AXES, "intensity", "ring")])

_SAMPLE_FLOATS = 2520  # a whole number of points at each of the widths
_MOST_SAMPLES = 400  # bounds the search through a file of empty returns
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\r\n"
_WIDTHS = (3, 4, 5, 6, 7, 8, 9, 10)  # floats a point that a file is tested for
_NEARLY = 0.8  # a width fits if it explains this much of what the best width does
_CHANCE = 40  # over a sample's length: more than chance lets a wrong width explain
_SMOOTH = 0.02  # the most that squared steps from point to point may be, of those from column to column
_ONE_DIRECTION = 0.87  # cosine of 30°, wider than the angle between interleaved beams
_MOST_BEAMS, _NUSCENES_BEAMS = 1024, 32
# Slopes of KITTI's beams. The car itself breaks the rings under the first. Published frames end under the
# second, such as the DPCP paper's 5/153, so there only a whole number of disk blocks marks a cut.
_BROKEN_BEAM, _LOW_BEAM, _BLOCK_BYTES = -0.39, -0.3, 512
_FULL_RING, _LAST_RINGS = 1600, 10_000  # points
# Sizes that a coordinate has in any unit. Three in four random bit patterns fall outside.
_SMALLEST, _LARGEST = 1e-12, 1e11
_MOST_IMPLAUSIBLE = 0.15  # share of a sample
_HINT = "name a point's values with --columns, as in x,y,z,intensity,ring"


def read(path: Path, columns: np.dtype[Any] | None = None) -> Scan:
    with opened(path, "raw point") as file:
        size, named = bytes_left(file), suffix(path)
        record = columns if columns is not None else _layout(_sample(file, size), named)
        count, extra = divmod(size, record.itemsize)
        if extra:
            raise DataError(
                f"cut short, or in another layout: {size:,} bytes are not a whole number of "
                f"{record.itemsize}-byte points; for another layout, {_HINT}"
            )
        check_count(count)
        records = read_records(file, record, count)
        if columns is None:  # the usual case, and on the hot path: no search for names
            floats = records.view("<f4").reshape(count, -1)
            require_last_ring(floats, size)
            if record is NUSCENES:
                _require_whole_turn(floats)
            fields = {name: records[name] for name in (record.names or ())[3:]}
            return Scan(floats[:, :3], fields, Source(named, layout=record))
        scan = from_records(records, named, record)
        _check_plausible(scan.points[:: 1 + count // _SAMPLE_FLOATS])
        return scan


def write(path: Path, scan: Scan) -> None:
    """Write KITTI's or nuScenes' layout, as the name says. A missing intensity or ring is zero."""
    record = NUSCENES if suffix(path) == ".pcd.bin" else KITTI
    columns = scan_columns(scan)
    if lost := [name for name in columns if name not in (record.names or ())]:
        raise FileError(f"{path}: this format has no room for {', '.join(lost)}; use .pcd, .ply or .npy")
    if not fits_float32(scan.points, scan.unit):
        raise FileError(f"{path}: its float32 would round these coordinates; use .pcd, .ply or .npy")
    zeros = np.zeros(len(scan.points), np.float32)
    with atomic_write(path) as file:
        write_records(file, {"intensity": zeros, "ring": zeros} | columns, record)


def write_like(path: Path, scan: Scan) -> None:
    assert scan.source is not None
    with atomic_write(path) as file:
        write_records(file, scan_columns(scan, own_names=True), scan.source.layout)


def require_last_ring(floats: NDArray[Any], size: int) -> None:
    """KITTI's files go down from the top beam, each ring anticlockwise from ahead, so a cut one shows."""
    (x, y, z), (*last, last_z) = floats[0, :3].tolist(), floats[-1, :3].tolist()
    starts_so = 0 <= y < x and 0.03 < z / math.hypot(x, y) < 0.05
    lowest = _LOW_BEAM if size % _BLOCK_BYTES else _BROKEN_BEAM
    if not (starts_so and last_z > lowest * math.hypot(*last)):
        return
    tail = floats[-_LAST_RINGS:]
    turns = np.arctan2(tail[:, 1], tail[:, 0]) / (2 * np.pi) % 1
    *above, ring = np.split(turns, np.flatnonzero(np.diff(turns) < -0.5) + 1)[-4:]
    # In a crop, or a scan without its ground, rings are not full, or thin out from one to the next.
    if len(above) < 3 or min(map(len, above)) < _FULL_RING:
        return
    before = max(np.count_nonzero(whole <= ring[-1]) for whole in above)
    if len(ring) > 0.85 * before and before < 0.9 * min(map(len, above)):
        raise DataError("cut short: it stops partway round a ring; to read it so, give --columns")


def _require_whole_turn(floats: NDArray[np.float32]) -> None:
    """nuScenes' files have every beam of each firing in turn. A cut one ends amid one, or with a page."""
    rings, beams = floats[:, 4], _NUSCENES_BEAMS
    is_suspect = len(rings) >= beams**2 and (len(rings) % beams or floats.nbytes % PAGE_BYTES == 0)
    if not (is_suspect and np.array_equal(rings, np.arange(len(rings)) % beams)):
        return
    x, y, *_ = floats[np.hypot(floats[:, 0], floats[:, 1]) > 2].T  # empty returns lie about the origin
    if not np.histogram(np.arctan2(y, x), 36, (-np.pi, np.pi))[0].all():
        raise DataError("cut short: it stops partway round its sweep; to read it so, give --columns")


def _sample(file: BufferedReader, size: int) -> NDArray[np.float32]:
    """The first run of floats that is not mostly empty returns, or else the last run."""
    floats = np.empty(0, np.float32)
    for _ in range(min(size // (4 * _SAMPLE_FLOATS), _MOST_SAMPLES) or 1):
        data = file.read(4 * _SAMPLE_FLOATS)
        if len(data) > 32 and not data[:256].translate(None, _TEXT_BYTES):
            raise DataError("holds text, not the raw point data that its name says")
        floats = np.frombuffer(data, "<f4", len(data) // 4)
        if np.count_nonzero(np.isfinite(floats) & (floats != 0)) > len(floats) / 2:
            break
    file.seek(0)
    return floats


def _layout(floats: NDArray[np.float32], named: str) -> np.dtype[Any]:
    """Tell the layout from the values, since neither a file's name nor its size can be trusted to."""
    _check_plausible(floats)
    record = NUSCENES if named == ".pcd.bin" else KITTI
    floats = np.where(np.isfinite(floats), floats, 0)
    signed = np.arcsinh(floats)  # so that far points do not decide alone
    if _repeats(signed, 2):
        raise DataError("seems to hold 2 floats a point, as from a 2D scanner, which sees no surface")
    if _repeats(signed, record.itemsize // 4):
        return record
    if _has_rings(floats):
        record = NUSCENES
    expected = record.itemsize // 4
    shares = _column_shares(signed)
    best = max(shares.values())
    if shares[expected] < _NEARLY * best - _CHANCE / max(len(floats), 1):
        width = next(width for width, share in shares.items() if share >= _NEARLY * best)
        if width != 2 * expected or not _halves_agree(floats, expected):
            raise DataError(f"seems to hold {width} floats a point, not {expected}; {_HINT}")
    return record


def _repeats(signed: NDArray[np.float32], width: int) -> bool:
    """Whether values are far nearer to those `width` before them than to their neighbours.

    That holds along a scanner's ring, and spares most files the dearer tests.
    """
    along, across = signed[width:] - signed[:-width], signed[1:] - signed[:-1]
    return len(signed) == _SAMPLE_FLOATS and bool(along @ along < _SMOOTH * (across @ across))


def _halves_agree(floats: NDArray[np.float32], width: int) -> bool:
    """Whether every other point could lie in the direction of the one before, or is an empty return.

    Dual returns and interleaved beams alternate so, which looks like one record of twice the width.
    """
    pairs = floats[: len(floats) // (2 * width) * 2 * width].reshape(-1, 2, width)[:, :, :3].astype(float)
    lengths = np.linalg.norm(pairs, axis=2).prod(axis=1)
    apart = (pairs[:, 0] * pairs[:, 1]).sum(axis=1) < _ONE_DIRECTION * lengths
    return bool(np.count_nonzero(apart) <= (1 - _NEARLY) * np.count_nonzero(lengths))


def _column_shares(signed: NDArray[np.float32]) -> dict[int, float]:
    """For each width, the share of the values' variance that their columns explain.

    At the right width each column is one quantity, with its own sign and size. A wrong width mixes them.
    """
    if not signed.any():
        return dict.fromkeys(_WIDTHS, 0.0)
    values = np.zeros((2, _SAMPLE_FLOATS), np.float32)
    values[:, : len(signed)] = [feature - feature.mean() for feature in (signed, np.abs(signed))]
    total = float(np.vdot(values, values)) * len(signed) or 1.0
    ones = np.ones(_SAMPLE_FLOATS, np.float32)
    sums = {width: ones[: _SAMPLE_FLOATS // width] @ values.reshape(2, -1, width) for width in _WIDTHS}
    return {width: width * float(np.vdot(column, column)) / total for width, column in sums.items()}


def _has_rings(floats: NDArray[np.float32]) -> bool:
    """Whether every fifth float is a beam's number. At any other width but ten, some are coordinates."""
    points = floats[: len(floats) // 5 * 5].reshape(-1, 5)
    if len(points) < 4 or not _is_beam(points[:, 4]).all():
        return False
    return bool(np.count_nonzero(~_is_beam(points[:, :3])) > len(points) / 8)


def _is_beam(values: NDArray[np.float32]) -> NDArray[np.bool_]:
    return np.asarray((values == np.rint(values)) & (values >= 0) & (values < _MOST_BEAMS))


def _check_plausible(values: NDArray[Any]) -> None:
    with np.errstate(invalid="ignore"):  # arbitrary bytes include signalling NaNs
        size = np.abs(values)
        odd = ((size < _SMALLEST) & (size > 0)) | ((size > _LARGEST) & (size < np.inf))
    if np.count_nonzero(odd) > _MOST_IMPLAUSIBLE * values.size:
        raise DataError(f"not a point cloud, or in another layout: its values are not coordinates; {_HINT}")
