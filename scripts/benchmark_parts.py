"""The command line of a benchmark script, each of whose parts makes one table."""

from collections.abc import Callable
from pathlib import Path

import click

from roadplane.datasets.labelled import data_folder
from roadplane.evaluation.table import Table


def main(about: str, introduction: str, *parts: Callable[[Path], Table]) -> None:
    named = {part.__name__: part for part in parts}

    @click.command(help=f"{about}\n\nPrints the parts that are named, or else all, as Markdown.")
    @click.argument("names", nargs=-1, type=click.Choice(list(named)))
    @click.option("--data", metavar="DIR", help="The folder of datasets (default ROADPLANE_DATA, or ./data).")
    def command(names: tuple[str, ...], data: str | None) -> None:
        click.echo(introduction)
        for name in names or named:
            click.echo("\n" + named[name](data_folder(data).absolute()).markdown())

    command()
