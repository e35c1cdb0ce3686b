"""`roadplane ros`."""

from pathlib import Path
from typing import Any

import click

from roadplane import config
from roadplane.cli import options
from roadplane.ros import start
from roadplane.ros.settings import NodeSettings


class WithRosArguments(click.Command):
    """Leaves everything from --ros-args on to ROS, and still refuses a mistyped flag before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--ros-args") if "--ros-args" in args else len(args)
        ctx.params["ros_arguments"] = args[split:]
        return super().parse_args(ctx, args[:split])


@click.command(cls=WithRosArguments, options_metavar="[OPTIONS] [--ros-args ...]")
@click.option("--topic", metavar="NAME", help=f"The PointCloud2 topic (default {NodeSettings.topic}).")
@click.option("--odometry", metavar="NAME", help="An Odometry topic or /tf, with which the road is tracked.")
@click.option(
    "--mounting",
    metavar="FILE|X,Y,Z,ROLL,PITCH,YAW",
    help="The sensor's place on the vehicle: calibrate's file, which shows knocks too, or metres and "
    "radians in the odometry's child frame (default: from /tf).",
)
@click.option("--cell", type=float, metavar="METRES", help=f"The grid's cell (default {NodeSettings.cell}).")
@click.option(
    "--reach",
    type=float,
    metavar="METRES",
    help=f"The grid's reach each way (default {NodeSettings.reach:g}).",
)
@options.overhead
@click.option("--grid-frame", metavar="NAME", help="The frame to align the grid with, such as Nav2's odom.")
@options.detector
def command(file: Path | None, ros_arguments: list[str], **flags: Any) -> None:
    """Run as a ROS 2 node.

    It publishes obstacles, ground, grid, objects, boxes, labelled and edges under /roadplane, and reports on
    /diagnostics. Every setting is also a ROS parameter, as in --ros-args -p clearance:=0.05.
    """
    start.run(config.resolve(NodeSettings, file, flags), ros_arguments)
