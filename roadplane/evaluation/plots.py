"""A run's plots, and each frame's picture of the methods side by side."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from roadplane.display import colours, levelling, pictures
from roadplane.evaluation import figures, scores
from roadplane.evaluation.curves import FALSE_RATES, RECALLS
from roadplane.evaluation.measuring import pooled
from roadplane.evaluation.names import title
from roadplane.evaluation.scoring import Detail
from roadplane.evaluation.summary import Summary
from roadplane.formats.escaping import printable
from roadplane.geometry import Plane

PANELS_ACROSS = 3
PANEL_INCHES = 4.6
# Rates are drawn from this near 0 and 1, on scales that spread out the corner where good methods differ.
NEAREST = 1e-4
LOGIT_TICKS = (0.1, 0.5, 0.9, 0.99, 0.999, 0.9999)


class Curve(NamedTuple):
    heading: str
    across: str = "false positive rate"
    up: str = "true positive rate"
    counts: str = "ground_ranges"
    """The array of `Measure` that gives a method's own labels as one point."""


CURVES = {
    "roc": Curve("ROC of the plane's residual"),
    "precision_recall": Curve("Precision and recall of the plane's residual", "recall", "precision"),
    "road_roc": Curve("ROC of the road score", counts="road_ranges"),
}
Lines = dict[str, dict[tuple[str, str], tuple[NDArray[Any], NDArray[Any]]]]
"""By panel, then by method and SWEPT or OWN: x and y."""
SWEPT, OWN = "curve", "own labels"


def lines(summary: Summary, name: str) -> Lines:
    """One of CURVES, for each listed frame and for the mean. Each method's own labels are one point."""
    if not any(name in totals.sums for totals in summary.methods.values()):
        return {}
    sets = {
        frame: {method: measure.arrays for method, measure in scored.measures.items()}
        for frame, scored in summary.listed.items()
    }
    counts, is_roc = CURVES[name].counts, name != "precision_recall"
    if summary.frames > 1:
        sets[f"mean of {summary.frames} frames"] = {
            method: {key: mean for key in (name, counts) if (mean := totals.curve(key)) is not None}
            for method, totals in summary.methods.items()
        }
    found: Lines = {panel: {} for panel in sets}
    for panel, by_method in sets.items():
        for method, arrays in by_method.items():
            if name in arrays:
                found[panel][method, SWEPT] = FALSE_RATES if is_roc else RECALLS, arrays[name]
            if counts in arrays:
                own = pooled(arrays[counts])
                x, y = (own.type_2, own.recall) if is_roc else (own.recall, own.precision)
                found[panel][method, OWN] = np.array([x]), np.array([y])
    return found


def line_rows(drawn: Lines, name: str) -> Iterator[dict[str, Any]]:
    across, up = (axis.replace(" ", "_") for axis in (CURVES[name].across, CURVES[name].up))
    for panel, by_method in drawn.items():
        for (method, kind), (xs, ys) in by_method.items():
            for x, y in zip(xs, ys, strict=True):
                yield {"frame": panel, "method": method, "kind": kind, across: round(x, 8), up: round(y, 8)}


