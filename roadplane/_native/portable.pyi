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

def ground_bands(
    grid: tuple[int, float, float],
    lowest: NDArray[numpy.float32],
    tops: NDArray[numpy.float32],
    eye: float,
    following: object,
    obstacles: object,
    labelling: object,
) -> tuple[NDArray[numpy.int32], NDArray[numpy.float32], NDArray[numpy.bool_]]:
    """The fields of `Bands`, for a sensor `eye` over the plane."""

def label_points(
    places: NDArray[numpy.uint32], heights: NDArray[numpy.float32], bands: NDArray[numpy.int32]
) -> NDArray[numpy.uint8]:
    """
    Label 1 the points within their cell's band, 255 the invalid and 0 the rest.

    Overwrites `heights` with those above the band's surface.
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

def list_cells(
    occupied: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    sums: NDArray[numpy.float32],
    grid: tuple[int, float, float],
) -> tuple[NDArray[numpy.uint32], NDArray[numpy.float32], NDArray[numpy.float32]]:
    """
    The occupied cells; their x, y, height and count of points as (4, k); and their mean intensities.
    The sums may reach further than the grid on every side.
    """

def cell_at(grid: tuple[int, float, float], x: float, y: float) -> int:
    """The cell that holds a place on the plane."""

def pick(
    field: NDArray[numpy.float32],
    index: NDArray[numpy.uint32],
    minuends: NDArray[numpy.float32] | None = None,
) -> NDArray[numpy.float32]:
    """The field's values in these cells, or the minuends less those."""

def widen(field: NDArray[numpy.float32], whole: int) -> NDArray[numpy.float32]:
    """
    The field in the middle of a larger one, with its edges repeated outwards.
    """

def place(
    values: NDArray[numpy.float32],
    index: NDArray[numpy.uint32],
    side: int,
    gain: float = 1,
    most: float = 10000000000.0,
) -> NDArray[numpy.float32]:
    """
    A field with values * gain, clipped to `most` either way, in these cells, and 0 in the others.
    """

def describe_cells(
    sums: NDArray[numpy.float32],
    surface: NDArray[numpy.float32],
    lowest: NDArray[numpy.float32],
    tops: NDArray[numpy.float32],
    side: int,
    zoom: float,
    tall: float,
    headroom: float,
) -> list[NDArray[numpy.float32]]:
    """
    Five fields for the middle `side` cells each way: whether a cell has ground, its mean height,
    whether it has several points, their heights' standard deviation, and whether something
    `tall` stands there.
    """

def find_edges(
    occupied: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    trends: NDArray[numpy.float32],
    roughness: NDArray[numpy.float32],
    most: float,
) -> NDArray[numpy.float32]:
    """
    The rise across each cell beyond the trend's, plus half its roughness, up to `most`.
    Empty cells lie on the trend.
    """

def price_cells(
    cues: NDArray[numpy.float32],
    free: float,
    price: float,
    others: NDArray[numpy.float32],
    other_price: float,
    toll: float,
) -> NDArray[numpy.float32]:
    """
    max(cue - free, 0) * price + other * other_price + toll, for each cell.
    """

def sum_ground(
    cells: NDArray[numpy.uint32],
    heights: NDArray[numpy.float32],
    labels: NDArray[numpy.uint8],
    intensities: NDArray[numpy.float32],
    side: int,
) -> NDArray[numpy.float32]:
    """
    Each cell's sums of 1, height, height squared and intensity over its points of label 1.
    """

def split_ground(
    cells: NDArray[numpy.uint32], labels: NDArray[numpy.uint8], cell_scores: NDArray[numpy.float32]
) -> NDArray[numpy.float32]:
    """
    Each point's score: its cell's for label 1, else 0. Label 1 becomes 2 unless that is over 0.5.
    """

def run_network(
    features: Sequence[NDArray[numpy.float32]],
    knees: Sequence[float],
    hidden: NDArray[numpy.float32],
    output: NDArray[numpy.float32],
) -> NDArray[numpy.float32]:
    """
    The score, from 0 to 1, of each sample.

    An input is v / (|v| + knee), and t = output . relu(hidden . inputs), each layer's last weight being
    its bias. The score (1 + t / sqrt(t^2 + 3)) / 2 is within 0.03 of the logistic function's.
    """

