from collections.abc import Sequence
from typing import overload

import numpy
from numpy.typing import NDArray

def processor_has_avx2() -> bool: ...
@overload
def bin_points(
    points: NDArray[numpy.float32],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    offset: float,
    grid: tuple[int, float, float],
) -> tuple[NDArray[numpy.uint32], NDArray[numpy.float32], NDArray[numpy.float32]]: ...
@overload
def bin_points(
    points: NDArray[numpy.float64],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    offset: float,
    grid: tuple[int, float, float],
) -> tuple[NDArray[numpy.uint32], NDArray[numpy.float32], NDArray[numpy.float32]]:
    """
    Place each point at axes @ (p - centre) + (0, 0, offset) on the grid.

    Returns each point's cell and height, and each cell's lowest height (infinite where empty).
    """

def find_tops(
    cells: NDArray[numpy.uint32],
    heights: NDArray[numpy.float32],
    lowest: NDArray[numpy.float32],
    headroom: float,
) -> NDArray[numpy.float32]:
    """Each cell's greatest height within `headroom` of its lowest."""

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

def label_points(
    cells: NDArray[numpy.uint32],
    heights: NDArray[numpy.float32],
    bands: NDArray[numpy.int32],
    depth: float,
    to_metres: float,
) -> NDArray[numpy.uint8]:
    """
    Label 1 the points from `depth` under their cell's surface to its limit over it, 255 the invalid
    and 0 the rest. Turns `heights` into metres above the surface.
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

def share_layers(
    rows: NDArray[numpy.float32], plane: Sequence[float], layers: Sequence[tuple[float, float, bool]]
) -> list[float]:
    """
    The share of the points in each (low, high, weighted) layer over the plane.
    """

def drop_slices(
    rows: NDArray[numpy.float32], planes: Sequence[Sequence[float]], band: float, most_shared: float
) -> list[list[float]]:
    """
    The planes, less each that shares over `most_shared` of its points with those kept before it.
    """

def weigh_sides(
    rows: NDArray[numpy.float32],
    planes: Sequence[Sequence[float]],
    evidence: Sequence[tuple[float, float, bool, float, float]],
) -> list[tuple[float, list[float]]]:
    """
    (log odds, plane) for both sides of each plane, the best first. The odds are the product of
    (least + share)^power over the evidence's (low, high, weighted, least, power).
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

def span_planes(
    rows: NDArray[numpy.float32], trials: int, choices: int, apart: float, least_sine: float
) -> NDArray[numpy.float32]:
    """
    Planes through each of the first `trials` points and two more, each the nearest of `choices`
    that is at least `apart` away. Triangles with a thinner corner than `least_sine` are dropped.
    """

def elect_planes(
    rows: NDArray[numpy.float32],
    voters: int,
    planes: NDArray[numpy.float32],
    band: float,
    most: int,
    least_cosine: float,
    gap: float,
) -> list[list[float]]:
    """
    The planes with most of the first `voters` points within `band`, less those like a better one.
    """

def refit_planes(
    rows: NDArray[numpy.float32], planes: Sequence[Sequence[float]], scales: Sequence[float]
) -> list[list[float]]:
    """
    Each plane after a reweighted step for each scale, with weights rows[3] / (1 + (r / scale)^2)^2.
    """

def relax(
    levels: NDArray[numpy.float32],
    trusts: NDArray[numpy.float32],
    prior: float | NDArray[numpy.float32],
    block: int,
    reach: float,
    inertia: float,
) -> NDArray[numpy.float32]:
    """
    The prior plus the local mean of the levels' residuals from it, over blocks of cells.

    Weights are the trusts times Tukey's, which fall to zero at `reach` above the prior and twice
    that below. `inertia` is the weight of a residual of zero in each block.
    """

FARTHEST: float = 10000000000.0

