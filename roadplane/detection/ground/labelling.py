"""How far over and under the surface each cell's ground reaches, and the points within that."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, eq=False)
class LabelOptions:
    """Lengths are metres."""

    thickness: float = 0.25
    depth: float = 0.3
    """In a cell of grass or a kerb, with nothing higher, ground reaches so far over the surface and under."""
    thinnest: float = 0.15
    """In a small scene those shrink with the cells, but not to less than a kerb."""
    skirt: float = 0.05
    toe: float = 0.12
    """Where something stands, it reaches `skirt` over the surface, and `toe` over the cell's lowest point."""
    share_of_limit: float = 0.95
    """The points of a low obstacle are those beyond this share of what made it one."""


OPTIONS = LabelOptions()


def options_for(zoom: float, clearance: float, street: LabelOptions) -> LabelOptions:
    return replace(
        street,
        thickness=max(street.thickness / zoom, street.thinnest, clearance),
        depth=max(street.depth / zoom, street.thinnest, clearance),
        skirt=min(street.skirt / zoom**0.5, clearance),
    )
