"""The walls, ceiling and contents of a car park, a corridor or a room."""

import math

import numpy as np

from roadplane.datasets import classes
from roadplane.datasets.street import models
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import Street
from roadplane.datasets.street.models import Part
from roadplane.datasets.street.objects import FOOTING, Object
from roadplane.datasets.street.solids import BOX

BAY_WIDTH, AISLE_PERIOD, ROW = 2.7, 16.0, 5.5  # m; the last is from an aisle's middle to its cars' middles
LOWEST_BEAM = 2.15  # m
FURNISHED = 35.0  # m from the vehicle, beyond which other cars hide a car


def furnish(street: Street, draw: Draw) -> list[Object]:
    length, width, ceiling = street.length, street.width, street.ceiling
    middle = draw.between(-0.7, 0.7) * max(length / 2 - 2, 0)
    wall = Part(BOX, classes.BUILDING, 0.4, 0.4, FOOTING, ceiling, 0.4)
    parts = [wall._replace(length=length + 1, width=width + 1, bottom=ceiling, top=ceiling + 0.3)]
    for sign in (1, -1):
        parts.append(wall._replace(length=length, aside=sign * (width / 2 + 0.2)))
        parts.append(wall._replace(width=width, forward=sign * (length / 2 + 0.2)))
    if street.kind != "car park":
        return [Object(parts + _furniture(street, draw, middle), middle, 0.0, upright=False)]

    # Aisles run between rows of bays, with a beam and pillars at every third bay.
    rows = np.add.outer(AISLE_PERIOD * np.arange(-3, 4), (-ROW, ROW)).ravel()
    rows = rows[np.abs(rows) + 2.4 < width / 2].tolist()
    beam, cars = ceiling - draw.between(0.1, min(0.5, max(0.1, ceiling - LOWEST_BEAM))), []
    for bay, along in enumerate(np.arange(1.5 - length / 2, length / 2 - 1, BAY_WIDTH).tolist()):
        if bay % 3 == 0:
            frame = wall._replace(forward=along - BAY_WIDTH / 2)
            parts += [frame._replace(width=width, bottom=beam), *(frame._replace(aside=row) for row in rows)]
        cars += [
            Object(models.car(draw), middle + along, row, turn=90)
            for row in rows
            if draw.happens(street.left.parked) and math.hypot(middle + along, row) < FURNISHED
        ]
    return [Object(parts, middle, 0.0, upright=False), *cars]


def _furniture(street: Street, draw: Draw, middle: float) -> list[Part]:
    """Cupboards and tables, one for each of the street's `poles`."""
    parts = []
    for _ in range(street.poles):
        length, width = draw.between(0.5, 2), min(draw.between(0.4, 1), street.width / 5)
        along, across = draw.between(-0.5, 0.5) * street.length, draw.sign() * (street.width - width) / 2
        if street.kind == "room" and draw.happens(0.5):
            across *= draw.between(0, 1)
        if abs(middle + along) > length / 2 + 0.6 or abs(across - street.offset) > width / 2 + 0.6:
            bottom, top = (0.7, 0.75) if draw.happens(0.4) else (0.0, draw.between(0.45, 2))
            parts.append(Part(BOX, classes.OTHER_OBJECT, length, width, bottom, top, 0.3, along, across))
    return parts
