"""From the files, folders and bags that a user names to the scans in them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from roadplane import formats
from roadplane.batch import ownership
from roadplane.batch.frames import Drive, Frame
from roadplane.batch.settings import RunSettings
from roadplane.datasets import kitti
from roadplane.errors import FileError
from roadplane.formats.escaping import printable

# What datasets keep beside scans, under suffixes that scans have too.
# The patterns are compiled on first use, so that a run on one file does not wait for them.
OTHER_FOLDERS = (
    r"(?i)oxts|calib(ration)?|planes|(data_)?poses|labels?(_\d+)?|voxels|lidarseg|panoptic|radar_.*"
    r"|(.*_)?gt_database.*|imagesets|sick_points"
)
OTHER_FILES = (
    r"(?i).*_(lidarseg|panoptic)\.bin|planes\.csv|(poses|oxts|calib_\w+_to_)[^.]*\.(txt|csv)"
    r"|(annotations|city_SE3_.*)\.feather|.*_ground_height_surface_.*"
)
HIDING, TEXT_SUFFIXES = (".", "__MACOSX"), (".txt", ".csv", ".tsv", ".asc")
BESIDE, HIDDEN = "a dataset's labels, poses or other sensors", "hidden"
RESULTS = "roadplane's own results, or in the output folder"
POINT_ROW = rb"""(?im)^[ \t]*("?[-+]?(\d*[.,]?\d+(e[-+]?\d+)?|nan)"?([,;| \t]+|\r?$)){3}"""
SNIFF_BYTES = 4096  # passes any title and header

PassedOver = dict[str, tuple[int, str]]
"""For each reason, how many files it applies to, and the first."""


def find_frames(inputs: Sequence[Path], settings: RunSettings) -> list[Frame]:
    """Every scan of the inputs that the settings select, in order. Raises if none can be loaded."""
    frames = [frame for drive in find_drives(inputs, settings, {}) for frame in drive.frames]
    if all(frame.problem for frame in frames):
        raise FileError(f"{frames[0]}: {frames[0].problem}")
    return frames


def find_drives(inputs: Sequence[Path], settings: RunSettings, passed: PassedOver) -> list[Drive]:
    """The selected scans, each once, grouped by folder or bag. A bad input becomes a frame that says why."""
    merged: dict[tuple[Path, str | None], Drive] = {}
    for path in inputs:
        for drive in drives_of(path, settings, passed):
            first = merged.setdefault((drive.path, drive.topic), drive)
            if first is not drive:
                first.frames.extend(drive.frames)
    drives = []
    for drive in merged.values():
        # A shell's * can name one folder's scans many times over, so look for repeats only once it is whole.
        frames = list({frame.member: frame for frame in drive.frames}.values())
        good = timed([frame for frame in frames if not frame.problem])
        frames = good[settings.selection()] + [frame for frame in frames if frame.problem]
        if frames:
            drives.append(replace(drive, frames=frames, whole=good))
    if not drives:
        most = max(len(drive.frames) for drive in merged.values())
        raise FileError(f"{inputs[0]}: frames {settings.frames} selects no scan of 0 to {most - 1}")
    return drives


def drives_of(path: Path, settings: RunSettings, passed: PassedOver) -> list[Drive]:
    try:
        if formats.is_bag(path):
            return list(bag_drives(path, settings))
        if not path.is_dir():
            return [Drive(real(path.parent), [Frame(str(path))])]
        drives = list(search(path, settings, passed, with_results=False))
        if not drives and RESULTS in passed:  # a folder of nothing else was named for their sake
            del passed[RESULTS]
            drives = list(search(path, settings, {}, with_results=True))
    except OSError as error:
        return [failed(path, f"cannot read {error.filename}: {error.strerror}")]
    if not drives:
        return [failed(path, "; ".join(["holds no scan", *reasons(passed)]))]
    # Several drives keep, in the output, the folders in which their paths differ.
    shared = len(os.path.commonprefix([drive.home.parts for drive in drives]))  # noqa: RUF071
    return [replace(drive, depth=len(drive.home.parts) - shared) for drive in drives]


def reasons(passed: PassedOver) -> list[str]:
    return [f"{n:,} ({printable(first)}{', ...' * (n > 1)}): {why}" for why, (n, first) in passed.items()]


def search(root: Path, settings: RunSettings, passed: PassedOver, with_results: bool) -> Iterator[Drive]:
    """The drives in a folder and below it, in the order of their names."""

    def pass_over(reason: str, path: str, count: int = 1) -> None:
        before, first = passed.get(reason, (0, path))
        passed.update({reason: (before + count, first)} if count else {})

    seen, results, output = {real(root)}, set[str](), real(Path(settings.output))
    for top, below, names in os.walk(root, True, lambda e: pass_over("cannot be read", e.filename), True):
        folder = Path(top)
        if formats.is_bag(folder):
            below.clear()
            yield from bag_drives(folder, settings)
            continue
        listed, below[:] = sorted(sorted(below), key=formats.natural_order), []
        for name in listed:
            path = folder / name
            is_output = name == "roadplane-out" or (real(path) == output and not kitti.drive_folder(path))
            is_copy = name == kitti.SCAN_FOLDERS[1] and kitti.SCAN_FOLDERS[0] in listed  # a cropped one
            is_beside = is_copy or re.fullmatch(OTHER_FOLDERS, name)
            causes = {HIDDEN: name.startswith(HIDING), RESULTS: is_output, BESIDE: is_beside}
            if reason := next(filter(causes.get, causes), None):
                pass_over(reason, str(path), sum(len(files) for _, _, files in os.walk(path)))
            elif real(path) not in seen:  # links can make a loop
                seen.add(real(path))
                below.append(name)
        for name in () if with_results else names:
            if name.endswith(".json") and (record := ownership.read(folder / name)):
                files = name, *(entry["file"] for entry in record["outputs"].values())
                results.update(str(folder / file) for file in files)
        prefix, frames, bags = str(folder / "_")[:-1], [], list[Drive]()
        for file in (prefix + name for name in sorted(sorted(names), key=formats.natural_order)):
            if reason := RESULTS if file in results else why_no_scan(file, file[len(prefix) :]):
                pass_over(reason, file)
            elif file.lower().endswith(formats.BAG_SUFFIXES):
                bags += bag_drives(Path(file), settings)
            else:
                frames.append(Frame(file))
        yield from [Drive(real(folder), frames)] * bool(frames) + bags


def why_no_scan(file: str, name: str) -> str | None:
    if name.startswith(HIDING) or re.fullmatch(OTHER_FILES, name):
        return HIDDEN if name.startswith(HIDING) else BESIDE
    if not (name := name.lower()).endswith(formats.SUFFIXES + formats.BAG_SUFFIXES):
        return formats.PACKETS if name.endswith(formats.PACKET_SUFFIXES) else "not of a point cloud format"
    # Notes and lists share the text suffixes. A numbered file is a scan, so that a damaged one is reported.
    if name.endswith(TEXT_SUFFIXES) and re.match(r"\D*$|calib|times", name) and Path(file).is_file():
        with suppress(OSError), Path(file).open("rb") as text:
            if not re.search(POINT_ROW, text.read(SNIFF_BYTES).replace(b"\0", b"")):
                return "text with no row of points"
    return None


def bag_drives(path: Path, settings: RunSettings) -> Iterator[Drive]:
    from roadplane.formats.bag import Bag

    for wanted in str(settings.topic).split(","):
        try:
            with Bag(path) as bag:
                times = bag.timestamps(topic := bag.choose_topic(wanted or None))
            yield Drive(real(path), [Frame(str(path), t / 1e9, topic, n) for n, t in enumerate(times)], topic)
        except FileError as error:
            yield failed(path, str(error).removeprefix(f"{path}: "))


def failed(path: Path, problem: str) -> Drive:
    return Drive(real(path), [Frame(str(path), problem=problem)])


def timed(frames: list[Frame]) -> list[Frame]:
    """Give the scans of one folder the times that its KITTI layout has for their numbers."""
    seconds = kitti.read_timestamps(frames[0].path.parent) if frames and frames[0].index is None else {}
    return [Frame(f.file, seconds.get(int(f.stem))) if seconds and f.stem.isdecimal() else f for f in frames]


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))
