"""The settings of an evaluation."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roadplane.batch.settings import column_list
from roadplane.config import Settings, check
from roadplane.errors import SettingsError
from roadplane.evaluation import names
from roadplane.rules import word_list


@dataclass(frozen=True)
class EvalSettings:
    """configs/eval.toml explains each. TOML has no null, so an empty string leaves a setting unset."""

    sequence: str | Sequence[str] = "city-5"
    data: str = ""
    labels: str = ""
    methods: str | Sequence[str] = ""
    predictions: str | Sequence[str] = ()
    obstacles: int = 0
    speed: bool = False
    seeds: int = 5
    budget: str = "passes"
    threshold: float = Settings.threshold
    clearance: float = Settings.clearance
    scene: str = Settings.scene
    vehicle: str | Sequence[float] = Settings.vehicle
    model: str = Settings.model
    step: int = 1
    pictures: int = 7
    output: str = "roadplane-out"
    jobs: int = 0
    scheduler: str = ""
    force: bool = False
    columns: str = ""
    unit: str = Settings.unit
    up: str | Sequence[float] = Settings.up

    def __post_init__(self) -> None:
        check(self)
        if self.model:  # a cluster's workers start in another folder
            object.__setattr__(self, "model", str(Path(str(self.model)).expanduser().absolute()))
        object.__setattr__(self, "columns", column_list(self.columns))
        self.detector()  # the detector checks its own
        object.__setattr__(self, "predictions", name_list("predictions", self.predictions))
        sequences = name_list("sequence", self.sequence)
        if not sequences:
            raise SettingsError("sequence must name at least one sequence")
        object.__setattr__(self, "sequence", sequences[0] if len(sequences) == 1 else sequences)
        if self.methods != "":
            object.__setattr__(self, "methods", names.parse(word_list("methods", self.methods)) or "none")

    def detector(self) -> Settings:
        shared = ("threshold", "clearance", "scene", "vehicle", "model", "unit", "up")
        return Settings(**{name: getattr(self, name) for name in shared})

    @property
    def sequences(self) -> tuple[str, ...]:
        return name_list("sequence", self.sequence)

    def own_methods(self, default: tuple[str, ...] = names.DEFAULT_METHODS) -> tuple[str, ...]:
        """The methods that roadplane itself runs."""
        return names.parse(word_list("methods", self.methods)) if self.methods else default


def name_list(setting: str, value: object) -> tuple[str, ...]:
    """Each name or path once, from "a,b" or a list. A path that exists may hold commas."""
    parts = [value] if isinstance(value, str | os.PathLike) else value
    if not isinstance(parts, list | tuple) or not all(isinstance(p, str | os.PathLike) for p in parts):
        raise SettingsError(f"{setting} must be text in quotes, or a list of such, not {value!r}")
    found = []
    for part in map(os.fspath, parts):
        whole_path = "," not in part or Path(part).expanduser().exists()
        found += [part] if whole_path else [word.strip() for word in part.split(",")]
    return tuple(dict.fromkeys(filter(None, found)))
