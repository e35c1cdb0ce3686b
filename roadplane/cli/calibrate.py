"""`roadplane calibrate`."""

import json
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from roadplane import config
from roadplane.batch import calibrate, summary
from roadplane.batch.settings import RunSettings
from roadplane.cli import options
from roadplane.detection.drive.calibration import Calibration
from roadplane.errors import FileError, RoadplaneError
from roadplane.formats.escaping import printable


@click.command()
@click.option("--poses", metavar="FILE|/TOPIC|estimate", help="The drive's poses (default: estimated).")
@click.option(
    "-o", "--output", type=Path, metavar="FILE", help="Default: roadplane-out/<drive>.mounting.json."
)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
@click.option("--force", is_flag=True, help="Replace a file that is not this drive's mounting.")
@options.drive
def command(path: Path, output: Path | None, as_json: bool, force: bool, **flags: Any) -> None:
    """Measure a sensor's height, roll, pitch and yaw on its vehicle.

    It needs an ordinary drive of about 100 m, and writes the file that --mounting takes.
    """
    settings = config.resolve(RunSettings, None, flags | {"road": False})
    drive = calibrate.find_drive(path, settings)
    name = "_".join([drive.name, *re.findall(r"\w+", drive.topic or "")])
    output = output or Path(settings.output, f"{name}.mounting.json")
    if output.resolve() in {Path(settings.poses).resolve(), *(frame.path.resolve() for frame in drive.whole)}:
        raise FileError(f"{output}: is an input; give another -o")
    if not force:
        calibrate.require_free(output, drive)
    found, notes = calibrate.measure(drive, settings)
    record, frame_id = calibrate.record_of(found, drive), None
    with suppress(RoadplaneError):
        frame_id = drive.frames[0].load(settings.columns).frame_id
    click.echo(json.dumps(record) if as_json else describe(printable(str(path)), found, frame_id or "lidar"))
    calibrate.write(output, record)
    click.echo("\n".join([*notes, f"Wrote {printable(str(output))}"]), err=True)


def describe(name: str, found: Calibration, frame_id: str) -> str:
    rows = {}
    for key, interval in found.uncertainty.items():
        digits, unit = (3, "m") if key == "height" else (2, "deg")
        value = getattr(found.mounting, key)
        rows[key] = (
            "unknown" if value is None else f"{summary.fixed(value, digits)} ± {interval:.{digits}f} {unit}"
        )
    z = summary.fixed(found.mounting.height, 3)
    roll, pitch, yaw = (summary.fixed(math.radians(angle or 0), 5) for angle in found.mounting[1:4])
    unmeasured = "x, y and yaw" if found.mounting.yaw is None else "x and y"
    return (
        f"{summary.listing(f'{name}: the mounting over {found.distance:.0f} m, with 95% intervals', rows)}\n"
        f"With base_link on the ground, and {unmeasured} for you to fill in:\n"
        f"  ros2 run tf2_ros static_transform_publisher --x 0 --y 0 --z {z} --roll {roll} --pitch {pitch} "
        f"--yaw {yaw} --frame-id base_link --child-frame-id {printable(frame_id)}\n"
        f'  <origin xyz="0 0 {z}" rpy="{roll} {pitch} {yaw}"/>'
    )
