"""A whole evaluation, written to a new folder as it goes."""

import csv
import json
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal, TextIO

from tqdm import tqdm

from roadplane.batch import ownership
from roadplane.datasets.labelled import data_folder
from roadplane.errors import FileError
from roadplane.evaluation import environment, figures, plots, report, sequences, speed
from roadplane.evaluation.methods import Function
from roadplane.evaluation.names import file_name
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.scoring import COLUMNS, Scored
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.summary import Failure, Summary
from roadplane.evaluation.table import LATEX_PACKAGES, Table, markdown_text
from roadplane.files import writing_to
from roadplane.formats.escaping import printable

FORMAT_VERSION = 1
SCORES = "scores"  # the folder of an unfinished run's records


@dataclass(frozen=True)
class Run:
    folder: Path
    heading: str
    tables: list[Table]
    means: dict[str, dict[str, float]]
    """By method and score."""
    failures: list[Failure]
    resumed: int
    """How many frames' scores came from an unfinished run."""

    @property
    def json(self) -> Path:
        return self.folder / "results.json"

    def text(self) -> str:
        return "\n\n".join([printable(self.heading), *(table.text() for table in self.tables)])


def run(settings: EvalSettings, functions: Mapping[str, Function] | None = None) -> Run:
    """Score the methods. The run's folder takes its name only when all of it has been written."""
    plan, output = Plan.of(settings, functions), Path(settings.output).expanduser()
    selection, summary = plan.selection, plan.new_summary()
    resolved = asdict(settings) | {"data": str(data_folder(settings.data)), "methods": plan.own or "none"}
    about = {
        "format_version": FORMAT_VERSION,
        "sequence": selection.name,
        "labels": selection.labels,
        "settings": resolved,
        "versions": environment.versions(plan.own),
        "machine": environment.machine(),
        "unlabelled": selection.unlabelled,
    }
    unfinished = output / f".eval-{plan.identity()}.unfinished"
    with workplace(unfinished, keep=not plan.functions) as folder:
        with closing(plan.scored(unfinished / SCORES, folder.absolute() / "frames")) as frames:
            tqdm.monitor_interval = 0  # no thread: the workers are about to be forked
            bar = tqdm(frames, total=len(selection.frames), unit="frame", leave=False, disable=None)
            write_rows(folder, about, bar, summary)
        if not any(totals.frames for totals in summary.methods.values()):
            shutil.rmtree(unfinished, ignore_errors=True)
            raise FileError(f"nothing could be scored: {printable(str(summary.failures[0]))}")
        heading = selection.heading + gaps(summary, plan) + plan.note
        tables = report.survey_tables(summary) if selection.survey else report.tables(summary)
        # After the scoring, so that a function with state meets the frames in order there.
        timings = speed.measure(plan) if settings.speed else []
        if timings:
            tables.append(speed.table(timings))
        finish_json(folder, summary.records() | {"speed": [timing._asdict() for timing in timings]})
        credit = sequences.credit(selection.labels)
        write_documents(folder, heading, credit, tables, resolved)
        for name in plots.CURVES:
            if lines := plots.lines(summary, name):
                figure = plots.curves(lines, name, credit)
                figures.save(folder, name.replace("_", "-"), figure, plots.line_rows(lines, name))
        home = next_name(output, selection.name)
        folder.rename(home)
        if not summary.failures:
            shutil.rmtree(unfinished / SCORES)
    means = {method: totals.row() for method, totals in summary.methods.items()}
    return Run(home, heading, tables, means, summary.failures, summary.resumed)


@contextmanager
def workplace(unfinished: Path, keep: bool) -> Iterator[Path]:
    """An empty folder in `unfinished`, which itself stays only while it holds scores to resume from."""
    folder = unfinished / "run"
    with writing_to(unfinished.parent):
        unfinished.mkdir(parents=True, exist_ok=True)
        with ownership.locked(unfinished):
            try:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                yield folder
            finally:
                resumable = keep and (unfinished / SCORES).exists()
                shutil.rmtree(folder if resumable else unfinished, ignore_errors=True)


def next_name(output: Path, sequence: str) -> Path:
    homes = (output / f"eval-{file_name(sequence)[:60]}-run{number}" for number in count(1))
    return next(home for home in homes if not home.exists())


def gaps(summary: Summary, plan: Plan) -> str:
    """What the tables cannot show, since it has no row in them."""
    frames = len(plan.selection.frames)
    text = f" Left out as unreadable: {frames - summary.frames}." if summary.frames < frames else ""
    for method in (method for method, totals in summary.methods.items() if not totals.frames):
        first = next(failure for failure in summary.failures if failure.method == method)
        text += f" {method} has no scores ({first.frame}: {first.error})."
    for guest in (*plan.functions, *plan.predictions):
        if summary.methods[guest].mean("auc") < 0.5 and not summary.methods[guest].refusals:
            text += f" {guest} ranks the points worse than chance: a residual must be smallest on the ground."
    if plan.settings.obstacles and not report.tallies(summary):
        text += (
            " No obstacles were placed: they need a method that can be run, road in the labels, z up, "
            "and the sensor at the origin or at the file's viewpoint."
        )
    return text


def write_rows(folder: Path, about: dict[str, Any], frames: Iterable[Scored], summary: Summary) -> None:
    """Stream each frame's rows to CSV and JSON, keeping only the summary."""
    with open_text(folder / "results.csv") as sheet, open_text(folder / "results.json") as document:
        writer = csv.DictWriter(sheet, COLUMNS)
        writer.writeheader()
        document.write(json.dumps(about).removesuffix("}") + ', "rows": [')
        separator = "\n"
        for frame in frames:
            summary.add(frame)
            for row in map(without_nan, frame.rows()):
                writer.writerow(figures.as_cells(row))
                document.write(separator + json.dumps(row))
                separator = ",\n"


def finish_json(folder: Path, records: dict[str, list[dict[str, Any]]]) -> None:
    rest = {name: list(map(without_nan, rows)) for name, rows in records.items()}
    with open_text(folder / "results.json", "a") as document:
        document.write(f"\n], {json.dumps(rest).removeprefix('{')}\n")


def write_documents(
    folder: Path, heading: str, credit: str, tables: list[Table], settings: dict[str, Any]
) -> None:
    documents = {
        "tables.md": "\n\n".join([markdown_text(heading), *(table.markdown() for table in tables)]),
        "tables.tex": "\n\n".join([LATEX_PACKAGES, *(table.latex(credit) for table in tables)]),
        # JSON's strings, numbers and lists are TOML's too.
        "settings.toml": "\n".join(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()),
    }
    for name, text in documents.items():
        with open_text(folder / name) as file:
            file.write(text + "\n")


def open_text(path: Path, mode: Literal["w", "a"] = "w") -> TextIO:
    return path.open(mode, encoding="utf-8", errors="replace", newline="")


def without_nan(row: dict[str, Any]) -> dict[str, Any]:
    return {name: None if isinstance(v, float) and math.isnan(v) else v for name, v in row.items()}
