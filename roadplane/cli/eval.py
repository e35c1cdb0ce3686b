"""`roadplane eval`."""

import sys
from pathlib import Path
from typing import Any

import click

from roadplane.cli import options
from roadplane.config import resolve
from roadplane.formats.escaping import printable

MOST_LISTED = 20


@click.command("eval")
@click.argument("named", nargs=-1, metavar="[SEQUENCE]...")
@click.option(
    "--sequence",
    multiple=True,
    metavar="NAME|PATH",
    help="city-5 (default), city-48, paper (both), semantickitti or its sequences such as 08, nuscenes, "
    "streets, annotations, street (simulated; needs no data), or a file or folder of your own scans or "
    "classified LAS tiles. Several go with commas, or each with its own --sequence.",
)
@options.data
@click.option("--labels", metavar="DIR", help="Your own labels, for your scans, city-5 or city-48.")
@click.option(
    "--methods",
    metavar="A,B",
    help="Any of detect's methods, Kxransac for any K, patchworkpp, linefit, csf, open3d, or peers for "
    "those four; smrf; or none (default: dpcp and, without --predictions, the paper's methods).",
)
@click.option(
    "--predictions",
    multiple=True,
    metavar="DIR",
    help="Another method's labels, residuals or planes, in SemanticKITTI's submission layout or named as "
    "the scans are. The folder's name is the method's. May be given several times.",
)
@click.option(
    "--obstacles",
    type=int,
    is_flag=False,
    flag_value=3,
    metavar="[N]",
    help="Put low obstacles on each scan's road, N times over (3), and count those found.",
)
@click.option(
    "--speed", is_flag=True, default=None, help="Time each method against Patchwork++, on one core."
)
@click.option("--seeds", type=int, metavar="N", help="The seeds that RANSAC is averaged over (default 5).")
@click.option(
    "--budget",
    type=click.Choice(("passes", "seconds"), case_sensitive=False),
    help="Give the baselines PSGM's passes over the data (default), or its time as the paper does.",
)
@options.threshold
@options.clearance
@options.scene
@options.vehicle
@options.model
@options.step
@click.option(
    "--pictures", type=int, metavar="N", help="Pictures and PLYs of the first N frames (default 7)."
)
@options.columns
@options.unit
@options.up
@options.config
@click.option("-o", "--output", metavar="DIR", help="Where the run's folder goes (default roadplane-out).")
@options.jobs
@options.scheduler
@click.option("--force", is_flag=True, default=None, help="Score again what an unfinished run has scored.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of tables.")
def command(named: tuple[str, ...], file: Path | None, as_json: bool, **flags: Any) -> None:
    """Score methods, yours too, on labelled scans and surveys.

    Run it again to finish an interrupted run, or one in which a file was bad: it keeps the other scores.
    """
    from roadplane.evaluation import run_folder
    from roadplane.evaluation.settings import EvalSettings

    flags["sequence"] += named
    run = run_folder.run(resolve(EvalSettings, file, flags))
    if as_json:
        with run.json.open(encoding="utf-8") as lines:
            for line in lines:
                click.echo(line, nl=False)
    else:
        click.echo(run.text())
    for failure in run.failures[:MOST_LISTED]:
        click.echo(f"Error: {printable(str(failure))}", err=True)
    if len(run.failures) > MOST_LISTED:
        click.echo(f"Error: and {len(run.failures) - MOST_LISTED:,} more, listed in results.json", err=True)
    if run.resumed:
        click.echo(f"Kept the scores of {run.resumed:,} frames from the unfinished run.", err=True)
    click.echo(f"Wrote {click.format_filename(run.folder)}", err=True)
    sys.exit(1 if run.failures else 0)
