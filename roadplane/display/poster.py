"""The demo's picture: a street in perspective, above its side profile."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from roadplane.detection import Labelling
from roadplane.display import pictures
from roadplane.display.colours import BOX_COLOURS, FREE_COLOUR, KIND_COLOURS, shaded_label_colours
from roadplane.display.drawing import prepare
from roadplane.files import atomic_write

PALETTE_SIZE = 256  # colours, which look the same as all of them in a far smaller file
VIEW_HEIGHT = 5.6  # inches
EYE, TARGET = np.array([-15.0, -16.0, 17.0]), np.array([3.0, 2.5, 0.0])  # m from the foot of the sensor
HALF_WIDTH = 0.7  # of the view, at unit distance from the eye
NEAREST = 1.0  # m from the eye
DOT_AREA = 85.0  # square typographic points, for a dot a metre away
PROFILE_SPAN = (-30.0, 40.0)  # m
PROFILE_WIDTH = 8.0  # m each side of the sensor; beyond, house fronts would hide the street


def save(path: Path, points: NDArray[Any], result: Labelling, title: str) -> None:
    """Write the PNG of a street scanned from a vehicle that faces x, in metres."""
    drawn = BytesIO()
    _draw(points, result, title).savefig(drawn, format="png", dpi=pictures.DPI)
    picture = Image.open(drawn).convert("RGB")
    # The classes keep their exact colours, which a fitted palette alone would shift.
    exact = [(255, 255, 255), FREE_COLOUR, *BOX_COLOURS, *KIND_COLOURS.values()]
    exact += [(grey, grey, grey) for grey in range(62, 222, 10)]
    palette = picture.quantize(PALETTE_SIZE - len(exact), Image.Quantize.MAXCOVERAGE)
    fitted = (palette.getpalette() or [])[: 3 * (PALETTE_SIZE - len(exact))]
    palette.putpalette([*(value for colour in exact for value in colour), *fitted])
    with atomic_write(path) as file:
        picture.quantize(palette=palette, dither=Image.Dither.NONE).save(file, format="png")


def _draw(points: NDArray[Any], result: Labelling, title: str) -> Figure:
    drawing = prepare(points, result)
    figure, (view, side) = pictures.stack([VIEW_HEIGHT, pictures.PROFILE_HEIGHT])
    _perspective(view, drawing.points, shaded_label_colours(drawing.kinds, drawing.height) / 255)
    pictures.shapes(view, drawing, lambda points: _from_the_eye(points)[0])
    pictures.side_profile(side, drawing, PROFILE_SPAN, (-PROFILE_WIDTH, PROFILE_WIDTH))
    pictures.heading(figure, title, drawing)
    return figure


def _from_the_eye(levelled: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Places in the view, and their metres ahead."""
    forward = (TARGET - EYE) / np.linalg.norm(TARGET - EYE)
    right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
    seen = (levelled - EYE) @ np.array([right, np.cross(right, forward), forward]).T
    depth = np.where(seen[..., 2] > NEAREST, seen[..., 2], np.nan)
    return seen[..., :2] / depth[..., None], depth


def _perspective(axes: Axes, levelled: NDArray[Any], colours: NDArray[Any]) -> None:
    places, depth = _from_the_eye(levelled)
    order = np.argsort(-depth)[: np.isfinite(depth).sum()]
    x, y = places[order].T
    axes.scatter(x, y, s=DOT_AREA / depth[order], c=colours[order], linewidths=0)
    half_height = HALF_WIDTH * axes.bbox.height / axes.bbox.width
    axes.set(xlim=(-HALF_WIDTH, HALF_WIDTH), ylim=(-half_height, half_height), xticks=[], yticks=[])
