"""PNG pictures of a result. They need no display, and leave pyplot and its state alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from PIL import Image

from roadplane.config import METRES_PER_UNIT
from roadplane.detection import Labelling
from roadplane.display.colours import LABEL_COLOURS, LABEL_NAMES, Colour, label_colours
from roadplane.display.levelling import bounds, level, spread
from roadplane.errors import FileError
from roadplane.files import atomic_write
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD

DPI = 110
TITLE_LENGTH = 60  # letters, which leave room for the legend
PANEL_WIDTH = 12.0  # inches, as are the four below
PROFILE_HEIGHT = 1.6
LEFT, RIGHT, GAP = 0.8, 0.3, 0.7
PANEL_SHAPES = (0.35, 0.8)  # the least and most height for the bird's-eye view's width
PROFILE_HEADROOM = 3.0  # m shown above the highest ground: a car, a person and a little more
# The ground goes on top, so that a tree or a roof does not hide it.
DRAWING_ORDER = (NON_GROUND, OTHER_GROUND, ROAD)


def save(
    path: Path,
    points: NDArray[Any],
    result: Labelling,
    title: str = "",
    image: Path | None = None,
    projection: NDArray[Any] | None = None,
    unit: str = "m",
) -> None:
    """Write `draw`'s picture as a PNG."""
    write(Path(path), draw(points, result, title, image, projection, unit))


def write(path: Path, figure: Figure) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=figure.dpi)


def draw(
    points: NDArray[Any],
    result: Labelling,
    title: str = "",
    image: Path | None = None,
    projection: NDArray[Any] | None = None,
    unit: str = "m",
) -> Figure:
    """A bird's-eye view and a side profile of the labelled points, which are in `unit`.

    Given a camera's `image` and the 3×4 `projection` from the scan's frame, in metres, to its pixels, the
    labels are drawn over the image too.
    """
    drawn = spread(len(points))
    points, labels = points[drawn, :3], result.labels[drawn]
    levelled = level(points, result.plane, unit)
    low, high = bounds(levelled)
    shape = float(np.clip((high[1] - low[1]) / (high[0] - low[0]), *PANEL_SHAPES))
    heights = [PANEL_WIDTH * shape, PROFILE_HEIGHT]
    if image is None or projection is None:
        figure, (above, side) = stack(heights)
    else:
        photo = _read_image(image)
        figure, (camera, above, side) = stack([PANEL_WIDTH * min(photo.height / photo.width, 1), *heights])
        _overlay(camera, photo, projection, points * METRES_PER_UNIT[unit], labels)
    birds_eye(above, levelled, label_colours(labels))
    above.set_title("From above", loc="left", fontsize=10)
    side_profile(side, levelled, labels, above.get_xlim())
    heading(figure, title, result)
    return figure


def stack(heights: list[float]) -> tuple[Figure, list[Axes]]:
    """A figure with panels of these heights in inches, from the top down, and room for a heading."""
    width, height = LEFT + PANEL_WIDTH + RIGHT, sum(heights) + GAP * (len(heights) + 1)
    figure = Figure(figsize=(width, height), dpi=DPI, facecolor="white")
    bottoms = height - np.cumsum(np.add(heights, GAP)) - 0.15
    return figure, [
        figure.add_axes((LEFT / width, bottom / height, PANEL_WIDTH / width, panel / height))
        for bottom, panel in zip(bottoms, heights, strict=True)
    ]


def heading(figure: Figure, title: str, result: Labelling) -> None:
    """The title, and a legend with each class's share of the valid points."""
    width, height = figure.get_size_inches()
    middle = 1 - 0.3 / height
    # A long path keeps its end, which tells scans apart.
    title = title if len(title) <= TITLE_LENGTH else f"…{title[1 - TITLE_LENGTH :]}"
    glyphs = get_font(findfont(FontProperties())).get_charmap()
    title = "".join(letter if ord(letter) in glyphs else "?" for letter in title)
    figure.text(LEFT / width, middle, title, fontsize=13, va="center", parse_math=False, usetex=False)
    names = {label: LABEL_NAMES[label] for label in reversed(DRAWING_ORDER)}
    if result.road_score is None and not np.any(result.labels == OTHER_GROUND):
        names = {ROAD: "ground", NON_GROUND: LABEL_NAMES[NON_GROUND]}
    valid = result.labels[result.labels != INVALID]
    entries = {f"{name} {np.mean(valid == label):.0%}": LABEL_COLOURS[label] for label, name in names.items()}
    figure.legend(
        handles=legend_handles(entries),
        loc="center right",
        bbox_to_anchor=(1 - RIGHT / width, middle),
        ncols=len(entries),
        frameon=False,
        borderaxespad=0,
        handletextpad=0.1,
        columnspacing=1,
    )


