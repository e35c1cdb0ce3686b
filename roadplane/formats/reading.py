"""What every reader does: name the file in each refusal, and believe no header before checking it."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError, FileError, RoadplaneError
from roadplane.formats.escaping import one_line
from roadplane.scan import check_count

MAX_HEADER_BYTES = 1 << 20  # real headers have a few hundred
PAGE_BYTES = 4096  # a full disk or a killed writer leaves whole ones
_TAIL_BYTES, _TAIL_ROWS = 1 << 16, 500
_NUMBERS = rb"[-+\d.,;|eE \t]+"

# First bytes that give a mislabelled file away. Four or more each, so that no raw scan has them by chance.
_SIGNATURES = {
    "PLY": (b"ply\n", b"ply\r"),
    "PCD": (b"# .PCD", b"VERSION 0.", b"VERSION ."),
    "LAS": (b"LASF",),
    "NumPy": (b"\x93NUMPY",),
    "ROS bag": (b"#ROSBAG",),
    "MCAP": (b"\x89MCAP",),
    "SQLite": (b"SQLite format",),
    "Arrow": (b"ARROW1", b"PAR1"),
    "E57": (b"ASTM-E57",),
    "ESRI grid": (b"ncols", b"NCOLS"),
    "PNG": (b"\x89PNG",),
    "JPEG": (b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1"),
    "PDF": (b"%PDF-",),
    "ZIP": (b"PK\x03\x04",),
    "gzip": (b"\x1f\x8b\x08\x00", b"\x1f\x8b\x08\x08"),
    "HTML": (b"<!DOCTYPE", b"<!doctype", b"<html"),
    "Git LFS pointer": (b"version https://git-lfs",),
}


@contextmanager
def opened(path: Path, kind: str) -> Iterator[BufferedReader]:
    """Open a file that should hold `kind` data. A DataError within becomes a FileError that names it."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise DataError("is a folder" if stat.S_ISDIR(status.st_mode) else "is not a regular file")
        if status.st_size == 0:
            raise DataError("the file is empty")
        with path.open("rb") as file:
            head = file.read(32)
            for other, signatures in _SIGNATURES.items():
                if other != kind and head.startswith(signatures):
                    raise DataError(f"holds {other} data, not the {kind} data that its name says")
            file.seek(0)
            yield file
    except OSError as error:
        raise FileError(f"{path}: cannot read: {error.strerror or error}") from error
    except DataError as error:
        raise FileError(f"{path}: {error}") from error


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """Libraries meet damage with errors of every kind, even Rust's panics, which are no Exception."""
    try:
        yield
    except (RoadplaneError, ImportError, KeyboardInterrupt, SystemExit):
        raise
    except MemoryError as error:
        raise DataError("there is not enough memory for what it claims to hold") from error
    except BaseException as error:
        if isinstance(error, OSError) and error.errno:
            raise DataError(f"cannot read: {error.strerror}") from error
        raise DataError(f"cut short, damaged or not of its format: {one_line(error)}") from error


def bytes_left(file: BufferedReader) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()


def check_length(count: int, point_bytes: int, available: int, *, limited: bool = True) -> None:
    """Refuse a header's claim of `count` points before anything is allocated for them."""
    if count * point_bytes > available:
        room = max(available, 0) // point_bytes
        raise DataError(f"cut short: the header claims {count:,} points, but the file has room for {room:,}")
    check_count(count if limited else 0)


def more_than_claimed(count: int) -> DataError:
    return DataError(f"holds more data than the {count:,} points that its header claims")


def read_records(file: BufferedReader, record: np.dtype[Any], count: int) -> NDArray[Any]:
    check_length(count, record.itemsize, bytes_left(file))
    buffer = np.empty(count * record.itemsize, np.uint8)
    check_length(count, record.itemsize, file.readinto(buffer.data))
    return buffer.view(record)


def require_last_number_whole(file: BufferedReader, decimal: str = ".") -> None:
    """Refuse text that stops, with no line end, on a number with fewer decimals than the rows above it,
    or just where a disk's page ends.
    """
    file.seek(max((size := file.seek(0, os.SEEK_END)) - _TAIL_BYTES, 0))
    *above, last = re.split(rb"[\r\n]+", file.read())[1:] or [b""]
    above = [line for line in above[-_TAIL_ROWS:] if re.fullmatch(_NUMBERS, line) and not line.isdigit()]
    if len(above) < 10 or not re.fullmatch(_NUMBERS, last):
        return
    ending = re.compile(re.escape(decimal.encode()) + rb"\d{0,40}(?:[eE][-+]?\d{0,4})?$|$")
    *lengths, length = (len(ending.findall(line.rstrip())[0]) for line in (*above, last))
    # A writer that drops trailing zeros gives a number a little shorter now and then.
    if length < min(lengths) - (0 if min(lengths) == max(lengths) else 3) or size % PAGE_BYTES == 0:
        shown = last.decode()[-30:]
        raise DataError(f"cut short in its last number, {shown!r}; if that is whole, add a line end after it")


def header_lines(file: BufferedReader, kind: str) -> Iterator[str]:
    """The lines of a text header that are not blank. The caller stops at the last; running out is a fault."""
    while line := file.readline(max(0, MAX_HEADER_BYTES - file.tell())):
        text = line.decode("utf-8-sig", "replace").strip(" \t\r\n\0")
        if "\r" in text[:80] and text[:80].isascii():
            raise DataError("its lines end in a bare carriage return; save it with LF or CRLF line ends")
        if text.strip():
            yield text
    raise DataError(f"cut short or not a {kind} file: its header has no end")


def whole_number(word: str, what: str) -> int:
    if not (word.isascii() and word.isdecimal() and len(word) < 20):
        raise DataError(f"the header's {what} is {word[:20]!r}, not a count")
    return int(word)