@overload
def draw_sample(
    points: NDArray[numpy.float32], wanted: int, sift: bool
) -> tuple[NDArray[numpy.float64], bool]: ...
@overload
def draw_sample(
    points: NDArray[numpy.float64], wanted: int, sift: bool
) -> tuple[NDArray[numpy.float64], bool]:
    """
    Up to `wanted` valid points from all over the scan, as (3, n), and whether the scan was sifted.

    A sifted scan gives the sample that its valid points alone would. That takes a pass over it, which
    is made if `sift` says so or an invalid point is met.
    """

def geometric_median(rows: NDArray[numpy.float64], first: int, steps: int, softness: float) -> list[float]:
    """
    The point with the least summed distance to the `first` points, roughly; weights are
    1 / (distance + softness).
    """

def thin_to_voxels(rows: NDArray[numpy.float32], size: float, most_weight: float) -> NDArray[numpy.float32]:
    """The first point of each voxel, and how many it stands for, as (4, n)."""

def centre_sample(
    rows: NDArray[numpy.float64], centre: Sequence[float], scale: float
) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32]]:
    """(rows - centre) * scale, and the length of each column."""

def lift_lowest(
    rows: NDArray[numpy.float32],
    axes: Sequence[Sequence[float]],
    offset: float,
    size: float,
    ceiling: float,
    near: float,
) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32]]:
    """
    The lowest point under `ceiling` of each square column, at axes @ p + (0, 0, offset).

    Returns rows (x, y, z, near) scaled to unit length, and rows (x, y, z, 1 / that length squared).
    """

def spread_in_plane(
    rows: NDArray[numpy.float32], axes: Sequence[Sequence[float]], softness: float
) -> list[float]:
    """
    The sums of uu, uv and vv along the first two axes, each point over uu + vv + softness squared.
    """

def follow_slopes(
    levels: NDArray[numpy.float32],
    trusts: NDArray[numpy.float32],
    surface: NDArray[numpy.float32],
    grid: tuple[int, float, float],
    near: float,
    slope: float,
    most_rise: float,
    cliff_slope: float,
    cliff_step: float,
    depth: float,
    least_patch: int,
) -> NDArray[numpy.float32]:
    """
    1 for the bare ground's cells: flat ones `near` the surface, and patches of flat ones that chains
    of steps within `slope` and `most_rise` join to them. A cell at the top of a cliff joins no
    chain; cells more than `depth` under the surface make no cliff.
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

def weigh_cells(
    lowest: NDArray[numpy.float32], tops: NDArray[numpy.float32], flat_span: float, doubt: float
) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32]]:
    """
    Each cell's level and trust: its middle and 1 if it is flat, else its lowest and `doubt`.
    """

def ground_bands(
    lowest: NDArray[numpy.float32],
    tops: NDArray[numpy.float32],
    levels: NDArray[numpy.float32],
    bare: NDArray[numpy.float32],
    surface: NDArray[numpy.float32],
    thickness: float,
    skirt: float,
    toe: float,
) -> NDArray[numpy.int32]:
    """
    Set the surface to the level in bare cells. Returns it packed with how far above it the ground
    ends: `thickness` where the top is within that, else `skirt`, and `toe` over the lowest at most.
    """

@overload
def terrain_cells(points: NDArray[numpy.float32], metres: float) -> NDArray[numpy.float64]: ...
@overload
def terrain_cells(points: NDArray[numpy.float64], metres: float) -> NDArray[numpy.float64]:
    """
    For each occupied half-metre cell: x, y and z of a point in its lowest layer, that layer's spread,
    and the count of points.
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

def terrain_vertices(cells: NDArray[numpy.float64], clearance: float) -> NDArray[numpy.float64]:
    """
    The cells that are ground: x, y, z, the slopes along x and y, the band and the roughness.
    """

def terrain_elevations(
    places: NDArray[numpy.float64], vertices: NDArray[numpy.float64], reach: float
) -> NDArray[numpy.float64]:
    """
    The z of the vertices' surface at each x and y; NaN farther than `reach` from them.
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
