"""`roadplane demo`: the real detector on a simulated street."""

from pathlib import Path

import click

from roadplane.batch.task import timed
from roadplane.detection import detect


@click.command()
@click.option(
    "-o", "--output", type=Path, default="roadplane-out", metavar="DIR", help="Default: roadplane-out."
)
@click.option("--view", is_flag=True, help="Open the result in the viewer.")
def command(output: Path, view: bool) -> None:
    """Find the road in a simulated street. Needs no download."""
    from roadplane.display import viewer
    from roadplane.evaluation import demo

    click.echo("This scan is simulated, so every point's true label is known. The detector is the real one.")
    street = demo.junction()
    result, seconds = timed(detect, street.scan)
    click.echo(demo.describe(street, result, seconds))
    click.echo(
        f"Wrote {' and '.join(map(click.format_filename, demo.save(output, street, result)))}", err=True
    )
    if view:
        viewer.show(viewer.Frame(demo.NAME, street.scan.points, result))
