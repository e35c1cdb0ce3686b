"""The `roadplane` command: one thin module a subcommand."""

import atexit
import errno
import gc
import importlib
import io
import sys
from typing import Any

import click

from roadplane.errors import NO_MEMORY, RoadplaneError, SettingsError
from roadplane.version import __version__

COMMANDS = ("demo", "detect", "calibrate", "train", "view", "ros", "eval", "fetch", "synthetic")


class Commands(click.Group):
    """Loads a subcommand only when it is called, and turns known errors into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"roadplane.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (RoadplaneError, MemoryError) as error:
            click.echo(f"Error: {NO_MEMORY if isinstance(error, MemoryError) else error}", err=True)
            ctx.exit(2 if isinstance(error, SettingsError) else 1)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            click.echo(f"Error: cannot write the output: {error.strerror}", err=True)
            sys.stdout = io.StringIO()  # or Python tries to flush it once more as it ends
            ctx.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="roadplane")
def main() -> None:
    """Find the road in LiDAR scans."""
    atexit.register(gc.freeze)  # Python's last collections would take a tenth of a run on one scan
