"""The one fitted score. scripts/train_frame_model.py fits it, to simulated clouds alone.

Each proposal's features become a few traits. It is then judged by its own traits beside the strongest of all
the proposals', so a floor need only beat its ceiling.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from roadplane._native import core
from roadplane.detection.frame.proposals import Proposal

SHIPPED = Path(__file__).with_name("model.npz")
# How far the expected up is to be trusted: z by custom, a file's word, or the user's.
CUSTOM, STATED, GIVEN = 0.0, 0.5, 1.0
MOST_LOGIT = 60.0


Chance = tuple[float, float]
"""That a proposal is right in metres, and that it is right in another unit."""


def traits(proposal: Proposal) -> list[float]:
    return _shipped()[proposal.scene].run(proposal.features)


def chances(known: list[list[float]], searched: int, trust: float, knows_unit: bool) -> list[Chance]:
    """From the traits of all the proposals of so many rounds. What they leave of 1 is for none of them."""
    judge, odds, total = _shipped()["judge"].run, [], 1e-300
    beside = [*(map(max, *known) if len(known) > 1 else known[0]), searched / 2, trust]
    for own in known:
        right, none, unit = [math.exp(min(logit, MOST_LOGIT)) for logit in judge(own + beside)]
        odds.append((right + unit, 0.0) if knows_unit else (right, unit))
        total += right + none + unit
    return [(right / total, unit / total) for right, unit in odds]


@cache
def _shipped() -> dict[str, "core.Dense"]:
    with np.load(SHIPPED) as stored:
        arrays = {name: stored[name].ravel().tolist() for name in sorted(stored)}
    return {
        part: core.Dense(
            arrays.get(f"scales of {part}", []),
            [values for name, values in arrays.items() if name.startswith(part)],
        )
        for part in ("scan", "map", "judge")
    }
