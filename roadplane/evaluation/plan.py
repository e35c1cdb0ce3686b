"""A run's work: which methods meet which frames, and getting each frame's scores, new or remembered."""

import os
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from roadplane.batch import ownership
from roadplane.batch.frames import stamp
from roadplane.batch.settings import code_digest
from roadplane.batch.workers import DIED, ordered_map
from roadplane.errors import RoadplaneError, SettingsError
from roadplane.evaluation import environment, journal, names, predictions, sequences, surveys
from roadplane.evaluation.methods import Function
from roadplane.evaluation.objects import boxes_beside
from roadplane.evaluation.peers import GROUND_PEERS, PEERS, VOTERS
from roadplane.evaluation.scoring import Entrants, Scored, score_frame
from roadplane.evaluation.sequences import Frame, Selection
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.summary import Summary, Totals

SURVEY_METHODS = ("dpcp", "smrf", "csf")
# These change where and how fast a run goes, and no score.
INCIDENTAL = ("output", "jobs", "scheduler", "pictures", "force", "speed")


class Job(NamedTuple):
    frame: Frame
    entrants: Entrants
    settings: EvalSettings
    pictures: Path | None = None

    def heading(self) -> ownership.Record:
        """What its scores are made from, besides the settings and code that name the run's folder."""
        boxes = filter(Path.exists, map(boxes_beside, self.frame.files[1:]))
        files = chain(map(str, (*self.frame.files, *boxes)), *self.entrants.predictions.values())
        return journal.FORMAT | {"frame": self.frame.name, "input": {file: stamp(file) for file in files}}

    def failed(self, why: str) -> Scored:
        return Scored(self.frame.name, self.frame.sequence, self.frame.labels, failures={"": why})


def attempt(job: Job) -> Scored:
    try:
        scored, detail = score_frame(job.frame, job.entrants, job.settings)
    except RoadplaneError as error:
        return job.failed(str(error))
    if job.pictures and detail.answers:
        from roadplane.evaluation import frame_files

        frame_files.write(job.pictures, job.frame, detail)
    return scored


def for_surveys(own: tuple[str, ...], settings: EvalSettings) -> tuple[tuple[str, ...], list[str]]:
    """The methods to run, and a note on each default one that is not installed."""
    if settings.obstacles:
        raise SettingsError("obstacles go on the road of a scan, and a survey's classes name no road")
    if settings.speed:
        raise SettingsError("speed is measured against Patchwork++, which needs one sensor's scan")
    if set(GROUND_PEERS) <= set(own):
        own = tuple(dict.fromkeys([*(method for method in own if method not in GROUND_PEERS), "smrf", "csf"]))
    if unfit := [PEERS[method].title for method in own if method in PEERS.keys() - {"csf", "open3d"}]:
        raise SettingsError(f"{unfit[0]} needs one sensor's scan; a survey's peers are smrf and csf")
    if settings.methods:
        return own, []
    installed, notes = [], []
    for method in own:
        try:
            surveys.require(method)
            installed.append(method)
        except RoadplaneError as error:
            notes.append(f" {error}.")
    return tuple(installed), notes


