"""Measure the sections of docs/benchmarks.md, put each in its place, and copy the README's figures from them.

\b
    python scripts/benchmark.py                  every section
    python scripts/benchmark.py speed surveys    only these; --print leaves the pages alone

Needs the dev extra, PDAL on the PATH, the data in data/README.md, Linux, and an idle machine.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np
import planning_trials
from benchmark_road import SET_ASIDE

from roadplane import RoadplaneError, _native, detect
from roadplane.datasets.labelled import data_folder
from roadplane.detection.planning.stacks import OVERHEAD
from roadplane.evaluation import environment, peers, report, scoring, sequences
from roadplane.evaluation import speed as timing
from roadplane.evaluation.columns import PERCENT
from roadplane.evaluation.measuring import OVERLAPS
from roadplane.evaluation.names import title
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.summary import Summary
from roadplane.evaluation.table import Table
from roadplane.files import write_text

SCRIPTS = Path(__file__).resolve().parent
PAGE = SCRIPTS.parent / "docs" / "benchmarks.md"
README = SCRIPTS.parent / "README.md"
INTRODUCTION = """\
# Benchmarks

`python scripts/benchmark.py` writes this page. [Scores](scores.md) defines the scores and says how the
peers are run, and [data/README.md](../data/README.md) where to get the scans. Most sections' commands print
more tables than are here, and `scripts/benchmark_detector.py` measures hills, stability and each stage.

