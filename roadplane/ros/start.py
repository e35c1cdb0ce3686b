"""What comes before ROS is loaded."""

import os
import sys
from pathlib import Path

from roadplane.errors import RoadplaneError
from roadplane.formats.escaping import one_line
from roadplane.ros.settings import NodeSettings

PROFILE = Path(__file__).with_name("large_clouds.xml")
# Releases from Kilted on know the second, and warn of the first.
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def run(settings: NodeSettings, ros_arguments: list[str]) -> None:
    make_room_for_clouds()
    try:
        from roadplane.ros import node
    except ImportError as error:
        raise RoadplaneError(f"ROS 2 did not load ({one_line(error)}). {_advice(error)}") from error
    node.run(settings, ros_arguments)


def make_room_for_clouds() -> None:
    """Fast DDS's 512 KB of shared memory lose most clouds on the way to a best-effort subscriber.

    Whoever has configured it keeps their own.
    """
    variables = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
    files = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
    if not (any(map(os.environ.get, variables)) or any(Path(name).exists() for name in files)):
        names = _PROFILE_VARIABLES[os.environ.get("ROS_DISTRO", "") >= "kilted" :]
        os.environ.update(dict.fromkeys(names, str(PROFILE)))


def _advice(error: ImportError) -> str:
    package = (error.name or "").partition(".")[0]
    if package.endswith("_msgs"):
        return f"Install ros-{os.environ.get('ROS_DISTRO', '<distro>')}-{package.replace('_', '-')}"
    python = "{}.{}".format(*sys.version_info)
    return (
        "Run `source /opt/ros/<distro>/setup.bash`, and install roadplane for ROS's own Python "
        f"(this is {python}) in a venv with --system-site-packages: see docs/ros.md. "
        "`roadplane detect --save mcap` needs no ROS"
    )
