"""The rule of ownership: a file is replaced only if a record shows that roadplane wrote it as it now is.

A record is a JSON file whose `format` starts with "roadplane-". Its `outputs` give each file's path, from
the record's folder, with its size and digest; its own `digest` shows whether it has been edited.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from roadplane.errors import FileError
from roadplane.files import PARTIAL, held_back, write_text, writing_to

Record = dict[str, Any]
# 0.1.0 kept no digests, but wrote a record after its files. Copying a folder can reverse that by a moment.
COPYING_SECONDS = 1


def read(path: Path) -> Record:
    """The record, or an empty one if the file is missing, damaged or someone else's."""
    damage = ValueError, LookupError, TypeError, AttributeError, RecursionError
    with suppress(OSError, *damage), path.open("rb") as file:
        head = file.read(4096)  # datasets keep JSON files of a gigabyte
        record: Record = json.loads(head + file.read()) if b'"roadplane-' in head else {}
        if record["format"] == "roadplane-run" and "digest" not in record:  # 0.1.0 did not list these
            record["outputs"] = {kind: {"file": f"{path.stem}.{kind}"} for kind in ("csv", "svg")}
        if all(isinstance(entry["file"], str) for entry in record.setdefault("outputs", {}).values()):
            return record
    return {}


def is_finished(record: Record, heading: Record) -> bool:
    """Whether the record is unedited, and of the work that `heading` describes: inputs, settings, code."""
    return heading.items() <= record.items() and record.get("digest") == seal(record)


def require_ours(path: Path, files: Iterable[str]) -> None:
    """Raise unless the record at `path`, and each of `files` from its folder, is absent or ours."""
    folder = os.path.dirname(path)  # noqa: PTH120
    present = [file for file in (path.name, *files) if os.path.lexists(os.path.join(folder, file))]  # noqa: PTH118
    record = read(path) if present else {}
    entries = {entry["file"]: entry for entry in record.get("outputs", {}).values()}
    for file in present:
        if file == path.name:
            known, intact = bool(record), "digest" not in record or record["digest"] == seal(record)
        else:
            known, intact = file in entries, file in entries and is_intact(path, entries[file])
        if not (known and intact):
            why = "has changed since roadplane wrote it" if known else "roadplane has no record of writing it"
            raise FileError(f"{Path(folder, file)}: {why}; choose another -o, or replace it with --force")


def wrote(file: Path) -> bool:
    """Whether the record beside a file shows it to be a result, as roadplane left it."""
    path = file.with_suffix(".json")
    entries = read(path).get("outputs", {}).values()
    return any(entry["file"] == file.name and is_intact(path, entry) for entry in entries)


def is_intact(path: Path, entry: dict[str, Any]) -> bool:
    """Whether one of the outputs of the record at `path` is as it was written."""
    with suppress(OSError):
        if "digest" in entry:
            return bool(digest(path.parent / entry["file"]) == entry["digest"])
        status = (path.parent / entry["file"]).stat()
        in_time = status.st_mtime <= path.stat().st_mtime + COPYING_SECONDS
        return bool(in_time and entry.get("bytes", status.st_size) == status.st_size)
    return False


@contextmanager
def recording(path: Path, record: Record) -> Iterator[None]:
    """List each file that `atomic_write` makes within among the record's outputs, and write the record.

    Old files go first and new ones come last, so that a kill leaves no file that the record does not show.
    """
    with held_back() as held:
        yield
        outputs = record.setdefault("outputs", {})
        keys = {entry["file"]: key for key, entry in outputs.items()}
        for target, partial in held.items():
            file = "/".join(target.parts[len(path.parts) - 1 :])
            entry = outputs.setdefault(keys.get(file, file), {"file": file})
            entry |= {"bytes": os.path.getsize(partial), "digest": digest(partial)}  # noqa: PTH202
        record["digest"] = seal(record)
        # One key a line: easy to read, and several times quicker than json's own indenting.
        lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in record.items())
        files = list(held)
        write_text(path, f"{{\n{lines}\n}}\n")
        with writing_to(path):
            for target in files:
                target.unlink(missing_ok=True)
            for target in (path, *files):
                os.replace(held[target], target)  # noqa: PTH105
                del held[target]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only run in a folder. One made for this and left empty is removed."""
    if folder.exists() and not folder.is_dir():
        raise FileError(f"{folder}: is a file, but -o takes a folder")
    with ExitStack() as stack:
        is_new = not folder.exists()
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                if sys.platform == "win32":
                    from filelock import FileLock

                    stack.enter_context(FileLock(folder / ".roadplane.lock", timeout=0))
                else:  # importing filelock would add a tenth to the time that one scan takes
                    import fcntl

                    stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, TimeoutError):
                raise FileError(f"{folder}: another run is working there; wait, or use another -o") from None
        try:
            yield
        finally:
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


def remove_partial_files(folder: Path) -> None:
    """Remove what killed writers left. Only the run that holds the lock may."""
    with suppress(OSError):
        for name in filter(PARTIAL.fullmatch, os.listdir(folder)):  # noqa: PTH208
            (folder / name).unlink()


def digest(*paths: Path | str) -> str:
    state = xxh3_64()
    for path in paths:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            while block := file.read(1 << 16):
                state.update(block)
    return state.hexdigest()


def digest_of(value: object) -> str:
    return xxh3_64(json.dumps(value, sort_keys=True).encode()).hexdigest()


def seal(record: Record) -> str:
    return digest_of(record | {"digest": 0, "time_ms": 0})  # without the time, so that two runs give the same
