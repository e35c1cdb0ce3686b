"""A simulated street and LiDAR, which give scans whose every label is known."""

from roadplane.datasets.street.layout import (
    Crossing,
    Hump,
    Island,
    Land,
    Ramp,
    Reflectance,
    Side,
    Street,
    Thing,
)
from roadplane.datasets.street.maps import MAPS, SimulatedMap, random_map
from roadplane.datasets.street.outings import OUTINGS, random_outing
from roadplane.datasets.street.scenes import SCENES, Scene, random_rig, random_scene
from roadplane.datasets.street.sensor import Body, Rig, Sensor
from roadplane.datasets.street.variety import random_route, random_sensor, random_street
from roadplane.datasets.street.world import Drive, SimulatedScan, simulate

__all__ = [
    "MAPS",
    "OUTINGS",
    "SCENES",
    "Body",
    "Crossing",
    "Drive",
    "Hump",
    "Island",
    "Land",
    "Ramp",
    "Reflectance",
    "Rig",
    "Scene",
    "Sensor",
    "Side",
    "SimulatedMap",
    "SimulatedScan",
    "Street",
    "Thing",
    "random_map",
    "random_outing",
    "random_rig",
    "random_route",
    "random_scene",
    "random_sensor",
    "random_street",
    "simulate",
]
