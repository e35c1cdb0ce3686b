"""Where a sensor is on its vehicle, and the file that says so."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import FileError
from roadplane.geometry import turns_of

WANTED = "a mounting is JSON with height in metres, and roll, pitch and yaw in degrees"
MOST_BYTES = 100_000
# Of each number's size. A height in centimetres is over its limit.
LIMITS = {"height": 50, "roll": 360, "pitch": 360, "yaw": 360, "x": 50, "y": 50}


class Mounting(NamedTuple):
    """Metres and degrees. Rz(yaw) · Ry(pitch) · Rx(roll) turns the scan's frame into the vehicle's."""

    height: float
    roll: float
    pitch: float
    yaw: float | None
    x: float = 0.0
    y: float = 0.0

    def matrix(self, metres: float = 1.0) -> NDArray[np.float64]:
        """(4, 4), in a unit of so many metres, to a frame on the ground with x forward and z up."""
        matrix = np.eye(4)
        matrix[:3, :3] = turns_of(np.radians([self.roll, self.pitch, self.yaw or 0]))
        matrix[:3, 3] = np.array([self.x, self.y, self.height]) / metres
        return matrix


def read(path: Path) -> Mounting:
    try:
        with path.open("rb") as file:
            stored = {name.lower(): value for name, value in json.loads(file.read(MOST_BYTES)).items()}
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error
    except (ValueError, AttributeError, RecursionError) as error:
        raise FileError(f"{path}: cannot be read; {WANTED}") from error
    stored = {"x": 0, "y": 0} | stored
    for name, limit in LIMITS.items():
        if name not in stored:
            raise FileError(f"{path}: has no {name}; {WANTED}")
        value = stored[name]
        if not ((type(value) in (int, float) and abs(value) <= limit) or (name, value) == ("yaw", None)):
            raise FileError(f"{path}: its {name} is {json.dumps(value)[:24]}; {WANTED}")
    return Mounting(*(stored[name] for name in LIMITS))
