"""From points to a plane, labels and heights. Arrays in, arrays out, no files."""

from roadplane.detection.drive import Tracker
from roadplane.detection.labelling import Labelling
from roadplane.detection.pipeline import detect
from roadplane.detection.planning.objects import Objects
from roadplane.detection.planning.occupancy import OccupancyGrid
from roadplane.detection.result import Result

__all__ = ["Labelling", "Objects", "OccupancyGrid", "Result", "Tracker", "detect"]
