"""Cars, people, trees and the like, as solids. Sizes are those of ordinary ones, in metres."""

from typing import NamedTuple

from roadplane.datasets import classes
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.layout import Thing
from roadplane.datasets.street.sensor import Body
from roadplane.datasets.street.solids import BLOB, BOX, POST


class Part(NamedTuple):
    """One solid of an object, about the place on the ground where that stands."""

    shape: int
    material: int
    length: float
    width: float
    bottom: float
    top: float
    reflectance: float = 0.3
    forward: float = 0.0
    aside: float = 0.0
    depth: float = 0.0


def car(draw: Draw) -> list[Part]:
    length, width, paint = draw.between(3.8, 4.9), draw.between(1.7, 1.9), draw.between(0.03, 0.3)
    clearance, waist = draw.between(0.16, 0.28), draw.between(0.8, 1.0)
    roof, cabin = (draw.between(1.9, 2.5), 0.8) if draw.happens(0.15) else (draw.between(1.4, 1.65), 0.55)
    return [
        Part(BOX, classes.CAR, length, width, clearance, waist, paint, depth=0.03),
        Part(BOX, classes.CAR, cabin * length, 0.88 * width, waist, roof, paint, -0.08 * length, depth=0.25),
        *(
            Part(BLOB, classes.CAR, 0.66, 0.3, -0.02, 0.64, 0.05, forward * length, aside * (width / 2 - 0.1))
            for forward in (-0.3, 0.3)
            for aside in (-1, 1)
        ),
    ]


def lorry(draw: Draw, length: float) -> list[Part]:
    load = Part(
        BOX, classes.TRUCK, length, 2.5, draw.between(0.4, 1.1), draw.between(3.4, 4), draw.between(0.2, 0.7)
    )
    axles = (1.5 - length / 2, 2.8 - length / 2, length / 2 - 1.5)
    return [load, *(Part(BOX, classes.TRUCK, 0.9, 2.4, 0.0, 1.1, 0.05, axle) for axle in axles)]


def own_car(body: Body, height: float) -> list[Part]:
    """Under a sensor at that height."""
    roof, length = height - body.gap, body.roof + body.bonnet + 1
    return [
        Part(BOX, classes.CAR, body.roof, 0.85 * body.width, roof - 0.5, roof, 0.1, -body.ahead),
        Part(BOX, classes.CAR, length, body.width, roof - 0.9, roof - 0.5, 0.1, body.bonnet / 2 - body.ahead),
    ]


def person(draw: Draw) -> list[Part]:
    height, clothes = draw.between(1.5, 1.9), draw.between(0.1, 0.4)
    return [
        Part(POST, classes.PERSON, 0.16, 0.16, 0.0, 0.5 * height, clothes, -0.12, -0.1),
        Part(POST, classes.PERSON, 0.16, 0.16, 0.0, 0.5 * height, clothes, 0.12, 0.1),
        Part(POST, classes.PERSON, 0.3, 0.48, 0.48 * height, 0.86 * height, clothes),
        Part(BLOB, classes.PERSON, 0.2, 0.18, 0.85 * height, height, clothes),
    ]


def pole(draw: Draw) -> list[Part]:
    """Or a bollard, or a cabinet."""
    if draw.happens(0.2):
        return [Part(BOX, classes.OTHER_OBJECT, draw.between(0.4, 1.5), 0.5, -0.2, draw.between(0.5, 1.4))]
    return [Part(POST, classes.POLE, 0.14, 0.14, -0.2, draw.spread(0.9, 8))]


def bush(draw: Draw, widest: float = 2.5) -> list[Part]:
    length, width, height = draw.between(1, 4.5), draw.between(0.4, 1) * widest, draw.spread(0.3, 2.2)
    return [Part(BLOB, classes.VEGETATION, length, width, -height / 2, height, 0.33, depth=0.15)]


def tree(draw: Draw) -> list[Part]:
    fork, girth, crown = draw.between(2.2, 3.5), draw.between(0.2, 0.6), draw.between(3, 7)
    return [
        Part(POST, classes.TRUNK, girth, girth, -0.3, fork + 1),
        Part(BLOB, classes.VEGETATION, crown, crown, fork, fork + crown, depth=0.9),
    ]


def thing(given: Thing) -> list[Part]:
    """Nothing for a pit, which is part of the terrain."""
    whole = Part(BOX, classes.OTHER_OBJECT, given.length, given.width, -0.05, given.height)
    if given.kind == "pallet":
        deck, edge = 0.7 * given.height, given.width / 2 - 0.05
        runners = [whole._replace(width=0.1, top=deck, aside=aside) for aside in (-edge, 0.0, edge)]
        return [whole._replace(bottom=deck), *runners]
    if given.kind == "cone":
        tiers = [(1.1 - step / 6, step / 6 * given.height) for step in range(1, 7)]
        return [
            Part(POST, whole.material, size * given.length, size * given.width, -0.05, top, 0.7)
            for size, top in tiers
        ]
    return {"box": [whole], "tyre": [whole._replace(shape=POST)], "pit": []}[given.kind]
