"""Where a scan is. Small enough to list by the million, and to send to a worker in place of its points."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from roadplane import formats
from roadplane.datasets import kitti
from roadplane.errors import FileError
from roadplane.formats.escaping import printable
from roadplane.scan import Scan


@dataclass(frozen=True, slots=True)
class Frame:
    file: str
    """As the user named it. A string takes a quarter of a Path's memory."""
    timestamp: float | None = None
    topic: str | None = None
    index: int | None = None
    """Which of the topic's messages, where `file` is a bag."""
    problem: str | None = None
    """Why `file`, a folder or a bag, gave no scans. Loading reports it, as for any bad scan."""

    def __str__(self) -> str:
        name = printable(self.file)
        return name if self.index is None else f"{name}#{self.index}"

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def stem(self) -> str:
        return formats.stem(self.path) if self.index is None else f"{self.index:06d}"

    @property
    def member(self) -> str | int:
        """What tells it from the other scans of its drive."""
        return os.path.basename(self.file) if self.index is None else self.index  # noqa: PTH119

    def under(self, start: str) -> "Frame":
        """The same scan, for a process that works in another folder than `start`."""
        return replace(self, file=os.path.join(start, self.file))  # noqa: PTH118

    def stamp(self) -> list[int]:
        if self.topic is None:
            return stamp(self.file)
        from roadplane.formats import bag

        with suppress(OSError):
            return stamp(*bag.files_of(self.path))
        return []

    def load(self, columns: formats.Columns | None = None) -> Scan:
        if self.problem:
            raise FileError(f"{self.file}: {self.problem}")
        if self.topic is None or self.index is None:
            return formats.read(self.file, columns)
        from roadplane.formats import bag

        return bag.read(self.path, self.topic, self.index)


@dataclass(frozen=True)
class Drive:
    """The scans of one folder, or of one topic of a bag, in order."""

    path: Path
    """Absolute, with links followed, so that it is the same however the user named it."""
    frames: list[Frame]
    topic: str | None = None
    depth: int = 0
    """How many of its last folders' names set it apart from the other drives in the same input."""
    whole: Sequence[Frame] = ()
    """Its scans before any were selected, which is what a pose file counts."""

    @property
    def home(self) -> Path:
        """Its path without the folders that every KITTI drive has."""
        return kitti.drive_folder(self.path) or self.path

    @property
    def name(self) -> str:
        return self.home.stem if self.home.is_file() else self.home.name


def stamp(*files: Path | str) -> list[int]:
    """Changes whenever a file does, even by a copy that keeps size and date. Empty if one is missing."""
    with suppress(OSError):
        numbers = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in map(os.stat, files)]
        return [sum(column) for column in zip(*numbers, strict=True)]
    return []
