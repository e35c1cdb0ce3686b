from collections.abc import Sequence
from typing import overload

import numpy
import numpy.typing
from numpy.typing import NDArray

def wider_paths() -> int: ...

class Options:
    """Named numbers, which every module's loops can read."""

    def __init__(self, arg: Sequence[tuple[str, float]], /) -> None: ...

@overload
def terrain_clusters(
    points: NDArray[numpy.float32], metres: float, chosen: NDArray[numpy.bool_], size: Sequence[float]
) -> tuple[NDArray[numpy.int32], NDArray[numpy.float64]]: ...
@overload
def terrain_clusters(
    points: NDArray[numpy.float64], metres: float, chosen: NDArray[numpy.bool_], size: Sequence[float]
) -> tuple[NDArray[numpy.int32], NDArray[numpy.float64]]:
    """
    Each chosen point's voxel, or -1; and for each voxel, x, y and z of a point in it, its count of
    points, and its cluster: the least number among the voxels that a chain of neighbours joins to it.
    """

@overload
def terrain_cells(
    points: NDArray[numpy.float32], metres: float, barred: NDArray[numpy.uint8] | None = None
) -> NDArray[numpy.float64]: ...
@overload
def terrain_cells(
    points: NDArray[numpy.float64], metres: float, barred: NDArray[numpy.uint8] | None = None
) -> NDArray[numpy.float64]:
    """
    For each occupied half-metre cell: x, y and z of a point in its lowest layer, and two columns
    that hold the rest of `Cell`.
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

class Graph:
    """Each point's neighbours."""

