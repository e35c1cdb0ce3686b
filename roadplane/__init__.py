"""Find the road in LiDAR scans with Dual Principal Component Pursuit."""

from roadplane import subspace
from roadplane.config import Settings
from roadplane.detection import Objects, OccupancyGrid, Result, Tracker, detect
from roadplane.errors import NoGroundError, RoadplaneError
from roadplane.formats import read
from roadplane.geometry import Plane
from roadplane.scan import Scan
from roadplane.version import __version__

__all__ = [
    "NoGroundError",
    "Objects",
    "OccupancyGrid",
    "Plane",
    "Result",
    "RoadplaneError",
    "Scan",
    "Settings",
    "Tracker",
    "__version__",
    "detect",
    "read",
    "subspace",
]
