from collections.abc import Mapping, Sequence
from typing import overload

import numpy
from numpy.typing import NDArray

def wider_paths() -> int: ...
@overload
def bin_points(
    points: NDArray[numpy.float32],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    reach: float,
    grid: tuple[int, float, float],
    headroom: float,
) -> tuple[NDArray[numpy.uint32], NDArray[numpy.float32], NDArray[numpy.float32], NDArray[numpy.float32]]: ...
@overload
def bin_points(
    points: NDArray[numpy.float64],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    reach: float,
    grid: tuple[int, float, float],
    headroom: float,
) -> tuple[NDArray[numpy.uint32], NDArray[numpy.float32], NDArray[numpy.float32], NDArray[numpy.float32]]:
    """
    Place each point at axes @ (p - centre) on the grid. Those beyond `reach` of the origin are invalid.

    Returns each point's place and height, and each cell's lowest height and top (infinite where empty).
    """

@overload
def find_ground(
    points: NDArray[numpy.float32],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    reach: float | None,
    grid: tuple[int, float, float],
    headroom: float,
    eye: float,
    following: object,
    obstacles: object,
    labelling: object,
) -> tuple[
    NDArray[numpy.uint32],
    NDArray[numpy.uint8],
    NDArray[numpy.float32],
    NDArray[numpy.float32],
    NDArray[numpy.float32],
    NDArray[numpy.bool_],
]: ...
@overload
def find_ground(
    points: NDArray[numpy.float64],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    reach: float | None,
    grid: tuple[int, float, float],
    headroom: float,
    eye: float,
    following: object,
    obstacles: object,
    labelling: object,
) -> tuple[
    NDArray[numpy.uint32],
    NDArray[numpy.uint8],
    NDArray[numpy.float32],
    NDArray[numpy.float32],
    NDArray[numpy.float32],
    NDArray[numpy.bool_],
]:
    """
    Bin the points as `bin_points` does, and find their ground, for a sensor `eye` over the plane.

    A `reach` of None says that every point is valid, which spares checking them.
    Returns each point's place, label and height over the surface; and each cell's top, its surface,
    and whether it holds ground.
    """

def smooth_field(
    levels: NDArray[numpy.float32],
    weights: NDArray[numpy.float32],
    prior: float | NDArray[numpy.float32],
    block: int,
    reach: float,
    inertia: float,
) -> NDArray[numpy.float32]:
    """
    The prior plus the local mean of the levels' residuals from it, over blocks of cells.

    The weights are multiplied by Tukey's, which fall to zero at `reach` above the prior and twice
    that below. `inertia` is the weight of a residual of zero in each block.
    """

FARTHEST: float = 10000000000.0

@overload
def draw_sample(
    points: NDArray[numpy.float32], wanted: int, reach: float, softness: float, scale: float, shell: float
) -> tuple[NDArray[numpy.float32], list[float], list[float], list[float], int, int]: ...
@overload
def draw_sample(
    points: NDArray[numpy.float64], wanted: int, reach: float, softness: float, scale: float, shell: float
) -> tuple[NDArray[numpy.float32], list[float], list[float], list[float], int, int]:
    """
    About `wanted` valid points nearer than `reach` to the origin, whatever the order of the rows.

    Returns (points - centre) * scale as (3, n); their centre, a median that is a mean within `softness`;
    the origin in their frame; the farthest of all such points, and their count; and how many of those drawn
    are as far as any, to within the share `shell`.
    """

def radii_about(rows: NDArray[numpy.float32], place: Sequence[float], shares: Sequence[float]) -> list[float]:
    """
    The distances from a place within which these shares of the points lie, to about a fiftieth.
    """

def thinning_about(
    rows: NDArray[numpy.float32], places: Sequence[Sequence[float]], probes: int, neighbours: int
) -> list[float]:
    """
    For each place, the correlation of log(gap to the nearest neighbour) with log(distance from the place).
    """

def area_on_plane(
    rows: NDArray[numpy.float32], count: int, plane: Sequence[float], band: float, voxel: float
) -> float:
    """
    The share of the first `count` points' voxels that lie within `band` of the plane.
    """

def find_underfoot(
    rows: NDArray[numpy.float32],
    viewpoint: Sequence[float],
    up: Sequence[float],
    ceiling: float,
    options: object,
) -> NDArray[numpy.float32]:
    """
    The lowest point of each flat log-polar cell under `ceiling`, from the viewpoint along `level_axes`.
    """