def curves(drawn: Lines, name: str, labels: str) -> Figure:
    curve = CURVES[name]
    heading = f"{curve.heading}; filled marks are each method's own labels"
    figure, axes = panels(list(drawn), heading, labels, shape=0.8)
    order = list(dict.fromkeys(method for by_method in drawn.values() for method, _ in by_method))
    legend: dict[str, Any] = {}
    for panel, by_method in zip(axes, drawn.values(), strict=True):
        panel.set(xlabel=curve.across, ylabel=curve.up, yscale="logit", ylim=(0.05, 1 - NEAREST / 2))
        panel.set_yticks(LOGIT_TICKS, map(str, LOGIT_TICKS))
        if name == "precision_recall":
            panel.set(xscale="logit", xlim=(0.05, 1 - NEAREST))
            panel.set_xticks(LOGIT_TICKS, map(str, LOGIT_TICKS))
        else:
            panel.set(xscale="log", xlim=(NEAREST, 1))
        panel.minorticks_off()
        panel.grid(alpha=0.3)
        for (method, kind), xy in by_method.items():
            index = order.index(method)
            alone = {"linestyle": "none", "fillstyle": "full", "markersize": 7, "zorder": 3}
            look = figures.style(index) | (alone if kind == OWN else {"markevery": (0.03 * index, 0.2)})
            (line,) = panel.plot(*(np.clip(values, NEAREST, 1 - NEAREST) for values in xy), **look)
            legend.setdefault(printable(title(method)), line)
    box = figure.legend(
        legend.values(), ["x"] * len(legend), loc="outside lower center", ncols=4, frameon=False
    )
    # Given here, a name that starts with _ is not dropped, and one with $ is not read as a formula.
    for text, method in zip(box.get_texts(), legend, strict=True):
        text.set(text=method, parse_math=False)
    return figure


def side_by_side(frame: Detail, heading: str, labels: str) -> Figure:
    """From above: each method's errors and, where the ground was split, its three classes."""
    truth = frame.truth
    views = {}
    for method, answer in frame.answers.items():
        f1 = scores.ground_f1(truth.classes, answer.ground)  # of the seed that is drawn, not the mean
        outcome = "refused" if answer.refusal else f"ground F1 {100 * f1:.1f}"
        views[f"{title(method)}: {outcome}"] = error_colours(frame, method)
        if answer.road_score is not None:
            views[f"{title(method)}: its three classes"] = colours.label_colours(answer.labels)
    figure, axes = panels(list(views), heading, labels, shape=0.75)
    handles = pictures.legend_handles(colours.ERROR_COLOURS)
    figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False)
    # birds_eye fills its panel, so the layout comes first, with ticks as wide as the real ones.
    for panel in axes:
        panel.set(xlim=(-100, 100), ylim=(-100, 100))
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    plane = truth.plane.plane if truth.plane else Plane(np.array([0.0, 0.0, 1.0]), 0.0)
    drawn = levelling.spread(len(truth.points))
    levelled = levelling.level(truth.points[drawn], facing_sensor(plane))
    for panel, (name, view) in zip(axes, views.items(), strict=True):
        pictures.birds_eye(panel, levelled, view[drawn])
        panel.set_ylabel("")
        if name.endswith("three classes"):
            classes = {colours.LABEL_NAMES[n]: colours.LABEL_COLOURS[n] for n in pictures.DRAWING_ORDER}
            panel.legend(handles=pictures.legend_handles(classes), loc="lower left", fontsize=8)
    return figure


def error_colours(frame: Detail, method: str) -> NDArray[np.uint8]:
    task, classes = scores.GROUND_TASK, frame.truth.classes
    return colours.error_colours(frame.answers[method].ground, task.truth(classes), task.counted(classes))


def facing_sensor(plane: Plane) -> Plane:
    return plane if plane.offset >= 0 else Plane(-plane.normal, -plane.offset)


def panels(names: list[str], heading: str, labels: str, shape: float) -> tuple[Figure, list[Axes]]:
    """A grid of titled panels, `shape` times as high as wide, under a heading that names the labels."""
    across = min(len(names), PANELS_ACROSS)
    down = math.ceil(len(names) / across)
    width = PANEL_INCHES * max(across, 1.6)
    size = (width, width / across * shape * down + 1)
    figure = Figure(figsize=size, dpi=pictures.DPI, facecolor="white", layout="constrained")
    plain: dict[str, Any] = {"parse_math": False, "usetex": False}
    figure.suptitle(f"{printable(heading)}\n{printable(labels)}", fontsize=11, **plain)
    axes = [figure.add_subplot(down, across, index + 1) for index in range(len(names))]
    for panel, name in zip(axes, names, strict=True):
        panel.set_title(printable(name), loc="left", fontsize=10, **plain)
    return figure, axes
