"""Writing files so that a reader never finds half of one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from roadplane.errors import FileError

PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial")
"""The name of a file that is still being written. Its group is the name that the file is to take."""
_held: ContextVar[dict[Path, str] | None] = ContextVar("held", default=None)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """An OSError within becomes a FileError that names `path`."""
    try:
        yield
    except OSError as error:
        raise FileError(f"{path}: cannot write: {error.strerror or error}") from error


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the name `path` only once the block has ended well."""
    # Plain strings, since a drive writes two files for each scan and pathlib is slow.
    folder, name = os.path.split(path)
    partial = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.partial")  # noqa: PTH118
    with writing_to(path):
        if not os.path.isdir(folder):  # noqa: PTH112
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "xb") as file:  # noqa: PTH123
                yield file
            if (held := _held.get()) is None:
                os.replace(partial, path)  # noqa: PTH105
            else:
                held[path] = partial
        except BaseException:
            Path(partial).unlink(missing_ok=True)
            raise


@contextmanager
def held_back() -> Iterator[dict[Path, str]]:
    """Within, `atomic_write` leaves each file under a hidden name, which the yielded dict gives by path.

    The caller takes out and renames those that it wants. The rest are removed.
    """
    held: dict[Path, str] = {}
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
        for partial in held.values():
            Path(partial).unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
