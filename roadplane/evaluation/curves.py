"""How well a score for each point ranks the points, whatever the threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Curves are kept at these rates, so that those of many scans can be averaged. Good methods differ only
# near a false positive rate of 0 and a recall of 1, so that is where the steps are fine.
FALSE_RATES = np.concatenate([[0], np.geomspace(1e-4, 0.1, 91)[:-1], np.linspace(0.1, 1, 91)])
RECALLS = 1 - FALSE_RATES[::-1]
MAGNITUDE = np.int64(2**63 - 1)


@dataclass(frozen=True, eq=False)
class Ranking:
    auc: float
    best_f1: float
    """Over all thresholds, so it uses the labels."""
    roc: NDArray[np.float64]
    """The true positive rate at each of FALSE_RATES."""
    precision: NDArray[np.float64]
    """At each of RECALLS; at 0, where it would rest on one point, that of the next."""


def rank(truth: NDArray[np.bool_], score: NDArray[Any]) -> Ranking | None:
    """A higher score means true, and NaN is lowest. None where all points are of one kind."""
    positives = np.count_nonzero(truth)
    negatives = len(truth) - positives
    if not (positives and negatives):
        return None
    hits, called = counts_by_threshold(truth, score)
    false_alarms = called - hits
    at_recall = np.searchsorted(hits, positives * RECALLS.clip(min=RECALLS[1]) - 1e-6)
    return Ranking(
        auc=float(np.dot(np.diff(false_alarms), hits[1:] + hits[:-1]) / (2 * positives * negatives)),
        best_f1=float(2 * np.max(hits / (called + positives))),
        roc=np.interp(FALSE_RATES * negatives, false_alarms, hits) / positives,
        precision=hits[at_recall] / called[at_recall],
    )


def counts_by_threshold(
    truth: NDArray[np.bool_], score: NDArray[Any]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The true points, and all points, that reach each threshold, from one above the highest score down."""
    # Sorting values is ten times quicker than sorting indices, so a point's truth rides in its last bit.
    falling = np.subtract(0, score, dtype=np.float64)
    falling[np.isnan(falling)] = np.inf
    keys = falling.view(np.int64)
    keys &= ~1
    keys ^= (keys >> 63) & (MAGNITUDE - 1)  # integers in the order of the floats
    keys |= truth
    keys.sort()
    hits = np.zeros(len(keys) + 1, np.int64)
    np.cumsum(keys & 1, out=hits[1:])
    keys >>= 1
    called = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    return hits[called].astype(np.float64), called.astype(np.float64)