class Network:
    """A tile's points, and Delaunay's triangles between those inserted."""

    def __init__(self, rows: NDArray[numpy.float64]) -> None: ...
    def insert(self, chosen: numpy.typing.NDArray[numpy.bool_]) -> None: ...
    def graph(self) -> Graph: ...
    def describe(
        self,
        linked: numpy.typing.NDArray[numpy.bool_],
        cells: NDArray[numpy.float64],
        vertices: NDArray[numpy.float64],
        options: Options,
    ) -> None:
        """
        Write the slopes, band and roughness of the inserted cells into their rows of `vertices`.
        """

    def judge(
        self,
        chosen: numpy.typing.NDArray[numpy.bool_],
        is_seed: numpy.typing.NDArray[numpy.bool_],
        barred: numpy.typing.NDArray[numpy.bool_],
        cells: NDArray[numpy.float64],
        vertices: NDArray[numpy.float64],
        options: Options,
    ) -> tuple[numpy.typing.NDArray[numpy.bool_], numpy.typing.NDArray[numpy.bool_]]:
        """
        Which of the chosen cells lie on the surface, and which far above. It writes their `vertices`.
        """

    def strays(self, options: Options) -> numpy.typing.NDArray[numpy.bool_]:
        """Seeds far under nearly everything about them."""

    def pits(self, of_all: Graph, options: Options) -> numpy.typing.NDArray[numpy.bool_]:
        """
        Small patches that lie under an even surface, however many others do so.
        """

    def survive_opening(
        self, strays: numpy.typing.NDArray[numpy.bool_], options: Options
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """Seeds that opening with ever wider windows never lowers abruptly."""

    def perched(
        self, strays: numpy.typing.NDArray[numpy.bool_], options: Options
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """
        Seeds between two walls that both lead down: narrow bridges, and roofs that meet a hillside.
        """

    def roofs(
        self,
        of_all: Graph,
        of_ground: Graph,
        ground: numpy.typing.NDArray[numpy.bool_],
        covered: numpy.typing.NDArray[numpy.bool_],
        options: Options,
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """Stretches of `ground` that walls raise above the rest."""

    def spikes(
        self, of_ground: Graph, ground: numpy.typing.NDArray[numpy.bool_], options: Options
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """Seeds of `ground` that stand out of it."""

    def grown(
        self,
        of_all: Graph,
        ground: numpy.typing.NDArray[numpy.bool_],
        barred: numpy.typing.NDArray[numpy.bool_],
        options: Options,
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """
        `ground`, and the seeds that continue its slopes, up to a terrace's brink or a ridge's crest.
        """

    def mounds(
        self,
        of_all: Graph,
        ground: numpy.typing.NDArray[numpy.bool_],
        barred: numpy.typing.NDArray[numpy.bool_],
        options: Options,
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """
        Sparse patches off the `ground` that have no wall and no steep side, as a dyke has none.
        """

    def hanging(
        self,
        ground: numpy.typing.NDArray[numpy.bool_],
        upright: numpy.typing.NDArray[numpy.bool_],
        options: Options,
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """Upright seeds of `ground` that are above the open ground beside them."""

    def low_things(
        self, ground: numpy.typing.NDArray[numpy.bool_], options: Options
    ) -> numpy.typing.NDArray[numpy.bool_]:
        """
        Seeds of `ground` on low things, or in holes, amid dense and smooth ground.
        """

def terrain_elevations(
    places: NDArray[numpy.float64], vertices: NDArray[numpy.float64], reach: float
) -> NDArray[numpy.float64]:
    """
    The z of the vertices' surface at each x and y; NaN farther than `reach` from them.
    """

class CellSurface:
    """A height over the plane for each cell."""

class Patches:
    pass

class Obstacles:
    pass

class ScanCells:
    """A scan in cells. The steps change it, so it is for one thread."""

    def binned(
        self,
    ) -> tuple[NDArray[numpy.uint32], NDArray[numpy.float32], NDArray[numpy.float32], NDArray[numpy.float32]]:
        """
        Each point's place and height, and each cell's lowest height and top (infinite where empty).
        """

    def trace_hills(self, eye: float, options: Options) -> CellSurface:
        """A first surface, for a sensor `eye` over the plane."""

    def copy_of(self, surface: CellSurface) -> CellSurface:
        """A copy that is known only in and beside the cells that hold points."""

    def smooth(self, surface: CellSurface, scales: Sequence[tuple[int, float, float]]) -> None:
        """Move the surface towards the bare cells, as `smooth_field` does."""

    def climb_slopes(self, surface: CellSurface, eye: float, options: Options) -> None:
        """Keep as bare the flat cells that gentle steps join to the surface."""

    def outline_patches(self, surface: CellSurface, stiff: CellSurface, options: Options) -> Patches:
        """The short patches that stand over the stiff surface or sink under it."""

    def smooth_without(
        self, patches: Patches, stiff: CellSurface, scale: tuple[int, float, float]
    ) -> None: ...
    def find_obstacles(
        self,
        patches: Patches,
        surface: CellSurface,
        stiff: CellSurface,
        surroundings: tuple[int, float, float],
        options: Options,
    ) -> Obstacles:
        """
        The patches' cells that stand out beyond the roughness about them. No smoothing may follow.
        """

    def label(
        self, surface: CellSurface, obstacles: Obstacles, options: Options
    ) -> tuple[
        NDArray[numpy.float32],
        NDArray[numpy.bool_],
        NDArray[numpy.uint32],
        NDArray[numpy.uint8],
        NDArray[numpy.float32],
        NDArray[numpy.float32],
    ]:
        """
        Each cell's surface and whether it holds ground; each point's place, label and height;
        and each cell's top. It is the last step.
        """

@overload
def bin_points(
    points: NDArray[numpy.float32],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    reach: float | None,
    grid: tuple[int, float, float],
    options: Options,
) -> ScanCells: ...
@overload
def bin_points(
    points: NDArray[numpy.float64],
    centre: Sequence[float],
    axes: Sequence[Sequence[float]],
    reach: float | None,
    grid: tuple[int, float, float],
    options: Options,
) -> ScanCells:
    """
    Place each point at axes @ (p - centre) on the grid. Those beyond `reach` of the origin are invalid.

    A `reach` of None says that every point is valid, which spares checking them.
    """

def ground_means(
    places: NDArray[numpy.uint32],
    labels: NDArray[numpy.uint8],
    scores: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    side: int,
) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32], NDArray[numpy.float32]]:
    """
    For each cell: 1 if it holds ground, and that ground's mean score and mean height; or else 0.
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
    points: NDArray[numpy.float32],
    wanted: int,
    reach: float,
    softness: float,
    scale: float,
    shell: float,
    horizon: float,
    column: NDArray[numpy.float32] | None = None,
) -> tuple[
    NDArray[numpy.float32], list[float], list[float], list[int], int, int, NDArray[numpy.float32] | None
]: ...
@overload
def draw_sample(
    points: NDArray[numpy.float64],
    wanted: int,
    reach: float,
    softness: float,
    scale: float,
    shell: float,
    horizon: float,
    column: NDArray[numpy.float32] | None = None,
) -> tuple[
    NDArray[numpy.float32], list[float], list[float], list[int], int, int, NDArray[numpy.float32] | None
]:
    """
    About `wanted` valid points nearer than `reach` to the origin, whatever the order of the rows.

    Returns (points - centre) * scale as (3, n); their centre, a median that is a mean within `softness`;
    the origin in their frame; the second moments of all such points, with weights that fade out at `horizon`,
    and their count; how many drawn are as far as any, to within the share `shell`; and a copy of `column`.
    """

def radii_about(rows: NDArray[numpy.float32], place: Sequence[float], shares: Sequence[float]) -> list[float]:
    """
    The distances from a place within which these shares of the points lie, to about a fiftieth.
    """

def thinning_about(
    rows: NDArray[numpy.float32], places: Sequence[Sequence[float]], probes: int, neighbours: int
) -> list[float]:
    """
    The mean and the deviation of log2(gap to the nearest neighbour); and then, for each place, its
    correlation with log(distance from the place).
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
    axes: Sequence[Sequence[float]],
    ceiling: float,
    alone: bool,
) -> NDArray[numpy.float32]:
    """
    The lowest point of each flat log-polar cell under `ceiling`, along the axes from the viewpoint.
    """

def lift_cells(
    rows: NDArray[numpy.float32], share: float
) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32], float, float]:
    """
    The rows with their weights by range; the same lifted for DPCP; and the lifting's scale and height.
    """

def refit_plane(rows: NDArray[numpy.float32], plane: Sequence[float], scales: Sequence[float]) -> list[float]:
    """
    The plane after a reweighted step for each scale, with weights rows[3] / (1 + (r / scale)^2)^2.
    """

def score_plane(
    rows: NDArray[numpy.float32], plane: Sequence[float], share: float, step: float
) -> list[float]:
    """
    How closely the near cells fit, from 0 to 1, and the shares that are a step under and over.
    """

class Layering:
    def __init__(
        self,
        tops: Sequence[tuple[float, float]],
        patterns: Sequence[tuple[int, int]],
        things: int,
        body: float,
    ) -> None: ...

def weigh_plane(
    rows: NDArray[numpy.float32],
    foot: Sequence[float],
    axes: Sequence[Sequence[float]],
    zoom: float,
    eye: float,
    layering: Layering,
) -> list[float]:
    """
    Counts of how the points, `zoom` times as large, lie about the plane of the first two axes.
    """

def find_directions(rows: NDArray[numpy.float32], band: float, most: int) -> list[list[float]]:
    """
    The normals, either way round, of the planes that have most points within `band`.
    """

class Dense:
    def __init__(self, scales: Sequence[float], layers: Sequence[Sequence[float]]) -> None: ...
    def run(self, values: Sequence[float]) -> list[float]: ...

@overload
def psgm_steps(
    rows: NDArray[numpy.float32],
    state: NDArray[numpy.float64],
    pace: Sequence[float],
    demand: float,
    least: float,
    tries: int,
) -> tuple[float, float, float]: ...
@overload
def psgm_steps(
    rows: NDArray[numpy.float64],
    state: NDArray[numpy.float64],
    pace: Sequence[float],
    demand: float,
    least: float,
    tries: int,
) -> tuple[float, float, float]:
    """
    Moves state = (B, G) by PSGM's steps. A pace is the step, the objective and the norm of G.
    """

@overload
def count_within(rows: NDArray[numpy.float32], normals: NDArray[numpy.float64], threshold: float) -> int: ...
@overload
def count_within(rows: NDArray[numpy.float64], normals: NDArray[numpy.float64], threshold: float) -> int:
    """
    Count the points within threshold of the subspace with these orthonormal normals.
    """

def drive_fuse_road(
    places: NDArray[numpy.uint32],
    labels: NDArray[numpy.uint8],
    scores: NDArray[numpy.float32],
    grid: tuple[int, float, float],
    placing: Sequence[Sequence[float]],
    options: Options,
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
    options: Options,
    remembered: NDArray[numpy.float32],
) -> tuple[bool, NDArray[numpy.float32]]:
    """
    Whether the scan's ground agrees with `remembered` and, if so, its elevations with the remembered
    ones in the cells that hold no point. The seen cells then overwrite `remembered`.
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
    (3, N): each point as axes @ (x, y, height over the plane) + shift; NaN beyond the grid.
    """

def resample_cells(
    field: NDArray[numpy.uint8],
    grid: tuple[int, float, float],
    placing: Sequence[Sequence[float]],
    shape: tuple[int, int],
) -> NDArray[numpy.uint8]:
    """
    The field's value at placing @ (column, row, 1) metres, for each row and column; its rim's beyond it.
    """

def rasterise_points(
    points: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    labels: NDArray[numpy.uint8],
    shape: tuple[int, int],
    cell: float,
    overhead: float,
) -> tuple[NDArray[numpy.uint8], NDArray[numpy.float32]]:
    """
    Each cell's class and its ground's z, from (3, N) points that count from the grid's corner.

    Points `overhead` or higher are left out.
    """

def stack_points(
    places: NDArray[numpy.uint32],
    split: int,
    points: NDArray[numpy.float32],
    heights: NDArray[numpy.float32],
    layer: float,
) -> tuple[
    NDArray[numpy.int32],
    NDArray[numpy.uint32],
    NDArray[numpy.uint32],
    NDArray[numpy.float32],
    NDArray[numpy.float32],
    NDArray[numpy.bool_],
    NDArray[numpy.int32],
    int,
]:
    """
    Sort points into stacks, `split` to a cell's side.

    Returns each point's stack; for each stack, a place, its layers as bits, its mean point less the
    heights as a column, its count and whether it touches another; and the pairs that touch, with their count.
    """

def join_links(links: NDArray[numpy.int32], kinds: NDArray[numpy.int8]) -> NDArray[numpy.int32]:
    """
    Each member's set. A link joins two of one kind, and a negative kind has the set -1.

    One of kind 0 that is linked to a positive one joins the first such, and no other.
    """

def reach_of(
    points: NDArray[numpy.float32],
    groups: NDArray[numpy.int32],
    count: int,
    directions: NDArray[numpy.float32],
) -> NDArray[numpy.float32]:
    """
    How far each group reaches along (1 or count, 3, k) directions, and against them: (count, 2, k).
    """

def merge_hulls(
    hulls: NDArray[numpy.float32], chosen: NDArray[numpy.bool_], gap: float, length: float, width: float
) -> tuple[NDArray[numpy.int32], NDArray[numpy.float32], int]:
    """
    Join the chosen hulls within `gap`, nearest first, while they fit a rectangle together.

    A hull is a reach in 32 even directions. Returns each one's set, the sets' hulls and their count.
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