@dataclass(frozen=True)
class Plan:
    settings: EvalSettings
    selection: Selection
    own: tuple[str, ...]
    functions: Mapping[str, Function]
    predictions: Mapping[str, list[tuple[str, ...]]]
    """By method, each frame's files."""
    note: str = ""

    @classmethod
    def of(cls, settings: EvalSettings, functions: Mapping[str, Function] | None = None) -> "Plan":
        """Refuses whatever can be refused before the first frame."""
        guests = {names.for_guest(name, "function"): function for name, function in (functions or {}).items()}
        if guests and (settings.jobs > 1 or settings.scheduler):
            raise SettingsError("functions run in this process; for more workers, save predictions instead")
        if settings.methods == "none" and not (guests or settings.predictions):
            raise SettingsError("methods is none, and there are no predictions to score")
        selection = sequences.select(settings)
        default = SURVEY_METHODS if selection.survey else names.DEFAULT_METHODS
        own = settings.own_methods(("dpcp",) if guests or settings.predictions else default)
        own, notes = for_surveys(own, settings) if selection.survey else (own, [])
        voters = [PEERS[method].title for method in own if method in (*VOTERS, "euclidean")]
        if voters and sequences.VOTE in selection.labels:
            raise SettingsError(
                f"{', '.join(voters)} helped to make the labels of the paper's frames, so cannot be scored "
                "on them; use semantickitti or nuscenes, or give --labels"
            )
        for method, peer in PEERS.items():
            if method in own or (settings.speed and method == "patchworkpp"):
                peer.load()
        if "smrf" in own:
            surveys.require("smrf")
        files = {}
        for folder in (Path(os.path.abspath(Path(given).expanduser())) for given in settings.predictions):  # noqa: PTH100
            name = names.for_guest(folder.name, "predictions")
            if name in files or name in guests:
                raise SettingsError(f"two methods would be called {name}; rename {folder}")
            files[name] = predictions.match(folder, selection.frames)
        return cls(settings, selection, own, guests, files, "".join(notes))

    def identity(self) -> str:
        """The same for two runs whose scores would be. A function cannot be known to be the same."""
        settings = {name: value for name, value in asdict(self.settings).items() if name not in INCIDENTAL}
        facts = [settings, environment.versions(self.own), code_digest(), stamp(self.settings.model)]
        return os.urandom(8).hex() if self.functions else ownership.digest_of(facts)

    def job(self, index: int, pictures: Path | None) -> Job:
        files = {method: by_frame[index] for method, by_frame in self.predictions.items()}
        frame, entrants = self.selection.frames[index], Entrants(self.own, self.functions, files)
        return Job(frame, entrants, self.settings, pictures if index < self.settings.pictures else None)

    def workers(self) -> int:
        """By default one a core; but not where time is the budget, or a method has threads of its own."""
        alone = self.settings.budget == "seconds" or any(PEERS[m].threaded for m in self.own if m in PEERS)
        return self.settings.jobs or (1 if alone or self.functions else 0)

    def scored(
        self, records: Path | None = None, pictures: Path | None = None
    ) -> Generator[Scored, None, None]:
        """Each frame in order. Those with pictures, or with a failure, are never taken from `records`."""
        indices = range(len(self.selection.frames))
        headings = [self.job(index, None).heading() for index in indices] if records else []

        def record(index: int) -> Path:
            return Path(records or "", f"{ownership.digest_of(headings[index]['frame'])}.json")

        pictured = self.settings.pictures if pictures else 0
        afresh = len(indices) if self.settings.force else pictured
        known = [
            bool(records)
            and index >= afresh
            and ownership.is_finished(ownership.read(record(index)), headings[index])
            for index in indices
        ]
        todo = (self.job(index, pictures) for index in indices if not known[index])
        quick = set(self.own) <= {"dpcp"} and not (self.settings.obstacles or self.selection.survey)
        workers = (self.workers(), self.settings.scheduler)
        # A slow frame is sent alone, so that it is recorded as soon as it is done.
        answers = ordered_map(attempt, todo, known.count(False), *workers, chunk=4 if quick else 1)
        with closing(answers):
            for index in indices:
                if known[index]:
                    yield journal.load(record(index))
                    continue
                scored = next(answers) or self.job(index, None).failed(DIED)
                if records and not scored.failures:
                    journal.save(record(index), headings[index], scored)
                yield scored

    def summarise(self) -> Summary:
        """Score everything, and write nothing."""
        summary = self.new_summary()
        for scored in self.scored():
            summary.add(scored)
        return summary

    def new_summary(self) -> Summary:
        return Summary({method: Totals() for method in (*self.own, *self.functions, *self.predictions)})
