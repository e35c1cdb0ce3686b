"""The flags that several commands share. One not given is None, so that `config.resolve` passes over it."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from roadplane.config import CLASS_USES, METHODS, SCENES, UNITS, Settings

config = click.option(
    "--config", "file", type=Path, metavar="FILE", help="Settings in TOML. Flags override them."
)
data = click.option(
    "--data", metavar="DIR", help="The folder of datasets (default ROADPLANE_DATA, or ./data)."
)
method = click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    metavar="NAME",
    help=f"{METHODS[0]} (default), or a single plane by {', '.join(METHODS[1:])}.",
)
road = click.option(
    "--road/--no-road", default=None, help="Split the ground into road and the rest (default), or not."
)
up = click.option(
    "--up", metavar="AXIS", help="Which way is up: auto (default), an axis such as z or -y, or X,Y,Z."
)
unit = click.option(
    "--unit",
    type=click.Choice(("auto", *UNITS), case_sensitive=False),
    help="The unit of the coordinates (default: the one that the file states, or else m).",
)
threshold = click.option(
    "--threshold",
    type=float,
    metavar="METRES",
    help=f"A single plane's ground lies within this of it (default {Settings.threshold}).",
)
scene = click.option(
    "--scene",
    type=click.Choice(SCENES, case_sensitive=False),
    help="One sweep of a sensor, or a map or survey (default: the points decide).",
)
clearance = click.option(
    "--clearance",
    type=float,
    metavar="METRES",
    help=f"What stands or sinks more than this is not ground (default {Settings.clearance}).",
)
classes = click.option(
    "--classes",
    type=click.Choice(CLASS_USES, case_sensitive=False),
    help="A survey's own classes: its buildings, bridges and plants are not ground (respect, the default), "
    "its ground is the ground (trust), or they count for nothing.",
)
vehicle = click.option(
    "--vehicle", metavar="BOX", help="The vehicle's own box, XMIN,XMAX,YMIN,YMAX in metres (default auto)."
)
model = click.option("--model", metavar="FILE", help="A road model of your own.")
columns = click.option(
    "--columns", metavar="NAMES", help="The columns of a raw or text file, such as x,y,z,intensity,ring."
)
topic = click.option(
    "--topic",
    multiple=True,
    metavar="NAME",
    help="The point cloud topic of a bag with several. Repeat for more.",
)
force = click.option(
    "--force", is_flag=True, help="Redo everything, and replace files that are not roadplane's, but no input."
)
frames = click.option(
    "--frames",
    metavar="START:STOP",
    help="Take only these scans of each folder or bag, counted from 0, without STOP.",
)
step = click.option("--step", type=int, metavar="N", help="Take every Nth scan.")
overhead = click.option(
    "--overhead", type=float, metavar="METRES", help="What is higher is no obstacle in a grid (default 2.5)."
)
jobs = click.option("-j", "--jobs", type=int, metavar="N", help="Worker processes (default: one a core).")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
_INPUT = click.Path(readable=False, path_type=Path)


def together(*flags: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda inner, flag: flag(inner), reversed(flags), command)


detector = together(config, method, road, clearance, scene, classes, up, unit, vehicle, model, threshold)
"""A flag for each field of `Settings`, and a file of them."""
_reading = together(columns, topic, frames, step)
scans = together(click.argument("inputs", nargs=-1, required=True, type=_INPUT), detector, _reading)
drive = together(click.argument("path", metavar="DRIVE", type=_INPUT), up, unit, _reading)
