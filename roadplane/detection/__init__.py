"""From points to a plane, labels and heights. Arrays in, arrays out, no files."""

from roadplane.detection.occupancy import OccupancyGrid
from roadplane.detection.pipeline import detect
from roadplane.detection.result import Labelling, Result
from roadplane.detection.tracking import Tracker

__all__ = ["Labelling", "OccupancyGrid", "Result", "Tracker", "detect"]
