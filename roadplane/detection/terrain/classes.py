"""What a survey's own ASPRS classes say of its ground."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import NoGroundError
from roadplane.scan import Scan

# Ground; its key points, in LAS before 1.4; and road surface.
GROUND = (2, 8, 11)
# Vegetation, buildings, wires and their towers, bridge decks, and other things overhead.
THINGS = (3, 4, 5, 6, 13, 14, 15, 16, 17, 19)
BRIDGE_DECK, DECK = 17, 2
NO_GROUND_CLASS = "no ground: --classes trust needs points of class 2, and it has none"


class Marks(NamedTuple):
    barred: NDArray[np.uint8] | None = None
    """Not 0 for the points that cannot be ground: `DECK` for a bridge's."""
    is_whole: bool = False
    """Whether all the others are."""

    def of(self, rows: Any) -> "Marks":
        return self if self.barred is None else self._replace(barred=self.barred[rows])


def barred_by(classes: NDArray[Any], use: str) -> NDArray[np.uint8]:
    """`use` is the setting `classes`."""
    if use == "trust":
        return np.isin(classes, GROUND, invert=True).view(np.uint8)
    by_class = np.zeros(256, np.uint8)
    if use == "respect":
        by_class[list(THINGS)], by_class[BRIDGE_DECK] = 1, DECK
    return np.asarray(by_class[classes.astype(np.uint8, copy=False)])


def marks_of(scan: Scan, use: str) -> Marks:
    """Outside LAS, a field of that name may hold any scheme's numbers, and counts only if it is trusted."""
    classes = scan.fields.get("classification")
    is_las = scan.source and scan.source.suffix in (".las", ".laz")
    if use == "trust":
        if classes is None or classes.ndim != 1 or (barred := barred_by(classes, use)).all():
            raise NoGroundError(NO_GROUND_CLASS)
        return Marks(barred, is_whole=True)
    return Marks(barred_by(classes, use)) if is_las and classes is not None else Marks()
