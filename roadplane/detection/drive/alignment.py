"""Poses are held to the scans, in which what stands still must line up. A vehicle's become the sensor's."""

import cmath
import math

import numpy as np

from roadplane.detection.drive.outline import Array, Outline, Overlay
from roadplane.detection.result import Result
from roadplane.detection.surface import ScanSurface

# A scan is compared with an earlier one, which it replaces after so many metres or scans. Once the poses have
# held over `PROOF` metres, only those scans are.
BASELINE, OLDEST, PROOF = 4.0, 10, 8.0
FEWEST_SPOTS = 40
# Poses are wrong if another motion lines up this much more, and differs by so many metres or radians.
LEAD, ASTRAY, ASKEW = 1.15, 0.35, math.radians(1.5)
# No motion lines up more than this share, so poses that come near it need no search.
MOST_SHARE = 0.95
# Metres, and metres for each metre driven, by which they may leave the ground's plane.
RISE, GRADE = 0.15, 0.05
# A step that is only turned keeps its length to within so many metres, and this share of it.
SLACK, STRETCH = 0.15, 0.12
# Up in a vehicle's frame, in an aircraft's, and in a camera's.
UPS = ((0.0, 0.0, 1.0), (0.0, 0.0, -1.0), (0.0, -1.0, 0.0))


class Alignment:
    """Poses are 4×4, in metres."""

    def __init__(self) -> None:
        self._turn: Array | None = None  # from the sensor's frame to the one that the poses follow
        self._world = np.eye(4)  # so that a new turn does not move where the sensor has been
        self._last, self._found_over = np.eye(4), 0.0
        self.restart()

    def restart(self) -> None:
        """Compare with no earlier scan."""
        self._key: tuple[Outline, Array] | None = None
        self._age, self._proven = 0, 0.0
        self._share = MOST_SHARE  # that the last search lined up

    def of_sensor(self, pose: Array) -> Array:
        return pose if self._turn is None else self._world @ pose @ self._turn

    def fault(self, result: Result, surface: ScanSurface, pose: Array) -> str | None:
        """Move on to a scan, and say why its pose does not fit."""
        self._age += 1
        moved = math.dist(pose[:3, 3], self._key[1][:3, 3]) if self._key else math.inf
        is_due, fault = moved > BASELINE or self._age >= OLDEST, None
        if is_due or self._proven < PROOF:
            outline = Outline(result, surface)
            if self._key and min(len(outline.spots), len(self._key[0].spots)) >= FEWEST_SPOTS:
                fault = self._compare(self._key[0], outline, np.linalg.solve(self._key[1], pose))
                self._proven = 0.0 if fault else self._proven + moved * is_due
            if is_due or fault:
                self._key, self._age = (outline, pose), 0
        self._last = pose
        return fault

    def _compare(self, earlier: Outline, later: Outline, step: Array) -> str | None:
        turn = np.eye(4) if self._turn is None else self._turn
        length, ups = float(np.linalg.norm(step[:3, 3])), _ups(step, turn[:3, :3] @ earlier.level[:3, 2])
        (given, rise), rest = earlier.motion_to(later, turn.T @ step @ turn), earlier.at_rest(later)
        is_level = abs(rise) < RISE + GRADE * length
        overlay, most = Overlay(earlier, later), self._share if self._proven >= PROOF else MOST_SHARE
        if is_level and self._turn is None and LEAD * overlay.share(given) > most:
            return None
        headings = [rest * cmath.rect(1, math.asin(np.clip(up @ _spin(step), -1, 1))) for up in ups]
        found, lead = overlay.rival(given, headings, ASKEW)
        self._share = overlay.share(found)
        if is_level and lead <= LEAD and abs(found.turn - given.turn) < ASKEW / 3 and self._turn is None:
            return None

        found = earlier.refined(later, found)
        seen = earlier.level @ found.matrix() @ np.linalg.inv(later.level)
        distance = float(np.linalg.norm(seen[:3, 3]))
        is_askew = lead > LEAD and abs(found.turn - given.turn) > ASKEW
        fits = is_level and not is_askew and (lead <= LEAD or abs(found.shift - given.shift) < ASTRAY)
        is_as_long = abs(distance - length) < SLACK + STRETCH * length
        if is_as_long and length > ASTRAY and (fits or not self._proven):  # or else it is a glitch
            better, miss = _likeliest_turn(step, seen, ups, earlier.level[:3, 2])
            if not (is_askew and miss > ASKEW):
                # A turn that was found from a short step is found again from longer ones.
                is_rolled = better @ earlier.level[:3, 2] @ ups[0] < math.cos(math.radians(30))
                if not fits or is_rolled or (self._turn is not None and length > self._found_over):
                    self._adopt(better, length)
                # The scans since the earlier one were put in the wrong places.
                return None if fits or self._age == 1 else "the poses are a turned frame's, as only now shows"
        if fits:
            return None
        if not is_as_long:
            lengths = f"the poses move by {length:.2f} m where the scans move by {distance:.2f} m"
            return f"{lengths}: are they in one unit, and on one clock?"
        if is_askew:
            posed, scanned = (math.degrees(cmath.phase(slide.turn / rest)) for slide in (given, found))
            angles = f"the poses turn by {posed:.1f}° where the scans turn by {scanned:.1f}°"
            return f"{angles}: are they on one clock?"
        return "the poses go another way than the scans"

    def _adopt(self, rotation: Array, length: float) -> None:
        before, self._turn, self._found_over = self.of_sensor(self._last), np.eye(4), length
        self._turn[:3, :3] = rotation
        self._world = before @ np.linalg.inv(self._last @ self._turn)


def _spin(step: Array) -> Array:
    """Its axis, as long as the sine of its angle."""
    return np.asarray((step - step.T)[[2, 0, 1], [1, 2, 0]] / 2)


def _ups(step: Array, believed: Array) -> list[Array]:
    """What may be up in the frame that the poses follow, likeliest first. A vehicle travels across it."""
    ups, spin, travel = [believed, *np.array(UPS)], _spin(step), step[:3, 3]
    ups += [sign * spin / size for sign in (1, -1) if (size := np.linalg.norm(spin)) > ASKEW]
    return [up for up in ups if abs(up @ travel) <= 0.3 * np.linalg.norm(travel)] or ups


def _likeliest_turn(step: Array, seen: Array, ups: list[Array], normal: Array) -> tuple[Array, float]:
    """The rotation that makes the poses' step the one `seen`, and the radians by which they still differ."""
    turns = [_axes(step[:3, 3], up).T @ _axes(seen[:3, 3], normal) for up in ups]
    misses = [
        float(np.linalg.norm(one.T @ step[:3, :3] @ one - seen[:3, :3])) / math.sqrt(2) for one in turns
    ]
    best = int(np.argmin(misses)) if misses[0] > 2 * min(misses) + ASKEW / 3 else 0
    return turns[best], misses[best]


def _axes(ahead: Array, up: Array) -> Array:
    """A rotation whose rows are ahead, left, and the direction nearest to up."""
    left = np.cross(up, ahead)
    rows = np.array([ahead, left, np.cross(ahead, left)])
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
