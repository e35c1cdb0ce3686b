"""Memory over a drive: earlier scans steady the road's labels, and fill in ground that is now hidden."""

from roadplane.detection.drive.tracker import Tracker

__all__ = ["Tracker"]
