"""Regenerate docs/benchmarks.md. Needs the peers extra, the data in data/README.md, and an idle machine.

    python scripts/benchmark.py --data DIR               the whole page
    python scripts/benchmark.py --data DIR speed         print only the sections named

A section is a function in SECTIONS, from the data folder to Markdown.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from roadplane import RoadplaneError, _native
from roadplane.datasets.labelled import data_folder
from roadplane.evaluation import environment, peers, report, sequences
from roadplane.evaluation import speed as timing
from roadplane.evaluation.columns import PERCENT
from roadplane.evaluation.measuring import OVERLAPS
from roadplane.evaluation.names import title
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.sequences import Source
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.summary import Summary
from roadplane.evaluation.table import Table
from roadplane.files import write_text

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
INTRODUCTION = """\
# Benchmarks

`python scripts/benchmark.py` writes this page. [Evaluation](evaluation.md) defines the scores and the speed
protocol, and [data/README.md](../data/README.md) says where to get the scans."""
TUNING = """\
- The ground's constants come from a search on the sequences below and on the first three nuScenes scans.
  The other sequences and scans were left out of that search, but were looked at to decide whether to keep
  each change.
- The road model's weights come from simulated streets alone. Its features and their constants were chosen
  with the scores on all the SemanticKITTI and nuScenes scans in view.
- The evidence for which way is up was fitted to all the real scans, changed copies of them, and simulated
  scenes.