def cheapest_paths(costs: NDArray[numpy.float32], start: int) -> NDArray[numpy.float32]:
    """
    The least summed cost from the start to each cell, by steps that lead away from the start.
    """

def straight_paths(costs: NDArray[numpy.float32], start: int) -> NDArray[numpy.float32]:
    """
    The summed cost along the line from the start to each cell, blurred as the line grows.
    """

FARTHEST: float = 10000000000.0

@overload
def draw_sample(
    points: NDArray[numpy.float32], wanted: int, reach: float, softness: float, scale: float
) -> tuple[NDArray[numpy.float32], list[float], int, list[float]]: ...
@overload
def draw_sample(
    points: NDArray[numpy.float64], wanted: int, reach: float, softness: float, scale: float
) -> tuple[NDArray[numpy.float32], list[float], int, list[float]]:
    """
    About `wanted` valid points nearer than `reach` to the origin, whatever the order of the rows.

    Returns (points - centre) * scale as (3, n); their centre, a median that is a mean within `softness`;
    the count of all such points; and the farthest of them.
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
    axes: Sequence[Sequence[float]],
    viewpoint: Sequence[float],
    ceiling: float,
    options: object,
) -> NDArray[numpy.float32]:
    """
    The lowest point of each flat log-polar cell under `ceiling`, at axes @ (p - viewpoint).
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
    rows: NDArray[numpy.float32], axes: Sequence[Sequence[float]], foot: Sequence[float], options: object
) -> int:
    """
    A bit for each of 64 sectors in which the plane through `foot` runs unbroken from the nearest point.
    """

def weigh_plane(
    rows: NDArray[numpy.float32],
    axes: Sequence[Sequence[float]],
    foot: Sequence[float],
    eye: float,
    options: object,
) -> tuple[int, int, int, int, int, int, int, int, int, int, int, float]:
    """
    The fields of `Evidence`, for the plane through `foot` and a sensor `eye` over that.
    """

def find_directions(rows: NDArray[numpy.float32], band: float, options: object) -> list[list[float]]:
    """
    The normals, either way round, of the planes that have most points within `band`.
    """

def quantiles(
    values: NDArray[numpy.float32], shares: Sequence[float], weights: NDArray[numpy.float32] | None = None
) -> list[float]:
    """
    The quantiles of values that are not negative, for rising shares, to within 3%.
    """

def mean_and_deviation(values: NDArray[numpy.float32]) -> tuple[float, float]:
    """The mean, and the mean absolute deviation from it."""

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

def densest_place(
    rows: NDArray[numpy.float32], roughness: NDArray[numpy.float32], most_points: float, smooth: float
) -> tuple[float, float]:
    """
    The cells' mean place, with weights min(points, most_points)^2 / (roughness^2 + smooth^2).
    """

def view_from(
    rows: NDArray[numpy.float32],
    vehicle: tuple[float, float],
    path_costs: NDArray[numpy.float32],
    cheap: float,
    near: float,
    least_width: float,
) -> list[NDArray[numpy.float32]]:
    """
    Each cell's range; its weight 1 / (1 + (cost / cheap)^2)^2; and its distance from the line through
    the vehicle that best fits the weighted `near` cells, over their spread about that line.
    """

def subtract_ring_means(
    values: NDArray[numpy.float32],
    weights: NDArray[numpy.float32],
    ranges: NDArray[numpy.float32],
    grid: tuple[int, float, float],
    prior: float,
) -> NDArray[numpy.float32]:
    """
    Each value less the weighted mean of its ring, which is one cell deep and counts the overall mean
    with the weight `prior`.
    """

def keep_near_road(
    rows: NDArray[numpy.float32], scores: NDArray[numpy.float32], ranges: NDArray[numpy.float32], near: float
) -> tuple[NDArray[numpy.float32], int]:
    """
    The rows with a count of 0 unless a cell is `near` and scores over 0.5, and how many do.
    """
