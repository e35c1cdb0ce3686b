"""What the score is told of a proposal. Lengths are metres, and shares are of the sample's points."""

import math

from roadplane._native import core
from roadplane.detection.frame import relief
from roadplane.detection.frame.cloud import Cloud, Viewpoint
from roadplane.detection.frame.plane import Fitted
from roadplane.geometry import Vector, distance_to, dot, level_axes

# Each layer's top: its height over the plane, and what that gains with each metre of range.
LAYERS = {
    "buried": (-0.3, -0.3),  # deeper than land can fall
    "sunk": (-0.15, -0.03),
    "just under": (-0.05, -0.01),
    "on": (0.05, 0.01),
    "just over": (0.1, 0.02),
    "knee": (0.5, 0.02),
    "waist": (1.1, 0.02),
    "head": (2.1, 0.02),
    "storey": (4.2, 0.02),
    "high": (9.0, 0.02),
    "aloft": None,
}
BELOW, LOW, UPPER = ("buried", "sunk"), ("just under", "on", "just over"), ("storey", "high", "aloft")
# Log-polar cells with a point in one of the first layers, and none in the second.
CELLS = {
    "open": (("on",), (*BELOW, "knee")),
    "touched": (("on",), ()),
    "held": (tuple(LAYERS), ()),
    "only under": (BELOW, (*LOW, "knee", "waist", "head", *UPPER)),
    "pierced": (BELOW, ()),
    "low thing": (("knee",), ("waist", "head", *UPPER)),
    "thing": (("waist",), ("head", *UPPER)),
    "tall thing": (("head",), UPPER),
    "house": (("storey",), ("high", "aloft")),
    "rooted": (("knee",), BELOW),
    "floating": (("waist", "head"), (*BELOW, *LOW, "knee")),
    "overhead": (UPPER, (*BELOW, *LOW, "knee", "waist", "head")),
}
COUNTS = {
    **dict.fromkeys(LAYERS, "The share in this layer"),
    "under the eye": "The share that the sensor looks down on",
    **{f"{name} cells": "The number of them" for name in CELLS},
    "open": "The share on the plane in open cells",
    "width": "Those points' least deviation along the plane",
    "length": "Their greatest",
    "aside": "The range of their mean",
    "scatter": "Their mean distance from the plane",
    "deep": "Open cells with another behind them, which one beam's line on a wall lacks",
    "blind": "The rings before the first open cell",
    "sectors": "Of 64, those in which the sensor looks down on something",
    "begun": "The share of those in which that starts with open ground",
    "runs": "The share in which it goes on for three rings",
    "through": "The share in which it starts so on the opposite side too",
    "sunken": "The share in which it starts under the plane",
    "standing": "The share on things that the sensor sees over, and not under",
    "hanging": "The reverse",
    "loose": "Both",
    "stature": "The mean height of what stands",
}
PLACING = {
    "radius": "log2 of the cloud's",
    "core": "The share of the radius that holds half of the points",
    "points": "log2 of the sample's",
    "gap": "log2 of the gap between neighbours, in radii",
    "gap spread": "Its deviation",
    "thinning": "How surely the gaps grow with range from the middle",
    "thinning gained": "How much more surely they do from the likeliest viewpoint",
    "origin": "log2 of the origin's distance from the middle, in radii",
    "origin over": "The sine of its angle over the middle. A survey's is far to one side.",
    "altitude": "asinh of the middle's height over the origin",
    "is sensor": "Whether the viewpoint is the origin or a stated one, and not the middle",
    "height": "The viewpoint's, over the plane",
    "height in radii": "The same",
    "expected": "The cosine from the up that was expected",
    "off expected": "The angle from it",
    "off axis": "The angle from the nearest axis",
    "across x": "The size of up's x, which is small in a camera's frame however far it looks down",
    "along y": "The y of up, which is nearly 1 or -1 in a camera's frame",
    "cells": "The flat cells that the plane was fitted among",
    "closeness": "How closely the near ones lie on it",
    "under": "The share of them that are a step under it",
    "over": "The share that are a step over it",
}
OF_SCAN = PLACING | COUNTS
OF_MAP = {
    **OF_SCAN,
    "hidden": "The share of neighbours in direction, from the origin, that are at another range",
    "steps": "The median log ratio of their ranges",
    "unevenness": "The deviation of the log of the angles between them",
    "tilt": "The angle from up to the plane's normal",
    "plumb": "How well walls and trunks line up along up",
    **{f"{side} {name}": text for side in ("bottom", "top") for name, text in relief.FEATURES.items()},
}

# Smaller and larger scenes are counted as if they had these radii, so that the layers suit them.
SMALLEST, LARGEST, MOST_ZOOM = 6.0, 60.0, 4.0
# The vehicle's own body is within this range.
BODY = 2.0
# A viewpoint lower than this is on the road, as a vehicle's origin is, under a sensor of the usual height.
LOWEST_EYE, USUAL_EYE = 0.22, 1.7


def _bits(layers: tuple[str, ...]) -> int:
    return sum(1 << list(LAYERS).index(name) for name in layers)


LAYERING = core.Layering(
    [top for top in LAYERS.values() if top],
    [(_bits(some), _bits(none)) for some, none in CELLS.values()],
    things=_bits(("waist", "head")),
    body=BODY,
)


def describe(cloud: Cloud, view: Viewpoint, fitted: Fitted, up: Vector, expected: Vector) -> list[float]:
    """The values of `OF_SCAN`."""
    sample, radius, plane = cloud.sample, cloud.radius + 1e-3, fitted.plane
    height, away = distance_to(plane, view.place), math.hypot(*sample.origin) + 1e-3
    zoom = min(MOST_ZOOM, max(1.0, SMALLEST / radius), LARGEST / radius)
    eye = zoom * height if view.is_sensor and height > LOWEST_EYE else USUAL_EYE
    (x, y, z), (a, b, c, _) = view.place, plane
    foot = x - height * a, y - height * b, z - height * c
    altitude = -dot(up, sample.origin)
    if expected[2] != 1:  # the score knows axes whose z is the expected up
        up = [dot(up, axis) for axis in level_axes(expected)]
    cosine = min(1.0, max(-1.0, up[2]))
    return [
        math.log2(radius / 20),
        cloud.core / radius,
        math.log2(sample.rows.shape[1] / 4096),
        cloud.gap - math.log2(radius / 32),
        cloud.gap_spread,
        cloud.middle.thinning,
        cloud.views[0].thinning - cloud.middle.thinning,
        math.log2(away / radius),
        -altitude / away,
        math.asinh(altitude),
        view.is_sensor,
        height,
        height / radius,
        cosine,
        math.acos(cosine),
        math.acos(min(1.0, max(abs(up[0]), abs(up[1]), abs(up[2])))),
        abs(up[0]),
        up[1],
        *fitted[1:],
        *core.weigh_plane(sample.rows, foot, level_axes(plane), zoom, eye, LAYERING),
    ]