So no figure here is from a blind test, and new places may score lower."""
NOISE = """\
Each of roadplane's calls comes straight after one of Patchwork++'s, and so finds the caches cold.
On a shared machine the times move by up to a half from run to run, and the ratios by about a tenth."""
# The places in streets/ whose scores were in view while the detector was tuned, by how their names start.
STREETS_IN_TUNING = ("kitti", "nuscenes", "pandar", "ika", "argoverse2", "wads")
# The cloth filter and Open3D would take minutes on the changed scans.
QUICK_METHODS = "dpcp,patchworkpp,linefit"
DRIVE_SCANS = 1000
EVAL_FLAGS = "eval --sequence semantickitti --methods dpcp --pictures 0 --jobs 1"
# KITTI scans at 10 Hz, so frames this close show the same stretch of road.
SAME_PLACE_FRAMES = 10
# The car comes back to these places later in the sequence.
REVISITS = {"00/004501": "00/000052"}


def machine(data: Path) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in environment.versions(peers.PEERS).items())
    return section(
        "Hardware and versions",
        f"{environment.machine()}; the {_native.core.__name__.rpartition('.')[2]} core.",
        versions + ".",
    )


def semantickitti(data: Path) -> str:
    plan, summary, command = evaluate(data, "semantickitti", "dpcp,peers")
    places = count_places([frame.name for frame in plan.selection.frames])
    extent = f"{summary.frames} scans at {places} places, labelled by Behley et al."
    details = [by_place(summary), report.by_class(summary), report.three_classes(summary)]
    return section("Accuracy on SemanticKITTI", extent, command, *accuracy(summary), *details)


def nuscenes(data: Path) -> str:
    _, summary, command = evaluate(data, "nuscenes", "dpcp,peers")
    extent = f"{summary.frames} scans from a 32-beam sensor, with the nuScenes-lidarseg labels of Fong et al."
    return section("Accuracy on nuScenes", extent, command, *accuracy(summary))


def streets(data: Path) -> str:
    plan, summary, command = evaluate(data, "streets", QUICK_METHODS)
    table = by_place(summary)
    table.header.append("Used in tuning")
    for row in table.rows:
        row.append("" if row[0] == "Mean" else "yes" if row[0].startswith(STREETS_IN_TUNING) else "no")
    extent = f"{summary.frames} scans. {sequences.credit(plan.selection.labels)}"
    return section("Accuracy on other sensors and places", extent, command, table)


def obstacles(data: Path) -> str:
    parts: list[str | Table] = []
    pandaset = ",".join(str(path) for path in sorted(data.glob("streets/sequences/pandar*")))
    for name, sequence in (
        ("SemanticKITTI", "semantickitti"),
        ("nuScenes", "nuscenes"),
        ("PandaSet", pandaset),
    ):
        _, summary, command = evaluate(data, sequence, QUICK_METHODS, obstacles=3)
        parts += [f"### On {name}", command, report.low_obstacles(summary), report.smallest_found(summary)]
        parts += [report.obstacles_by_range(summary)] * (name == "SemanticKITTI")
    return section("Low obstacles", *parts)


def accuracy(summary: Summary) -> list[Table]:
    ground = report.means(summary, "Ground, %", (*OVERLAPS, "strict_f1", "lost_road_users", "plane_gap"))
    return [
        ground,
        report.road(summary),
        report.by_range(summary, "ground"),
        report.by_range(summary, "road"),
    ]


def by_place(summary: Summary) -> Table:
    columns = [*((method, "f1") for method in summary.methods), ("dpcp", "road_f1")]
    rows = [
        [place, str(methods["dpcp"].frames), *(PERCENT.cell(methods[m].mean(score)) for m, score in columns)]
        for place, methods in summary.sequences.items()
    ]
    rows.append(["Mean", "", *(PERCENT.cell(summary.over_sequences(*column)) for column in columns)])
    header = ["Sequence", "Scans", *map(title, summary.methods), "roadplane's road F1"]
    return Table("Ground F1 by sequence, %", header, rows, report.about_the_mean(summary))


def paper(data: Path) -> str:
    parts: list[str | Table] = [
        "The other methods' rows are in [Evaluation](evaluation.md#the-papers-table)."
    ]
    for name in ("paper", "annotations"):
        plan, summary, command = evaluate(data, name, "dpcp")
        parts += [
            f"{summary.frames} frames. {sequences.credit(plan.selection.labels)}",
            command,
            report.auc_by_frame(summary),
        ]
    return section("AUC on the papers' frames", *parts)


def speed(data: Path) -> str:
    parts: list[str | Table] = [shell("python scripts/benchmark.py speed"), NOISE]
    for name, heading in (("semantickitti", "SemanticKITTI"), ("nuscenes", "nuScenes")):
        sequence = sequences.named(name, data)
        scans = clouds(sequence)
        timings = timing.race(timing.contenders(sequence.mounting.height), scans)
        points = round(float(np.mean([len(scan) for scan in scans])), -3)
        extent = f"{len(scans)} scans of about {points:,.0f} points, {timing.ROUNDS} rounds"
        parts.append(timing.table(f"{heading}: {extent}", timings))
    return section("Speed on one core", *parts)


def eval_time(data: Path) -> str:
    frames = list(sequences.named("semantickitti", data).frames())
    rows = []
    for scans in (DRIVE_SCANS // 10, DRIVE_SCANS):
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder, "sequences", "00")
            for number in range(scans):
                for file in frames[number % len(frames)].files:
                    (home / file.parent.name).mkdir(parents=True, exist_ok=True)
                    (home / file.parent.name / f"{number:06d}{file.suffix}").symlink_to(file)
            seconds, megabytes = timed(*EVAL_FLAGS.split(), "--data", folder, "-o", folder)
        rows.append([f"{scans:,}", f"{seconds:.1f}", f"{1000 * seconds / scans:.1f}", f"{megabytes:.0f}"])
    header = ["Scans", "Seconds", "ms a scan", "Peak MB"]
    table = Table(f"The whole process on one core, over links to {len(frames)} scans", header, rows)
    return section("The time that `eval` takes", shell(f"roadplane {EVAL_FLAGS}"), table)


def timed(*arguments: str) -> tuple[float, float]:
    """The seconds, and the peak megabytes, of one roadplane command. Needs Linux."""
    # A child's own peak, since ru_maxrss starts from that of the process that made it.
    program = (
        "import atexit, sys; from roadplane.cli import main\n"
        "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); main()"
    )
    with timing.one_core():
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", program, *arguments], check=True, capture_output=True, text=True
        )
        seconds = time.perf_counter() - began
    return seconds, int(done.stderr.partition("VmHWM:")[2].split()[0]) / 1024


def tuning(data: Path) -> str:
    return section("What was used in tuning", TUNING, *printed("benchmark_detector.py tuning", data))


def robustness(data: Path) -> str:
    about = "The SemanticKITTI scans, changed as `roadplane/datasets/changes.py` defines."
    return section(
        "Other rigs and harder scenes", about, *printed("benchmark_detector.py robustness road", data)
    )


def profile(data: Path) -> str:
    return section("Stages and growth", *printed("benchmark_detector.py stages growth", data))


def drives(data: Path) -> str:
    return section("Whole processes", *printed("benchmark_drive.py --rounds 3", data))


def psgm(data: Path) -> str:
    command, output = printed("benchmark_psgm.py", None)
    return section("PSGM on large arrays", command, f"```text\n{output}\n```")


SECTIONS: list[Callable[[Path], str]] = [
    machine,
    semantickitti,
    nuscenes,
    streets,
    obstacles,
    tuning,
    robustness,
    paper,
    speed,
    profile,
    drives,
    eval_time,
    psgm,
]


def printed(command: str, data: Path | None) -> tuple[str, str]:
    """The command for another script in this folder, and what it prints."""
    script, *arguments = command.split()
    words = [
        sys.executable,
        Path(__file__).with_name(script),
        *arguments,
        *(["--data", data] if data else []),
    ]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"} if data is None else None
    output = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, env=one_thread).stdout
    return shell(f"python scripts/{command}"), output.strip()


def evaluate(data: Path, name: str, methods: str, obstacles: int = 0) -> tuple[Plan, Summary, str]:
    """The methods' scores on a sequence, and the `eval` command that gives the same."""
    plan = Plan.of(EvalSettings(name, str(data), methods=methods, obstacles=obstacles, jobs=1))
    summary = plan.summarise()
    if summary.failures:
        raise RoadplaneError(str(summary.failures[0]))
    flags = f"--sequence {name.replace(str(data), 'data')} --methods {methods}"
    return plan, summary, shell(f"roadplane eval {flags}" + f" --obstacles {obstacles}" * bool(obstacles))