Every real scan here was in view when the ground's options were chosen, so new places may score lower.
"""
# The cloth filter and Open3D would take minutes on the changed scans.
QUICK_METHODS = "dpcp,patchworkpp,linefit"
PAPER_METHODS = "psgm,reaper,l21,ransac,10xransac,100xransac"
EVERYTHING = "roadplane, with objects and free space"
DATASETS = ("SemanticKITTI", "nuScenes")
# KITTI scans at 10 Hz, so frames this close show the same stretch of road.
SAME_PLACE_FRAMES = 10
# The car comes back to these places later in the sequence.
REVISITS = {"00/004501": "00/000052"}


def machine(data: Path) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in environment.versions(peers.PEERS).items())
    core = _native.core.__name__.rpartition(".")[2]
    return section("Hardware and versions", f"{environment.machine()}; the {core} core. {versions}.")


def semantickitti(data: Path) -> str:
    plan, summary, command = evaluate(data, "semantickitti", "dpcp,peers")
    places = count_places([frame.name for frame in plan.selection.frames])
    extent = f"{summary.frames} scans at {places} places, labelled by Behley et al."
    return section("Accuracy on SemanticKITTI", f"{command} {extent}", accuracy(summary))


def nuscenes(data: Path) -> str:
    _, summary, command = evaluate(data, "nuscenes", "dpcp,peers")
    extent = f"{summary.frames} scans from a 32-beam sensor, with the nuScenes-lidarseg labels of Fong et al."
    return section("Accuracy on nuScenes", f"{command} {extent}", replace(accuracy(summary), note=""))


def streets(data: Path) -> str:
    plan, summary, command = evaluate(data, "streets", QUICK_METHODS)
    columns = [*((method, "f1") for method in summary.methods), ("dpcp", "road_f1")]
    rows = [
        [
            place + " *" * (place in SET_ASIDE),
            str(methods["dpcp"].frames),
            *(PERCENT.cell(methods[method].mean(score)) for method, score in columns),
        ]
        for place, methods in summary.sequences.items()
    ]
    rows.append(["Mean", "", *(PERCENT.cell(summary.over_sequences(*column)) for column in columns)])
    header = ["Sequence", "Scans", *map(title, summary.methods), "roadplane's road F1"]
    about = (
        f"{command} {sequences.credit(plan.selection.labels)} {report.about_the_mean(summary)}\n"
        "Places marked * were set aside while the road network was designed."
    )
    return section("Accuracy on other sensors and places", about, Table("Ground F1, %", header, rows))


def accuracy(summary: Summary) -> Table:
    scores = (*OVERLAPS, "strict_f1", "lost_road_users", "road_f1", "plane_gap")
    return report.means(summary, "Means over scans, %", scores, report.ALL_AS_ROAD)


def obstacles(data: Path) -> str:
    pandaset = ",".join(str(path) for path in sorted(data.glob("streets/sequences/pandar*")))
    names = {"SemanticKITTI": "semantickitti", "nuScenes": "nuscenes", "PandaSet": pandaset}
    runs = {dataset: evaluate(data, name, QUICK_METHODS, obstacles=3)[1] for dataset, name in names.items()}
    return section(
        "Low obstacles",
        f"`roadplane eval semantickitti --methods {QUICK_METHODS} --obstacles`. "
        "Things are [put on the road](scores.md#low-obstacles) of each real scan.",
        stacked({dataset: report.low_obstacles(summary) for dataset, summary in runs.items()}),
    )


def objects(data: Path) -> str:
    folder, methods = data / "objects" / "sequences", "dpcp,travel,euclidean"
    places = {"nuScenes": "nuscenes*", "PandaSet": "pandar*", "KITTI, people": "kitti_people"}
    names = {"SemanticKITTI": "semantickitti"}
    names |= {dataset: ",".join(map(str, sorted(folder.glob(place)))) for dataset, place in places.items()}
    runs = {dataset: evaluate(data, name, methods) for dataset, name in names.items()}
    return section(
        "Objects",
        f"{runs['SemanticKITTI'][2]} [Cars, people and riders](scores.md#objects) that one object covers.\n"
        'Outside SemanticKITTI, the instances derive from each dataset\'s boxes, and in "KITTI, people" only '
        "points in a box count.",
        stacked({dataset: report.road_users(summary) for dataset, (_, summary, _) in runs.items()}),
    )


def planning(data: Path) -> str:
    def has_phantom(truth: planning_trials.Truth) -> bool:
        result = detect(truth.cloud, road=False)
        segment = peers.PEERS["patchworkpp"].segmenter(-np.median(truth.cloud[result.ground, 2]))
        segment(truth.cloud)  # it learns
        standing = result.height < OVERHEAD
        standing[np.asarray(segment(truth.cloud).ground)] = False
        grid = result.grid(reach=32)
        classes = np.ones_like(grid.classes)
        classes[grid.cells_at(truth.cloud[standing])[:2]] = 0
        theirs = SimpleNamespace(height=result.height, grid=lambda reach: replace(grid, classes=classes))
        return len(planning_trials.phantoms(truth, theirs)) > 0

    with peers.muted_stdout():
        places = (planning_trials.scans(data, *patterns) for patterns in planning_trials.PLACES.values())
        found = [list(map(has_phantom, scans)) for scans in places]
    row = ["Patchwork++", *(f"{sum(scans)} of {len(scans)}" for scans in found)]
    heading = f"Scans with a phantom, where a peer's non-ground under {OVERHEAD} m blocks the same cells"
    table = Table(heading, ["Peer", *planning_trials.PLACES], [row])
    introduction, real_scans, *_ = from_script("planning", data).split("\n\n**")
    return f"{introduction}\n\n**{real_scans}\n\n{table.markdown()}"


def speed(data: Path) -> str:
    def everything(labels: Callable[[], Any]) -> object:
        result = labels()
        return result.objects, result.grid().free

    found = {}
    for dataset in DATASETS:
        plan, scans = Plan.of(EvalSettings(dataset, str(data), methods="dpcp", speed=True)), []
        for frame in plan.selection.frames[: timing.MOST_SCANS]:
            calls = timing.calls_on(scoring.prepare(frame, {}, plan.settings)[2], plan.own)
            scans.append(calls | {EVERYTHING: partial(everything, calls["dpcp"])})
        found[dataset] = timing.table(timing.race(scans, rounds=10))
    about = (
        "`roadplane eval semantickitti --methods dpcp --speed`, by the [speed protocol](scores.md#speed). "
        "Patchwork++ gives only the ground. On a shared machine, the ratios move between runs."
    )
    return section("Speed", about, stacked(found))


def paper(data: Path) -> str:
    plan, summary, command = evaluate(data, "paper", PAPER_METHODS)
    about = (
        f"{command} The road experiment of Zhu et al. (NeurIPS 2018), and [why ours differs](paper.md)."
        f"\n{sequences.credit(plan.selection.labels)}"
    )
    return section("The paper's table", about, report.auc_by_frame(summary))


def from_script(name: str, data: Path, parts: str = "") -> str:
    """benchmark_NAME.py prints a heading, a paragraph, and a table for each part."""
    words = [sys.executable, SCRIPTS / f"benchmark_{name}.py", *parts.split()]
    variables = os.environ | {"ROADPLANE_DATA": str(data)}
    done = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, env=variables)
    heading, _, body = done.stdout.strip().partition("\n")
    return f"{heading}\n\n`python scripts/benchmark_{name}.py`. {body.strip()}"


# In the page's order: from the data folder to Markdown.
SECTIONS: dict[str, Callable[[Path], str]] = {
    **{write.__name__: write for write in (machine, semantickitti, nuscenes, streets, speed)},
    "features": partial(from_script, "features"),
    "ros": partial(from_script, "ros"),
    **{write.__name__: write for write in (obstacles, objects, planning)},
    "frame": partial(from_script, "frame", parts="views"),
    "road": partial(from_script, "road", parts="changes steadiness"),
    "drive": partial(from_script, "drive", parts="edges tracking calibration"),
    "surveys": partial(from_script, "surveys", parts="accuracy profiles"),
    "paper": paper,
}
# Those that hold times come last, and run alone. The others' scripts run beside the rest.
TIMED, ASIDE = ("speed", "features", "ros"), ("frame", "road", "drive", "surveys")


def evaluate(data: Path, name: str, methods: str, obstacles: int = 0) -> tuple[Plan, Summary, str]:
    """The methods' scores on a sequence, and the `eval` command that gives the same."""
    plan = Plan.of(EvalSettings(name, str(data), methods=methods, obstacles=obstacles))
    summary = plan.summarise()
    if summary.failures:
        raise RoadplaneError(str(summary.failures[0]))
    return plan, summary, f"`roadplane eval {name} --methods {methods}`."


