"""A colour for each point. The classes use Okabe and Ito's palette, which colour-blind readers tell apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD

Colour = tuple[int, int, int]

LABEL_NAMES = {ROAD: "road", OTHER_GROUND: "other ground", NON_GROUND: "non-ground", INVALID: "invalid"}
LABEL_COLOURS: dict[int, Colour] = {
    ROAD: (0, 114, 178),
    OTHER_GROUND: (230, 159, 0),
    NON_GROUND: (150, 150, 150),
    INVALID: (0, 0, 0),
}

# In pictures and the viewer only: non-ground that stands on the road, or is a hole in it.
ON_ROAD = 3
KIND_NAMES = {ROAD: "road", OTHER_GROUND: "other ground", ON_ROAD: "on the road", NON_GROUND: "non-ground"}
KIND_COLOURS = LABEL_COLOURS | {ON_ROAD: (200, 0, 40)}
EDGE_COLOUR = (0, 0, 0)
BOX_COLOURS = (110, 70, 160), (110, 0, 25)  # off the road, and on it
FREE_COLOUR = (200, 236, 220)

ERROR_COLOURS: dict[str, Colour] = {
    "correctly rejected": (190, 190, 190),
    "missed": (240, 200, 30),
    "falsely found": (200, 60, 0),
    "correctly found": (0, 114, 178),
    "not scored": (90, 90, 90),
}

# Metres above the ground, and the colour there. Lightness rises with height, and half of the scale goes to
# the first 30 cm, where a kerb or a low obstacle differs from the ground.
HEIGHT_SCALE: dict[float, Colour] = {
    -0.3: (68, 1, 84),
    0.0: (59, 82, 139),
    0.3: (33, 145, 140),
    1.5: (94, 201, 98),
    4.0: (253, 231, 37),
}

# The road score, and the colour there. Doubt is dark.
SCORE_SCALE: dict[float, Colour] = {
    0.0: LABEL_COLOURS[OTHER_GROUND],
    0.25: (170, 90, 20),
    0.5: (50, 10, 50),
    0.75: (40, 50, 140),
    1.0: (40, 150, 220),
}
UNSCORED = (205, 205, 205)

# Metres above the ground, and how much darker or lighter non-ground is there.
SHADES = {0.0: 0.45, 1.5: 0.85, 6.0: 1.25}

_BY_LABEL = np.zeros((256, 3), np.uint8)
_BY_LABEL[list(KIND_COLOURS)] = list(KIND_COLOURS.values())


def label_colours(labels: NDArray[Any]) -> NDArray[np.uint8]:
    """(N, 3) red, green and blue for `Labelling.labels`, or `Drawing.kinds`."""
    return _BY_LABEL.take(labels, axis=0)


def shaded_label_colours(labels: NDArray[Any], height: NDArray[Any]) -> NDArray[np.uint8]:
    """`label_colours` for a view in perspective, where flat grey would merge a car with the wall behind."""
    shade = np.where(labels == NON_GROUND, np.interp(height, list(SHADES), list(SHADES.values())), 1)
    return np.asarray(label_colours(labels) * np.nan_to_num(shade, nan=1)[:, None], dtype=np.uint8)


def height_colours(height: NDArray[Any]) -> NDArray[np.uint8]:
    """(N, 3) colours for metres above the ground, on one scale for every scan. NaN is an invalid point."""
    return _along(HEIGHT_SCALE, height, LABEL_COLOURS[INVALID])


def score_colours(scores: NDArray[Any]) -> NDArray[np.uint8]:
    """(N, 3) colours for road scores. NaN is a point that has none."""
    return _along(SCORE_SCALE, scores, UNSCORED)


def _along(scale: dict[float, Colour], values: NDArray[Any], missing: Colour) -> NDArray[np.uint8]:
    channels = zip(*scale.values(), strict=True)
    colours = np.stack([np.interp(values, list(scale), channel) for channel in channels], axis=-1)
    colours[np.isnan(values)] = missing
    return np.asarray(colours.round(), dtype=np.uint8)


def error_colours(
    found: NDArray[np.bool_], truth: NDArray[np.bool_], scored: NDArray[np.bool_] | None = None
) -> NDArray[np.uint8]:
    """(N, 3) colours from `ERROR_COLOURS` for a mask against the true one."""
    outcome = 2 * found + truth
    if scored is not None:
        outcome[~scored] = list(ERROR_COLOURS).index("not scored")
    return np.array(list(ERROR_COLOURS.values()), np.uint8).take(outcome, axis=0)
