"""The ground of a map or survey: z is up, and the lowest continuous surface is the ground."""

from roadplane.detection.terrain.pipeline import Terrain, find_terrain
from roadplane.detection.terrain.surface import TerrainSurface
from roadplane.detection.terrain.tiles import Tiling

__all__ = ["Terrain", "TerrainSurface", "Tiling", "find_terrain"]
