"""What is strewn over the land about a street: woods, houses, rocks, furniture and wires."""

import numpy as np

from roadplane.datasets import classes
from roadplane.datasets.street import models
from roadplane.datasets.street.chance import Draw, Noise
from roadplane.datasets.street.layout import Land
from roadplane.datasets.street.models import Part
from roadplane.datasets.street.objects import FOOTING, Object, assemble, upright_axes
from roadplane.datasets.street.solids import BLOB, BOX, POST, Solids
from roadplane.datasets.street.terrain import Terrain

DESIGNS = 10  # of each kind, which are then repeated at several sizes


def strew(land: Land, terrain: Terrain, seed: int) -> Solids:
    """Everything stands upright, however steep the ground."""
    draw, rng = Draw(seed, stream=13), np.random.default_rng([seed, 14])
    kinds = {_tree: land.trees, _house: land.houses, _rock: land.rocks, _furniture: land.furniture}
    objects = [Object(_wires(draw, land), 0, 0)]
    for make, count in kinds.items():
        designs = [Object(make(draw, land), 0, 0) for _ in range(DESIGNS)]
        objects += [designs[k % DESIGNS] for k in range(count)]
    # Of two places, the one where this field is higher: so there are thickets and clearings.
    (x, other_x), (y, other_y) = rng.uniform(-land.reach, land.reach, (2, 2, len(objects)))
    crowding = Noise(draw, land.reach / 2)
    moves = crowding(other_x, other_y) > crowding(x, y)
    x, y = np.where(moves, other_x, x), np.where(moves, other_y, y)
    turn = rng.normal(rng.uniform(0, np.pi), draw.spread(0.01, 2), len(objects))
    sizes = rng.uniform(0.7, 1.2, len(objects))

    radii = sizes * [np.hypot(one.parts[0].length, one.parts[0].width) / 2 for one in objects]
    kept = np.hypot(x, y) > radii + land.clearing
    if not terrain.street.all_road:
        kept &= terrain.cover(x, y).place.beyond > radii
    kept[0] = land.wires > 0
    origins = np.column_stack([x, y, terrain.height(x, y)])
    return assemble(objects, origins, upright_axes(turn) * sizes[:, None, None], kept)


def _tree(draw: Draw, land: Land) -> list[Part]:
    top = land.tree_height * draw.between(0.6, 1.2)
    girth, crown = top * draw.between(0.012, 0.04), top * draw.between(0.25, 0.7)
    trunk = Part(POST, classes.TRUNK, girth, girth, FOOTING, 0.8 * top)
    leaves = Part(BLOB, classes.VEGETATION, crown, crown, top * draw.between(0.15, 0.65), top)
    return [trunk, leaves._replace(depth=crown * draw.spread(0.1, 1.2))]


def _house(draw: Draw, land: Land) -> list[Part]:
    length = draw.spread(6, max(12, min(120, 1.5 * land.reach)))
    eaves = draw.spread(2.5, 30)
    walls = Part(BOX, classes.BUILDING, length, length * draw.between(0.4, 1), 4 * FOOTING, eaves)
    ridge = min(walls.width / 3, 5)
    # Half of a blob stands for a pitched roof.
    return [walls, walls._replace(shape=BLOB, bottom=eaves - ridge, top=eaves + ridge)][: 1 + draw.count(1)]


def _rock(draw: Draw, land: Land) -> list[Part]:
    """Or a bush."""
    size = draw.spread(0.2, 3)
    rock = Part(BLOB, classes.OTHER_OBJECT, size, size * draw.between(0.5, 1), -size / 4, size / 2)
    return [rock] if draw.happens(0.3) else models.bush(draw)


def _furniture(draw: Draw, land: Land) -> list[Part]:
    """A person, a box, or a table or a chair on its legs."""
    if draw.happens(0.2):
        return models.person(draw)
    length, width = draw.spread(0.25, 1.8), draw.spread(0.25, 1.0)
    box = Part(BOX, classes.OTHER_OBJECT, length, width, 0.0, draw.spread(0.15, 1.9))
    if draw.happens(0.5):
        return [box]
    top = draw.between(0.4, 0.9)
    leg, clutter = box._replace(length=0.05, width=0.05, top=top), draw.between(0.05, 0.45)
    return [
        box._replace(bottom=top - draw.spread(0.03, 0.25), top=top),
        box._replace(length=length / 3, width=width / 3, bottom=top, top=top + clutter, forward=length / 4),
        *(leg._replace(forward=a * length, aside=b * width) for a in (-0.45, 0.45) for b in (-0.45, 0.45)),
    ]


def _wires(draw: Draw, land: Land) -> list[Part]:
    height, thickness = draw.between(8, 35), land.reach / 300
    wire = Part(BOX, classes.OTHER_STRUCTURE, 4 * land.reach, thickness, 0.0, thickness)
    places = [(draw.between(-6, 6), height + draw.between(0, 12)) for _ in range(land.wires)]
    pylon = Part(BOX, classes.OTHER_STRUCTURE, 4.0, 8.0, FOOTING, height + 12, depth=30.0)
    return [pylon, *(wire._replace(aside=y, bottom=z, top=z + thickness) for y, z in places)]
