"""Measure the sections of docs/benchmarks.md, and put each in its place on the page.

\b
    python scripts/benchmark.py                  every section
    python scripts/benchmark.py --quick          but for those that no detector or machine changes
    python scripts/benchmark.py speed surveys    only these; --print leaves the page alone

Needs the peers extra, the data in data/README.md, Linux, and an idle machine.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from benchmark_road import SET_ASIDE

from roadplane import RoadplaneError, _native
from roadplane.datasets.labelled import data_folder
from roadplane.evaluation import environment, peers, published, report, scoring, sequences
from roadplane.evaluation import speed as timing
from roadplane.evaluation.columns import COLUMNS, PERCENT
from roadplane.evaluation.measuring import OVERLAPS
from roadplane.evaluation.names import title
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.summary import Summary
from roadplane.evaluation.synthetic import experiments, tables
from roadplane.evaluation.synthetic.settings import SyntheticSettings
from roadplane.evaluation.table import Table
from roadplane.files import write_text

SCRIPTS = Path(__file__).resolve().parent
PAGE = SCRIPTS.parent / "docs" / "benchmarks.md"
INTRODUCTION = """\
# Benchmarks

`python scripts/benchmark.py` writes this page. [Scores](scores.md) defines the scores and says how
the peers are run, and [data/README.md](../data/README.md) says where to get the scans.

