"""Values over a drive as an SVG chart. Importing matplotlib would take as long as hundreds of scans."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Pixels.
LEFT, RIGHT, TOP, BOTTOM = 80, 24, 36, 44
WIDTH, PANEL_HEIGHT = 800, 130
LINE, MEDIAN, GRID, GAP = "#1f6fb2", "#d9730d", "#e2e2e2", "#f6c9c9"
STROKE = 'stroke-width="1.5" stroke-linecap="round" stroke-linejoin="round"'


class Series(NamedTuple):
    title: str
    values: NDArray[np.float64]
    """One for each scan; NaN where it has none."""
    median: float


def svg(panels: Sequence[Series]) -> str:
    """One panel a series, above each other, each with its median dashed and its gaps shaded."""
    width, height = LEFT + WIDTH + RIGHT, len(panels) * (TOP + PANEL_HEIGHT) + BOTTOM
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for row, series in enumerate(panels):
        top = TOP + row * (TOP + PANEL_HEIGHT)
        parts += [f'<g transform="translate({LEFT} {top})">', *panel(series, row == len(panels) - 1), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def panel(series: Series, with_x_axis: bool) -> Iterator[str]:
    values, count = series.values, len(series.values)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = max((high - low) * 0.08, 0.005)
    low, high = low - margin, high + margin

    def x(scan: float) -> str:
        return f"{(scan + 0.5) / count * WIDTH:.1f}"

    def y(value: float) -> str:
        return f"{(high - value) / (high - low) * PANEL_HEIGHT:.1f}"

    yield f'<text y="-8" font-weight="bold">{series.title}</text>'
    for tick in ticks(low, high, 5):
        yield f'<path d="M0 {y(tick)}h{WIDTH}" stroke="{GRID}"/>'
        yield f'<text x="-6" y="{y(tick)}" dy="4" text-anchor="end">{tick + 0.0:.10g}</text>'

    # A column of pixels shows the least and greatest of its scans, so no spike is lost in a long drive.
    starts = np.arange(0, count, math.ceil(count / WIDTH))
    ends = np.append(starts[1:], count)
    least, most = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    gaps = np.isnan(np.minimum.reduceat(values, starts))
    line, pen = "", "M"
    for start, end, bottom, top, gap in zip(
        *(a.tolist() for a in (starts, ends, least, most, gaps)), strict=True
    ):
        if gap:
            span = (end - start) / count * WIDTH
            yield f'<rect x="{x(start - 0.5)}" width="{span:.1f}" height="{PANEL_HEIGHT}" fill="{GAP}"/>'
        if math.isnan(bottom):
            pen = "M"
        else:
            line += f"{pen}{x((start + end - 1) / 2)} {y(bottom)}V{y(top)}"
            pen = "L"
    yield f'<path d="{line}" fill="none" stroke="{LINE}" {STROKE}/>'
    yield f'<path d="M0 {y(series.median)}h{WIDTH}" stroke="{MEDIAN}" stroke-dasharray="6 4"/>'
    median = round(series.median, 3) + 0.0  # never -0
    yield f'<text x="{WIDTH}" y="-8" text-anchor="end" fill="{MEDIAN}">median {median:.3f}</text>'
    yield f'<rect width="{WIDTH}" height="{PANEL_HEIGHT}" fill="none" stroke="gray"/>'
    if with_x_axis:
        for tick in ticks(0, count - 0.5, min(10, count - 0.5)):
            yield f'<text x="{x(tick)}" y="{PANEL_HEIGHT + 16}" text-anchor="middle">{tick:.0f}</text>'
        caption = "row of planes.csv" + (" (shaded: no value)" if gaps.any() else "")
        yield f'<text x="{WIDTH / 2}" y="{PANEL_HEIGHT + 34}" text-anchor="middle">{caption}</text>'


def ticks(low: float, high: float, most: float) -> list[float]:
    """Round values from `low` to `high`, at most `most` steps apart in all."""
    step = round_step((high - low) / most)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is `least` or more."""
    decade = 10.0 ** math.floor(math.log10(least))
    return next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least)