def count_places(names: list[str]) -> int:
    """Of SemanticKITTI's frames, named like 04/000009."""
    places, first = 0, ("", 0)
    for name in sorted(name for name in names if REVISITS.get(name) not in names):
        sequence, frame = name.split("/")
        if sequence != first[0] or int(frame) - first[1] >= SAME_PLACE_FRAMES:
            places, first = places + 1, (sequence, int(frame))
    return places


def stacked(by_dataset: dict[str, Table]) -> Table:
    """A table may lack the others' last columns."""
    widest = max(by_dataset.values(), key=lambda table: len(table.header))
    rows = [
        [dataset, *row, *"-" * (len(widest.header) - len(row))]
        for dataset, table in by_dataset.items()
        for row in table.rows
    ]
    return replace(widest, header=["Scans", *widest.header], rows=rows, names=2)


def section(heading: str, *parts: str | Table) -> str:
    return "\n\n".join([f"## {heading}", *(p.markdown() if isinstance(p, Table) else p for p in parts)])


def sections_of(page: Path) -> dict[str, str]:
    """A comment with its name stands before each section."""
    _, *parts = re.split(r"^<!-- (\w+) -->$", page.read_text("utf-8") if page.exists() else "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def put(page: Path, name: str, text: str) -> None:
    found = sections_of(page) | {name: text}
    sections = [f"<!-- {one} -->\n{found[one].strip()}" for one in SECTIONS if one in found]
    write_text(page, "\n\n".join([INTRODUCTION.strip(), *sections]) + "\n")


def column(text: str, heading: str, scans: str = "") -> dict[str, str]:
    """The first with that heading in a section's tables, by row. `scans` picks one of stacked tables."""
    for table in re.findall(r"(?:^\|.*\n)+", text + "\n", re.M):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        if heading in header:
            return {row[bool(scans)]: row[header.index(heading)] for row in rows if scans in ("", row[0])}
    raise RoadplaneError(f"the page has no column {heading}")


def headlines(page: Path) -> str:
    """The README's figures, each beside the best of its peers'."""
    found, cells = sections_of(page), []

    def beside_best(figures: dict[str, str]) -> list[str]:
        ours, best = figures.pop("roadplane"), max(figures, key=lambda peer: float(figures[peer]))
        return [ours, f"{figures[best]}, {best}"]

    for scans in DATASETS:
        times, speeds = (column(found["speed"], heading, scans) for heading in ("Median ms", "Speed"))
        phantoms = column(found["planning"], "With a phantom")[scans]
        rows = {
            "Ground F1": beside_best(column(found[scans.lower()], "Ground F1")),
            "Road F1; the peers call all ground road": beside_best(column(found[scans.lower()], "Road F1")),
            "Lying people found, %": beside_best(column(found["obstacles"], "Lying person", scans)),
            "Road users found as objects, %": beside_best(
                column(found["objects"], "Found at IoU 0.5", scans)
            ),
            "Scans with a phantom in the lane": [
                phantoms,
                f"{column(found['planning'], scans)['Patchwork++']}, Patchwork++",
            ],
        }
        names = {"roadplane, road=False": "The ground, ms", "roadplane": "With the road"}
        for call, name in (names | {EVERYTHING: "With objects and free space too"}).items():
            peer = f"{times['Patchwork++']}, Patchwork++" if call.endswith("False") else ""
            rows[name] = [f"{times[call]} ({speeds[call]})", peer]
        cells.append(rows)
    header = ["", *(heading for scans in DATASETS for heading in (scans, "Best peer"))]
    rows = [[name, *cells[0][name], *cells[1][name]] for name in cells[0]]
    kappas = (next(iter(column(found["surveys"], heading).values())) for heading in ("Kappa", "SMRF's"))
    views = (column(found["frame"], heading)["All"] for heading in ("Count", "Wrong %", "Refused %"))
    note = "On the ISPRS survey samples its kappa is {}, where PDAL's SMRF has {}. ".format(*kappas)
    note += "Of {} real views at any mounting, {}% get a wrong ground and {}% are refused.".format(*views)
    return Table("With default settings, on one core", header, rows, note, names=len(header)).markdown()


def with_headlines(readme: str) -> str:
    before, _, after = re.split(r"(?s)(?<=<!-- figures -->\n)(.*)(?=\n<!-- end of figures -->)", readme)
    return before + headlines(PAGE) + after


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--print", "only_print", is_flag=True, help="Print the sections, and leave the pages alone.")
@click.option("--data", metavar="DIR", help="The folder of datasets (default ROADPLANE_DATA, or ./data).")
@click.option("-o", "--output", type=Path, default=PAGE, help="The page.")
def main(names: Sequence[str], only_print: bool, data: str | None, output: Path) -> None:
    def measured(name: str) -> str | None:
        began = time.perf_counter()
        try:
            return SECTIONS[name](data_folder(data).absolute())
        except Exception as error:  # whatever it is, the other sections are worth having
            click.echo(f"{name}: {error!r}", err=True)
            return None
        finally:
            click.echo(f"{name}: {time.perf_counter() - began:.0f} s", err=True)

    failed, names = [], sorted(names or SECTIONS, key=lambda name: (name in TIMED, name in ASIDE))
    with ThreadPoolExecutor(1) as pool:
        started = {name: pool.submit(measured, name) for name in names if name in ASIDE}
        for name in names:
            text = started[name].result() if name in started else measured(name)
            if text is None:
                failed.append(name)
            elif only_print:
                click.echo(text + "\n")
            else:
                put(output, name, text)
    if output == PAGE and not only_print:
        write_text(README, with_headlines(README.read_text("utf-8")))
    if failed:
        raise click.ClickException(f"left as they were: {' '.join(failed)}")


if __name__ == "__main__":
    main()
