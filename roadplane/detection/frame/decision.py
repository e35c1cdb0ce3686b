"""The one decision about a cloud's frame: scan or map, which way is up, and which plane is the ground."""

import math
from typing import NamedTuple

from roadplane.config import Settings
from roadplane.detection.frame import cloud, proposals, refusals, score
from roadplane.detection.frame.cloud import Cloud, Viewpoint
from roadplane.detection.frame.proposals import Proposal, Scene
from roadplane.detection.frame.sample import Sample
from roadplane.errors import NoGroundError
from roadplane.geometry import Vector, distance_to, dot
from roadplane.scan import Scan

Z = (0.0, 0.0, 1.0)
# With this confidence the search ends, as it does once the chance of facing the right way is nearly whole.
SURE, SURELY_FACING = 0.99, 0.999
# With less chance than this of facing the right way, a cloud is refused. A survey that states its system
# nearly always has ground, however little of it shows.
LIKELY, LIKELY_AS_STATED = 0.7, 0.2
# An `up` that the user gives need only be this near to the ground's normal.
GIVEN = math.cos(math.radians(40))
# A plane this near to the expected up bears it out.
UPRIGHT = math.cos(math.radians(20))
# Planes agree if they face the same way to within this, and are within so many metres under the sensor.
SAME_WAY, SAME_LEVEL = math.cos(math.radians(15)), 0.3


class Frame(NamedTuple):
    """Places are in the sample's frame."""

    scene: Scene
    view: Viewpoint
    up: Vector
    plane: Vector
    confidence: float


class Answer(NamedTuple):
    proposal: Proposal
    facing: float
    """The chance that it faces the right way, in whatever unit."""
    confidence: float
    """The chance that it is on the right level too, and in metres."""
    other_unit: float


def decide(sample: Sample, scan: Scan, settings: Settings, height: float | None = None) -> Frame:
    """`height` is the sensor's over the ground, where a drive's earlier scans tell it."""
    given = settings.up_direction()
    expected = given or scan.up or Z
    trust = score.GIVEN if given else score.STATED if scan.up else score.CUSTOM
    knows_unit = settings.unit != "auto" or scan.unit is not None
    measured = cloud.measure(sample, scan.viewpoint)

    known, traits, answer = [], [], None
    for searched, more in enumerate(proposals.rounds(measured, expected, settings.scene)):
        for proposal in more:
            is_as_given = not given or dot(proposal.up, given) > GIVEN
            if is_as_given and (height is None or _is_at(proposal, expected, height)):
                known.append(proposal)
                traits.append(score.traits(proposal))
        if known:
            answer = _likeliest(known, score.chances(traits, searched, trust, knows_unit), settings.scene)
        is_sure = answer and (answer.confidence >= SURE or answer.facing >= SURELY_FACING)
        if answer and is_sure and (searched or answer.proposal.scene == "map" or answer.proposal.is_tight):
            break
    else:
        answer = _unsure(answer, known, measured, scan.up, settings)
    refusals.require_unit(measured, answer.other_unit)

    scene, view, plane, up, _ = answer.proposal
    borne_out = scene == "scan" and dot(up, expected) > UPRIGHT
    return Frame(scene, view, expected if borne_out else up[:3], plane, min(1.0, answer.confidence))


def locate(sample: Sample, scan: Scan, settings: Settings) -> Frame:
    """As `decide`, for methods that make something of a cloud with no ground too."""
    try:
        return decide(sample, scan, settings)
    except NoGroundError:
        measured, up = cloud.measure(sample, scan.viewpoint), settings.up_direction() or scan.up or Z
        is_map = settings.scene == "map" or (settings.scene == "auto" and not measured.thins)
        view = measured.middle if is_map else measured.views[0]
        return Frame("map" if is_map else "scan", view, up, (*up, 0), 0.0)


def agree(plane: Vector, other: Vector, place: Vector) -> bool:
    apart = distance_to(plane, place) - distance_to(other, place)
    return dot(plane, other) > SAME_WAY and abs(apart) < SAME_LEVEL


def _is_at(proposal: Proposal, up: Vector, height: float) -> bool:
    place = proposal.view.place
    return agree(proposal.plane, (*up[:3], height - dot(up, place)), place)


def _likeliest(known: list[Proposal], chances: list[score.Chance], scene: str) -> Answer | None:
    """Of that scene. Proposals share their chances with those that agree with them."""
    own = known[0] if len(known) == 1 else _choose(known, list(map(sum, chances)), scene)
    if scene not in ("auto", own.scene):
        return None
    facing = confidence = other_unit = 0.0
    for other, (in_metres, in_other_unit) in zip(known, chances, strict=True):
        other_unit += in_other_unit
        if other is own or dot(own.up, other.up) > SAME_WAY:
            facing += in_metres + in_other_unit
            # A map's ground is on no one level.
            if (
                other is own
                or "map" in (own.scene, other.scene)
                or agree(own.plane, other.plane, own.view.place)
            ):
                confidence += in_metres
    return Answer(own, facing, confidence, other_unit)


def _choose(known: list[Proposal], chances: list[float], scene: str) -> Proposal:
    """The score chooses a level. Of the planes that were fitted to it, the tightest is taken."""
    ranked = [one for _, one in sorted(zip(chances, known, strict=True), key=lambda pair: -pair[0])]
    allowed = [one for one in ranked if scene in ("auto", one.scene)] or ranked
    best = next((one for one in allowed if dot(one.up, ranked[0].up) > SAME_WAY), allowed[0])
    if best.scene == "map":
        return best
    place, enough = best.view.place, max(chances) / 10
    alike = [
        one for one, chance in zip(known, chances, strict=True) if one.view is best.view and chance > enough
    ]
    fits = [one for one in alike if one.scene == "scan" and agree(one.plane, best.plane, place)]
    return max(fits, key=lambda one: one.tightness, default=best)


def _unsure(
    answer: Answer | None, known: list[Proposal], measured: Cloud, stated: Vector | None, settings: Settings
) -> Answer:
    """The answer of a search that never became sure, if it is likely or the user's word settles it."""
    refusals.require_surfaces(measured)
    if answer:
        is_as_stated = stated and dot(answer.proposal.up, stated) > UPRIGHT
        if answer.facing >= (LIKELY_AS_STATED if is_as_stated else LIKELY):
            return answer
        refusals.require_unit(measured, answer.other_unit)
    if settings.scene == "map":  # the first of which has the expected up
        return Answer(next(one for one in known if one.scene == "map"), 0.0, 0.0, 0.0)
    if answer and settings.up_direction() and (settings.scene == "scan" or answer.proposal.is_surface):
        return answer
    raise refusals.no_ground(measured, settings)
