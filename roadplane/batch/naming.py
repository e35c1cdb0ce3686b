"""Giving each scan a folder and a name in the output that no other scan has, in this run or an earlier one.

Names are compared without regard to letter case, as macOS and Windows compare them.
"""

import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, count
from pathlib import Path

from roadplane.batch import ownership
from roadplane.batch.frames import Drive
from roadplane.batch.outputs import FOLDERS

RUN_NAME = "planes"  # the run's own files are planes.csv, planes.json and planes.svg

Source = tuple[str, str | None]  # a folder, or a bag and a topic
Owner = tuple[Source, str | int]  # and a scan's file or index there


class Owners:
    """Whose each name in the output is: by the records there, and by what this run has given out."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.by_folder: dict[str, dict[str, Owner | Path | None]] = {}

    def of(self, folder: str, name: str) -> Owner | None:
        names, key = self.names_in(folder), name.casefold()
        owner = names.get(key)
        if isinstance(owner, Path):  # a record is read only once it matters
            owner = names[key] = stored_owner(owner)
        return owner

    def give(self, folder: str, name: str, owner: Owner) -> None:
        self.names_in(folder)[name.casefold()] = owner

    def names_in(self, folder: str) -> dict[str, Owner | Path | None]:
        key = folder.casefold()
        if key not in self.by_folder:
            records = (self.output / folder).glob("*.json")
            self.by_folder[key] = {path.stem.casefold(): path for path in records}
            if not folder:
                self.by_folder[key][RUN_NAME] = ("", None), RUN_NAME
        return self.by_folder[key]


def place(drives: list[Drive], output: Path) -> Iterator[tuple[str, list[str]]]:
    """Each drive's folder below `output`, and its scans' names, whatever the order of the inputs."""
    owners = Owners(output)
    stems = [Counter(frame.stem.casefold() for frame in drive.frames) for drive in drives]
    suitors: dict[str, list[Counter[str]]] = defaultdict(list)
    for drive, own in zip(drives, stems, strict=True):
        for folder in {folder.casefold() for folder in folders(drive)}:
            suitors[folder].append(own)

    @cache
    def contested(folder: str) -> set[str]:
        """The stems that more than one drive might put there."""
        wanted = Counter(stem for own in suitors[folder.casefold()] for stem in own)
        return {stem for stem, drives in wanted.items() if drives > 1}

    for drive, own in zip(drives, stems, strict=True):
        folder = choose_folder(drive, own, owners, contested)
        yield folder, list(choose_names(drive, own, owners, folder))


def choose_folder(
    drive: Drive, stems: Counter[str], owners: Owners, contested: Callable[[str], set[str]]
) -> str:
    """The one that it had, or else the plainest in which its names are free and no other drive wants them."""
    holders: dict[str, set[Source]] = {}
    for folder in folders(drive):
        found = (owners.of(folder, stem) for stem in stems if stem != RUN_NAME)
        holders[folder] = {owner[0] for owner in found if owner}
    had = (folder for folder in holders if holders[folder] == {(str(drive.path), drive.topic)})
    free = (folder for folder in holders if not holders[folder] and contested(folder).isdisjoint(stems))
    return next(chain(had, free, reversed(holders)))


def choose_names(drive: Drive, stems: Counter[str], owners: Owners, folder: str) -> Iterator[str]:
    """Each scan's stem if it can be. a.bin and a.pcd share one, and go by their whole names."""
    for frame in drive.frames:
        me, stem = ((str(drive.path), drive.topic), frame.member), frame.stem
        whole = str(frame.member) if frame.index is None else stem
        plain = [stem] if stems[stem.casefold()] == 1 or owners.of(folder, stem) == me else []
        options = chain(plain, [whole], (f"{whole}-{number}" for number in count(2)))
        name = next(option for option in options if owners.of(folder, option) in (None, me))
        owners.give(folder, name, me)
        yield name


def folders(drive: Drive) -> Iterator[str]:
    """Ever more of the end of the drive's path: "", "00", "sequences/00". A bag always has a folder."""
    parts = [*drive.home.parts[1:-1], drive.name] if drive.name else []
    parts = [f"{part}_" if part.casefold() in FOLDERS.values() else part for part in parts]
    depth = drive.depth
    if drive.topic is not None:
        depth = max(depth, 1)
        yield "/".join(parts[-depth:])
        parts[-1] += "_" + re.sub(r"\W+", "_", drive.topic).strip("_")
    for length in range(depth, len(parts) + 1):
        yield "/".join(parts[len(parts) - length :])
    yield f"{drive.path.name}-{zlib.crc32(ascii((str(drive.path), drive.topic)).encode()):08x}"


def stored_owner(path: Path) -> Owner | None:
    source = ownership.read(path).get("input")
    if not (isinstance(source, dict) and isinstance(source.get("path"), str)):
        return None
    if "topic" in source:
        return (source["path"], source["topic"]), source.get("index", 0)
    folder, name = os.path.split(source["path"])
    return (folder, None), name
