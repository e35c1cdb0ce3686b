"""PNG pictures of a result. They need no display, and leave pyplot and its state alone."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray
from PIL import Image

from roadplane.detection import Labelling
from roadplane.display.colours import (
    BOX_COLOURS,
    EDGE_COLOUR,
    FREE_COLOUR,
    KIND_COLOURS,
    ON_ROAD,
    Colour,
    label_colours,
)
from roadplane.display.drawing import Drawing, prepare
from roadplane.display.levelling import bounds
from roadplane.errors import FileError
from roadplane.files import atomic_write
from roadplane.labels import NON_GROUND, OTHER_GROUND, ROAD

DPI = 110
TITLE_LENGTH = 80  # letters
HEADING = 0.3  # inches more than a gap, for the title above the legend
PANEL_WIDTH = 12.0  # inches, as are the four below
PROFILE_HEIGHT = 1.6
LEFT, RIGHT, GAP = 0.8, 0.3, 0.8
PANEL_SHAPES = (0.35, 0.8)  # the least and most height for the bird's-eye view's width
PROFILE_HEADROOM = 3.0  # m shown above the highest ground: a car, a person and a little more
# The ground goes on top, so that a tree or a roof does not hide it.
DRAWING_ORDER = (NON_GROUND, OTHER_GROUND, ROAD)
EDGE_STYLE: dict[str, Any] = {"color": np.divide(EDGE_COLOUR, 255), "linewidth": 1.3}
SENSOR_STYLE: dict[str, Any] = {
    "linestyle": "",
    "marker": "X",
    "markersize": 10,
    "color": "black",
    "markeredgecolor": "white",
}


def save(path: Path, *arguments: Any, **options: Any) -> None:
    """Write as a PNG what `draw` makes of the other arguments."""
    write(Path(path), draw(*arguments, **options))


def write(path: Path, figure: Figure) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=figure.dpi)


def draw(
    points: NDArray[Any],
    result: Labelling,
    title: str = "",
    image: Path | None = None,
    projection: NDArray[Any] | None = None,
    unit: str | None = None,
) -> Figure:
    """A bird's-eye view and a side profile of the labelled points, which are in `unit`.

    Given a camera's `image` and the 3×4 `projection` from the scan's frame, in metres, to its pixels, the
    labels are drawn over the image too.
    """
    drawing = prepare(points, result, unit)
    low, high = bounds(drawing.points)
    shape = float(np.clip((high[1] - low[1]) / (high[0] - low[0]), *PANEL_SHAPES))
    heights = [PANEL_WIDTH * shape, PROFILE_HEIGHT]
    if image is None or projection is None:
        figure, (above, side) = stack(heights)
    else:
        photo = _read_image(image)
        figure, (camera, above, side) = stack([PANEL_WIDTH * min(photo.height / photo.width, 1), *heights])
        # From the drawing's axes back to the scan's frame, in metres.
        back = np.eye(4)
        back[:3] = np.column_stack([*result.plane.axes(), drawing.foot])
        _overlay(camera, photo, projection @ back, drawing)
    birds_eye(above, drawing.points, label_colours(drawing.kinds))
    shapes(above, drawing, lambda points: points[..., :2])
    if drawing.sensor is not None:
        above.plot(0, 0, **SENSOR_STYLE)
    above.set(xlabel=drawing.axis_names[0], ylabel=drawing.axis_names[1])
    above.set_title("From above", loc="left", fontsize=10)
    side_profile(side, drawing, above.get_xlim(), above.get_ylim())
    heading(figure, title, drawing)
    return figure


def stack(heights: list[float]) -> tuple[Figure, list[Axes]]:
    """A figure with panels of these heights in inches, from the top down, and room for a heading."""
    width, height = LEFT + PANEL_WIDTH + RIGHT, sum(heights) + GAP * (len(heights) + 1) + HEADING
    figure = Figure(figsize=(width, height), dpi=DPI, facecolor="white")
    bottoms = height - np.cumsum(np.add(heights, GAP)) - 0.15 - HEADING
    return figure, [
        figure.add_axes((LEFT / width, bottom / height, PANEL_WIDTH / width, panel / height))
        for bottom, panel in zip(bottoms, heights, strict=True)
    ]


def heading(figure: Figure, title: str, drawing: Drawing) -> None:
    """The title, and a legend with each class's share of the valid points."""
    width, height = figure.get_size_inches()
    middle = 1 - 0.3 / height
    # A long path keeps its end, which tells scans apart.
    title = title if len(title) <= TITLE_LENGTH else f"…{title[1 - TITLE_LENGTH :]}"
    glyphs = get_font(findfont(FontProperties())).get_charmap()
    title = "".join(letter if ord(letter) in glyphs else "?" for letter in title)
    figure.text(LEFT / width, middle, title, fontsize=13, va="center", parse_math=False, usetex=False)
    shares = np.bincount(drawing.kinds, minlength=ON_ROAD + 1) / max(len(drawing.kinds), 1)
    handles = legend_handles(
        {f"{name} {shares[kind]:.1%}": KIND_COLOURS[kind] for kind, name in drawing.names.items()}
    )
    handles += [Line2D([], [], label="road's edge", **EDGE_STYLE)] if drawing.edges else []
    if drawing.boxes:
        handles.append(Patch(label="objects", fill=False, color=_fractions(BOX_COLOURS[min(drawing.boxes)])))
    handles += [Patch(label="free space", color=_fractions(FREE_COLOUR))] if len(drawing.free) else []
    handles += [Line2D([], [], label="sensor", **SENSOR_STYLE)] if drawing.sensor is not None else []
    figure.legend(
        handles=handles,
        loc="center left",
        bbox_to_anchor=(LEFT / width, middle - (HEADING + 0.05) / height),
        ncols=len(handles),
        frameon=False,
        borderaxespad=0,
        borderpad=0,
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.1,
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
    roof does not hide the ground; what stands on the road goes over all.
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
    mean_heights[(colours[firsts] == KIND_COLOURS[ON_ROAD]).all(axis=1)] = -np.inf
    for index in np.argsort(-mean_heights):
        _dots(axes, levelled[group == index, :2], colours[firsts[index]], _dot_size(axes, len(levelled)))


def shapes(axes: Axes, drawing: Drawing, seen: Callable[[NDArray[Any]], Any], **edge_style: Any) -> None:
    """Free space under the points, and boxes and edges over them. `seen` gives NaN for what is unseen."""
    tiles = seen(drawing.free)
    tiles = tiles[np.isfinite(tiles).all(axis=(1, 2))]
    axes.add_collection(PolyCollection(tiles, color=_fractions(FREE_COLOUR), lw=0.3, zorder=-1), False)
    for is_on, ends in drawing.boxes.items():
        lines = LineCollection(seen(ends), color=_fractions(BOX_COLOURS[is_on]), lw=1.1 if is_on else 0.7)
        axes.add_collection(lines, False).set_zorder(3)
    for line in drawing.edges:
        axes.plot(*seen(line).T, **EDGE_STYLE, **edge_style)


def side_profile(
    axes: Axes, drawing: Drawing, span: tuple[float, float], across: tuple[float, float]
) -> None:
    """Draw heights above the plane along its first axis, of the points within `span` and `across`."""
    x, y, _ = drawing.points.T
    within = (x > span[0]) & (x < span[1]) & (y > across[0]) & (y < across[1])
    for kind in (*DRAWING_ORDER, ON_ROAD):
        colour = np.array(KIND_COLOURS[kind])
        faded = (colour + 255) / 2 if kind == NON_GROUND else colour
        _dots(axes, drawing.points[within & (drawing.kinds == kind), ::2], faded, _dot_size(axes, len(x)))
    axes.axhline(0, color="black", linewidth=0.7, linestyle="--")
    low, high = bounds(drawing.points[within & drawing.ground])[:, 2]
    top = max(high, 0) + PROFILE_HEADROOM
    if drawing.sensor is not None:
        axes.plot(*drawing.sensor[::2], **SENSOR_STYLE)
        top = max(top, 1.15 * drawing.sensor[2])
    axes.set(xlim=span, ylim=(min(low, 0) - 0.3, top))
    axes.set(xlabel=drawing.axis_names[0], ylabel="over the plane (m)")
    axes.set_title("From the side; the dashed line is the plane", loc="left", fontsize=10)


def _overlay(axes: Axes, photo: Image.Image, projection: NDArray[Any], drawing: Drawing) -> None:
    def pixels(points: NDArray[Any]) -> NDArray[Any]:
        rays = points @ projection[:, :3].T + projection[:, 3]
        return np.asarray(rays[..., :2] / np.where(rays[..., 2:] > 0, rays[..., 2:], np.nan))

    axes.imshow(photo)
    axes.autoscale(False)
    for kind in (*DRAWING_ORDER, ON_ROAD):
        places = pixels(drawing.points[drawing.kinds == kind])
        _dots(axes, places, KIND_COLOURS[kind], 1.2 if kind == NON_GROUND else 2.0)
    # Free space and the other boxes would hide what the camera saw.
    fewer = replace(drawing, boxes={on: b for on, b in drawing.boxes.items() if on}, free=drawing.free[:0])
    shapes(axes, fewer, pixels, path_effects=[withStroke(linewidth=3, foreground="white")])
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
