"""Giving each scan a folder and a name in the output that no other scan has, in this run or an earlier one.

Names are compared without regard to letter case, as macOS and Windows compare them.
"""

import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from roadplane.batch import ownership
from roadplane.batch.discovery import home
from roadplane.batch.frames import Drive
from roadplane.batch.outputs import FOLDERS
from roadplane.errors import FileError

RUN_NAME = "planes"
"""The run's own files are planes.csv, planes.json and planes.svg."""

# The folder or bag of a scan, and its topic; then its file or its index.
Owner = tuple[tuple[str, str | None], str | int]


class Placement(NamedTuple):
    drive: Drive
    folder: str
    """Below the output folder, with / between its parts; empty for the output folder itself."""
    names: list[str]
    """One for each frame."""


class Register:
    """Who has which name: the records already in the output folder, and the scans placed so far."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.owners: dict[str, dict[str, Owner | Path | None]] = {}

    def owner(self, folder: str, name: str) -> Owner | None:
        if (known := self.owners.get(folder.casefold())) is None:
            known = {path.stem.casefold(): path for path in (self.output / folder).glob("*.json")}
            self.owners[folder.casefold()] = known
            known |= {} if folder else {RUN_NAME: (("", None), RUN_NAME)}
        if isinstance(who := known.get(name.casefold()), Path):  # a record is read only once it matters
            who = known[name.casefold()] = stored_owner(who)
        return who

    def drives_with(self, folder: str, stems: list[str]) -> set[tuple[str, str | None]]:
        """The drives that have any of these names in a folder."""
        return {who[0] for stem in stems if stem.casefold() != RUN_NAME and (who := self.owner(folder, stem))}

    def place(self, drive: Drive, folder: str, stems: list[str]) -> Placement:
        """Name a drive's scans by their stems, or by their whole names where a.bin and a.pcd share a stem."""
        shared = Counter(stem.casefold() for stem in stems)
        source, names = identity(drive), []
        for frame, stem in zip(drive.frames, stems, strict=True):
            me, whole = (source, frame.member), str(frame.member) if frame.index is None else stem
            plain = [stem] if shared[stem.casefold()] == 1 or self.owner(folder, stem) == me else []
            options = chain(plain, [whole], (f"{whole}-{number}" for number in count(2)))
            names.append(next(name for name in options if self.owner(folder, name) in (None, me)))
            self.owners[folder.casefold()][names[-1].casefold()] = me
        return Placement(drive, folder, names)


def place(drives: list[Drive], output: Path) -> list[Placement]:
    """Keep each drive in the folder it had, or else give it the plainest one in which its names are free."""
    register = Register(output)
    stems = [[frame.stem for frame in drive.frames] for drive in drives]
    placed: dict[int, Placement] = {}
    for index, drive in enumerate(drives):
        for folder in folders(drive):
            if register.drives_with(folder, stems[index]) == {identity(drive)}:
                placed[index] = register.place(drive, folder, stems[index])
                break

    # Drives that want one name in one folder all move on, so that the order of the inputs decides nothing.
    waiting = {index: folders(drive) for index, drive in enumerate(drives) if index not in placed}
    while waiting:
        wanted = {index: next(options) for index, options in waiting.items()}
        keys = {i: {f"{folder}/{stem}".casefold() for stem in stems[i]} for i, folder in wanted.items()}
        demand = Counter(chain.from_iterable(keys.values()))
        for index, folder in wanted.items():
            drive = drives[index]
            uncontested = all(demand[key] == 1 for key in keys[index])
            if uncontested and register.drives_with(folder, stems[index]) <= {identity(drive)}:
                placed[index] = register.place(drive, folder, stems[index])
                del waiting[index]
            elif folder == last_resort(drive):
                raise FileError(f"{output}: has no free name for the scans of {drive.path}; use another -o")
    return [placed[index] for index in range(len(drives))]


def folders(drive: Drive) -> Iterator[str]:
    """Ever more of the end of the drive's path: "", "00", "sequences/00". A bag always has a folder."""
    parts = [f"{part}_" if part.casefold() in FOLDERS.values() else part for part in home(drive).parts[1:]]
    depth = drive.depth
    if drive.topic is not None:
        parts[-1] = parts[-1] if drive.path.is_dir() else drive.path.stem
        depth = max(depth, 1)
        yield "/".join(parts[-depth:])
        parts[-1] += "_" + re.sub(r"\W+", "_", drive.topic).strip("_")
    for length in range(depth, len(parts) + 1):
        yield "/".join(parts[len(parts) - length :])
    yield last_resort(drive)


def last_resort(drive: Drive) -> str:
    return f"{drive.path.name}-{zlib.crc32(ascii(identity(drive)).encode()):08x}"


def identity(drive: Drive) -> tuple[str, str | None]:
    return str(drive.path), drive.topic


def stored_owner(path: Path) -> Owner | None:
    source = ownership.read(path).get("input")
    if not (isinstance(source, dict) and isinstance(source.get("path"), str)):
        return None
    if "topic" in source:
        return (source["path"], source["topic"]), source.get("index", 0)
    folder, name = os.path.split(source["path"])
    return (folder, None), name