def legend_handles(colours: Mapping[str, Colour]) -> list[Artist]:
    """For `legend(handles=...)`: a dot for each name, as of `colours.ERROR_COLOURS`."""
    return [
        Line2D([], [], linestyle="", marker="o", color=_fractions(colour), label=name)
        for name, colour in colours.items()
    ]


def birds_eye(axes: Axes, levelled: NDArray[Any], colours: NDArray[np.uint8]) -> None:
    """Draw points from `levelling.level` from above, to scale, filling the axes.

    `colours` is (N, 3) from a small palette. The colours that lie lowest go on top, so that a tree or a
    roof does not hide the ground.
    """
    (left, bottom, _), (right, top, _) = bounds(levelled)
    shape = axes.bbox.height / axes.bbox.width
    half = 0.53 * max(right - left, (top - bottom) / shape)
    x, y = (left + right) / 2, (bottom + top) / 2
    axes.set(xlim=(x - half, x + half), ylim=(y - shape * half, y + shape * half), aspect="equal", ylabel="m")

    seen = np.isfinite(levelled).all(axis=1)
    levelled, colours = levelled[seen], colours[seen]
    _, firsts, group = np.unique(
        colours @ np.array([1 << 16, 1 << 8, 1]), return_index=True, return_inverse=True
    )
    mean_heights = np.bincount(group, levelled[:, 2]) / np.bincount(group)
    for index in np.argsort(-mean_heights):
        _dots(axes, levelled[group == index, :2], colours[firsts[index]], _dot_size(axes, len(levelled)))


def side_profile(
    axes: Axes, levelled: NDArray[Any], labels: NDArray[np.uint8], span: tuple[float, float]
) -> None:
    """Draw heights above the plane along its first axis, over `span`."""
    within = (levelled[:, 0] > span[0]) & (levelled[:, 0] < span[1])
    for label in DRAWING_ORDER:
        colour = np.array(LABEL_COLOURS[label])
        faded = (colour + 255) / 2 if label == NON_GROUND else colour
        _dots(axes, levelled[within & (labels == label), ::2], faded, _dot_size(axes, len(levelled)))
    axes.axhline(0, color="black", linewidth=0.7, linestyle="--")
    low, high = bounds(levelled[within & ((labels == ROAD) | (labels == OTHER_GROUND))])[:, 2]
    axes.set(xlim=span, ylim=(min(low, 0) - 0.3, max(high, 0) + PROFILE_HEADROOM), xlabel="m", ylabel="m")
    axes.set_title("From the side; the dashed line is the plane", loc="left", fontsize=10)


def _overlay(
    axes: Axes, photo: Image.Image, projection: NDArray[Any], points: NDArray[Any], labels: NDArray[np.uint8]
) -> None:
    axes.imshow(photo)
    axes.autoscale(False)
    for label in DRAWING_ORDER:
        rays = points[labels == label] @ projection[:, :3].T + projection[:, 3]
        rays = rays[rays[:, 2] > 0]
        _dots(axes, rays[:, :2] / rays[:, 2:], LABEL_COLOURS[label], 1.2 if label == NON_GROUND else 2.0)
    axes.set_axis_off()
    axes.set_title("From the camera", loc="left", fontsize=10)


def _read_image(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise FileError(
            f"{path}: cannot read the image: {getattr(error, 'strerror', '') or error}"
        ) from error


def _dots(axes: Axes, places: NDArray[Any], colour: Any, size: float) -> None:
    # One line of markers draws many times faster than a scatter plot.
    axes.plot(
        *places.T, linestyle="", marker="o", markersize=size, markeredgewidth=0, color=_fractions(colour)
    )


def _dot_size(axes: Axes, count: int) -> float:
    """In typographic points: larger for a sparse scan or a wide panel."""
    return float(np.clip(0.35 * axes.bbox.width / np.sqrt(count + 1), 0.8, 2.5))


def _fractions(colour: Any) -> tuple[float, float, float]:
    red, green, blue = colour
    return red / 255, green / 255, blue / 255
