"""From each proposal's chance to an answer's. Proposals that agree share their chances."""

import math
from typing import NamedTuple

from roadplane.detection.frame.proposals import Proposal
from roadplane.detection.frame.score import Chance
from roadplane.geometry import Vector, distance_to, dot

# Planes agree if they face the same way to within this, and are within so many metres under the sensor.
SAME_WAY, SAME_LEVEL = math.cos(math.radians(15)), 0.3
# A plane with less than this share of the best one's chance is not taken for its level, however tight.
OUTSIDER = 0.1


class Answer(NamedTuple):
    proposal: Proposal
    facing: float
    """The chance that it faces the right way, in whatever unit."""
    confidence: float
    """The chance that it is on the right level too, and in metres."""
    other_unit: float

    @property
    def is_one_level(self) -> bool:
        """Whether most of the chance of its up is on its level, and not spread over slices of a thicket."""
        return self.confidence + self.other_unit > self.facing / 2


class Tally(NamedTuple):
    known: list[Proposal]
    chances: list[Chance]
    scene: str
    """That an answer must have, or "auto"."""

    def likeliest(self, up: Vector | None = None) -> Answer | None:
        """The score chooses a level. Of the planes that were fitted to it, the tightest is taken."""
        known, allowed = self.known, ("scan", "map") if self.scene == "auto" else (self.scene,)
        if len(known) == 1 and not up:
            return self.answer(known[0]) if known[0].scene in allowed else None
        ranked = sorted(zip(map(sum, self.chances), known, strict=True), key=lambda pair: -pair[0])
        among = [(chance, one) for chance, one in ranked if one.scene in allowed]
        facing = [(chance, one) for chance, one in among if dot(one.up, up or ranked[0][1].up) > SAME_WAY]
        if not (choices := facing if facing or up else among):
            return None
        most, best = choices[0]
        fits = [
            one
            for chance, one in choices
            if chance >= OUTSIDER * most and one.view is best.view and one.scene == best.scene == "scan"
            if agree(one.plane, best.plane, best.view.place)
        ]
        return self.answer(max(fits, key=lambda one: one.tightness, default=best))

    def answer(self, own: Proposal) -> Answer:
        facing = confidence = other_unit = 0.0
        for other, (in_metres, in_other_unit) in zip(self.known, self.chances, strict=True):
            other_unit += in_other_unit
            if other is own or dot(own.up, other.up) > SAME_WAY:
                facing += in_metres + in_other_unit
                # A map's ground is on no one level.
                is_level = other is own or "map" in (own.scene, other.scene)
                if is_level or agree(own.plane, other.plane, own.view.place):
                    confidence += in_metres
        return Answer(own, facing, confidence, other_unit)


def agree(plane: Vector, other: Vector, place: Vector) -> bool:
    apart = distance_to(plane, place) - distance_to(other, place)
    return dot(plane, other) > SAME_WAY and abs(apart) < SAME_LEVEL
