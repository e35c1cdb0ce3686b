"""Fields that a format cannot hold as they are: odd names, other types, several values a point.

Such a field is stored as plain columns that any program reads, and a note in the file's header lets
roadplane put it together again.
"""

import json
import math
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError

NOTE = "roadplane-field-v1 "
NUMBER_TYPES = ("f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
"""Those that PCD and LAS hold."""
# LAS allows a name 32 bytes, and a stem may gain two numbers. A lone "_" is padding in PCD.
_STEM_LENGTH = 24
_PLAIN_NAME = re.compile(r"(?!_$)\w{1,32}", re.ASCII)
_EXACT_IN_FLOAT64 = 2**53

Table = dict[str, NDArray[Any]]


def pack(
    columns: Table, types: Collection[str], *, rows: bool = False, reserved: Collection[str] = ()
) -> tuple[Table, list[str]]:
    """Columns of the given types ("f4", "u1"), and the notes that undo the changes.

    `rows` says that the format holds a row of values under one name. `reserved` names are not used.
    """
    packed: Table = {}
    notes = []
    for name, values in columns.items():
        stored, how = _storable(name, values, types)
        plain_shape = stored.ndim == 1 or (rows and stored.ndim == 2 and stored.shape[1] > 1)
        if how == "same" and plain_shape and _PLAIN_NAME.fullmatch(name) and name not in reserved:
            packed[name] = values
            continue
        stored = stored.reshape(len(stored), math.prod(stored.shape[1:]))
        stem = _free_stem(name, stored.shape[1], {*columns, *packed} - {name} | {*reserved})
        packed |= zip(_column_names(stem, stored.shape[1]), stored.T, strict=True)
        note = [name, values.dtype.newbyteorder("<").str, values.shape[1:], stem, stored.shape[1], how]
        notes.append(NOTE + json.dumps(note))
    return packed, notes


def unpack(columns: Table, comments: Iterable[str]) -> Table:
    """Undo `pack`. Where another program has changed the columns and kept a note, they stay as they are."""
    restored, used = {}, set()
    for comment in comments:
        if comment.startswith(NOTE):
            try:
                name, parts, values = _restore(columns, json.loads(comment.removeprefix(NOTE)))
            except (ValueError, TypeError, LookupError, RecursionError):
                continue
            restored[parts[0]] = (name, values)
            used |= {*parts[1:], name}
    kept = (name for name in columns if name in restored or name not in used)
    return dict(restored.get(name, (name, columns[name])) for name in kept)


def _storable(name: str, values: NDArray[Any], types: Collection[str]) -> tuple[NDArray[Any], str]:
    kind = values.dtype.str[1:]
    if kind in types:
        return values, "same"
    if values.dtype.hasobject or values.dtype.names:
        raise DataError(f"field {name!r} holds {values.dtype}, which no point cloud file can")
    if kind in ("b1", "f2"):
        return values.astype("u1" if kind == "b1" else "f4"), "cast"
    if kind in ("i8", "u8") and (np.abs(values.astype("f8")) < _EXACT_IN_FLOAT64).all():
        return values.astype("f8"), "cast"
    words = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))[..., np.newaxis]
    return words.view("u1" if values.itemsize % 4 else "<u4"), "bytes"


def _restore(columns: Table, note: list[Any]) -> tuple[str, list[str], NDArray[Any]]:
    name, kind, shape, stem, width, how = note
    parts = _column_names(stem, min(width, len(columns)))
    stored = np.stack([columns[part] for part in parts], axis=1)
    if how == "bytes":
        values = stored.astype(stored.dtype.newbyteorder("<"), order="C").view(kind)
    elif np.dtype(kind).kind in "biuf":
        values = stored.astype(kind)
    else:
        raise TypeError("only numbers are cast")
    return str(name), parts, values.reshape(len(stored), *shape)


def _column_names(stem: str, width: int) -> list[str]:
    return [stem] if width == 1 else [f"{stem}_{index}" for index in range(width)]


def _free_stem(name: str, width: int, taken: set[str]) -> str:
    base = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:_STEM_LENGTH] or "field"
    stem, number = base, 1
    while taken.intersection(_column_names(stem, width)):
        number += 1
        stem = f"{base}{number}"
    return stem