def clouds(sequence: Source, most: int = 50) -> list[NDArray[np.float32]]:
    """Up to `most` scans, spread over the sequence, as (N, 4) arrays."""
    scans = sequence.scans.every(-(-len(sequence.scans) // most))
    return [peers.valid_cloud(labelled.scan)[1] for labelled in scans]


def count_places(names: list[str]) -> int:
    """Of SemanticKITTI's frames, named like 04/000009."""
    places, first = 0, ("", 0)
    for name in sorted(name for name in names if REVISITS.get(name) not in names):
        sequence, frame = name.split("/")
        if sequence != first[0] or int(frame) - first[1] >= SAME_PLACE_FRAMES:
            places, first = places + 1, (sequence, int(frame))
    return places


def section(heading: str, *parts: str | Table) -> str:
    return "\n\n".join([f"## {heading}", *(p.markdown() if isinstance(p, Table) else p for p in parts)])


def shell(command: str) -> str:
    return f"```sh\n{command}\n```"


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([write.__name__ for write in SECTIONS]))
@click.option("--data", metavar="DIR", help="The folder of datasets (default ROADPLANE_DATA, or ./data).")
@click.option("-o", "--output", type=Path, default=PAGE, help="Where the whole page goes.")
def main(names: tuple[str, ...], data: str | None, output: Path) -> None:
    parts = []
    for write in SECTIONS:
        if write.__name__ in names or not names:
            began = time.perf_counter()
            try:
                parts.append(write(data_folder(data)))
            except RoadplaneError as error:
                raise click.ClickException(str(error)) from error
            click.echo(f"{write.__name__}: {time.perf_counter() - began:.0f} s", err=True)
    if names:
        click.echo("\n\n".join(parts))
    else:
        write_text(output, "\n\n".join([INTRODUCTION, *parts]) + "\n")


if __name__ == "__main__":
    main()
