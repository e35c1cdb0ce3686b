"""What a run keeps of its frames: running sums, so that memory does not grow with their number."""

import math
from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.evaluation import objects
from roadplane.evaluation.measuring import SCORES, Measure
from roadplane.evaluation.obstacles import KINDS, RANGES, Tally
from roadplane.evaluation.scoring import Scored

# Up to this many frames each get a column in the tables and a panel in the plots.
MAX_LISTED = 8


class Failure(NamedTuple):
    frame: str
    method: str
    """Empty where the scan or its true labels are at fault."""
    error: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


@dataclass
class Totals:
    """One method's sums over frames."""

    frames: int = 0
    sums: dict[str, Any] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    refusals: int = 0
    first_refusal: str = ""

    def add(self, frame: str, measure: Measure) -> None:
        self.frames += 1
        defined = {name: value for name, value in measure.scores.items() if not math.isnan(value)}
        for name, value in {**defined, **measure.arrays}.items():
            self.sums[name] = self.sums.get(name, 0) + value
            self.counts[name] += 1
        if measure.refusal:
            self.refusals += 1
            self.first_refusal = self.first_refusal or f"{frame}: {measure.refusal}"

    def mean(self, name: str) -> float:
        """Over the frames where the score is defined. Lost road users is over all their points."""
        if name in objects.SCORES:
            return objects.scores(self.sums).get(name, math.nan)
        if name == "lost_road_users":
            lost, points = self.sums.get("road_users", (0, 0))
            return float(lost / points) if points else math.nan
        return float(self.sums[name] / self.counts[name]) if name in self.sums else math.nan

    def curve(self, name: str) -> NDArray[np.float64] | None:
        return self.sums[name] / self.counts[name] if name in self.sums else None

    @property
    def obstacles(self) -> Tally | None:
        return Tally(self.sums["obstacles"], self.mean("road_lost")) if "obstacles" in self.sums else None

    def row(self) -> dict[str, Any]:
        means = {name: self.mean(name) for name in SCORES} | objects.scores(self.sums)
        return means | {"refusals": self.refusals, "frames": self.frames}


@dataclass
class Summary:
    methods: dict[str, Totals] = field(default_factory=dict)
    frames: int = 0
    """Those that could be read."""
    sequences: dict[str, dict[str, Totals]] = field(default_factory=dict)
    """By sequence and method."""
    listed: dict[str, Scored] = field(default_factory=dict)
    """Empty once there are more than MAX_LISTED frames."""
    failures: list[Failure] = field(default_factory=list)
    resumed: int = 0

    def add(self, frame: Scored) -> None:
        self.resumed += frame.resumed
        self.failures += [Failure(frame.name, method, error) for method, error in frame.failures.items()]
        if "" in frame.failures:
            return
        self.frames += 1
        if self.frames <= MAX_LISTED:
            self.listed[frame.name] = frame
        else:
            self.listed = {}
        in_sequence = self.sequences.setdefault(frame.sequence, {})
        for method, measure in frame.measures.items():
            self.methods.setdefault(method, Totals()).add(frame.name, measure)
            in_sequence.setdefault(method, Totals()).add(frame.name, measure)

    @property
    def has_road(self) -> bool:
        """Whether the labels tell road from other ground, and so more than ground from the rest."""
        return any("road_ranges" in totals.sums for totals in self.methods.values())

    @property
    def averaged(self) -> list[str]:
        """The sequences in the mean over sequences: those whose ground is labelled."""
        return [name for name, by in self.sequences.items() if any("f1" in t.sums for t in by.values())]

    def over_sequences(self, method: str, score: str) -> float:
        """The mean of the sequences' means, in which a short sequence weighs as much as a long one."""
        means = [self.sequences[name].get(method, Totals()).mean(score) for name in self.averaged]
        defined = [mean for mean in means if not math.isnan(mean)]
        return fmean(defined) if defined else math.nan

    def records(self) -> dict[str, list[dict[str, Any]]]:
        """The parts of results.json that follow its rows."""
        return {
            "means": [{"method": method, **totals.row()} for method, totals in self.methods.items()],
            "sequences": [
                {"method": method, "sequence": sequence, **totals.row()}
                for sequence, methods in self.sequences.items()
                for method, totals in methods.items()
            ],
            "means_over_sequences": [
                {"method": method, **{name: self.over_sequences(method, name) for name in SCORES}}
                for method in self.methods
            ],
            "obstacles": [
                {"method": method, "kind": kind, "range": metres, "found": int(found), "things": int(things)}
                for method, totals in self.methods.items()
                for kind, by_range in zip(KINDS, totals.sums.get("obstacles", ()), strict=False)
                for metres, (found, things) in zip(RANGES, by_range, strict=True)
            ],
            "failures": [failure._asdict() for failure in self.failures],
        }