def look_under(
    rows: NDArray[numpy.float32],
    viewpoint: Sequence[float],
    up: Sequence[float],
    ceiling: float,
    plane: object,
    levels: object,
) -> tuple[list[float], float, float, float, bool] | None:
    """The first four fields of `Level`, and whether it needs no second look."""

def glance_at(
    rows: NDArray[numpy.float32],
    origin: Sequence[float],
    plane: object,
    levels: object,
    evidence: object,
    limits: object,
) -> tuple[list[float], float] | None:
    """
    The ground's plane and the sample's radius, if a scan from the origin with z up raises no doubt.
    """

def fit_cells(rows: NDArray[numpy.float32], options: object) -> list[float] | None:
    """
    The plane by PSGM from a level start, less its bias. None if the points are too few, or it too steep.
    """

def refit_plane(rows: NDArray[numpy.float32], plane: Sequence[float], scales: Sequence[float]) -> list[float]:
    """
    The plane after a reweighted step for each scale, with weights rows[3] / (1 + (r / scale)^2)^2.
    """

def score_plane(rows: NDArray[numpy.float32], plane: Sequence[float], options: object) -> list[float]:
    """The fields of `Level` after its plane."""

def find_runs(
    rows: NDArray[numpy.float32], plane: Sequence[float], viewpoint: Sequence[float], options: object
) -> int:
    """
    A bit for each of 64 sectors in which the plane runs unbroken from the nearest point.
    """

def weigh_plane(
    rows: NDArray[numpy.float32], plane: Sequence[float], viewpoint: Sequence[float], options: object
) -> tuple[int, int, int, int, int, int, int, int, int, int, int, float]:
    """The fields of `Evidence`."""

def find_directions(rows: NDArray[numpy.float32], band: float, options: object) -> list[list[float]]:
    """
    The normals, either way round, of the planes that have most points within `band`.
    """

@overload
def psgm_step(
    rows: NDArray[numpy.float32], state: NDArray[numpy.float64], step: float, out: NDArray[numpy.float64]
) -> tuple[float, float]: ...
@overload
def psgm_step(
    rows: NDArray[numpy.float64], state: NDArray[numpy.float64], step: float, out: NDArray[numpy.float64]
) -> tuple[float, float]:
    """
    From state = (B, G), write orth(B - step G) and its tangent subgradient to out.

    Returns the mean distance of the points from the new subspace, and the subgradient's norm.
    """

@overload
def count_within(rows: NDArray[numpy.float32], normals: NDArray[numpy.float64], threshold: float) -> int: ...
@overload
def count_within(rows: NDArray[numpy.float64], normals: NDArray[numpy.float64], threshold: float) -> int:
    """
    Count the points within threshold of the subspace with these orthonormal normals.
    """

@overload
def terrain_cells(points: NDArray[numpy.float32], metres: float) -> NDArray[numpy.float64]: ...
@overload
def terrain_cells(points: NDArray[numpy.float64], metres: float) -> NDArray[numpy.float64]:
    """
    For each occupied half-metre cell: x, y and z of a point in its lowest layer, and two columns
    that only `terrain_vertices` reads.
    """

@overload
def terrain_labels(
    points: NDArray[numpy.float32], metres: float, vertices: NDArray[numpy.float64]
) -> tuple[NDArray[numpy.uint8], NDArray[numpy.float32]]: ...
@overload
def terrain_labels(
    points: NDArray[numpy.float64], metres: float, vertices: NDArray[numpy.float64]
) -> tuple[NDArray[numpy.uint8], NDArray[numpy.float32]]:
    """
    Each point's label (1 ground, 0 not, 255 invalid), and its height over the vertices' surface.
    """

def terrain_vertices(cells: NDArray[numpy.float64], options: Mapping[str, float]) -> NDArray[numpy.float64]:
    """
    The cells that are ground: x, y, z, the slopes along x and y, the band and the roughness.
    """

def terrain_elevations(
    places: NDArray[numpy.float64], vertices: NDArray[numpy.float64], reach: float
) -> NDArray[numpy.float64]:
    """
    The z of the vertices' surface at each x and y; NaN farther than `reach` from them.
    """

def drive_fuse_road(
    places: NDArray[numpy.uint32],
    labels: NDArray[numpy.uint8],
    scores: NDArray[numpy.float32],
    grid: tuple[int, float, float],
    placing: Sequence[Sequence[float]],
    options: object,
    beliefs: NDArray[numpy.float32],
    weights: NDArray[numpy.float32],
) -> tuple[NDArray[numpy.uint8], NDArray[numpy.float32]]:
    """
    Add the ground's scores to `beliefs` and `weights`, and return the labels and scores that they give.
    """

