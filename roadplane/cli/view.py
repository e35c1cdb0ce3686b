"""`roadplane view`."""

import sys
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click

from roadplane import config
from roadplane.batch.settings import RunSettings
from roadplane.cli import options


@click.command()
@click.option("--screenshot", type=Path, metavar="FILE", help="Write the first view to this PNG, and exit.")
@click.option(
    "--colour",
    "--color",
    type=click.Choice(("label", "height", "score"), case_sensitive=False),
    default="label",
    metavar="BY",
    help="Colour the points by label (default), height or road score, at first.",
)
@options.scans
def command(
    inputs: tuple[Path, ...], file: Path | None, screenshot: Path | None, colour: str, **flags: Any
) -> None:
    """Show scans, a drive or saved results in a window.

    A result of `roadplane detect` is shown as it was saved, unless a detector setting is given.
    """
    from roadplane.batch import viewing
    from roadplane.display import viewer

    if screenshot and screenshot.suffix.lower() != ".png":  # also keeps a slip from replacing a scan
        raise click.BadParameter(f"{screenshot} must end in .png", param_hint="--screenshot")
    settings = config.resolve(RunSettings, file, flags)
    afresh = file is not None or any(flags[field.name] is not None for field in fields(config.Settings))
    sources = viewing.find(inputs, settings)
    frames = [partial(viewing.load, source, settings, afresh) for source in sources]
    failed = viewer.show(frames, screenshot, colour)
    if screenshot:
        click.echo(f"Wrote {click.format_filename(screenshot)}", err=True)
    sys.exit(1 if failed else 0)
