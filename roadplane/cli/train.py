"""`roadplane train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from roadplane import config
from roadplane.batch.settings import RunSettings
from roadplane.cli import options
from roadplane.detection.road import model
from roadplane.errors import DataError, FileError, RoadplaneError, SettingsError
from roadplane.files import atomic_write, held_back
from roadplane.formats.escaping import printable


@click.command()
@click.option("-o", "--output", type=Path, metavar="FILE", required=True, help="The model, for --model.")
@click.option("--labels", metavar="DIR", default="", help="The scans' labels, if those lie elsewhere.")
@click.option("--poses", metavar="FILE|/TOPIC|estimate", help="Learn from the drive itself, with no labels.")
@click.option(
    "--steps", type=click.IntRange(1), default=1000, metavar="N", help="Of training (default 1000)."
)
@click.option("-j", "--jobs", type=int, metavar="N", help="Cores to use (default: all).")
@click.option("--force", is_flag=True, help="Replace an earlier model.")
@options.drive
def command(path: Path, output: Path, labels: str, steps: int, force: bool, **flags: Any) -> None:
    """Fit the road network to your sensor and your roads.

    It learns from the scans' labels or, with none, from their poses. That takes some minutes.
    """
    settings = config.resolve(RunSettings, None, flags)
    if labels and settings.poses:
        raise SettingsError("give --labels or --poses, not both")
    if not find_spec("torch"):
        raise RoadplaneError("training needs the train extra: pip install 'roadplane[train]'")
    if output.exists():
        model.load(output)  # nothing else is ever replaced
        if not force:
            raise FileError(f"{output}: exists; give another -o, or --force")
    with held_back(), atomic_write(output):  # fail now, and not after minutes
        pass
    from roadplane.training import run

    done = run.train(path, labels, settings, steps)
    click.echo(done.report)
    if done.fault:
        raise DataError(f"the fitted model {done.fault} than the shipped one, so nothing was written")
    model.save(output, model.load().scales, done.layers)
    click.echo(f"Wrote {printable(str(output))}", err=True)