def drive_fuse_ground(
    elevations: NDArray[numpy.float32],
    seen: NDArray[numpy.bool_],
    places: NDArray[numpy.uint32],
    grid: tuple[int, float, float],
    placing: Sequence[Sequence[float]],
    options: object,
    remembered: NDArray[numpy.float32],
) -> tuple[bool, NDArray[numpy.float32]]:
    """
    Whether the scan's ground agrees with `remembered` and, if so, its elevations with the remembered
    ones in the cells that hold no point. The seen cells then overwrite `remembered`.
    """

def drive_cells(
    places: NDArray[numpy.uint32],
    labels: NDArray[numpy.uint8],
    scores: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    side: int,
    headroom: float,
) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32], NDArray[numpy.float32], NDArray[numpy.float32]]:
    """
    For each cell: 1 if it holds ground, that ground's mean score and mean height, and the greatest
    non-ground height under `headroom`. Each is 0 where there is none.
    """

def drive_trace(
    filled: NDArray[numpy.float32],
    seen: NDArray[numpy.float32],
    scores: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    rim: int,
) -> NDArray[numpy.float64]:
    """
    Column, row, the road's height, contrast and the contour's number, at each vertex where `filled` is
    a half and both road and other ground were seen. The road is on the left.
    """

def drive_smooth_line(
    vertices: NDArray[numpy.float64], step: float, doubling_range: float, passes: int
) -> NDArray[numpy.float64]:
    """
    Vertices blurred `passes` times with (1, 2, 1). An open line keeps its ends.

    They are `step` apart at the origin, and twice that at `doubling_range`.
    """

def unwarp_places(
    places: NDArray[numpy.uint32],
    heights: NDArray[numpy.float32],
    elevations: NDArray[numpy.float32],
    grid: tuple[int, float, float],
    axes: Sequence[Sequence[float]],
    shift: Sequence[float],
) -> NDArray[numpy.float32]:
    """
    Each point as axes @ (x, y, height over the plane) + shift; NaN beyond the grid.
    """

def rasterise_points(
    points: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    labels: NDArray[numpy.uint8],
    shape: tuple[int, int],
    cell: float,
    overhead: float,
    depth: float,
) -> tuple[NDArray[numpy.uint8], NDArray[numpy.float32]]:
    """
    Each cell's class and its ground's z, from points that count from the grid's corner.

    Points `overhead` or higher are left out, as are those under `depth` in a cell that has ground.
    """

def road_inputs(
    places: NDArray[numpy.uint32],
    heights: NDArray[numpy.float32],
    labels: NDArray[numpy.uint8],
    intensities: NDArray[numpy.float32],
    surface: NDArray[numpy.float32],
    tops: NDArray[numpy.float32],
    grid: tuple[int, float, float],
    scales: Sequence[float],
) -> tuple[NDArray[numpy.int8], NDArray[numpy.float32], NDArray[numpy.int32]]:
    """
    The network's inputs, from the points of label 1; their cells' x, y, height and count of points
    as (4, k); and where an answer for each of those cells will be.
    """

class RoadNetwork:
    """A U-Net in 8-bit integers. It never changes, so threads may share it."""

    def __init__(
        self, layers: Sequence[tuple[NDArray[numpy.int8], NDArray[numpy.float32], NDArray[numpy.float32]]]
    ) -> None:
        """
        From each layer's weights (outputs, size, size, inputs), gains and biases.
        """

    def run(self, inputs: NDArray[numpy.int8]) -> NDArray[numpy.uint8]:
        """For each square of 4 by 4 half cells, 8 * their log odds + 64."""

def road_scores(
    places: NDArray[numpy.uint32], labels: NDArray[numpy.uint8], side: int, answers: NDArray[numpy.uint8]
) -> tuple[NDArray[numpy.uint8], NDArray[numpy.float32]]:
    """
    The labels, with 2 for ground that is not road; and each point's score.
    """

def road_cells(
    rows: NDArray[numpy.float32],
    half_cells: NDArray[numpy.int32],
    answers: NDArray[numpy.uint8],
    reach: float,
    band: float,
    slope: float,
) -> tuple[NDArray[numpy.float32], int]:
    """
    The rows with a count of 0 unless a cell is road, within `reach`, and nearer to height 0 than
    `band` plus `slope` times its range; and how many are.
    """
