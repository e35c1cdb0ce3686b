"""The road's boundaries with other ground, as smooth polylines that have the road on their left."""

from roadplane.detection.road.edges.cloud import of_points
from roadplane.detection.road.edges.scan import of_scan

__all__ = ["of_points", "of_scan"]
