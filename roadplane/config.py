"""The detector's settings, and how any settings are resolved: defaults, then a TOML file, then flags."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from roadplane.errors import SettingsError
from roadplane.rules import NAME, SCHEDULER, TEXT, YES_OR_NO, between, number, one_of, or_zero, require, whole

SINGLE_PLANE_METHODS = (
    "psgm",
    "irls",
    "alp",
    "dpcp-d",
    "reaper",
    "l21",
    "ransac",
    "pca",
    "ggd",
    "cop",
    "se-rpca",
)
METHODS = ("dpcp", *SINGLE_PLANE_METHODS)
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
UNITS = tuple(METRES_PER_UNIT)
SCENES = ("auto", "scan", "map")
CLASS_USES = ("respect", "trust", "ignore")
UP_AXES = {
    "x": (1, 0, 0),
    "y": (0, 1, 0),
    "z": (0, 0, 1),
    "-x": (-1, 0, 0),
    "-y": (0, -1, 0),
    "-z": (0, 0, -1),
}
# Of every command's settings, by name. Those with parts, such as `up`, are checked by being parsed.
RULES = {
    "method": one_of(METHODS),
    "unit": one_of(("auto", *UNITS)),
    "scene": one_of(SCENES),
    "classes": one_of(CLASS_USES),
    "threshold": number(0, 1, "metre"),
    "clearance": between(0.02, 0.7, "metres"),  # less is within a sensor's noise
    "cell": between(0, 100, "metres"),
    "interval": or_zero(between(0.01, 1000, "metres")),
    "budget": one_of(("passes", "seconds")),
    "obstacles": whole(0, 100),
    "output": NAME,
    "scheduler": SCHEDULER,
    **dict.fromkeys(("overhead", "reach"), number(0, 100_000, "metres")),
    **dict.fromkeys(("model", "poses", "frames", "calib", "data", "labels", "odometry"), TEXT),
    **dict.fromkeys(("road", "road_class", "only_classes", "force", "speed"), YES_OR_NO),
    **dict.fromkeys(("step", "seeds"), whole(1)),
    **dict.fromkeys(("jobs", "pictures"), whole(0)),
}

AnySettings = TypeVar("AnySettings")


@dataclass(frozen=True)
class Settings:
    """What `detect` can be told. configs/detect.toml explains each."""

    method: str = "dpcp"
    road: bool = True
    up: str | Sequence[float] = "auto"
    unit: str = "auto"
    threshold: float = 0.2
    scene: str = "auto"
    clearance: float = 0.08
    vehicle: str | Sequence[float] = "auto"
    model: str = ""
    classes: str = "respect"

    def __post_init__(self) -> None:
        check(self)
        if self.classes == "trust":
            if self.scene == "scan" or self.method != "dpcp":
                raise SettingsError("classes can be trusted only in a map, and by the default method")
            object.__setattr__(self, "scene", "map")
        self.up_direction()
        self.vehicle_box()

    def unit_of(self, scan: Any) -> str:
        """The unit that was given, or else the one that the scan's file states, or else metres."""
        return self.unit if self.unit != "auto" else scan.unit or "m"

    def vehicle_box(self) -> tuple[float, ...] | None:
        """The vehicle's least and greatest x, and then y, in metres; or None where the scan is to decide."""
        if isinstance(self.vehicle, str) and self.vehicle.lower() == "auto":
            return None
        box = numbers_in(self.vehicle)
        if len(box) != 4 or not (
            -math.inf < box[0] <= box[1] < math.inf and -math.inf < box[2] <= box[3] < math.inf
        ):
            raise SettingsError(
                f"vehicle must be auto, or metres as xmin,xmax,ymin,ymax, not {self.vehicle!r}"
            )
        return box

    def up_direction(self) -> tuple[float, float, float] | None:
        """`up` as a unit vector, or None where the scan is to decide."""
        given: Any = self.up
        if isinstance(given, str):
            if given.lower() == "auto":
                return None
            given = UP_AXES.get(given.lower().removeprefix("+"), given)
        x, y, z = numbers if len(numbers := numbers_in(given)) == 3 else (0, 0, 0)
        length = math.hypot(x, y, z)
        if not 0 < length < math.inf:
            raise SettingsError(
                f"up must be auto, an axis such as z or -y, or three numbers, not {self.up!r}"
            )
        return x / length, y / length, z / length


def check(settings: object) -> None:
    """Hold each field of a dataclass of settings to its rule."""
    require(settings, **{name: RULES[name] for name in vars(settings) if name in RULES})


def numbers_in(given: Any) -> tuple[float, ...]:
    """Of a sequence, or of text with commas. Empty for anything else."""
    try:
        return tuple(map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        return ()


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise SettingsError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def resolve(kind: type[AnySettings], file: Path | None, flags: Mapping[str, Any]) -> AnySettings:
    """Build the dataclass `kind` from a TOML file, then the flags that were given (not None or empty)."""
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    if file is None:
        return build(kind, given)
    import tomli

    try:
        stored = build(kind, tomli.loads(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise SettingsError(f"{file}: {error.strerror}") from error
    except ValueError as error:
        raise SettingsError(f"{file}: {error}") from error
    return build(kind, vars(stored) | given)


def build(kind: type[AnySettings], values: Mapping[str, Any]) -> AnySettings:
    """Build the dataclass `kind`, refusing unknown keys. It checks its own values."""
    known = kind.__dataclass_fields__  # type: ignore[attr-defined]
    for name in values:
        if name not in known:
            raise SettingsError(f"unknown setting {name!r}; the settings are {', '.join(known)}")
    return kind(**values)
