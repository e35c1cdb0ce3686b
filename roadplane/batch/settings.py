"""The settings of a run: the detector's, and those that say what to read and write, and where to work."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import roadplane
from roadplane.batch.ownership import digest
from roadplane.config import Settings, require_choice
from roadplane.errors import SettingsError
from roadplane.formats.columns import parse_columns
from roadplane.rules import TEXT, require, word_list

_CLOUDS = ("ply", "pcd", "las", "laz", "npy", "label", "ground", "nonground")
_OF_MAPS = ("dtm", "contours", "profile", "profile-png")
SAVE_KINDS = (*_CLOUDS, "kitti-plane", "png", "grid", "objects", "edges", *_OF_MAPS, "mcap", "json")


@dataclass(frozen=True)
class RunSettings(Settings):
    """configs/detect.toml explains each. TOML has no null, so an empty string leaves a setting unset."""

    columns: str | int | Sequence[str] = ""
    topic: str | Sequence[str] = ""
    poses: str = ""
    mounting: str = ""
    frames: str = ":"
    step: int = 1
    output: str = "roadplane-out"
    save: str | Sequence[str] = ("ply",)
    road_class: bool = False
    only_classes: bool = False
    cell: float = 0.0
    interval: float = 0.0
    overhead: float = 2.5
    grid_frame: str = ""
    calib: str = ""
    jobs: int = 0
    scheduler: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        kinds = [kind.lower().removeprefix(".") for kind in word_list("save", self.save)]
        for kind in kinds:
            require_choice("save", kind, SAVE_KINDS)
        kinds += ["profile-png"] * ("profile" in kinds)
        object.__setattr__(self, "save", tuple(kind for kind in SAVE_KINDS if kind in kinds))
        object.__setattr__(self, "columns", column_list(self.columns))
        object.__setattr__(self, "topic", ",".join(word_list("topic", self.topic)))
        object.__setattr__(self, "model", self.model and os.path.abspath(self.model))  # noqa: PTH100
        if "edges" in kinds and not (self.road and self.method == "dpcp"):
            raise SettingsError("edges need the road, which --no-road or another --method does not find")
        if "profile-png" in kinds and not (self.has_poses and self.method == "dpcp"):
            raise SettingsError("a profile needs a map's path, by --poses FILE, and the default --method")
        require(self, mounting=TEXT, grid_frame=TEXT)
        self.selection()

    @property
    def has_poses(self) -> bool:
        """Whether a file or a topic gives them."""
        return self.poses not in ("", "estimate")

    def recorded(self) -> dict[str, Any]:
        """The settings that a result depends on, as JSON gives them back."""
        values = {name: getattr(self, name) for name in (*Settings.__dataclass_fields__, "columns")}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def grid(self) -> dict[str, Any]:
        """The options for `Result.grid`."""
        return {"overhead": self.overhead} | ({"cell": self.cell} if self.cell else {})

    def idle(self, flags: dict[str, Any]) -> list[str]:
        """A line for each setting that has no effect, though it was changed or given as a flag."""
        full, saves = self.method == "dpcp", {*self.save}
        needs = {
            "threshold": (not full, "a single-plane --method; --clearance sets the default one's margin"),
            "clearance": (full, "the default --method; --threshold sets a single plane's margin"),
            "model": (full and self.road, "the road, which --no-road or another --method does not find"),
            "poses": (full or "mcap" in saves, "the default --method"),
            "mounting": (self.has_poses, "--poses FILE or /TOPIC"),
            "road_class": (saves & {"las", "laz"}, "--save las or laz"),
            "only_classes": (saves & {"las", "laz"}, "--save las or laz"),
            "cell": (saves & {"grid", "dtm", "contours", "mcap"}, "--save grid, dtm, contours or mcap"),
            "interval": ("contours" in saves, "--save contours"),
            "overhead": (saves & {"grid", "mcap"}, "--save grid or mcap"),
            "grid_frame": ("mcap" in saves and self.poses, "--save mcap with --poses"),
        }
        return [
            f"--{name.replace('_', '-')} does nothing here: it is for {use}."
            for name, (is_used, use) in needs.items()
            if not is_used and (flags[name] or getattr(self, name) != getattr(RunSettings, name))
        ]

    def selection(self) -> slice:
        """Which of a folder's or bag's scans to take."""
        match = re.fullmatch(r"(\d+)|(\d*):(\d*)(?::(0*[1-9]\d*)?)?", self.frames.replace(" ", ""))
        if not match:
            raise SettingsError(f"frames must be START:STOP, such as 100:200 or 100:, not {self.frames!r}")
        only, start, stop, step = (int(number) if number else None for number in match.groups())
        if step and self.step not in (1, step):
            raise SettingsError(f"frames {self.frames} and step {self.step} give two different steps")
        return slice(start, stop, step or self.step) if only is None else slice(only, only + 1)


def column_list(value: object) -> str:
    """`columns`, checked and joined by commas, from a number, a text or a list."""
    columns = word_list("columns", str(value) if type(value) is int else value)
    if columns:
        parse_columns(columns)
    return ",".join(columns)


@cache
def code_digest() -> str:
    """Changes with roadplane's code, its compiled core or its model, as the version may not."""
    walked = (step for root in roadplane.__path__ for step in os.walk(root) if "__pycache__" not in step[0])
    return digest(*sorted(f"{folder}/{name}" for folder, _, names in walked for name in names))
