"""Point cloud files, one module a format. A module is imported only when a file needs it."""

import errno
import importlib
import os
import re
from functools import partial
from os import PathLike
from pathlib import Path
from types import ModuleType

from roadplane.errors import FileError
from roadplane.formats.annotation import annotated as annotated
from roadplane.formats.columns import Columns as Columns
from roadplane.formats.columns import parse_columns
from roadplane.scan import Scan

# A longer suffix stands before any that it ends with.
_MODULES = {".pcd.bin": "raw", ".bin": "raw", ".pcd": "pcd", ".ply": "ply", ".las": "las", ".laz": "las"}
_MODULES |= {".npy": "npy", ".feather": "tables", ".parquet": "tables", ".e57": "e57", ".ptx": "ptx"}
_MODULES |= dict.fromkeys((".txt", ".xyz", ".csv", ".tsv", ".pts", ".asc"), "text")
_NEED_COLUMN_NAMES = ("raw", "npy", "text")

SUFFIXES = tuple(_MODULES)
"""Of files that hold one scan."""
READ_ONLY = (".e57", ".ptx")
BAG_SUFFIXES = (".bag", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
PACKET_SUFFIXES = (".pcap", ".pcapng", ".lvx", ".lvx2")
PACKETS = (
    "raw packets, not points; decode them to PCD files or a PointCloud2 topic with the sensor's own driver "
    "(velodyne_pointcloud, ouster-cli, Nebula, rslidar_sdk, Livox Viewer)"
)


def suffix(path: Path) -> str:
    """The one of SUFFIXES or BAG_SUFFIXES that ends the name in any letter case, or ""."""
    name = path.name.lower()
    return next((known for known in SUFFIXES + BAG_SUFFIXES if name.endswith(known)), "")


def stem(path: Path) -> str:
    """The name without its format's suffix: "00" for "00.pcd.bin", and for "00.copc.laz"."""
    name = path.name[: len(path.name) - len(suffix(path))]
    return name[:-5] if name[1:].lower().endswith(".copc") else name


def natural_order(name: str) -> str:
    """Puts scan2 before scan10. Not natsort, which puts either 1.5 before 1.25 or scan.10 before scan.2."""
    return re.sub(r"(?<![.\d])\d+|(?<=\D\.)\d+", lambda number: number[0].zfill(20), name.lower())


def is_bag(path: Path) -> bool:
    """Whether this is a bag file by its name, or the folder of a ROS 2 bag."""
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and any(suffix(f) in BAG_SUFFIXES for f in path.iterdir())
    return suffix(path) in BAG_SUFFIXES


def read(path: str | PathLike[str], columns: Columns | None = None) -> Scan:
    """Read one scan, with every point and field of the file, in order.

    `columns` names the values of a point where the file does not (raw, plain .npy, text), as in
    "x,y,z,intensity,ring". Formats that name their own fields ignore it.
    """
    path = Path(path)
    if not suffix(path) and not os.path.lexists(path):  # most likely a mistyped folder
        raise FileError(f"{path}: cannot read: {os.strerror(errno.ENOENT)}")
    module = _module(path)
    named = [parse_columns(columns)] if columns and _MODULES[suffix(path)] in _NEED_COLUMN_NAMES else []
    scan: Scan = module.read(path, *named)
    return scan


def write(path: str | PathLike[str], scan: Scan) -> None:
    """Write the scan's points and fields, atomically, in the format that the name says."""
    path = Path(path)
    if suffix(path) in READ_ONLY:
        raise FileError(f"{path}: roadplane does not write this format; use .las, .pcd or .ply")
    _module(path).write(path, scan)


def own_suffix(scan: Scan) -> str:
    """The suffix of the file that the scan came from; PCD's for a bag's frame, E57, PTX or an array."""
    return scan.source.suffix if scan.source else ".pcd"


def write_like(path: Path, scan: Scan) -> None:
    """Write a scan, or a subset of it, as its input was: the same format, columns and names."""
    module = _module(Path("scan" + own_suffix(scan)))
    getattr(module, "write_like", partial(module.write, own_names=True))(path, scan)


def _module(path: Path) -> ModuleType:
    known = suffix(path)
    if known in _MODULES:
        try:
            return importlib.import_module(f"roadplane.formats.{_MODULES[known]}")
        except ImportError as error:
            raise FileError(f"{path}: needs the formats extra: pip install 'roadplane[formats]'") from error
    if path.suffix.lower() in PACKET_SUFFIXES:
        raise FileError(f"{path}: holds {PACKETS}")
    if is_bag(path):
        raise FileError(f"{path}: is a bag of many scans; use `roadplane detect` or roadplane.formats.bag")
    if path.is_dir():
        raise FileError(f"{path}: is a folder, not a scan")
    raise FileError(f"{path}: not a known point cloud format; the suffixes are {', '.join(SUFFIXES)}")
