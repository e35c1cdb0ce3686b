"""`roadplane detect`."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from roadplane import config
from roadplane.batch import summary
from roadplane.batch.outputs import file_name
from roadplane.batch.run import Run
from roadplane.batch.settings import SAVE_KINDS, RunSettings
from roadplane.batch.task import Outcome, Task
from roadplane.cli import options
from roadplane.formats.escaping import printable
from roadplane.scan import MAX_POINTS

Echo = Callable[..., None]
MOST_LISTED = 20  # scans whose lines fit one screen; a longer run has only planes.csv
NEEDS_PATH = "its road needs the vehicle's path, by --poses FILE"
PATH_IS_OFF_GROUND = "the poses do not run along it, as a vehicle's would"


@click.command()
@click.option("-o", "--output", metavar="DIR", help=f"Where to write (default {RunSettings.output}).")
@click.option(
    "--save", multiple=True, metavar="KINDS", help=f"What to write (default ply), of {', '.join(SAVE_KINDS)}."
)
@click.option("--road-class/--no-road-class", default=None, help="In LAS, write road as class 11, not as 2.")
@click.option(
    "--only-classes", is_flag=True, default=None, help="In LAS, change the classes and add no field."
)
@click.option(
    "--cell", type=float, metavar="METRES", help="A grid's cell (default 0.2), or a terrain model's."
)
@click.option("--interval", type=float, metavar="METRES", help="Between contours (default 0.5, or 1 ft).")
@options.overhead
@click.option(
    "--grid-frame", metavar="NAME", help="In a bag, call the poses' world this, and give grids in it."
)
@options.force
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON a scan.")
@click.option("--view", is_flag=True, help="Show the result in a window.")
@options.scans
@click.option(
    "--poses",
    metavar="FILE|/TOPIC|estimate",
    help="Track the road over a drive, or find it in a map, by a file's poses or a bag's own.",
)
@click.option("--mounting", metavar="FILE", help="The sensor's place on the vehicle, as calibrate writes it.")
@click.option("--calib", metavar="FILE", help="KITTI calibration, where the layout has none.")
@options.jobs
@options.scheduler
def command(
    inputs: tuple[Path, ...], file: Path | None, as_json: bool, view: bool, force: bool, **flags: Any
) -> None:
    """Find the road in scans, folders of them, or bags.

    Run it again to finish an interrupted run: it skips the scans that are up to date.
    """
    settings = config.resolve(RunSettings, file, flags)
    if view:
        from roadplane.batch import viewing
        from roadplane.display import viewer

        viewer.require()
    started = time.perf_counter()
    run = Run(inputs, settings, force)
    if run.tiles and settings.save == RunSettings.save and not flags["save"] and is_too_large(run.tiles):
        run.settings = replace(settings, save="laz")
    for line in run.settings.idle(flags):
        click.echo(line, err=True)
    if total := run.passed_over.counts.total():
        click.echo(f"Passed over {total:,} file{'s' * (total > 1)}:", err=True)
        click.echo("\n".join(f"  {line}" for line in run.passed_over.lines()), err=True)
    skipped = failed = unsplit = 0
    notes: dict[str, None] = {}
    with closing(run.outcomes()) as outcomes:
        for echo, (task, outcome) in with_progress(outcomes, len(run.frames)):
            report(task, outcome, as_json, run, echo)
            notes |= dict.fromkeys(outcome.notes)
            skipped += outcome.skipped
            failed += outcome.record is None
            unsplit += outcome.record is not None and outcome.record["road_share"] is None
    for note in notes:
        click.echo(note, err=True)
    if run.outdated:
        names, more = map(str, run.outdated[:MOST_LISTED]), len(run.outdated) - MOST_LISTED
        listed = printable(", ".join(names)) + f" and {more:,} more" * (more > 0)
        click.echo(f"Out of date, left from an earlier run: {listed}", err=True)
    if unsplit and settings.road and settings.method == "dpcp":
        cause = PATH_IS_OFF_GROUND if settings.has_poses else NEEDS_PATH
        click.echo(f"A map's ground is not split: {cause}.", err=True)
    if not run.single:
        seconds = time.perf_counter() - started
        click.echo(summary.describe_run(run.overview, skipped, seconds), err=as_json)
        click.echo(f"Results are in {printable(settings.output)}; planes.csv lists every scan.", err=True)
    if view and failed < len(run.frames):
        # Only saved clouds show what poses or neighbouring tiles added.
        saved = bool(settings.poses or run.tiles)
        sources = viewing.find([run.output], RunSettings()) if saved else map(viewing.Source, run.frames)
        viewer.show([partial(viewing.load, source, settings, afresh=not saved) for source in sources])
    sys.exit(1 if failed else 0)


def is_too_large(paths: Iterable[Path]) -> bool:
    """Whether one of these LAS files has more points than a PLY is written for."""
    from roadplane.formats import las

    for path in paths:
        with las.reader(path) as source:
            if source.header.point_count > MAX_POINTS:
                return True
    return False


def report(task: Task, outcome: Outcome, as_json: bool, run: Run, echo: Echo) -> None:
    if outcome.record is None:
        echo(f"Error: {task.frame}: {printable(outcome.error or '')}", err=True)
        return
    if as_json:
        echo(json.dumps(outcome.record))
    elif run.single:
        echo(summary.describe(str(task.frame), outcome.record))
    elif len(run.frames) <= MOST_LISTED:
        echo(summary.describe_briefly(str(task.frame), outcome.record))
    if run.single:
        kinds, folder = dict.fromkeys(("json", *run.settings.save)), run.output / task.job.folder
        paths = printable(", ".join(str(folder / file_name(kind, task.name, task.frame)) for kind in kinds))
        echo(f"{'Up to date:' if outcome.skipped else 'Wrote'} {paths}", err=True)


def with_progress(
    outcomes: Iterator[tuple[Task, Outcome]], total: int
) -> Iterator[tuple[Echo, tuple[Task, Outcome]]]:
    """Each outcome, with a way to print that leaves the bar whole. Only a terminal gets a bar."""
    if total == 1 or not sys.stderr.isatty():
        yield from ((click.echo, outcome) for outcome in outcomes)
        return
    from tqdm import tqdm

    def echo(line: str, err: bool = False) -> None:
        with tqdm.external_write_mode() if err or sys.stdout.isatty() else nullcontext():
            click.echo(line, err=err)

    tqdm.monitor_interval = 0  # no thread: the workers are about to be forked
    for outcome in tqdm(outcomes, total=total, unit="scan", leave=False):
        yield echo, outcome
