"""Giving each scan a folder and a name in the output that no other scan has, in this run or an earlier one.

Names are compared without regard to letter case, as macOS and Windows compare them.
"""

import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, count
from pathlib import Path

from roadplane.batch import ownership
from roadplane.batch.frames import Drive
from roadplane.batch.outputs import FOLDERS

RUN_NAME = "planes"  # the run's own files are planes.csv, planes.json and planes.svg
Owner = tuple[tuple[str, str | None], str | int]  # a scan's folder or bag and topic; its file or index


def place(drives: list[Drive], output: Path) -> Iterator[tuple[str, list[str]]]:
    """Each drive's folder below `output`, and its scans' names. It keeps the folder that it had, or else gets
    the plainest in which its names are free and no other drive wants them, whatever the order of the inputs.
    """
    owners: dict[str, dict[str, Owner | Path | None]] = {}
    rivals: dict[str, list[Counter[str]]] = defaultdict(list)
    demand = cache(lambda folder: Counter(stem for own in rivals[folder] for stem in own))

    def owner(folder: str, name: str) -> Owner | None:
        if (known := owners.get(folder.casefold())) is None:
            known = owners[folder.casefold()] = {} if folder else {RUN_NAME: (("", None), RUN_NAME)}
            known |= {path.stem.casefold(): path for path in (output / folder).glob("*.json")} | known
        if isinstance(who := known.get(name.casefold()), Path):  # a record is read only once it matters
            who = known[name.casefold()] = stored_owner(who)
        return who

    stems = [Counter(frame.stem.casefold() for frame in drive.frames) for drive in drives]
    for drive, own in zip(drives, stems, strict=True):
        for folder in {folder.casefold() for folder in folders(drive)}:
            rivals[folder].append(own)
    for drive, own in zip(drives, stems, strict=True):
        source, names = (str(drive.path), drive.topic), []
        held = {f: {who[0] for s in own if s != RUN_NAME and (who := owner(f, s))} for f in folders(drive)}
        had = (f for f in held if held[f] == {source})
        free = (f for f in held if not held[f] and all(demand(f.casefold())[s] == 1 for s in own))
        folder = next(chain(had, free, reversed(held)))
        for frame in drive.frames:  # a.bin and a.pcd share a stem, and go by their whole names
            me, stem = (source, frame.member), frame.stem
            whole = str(frame.member) if frame.index is None else stem
            plain = [stem] if own[stem.casefold()] == 1 or owner(folder, stem) == me else []
            options = chain(plain, [whole], (f"{whole}-{number}" for number in count(2)))
            names.append(next(name for name in options if owner(folder, name) in (None, me)))
            owners[folder.casefold()][names[-1].casefold()] = me
        yield folder, names


def folders(drive: Drive) -> Iterator[str]:
    """Ever more of the end of the drive's path: "", "00", "sequences/00". A bag always has a folder."""
    parts = [f"{part}_" if part.casefold() in FOLDERS.values() else part for part in drive.home.parts[1:]]
    depth = drive.depth
    if drive.topic is not None:
        parts[-1] = parts[-1] if drive.path.is_dir() else drive.path.stem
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