Every real scan here was in view when the ground's options were chosen, so new places may score lower. The
road network is trained on simulation alone, and these were not looked at until it was finished:
SemanticKITTI's sequences 03 and 05 and frame 00/850, the nuScenes scene, and the places marked "ground only".
"""
# The cloth filter and Open3D would take minutes on the changed scans.
QUICK_METHODS = "dpcp,patchworkpp,linefit"
PAPER_METHODS = "psgm,reaper,l21,ransac,10xransac,100xransac"
DRIVE_SCANS = 1000
EVAL_FLAGS = "eval semantickitti --methods dpcp --pictures 0 --jobs 1"
# KITTI scans at 10 Hz, so frames this close show the same stretch of road.
SAME_PLACE_FRAMES = 10
# The car comes back to these places later in the sequence.
REVISITS = {"00/004501": "00/000052"}


def machine(data: Path) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in environment.versions(peers.PEERS).items())
    core = _native.core.__name__.rpartition(".")[2]
    return section("Hardware and versions", f"{environment.machine()}; the {core} core.\n{versions}.")


def semantickitti(data: Path) -> str:
    plan, summary, command = evaluate(data, "semantickitti", "dpcp,peers")
    places = count_places([frame.name for frame in plan.selection.frames])
    extent = f"{summary.frames} scans at {places} places, labelled by Behley et al."
    ranges = report.by_range(summary, "ground")
    return section("Accuracy on SemanticKITTI", extent, command, accuracy(summary), by_place(summary), ranges)


def nuscenes(data: Path) -> str:
    _, summary, command = evaluate(data, "nuscenes", "dpcp,peers")
    extent = f"{summary.frames} scans from a 32-beam sensor, with the nuScenes-lidarseg labels of Fong et al."
    return section("Accuracy on nuScenes", extent, command, accuracy(summary))


def streets(data: Path) -> str:
    plan, summary, command = evaluate(data, "streets", QUICK_METHODS)
    table = by_place(summary)
    table.header.append("Used in tuning")
    for row in table.rows[:-1]:
        row.append("ground only" if row[0] in SET_ASIDE else "ground, road")
    table.rows[-1].append("")  # the mean
    extent = f"{summary.frames} scans. {sequences.credit(plan.selection.labels)}"
    return section("Accuracy on other sensors and places", extent, command, table)


def accuracy(summary: Summary) -> Table:
    scores = (*OVERLAPS, "strict_f1", "lost_road_users", "road_f1", "plane_gap")
    return report.means(summary, "Means over scans, %", scores, report.ALL_AS_ROAD)


def by_place(summary: Summary) -> Table:
    columns = [*((method, "f1") for method in summary.methods), ("dpcp", "road_f1")]
    rows = [
        [place, str(methods["dpcp"].frames), *(PERCENT.cell(methods[m].mean(score)) for m, score in columns)]
        for place, methods in summary.sequences.items()
    ]
    rows.append(["Mean", "", *(PERCENT.cell(summary.over_sequences(*column)) for column in columns)])
    header = ["Sequence", "Scans", *map(title, summary.methods), "roadplane's road F1"]
    return Table("Ground F1 by sequence, %", header, rows, report.about_the_mean(summary))


def obstacles(data: Path) -> str:
    pandaset = ",".join(str(path) for path in sorted(data.glob("streets/sequences/pandar*")))
    names = {"SemanticKITTI": "semantickitti", "nuScenes": "nuscenes", "PandaSet": pandaset}
    runs = {dataset: evaluate(data, name, QUICK_METHODS, obstacles=3)[1] for dataset, name in names.items()}
    return section(
        "Low obstacles",
        "Things are [put on the road](scores.md#low-obstacles) of each real scan. "
        "PandaSet is the two `pandar` places above.",
        shell(f"roadplane eval semantickitti --methods {QUICK_METHODS} --obstacles"),
        stacked({dataset: report.low_obstacles(summary) for dataset, summary in runs.items()}),
        stacked({dataset: report.smallest_found(summary) for dataset, summary in runs.items()}),
    )


def objects(data: Path) -> str:
    folder, methods = data / "objects" / "sequences", "dpcp,travel,euclidean"
    places = {"nuScenes": "nuscenes*", "PandaSet": "pandar*", "KITTI, people": "kitti_people"}
    names = {"SemanticKITTI": "semantickitti"}
    names |= {dataset: ",".join(map(str, sorted(folder.glob(place)))) for dataset, place in places.items()}
    runs = {dataset: evaluate(data, name, methods) for dataset, name in names.items()}
    return section(
        "Objects",
        "[Cars, people and riders](scores.md#objects) that one object covers. Outside SemanticKITTI, the "
        'instances derive from each dataset\'s boxes, and in "KITTI, people" only points in a box count.',
        runs["SemanticKITTI"][2],
        stacked({dataset: report.road_users(summary) for dataset, (_, summary, _) in runs.items()}),
        "By the [speed protocol](scores.md#speed). Patchwork++ gives only the ground, and the other peers "
        "no boxes or free space.",
        stacked({dataset: planning_speed(runs[dataset][0]) for dataset in ("SemanticKITTI", "nuScenes")}),
    )


def planning_speed(plan: Plan) -> Table:
    def everything(labels: Callable[[], Any]) -> object:
        result = labels()
        return result.objects, result.grid().free

    scans = []
    for frame in plan.selection.frames[:: 1 + len(plan.selection.frames) // 11]:
        calls = timing.calls_on(scoring.prepare(frame, {}, plan.settings)[2], plan.own)
        del calls[timing.GROUND_ONLY]
        calls["roadplane: labels, objects and free space"] = partial(everything, calls.pop("dpcp"))
        scans.append(calls)
    return timing.table(timing.race(scans, rounds=5))


def speed(data: Path, repeats: int = 5) -> str:
    def ground_only(run: list[timing.Timing]) -> float:
        return next(one.speed for one in run if one.method == timing.GROUND_ONLY)

    datasets = ("SemanticKITTI", "nuScenes")
    plans = [Plan.of(EvalSettings(dataset, str(data), methods="dpcp", speed=True)) for dataset in datasets]
    in_turn = [[timing.measure(plan) for plan in plans] for _ in range(repeats)]
    found, spreads = {}, []
    for dataset, repeated in zip(datasets, zip(*in_turn, strict=True), strict=True):
        runs = sorted(repeated, key=ground_only)
        found[dataset] = timing.table(runs[repeats // 2])
        spreads.append(f"{ground_only(runs[0]):.1f}× to {ground_only(runs[-1]):.1f}× on {dataset}")
    return section(
        "Speed",
        "Each of roadplane's calls comes straight after one of Patchwork++'s, by the "
        "[speed protocol](scores.md#speed). On a shared machine, much depends on what stays in the "
        f"last-level cache. So this is the middle one of {repeats} runs, whose speeds with `road=False` went "
        f"from {', and from '.join(spreads)}.",
        shell("roadplane eval semantickitti --methods dpcp --speed"),
        stacked(found),
    )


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
            seconds, megabytes = cost(*EVAL_FLAGS.split(), "--data", folder, "-o", folder)
        rows.append([f"{scans:,}", f"{seconds:.1f}", f"{1000 * seconds / scans:.1f}", f"{megabytes:.0f}"])
    header = ["Scans", "CPU seconds", "ms a scan", "Peak MB"]
    table = Table(f"The whole process on one core, over links to {len(frames)} scans", header, rows)
    return section("The cost of scoring", shell(f"roadplane {EVAL_FLAGS}"), table)


def cost(*arguments: str) -> tuple[float, float]:
    """The CPU seconds, and the peak megabytes, of one roadplane command."""
    # A child's own peak, since ru_maxrss starts from that of the process that made it.
    program = (
        "import atexit, sys, time; from roadplane.cli import main\n"
        "atexit.register(lambda: print('CPU:', time.process_time(), open('/proc/self/status').read()))\n"
        "main()"
    )
    with timing.one_core():
        done = subprocess.run([sys.executable, "-c", program, *arguments], check=True, capture_output=True)
    seconds, kilobytes = (float(done.stdout.rpartition(key)[2].split()[0]) for key in (b"CPU:", b"VmHWM:"))
    return seconds, kilobytes / 1024


def paper(data: Path) -> str:
    plan, summary, command = evaluate(data, "paper", PAPER_METHODS)
    f1s = report.means(summary, "Means over the frames, %", ("f1", "best_f1"))
    f1s.header.append("Published (uses labels)")
    for row, method in zip(f1s.rows, summary.methods, strict=True):
        row.append(PERCENT.cell(published.F1[method]))
    about = (
        "The road experiment of Zhu et al. (NeurIPS 2018), and [why ours differs](paper.md)."
        f"\n{sequences.credit(plan.selection.labels)}"
    )
    f1s = replace(f1s, note=report.ONE_F1)
    return section("The paper's table", about, command, report.auc_by_frame(summary), f1s)


def paper_frames(data: Path) -> str:
    runs = [evaluate(data, name, "dpcp")[1] for name in ("paper", "annotations")]
    frames = {name: frame.measures["dpcp"].scores for run in runs for name, frame in run.listed.items()}
    rows = [
        [COLUMNS[score].heading, *(COLUMNS[score].cell(scores[score]) for scores in frames.values())]
        for score in ("auc", "height_auc")
    ]
    return section(
        "roadplane on the papers' frames",
        "The seven model-labelled frames above, and two annotated by Ding et al.",
        shell("roadplane eval paper annotations --methods dpcp"),
        Table("ROC AUC", ["Frame", *frames], rows),
    )


def clustering(data: Path) -> str:
    settings = SyntheticSettings(trials=20, cluster_ambients=(9,), cluster_outlier_shares=(0.3, 0.5))
    rows = [row for trial in experiments.clustering(settings) for row in trial()]
    about = "The [clustering experiment](methods.md#clustering), with three hyperplanes of 450 points."
    command = shell("roadplane synthetic clustering --trials 20")
    return section("Clustering on several hyperplanes", about, command, tables.clustering(rows))


def psgm(data: Path) -> str:
    output = printed("psgm", data, OPENBLAS_NUM_THREADS="1")
    return section(
        "PSGM on large arrays", shell("python scripts/benchmark_psgm.py"), f"```text\n{output}\n```"
    )


def from_script(name: str, data: Path) -> str:
    """benchmark_NAME.py, run with no arguments, prints a section that starts with its `##` heading."""
    heading, _, body = printed(name, data).partition("\n")
    if not heading.startswith("## "):
        raise RoadplaneError(f"benchmark_{name}.py must print a ## heading first, not {heading!r}")
    return "\n\n".join([heading, shell(f"python scripts/benchmark_{name}.py"), body.strip()])


# In the page's order: from the data folder to Markdown.
SCRIPTED = ("frame", "detector", "planning", "road", "drive", "batch", "surveys", "ros")
SECTIONS: dict[str, Callable[[Path], str]] = {
    **{
        write.__name__: write
        for write in (machine, semantickitti, nuscenes, streets, obstacles, objects, speed)
    },
    **{name: partial(from_script, name) for name in SCRIPTED},
    **{write.__name__: write for write in (eval_time, paper, paper_frames, clustering, psgm)},
}
SETTLED = ("paper", "clustering")


def printed(name: str, data: Path, **variables: str) -> str:
    variables = os.environ | variables | {"ROADPLANE_DATA": str(data)}
    words = [sys.executable, SCRIPTS / f"benchmark_{name}.py"]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, env=variables).stdout.strip()


def evaluate(data: Path, name: str, methods: str, obstacles: int = 0) -> tuple[Plan, Summary, str]:
    """The methods' scores on a sequence, and the `eval` command that gives the same."""
    plan = Plan.of(EvalSettings(name, str(data), methods=methods, obstacles=obstacles))
    summary = plan.summarise()
    if summary.failures:
        raise RoadplaneError(str(summary.failures[0]))
    return plan, summary, shell(f"roadplane eval {name} --methods {methods}")


