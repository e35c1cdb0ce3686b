"""What tells ground from things in a map. scripts/tune_terrain.py checks the values against surveys."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TerrainOptions:
    """Lengths and heights are in metres, and slopes are rise over run."""

    clearance: float = 0.08
    """How far a thing must stand over smooth, dense ground, or sink into it."""
    stray_depth: float = 1.5
    """How far a few points must lie under all about them to be noise."""
    clump_depth: float = 4.0
    """The same for a clump of points under an even surface."""
    pit_depth: float = 0.35
    deepest_pit: float = 5.5
    """A small patch this far under an even surface is noise. A deeper one is a courtyard, or a clump."""
    object_height: float = 0.2
    """How far a wider window must lower a point for it to be on an object,"""
    object_slope: float = 0.15
    """and how much more for each metre of the window's radius."""
    storey: float = 2.0
    """The least height of the walls under a wide roof,"""
    roof_walls: float = 0.65
    """and the least share of its rim that they make."""
    widest_window: float = 24.0
    """The radius of the last window. Wider roofs are known by their walls."""
    wall_height: float = 1.5
    """The least drop at the side of a bridge,"""
    wall_slope: float = 1.0
    """and the least slope of any wall."""
    widest_bridge: float = 25.0
    headroom: float = 3.5
    widest_deck: float = 80.0
    """A wider bridge is known by a level deck, with room for a vehicle under both its sides."""
    spike_height: float = 0.18
    """How far a point of the ground may stand over its neighbours, beyond their own scatter,"""
    tuft_height: float = 0.3
    """and how far once the ground has grown."""
    growth_height: float = 0.22
    """How far from the plane of the ground beside it a point may be and join it,"""
    growth_slope: float = 0.05
    """and how much more for each metre between them."""
    growth_scatter: float = 0.2
    """The most scatter that level ground may have about such a plane."""
    least_mound: float = 8
    mound_walls: float = 0.1
    """So many seeds together are a mound if they have fewer walls than this, for each link to the ground."""
    gap_slope: float = 0.08
    """How fast the surface grows unsure away from its vertices, where it is roughest,"""
    gap_tilt: float = 0.5
    """and the share of its own slope that adds to that."""
    band_scatters: float = 4.0
    """The ground's half thickness, in units of its scatter,"""
    widest_band: float = 0.48
    """and its limit."""
