"""Adding a result to a scan's fields without losing any of the input's, and the note that marks it."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from roadplane.config import UNITS
from roadplane.names import free_name
from roadplane.scan import Scan

NOTE = "roadplane-scan-v1 "
_NOTED = ("added", "unit", "stamp", "frame_id")


def annotated(scan: Scan, new: Mapping[str, NDArray[Any]], *, is_result: bool = False) -> Scan:
    """Add fields. One of the input's with the same name becomes `input_<name>`.

    A result's fields are marked as roadplane's, and take the place of any that were marked before.
    """
    taken = {*scan.fields, *new}
    fields = {
        free_name(f"input_{n}", taken) if n in new or (is_result and n == "road_score") else n: values
        for n, values in scan.fields.items()
        if n not in scan.added or not (is_result or n in new)
    }
    added = tuple(new) if is_result else tuple(name for name in scan.added if name not in new)
    return replace(scan, fields=fields | dict(new), added=added)


def with_result(
    scan: Scan,
    labels: NDArray[Any],
    height: NDArray[Any],
    road_score: NDArray[Any] | None,
    colours: NDArray[Any] | None = None,
    objects: NDArray[Any] | None = None,
) -> Scan:
    """The scan with the fields of a saved result. `colours` is (N, 3)."""
    given = {"label": labels, "height": height, "road_score": road_score, "object": objects}
    fields = {name: values for name, values in given.items() if values is not None}
    if colours is not None:
        fields |= zip(("red", "green", "blue"), colours.T, strict=True)
    return annotated(scan, fields, is_result=True)


def notes_of(scan: Scan) -> list[str]:
    """What the scan states that its format has no place for."""
    stated = {key: value for key in _NOTED if (value := getattr(scan, key))}
    return [NOTE + json.dumps(stated)] if stated else []


def noted(scan: Scan, comments: Iterable[str]) -> Scan:
    """Undo `notes_of`. Where another program has changed the fields and kept the note, it is void."""
    for comment in comments:
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            stated: Any = json.loads(comment[len(NOTE) :]) if comment.startswith(NOTE) else {}
            added = tuple(stated.get("added", ()))
            if stated and {*added} <= {*scan.fields} and stated.get("unit", "m") in UNITS:
                return replace(scan, **{key: stated.get(key) for key in _NOTED[1:]}, added=added)
    return scan