def count_places(names: list[str]) -> int:
    """Of SemanticKITTI's frames, named like 04/000009."""
    places, first = 0, ("", 0)
    for name in sorted(name for name in names if REVISITS.get(name) not in names):
        sequence, frame = name.split("/")
        if sequence != first[0] or int(frame) - first[1] >= SAME_PLACE_FRAMES:
            places, first = places + 1, (sequence, int(frame))
    return places


def stacked(by_dataset: dict[str, Table]) -> Table:
    first = next(iter(by_dataset.values()))
    rows = [[dataset, *row] for dataset, table in by_dataset.items() for row in table.rows]
    return replace(first, header=["Scans", *first.header], rows=rows, names=2)


def section(heading: str, *parts: str | Table) -> str:
    return "\n\n".join([f"## {heading}", *(p.markdown() if isinstance(p, Table) else p for p in parts)])


def shell(command: str) -> str:
    return f"```sh\n{command}\n```"


def put(page: Path, name: str, text: str) -> None:
    """A comment with its name stands before each section."""
    _, *parts = re.split(r"^<!-- (\w+) -->$", page.read_text("utf-8") if page.exists() else "", flags=re.M)
    found = dict(zip(parts[::2], parts[1::2], strict=True)) | {name: text}
    sections = [f"<!-- {one} -->\n{found[one].strip()}" for one in SECTIONS if one in found]
    write_text(page, "\n\n".join([INTRODUCTION.strip(), *sections]) + "\n")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--quick", is_flag=True, help=f"Leave {' and '.join(SETTLED)} as they are.")
@click.option("--print", "only_print", is_flag=True, help="Print the sections, and leave the page alone.")
@click.option("--data", metavar="DIR", help="The folder of datasets (default ROADPLANE_DATA, or ./data).")
@click.option("-o", "--output", type=Path, default=PAGE, help="The page.")
def main(names: tuple[str, ...], quick: bool, only_print: bool, data: str | None, output: Path) -> None:
    failed = []
    for name in names or [name for name in SECTIONS if not (quick and name in SETTLED)]:
        began = time.perf_counter()
        try:
            text = SECTIONS[name](data_folder(data).absolute())
        except (RoadplaneError, subprocess.CalledProcessError) as error:
            click.echo(f"{name}: {error}", err=True)
            failed.append(name)
            continue
        if only_print:
            click.echo(text + "\n")
        else:
            put(output, name, text)
        click.echo(f"{name}: {time.perf_counter() - began:.0f} s", err=True)
    if failed:
        raise click.ClickException(f"left as they were: {' '.join(failed)}")


if __name__ == "__main__":
    main()
