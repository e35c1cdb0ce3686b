"""Scores of a road's edges, and of how steady its labels are over a drive. docs/drives.md defines them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from roadplane.datasets.classes import GROUND, OTHER_GROUND, PAVEMENT, ROAD, TERRAIN
from roadplane.evaluation.scores import Classes, Mask, among

ROADSIDE = (PAVEMENT, OTHER_GROUND, TERRAIN)
# Metres, as are all below.
EDGE_RANGE, FLICKER_RANGE = 20.0, 30.0
ACROSS_AN_EDGE = 0.25
FOUND_WITHIN, SEEN_WITHIN, RIGHT_WITHIN = 0.3, 0.2, 0.6
SAME_PLACE = 0.15
LINE_STEP = 0.05


class EdgeScores(NamedTuple):
    """Shares, or NaN if the labels show no edge."""

    found: float
    right: float


class Sweep(NamedTuple):
    points: NDArray[Any]
    pose: NDArray[np.float64]
    classes: Classes
    road: Mask


def edges(points: NDArray[Any], classes: Classes, lines: Sequence[NDArray[np.float64]]) -> EdgeScores:
    """Seen from above, in a frame in metres whose z is up."""
    xy = points[:, :2]
    road, roadside = xy[among(classes, ROAD)], xy[among(classes, ROADSIDE)]
    gaps, nearest = KDTree(roadside).query(road, distance_upper_bound=ACROSS_AN_EDGE)
    truth = _within((road[np.isfinite(gaps)] + roadside[nearest[np.isfinite(gaps)]]) / 2, EDGE_RANGE)
    if not len(truth):
        return EdgeScores(math.nan, math.nan)
    drawn = np.concatenate([np.empty((0, 2)), *(_evenly_along(line[:, :2]) for line in lines)])
    judged = _within(drawn, EDGE_RANGE)
    judged = judged[_is_near(judged, xy[among(classes, GROUND)], SEEN_WITHIN)]
    right = _is_near(judged, road, RIGHT_WITHIN) & _is_near(judged, roadside, RIGHT_WITHIN)
    return EdgeScores(float(_is_near(truth, drawn, FOUND_WITHIN).mean()), right.sum() / max(len(right), 1))


def flicker(before: Sweep, now: Sweep) -> float:
    """The share of true ground points whose road label differs from that at the same place a scan before."""
    near = among(now.classes, GROUND) & (np.hypot(*now.points[:, :2].T) < FLICKER_RANGE)
    back = np.linalg.inv(before.pose) @ now.pose
    gaps, nearest = KDTree(before.points, balanced_tree=False, compact_nodes=False).query(
        now.points[near] @ back[:3, :3].T + back[:3, 3], distance_upper_bound=SAME_PLACE
    )
    paired = np.isfinite(gaps)
    differs = now.road[near][paired] != before.road[nearest[paired]]
    return float(differs.mean()) if len(differs) else math.nan


def _within(xy: NDArray[Any], reach: float) -> NDArray[Any]:
    return np.asarray(xy[np.hypot(*xy.T) < reach])


def _is_near(places: NDArray[Any], others: NDArray[Any], reach: float) -> Mask:
    tree = KDTree(others, balanced_tree=False, compact_nodes=False)
    return np.asarray(np.isfinite(tree.query(places, distance_upper_bound=reach)[0]))


def _evenly_along(line: NDArray[np.float64]) -> NDArray[np.float64]:
    along = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))
    steps = np.arange(0, along[-1], LINE_STEP)
    return np.column_stack([np.interp(steps, along, column) for column in line.T])
