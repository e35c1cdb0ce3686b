"""The one decision about a cloud's frame: scan or map, which way is up, and which plane is the ground."""

import math
from typing import NamedTuple

from roadplane.config import Settings
from roadplane.detection.frame import cloud, proposals, refusals, score
from roadplane.detection.frame.cloud import Cloud, Viewpoint
from roadplane.detection.frame.proposals import Proposal, Scene
from roadplane.detection.frame.sample import Sample
from roadplane.detection.frame.tally import SAME_WAY, Answer, Tally, agree
from roadplane.errors import NoGroundError
from roadplane.geometry import Vector, dot
from roadplane.scan import Scan

Z = (0.0, 0.0, 1.0)
# With this confidence the search ends, as it does once the chance of facing the right way is nearly whole.
SURE, SURELY_FACING = 0.99, 0.999
# This much spares an upright scan the last round, which is the slowest and would only make it surer.
NEARLY_SURE = 0.95
# With less chance than this of facing the right way, a cloud is refused.
LIKELY = 0.7
# This much keeps the expected up, where the doubt is only between the two sides of one surface, or between a
# hillside and a map that is tilted by up to this angle.
PLAUSIBLE, HILLSIDE = 0.2, math.cos(math.radians(45))
# An `up` that the user gives need only be this near to the ground's normal.
GIVEN = math.cos(math.radians(40))
# A plane this near to the expected up bears it out.
UPRIGHT = math.cos(math.radians(20))


class Frame(NamedTuple):
    """Places are in the sample's frame."""

    scene: Scene
    view: Viewpoint
    up: Vector
    plane: Vector
    confidence: float


def decide(sample: Sample, scan: Scan, settings: Settings, height: float | None = None) -> Frame:
    """`height` is the sensor's over the ground, where a drive's earlier scans tell it."""
    return _search(cloud.measure(sample, scan.viewpoint), scan, settings, height)


def _search(measured: Cloud, scan: Scan, settings: Settings, height: float | None) -> Frame:
    given = settings.up_direction()
    expected = given or scan.up or Z
    trust = score.GIVEN if given else score.STATED if scan.up else score.CUSTOM
    knows_unit = settings.unit != "auto" or scan.unit is not None or settings.scene == "map"

    tally, traits = Tally([], [], settings.scene), []
    for searched, more in enumerate(proposals.rounds(measured, expected, settings.scene)):
        for proposal in more:
            is_as_given = not given or dot(proposal.up, given) > GIVEN
            if is_as_given and (height is None or _is_at(proposal, expected, height)):
                tally.known.append(proposal)
                traits.append(score.traits(proposal))
        if traits:
            tally.chances[:] = score.chances(traits, searched, trust, knows_unit)
        if (answer := tally.likeliest()) and _ends_search(answer, searched, expected):
            break
    else:
        refusals.require_surfaces(measured)
        answer = _in_doubt(tally, expected, trust == score.STATED) or _as_told(tally, measured, settings)
    refusals.require_unit(measured, answer.other_unit, None if knows_unit else answer.proposal.up)

    scene, view, plane, up, _ = answer.proposal
    up = expected if _is_upright(answer.proposal, expected) else up[:3]
    return Frame(scene, view, up, plane, min(1.0, answer.confidence))


def locate(sample: Sample, scan: Scan, settings: Settings) -> Frame:
    """As `decide`, for methods that make something of a cloud with no ground too."""
    measured = cloud.measure(sample, scan.viewpoint)
    try:
        return _search(measured, scan, settings, None)
    except NoGroundError:
        up = settings.up_direction() or scan.up or Z
        is_map = settings.scene == "map" or (settings.scene == "auto" and not measured.thins)
        view = measured.middle if is_map else measured.views[0]
        return Frame("map" if is_map else "scan", view, up, (*up, 0), 0.0)


def _is_at(proposal: Proposal, up: Vector, height: float) -> bool:
    place = proposal.view.place
    return agree(proposal.plane, (*up[:3], height - dot(up, place)), place)


def _is_upright(proposal: Proposal, expected: Vector) -> bool:
    return proposal.scene == "scan" and dot(proposal.up, expected) > UPRIGHT


def _ends_search(answer: Answer, searched: int, expected: Vector) -> bool:
    enough = NEARLY_SURE if searched == 2 and _is_upright(answer.proposal, expected) else SURE
    is_sure = answer.confidence >= enough or answer.facing >= SURELY_FACING
    return is_sure and (searched > 0 or answer.proposal.scene == "map" or answer.proposal.is_tight)


def _in_doubt(tally: Tally, expected: Vector, is_stated: bool) -> Answer | None:
    """The answer of a search that never became sure, if one is likely."""
    usual, best = tally.likeliest(expected), tally.likeliest()
    if best and best.facing >= SURE:
        return best
    if usual and usual.facing >= PLAUSIBLE and usual.is_one_level:
        either_side = sum(
            sum(chance)
            for one, chance in zip(tally.known, tally.chances, strict=True)
            if one.scene == usual.proposal.scene
            and abs(dot(one.up, expected)) > (HILLSIDE if one.scene == "map" else SAME_WAY)
        )
        # A survey that states its system nearly always has ground, however little of it shows.
        if is_stated or either_side >= LIKELY:
            return usual
    return best if best and best.facing >= LIKELY and best.is_one_level else None


def _as_told(tally: Tally, measured: Cloud, settings: Settings) -> Answer:
    """An unlikely answer that the user's word settles, or else the refusal."""
    if best := tally.likeliest():
        refusals.require_unit(measured, best.other_unit)
    if settings.scene == "map":  # the first of which has the expected up
        return tally.answer(next(one for one in tally.known if one.scene == "map"))
    if best and settings.up_direction() and (settings.scene == "scan" or best.proposal.is_surface):
        return best
    raise refusals.no_ground(measured, settings)
