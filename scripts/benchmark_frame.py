"""Measure the detector's first decision."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path

import benchmark_parts
import frame_trials as trials
import numpy as np
from detector_trials import percent
from frame_trials import Outcome, View

from roadplane.evaluation.table import Table

# The score was not fitted on these.
SEEDS = range(2000, 2020)
SURE = 0.99
BANDS = (0.0, 0.7, 0.9, 0.97, SURE, 1.01)

INTRODUCTION = """\
## The frame

The score is fitted on simulation alone. Real scans were looked at while its features and that simulation were
chosen, but for those marked "set aside". `scripts/frame_trials.py` defines the trials."""


def judged(scans: Iterable[View]) -> list[Outcome]:
    return [trials.judge(view) for view in trials.turned(part for one in scans for part in trials.parts(one))]


def is_set_aside(name: str) -> bool:
    return any(part in name for part in trials.SET_ASIDE)


@cache
def real_outcomes(data: Path) -> list[Outcome]:
    return judged(trials.real_scans(data))


@cache
def cast_outcomes() -> list[Outcome]:
    return judged(trials.ray_cast(SEEDS))


def views(data: Path) -> Table:
    real = real_outcomes(data)
    groups = {
        "All": real,
        "Set aside": [one for one in real if is_set_aside(one.name)],
        "Upright": [one for one in real if one.name.endswith("upright")],
    }
    return verdicts("Turned views of real scans", groups)


def ray_cast(_: Path) -> Table:
    kinds = {kind: [one for one in cast_outcomes() if one.name.startswith(kind)] for kind in trials.RAY_CAST}
    return verdicts("Turned views of ray-cast scenes", {"All": cast_outcomes(), **kinds})


def verdicts(title: str, groups: dict[str, list[Outcome]]) -> Table:
    rows = []
    for name, found in groups.items():
        shares = (percent([one.verdict == verdict for one in found], 2) for verdict in ("wrong", "refused"))
        sure = [one.verdict for one in found if one.confidence >= SURE]
        rows.append(
            [name, str(len(found)), *shares, percent(len(sure) / len(found)), str(sure.count("wrong"))]
        )
    note = (
        "Each scan whole and as wedges of 120° and 70°, where 500 points and a tenth of the view are ground; "
        "upright, pitched by 25°, inverted, on its side, in a camera's axes and at random. "
        "A result is right if its normal is within 15° and it finds half of the ground."
    )
    header = ["Views", "Count", "Wrong %", "Refused %", f"Confidence of {SURE} or more, %", "Of those, wrong"]
    return Table(title, header, rows, note)


def confidence(data: Path) -> Table:
    rows, outcomes = [], real_outcomes(data) + cast_outcomes()
    for low, high in pairwise(BANDS):
        if band := [one for one in outcomes if one.verdict != "refused" and low <= one.confidence < high]:
            shares = [one.confidence for one in band], [one.verdict == "right" for one in band]
            rows.append([f"from {low}", str(len(band)), *map(percent, shares)])
    note = "The confidence is also of the level, to 0.3 m under the sensor, which this trial does not check."
    return Table(
        "Confidence, over real and ray-cast views", ["Confidence", "Views", "Mean %", "Right %"], rows, note
    )


def refusals(data: Path) -> Table:
    scans = list(trials.real_scans(data))
    groups = {"in feet": list(map(trials.in_feet, scans))}
    for view in trials.without_ground(scans):
        groups.setdefault(view.name.split(" ", 1)[1], []).append(view)
    accepted = {
        name: [trials.judge(one).verdict != "refused" for one in some] for name, some in groups.items()
    }
    accepted["all with no ground"] = [one for name in list(groups)[1:] for one in accepted[name]]
    rows = [[name, str(len(some)), percent(some)] for name, some in accepted.items()]
    return Table("Real scans that should be refused", ["Scans", "Count", "Accepted %"], rows)


def maps(data: Path) -> Table:
    groups: dict[str, list[float]] = {"All": [], "Set aside": []}
    missed = []
    for one in trials.real_maps(data):
        usual, *scores = map(trials.ground_f1, trials.turned([one], ("upright", *trials.MAP_TURNS)))
        falls = [np.nan if score is None or usual is None else usual - score for score in scores]
        groups["All"] += falls
        groups["Set aside"] += falls * is_set_aside(one.name)
        missed += [one.name] * (not all(fall <= 0.03 for fall in falls))
    rows = [
        [
            name,
            str(len(falls)),
            *map(percent, (np.less_equal(falls, 0.03), np.isnan(falls), np.greater(falls, 0.03))),
        ]
        for name, falls in groups.items()
    ]
    note = "Surveys and merged drives with no coordinate system: pitched, inverted, with y up and at random."
    note += f" Those that miss in some pose: {', '.join(missed)}." * bool(missed)
    header = ["Maps", "Count", "Ground F1 within 3 of the level map's, %", "Refused %", "Worse %"]
    return Table("Turned maps", header, rows, note)


if __name__ == "__main__":
    benchmark_parts.main(__doc__, INTRODUCTION, views, ray_cast, confidence, refusals, maps)
