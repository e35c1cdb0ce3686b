"""Objects in the street's coordinates, and standing them on the ground."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from roadplane.datasets.street.chance import Array
from roadplane.datasets.street.models import Part
from roadplane.datasets.street.solids import Solids
from roadplane.datasets.street.terrain import Terrain

FOOTING = -2.0  # m: walls start below the ground, so that no gap opens under them on a slope
CLEAR = 1.3  # m about the vehicle's middle that nothing may stand in


class Object(NamedTuple):
    parts: list[Part]
    along: float
    across: float
    turn: float = 0.0
    """Degrees from the street's direction."""
    upright: bool = True
    """If not, it leans with the ground along its length."""
    needs: Literal["road", "roadside", "nothing"] = "nothing"
    """It is left out unless its first part stands wholly on this."""
    speed: float = 0.0
    """Metres a second along the street."""
    thing: int = -1


def stand(objects: Sequence[Object], terrain: Terrain) -> Solids:
    """The solids of those objects that have the ground that they need."""
    objects = [one for one in objects if one.parts]
    along, across, turn = np.array([(one.along, one.across, one.turn) for one in objects]).reshape(-1, 3).T
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    steps = np.array([0.0, -1, 1])[:, None]
    x, y = terrain.plan.to_world(along + steps * cos, across + steps * sin)
    z = terrain.height(x, y)
    axes = upright_axes(np.arctan2(y[2] - y[1], x[2] - x[1]))
    axes[:, 2, 0] = [not one.upright for one in objects] * np.clip((z[2] - z[1]) / 2, -0.25, 0.25)
    kept = _have_their_ground(objects, terrain, along, across, cos, sin)
    return assemble(objects, np.column_stack([x[0], y[0], z[0]]), axes, kept)


def upright_axes(way: Array) -> Array:
    """A rotation about z for each of these angles."""
    axes = np.tile(np.eye(3), (len(way), 1, 1))
    axes[:, :2, :2] = np.array([(np.cos(way), -np.sin(way)), (np.sin(way), np.cos(way))]).transpose(2, 0, 1)
    return axes


def assemble(objects: Sequence[Object], origins: Array, axes: Array, kept: Array) -> Solids:
    owner = np.repeat(np.arange(len(objects)), [len(one.parts) for one in objects])
    parts = np.array([part for one in objects for part in one.parts]).reshape(-1, len(Part._fields))
    shape, material, length, width, bottom, top, reflectance, forward, aside, depth = parts.T
    middles = np.column_stack([forward, aside, (bottom + top) / 2])
    return Solids(
        shape,
        origins[owner] + np.einsum("nij,nj->ni", axes[owner], middles),
        axes[owner] * np.column_stack([length, width, top - bottom])[:, None] / 2,
        material.astype(np.uint16),
        reflectance,
        depth,
        np.array([one.thing for one in objects], np.int16)[owner],
        np.array([one.speed != 0 for one in objects], bool)[owner],
    ).only(kept[owner])


def _have_their_ground(
    objects: Sequence[Object], terrain: Terrain, along: Array, across: Array, cos: Array, sin: Array
) -> Array:
    firsts = [one.parts[0] for one in objects]
    length, width = np.array([(part.length, part.width) for part in firsts]).reshape(-1, 2).T
    ends, sides = (grid.reshape(-1, 1) for grid in np.meshgrid(np.linspace(-0.5, 0.5, 5), (-0.4, 0, 0.4)))
    ends, sides = ends * length, sides * width
    place = terrain.plan.locate(along + cos * ends - sin * sides, across + sin * ends + cos * sides)
    off_road = np.maximum(place.beyond, place.island) > 0
    needs = np.array([one.needs for one in objects], str)
    # A sensor beside the road stands where a house or a tree might.
    u, v = -along, terrain.street.offset - across
    in_the_way = (np.abs(cos * u + sin * v) < length / 2 + CLEAR) & (
        np.abs(cos * v - sin * u) < width / 2 + 0.4
    )
    suited = np.where(needs == "road", ~off_road.any(axis=0), off_road.all(axis=0) | terrain.street.all_road)
    return np.asarray((needs == "nothing") | (suited & ~in_the_way))
