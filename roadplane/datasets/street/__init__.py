"""A simulated street and LiDAR, which give scans whose every label is known."""

from roadplane.datasets.street.layout import Crossing, Hump, Ramp, Reflectance, Side, Street, Thing
from roadplane.datasets.street.scanner import SimulatedScan, simulate
from roadplane.datasets.street.scenes import SCENES, Scene, random_scene
from roadplane.datasets.street.sensor import Body, Sensor
from roadplane.datasets.street.variety import random_sensor, random_street

__all__ = [
    "SCENES",
    "Body",
    "Crossing",
    "Hump",
    "Ramp",
    "Reflectance",
    "Scene",
    "Sensor",
    "Side",
    "SimulatedScan",
    "Street",
    "Thing",
    "random_scene",
    "random_sensor",
    "random_street",
    "simulate",
]
