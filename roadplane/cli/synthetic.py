"""`roadplane synthetic`."""

from pathlib import Path
from typing import Any

import click

from roadplane.cli import options
from roadplane.config import resolve
from roadplane.evaluation.synthetic.settings import EXPERIMENTS, SyntheticSettings


@click.command("synthetic")
@click.argument("experiments", nargs=-1, type=click.Choice(EXPERIMENTS, case_sensitive=False))
@click.option("-o", "--output", metavar="DIR", help=f"Where to write (default {SyntheticSettings.output}).")
@options.config
@click.option(
    "--methods",
    metavar="A,B",
    help="The methods of the phase transition (default all). Your own, as module:function, also join "
    "convergence, tolerance and noise.",
)
@click.option(
    "--trials", type=int, metavar="N", help=f"Data sets for each case (default {SyntheticSettings.trials})."
)
@click.option(
    "--slow-trials",
    type=int,
    metavar="N",
    help=f"The same for alp and se-rpca in the phase transition (default {SyntheticSettings.slow_trials}).",
)
@click.option(
    "--seed", type=int, metavar="N", help=f"The first data set's seed (default {SyntheticSettings.seed})."
)
def command(file: Path | None, **flags: Any) -> None:
    """Run the DPCP papers' experiments on random data.

    \b
    phase              success by relative dimension and share of outliers
    convergence        error by iteration and time, for ALP, IRLS and PSGM
    tolerance          the most outliers tolerated, by number of inliers
    noise              error by noise on the inliers
    noisy-convergence  PSGM's error by iteration, at each level of noise
    clustering         accuracy on several hyperplanes, beside RANSAC

    With none named, all run, in a few minutes. Each writes a CSV, a PNG and a PDF.
    """
    settings = resolve(SyntheticSettings, file, flags)

    from roadplane.evaluation.synthetic.run import run

    for summary in run(settings):
        click.echo(summary.text() + "\n")
    click.echo(f"Wrote {settings.output}", err=True)
